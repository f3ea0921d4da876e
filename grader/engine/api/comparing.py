"""This holds a student's function to the reference's on many inputs, and shrinks one that fails."""

from __future__ import annotations

import copy
import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from grader.core.model import Failure
from grader.engine.api.driver import Driver
from grader.engine.api.fixtures import ProgramProxy
from grader.engine.api.values import FromStudent, Remote, difference, same, show
from grader.languages.base import Answers, Cases, Fault, Raised
from grader.sandbox.job import Meter

_MOST_ROUNDS = 25
_MOST_REMEMBERED = 2000
_SHOWS_ITSELF_AGAIN = ("wrong", "exception", "crash")  # and cheaply, so it can be shrunk


def compare(
    student: ProgramProxy,
    reference: ProgramProxy,
    function: str,
    cases: Iterable[Any],
    *,
    valid: Callable[..., bool] | None = None,
    equal: Callable[[Any, Any], bool] | None = None,
    alone: bool = False,
) -> None:
    """Fail unless `function` gives what the reference's does on every case.

    `function` is a name, or `Class.method`, which gets a new object for each case. A case is a
    tuple of arguments, or a lone argument. A failing case is shrunk among those that `valid`
    accepts. `equal(expected, actual)` stands in for `==`. With `alone`, a variable that keeps its
    value between calls costs nothing here: a case that fails is tried again in a fresh program.
    """
    __tracebackhide__ = True
    given = list(cases)
    if not given:
        raise ValueError("compare() was given no cases")
    owner, _, name = function.rpartition(".")
    drivers = student.__driver__, reference.__driver__
    _Comparison(*drivers, owner, name, valid, equal, alone).run(given)


@dataclass(frozen=True)
class _Known:
    """These are cases with the reference's answers: worked out once, for the whole class."""

    cases: Cases
    answers: list[Any]
    kinds: list[type]
    scalar: bool
    sizes: list[tuple[int, float]]


