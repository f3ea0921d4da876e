"""This reads the tests out of the staff's own files: docstrings, scripts and notebooks."""

from __future__ import annotations

import ast
import contextlib
import functools
import json
import posixpath
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from types import CodeType
from typing import Any

from grader.core.errors import KitError
from grader.core.model import Files
from grader.core.text import decode
from grader.languages.python import notebook
from grader.languages.python.runners.observer import Docstring
from grader.sandbox.guest.asserts import compile_tests

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_EXAMPLE = re.compile(r"(?m)^\s*>>> ")


def tree_of(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])  # running it reports that


def code_in(name: str, content: bytes) -> str:
    with contextlib.suppress(ValueError):
        return notebook.unpack(name, decode(content))
    return ""


def names_bound(files: Files) -> set[str]:
    """Give the functions, classes, attributes and global variables that these files define."""
    found = set()
    for name, content in files.items():
        code = code_in(name, content)
        found |= set(re.findall(r"\b(?:def|class) +(\w+)", code))
        found |= set(re.findall(r"(?m)(?:^|\bself\.)(\w+) *(?::[^=\n]+)?=(?!=)", code))
    return found


# Doctests.


def examples(files: Files) -> list[Docstring]:
    return [each for name, content in files.items() for each in _examples_in(name, content)]


@functools.lru_cache(maxsize=64)
def _examples_in(file: str, content: bytes) -> list[Docstring]:
    stem, ending = posixpath.splitext(posixpath.basename(file))
    if ending not in (".py", notebook.ENDING):
        return [(file, file, f"The examples in {file}", 1, decode(content))]
    found = []
    for name, line, docstring in docstrings(code_in(file, content)):
        title = f"The examples of `{name}`" if name else f"The examples at the top of {file}"
        found.append((file, f"{stem}.{name}".rstrip("."), title, line, docstring))
    return sorted(found, key=lambda each: each[1])  # doctest's own order


def docstrings(text: str) -> Iterator[tuple[str, int, str]]:
    """Give those that doctest would run: the name of what each belongs to, its line and text."""
    waiting: list[tuple[str, Any]] = [("", tree_of(text))]
    for name, node in waiting:
        if _EXAMPLE.search(docstring := ast.get_docstring(node, clean=False) or ""):
            yield name, getattr(node, "lineno", 1), docstring
        if isinstance(node, ast.Module | ast.ClassDef):
            members = {each.name: each for each in _definitions(node.body)}
            waiting += ((f"{name}.{key}".lstrip("."), each) for key, each in members.items())
        if isinstance(node, ast.Module):
            yield from _listed_examples(node)


def _definitions(body: Sequence[ast.stmt]) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, Definition):
            if not any(
                ast.unparse(d).endswith((".setter", ".deleter")) for d in node.decorator_list
            ):
                yield node
        elif isinstance(node, ast.If | ast.Try) and not _is_main_guard(node):
            yield from _definitions([*node.body, *node.orelse])


def _listed_examples(module: ast.Module) -> Iterator[tuple[str, int, str]]:
    for node in module.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__test__":
            with contextlib.suppress(ValueError, AttributeError):
                for name, text in ast.literal_eval(node.value).items():
                    yield f"__test__.{name}", node.lineno, text


# Scripts of plain asserts.


