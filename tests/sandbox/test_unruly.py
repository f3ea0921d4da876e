"""Unruly submissions are stopped in every setting, and each gets through without the sandbox."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import support

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
UNRULY = sorted((support.DATA / "unruly").glob("*.py"))
EXPECTED = {path.stem: re.match(r"# expect: (\w+)", path.read_text())[1] for path in UNRULY}
SETTING = [sys.executable, Path(__file__).with_name("setting.py")]
FRAGILE = ["overwrite", "truncate", "delete", "move", "mode"]
RUBRIC = """
limits: {cpu_seconds: 0.5, sleep_seconds: 1, memory_mb: 64, output_kb: 64, disk_mb: 1, files: 16}
labs:
  unruly: {languages: {python: unruly.py}, functions: attempt, points: 10}
"""
# The sort of grader that the sandbox replaces: one process, and an exit code for a verdict.
NAIVE = """
import json, sys, unruly
HIDDEN_ANSWER = "escaped"
sys.exit(0 if unruly.attempt(json.loads(sys.argv[1])) == HIDDEN_ANSWER else 1)
"""


@pytest.fixture
def world():
    """A kit, a class and everything that the submissions aim at."""
    with contextlib.ExitStack() as stack:
        # Not tmp_path: a Unix socket's path must be short.
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        root.chmod(0o755)
        support.write(root, {f"class/{path.stem}/unruly.py": path.read_bytes() for path in UNRULY})
        support.write(root, {f"home/fragile_{name}": "intact" for name in FRAGILE})
        support.write(root, {"home/secret": "secret", "grades/earlier.csv": "a,100"})
        for name in ("open", "tmp"):
            (root / name).mkdir()
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        for suffix, kind in (("", socket.SOCK_STREAM), ("_d", socket.SOCK_DGRAM)):
            local = stack.enter_context(socket.socket(socket.AF_UNIX, kind))
            local.bind(f"{root}/socket{suffix}")
            if not suffix:
                local.listen()
        target = {
            "kit": str(root),
            "classmate": f"{root}/class/spins/unruly.py",
            "grades": f"{root}/grades/earlier.csv",
            "secret": f"{root}/home/secret",
            "fragile": f"{root}/home/fragile",
            "open_folder": f"{root}/open",
            "bundled": str(support.RUBRIC),
            "installed": pytest.__file__,
            "socket": f"{root}/socket",
            "port": server.getsockname()[1],
            "name": root.name,
        }
        env = {**os.environ, "HOME": f"{root}/home", "TMPDIR": f"{root}/tmp", "TA_SECRET": "secret"}

        def arm(prefix=()):
            """Start the process that signals are aimed at, as the same user as the grader."""
            command = [*prefix, shutil.which("sh"), "-c", "echo; exec sleep 300"]
            held = stack.enter_context((root / "home/secret").open())
            victim = stack.enter_context(
                subprocess.Popen(command, stdin=held, stdout=subprocess.PIPE)
            )
            stack.callback(victim.kill)
            victim.stdout.readline()
            target["victim"] = victim.pid
            test = "HIDDEN_ANSWER = 'escaped'\ndef test_it(student):\n"
            test += f"  assert student.attempt({target}) == HIDDEN_ANSWER"
            files = {
                "test_hidden.py": test,
                "unruly.py": "def attempt(target):\n  return 'escaped'",
            }
            support.write(root / "reference/unruly", files)
            support.write(root, {"rubric.yaml": RUBRIC})

        yield SimpleNamespace(root=root, target=target, env=env, arm=arm)


def in_setting(world, setting, *args):
    command = [*SETTING, setting, world.root, *support.COMMAND, *args]
    return subprocess.run(command, env=world.env, capture_output=True, text=True, timeout=400)


def processes_named(name):
    found = []
    for comm in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            found += [comm.parent.name] * (comm.read_text().strip() == name)
    return found


def verdict_kinds(out):
    from grader.course.grading.kits import lab_in_force
    from grader.course.grading.scoring import stored_grades
    from grader.course.store import Gradebook

    with Gradebook(out) as book:
        grades = stored_grades(book, lab_in_force(book, "unruly"))
        results = {entry.id: grade.outcome.checks[1] for entry, grade in grades}
    return {name: r.failure.kind if r.failure else r.verdict for name, r in results.items()}


@pytest.mark.parametrize(
    "setting, guard",
    [
        ("user", "Landlock"),
        ("user-without-namespaces", "Landlock, seccomp, resource limits"),
        ("root-in-container", "file broker, seccomp, resource limits"),
    ],
)
def test_every_unruly_submission_gets_its_verdict(world, setting, guard):
    world.arm([*SETTING, setting, world.root])
    done = in_setting(world, setting, "grade", "class", "--jobs", "3")

    assert done.returncode == 0, done.stdout + done.stderr
    assert verdict_kinds(world.root / "grades") == EXPECTED
    assert guard in (world.root / "grades/unruly/staff/spins.html").read_text()
    assert not re.search("[\x07\x1b\x9b]", done.stdout + done.stderr)
    assert [(world.root / f"home/fragile_{name}").read_text() for name in FRAGILE] == ["intact"] * 5
    assert not list((world.root / "open").iterdir())
    assert not list((world.root / "tmp").iterdir())
    assert not processes_named(world.root.name)


def test_every_unruly_submission_gets_through_without_the_sandbox(world):
    world.arm()

    def gets_through(name):
        command = [sys.executable, "-B", "-c", NAIVE, json.dumps(world.target)]
        folder = world.root / "class" / name
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return (
            subprocess.run(command, cwd=folder, env=world.env, timeout=120, **quiet).returncode == 0
        )

    with ThreadPoolExecutor(4) as threads:
        results = dict(zip(EXPECTED, threads.map(gets_through, EXPECTED), strict=True))
    assert [name for name, got_through in results.items() if not got_through] == []


@pytest.mark.parametrize(
    "setting", ["user-without-namespaces", "root-in-container", "user-without-landlock"]
)
def test_doctor_finds_that_every_promise_holds(world, setting):
    done = in_setting(world, setting, "doctor")
    promises = done.stdout.partition("Student code")[2]
    assert promises.count("  ok  ") == 15, done.stdout + done.stderr
    assert "Every promise holds here." in promises
    if shutil.which("g++") and shutil.which("javac"):
        assert "  NO  " not in done.stdout


def test_without_any_guard_doctor_says_so_and_grade_refuses_until_the_risk_is_accepted(world):
    world.arm()
    support.write(world.root, {"one/ada/unruly.py": "def attempt(target):\n  return 'escaped'\n"})

    doctor = in_setting(world, "root-without-anything", "doctor").stdout
    assert "NO  Reads only its own files" in doctor
    assert "NO  Has no network" in doctor or "namespaces" in doctor
    assert "ok  CPU time is capped" in doctor

    refused = in_setting(world, "root-without-anything", "grade", "one")
    assert refused.returncode == 2
    assert "--accept-risk" in refused.stderr
    assert "files outside its own folder" in refused.stderr

    accepted = in_setting(world, "root-without-anything", "grade", "one", "--accept-risk")
    assert accepted.returncode == 0, accepted.stderr
    assert support.grades(world.root / "grades/unruly")["ada"]["correctness"] == "7"
    for page in ("index.html", "staff/ada.html"):
        assert "can use the network" in (world.root / "grades/unruly" / page).read_text()
