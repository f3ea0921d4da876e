"""This runs tests in the OK format, with the points that Berkeley's `ok` or Otter gives them.

`ok` shares a question's points among its suites, and a docstring's examples are worth one point.
Otter gives each case its own. A notebook's `check("q1")` runs that question where it stands.
"""

from __future__ import annotations

import doctest
import inspect
import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

from .observer import Observer
from .run_doctest import Examples, load_modules, parsed

_DEBUG_LINE = re.compile(r"(?im)^DEBUG[: ].*\n")
_ANSWER_NOTE = re.compile(r"(?m)^# *(?:choice|explanation) *:.*\n?")
_LOCKED = re.compile(r"(?m)^\s*# *locked\s*$")
_PROMPT = re.compile(r"(?m)^(?:>>>|\.\.\.)(?: |$)")
_EXCEPTION_NAME = re.compile(r"[A-Z]\w*(?:Error|Exception|Iteration|Exit)\n")


@dataclass
class _Case:
    """This is code with the output that it should give, or one of Otter's test functions."""

    code: str | Callable[..., Any]
    setup: str = ""
    teardown: str = ""
    points: float | None = None


@dataclass
class _Check:
    name: str
    title: str
    points: float
    cases: list[_Case]
    unfit: str = ""  # why it can't be run


