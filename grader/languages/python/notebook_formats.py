"""This imports the formats of data science and Berkeley-style courses: OK, Otter and nbgrader."""

from __future__ import annotations

import ast
import contextlib
import json
import posixpath
import pprint
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from grader.core.model import Files
from grader.core.text import decode
from grader.languages.python import notebook, staff_code
from grader.languages.suites.importing import Assignment, Proposal

_OK_TEST = re.compile(r"(?m)^test *= *\{|^OK_FORMAT *= *|^from otter\.test_files import")
_HIDDEN_TESTS = re.compile(r"(?ms)^[ \t]*#+ *BEGIN HIDDEN TESTS.*?END HIDDEN TESTS[^\n]*\n?")
_WRITTEN_ANSWER = re.compile(r"(?s)#* *BEGIN SOLUTION.*?(?:END SOLUTION|\Z)")
_BLOCK = re.compile(r"\s*# *(BEGIN|END) (QUESTION|SOLUTION|TESTS|PROMPT)\b")
_HIDDEN_CASE = re.compile(r"\s*#+ *HIDDEN\b.*\n")
_CASE_SETTINGS = re.compile(r'(?s)\s*""" *# *BEGIN TEST CONFIG(.*?)""";? *# *END TEST CONFIG\n')
_CHECKS = re.compile(r"\b(?:grader\.check|ok\.grade)\(")


def is_ok_test(text: str) -> bool:
    return bool(_OK_TEST.search(text)) and ("suites" in text or "test_case" in text)


def ok_settings(files: Files) -> dict[str, Any]:
    for name in sorted(files):
        if name.endswith(".ok") and "/" not in name:
            with contextlib.suppress(ValueError, TypeError):
                return dict(json.loads(decode(files[name])))
    return {}


def stated_files(files: Files) -> list[str]:
    if listed := [name for name in ok_settings(files).get("src", ()) if name in files]:
        return listed
    notebooks = [name for name in files if name.endswith(notebook.ENDING)]
    marked = [n for n in notebooks if b'"nbgrader"' in files[n] or _CHECKS.search(decode(files[n]))]
    return marked if len(marked) == 1 else []


def proposals(assignment: Assignment, command: Sequence[str] = ()) -> list[Proposal]:
    main = assignment.written[0]
    if found := _ok_or_otter(assignment, command):
        return found
    if not main.endswith(notebook.ENDING):
        return []
    cells = staff_code.nbgrader_cells(assignment.files[main], "nbgrader")
    tests = [cell for cell in cells if cell["is_locked"] and cell["points"] is not None]
    has_other_tests = any(n.endswith(".py") and "test" in n.lower() for n in assignment.files)
    if not tests or (not tests[0]["is_scored"] and has_other_tests and not command):
        return []
    marks = [
        cell.metadata.get("nbgrader", {}) for cell in notebook.read(assignment.text(main)).cells
    ]
    by_hand = sum(
        float(m.get("points") or 0)
        for m in marks
        if m.get("task") or (m.get("grade") and m.get("solution"))
    )
    suite = {"runner": "nbgrader", "tests": [main]}
    is_open = not any(_HIDDEN_TESTS.search(cell["code"]) for cell in cells)
    is_open = is_open and main not in assignment.starter
    whole = Proposal(suite | {"public": is_open}, by_hand=by_hand, sees_more=True)
    visible = Proposal(suite | {"public": True, "weight": 0}, "visible", sees_more=True)
    return [whole] if is_open else [whole, visible]


