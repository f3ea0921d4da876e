"""The class as a whole, worked out from its rows."""

from __future__ import annotations

import json
import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from grader.core.model import figure
from grader.kit.lab import Lab
from grader.reports.rows import ClassRow
from grader.reports.view import STATUSES

BINS = 10
MOST_BINS = 15  # with extra credit; anything higher joins the last
MOST_STYLE_FAULTS = 10


@dataclass(frozen=True)
class Bin:
    low: str
    high: str
    count: int


@dataclass(frozen=True)
class Rate:
    """So many students out of so many: those who pass a check, or break a style rule."""

    title: str
    detail: str
    count: int
    out_of: int

    @property
    def percent(self) -> int:
        """Never 0 unless it is nobody, nor 100 unless it is everybody."""
        if self.count in (0, self.out_of):
            return 100 if self.count else 0
        return min(99, max(1, round(100 * self.count / self.out_of)))


@dataclass(frozen=True)
class Group:
    id: str
    members: Sequence[ClassRow]
    failed: Sequence[str]  # titles of checks

    @property
    def example(self) -> dict[str, str]:
        return self.members[0]["example"]


@dataclass(frozen=True)
class Overview:
    rows: Sequence[ClassRow]
    out_of: str
    categories: dict[str, list[ClassRow]]  # most urgent first
    stale: Sequence[ClassRow]
    proposed: Sequence[ClassRow]  # a mend is
    risks: Counter[str]
    scored: int
    mean: str
    median: str
    bins: Sequence[Bin]
    checks: Sequence[Rate]  # hardest first
    style_faults: Sequence[Rate]
    groups: Sequence[Group]  # largest first


def survey(lab: Lab, given: Iterable[ClassRow]) -> Overview:
    rows = sorted(given, key=lambda row: row["id"])
    categories = {name: [row for row in rows if row["category"] == name] for name in STATUSES}
    scores = [Fraction(row["score"]) for row in categories["graded"]]
    catalogues = {text: json.loads(text) for text in {row["checks"] for row in rows}}
    return Overview(
        rows=rows,
        out_of=figure(lab.out_of),
        categories={name: members for name, members in categories.items() if members},
        stale=[row for row in rows if row["stale_marks"]],
        proposed=[row for row in rows if row["proposal"]],
        risks=Counter(risk for row in rows for risk in row["risks"]),
        scored=len(scores),
        mean=figure(statistics.mean(scores)) if scores else "",
        median=figure(statistics.median(scores)) if scores else "",
        bins=_bins(scores, lab.out_of),
        checks=_pass_rates(rows, catalogues),
        style_faults=_style_rates(rows),
        groups=_groups(rows, catalogues),
    )


def _bins(scores: Sequence[Fraction], out_of: Fraction) -> list[Bin]:
    """Each bin holds its lower bound; the last holds its upper bound too."""
    if not scores:
        return []
    top = max(scores)
    width = (out_of or top or Fraction(1)) / BINS
    count = min(MOST_BINS, max(BINS, math.ceil(top / width)))
    counts = Counter(min(count - 1, score // width) for score in scores)
    bounds = [figure(width * n) for n in range(count)] + [figure(max(top, width * count))]
    return [Bin(bounds[n], bounds[n + 1], counts[n]) for n in range(count)]


def _pass_rates(rows: Sequence[ClassRow], catalogues: dict[str, list[list[str]]]) -> list[Rate]:
    passed: Counter[tuple[str, str]] = Counter()
    tried: Counter[tuple[str, str]] = Counter()
    patterns = Counter((row["checks"], row["verdicts"]) for row in rows)
    for (catalogue, verdicts), students in patterns.items():
        for (check_id, title), verdict in zip(catalogues[catalogue], verdicts, strict=True):
            if verdict != "e":  # our fault says nothing about the class
                tried[title, check_id] += students
                passed[title, check_id] += students * (verdict == "p")
    rates = [Rate(*check, passed[check], count) for check, count in tried.items()]
    return sorted(rates, key=lambda rate: rate.count / rate.out_of)


def _style_rates(rows: Sequence[ClassRow]) -> list[Rate]:
    judged = sum(bool(row["verdicts"] or row["style_faults"]) for row in rows)
    counts = Counter(rule for row in rows for rule in row["style_faults"])
    messages = {rule: text for row in reversed(rows) for rule, text in row["style_faults"].items()}
    commonest = counts.most_common(MOST_STYLE_FAULTS)
    return [Rate(rule, messages[rule], count, judged) for rule, count in commonest]


def _groups(rows: Sequence[ClassRow], catalogues: dict[str, list[list[str]]]) -> list[Group]:
    members: dict[str, list[ClassRow]] = {}
    for row in rows:
        if row["failure_group"]:
            members.setdefault(row["failure_group"], []).append(row)
    groups = []
    for name, alike in members.items():
        verdicts = zip(catalogues[alike[0]["checks"]], alike[0]["verdicts"], strict=True)
        failed = [title for (_, title), verdict in verdicts if verdict in "fr"]
        groups.append(Group(name, alike, failed))
    return sorted(groups, key=lambda group: (-len(group.members), group.id))
