"""A running program, and the turns of its talk so far."""

from __future__ import annotations

from dataclasses import replace

from grader.core.model import Failure, Turn
from grader.languages.base import Program
from grader.languages.exit_reasons import SURELY_PRINTED
from grader.sandbox.job import Job, Meter


class Exchange:
    """It passes no verdict."""

    def __init__(self, program: Program, job: Job, meter: Meter) -> None:
        self._program, self.job, self._meter = program, job, meter
        self.turns: list[Turn] = []
        self.failure: Failure | None = None
        self._heard = 0

    def listen(self) -> str:
        """Wait until it wants input or has ended, and give what it said meanwhile."""
        job = self.job
        job.wait(self._meter, lambda: job.wants_input)
        failure = self._program.explain(job, self._meter) if job.exit else None
        said, self._heard = job.text(job.stdout[self._heard :]), len(job.stdout)
        if failure:
            self.failure = replace(failure, printed="")
            if failure.kind in ("timeout", "output", "memory", "limit"):
                said = said[:SURELY_PRINTED]
        self.turns.append(Turn(said))
        return said

    def type(self, line: str) -> None:
        self.turns.append(Turn(line, typed=True))
        self.job.send(line.encode())
