"""Finding the lab that a gradebook's grades belong to."""

from __future__ import annotations

from pathlib import Path

from grader.core.errors import UsageError
from grader.core.text import fold, plural
from grader.course.store import Gradebook
from grader.kit.lab import Lab
from grader.kit.load import Kit, open_kit
from grader.kit.yaml_file import suggest


def graded_lab(book: Gradebook, lab_id: str | None, rubric: Path | None) -> Lab:
    """A lab that has been graded, by the rubric that was used then unless another is named."""
    return graded_kit(book, lab_id, rubric)[1]


def graded_kit(book: Gradebook, lab_id: str | None, rubric: Path | None) -> tuple[Kit, Lab]:
    known = book.labs()
    if not known:
        raise UsageError(f"{book.path} holds no class yet. Run `grader grade SOURCE` first.")
    fitting = [each for each in known if lab_id is None or fold(each) == fold(lab_id)]
    if lab_id is not None and not fitting:
        raise UsageError(f"{book.path} has no grades for `{lab_id}`. {suggest(lab_id, known)}")
    if len(fitting) > 1:  # the portal opens every lab of a kit, long before most have work
        fitting = [each for each in fitting if _has_work(book, each)] or fitting
    if len(fitting) > 1:
        raise UsageError(f"Which lab is meant? Add --lab with one of: {', '.join(known)}.")
    kit = open_kit(rubric or book.rubric(fitting[0]))
    return kit, kit.lab(kit.lab_id(fitting[0]))


def _has_work(book: Gradebook, lab_id: str) -> bool:
    return any(entry.attempt for entry in book.students.entries(lab_id))


def outdated(book: Gradebook, lab: Lab) -> str:
    """A warning, if grades rest on runs from before the kit changed."""
    count = book.runs.made_with_other_tests(lab.id, lab.fingerprint)
    if not count:
        return ""
    return (
        f"The tests or limits have changed since {plural(count, 'student')} had their work run. "
        f"Run `grader grade --lab {lab.id}` to regrade."
    )
