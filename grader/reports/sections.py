"""The list of all checks, under the headings of the rubric."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from grader.kit.lab import Lab
from grader.reports.problems import CheckView


@dataclass(frozen=True)
class Section:
    title: str
    checks: tuple[CheckView, ...]  # those whose titles may be shown
    untitled: int
    untitled_passed: int


def check_sections(lab: Lab, checks: Iterable[CheckView]) -> list[Section]:
    parts, criteria = lab.settings.parts, lab.settings.criteria
    cells: dict[tuple[str, str], list[CheckView]] = {
        (part, criterion): [] for part in parts for criterion in criteria
    }
    for check in checks:
        cells.setdefault((check.part, check.criterion), []).append(check)
    sections = []
    for (part, criterion), members in cells.items():
        if not members:
            continue
        title = (criteria[criterion].title or criterion) if criterion in criteria else "Basics"
        if len(parts) > 1 and part in parts:
            title = f"{parts[part].title or part} · {title}"
        untitled = [check.verdict == "passed" for check in members if not check.titled]
        titled = tuple(check for check in members if check.titled)
        sections.append(Section(title, titled, len(untitled), sum(untitled)))
    return sections
