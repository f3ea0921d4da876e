"""This module draws the term's page and term.csv."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from grader.core.model import figure
from grader.kit.lab import Lab
from grader.kit.schema import TermSettings
from grader.kit.term import TermCell, TermScore
from grader.reports.files import spreadsheet_text
from grader.reports.pages import file_stem, render_page


@dataclass(frozen=True)
class TermRow:
    student: int  # their key in the gradebook
    id: str
    name: str
    ids: Mapping[str, str]  # in each lab that lists them
    score: TermScore


@dataclass(frozen=True)
class Term:
    course: str
    settings: TermSettings
    labs: Sequence[Lab]
    rows: Sequence[TermRow]

    def has_rows(self, lab: Lab) -> bool:
        return any(lab.id in each.ids for each in self.rows)


@dataclass(frozen=True)
class TermPage:
    term: Term
    notices: Sequence[str]
    link: Callable[[Lab, str | None], str]  # to a lab, or to a student in it; empty for none


def term_csv(term: Term) -> str:
    """Write the table. A provisional total is no number, so that it can't slip into a record."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(["id", "name", *(lab.id for lab in term.labs), "total", "out_of"])
    for row in term.rows:
        score = row.score
        total = figure(score.total)
        if score.provisional:
            total += " (provisional)"
        who = map(spreadsheet_text, (row.id, row.name))
        writer.writerow([*who, *map(_cell, score.cells), total, figure(score.out_of)])
    return stream.getvalue()


def term_page(term: Term, notices: Sequence[str]) -> str:
    def link(lab: Lab, student_id: str | None) -> str:
        page = "index" if student_id is None else f"staff/{quote(file_stem(student_id))}"
        return f"{lab.id}/{page}.html"

    return render_page("term.html", TermPage(term, notices, link), term.course)


def _cell(cell: TermCell) -> str:
    return figure(cell.points) or ("" if cell.result.state == "not-due" else cell.result.state)
