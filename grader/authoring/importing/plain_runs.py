"""This runs the course's own command outside the sandbox, always in a new copy of its folder.

Only the course's own code is ever run this way: its solution, its stub, and mutants of those.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from grader.authoring.importing.folder import CourseFolder
from grader.core.disk import write_tree
from grader.core.model import Files
from grader.core.text import decode, decode_output
from grader.engine.suites.folder import with_local_paths
from grader.languages.suites import recipes
from grader.languages.suites.printed import USUAL_FAIL_LINE, lines_of
from grader.languages.suites.recipes import Step

MOST_SECONDS = 600
_MOST_PRINTED = 8 * 2**20
_MOST_FILE_BLOCKS = 2**20  # of 512 bytes or more, so that a mutant can't fill the disk
_LEVELS_ABOVE = 3
_MOST_COPIED = 500  # files of a folder whose name begins with a dot
_UNCHANGED: Files = {}
_RESULTS = "results.json"  # Gradescope's


@dataclass(frozen=True)
class PlainRun:
    code: int | None  # None if it had to be stopped
    printed: str
    seconds: float
    results: str = ""

    def fails_beside(self, solution: PlainRun) -> bool:
        """Say whether the course would see a failure here that the solution's run has not."""
        usual, said = (Counter(lines_of(run.printed + run.results)) for run in (solution, self))
        is_failure = re.compile(USUAL_FAIL_LINE).search
        return self.code != solution.code or any(map(is_failure, said - usual))

    @property
    def score(self) -> float | None:
        """Give the total of Gradescope's results, if the command wrote any."""
        for text in (self.results, self.printed[self.printed.find('{\n    "tests"') :]):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                return float(json.JSONDecoder().raw_decode(text)[0]["score"])
        return None


class PlainRuns:
    def __init__(self, found: CourseFolder) -> None:
        self._found = found

    def run(
        self, command: str, changed: Files = _UNCHANGED, seconds: float = MOST_SECONDS
    ) -> PlainRun:
        with self._copy(changed) as folder:
            run = _run(command, folder, seconds)
            results = folder / _RESULTS
            is_new = results.is_file() and results.read_bytes() != self._found.files.get(_RESULTS)
            return replace(run, results=decode(results.read_bytes())) if is_new else run

    def ask(self, words: Sequence[str], folder: str, settings: str = "") -> tuple[int, str]:
        """Run a tool for what it can tell of the folder, with the command's own `settings`."""
        run = self.run(f"cd {shlex.quote(folder or '.')} && {settings} {shlex.join(words)}")
        return 1 if run.code is None else run.code, run.printed

    def trace(
        self,
        lines: Sequence[str],
        marked: Sequence[str],
        changed: Files = _UNCHANGED,
        seconds: float = MOST_SECONDS,
    ) -> list[Step]:
        """Give the steps of a command, with their folders from the top of the course's."""
        with self._copy(changed) as folder, tempfile.TemporaryDirectory() as stand_ins:
            installed = [name for name in marked if shutil.which(name, path=_path())]
            recipes.write_stand_ins(Path(stand_ins), [*recipes.COMPARERS, *installed])
            run = _run(recipes.script_for(lines, Path(stand_ins)), folder, seconds)
            steps = recipes.read_steps(run.printed)
            for step in (each for top in steps for each in top.walk()):
                step.folder = "" if step.folder == "." else step.folder
            return steps

    @contextlib.contextmanager
    def _copy(self, changed: Files) -> Iterator[Path]:
        """Make a copy of the course's folder.

        What lies beside the folder stays within reach, for a command that names `../lib`.
        """
        source = self._found.path.resolve()
        with tempfile.TemporaryDirectory() as top:
            folder = Path(top).resolve()
            for above in reversed([source, *source.parents][:_LEVELS_ABOVE]):
                with contextlib.suppress(OSError):
                    for beside in list(above.parent.iterdir())[:500]:
                        if beside != above:
                            (folder / beside.name).symlink_to(beside)
                folder = folder / (above.name or "top")
                folder.mkdir()
            for hidden in (each for each in source.glob(".*") if each.name != ".git"):
                _copy_hidden(hidden, folder / hidden.name)
            if (source / "node_modules").is_dir():
                (folder / "node_modules").symlink_to(source / "node_modules")
            for empty in (
                each for each in source.iterdir() if each.is_dir() and each.name[0] != "."
            ):
                (folder / empty.name).mkdir(exist_ok=True)
            files = with_local_paths({**self._found.files, **changed})
            write_tree(folder, files)
            for name in (each for each, data in files.items() if _is_program(each, data)):
                (folder / name).chmod(0o755)
            yield folder


def _copy_hidden(source: Path, target: Path) -> None:
    """Copy a file or folder whose name begins with a dot.

    Tools write to their settings and caches. Only a whole installation is linked instead.
    """
    if source.is_file():
        shutil.copy(source, target)
    elif len(list(islice(source.rglob("*"), _MOST_COPIED))) < _MOST_COPIED and source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        target.symlink_to(source)


def _is_program(name: str, content: bytes) -> bool:
    return content.startswith((b"#!", b"\x7fELF")) or name.endswith(".sh")


def _path() -> str:
    """Give the PATH for a plain run.

    Python is the grader's own, since that one must have the lab's packages.
    """
    return os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])


def _run(script: str, folder: Path, seconds: float) -> PlainRun:
    shell, began = shutil.which("bash") or "sh", time.monotonic()
    env = {**os.environ, "PATH": _path(), "PYTHONDONTWRITEBYTECODE": "1", "PWD": str(folder)}
    for name in ("MAKEFLAGS", "MAKELEVEL", "PYTEST_ADDOPTS"):
        env.pop(name, None)
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [shell, "-c", f"ulimit -f {_MOST_FILE_BLOCKS}; ulimit -c 0\n{script}"],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code: int | None = process.wait(seconds)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        printed = decode_output(output.read(_MOST_PRINTED))
    printed = printed.replace(f"{folder}/", "").replace(str(folder), ".")
    return PlainRun(code, printed, time.monotonic() - began)
