"""The files of a lab's output folder."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.model import Grade, ScoreChange
from grader.kit.lab import Lab
from grader.reports.overview import ClassRow, class_page
from grader.reports.pages import SIMILARITY_FOLDER, file_stem, staff_page, student_page
from grader.reports.results import results_json
from grader.reports.sheet import grades_csv


def write_student_files(lab: Lab, grade: Grade, lab_dir: Path) -> None:
    stem = file_stem(grade.submission.id)
    write_whole(lab_dir / "reports" / f"{stem}.html", student_page(lab, grade))
    write_whole(lab_dir / "staff" / f"{stem}.html", staff_page(lab, grade))
    write_whole(lab_dir / "results" / f"{stem}.json", results_json(lab, grade))


def write_class_files(
    lab: Lab,
    rows: Iterable[ClassRow],
    lab_dir: Path,
    notices: Sequence[str] = (),
    changes: Sequence[ScoreChange] = (),
) -> None:
    ordered = sorted(rows, key=lambda row: row["id"])
    write_whole(lab_dir / "grades.csv", grades_csv(ordered))
    url = f"{SIMILARITY_FOLDER}/index.html"
    url = url if (lab_dir / url).exists() else ""
    page = class_page(lab, ordered, notices, changes=changes, similarity_url=url)
    write_whole(lab_dir / "index.html", page)
