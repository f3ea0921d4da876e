"""`grader new --from`: a lab from an assignment that passes its own tests."""

from __future__ import annotations

import math
import posixpath
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from grader.authoring.course_folder import read_course_folder
from grader.authoring.diagnostics import described, listed
from grader.authoring.new import Addition, Draft, title_of
from grader.authoring.regions import has_marks, stub_of
from grader.core.errors import KitError, UsageError
from grader.core.model import Check
from grader.core.text import decode, plural
from grader.engine import pipeline
from grader.engine.pool import Pool
from grader.engine.suites import StaffSuite
from grader.kit.lab import Lab
from grader.kit.schema import Limits
from grader.languages import all_languages, language, language_of
from grader.languages.suites.base import Assignment, SuiteRun

_ROOM = 5  # a student's code may take this many times what the solution does
_TRIAL_LIMITS = {"cpu_seconds": 60, "check_seconds": 120, "sleep_seconds": 60, "build_seconds": 300}
_ROOMY = {"memory_mb": 2048, "output_kb": 16384, "disk_mb": 256, "files": 5000, "processes": 1024}
_ROOMY["build_memory_mb"] = 4096
_OF_OTHER_TOOLS = re.compile(
    r"(?i)(?:^|/)(?:CMakeLists\.txt|(?:build|settings)\.gradle.*|pom\.xml|makefile|requirements.*\.txt|Pipfile.*"
    r"|pyproject\.toml|setup\.\w+|run_autograder|package-lock\.json|LICENSE.*|.*\.(?:sh|md|zip|jar|pdf|tex))$"
)


@dataclass(frozen=True)
class _Tried:
    runs: Mapping[str, SuiteRun]
    checks: Sequence[Check]
    seconds: float


