"""What Python's suite runners share: the line to the grader, loading code, and the guards.

languages/suites/events.py describes the messages.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import io
import json
import marshal
import operator
import os
import sys
import unittest
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from itertools import islice
from types import CodeType, ModuleType
from typing import Any

from . import frames, script, steady, suite_notebook
from .asserts import OPERATORS, RECORDER, compile_tests, steady_hypothesis

_MOST_TEXT = 30_000
_MOST_PROBED = 200
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_CONTAINERS = (list, tuple, set, frozenset, dict)
_COMPARING = {
    **dict.fromkeys("Equal Equals Is AlmostEqual CountEqual MultiLineEqual".split(), "=="),
    **{f"{kind}Equal": "==" for kind in ("List", "Tuple", "Dict", "Set", "Sequence")},
    "In": "in",
    "NotIn": "not in",
    "NotEqual": "!=",
    "Less": "<",
    "LessEqual": "<=",
    "Greater": ">",
    "GreaterEqual": ">=",
}
_ASSERTING = ("assert", "fail", "_baseAssert")
_MISSING = object()
_AssertionError = AssertionError  # student code may rebind the name


def shown(value: Any) -> str:
    try:
        if type(value) in (set, frozenset) and value:
            return "{" + ", ".join(sorted(map(repr, value)))[:_MOST_TEXT] + "}"
        is_scalar = type(value).__module__ == "numpy" and value.ndim == 0
        return repr(value.item() if is_scalar else value)[:_MOST_TEXT]
    except Exception:
        return f"<{type(value).__name__} object>"


class Suite:
    """One run of a suite in this process."""

    def __init__(self) -> None:
        self._orders, self._replies = open(os.dup(0), "rb"), os.dup(1)  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.folder = os.getcwd()
        self._key = self._orders.readline().decode().strip()
        orders = marshal.loads(self._orders.read(int(self._orders.readline())))
        self.tests: list[str] = orders["tests"]
        self.args: list[str] = orders["args"]
        self.examples: list[tuple[str, str, str, int, str]] = orders["examples"]
        self.statements: dict[str, list[tuple[str, int, CodeType]]] = orders["statements"]
        self.planted = f"test_{self._key[:8]}"
        self._compiled: dict[str, CodeType] = orders["compiled"]
        self._programs: list[str] = orders["programs"]
        self._test_files: list[str] = orders["test_files"]
        self._name = ""
        self._in_test = self._suspect = False
        self._false: tuple[str, Any, Any] | None = None
        self._watched: list[tuple[Any, dict[str, Any]]] = []
        script.open_streams(io.FileIO(0, closefd=False))
        steady.fix_entropy()
        if os.path.isdir("src"):
            sys.path.insert(1, os.path.abspath("src"))  # as if the project were installed
        sys.executable = orders["interpreter"] or sys.executable
        frames.on_timeout(self._out_of_time, self.folder)
        self._take_over_loading(orders["notebooks"])
        self._take_over_asserts()
        vars(unittest)["main"] = lambda *_, **__: None  # a file may call it without a guard
        if orders["docstrings"]:
            _use_staffs_docstrings(orders["docstrings"])
        if "hypothesis" in sys.modules:
            steady_hypothesis()
        if files := sys.modules.get("gradescope_utils.autograder_utils.files"):
            files.check_submitted_files.__defaults__ = (self.folder,)

    def send(self, event: str, **fields: Any) -> None:
        body = json.dumps({"key": self._key, "event": event, **fields}).encode()
        unsent = len(body).to_bytes(4, "little") + body
        while unsent:
            unsent = unsent[os.write(self._replies, unsent) :]

    def _ask(self, event: str, **fields: Any) -> bool:
        frames.allow_cpu(0)
        self.send(event, **fields)
        seconds = float(self._orders.readline())
        frames.allow_cpu(seconds)
        return seconds > 0

    def load(self, group: str) -> bool:
        """Whether to load this file or cell: not if it ended an earlier process."""
        return self._ask("group", name=group)

    def start(self, name: str, **facts: Any) -> bool:
        """Whether to run this test."""
        self._name, self._in_test, self._suspect, self._false = name, True, False, None
        return self._ask("start", name=name, **facts)

    def end(self, status: str, **facts: Any) -> None:
        for owner, members in self._watched:
            if all(map(operator.is_, map(vars(owner).get, members), members.values())):
                continue
            for name, member in members.items():
                if vars(owner).get(name, _MISSING) is not member:
                    self.send("doubt", text=f"It changes `{name}`, which the tests rely on.")
                    setattr(owner, name, member)
        self.send("end", name=self._name, status=status, suspect=self._suspect, **facts)
        self._in_test = False

    def watch(self, owner: Any, *names: str) -> None:
        """Without names, all that the class has."""
        members = vars(owner)
        names = names or tuple(name for name in members if callable(members[name]))
        self._watched.append((owner, {name: members[name] for name in names}))

    def inspect_case(self, case: object) -> None:
        """Student code can reach a running test's object through the stack."""
        for owner in (case, *type(case).__mro__[:-2]):
            for name in [each for each in vars(owner) if each.startswith(_ASSERTING)]:
                file = getattr(getattr(vars(owner)[name], "__code__", None), "co_filename", "")
                if self.relative(file) in self._programs:
                    self.send("doubt", text=f"It changes `{name}`, which the tests rely on.")

    def relative(self, file: str) -> str:
        return os.path.normpath(file).removeprefix(self.folder + os.sep).replace(os.sep, "/")

    def describe(self, error: BaseException) -> dict[str, Any]:
        try:
            text = str(error.msg if isinstance(error, SyntaxError) else error)
        except Exception:
            text = ""
        facts: dict[str, Any] = {
            "lineage": [each.__name__ for each in type(error).__mro__[:-1]],
            "text": text[:_MOST_TEXT],
            "frames": frames.of_error(error, self.folder),
            "values": self._values_in_test(error),
        }
        if compared := getattr(error, "_compared", None):
            sign, left, right = compared
            lines = type(left) is type(right) is str and "\n" in left + right
            sides = [each[:_MOST_TEXT] if lines else shown(each) for each in (left, right)]
            facts |= {"sign": sign, "left": sides[0], "right": sides[1], "is_text": lines}
        return facts

    def _values_in_test(self, error: BaseException) -> dict[str, str]:
        """Only what can't have changed since the call that it was given to."""
        values: dict[str, str] = {}
        trace = error.__traceback__
        while trace is not None:
            frame, trace = trace.tb_frame, trace.tb_next
            if self.relative(frame.f_code.co_filename) in self._test_files:
                known = {} if frame.f_locals is frame.f_globals else frame.f_locals
                values = {k: shown(v) for k, v in known.items() if type(v) in (*_PLAIN, tuple)}
        return values

    def _out_of_time(self, places: list[frames.Place]) -> None:
        self.send("stuck", frames=places)
        os._exit(1)

    # What rewritten `assert` statements call.

    def begin(self, *_: Any) -> None:
        self._false = None

    def compare(self, sign: str, left: Any, right: Any) -> Any:
        result = OPERATORS[sign](left, right)
        self._false = (sign, left, right) if result is False or _is_false(result) else None
        if not self._false:
            self._probe(sign, left, right)
        return result

    def latest(self) -> tuple[str, Any, Any] | None:
        return self._false

    def failure(self, compared: tuple[str, Any, Any] | None, *note: object) -> AssertionError:
        error = _AssertionError(*note)
        vars(error)["_compared"] = compared
        return error

    def _probe(self, sign: str, left: Any, right: Any) -> None:
        if sign in ("==", "in") and not (type(left) in _PLAIN and type(right) in _PLAIN):
            pairs = islice(_pairs(left, right), _MOST_PROBED)
            self._suspect |= any(_equals_anything(a, b) or _equals_anything(b, a) for a, b in pairs)

    def _take_over_asserts(self) -> None:
        def recording(method: Callable[..., Any], sign: str) -> Callable[..., Any]:
            @functools.wraps(method)
            def record(case: Any, *args: Any, **named: Any) -> Any:
                try:
                    result = method(case, *args, **named)
                except _AssertionError as error:
                    if len(args) > 1:
                        vars(error)["_compared"] = (sign, *args[:2])
                        notes = (named.get("msg"), *args[2:])
                        error.args = tuple(each for each in notes if isinstance(each, str))[:1]
                    raise
                if len(args) > 1:
                    self._probe(sign, *args[:2])
                return result

            return record

        for name, sign in _COMPARING.items():
            if method := vars(unittest.TestCase).get(f"assert{name}"):
                setattr(unittest.TestCase, f"assert{name}", recording(method, sign))
        self.watch(unittest.TestCase)
        self.watch(builtins, "AssertionError")
        self.watch(Suite)

    def _take_over_loading(self, notebooks: dict[str, tuple[str, list[str]]]) -> None:
        """Tests have their asserts rewritten. A hidden file is empty, and its code is given."""
        suite, plain_code = self, SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> CodeType | None:
            file = suite.relative(loader.path)
            if file in suite._compiled:
                return _placed(suite._compiled[file], loader.path)
            if file in suite._test_files:
                return compile_tests(loader.get_source(name), loader.path)
            return plain_code(loader, name)

        def exec_module(loader: Any, module: ModuleType) -> None:
            file = suite.relative(loader.path)
            if file in suite._test_files:
                vars(module)[RECORDER] = suite
            if file in notebooks:
                suite._run_cells(*notebooks[file], module)
                return
            try:
                exec(loader.get_code(module.__name__), vars(module))
            except (EOFError, SystemExit) as error:
                if suite._in_test or file not in suite._programs:
                    raise
                suite.send("note", **suite.describe(error))  # its functions can still be tested

        loaders: Any = SourceFileLoader
        loaders.get_code, loaders.exec_module = get_code, exec_module
        for file in self._programs:
            sys.modules.pop(file.removesuffix(".py"), None)  # it may be named like a library
        if notebooks:
            suite_notebook.prepare(self.folder, [c for _, each in notebooks.values() for c in each])

    def _run_cells(self, file: str, cells: list[str], module: ModuleType) -> None:
        for cell in cells:
            if self._ask("step", name=str(len(cell) - len(cell.lstrip("\n")) + 1), file=file):
                for error in suite_notebook.run_cell(file, cell, vars(module)):
                    self.send("note", **self.describe(error))
        self._ask("step", name="", file=file)


