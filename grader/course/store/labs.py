"""What the gradebook knows of each lab: its kit, its sources and its release."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from grader.course.notices import Notice, Remedy
from grader.course.store.database import Database, now, storable, time_of

Sheet = tuple[str, bytes]  # a table's file name and content


@dataclass(frozen=True)
class KitVersion:
    """A lab as the kit had it at some time."""

    rubric: str  # the digest of the stored rubric.yaml
    tests: str  # the lab's fingerprint


class Labs:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._folder = database.path.parent

    def ids(self) -> list[str]:
        return [lab_id for (lab_id,) in self._db.rows("SELECT id FROM labs ORDER BY id")]

    def add(self, lab_id: str, rubric: Path) -> None:
        """Note a lab and where its rubric is: from here too, in case both are moved together."""
        paths = [str(rubric.resolve())]
        if rubric.resolve().anchor == self._folder.resolve().anchor:
            paths.insert(0, os.path.relpath(rubric.resolve(), self._folder.resolve()))
        sql = """INSERT INTO labs (id, rubric) VALUES (?, ?)
            ON CONFLICT (id) DO UPDATE SET rubric = excluded.rubric WHERE rubric != excluded.rubric
            """
        self._db.rows(sql, lab_id, json.dumps(paths))

    def rubric(self, lab_id: str) -> Path | None:
        """Find the rubric that a lab was last graded by, if it is still there."""
        paths = json.loads(self._db.value("SELECT rubric FROM labs WHERE id = ?", lab_id) or "[]")
        candidates = ((self._folder / path).resolve() for path in paths)
        return next((path for path in candidates if path.is_file()), None)

    def version(self, lab_id: str) -> KitVersion | None:
        """Give the kit that the lab's grades rest on."""
        sql = "SELECT rubric_blob, tests FROM labs WHERE id = ? AND rubric_blob NOT NULL"
        rows = self._db.rows(sql, lab_id)
        return KitVersion(*rows[0]) if rows else None

    def set_version(self, lab_id: str, version: KitVersion) -> None:
        sql = "UPDATE labs SET rubric_blob = ?, tests = ? WHERE id = ?"
        self._db.rows(sql, version.rubric, version.tests, lab_id)

    def sheet(self, lab_id: str, source: str = "") -> Sheet | None:
        """Give the roster that last came with `source`, or else the last one of all."""
        sql = "SELECT sheet_name, sheet FROM labs WHERE id = ? AND sheet NOT NULL"
        return self.own_sheet(lab_id, source) or next(iter(self._db.rows(sql, lab_id)), None)

    def own_sheet(self, lab_id: str, source: str) -> Sheet | None:
        sql = "SELECT sheet_name, sheet FROM sources WHERE lab = ? AND path = ? AND sheet NOT NULL"
        return next(iter(self._db.rows(sql, lab_id, storable(source))), None)

    def set_sheet(self, lab_id: str, sheet: Sheet) -> None:
        sql = "UPDATE labs SET sheet_name = ?, sheet = ? WHERE id = ?"
        self._db.rows(sql, storable(sheet[0]), sheet[1], lab_id)

    def add_source(
        self, lab_id: str, path: str, platform: str, notices: Sequence[Notice], sheet: Sheet | None
    ) -> None:
        """Keep what was noticed in a source, in place of what was noticed in it before."""
        name, content = sheet or self.own_sheet(lab_id, path) or ("", None)
        values = (lab_id, storable(path), platform, pack_notices(notices), storable(name), content)
        self._db.rows("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", *values)

    def forget_sources(self, lab_id: str) -> None:
        """Forget a lab's rosters and notices. Its students and their work stay."""
        self._db.rows("DELETE FROM sources WHERE lab = ?", lab_id)
        self._db.rows("UPDATE labs SET sheet_name = NULL, sheet = NULL WHERE id = ?", lab_id)

    def sources(self, lab_id: str) -> list[str]:
        sql = "SELECT path FROM sources WHERE lab = ? ORDER BY rowid"
        return [path for (path,) in self._db.rows(sql, lab_id)]

    def notices(self, lab_id: str) -> list[Notice]:
        rows = self._db.rows("SELECT notices FROM sources WHERE lab = ? ORDER BY rowid", lab_id)
        return list(dict.fromkeys(each for (text,) in rows for each in unpack_notices(text)))

    def released_at(self, lab_id: str) -> datetime | None:
        return time_of(self._db.value("SELECT made_at FROM releases WHERE lab = ?", lab_id))

    def release(self, lab_id: str, author: str) -> None:
        sql = "INSERT OR IGNORE INTO releases (lab, author, made_at) VALUES (?, ?, ?)"
        self._db.rows(sql, lab_id, storable(author), now())

    def withhold(self, lab_id: str) -> None:
        self._db.rows("DELETE FROM releases WHERE lab = ?", lab_id)


class Settings:
    """What has been settled for the whole course, by name."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, name: str) -> str:
        return str(self._db.value("SELECT value FROM settings WHERE name = ?", name) or "")

    def set(self, name: str, value: str) -> None:
        """Store a value. An empty one removes the setting."""
        if value:
            self._db.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
        else:
            self._db.rows("DELETE FROM settings WHERE name = ?", name)


def pack_notices(notices: Sequence[Notice]) -> str:
    return json.dumps(
        [[each.cause, each.remedy and each.remedy.value, each.lab, each.detail] for each in notices]
    )


def unpack_notices(text: str) -> list[Notice]:
    return [
        Notice(cause, Remedy(remedy) if remedy else None, lab_id, detail)
        for cause, remedy, lab_id, detail in json.loads(text)
    ]
