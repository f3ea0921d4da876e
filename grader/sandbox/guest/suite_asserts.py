"""Running scripts of plain `assert`s. Each statement that asserts is a test."""

from __future__ import annotations

import os
import sys

from .asserts import RECORDER
from .suite import Suite


def _run(suite: Suite, file: str) -> None:
    path = os.path.abspath(file)
    sys.path.insert(0, os.path.dirname(path))
    names = {"__name__": "__main__", "__file__": path, RECORDER: suite}
    for test, line, code in suite.statements[file]:
        if not test:
            suite.load(file)
            exec(code, names)
        elif suite.start(f"{file}::{test}", group=file, title=test.capitalize(), line=line):
            try:
                exec(code, names)
            except BaseException as error:
                suite.end("failed", **suite.describe(error))
            else:
                suite.end("passed")


def main() -> int:
    suite = Suite()
    for file in suite.tests:
        if suite.load(file):
            try:
                _run(suite, file)
            except BaseException as error:
                if not isinstance(error, SystemExit) or error.code:
                    suite.send("end", name=file, status="failed", **suite.describe(error))
    suite.load("")
    suite.start(suite.planted)
    suite.end("passed" if suite.compare("==", 1, 2) else "failed")
    suite.send("done")
    return 0
