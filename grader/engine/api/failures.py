"""This turns the assertion or exception that ended a test into a failure for a student.

It makes `==` tell True from 1, and keeps the two sides of a failed comparison, so that a report
can show expected and actual without showing the test's source.
"""

from __future__ import annotations

import linecache
import os
import re
import traceback
import unittest
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

import pytest

from grader.core.model import Failure, Turn
from grader.core.text import clip, decode, without_addresses
from grader.engine.api.driver import Driver, Output
from grader.engine.api.values import FromStudent, Remote, difference, same, show
from grader.languages.base import Fault
from grader.sandbox.guest.asserts import OPERATORS, RECORDER, compile_tests, steady_hypothesis


@dataclass(frozen=True)
class Comparison:
    sign: str
    left: Any
    right: Any


class AssertFailure(AssertionError):
    """This is a failed `assert`: the author's message if any, and the comparison that was false."""

    def __init__(self, note: str, comparison: Comparison | None) -> None:
        self.note, self.comparison = note, comparison
        sides = comparison and f"{show(comparison.left)} {comparison.sign} {show(comparison.right)}"
        super().__init__(note or f"assert {sides or ''}")


def _contains(item: Any, container: Any) -> bool:
    if type(container) in (list, tuple, set, frozenset) and isinstance(item, int | float):
        return any(same(item, each) for each in container)
    return item in container


_BY_SIGN = OPERATORS | {
    "==": same,
    "!=": lambda left, right: not same(left, right),
    "in": _contains,
    "not in": lambda item, container: not _contains(item, container),
}

# While `assert thing.function(...) == expected` is under way: the two, in case the call fails.
awaited: list[tuple[str, Any]] = []


class _AssertRecorder:
    """This is what rewritten code calls. It remembers the latest comparison if that was false."""

    def __init__(self) -> None:
        self._false: Comparison | None = None

    def begin(self, function: str = "", expected: Any = None) -> None:
        self._false = None
        awaited[:] = [(function, expected)] if function else []

    def compare(self, sign: str, left: Any, right: Any) -> Any:
        awaited.clear()
        result = _BY_SIGN[sign](left, right)
        self._false = None if result else Comparison(sign, left, right)
        return result

    def failure(self, comparison: Comparison | None, note: object = "") -> AssertFailure:
        return AssertFailure(str(note), comparison)

    def latest(self) -> Comparison | None:
        return self._false


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile_tests(decode(self.get_data(self.path)), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)[RECORDER] = _AssertRecorder()
        code = self.get_code(module.__name__)
        if any(name.partition(".")[0] == "hypothesis" for name in code.co_names):
            steady_hypothesis()
        exec(code, vars(module))


class Finder(MetaPathFinder):
    """This imports the Python files under a kit's folders with their asserts rewritten."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path)
        if spec is None or not spec.origin or not spec.origin.endswith(".py"):
            return None
        if not any(Path(spec.origin).is_relative_to(folder) for folder in self._folders):
            return None
        spec.loader = _Loader(fullname, spec.origin)
        return spec


MOST_PRINTED = 4000
MOST_TEXT = 20_000
_RELATIONS = {
    "!=": "anything but",
    "<": "less than",
    "<=": "at most",
    ">": "more than",
    ">=": "at least",
    "in": "one of",
    "not in": "none of",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def needs_review(reason: str) -> NoReturn:
    """End a check that can't tell right from wrong. A person decides, and sees `reason`."""
    __tracebackhide__ = True
    raise Fault(Failure("unclear", reason))


