"""A cluster gives the grades of a local run, and leaves nothing behind."""

import shutil
import subprocess

import psutil
import support

from grader.engine.workers.cluster import Cluster
from grader.kit.load import load_kit

SAMPLES = ["perfect", "crashes_on_ten", "syntax_error", "tie_goes_to_last", "untidy_no_comments"]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def pools_of(worker):
    children = psutil.Process(worker.pid).children(recursive=True)
    return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


def test_results_are_those_of_a_local_run_and_are_shared_with_one(dask, course):
    workers = [dask.worker(env={"PYTHONHASHSEED": seed}) for seed in "57"]
    for name in SAMPLES:
        shutil.copytree(support.ROOT / "examples/class" / name, course.folder / "class" / name)
    grade = ["grade", "class", "--rubric", support.RUBRIC, "--lab", "thirty-one", "--out"]
    course.run(*grade, "here", "-j", 1)
    dask.wait_for(*workers)

    assert "5 run" in course.run(*grade, "there", "--cluster", dask.address)

    here, there = (
        files_in(course.folder / out / "thirty-one/results") for out in ("here", "there")
    )
    assert len(here) == len(SAMPLES)
    assert there == here
    assert "0 run" in course.run(*grade, "there")


def test_width_follows_the_workers_and_nothing_is_held_once_it_is_graded(dask, course, until):
    first = dask.worker()
    course.enrol(6)
    lab = load_kit(course.folder / "rubric.yaml").lab("double")
    shutil.rmtree(course.folder / "reference")  # workers have no disk to find it on
    works = [files_in(folder) for folder in sorted((course.folder / "class").iterdir())]
    with Cluster(dask.address) as cluster:
        assert cluster.grade(lab, works[0]).result(300).checks[-1].verdict == "passed"
        assert cluster.width == 1
        late = dask.worker()
        until(lambda: cluster.width == 2, "the late worker")

        futures = [cluster.grade(lab, work) for work in works]

        verdicts = [future.result(300).checks[-1].verdict for future in futures]
        assert verdicts == ["passed", "failed"] * 3
        assert {pid for *_, pid in course.log()} == {first.pid, late.pid}
        until(
            lambda: all("open_session" in key for key in dask.held_tasks()),
            "results to be released",
        )
        assert pools_of(first)
    until(lambda: not (pools_of(first) or pools_of(late) or dask.held_tasks()), "pools to close")


def test_one_worker_serves_after_a_killed_run_a_doubtful_timeout_and_a_broken_kit(
    dask, course, until
):
    worker = dask.worker(threads=2)
    course.enrol(1)
    (course.signals / "hold-s0").touch()
    run = course.start(dask.address)
    course.wait_for("began", "s0")
    run.kill()
    until(lambda: not pools_of(worker), "the pool to close")
    assert ("ended", "s0", worker.pid) not in course.log()
    (course.signals / "hold-s0").unlink()

    course.hand_in("a", "__import__('time').sleep(20)", score="")
    course.enrol(3)

    course.grade(dask.address)

    assert course.scores() == course.expected
    events = [(event, name) for event, name, _ in course.log()]
    assert events[-2:] == [("began", "a"), ("ended", "a")], "it was not run again alone"
    assert events.count(("began", "a")) == 2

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

    assert "could not be reached" in course.finish(course.start(dask.address, env=stranger), 2)
    assert "distributed.comm.tls" in course.grade(dask.address, expect=2)
    assert not course.log()
    course.finish(course.start(dask.address, env=staff))
    assert course.scores() == course.expected
