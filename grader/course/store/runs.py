"""What grading found. Earlier runs stay, and any attempt with the same key may share one."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from grader.course.store.database import Database, damaged
from grader.course.store.records import NewRun, Run, now, pack


class Runs:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, run: NewRun) -> int:
        return self._db.insert(
            """INSERT INTO runs (lab, key, work, tests, reusable, risky, made_at, outcome)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            *(lab_id, run.key, run.work, run.tests),
            *(run.reusable, bool(run.outcome.risks), now(), pack(run.outcome)),
        )

    def attach(self, attempts: Iterable[int], run_id: int, *, preview: bool = False) -> None:
        """With `preview`, an attempt that has a run keeps it, and the new one waits beside it."""
        for attempt in attempts:
            self._db.rows(
                """UPDATE attempts SET run = CASE WHEN ?3 THEN coalesce(run, ?1) ELSE ?1 END,
                    preview_run = CASE WHEN ?3 AND run != ?1 THEN ?1 END
                WHERE id = ?2 AND (run IS NOT ?1 OR preview_run NOT NULL)""",
                *(run_id, attempt, preview),
            )

    def any_preview(self, lab_id: str) -> bool:
        sql = """SELECT 1 FROM students s JOIN attempts a ON a.id = s.attempt
            WHERE s.lab = ? AND s.active AND a.preview_run NOT NULL LIMIT 1"""
        return bool(self._db.value(sql, lab_id))

    def drop_previews(self, lab_id: str) -> None:
        self._db.rows("UPDATE attempts SET preview_run = NULL WHERE lab = ?", lab_id)

    def reusable(self, lab_id: str, key: str, *, risky_too: bool = False) -> int | None:
        """The best run that can stand in for running this work again."""
        found: int | None = self._db.value(
            """SELECT id FROM runs WHERE key = ? AND lab = ? AND reusable = 1 AND risky <= ?
            ORDER BY risky, id DESC LIMIT 1""",
            *(key, lab_id, risky_too),
        )
        return found

    def any_risky(self, lab_id: str) -> bool:
        sql = """SELECT 1 FROM attempts a JOIN runs r ON r.id = a.run
            WHERE a.lab = ? AND r.risky LIMIT 1"""
        return bool(self._db.value(sql, lab_id))

    def any_sound(self, lab_id: str, tests: str) -> bool:
        """Whether these very tests have graded some work without a fault."""
        sql = "SELECT 1 FROM runs WHERE lab = ? AND tests = ? AND reusable LIMIT 1"
        return bool(self._db.value(sql, lab_id, tests))

    def get(self, run_id: int) -> Run:
        rows = self._db.rows("SELECT tests, made_at, outcome FROM runs WHERE id = ?", run_id)
        if not rows:
            raise damaged(self._db.path, f"run {run_id} is not in it")
        tests, made_at, packed = rows[0]
        return Run(run_id, tests, datetime.fromisoformat(made_at), packed)

    def made_with_other_tests(self, lab_id: str, tests: str) -> int:
        """How many students' grades rest on a run from before the tests changed."""
        count: int = self._db.value(
            """SELECT count(*) FROM students s JOIN attempts a ON a.id = s.attempt
            JOIN runs r ON r.id = a.run WHERE s.lab = ? AND s.active AND r.tests != ?""",
            *(lab_id, tests),
        )
        return count
