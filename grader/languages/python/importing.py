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
from grader.languages.suites.base import STAFFS_ANSWER, Assignment

PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
TEST_NAME = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$", re.IGNORECASE)
_HAS_TESTS = re.compile(r"(?m)^\s*(?:async +)?def +test|^def load_tests|\bdef runTest")
_HELPER = re.compile(r"(?i)(?:^|/)(?:tests?/|(?:[^/]*_)?(?:(?:conf)?test|fixture)[^/]*$)")
_GIVEN = re.compile(
    r"(?i)\b(?:do not|don't|no need to) (?:modify|edit|change) this (?:file|module)"
)
_ASSERTS = re.compile(r"(?m)^\s*assert\b")
_PYTEST_ONLY = re.compile(r"(?m)^(?:async +)?def +test|^class +Test\w*(?:\(\))?:|\bpytest\b")
_EXAMPLE = re.compile(r"(?m)^\s*>>> ")
_FIXTURE_PACKAGES = {r"\bmocker\b": "pytest-mock", r"mark\.asyncio": "pytest-asyncio"}
_DOCTEST_FLAGS = ("ELLIPSIS", "NORMALIZE_WHITESPACE", "IGNORE_EXCEPTION_DETAIL")
_VISIBILITY = re.compile(r"JSONTestRunner\([^)]*\bvisibility *= *[\"'](\w+)")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def recognise(files: Files, programs: Sequence[str]) -> Assignment | None:
    texts = {name: _text(name, data) for name, data in files.items() if _is_code(name)}
    others = {name: text for name, text in texts.items() if name not in programs}
    tests = [name for name, text in others.items() if _is_test(name, text)]
    scripts = [n for n in others if n not in tests and _is_script_of_asserts(n, texts[n])]
    conftests = [name for name in texts if posixpath.basename(name) == "conftest.py"]
    prose = [n for n in files if n.endswith((".txt", ".rst", ".doctest")) and b">>> " in files[n]]
    if tests:
        scripts = [name for name in scripts if re.search(r"(?m)^assert\b", texts[name])]
    staff = [*tests, *scripts, *prose]
    imports = {name: [*_imported(name, text)] for name, text in texts.items()}
    imports |= {n: re.findall(r">>> (?:from|import) ([\w.]+)", decode(files[n])) for n in prose}
    local = {name: _files_of(name, modules, texts) for name, modules in imports.items()}
    for name in (*tests, *scripts, *conftests):
        local[name] += [n for n in texts if n not in staff and _is_named_in(n, texts[name])]
    reached = _reached([*staff, *conftests], local)
    programs = [n for n in programs if n in texts] if programs else _guess(texts, staff, local)
    examples = [*prose, *(n for n in programs if any(docstrings(texts[n])))]
    if not programs or not (staff or examples):
        return None
    given = [name for name in _reached(programs, local) if name not in (*programs, *staff)]
    packages = [name for name in texts if name.endswith("/__init__.py")]
    helpers = sorted({*reached, *packages} - {*staff, *programs, *given})
    suites, notes = _suites(files, texts, tests, helpers)
    if scripts:
        suites["asserts"] = {"runner": "asserts", "tests": scripts, "files": helpers}
    code = "\n".join(texts[name] for name in (*tests, *scripts, *conftests))
    options = "".join(decode(files.get(name, b"")) for name in PYTEST_SETTINGS)
    if examples and (not suites or "--doctest" in options):
        said = " ".join([options, *(texts[name] for name in programs)])
        flags = [flag for flag in _DOCTEST_FLAGS if re.search(rf"(?<![+-])\b{flag}\b", said)]
        suite = {"runner": "doctest", "tests": examples, "public": True, "args": flags}
        suites["examples"] = suite | {"files": [] if suites else helpers}
    elif examples and "doctest" not in code:
        notes.append(
            f"The doctests in {', '.join(examples)} are not run, as there are other tests."
        )
    outside = {m.partition(".")[0] for n in (*reached, *programs, *given) for m in imports[n]}
    outside -= {step.partition(".")[0] for name in files for step in name.split("/")}
    if "google.colab" in " ".join(texts.values()):
        outside.discard("google")
    wanted = _distributions(outside - {*sys.stdlib_module_names, "pytest", "import_ipynb", "ipynb"})
    wanted += [name for sign, name in _FIXTURE_PACKAGES.items() if re.search(sign, code)]
    return Assignment(suites, programs, {"packages": wanted}, given, notes, is_separable=True)


