"""Mistakes in a lab's tests that no run shows, because the test never runs or always holds."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping

from grader.authoring.diagnostics import Diagnostic, fault
from grader.engine.cases.reading import is_case_file

_TEST_FILE = re.compile(r"(?:test_.*|.*_test)\.py")  # as pytest finds them
_KEY_OF_A_CASE = re.compile(r"^[ {-]{1,40}(?:call|steps|input|returns):", re.MULTILINE)
_Definition = ast.FunctionDef | ast.ClassDef


def lint_python(path: str, tree: ast.Module, texts: Mapping[str, str]) -> Iterator[Diagnostic]:
    """`texts` are all of the lab's files of tests, any of which may import this one."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple) and node.test.elts:
            yield fault(
                f"{path}:{node.lineno}: this assert can't fail, since a tuple is always true. "
                "Take away the brackets: `assert condition, message`."
            )
        elif isinstance(node, ast.Module | ast.ClassDef):
            yield from _redefined(path, node)
    name = posixpath.basename(path)
    if _TEST_FILE.fullmatch(name) or not any(map(_takes_student, ast.walk(tree))):
        return
    imported = re.compile(rf"^\s*(?:from|import) .*\b{re.escape(name[:-3])}\b", re.MULTILINE)
    if not any(map(imported.search, texts.values())):
        yield fault(f"{path}: its tests are never run. Name the file test_*.py.")


def lint_yaml(path: str, text: str) -> Iterator[Diagnostic]:
    if not is_case_file(path) and _KEY_OF_A_CASE.search(text):
        yield Diagnostic(
            "note", f"{path} is not read as cases. If it should be, name it cases*.yaml."
        )


def _redefined(path: str, scope: ast.Module | ast.ClassDef) -> Iterator[Diagnostic]:
    lines: dict[str, int] = {}
    for node in scope.body:
        if isinstance(node, _Definition) and node.name.startswith(("test", "Test")):
            if node.name in lines:
                yield fault(
                    f"{path}:{lines[node.name]}: `{node.name}` is never run, since line "
                    f"{node.lineno} defines it again. Rename one."
                )
            lines[node.name] = node.lineno


def _takes_student(node: ast.AST) -> bool:
    is_test = isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    return is_test and any(isinstance(n, ast.arg) and n.arg == "student" for n in ast.walk(node))
