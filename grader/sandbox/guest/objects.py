"""This keeps the student's objects, which the tests know by number."""

from __future__ import annotations

import builtins
import importlib
import operator
import sys
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any

from . import wire

MOST_NAMES = 500


class Objects:
    def __init__(self, module: ModuleType) -> None:
        self._held: list[Any] = [module]
        self._numbers = {id(module): 0}
        self.watched: list[Any] = []

    def __getitem__(self, number: int) -> Any:
        return self._held[number]

    def number(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._held)
            self._held.append(value)
        return self._numbers[id(value)]

    def describe(self, value: Any) -> dict[str, Any]:
        """Describe an object well enough to spare a trip for each method."""
        is_class = isinstance(value, type)
        spaces = [value] if isinstance(value, ModuleType) else type(value).__mro__[:-1]
        is_error = is_class and issubclass(value, BaseException)
        name = value.__name__ if is_class else type(value).__name__
        described = [self.number(value), name, is_class, *_members(spaces)]
        # A named tuple is its items, and an object as well.
        items = (
            wire.encode([*tuple.__iter__(value)], self.describe)
            if isinstance(value, tuple)
            else None
        )
        return {
            "object": [*described, lineage(value) if is_error else [], _holds_data(value), items]
        }

    def encoder(self, known: list[Any]) -> wire.Encoder:
        encoder = wire.Encoder(self.describe, _holds_data)
        encoder.know(known)
        return encoder


class Changes:
    """This is what a call does to the containers that the test handed over."""

    def __init__(self, containers: list[Any]) -> None:
        self._before = [(each, _contents(each)) for each in containers]

    def encoded(self, encoder: wire.Encoder) -> list[Any]:
        return [
            [number, encoder.encode(container.copy())]
            for number, (container, before) in enumerate(self._before)
            if len(now := _contents(container)) != len(before)
            or any(map(operator.is_not, now, before))
        ]


def _contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else [*container]


def _holds_data(value: Any) -> bool:
    """Say whether a class of the student's is built on a list, a tuple, a dict or a set."""
    return (
        isinstance(value, (tuple, frozenset, *wire.CHANGEABLE))
        and type(value).__module__.partition(".")[0] not in sys.stdlib_module_names
    )


def _members(spaces: Sequence[Any]) -> tuple[list[str], list[str]]:
    """Give the names of the functions and the classes in a module, or in a class and its bases."""
    members = {name: each for space in spaces[::-1] for name, each in vars(space).items()}
    functions = [name for name, each in members.items() if type(each) is FunctionType]
    classes = [
        name
        for name, each in members.items()
        if isinstance(each, type) and not issubclass(each, BaseException)
    ]
    return functions[:MOST_NAMES], classes[:MOST_NAMES]


def lineage(kind: type) -> list[str]:
    return [each.__name__ for each in kind.__mro__ if issubclass(each, BaseException)][:20]


def operation(name: str) -> Callable[..., Any]:
    """Give an operator or a built-in, such as `add` or `len`."""
    special: dict[str, Any] = {"enter": _enter, "exit": _exit}
    if name in ("copy", "deepcopy"):
        special[name] = getattr(importlib.import_module("copy"), name)
    found: Callable[..., Any] = (
        special.get(name)
        or vars(operator).get(f"__{name}__")
        or getattr(operator, name, None)
        or getattr(builtins, name)
    )
    return found


def _enter(manager: Any) -> Any:
    return manager.__enter__()


def _exit(manager: Any, names: list[str], text: str) -> bool:
    """Leave a `with` block.

    The test's exception is made again, from the nearest class that is known here.
    """
    if not names:
        return bool(manager.__exit__(None, None, None))
    spaces = (sys.modules.get(type(manager).__module__), builtins)
    known = (getattr(space, name, None) for name in names for space in spaces)
    kind = next(k for k in known if isinstance(k, type) and issubclass(k, BaseException))
    error = kind.__new__(kind)
    error.args = (text,)
    return bool(manager.__exit__(kind, error, None))