def _ok_or_otter(assignment: Assignment, command: Sequence[str]) -> list[Proposal]:
    main, settings = assignment.written[0], ok_settings(assignment.files)
    code = [n for n in assignment.files if n.endswith(".py") and n not in assignment.written]
    tests = [name for name in code if is_ok_test(assignment.text(name))]
    patterns = {key.partition(":")[0]: kind for key, kind in settings.get("tests", {}).items()}
    if patterns:
        tests = [name for name in tests if any(fnmatchcase(name, each) for each in patterns)]
    tests = list(
        {posixpath.basename(name): name for name in sorted(tests, key=_is_fuller)}.values()
    )
    is_notebook = main.endswith(notebook.ENDING)
    in_metadata = is_notebook and bool(staff_code.otter_tests(assignment.files[main]))
    if not tests and not in_metadata and not patterns:
        return []
    texts = " ".join(map(assignment.text, [main, *tests]))
    is_berkeley = bool(settings) or "client.api" in texts or not re.search("otter|OK_FORMAT", texts)
    with_examples = [pattern for pattern, kind in patterns.items() if kind == "doctest"]
    documented = [
        name
        for name in assignment.written
        if is_berkeley
        and name.endswith(".py")
        and (not patterns or any(fnmatchcase(name, each) for each in with_examples))
        and any(staff_code.docstrings(assignment.text(name)))
    ]
    chosen = [w for flag, w in pairwise(command) if flag in ("-q", "--question")]
    if not chosen and "--all" not in command and not is_notebook:
        chosen = list(settings.get("default_tests", ()))
    suite = {"runner": "ok" if is_berkeley else "otter", "args": chosen}
    own = [main] if in_metadata and not tests else documented
    versions = {name: _public_version(assignment.text(name), is_berkeley) for name in tests}
    is_open = all(text == assignment.text(name) for name, text in versions.items())
    if main in own and in_metadata:
        cases = staff_code.otter_tests(assignment.files[main]).values()
        is_open = all(_public_test(each, is_berkeley) == each for each in cases)
    hidden = suite | {"tests": [*own, *tests], "public": is_open}
    says_failures = is_berkeley and not is_notebook and "--score" not in command
    whole = Proposal(hidden, variants=[{"public": False}], sees_more=not says_failures)
    handed_out = {name: text.encode() for name, text in versions.items() if text}
    if is_open or not (own or handed_out):
        return [whole]
    visible = suite | {"tests": [*own, *handed_out], "public": True, "weight": 0}
    return [whole, Proposal(visible, "visible", handed_out=handed_out, sees_more=True)]


def _is_fuller(name: str) -> bool:
    """Say whether a test's file may have more cases.

    Of two tests of one name, the later counts, and that should be the one with every case.
    """
    return bool(re.search("hidden|autograder", name))


def _public_version(text: str, is_berkeley: bool) -> str:
    """Give a file of tests without its hidden cases, or nothing if no case is left."""
    for node in staff_code.tree_of(text).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "test":
            try:
                test = ast.literal_eval(node.value)
            except ValueError:
                return ""
            public = _public_test(test, is_berkeley)
            if public == test:
                return text
            return _as_file(public) if public else ""
    return _public_test(text, is_berkeley) or ""


def _public_test(test: Any, is_berkeley: bool) -> Any:
    """Give a test without its hidden cases.

    Otter hides a case that does not say, and `ok` shows it.
    """
    if isinstance(test, str):
        functions = [n for n in staff_code.tree_of(test).body if isinstance(n, ast.FunctionDef)]
        cases = [each.decorator_list[0] for each in functions if each.decorator_list]
        hidden = [each.lineno for each in cases if "hidden=True" in ast.unparse(each)]
        if len(hidden) == len(cases):
            return None
        return staff_code.without_tests(test, hidden) if hidden else test
    suites = [
        suite
        | {"cases": [c for c in suite.get("cases", ()) if not c.get("hidden", not is_berkeley)]}
        for suite in test.get("suites", ())
    ]
    if suites == test.get("suites"):
        return test
    suites = [each for each in suites if each["cases"]]
    return test | {"suites": suites, "points": 0 if is_berkeley else None} if suites else None


def _as_file(test: dict[str, Any]) -> str:
    return f"OK_FORMAT = True\n\ntest = {pprint.pformat(test, sort_dicts=False)}\n"


