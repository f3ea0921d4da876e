"""Noticing when one run of the tests has left something behind for the next."""

from __future__ import annotations

import contextlib
import marshal
import pickle
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any


class Leftovers:
    """The data in a lab's test modules, such as a list, a counter, a `Random` or a generator."""

    def __init__(self, modules: Iterable[ModuleType], parameters: Iterable[Any]) -> None:
        self._modules, self._parameters = list(modules), list(parameters)
        self._at_first = self._picture()

    def has_changed(self) -> bool:
        now = self._picture()
        return None in now or now != self._at_first

    def _picture(self) -> list[bytes | None]:
        values = [self._parameters]
        for module in self._modules:
            values += _data_in(vars(module), module.__name__)
        return [_picture_of(value) for value in values]


def _data_in(space: Any, module: str) -> Iterator[Any]:
    for name, value in space.items():
        if name.startswith(("__", "@")) or name == "pytestmark" or isinstance(value, ModuleType):
            continue
        if isinstance(value, FunctionType):
            if value.__defaults__ and value.__module__ == module:
                yield value.__defaults__
        elif isinstance(value, type):
            if value.__module__ == module and value.__qualname__.endswith(name):
                yield from _data_in(vars(value), module)
        elif not callable(value):
            yield value


def _picture_of(value: Any) -> bytes | None:
    """None for an iterator, which can be used up without showing it."""
    if isinstance(value, Iterator):
        return None
    with contextlib.suppress(ValueError):
        return marshal.dumps(value, 2)
    with contextlib.suppress(Exception):
        return pickle.dumps(value)
    if isinstance(value, list | tuple | dict):
        parts = [
            _picture_of(each) for each in (value.values() if isinstance(value, dict) else value)
        ]
        return None if None in parts else marshal.dumps(parts, 2)
    return b""