def _guess(texts: dict[str, str], tests: Sequence[str], local: dict[str, list[str]]) -> list[str]:
    """The solution is the code that the tests use, the most used first."""
    conftests = [name for name in texts if posixpath.basename(name) == "conftest.py"]
    votes = Counter(each for name in tests for each in local[name])
    own = [n for n in _reached([*tests, *conftests], local) if n not in tests]
    own = [name for name in own if not _HELPER.search(name)]
    own = own or [n for n in texts if n not in tests and _EXAMPLE.search(texts[n])]
    own = [n for n in own if not (STAFFS_ANSWER.search(n) or _GIVEN.search(texts[n][:1000]))] or own

    def rank(name: str) -> tuple[bool, int, str]:
        return not re.search(r"\b(?:def|class) |\(", texts[name]), -votes[name], name

    return sorted(own, key=rank)


def _suites(
    files: Files, texts: dict[str, str], tests: list[str], helpers: list[str]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The one for pytest or unittest, if there are such tests, and what to say of it."""
    if not tests:
        return {}, []
    conftests = [name for name in texts if posixpath.basename(name) == "conftest.py"]
    code = "\n".join(texts[name] for name in (*tests, *conftests))
    needs_pytest = "load_tests" not in code and (conftests or _PYTEST_ONLY.search(code))
    if "gradescope_utils" in code or not needs_pytest:
        usual = _VISIBILITY.search("\n".join(texts.values()))
        suite = {"runner": "unittest", "tests": tests, "files": helpers}
        return {"tests": suite | ({"visibility": usual[1]} if usual else {})}, []
    settings = [n for n in PYTEST_SETTINGS if re.search(rb"\[(tool[.:])?pytest", files.get(n, b""))]
    options = "".join(decode(files[name]) for name in settings)
    suite = {"runner": "pytest", "tests": tests, "files": sorted([*helpers, *settings])}
    suite["args"] = re.findall(r"--import-mode=\w+", options)
    alone = [n for n in tests if posixpath.join(posixpath.dirname(n), "__init__.py") not in files]
    if len({*map(posixpath.basename, alone)}) < len(alone):  # namesakes, in two folders
        suite["args"] = ["--import-mode=importlib", "-o", "pythonpath=."]
    note = "pytest's `addopts` is not used. Put any option that matters under `args`."
    return {"tests": suite}, [note] * ("addopts" in options)


def _is_named_in(file: str, text: str) -> bool:
    """A file may be run, or loaded by its path."""
    stem = re.escape(posixpath.splitext(posixpath.basename(file))[0])
    is_loaded = re.search(r"importlib|runpy|subprocess|__import__", text)
    return bool(
        re.search(rf"(?<![\w-]){stem}\.(?:py|ipynb)\b", text)
        or (is_loaded and stem != "__init__" and re.search(rf"[\"']{stem}[\"']", text))
    )


def _is_script_of_asserts(name: str, text: str) -> bool:
    return bool(TEST_NAME.search(name) and _ASSERTS.search(text)) and "conftest" not in name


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
    is_import = (isinstance(each, ast.Import | ast.ImportFrom) for each in _tree(text).body)
    if name.endswith("__init__.py") and any(is_import) and not re.search(r"\b(?:def|class) ", text):
        return text  # it only gathers the package's names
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
