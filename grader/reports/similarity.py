"""This module holds what comparing a lab's programs found, and shows it as pages and pairs.csv."""

from __future__ import annotations

import csv
import hashlib
import io
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from grader.core.disk import write_whole
from grader.core.model import Source
from grader.kit.lab import Lab
from grader.reports.files import spreadsheet_text
from grader.reports.pages import SIMILARITY_FOLDER, file_link, highlight, render_page

DISMISSED, KEPT, REOPENED = "dismissed", "kept", "reopened"
Place = tuple[int, int]  # a file's place among the sources, and a row in it
Pair = tuple[int, int, float, bool]  # places among the parties, the score, and whether flagged
Bar = tuple[int, int, float]
MarkedFile = tuple[str, list[tuple[Markup, int, list[int]]]]
_BAR = 5  # hundredths


@dataclass(frozen=True)
class Party:
    """This says whose a program is: a student's, a team's, or from outside the class."""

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
    """This counts the scores of all pairs in one language."""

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
    """Name a pair's page, the same in every run."""
    facts = (ids_of(a, b), works_of(a, b)) if a.as_kept else ids_of(a, b)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def verdict_on(a: Party, b: Party, decisions: Decisions) -> str:
    """Give staff's verdict on a pair, or nothing.

    A dismissal does not cover work that was handed in after it.
    """
    last = decisions.get(ids_of(a, b), [None])[-1]
    if last is None or last.verdict == REOPENED:
        return ""
    return last.verdict if last.verdict == KEPT or last.works == works_of(a, b) else ""


def decided_pairs(comparison: Comparison, decisions: Decisions) -> list[Pair]:
    """Give the pairs, flagged as staff have left them."""
    if not decisions:
        return comparison.pairs
    parties, flags = comparison.parties, {KEPT: True, DISMISSED: False}
    return [
        (a, b, score, flags.get(verdict_on(parties[a], parties[b], decisions), flagged))
        for a, b, score, flagged in comparison.pairs
    ]


def join(pairs: Iterable[Pair]) -> tuple[list[list[int]], list[Pair]]:
    """Give the groups that flagged pairs form, largest first, and the pairs that joined them."""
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


@dataclass(frozen=True)
class PairRow:
    evidence: Evidence
    a: Party
    b: Party
    score: float
    key: str
    state: str  # flagged, kept, dismissed, or empty
    history: Sequence[PairDecision]
    changed: bool  # the work has, since the last decision


@dataclass(frozen=True)
class Links:
    index: str
    class_page: str
    pair: Callable[[str], str]
    student: Callable[[str], str]


@dataclass(frozen=True)
class PairsPage:
    """This is all that similarity.html shows."""

    lab: Lab
    links: Links
    comparison: Comparison
    rows: Sequence[PairRow]
    flagged: int
    groups: Sequence[Sequence[int]]  # of three or more, by their places among the parties
    charts: Sequence[tuple[Spread, Sequence[Bar]]]


@dataclass(frozen=True)
class PairPage:
    """This is all that similarity_pair.html shows."""

    lab: Lab
    links: Links
    row: PairRow
    sides: tuple[Sequence[MarkedFile], Sequence[MarkedFile]]


def pair_rows(comparison: Comparison, decisions: Decisions) -> list[PairRow]:
    rows = []
    for evidence in comparison.shown:
        first, second, score, flagged = evidence.pair
        a, b = comparison.parties[first], comparison.parties[second]
        state = verdict_on(a, b, decisions) or ("flagged" if flagged else "")
        history = decisions.get(ids_of(a, b), ())
        changed = bool(history) and history[-1].works != works_of(a, b)
        rows.append(PairRow(evidence, a, b, score, key_of(a, b), state, history, changed))
    return rows


def pairs_page(lab: Lab, comparison: Comparison, decisions: Decisions, links: Links) -> PairsPage:
    pairs = decided_pairs(comparison, decisions)
    groups, _ = join(pairs)
    return PairsPage(
        lab=lab,
        links=links,
        comparison=comparison,
        rows=pair_rows(comparison, decisions),
        flagged=sum(is_flagged for _, _, _, is_flagged in pairs),
        groups=[group for group in groups if len(group) > 2],
        charts=[(each, list(_bars(each))) for each in comparison.spreads if any(each.counts)],
    )


def pair_page(lab: Lab, comparison: Comparison, row: PairRow, links: Links) -> PairPage:
    first, second, _, _ = row.evidence.pair
    passages = row.evidence.passages
    left = _listings(comparison.sources[first], [places for places, _ in passages])
    right = _listings(comparison.sources[second], [places for _, places in passages])
    return PairPage(lab, links, row, (left, right))


def pairs_csv(comparison: Comparison, decisions: Decisions) -> str:
    """Write pairs.csv. Each member of a team has rows of their own."""
    ids = [[spreadsheet_text(each) for each in party.ids] for party in comparison.parties]
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(["a", "b", "score", "flagged"])
    writer.writerows(
        (first, second, f"{score:.4f}", "yes" if flagged else "no")
        for a, b, score, flagged in decided_pairs(comparison, decisions)
        for first in ids[a]
        for second in ids[b]
    )
    return stream.getvalue()


def write_files(
    lab: Lab,
    comparison: Comparison,
    decisions: Decisions,
    lab_dir: Path,
    only: set[tuple[str, str]] | None = None,
) -> None:
    """Write the pages and pairs.csv. `only` holds the ids of the pairs whose pages have changed."""
    folder, rows = lab_dir / SIMILARITY_FOLDER, pair_rows(comparison, decisions)
    links = Links(
        "index.html",
        "../index.html",
        lambda key: f"pair-{key}.html",
        lambda student_id: f"../{file_link('staff', student_id)}",
    )
    for row in rows:
        path = folder / links.pair(row.key)
        if only is None or ids_of(row.a, row.b) in only or not path.exists():
            page = pair_page(lab, comparison, row, links)
            write_whole(path, render_page("similarity_pair.html", page, lab.course))
    write_whole(folder / "pairs.csv", pairs_csv(comparison, decisions))
    index = pairs_page(lab, comparison, decisions, links)
    write_whole(folder / "index.html", render_page("similarity.html", index, lab.course))
    for path in set(folder.glob(links.pair("*"))) - {folder / links.pair(e.key) for e in rows}:
        path.unlink()


def _bars(spread: Spread) -> Iterator[Bar]:
    """Give where each bar starts, its pairs, and a height at which one pair still shows."""
    counts = {low: sum(spread.counts[low : low + _BAR]) for low in range(0, 100, _BAR)}
    for low, count in counts.items():
        yield low, count, math.log1p(count) / math.log1p(max(counts.values()))


def _listings(sources: Sequence[Source], passages: Sequence[Sequence[Place]]) -> list[MarkedFile]:
    """Give each file's lines, with the passage that each is in, and those that it starts."""
    numbers = {place: n for n, places in enumerate(passages, 1) for place in places}
    starts: dict[Place, list[int]] = {}
    for number, places in enumerate(passages, 1):
        starts.setdefault(min(places), []).append(number)
    return [
        (
            source.name,
            [
                (Markup(line), numbers.get((file, row), 0), starts.get((file, row), []))
                for row, line in enumerate(highlight(source.name, source.text.removesuffix("\n")))
            ],
        )
        for file, source in enumerate(sources)
    ]
