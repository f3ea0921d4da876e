"""Each rival lives in a virtual environment of its own, outside the checkout."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from measure import BenchmarkError

VERSIONS = {"check50": "3.5.0", "otter-grader": "7.0.0", "gradescope-utils": "0.5.0"}
VERSIONS |= {"compare50": "1.2.15", "copydetect": "0.5.0", "style50": "3.0.0"}
# Otter runs work in a Jupyter kernel, which it does not install by itself.
_ALSO = {"otter-grader": ["ipykernel"], "compare50": ["setuptools<80"]}


def programs(cache: Path, package: str) -> Path:
    """The folder of a rival's commands. Installing it is the only use of the network."""
    folder = cache / f"{package}-{VERSIONS[package]}"
    finished = folder / "installed-for"
    if not finished.exists() or finished.read_text() != sys.version:
        print(f"Installing {package} {VERSIONS[package]} in {folder}", file=sys.stderr)
        pinned = f"{package}=={VERSIONS[package]}"
        wanted = [pinned, *_ALSO.get(package, [])]
        for step in (
            [sys.executable, "-m", "venv", "--clear", str(folder)],
            [str(folder / "bin/python"), "-m", "pip", "install", "--quiet", *wanted],
        ):
            done = subprocess.run(step, capture_output=True, text=True)
            if done.returncode:
                raise BenchmarkError(f"{pinned} could not be installed:\n{done.stderr[-2000:]}")
        finished.write_text(sys.version)
    return folder / "bin"
