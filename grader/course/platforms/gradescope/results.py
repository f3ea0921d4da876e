"""This module draws Gradescope's results.json, from what a student may see and nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from grader.core.model import BUILD_CHECK, Grade, figure
from grader.core.text import clip, printable
from grader.kit.lab import Lab
from grader.reports.problems import CheckView, Problem
from grader.reports.text import problem_lines, student_text, style_lines
from grader.reports.view import student_view

Json = dict[str, Any]
MAX_OUTPUT = 50_000
_NOT_A_GRADE = "Not graded yet: any score shown is NOT your grade"
_OUR_FAULT = (
    "The grader had a problem of its own. That is not your fault and costs you nothing. "
    "Please tell the course staff, who can put it right and grade this work again."
)


def placeholder(detail: str = "The grader stopped before it finished.") -> Json:
    """Give the results after a fault of ours. Gradescope insists on a score, so it is flagged."""
    tests = [_flag("error", _OUR_FAULT), _test("For staff", detail, "hidden")]
    return _document("error", Fraction(0), f"{_NOT_A_GRADE}.\n{_OUR_FAULT}", tests)


def results(lab: Lab, grade: Grade, public: Grade, hidden: str) -> Json:
    """Give the results. `public` is the same work by the public tests, which show at once."""
    score = grade.score
    if score.status == "error":
        return placeholder("\n".join(score.reasons))
    if score.total is not None:
        tests = [*_checks(lab, grade, public, hidden), *_sums(lab, grade, hidden)]
        return _document(score.status, score.total, student_text(lab, public), tests)
    explanation = " ".join([student_view(lab, grade).explanation, grade.submission.problem]).strip()
    tests = [
        _flag(score.status, explanation),
        _test("Provisional report", student_text(lab, grade), hidden),
        _test("For staff", "\n".join(score.reasons), "hidden"),
    ]
    return _document(score.status, score.provisional, f"{_NOT_A_GRADE}.\n{explanation}", tests)


def _document(status: str, points: Fraction, output: str, tests: list[Json]) -> Json:
    return {
        "score": _number(points),
        "output": _shown(output),
        # Gradescope's default format would render a student's text as HTML.
        "output_format": "text",
        "test_name_format": "text",
        "test_output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {"status": status},
        "tests": tests,
    }


def _checks(lab: Lab, grade: Grade, public: Grade, hidden: str) -> Iterator[Json]:
    """Give a test for each check. A hidden one that is `visible` shows only its verdict at once."""
    ids = (each.result.check.id for each in public.score.checks)
    early = dict(zip(ids, student_view(lab, public).checks, strict=False))
    for check, scored in zip(student_view(lab, grade).checks, grade.score.checks, strict=False):
        is_open = check.public or scored.result.check.id == BUILD_CHECK
        visibility = "visible" if is_open else scored.result.check.visibility or hidden
        shown = early.get(scored.result.check.id, check) if visibility == "visible" else check
        yield _test(shown.title, _check_output(shown), visibility) | {
            "score": _number(scored.earned),
            "max_score": _number(scored.possible),
            "status": "passed" if check.verdict == "passed" else "failed",
        }


def _check_output(check: CheckView) -> str:
    if check.verdict == "blocked":
        return "Not run, because of an earlier failure."
    return "\n".join(problem_lines(Problem(check, (), (), "")))


def _sums(lab: Lab, grade: Grade, hidden: str) -> Iterator[Json]:
    score = grade.score
    if score.style_possible:
        faults = student_view(lab, grade).style_faults
        output = "\n".join(line for fault in faults for line in style_lines(fault))
        points = {"score": _number(score.style), "max_score": _number(score.style_possible)}
        yield _test("Style", output, "visible") | points
    if score.late_penalty:
        # A share of the total gives the total away.
        points = {"score": _number(-score.late_penalty), "max_score": 0}
        yield _test("Late penalty", score.lateness.note, hidden) | points
    yield _test("Full report", student_text(lab, grade), hidden)


def _flag(status: str, explanation: str) -> Json:
    return _test(_NOT_A_GRADE, explanation, "visible") | {"status": "failed", "tags": [status]}


def _test(name: str, output: str, visibility: str) -> Json:
    return {"name": printable(name), "output": _shown(output), "visibility": visibility}


def _shown(text: str) -> str:
    return printable(clip(text, MAX_OUTPUT))


def _number(points: Fraction) -> float:
    return float(figure(points))