class Import:
    def __init__(
        self,
        folder: Path,
        solution: Path | None,
        stub: Path | None,
        languages: Sequence[str],
        public: bool,
    ) -> None:
        self._folder, self._public = read_course_folder(folder, solution, stub), public
        found = {
            name: each
            for name in languages or all_languages()
            if (
                each := language(name).suite_support.recognise(
                    self._folder.files, self._folder.programs
                )
            )
        }
        if len(found) > 1:
            raise UsageError(
                f"{folder} has tests in {listed(list(found))}. Choose with --language."
            )
        if not found:
            raise UsageError(
                f"{folder} has no solution with tests for pytest, unittest, doctest, JUnit, Unity, "
                "Catch2, GoogleTest, node or a `main` of asserts. If the solution lies elsewhere, "
                "add "
                "--solution. For another runner, write a suite with a `command` in rubric.yaml."
            )
        self._language, self._found = found.popitem()
        self.notes = [*self._folder.notes, *self._found.notes]
        self._suites = {name: dict(each) for name, each in self._found.suites.items()}
        self._support = list(self._found.support)
        self._place_other_files(self._found)
        if self._found.is_separable and not public:
            self._set_apart_public_tests()
        self._draft = self._files()

    def add(self, rubric: Path | None, lab_id: str) -> tuple[Addition, Draft]:
        """Runs the tests first, and raises rather than add a lab whose solution fails them."""
        limits: dict[str, Any] = dict(_TRIAL_LIMITS)
        with Pool(1) as pool:
            for more in ({}, _ROOMY):
                limits |= more
                lab = Addition(rubric, lab_id, self._settings(lab_id, limits)).lab
                lab = replace(lab, reference=self._draft.reference, template=self._draft.template)
                try:
                    tried = pool.submit(_try, lab).result()
                    problem = "\n".join(_failures(tried))
                except KitError as error:
                    problem = str(error)
                if not problem:
                    break
        if problem:
            raise UsageError(
                f"The solution does not pass its tests here, so nothing was added.\n{problem}"
            )
        limits = {key: value for key, value in limits.items() if key in _ROOMY} | _time_limits(
            tried
        )
        settings = self._settings(lab_id, limits)
        total = sum(check.weight for check in tried.checks)
        if 0 < (public := sum(check.weight for check in tried.checks if check.public)) < total:
            settings["criteria"]["works"]["public"] = round(float(100 * public / total), 4)
        if any(r.weight is not None for run in tried.runs.values() for r in run.reports.values()):
            settings["points"] = int(total) if total == int(total) else float(total)
            for suite in settings["suites"].values():
                suite.setdefault("visibility", "visible")  # as on Gradescope
        notes = (*self._choices(settings, tried), *self.notes)
        return Addition(rubric, lab_id, settings), replace(self._draft, notes=notes)

    def _place_other_files(self, found: Assignment) -> None:
        """Data that the solution names is given to students. The rest goes with the tests."""
        files = self._folder.files
        used = {*found.programs, *self._support}
        used |= {
            name for each in self._suites.values() for name in (*each["tests"], *each["files"])
        }
        code = " ".join(decode(files[name]) for name in found.programs)
        tests = " ".join(
            decode(files[name]) for each in self._suites.values() for name in each["tests"]
        )
        unused = []
        for name in sorted(files.keys() - used):
            is_named = posixpath.basename(name) in f"{code} {tests}"
            if not is_named and (language_of(name) or _OF_OTHER_TOOLS.search(name)):
                unused.append(name)
            elif (
                posixpath.basename(name) in code
                or name.startswith("src/main/")
                or self._folder.stub.get(name) == files[name]
            ):
                self._support.append(name)
            else:
                for each in self._suites.values():
                    each["files"] = [*each["files"], name]
        if unused:
            self.notes.append(f"Left out, as the tests do not use them: {listed(unused)}.")

    def _set_apart_public_tests(self) -> None:
        """Those that the course hands out with its stub stay public."""
        files, stub = self._folder.files, self._folder.stub
        handed_out = {name for name in files if stub.get(name) == files[name]}
        for name, suite in list(self._suites.items()):
            public = [each for each in suite["tests"] if each in handed_out]
            hidden = [each for each in suite["tests"] if each not in handed_out]
            if public and not suite.get("public") and handed_out.issuperset(suite["files"]):
                own_name = f"public-{name}" if hidden else name
                self._suites[own_name] = suite | {"tests": public, "public": True}
                if hidden:
                    suite |= {"tests": hidden, "files": [*suite["files"], *public]}

    def _files(self) -> Draft:
        files, programs = self._folder.files, self._found.programs
        reference = {name: files[name] for name in programs}
        template = {name: files[name] for name in self._support} | dict(self._stubs())
        for each in self._suites.values():
            each["public"] = each.get("public") or self._public
            home = template if each["public"] else reference
            home |= {n: files[n] for n in (*each["tests"], *each["files"]) if n not in programs}
        for name in reference.keys() & template.keys() - {*programs}:
            del reference[name]
        given = listed([f"`{name}`" for name in programs])
        readme = f"Fill in {given}, and run `grader check` to try your work.\n".encode()
        return Draft(reference, template | {"README.md": self._folder.readme or readme})

    def _stubs(self) -> Iterator[tuple[str, bytes]]:
        files, given, programs = self._folder.files, self._folder.stub, self._found.programs
        users = {n for each in self._suites.values() for n in (*each["tests"], *each["files"])}
        users = {*filter(language_of, (*users, *self._support))} - {*programs}
        used = set(re.findall(r"\w+", " ".join(decode(files[name]) for name in users)))
        by_name = {posixpath.basename(name): data for name, data in given.items()}
        if len(given) == 1 and by_name.keys().isdisjoint(map(posixpath.basename, programs)):
            by_name = {posixpath.basename(programs[0]): next(iter(given.values()))}
        written = []
        for name in programs:
            stub, text = given.get(name, by_name.get(posixpath.basename(name))), decode(files[name])
            if stub is not None:
                yield name, stub
            elif not given or name == programs[0]:
                written.append(name)
                make = language(self._language).suite_support.stub
                yield (
                    name,
                    (stub_of(name, text) if has_marks(text) else make(name, text, used)).encode(),
                )
        if written:
            self.notes.append(f"Wrote a stub of {listed(written)}. See that it gives nothing away.")

    def _settings(self, lab_id: str, limits: Mapping[str, Any]) -> dict[str, Any]:
        main, *also = self._found.programs
        is_public = all(each["public"] for each in self._suites.values())
        return _without_blanks(
            {
                "title": title_of(lab_id),
                "points": 100,
                "split": {"correctness": 100},
                "criteria": {"works": {"title": "Does it work?", "public": 100 * is_public}},
                "languages": {
                    self._language: {"file": main, "also": also, **self._found.language_settings}
                },
                "support": self._support,
                "limits": limits,
                "suites": self._suites,
            }
        )

    def _choices(self, settings: Mapping[str, Any], tried: _Tried) -> Iterator[str]:
        yield f"Students write {listed(self._found.programs)}, in {language(self._language).title}."
        if packages := self._found.language_settings.get("packages"):
            yield f"They may import {listed(packages)}."
        if self._support:
            yield f"They are given {listed(self._support)}."
        for name, each in self._suites.items():
            reports = tried.runs[name].reports.values()
            count = plural(sum(not report.skipped for report in reports), "test")
            how = (
                f"{each['runner']}, built by `{each['build']}`"
                if each.get("build")
                else each["runner"]
            )
            kind = "public" if each["public"] else "hidden"
            yield f"The solution passes {count} in {listed(each['tests'])} ({kind}, {how})."
            handed_out = [n for n in each["tests"] if n in self._folder.stub]
            if handed_out and not each["public"] and each["runner"] != "doctest":
                yield f"The stub's {listed(handed_out)} is hidden too. `--public` hands tests out."
            if skipped := [report.name for report in reports if report.skipped]:
                yield f"Skipped by the tests themselves, and so no checks: {listed(skipped)}."
        yield f"The lab is worth {settings['points']} points for tests. `split` adds style."


