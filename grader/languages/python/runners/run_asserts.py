"""This runs scripts of plain `assert`s. Each statement that asserts is a test."""

from __future__ import annotations

import os
import sys

from .observer import Observer


def _run(observer: Observer, file: str) -> None:
    path = os.path.join(observer.folder, file)
    sys.path.insert(0, os.path.dirname(path))
    sys.argv = [file]
    names = {"__name__": "__main__", "__file__": path}
    for test, line, code in observer.orders["statements"][file]:
        if not test:
            observer.load(file)
            exec(code, names)
        elif observer.start(f"{file}::{test}", group=file, title=test.capitalize(), line=line):
            try:
                exec(code, names)
            except BaseException as error:
                observer.end("failed", **observer.describe(error))
            else:
                observer.end("passed")


def main() -> int:
    observer, ending = Observer(), ""
    for file in observer.tests:
        if observer.load(file):
            try:
                _run(observer, file)
            except BaseException as error:
                if not isinstance(error, SystemExit) or error.code:
                    observer.report_broken(file, error)
                    ending = f"{file} failed outside an assertion"
    observer.load("")
    observer.start(observer.planted)
    observer.end("passed" if observer.compare("==", 1, 2) else "failed")
    return observer.done(ending)
