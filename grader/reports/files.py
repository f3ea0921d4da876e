"""This module writes the files of a lab's output folder: its pages, grades.csv and the results.

Each column and each key is written out here, since other people's programs read them.
"""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.core.disk import write_whole
from grader.core.model import (
    CheckScore,
    Failure,
    FindingScore,
    Grade,
    Mark,
    PartScore,
    ScoreChange,
    Tally,
    figure,
)
from grader.core.text import printable
from grader.kit.lab import Lab
from grader.kit.scoring import mend_in_force
from grader.reports.overview import ClassRow, class_page
from grader.reports.pages import SIMILARITY_FOLDER, file_stem, staff_page, student_page
from grader.reports.problems import group_id
from grader.reports.view import has_provisional

COLUMNS = (
    "id",
    "name",
    "status",
    "score",
    "out_of",
    "correctness",
    "style",
    "provisional",
    "adjustment",
    "late_days",
    "late_penalty",
    "excused",
    "language",
    "failure_group",
    "note",
    "mend_deduction",
)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
FORMAT = 1
Json = dict[str, Any]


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


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run. Numbers are left alone."""
    text = printable(text)
    runs = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\n"))
    return f"'{text}" if runs and not _NUMBER.fullmatch(text) else text


def grades_csv(rows: Iterable[Mapping[str, object]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    writer.writerows([spreadsheet_text(str(row[name])) for name in COLUMNS] for row in rows)
    return stream.getvalue()


def results_json(lab: Lab, grade: Grade) -> str:
    score, outcome, submission = grade.score, grade.outcome, grade.submission
    final = score.total is not None
    results = {
        "format": FORMAT,
        "lab": lab.id,
        "id": submission.id,
        "name": submission.name,
        "status": score.status,
        "score": _number(score.total),
        "out_of": _number(score.out_of),
        "correctness": _number(score.correctness) if final else None,
        "style": _number(score.style) if final else None,
        "provisional": _number(score.provisional) if has_provisional(grade) and not final else None,
        "set_by_staff": _number(score.set_by_staff),
        "adjustment": _number(score.adjustment),
        "mend": _mend(grade),
        "late_days": score.lateness.days,
        "late_penalty": _number(score.late_penalty),
        "excused": score.excused,
        "language": outcome.language,
        "failure_group": group_id(outcome),
        "reasons": score.reasons,
        "notes": [*submission.notes, *outcome.notes],
        "files": [source.name for source in outcome.sources],
        "parts": [_part(part) for part in score.parts],
        "style_criteria": [_tally(tally) for tally in score.style_criteria],
        "checks": [_check(check) for check in score.checks],
        "findings": [_finding(finding) for finding in score.findings],
        "marks": [_mark(mark) for mark in grade.marks],
        "isolation": outcome.isolation,
        "risks": outcome.risks,
    }
    # A line to a key reads well enough, and `indent` would give up the fast encoder.
    lines = (f'  "{key}": {json.dumps(value)}' for key, value in results.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _number(points: Fraction | None) -> float | None:
    if points is None:
        return None
    shown = figure(points)
    return float(shown) if "." in shown else int(shown)


def _mend(grade: Grade) -> Json | None:
    mark, score = mend_in_force(grade.marks), grade.score
    if mark is None or mark.mend is None:
        return None
    return {
        "mark": mark.id,
        "deduction": _number(score.mend_cost),
        "unmended": _number(score.unmended),
        "files": [
            {"file": each.path, "before": each.before, "after": each.after}
            for each in mark.mend.changes
        ],
    }


def _part(part: PartScore) -> Json:
    return {
        "id": part.id,
        "title": part.title,
        "points": _number(part.points),
        "extra_credit": part.extra_credit,
        "reached": part.reached,
        "correctness": _number(part.correctness),
        "style": _number(part.style),
        "criteria": [_tally(tally) for tally in part.criteria],
    }


def _tally(tally: Tally) -> Json:
    return {
        "id": tally.id,
        "title": tally.title,
        "earned": _number(tally.earned),
        "possible": _number(tally.possible),
    }


def _check(scored: CheckScore) -> Json:
    check, failure = scored.result.check, scored.result.failure
    return {
        "id": check.id,
        "title": check.title,
        "part": check.part,
        "criterion": check.criterion,
        "public": check.public,
        "verdict": scored.verdict,
        "overridden": scored.overridden,
        "earned": _number(scored.earned),
        "possible": _number(scored.possible),
        "failure": _failure(failure) if failure else None,
    }


def _failure(failure: Failure) -> Json:
    return {
        "kind": failure.kind,
        "message": failure.message,
        "call": failure.call,
        "input": failure.input,
        "expected": failure.expected,
        "actual": failure.actual,
        "printed": failure.printed,
        "transcript": [{"text": turn.text, "typed": turn.typed} for turn in failure.transcript],
        "frames": [
            {"file": frame.file, "line": frame.line, "function": frame.function}
            for frame in failure.frames
        ],
        "log": failure.log,
        "remedy": failure.remedy,
        "staff_detail": failure.staff_detail,
    }


def _finding(scored: FindingScore) -> Json:
    finding = scored.finding
    return {
        "criterion": finding.criterion,
        "rule": finding.rule,
        "code": finding.code,
        "file": finding.file,
        "line": finding.line,
        "message": finding.message,
        "remedy": finding.remedy,
        "lost": _number(scored.lost),
    }


def _mark(mark: Mark) -> Json:
    return {
        "id": mark.id,
        "kind": mark.kind,
        "points": _number(mark.points),
        "comment": mark.comment,
        "target": mark.target,
        "passed": mark.passed,
        "file": mark.file,
        "line": mark.line,
        "until": mark.until.isoformat() if mark.until else None,
        "author": mark.author,
        "stale": mark.stale,
        "is_percent": mark.mend is not None and mark.mend.is_percent,
    }
