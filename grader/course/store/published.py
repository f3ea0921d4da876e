"""What the output files were last drawn from, so that only changed ones are written again."""

from __future__ import annotations

from collections.abc import Iterator

from grader.course.store.database import Database
from grader.course.store.records import Published

_PAGE = 500


class Publications:
    def __init__(self, database: Database) -> None:
        self._db = database

    def stamps(self, lab_id: str) -> dict[str, str]:
        return dict(self._db.rows("SELECT student, stamp FROM published WHERE lab = ?", lab_id))

    def snapshots(self, lab_id: str) -> list[tuple[str, str]]:
        sql = "SELECT student, snapshot FROM published WHERE lab = ? ORDER BY student"
        return self._db.rows(sql, lab_id)

    def settled(self, lab_id: str, student_id: str) -> str | None:
        """The last snapshot from when the student's work was not waiting to be run."""
        sql = "SELECT settled FROM published WHERE lab = ? AND student = ?"
        found: str | None = self._db.value(sql, lab_id, student_id)
        return found

    def rows(self, lab_id: str) -> Iterator[bytes]:
        sql = "SELECT student, row FROM published WHERE lab = ? AND student > ? ORDER BY student"
        last = ""
        while page := self._db.rows(f"{sql} LIMIT {_PAGE}", lab_id, last):
            yield from (row for _, row in page if row)
            last = page[-1][0]

    def record(self, lab_id: str, each: Published, *, settled: bool) -> None:
        self._db.rows(
            """INSERT INTO published (lab, student, stamp, snapshot, row, settled)
            VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (lab, student) DO UPDATE
            SET stamp = excluded.stamp, snapshot = excluded.snapshot, row = excluded.row,
                settled = coalesce(excluded.settled, settled)""",
            *(lab_id, each.student, each.stamp, each.snapshot, each.row),
            each.snapshot if settled else None,
        )

    def forget(self, lab_id: str, student_id: str) -> None:
        self._db.rows("DELETE FROM published WHERE lab = ? AND student = ?", lab_id, student_id)
