"""This turns an outcome into points. It is pure, and works in exact fractions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from grader.core.model import (
    BUILD_CHECK,
    LEFT_OUT,
    Check,
    CheckResult,
    CheckScore,
    Finding,
    FindingScore,
    Lateness,
    Mark,
    MarkKind,
    Outcome,
    PartScore,
    Score,
    Status,
    Submission,
    Tally,
    Verdict,
)
from grader.kit.lab import Lab
from grader.kit.schema import BUILD_CRITERION, Deduction, LabSettings, Style

ZERO = Fraction(0)
ON_TIME = Lateness()
STRUCTURE_PREFIX = "structure:"


def score(
    lab: Lab,
    submission: Submission,
    outcome: Outcome,
    marks: Sequence[Mark] = (),
    lateness: Lateness = ON_TIME,
    *,
    public_only: bool = False,
    unmended: Fraction | None = None,
) -> Score:
    """Add up one student's points. Of two marks that decide one thing, the later counts.

    With `public_only`, hidden checks are left out and their points are `undecided`.
    If the outcome is that of a mend, `unmended` is what the student's own files earn.
    """
    settings = lab.settings
    counted = [each.check for each in outcome.checks if each.check.public or not public_only]
    overrides = {mark.target: mark.passed for mark in marks if mark.kind == "override"}
    worth, units, criterion_worth = _worth(lab, counted, public_only)
    results = [r for r in outcome.checks if r.check.id in worth or r.check.visibility == "visible"]
    checks = [_score_check(each, worth, units, overrides) for each in results]
    by_hand = {mark.target: mark.points for mark in marks if mark.kind == "criterion"}
    never_run = bool(outcome.review) and all(each.verdict == "blocked" for each in results)
    judged = outcome.attempted and bool(outcome.sources) and not (results and never_run)

    style_share = settings.split.style / 100
    tallies = _tally_criteria(lab, criterion_worth, checks, by_hand)
    reached = {lab.first_part} if judged else set()
    reached |= {
        each.result.check.part
        for each in checks
        if each.verdict == "passed" and each.result.check.reaches
    }
    reached |= {
        part
        for part, lines in tallies.items()
        if any(t.by_hand and t.earned and settings.criteria[t.id].points is None for t in lines)
    }
    shared = {name: lab.shared_points(name) for name in settings.parts}
    reached_points = _sum(points for name, points in shared.items() if name in reached)
    style_possible = reached_points * style_share
    style_criteria, findings = score_style(settings, outcome.findings, checks, style_possible)
    style = style_possible - _sum(each.possible - each.earned for each in style_criteria)
    parts = tuple(
        PartScore(
            name,
            part.title or (lab.title if len(settings.parts) == 1 else name),
            part.points,
            part.extra_credit,
            name in reached,
            _sum(tally.earned for tally in tallies[name]),
            style * shared[name] / reached_points if name in reached and reached_points else ZERO,
            tallies[name],
        )
        for name, part in settings.parts.items()
    )
    correctness = max(ZERO, _sum(part.correctness for part in parts))
    correctness_possible = _sum(part.points for part in parts) - _sum(shared.values()) * style_share

    set_by_staff = _latest(marks, "score")
    adjustment = _sum(mark.points for mark in marks if mark.kind == "points")
    mend, mend_cost = mend_in_force(marks), ZERO
    if mend is not None and unmended is not None and set_by_staff is None:
        # Help from staff never leaves a student worse off.
        mend_cost = min(deduction_of(mend).points(lab.out_of), correctness + style - unmended)
    earned = correctness + style - mend_cost if set_by_staff is None else set_by_staff.points
    before_penalty = max(ZERO, earned + adjustment)
    late_penalty = before_penalty * lateness.share
    provisional = before_penalty - late_penalty
    unmarked = [
        tally.title
        for part in parts
        for tally in part.criteria
        if tally.by_hand and tally.id not in by_hand and judged and not public_only
    ]
    status, reasons = _status(submission, outcome, checks, marks, unmarked, lateness)
    excused = _latest(marks, "excuse") is not None
    final = status in ("graded", "not-attempted") and not excused
    return Score(
        status=status,
        total=provisional if final else None,
        provisional=provisional,
        out_of=lab.out_of,
        correctness=correctness,
        correctness_possible=correctness_possible,
        style=style,
        style_possible=style_possible,
        parts=parts,
        checks=tuple(checks),
        style_criteria=style_criteria,
        findings=findings,
        set_by_staff=None if set_by_staff is None else set_by_staff.points,
        adjustment=adjustment,
        late_penalty=late_penalty,
        lateness=lateness,
        excused=excused,
        undecided=correctness_possible - _sum(worth.values()) if public_only else ZERO,
        public_only=public_only,
        reasons=reasons,
        unmended=unmended,
        mend_cost=mend_cost,
    )


def mend_in_force(marks: Sequence[Mark]) -> Mark | None:
    """Give the latest mend of this very work. New work sets a mend aside."""
    return next((mark for mark in reversed(marks) if mark.mend and not mark.stale), None)


def deduction_of(mark: Mark) -> Deduction:
    return Deduction(-mark.points, mark.mend is not None and mark.mend.is_percent)


def _sum(amounts: Iterable[Fraction]) -> Fraction:
    return sum((amount for amount in amounts if amount), ZERO)


def _latest(marks: Sequence[Mark], kind: MarkKind) -> Mark | None:
    return next((mark for mark in reversed(marks) if mark.kind == kind), None)


def _weight(lab: Lab, check: Check) -> Fraction:
    rule = lab.settings.structure.get(check.id.removeprefix(STRUCTURE_PREFIX))
    if rule is not None and check.id.startswith(STRUCTURE_PREFIX):
        return rule.weight
    weights = lab.settings.weights
    return weights.get(check.id, weights.get(check.id.partition("[")[0], check.weight))


def _worth(
    lab: Lab, checks: Sequence[Check], public_only: bool
) -> tuple[dict[str, Fraction], dict[str, Fraction], dict[tuple[str, str], Fraction]]:
    """Give the points on each check, on a weight of one beside it, and on each part's criteria."""
    settings = lab.settings
    weights = {check.id: _weight(lab, check) for check in checks}
    cells: dict[tuple[str, str], list[Check]] = defaultdict(list)
    weightless: dict[tuple[str, str], list[Check]] = defaultdict(list)
    for check in checks:
        home = cells if weights[check.id] else weightless
        home[check.part, check.criterion].append(check)
    worth = dict.fromkeys(weights, ZERO)
    units: dict[str, Fraction] = {}
    criterion_worth = {}
    for part_id in settings.parts:
        counted = {}
        for name, criterion in settings.criteria.items():
            if criterion.by_hand:
                applies = (criterion.part or lab.first_part) == part_id
            else:
                # Without the hidden tests at hand, expect them under every criterion.
                applies = (part_id, name) in cells or (public_only and name != BUILD_CRITERION)
            if applies and criterion.points is not None:
                criterion_worth[part_id, name] = criterion.points
            elif applies and criterion.weight:
                counted[name] = criterion
        total = _sum(criterion.weight for criterion in counted.values())
        for name, criterion in counted.items():
            divided = lab.shared_points(part_id) * settings.split.correctness / 100
            points = divided * criterion.weight / total
            criterion_worth[part_id, name] = points
            cell = cells.get((part_id, name), [])
            public = [check for check in cell if check.public]
            hidden = [check for check in cell if not check.public]
            expect_hidden = bool(hidden) or public_only
            share = criterion.public / 100 if expect_hidden else Fraction(1)
            if name == BUILD_CRITERION:
                groups = [(cell, points)]
            else:
                groups = [(public, points * share), (hidden, points * (1 - share if public else 1))]
            for group, group_points in groups:
                group_weight = _sum(weights[check.id] for check in group)
                unit = group_points / group_weight if group else ZERO
                worth.update((check.id, unit * weights[check.id]) for check in group)
                alike = (
                    c for c in weightless[part_id, name] if group and c.public == group[0].public
                )
                units.update((check.id, unit) for check in (*group, *alike))
    return worth, units, criterion_worth


