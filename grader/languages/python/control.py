"""This runs Python with its random numbers under control."""

from __future__ import annotations

from typing import Any

from grader.languages.control import Chance, Control
from grader.languages.python.syntax import imported_words
from grader.languages.python.toolchain import PythonProgram
from grader.sandbox.job import Job, Meter


class PythonControl(Control):
    program: PythonProgram

    def start_play(self, chance: Chance, meter: Meter, sanitize: bool) -> Job:
        main = (self.program.work.main.name, list(self.args), meter.call_seconds)
        guest = ("play", self._imports(), chance.seed, chance.draws, *main)
        return self._start(*guest, merge_stderr=True, watch_input=True)

    def start_server(self) -> Job:
        main = (self.program.work.main.name, list(self.args))
        return self._start("plays", self._imports(), *main, channel=True, spare_processes=1)

    def _start(self, *guest: Any, **options: Any) -> Job:
        program = self.program
        return program.runner.start(
            program.spec(*guest, program.packages, files=self.files, **options)
        )

    def _imports(self) -> list[str]:
        """List the modules to preload.

        Loading these takes longer than a play, so a server does it beforehand.
        """
        sources = self.program.work.sources
        words = {word for each in sources for word in imported_words(each, members=False)}
        return sorted(word for word in words if len(word) <= 40)[:200]
