"""Finding data that a lab's tests read from outside the kit, where no change would be noticed."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grader.kit.lab import Lab

_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/")
_watchers: list[tuple[Lab, Path, dict[str, str]]] = []
_hooked = False


@contextlib.contextmanager
def watch_reads(lab: Lab, copies: Path) -> Iterator[dict[str, str]]:
    """Each such file, with the place that opened it. The tests lie in a folder of `copies`."""
    global _hooked
    if not _hooked:  # a hook can't be taken away again
        sys.addaudithook(_on_event)
        _hooked = True
    found: dict[str, str] = {}
    _watchers.append((lab, copies, found))
    try:
        yield found
    finally:
        _watchers.pop()


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watchers or isinstance(arguments[0], int):
        return
    lab, copies, found = watcher = _watchers.pop()  # so that nothing here is watched
    try:
        path = Path(os.path.abspath(os.fsdecode(arguments[0])))
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            found.setdefault(str(path), "")  # the test's own scratch file
        elif (place := _place_in_test(copies)) and _is_outside(path, lab, copies):
            inside = path.is_relative_to(copies)
            name = Path(*path.relative_to(copies).parts[1:]) if inside else path
            found.setdefault(str(name), place)
    finally:
        _watchers.append(watcher)


def _place_in_test(copies: Path) -> str:
    """Empty where the grader or an import opens the file."""
    package = str(Path(__file__).parent.parent)
    for frame, line in traceback.walk_stack(sys._getframe(2)):
        file = frame.f_code.co_filename
        if file.startswith(str(copies)):
            return f"{Path(*Path(file).relative_to(copies).parts[1:]).as_posix()}:{line}"
        if file.startswith((package, "<frozen importlib")):
            break
    return ""


def _is_outside(path: Path, lab: Lab, copies: Path) -> bool:
    if path.is_relative_to(copies):
        return not path.exists()
    if str(path).startswith((*_SYSTEM, sys.prefix, sys.base_prefix)) or not path.is_file():
        return False
    folders = (lab.reference, lab.template, lab.shared)
    same_name = [d for files in folders for n, d in files.items() if str(path).endswith(f"/{n}")]
    return not (same_name and {"reference", "student_template"} & set(path.parts))
