"""This module keeps staff's decisions on pairs, which follow the students, and their evidence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grader.course.store import Gradebook
from grader.course.store.similarity import FiledDecision
from grader.reports.similarity import (
    KEPT,
    Comparison,
    Decisions,
    Evidence,
    PairDecision,
    Party,
    ids_of,
    works_of,
)


def decisions_on(book: Gradebook, lab_id: str, parties: Sequence[Party]) -> Decisions:
    """Give the decisions on each pair of these parties, whatever their ids or members were then."""
    found: dict[tuple[str, str], list[PairDecision]] = defaultdict(list)
    for filed, pairs in _with_pairs(book, lab_id, parties):
        for ids in {ids_of(parties[a], parties[b]) for a, b in pairs}:
            found[ids].append(filed.decision)
    return dict(found)


def keep_evidence(book: Gradebook, lab_id: str, comparison: Comparison) -> None:
    """Store what a comparison shows of each kept pair, since the next may be of other work."""
    shown = {frozenset(each.pair[:2]): each for each in comparison.shown}
    for filed, pairs in _with_pairs(book, lab_id, comparison.parties):
        if filed.decision.verdict != KEPT or filed.has_evidence:
            continue
        for a, b in pairs:
            evidence = shown.get(frozenset((a, b)))
            works = works_of(comparison.parties[a], comparison.parties[b])
            if evidence and works == filed.decision.works:
                book.similarity.keep_evidence(filed.id, _only(comparison, evidence))


def with_kept_pairs(
    book: Gradebook, lab_id: str, comparison: Comparison
) -> tuple[Comparison, Decisions]:
    """Add the earlier work of each pair that is still kept, and give the decisions on all."""
    shown = {works_of(*(comparison.parties[at] for at in e.pair[:2])) for e in comparison.shown}
    for filed in book.similarity.decisions(lab_id):
        if filed.has_evidence and filed.decision.works not in shown:
            earlier = book.similarity.evidence(filed.id)
            history = decisions_on(book, lab_id, earlier.parties) if earlier else {}
            if earlier and any(each[-1].verdict == KEPT for each in history.values()):
                comparison = _added(comparison, earlier)
                shown.add(filed.decision.works)
    return comparison, decisions_on(book, lab_id, comparison.parties)


def _with_pairs(
    book: Gradebook, lab_id: str, parties: Sequence[Party]
) -> Iterator[tuple[FiledDecision, list[tuple[int, int]]]]:
    """Give each decision with the places of the pairs that it is about."""
    decisions = book.similarity.decisions(lab_id)
    if not decisions:
        return
    merged = book.students.merged()
    places: dict[int | str, list[int]] = defaultdict(list)
    for place, party in enumerate(parties):
        if party.outside:
            places[party.id].append(place)
        else:
            for student in party.students:
                places[merged.get(student, student)].append(place)
    for filed in decisions:
        first, second = ({at for who in side for at in places[who]} for side in filed.sides)
        yield filed, [(a, b) for a in sorted(first) for b in sorted(second) if a != b]


def _only(comparison: Comparison, evidence: Evidence) -> Comparison:
    a, b, score, flagged = evidence.pair
    return replace(
        comparison,
        parties=tuple(replace(comparison.parties[at], as_kept=True) for at in (a, b)),
        pairs=[(0, 1, score, flagged)],
        shown=(replace(evidence, pair=(0, 1, score, flagged)),),
        sources={0: comparison.sources[a], 1: comparison.sources[b]},
        spreads=(),
        left_out=(),
        too_short=(),
        unparsed=(),
    )


def _added(comparison: Comparison, earlier: Comparison) -> Comparison:
    """Add a kept pair to a comparison.

    If the two are no longer compared at all, pairs.csv has their earlier work's row.
    """
    start, parties = len(comparison.parties), comparison.parties
    pair = (start, start + 1, *earlier.pairs[0][2:])
    first, second = (
        {at for at, each in enumerate(parties) if set(each.ids) & set(party.ids)}
        for party in earlier.parties
    )
    pairs = comparison.pairs
    if not any({a, b} & first and {a, b} & second for a, b, _, _ in pairs):
        pairs = sorted([*pairs, pair], key=lambda each: -each[2])
    return replace(
        comparison,
        parties=(*parties, *earlier.parties),
        pairs=pairs,
        shown=(*comparison.shown, replace(earlier.shown[0], pair=pair)),
        sources=comparison.sources | {start + at: each for at, each in earlier.sources.items()},
    )
