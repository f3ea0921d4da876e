"""Every change of a published score. None is ever edited or deleted."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from grader.core.model import ScoreChange
from grader.course.store.database import Database
from grader.course.store.records import now, storable, time_of

_SELECT = """SELECT student, before, after, causes, marks, id, made_at,
    (SELECT name FROM students s WHERE s.lab = c.lab AND s.id = c.student) FROM score_changes c"""


class History:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, change: ScoreChange) -> None:
        self._db.rows(
            """INSERT INTO score_changes (lab, student, before, after, causes, marks, made_at)
            VALUES (?, ?, ?, ?, ?, ?, ?)""",
            *(lab_id, change.student, change.before, change.after, json.dumps(change.causes)),
            *(storable(change.marks), now()),
        )

    def latest(
        self,
        lab_id: str,
        most: int = -1,
        *,
        student: str = "",
        after: int = 0,
        before: int | None = None,
    ) -> list[ScoreChange]:
        """The newest first, between the changes numbered `after` and `before`."""
        sql = f"""{_SELECT} WHERE lab = ? AND ? IN ('', student) AND id > ?
            AND id < coalesce(?, id + 1) ORDER BY id DESC LIMIT ?"""
        return [_change(row) for row in self._db.rows(sql, lab_id, student, after, before, most)]

    def unannounced(self, lab_id: str) -> list[ScoreChange]:
        """Those that no command has printed yet, oldest first."""
        sql = f"{_SELECT} WHERE lab = ? AND NOT announced ORDER BY id"
        return [_change(row) for row in self._db.rows(sql, lab_id)]

    def announce(self, changes: Iterable[ScoreChange]) -> None:
        with self._db.transaction():
            for change in changes:
                self._db.rows("UPDATE score_changes SET announced = 1 WHERE id = ?", change.id)


def _change(row: Any) -> ScoreChange:
    student, before, after, causes, marks, number, made_at, name = row
    return ScoreChange(
        student,
        before,
        after,
        tuple(json.loads(causes)),
        marks,
        number,
        time_of(made_at),
        name or "",
    )
