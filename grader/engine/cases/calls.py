"""The code in a case's `call`: names, calls and literals. It is interpreted, never executed."""

from __future__ import annotations

import ast
import copy
import functools
import math
from collections.abc import Callable
from typing import Any

MAX_LENGTH = 200_000
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "true": True, "false": False, "null": None}
_BUILT_IN: dict[str, Callable[[Any], Any]] = {"str": str, "len": len}
_COLLECTIONS: dict[type[ast.expr], type] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}
_UNREADABLE = (SyntaxError, ValueError, TypeError, MemoryError, RecursionError, OverflowError)
_EXAMPLE = 'such as `area(3, "cm")` or `Account(10).withdraw(4)`'


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> list[ast.Expr | ast.Assign]:
    """The statements of a `call`. Raises ValueError with the remedy."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH:,} characters; make the input in a test")
    try:
        body = ast.parse(text.strip()).body
    except _UNREADABLE:
        remedy = f"Write a call as in Python, {_EXAMPLE}"
        if text.count("(") != text.count(")"):
            remedy = "Match its brackets. In YAML's [ ] or { }, a call with a comma needs quotes"
        raise ValueError(f"can't be read. {remedy}") from None
    statements = [each for each in body if isinstance(each, ast.Expr | ast.Assign)]
    if not body or statements != body:
        raise ValueError(f"should hold calls and assignments only, {_EXAMPLE}")
    for statement in statements:
        targets = statement.targets if isinstance(statement, ast.Assign) else []
        if not all(isinstance(target, ast.Name) for target in targets):
            raise ValueError("may assign to plain names only, as in `a = Account(10)`")
        try:
            _insist_on_simple(statement.value)
        except RecursionError:
            raise ValueError("is nested too deeply") from None
    return statements


def _insist_on_simple(node: ast.expr | None) -> None:
    inner: list[ast.expr | None]
    if isinstance(node, ast.Call) and all(each.arg for each in node.keywords):
        inner = [node.func, *node.args, *(each.value for each in node.keywords)]
    elif isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
        inner = [node.value]
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        inner = [*node.elts]
    elif isinstance(node, ast.Dict):
        inner = [*node.keys, *node.values]
    elif isinstance(node, ast.Name) or (node is not None and _is_literal(node)):
        inner = []
    else:
        found = ast.unparse(node)[:40] if node else "**"
        raise ValueError(f"may hold only calls, names and literal values, but has `{found}`")
    for each in inner:
        _insist_on_simple(each)


def _is_literal(node: ast.expr) -> bool:
    try:
        literal(node)
    except ValueError:
        return False
    return True


class _Constants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node


def literal(source: str | ast.expr) -> Any:
    """A Python literal, in which `inf`, `nan`, `true`, `false` and `null` may stand too."""
    try:
        node = (
            ast.parse(source.strip(), mode="eval").body
            if isinstance(source, str)
            else copy.deepcopy(source)
        )
        return ast.literal_eval(_Constants().visit(node))
    except _UNREADABLE:
        raise ValueError("is not a literal value") from None


def last_name(text: str) -> str:
    """The function or method whose result the call gives."""
    node = parse(text)[-1].value
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


class Scope:
    """The names of one case: its variables, its object's members, or else the program's own."""

    def __init__(self, program: Any, is_object: Callable[[Any], bool]) -> None:
        self._home, self._is_object = program, is_object
        self._program = program
        self._variables: dict[str, Any] = {}
        self._begun = False
        self.changed_argument = False  # by the latest call: a list, dict or set that it was given

    def perform(self, statement: ast.Expr | ast.Assign) -> Any:
        """If the very first statement makes an object and gives it no name, the rest are on it."""
        first, self._begun = not self._begun, True
        result = self._value(statement.value, self._home)
        if isinstance(statement, ast.Assign):
            self._variables |= {ast.unparse(name): result for name in statement.targets}
        elif first and self._is_object(result):
            self._home = result
        return result

    def _value(self, node: ast.expr | None, home: Any) -> Any:
        assert node is not None
        if isinstance(node, ast.Name):
            if node.id in self._variables or node.id in _CONSTANTS:
                return (_CONSTANTS | self._variables)[node.id]
            return getattr(home, node.id)
        if isinstance(node, ast.Attribute):
            return getattr(self._value(node.value, home), node.attr)
        if isinstance(node, ast.Call):
            return self._call(node, home)
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return _COLLECTIONS[type(node)](map(self._argument, node.elts))
        if isinstance(node, ast.Dict):
            keys, values = map(self._argument, node.keys), map(self._argument, node.values)
            return dict(zip(keys, values, strict=True))
        return node.value if isinstance(node, ast.Constant) else literal(node)

    def _argument(self, node: ast.expr | None) -> Any:
        return self._value(node, self._program)

    def _call(self, node: ast.Call, home: Any) -> Any:
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        args = [self._argument(each) for each in node.args]
        if name in _BUILT_IN and len(args) <= 1 and (args or home is not self._program):
            return _BUILT_IN[name](args[0] if args else home)
        named = {str(each.arg): self._argument(each.value) for each in node.keywords}
        containers = [each for each in (*args, *named.values()) if type(each) in (list, dict, set)]
        before = _contents(containers)
        result = self._value(node.func, home)(*args, **named)
        self.changed_argument = _contents(containers) != before
        return result


def _contents(value: Any) -> Any:
    """A copy to compare later. Objects count by identity, so the program is asked nothing."""
    if type(value) is dict:
        return _contents(list(value.items()))
    if type(value) in (list, tuple, set):
        return [_contents(each) for each in value]
    return repr(value) if type(value) in (int, float, bool, str, bytes) else id(value)
