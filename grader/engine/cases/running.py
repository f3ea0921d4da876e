"""This puts a program through a case, as a pytest item. The reference gives what is left out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import pytest

from grader.core.errors import KitError
from grader.core.model import Failure
from grader.core.text import clip, decode_output, nearest
from grader.engine.api.driver import Driver, Exchange, Run
from grader.engine.api.failures import AssertFailure, Comparison, awaited
from grader.engine.api.fixtures import FixturePlugin, ProgramProxy
from grader.engine.api.options import MARKER, Options
from grader.engine.api.values import FromStudent, Member, MissingName, Remote, show
from grader.engine.cases import schema
from grader.engine.cases.matching import Matcher
from grader.engine.cases.reading import Entry, Value, lab_cases
from grader.engine.cases.schema import Case, Step, blanks, given
from grader.kit.signature import ValueType
from grader.languages.base import Fault


class CaseItem(pytest.Item):
    def __init__(self, *, entry: Entry, fixtures: FixturePlugin, **named: Any) -> None:
        super().__init__(**named)
        self.entry, self._fixtures = entry, fixtures
        self.has_blanks = any(blanks(entry.case))
        options = given(entry.case, Options) | {"title": entry.title}
        self.add_marker(getattr(pytest.mark, MARKER)(**options))

    def whole_case(self) -> Case:
        """Give a case with its blanks filled in.

        The reference is asked once, and its answer serves the whole class.
        """
        if not self.has_blanks:
            return self.entry.case
        answers = self._fixtures.answers
        if self.nodeid not in answers:
            if self._fixtures.reference_language() is None:
                raise KitError(self._without_reference())
            answers[self.nodeid] = answered(self.entry, self._fixtures.reference())
        case: Case = answers[self.nodeid]
        return case

    def runtest(self) -> None:
        assert self._fixtures.student is not None
        reference = self._fixtures.reference if self._fixtures.reference_language() else None
        judge(self.entry, self.whole_case(), self._fixtures.student, reference)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.entry.line - 1, self.name

    def _without_reference(self) -> str:
        place = f"{self.entry.path}:{self.entry.line}: this case does not say what it expects"
        if (lab := self._fixtures.lab).reference:
            return f"{place}, and reference/{lab.folder}/ has no solution. Add either."
        return (
            f"{place}. If it is your own, write that down. If it is the course's, work in the zip "
            "that staff make with `grader handout`, where it is filled in."
        )


class _CaseFile(pytest.File):
    def __init__(self, *, entries: list[Entry], fixtures: FixturePlugin, **named: Any) -> None:
        super().__init__(**named)
        self._entries, self._fixtures = entries, fixtures

    def collect(self) -> Iterator[CaseItem]:
        for entry in self._entries:
            yield CaseItem.from_parent(self, name=entry.name, entry=entry, fixtures=self._fixtures)


class CasePlugin:
    """This plugin collects cases. Raises KitError if a case file has mistakes."""

    def __init__(self, fixtures: FixturePlugin, hidden: Path, template: Path) -> None:
        self._fixtures = fixtures
        self._entries: dict[Path, list[Entry]] = {}
        for entry in lab_cases(fixtures.lab):
            path = (template if entry.public else hidden) / entry.path
            self._entries.setdefault(path, []).append(entry)
        self._folders = {folder for path in self._entries for folder in path.parents}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Collect every folder of cases.

        pytest would pass over a folder with a name such as `build`.
        """
        return False if collection_path in self._folders else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if file_path not in self._entries:
            return None
        entries = self._entries[file_path]
        return _CaseFile.from_parent(
            parent, path=file_path, entries=entries, fixtures=self._fixtures
        )


class NoAnswer(Exception):
    """The reference gives nothing that this case could expect."""


def judge(
    entry: Entry, case: Case, student: Driver, reference: Callable[[], Driver] | None
) -> None:
    """Raise unless the student's program does what `case`, which has no blanks, expects."""
    matcher = Matcher(case, decode_output(entry.typed))
    if not case.plan:
        run = _run(entry, student)
        _judge_run(case, run, entry, matcher)
        if case.compare == "contains" and case.output and entry.typed:
            _insist_on_answer(case.output, run, entry, matcher, student, reference)
        return
    scope = _scope(entry, student)
    for step in case.plan:
        expected = _expected(step, student)
        result = _perform(step, scope, expected)
        if expected:
            _judge_result(expected[0], result, matcher)
        if step.output is not None:
            _judge_text("Your code printed", step.output, student.printed, matcher)