@dataclass(frozen=True)
class _Comparison:
    student: Driver
    reference: Driver
    owner: str
    name: str
    valid: Callable[..., bool] | None
    equal: Callable[[Any, Any], bool] | None
    alone: bool

    def run(self, given: list[Any]) -> None:
        known = self._ask_reference(given)
        self._insist_on_function()
        got = self._ask_student(known.cases)
        wrong = self._wrong(known, got)
        if wrong:
            index = min(wrong, key=known.sizes.__getitem__)
            self._report(known, index, got.values[index])
        elif got.fault:
            self._report_fault(known, got, got.fault)

    def _ask_reference(self, given: list[Any]) -> _Known:
        remembered = self.reference.answers
        try:
            content = pickle.dumps((given, self.reference.given))
        except Exception:  # such as a named tuple of a class that was made inside the test
            return self._reference_answers(given)
        key = (self.owner, self.name, self.student.language, hashlib.blake2b(content).digest())
        known: _Known = remembered.get(key) or self._reference_answers(given)
        if len(remembered) < _MOST_REMEMBERED:
            remembered[key] = known
        return known

    def _reference_answers(self, given: list[Any]) -> _Known:
        cases = Cases(copy.deepcopy([c if type(c) is tuple else (c,) for c in given]))
        self.reference.refresh()
        meter = Meter.for_check(self.reference.lab.settings.limits)
        got = self.reference.connection().call_many(self.owner, self.name, cases, meter)
        if got.fault:
            self.reference.fail(got.fault)
        kinds = list(map(type, got.values))
        if Remote in kinds:
            raise TypeError("compare() needs a function that returns plain values")
        sizes = list(map(size, cases.arguments))
        return _Known(cases, got.values, kinds, {*kinds} <= {int, str, bool, float}, sizes)

    def _insist_on_function(self) -> None:
        """Report a missing name as a single call would report it."""
        self.student.refresh()
        module = self.student.connection().module
        if (self.owner or self.name) not in module.functions | module.classes:
            getattr(Remote(self.student, module), self.owner or self.name)

    def _ask_student(self, cases: Cases) -> Answers:
        student = self.student
        return student.connection().call_many(self.owner, self.name, cases, student.meter)

    def _wrong(self, known: _Known, got: Answers) -> list[int]:
        values = got.values
        if known.scalar and self.equal is None and list(map(type, values)) == known.kinds:
            if values == known.answers:
                return []
            if float not in known.kinds:
                return [i for i, value in enumerate(values) if value != known.answers[i]]
        return [i for i, value in enumerate(values) if not self._agree(known.answers[i], value)]

    def _agree(self, expected: Any, actual: Any) -> bool:
        if isinstance(expected, Raised) or isinstance(actual, Raised):
            both = isinstance(expected, Raised) and isinstance(actual, Raised)
            return both and expected.lineage[0] in actual.lineage
        if type(actual) is float and self.student.wrong_type(self.name, actual):
            return False
        if self.equal is None:
            return same(expected, actual, nan_is_nan=True)
        try:
            return not isinstance(actual, Remote) and bool(self.equal(expected, actual))
        except (TypeError, ValueError, LookupError, AttributeError):
            self.equal(expected, expected)  # if this raises too, the test is at fault
            return False

    def _report(self, known: _Known, index: int, actual: Any) -> None:
        case, expected = known.cases.arguments[index], known.answers[index]
        # Shrinking is the grader's wish, so it has time of its own.
        self.student.meter = replace(self.student.meter, cpu=0.0, slept=0.0, waited=0.0)
        valid = self.valid or within_range_of(known.cases.arguments)
        for smallest in (self._shrink(case, expected, valid), (case, expected)):
            if failure := self._try_alone(*smallest):
                self.student.fail(failure)
        if self.alone:
            for each in zip(known.cases.arguments, known.answers, strict=True):
                if failure := self._try_alone(*each):
                    self.student.fail(failure)
            return
        self.student.refresh()
        failure = actual if isinstance(actual, Failure) else self._mismatch(expected, actual)
        self.student.fail(
            replace(
                failure,
                call=self._spell(case),
                message="This call is right by itself, but goes wrong after other calls.",
                remedy="Look for a global or class variable that keeps its value between calls.",
            )
        )

    def _report_fault(self, known: _Known, got: Answers, fault: Failure) -> None:
        index, cases = len(got.values), known.cases.arguments
        if fault.kind not in _SHOWS_ITSELF_AGAIN:
            if got.exact:
                expected = _show_answer(known.answers[index])
                fault = replace(fault, call=self._spell(cases[index]), expected=expected)
            self.student.fail(replace(fault, printed=""))
        if not got.exact:
            self.student.refresh()
            for index in range(len(got.values), len(cases)):
                if self._ask_student(Cases(cases[index : index + 1])).fault:
                    break
            else:
                self.student.fail(replace(fault, printed=""))
        self._report(known, index, replace(fault, printed=""))

    def _shrink(self, case: Case, expected: Any, valid: Callable[..., bool]) -> tuple[Case, Any]:
        self.student.refresh()
        for _ in range(_MOST_ROUNDS):
            candidates = smaller(case, valid, cut_text=self.valid is not None)
            found = (
                self._first_wrong(candidates, isinstance(expected, Raised)) if candidates else None
            )
            if found is None:
                break
            case, expected = found
        return case, expected

    def _first_wrong(self, candidates: list[Case], may_raise: bool) -> tuple[Case, Any] | None:
        try:
            known = self._ask_reference(candidates)
        except Fault:
            self.reference.fault = None  # an input of our making was beyond the reference
            return None
        got = self._ask_student(known.cases)  # what is found is tried afresh at the end
        if got.fault:
            self.student.refresh()
        wrong = self._wrong(known, got)
        if got.fault and got.exact and got.fault.kind in _SHOWS_ITSELF_AGAIN:
            wrong.append(len(got.values))
        for index in wrong:
            if may_raise or not isinstance(known.answers[index], Raised):
                return known.cases.arguments[index], known.answers[index]
        return None

    def _try_alone(self, case: Case, expected: Any) -> Failure | None:
        """Try a case in a fresh state, so that what is shown tells nothing of the others."""
        student = self.student
        student.refresh()
        target: Any = Remote(student, student.connection().module)
        try:
            target = getattr(target, self.owner)() if self.owner else target
            actual = getattr(target, self.name)(*copy.deepcopy(case))
        except (Exception, SystemExit) as error:
            if not isinstance(error, FromStudent):
                raise
            names = tuple(kind.__name__ for kind in type(error).__mro__)
            if self._agree(expected, Raised(names, error.text, error.failure)):
                return None
            return replace(error.failure, expected=_show_answer(expected))
        if isinstance(actual, Remote) and actual.__described__.holds_data:
            actual = student.operate("data", "{}", actual)
            student.steps.pop()
        return None if self._agree(expected, actual) else self._mismatch(expected, actual)

    def _mismatch(self, expected: Any, actual: Any) -> Failure:
        message, remedy = difference(expected, actual, self.student.printed)
        if isinstance(expected, Raised):
            message, remedy = f"Your code should raise {expected.lineage[0]} here.", ""
        shown = _show_answer(expected), _show_answer(actual)
        return Failure("wrong", message, expected=shown[0], actual=shown[1], remedy=remedy)

    def _spell(self, case: Case) -> str:
        made = f"{self.owner}()." if self.owner else ""
        return f"{made}{self.name}({', '.join(map(show, case))})"


