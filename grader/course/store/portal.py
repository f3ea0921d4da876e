"""What only the portal keeps: private links, and which labs' grades are released."""

from __future__ import annotations

import hashlib
import hmac
import secrets
import stat
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from grader.core.errors import UsageError
from grader.course.store.database import Database
from grader.course.store.records import now, storable, time_of

Role = Literal["student", "staff"]
_SECRET_BYTES = 20


@dataclass(frozen=True)
class Person:
    role: Role
    id: str  # a student's id on the roster, or the name that a member of staff marks under
    name: str
    secret: str = field(repr=False)


class PortalRecords:
    def __init__(self, database: Database) -> None:
        self._db = database

    def harden(self) -> None:
        """Close the file to others, since it is to hold links, and outlast a power cut."""
        path = self._db.path
        try:
            if stat.S_IMODE(path.stat().st_mode) & 0o077:
                path.chmod(0o600)  # SQLite gives its journal the same mode
        except OSError as error:
            raise UsageError(
                f"{path} would hold private links, but can't be closed to other users "
                f"({error.strerror}). Serve as its owner, or choose another folder with --out."
            ) from None
        self._db.rows("PRAGMA synchronous = EXTRA")

    def admit(self, role: Role, person_id: str, name: str) -> None:
        """Give someone a link, or give them back the one that they had."""
        secret = _new_secret()
        self._db.rows(
            """INSERT INTO links (role, id, name, secret, digest) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (role, id) DO UPDATE SET name = excluded.name, active = 1""",
            *(role, storable(person_id), storable(name), secret, _digest(secret)),
        )

    def suspend(self, person: Person) -> None:
        sql = "UPDATE links SET active = 0 WHERE role = ? AND id = ?"
        self._db.rows(sql, person.role, person.id)

    def replace_link(self, person: Person) -> None:
        secret = _new_secret()
        sql = "UPDATE links SET secret = ?, digest = ? WHERE role = ? AND id = ?"
        self._db.rows(sql, secret, _digest(secret), person.role, person.id)

    def people(self, role: Role) -> list[Person]:
        sql = "SELECT role, id, name, secret FROM links WHERE role = ? AND active ORDER BY rowid"
        return [Person(*row) for row in self._db.rows(sql, role)]

    def holder(self, role: Role, secret: str) -> Person | None:
        """Found by a digest, so that the time it takes tells nothing of any secret."""
        sql = "SELECT role, id, name, secret FROM links WHERE digest = ? AND role = ? AND active"
        for row in self._db.rows(sql, _digest(secret), role):
            if hmac.compare_digest(row[3], secret):
                return Person(*row)
        return None

    def row_of(self, lab_id: str, roster_id: str) -> str:
        """The id under which a lab has, or is to have, the student with this id on the roster.

        A platform's download may have brought them in under another, or given theirs to another.
        """
        owner = "json_extract(identity, '$.roster_id')"
        sql = f"SELECT {owner}, active FROM students WHERE lab = ? AND id = ?"
        if self._db.rows(sql, lab_id, roster_id) == [(roster_id, 1)]:
            return roster_id
        elsewhere = f"SELECT min(id) FROM students WHERE lab = ? AND active AND {owner} = ?"
        if found := self._db.value(elsewhere, lab_id, roster_id):
            return str(found)
        row_id, number = roster_id, 1
        while self._db.value(sql, lab_id, row_id) not in (None, roster_id):
            number += 1
            row_id = f"{roster_id}-{number}"
        return row_id

    def address(self) -> str:
        """What the links began with when the portal was last started."""
        return str(self._db.value("SELECT address FROM portal") or "")

    def set_address(self, address: str) -> None:
        self._db.rows("INSERT OR REPLACE INTO portal (id, address) VALUES (1, ?)", address)

    def released_at(self, lab_id: str) -> datetime | None:
        return time_of(self._db.value("SELECT made_at FROM releases WHERE lab = ?", lab_id))

    def release(self, lab_id: str, author: str) -> None:
        sql = "INSERT OR IGNORE INTO releases (lab, author, made_at) VALUES (?, ?, ?)"
        self._db.rows(sql, lab_id, storable(author), now())

    def withhold(self, lab_id: str) -> None:
        self._db.rows("DELETE FROM releases WHERE lab = ?", lab_id)


def _new_secret() -> str:
    # Hex, since mail programs cut a link that ends in `-` or `_`.
    return secrets.token_hex(_SECRET_BYTES)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
