"""Only workers that would give the same outcome may grade."""

import os
import platform
import sys

import pytest
import support

from grader.engine.pipeline import run_key
from grader.engine.workers.cluster.worker_session import Facts, Requirements
from grader.kit.load import load_kit
from grader.sandbox.job import FILES_RISK, NETWORK_RISK

SETTING = support.ROOT / "tests/sandbox/setting.py"


def altered(folder, name, code):
    """An environment in which every new interpreter of a worker first runs `code`."""
    support.write(folder / name, {"sitecustomize.py": code})
    paths = [str(folder / name), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def other_python(folder):
    return altered(folder, "python", "import platform; platform.python_version = lambda: '3.99.1'")


def without_sandbox(folder):
    return [sys.executable, SETTING, "root-without-anything", folder]


def test_workers_that_differ_are_refused_with_the_difference_named(dask, course, tmp_path):
    older = altered(tmp_path, "older", "import grader; grader.__version__ = '0.0.0'")
    lacking = altered(tmp_path, "lacking", "import sys; sys.modules['grader'] = None")
    odd = [dask.worker(env=env) for env in (older, lacking)]
    course.enrol(4)
    dask.wait_for(*odd)
    differences = ["its version of the grader is", "it could not load the grader"]

    said = course.grade(dask.address, expect=2)

    assert "None of the cluster's workers may grade" in said
    assert all(difference in said for difference in differences), said
    assert not course.log()

    fit = dask.worker()
    dask.wait_for(fit)
    said = course.grade(dask.address)

    assert all(difference in said for difference in differences), said
    assert {pid for *_, pid in course.log()} == {fit.pid}
    assert course.scores() == course.expected
    assert all(worker.poll() is None for worker in odd)


def test_runs_by_another_toolchain_or_a_weaker_sandbox_do_not_pass_for_ours(dask, course, tmp_path):
    dask.wait_for(dask.worker(env=other_python(tmp_path), wrapper=without_sandbox(tmp_path)))
    course.enrol(2)
    said = course.grade(dask.address, expect=2)
    assert f"toolchain is cpython 3.99.1, not cpython {platform.python_version()} as here" in said
    assert f"its isolation is weaker: {FILES_RISK}" in said
    assert not course.log()

    said = course.grade(dask.address, "--cluster-toolchain", "--accept-risk")

    assert "Graded without the whole sandbox" in said
    assert course.scores() == course.expected
    lab = load_kit(course.folder / "rubric.yaml").lab("double")
    works = [{path.name: path.read_bytes()} for path in course.folder.glob("class/*/double.py")]
    assert len(course.stored_keys()) == 2
    assert course.stored_keys().isdisjoint(run_key(lab, work) for work in works)


def facts(cpp="g++ 12", risks=(), code="a"):
    return Facts(code, (("python", "3.11"), ("cpp", cpp)), risks)


@pytest.mark.parametrize(
    ("workers", "chosen"),
    [
        ([facts("g++ 13"), facts("g++ 12"), facts("g++ 13")], facts("g++ 13")),
        ([facts("missing"), facts("missing"), facts()], facts()),
        ([facts(risks=(NETWORK_RISK,)), facts(risks=(NETWORK_RISK,)), facts()], facts()),
        ([facts("g++ 13"), facts("g++ 12")], facts("g++ 12")),
    ],
)
def test_workers_left_to_themselves_agree_on_the_requirements_in_any_order(workers, chosen):
    for order in (workers, workers[::-1]):
        requirements = Requirements("a", {}, None, frozenset()).settled_by(order)
        assert [not requirements.differences(each) for each in order] == [
            w == chosen for w in order
        ]
        assert "version" in requirements.differences(facts(code="b"))[0]
