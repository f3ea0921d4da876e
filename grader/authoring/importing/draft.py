"""This lays out an imported lab: what students get, what stays hidden, and the rubric's entry."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from grader.authoring.diagnostics import listed
from grader.authoring.importing.command import Plan
from grader.authoring.importing.folder import CourseFolder, starter_of
from grader.authoring.importing.request import Request
from grader.authoring.new import Addition, Draft, title_of
from grader.authoring.solutions import stub_file
from grader.core.text import decode
from grader.engine.suites.folder import own_test_files
from grader.kit.lab import Lab
from grader.languages import HOST_LANGUAGE, language, language_of
from grader.languages.suites.importing import IN_TESTS_FOLDER, Assignment, Proposal


@dataclass(frozen=True)
class Stubs:
    files: dict[str, bytes]
    made: list[str]  # by the grader, from a solution without marked regions


def stubs_for(found: CourseFolder, assignment: Assignment, language_id: str) -> Stubs:
    """Give a stub of each file that students write.

    A starter that is the solution itself is no stub.
    """
    importer = language(language_id).import_support
    course = (n for n in assignment.files if n not in assignment.written and language_of(n))
    used = {word for name in course for word in re.findall(r"\w+", assignment.text(name))}
    starters = {name: starter_of(found, name) for name in assignment.written}
    has_starter = any(
        s is not None and s.split() != found.files[n].split() for n, s in starters.items()
    )
    files, made = {}, []
    for name, starter in starters.items():
        is_own = language_of(name, headers=True) is not None
        if has_starter and starter is not None:
            text = importer.handed_out(name, decode(starter))
            files[name] = starter if text == decode(starter) else text.encode()
        elif (marked := stub_file(name, assignment.files[name])) is not None:
            files[name] = marked.encode()
        elif not has_starter or name == assignment.written[0]:
            files[name] = (
                importer.stub(name, assignment.text(name), used).encode() if is_own else b""
            )
            made.append(name)
    return Stubs(files, made)


class LabDraft:
    """This is one way of making the lab.

    The proof may change its suites and limits, and try again.
    """

    def __init__(
        self,
        request: Request,
        found: CourseFolder,
        assignment: Assignment,
        language_id: str,
        plan: Plan,
        stubs: Stubs,
    ) -> None:
        self._request, self._found, self.assignment = request, found, assignment
        self.language, self.plan, self.stubs = language_id, plan, stubs
        self._importer = language(language_id).import_support
        self.proposals = dict(_named(plan.proposals))
        self.suites = {name: dict(each.suite) for name, each in self.proposals.items()}
        self.limits: dict[str, Any] = {}
        self.scoring: dict[str, Any] = {"points": 100, "public": 0}
        self._tests = [name for suite in self.suites.values() for name in suite.get("tests", ())]
        self._language_settings = self._settings_of_language()
        self.given = self._given()
        self.sets_apart = True  # the tests that the course hands out, as a public suite

    def _settings_of_language(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for each in dict.fromkeys([HOST_LANGUAGE, self.language]):
            importer = language(each).import_support
            settings |= importer.settings(self.assignment, self._tests, self.plan.trace)
        if all(each["runner"] == "pytest" for each in self.suites.values()):  # which brings it
            settings["packages"] = [each for each in settings["packages"] if each != "pytest"]
        return settings

    def _given(self) -> list[str]:
        """List what students get: the course's starter, and whatever else their own files need."""
        files, written = self.assignment.files, self.assignment.written
        needed = self._importer.needed(self.assignment)
        written_in = language(self.language)
        sources = (name for name in (*written, *needed) if language_of(name, headers=True))
        code = " ".join(written_in.code_in(name, files[name]) for name in sources)
        data = [
            name
            for name in files
            if not language_of(name, headers=True)
            and not IN_TESTS_FOLDER.search(name)
            and re.search(rf"""["'/(]{re.escape(posixpath.basename(name))}["')]""", code)
        ]
        in_starter = [name for name in files if self._is_in_starter(name)]
        given = dict.fromkeys([*needed, *data, *in_starter])
        return [name for name in given if name not in written and name not in self._tests]

    def _is_in_starter(self, name: str) -> bool:
        return self._found.starter.get(name) == self.assignment.files[name]

    def files(self) -> Draft:
        files, written, suites = self.assignment.files, self.assignment.written, self._all_suites()
        everything = dict(files)
        for each in self.proposals.values():
            everything |= each.added
        handed_out = set(self.given)
        handed_out |= {name for name in self._tests if self._is_in_starter(name)}
        for name, suite in suites.items():
            if suite.get("public") and not self.proposals.get(name, Proposal({})).handed_out:
                handed_out |= {*suite.get("tests", ()), *suite.get("files", ())}
        if self._request.public == ():
            handed_out |= everything.keys()
        elif self._request.public:
            handed_out |= set(filter(self._importer.is_harness, everything))
        template = {name: everything[name] for name in sorted(handed_out - {*written})}
        reference = {name: data for name, data in everything.items() if name not in template}
        for each in self.proposals.values():
            template |= each.handed_out
        names = listed([f"`{name}`" for name in written])
        readme = f"Fill in {names}, and run `grader check` to try your work.\n".encode()
        return Draft(
            reference, template | self.stubs.files | {"README.md": self._found.readme or readme}
        )

    def _all_suites(self) -> dict[str, dict[str, Any]]:
        suites: dict[str, dict[str, Any]] = {}
        for name, suite in self.suites.items():
            tests = suite.get("tests", ())
            public = [each for each in tests if self._is_in_starter(each)]
            hidden = [each for each in tests if each not in public]
            if self._request.public == ():
                suites[name] = suite | {"public": True}
            elif public and self.sets_apart and (self.proposals[name].is_separable or not hidden):
                given = [
                    each
                    for each in suite.get("files", ())
                    if each in self.given or self._importer.is_harness(each)
                ]
                suites[f"public-{name}" if hidden else name] = suite | {
                    "tests": public,
                    "files": given,
                    "public": True,
                }
                if hidden:
                    suites[name] = suite | {"tests": hidden}
            else:
                suites[name] = dict(suite)
        return suites

    def addition(self) -> tuple[Addition, Lab]:
        """Give the lab as it would be added. The course's files are never tests for this grader."""
        draft, suites = self.files(), self._all_suites()
        for attempt in range(2):
            addition = Addition(self._request.rubric, self._request.lab_id, self._settings(suites))
            lab = replace(addition.lab, reference=draft.reference, template=draft.template)
            strays = [] if attempt else own_test_files(lab)
            for name in _shortest(strays, self.assignment):
                is_handed_out = not any(f"{n}/".startswith(f"{name}/") for n in lab.reference)
                fitting = (s for s in suites.values() if is_handed_out or not s.get("public"))
                suite = next(fitting, None)
                if suite is None:
                    suite = next(iter(suites.values()))
                    suite.pop("public")
                suite["files"] = [*suite.get("files", ()), name]
        return addition, lab

    def _settings(self, suites: Mapping[str, Any]) -> dict[str, Any]:
        main, *also = self.assignment.written
        criteria: dict[str, Any] = {
            "works": {"title": "Does it work?", "public": self.scoring["public"]}
        }
        by_hand = sum(each.by_hand for each in self.proposals.values())
        if by_hand:
            points = int(by_hand) if by_hand == int(by_hand) else by_hand
            criteria["answers"] = {"title": "Written answers", "by_hand": True, "points": points}
        settings = {
            "title": title_of(self._request.lab_id),
            "points": self.scoring["points"],
            "split": {"correctness": 100},
            "criteria": criteria,
            "languages": {self.language: {"file": main, "also": also, **self._language_settings}},
            "support": self.given,
            "limits": self.limits,
            "suites": suites,
        }
        return _without_blanks(settings)


def _named(proposals: list[Proposal]) -> Iterator[tuple[str, Proposal]]:
    taken: set[str] = set()
    for each in proposals:
        start = re.sub(r"^[^A-Za-z]+", "", each.name)[:50] or "tests"
        names = (start, *(f"{start}-{number}" for number in range(2, len(proposals) + 2)))
        name = next(name for name in names if name not in taken)
        taken.add(name)
        yield name, each


def _shortest(names: list[str], assignment: Assignment) -> list[str]:
    """Name a folder in place of its files, if it holds no code that would then be built."""

    def whole(name: str) -> str:
        folder = posixpath.dirname(name)
        inside = (each for each in assignment.files if each.startswith(f"{folder}/"))
        return (
            folder
            if folder and not any(language_of(each, headers=True) for each in inside)
            else name
        )

    return list(dict.fromkeys(map(whole, names)))


def _without_blanks(settings: Mapping[str, Any]) -> dict[str, Any]:
    inner = {k: _without_blanks(v) if isinstance(v, Mapping) else v for k, v in settings.items()}
    kept = {k: v for k, v in inner.items() if v or (k == "weight" and v == 0)}
    return {k: list(v) if isinstance(v, tuple) else v for k, v in kept.items()}
