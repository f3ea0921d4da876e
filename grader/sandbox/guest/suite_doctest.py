"""Running the examples of the staff's docstrings on the student's module."""

from __future__ import annotations

import doctest
import os
import sys
from typing import Any

from .suite import Suite, import_file


class _Runner(doctest.DocTestRunner):
    def __init__(self, suite: Suite) -> None:
        flags = sum(doctest.OPTIONFLAGS_BY_NAME[name] for name in suite.args)
        super().__init__(verbose=False, optionflags=flags | doctest.FAIL_FAST)
        self._suite = suite
        self._facts: dict[str, Any] = {}

    def judge(self, test: doctest.DocTest) -> None:
        self._facts = {}
        failed, tried = self.run(test, out=lambda text: None)
        self._suite.end("failed" if failed else "passed" if tried else "skipped", **self._facts)

    def report_failure(self, out: Any, test: Any, example: Any, got: str) -> None:
        sides = {"expected": example.want.rstrip("\n"), "actual": got.rstrip("\n")[:30_000]}
        self._facts = {"call": _up_to(test, example), "is_text": got.count("\n") > 1, **sides}

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        self._facts = self._suite.describe(exc_info[1])
        self._facts |= {"call": _up_to(test, example), "expected": example.want.strip() or None}


def _up_to(test: doctest.DocTest, example: doctest.Example) -> str:
    """With the earlier examples that only prepare it."""
    earlier = test.examples[: test.examples.index(example)]
    return "".join([*(e.source for e in earlier[-8:] if not e.want), example.source]).rstrip()


def main() -> int:
    suite = Suite()
    suite.watch(doctest.OutputChecker)
    suite.watch(doctest.DocTestRunner)
    names: dict[str, dict[str, Any]] = {}
    for file in suite.tests:
        is_module = file.endswith((".py", ".ipynb"))
        if suite.load(file):
            try:
                sys.path.insert(0, os.path.dirname(os.path.abspath(file)))
                names[file] = vars(import_file(file)) if is_module else {}
            except BaseException as error:
                suite.send("end", name=file, status="failed", **suite.describe(error))
    suite.load("")
    names[""] = {}
    runner, parser = _Runner(suite), doctest.DocTestParser()
    for file, name, title, line, text in [*suite.examples, ("", suite.planted, "", 0, ">>> 1\n2")]:
        if file in names and suite.start(name, group=file, title=title, line=line):
            given = {"__name__": "__main__", **names[file]}
            runner.judge(parser.get_doctest(text, given, name, None, 0))
    suite.send("done")
    return 0
