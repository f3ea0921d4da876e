"""What students are told about how a lab is marked, from the rubric alone."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ruamel.yaml import YAML

from grader.analysis.style import enabled_rules
from grader.analysis.style.guide import guide_of
from grader.core.model import BUILD_CHECK, Check, CheckResult, Outcome, Submission
from grader.core.text import decode, plural
from grader.engine.cases.reading import lab_cases
from grader.engine.style import enough_steps
from grader.kit.lab import Lab
from grader.kit.schema import BUILD_CRITERION, FORMAT
from grader.kit.scoring import score
from grader.languages import language

_STAFF_ONLY = {"seed", "portal"}
_HIDDEN_OF_SUITES = ("checks", "leave_out", "must_fail", "hint")


@dataclass(frozen=True)
class Row:
    title: str
    points: Fraction
    by_hand: bool = False


@dataclass(frozen=True)
class PartTable:
    title: str
    points: Fraction
    extra_credit: bool
    rows: tuple[Row, ...]


def marking_tables(lab: Lab) -> list[PartTable]:
    """Each part's criteria with their points, as `grader check` counts them."""
    criterion = BUILD_CRITERION if BUILD_CRITERION in lab.settings.criteria else ""
    builds = CheckResult(Check(BUILD_CHECK, "", lab.first_part, criterion, public=True), "passed")
    promised = score(lab, Submission(""), Outcome(checks=(builds,)), public_only=True)
    style = [each for each in lab.settings.style.criteria().values() if each[1]]
    style_weight = sum(weight for _, weight in style)
    tables = []
    for part in promised.parts:
        style_points = lab.shared_points(part.id) * lab.settings.split.style / 100
        rows = [Row(each.title, each.possible, each.by_hand) for each in part.criteria]
        rows += [Row(title, style_points * weight / style_weight) for title, weight in style]
        counted = tuple(row for row in rows if row.points)
        tables.append(PartTable(part.title, part.points, part.extra_credit, counted))
    return tables


def style_rules(lab: Lab) -> list[str]:
    """What the style points are given for, since a lab's README seldom says."""
    style = lab.settings.style
    guides = [each for name in lab.languages if (each := guide_of(language(name).syntax))]
    if not guides or not lab.settings.split.style:
        return []
    sentences = {
        ("indentation", "depth"): f"Indent by {plural(style.indentation.spaces, 'space')} a level.",
        ("indentation", "tabs"): "Use no tabs.",
        ("comments", "header"): "Begin each file with a comment.",
        ("comments", "functions"): "Give each function a comment of your own.",
    }
    for guide in guides:
        for asked in enabled_rules(guide, style):
            sentences["guide", asked.key] = asked.asks.format(guide=style.guide)
    weights = style.criteria()
    found = []
    for (criterion, name), sentence in sentences.items():
        rule = style.rule(criterion, name)
        if weights[criterion][1] and rule.enabled and rule.weight and rule.cap:
            found.append(sentence)
    if found and style.earned_on_work:
        found.append(
            "Style is earned on work done: a file with next to no code earns little of it."
        )
    return found


def students_rubric(lab: Lab) -> bytes:
    """A rubric for this lab alone, written afresh so that no comment of the staff's is in it."""
    settings = lab.settings.model_dump(mode="json", exclude_unset=True, exclude=_STAFF_ONLY)
    settings["weights"] = {
        name: weight
        for name, weight in settings.get("weights", {}).items()
        if _is_public(lab, name)
    }
    for suite in settings.get("suites", {}).values():
        for key in _HIDDEN_OF_SUITES if suite.get("subject") or not suite.get("public") else ():
            suite.pop(key, None)
    if lab.settings.style.earned_on_work:  # students have no reference to measure
        settings.setdefault("style", {})["enough_steps"] = enough_steps(lab)
    rubric: dict[str, Any] = {"format": FORMAT, "audience": "students", "course": lab.course}
    rubric["labs"] = {lab.id: {key: value for key, value in settings.items() if value != {}}}
    yaml, stream = YAML(pure=True), io.BytesIO()
    stream.write(b"# How this lab is marked. `grader check` reads it; staff use their own copy.\n")
    yaml.dump(rubric, stream)
    return stream.getvalue()


def _is_public(lab: Lab, check_name: str) -> bool:
    family = check_name.rpartition("::")[2].partition("[")[0]
    if any(family == entry.name.partition("[")[0] for entry in lab_cases(lab.public())):
        return True
    defined = re.compile(rf"\bdef {re.escape(family)}\(")
    return any(
        defined.search(decode(data)) for name, data in lab.template.items() if name.endswith(".py")
    )
