"""Reading what a Python guest sent. Student code shares its process, so nothing is trusted."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from grader.core.model import Frame
from grader.languages.base import Handle
from grader.sandbox.guest import wire

_MAX_NAME = 200
_MAX_NAMES = 1000
Kind = TypeVar("Kind")


class Malformed(ValueError):
    """The only error that leaves this module."""


def parse(message: bytes) -> dict[str, Any]:
    if len(message) > wire.MAX_VALUES and sum(map(message.count, (b",", b"["))) > wire.MAX_VALUES:
        return {"stop": "large"}
    try:
        # Without Python's own cap on digits, a long number would take quadratic time to read.
        capped = getattr(sys, "get_int_max_str_digits", int)()
        data = json.loads(message.decode("ascii"), parse_int=None if capped else _short_int)
    except (ValueError, RecursionError):
        raise Malformed from None
    return expect(data, dict)


def _short_int(digits: str) -> int:
    if len(digits) > 40:
        raise Malformed
    return int(digits)


def expect(data: Any, kind: type[Kind]) -> Kind:
    if type(data) is not kind:
        raise Malformed
    return data


class Values:
    """The values of one reply, which may share containers with each other and with `known`."""

    def __init__(self, wrap: Callable[[Handle], Any], known: Sequence[Any] = ()) -> None:
        self._wrap, self._known = wrap, known
        self._decoder = wire.Decoder(self._object, known)

    def read(self, data: Any) -> Any:
        try:
            return self._decoder.decode(data)
        except (ValueError, TypeError, ArithmeticError, RecursionError):
            raise Malformed from None

    def updates(self, data: Any) -> list[tuple[Any, Any]]:
        """Each known container that the call changed, with what it now holds."""
        pairs = [_row(pair, 2) for pair in expect(data, list)]
        if not all(0 <= expect(number, int) < len(self._known) for number, _ in pairs):
            raise Malformed
        return [(self._known[number], self.read(now)) for number, now in pairs]

    def _object(self, data: Any) -> Any:
        number, name, is_class, functions, classes, lineage, holds_data, items = _row(data, 8)
        handle = Handle(
            expect(number, int) % 2**31,
            expect(name, str)[:_MAX_NAME],
            expect(is_class, bool),
            frozenset(names(functions)),
            frozenset(names(classes)),
            names(lineage)[:20],
            expect(holds_data, bool),
            None if items is None else tuple(expect(value(items, self._wrap), list)),
        )
        return self._wrap(handle)


def value(data: Any, wrap: Callable[[Handle], Any]) -> Any:
    return Values(wrap).read(data)


def names(data: Any) -> tuple[str, ...]:
    return tuple(expect(name, str)[:_MAX_NAME] for name in expect(data, list)[:_MAX_NAMES])


def frames(data: Any) -> tuple[Frame, ...]:
    places = [_row(place, 3) for place in expect(data, list)[:20]]
    return tuple(
        Frame(
            expect(file, str)[:_MAX_NAME], expect(line, int) % 2**31, expect(name, str)[:_MAX_NAME]
        )
        for file, line, name in places
    )


def _row(data: Any, length: int) -> list[Any]:
    if len(expect(data, list)) != length:
        raise Malformed
    return list(data)
