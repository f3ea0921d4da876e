"""This hands out single tests of a hidden suite, as a public suite of their own.

The copy earns no points: the hidden run still decides, so no mark moves.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from grader.core.errors import KitError
from grader.core.text import decode
from grader.engine.suites import folder
from grader.engine.suites.staff_tests import StaffSuite
from grader.kit.lab import Lab
from grader.kit.schema import lies_in
from grader.languages import language, language_of
from grader.languages.suites.base import LEAKS, TestReport
from grader.languages.suites.runners import language_of_suite


def with_public_tests(lab: Lab, hidden: StaffSuite) -> tuple[Lab, str]:
    """Give the lab with the new suite in it, and that suite's name."""
    settings, name = hidden.settings, f"{hidden.name}-public"
    chosen = _chosen(hidden)
    files = dict(_trimmed_files(lab, hidden, chosen))
    given = tuple(path for path in settings.files if any(lies_in(n, [path]) for n in lab.template))
    described = {"title", "hint"}
    changes = {
        "public": True,
        "tests": tuple(files),
        "files": given,
        "weight": Fraction(0),
        "visibility": "",
        "no_leaks": False,
        "leave_out": (),
        "checks": {
            pattern: each.model_construct(**each.model_dump(include=described, exclude_unset=True))
            for pattern, each in settings.checks.items()
            if each.public
        },
    }
    public = settings.model_copy(update=changes)
    suites = {**lab.settings.suites, name: public}
    changed = lab.settings.model_copy(update={"suites": suites})
    return replace(lab, settings=changed, template={**lab.template, **files}), name


def insist_on_the_chosen(hidden: StaffSuite, public: StaffSuite) -> None:
    """Refuse a public copy in which there is any test but those that were chosen."""
    if len(public.reference.reports) > len(_chosen(hidden)):
        raise KitError(
            f"The public tests of the suite `{hidden.name}` can't be cut apart from the others. "
            "Move them into a file of their own."
        )


def _chosen(hidden: StaffSuite) -> list[TestReport]:
    chosen = [
        report
        for name, report in hidden.known.items()
        if hidden.settings.options_of(name).public and name != LEAKS
    ]
    if not chosen:
        raise KitError(
            f"rubric.yaml: the suite `{hidden.name}` has no test of the name that is `public`. "
            f"It has, for one, `{next(iter(hidden.known))}`."
        )
    return chosen


def _trimmed_files(
    lab: Lab, hidden: StaffSuite, chosen: list[TestReport]
) -> Iterator[tuple[str, bytes]]:
    reports = [each for each in hidden.reference.reports.values() if each.name != LEAKS]
    for name, content in folder.listed_files(lab, hidden.name, hidden.settings.tests).items():
        inside = [each for each in reports if _lies_in(each, name)]
        dropped = [each for each in inside if each not in chosen]
        if len(dropped) == len(inside):
            continue
        text: str | None = decode(content)
        if dropped:
            support = (
                language_of(name) or language(language_of_suite(lab, hidden.name))
            ).suite_support
            text = support.only_tests(name, decode(content), dropped)
        if text is None or any(name in each.files for each in lab.languages.values()):
            raise KitError(
                f"reference/{lab.folder}/{name} holds both public and hidden tests, which can't be "
                "cut apart for this runner. Move the public ones into a file of their own."
            )
        yield name, text.encode()


def _lies_in(report: TestReport, file: str) -> bool:
    """Say whether a group lies in a file.

    A group is a file, as its runner spells it, or a class that is named after its file.
    """
    stem = posixpath.splitext(posixpath.basename(file))[0]
    is_file = f"/{file}".endswith(f"/{posixpath.normpath(report.group)}")
    return is_file or report.group.rpartition(".")[2] == stem
