"""This runs the examples of the staff's docstrings on the student's module."""

from __future__ import annotations

import doctest
import os
import sys
from typing import Any

from .observer import MOST_TEXT, Observer

_PLANTED = ">>> 1\n2"


class Examples(doctest.DocTestRunner):
    """This is the stock runner, which also keeps the evidence of the first failure."""

    def __init__(
        self, observer: Observer, flags: int = 0, checker: doctest.OutputChecker | None = None
    ) -> None:
        super().__init__(checker, verbose=False, optionflags=flags | doctest.FAIL_FAST)
        self._observer = observer
        self.facts: dict[str, Any] = {}
        observer.guards.watch(doctest.OutputChecker)
        observer.guards.watch(doctest.DocTestRunner)

    def verdict_on(self, test: doctest.DocTest) -> str:
        self.facts = {}
        failed, tried = self.run(test, out=lambda text: None)
        if failed:
            return "failed"
        is_skipped = all(each.options.get(doctest.SKIP) for each in test.examples)
        return "passed" if tried and not is_skipped else "skipped"

    def run_planted(self) -> None:
        self._observer.start(self._observer.planted)
        self._observer.end(self.verdict_on(parsed(_PLANTED, {}, "planted")))

    def report_failure(self, out: Any, test: Any, example: Any, got: str) -> None:
        sides = {"expected": example.want.rstrip("\n"), "actual": got.rstrip("\n")[:MOST_TEXT]}
        self.facts = {"call": _up_to(test, example), "is_text": got.count("\n") > 1, **sides}

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        self.facts = self._observer.describe(exc_info[1])
        self.facts |= {"call": _up_to(test, example), "expected": example.want.strip() or None}


def parsed(text: str, names: dict[str, Any], name: str) -> doctest.DocTest:
    return doctest.DocTestParser().get_doctest(text, names, name, None, 0)


def _up_to(test: doctest.DocTest, example: doctest.Example) -> str:
    """Give an example with the earlier ones that only prepare it."""
    earlier = test.examples[: test.examples.index(example)]
    return "".join([*(e.source for e in earlier[-8:] if not e.want), example.source]).rstrip()


def load_modules(observer: Observer, files: list[str]) -> dict[str, dict[str, Any]]:
    """Give the names that each file's examples start with, if the file loads."""
    names: dict[str, dict[str, Any]] = {}
    for file in files:
        if not observer.load(file):
            continue
        sys.path.insert(0, os.path.dirname(os.path.join(observer.folder, file)))
        try:
            is_module = file.endswith((".py", ".ipynb"))
            names[file] = vars(observer.import_file(file)) if is_module else {}
        except BaseException as error:
            observer.report_broken(file, error)
    observer.load("")
    return names


def main() -> int:
    observer = Observer()
    runner = Examples(observer, sum(doctest.OPTIONFLAGS_BY_NAME[name] for name in observer.args))
    names = load_modules(observer, observer.tests)
    for file, name, title, line, text in observer.orders["examples"]:
        if file in names and observer.start(name, group=file, title=title, line=line):
            verdict = runner.verdict_on(parsed(text, {"__name__": "__main__", **names[file]}, name))
            observer.end(verdict, **runner.facts)
    runner.run_planted()
    return observer.done()