@functools.lru_cache(maxsize=64)
def statements(file: str, text: str) -> list[tuple[str, int, CodeType]]:
    """Cut a script into statements, each with its line and, if it asserts, the name of its test."""
    body = list(_unguarded(ast.parse(text, file).body))
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    body = list(_with_main_opened(body, functions.get("main")))
    asserting: set[str] = set()
    while more := {n for n in functions.keys() - asserting if _asserts(functions[n], asserting)}:
        asserting |= more
    found, count = [], 0
    for node in body:
        name = ""
        if not isinstance(node, Definition) and _asserts(node, asserting):
            count += 1
            name = f"assertion {count}"
        found.append((name, node.lineno, compile_tests(ast.Module([node], []), file)))
    return found


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _unguarded(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        yield from node.body if isinstance(node, ast.If) and _is_main_guard(node) else [node]


def _with_main_opened(body: list[ast.stmt], main: ast.FunctionDef | None) -> Iterator[ast.stmt]:
    """Put the statements of `main` in place of its call, if all that it does is call and assert."""
    is_plain = main is not None and not (main.decorator_list or ast.unparse(main.args))
    inner = main.body if main and is_plain else []
    if not all(isinstance(each, ast.Expr | ast.Assert) for each in inner):
        inner = []
    for node in body:
        if inner and ast.unparse(node) == "main()":
            yield from inner
        else:
            yield node


def _asserts(node: ast.AST, asserting: set[str]) -> bool:
    return any(
        isinstance(each, ast.Assert) or (isinstance(each, ast.Name) and each.id in asserting)
        for each in ast.walk(node)
    )


# Notebooks.


@functools.lru_cache(maxsize=8)
def nbgrader_cells(content: bytes, runner: str) -> list[dict[str, Any]]:
    """List the cells that nbgrader knows by an id. A locked one with `points` is a test."""
    if runner != "nbgrader":
        return []
    if not content:
        raise KitError("rubric.yaml: the `tests` of an nbgrader suite are the lab's own notebook.")
    cells, found = notebook.read(decode(content)).cells, []
    has_ids = any("nbgrader" in cell.metadata for cell in cells)
    for number, cell in enumerate(cells, 1):
        facts = cell.metadata.get("nbgrader", {})
        if not has_ids and is_cell_of_asserts(cell.source):
            facts = {"grade_id": f"cell {number}", "grade": True, "points": 1}
        if cell.cell_type != "code" or not facts.get("grade_id"):
            continue
        grade_id = " ".join(str(facts["grade_id"]).split())
        is_locked = not facts.get("solution") and bool(facts.get("grade") or facts.get("locked"))
        found.append(
            {
                "id": grade_id,
                "title": _cell_title(grade_id, cell.source) if is_locked else "",
                "is_locked": is_locked,
                "is_scored": has_ids,
                "points": float(facts.get("points") or 0) if facts.get("grade") else None,
                "code": cell.source if is_locked else "",  # an answer's cell holds the solution
            }
        )
    return found


def is_cell_of_asserts(source: str) -> bool:
    """Say whether a cell is a test, in a notebook that does not mark its tests."""
    body = tree_of(source).body
    has_answer = any(isinstance(n, Definition) and not _asserts(n, set()) for n in body)
    has_assertion = any(_asserts(n, set()) for n in body if not isinstance(n, Definition))
    calls = (
        ast.unparse(n.value.func)
        for n in body
        if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call)
    )
    return not has_answer and (has_assertion or any("assert" in each for each in calls))


def _cell_title(grade_id: str, source: str) -> str:
    if heading := re.match(r'\s*"""\s*(\w[^\n"]{3,100})', source):
        return heading[1].strip()
    return "A test cell" if re.fullmatch(r"cell-[0-9a-f]+", grade_id) else grade_id.capitalize()


@functools.lru_cache(maxsize=8)
def otter_tests(content: bytes) -> dict[str, Any]:
    """Give the tests that Otter keeps in a notebook's metadata, by question."""
    if not content:
        return {}
    tests = notebook.read(decode(content)).metadata.get("otter", {}).get("tests", {})
    return dict(json.loads(json.dumps(tests)))  # plain values, for the sandbox


# Handing out single tests.


def without_tests(text: str, lines: Collection[int]) -> str:
    """Cut out the tests that begin at these lines, and what no other code has a use for."""
    tree = tree_of(text)
    _drop(tree, lines)
    while _drop_unused(tree):
        pass
    return ast.unparse(tree) + "\n"


def _drop(
    owner: ast.Module | ast.ClassDef | ast.If | ast.FunctionDef, lines: Collection[int]
) -> None:
    def first_line(node: ast.stmt) -> int:
        return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))

    kept = [node for node in owner.body if first_line(node) not in lines]
    for node in kept:
        if isinstance(node, ast.ClassDef | ast.If | ast.FunctionDef):
            _drop(node, lines)
    owner.body = kept or [ast.Pass()]


def _drop_unused(tree: ast.Module) -> bool:
    """Drop the definitions that nothing uses.

    A runner finds some things by their names alone, and those stay.
    """
    words = [word for node in ast.walk(tree) for word in _words_of(node)]
    owners: list[ast.Module | ast.ClassDef] = [tree]
    owners += (node for node in tree.body if isinstance(node, ast.ClassDef))
    for owner in owners:
        for node in owner.body:
            name = _name_of(node)
            is_found = re.match(r"(?i)test|set_?up|tear_?down|pytest|load_tests|runTest|__", name)
            is_automatic = "autouse" in ast.unparse(node)
            if name and not is_found and not is_automatic and name not in words:
                owner.body = [each for each in owner.body if each is not node] or [ast.Pass()]
                return True
    return False


def _name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return node.name
    if isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        name = target.id if isinstance(target, ast.Name) else ""
        return "" if name in ("maxDiff", "longMessage") else name
    return ""


def _words_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [node.value]  # as in `usefixtures("name")`
    if isinstance(node, ast.Attribute):
        return [node.attr]
    return [node.arg] if isinstance(node, ast.arg) else []
