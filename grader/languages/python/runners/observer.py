"""The observer tells the grader of each test, and gathers evidence. It never changes a verdict.

languages/suites/supervisor.py describes the messages.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import io
import json
import marshal
import os
import sys
import unittest
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.sandbox.guest import asserts, frames, script, steady

from .concealing import stand_in
from .guards import PLAIN, Guards

NAME = "@observer"  # among the builtins, where the stand-in for a notebook finds it
CELL_SIGN = "#"  # between a notebook's name and the line above a cell, in the name of its code
MOST_TEXT = 30_000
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
_AssertionError = AssertionError  # student code may rebind the name
Docstring = tuple[str, str, str, int, str]  # its file, name, title, line and text
Comparison = tuple[str, Any, Any]


def shown(value: Any) -> str:
    try:
        if type(value) in (set, frozenset) and value:
            return "{" + ", ".join(sorted(map(repr, value)))[:MOST_TEXT] + "}"
        is_scalar = type(value).__module__ == "numpy" and value.ndim == 0
        return repr(value.item() if is_scalar else value)[:MOST_TEXT]
    except Exception:
        return f"<{type(value).__name__} object>"


class Observer:
    """This is one run of a suite in this process."""

    def __init__(self) -> None:
        self._answers, self._replies = open(os.dup(0), "rb"), os.dup(1)  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.folder, self._process = os.getcwd(), os.getpid()
        self._key = self._answers.readline().decode().strip()
        self.orders: dict[str, Any] = marshal.loads(
            self._answers.read(int(self._answers.readline()))
        )
        self.tests: list[str] = self.orders["tests"]
        self.args: list[str] = self.orders["args"]
        self.planted = f"test_{self._key[:8]}"
        self.on_check: Callable[[str], None] = lambda question: None  # a notebook asks for one
        self._name = ""
        self._suspect = False
        self._false: Comparison | None = None
        self._observe_students_tests()
        self.relative = functools.lru_cache(maxsize=4096)(self._relative)
        self.guards = Guards(self.relative, self.orders["programs"], self.orders["hidden"])
        self._prepare_interpreter()
        self._observe_assertions()

    def _prepare_interpreter(self) -> None:
        script.open_streams(io.FileIO(0, closefd=False))
        steady.fix_entropy()
        if os.path.isdir("src"):
            sys.path.insert(1, os.path.abspath("src"))  # as if the project were installed
        if self.orders["folder"]:
            os.chdir(self.orders["folder"])
            sys.path.insert(0, os.getcwd())
        sys.executable = self.orders["interpreter"] or sys.executable
        frames.on_timeout(self._out_of_time, self.folder)
        vars(builtins).update({asserts.RECORDER: self, NAME: self})
        if self.orders["notebooks"]:
            _stand_in_for_importers(self.folder)
        if self.orders["docstrings"]:
            _use_staffs_docstrings(self.orders["docstrings"])
        if "hypothesis" in sys.modules:
            asserts.steady_hypothesis()
        if files := sys.modules.get("gradescope_utils.autograder_utils.files"):
            files.check_submitted_files.__defaults__ = (self.folder,)

    def _observe_students_tests(self) -> None:
        for name in self.orders["students_tests"]:
            with contextlib.suppress(SyntaxError, ValueError):  # loading it will say so
                Path(name).write_bytes(stand_in(name, Path(name).read_text("utf-8-sig")))

    # The line to the grader.

    def send(self, event: str, **fields: Any) -> None:
        if os.getpid() != self._process:
            os._exit(0)  # a child that the work forked has come back into the runner
        body = json.dumps({"key": self._key, "event": event, **fields}).encode()
        unsent = len(body).to_bytes(4, "little") + body
        while unsent:
            unsent = unsent[os.write(self._replies, unsent) :]

    def ask(self, event: str, **fields: Any) -> bool:
        frames.allow_cpu(0)
        self.send(event, **fields)
        seconds = float(self._answers.readline())
        frames.allow_cpu(seconds)
        return seconds > 0

    def load(self, group: str) -> bool:
        """Ask whether to load this file or class: not if it ended an earlier process."""
        return self.ask("group", name=group)

    def start(self, name: str, **facts: Any) -> bool:
        """Ask whether to run this test."""
        self._name, self._suspect, self._false = name, False, None
        return self.ask("start", name=name, **facts)

    def end(self, status: str, **facts: Any) -> None:
        self._send_doubts()
        self.send("end", name=self._name, status=status, suspect=self._suspect, **facts)

    def report_broken(self, group: str, error: BaseException) -> None:
        self.send("end", name=group, status="failed", **self.describe(error))

    def done(self, status: str = "") -> int:
        self._send_doubts()
        self.send("done", status=status)
        return 0

    def _send_doubts(self) -> None:
        self.guards.find_changes()
        while self.guards.doubts:
            self.send("doubt", text=self.guards.doubts.pop(0))

    def _out_of_time(self, places: list[frames.Place]) -> None:
        self.send("stuck", frames=_in_notebooks(places))
        os._exit(1)

    # Evidence.

    def _relative(self, file: str) -> str:
        inside = os.path.normpath(file).removeprefix(self.folder + os.sep).replace(os.sep, "/")
        return inside.partition(f".ipynb{CELL_SIGN}")[0] + ".ipynb" if _is_cell(inside) else inside

    def describe(self, error: BaseException) -> dict[str, Any]:
        try:
            text = str(error.msg if isinstance(error, SyntaxError) else error)
        except Exception:
            text = ""
        facts: dict[str, Any] = {
            "lineage": [each.__name__ for each in type(error).__mro__[:-1]],
            "text": text[:MOST_TEXT],
            "frames": _in_notebooks(frames.of_error(error, self.folder)),
            "values": self._values_in_test(error),
        }
        if compared := getattr(error, "_compared", None):
            sign, left, right = compared
            lines = type(left) is type(right) is str and "\n" in left + right
            sides = [each[:MOST_TEXT] if lines else shown(each) for each in (left, right)]
            facts |= {"sign": sign, "left": sides[0], "right": sides[1], "is_text": lines}
            facts["text"] = getattr(error, "_note", facts["text"])
        return facts

    def _values_in_test(self, error: BaseException) -> dict[str, str]:
        """Give only what can't have changed since the call that it was given to."""
        values: dict[str, str] = {}
        trace = error.__traceback__
        while trace is not None:
            frame, trace = trace.tb_frame, trace.tb_next
            if self.relative(frame.f_code.co_filename) in self.orders["test_files"]:
                known = {} if frame.f_locals is frame.f_globals else frame.f_locals
                values = {k: shown(v) for k, v in known.items() if type(v) in (*PLAIN, tuple)}
        return values

    # What compiled `assert` statements call.

    def begin(self, *_: Any) -> None:
        self._false = None

    def compare(self, sign: str, left: Any, right: Any) -> Any:
        result = asserts.OPERATORS[sign](left, right)
        is_false = type(result).__name__ in ("bool", "bool_") and not result
        self._false = (sign, left, right) if is_false else None
        if not is_false:
            self._held(sign, left, right)
        return result

    def latest(self) -> Comparison | None:
        return self._false

    def failure(self, compared: Comparison | None, *note: object) -> AssertionError:
        error = _AssertionError(*note)
        vars(error)["_compared"] = compared
        return error

    def _held(self, sign: str, left: Any, right: Any) -> None:
        if sign not in ("is", "!=", "not in"):
            self._suspect |= self.guards.decides_comparison(left, right)

    def _observe_assertions(self) -> None:
        def observed(method: Callable[..., Any], sign: str) -> Callable[..., Any]:
            @functools.wraps(method)
            def observe(case: Any, *args: Any, **named: Any) -> Any:
                try:
                    result = method(case, *args, **named)
                except _AssertionError as error:
                    if len(args) > 1:
                        notes = (n for n in (named.get("msg"), *args[2:]) if isinstance(n, str))
                        vars(error).update(_compared=(sign, *args[:2]), _note=next(notes, ""))
                    raise
                if len(args) > 1:
                    self._held(sign, *args[:2])
                return result

            return observe

        for name, sign in _COMPARING.items():
            if method := vars(unittest.TestCase).get(f"assert{name}"):
                setattr(unittest.TestCase, f"assert{name}", observed(method, sign))
        self.guards.watch(unittest.TestCase)
        self.guards.watch(builtins, "AssertionError")
        self.guards.watch(Observer)

    # Loading.

    def import_file(self, file: str) -> Any:
        """Import a file from the top of its package, as discovery does."""
        folder, name = os.path.split(os.path.splitext(os.path.join(self.folder, file))[0])
        while os.path.exists(os.path.join(folder, "__init__.py")) and folder != os.getcwd():
            sys.path.append(folder)  # discovery may have started there
            folder, package = os.path.split(folder)
            name = f"{package}.{name}"
        if folder not in sys.path:
            sys.path.insert(0, folder)
        name = name.removesuffix(".__init__")
        found = getattr(sys.modules.get(name), "__file__", None)
        if found and os.path.isabs(self.relative(found)):
            del sys.modules[name]  # such as the standard library's `test`
        return importlib.import_module(name)


