"""These watch for work that passes tests by other means than being right.

They only ever ask for review. The grader drops a doubt that the reference raises too.
"""

from __future__ import annotations

import builtins
import contextlib
import operator
import os
import sys
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from types import FrameType
from typing import Any

PLAIN = (type(None), bool, int, float, complex, str, bytes)
_CONTAINERS = (list, tuple, set, frozenset, dict)
_COMPARISONS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__contains__")
_ASSERTING = ("assert", "fail", "_baseAssert")
_MOST_PROBED = 200
_MISSING = object()


class Guards:
    def __init__(
        self, relative: Callable[[str], str], programs: Collection[str], hidden: Collection[str]
    ) -> None:
        self.doubts: list[str] = []
        self._relative, self._programs, self._hidden = relative, set(programs), set(hidden)
        self._watched: list[tuple[Any, dict[str, Any]]] = []
        self._reached: set[str] = set()
        if hidden:
            self._watch_hidden_files()

    def watch(self, owner: Any, *names: str) -> None:
        """Remember members that the tests rely on. Without names, all the methods of a class."""
        members = vars(owner)
        names = names or tuple(name for name in members if callable(members[name]))
        self._watched.append((owner, {name: members[name] for name in names}))

    def find_changes(self) -> None:
        for owner, members in self._watched:
            if all(map(operator.is_, map(vars(owner).get, members), members.values())):
                continue
            for name, member in members.items():
                if vars(owner).get(name, _MISSING) is not member:
                    self.doubts.append(f"It changes `{name}`, which the tests rely on.")

    def inspect_case(self, case: object) -> None:
        """See that a test's object has not been changed.

        Student code can reach a running test's object through the stack.
        """
        for owner in (case, *type(case).__mro__[:-2]):
            for name, member in list(vars(owner).items()):
                if name.startswith(_ASSERTING) and self._is_students(member):
                    self.doubts.append(f"It changes `{name}`, which the tests rely on.")

    def decides_comparison(self, left: Any, right: Any) -> bool:
        """Say whether a comparison that held might have held for any answer."""
        if type(left) in PLAIN and type(right) in PLAIN:
            return False
        for one, other in islice(_pairs(left, right), _MOST_PROBED):
            if self._compares_itself(one) != self._compares_itself(other):
                return True
            if _equals_anything(one, other) or _equals_anything(other, one):
                return True
        return False

    def _compares_itself(self, value: Any) -> bool:
        kind = type(value)
        if kind in PLAIN or kind in _CONTAINERS:
            return False
        return any(self._is_students(getattr(kind, name, None)) for name in _COMPARISONS)

    def _is_students(self, function: Any) -> bool:
        file = getattr(getattr(function, "__code__", None), "co_filename", None)
        return isinstance(file, str) and self._relative(file) in self._programs

    def _watch_hidden_files(self) -> None:
        """Watch for the work opening hidden files.

        Hidden helpers and data lie within the work's reach, and may hold the answers.
        """
        plain_import = builtins.__import__

        def watched_import(name: str, *args: Any, **named: Any) -> Any:
            module = plain_import(name, *args, **named)
            if self._relative(sys._getframe(1).f_code.co_filename) in self._programs:
                file = getattr(sys.modules.get(name), "__file__", None)
                self._reach(self._relative(file) if isinstance(file, str) else "")
            return module

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "open" and isinstance(arguments[0], str | os.PathLike):
                file = self._relative(os.path.abspath(arguments[0]))
                if file in self._hidden and self._is_called_by_student(sys._getframe(1)):
                    self._reach(file)

        builtins.__import__ = watched_import
        sys.addaudithook(audit)

    def _is_called_by_student(self, frame: FrameType | None) -> bool:
        """Say whether the student's code made this call.

        Libraries don't count: the nearest code of the folder's own is the one that asked.
        """
        while frame is not None:
            file = self._relative(frame.f_code.co_filename)
            if not os.path.isabs(file) and not file.startswith("<"):
                return file in self._programs
            frame = frame.f_back
        return False

    def _reach(self, file: str) -> None:
        if file in self._hidden and file not in self._reached:
            self._reached.add(file)
            self.doubts.append(f"It uses {file}, a file of the hidden tests.")


def _pairs(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    """Give the two values, then the members that their comparison set side by side."""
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
    if type(value) in PLAIN or type(value) in _CONTAINERS:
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
