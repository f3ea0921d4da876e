"""From style findings to points."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from grader.core.model import BUILD_CHECK, CheckScore, Finding, FindingScore, Tally
from grader.kit.schema import LabSettings
from grader.kit.style_schema import Style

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
