"""Real schedulers and workers on loopback, started by Dask's own commands."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time

import pytest
import support

from grader.app.cli import main

distributed = pytest.importorskip("distributed")

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Idle, Dask spends a good deal of CPU time on watching itself.
THRIFTY = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "1h",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "1h",
}
RUBRIC = """
    split: {correctness: 100, style: 0}
    criteria:
      works: {weight: 1}
    limits: {cpu_seconds: 0.5, check_seconds: 0.5, sleep_seconds: 30, wall_seconds: 2}
    labs:
      double:
        languages: {python: double.py}
        functions: [double]
        points: 100
"""
# Tests run outside the sandbox, in a child of the Dask worker. So this one can keep a log of who
# was graded where, and stand in for a machine that fails at a chosen moment.
TESTS = """
    import os, signal, time
    from pathlib import Path

    FOLDER = Path({folder!r})
    DASK_WORKER = os.getppid()  # now, as each submission runs in a fork


    def note(event, name):
      if name:  # the reference has none
        with open(FOLDER / "log", "a") as log:
          log.write(f"{{event}} {{name}} {{DASK_WORKER}}\\n")


    def test_double(student):
      name = student.double("ab")[4:]
      note("began", name)
      try:
        if (FOLDER / f"kill-on-{{name}}").exists():
          os.kill(DASK_WORKER, signal.SIGKILL)
          time.sleep(30)
        for _ in range(1200):
          if (FOLDER / f"hold-{{name}}").exists():
            time.sleep(0.05)
        assert student.double(3) == 6
      finally:
        note("ended", name)
"""
WORK = """
    def double(n):
      if n == "ab":
        return "abab{name}"
      return {answer}
"""


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


class Processes:
    """Each has a process group of its own, which is ended with the test."""

    def __init__(self, folder):
        self.folder, self._started = folder, []

    def start(self, command, env=None, cwd=None):
        log = self.folder / f"process-{len(self._started)}.log"
        with log.open("w") as stream:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=cwd or self.folder,
                env={**os.environ, **THRIFTY, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        process.log = log
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


class Dask:
    def __init__(self, processes, env=None, protocol="tcp"):
        self.processes, self._env = processes, env or {}
        card = processes.folder / "scheduler.json"
        options = ["--port", "0", "--protocol", protocol, "--scheduler-file", card]
        self.scheduler = processes.start([*DASK, "scheduler", *LOOPBACK, *options], self._env)
        wait_until(lambda: card.exists() and card.read_text().endswith("}"), "the scheduler")
        self.address = json.loads(card.read_text())["address"]

    def worker(self, *options, threads=1, nanny=False, env=None, wrapper=()):
        options += ("--nthreads", threads, "--nanny" if nanny else "--no-nanny")
        options += ("--local-directory", self.processes.folder)
        command = [*wrapper, *DASK, "worker", self.address, *LOOPBACK, *options]
        return self.processes.start(command, self._env | (env or {}))

    def wait_for(self, *workers):
        for worker in workers:
            wait_until(lambda log=worker.log: "Registered to" in log.read_text(), "a worker")

    def held_tasks(self):
        with distributed.Client(self.address, set_as_default=False) as client:
            return client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))


class Course:
    """A TA's folder with a small lab, in which the odd-numbered students are wrong."""

    def __init__(self, processes, capsys):
        self._processes, self._capsys = processes, capsys
        self.folder = processes.folder / "course"
        self.signals = processes.folder
        kit = {
            "rubric.yaml": RUBRIC,
            "reference/double/double.py": "def double(n):\n  return 2 * n\n",
            "reference/double/test_double.py": TESTS.format(folder=str(self.signals)),
            "student_template/double/double.py": "def double(n):\n  pass\n",
        }
        support.write(self.folder, kit)
        self.expected = {}

    def enrol(self, count):
        for number in range(count):
            self.hand_in(f"s{number}", *(("n + 2", "0") if number % 2 else ("2 * n", "100")))

    def hand_in(self, name, answer, score):
        support.write(
            self.folder, {f"class/{name}/double.py": WORK.format(name=name, answer=answer)}
        )
        self.expected[name] = score

    def start(self, address, *options, env=None):
        command = [*support.COMMAND, "grade", "class", "--cluster", address, *options]
        return self._processes.start(command, env, cwd=self.folder)

    def finish(self, process, expect=0):
        process.wait(300)
        said = process.log.read_text()
        assert process.returncode == expect, said
        assert "Traceback" not in said
        return said

    def run(self, *words, expect=0):
        """The command line in this process, which spares the import of Dask."""
        code = main(list(map(str, words)))
        said = "".join(self._capsys.readouterr())
        assert code == expect, said
        return said

    def grade(self, address, *options, expect=0):
        return self.run("grade", "class", "--cluster", address, *options, expect=expect)

    def scores(self):
        return {
            id: row["score"] for id, row in support.grades(self.folder / "grades/double").items()
        }

    def stored_keys(self):
        with contextlib.closing(sqlite3.connect(self.folder / "grades/gradebook.sqlite")) as book:
            return {key for (key,) in book.execute("SELECT key FROM runs")}

    def log(self):
        """(event, student, the Dask worker's process id), in order."""
        path = self.signals / "log"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(event, name, int(pid)) for event, name, pid in map(str.split, lines)]

    def wait_for(self, event, name):
        """The process id of the worker on which that happened."""
        return wait_until(lambda: [p for *seen, p in self.log() if seen == [event, name]], name)[0]


@pytest.fixture
def processes(tmp_path):
    with contextlib.closing(Processes(tmp_path)) as started:
        yield started


@pytest.fixture
def start_dask(processes):
    return lambda **options: Dask(processes, **options)


@pytest.fixture(scope="session")
def lasting_dask(tmp_path_factory):
    with contextlib.closing(Processes(tmp_path_factory.mktemp("dask"))) as started:
        yield Dask(started)


@pytest.fixture
def dask(lasting_dask, processes):
    """A scheduler that tests share, whose workers go with each test."""
    lasting_dask.processes = processes
    return lasting_dask


@pytest.fixture
def course(processes, capsys, monkeypatch):
    course = Course(processes, capsys)
    monkeypatch.chdir(course.folder)
    return course


@pytest.fixture
def until():
    return wait_until
