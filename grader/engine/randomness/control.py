"""Starting a built program with its chance under control, for each language where that works."""

from __future__ import annotations

import platform
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.core.model import Files
from grader.engine.randomness.plays import Chance
from grader.engine.randomness.server import PlayServer
from grader.languages.base import Program
from grader.languages.native.crashes import split_report
from grader.languages.native.program import NativeProgram
from grader.languages.python.language import PythonProgram
from grader.sandbox.job import Job, Meter

_LIBRARY = Path(__file__).parent / "native" / "chance.c"
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+\w+|import[ \t][\w \t,.]+)", re.MULTILINE)
_ENGINE = re.compile(r"mt19937(_64)?|minstd_rand0?|ranlux\w+|knuth_b|default_random_engine")
_CRASH_REPORT = b"[labgrader crash]"


@dataclass(frozen=True)
class Control(ABC):
    program: Program
    args: Sequence[str]
    files: Files

    @abstractmethod
    def start_play(self, chance: Chance, meter: Meter, sanitize: bool) -> Job:
        """One play, ready for a dialogue."""

    @abstractmethod
    def start_server(self) -> PlayServer: ...

    def has_engine(self) -> bool:
        """Whether it has a generator compiled into it, whose draws can't be chosen."""
        return False


class _PythonControl(Control):
    program: PythonProgram

    def start_play(self, chance: Chance, meter: Meter, sanitize: bool) -> Job:
        main = (self.program.work.main.name, list(self.args), meter.call_seconds)
        guest = ("play", self._imports(), chance.seed, chance.draws, *main)
        return self._start(*guest, merge_stderr=True, watch_input=True)

    def start_server(self) -> PlayServer:
        main = (self.program.work.main.name, list(self.args))
        job = self._start("plays", self._imports(), *main, channel=True)
        return PlayServer(job, job.text)

    def _start(self, *guest: Any, **options: bool) -> Job:
        program = self.program
        return program.runner.start(
            program.spec(*guest, program.packages, files=self.files, **options)
        )

    def _imports(self) -> list[str]:
        """Loading these takes longer than a play, so a server does it beforehand."""
        found = (
            m[0] for source in self.program.work.sources for m in _IMPORT.finditer(source.text)
        )
        return sorted(set(re.findall(r"\w{1,40}", " ".join(found))))[:200]


class _NativeControl(Control):
    program: NativeProgram

    def start_play(self, chance: Chance, meter: Meter, sanitize: bool) -> Job:
        orders = " ".join(map(str, (chance.seed, *chance.draws)))
        return self._start(orders, sanitize=sanitize, merge_stderr=True, watch_input=True)

    def start_server(self) -> PlayServer:
        job = self._start("serve", channel=True)

        def as_text(output: bytes) -> str:
            return job.text(
                split_report(bytearray(output))[0] if _CRASH_REPORT in output else output
            )

        return PlayServer(job, as_text)

    def has_engine(self) -> bool:
        from grader.analysis.syntax import read, walk

        work = self.program.work
        return any(
            node.type.endswith("identifier") and _ENGINE.fullmatch(code.text_of(node))
            for code in (read(work.language, source.text) for source in work.sources)
            for node in walk(code.tree.root_node)
        )

    def _start(self, orders: str, **options: Any) -> Job:
        program = self.program
        library = program.support(_LIBRARY, ("-shared", "-O1", "-ldl"))
        # Binding every symbol at the start spares each play of a server the work.
        env = {"LD_PRELOAD": str(library), "LD_BIND_NOW": "1", "GRADER_CHANCE": orders}
        spec = program.spec(
            self.args, self.files, env=env, readable=[str(library.parent)], **options
        )
        return program.runner.start(spec)


def control_of(program: Program, args: Sequence[str], files: Files) -> Control | None:
    if isinstance(program, PythonProgram):
        return _PythonControl(program, args, files)
    if isinstance(program, NativeProgram) and platform.libc_ver()[0] == "glibc":
        return _NativeControl(program, args, files)
    return None
