"""What staff share while they work in the portal: comments, claims, hidden names and uploads."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from grader.course.store.database import Database
from grader.course.store.records import storable


@dataclass(frozen=True)
class SharedComment:
    id: int
    text: str
    points: Fraction


@dataclass(frozen=True)
class ClassUpload:
    id: int
    download: str  # file names
    roster: str
    replace: bool
    author: str
    state: str  # reading, read or refused
    notices: list[str]


class StaffRecords:
    def __init__(self, database: Database) -> None:
        self._db = database

    def comments(self, lab_id: str) -> list[SharedComment]:
        sql = "SELECT id, text, points FROM shared_comments WHERE lab = ? ORDER BY id"
        return [SharedComment(n, text, Fraction(p)) for n, text, p in self._db.rows(sql, lab_id)]

    def put_comment(self, lab_id: str, comment: SharedComment) -> None:
        """One with the id 0 is added at the end."""
        self._db.rows(
            "INSERT OR REPLACE INTO shared_comments (id, lab, text, points) VALUES (?, ?, ?, ?)",
            *(comment.id or None, lab_id, storable(comment.text), str(comment.points)),
        )

    def remove_comment(self, comment: SharedComment) -> None:
        self._db.rows("DELETE FROM shared_comments WHERE id = ?", comment.id)

    def claims(self, lab_id: str) -> dict[str, str]:
        """Who has each student's work open."""
        sql = "SELECT student, staff FROM claims WHERE lab = ? AND until > ?"
        return dict(self._db.rows(sql, lab_id, time.time()))

    def claim(self, lab_id: str, staff: str, student_id: str, seconds: float) -> None:
        """It takes the place of their earlier claim in this lab."""
        sql = "INSERT OR REPLACE INTO claims (lab, staff, student, until) VALUES (?, ?, ?, ?)"
        self._db.rows(sql, lab_id, staff, student_id, time.time() + seconds)

    def drop_claim(self, lab_id: str, staff: str) -> None:
        self._db.rows("DELETE FROM claims WHERE lab = ? AND staff = ?", lab_id, staff)

    def aliases(self, lab_id: str) -> tuple[str, bool]:
        """What aliases are made with, and whether they are in use."""
        rows = self._db.rows("SELECT salt, hidden FROM hidden_names WHERE lab = ?", lab_id)
        return (rows[0][0], bool(rows[0][1])) if rows else ("", False)

    def hide_names(self, lab_id: str, hidden: bool) -> None:
        self._db.rows(
            """INSERT INTO hidden_names (lab, salt, hidden) VALUES (?, ?, ?)
            ON CONFLICT (lab) DO UPDATE SET hidden = excluded.hidden""",
            *(lab_id, secrets.token_hex(16), hidden),
        )

    def uploads(self, lab_id: str) -> list[ClassUpload]:
        """The newest first."""
        sql = """SELECT id, download, roster, whole_class, author, state, notices
            FROM class_uploads WHERE lab = ? ORDER BY id DESC"""
        return [
            ClassUpload(number, download, roster, bool(whole), author, state, json.loads(notices))
            for number, download, roster, whole, author, state, notices in self._db.rows(
                sql, lab_id
            )
        ]

    def add_upload(self, lab_id: str, download: str, roster: str, whole: bool, author: str) -> None:
        self._db.rows(
            """INSERT INTO class_uploads (lab, download, roster, whole_class, author)
            VALUES (?, ?, ?, ?, ?)""",
            *(lab_id, download, roster, whole, author),
        )

    def end_upload(self, upload: ClassUpload, state: str, notices: Sequence[str]) -> None:
        sql = "UPDATE class_uploads SET state = ?, notices = ? WHERE id = ?"
        self._db.rows(sql, state, json.dumps(list(notices)), upload.id)
