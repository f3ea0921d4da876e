"""What a suite's runner is given, and what it gives back."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from grader.core.model import Failure, Files
from grader.kit.lab import Lab
from grader.kit.suite_schema import Suite, lies_in
from grader.languages.base import Work
from grader.sandbox.job import Runner

MAX_TESTS = 5000
LEAKS = "no leaks"  # the name of the check that `no_leaks` adds
# The name of a file with a solution that the tests compare the student's with.
STAFFS_ANSWER = re.compile(
    r"(?:^|[/_])(?:ref|reference|sol|soln|solutions?|oracle)(?:_[^/]*)?\.\w+$"
    r"|(?:^|/)(?:Ref|Reference|Solution|Staff)[A-Z]\w*\.\w+$|[a-z](?:Solution|Reference)\.\w+$"
)


@dataclass(frozen=True)
class TestReport:
    name: str
    group: str = ""  # its file or class
    title: str = ""
    line: int = 0
    failure: Failure | None = None
    skipped: bool = False
    weight: float | None = None  # this and the next three are the test's own say
    score: float | None = None
    visibility: str = ""
    hide: str = ""  # what to say in place of its failure
    suspect: bool = False  # it passed a comparison with something that equals anything
    seconds: float = 0.0
    slept: float = 0.0
    printed: str = ""  # only kept where nothing else tells how the test went


@dataclass
class SuiteRun:
    reports: dict[str, TestReport] = field(default_factory=dict)
    broken: dict[str, Failure] = field(default_factory=dict)  # by group; "" is the whole suite
    doubts: list[str] = field(default_factory=list)  # signs that the verdicts can't be trusted
    notes: list[Failure] = field(default_factory=list)  # faults that ended no test
    gave_up: bool = False  # after too many timeouts
    loading_seconds: float = 0.0


@dataclass(frozen=True)
class SuiteTask:
    """One program, and the tests to run on it."""

    lab: Lab
    settings: Suite
    work: Work
    tests: Files
    files: Files  # what else the tests need
    known: Mapping[str, TestReport] = field(default_factory=dict)  # from the reference's run
    by_student: bool = False  # the tests are the student's, and the program is the staff's
    until_failure: bool = False

    @property
    def secrets(self) -> Files:
        """The source that students must not see."""
        if self.settings.public:
            return {}
        if self.by_student:
            return {each.name: each.text.encode() for each in self.work.sources}
        answers = {n: data for n, data in self.files.items() if STAFFS_ANSWER.search(n)}
        hidden = {**self.tests, **answers}
        return {n: data for n, data in hidden.items() if self.lab.template.get(n) != data}


@dataclass(frozen=True)
class Assignment:
    """What a language makes of a folder with a solution and its tests."""

    suites: dict[str, dict[str, Any]]  # as the rubric has them
    programs: Sequence[str]  # the solution's files, the main one first
    language_settings: dict[str, Any] = field(default_factory=dict)
    support: Sequence[str] = ()
    notes: Sequence[str] = ()
    is_separable: bool = False  # any of a suite's files of tests can be run without the others


class SuiteRunner(ABC):
    def libraries(self, lab: Lab, settings: Suite) -> str:
        """The versions of what it needs. Raises ToolchainMissing."""
        return ""

    def ignores(self, name: str) -> bool:
        """Whether a file of the student's would change how the tests are run."""
        return False

    @abstractmethod
    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        """Raises Fault if the student's code does not compile."""


@dataclass(frozen=True)
class Framework:
    """Something that suites may need and a machine may lack, for `grader doctor`."""

    title: str
    package: str  # Debian's
    is_installed: Callable[[], bool]


@dataclass(frozen=True)
class Suites:
    """A language's part in suites."""

    runners: Mapping[str, SuiteRunner]
    # From a folder's files, with the solution in place, and the names known to be the solution's.
    recognise: Callable[[Files, Sequence[str]], Assignment | None] = lambda files, programs: None
    # From a solution's name and text, and the words that its tests use.
    stub: Callable[[str, str, Set[str]], str] = lambda name, text, used: ""
    frameworks: Callable[[Lab | None], Sequence[Framework]] = lambda lab: ()  # None: all known


def files_of_suite(lab: Lab, settings: Suite, paths: Sequence[str]) -> Files:
    """A hidden suite may use the files of the template too."""
    files = lab.template if settings.public else {**lab.shared, **lab.template, **lab.reference}
    return {name: data for name, data in sorted(files.items()) if lies_in(name, paths)}