def _score_check(
    result: CheckResult,
    worths: dict[str, Fraction],
    units: dict[str, Fraction],
    overrides: dict[str, bool],
) -> CheckScore:
    worth = worths.get(result.check.id, ZERO)
    verdict: Verdict = result.verdict
    overridden = result.check.id in overrides
    if overridden:
        verdict = "passed" if overrides[result.check.id] else "failed"
    share = 1 if verdict == "passed" else 0 if overridden else result.share
    earned = worth * share if share else ZERO
    if result.beyond and not overridden:
        earned += result.beyond * units.get(result.check.id, ZERO)
    return CheckScore(result, verdict, earned, worth, overridden)


def _tally_criteria(
    lab: Lab,
    criterion_worth: dict[tuple[str, str], Fraction],
    checks: Sequence[CheckScore],
    by_hand: dict[str, Fraction],
) -> dict[str, tuple[Tally, ...]]:
    tallies: dict[str, tuple[Tally, ...]] = dict.fromkeys(lab.settings.parts, ())
    for (part, name), possible in criterion_worth.items():
        criterion = lab.settings.criteria[name]
        if criterion.by_hand:
            earned = min(possible, max(ZERO, by_hand.get(name, ZERO)))
        else:
            earned = _sum(
                each.earned
                for each in checks
                if each.result.check.part == part and each.result.check.criterion == name
            )
        tallies[part] += (
            Tally(name, criterion.title or name, earned, possible, criterion.by_hand),
        )
    return tallies