def answered(entry: Entry, reference: Driver) -> Case:
    """Give the case with its blanks filled in."""
    case, wanted = entry.case, blanks(entry.case)
    if case.compare == "pattern":
        raise NoAnswer("a pattern can't come from the reference. Write it down.")
    if not case.plan:
        return case.model_copy(update=_from_run(case, wanted[0], _run(entry, reference)))
    reference.refresh()
    scope = _scope(entry, reference)
    answers = []
    for step, keys in zip(case.plan, wanted, strict=True):
        try:
            result = _perform(step, scope)
        except (Exception, SystemExit) as error:
            if not isinstance(error, FromStudent) or isinstance(error, MissingName):
                raise
            name = type(error).__name__
            raise NoAnswer(
                f"the reference raises {name} ({clip(error.text, 100)}). "
                f"If that is meant, add `raises: {name}`."
            ) from None
        if "*" in keys and result is None and scope.changed_argument and not reference.printed:
            raise NoAnswer(
                "the reference changes its argument and returns nothing, so a function that does "
                "nothing would pass. Name the argument and end with it, as in "
                '`steps: ["items = [2, 1]", order(items), items]`.'
            )
        answers.append(_from_call(keys, result, reference.printed))
    if not case.steps:
        return case.model_copy(update=answers[0])
    steps = (step.model_copy(update=new) for step, new in zip(case.steps, answers, strict=True))
    return case.model_copy(update={"steps": tuple(steps)})


def _from_run(case: Case, keys: set[str], run: Run) -> dict[str, Any]:
    if lacking := sorted(case.writes.keys() - run.files.keys()):
        raise NoAnswer(f"the reference writes no {lacking[0]}.")
    made = dict.fromkeys(sorted(run.files)) if "*" in keys else case.writes
    found = {
        "output": str(run.stdout),
        "stderr": str(run.stderr),
        "exit": str(run.code),
        "writes": {n: str(run.files[n]) if text is None else text for n, text in made.items()},
    }
    if "*" in keys:
        keys = {"output", "writes"} if made else {"output"}
    if run.code and "exit" not in case.model_fields_set:
        keys = keys | {"exit"}
    return {key: found[key] for key in keys}


def _from_call(keys: set[str], result: Any, printed: str) -> dict[str, Any]:
    if "*" in keys:
        keys = {"output"} if result is None and printed.strip() else {"returns"}
    if "returns" in keys:
        try:
            result = schema.literal(repr(result))  # a copy, which later calls can't change
        except ValueError:
            raise NoAnswer(
                f"the reference gives {show(result)}, which is not a plain value. End the case "
                "with a call or an attribute that gives one."
            ) from None
    found = {"returns": Value(result), "output": printed}
    return {key: found[key] for key in keys}


def _run(entry: Entry, driver: Driver) -> Run:
    return ProgramProxy(driver).run(entry.typed, entry.case.args, entry.files)


def _scope(entry: Entry, driver: Driver) -> schema.Scope:
    subject = ProgramProxy(driver)
    if entry.files:
        subject.give(entry.files)
    if entry.typed:
        subject.feed(decode_output(entry.typed))
    return schema.Scope(subject.module, lambda value: isinstance(value, Remote))


def _perform(step: Step, scope: schema.Scope, returns: Sequence[Any] = ()) -> Any:
    """Perform a step. Only the last statement of a step may raise what the step expects."""
    *earlier, last = schema.parse_call(step.call)
    for statement in earlier:
        scope.perform(statement)
    expected = f"raises {step.raises}"
    awaited[:] = [(schema.last_name(step.call), value) for value in returns]
    try:
        result = scope.perform(last)
    except (Exception, SystemExit) as error:
        if not step.raises or not isinstance(error, FromStudent) or isinstance(error, MissingName):
            raise
        if step.raises in (kind.__name__ for kind in type(error).__mro__):
            return None
        error.failure = replace(error.failure, expected=expected)
        raise
    awaited.clear()
    if step.raises:
        _fail(f"Your code should raise {step.raises} here.", expected=expected, actual=show(result))
    return result


def _judge_result(expected: Any, result: Any, matcher: Matcher) -> None:
    if isinstance(result, Member):
        _fail(f"`{result.__name__}` should be a value, not a function.", expected=show(expected))
    if not matcher.values_agree(expected, result):
        raise AssertFailure("", Comparison("==", result, expected))


