"""The term's page and term.csv."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from grader.core.model import Submission, figure
from grader.kit.lab import Lab
from grader.kit.schema import TermSettings
from grader.kit.term import TermCell, TermScore
from grader.reports.names import file_stem
from grader.reports.render import render
from grader.reports.sheet import spreadsheet_text


@dataclass(frozen=True)
class TermRow:
    id: str
    name: str
    rows: Mapping[str, Submission]  # the student as each lab knows them
    score: TermScore


@dataclass(frozen=True)
class Term:
    course: str
    settings: TermSettings
    labs: Sequence[Lab]
    rows: Sequence[TermRow]
    notices: Sequence[str]

    def has_rows(self, lab: Lab) -> bool:
        return any(lab.id in each.rows for each in self.rows)


def term_csv(term: Term) -> str:
    """A provisional total is no number, so that it can't slip into a record."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(["id", "name", *(lab.id for lab in term.labs), "total", "out_of"])
    for row in term.rows:
        score = row.score
        total = figure(score.total) + " (provisional)" * score.provisional
        who = map(spreadsheet_text, (row.id, row.name))
        writer.writerow([*who, *map(_cell, score.cells), total, figure(score.out_of)])
    return stream.getvalue()


def term_page(term: Term) -> str:
    def link(lab: Lab, student_id: str | None = None) -> str:
        page = "index" if student_id is None else f"staff/{quote(file_stem(student_id))}"
        return f"{lab.id}/{page}.html"

    return render("term.html", {"course": term.course, "term": term, "link": link})


def _cell(cell: TermCell) -> str:
    return figure(cell.points) or ("" if cell.result.state == "not-due" else cell.result.state)
