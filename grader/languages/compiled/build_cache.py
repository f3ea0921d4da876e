"""This runs build tools in the sandbox, and keeps what they make in memory and on disk.

No student's file ever goes in. An entry is used only while the command, its input, and every
header and compiler program that went into it are as they were, and its own files are whole.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import stat
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from grader.core.disk import digest, write_whole
from grader.core.model import Failure, Files
from grader.core.text import clip
from grader.kit.schema import Limits
from grader.languages.exit_reasons import WALL_MESSAGE
from grader.sandbox.guest.start import NOT_STARTED
from grader.sandbox.job import Breach, Exit, Job, Meter, Runner, SandboxError, Spec

MAX_BYTES = 2 * 2**30  # past this, the entries used longest ago go
_SOURCES, _CHECKSUMS = "sources", "checksums"
_MOST_COUNTED = 100
# Makes the files in a new folder, and gives it with the paths that they were made from.
Make = Callable[[], tuple[Path, Sequence[str]]]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "labgrader")


def key_of(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()[:32]


def count(key: str) -> int:
    """Say how often any run has asked, now included. 0 if nothing can be kept."""
    try:
        cache_folder().mkdir(0o700, parents=True, exist_ok=True)
        with (cache_folder() / f"{key}.count").open("ab") as tally:
            if tally.tell() < _MOST_COUNTED:
                tally.write(b".")
            return tally.tell()
    except OSError:
        return 0


def kept_on_disk(key: str, new_folder: Callable[[], Path], make: Make) -> Path:
    """Give a folder of the runner's with the entry's files.

    While one worker makes it, others wait.
    """
    entry = cache_folder() / key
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
    """List the system's files in what `-MD` wrote."""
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

            cache_folder().mkdir(0o700, parents=True, exist_ok=True)
            fcntl.flock(
                stack.enter_context((cache_folder() / f"{key}.lock").open("wb")), fcntl.LOCK_EX
            )
        yield


def _trim() -> None:
    entries = sorted(
        (each for each in cache_folder().iterdir() if each.is_dir()), key=os.path.getmtime
    )
    size = 0
    for entry in reversed(entries):
        size += sum(each.stat().st_size for each in entry.iterdir())
        if size > MAX_BYTES:
            (entry / _SOURCES).unlink(missing_ok=True)
            shutil.rmtree(entry, ignore_errors=True)


_BUILD_DISK_MB = 400  # a precompiled header of the whole C++ library takes a third of this
_BUILD_OUTPUT_KB = 1024
_RULE = "labgrader.d"
Thing = TypeVar("Thing")


@dataclass(frozen=True)
class Tool:
    """This says how to run the programs of one toolchain."""

    readable: tuple[str, ...]
    env: Mapping[str, str]


class Uncompilable(Exception):
    """A file of ours does not compile. This is what the compiler said."""


class BuildCache:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.kept = runner.cache
        self.cleanup = contextlib.ExitStack()

    @property
    def shortcuts(self) -> bool:
        return self.runner.shortcuts

    def count(self, key: Hashable) -> int:
        """Say how often this has been asked, by any worker or run, now included."""
        times: int = self.kept.get(("count", key), 0) + 1
        self.kept["count", key] = times
        return max(times, count(key_of(key)))

    def once(self, key: Hashable, make: Callable[[], Thing]) -> Thing:
        if key not in self.kept:
            self.kept[key] = make()
        thing: Thing = self.kept[key]
        return thing

    @contextlib.contextmanager
    def run(
        self,
        tool: Tool,
        argv: Sequence[str],
        limits: Limits,
        files: Files,
        *,
        readable: Sequence[Path | str] = (),
        typed: bytes = b"",
    ) -> Iterator[Job]:
        """Run a tool to its end. All that it said is in the job's `stdout`."""
        spec = Spec(
            build_limits(limits),
            argv=tuple(argv),
            files=files,
            readable=(*tool.readable, *map(str, readable)),
            env=tool.env,
            merge_stderr=True,
            tools=True,
        )
        with self.runner.start(spec) as job:
            job.send(typed)
            job.end_input()
            job.wait(Meter.for_build(limits))
            if job.stdout.startswith(NOT_STARTED.encode()):
                raise SandboxError(f"{argv[0]}: {job.text(job.stdout[:300])}")
            yield job

    def compile_ours(
        self, tool: Tool, argv: Sequence[str], files: Files, outputs: Sequence[str]
    ) -> Path:
        """Give the folder with `outputs`, from a C or C++ compiler. Raises Uncompilable."""

        def make() -> tuple[Path, list[str]]:
            with self.run(tool, [*argv, "-MD", "-MF", _RULE], staff_limits(), files) as job:
                if job.exit != Exit(0):
                    raise Uncompilable(clip(job.text(job.stdout), 600))
                folder = self.runner.new_folder()
                for name in outputs:
                    self.take(job, name, folder)
                headers = dependencies((job.folder / _RULE).read_bytes())
            return folder, [*filter(os.path.isfile, (argv[0], *tool.readable)), *headers]

        if not self.shortcuts:
            return make()[0]
        key = key_of(tool, argv, digest(files), outputs)
        return kept_on_disk(key, self.runner.new_folder, make)

    def take(self, job: Job, name: str, folder: Path | None = None) -> Path:
        """Move a file that an ended job made to where programs can be run. Never a link."""
        made = job.folder / name
        if not stat.S_ISREG(made.lstat().st_mode):
            raise SandboxError(f"The compiler left no ordinary file {name}.")
        kept = made.replace((folder or self.runner.new_folder()) / made.name)
        kept.chmod(0o755)
        return kept


_caches: dict[Runner, BuildCache] = {}


def build_cache(runner: Runner) -> BuildCache:
    if runner not in _caches:
        for closed in [each for each in _caches if not each.root.exists()]:
            with contextlib.suppress(SandboxError):
                _caches.pop(closed).cleanup.close()
        _caches[runner] = BuildCache(runner)
    return _caches[runner]


def build_limits(limits: Limits) -> Limits:
    roomier = {
        "memory_mb": limits.build_memory_mb,
        "disk_mb": _BUILD_DISK_MB,
        "output_kb": _BUILD_OUTPUT_KB,
        "files": 1000,
        "processes": 64,
    }
    return limits.model_copy(update=roomier)


def staff_limits() -> Limits:
    """Give the limits for building our own files, which a lab's tight ones must not stop."""
    return Limits(build_seconds=120, build_memory_mb=2048)


def build_over_limit(breach: Breach, limits: Limits) -> Failure:
    if breach == "wall":
        return Failure("unclear", WALL_MESSAGE)
    if breach in ("cpu", "total", "sleep"):
        cause = f"took more than {limits.build_seconds:g} s"
    elif breach == "memory":
        cause = f"needed more than {limits.build_memory_mb} MB of memory"
    else:
        cause = "wrote far more than a program of this size should need"
    return Failure(
        "build",
        f"The compiler {cause}, so it was stopped.",
        remedy="Look for a huge array with starting values, or for code that expands or includes "
        "itself without end.",
    )
