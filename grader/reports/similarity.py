"""The pages that show alike programs to staff, and pairs.csv."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from grader.core.disk import write_whole
from grader.core.model import Source
from grader.kit.lab import Lab
from grader.reports.comparison import (
    Comparison,
    Decisions,
    Evidence,
    PairDecision,
    Party,
    Place,
    Spread,
    decided_pairs,
    ids_of,
    join,
    key_of,
    verdict_on,
    works_of,
)
from grader.reports.files import spreadsheet_text
from grader.reports.pages import SIMILARITY_FOLDER, file_link, highlight, render

_BAR = 5  # hundredths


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


def index_context(
    lab: Lab, comparison: Comparison, decisions: Decisions, links: Links
) -> dict[str, Any]:
    pairs, rows = decided_pairs(comparison, decisions), pair_rows(comparison, decisions)
    return {
        **_context(lab, links),
        "comparison": comparison,
        "rows": rows,
        "flagged": sum(each[3] for each in pairs),
        "groups": [group for group in join(pairs)[0] if len(group) > 2],
        "charts": [(each, list(_bars(each))) for each in comparison.spreads if any(each.counts)],
    }


def pair_context(lab: Lab, comparison: Comparison, row: PairRow, links: Links) -> dict[str, Any]:
    evidence = row.evidence
    sides = [
        _listings(comparison.sources[evidence.pair[:2][side]], [e[side] for e in evidence.passages])
        for side in (0, 1)
    ]
    return {**_context(lab, links), "row": row, "sides": sides}


def pairs_csv(comparison: Comparison, decisions: Decisions) -> str:
    """Each member of a team has rows of their own."""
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
    """`only` holds the ids of the pairs whose pages have changed."""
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
            context = pair_context(lab, comparison, row, links)
            write_whole(path, render("similarity_pair.html", context))
    write_whole(folder / "pairs.csv", pairs_csv(comparison, decisions))
    context = index_context(lab, comparison, decisions, links)
    write_whole(folder / "index.html", render("similarity.html", context))
    for path in set(folder.glob(links.pair("*"))) - {folder / links.pair(e.key) for e in rows}:
        path.unlink()


def _context(lab: Lab, links: Links) -> dict[str, Any]:
    return {"lab_id": lab.id, "lab_title": lab.title, "course": lab.course, "links": links}


def _bars(spread: Spread) -> Iterator[tuple[int, int, float]]:
    """Where each starts, its pairs, and its height on a scale on which one pair still shows."""
    counts = {low: sum(spread.counts[low : low + _BAR]) for low in range(0, 100, _BAR)}
    for low, count in counts.items():
        yield low, count, math.log1p(count) / math.log1p(max(counts.values()))


def _listings(
    sources: Sequence[Source], passages: Sequence[Sequence[Place]]
) -> list[tuple[str, list[tuple[Markup, int, list[int]]]]]:
    """Each file's lines, with the number of the passage that each is in, and those it starts."""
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
