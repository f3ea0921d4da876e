"""The little that the class page and grades.csv need to know of each student."""

from __future__ import annotations

import json
import sys
from typing import TypedDict

from grader.core.model import CheckScore, Grade, figure
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.reports.patch import Patch, patches
from grader.reports.problems import compare, gist, group_id
from grader.reports.view import category_of, has_provisional, is_unbuilt, stale_marks, summary_of

_MOST_TEXT = 240
_MOST_NOTE = 600
_MOST_PATCH_ROWS = 100
VERDICT_LETTERS = {"passed": "p", "failed": "f", "blocked": "b", "review": "r", "error": "e"}


class ProposalRow(TypedDict):
    """A mend that waits for staff, with the score as it is and as it would be."""

    summary: str
    before: str
    after: str
    patches: list[Patch]


class ClassRow(TypedDict):
    """Plain JSON values only. Points are as `figure` shows them."""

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


def proposal_row(grade: Grade) -> ProposalRow | None:
    proposal, score = grade.outcome.proposal, grade.score
    if proposal is None or score.proposed is None:
        return None
    return ProposalRow(
        summary=summary_of(proposal),
        before=figure(score.total) or f"{figure(score.provisional)} provisional",
        after=figure(score.proposed) + ("" if score.proposed_is_final else " provisional"),
        patches=patches(proposal.changes, _MOST_PATCH_ROWS),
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
