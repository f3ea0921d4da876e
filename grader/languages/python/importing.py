"""Telling the solution, the tests, their runner and their packages in a course's folder."""

from __future__ import annotations

import ast
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import Any

from grader.core.errors import UsageError
from grader.core.model import Files
from grader.core.text import decode
from grader.languages.python import notebook
from grader.languages.suites.base import Assignment

PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
TEST_NAME = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$", re.IGNORECASE)
_HAS_TESTS = re.compile(r"(?m)^\s*(?:async +)?def +test|^def load_tests|\bdef runTest")
_HELPER = re.compile(r"(?i)(?:^|/)(?:tests?/|conftest\.py|[^/]*(?:test|fixture)[^/]*$)")
_PYTEST_ONLY = re.compile(r"(?m)^(?:async +)?def +test|^class +Test\w*(?:\(\))?:|\bpytest\b")
_EXAMPLE = re.compile(r"(?m)^\s*>>> ")
_FIXTURE_PACKAGES = {r"\bmocker\b": "pytest-mock", r"mark\.asyncio": "pytest-asyncio"}
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def recognise(files: Files, programs: Sequence[str]) -> Assignment | None:
    texts = {name: _text(name, data) for name, data in files.items() if _is_code(name)}
    tests = [n for n, text in texts.items() if n not in programs and _is_test(n, text)]
    conftests = [name for name in texts if posixpath.basename(name) == "conftest.py"]
    prose = [n for n in files if n.endswith((".txt", ".rst", ".doctest")) and b">>> " in files[n]]
    imports = {name: [*_imported(name, text)] for name, text in texts.items()}
    imports |= {n: re.findall(r">>> (?:from|import) ([\w.]+)", decode(files[n])) for n in prose}
    local = {name: _files_of(name, modules, texts) for name, modules in imports.items()}
    for name in tests:  # a file may be run, or loaded by its path
        local[name] += [n for n in texts if n not in tests and posixpath.basename(n) in texts[name]]
    reached = _reached([*tests, *conftests, *prose], local)
    if not programs:
        votes = Counter(each for name in (*tests, *prose) for each in local[name])
        own = [n for n in reached if n in texts and n not in tests and not _HELPER.search(n)]
        own = own or [n for n in texts if n not in tests and _EXAMPLE.search(texts[n])]
        programs = sorted(own, key=lambda name: (not texts[name].strip(), -votes[name], name))
    programs = [name for name in programs if name in texts]
    examples = [*prose, *(n for n in programs if any(docstrings(texts[n])))]
    if not programs or not (tests or examples):
        return None
    reached = _reached([*reached, *programs], local)
    settings = [n for n in PYTEST_SETTINGS if re.search(rb"\[(tool[.:])?pytest", files.get(n, b""))]
    packages = [n for n in texts if n.endswith("/__init__.py") and n not in programs]
    helpers = [n for n in (*reached, *packages) if n in texts and n not in (*tests, *programs)]
    code = "\n".join(texts[name] for name in (*tests, *conftests))
    is_pytest = "gradescope_utils" not in code and bool(conftests or _PYTEST_ONLY.search(code))
    suite: dict[str, Any] = {"runner": "pytest" if is_pytest else "unittest", "tests": tests}
    suite["files"] = sorted({*helpers, *(settings if is_pytest else ())})
    notes = []
    options = "".join(decode(files[name]) for name in settings if is_pytest)
    if "addopts" in options:
        suite["args"] = re.findall(r"--import-mode=\w+", options)
        notes.append("pytest's `addopts` is not used. Put any option that matters under `args`.")
    suites = {"tests": suite} if tests else {}
    if not tests or "--doctest" in options:
        suites["examples"] = {"runner": "doctest", "tests": examples, "public": True}
        suites["examples"]["files"] = [] if tests else helpers
    elif examples:
        notes.append(
            f"The doctests in {', '.join(examples)} are not run, as there are other tests."
        )
    outside = {m.partition(".")[0] for n in reached for m in imports.get(n, ())}
    outside -= {step.partition(".")[0] for name in files for step in name.split("/")}
    wanted = _distributions(outside - {*sys.stdlib_module_names, "pytest", "import_ipynb", "ipynb"})
    wanted += [name for sign, name in _FIXTURE_PACKAGES.items() if re.search(sign, code)]
    return Assignment(suites, programs, {"packages": wanted}, notes=notes)


def docstrings(text: str) -> Iterator[tuple[str, int, str]]:
    """Those with examples: the name of what each belongs to, its line, and its text."""
    waiting: list[tuple[str, Any]] = [("", _tree(text))]
    for name, node in waiting:
        if _EXAMPLE.search(docstring := ast.get_docstring(node, clean=False) or ""):
            yield name, getattr(node, "lineno", 1), docstring
        if isinstance(node, ast.Module | ast.ClassDef):
            inner = (each for each in node.body if isinstance(each, _Definition))
            waiting += ((f"{name}.{each.name}".lstrip("."), each) for each in inner)


