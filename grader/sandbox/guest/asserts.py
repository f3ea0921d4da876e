"""This rewrites `assert` statements, so that a recorder sees the two sides of each comparison."""

from __future__ import annotations

import ast
import contextlib
import operator
from collections.abc import Callable
from types import CodeType
from typing import Any

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.is_,
    "in": lambda item, container: item in container,
    "not in": lambda item, container: item not in container,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NODES = (ast.Eq, ast.NotEq, ast.Is, ast.In, ast.NotIn, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_SIGNS: dict[type[ast.cmpop], str] = dict(zip(_NODES, OPERATORS, strict=True))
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
RECORDER = "@recorder"  # no test can spell this name


def _call(method: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(RECORDER, ast.Load()), method, ast.Load()), [*args], [])


class _Comparisons(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1 or type(node.ops[0]) not in _SIGNS:
            return node
        sign = ast.Constant(_SIGNS[type(node.ops[0])])
        return ast.copy_location(_call("compare", sign, node.left, node.comparators[0]), node)


def _expectation(test: ast.expr) -> list[ast.expr]:
    """Give a comparison's right side, if it can be worked out early with no effect."""
    match test:
        case ast.Compare(ast.Call(ast.Attribute(attr=function)), [ast.Eq()], [expected]):
            if all(isinstance(node, _INERT) for node in ast.walk(expected)):
                return [ast.Constant(function), expected]
    return []


class Asserts(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        begin = _call("begin", *_expectation(node.test))
        test = ast.BoolOp(ast.Or(), [begin, _Comparisons().visit(node.test)])
        error = _call("failure", _call("latest"), *([node.msg] if node.msg else []))
        failing = ast.If(ast.UnaryOp(ast.Not(), test), [ast.Raise(error, None)], [])
        return ast.copy_location(failing, node)


def compile_tests(text: str | ast.Module, file: str) -> CodeType:
    parsed = ast.parse(text, file) if isinstance(text, str) else text
    tree = ast.fix_missing_locations(Asserts().visit(parsed))
    code: CodeType = compile(tree, file, "exec", dont_inherit=True)
    return code


def steady_hypothesis() -> None:
    """Make Hypothesis steady.

    Left alone, it would draw other inputs for each student, and fail a slow machine.
    """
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