def import_file(file: str) -> Any:
    """From the top of its package, as discovery does."""
    folder, name = os.path.split(os.path.splitext(os.path.abspath(file))[0])
    while os.path.exists(os.path.join(folder, "__init__.py")) and folder != os.getcwd():
        sys.path.append(folder)  # discovery may have started there
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if folder not in sys.path:
        sys.path.insert(0, folder)
    name = name.removesuffix(".__init__")
    sys.modules.pop(name, None)  # such as the standard library's `test`
    return importlib.import_module(name)


def _use_staffs_docstrings(examples: list[tuple[str, str, str, int, str]]) -> None:
    """For tests that run the doctests of the student's module."""
    import doctest

    plain, parse = doctest.DocTestFinder.find, doctest.DocTestParser().get_doctest

    def find(finder: Any, owner: Any, *args: Any, **named: Any) -> list[doctest.DocTest]:
        path = getattr(owner, "__file__", None) or ""
        staffs = sorted(each for each in examples if path.endswith(os.sep + each[0]))
        names = {**vars(owner), **(named.get("extraglobs") or {})} if staffs else {}
        found = [parse(text, names, name, path, line) for _, name, _, line, text in staffs]
        return found or plain(finder, owner, *args, **named)

    doctest.DocTestFinder.find = find  # type: ignore[method-assign,assignment]


def _placed(code: CodeType, file: str) -> CodeType:
    inner = (_placed(each, file) if type(each) is CodeType else each for each in code.co_consts)
    return code.replace(co_filename=file, co_consts=tuple(inner))


def _is_false(result: Any) -> bool:
    return type(result).__name__ in ("bool", "bool_") and not result


def _pairs(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    """The two values, then the members that their comparison set side by side."""
    waiting = [(left, right)]
    for pair in waiting:
        yield pair
        members = [
            list(islice(each.values() if type(each) is dict else each, _MOST_PROBED))
            for each in pair
            if type(each) in _CONTAINERS
        ]
        if len(members) == 2:
            waiting += zip(*members, strict=False)
        elif members:
            waiting += ((each, None) for each in members[0])


def _equals_anything(value: Any, other: Any) -> bool:
    if type(value) in (*_PLAIN, *_CONTAINERS):
        return False
    wrong: list[Any] = [_MISSING]
    if type(other) in (int, float) and abs(other) < 1e300:
        wrong.append(type(other)(abs(other) * 1000 + 7919))
    elif type(other) in (str, list):
        wrong.append(other + type(other)("\1never"))
    for each in wrong:
        with contextlib.suppress(Exception):
            if value == each:
                return True
    return False
