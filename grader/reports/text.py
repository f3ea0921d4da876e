"""This module writes a student's feedback as plain text, and what `grader check` prints of it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.core.model import Grade
from grader.core.text import clip, plural, printable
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
_MOST_OTHER_PROBLEMS = 5
_MOST_STYLE_FAULTS = 5
_MOST_BLOCK_LINES = 12
_MOST_COLUMNS = 400
_PLAIN, _BOLD, _RED, _GREEN, _YELLOW = "", "1", "1;31", "1;32", "1;33"
Line = tuple[str, str]  # an ANSI style, and text


def student_text(lab: Lab, grade: Grade) -> str:
    view = student_view(lab, grade)
    sum_lines = list(_sum(view.sum_lines))
    if view.rounded:
        sum_lines.append(ROUNDING)
    paragraphs = [
        [headline(view), *filter(None, [view.explanation, view.undecided_text])],
        sum_lines,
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
    return f"{view.lab_title}: {view.total} / {view.out_of}{so_far}{view.plus_extra}"


def problem_heading(problem: Problem) -> str:
    word = {"blocked": "Not run", "review": "For staff to judge", "error": "Could not be run"}
    cost = f" (-{points_text(problem.lost)})" if problem.lost else ""
    return f"{word.get(problem.check.verdict, 'Failed')}: {problem.title}{cost}"


def problem_lines(problem: Problem, most_lines: int = 40) -> Iterator[str]:
    """Say what went wrong and what to do. Each block is cut to `most_lines`."""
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
    if len(places) > _MOST_PLACES:
        likewise += f" and {len(places) - _MOST_PLACES} more"
    yield f"{first.file}, line {first.line}{likewise}{cost}"
    yield f"  {first.message} {first.remedy}".rstrip()
    if first.mended:
        for label, text in (("You wrote:", first.written), ("Mended:", first.mended)):
            yield from indented(_labelled(label, text.split("\n"), 11))


def indented(lines: Iterator[str] | Sequence[str]) -> list[str]:
    return [f"  {line}" for text in lines for line in text.split("\n")]


def _headed(heading: str, lines: Sequence[str]) -> list[str]:
    return [heading, *indented(lines)] if lines else []


def _sum(lines: Sequence[SumLine]) -> Iterator[str]:
    for line in lines:
        amount = f"{line.earned} / {line.possible}" if line.possible else line.earned
        note = f" ({line.note})" if line.note else ""
        label = line.title if line.title.endswith("?") else f"{line.title}:"
        yield f"{label} {amount}{note}"
        yield from indented(_sum(line.details))


def _mend_lines(mend: MendView) -> Iterator[str]:
    yield from filter(None, [mend.text, mend.comment])
    for patch in mend.patches:
        yield from patch_lines(patch)


def _comment(comment: Comment) -> str:
    where = f"{comment.file}, line {comment.line}: " if comment.line else ""
    cost = f" ({points_text(comment.points)})" if comment.points else ""
    age = " (on an earlier version)" if comment.stale else ""
    return f"{where}{comment.text}{cost}{age}"


def _difference(diff: Diff) -> Iterator[str]:
    line = diff.first
    legend = " (· is a space, → a tab, ↵ a line's end)" if diff.shows_space else ""
    yield f"The first difference is on line {line.number}{legend}:"
    for label, piece in (("Expected", line.expected), ("Actual", line.actual)):
        yield from _field(label, (piece.text or "(empty line)") if piece else "(no more output)", 1)


def _field(label: str, text: str, most_lines: int) -> Iterator[str]:
    if text:
        lines = _cut(text.rstrip("\n").split("\n"), most_lines)
        yield from _labelled(f"{label}:", lines, _LABEL_WIDTH)


def _labelled(label: str, lines: Sequence[str], width: int) -> Iterator[str]:
    """Put a label before the first line, and line the others up with it."""
    for line in lines:
        yield label.ljust(width) + line
        label = ""


def _cut(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most + 1:
        return lines
    head = (most + 1) // 2
    gap = f"… {len(lines) - most:,} lines left out …"
    return [*lines[:head], gap, *lines[len(lines) - (most - head) :]]


def print_check(lab: Lab, grade: Grade, report_path: Path | None) -> None:
    view = student_view(lab, grade)
    paragraphs = [
        list(_opening(view)),
        list(_first_problem(view)),
        list(_suggestion(view)),
        list(_other_problems(view)),
        list(_style(view)),
        list(_offers(view)),
        [(_PLAIN, f"Note: {note}") for note in view.notes],
        list(_closing(view, report_path)),
    ]
    colour = _wants_colour()
    blocks = ("\n".join(_paint(line, colour) for line in lines) for lines in paragraphs if lines)
    print("\n\n".join(blocks))


def _wants_colour() -> bool:
    # The classic Windows console shows the codes as text; Windows Terminal names itself.
    capable = os.environ.get("TERM") != "dumb" and (os.name != "nt" or "WT_SESSION" in os.environ)
    return sys.stdout.isatty() and capable and not os.environ.get("NO_COLOR")


def _paint(line: Line, colour: bool) -> str:
    style, text = line
    text = printable(text)
    return f"\x1b[{style}m{text}\x1b[0m" if colour and style else text


def _opening(view: View) -> Iterator[Line]:
    if view.has_tests:
        checks = plural(view.counted, "public check" if view.public_only else "check")
        style = _BOLD if view.problems else _GREEN
        yield style, f"{view.lab_title}: {view.passed} of {checks} passed"
    elif view.checks and view.category == "graded":
        verdict = "has a fault" if view.problems else "builds"
        yield _BOLD, f"{view.lab_title}: the code {verdict}"
    else:
        yield _BOLD, f"{view.lab_title}: {view.label.lower()}"
    if view.explanation:
        yield _PLAIN, view.explanation


def _first_problem(view: View) -> Iterator[Line]:
    if not view.problems:
        return
    problem = view.problems[0]
    if problem.check.verdict == "failed":
        yield _RED, f"Fix this first: {problem.title}"
    else:
        yield _YELLOW, problem_heading(problem)
    for line in indented(problem_lines(problem, _MOST_BLOCK_LINES)):
        yield _PLAIN, clip(line, _MOST_COLUMNS)


def _suggestion(view: View) -> Iterator[Line]:
    if view.suggestion is None:
        return
    yield _BOLD, f"{view.suggestion.heading}. {view.suggestion.summary}"
    for patch in view.suggestion.patches:
        kinds = ["", *(row["kind"] for row in patch["rows"])]
        for kind, line in zip(kinds, patch_lines(patch), strict=True):
            yield {"old": _RED, "new": _GREEN}.get(kind, _PLAIN), f"  {line}"
    yield _PLAIN, "  Your file has not been changed. See that this is what you meant."


def _other_problems(view: View) -> Iterator[Line]:
    others = view.problems[1:]
    if others:
        yield _BOLD, "After that"
    for problem in others[:_MOST_OTHER_PROBLEMS]:
        yield _PLAIN, f"  {problem_heading(problem)}"
    if len(others) > _MOST_OTHER_PROBLEMS:
        yield _PLAIN, f"  … and {len(others) - _MOST_OTHER_PROBLEMS} more, in the report"


def _style(view: View) -> Iterator[Line]:
    faults = view.style_faults
    if faults:
        yield _YELLOW, f"Style: {plural(len(faults), 'thing')} to tidy"
    elif any(line.title == "Style" for line in view.sum_lines):
        yield _GREEN, "Style: nothing to tidy"
    for fault in faults[:_MOST_STYLE_FAULTS]:
        for line in indented(style_lines(fault)):
            yield _PLAIN, clip(line, _MOST_COLUMNS)
    if len(faults) > _MOST_STYLE_FAULTS:
        yield _PLAIN, f"  … and {len(faults) - _MOST_STYLE_FAULTS} more, in the report"


def _offers(view: View) -> Iterator[Line]:
    for offer in view.offers:
        yield _BOLD, "Extra credit"
        for line in indented(offer_lines(offer)):
            yield _PLAIN, clip(line, _MOST_COLUMNS)


def _closing(view: View, report_path: Path | None) -> Iterator[Line]:
    if view.total and view.checks:
        so_far = " that can be checked here" if view.undecided else ""
        yield _BOLD, f"You have {view.total} of the {view.out_of} points{so_far}{view.plus_extra}."
    if view.undecided:
        yield _PLAIN, view.undecided_text
    if report_path is not None:
        yield _PLAIN, f"Full report: {report_path}"
