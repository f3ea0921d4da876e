"""The files of a lab's output folder."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.model import Grade
from grader.kit.lab import Lab
from grader.reports.names import file_stem
from grader.reports.pages import class_page, staff_page, student_page
from grader.reports.results import results_json
from grader.reports.rows import Row
from grader.reports.sheet import grades_csv


def write_student_files(lab: Lab, grade: Grade, lab_dir: Path) -> None:
    stem = file_stem(grade.submission.id)
    _refresh(lab_dir / "reports" / f"{stem}.html", student_page(lab, grade))
    _refresh(lab_dir / "staff" / f"{stem}.html", staff_page(lab, grade))
    _refresh(lab_dir / "results" / f"{stem}.json", results_json(lab, grade))


def write_class_files(
    lab: Lab, rows: Iterable[Row], lab_dir: Path, notices: Sequence[str] = ()
) -> None:
    ordered = sorted(rows, key=lambda row: row["id"])
    _refresh(lab_dir / "grades.csv", grades_csv(ordered))
    _refresh(lab_dir / "index.html", class_page(lab, ordered, notices))


def _refresh(path: Path, text: str) -> None:
    """Leave a file alone if it is right already: replacing one waits for the disk."""
    content = text.encode("utf-8", "replace")
    with contextlib.suppress(OSError):
        if path.stat().st_size == len(content) and path.read_bytes() == content:
            return
    write_whole(path, content)
