"""What is compiled from the grader's and the staff's own files, kept between runs and workers.

No student's file ever goes in. An entry is used only while the command, its input, and every
header and compiler program that went into it are as they were, and its own files are whole.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from grader.core.disk import write_whole

MAX_BYTES = 2 * 2**30  # past this, the entries used longest ago go
_SOURCES, _CHECKSUMS = "sources", "checksums"
_MOST_COUNTED = 100
# Makes the files in a new folder, and gives it with the paths that they were made from.
Make = Callable[[], tuple[Path, Sequence[str]]]


def home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "labgrader")


def key_of(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()[:32]


def count(key: str) -> int:
    """How often any run has asked, now included. 0 if nothing can be kept."""
    try:
        home().mkdir(0o700, parents=True, exist_ok=True)
        with (home() / f"{key}.count").open("ab") as tally:
            tally.write(b"." * (tally.tell() < _MOST_COUNTED))
            return tally.tell()
    except OSError:
        return 0


def kept(key: str, new_folder: Callable[[], Path], make: Make) -> Path:
    """A folder of the runner's with the entry's files. While one worker makes it, others wait."""
    entry = home() / key
    with _locked(key):
        with contextlib.suppress(OSError, ValueError):
            recorded = (entry / _SOURCES).read_text("utf-8")
            if recorded == _described([line.partition(" ")[2] for line in recorded.split("\n")]):
                os.utime(entry)
                copy = Path(shutil.copytree(entry, new_folder(), dirs_exist_ok=True))
                if _checksums(copy) == (entry / _CHECKSUMS).read_text("utf-8"):
                    return copy
                shutil.rmtree(copy)
        folder, sources = make()
        with contextlib.suppress(OSError):
            shutil.rmtree(entry, ignore_errors=True)
            shutil.copytree(folder, entry)
            write_whole(entry / _CHECKSUMS, _checksums(folder))
            write_whole(entry / _SOURCES, _described(sources))  # last, as it marks a whole entry
            _trim()
        return folder


def dependencies(rule: bytes) -> list[str]:
    """The system's files in what `-MD` wrote."""
    words = re.findall(r"(?:\\ |[^\s\\])+", os.fsdecode(rule))
    return [word.replace("\\ ", " ") for word in words if os.path.isabs(word)]


def _checksums(folder: Path) -> str:
    """Describe the contents of an entry's files, which a full disk or a crash may have spoilt."""
    lines = []
    for path in sorted(folder.iterdir()):
        if path.name not in (_SOURCES, _CHECKSUMS):
            with path.open("rb") as stream:
                total = 0
                while chunk := stream.read(2**20):
                    total = zlib.crc32(chunk, total)
                lines.append(f"{stream.tell()}/{total} {path.name}")
    return "\n".join(lines)


def _described(paths: Sequence[str]) -> str:
    facts = ((os.stat(path), path) for path in paths)
    return "\n".join(f"{each.st_size}/{each.st_mtime_ns} {path}" for each, path in facts)


@contextlib.contextmanager
def _locked(key: str) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, ImportError):
            import fcntl

            home().mkdir(0o700, parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((home() / f"{key}.lock").open("wb")), fcntl.LOCK_EX)
        yield


def _trim() -> None:
    entries = sorted((each for each in home().iterdir() if each.is_dir()), key=os.path.getmtime)
    size = 0
    for entry in reversed(entries):
        size += sum(each.stat().st_size for each in entry.iterdir())
        if size > MAX_BYTES:
            (entry / _SOURCES).unlink(missing_ok=True)
            shutil.rmtree(entry, ignore_errors=True)
