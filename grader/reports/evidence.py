"""What a report may show of one failure: the allow-list, and the limits on size."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from grader.core.model import Failure, FailureKind, Turn
from grader.core.text import clip
from grader.reports.diff import Diff, compare

MOST_TEXT = 4000
MOST_FRAMES = 8
MOST_TURNS = 200
_MOST_CODE = 300
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|c)")

SourceLines = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Place:
    """A frame of the student's own code. `times` counts the repeats of a recursion."""

    file: str
    line: int
    function: str
    code: str
    times: int = 1


@dataclass(frozen=True)
class Evidence:
    kind: FailureKind
    message: str
    call: str
    input: str
    whole_expected: str | None
    whole_actual: str | None
    is_text: bool
    printed: str
    transcript: tuple[Turn, ...]
    places: tuple[Place, ...]  # outermost first
    log: str
    remedy: str

    @property
    def expected(self) -> str | None:
        return None if self.whole_expected is None else clip(self.whole_expected, MOST_TEXT)

    @property
    def actual(self) -> str | None:
        return None if self.whole_actual is None else clip(self.whole_actual, MOST_TEXT)

    @cached_property
    def diff(self) -> Diff | None:
        """For output, and for values too long to compare by eye."""
        expected, actual = self.whole_expected, self.whole_actual
        if expected is None or actual is None:
            return None
        if self.is_text or max(len(expected), len(actual)) > MOST_TEXT:
            return compare(expected, actual)
        return None


def evidence_of(failure: Failure, sources: SourceLines) -> Evidence:
    """Copy field by field, so that a field added to Failure stays private until named here."""
    repeats_actual = failure.is_text and failure.printed == failure.actual
    return Evidence(
        kind=failure.kind,
        message=clip(failure.message, MOST_TEXT),
        call=clip(failure.call, MOST_TEXT),
        input=clip(failure.input, MOST_TEXT),
        whole_expected=failure.expected,
        whole_actual=failure.actual,
        is_text=failure.is_text,
        printed="" if repeats_actual else clip(failure.printed, MOST_TEXT),
        transcript=_as_on_screen(failure.transcript),
        places=_places(failure, sources),
        log=clip(failure.log, MOST_TEXT),
        remedy=clip(failure.remedy, MOST_TEXT),
    )


def _places(failure: Failure, sources: SourceLines) -> tuple[Place, ...]:
    counts: dict[tuple[str, int, str], int] = {}
    for frame in failure.frames:
        if frame.file in sources:
            key = frame.file, frame.line, frame.function
            counts[key] = counts.pop(key, 0) + 1  # popped, so that the innermost stays last
    places = []
    for (file, line, function), times in list(counts.items())[-MOST_FRAMES:]:
        lines = sources[file]
        code = lines[line - 1].strip() if 0 < line <= len(lines) else ""
        named = "" if function == "<module>" else function
        places.append(Place(file, line, named, clip(code, _MOST_CODE), times))
    return tuple(places)


def _as_on_screen(transcript: Sequence[Turn]) -> tuple[Turn, ...]:
    if len(transcript) > MOST_TURNS:
        half = MOST_TURNS // 2
        gap = Turn(f"\n… {len(transcript) - MOST_TURNS:,} turns left out …\n")
        transcript = [*transcript[:half], gap, *transcript[-half:]]
    turns = []
    for turn in transcript:
        text = _ESCAPE.sub("", clip(turn.text, MOST_TEXT))
        if "\r" in text or "\b" in text:
            text = "\n".join(_overwritten(line) for line in text.split("\n"))
        if turn.typed and not text.endswith("\n"):
            text += "\n"
        turns.append(Turn(text, turn.typed))
    return tuple(turns)


def _overwritten(line: str) -> str:
    """What is left of a line once returns and backspaces have moved the cursor."""
    cells: list[str] = []
    column = 0
    for character in line:
        if character == "\r":
            column = 0
        elif character == "\b":
            column = max(0, column - 1)
        else:
            cells[column : column + 1] = character
            column += 1
    return "".join(cells)
