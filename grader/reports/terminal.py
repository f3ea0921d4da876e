"""What `grader check` prints: short, and the first thing to fix first."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from grader.core.model import Grade
from grader.core.text import clip, plural, printable
from grader.kit.lab import Lab
from grader.reports.patch import patch_lines
from grader.reports.plain import indented, offer_lines, problem_heading, problem_lines, style_lines
from grader.reports.view import View, student_view

_MOST_OTHER_PROBLEMS = 5
_MOST_STYLE_FAULTS = 5
_MOST_BLOCK_LINES = 12
_MOST_COLUMNS = 400
_PLAIN, _BOLD, _RED, _GREEN, _YELLOW = "", "1", "1;31", "1;32", "1;33"

Line = tuple[str, str]  # an ANSI style, and text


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
        yield _BOLD, f"{view.lab_title}: the code {'has a fault' if view.problems else 'builds'}"
    else:
        yield _BOLD, f"{view.lab_title}: {view.label.lower()}"
    if view.explanation:
        yield _PLAIN, view.explanation


def _first_problem(view: View) -> Iterator[Line]:
    for problem in view.problems[:1]:
        if problem.check.verdict == "failed":
            yield _RED, f"Fix this first: {problem.title}"
        else:
            yield _YELLOW, problem_heading(problem)
        for line in indented(problem_lines(problem, _MOST_BLOCK_LINES)):
            yield _PLAIN, clip(line, _MOST_COLUMNS)


def _suggestion(view: View) -> Iterator[Line]:
    if view.suggestion is None:
        return
    yield _BOLD, f"This edit makes your code build. {view.suggestion.summary}"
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
    if others[_MOST_OTHER_PROBLEMS:]:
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
    if faults[_MOST_STYLE_FAULTS:]:
        yield _PLAIN, f"  … and {len(faults) - _MOST_STYLE_FAULTS} more, in the report"


def _offers(view: View) -> Iterator[Line]:
    for offer in view.offers:
        yield _BOLD, "Extra credit"
        for line in indented(offer_lines(offer)):
            yield _PLAIN, clip(line, _MOST_COLUMNS)


def _closing(view: View, report_path: Path | None) -> Iterator[Line]:
    if view.total and view.checks:
        so_far = " that can be checked here" if view.undecided else ""
        yield _BOLD, f"You have {view.total} of the {view.out_of} points{so_far}."
    if view.undecided:
        yield _PLAIN, view.undecided_text
    if report_path is not None:
        yield _PLAIN, f"Full report: {report_path}"
