"""Workers and schedulers that go, and addresses where there is none."""

import os
import signal
import socket
import sys

import pytest

from grader.cli import main
from grader.cluster.member import MOST_LOSSES


def test_a_worker_killed_midway_loses_nothing(dask, course, until):
    workers = [dask.worker(), dask.worker()]
    course.enrol(10)
    (course.signals / "hold-s4").touch()
    dask.wait_for(*workers)
    run = course.start(dask.address)
    victim = course.wait_for("began", "s4")
    assert victim in [worker.pid for worker in workers]

    os.kill(victim, signal.SIGKILL)
    until(lambda: len({pid for _, name, pid in course.log() if name == "s4"}) == 2, "a second go")
    (course.signals / "hold-s4").unlink()

    assert "refused" not in course.finish(run)
    assert course.scores() == course.expected


def test_work_that_keeps_killing_workers_is_the_only_error(dask, course):
    dask.worker(threads=2, nanny=True)
    course.enrol(5)
    (course.signals / "kill-on-s1").touch()

    said = course.grade(dask.address, expect=1)

    assert "workers in turn were lost" in said
    assert course.scores() == course.expected | {"s1": ""}
    assert len({pid for _, name, pid in course.log() if name == "s1"}) == MOST_LOSSES


@pytest.mark.parametrize(
    ("lost", "how", "words"),
    [
        ("scheduler", signal.SIGKILL, "closed the connection"),
        ("scheduler", signal.SIGSTOP, "has not answered for 3 s"),
        ("worker", signal.SIGKILL, "no worker to grade with for 12 s"),
    ],
)
def test_a_lost_cluster_ends_the_run_and_finished_work_is_kept(
    dask, course, until, lost, how, words
):
    worker = dask.worker()
    course.enrol(4)
    (course.signals / "hold-s3").touch()
    dask.wait_for(worker)
    patience = {"DASK_GRADER__WORKER_WAIT": "12s"} if lost == "worker" else {}
    patience |= {"DASK_GRADER__SCHEDULER_WAIT": "3s"} if how == signal.SIGSTOP else {}
    run = course.start(dask.address, env=patience)
    course.wait_for("began", "s3")
    until(lambda: len(course.stored_keys()) == 3, "finished work to be saved")

    (worker if lost == "worker" else dask.scheduler).send_signal(how)

    said = course.finish(run, expect=1)
    assert words in said
    assert "Finished work is kept" in said
    (course.signals / "hold-s3").unlink()
    assert "1 run, 3 unchanged" in course.grade_here()
    assert course.scores() == course.expected


def test_an_unreachable_scheduler_is_a_clear_error(course):
    course.enrol(1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        said = course.grade(address, expect=2)
    assert f"The scheduler at {address} could not be reached" in said
    assert said.count("\n") == 1


@pytest.mark.parametrize("address", ["", "8786", "tcp://", "127.0.0.1", "127.0.0.1:99999", "a b:1"])
def test_what_is_no_address_is_refused(course, address, monkeypatch, capsys):
    course.enrol(1)
    monkeypatch.chdir(course.folder)
    assert main(["grade", "class", "--cluster", address]) == 2
    assert "is not an address with a port" in capsys.readouterr().err


def test_the_missing_extra_is_named(course, monkeypatch, capsys):
    course.enrol(1)
    monkeypatch.chdir(course.folder)
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "grader.cluster", raising=False)
    assert main(["grade", "class", "--cluster", "tcp://127.0.0.1:0"]) == 2
    assert "pip install '.[cluster]'" in capsys.readouterr().err