def _try(lab: Lab) -> _Tried:
    began = time.monotonic()
    suites = [StaffSuite(lab, name, pipeline.current().runner) for name in lab.settings.suites]
    checks = [check for each in suites for check in each.checks]
    return _Tried({each.name: each.reference for each in suites}, checks, time.monotonic() - began)


def _failures(tried: _Tried) -> Iterator[str]:
    reports = [each for run in tried.runs.values() for each in run.reports.values()]
    failed = [(each.name, each.failure) for each in reports if each.failure and not each.skipped]
    for name, failure in failed[:5]:
        yield f"{name}: {described(failure)}"
    if failed[5:]:
        yield f"… and {len(failed) - 5:,} more."


def _time_limits(tried: _Tried) -> dict[str, int]:
    """Only those that the defaults would make tight."""
    reports = [each for run in tried.runs.values() for each in run.reports.values()]
    slowest = max(each.seconds for each in reports)
    loading = max(run.loading_seconds for run in tried.runs.values())
    built = tried.seconds - loading - sum(each.seconds for each in reports)
    needed = {
        "cpu_seconds": _ROOM * slowest,
        "check_seconds": _ROOM * max(slowest, loading),
        "sleep_seconds": _ROOM * max(each.slept for each in reports),
        "build_seconds": built,
    }
    usual = Limits()
    return {key: math.ceil(value) for key, value in needed.items() if value > getattr(usual, key)}


def _without_blanks(settings: Mapping[str, Any]) -> dict[str, Any]:
    inner = {k: _without_blanks(v) if isinstance(v, Mapping) else v for k, v in settings.items()}
    return {k: list(v) if isinstance(v, tuple) else v for k, v in inner.items() if v}
