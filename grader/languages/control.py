"""This starts a built program with its randomness under control."""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from grader.core.model import Files
from grader.languages import language
from grader.languages.base import Program, Stalls
from grader.sandbox.job import Job, Meter


@dataclass(frozen=True)
class Chance:
    seed: int  # sets the clock, the process id and the system's random bytes
    draws: tuple[int, ...] = ()  # 32 bits each, in place of the first random numbers


@dataclass(frozen=True)
class Control(ABC):
    program: Program
    args: Sequence[str]
    files: Files
    works_here: ClassVar[bool] = True

    @abstractmethod
    def start_play(self, chance: Chance, meter: Meter, sanitize: bool) -> Job:
        """Start one play, ready for a dialogue."""

    @abstractmethod
    def start_server(self) -> Job:
        """Start a process that makes many plays, as engine/api/playing.py asks for them."""

    def stalls(self, chance: Chance, sanitize: bool) -> Stalls:
        """Say where this play has been stopped for time, in any check."""
        play = (chance, sanitize, tuple(self.args), tuple(sorted(self.files.items())))
        return self.program.stalls.setdefault(play, {})

    def printed(self, job: Job, output: bytes) -> str:
        """Give what one of the server's plays said."""
        return job.text(output)

    def has_engine(self) -> bool:
        """Say whether it has a generator compiled into it, whose draws can't be chosen."""
        return False


def control_of(
    language_id: str, program: Program, args: Sequence[str], files: Files
) -> Control | None:
    """Give the control of a program's randomness, or None if language or machine has no way."""
    name = language(language_id).control
    control: type[Control] | None = pkgutil.resolve_name(name) if name else None
    return control(program, args, files) if control and control.works_here else None
