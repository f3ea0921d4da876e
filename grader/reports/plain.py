"""A student's feedback as plain text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grader.core.model import Grade
from grader.core.text import plural, printable
from grader.kit.lab import Lab
from grader.reports.patch import patch_lines
from grader.reports.problems import Diff, Evidence, Problem
from grader.reports.view import (
    Comment,
    MendView,
    Offer,
    StyleFault,
    SumLine,
    View,
    points_text,
    student_view,
)

ROUNDING = "Each line is rounded by itself; the total comes from the exact figures."
_MOST_PLACES = 4
_LABEL_WIDTH = 10


def student_text(lab: Lab, grade: Grade) -> str:
    view = student_view(lab, grade)
    paragraphs = [
        [headline(view), *filter(None, [view.explanation, view.undecided_text])],
        [*_sum(view.sum_lines), *([ROUNDING] if view.rounded else [])],
        _headed("Staff mended your code", list(_mend_lines(view.mend)) if view.mend else []),
        _headed("Comments from staff", [_comment(comment) for comment in view.comments]),
        *(
            [problem_heading(problem), *indented(problem_lines(problem))]
            for problem in view.problems
        ),
        _headed("Extra credit", [line for offer in view.offers for line in offer_lines(offer)]),
        _headed("Style", [line for fault in view.style_faults for line in style_lines(fault)]),
        _headed("Notes", view.notes),
    ]
    return printable("\n\n".join("\n".join(lines) for lines in paragraphs if lines)) + "\n"


def headline(view: View) -> str:
    if not view.total:
        said = view.label.lower()
        return (
            f"{view.lab_title}: {said}"
            if "score" in said
            else f"{view.lab_title}: {said}, no score"
        )
    so_far = " points checked so far" if view.undecided else ""
    return f"{view.lab_title}: {view.total} / {view.out_of}{so_far}"


def problem_heading(problem: Problem) -> str:
    word = {"blocked": "Not run", "review": "For staff to judge", "error": "Could not be run"}
    cost = f" (-{points_text(problem.lost)})" if problem.lost else ""
    return f"{word.get(problem.check.verdict, 'Failed')}: {problem.title}{cost}"


def problem_lines(problem: Problem, most_lines: int = 40) -> Iterator[str]:
    """What went wrong and what to do. Each block is cut to `most_lines`."""
    check = problem.check
    if check.evidence:
        yield from evidence_lines(check.evidence, most_lines)
    elif check.verdict != "passed":
        yield check.instead_of_evidence
    if check.hint:
        yield from _field("Hint", check.hint, most_lines)
    if problem.alike and check.titled:
        yield f"{plural(len(problem.alike), 'other check')} failed in the same way."
    if problem.blocked:
        yield f"{plural(len(problem.blocked), 'other check')} could not run because of this."


def offer_lines(offer: Offer) -> Iterator[str]:
    yield offer.text
    if step := offer.first_step:
        found = step.check.evidence
        yield from _field("So far", found.message if found else "", 3)
        yield from _field("Hint", step.check.hint, 3)


def evidence_lines(found: Evidence, most_lines: int = 40) -> Iterator[str]:
    yield from _cut(found.message.split("\n"), most_lines)
    for place in found.places[-3:]:
        function = f", in {place.function}" if place.function else ""
        yield from _field("At", f"{place.file}, line {place.line}{function}\n{place.code}", 2)
    yield from _field("Call", found.call, most_lines)
    yield from _field("Input", found.input, most_lines)
    if found.diff:
        yield from _difference(found.diff)
    else:
        for label, text in (("Expected", found.expected), ("Actual", found.actual)):
            if text is not None:
                yield from _field(label, text or "(nothing)", most_lines)
    yield from _field("Printed", found.printed, most_lines)
    screen = (f"[typed: {t.text.rstrip()}]\n" if t.typed else t.text for t in found.transcript)
    yield from _field("Screen", "".join(screen), most_lines)
    yield from _field("Log", found.log, most_lines)
    yield from _field("Try this", found.remedy, most_lines)


def style_lines(fault: StyleFault) -> Iterator[str]:
    first = fault.spots[0]
    cost = f" (-{points_text(fault.lost)})" if fault.lost else ""
    places = [
        f"line {line}" if file == first.file else f"{file} line {line}"
        for file, line in fault.other_places
    ]
    likewise = f"; likewise {', '.join(places[:_MOST_PLACES])}" if places else ""
    if places[_MOST_PLACES:]:
        likewise += f" and {len(places) - _MOST_PLACES} more"
    yield f"{first.file}, line {first.line}{likewise}{cost}"
    yield f"  {first.message} {first.remedy}".rstrip()
    if first.mended:
        for label, text in (("You wrote:", first.written), ("Mended:", first.mended)):
            for row, line in enumerate(text.split("\n")):
                yield f"  {'' if row else label:<11}{line}"


def indented(lines: Iterator[str] | Sequence[str]) -> list[str]:
    return [f"  {line}" for text in lines for line in text.split("\n")]


def _headed(heading: str, lines: Sequence[str]) -> list[str]:
    return [heading, *indented(lines)] if lines else []


def _sum(lines: Sequence[SumLine]) -> Iterator[str]:
    for line in lines:
        amount = f"{line.earned} / {line.possible}" if line.possible else line.earned
        note = f" ({line.note})" if line.note else ""
        yield f"{line.title}{'' if line.title.endswith('?') else ':'} {amount}{note}"
        yield from indented(_sum(line.details))


def _mend_lines(mend: MendView) -> Iterator[str]:
    yield from filter(None, [mend.text, mend.comment])
    for patch in mend.patches:
        yield from patch_lines(patch)


def _comment(comment: Comment) -> str:
    where = f"{comment.file}, line {comment.line}: " if comment.line else ""
    cost = f" ({points_text(comment.points)})" if comment.points else ""
    return f"{where}{comment.text}{cost}{' (on an earlier version)' if comment.stale else ''}"


def _difference(diff: Diff) -> Iterator[str]:
    line = diff.first
    legend = " (· is a space, → a tab, ↵ a line's end)" if diff.shows_space else ""
    yield f"The first difference is on line {line.number}{legend}:"
    for label, piece in (("Expected", line.expected), ("Actual", line.actual)):
        yield from _field(label, (piece.text or "(empty line)") if piece else "(no more output)", 1)


def _field(label: str, text: str, most_lines: int) -> Iterator[str]:
    if text:
        for number, line in enumerate(_cut(text.rstrip("\n").split("\n"), most_lines)):
            yield f"{'' if number else label + ':':<{_LABEL_WIDTH}}{line}"


def _cut(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most + 1:
        return lines
    head = (most + 1) // 2
    gap = f"… {len(lines) - most:,} lines left out …"
    return [*lines[:head], gap, *lines[len(lines) - (most - head) :]]
