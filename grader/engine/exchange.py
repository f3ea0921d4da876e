"""A running program, and the turns of its talk so far."""

from __future__ import annotations

from dataclasses import replace

from grader.core.model import Failure, Turn
from grader.languages.base import Program, Stalls
from grader.languages.exit_reasons import SURELY_PRINTED
from grader.sandbox.job import Job, Meter


class Exchange:
    """It passes no verdict."""

    def __init__(
        self, program: Program, job: Job, meter: Meter, stalls: Stalls | None = None
    ) -> None:
        """`stalls` is for a run that takes the same course whenever it is given the same input."""
        self._program, self.job, self._meter = program, job, meter
        self._stalls = {} if stalls is None else stalls
        self.turns: list[Turn] = []
        self.failure: Failure | None = None
        self._heard = 0

    @property
    def ended(self) -> bool:
        return self.job.exit is not None or self.failure is not None

    def listen(self) -> str:
        """Wait until it wants input or has ended, and give what it said meanwhile."""
        job, meter = self.job, self._meter
        # Where it has run out of this much time before, there is no need to wait again.
        course = (tuple(self.turns), meter.call_seconds, meter.sleep_seconds)
        if course in self._stalls:
            said, self.failure = self._stalls[course]
            self.turns.append(Turn(said))
            return said
        is_fresh = meter.cpu + meter.call_seconds < meter.check_seconds and not meter.slept
        job.wait(meter, lambda: job.wants_input)
        failure = self._program.explain(job, meter) if job.exit else None
        said, self._heard = job.text(job.stdout[self._heard :]), len(job.stdout)
        if failure:
            self.failure = replace(failure, printed="")
            if failure.kind in ("timeout", "output", "memory", "limit"):
                said = said[:SURELY_PRINTED]
            if failure.kind == "timeout" and is_fresh and meter.waited <= meter.wall_seconds:
                self._stalls[course] = said, self.failure
        self.turns.append(Turn(said))
        return said

    def end_input(self) -> None:
        self._stalls = {}  # the turns don't show this, so they no longer tell its course
        self.job.end_input()

    def type(self, line: str) -> None:
        self.turns.append(Turn(line, typed=True))
        self.job.send(line.encode())
