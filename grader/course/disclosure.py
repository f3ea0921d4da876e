"""How much of an attempt's result its student may see. The portal shows them nothing else."""

from __future__ import annotations

from dataclasses import dataclass

from grader.core.model import Grade, figure
from grader.course.lab_state import LabState
from grader.course.results import work_out
from grader.course.store import Attempt, Gradebook, StudentRecord
from grader.kit.scoring import score
from grader.reports.view import has_provisional


@dataclass(frozen=True)
class Disclosed:
    grade: Grade
    final: bool  # released, and the attempt that counts
    automatic: str = ""  # the score by all tests, where the rubric shows that before release
    late_penalty: str = ""  # the points that lateness has taken from `automatic`


def disclose(book: Gradebook, state: LabState, attempt: Attempt | None) -> Disclosed | None:
    """None while there is nothing to see. Without an attempt, a grade that staff gave by hand."""
    if attempt is None:
        has_grade = state.released and state.entry.attempt is None
        return Disclosed(work_out(state.lab, state.entry, None), True) if has_grade else None
    if attempt.run is None and attempt.work:
        return None
    lab, final = state.lab, state.released and state.counts(attempt)
    marks = state.entry.marks if final else state.timing_of(attempt.submission)
    run = None if attempt.run is None else book.runs.get(attempt.run)
    whole = work_out(lab, StudentRecord(attempt.submission, attempt, marks), run)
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
