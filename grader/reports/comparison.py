"""What comparing a lab's programs found, and what staff decided, as values."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from grader.core.model import Source

DISMISSED, KEPT, REOPENED = "dismissed", "kept", "reopened"
Place = tuple[int, int]  # a file's place among the sources, and a row in it
Pair = tuple[int, int, float, bool]  # places among the parties, the score, and whether flagged


@dataclass(frozen=True)
class Party:
    """Whose a program is: a student's, a team's, or from outside the class."""

    ids: tuple[str, ...]
    name: str = ""
    work: str = ""  # the digest of its files
    outside: bool = False
    students: tuple[int, ...] = ()  # their keys in the gradebook, which outlast a change of id
    as_kept: bool = False  # this is earlier work, which was shown when staff kept a pair

    @property
    def id(self) -> str:
        return self.ids[0]


@dataclass(frozen=True)
class Evidence:
    pair: Pair
    reasons: tuple[str, ...]
    passages: tuple[tuple[tuple[Place, ...], tuple[Place, ...]], ...]


@dataclass(frozen=True)
class Spread:
    """The scores of all pairs in one language."""

    language: str
    counts: tuple[int, ...]  # for each hundredth
    line: float
    too_short: bool


@dataclass(frozen=True)
class Comparison:
    made_at: str
    parties: tuple[Party, ...]
    pairs: list[Pair]  # the highest first
    shown: tuple[Evidence, ...]
    sources: dict[int, tuple[Source, ...]]  # of the parties in `shown`
    spreads: tuple[Spread, ...]
    left_out: tuple[tuple[str, str], ...]  # an id, and why
    too_short: tuple[str, ...]
    unparsed: tuple[str, ...]
    notices: tuple[str, ...]
    also: tuple[str, ...]  # paths
    most_shown: int


@dataclass(frozen=True)
class PairDecision:
    works: str  # as `works_of` gave it at the time
    verdict: str
    note: str
    author: str
    made_at: str


Decisions = Mapping[tuple[str, str], Sequence[PairDecision]]


def ids_of(a: Party, b: Party) -> tuple[str, str]:
    return (a.id, b.id) if a.id < b.id else (b.id, a.id)


def works_of(a: Party, b: Party) -> str:
    return " ".join(sorted([a.work, b.work]))


def key_of(a: Party, b: Party) -> str:
    """Names a pair's page, the same in every run."""
    facts = (ids_of(a, b), works_of(a, b)) if a.as_kept else ids_of(a, b)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def verdict_on(a: Party, b: Party, decisions: Decisions) -> str:
    """Empty for none. A dismissal does not cover work that was handed in after it."""
    last = decisions.get(ids_of(a, b), [None])[-1]
    if last is None or last.verdict == REOPENED:
        return ""
    return last.verdict if last.verdict == KEPT or last.works == works_of(a, b) else ""


def decided_pairs(comparison: Comparison, decisions: Decisions) -> list[Pair]:
    """The pairs, flagged as staff have left them."""
    if not decisions:
        return comparison.pairs
    parties, flags = comparison.parties, {KEPT: True, DISMISSED: False}
    return [
        (a, b, score, flags.get(verdict_on(parties[a], parties[b], decisions), flagged))
        for a, b, score, flagged in comparison.pairs
    ]


def join(pairs: Iterable[Pair]) -> tuple[list[list[int]], list[Pair]]:
    """The groups that the flagged pairs form, largest first, and the pairs that joined them."""
    groups: dict[int, list[int]] = {}
    joining = []
    for pair in (each for each in pairs if each[3]):
        small, large = sorted((groups.setdefault(each, [each]) for each in pair[:2]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
            joining.append(pair)
    distinct = {id(each): each for each in groups.values()}.values()
    return sorted(map(sorted, distinct), key=len, reverse=True), joining
