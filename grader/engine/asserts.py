"""Rewriting the `assert` statements of a lab's tests as they are imported.

It makes `==` tell True from 1, and keeps the two sides of a failed comparison, so that a report
can show expected and actual without showing the test's source.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from grader.core.text import decode
from grader.engine.values import same, show
from grader.sandbox.guest.asserts import OPERATORS, RECORDER, compile_tests, steady_hypothesis


@dataclass(frozen=True)
class Comparison:
    sign: str
    left: Any
    right: Any


class AssertFailure(AssertionError):
    """A failed `assert`: the author's message if any, and the comparison that was false."""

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
    """What rewritten code calls. It remembers the latest comparison if that was false."""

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
    """Imports the Python files under a kit's folders with their asserts rewritten."""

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
