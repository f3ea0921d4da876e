"""Rewriting the `assert` statements of a lab's tests as they are imported.

It makes `==` tell True from 1, and keeps the two sides of a failed comparison, so that a report
can show expected and actual without showing the test's source.
"""

from __future__ import annotations

import ast
import contextlib
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from grader.core.text import decode
from grader.engine.values import same, show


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


_OPERATORS: dict[type[ast.cmpop], tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Eq: ("==", same),
    ast.NotEq: ("!=", lambda left, right: not same(left, right)),
    ast.Is: ("is", operator.is_),
    ast.In: ("in", _contains),
    ast.NotIn: ("not in", lambda item, container: not _contains(item, container)),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_BY_SIGN = dict(_OPERATORS.values())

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


_INERT = (
    ast.Constant,
    ast.Name,
    ast.List,
    ast.Tuple,
    ast.Set,
    ast.Dict,
    ast.UnaryOp,
    ast.USub,
    ast.Load,
)
_RECORDER = "@recorder"  # no test can spell this name


def _call(method: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(_RECORDER, ast.Load()), method, ast.Load()), [*args], [])


class _Comparisons(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1 or type(node.ops[0]) not in _OPERATORS:
            return node
        sign = ast.Constant(_OPERATORS[type(node.ops[0])][0])
        return ast.copy_location(_call("compare", sign, node.left, node.comparators[0]), node)


def _expectation(test: ast.expr) -> list[ast.expr]:
    """Only a right side that can be worked out early, with no effect."""
    match test:
        case ast.Compare(ast.Call(ast.Attribute(attr=function)), [ast.Eq()], [expected]):
            if all(isinstance(node, _INERT) for node in ast.walk(expected)):
                return [ast.Constant(function), expected]
    return []


class _Asserts(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        begin = _call("begin", *_expectation(node.test))
        test = ast.BoolOp(ast.Or(), [begin, _Comparisons().visit(node.test)])
        error = _call("failure", _call("latest"), *([node.msg] if node.msg else []))
        failing = ast.If(ast.UnaryOp(ast.Not(), test), [ast.Raise(error, None)], [])
        return ast.copy_location(failing, node)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        tree = _Asserts().visit(ast.parse(decode(self.get_data(self.path)), self.path))
        code: CodeType = compile(
            ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True
        )
        return code

    def exec_module(self, module: ModuleType) -> None:
        vars(module)[_RECORDER] = _AssertRecorder()
        if re.search(rb"(?m)^(from|import) hypothesis", self.get_data(self.path)):
            _steady_hypothesis()
        super().exec_module(module)


def _steady_hypothesis() -> None:
    """Left alone, it would draw other inputs for each student, and fail a slow machine."""
    with contextlib.suppress(ImportError):  # the test's own import will report that
        from hypothesis import HealthCheck, settings

        settings.register_profile(
            "grader",
            derandomize=True,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        settings.load_profile("grader")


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