def _is_code(name: str) -> bool:
    return name.endswith((".py", notebook.ENDING))


def _is_test(name: str, text: str) -> bool:
    is_named = TEST_NAME.search(name) or re.search(r"\(\w*\.?TestCase\):", text)
    return bool(is_named and _HAS_TESTS.search(text)) and not name.endswith("conftest.py")


def _text(name: str, content: bytes) -> str:
    try:
        return notebook.as_script(decode(content)) if name.endswith(".ipynb") else decode(content)
    except ValueError as error:
        raise UsageError(f"{name} {error}. Save it again, or take it out.") from None


def _tree(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])  # running the tests reports it


def _imported(file: str, text: str) -> Iterator[str]:
    for node in ast.walk(_tree(text)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = file.split("/")[: -node.level] if node.level else []
            module = ".".join(filter(None, [*above, node.module]))
            module = re.sub(r"^ipynb\.fs\.\w+\.", "", module)
            yield from filter(
                None, (module, *(f"{module}.{n.name}".lstrip(".") for n in node.names))
            )
        elif isinstance(node, ast.Call) and "import" in ast.unparse(node.func)[-20:]:
            names = (each.value for each in node.args[:1] if isinstance(each, ast.Constant))
            yield from (name for name in names if isinstance(name, str) and name.isidentifier())


def _files_of(file: str, modules: Sequence[str], texts: dict[str, str]) -> list[str]:
    """Tests often put a folder on the path themselves, so any folder may hold a module."""
    found = []
    for path in dict.fromkeys(module.replace(".", "/") for module in modules):
        ends = tuple(f"/{path}{end}" for end in (".py", notebook.ENDING, "/__init__.py"))
        fitting = [name for name in texts if f"/{name}".endswith(ends) and name != file]
        beside = posixpath.dirname(file)
        found += sorted(fitting, key=lambda n: (posixpath.dirname(n) != beside, n.count("/")))[:1]
    return found


def _reached(start: Sequence[str], local: dict[str, list[str]]) -> list[str]:
    found = list(dict.fromkeys(start))
    for name in found:
        found += [each for each in dict.fromkeys(local.get(name, ())) if each not in found]
    return found


def _distributions(modules: Set[str]) -> list[str]:
    """One that is not installed keeps its module's name, and trying the lab then says so."""
    from importlib.metadata import packages_distributions

    providers = packages_distributions() if modules else {}
    return sorted({name for module in modules for name in providers.get(module, [module])})


def stub(name: str, text: str, used: Set[str]) -> str:
    """What the tests use of a solution, without what it does."""
    if not name.endswith(notebook.ENDING):
        return _emptied(text, used)
    _, *pieces = notebook.CELL.split(notebook.as_script(text))
    cells = zip(pieces[::2], pieces[1::2], strict=True)
    script = "".join(
        f"# %% cell {n}\n{_emptied(code, used, keeps_imports=True)}" for n, code in cells
    )
    return notebook.as_notebook(script, text)


def _emptied(text: str, used: Set[str], keeps_imports: bool = False) -> str:
    tree = _tree(text)
    examples = " ".join(docstring for _, _, docstring in docstrings(text))
    wanted = {*used, *re.findall(r"\w+", examples)}
    bodies = [(node, _without_work(node, wanted)) for node in tree.body]
    kept: dict[ast.stmt, str] = {}
    while new := {
        node: ast.unparse(bare)
        for node, bare in bodies
        if bare and node not in kept and (_binds(node) & wanted or _is_given(node, keeps_imports))
    }:
        kept |= new
        wanted |= {*re.findall(r"\w+", " ".join(new.values()))}
    pieces = [
        f"\n\n{kept[n]}\n\n" if isinstance(n, _Definition) else kept[n]
        for n in tree.body
        if n in kept
    ]
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(pieces)).strip() + "\n"


def _is_given(node: ast.stmt, keeps_imports: bool) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return keeps_imports or getattr(node, "module", "") == "__future__"
    return isinstance(node, ast.Expr)


def _binds(node: ast.stmt) -> set[str]:
    if isinstance(node, _Definition):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in node.names}
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _without_work(node: ast.stmt, used: Set[str]) -> ast.stmt | None:
    if isinstance(node, ast.ClassDef):
        members = (
            _without_work(each, used)
            for each in node.body
            if not isinstance(each, _Definition) or each.name in used or each.name[:2] == "__"
        )
        node.body = [each for each in members if each] or [ast.Pass()]
    elif isinstance(node, _Definition):
        node.body = node.body[: ast.get_docstring(node) is not None]
        node.body += ast.parse("raise NotImplementedError").body
    elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if not isinstance(node.value, ast.Constant):
            count = len(targets[0].elts) if isinstance(targets[0], ast.Tuple) else 0
            node.value = ast.Tuple([ast.Constant(None)] * count) if count else ast.Constant(None)
    elif isinstance(node, ast.Expr):
        return node if isinstance(node.value, ast.Constant) else None
    elif not isinstance(node, ast.Import | ast.ImportFrom | ast.AnnAssign):
        return None
    return node
