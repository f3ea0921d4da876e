"""From pytest items to the fixed list of a lab's checks."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest
from pydantic import ValidationError

from grader.core.errors import KitError
from grader.core.model import BUILD_CHECK, Check
from grader.engine.cases.items import CaseItem
from grader.engine.cases.reading import NOT_TESTS, natural_order
from grader.engine.options import MARKER, Options
from grader.kit.lab import Lab
from grader.kit.schema import BUILD_CRITERION
from grader.kit.scoring import STRUCTURE_PREFIX
from grader.kit.yaml_file import suggest
from grader.languages import all_languages


@dataclass(frozen=True)
class Test:
    check: Check
    item: pytest.Item
    languages: tuple[str, ...]
    sanitize: bool
    place: str

    def applies_to(self, language: str) -> bool:
        return not self.languages or language in self.languages

    @property
    def needs_reference(self) -> bool:
        if isinstance(self.item, CaseItem):
            return self.item.has_blanks
        return "reference" in getattr(self.item, "fixturenames", ())


def not_tests(lab: Lab) -> list[str]:
    """Programs are never imported as tests, even under a name such as speed_test.py."""
    programs = (name for each in lab.languages.values() for name in each.files)
    return [*NOT_TESTS, *programs, *lab.suite_paths]


def build_check(lab: Lab) -> Check:
    criterion = lab.settings.criteria.get(BUILD_CRITERION)
    title = "The code loads and has what the lab asks for" if lab.signatures else "The code builds"
    return Check(
        BUILD_CHECK, title, lab.first_part, BUILD_CRITERION if criterion else "", public=True
    )


def structure_checks(lab: Lab, language: str) -> Iterator[Check]:
    for name, rule in lab.settings.structure.items():
        if not rule.languages or language in rule.languages:
            yield Check(
                f"{STRUCTURE_PREFIX}{name}",
                rule.title,
                rule.part or lab.first_part,
                rule.criterion or lab.default_criterion,
                rule.weight,
                rule.hint,
                reveal="example",  # the rule is in the students' own rubric
                reaches=bool(rule.type or rule.function),
            )


def describe(
    items: Sequence[pytest.Item], lab: Lab, root: Path, template: Path, whole: bool = True
) -> list[Test]:
    """Each item as a test, after those that it depends on. Raises all mistakes at once.

    Unless the items are the `whole` lab's, one may depend on a test that is not among them.
    """
    mistakes: list[str] = []
    tests: list[Test] = []
    items = _inputs_by_number([item for item in items if not _is_left_out(item)])
    names = Counter(item.name for item in items)
    family_sizes = Counter(_family(item) for item in items)
    numbers: Counter[str] = Counter()
    for item in items:
        place = f"{item.path.relative_to(root).as_posix()}:{(item.location[1] or 0) + 1}"
        options = _options(item, lab, place, mistakes)
        public = item.path.is_relative_to(template)
        numbers[_family(item)] += 1
        title = _title(item, options, numbers[_family(item)], family_sizes[_family(item)])
        check_id = item.name
        if names[item.name] > 1 and (public or any(t.check.id == check_id for t in tests)):
            check_id = item.nodeid.partition("/")[2].partition("/")[2] or item.nodeid
            check_id = f"public/{check_id}" if public else check_id
        criterion = options.criterion or lab.default_criterion
        check = Check(
            check_id,
            title,
            options.part or lab.first_part,
            criterion,
            options.weight,
            options.hint,
            public,
            options.after,
            options.reveal,
        )
        sanitize = criterion == "bugs" if options.sanitize is None else options.sanitize
        tests.append(Test(check, item, options.languages, sanitize, place))
    unknown = mistakes if whole else []
    ordered = _in_order([_with_dependencies(test, tests, lab, unknown) for test in tests], mistakes)
    if mistakes:
        raise KitError("\n".join(dict.fromkeys(mistakes)))
    return ordered


def _is_left_out(item: pytest.Item) -> bool:
    """Skipped by a decorator, and so for every student alike."""
    owners = (getattr(item, "cls", None), getattr(item, "obj", None))
    if any(getattr(owner, "__unittest_skip__", False) for owner in owners):
        return True
    skipping = item.config.pluginmanager.get_plugin("skipping")
    assert skipping is not None
    try:
        skipping.pytest_runtest_setup(item)
    except pytest.skip.Exception:
        return True
    except (pytest.fail.Exception, TypeError):
        pass  # a faulty condition, or `xfail(run=False)`, which running the test reports
    return False


def _inputs_by_number(items: list[pytest.Item]) -> list[pytest.Item]:
    """pytest takes 10.in before 2.in."""
    runs = groupby(items, lambda item: isinstance(item, CaseItem) and item.path.parent)
    return [
        item
        for folder, run in runs
        for item in (sorted(run, key=lambda item: natural_order(item.path.name)) if folder else run)
    ]


def _family(item: pytest.Item) -> str:
    return item.nodeid.partition("[")[0]


def _options(item: pytest.Item, lab: Lab, place: str, mistakes: list[str]) -> Options:
    given: dict[str, Any] = {}
    for marker in reversed(list(item.iter_markers(MARKER))):
        given |= dict(zip(["title"], marker.args, strict=False)) | dict(marker.kwargs)
    try:
        options = Options(**given)
    except ValidationError as invalid:
        for error in invalid.errors():
            key = str(error["loc"][0])
            cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if error["type"] == "extra_forbidden":
                cause = f"is not an option of a check. {suggest(key, list(Options.model_fields))}"
            mistakes.append(f"{place}: `{key}` {cause}")
        return Options()
    automatic = [name for name, each in lab.settings.criteria.items() if not each.by_hand]
    named = [("part", options.part, list(lab.settings.parts))]
    named += [("criterion", options.criterion, automatic)]
    named += [("language", each, list(all_languages())) for each in options.languages]
    for noun, name, valid in named:
        if name and name not in valid:
            mistakes.append(f"{place}: the lab has no {noun} `{name}`. {suggest(name, valid)}")
    return options


def _title(item: pytest.Item, options: Options, number: int, of: int) -> str:
    """Parameters may be hidden inputs, so they appear only where the title asks for them."""
    if isinstance(item, CaseItem):
        return options.title
    function = getattr(item, "function", None)
    summary = (
        " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split()) if function else ""
    )
    name = item.name.partition("[")[0].removeprefix("test").strip("_").replace("_", " ")
    title = plain = options.title or summary.rstrip(".") or name.capitalize() or item.name
    callspec = getattr(item, "callspec", None)
    for key, value in callspec.params.items() if callspec else ():
        title = title.replace(f"{{{key}}}", str(value)) if f"{{{key}}}" in title else title
    own_title = callspec and any(
        m.name == MARKER and (m.args or "title" in m.kwargs) for m in callspec.marks
    )
    return title if of == 1 or title != plain or own_title else f"{title} ({number} of {of})"


def _with_dependencies(test: Test, tests: Sequence[Test], lab: Lab, mistakes: list[str]) -> Test:
    """`after` names test functions; a parametrized one stands for all of its checks."""
    after: list[str] = []
    for name in test.check.after:
        found = [t for t in tests if name in (t.item.name, t.item.name.partition("[")[0])]
        found = [t for t in found if t.item.path == test.item.path] or found
        if name.removeprefix(STRUCTURE_PREFIX) in lab.settings.structure:
            after.append(STRUCTURE_PREFIX + name.removeprefix(STRUCTURE_PREFIX))
        elif not found and name != BUILD_CHECK:
            valid = sorted({t.item.name.partition("[")[0] for t in tests})
            mistakes.append(f"{test.place}: there is no test `{name}`. {suggest(name, valid)}")
        after += [each.check.id for each in found]
    return replace(test, check=replace(test.check, after=tuple(after)))


def _in_order(tests: Sequence[Test], mistakes: list[str]) -> list[Test]:
    ids = {test.check.id for test in tests}
    ordered: dict[str, Test] = {}
    waiting = list(tests)
    while waiting:
        before, stuck = len(ordered), []
        for test in waiting:
            if all(name in ordered or name not in ids for name in test.check.after):
                ordered[test.check.id] = test
            else:
                stuck.append(test)
        waiting = stuck
        if len(ordered) == before:
            mistakes.append(f"{waiting[0].place}: `after` goes round in a circle. Take one out.")
            break
    return list(ordered.values())
