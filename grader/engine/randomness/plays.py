"""A play: one run of a whole program under a given chance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grader.core.model import Turn
from grader.languages.control import Chance as Chance
from grader.sandbox.guest.plays import MOST_ASKS

# Given all that has passed so far, the line to type next; None ends the play.
Answer = Callable[[Sequence[Turn]], str | None]
MOST_ANSWERS = MOST_ASKS - 1
SEEDS = 2**32


@dataclass(frozen=True)
class Play:
    chance: Chance
    # What it said and what was typed, by turns. It speaks first and last, if only to say nothing.
    transcript: tuple[Turn, ...]
    crashed: bool = False  # or was stopped at a limit

    @property
    def text(self) -> str:
        """All that the program printed."""
        return "".join(turn.text for turn in self.transcript if not turn.typed)


def as_line(text: object) -> str:
    line = str(text).removesuffix("\n")
    if "\n" in line:
        raise ValueError("an answer is one line; give each line when the program asks for it")
    return f"{line}\n"