def explain(error: BaseException, student: Driver) -> Failure:
    """Turn a test's exception into a failure.

    The kind is `kit` where the test itself raised, which the student may yet have caused.
    """
    if isinstance(error, FromStudent):
        return error.failure
    if isinstance(error, Fault):
        failure = error.failure
    elif isinstance(error, AssertFailure):
        failure = _failed_assert(error, student)
    elif isinstance(error, pytest.skip.Exception | pytest.xfail.Exception | unittest.SkipTest):
        failure = Failure("unclear", f"The check was skipped: {getattr(error, 'msg', error)}")
    elif isinstance(error, pytest.fail.Exception):
        failure = _failed_on_purpose(error.msg or "", student)
    elif isinstance(error, AssertionError) and isinstance(error.__context__, FromStudent):
        # pytest.raises(match=...)
        message = "Your code raised the right exception, but with another message than expected."
        failure = Failure("wrong", message, actual=show(error.__context__.text))
    elif isinstance(error, AssertionError) and (comparison := _unittest_comparison(error)):
        failure = _compared(comparison, student)
    elif isinstance(error, AssertionError):
        failure = Failure("wrong", "Your code did not do what this check expects.")
    else:
        failure = Failure("kit", f"{type(error).__name__}: {error}")
    failure = student.in_context(failure)
    if (
        failure.is_text
        and failure.actual is not None
        and failure.printed.strip() == failure.actual.strip()
    ):
        failure = replace(failure, printed="")
    return failure


def with_expectation(failure: Failure) -> Failure:
    """Add the expected value to a failure.

    A call that raised or hung never reached its `==`, but what it should give is known.
    """
    function, expected = awaited.pop() if awaited else ("", None)
    last_call = failure.call.rpartition("\n")[2]
    if function and failure.expected is None and re.search(rf"\b{function}\(", last_call):
        return replace(failure, expected=_show(expected))
    return failure


def unusable(failure: Failure, student: Driver) -> Failure:
    """Blame the work for a test that tripped.

    The test works on the reference, so what it tripped over came from the student.
    """
    result = student.steps[-1].result if student.steps else None
    message, remedy = "Your code gave a result that this check can't use.", ""
    if student.steps and result is None:
        message, remedy = difference(0, None)
    actual = _show(result) if student.steps and not isinstance(result, Output) else None
    return replace(
        failure,
        kind="wrong",
        message=message,
        remedy=remedy,
        actual=actual,
    )


def place_in_kit(error: BaseException, root: Path) -> str:
    """Give the innermost line of the kit's own code that the error passed through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if (file := frame.f_code.co_filename).startswith(f"{root}{os.sep}"):
            name = Path(file).relative_to(root).as_posix()
            return f"{name}:{line}: {linecache.getline(file, line).strip()}"
    return ""


def bounded(failure: Failure) -> Failure:
    """Make a failure small enough to store and show, and free of text that can't be encoded."""

    def tidy(text: str, most: int) -> str:
        return clip(without_addresses(text), most).encode(errors="backslashreplace").decode()

    expected, actual = _around_difference(failure.expected, failure.actual)
    return replace(
        failure,
        message=tidy(failure.message, 1000),
        remedy=tidy(failure.remedy, 1000),
        call=tidy(failure.call, MOST_PRINTED),
        input=tidy(failure.input, MOST_PRINTED),
        expected=None if expected is None else tidy(expected, MOST_TEXT),
        actual=None if actual is None else tidy(actual, MOST_TEXT),
        printed=tidy(failure.printed, MOST_PRINTED),
        transcript=tuple(
            Turn(tidy(t.text, MOST_PRINTED), t.typed) for t in failure.transcript[:100]
        ),
        frames=tuple(
            replace(frame, file=tidy(frame.file, 200), function=tidy(frame.function, 200))
            for frame in failure.frames
        ),
        log=tidy(failure.log, 2 * MOST_PRINTED),
        staff_detail=tidy(failure.staff_detail, MOST_PRINTED),
    )


