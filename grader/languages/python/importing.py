"""This reads a course's Python folder: its tests, their runner, packages and stubs."""

from __future__ import annotations

import ast
import json
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator, Sequence, Set
from typing import Any

from grader.core.errors import UsageError
from grader.core.model import Files
from grader.core.text import decode
from grader.languages.python import notebook, notebook_formats
from grader.languages.python.staff_code import (
    Definition,
    docstrings,
    examples,
    is_cell_of_asserts,
    tree_of,
)
from grader.languages.python.suites import PYTEST_SETTINGS, TEST_NAME
from grader.languages.suites.importing import (
    IN_TESTS_FOLDER,
    Assignment,
    Call,
    Importer,
    Proposal,
    Trace,
    prints_verdicts,
)

_HAS_TESTS = re.compile(r"(?m)^\s*(?:async +)?def +test|^def load_tests|\bdef runTest")
_TOOLING = re.compile(r"(?:^|/)(?:conftest|setup|noxfile|run_?tests?|autograder)\.py$")
_UNTOUCHABLE = re.compile(r"(?i)\b(?:do not|don't) (?:modify|edit|change) this (?:file|module)")
_ASSERTS = re.compile(r"(?m)^\s*assert\b")
_PYTEST_ONLY = re.compile(r"(?m)^(?:async +)?def +test|^class +Test\w*(?:\(\))?:|\bpytest\b")
_FIXTURE_PACKAGES = {
    r"\bmocker\b": "pytest-mock",
    r"mark\.asyncio": "pytest-asyncio",
    r"mark\.timeout": "pytest-timeout",
}
_DOCTEST_FLAGS = ("ELLIPSIS", "NORMALIZE_WHITESPACE", "IGNORE_EXCEPTION_DETAIL")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
# pytest's options that choose or change tests. The others only say how to print or when to stop.
_WITH_VALUE = ("-k", "-m", "-W", "-o", "--deselect", "--import-mode", "--timeout", "--capture")
_PROVIDED = {"pytest", "import_ipynb", "ipynb", "IPython", "otter", "client", "gofer", "google"}
_STARTS = re.compile(r"\bsubprocess\b|\bos\.(?:system|popen)\b")
_COLLECTED = re.compile(r"(?m)^([^\s:]+)::")
# This runs the course's command with each test only noted, to learn which tests that would run.
_LISTING = """
import json, runpy, sys, unittest
found = []
def note(test, result=None):
    found.append(getattr(sys.modules[type(test).__module__], "__file__", "") or sys.argv[0])
    print("\\nlabgrader test", json.dumps(found[-1]), file=sys.__stdout__, flush=True)
unittest.TestCase.run = note
del sys.argv[0]
if sys.argv[0] == "-m":
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
else:
    sys.path.insert(0, sys.argv[0].rpartition("/")[0] or ".")
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


class PythonImporter(Importer):
    programs = ("python", "python3", "pytest")

    def converted(self, files: Files) -> Files:
        return notebook_formats.from_otter_masters(files)

    def stated_files(self, files: Files) -> list[str]:
        return notebook_formats.stated_files(files)

    def candidates(self, files: Files, own: Sequence[str]) -> list[str]:
        """List the files that students may write.

        Code that no test reaches can't move a mark, so it stays hidden with the course's.
        """
        texts = _texts(files)
        tests = [
            n
            for n in texts
            if _is_for_testing(n, texts[n]) or notebook_formats.is_ok_test(texts[n])
        ]
        found = [
            name
            for name in own
            if name in texts
            and name not in tests
            and not _UNTOUCHABLE.search(texts[name][:1000])
            and (not name.endswith("__init__.py") or re.search(r"\b(?:def|class) ", texts[name]))
        ]
        documented = [name for name in found if any(docstrings(texts[name]))]
        if not tests and documented:
            return documented
        reached = _reached(tests, _local_imports(texts))
        return [name for name in found if name in reached] or found

    def test_files(self, assignment: Assignment) -> list[str]:
        texts = _texts(assignment.files)
        return [
            name
            for name, text in texts.items()
            if name not in assignment.written
            and not _TOOLING.search(name)
            and (
                _is_test(name, text) or _is_script(name, text) or notebook_formats.is_ok_test(text)
            )
        ]

    def usual_command(self, assignment: Assignment, trace: Trace) -> str | None:
        if "ok" in assignment.files and notebook_formats.proposals(assignment):
            return "python ok"
        texts = _texts(assignment.files)
        others = {name: text for name, text in texts.items() if name not in assignment.written}
        runners = [name for name, text in others.items() if "JSONTestRunner(" in text]
        tests = [name for name, text in others.items() if _is_test(name, text)]
        scripts = [n for n in others if n not in tests and _is_script(n, others[n])]
        code = "\n".join(others[name] for name in others if name in tests or "conftest" in name)
        has_conftest = any(name.endswith("conftest.py") for name in others)
        steps = []
        if runners:
            steps.append(["python", runners[0]])
        elif tests and "load_tests" not in code and (has_conftest or _PYTEST_ONLY.search(code)):
            alone = [
                n for n in tests if posixpath.join(posixpath.dirname(n), "__init__.py") not in texts
            ]
            has_namesakes = len({*map(posixpath.basename, alone)}) < len(alone)
            options = ["--import-mode=importlib"] if has_namesakes else []
            steps.append(["python", "-m", "pytest", *options, *tests])
        elif tests:
            steps.append(["python", "-m", "unittest", *tests])
        steps += (["python", name] for name in scripts)
        prose = [
            n
            for n, data in assignment.files.items()
            if n.endswith((".txt", ".rst", ".doctest")) and b">>> " in data
        ]
        documented = [name for name in assignment.written if any(docstrings(texts.get(name, "")))]
        if not steps and (documented or prose):
            flags = [w for flag in _doctest_flags(assignment) for w in ("-o", flag)]
            steps.append(["python", "-m", "doctest", *flags, *documented, *prose])
        if not steps or any(name.endswith(notebook.ENDING) for name in assignment.written):
            return None
        folders = {posixpath.dirname(name) for name in (*assignment.written, *tests)} - {""}
        folders = {each for each in folders if f"{each}/__init__.py" not in texts}
        folders |= {"src"} if any(name.startswith("src/") for name in texts) else set()
        path = f"PYTHONPATH={shlex.quote(':'.join(['.', *sorted(folders)]))} " if folders else ""
        return " && ".join(path + shlex.join(each) for each in steps)

    def other_forms(self, command: str) -> list[str]:
        """List other commands to try.

        gradescope-utils buffers what is printed, and pytest finds more than unittest does.
        """
        forms = (command.replace("-m unittest", each) for each in ("-m unittest -b", "-m pytest"))
        return [each for each in forms if each != command]

    def plain_form(self, command: str) -> str:
        return re.sub(r"\b(python[\d.]* ok)\b(?!.*--local)", r"\1 --local", command)

    def suites_without_command(self, assignment: Assignment) -> list[Proposal]:
        """Propose suites for a notebook.

        Tests can't import a notebook in a plain run, so those are only run here.
        """
        has_ok = "ok" in assignment.files and not assignment.written[0].endswith(notebook.ENDING)
        if found := notebook_formats.proposals(assignment):
            return [] if has_ok else found
        if not any(name.endswith(notebook.ENDING) for name in assignment.written):
            return []
        texts = _texts(assignment.files)
        tests = [name for name in self.test_files(assignment) if _is_test(name, texts[name])]
        if tests:
            is_pytest = any(_PYTEST_ONLY.search(texts[name]) for name in tests)
            suite = {"runner": "pytest" if is_pytest else "unittest", "tests": tests}
            return [Proposal(suite, is_separable=True)]
        documented = [name for name in assignment.written if any(docstrings(texts[name]))]
        return _doctests(assignment, documented, [])

    def suites_for(self, assignment: Assignment, call: Call, trace: Trace) -> list[Proposal] | None:
        words = _python_words(call.words)
        if any(
            each in words[:2]
            for each in ("ok", "otter", "nbgrader", "jupyter", "nbconvert", "papermill")
        ) or any(word.startswith(("--nbval", "--nbmake")) for word in words):
            return notebook_formats.proposals(assignment, words) or None
        if words[:2] == ["-m", "pytest"]:
            return _pytest(assignment, call, words[2:], trace)
        if words[:2] == ["-m", "doctest"]:
            named = filter(None, (assignment.find(word, call.folder) for word in words[2:]))
            return _doctests(assignment, list(named), [w for w in words if w in _DOCTEST_FLAGS])
        script = _script_of(assignment, call, words)
        if words[:2] != ["-m", "unittest"] and not (script and script.endswith(".py")):
            return None
        text = assignment.text(script) if script else ""
        if script and script in assignment.written:
            return _doctests(assignment, [script], []) if "doctest" in text else None
        if "pytest.main(" in text:
            return _pytest(
                assignment, call, [posixpath.relpath(script or "", call.folder or ".")], trace
            )
        if found := _unittest(assignment, call, words, trace, text):
            return found
        if script and _ASSERTS.search(text) and not prints_verdicts(text) and len(words) == 1:
            suite = {"runner": "asserts", "tests": [script], "folder": call.folder}
            return [Proposal(suite, "asserts")]
        return None

    def needed(self, assignment: Assignment) -> list[str]:
        texts = _texts(assignment.files)
        found = _reached([n for n in assignment.written if n in texts], _local_imports(texts))
        packages = (posixpath.join(posixpath.dirname(name), "__init__.py") for name in list(found))
        found += [name for name in packages if name in texts]
        return [
            n
            for n in dict.fromkeys(found)
            if n not in assignment.written and not _is_test(n, texts[n])
        ]

    def is_harness(self, name: str) -> bool:
        return posixpath.basename(name) in ("__init__.py", *PYTEST_SETTINGS)

    def settings(
        self, assignment: Assignment, tests: Sequence[str], trace: Trace
    ) -> dict[str, Any]:
        texts = _texts(assignment.files)
        conftests = [name for name in texts if name.endswith("conftest.py")]
        lines = [*trace.lines, *trace.own_steps]
        named_files = [assignment.find(word) or "" for line in lines for word in line.split()]
        start = [n for n in (*assignment.written, *tests, *conftests, *named_files) if n in texts]
        reached = _reached(start, _local_imports(texts))
        modules = {
            each.partition(".")[0] for name in reached for each in _modules(name, texts[name])
        }
        modules -= {step.partition(".")[0] for name in assignment.files for step in name.split("/")}
        wanted = _distributions(modules - {*sys.stdlib_module_names, *_PROVIDED})
        code = "\n".join(texts[name] for name in reached)
        named = [name for sign, name in _FIXTURE_PACKAGES.items() if re.search(sign, code)]
        if "--timeout" in " ".join(trace.lines):
            named.append("pytest-timeout")
        if "pandas" in wanted and re.search(r"\.(?:plot|hist|boxplot)\b", code):
            named.append("matplotlib")
        if "pytest" in modules:
            named.append("pytest")
        started = [word for line in trace.own_steps for word in re.findall(r"[\w-]+", line)]
        started = [word for word in started if word not in assignment.files]
        if _STARTS.search(code):
            started += re.findall(r"""["'](?:python3? -m )?([\w-]+)[ "']""", code)
        return {"packages": sorted({*wanted, *filter(_is_installed, named), *_tools(started)})}

    def stub(self, name: str, text: str, used: Set[str]) -> str:
        return self.handed_out(name, stub_of(name, text, used))

    def handed_out(self, name: str, text: str, solution: str = "") -> str:
        is_notebook = name.endswith(notebook.ENDING) and text.lstrip().startswith("{")
        return notebook_formats.for_students(text, solution) if is_notebook else text


IMPORTER = PythonImporter()


def _python_words(words: Sequence[str]) -> list[str]:
    """Give a command as the arguments of Python that it stands for."""
    program, *rest = words
    program = posixpath.basename(program)
    if _PYTHON.fullmatch(program):
        while rest and re.fullmatch(r"-[BbusE]+|-W.+", rest[0]):
            del rest[0]
    elif program.endswith(".py") or program == "ok":
        rest.insert(0, words[0].removeprefix("./"))
    else:
        rest = ["-m", program.replace("py.test", "pytest").removesuffix("-3"), *rest]
    if rest[:3] == ["-m", "coverage", "run"]:
        return [
            word for word in rest[3:] if not word.startswith(("--source", "--branch", "--omit"))
        ]
    return rest


def _script_of(assignment: Assignment, call: Call, words: Sequence[str]) -> str | None:
    """Give the course's file that Python is told to run, by its name or as a module."""
    if words[:1] == ["-m"] and words[1:]:
        path = words[1].replace(".", "/")
        names = [f"{path}.py", f"{path}/__main__.py"]
    else:
        names = list(words[:1])
    return next(filter(None, (assignment.find(name, call.folder) for name in names)), None)


def _pytest(
    assignment: Assignment, call: Call, words: Sequence[str], trace: Trace
) -> list[Proposal] | None:
    """Propose a suite for pytest. pytest itself says which files it would run."""
    listing = [sys.executable, "-m", "pytest", *words, "--collect-only", "--verbosity=-1"]
    _, said = trace.run([*listing, "--rootdir=.", "-pno:cacheprovider"], call.folder)
    names = [assignment.find(each, call.folder) for each in _COLLECTED.findall(said)]
    found = [name for name in names if name]
    settings = "\n".join(assignment.text(n) for n in PYTEST_SETTINGS if n in assignment.files)
    added = re.search(r"(?m)^addopts *= *(.*)", settings)
    given = [*re.findall(r"[^\s\"',\[\]]+", added[1] if added else ""), *words]
    args = []
    for word, following in zip(given, [*given[1:], ""], strict=False):
        if word in _WITH_VALUE:
            args += [word, following]
        elif word == "-s" or word.startswith(tuple(f"{each}=" for each in _WITH_VALUE)):
            args.append(word)
    documented = sorted({n for n in found if n in assignment.written or not n.endswith(".py")})
    tests = [name for name in dict.fromkeys(found) if name not in documented]
    if not tests:
        return _doctests(assignment, documented, []) or None
    args += [each for each in given if each == "--doctest-modules"]
    suite = {"runner": "pytest", "tests": tests, "args": args, "folder": call.folder}
    suite["files"] = [name for name in assignment.files if name.endswith("conftest.py")]
    count = sum(name in tests for name in found)
    return [Proposal(suite, count=count, is_separable=True), *_doctests(assignment, documented, [])]


def _unittest(
    assignment: Assignment, call: Call, words: Sequence[str], trace: Trace, script: str
) -> list[Proposal]:
    _, said = trace.run([sys.executable, "-c", _LISTING, *words], call.folder)
    paths = [json.loads(each) for each in re.findall(r"(?m)^labgrader test (.*)", said)]
    code = [n for n in assignment.files if n.endswith(".py") and n not in assignment.written]

    def in_folder(path: str) -> str:
        return max((n for n in code if f"/{path}".endswith(f"/{n}")), key=len, default="")

    tests = [name for name in dict.fromkeys(map(in_folder, paths)) if name]
    if any(not in_folder(path) for path in paths):  # such as doctests, which `load_tests` adds
        tests += [n for n in code if n not in tests and "def load_tests" in assignment.text(n)]
    if not tests:
        return []
    suite: dict[str, Any] = {"runner": "unittest", "tests": tests, "folder": call.folder}
    arguments = re.search(r"JSONTestRunner\(([^)]*)", script)
    variants = [{"args": ["--buffer"]}]
    if arguments or any("gradescope_utils" in assignment.text(name) for name in tests):
        given = arguments[1] if arguments else ""
        visibility = re.search(r"\bvisibility *= *[\"'](\w+)", given)
        suite["visibility"] = visibility[1] if visibility else "visible"
        suite["args"] = ["--no-buffer"] if re.search(r"buffer *= *False", given) else []
    elif {"-b", "--buffer"} & {*words} or re.search(r"buffer *= *True", script):
        suite["args"] = ["--buffer"]
    boards = sum(assignment.text(name).count("@leaderboard(") for name in tests)
    proposal = Proposal(suite, count=len(paths) - boards, variants=variants, is_separable=True)
    proposal.sees_more = "visibility" in suite and not arguments  # unittest knows no scores
    return [proposal]


def _doctests(assignment: Assignment, names: Sequence[str], flags: Sequence[str]) -> list[Proposal]:
    """Propose a suite of doctests.

    Students have the examples of their own files anyway, so those are public.
    """
    if not names:
        return []
    suite = {
        "runner": "doctest",
        "tests": list(names),
        "args": list(flags or _doctest_flags(assignment)),
    }
    is_public = all(
        name in assignment.written
        and [
            each[2].split()
            for each in docstrings(decode(assignment.starter.get(name, assignment.files[name])))
        ]
        == [each[2].split() for each in docstrings(assignment.text(name))]
        for name in names
    )
    count = len(examples({name: assignment.files[name] for name in names}))
    return [Proposal(suite | {"public": is_public}, "examples", count, [{"public": False}])]


def _doctest_flags(assignment: Assignment) -> list[str]:
    names = [n for n in (*PYTEST_SETTINGS, *assignment.written) if n in assignment.files]
    said = " ".join(map(assignment.text, names))
    return [flag for flag in _DOCTEST_FLAGS if re.search(rf"(?<![+-])\b{flag}\b", said)]


def _texts(files: Files) -> dict[str, str]:
    texts = {}
    for name in (each for each in files if each.endswith((".py", notebook.ENDING))):
        try:
            texts[name] = notebook.unpack(name, decode(files[name]))
        except ValueError as error:
            raise UsageError(f"{name} {error}. Save it again, or take it out.") from None
    return texts


def _is_test(name: str, text: str) -> bool:
    is_named = TEST_NAME.search(name) or re.search(r"\(\w*\.?TestCase\):", text)
    return bool(is_named and _HAS_TESTS.search(text)) and not name.endswith(
        ("conftest.py", notebook.ENDING)
    )


def _is_script(name: str, text: str) -> bool:
    is_judging = _ASSERTS.search(text) or prints_verdicts(text)
    has_statements = re.search(r"(?m)^(?:assert\b|if __name__|for |\w+\()", text)
    return bool(TEST_NAME.search(name) and is_judging and has_statements)


def _is_for_testing(name: str, text: str) -> bool:
    is_named = TEST_NAME.search(name) or IN_TESTS_FOLDER.search(name) or _TOOLING.search(name)
    return bool(is_named or _is_test(name, text) or "JSONTestRunner(" in text)


def _local_imports(texts: dict[str, str]) -> dict[str, list[str]]:
    """Give the folder's own files that each file imports, or that a test names to run it."""
    local = {name: _files_of(name, _modules(name, text), texts) for name, text in texts.items()}
    for name, text in texts.items():
        if _is_for_testing(name, text):
            local[name] += [other for other in texts if other != name and _is_named_in(other, text)]
    return local


def _modules(name: str, text: str) -> list[str]:
    return [*_imported(name, text), *re.findall(r">>> (?:from|import) ([\w.]+)", text)]


def _is_named_in(file: str, text: str) -> bool:
    stem = re.escape(posixpath.splitext(posixpath.basename(file))[0])
    is_loaded = re.search(r"importlib|runpy|subprocess|__import__", text)
    return bool(
        re.search(rf"(?<![\w-]){stem}\.(?:py|ipynb)\b", text)
        or (is_loaded and stem != "__init__" and re.search(rf"[\"'.]{stem}[\"']", text))
    )


def _imported(file: str, text: str) -> Iterator[str]:
    # A notebook's cell may be broken on purpose, and the others still run.
    pieces = notebook.CELL.split(text)[::3] if file.endswith(notebook.ENDING) else [text]
    for node in (each for piece in pieces for each in ast.walk(tree_of(piece))):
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
    """List the course's files that hold these modules.

    Tests often put a folder on the path themselves, so any folder may hold a module.
    """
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
    """Leave out what is not installed: the solution's own run shows whether it is ever imported."""
    from importlib.metadata import packages_distributions

    providers = packages_distributions() if modules else {}
    return sorted(
        {name for module in modules for name in providers.get(module, ())} - {"labgrader"}
    )


def _tools(words: Sequence[str]) -> Iterator[str]:
    """Give the packages that install a program of one of these names, such as flake8."""
    from importlib.metadata import entry_points

    for point in entry_points(group="console_scripts") if words else ():
        if point.name in words and point.dist and point.dist.name not in ("pip", "labgrader"):
            yield point.dist.name


def _is_installed(name: str) -> bool:
    from importlib.metadata import distributions

    return any(distributions(name=name))


_CHECKER = re.compile(r"\botter\b|\bclient\.api\b|\b(?:grader|ok)\.(?:check|grade|export|submit)")


def stub_of(name: str, text: str, used: Set[str]) -> str:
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
        node: ast.unparse(ast.Module([bare], []))  # in a module, a docstring keeps its lines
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
