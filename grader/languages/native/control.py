"""This runs C and C++ with their random numbers under control."""

from __future__ import annotations

import platform
from typing import Any

from grader.languages.control import Chance, Control
from grader.languages.native.crashes import split_report
from grader.languages.native.harness import RUNTIME
from grader.languages.native.program import NativeProgram
from grader.sandbox.job import Job, Meter

_LIBRARY = RUNTIME / "randomness" / "control.c"


class NativeControl(Control):
    program: NativeProgram
    works_here = platform.libc_ver()[0] == "glibc"

    def start_play(self, chance: Chance, meter: Meter, sanitize: bool) -> Job:
        orders = " ".join(map(str, (chance.seed, *chance.draws)))
        return self._start(orders, sanitize=sanitize, merge_stderr=True, watch_input=True)

    def start_server(self) -> Job:
        return self._start("serve", channel=True, spare_processes=1)

    def printed(self, job: Job, output: bytes) -> str:
        return job.text(split_report(output)[0] if b"[labgrader crash]" in output else output)

    def has_engine(self) -> bool:
        return self.program.binary(sanitize=False).executable.has_engine

    def _start(self, orders: str, **options: Any) -> Job:
        program = self.program
        library = program.support(_LIBRARY, ("-shared", "-O1", "-ldl"))
        # Binding every symbol at the start spares each play of a server the work.
        env = {"LD_PRELOAD": str(library), "LD_BIND_NOW": "1", "GRADER_CHANCE": orders}
        spec = program.spec(
            self.args, self.files, env=env, readable=[str(library.parent)], **options
        )
        return program.runner.start(spec)