class _BerkeleyChecker(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        got = _DEBUG_LINE.sub("", got)
        stripped = ["\n".join(map(str.strip, each.strip().split("\n"))) for each in (want, got)]
        is_exception = _EXCEPTION_NAME.fullmatch(want) and got.startswith(f"{want.strip()}:")
        return bool(is_exception) or stripped[0] == stripped[1]


def _test_case(name: str | None = None, points: float | None = None, **_: Any) -> Any:
    """Stand in for Otter's decorator of that name."""
    return lambda function: _Case(function, points=points)


def _read(source: str | bytes | dict[str, Any], label: str) -> dict[str, Any] | None:
    """Give the test in a file or in a notebook's metadata, as a dictionary in the OK format."""
    if isinstance(source, dict):
        return source
    names: dict[str, Any] = {}
    exec(compile(source, label, "exec"), names)
    if isinstance(names.get("test"), dict):
        return dict(names["test"])
    cases = [each for each in names.values() if isinstance(each, _Case)]
    if not cases:
        return None
    given = {key: names[key] for key in ("name", "points", "all_or_nothing") if key in names}
    return given | {"suites": [{"cases": cases}]}


def _cases_of(suite: dict[str, Any]) -> Iterator[_Case]:
    for case in suite.get("cases", ()):
        if isinstance(case, _Case):
            yield case
            continue
        setup, teardown = (textwrap.dedent(suite.get(key) or "") for key in ("setup", "teardown"))
        yield _Case(textwrap.dedent(case.get("code", "")), setup, teardown, case.get("points"))


def _as_berkeley_scores(question: str, test: dict[str, Any]) -> Iterator[_Check]:
    scored = [each for each in test["suites"] if each.get("scored", True)]
    for number, suite in enumerate(test["suites"], 1):
        cases, unfit = list(_cases_of(suite)), ""
        if suite.get("type", "doctest") != "doctest":
            unfit = f"A suite of the type `{suite['type']}` runs none of the student's Python."
        elif any(_LOCKED.search(str(each.code)) for each in cases):
            unfit = "Its answers are locked."
        points = test.get("points", 1) / len(scored) if suite.get("scored", True) else 0
        part = f", part {number}" if len(test["suites"]) > 1 else ""
        title = f"{test.get('name', question)}{part}"
        yield _Check(f"{question}[{number}]", title, points, cases, unfit)


def _as_otter_scores(question: str, test: dict[str, Any]) -> Iterator[_Check]:
    cases = [case for suite in test["suites"] for case in _cases_of(suite)]
    total = test.get("points")
    given = total if isinstance(total, list) else [each.points for each in cases]
    stated, open_count = sum(filter(None, given)), given.count(None)
    if not isinstance(total, int | float):
        total = stated or 1
    points = [(total - stated) / open_count if each is None else each for each in given]
    title = str(test.get("name", question))
    if test.get("all_or_nothing"):
        yield _Check(question, title, sum(points), cases)
        return
    for number, (case, worth) in enumerate(zip(cases, points, strict=True), 1):
        yield _Check(f"{question}[{number}]", title, worth, [case])


class _Questions:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._is_berkeley = observer.orders["runner"] == "ok"
        checker = _BerkeleyChecker() if self._is_berkeley else None
        self.examples = Examples(observer, checker=checker)
        self.checks: dict[str, list[_Check]] = {}
        self.asked: set[str] = set()

    def read(self) -> None:
        observer = self._observer
        sys.modules["otter.test_files"] = MagicMock(test_case=_test_case)
        sources = dict(observer.orders["metadata_tests"])
        for file in observer.tests:
            if file not in observer.orders["programs"]:
                sources[Path(file).stem] = Path(observer.folder, file).read_bytes()
        as_scored = _as_berkeley_scores if self._is_berkeley else _as_otter_scores
        for question, source in sources.items():
            if self.is_chosen(question) and (test := _read(source, f"<{question}>")):
                self.checks[question] = list(as_scored(question, test))

    def is_chosen(self, question: str) -> bool:
        return not self._observer.args or question in self._observer.args

    def run(self, question: str, names: dict[str, Any]) -> None:
        self.asked.add(question)
        for check in self.checks.get(question, ()):
            self.run_check(check, names)

    def run_check(self, check: _Check, names: dict[str, Any], group: str = "") -> None:
        observer = self._observer
        facts = {"title": check.title, "weight": check.points, "group": group}
        if not observer.start(check.name, again=True, **facts):
            return
        if check.unfit or not check.cases:
            observer.end("skipped", text=check.unfit)
            return
        for case in check.cases:
            try:
                if not self._passes(case, names):
                    observer.end("failed", **self.examples.facts)
                    return
            except BaseException as error:
                observer.end("failed", **observer.describe(error))
                return
        observer.end("passed")

    def _passes(self, case: _Case, names: dict[str, Any]) -> bool:
        if not isinstance(case.code, str):
            wanted = inspect.signature(case.code).parameters
            case.code(**{each: names if each == "env" else names.get(each) for each in wanted})
            return True
        names = {"__name__": "__main__", **names}
        exec(compile(_PROMPT.sub("", case.setup), "<setup>", "exec"), names)
        test = parsed(_ANSWER_NOTE.sub("", case.code), names, "case")
        for example in test.examples if self._is_berkeley else ():
            if _EXCEPTION_NAME.fullmatch(example.want):
                example.exc_msg = example.want
        test.examples += parsed(case.teardown, names, "teardown").examples
        return self.examples.verdict_on(test) != "failed"


def main() -> int:
    observer = Observer()
    questions, program = _Questions(observer), observer.orders["programs"][0]
    observer.load("")
    questions.read()
    is_notebook = program.endswith(".ipynb")
    if is_notebook:
        observer.on_check = lambda question: questions.run(question, vars(sys.modules["__main__"]))
    documented = [name for name in observer.tests if name in observer.orders["programs"]]
    shares_names = is_notebook or observer.orders["runner"] == "otter"
    sys.path.insert(0, os.path.dirname(os.path.join(observer.folder, program)))
    modules = load_modules(
        observer, [*dict.fromkeys([program, *documented])] if shares_names else documented
    )
    for file, name, title, _, text in observer.orders["examples"]:
        if file in modules and questions.is_chosen(name.partition(".")[2]):
            questions.run_check(_Check(name, title, 1, [_Case(text)]), modules[file], file)
    if shares_names and program not in modules:
        return observer.done()
    for question in list(questions.checks):
        if question not in questions.asked:
            questions.run(question, modules[program] if shares_names else {})
    questions.examples.run_planted()
    return observer.done()
