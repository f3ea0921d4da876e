"""What tests in several areas share."""

import csv
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUBRIC = ROOT / "rubric.yaml"
DATA = ROOT / "tests" / "data"
SOLUTION = (ROOT / "reference/thirty_one/thirty_one.py").read_text(encoding="utf-8")
STUB = (ROOT / "student_template/thirty_one/thirty_one.py").read_text(encoding="utf-8")
COMMAND = [sys.executable, "-m", "grader"]


def grader(*args, cwd, expect=0, env=None):
    """Run the real command, and insist on its exit code unless `expect` is None."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=400,
    )
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def write(folder, files):
    """Lay out {relative name: bytes, or text that is dedented}."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return folder


def copy_kit(folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(RUBRIC, folder)
    for name in ("reference", "student_template"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def grades(lab_dir):
    """The rows of grades.csv, by id."""
    with (lab_dir / "grades.csv").open(encoding="utf-8-sig", newline="") as stream:
        return {row["id"]: row for row in csv.DictReader(stream)}


def need(program):
    """The path of a compiler or browser. Without it a test is skipped, except in CI."""
    import pytest

    path = shutil.which(program)
    if path is None:
        assert not os.environ.get("CI"), f"{program} must be installed in CI"
        pytest.skip(f"{program} is not installed")
    return path


def chromium():
    """The build without a window is the same engine, and takes half the CPU."""
    return shutil.which("chromium-headless-shell") or need("chromium")