def _stand_in_for_importers(folder: str) -> None:
    """Stand in for the packages that import notebooks.

    Tests import notebooks through these packages, which need do nothing here.
    """
    sys.modules["import_ipynb"] = ModuleType("import_ipynb")
    for name in ("ipynb", "ipynb.fs", "ipynb.fs.full", "ipynb.fs.defs"):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [folder]


def _is_cell(file: str) -> bool:
    return f".ipynb{CELL_SIGN}" in file


def _in_notebooks(places: list[frames.Place]) -> list[frames.Place]:
    """Count a cell's lines from the top of its notebook."""
    placed = []
    for file, line, function in places:
        name, _, above = file.rpartition(CELL_SIGN)
        if _is_cell(file) and above.isdecimal():
            file, line = name, line + int(above)
        placed.append((file, line, function))
    return placed


def _use_staffs_docstrings(examples: list[Docstring]) -> None:
    """Give the staff's examples to tests that run the doctests of the student's module."""
    import doctest

    plain, parse = doctest.DocTestFinder.find, doctest.DocTestParser().get_doctest

    def find(finder: Any, owner: Any, *args: Any, **named: Any) -> list[doctest.DocTest]:
        path = getattr(owner, "__file__", None) or ""
        staffs = sorted(each for each in examples if path.endswith(os.sep + each[0]))
        if not staffs:
            return plain(finder, owner, *args, **named)
        names = {**(named.get("globs") or vars(owner)), **(named.get("extraglobs") or {})}
        return [parse(text, names, name, path, line) for _, name, _, line, text in staffs]

    doctest.DocTestFinder.find = find  # type: ignore[method-assign,assignment]
