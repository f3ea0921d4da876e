"""This decides what a student may be told of a run.

Text is sorted by where it came from, and not by what it looks like. The work shares a process with
the hidden tests, so it can put them into any error, name or output of that process. Of such a run
a student gets only the grader's own words, lines of their own files, and a short example.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import takewhile

from grader.core.model import Failure, FailureKind, Frame, Source
from grader.engine.api.failures import bounded
from grader.languages.base import REFUSED
from grader.languages.suites.base import WordedFailure

MOST_SHOWN = 200  # characters of the call, and of each value
_MOST_FRAMES = 4
_BY_KIND: dict[FailureKind, str] = {
    "build": "The tests could not be built or loaded together with your code.",
    "exception": "Your code raised an exception.",
    "crash": "Your code crashed, or ended the tests early.",
    "timeout": "Your code took too long.",
    "memory": "Your code needed too much memory.",
    "unclear": "Staff will look at how this test went.",
}
_OTHERWISE = "Your code did not do what this test expects."


def for_student(failure: Failure, own: Sequence[Source], *, is_hidden: bool) -> Failure:
    """Give a failure whose every field but `staff_detail` may be shown once grades are released."""
    lengths = {each.name: each.text.count("\n") + 1 for each in own}
    frames = tuple(each for each in failure.frames if 0 < each.line <= lengths.get(each.file, 0))
    places = [f"{each.file}:{each.line}" for each in failure.frames if each not in frames]
    details = [*places[-1:], failure.staff_detail]
    if failure.kind in ("kit", "blocked") or not is_hidden:  # the first two are the grader's words
        plain = Failure(**{each.name: getattr(failure, each.name) for each in fields(Failure)})
        return bounded(replace(plain, frames=frames, staff_detail="\n".join(filter(None, details))))
    message, remedy = _BY_KIND.get(failure.kind, _OTHERWISE), ""
    if isinstance(failure, WordedFailure):
        message, remedy = failure.own_message, failure.own_remedy
    if failure.remedy.startswith(REFUSED):
        remedy = failure.remedy
    expected, actual = _around_difference(failure.expected, failure.actual)
    if failure.message != message:
        details.append(failure.message)
    if (expected, actual) != (failure.expected, failure.actual):
        details.append(f"Expected: {failure.expected}\nActual: {failure.actual}")
    details += [failure.log, failure.printed and f"It printed:\n{failure.printed}"]
    told = Failure(
        failure.kind,
        message,
        call=_last_lines(failure.call),
        expected=expected,
        actual=actual,
        is_text=failure.is_text,
        frames=tuple(Frame(each.file, each.line) for each in frames[-_MOST_FRAMES:]),
        remedy=remedy,
        staff_detail="\n".join(filter(None, details)),
    )
    return bounded(told)


def _around_difference(expected: str | None, actual: str | None) -> tuple[str | None, str | None]:
    """Cut both values alike, so that their first difference survives."""
    longest = max(len(expected or ""), len(actual or ""))
    pairs = zip(expected or "", actual or "", strict=False)
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    start = max(0, same - MOST_SHOWN // 2) if longest > MOST_SHOWN else 0

    def cut(text: str | None) -> str | None:
        if text is None:
            return None
        before = "…" if start else ""
        after = "…" if len(text) > start + MOST_SHOWN else ""
        return f"{before}{text[start : start + MOST_SHOWN]}{after}"

    return cut(expected), cut(actual)


def _last_lines(call: str) -> str:
    """Give the last lines of a call. The call itself comes after the lines that prepare it."""
    lines = call.split("\n")
    while len(lines) > 1 and len("\n".join(lines)) > MOST_SHOWN:
        del lines[0]
    text = "\n".join(lines)
    return text if len(text) <= MOST_SHOWN else f"{text[:MOST_SHOWN]}…"
