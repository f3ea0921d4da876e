"""This is what a suite's runner is given, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields

from grader.core.model import Failure, Files
from grader.kit.lab import Lab
from grader.kit.schema import Suite, lies_in
from grader.languages.base import Work
from grader.sandbox.job import Runner

MAX_TESTS = 5000
LEAKS = "no leaks"  # the name of the check that `no_leaks` adds
NEEDS_A_USER = "It asks for input, or ends the program, as soon as it is loaded."  # for staff
WHOLE_SUITE = ""  # the scope that holds every test


@dataclass(frozen=True)
class WordedFailure(Failure):
    """This is a failure that can also be told without a word that came from the process."""

    own_message: str = ""
    own_remedy: str = ""


def worded(failure: Failure, message: str | None = None, remedy: str | None = None) -> Failure:
    """Vouch for a message and a remedy as the grader's own words. By default, the failure's."""
    given = {each.name: getattr(failure, each.name) for each in fields(Failure)}
    return WordedFailure(
        **given,
        own_message=failure.message if message is None else message,
        own_remedy=failure.remedy if remedy is None else remedy,
    )


@dataclass(frozen=True)
class TestReport:
    """This says how one test went.

    A handout stores the reference's, so new fields need defaults.
    """

    name: str
    group: str = ""  # the file or class that was loaded for it
    scopes: Sequence[str] = ()  # what else lies around it, and may fail in set-up or tear-down
    title: str = ""
    line: int = 0
    failure: Failure | None = None
    skipped: bool = False
    expected_to_fail: bool = False  # it failed, and the runner was content with that
    skipped_parts: int = 0  # subtests
    weight: float | None = None  # this and the next three are the test's own say
    score: float | None = None
    visibility: str = ""
    hide: str = ""  # what to say in place of its failure
    suspect: bool = False  # it passed a comparison that the work's own code decided
    holds: Sequence[str] = ()  # for LEAKS: `memory` or `files`, if the work kept any to the end
    seconds: float = 0.0
    slept: float = 0.0
    delayed: float = 0.0  # seconds for which it waited for a busy machine
    allowed: float = 0.0  # seconds, by a time limit of the test's own
    printed: str = ""  # only kept where it may hold verdicts
    only_exits: bool = False  # it is a program, whose runner knows only its exit code


@dataclass
class SuiteRun:
    reports: dict[str, TestReport] = field(default_factory=dict)
    # Both by scope. The first fails the tests that did not report, and the second all of them.
    broken: dict[str, Failure] = field(default_factory=dict)
    failed_around: dict[str, Failure] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)  # why the verdicts can't be trusted; for staff
    notes: list[Failure] = field(default_factory=list)  # faults that ended no test
    refusals: set[str] = field(default_factory=set)  # what the sandbox would not allow
    ending: str = ""  # how the runner itself ended, which must be as for the reference
    gave_up: bool = False  # not every test could be tried
    has_too_many: bool = False
    loading_seconds: float = 0.0


@dataclass(frozen=True)
class SuiteTask:
    """This is one program, and the tests to run on it."""

    lab: Lab
    settings: Suite
    work: Work  # its `data` is only what the course has no file for, and the lab's support
    tests: Files
    files: Files  # what else the suite lists
    others: Files = field(default_factory=dict)  # the rest of the course's folder
    known: Mapping[str, TestReport] = field(default_factory=dict)  # from the reference's run
    by_student: bool = False  # the tests are the student's, and the program is the staff's
    until_failure: bool = False

    @property
    def course(self) -> Files:
        """Give the course's files, as they are laid over the work."""
        return {**self.others, **self.files, **self.tests}

    @property
    def hidden(self) -> set[str]:
        """Give the names of the files in this run that students were not given."""
        if self.by_student:
            staff = {each.name: each.text.encode(errors="replace") for each in self.work.sources}
            staff |= self.files
        else:
            staff = dict(self.course)
        if self.settings.public:
            return set()
        return {name for name, data in staff.items() if self.lab.template.get(name) != data}


class SuiteRunner(ABC):
    def libraries(self, lab: Lab, settings: Suite) -> str:
        """Give the versions of what it needs. Raises ToolchainMissing."""
        return ""

    def ignores(self, name: str) -> bool:
        """Say whether a file of the student's would change how the tests are run."""
        return False

    @abstractmethod
    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        """Run the tests. Raises Fault if the student's code does not compile."""


@dataclass(frozen=True)
class Framework:
    """This is something that suites may need and a machine may lack, for `grader doctor`."""

    title: str
    package: str  # Debian's
    is_installed: Callable[[], bool]


@dataclass(frozen=True)
class Tools:
    """This is what a course's own commands need in order to build and run a language."""

    readable: tuple[str, ...] = ()
    path: tuple[str, ...] = ()  # folders for the front of PATH
    env: Mapping[str, str] = field(default_factory=dict)


class Suites:
    """This is a language's part in suites. Each language overrides what applies to it."""

    runners: Mapping[str, SuiteRunner] = {}
    # Its runners can also test a program in another language, by starting it.
    tests_any_language: Sequence[str] = ()

    def frameworks(self, lab: Lab | None) -> Sequence[Framework]:
        """List what the lab's suites need installed, or without a lab, all that any could."""
        return ()

    def tools(self, lab: Lab, runner: Runner) -> Tools:
        return Tools()

    def placed(self, lab: Lab, work: Work) -> Work:
        """Undo what an editor did to the work that would keep the course's tests from it."""
        return work

    def concealed(self, name: str, content: bytes) -> bytes:
        """Give a file that runs as this one does, and does not hold its source."""
        return content

    def try_alone(self, lab: Lab, work: Work, runner: Runner, *, loads: bool) -> SuiteRun:
        """Build the work with no hidden file at hand, and with `loads` run its top level too.

        Raises Fault if it does not compile. What goes wrong in loading is in the run's `notes`.
        """
        return SuiteRun()

    def only_tests(self, name: str, text: str, dropped: Sequence[TestReport]) -> str | None:
        """Cut these tests out of a file. None if that can't be done in this language."""
        return None


def files_of_suite(lab: Lab, settings: Suite, paths: Sequence[str]) -> Files:
    """Give the files that these paths name. A hidden suite may use the template's too."""
    files = lab.template if settings.public else {**lab.shared, **lab.template, **lab.reference}
    return {name: data for name, data in sorted(files.items()) if lies_in(name, paths)}
