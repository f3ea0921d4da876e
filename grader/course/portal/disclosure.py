"""This module decides how much of an attempt's result its student may see.

The portal shows them nothing else.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from grader.core.model import Grade, figure
from grader.course.grading.kits import rules_in_force
from grader.course.grading.lab_state import LabState
from grader.course.grading.scoring import inputs_with, run_of, stored_grade, timing_marks, work_out
from grader.course.store import Gradebook
from grader.course.store.work import HandIn
from grader.kit.scoring import score
from grader.reports.view import has_provisional


@dataclass(frozen=True)
class Disclosed:
    grade: Grade
    final: bool  # released, and the attempt that counts
    automatic: str = ""  # the score by all tests, where the rubric shows that before release
    late_penalty: str = ""  # the points that lateness has taken from `automatic`


def disclose(book: Gradebook, state: LabState, attempt: HandIn | None) -> Disclosed | None:
    """Give None while there is nothing to see. With no attempt, staff may have given a grade."""
    if attempt is None and (state.counted or not state.released):
        return None
    if attempt and attempt.run is None and attempt.work:
        return None
    lab, final = state.lab, state.released and attempt == state.counted
    if final and state.entry.active:
        return Disclosed(stored_grade(book, lab, state.entry.student), True)
    inputs = inputs_with(state.entry, attempt)
    inputs = replace(inputs, marks=timing_marks(inputs))
    whole = work_out(rules_in_force(book, lab.id), inputs, run_of(book, inputs))
    if state.released:
        return Disclosed(whole, final)
    allowed = lab.settings.portal.before_release
    shows_score = allowed != "public" and has_provisional(whole)
    automatic = figure(whole.score.provisional) if shows_score else ""
    penalty = figure(whole.score.late_penalty) if shows_score and whole.score.late_penalty else ""
    if allowed == "all":
        return Disclosed(whole, False, automatic, penalty)
    outcome = whole.outcome.before_release()
    points = score(lab, whole.submission, outcome, (), whole.score.lateness, public_only=True)
    return Disclosed(Grade(whole.submission, outcome, points), False, automatic, penalty)
