"""Workers and schedulers that go, and addresses where there is none."""

import os
import signal
import socket
import sys

import pytest
from dask import config


def test_a_killed_worker_loses_nothing_and_the_run_ends_with_the_last(dask, course, until):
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

    course.enrol(11)
    (course.signals / "kill-on-s10").touch()
    with config.set({"grader.worker-wait": "1s"}):
        said = course.grade(dask.address, expect=1)
    assert f"no worker to grade with for 1 s. Start some with `dask worker {dask.address}`" in said
    assert len(course.stored_keys()) == 10


def test_work_that_keeps_killing_workers_is_the_only_error(dask, course):
    dask.worker(nanny=True)
    course.enrol(5)
    (course.signals / "kill-on-s1").touch()

    said = course.grade(dask.address, expect=1)

    assert "workers in turn were lost" in said
    assert course.scores() == course.expected | {"s1": ""}
    assert len({pid for _, name, pid in course.log() if name == "s1"}) == 2


def test_a_lost_cluster_ends_the_run_and_finished_work_is_kept(start_dask, course, until):
    dask = start_dask()
    dask.worker()
    course.enrol(4)
    (course.signals / "hold-s3").touch()

    def lose_scheduler(how, env=None):
        (course.signals / "log").unlink(missing_ok=True)
        run = course.start(dask.address, env=env)
        course.wait_for("began", "s3")
        until(lambda: len(course.stored_keys()) == 3, "finished work to be saved")
        dask.scheduler.send_signal(how)
        return course.finish(run, expect=1)

    said = lose_scheduler(signal.SIGSTOP, {"DASK_GRADER__SCHEDULER_WAIT": "5s"})
    assert "has not answered for 5 s. Finished work is kept" in said
    dask.scheduler.send_signal(signal.SIGCONT)
    assert "closed the connection. Finished work is kept" in lose_scheduler(signal.SIGKILL)

    (course.signals / "hold-s3").unlink()
    assert "The grading of class was stopped" in course.run("grade", "-j", 1)
    assert "1 run, 3 unchanged" in course.run("grade", "class", "-j", 1)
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
def test_what_is_no_address_is_refused(course, address):
    course.enrol(1)
    assert "is not an address with a port" in course.grade(address, expect=2)


def test_the_missing_extra_is_named(course, monkeypatch):
    course.enrol(1)
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "grader.engine.workers.cluster")
    assert "pip install '.[cluster]'" in course.grade("tcp://127.0.0.1:0", expect=2)
