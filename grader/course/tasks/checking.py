"""This module runs a student's own check of their work: public tests and style."""

from __future__ import annotations

import contextlib
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.core.model import Grade, Submission
from grader.course.intake.work import read_work
from grader.engine.pipeline import Grader
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, Kit, bundled_root, find_rubric, load_kit, open_kit
from grader.kit.scoring import score
from grader.reports.pages import student_page

PACKED_MARK = b"Packed by grader submit"  # the zip's comment, by which it may be written over


@dataclass(frozen=True)
class OwnWork:
    kit: Kit
    lab: Lab  # its public part
    submission: Submission


def open_work(path: Path, rubric: Path | None, lab_id: str | None, out: Path) -> OwnWork:
    """Read the work at `path` and find its lab: in the nearest rubric, or else a bundled one."""
    if not path.exists():
        raise UsageError(f"There is no {path}. Give the folder or the file that holds your work.")
    submission = without_outputs(read_work(path.resolve()), path, out)
    nearest = rubric or find_rubric(path, Path.cwd())
    kit = open_kit(nearest) if nearest else load_kit(bundled_root() / RUBRIC_NAME)
    try:
        chosen = kit.lab_id(lab_id, [path.resolve().name, *submission.files])
    except UsageError as error:
        if nearest:
            raise
        raise UsageError(
            f"There is no {RUBRIC_NAME} in or above {path}, so only the bundled labs are known. "
            f"Work in the folder that your course handed out, or add --rubric FILE.\n{error}"
        ) from None
    return OwnWork(kit, kit.lab(chosen).public(), submission)


def without_outputs(work: Submission, folder: Path, out: Path) -> Submission:
    """Leave out what `check` and `submit` wrote into the folder: reports, and earlier zips."""
    if not folder.is_dir():
        return work
    made = [out.resolve(), (folder / "grades").resolve()]
    made += (path.resolve() for path in folder.glob("*.zip") if is_packed_by_us(path))
    inside = [path for path in made if folder.resolve() in path.parents]
    prefixes = tuple(f"{path.relative_to(folder.resolve()).as_posix()}/" for path in inside)
    kept = {name: data for name, data in work.files.items() if not name.startswith(prefixes)}
    return replace(work, files=kept)


def is_packed_by_us(path: Path) -> bool:
    with contextlib.suppress(OSError, zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return archive.comment == PACKED_MARK
    return False


def check(grader: Grader, work: OwnWork) -> Grade:
    outcome = grader.grade(work.lab, work.submission.files)
    return Grade(
        work.submission, outcome, score(work.lab, work.submission, outcome, public_only=True)
    )


def write_report(lab: Lab, grade: Grade, out: Path) -> Path:
    path = out / lab.id / "check.html"
    write_whole(path, student_page(lab, grade))
    return path


def is_clean(grade: Grade) -> bool:
    result = grade.score
    offered = {part.id for part in result.parts if part.on_offer}
    all_pass = all(c.verdict == "passed" or c.result.check.part in offered for c in result.checks)
    return result.status == "graded" and all_pass and not any(f.lost for f in result.findings)
