"""This compiles and loads the work by itself, in a process that holds no hidden file."""

from __future__ import annotations

from pathlib import Path

from .observer import Observer


def main() -> int:
    observer = Observer()
    for file in observer.tests:
        if not observer.load(file):
            continue
        try:
            if file in observer.orders["notebooks"]:
                observer.import_file(file)
                continue
            compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
            if file in observer.orders["loaded"]:
                observer.import_file(file)
        except BaseException as error:
            observer.report_broken(file, error)
    return observer.done()