def _expected(step: Step, student: Driver) -> tuple[Any, ...]:
    """Give the value to return, if there is one. Where the rubric declares text, `1.10` is text."""
    if step.returns is None:
        return ()
    name, text = schema.last_name(step.call), step.returns.written
    is_text = any(s.name == name and s.returns == ValueType("str") for s in student.lab.signatures)
    return (text if is_text and text not in (None, "None", "null") else step.returns.value,)


def _judge_run(case: Case, run: Run, entry: Entry, matcher: Matcher) -> None:
    if case.output is not None:
        _judge_text("Your program printed", case.output, run.stdout, matcher)
    if case.stderr is not None:
        _judge_text("On standard error, your program printed", case.stderr, run.stderr, matcher)
    unchanged = {name: decode_output(data) for name, data in entry.files.items()}
    for name, text in case.writes.items():
        content = run.files.get(name, unchanged.get(name))
        if content is None:
            guess = nearest(name, run.files)
            remedy = f"It wrote `{guess}`. Every letter of the name counts." if guess else ""
            _fail(f"Your program should write the file `{name}`.", remedy=remedy)
        _judge_text(f"The file `{name}` holds", text or "", content, matcher)
    wanted = case.exit or "0"
    if wanted not in ("any", str(run.code)) and not (wanted == "nonzero" and run.code):
        _fail(
            "Your program ended with another exit code than expected.",
            expected="anything but 0" if wanted == "nonzero" else wanted,
            actual=str(run.code),
            remedy="The exit code is what `main` returns, or what is given to `exit`.",
        )


def _insist_on_answer(
    expected: str,
    run: Run,
    entry: Entry,
    matcher: Matcher,
    student: Driver,
    reference: Callable[[], Driver] | None,
) -> None:
    """Fail a program that gave no answer.

    Text in a prompt is no answer, unless the reference has it only in a prompt too.
    """
    whole = {line.strip() for line in run.stdout.split("\n")}
    lines = [line for line in map(str.strip, expected.split("\n")) if line and line not in whole]
    answers = without_prompts(run.stdout, entry, student) if lines else ""
    lines = [line for line in lines if matcher.text_fault(line, answers) is not None]
    if lines and reference:
        proper = without_prompts(_run(entry, reference()).stdout, entry, reference())
        lines = [line for line in lines if matcher.text_fault(line, proper) is None]
    elif lines:  # on a student's machine, only a number is surely not meant as a prompt
        lines = [line for line in lines if not any(map(str.isalpha, line))]
    if lines:
        _fail(
            f"Your program printed `{clip(lines[0], 160)}` only in a prompt, not as its answer.",
            expected=expected,
            actual=str(run.stdout),
            is_text=True,
            remedy="Work the answer out from the input, and print it after reading.",
        )


def _judge_text(subject: str, expected: str, actual: str, matcher: Matcher) -> None:
    remark = matcher.text_fault(expected, actual)
    if remark is not None:
        message = f"{subject} something else than expected. {remark}".strip()
        wanted, found = matcher.in_view(expected, str(actual))
        _fail(message, expected=wanted, actual=found, is_text=True)


def _fail(message: str, **details: Any) -> NoReturn:
    raise Fault(Failure("wrong", message, **details))


_MOST_ASKS = 50
_ASKS = re.compile(r"(?i)[^\W\d].*[:?>]\W*$|\b(?:enter|type|input|choose|guess)\b")


def without_prompts(output: str, entry: Entry, driver: Driver) -> str:
    """Give `output`, less what is said before any input is read and the question before each later
    line.

    The program is run once more, with its input typed a line at a time, to see where it waits.
    """
    program, meter = driver.built(), replace(driver.meter, cpu=0.0, slept=0.0, waited=0.0)
    lines = entry.typed.decode(errors="replace").splitlines(keepends=True)[:_MOST_ASKS]
    kept = []
    with program.start(entry.case.args, entry.files, meter, sanitize=False, dialogue=True) as job:
        exchange = Exchange(program, job, meter)
        for turn, line in enumerate(lines):
            said = exchange.listen()
            if job.exit is not None:
                break
            before, found, rest = output.partition(said or "\0")
            if found:
                answer, _, last = said.rstrip().rpartition("\n")
                kept += [before, "" if turn == 0 else answer if _ASKS.search(last) else said]
                output = rest
            exchange.type(line if line.endswith("\n") else f"{line}\n")
    return "\n".join([*kept, output])