def _status(
    submission: Submission,
    outcome: Outcome,
    checks: Sequence[CheckScore],
    marks: Sequence[Mark],
    unmarked: Sequence[str],
    lateness: Lateness,
) -> tuple[Status, tuple[str, ...]]:
    reviewed = _latest(marks, "reviewed")
    accepted = reviewed is not None and not reviewed.stale
    if set_by_staff := _latest(marks, "score"):
        if set_by_staff.stale:
            return "needs-review", ("Staff set this score before the work changed.",)
        if lateness.unknown and not accepted:
            return "needs-review", (lateness.note,)
        return "graded", ()
    if submission.missing and submission.problem and not accepted:
        return "needs-review", (submission.problem,)  # the platform says that there is work
    if submission.missing:
        return "missing", ()
    errors = [outcome.error] if outcome.error else _reasons(checks, "error")
    if errors:
        return "error", tuple(errors)
    doubts = [reason for reason in (submission.problem, outcome.review) if reason]
    doubts += [*outcome.doubts, *_reasons(checks, "review")]
    if any(each.verdict == "failed" for each in checks):
        left_out = [note for note in submission.notes if note.endswith(LEFT_OUT)]
        doubts += [f"{note} That may be why a check failed." for note in left_out[:1]]
    if lateness.unknown:
        doubts.append(lateness.note)
    if accepted:
        doubts = []
    doubts += [f"“{title}” has not been marked by hand yet." for title in unmarked]
    if doubts:
        return "needs-review", tuple(doubts)
    return ("graded" if outcome.attempted else "not-attempted"), ()


def _reasons(checks: Sequence[CheckScore], verdict: Verdict) -> list[str]:
    failures = (each.result.failure for each in checks if each.verdict == verdict)
    return list(dict.fromkeys(failure.message for failure in failures if failure))


# The criterion of the finding that says how far short of a real attempt the work falls.
WORK_DONE = "work"
_SHORT_BUT_REAL = Fraction(1, 3)


def score_style(
    settings: LabSettings,
    findings: Sequence[Finding],
    checks: Sequence[CheckScore],
    possible: Fraction,
) -> tuple[tuple[Tally, ...], tuple[FindingScore, ...]]:
    """Give each style criterion its points, and each finding what it cost."""
    criteria = {name: each for name, each in settings.style.criteria().items() if each[1]}
    if not (criteria and settings.split.style):
        return (), ()
    total_weight = sum(weight for _, weight in criteria.values())
    tallies, scored, granted = [], [], Fraction(1)
    for shortfall in (each for each in findings if each.criterion == WORK_DONE):
        granted = _granted(shortfall, checks)
        if granted < 1:
            scored.append(FindingScore(shortfall, possible * (1 - granted)))
    for name, (title, weight) in criteria.items():
        points = possible * weight / total_weight
        shares = _shares(settings.style, [each for each in findings if each.criterion == name])
        loss = sum(share for _, share in shares)
        scale = points * granted / max(loss, 1)  # a criterion can't lose more than it has
        scored += [FindingScore(finding, share * scale) for finding, share in shares]
        tallies.append(Tally(name, title, points * granted - loss * scale, points))
    scored.sort(key=lambda each: (each.finding.file, each.finding.line))
    return tuple(tallies), tuple(scored)


def _granted(shortfall: Finding, checks: Sequence[CheckScore]) -> Fraction:
    """Work out the share of style that short work can earn.

    Right work may be as short as it likes. One pass counts for less, since a constant gets some by
    luck. Work that does not build is given the same benefit, since no test could speak for it.
    """
    share = 1 - Fraction(shortfall.affected, shortfall.out_of)
    passed = {
        each.result.check.id: each.verdict == "passed"
        for each in checks
        if each.result.check.reaches
    }
    builds = passed.pop(BUILD_CHECK, True)
    if passed and all(passed.values()):
        return Fraction(1)
    may_be_right = any(passed.values()) or not builds
    return Fraction(1) if may_be_right and share >= _SHORT_BUT_REAL else share


def _shares(style: Style, findings: Sequence[Finding]) -> list[tuple[Finding, Fraction]]:
    """Work out the share of its criterion that each finding costs."""
    by_rule: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        by_rule[finding.rule, finding.code].append(finding)
    shares = []
    for (name, code), found in by_rule.items():
        rule = style.rule(found[0].criterion, name, code)
        extents = [Fraction(each.affected, max(1, each.out_of)) for each in found]
        extent = sum(extents)
        unit = min(rule.cap, rule.weight * extent) / 100 / extent if extent else Fraction(0)
        shares += [(each, unit * part) for each, part in zip(found, extents, strict=True)]
    return shares