def _show_answer(answer: Any) -> str:
    if isinstance(answer, Remote):
        return f"<{answer.__described__.type_name} object>"
    return f"raises {answer.lineage[0]}" if isinstance(answer, Raised) else show(answer)


Case = tuple[Any, ...]
_MOST_CANDIDATES = 60


def size(value: Any) -> tuple[int, float]:
    """Give a key that sorts fewer items first, then smaller numbers."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        sizes = [size(item) for item in value]
        return 1 + sum(count for count, _ in sizes), sum(amount for _, amount in sizes)
    if isinstance(value, str | bytes | set | frozenset):
        return 1, len(value)
    return 1, abs(value) if isinstance(value, int) else 0


def within_range_of(cases: Sequence[Case]) -> Callable[..., bool]:
    """Say whether a case is as long and as large as the least that the author tried."""
    least: dict[int, int] = {}
    most: dict[int, int] = {}
    for case in cases:
        for position, argument in enumerate(case):
            if (measure := _measure(argument)) is not None:
                least[position] = min(measure, least.get(position, measure))
                most[position] = max(measure, most.get(position, measure))

    def allowed(*case: Any) -> bool:
        measures = {position: _measure(argument) for position, argument in enumerate(case)}
        return all(m is None or least[p] <= m <= most[p] for p, m in measures.items())

    return allowed


def _measure(argument: Any) -> int | None:
    if isinstance(argument, list | tuple | dict | str):
        return len(argument)
    return argument if type(argument) is int else None


def smaller(case: Case, valid: Callable[..., bool], cut_text: bool) -> list[Case]:
    """Give valid cases one step smaller, the boldest first."""
    found = []
    for position, argument in enumerate(case):
        for simpler in _simpler(argument, cut_text):
            candidate = (*case[:position], simpler, *case[position + 1 :])
            if valid(*candidate):
                found.append(candidate)
                if len(found) >= _MOST_CANDIDATES * (position + 1):
                    break
    return found


def _simpler(value: Any, cut_text: bool) -> Iterator[Any]:
    """Give simpler values.

    Only the author can say whether a piece of a string is still a fair input.
    """
    if type(value) in (list, tuple) or (cut_text and type(value) is str):
        width = len(value)
        while width:
            for start in range(0, len(value), width):
                yield value[:start] + value[start + width :]
            width //= 2
    elif type(value) is dict:
        for key in value:
            yield {other: item for other, item in value.items() if other != key}
    elif type(value) is int:
        step = abs(value)
        while step:
            yield value - step if value > 0 else value + step
            step //= 2
