"""A cluster gives the grades of a local run, and leaves nothing behind."""

import shutil
import subprocess

import psutil
import support

from grader.cluster import Cluster
from grader.kit.load import load_kit

SAMPLES = ["perfect", "crashes_on_ten", "syntax_error", "tie_goes_to_last", "untidy_no_comments"]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def pools_of(worker):
    children = psutil.Process(worker.pid).children(recursive=True)
    return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


def test_results_are_those_of_a_local_run_and_are_shared_with_one(dask, tmp_path):
    workers = [dask.worker(threads=2, env={"PYTHONHASHSEED": "5"}), dask.worker(nanny=True)]
    for name in SAMPLES:
        shutil.copytree(support.ROOT / "examples/class" / name, tmp_path / "class" / name)
    grade = ["grade", "class", "--rubric", support.RUBRIC, "--lab", "thirty-one", "--out"]
    support.grader(*grade, "here", "-j", 1, cwd=tmp_path)
    dask.wait_for(*workers)

    done = support.grader(*grade, "there", "--cluster", dask.address, cwd=tmp_path)

    assert "5 run" in done.stdout
    assert not done.stderr
    here, there = (files_in(tmp_path / out / "thirty-one/results") for out in ("here", "there"))
    assert len(here) == len(SAMPLES)
    assert there == here
    assert "0 run" in support.grader(*grade, "there", cwd=tmp_path).stdout


def test_width_follows_the_workers_and_nothing_is_held_once_it_is_graded(dask, course, until):
    first = dask.worker()
    course.enrol(6)
    lab = load_kit(course.folder / "rubric.yaml").lab("double")
    shutil.rmtree(course.folder / "reference")  # workers have no disk to find it on
    works = [files_in(folder) for folder in sorted((course.folder / "class").iterdir())]
    with Cluster(dask.address) as cluster:
        assert cluster.grade(lab, works[0]).result(300).checks[-1].verdict == "passed"
        assert cluster.width == 1
        late = dask.worker(threads=2)
        until(lambda: cluster.width == 3, "the late worker")

        futures = [cluster.grade(lab, work) for work in works]

        verdicts = [future.result(300).checks[-1].verdict for future in futures]
        assert verdicts == ["passed", "failed"] * 3
        assert {pid for *_, pid in course.log()} == {first.pid, late.pid}
        until(lambda: all("lease" in key for key in dask.held_tasks()), "results to be released")
        assert pools_of(first)
    until(lambda: not (pools_of(first) or pools_of(late) or dask.held_tasks()), "pools to close")


def test_pools_close_when_the_grader_is_killed(dask, course, until):
    worker = dask.worker()
    course.enrol(2)
    (course.signals / "hold-s0").touch()
    run = course.start(dask.address)
    course.wait_for("began", "s0")

    run.kill()

    until(lambda: not pools_of(worker), "the pool to close")
    assert ("ended", "s0", worker.pid) not in course.log()


def test_a_doubtful_timeout_is_run_again_alone_and_a_broken_kit_stops_the_run(dask, course):
    dask.worker(threads=2)
    course.hand_in("a", "__import__('time').sleep(20)", score="")
    course.enrol(3)

    course.grade(dask.address)

    assert course.scores() == course.expected
    events = [(event, name) for event, name, _ in course.log()]
    last_of_others = max(index for index, (_, name) in enumerate(events) if name != "a")
    assert events[-2:] == [("began", "a"), ("ended", "a")]
    assert events.index(("ended", "a")) < len(events) - 2 > last_of_others

    support.write(course.folder, {"reference/double/test_double.py": "import no_such_module\n"})
    assert "no_such_module" in course.grade(dask.address, expect=2)


def certificate(folder, name, signer=None):
    key, cert = folder / f"{name}.key", folder / f"{name}.pem"
    command = [support.need("openssl"), "req", "-x509", "-nodes", "-days", "1"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-subj", f"/CN={name}", "-keyout", key, "-out", cert]
    if signer:
        command += ["-CA", signer[1], "-CAkey", signer[0]]
    else:
        command += ["-addext", "keyUsage=critical,keyCertSign"]
    subprocess.run(command, check=True, capture_output=True)
    return key, cert


def tls_settings(path, authority, key, cert):
    roles = [f"{role}: {{key: {key}, cert: {cert}}}" for role in ("scheduler", "worker", "client")]
    tls = f"{{ca-file: {authority}, {', '.join(roles)}}}"
    path.write_text(f"distributed: {{comm: {{require-encryption: true, tls: {tls}}}}}")
    return {"DASK_CONFIG": str(path)}


def test_tls_admits_only_a_certificate_of_the_course(start_dask, course, tmp_path):
    authority = certificate(tmp_path, "authority")
    ours, theirs = certificate(tmp_path, "staff", authority), certificate(tmp_path, "stranger")
    staff = tls_settings(tmp_path / "staff.yaml", authority[1], *ours)
    stranger = tls_settings(tmp_path / "stranger.yaml", authority[1], *theirs)
    dask = start_dask(env=staff, protocol="tls")
    dask.worker()
    course.enrol(2)
    assert dask.address.startswith("tls://127.0.0.1:")

    assert "could not be reached" in course.grade(dask.address, env=stranger, expect=2)
    assert "distributed.comm.tls" in course.grade(dask.address, expect=2)
    assert not course.log()
    course.grade(dask.address, env=staff)
    assert course.scores() == course.expected
