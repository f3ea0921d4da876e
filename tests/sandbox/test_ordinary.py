"""Programs that use signals, processes, locks and so on can't tell the sandbox from a plain run."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import support

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
PROGRAMS = sorted((support.DATA / "ordinary").iterdir())
TYPED = "3 4\nfive\nsix\n"
MAIN_FILES = {".py": "lab.py", ".c": "lab.c", ".cpp": "lab.cpp", ".java": "Library.java"}
COMMANDS = {
    ".py": f"{sys.executable} lab.py",
    ".c": "gcc -w lab.c -o lab && ./lab",
    ".cpp": "g++ -std=c++17 -pthread lab.cpp -o lab && ./lab",
    ".java": "java -XX:TieredStopAtLevel=1 Library.java",
}
RUBRIC = """
limits: {cpu_seconds: 5, sleep_seconds: 10}
labs:
  lab: {points: 10, languages: {python: lab.py, c: lab.c, cpp: lab.cpp, java: Library.java}}
"""
# It always fails, so that the report holds the output, and any refusal would ask for review.
TEST = f"""
def test_show(student):
  run = student.run({TYPED!r})
  assert f"{{run.stdout}}exit {{run.code}}" == "never"
"""


def plain_run(program, folder):
    for tool in ("gcc", "g++", "javac"):
        support.need(tool)
    done = subprocess.run(
        COMMANDS[program.suffix],
        shell=True,
        cwd=support.write(folder, {MAIN_FILES[program.suffix]: program.read_bytes()}),
        env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "TZ": "UTC", "USER": "me"},
        input=TYPED,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert done.stdout, done.stderr
    return f"{done.stdout}exit {done.returncode}"


def sandboxed_runs(setting, root):
    """Give each program's status and output."""
    files = {"rubric.yaml": RUBRIC, "reference/lab/test_hidden.py": TEST}
    for program in PROGRAMS:
        files[f"class/{name_of(program)}/{MAIN_FILES[program.suffix]}"] = program.read_bytes()
    support.write(root, files).chmod(0o755)
    command = [sys.executable, Path(__file__).with_name("setting.py"), setting, root]
    done = subprocess.run(
        [*command, *support.COMMAND, "grade", "class", "--jobs", "1"],
        env={**os.environ, "XDG_CACHE_HOME": str(root / "cache")},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    results = {p.stem: json.loads(p.read_text()) for p in root.glob("grades/lab/results/*.json")}
    return {
        name: (result["reasons"], result["checks"][1]["failure"])
        for name, result in results.items()
    }


def name_of(program):
    return program.name.replace(".", "-")


def test_ordinary_programs_act_as_in_a_plain_run_under_landlock_and_the_broker(tmp_path):
    expected = {name_of(each): plain_run(each, tmp_path / name_of(each)) for each in PROGRAMS}
    for setting in ("user", "root-in-container"):
        with tempfile.TemporaryDirectory() as folder:
            runs = sandboxed_runs(setting, Path(folder))
        assert runs.keys() == expected.keys()
        for name, (reasons, failure) in runs.items():
            assert (reasons, failure.get("actual")) == ([], expected[name]), (setting, name)
