"""Putting a program through one case, and asking the reference for what a case leaves out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from grader.core.model import Failure
from grader.core.text import clip, decode_output, nearest
from grader.engine.asserts import AssertFailure, Comparison, awaited
from grader.engine.cases import calls
from grader.engine.cases.document import Value
from grader.engine.cases.matching import Matcher
from grader.engine.cases.prompts import without_prompts
from grader.engine.cases.reading import Entry
from grader.engine.cases.schema import Case, Step, blanks
from grader.engine.driver import Driver
from grader.engine.programs import Run
from grader.engine.proxy import ProgramProxy
from grader.engine.remote import FromStudent, Member, MissingName, Remote
from grader.engine.values import show
from grader.kit.signature import ValueType
from grader.languages.base import Fault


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
    """The case with its blanks filled in."""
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
            result = calls.literal(repr(result))  # a copy, which later calls can't change
        except ValueError:
            raise NoAnswer(
                f"the reference gives {show(result)}, which is not a plain value. End the case "
                "with a call or an attribute that gives one."
            ) from None
    found = {"returns": Value(result), "output": printed}
    return {key: found[key] for key in keys}


def _run(entry: Entry, driver: Driver) -> Run:
    return ProgramProxy(driver).run(entry.typed, entry.case.args, entry.files)


def _scope(entry: Entry, driver: Driver) -> calls.Scope:
    subject = ProgramProxy(driver)
    if entry.files:
        subject.give(entry.files)
    if entry.typed:
        subject.feed(decode_output(entry.typed))
    return calls.Scope(subject.module, lambda value: isinstance(value, Remote))


def _perform(step: Step, scope: calls.Scope, returns: Sequence[Any] = ()) -> Any:
    """Only the last statement of a step may raise what the step expects."""
    *earlier, last = calls.parse(step.call)
    for statement in earlier:
        scope.perform(statement)
    expected = f"raises {step.raises}"
    awaited[:] = [(calls.last_name(step.call), value) for value in returns]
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
    """The value to return, if there is one. Where the rubric declares text, `1.10` is text."""
    if step.returns is None:
        return ()
    name, text = calls.last_name(step.call), step.returns.written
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
    """Text in a prompt is no answer, unless the reference has it only in a prompt too."""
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