def _around_difference(expected: str | None, actual: str | None) -> tuple[str | None, str | None]:
    """Cut long texts alike, so that their first difference survives."""
    if expected is None or actual is None or max(len(expected), len(actual)) <= MOST_TEXT:
        return expected, actual
    sides = expected.split("\n"), actual.split("\n")
    pairs = enumerate(zip(*sides, strict=False))
    line = next((n for n, (a, b) in pairs if a.rstrip() != b.rstrip()), min(map(len, sides)) - 1)
    texts = ["\n".join(side[line:]) for side in sides]
    column = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), 0)
    before = [text[:200] for text in sides[0][max(0, line - 3) : line]]
    if line > 3:
        before.insert(0, f"… {line - len(before):,} lines that agree …")
    lead = "\n".join([*before, ""])
    start = max(0, column - 200)
    if start:
        lead += "…"
    cut = [lead + text[start : start + MOST_TEXT // 2] for text in texts]
    return cut[0], cut[1]


def _failed_on_purpose(message: str, student: Driver) -> Failure:
    if not message.startswith("DID NOT RAISE"):
        return Failure("wrong", message or "Your code did not do what this check expects.")
    names = re.findall(r"(\w+)'>", message) or re.findall(r"\w+(?=,|\)|$)", message[13:])
    wanted = " or ".join(names) or "an exception"
    actual = _show(student.steps[-1].result) if student.steps else None
    return Failure(
        "wrong",
        f"Your code should raise {wanted} here.",
        expected=f"raises {wanted}",
        actual=actual,
    )


def _unittest_comparison(error: AssertionError) -> Comparison | None:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "assertEqual" and "__unittest" in frame.f_globals:
            return Comparison("==", frame.f_locals["first"], frame.f_locals["second"])
    return None


def _failed_assert(error: AssertFailure, student: Driver) -> Failure:
    if error.comparison is None:
        failure = Failure("wrong", "Your code did not do what this check expects.")
        if student.steps and isinstance(result := student.steps[-1].result, bool):
            failure = replace(failure, expected=show(not result), actual=show(result))
    else:
        failure = _compared(error.comparison, student)
    return replace(failure, message=error.note) if error.note else failure


def _compared(comparison: Comparison, student: Driver) -> Failure:
    sign, actual, expected = comparison.sign, comparison.left, comparison.right
    last = student.steps[-1] if student.steps else None
    result = last.result if last else object()
    if sign in ("in", "not in") and actual is not result:
        what = "text" if isinstance(expected, str) else "something"
        wanted = f"{what} {'with' if sign == 'in' else 'without'} {show(actual)}"
        message = (
            "What your code gave lacks something." if sign == "in" else "Your code gave too much."
        )
        return Failure("wrong", message, expected=wanted, actual=_show(expected))
    from_student = expected is result or isinstance(expected, Output)
    if from_student and actual is not result and not isinstance(actual, Output):
        sign, actual, expected = _MIRRORED.get(sign, sign), expected, actual
    if sign not in ("==", "is"):
        wanted = f"{_RELATIONS[sign]} {_show(expected)}"
        return Failure(
            "wrong",
            "Your code gave a result that is not allowed.",
            expected=wanted,
            actual=_show(actual),
        )
    if isinstance(actual, str) and isinstance(expected, str):
        if isinstance(actual, Output):
            message = "Your code printed something else than expected."
            return Failure(
                "wrong", message, expected=str(expected), actual=str(actual), is_text=True
            )
        if "\n" in actual + expected or len(expected) > 100:
            message = "Your code gave other text than expected."
            return Failure("wrong", message, expected=str(expected), actual=actual, is_text=True)
    message, remedy = difference(expected, actual, student.printed)
    if last and actual is not result:
        if any(actual is each for each in last.arguments) and isinstance(actual, list | dict | set):
            message, remedy = "After the call, the argument is not what it should be.", ""
        elif actual is not None:
            message = "Something that this check worked out from your result is not as expected."
    return Failure("wrong", message, expected=_show(expected), actual=_show(actual), remedy=remedy)


def _show(value: Any) -> str:
    if isinstance(value, Remote):
        return f"<{value.__described__.type_name} object>"
    return show(str(value) if isinstance(value, Output) else value)