def for_students(text: str, solution: str) -> str:
    """Take the outputs, the hidden tests and any unmarked answers out of a notebook."""
    book = notebook.read(text)
    answers = [cell.source.split() for cell in notebook.read(solution).cells] if solution else []
    for cell in book.cells:
        cell.source = _HIDDEN_TESTS.sub("", cell.source).rstrip("\n")
        facts = cell.metadata.get("nbgrader", {})
        facts.pop("checksum", None)
        is_answer = facts.get("solution") or "otter_answer_cell" in cell.metadata.get("tags", ())
        if is_answer and cell.cell_type != "code":
            cell.source = "YOUR ANSWER HERE"
        elif is_answer and cell.source.split() in answers:
            cell.source = "# TODO: write this part."
        elif cell.cell_type != "code":
            cell.source = _WRITTEN_ANSWER.sub("YOUR ANSWER HERE", cell.source)
        cell.source = re.sub(r"(?s)=== BEGIN MARK SCHEME.*?END MARK SCHEME ===", "", cell.source)
    otter = book.metadata.get("otter", {})
    if "tests" in otter:
        public = {
            name: _public_test(json.loads(json.dumps(t)), False) for name, t in otter.tests.items()
        }
        otter["tests"] = {name: test for name, test in public.items() if test}
    return notebook.without_outputs(book)


def from_otter_masters(files: Files) -> Files:
    """Turn a notebook for `otter assign` into a solution, and a file of tests for each question."""
    converted = dict(files)
    for name in (each for each in files if each.endswith(notebook.ENDING)):
        if b"# BEGIN QUESTION" in files[name]:
            book = notebook.read(decode(files[name]))
            tests = dict(_take_questions(book))
            converted[name] = notebook.without_outputs(book).encode()
            for question, test in tests.items():
                converted[f"tests/{question}.py"] = _as_file(test).encode()
    return converted


def _take_questions(book: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    from nbformat.v4 import new_code_cell

    kept: list[Any] = []
    question: dict[str, Any] = {}
    cases: list[dict[str, Any]] = []
    block = ""
    for cell in book.cells:
        source = re.sub(r"(?m)^```(?:otter)?\n?", "", cell.source)
        mark = _BLOCK.match(source) if cell.cell_type != "code" else None
        if mark and mark[1] == "BEGIN":
            block = mark[2]
            if block == "QUESTION":
                question, cases = _settings(source), []
        elif mark:
            block = ""
            if mark[2] == "QUESTION" and cases:
                name = re.sub(r"[^\w.-]", "_", str(question.get("name", f"q{len(kept)}")))
                kept.append(new_code_cell(f'grader.check("{name}")'))  # type: ignore[no-untyped-call]
                given = {k: v for k, v in question.items() if k in ("points", "all_or_nothing")}
                yield name, {"name": name, **given, "suites": [{"cases": cases, "type": "doctest"}]}
        elif block == "TESTS" and cell.cell_type == "code":
            cases.append(_case_of(cell))
        elif block == "SOLUTION" and cell.cell_type != "code":
            cell.metadata["tags"] = ["otter_answer_cell"]
            kept.append(cell)
        elif not re.match(r"\s*#+ *(?:ASSIGNMENT CONFIG|IGNORE)\b", source):
            kept.append(cell)
    start = new_code_cell("import otter\ngrader = otter.Notebook()")  # type: ignore[no-untyped-call]
    book.cells = [start, *kept]
    book.nbformat_minor = min(book.nbformat_minor, 4)  # which needs no ids for cells
    for cell in book.cells:
        cell.pop("id", None)


def _settings(text: str) -> dict[str, Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    with contextlib.suppress(YAMLError, TypeError, ValueError):
        return dict(YAML(typ="safe", pure=True).load(text))
    return {}


def _case_of(cell: Any) -> dict[str, Any]:
    """Make a case of a cell. A test is a cell's code, and the output that was saved with it."""
    source, case = cell.source + "\n", {"hidden": False}
    if found := _CASE_SETTINGS.match(source):
        settings = _settings(found[1])
        case |= {key: settings[key] for key in ("hidden", "points") if key in settings}
        source = source[found.end() :]
    if found := _HIDDEN_CASE.match(source):
        case["hidden"], source = True, source[found.end() :]
    lines = source.split("\n")
    examples = []
    for node in staff_code.tree_of(source).body:
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        first, *rest = lines[start - 1 : node.end_lineno]
        examples += [f">>> {first}", *(f"... {line}" for line in rest)]
    said = "".join(
        each.get("text") or each.get("data", {}).get("text/plain", "") for each in cell.outputs
    )
    output = re.sub(r"(?m)^$", "<BLANKLINE>", said.rstrip("\n")) if said.strip() else ""
    return case | {"code": "\n".join([*examples, output])}
