"""This module writes a table for staff, with a row for each student and check."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from grader.core.model import Grade, figure
from grader.core.text import clip
from grader.course.exports.base import Export, csv_bytes
from grader.course.exports.grades import Format, GradedClass, Notices, Options, is_final
from grader.reports.files import spreadsheet_text

COLUMNS = (
    "id name status score part criterion check title public verdict earned possible message"
).split()
_LONGEST_MESSAGE = 300


def table(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    notices = Notices()
    content = csv_bytes(_rows(e.grade for e in graded.grades if is_final(e.grade, notices)))
    return Export(f"{lab.id}-checks.csv", content, notices.as_list())


def _rows(grades: Iterable[Grade]) -> Iterator[list[str]]:
    yield list(COLUMNS)
    for grade in grades:
        who, score = grade.submission, grade.score
        student = [*map(spreadsheet_text, (who.id, who.name)), score.status, figure(score.total)]
        if not score.checks:
            yield student + [""] * (len(COLUMNS) - len(student))
        for scored in score.checks:
            check, failure = scored.result.check, scored.result.failure
            message = failure.message if failure and scored.verdict != "passed" else ""
            yield [
                *student,
                *map(spreadsheet_text, (check.part, check.criterion, check.id, check.title)),
                "yes" if check.public else "no",
                scored.verdict,
                figure(scored.earned),
                figure(scored.possible),
                spreadsheet_text(clip(message.partition("\n")[0], _LONGEST_MESSAGE)),
            ]


FORMAT = Format(table, "It names the hidden checks, so keep it from students.")
