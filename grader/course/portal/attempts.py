"""This module checks a student's upload, and decides how much of its result they may see.

A slip that is plain at a glance costs no attempt. The portal shows a student nothing else.


The portal shows them nothing else.
"""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace

from grader.core.model import Files, Grade, Submission, figure
from grader.core.text import decode
from grader.course.grading.kits import rules_in_force
from grader.course.grading.lab_state import LabState, Refusal, TooLarge
from grader.course.grading.scoring import inputs_with, run_of, stored_grade, timing_marks, work_out
from grader.course.intake.entries import is_code, is_main
from grader.course.intake.work import read_upload
from grader.course.store import Gradebook
from grader.course.store.work import HandIn
from grader.course.values.notices import some_of
from grader.engine.locate import locate
from grader.kit.lab import Lab
from grader.kit.scoring import score
from grader.languages import language_of
from grader.reports.view import has_provisional

MB = 2**20
MAX_UPLOAD_BYTES = 10 * MB  # as sent, and again once archives are unpacked
MAX_UPLOAD_FILES = 500
_ONLY_THE_STARTER = "This is empty, or only the starter code. Save your work, and send that."


def unpack(lab: Lab, sent: Files, other_labs: Iterable[Lab] = ()) -> Submission:
    """Give the work in an upload, or refuse it with the reason."""
    work = read_upload(sent)
    if len(work.files) > MAX_UPLOAD_FILES or sum(map(len, work.files.values())) > MAX_UPLOAD_BYTES:
        raise TooLarge(
            f"Unpacked, this is over the limit of {MAX_UPLOAD_FILES} files or "
            f"{MAX_UPLOAD_BYTES // MB} MB. Send your source files alone."
        )
    mains = main_files(lab)
    wanted = f"This lab needs {' or '.join(mains)}."
    code = {name: data for name, data in work.files.items() if is_code(name, mains)}
    if not code:
        found = f"There is no source file, only {some_of(list(work.files))}."
        raise Refusal(f"{work.problem or (found if work.files else 'No file came.')} {wanted}")
    if not any(is_main(name, mains) for name in code):
        for other in other_labs:
            if any(is_main(name, main_files(other)) for name in code):
                raise Refusal(f"This looks like your work for {other.title}. {wanted}")
    if not work.problem and all(_is_untouched(lab, *each) for each in code.items()):
        raise Refusal(_ONLY_THE_STARTER)
    return work


def doubt_about(lab: Lab, work: Submission) -> str:
    """Say why grading would find nothing to run, if so. It parses, so a worker runs it."""
    found = locate(lab, work.files)
    if found.review:
        mains = " or ".join(main_files(lab))
        return f"{found.review} Send just one {mains}, as plain text, with what it needs."
    if found.work is None or found.attempted or work.problem:
        return ""
    # Where staff mark by hand, words without any code may be an answer.
    is_read = any(each.by_hand for each in lab.settings.criteria.values())
    if is_read and _typed_in(work.files) - _typed_in(lab.template):
        return ""
    return _ONLY_THE_STARTER


def _typed_in(files: Files) -> set[str]:
    """Give what was typed into each file of code, less its spacing."""
    typed = set()
    for name, content in files.items():
        if written_in := language_of(name):
            with contextlib.suppress(ValueError):
                typed.add("".join(written_in.typed_in(name, decode(content)).split()))
    return typed


def main_files(lab: Lab) -> list[str]:
    return [each.file for each in lab.languages.values()]


def _is_untouched(lab: Lab, path: str, content: bytes) -> bool:
    """Tell whether a file is a stub, however an editor saved it. Only workers parse code."""
    name = posixpath.basename(path)
    stubs = (data for each, data in lab.template.items() if posixpath.basename(each) == name)
    return _bare(content) in ("", *map(_bare, stubs))


def _bare(content: bytes) -> str:
    # Indentation stays: mending it may be the whole of the work.
    lines = (line.rstrip() for line in decode(content).split("\n"))
    return "\n".join(filter(None, lines))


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
