"""This module sums up a whole class, and draws its page.

It works from a small row for each student, which is stored with their grade.
"""

from __future__ import annotations

import json
import math
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypedDict

from markupsafe import Markup

from grader.core.model import CheckScore, Grade, ScoreChange, figure
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.reports.pages import file_link, render_page, script
from grader.reports.problems import compare, gist, group_id
from grader.reports.view import (
    STATUSES,
    ProposalRow,
    category_of,
    has_provisional,
    is_unbuilt,
    proposal_row,
    stale_marks,
)

# From "staff" or "reports", and a student's id, to the address of that page.
Link = Callable[[str, str], str]


_MOST_TEXT = 240
_MOST_NOTE = 600
VERDICT_LETTERS = {"passed": "p", "failed": "f", "blocked": "b", "review": "r", "error": "e"}
BINS = 10
MOST_BINS = 15  # with extra credit; anything higher joins the last
MOST_STYLE_FAULTS = 10
MOST_CHANGES_SHOWN = 500


class ClassRow(TypedDict):
    """This is one student's row, in plain JSON values. Points are as `figure` shows them."""

    id: str
    name: str
    status: str
    category: str
    score: str
    out_of: str
    correctness: str
    style: str
    provisional: str
    adjustment: str
    late_days: int
    late_penalty: str
    excused: str
    language: str
    failure_group: str
    note: str
    checks: str  # JSON of [id, title] pairs: one string, which a whole class can share
    verdicts: str  # a letter for each check
    example: dict[str, str]  # the most telling failure
    style_faults: dict[str, str]  # rule: one of its messages
    stale_marks: int
    risks: list[str]
    unbuilt: bool
    mend_deduction: str  # blank without a mend
    proposal: ProposalRow | None


def summarise(lab: Lab, grade: Grade) -> ClassRow:
    score, outcome = grade.score, grade.outcome
    final = score.total is not None
    figures = final or has_provisional(grade)
    checks = score.checks if outcome.attempted else ()
    names = [(each.result.check.id, each.result.check.title) for each in checks]
    group = group_id(outcome)
    notes = [*score.reasons, *grade.submission.notes, *outcome.notes]
    return ClassRow(
        id=grade.submission.id,
        name=grade.submission.name,
        status=score.status,
        category=category_of(score),
        score=figure(score.total),
        out_of=figure(lab.out_of),
        correctness=figure(score.correctness) if final else "",
        style=figure(score.style) if final else "",
        provisional=figure(score.provisional) if figures and not final else "",
        adjustment=figure(score.adjustment) if score.adjustment else "",
        late_days=score.lateness.days,
        late_penalty=figure(score.late_penalty) if figures and score.late_penalty else "",
        excused="yes" if score.excused else "",
        language=outcome.language,
        failure_group=group,
        note=clip(" ".join(" ".join(dict.fromkeys(notes)).split()), _MOST_NOTE),
        checks=sys.intern(json.dumps(names, separators=(",", ":"))),
        verdicts="".join(VERDICT_LETTERS[each.verdict] for each in checks),
        example=_example(checks) if group else {},
        style_faults=_style_faults(grade) if outcome.attempted else {},
        stale_marks=stale_marks(grade.marks),
        risks=list(outcome.risks),
        unbuilt=is_unbuilt(score) and not score.excused and score.set_by_staff is None,
        mend_deduction="" if score.unmended is None else figure(score.mend_cost),
        proposal=proposal_row(grade),
    )


def _example(checks: tuple[CheckScore, ...]) -> dict[str, str]:
    failing = [each.result for each in checks if each.result.verdict in ("failed", "review")]
    if not failing:
        return {}
    result = min(failing, key=lambda each: not each.failure or each.failure.kind == "wrong")
    fields: dict[str, str | None] = {"gist": result.check.title}
    if failure := result.failure:
        fields["gist"] = gist(result.check.title, failure.kind, failure.message)
        fields.update(message=failure.message, call=failure.call, input=failure.input)
        fields.update(expected=failure.expected, actual=failure.actual)
        diff = failure.is_text and compare(failure.expected or "", failure.actual or "")
        if diff:
            line = diff.first
            fields["expected"] = line.expected.text if line.expected else "(no more output)"
            fields["actual"] = line.actual.text if line.actual else "(no more output)"
    return {name: clip(text, _MOST_TEXT) for name, text in fields.items() if text}


def _style_faults(grade: Grade) -> dict[str, str]:
    titles = {tally.id: tally.title for tally in grade.score.style_criteria}
    faults: dict[str, str] = {}
    for finding in (each.finding for each in grade.score.findings):
        rule = finding.code or finding.rule.replace("_", " ")
        name = f"{titles.get(finding.criterion, finding.criterion.capitalize())}: {rule}"
        faults.setdefault(name, clip(finding.message, _MOST_TEXT))
    return faults


@dataclass(frozen=True)
class Bin:
    low: str
    high: str
    count: int


@dataclass(frozen=True)
class Rate:
    """This counts the students who pass a check, or break a style rule."""

    title: str
    detail: str
    count: int
    out_of: int

    @property
    def percent(self) -> int:
        """Give the percentage. It is 0 only for nobody, and 100 only for everybody."""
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
    """Count the scores in bins.

    Each bin holds its lower bound; the last holds its upper bound too.
    """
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
            if verdict == "p":
                passed[title, check_id] += students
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


@dataclass(frozen=True)
class ClassPage:
    lab: Lab
    overview: Overview
    notices: Sequence[str]
    history: Sequence[ScoreChange]  # the newest first; one more than is shown, if there are more
    link: Link
    similarity_url: str

    statuses = STATUSES

    @property
    def changes(self) -> Sequence[ScoreChange]:
        return self.history[:MOST_CHANGES_SHOWN]

    @property
    def script(self) -> Markup:
        return Markup(script())


def class_page(
    lab: Lab,
    rows: Iterable[ClassRow],
    notices: Sequence[str] = (),
    link: Link = file_link,
    changes: Sequence[ScoreChange] = (),
    similarity_url: str = "",
) -> str:
    page = ClassPage(lab, survey(lab, rows), notices, changes, link, similarity_url)
    return render_page("class.html", page, lab.course)
