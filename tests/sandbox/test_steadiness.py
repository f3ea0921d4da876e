"""The same grades under any load, and nothing left behind however the grader ends."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import support

from grader.engine.pipeline import Grader

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
BUSY = "import time\nend = time.monotonic() + 120\nwhile time.monotonic() < end: pass"
LINGERS = """
import ctypes, os, time
ctypes.CDLL(None).prctl(15, b"{name}", 0, 0, 0)
os.fork()
time.sleep(30)
"""
# What macOS and Windows lack, taken away from the grader and from every process that it starts.
FOREIGN = """
import os, signal, sys
for name in ("fork", "killpg", "pidfd_open", "sched_getaffinity", "setsid"):
    delattr(os, name)
del signal.setitimer, signal.SIGPROF
sys.modules["resource"] = sys.modules["fcntl"] = sys.modules["termios"] = None
def watch(event, args):
    assert not (event == "open" and str(args[0]).startswith("/proc")), args
sys.addaudithook(watch)
"""


def results(out):
    return {path.name: path.read_bytes() for path in out.glob("thirty-one/results/*.json")}


def test_sample_class_is_graded_alike_at_any_width_and_beside_busy_loops(tmp_path):
    kit = support.copy_kit(tmp_path / "kit")
    rubric = (kit / "rubric.yaml").read_text()
    assert "cpu_seconds: 1 " in rubric
    (kit / "rubric.yaml").write_text(rubric.replace("cpu_seconds: 1 ", "cpu_seconds: 0.3 "))
    sample = support.ROOT / "examples/class"
    support.grader("grade", sample, "--jobs", 1, "--out", "one", cwd=kit)
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", BUSY])).kill)
        support.grader("grade", sample, "--jobs", 8, "--out", "eight", cwd=kit)
    assert len(results(kit / "one")) == len(list(sample.iterdir()))
    assert results(kit / "one") == results(kit / "eight")


def test_the_wall_clock_backstop_asks_for_review_and_never_fails_a_check(
    shared_grader, thirty_one, monkeypatch
):
    from grader.sandbox.job import Meter

    hurried = lambda limits, scale=1: Meter(5, 5, 5, wall_seconds=0.5)  # noqa: E731
    monkeypatch.setattr(Meter, "for_check", hurried)
    slow = support.SOLUTION.replace(
        "    values =", "    while len(hands) == 50:\n      pass\n    values ="
    )
    outcome = shared_grader.grade(thirty_one, {"thirty_one.py": slow.encode()})
    assert outcome.doubtful
    assert "review" in {result.verdict for result in outcome.checks}
    assert "failed" not in {result.verdict for result in outcome.checks}


def running(name):
    count = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            text = stat.read_text()
            count += f"({name})" in text and f"({name}) Z" not in text
    return count


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_running_or_on_disk(tmp_path, ending):
    name = f"linger{os.getpid()}"
    kit = support.copy_kit(tmp_path / "kit")
    rubric = (kit / "rubric.yaml").read_text()
    (kit / "rubric.yaml").write_text(rubric.replace("sleep_seconds: 2 ", "sleep_seconds: 40 "))
    support.write(kit, {"class/ada/thirty_one.py": LINGERS.format(name=name)})
    (scratch := tmp_path / "scratch").mkdir()
    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen([*support.COMMAND, "grade", "class"], cwd=kit, env=env) as grader:
        try:
            assert eventually(lambda: running(name) == 2)
            assert list(scratch.iterdir())
            grader.send_signal(ending)
            grader.wait(20)
        finally:
            grader.kill()
    assert eventually(lambda: not list(scratch.iterdir()))
    assert running(name) == 0


def test_a_killed_launcher_is_our_error_and_the_next_student_is_graded(thirty_one):
    files = {"thirty_one.py": support.SOLUTION.encode()}
    with Grader() as grader:
        healthy = grader.grade(thirty_one, files)
        root = grader.runner.root
        grader.runner._launcher.kill()
        grader.runner._launcher.wait()
        assert grader.grade(thirty_one, files).error
        assert not root.exists()
        assert grader.grade(thirty_one, files) == healthy


def test_a_runtime_folder_is_readable_except_for_the_private_folders_in_it(tmp_path, thirty_one):
    from grader.languages.python.toolchain import runtime
    from grader.sandbox import open_runner
    from grader.sandbox.job import Meter, Spec

    names = [
        "kit/answers",
        "kit/env/lib/module",
        "kit/env/lib/site-packages/kit",
        "kit/env/lib/class/ada",
    ]
    support.write(tmp_path, dict.fromkeys(names, "text"))
    tries = f"for name in {[str(tmp_path / name) for name in names]}:\n"
    tries += "  try: print(open(name).read())\n  except PermissionError: print('denied')"
    limits = thirty_one.settings.limits
    spec = Spec(limits, guest=("script", "a.py", [], 0), files={"a.py": tries.encode()})
    with open_runner([tmp_path / "kit", tmp_path / "kit/env/lib/class"]) as runner:
        readable = (*runtime(), str(tmp_path / "kit/env/lib"))
        with runner.start(replace(spec, readable=readable)) as job:
            job.wait(Meter.for_check(limits))
            assert job.stdout.split() == [b"denied", b"text", b"denied", b"denied"]


@pytest.mark.parametrize(
    "body, words",
    [
        ("pass", "6 of 6"),
        ("while len(hands) == 23:\n      pass", "still running"),
        ("while len(hands) == 23:\n      print('x' * 99)", "printed more"),
    ],
)
def test_check_works_without_fork_resource_or_proc(tmp_path, body, words):
    kit = support.copy_kit(tmp_path / "kit")
    rubric = (kit / "rubric.yaml").read_text()
    (kit / "rubric.yaml").write_text(rubric.replace("cpu_seconds: 1 ", "cpu_seconds: 0.4 "))
    work = support.SOLUTION.replace("    values =", f"    {body}\n    values =")
    support.write(kit, {"work/thirty_one.py": work})
    boot = f"""{FOREIGN}
import grader.sandbox.portable as portable
command = portable.guest_command
portable.guest_command = lambda *args: [*command(*args)[:-1], {FOREIGN!r} + command(*args)[-1]]
from grader.app.cli import main
sys.exit(main(["check", "work"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", boot], cwd=kit, capture_output=True, text=True, timeout=120
    )
    assert words in done.stdout, done.stdout + done.stderr
    assert done.returncode == (body != "pass")
