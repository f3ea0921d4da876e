"""This writes the stub of a Python file or notebook from its solution."""

from __future__ import annotations

import ast
import re
from collections.abc import Set

from grader.languages.python import notebook
from grader.languages.python.staff_code import Definition, docstrings, is_cell_of_asserts, tree_of

_CHECKER = re.compile(r"\botter\b|\bclient\.api\b|\b(?:grader|ok)\.(?:check|grade|export|submit)")


def stub(name: str, text: str, used: Set[str]) -> str:
    """Give what the tests use of a solution, without what it does."""
    is_import = (isinstance(each, ast.Import | ast.ImportFrom) for each in tree_of(text).body)
    if name.endswith("__init__.py") and any(is_import) and not re.search(r"\b(?:def|class) ", text):
        return text  # it only gathers the package's names
    if not name.endswith(notebook.ENDING):
        return _emptied(text, used)
    book = notebook.read(text)
    code = [cell for cell in book.cells if cell.cell_type == "code"]
    tests = [cell for cell in code if is_cell_of_asserts(cell.source)]
    used = {*used, *(word for cell in tests for word in re.findall(r"\w+", cell.source))}
    is_set_up = any("nbgrader" in cell.metadata for cell in code)  # until the first answer
    for cell in code:
        facts = cell.metadata.get("nbgrader")
        is_set_up = is_set_up and not (facts and facts.get("solution"))
        if is_set_up or (facts and not facts.get("solution")):
            continue
        calls = [
            line
            for line in cell.source.split("\n")
            if _CHECKER.search(line) and "import" not in line
        ]
        if cell not in tests:
            python = notebook.as_python("code", cell.source)
            kept = [_emptied(python, used - {"grader", "ok"}, keeps_imports=True).strip(), *calls]
            cell.source = "\n".join(filter(None, kept))
    return notebook.without_outputs(book)


def _emptied(text: str, used: Set[str], keeps_imports: bool = False) -> str:
    tree = tree_of(text)
    examples = " ".join(f"{name} {docstring}" for name, _, docstring in docstrings(text))
    wanted = {*used, *re.findall(r"\w+", examples)}
    defaults = (
        each for node in ast.walk(tree) if isinstance(node, ast.arguments) for each in node.defaults
    )
    settings = {each.id for each in defaults if isinstance(each, ast.Name)}
    bodies = [(node, _without_work(node, wanted, settings)) for node in tree.body]
    kept: dict[ast.stmt, str] = {}
    while new := {
        node: ast.unparse(bare)
        for node, bare in bodies
        if bare and node not in kept and (_binds(node) & wanted or _is_given(node, keeps_imports))
    }:
        kept |= new
        wanted |= {*re.findall(r"\w+", " ".join(new.values()))}
    pieces = [
        f"\n\n{kept[n]}\n\n" if isinstance(n, Definition) else kept[n]
        for n in tree.body
        if n in kept
    ]
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(pieces)).strip() + "\n"


def _is_given(node: ast.stmt, keeps_imports: bool) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return keeps_imports or getattr(node, "module", "") == "__future__"
    return isinstance(node, ast.Expr)


def _binds(node: ast.stmt) -> set[str]:
    if isinstance(node, Definition):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in node.names}
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _without_work(node: ast.stmt, used: Set[str], settings: Set[str]) -> ast.stmt | None:
    if isinstance(node, ast.ClassDef):
        members = (
            _without_work(each, used, settings)
            for each in node.body
            if not isinstance(each, Definition) or each.name in used or each.name[:2] == "__"
        )
        node.body = [each for each in members if each] or [ast.Pass()]
    elif isinstance(node, Definition):
        node.body = node.body[: ast.get_docstring(node) is not None]
        node.body += ast.parse("raise NotImplementedError").body
    elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        is_setting = isinstance(node.value, ast.Constant) and _binds(node) <= settings
        if not is_setting:  # any other value may be an answer
            count = len(targets[0].elts) if isinstance(targets[0], ast.Tuple) else 0
            node.value = ast.Tuple([ast.Constant(...)] * count) if count else ast.Constant(...)
    elif isinstance(node, ast.Expr):
        return node if isinstance(node.value, ast.Constant) else None
    elif not isinstance(node, ast.Import | ast.ImportFrom | ast.AnnAssign):
        return None
    return node
