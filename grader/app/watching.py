"""This module runs a command again whenever a file is saved."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from grader.core.errors import GraderError
from grader.core.text import printable

_POLL_SECONDS = 0.02
_IDLE_SHARE = 20  # times as long as a look takes, so that a large folder costs little CPU
_MOST_FILES = 5000  # the nearest are watched
_NOT_WORK = ("__pycache__", "node_modules", "venv")
_LITTER = ("~", ".swp", ".swx", ".tmp", ".pyc", ".class", ".o")
Snapshot = dict[Path, tuple[int, int, int]]


def watch(path: Path, run: Callable[[], object], *, skip: Path, also: Sequence[Path] = ()) -> None:
    """Call `run` now and after each save in `path` or of a file in `also`, until Ctrl-C.

    `skip` is the folder that `run` writes its reports to.
    """

    def look() -> Snapshot:
        return _snapshot([*also, *islice(_files(path.resolve(), skip.resolve()), _MOST_FILES)])

    with contextlib.suppress(KeyboardInterrupt):
        while True:
            seen = look()  # before the run, so that a save during it is not missed
            _run_once(run)
            print(f"\nWatching {printable(str(path))}. Save to check again; Ctrl-C stops.")
            sys.stdout.flush()
            _wait_for_save(look, seen)
            print("", time.strftime(" %H:%M:%S ").center(60, "-"), "", sep="\n")


def _run_once(run: Callable[[], object]) -> None:
    """Run, and print any error. Whatever is wrong now, the next save may put right."""
    try:
        run()
    except BrokenPipeError:
        raise
    except (GraderError, OSError) as error:
        print(printable(str(error)), file=sys.stderr)


def _wait_for_save(look: Callable[[], Snapshot], seen: Snapshot) -> None:
    """Wait until the files have changed and come to rest, since an editor may save in steps."""
    before, took = seen, 0.0
    while True:
        time.sleep(max(_POLL_SECONDS, _IDLE_SHARE * took))
        began = time.monotonic()
        now, took = look(), time.monotonic() - began
        if now != seen and now == before:
            return
        before = now


def _files(path: Path, skip: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for parent, folders, names in os.walk(path):
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and name not in _NOT_WORK and here / name != skip
        )
        for name in sorted(names):
            is_report = name == "check.html" and here.parent == skip
            if not (name.startswith((".", "#")) or name.endswith(_LITTER) or is_report):
                yield here / name


def _snapshot(paths: Sequence[Path]) -> Snapshot:
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            status = path.stat()
            found[path] = (status.st_mtime_ns, status.st_size, status.st_ino)
    return found
