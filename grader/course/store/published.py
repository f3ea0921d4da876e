"""What the output files were last drawn from, so that only changed ones are written again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from grader.course.store.database import Database
from grader.course.store.records import Published

_PAGE = 500


class Publications:
    def __init__(self, database: Database) -> None:
        self._db = database

    def stamps(self, lab_id: str) -> dict[str, str]:
        return dict(self._db.rows("SELECT student, stamp FROM published WHERE lab = ?", lab_id))

    def snapshots(self, lab_id: str) -> list[tuple[str, str, str | None]]:
        """For each student: the id, the snapshot, and the one that staff were last told of."""
        sql = "SELECT student, snapshot, announced FROM published WHERE lab = ? ORDER BY student"
        return self._db.rows(sql, lab_id)

    def rows(self, lab_id: str) -> Iterator[bytes]:
        sql = "SELECT student, row FROM published WHERE lab = ? AND student > ? ORDER BY student"
        last = ""
        while page := self._db.rows(f"{sql} LIMIT {_PAGE}", lab_id, last):
            yield from (row for _, row in page if row)
            last = page[-1][0]

    def record(self, lab_id: str, published: Iterable[Published]) -> None:
        with self._db.transaction():
            for each in published:
                self._db.rows(
                    """INSERT INTO published (lab, student, stamp, snapshot, row)
                    VALUES (?, ?, ?, ?, ?) ON CONFLICT (lab, student) DO UPDATE
                    SET stamp = excluded.stamp, snapshot = excluded.snapshot, row = excluded.row""",
                    *(lab_id, each.student, each.stamp, each.snapshot, each.row),
                )

    def announce(self, lab_id: str, snapshots: Iterable[tuple[str, str]]) -> None:
        sql = "UPDATE published SET announced = ? WHERE lab = ? AND student = ?"
        with self._db.transaction():
            for student_id, snapshot in snapshots:
                self._db.rows(sql, snapshot, lab_id, student_id)

    def forget(self, lab_id: str, student_id: str) -> None:
        self._db.rows("DELETE FROM published WHERE lab = ? AND student = ?", lab_id, student_id)
