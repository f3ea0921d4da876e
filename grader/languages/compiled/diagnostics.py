"""A compiler's complaints as one failure: the first error first, on the student's own line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from grader.core.model import Failure, Frame
from grader.core.text import clip

MOST_SHOWN = 5
Remedies = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Diagnostic:
    file: str  # empty where it lies in no file of the student's
    line: int
    message: str
    notes: tuple[str, ...] = ()


def compile_failure(errors: Sequence[Diagnostic], remedies: Remedies) -> Failure:
    first = errors[0]
    place = f"Line {first.line} of {first.file}" if first.file else "Your code"
    said = clip(first.message.partition("\n")[0], 300)
    shown = list(dict.fromkeys(map(_as_text, errors)))
    if len(shown) > MOST_SHOWN:
        shown[MOST_SHOWN:] = ["There are more errors. Many may go once the first is mended."]
    return Failure(
        "build",
        f"{place} does not compile: {said}",
        frames=(Frame(first.file, first.line),) if first.file else (),
        log="\n".join(shown),
        remedy=_remedy("\n".join([first.message, *first.notes]), remedies),
    )


def _remedy(said: str, remedies: Remedies) -> str:
    for pattern, remedy in remedies:
        if found := re.search(pattern, said[:4000]):
            return found.expand(remedy)
    return "Mend the first error first: the others often follow from it."


def _as_text(error: Diagnostic) -> str:
    place = f"{error.file}:{error.line}: " if error.file else ""
    notes = [f"  note: {clip(note, 300)}" for note in error.notes[:2]]
    return "\n".join([f"{place}error: {clip(error.message, 600)}", *notes])
