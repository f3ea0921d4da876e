"""This is one lab as a self-contained value: its settings and its files."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from grader.core.disk import digest
from grader.core.model import Files
from grader.kit.schema import BUILD_CRITERION, LabSettings, LanguageSettings, lies_in
from grader.kit.signature import Signature, parse_signature

# Settings that only scoring and reports read: changing one reruns no student code.
_SCORING_ONLY = set("title split reveal portal deadline weights parts criteria mend".split())


@dataclass(frozen=True)
class Lab:
    id: str
    course: str
    settings: LabSettings  # with the rubric's defaults merged in
    reference: Files  # reference/<folder>/; empty on a student's machine
    template: Files  # student_template/<folder>/
    shared: Files  # what lies in reference/ and is no lab's, such as a conftest.py or common/
    slip_days: int = 0  # each student's, for the whole term

    @property
    def folder(self) -> str:
        return folder_name(self.id)

    @property
    def title(self) -> str:
        return self.settings.title or self.id

    @property
    def out_of(self) -> Fraction:
        parts = self.settings.parts.values()
        return sum((part.points for part in parts if not part.extra_credit), Fraction(0))

    @property
    def first_part(self) -> str:
        return next(iter(self.settings.parts))

    def shared_points(self, part: str) -> Fraction:
        """Give what `split` divides: a part's points, less those set aside for marking by hand."""
        criteria = self.settings.criteria.values()
        aside = (each.points or 0 for each in criteria if (each.part or self.first_part) == part)
        return self.settings.parts[part].points - sum(aside)

    @property
    def default_criterion(self) -> str:
        """Say where a check that names no criterion counts."""
        automatic = [name for name, each in self.settings.criteria.items() if not each.by_hand]
        return next((name for name in automatic if name != BUILD_CRITERION), "".join(automatic[:1]))

    @property
    def languages(self) -> dict[str, LanguageSettings]:
        return {str(name): settings for name, settings in self.settings.languages.items()}

    @cached_property
    def signatures(self) -> tuple[Signature, ...]:
        return tuple(parse_signature(text) for text in self.settings.functions)

    @cached_property
    def support(self) -> Files:
        """Give the template's files that lie beside the student's own when the code runs."""
        return {n: data for n, data in self.template.items() if lies_in(n, self.settings.support)}

    @cached_property
    def suite_paths(self) -> tuple[str, ...]:
        """Give the files and folders that belong to suites, and so to no other test or program."""
        programs = {name for each in self.languages.values() for name in each.files}
        return tuple(
            path
            for each in self.settings.suites.values()
            for path in (*each.tests, *each.files, *each.subject, *filter(None, [each.bugs]))
            if path not in programs
        )

    def public(self) -> Lab:
        """Give the lab as a student has it."""
        return replace(self, reference={}, shared={})

    @cached_property
    def fingerprint(self) -> str:
        """Give a digest that changes whenever an outcome could: with the tests, limits or style
        rules.
        """
        settings = self.settings.model_dump(mode="json", exclude=_SCORING_ONLY)
        settings["style"] = _without_weights(settings["style"])
        settings["structure"] = _without_weights(settings["structure"])
        names = [self.id, list(self.settings.parts), list(self.settings.criteria)]
        files = [digest(self.reference), digest(self.template), digest(self.shared)]
        content = [settings, names, self.default_criterion, files]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def folder_name(lab_id: str) -> str:
    return lab_id.replace("-", "_")


def _without_weights(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        key: _without_weights(value)
        for key, value in settings.items()
        if isinstance(value, dict) or key not in ("weight", "cap")
    }
