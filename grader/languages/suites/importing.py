"""This is what `grader new --from` asks of a language."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from grader.core.model import Files
from grader.core.text import decode

IN_TESTS_FOLDER = re.compile(r"(?i)(?:^|/)(?:unit_?)?tests?/")
_PRINTS_FAILURE = re.compile(
    r"(?i)(?:print|puts|cout|cerr|console\.)[^\n;]*[\"'][^\n]*(?:fail|wrong|incorrect)"
)


@dataclass(frozen=True)
class Assignment:
    """This is a course's folder with the solution in place, and each file's owner known."""

    files: Files
    written: Sequence[str]  # by students, the main one first
    starter: Files  # what the course hands out, if it says

    def text(self, name: str) -> str:
        return decode(self.files[name])

    def find(self, word: str, folder: str = "") -> str | None:
        """Give the file that a word of a command names, when that is run in `folder`."""
        name = posixpath.normpath(posixpath.join(folder, word))
        return name if name in self.files else None


@dataclass(frozen=True)
class Call:
    """This is one simple command that the course's own command has run."""

    words: Sequence[str]
    folder: str = ""  # within the course's


@dataclass(frozen=True)
class Trace:
    """This is what else is known of the course's own command."""

    builds: Sequence[Call]  # of compilers
    lines: Sequence[str]  # its steps, as it was given
    is_given: bool  # by the course, and not made up by `usual_command`
    printed: str
    # Runs a command plainly in a copy of the folder. Gives its exit code and what it printed.
    run: Callable[[Sequence[str], str], tuple[int, str]]
    own_steps: Sequence[str] = ()  # that stay the course's, with the scripts that they start


@dataclass
class Proposal:
    """This is a suite for the rubric, and what comes with it."""

    suite: dict[str, Any]
    name: str = "tests"
    count: int | None = None  # of the tests that the course's runner has, where it says
    variants: list[dict[str, Any]] = field(default_factory=list)  # to try if the solution fails
    handed_out: dict[str, bytes] = field(default_factory=dict)  # versions for students
    added: dict[str, bytes] = field(default_factory=dict)  # from outside the folder
    points: float | None = None  # that the tests give in all, if not the sum of their checks'
    by_hand: float = 0.0  # points that the course gives by hand
    is_one_program: bool = False  # whose runner knows only its exit code
    printed: str = ""  # by such a program for the solution, in which there may be verdicts
    is_separable: bool = False  # any of its files of tests can be run without the others
    sees_more: bool = False  # the course's command does not fail whenever a test does


class Importer:
    """Each language overrides what applies to it. Without any, the course's steps are the suite."""

    programs: Sequence[str] = ()  # that start its runners, and are looked for inside scripts

    def converted(self, files: Files) -> Files:
        """Turn an author's master copy into the files that it stands for."""
        return files

    def stated_files(self, files: Files) -> list[str]:
        """List the files that students write, where the course's own settings name them."""
        return []

    def candidates(self, files: Files, own: Sequence[str]) -> list[str]:
        """Of the language's `own` files, list those that are neither tests nor a framework."""
        return [name for name in own if not IN_TESTS_FOLDER.search(name)]

    def test_files(self, assignment: Assignment) -> list[str]:
        """List what looks like tests, so that any that no step runs can be named."""
        return []

    def usual_command(self, assignment: Assignment, trace: Trace) -> str | None:
        """Give the command that evidently runs these tests."""
        return None

    def other_forms(self, command: str) -> list[str]:
        """List what to try if the solution fails a command that `usual_command` gave."""
        return []

    def plain_form(self, command: str) -> str:
        """Give the command as it can be run with nobody there and no network."""
        return command

    def suites_without_command(self, assignment: Assignment) -> list[Proposal]:
        """Propose suites for a format that says by itself how it is run."""
        return []

    def suites_for(self, assignment: Assignment, call: Call, trace: Trace) -> list[Proposal] | None:
        """Propose suites for a command that starts a runner of ours, or else give None."""
        return None

    def joined(self, proposals: list[Proposal]) -> list[Proposal]:
        """Make one suite of those that would each build the same tests."""
        return proposals

    def needed(self, assignment: Assignment) -> list[str]:
        """List the course's code without which the students' files can't be built or loaded."""
        return []

    def is_harness(self, name: str) -> bool:
        """Say whether a file is needed to run tests and holds none, as a framework does."""
        return False

    def settings(
        self, assignment: Assignment, tests: Sequence[str], trace: Trace
    ) -> dict[str, Any]:
        """Give the language's keys for the rubric, such as `packages`."""
        return {}

    def stub(self, name: str, text: str, used: Set[str]) -> str:
        """Give a solution's file without what it does. The tests use the words in `used`."""
        return "\n"

    def handed_out(self, name: str, text: str, solution: str = "") -> str:
        """Take out of a stub what its format keeps from students, and answers of `solution`'s."""
        return text


def prints_verdicts(code: str) -> bool:
    """Say whether tests may print a failure in place of asserting. The import's proof decides."""
    return bool(_PRINTS_FAILURE.search(code))
