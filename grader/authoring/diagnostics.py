"""This holds what `grader verify` has to say, and how it is put."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from grader.core.model import Failure
from grader.core.text import clip, printable
from grader.languages import language

_MOST_OF_A_KIND = 5
_MOST_DETAIL_LINES = 8


@dataclass(frozen=True)
class Diagnostic:
    level: Literal["ok", "note", "FAULT"]
    text: str
    detail: str = ""

    def __str__(self) -> str:
        detail = textwrap.indent(self.detail.rstrip(), " " * 9)
        return printable(f"  {self.level:<6} {self.text}\n{detail}".rstrip())


def fault(text: str, detail: str = "") -> Diagnostic:
    return Diagnostic("FAULT", text, detail)


def or_ok(diagnostics: Iterable[Diagnostic], praise: str) -> Iterator[Diagnostic]:
    """Give the first few diagnostics, and `praise` if none of them is a fault."""
    found = list(dict.fromkeys(diagnostics))
    faults = [each for each in found if each.level == "FAULT"]
    if not faults:
        yield Diagnostic("ok", praise)
    left_out = faults[_MOST_OF_A_KIND:]
    yield from (each for each in found if each not in left_out)
    if left_out:
        yield Diagnostic("note", f"… and {len(left_out):,} more of the kind.")


def listed(words: Sequence[str]) -> str:
    if len(words) > _MOST_OF_A_KIND + 1:
        words = [*words[:_MOST_OF_A_KIND], f"{len(words) - _MOST_OF_A_KIND:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def language_names(ids: Iterable[str]) -> str:
    return listed([language(each).title for each in ids])


def described(failure: Failure) -> str:
    """Describe a failure in a few lines, for the author."""
    cause = failure.staff_detail.partition("\n")[2].removeprefix("NoAnswer: ")
    lines = [cause or f"{failure.message} {failure.remedy}".strip()]
    lines += [f"at {frame.file}:{frame.line}" for frame in failure.frames[-1:]]
    for label in ("call", "input", "expected", "actual", "log"):
        if text := getattr(failure, label):
            first, *rest = text.rstrip("\n").split("\n")
            more = ["…"] if rest[_MOST_DETAIL_LINES:] else []
            lines.append(f"{label + ':':<10}{first}")
            lines += [" " * 10 + line for line in (*rest[:_MOST_DETAIL_LINES], *more)]
    return "\n".join(clip(line, 300) for line in lines)
