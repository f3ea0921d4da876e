"""This module stores a lab's last comparison of programs, and what staff made of its pairs."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

from pydantic import TypeAdapter

from grader.course.store.database import Database, now, storable
from grader.reports.similarity import Comparison, PairDecision, Party

Side = frozenset[int | str]  # the keys of a party's students, or the id of a program from outside


@dataclass(frozen=True)
class FiledDecision:
    id: int
    sides: tuple[Side, Side]
    decision: PairDecision
    has_evidence: bool


class Comparisons:
    def __init__(self, database: Database) -> None:
        self._db = database

    def keep(self, lab_id: str, comparison: Comparison) -> None:
        sql = "INSERT OR REPLACE INTO comparisons VALUES (?, ?)"
        self._db.rows(sql, lab_id, _pack(comparison))

    def last(self, lab_id: str) -> Comparison | None:
        """Give the last comparison. None too if it can't be read, since it can be made again."""
        return _unpack(self._db.value("SELECT content FROM comparisons WHERE lab = ?", lab_id))

    def decide(self, lab_id: str, parties: tuple[Party, Party], decision: PairDecision) -> None:
        sql = """INSERT INTO pair_decisions (lab, works, verdict, note, author, made_at)
            VALUES (?, ?, ?, ?, ?, ?)"""
        note, author = storable(decision.note), storable(decision.author)
        number = self._db.insert(sql, lab_id, decision.works, decision.verdict, note, author, now())
        rows: list[tuple[int, int, int | None, str | None]] = []
        for side, party in enumerate(parties):
            if party.outside:
                rows.append((number, side, None, party.id))
            rows += [(number, side, student, None) for student in party.students]
        self._db.write_many("INSERT INTO pair_sides VALUES (?, ?, ?, ?)", rows)

    def decisions(self, lab_id: str) -> list[FiledDecision]:
        """List a lab's decisions, oldest first."""
        with self._db.transaction(write=False):
            sql = """SELECT id, evidence NOT NULL, works, verdict, note, author, made_at
                FROM pair_decisions WHERE lab = ? ORDER BY id"""
            rows = self._db.rows(sql, lab_id)
            sql = """SELECT decision, side, coalesce(student, outsider) FROM pair_sides
                WHERE decision IN (SELECT id FROM pair_decisions WHERE lab = ?)"""
            sides: dict[tuple[int, int], set[int | str]] = {}
            for number, side, who in self._db.rows(sql, lab_id):
                sides.setdefault((number, side), set()).add(who)
        return [
            FiledDecision(
                number,
                (frozenset(sides.get((number, 0), ())), frozenset(sides.get((number, 1), ()))),
                PairDecision(*facts),
                bool(has_evidence),
            )
            for number, has_evidence, *facts in rows
        ]

    def keep_evidence(self, decision: int, pair: Comparison) -> None:
        """Store a comparison of only the pair that a decision is about."""
        self._db.rows("UPDATE pair_decisions SET evidence = ? WHERE id = ?", _pack(pair), decision)

    def evidence(self, decision: int) -> Comparison | None:
        return _unpack(self._db.value("SELECT evidence FROM pair_decisions WHERE id = ?", decision))


def _pack(comparison: Comparison) -> bytes:
    return zlib.compress(TypeAdapter(Comparison).dump_json(comparison), 1)


def _unpack(packed: bytes | None) -> Comparison | None:
    try:
        return TypeAdapter(Comparison).validate_json(zlib.decompress(packed or b""))
    except (zlib.error, ValueError):
        return None
