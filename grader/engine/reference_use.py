"""Noticing that a test uses the reference's own files, as `from solution import add` does."""

from __future__ import annotations

import ast
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from types import FrameType

from grader.core.text import decode
from grader.engine.collect import Test
from grader.engine.gathering import reference_work
from grader.kit.lab import Lab


@contextlib.contextmanager
def watch_reference(lab: Lab, root: Path, test: Test) -> Iterator[set[str]]:
    """The reference's files that the test names, or whose code runs in this process meanwhile."""
    works = filter(None, (reference_work(lab, name) for name in lab.languages))
    names = {source.name for work in works for source in work.sources}
    paths = {str(root / "reference" / lab.folder / name): name for name in names}
    used = _named_by(test, names)

    def note(frame: FrameType, *_: object) -> None:
        if frame.f_code.co_filename in paths:
            used.add(paths[frame.f_code.co_filename])

    sys.setprofile(note)
    try:
        yield used
    finally:
        sys.setprofile(None)


def _named_by(test: Test, names: set[str]) -> set[str]:
    """Follows the test's names through the imports and assignments at the top of its file."""
    code = getattr(getattr(test.item, "function", None), "__code__", None)
    if code is None:
        return set()
    words = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}
    for statement in reversed(ast.parse(decode(test.item.path.read_bytes())).body):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                if (alias.asname or alias.name) in words:
                    words.add(getattr(statement, "module", None) or alias.name)
        elif isinstance(statement, ast.Assign):
            nodes = list(ast.walk(statement))
            if any(isinstance(each, ast.Name) and each.id in words for each in statement.targets):
                words |= {each.id for each in nodes if isinstance(each, ast.Name)}
                words |= {str(each.value) for each in nodes if isinstance(each, ast.Constant)}
    return {name for name in names if words & {name, PurePosixPath(name).stem}}
