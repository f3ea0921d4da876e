"""Cutting a script of plain `assert`s into statements, of which those that assert are tests."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence
from types import CodeType

from grader.sandbox.guest.asserts import compile_tests


@functools.lru_cache(maxsize=64)
def statements(file: str, text: str) -> list[tuple[str, int, CodeType]]:
    """Each with the name of its test, if it is one, and its line."""
    body = list(_unguarded(ast.parse(text, file).body))
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    asserting: set[str] = set()
    while more := {n for n in functions.keys() - asserting if _asserts(functions[n], asserting)}:
        asserting |= more
    found, count = [], 0
    for node in body:
        is_test = not isinstance(node, ast.FunctionDef | ast.ClassDef) and _asserts(node, asserting)
        count += is_test
        code = compile_tests(ast.Module([node], []), file)
        found.append((f"assertion {count}" * is_test, node.lineno, code))
    return found


def _unguarded(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        is_guard = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
        yield from node.body if isinstance(node, ast.If) and is_guard else [node]


def _asserts(node: ast.AST, asserting: set[str]) -> bool:
    return any(
        isinstance(each, ast.Assert) or (isinstance(each, ast.Name) and each.id in asserting)
        for each in ast.walk(node)
    )
