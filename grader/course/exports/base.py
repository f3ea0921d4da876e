"""What every export shares: its options, its result, and which grades may leave."""

from __future__ import annotations

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.core.model import Grade, Submission
from grader.core.text import plural
from grader.reports.view import category_of

_NAMES_SHOWN = 10
_LEFT_OUT = {
    "needs-review": "whose work needs review. Settle each with `grader mark`, and export again",
    "error": "whom the grader failed to grade. Run `grader grade` to see why",
    "queued": "whose work is still waiting to be graded. Export again once it is",
    "missing": "with no work. To record a 0, give it with `grader mark`",
    "excused": "with an excuse. Record that on the platform",
}


class Export(NamedTuple):
    name: str  # a file name to suggest
    content: bytes
    notices: list[str]


@dataclass(frozen=True)
class Options:
    sheet: tuple[str, bytes] | None = None  # the name and content of the platform's own sheet
    column: str | None = None  # the assignment's column in it
    scale: bool = False  # bring scores to the column's maximum, in proportion
    cap: bool = False  # lower scores above the maximum to it
    no_penalty: bool = False  # the platform takes off for lateness itself


class Notices:
    """Gathers students under each thing that is to be said of them."""

    def __init__(self) -> None:
        self._general: list[str] = []
        self._students: dict[str, list[str]] = {}

    def add(self, notice: str) -> None:
        self._general.append(notice)

    def about(self, student: Submission, notice: str, detail: str = "") -> None:
        """In `notice`, {students} stands for a count and the names."""
        facts = [fact for fact in (student.name, detail) if fact and fact != student.id]
        label = f"{student.id} ({', '.join(facts)})" if facts else student.id
        self._students.setdefault(notice, []).append(label)

    def left_out(self, student: Submission, reason: str) -> None:
        self.about(student, f"Left out {{students}} {reason}.")

    def as_list(self) -> list[str]:
        lines = list(self._general)
        for notice, labels in self._students.items():
            more = len(labels) - _NAMES_SHOWN
            names = "; ".join(labels[:_NAMES_SHOWN]) + (f"; and {more:,} more" if more > 0 else "")
            counted = notice.replace("{students}", plural(len(labels), "student"))
            lines.append(f"{counted}\n{names}")
        return lines


def is_final(grade: Grade, notices: Notices) -> bool:
    """Whether the score may go on a record. If not, a notice says why."""
    if grade.score.total is None:
        notices.left_out(grade.submission, _LEFT_OUT[category_of(grade.score)])
    return grade.score.total is not None


def final_grades(grades: Iterable[Grade], notices: Notices) -> Iterator[Grade]:
    return (grade for grade in grades if is_final(grade, notices))


def csv_bytes(
    rows: Iterable[Sequence[str]],
    encoding: str = "utf-8",
    *,
    separator: str = ",",
    quote_all: bool = False,
) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(
        stream, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    )
    writer.writerows(rows)
    return stream.getvalue().encode(encoding, "replace")


def zip_bytes(files: Mapping[str, bytes], executables: Sequence[str] = ()) -> bytes:
    """The same files always give the same bytes."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name, date_time=(2020, 1, 1, 0, 0, 0))
            member.create_system = 3  # Unix, so that the mode counts
            member.external_attr = (0o100755 if name in executables else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
