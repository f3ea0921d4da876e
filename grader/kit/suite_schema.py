"""The rubric's `suites`: a course's own tests, for its own runner."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from grader.core.model import Reveal
from grader.kit.fields import Amount, FileName, FileNames, LanguageId, Section, Words, lower_case

Command = Annotated[
    Words, BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given)
]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"is no regular expression: {error}") from None
    return text


Pattern = Annotated[str, Field(max_length=1000), AfterValidator(_pattern)]


class SuiteCheck(Section):
    """What is left out comes from the suite, then from the test itself."""

    title: str = ""
    hint: str = ""
    weight: Amount | None = None
    part: str = ""
    criterion: str = ""
    reveal: Annotated[Reveal | None, BeforeValidator(lower_case)] = None
    public: bool = Field(False, description="Students get a copy of this test.")


class Suite(SuiteCheck):
    runner: Annotated[str, BeforeValidator(lower_case)] = Field(
        description="pytest, unittest, doctest, ok, nbgrader, junit, unity, catch2, googletest, "
        "asserts, node, steps, tap or junit-xml."
    )
    tests: FileNames = Field((), description="The files or folders that hold the tests.")
    files: FileNames = Field((), description="Other files or folders that the tests need.")
    public: bool = Field(False, description="It lies in student_template/, not in reference/.")
    visibility: Literal["", "visible", "after_due_date", "after_published", "hidden"] = Field(
        "", description="As on Gradescope, for the tests that do not set their own."
    )
    language: LanguageId | None = Field(None, description="Needed in a lab of several languages.")
    checks: dict[str, SuiteCheck] = Field({}, description="By a test's name; `*` is any text.")
    leave_out: Words = Field((), description="Names of tests that do not count; `*` is any text.")
    args: Command = Field((), description="For pytest, the JVM or the test program.")
    folder: FileName | None = Field(None, description="Python: where the runner is started.")
    steps: Words = Field((), description="For the runner `steps`: shell commands, in order.")
    pass_line: Pattern = Field("", description="A printed line that says that a check passed.")
    fail_line: Pattern = Field("", description="A printed line that says that a check failed.")
    at_least: float = Field(
        0, ge=0, description="The points, or else the number, of the reference's printed lines."
    )
    output: Literal["same", "any"] = Field(
        "same", description="`any` if a test program's exit code says all there is to say."
    )
    build: Command = Field((), description="C and C++: a command such as `make tests`.")
    program: FileName | None = Field(None, description="The test program that `build` makes.")
    sanitize: bool = Field(False, description="C and C++: a misuse of memory fails its test.")
    no_leaks: bool = Field(False, description="C and C++: adds a check that nothing leaks.")
    command: Command = Field((), description="tap and junit-xml: what runs the tests.")
    results: FileName | None = Field(None, description="Where `command` writes, if not to stdout.")
    only: Command = Field((), description="A command that runs the one test `{name}`.")
    must_fail: Words = Field((), description="Tests planted to fail. A pass means review.")
    runtime: Words = Field((), description="Folders outside /usr that `command` must read.")
    subject: FileNames = Field((), description="The right program, if students write the tests.")
    bugs: FileName | None = Field(None, description="A folder of wrong versions of `subject`.")
    mutants: int = Field(0, ge=0, le=100, description="How many mutants of `subject` count.")

    @model_validator(mode="after")
    def _complete(self) -> Suite:
        if self.subject and not (self.bugs or self.mutants):
            raise ValueError("has `subject`, so it needs `bugs` or `mutants` to be caught")
        if self.subject and self.tests:
            raise ValueError("has `subject`, so the students write the tests. Take out `tests`")
        if (self.runner == "steps") != bool(self.steps):
            raise ValueError("needs both `runner: steps` and `steps`, or neither")
        if not self.subject and (self.bugs or self.mutants or not (self.tests or self.steps)):
            raise ValueError("needs `tests`, or `subject` if students write the tests")
        if bool(self.build) != bool(self.program):
            raise ValueError("needs both `build` and `program`, or neither")
        return self

    @property
    def has_public_tests(self) -> bool:
        """Say whether it is a hidden suite, of which students get single tests."""
        return not self.public and any(each.public for each in self.checks.values())

    def options_of(self, name: str) -> SuiteCheck:
        """Of several patterns that fit a test, the later one counts."""
        given: dict[str, Any] = {}
        for options in (self, *(v for k, v in self.checks.items() if is_named(name, [k]))):
            given |= {
                key: getattr(options, key)
                for key in options.model_fields_set & SuiteCheck.model_fields.keys()
                if key != "title" or options is not self
            }
        return SuiteCheck.model_construct(**given)


def is_named(name: str, patterns: Iterable[str]) -> bool:
    """A test may be named without its file, its class or its parameters."""
    family = name.partition("[")[0]
    starts = [0, *(n + 1 for n, sign in enumerate(family) if sign in ".:/")]
    spellings = [each[n:] for each in (name, family) for n in starts]
    return any(fnmatchcase(s, p.replace("[", "[[]")) for p in patterns for s in spellings)


def lies_in(name: str, paths: Iterable[str]) -> bool:
    return any(name == each or name.startswith(f"{each}/") for each in paths)
