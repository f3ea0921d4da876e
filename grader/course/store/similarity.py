"""A lab's last comparison of programs, and what staff made of its pairs."""

from __future__ import annotations

import zlib

from pydantic import TypeAdapter

from grader.course.store.database import Database
from grader.course.store.records import now, storable
from grader.reports.comparison import Comparison, PairDecision


class SimilarityRecords:
    def __init__(self, database: Database) -> None:
        self._db = database

    def keep(self, lab_id: str, comparison: Comparison) -> None:
        packed = zlib.compress(TypeAdapter(Comparison).dump_json(comparison), 1)
        self._db.rows("INSERT OR REPLACE INTO comparisons VALUES (?, ?)", lab_id, packed)

    def last(self, lab_id: str) -> Comparison | None:
        """None too if it cannot be read, since it can be made again."""
        packed = self._db.value("SELECT content FROM comparisons WHERE lab = ?", lab_id)
        try:
            return TypeAdapter(Comparison).validate_json(zlib.decompress(packed or b""))
        except (zlib.error, ValueError):
            return None

    def decide(
        self, lab_id: str, ids: tuple[str, str], works: str, verdict: str, note: str, author: str
    ) -> None:
        self._db.rows(
            """INSERT INTO pair_decisions (lab, a, b, works, verdict, note, author, made_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            *(lab_id, *sorted(ids), works, verdict, storable(note), storable(author), now()),
        )

    def decisions(self, lab_id: str) -> dict[tuple[str, str], list[PairDecision]]:
        """By the pair's ids in order. The last of each list is in force."""
        found: dict[tuple[str, str], list[PairDecision]] = {}
        for a, b, *decision in self._db.rows(
            """SELECT a, b, works, verdict, note, author, made_at FROM pair_decisions
            WHERE lab = ? ORDER BY id""",
            lab_id,
        ):
            found.setdefault((a, b), []).append(PairDecision(*decision))
        return found
