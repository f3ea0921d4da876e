"""Reading what a Python guest sent. Student code shares its process, so nothing is trusted."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from grader.guest import wire
from grader.languages.base import Handle
from grader.model import Frame

MAX_VALUES = 2_000_000
_MAX_NAME = 200
_MAX_NAMES = 1000
Kind = TypeVar("Kind")


class Malformed(ValueError):
    """The only error that leaves this module."""


def parse(message: bytes) -> dict[str, Any]:
    if len(message) > MAX_VALUES and sum(map(message.count, (b",", b"["))) > MAX_VALUES:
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


def value(data: Any, wrap: Callable[[Handle], Any]) -> Any:
    try:
        return wire.decode(data, lambda body: wrap(_handle(body)))
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        raise Malformed from None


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


def changes(data: Any, wrap: Callable[[Handle], Any]) -> dict[int | str, Any]:
    pairs = [_row(pair, 2) for pair in expect(data, list)[:_MAX_NAMES]]
    return {argument(key): value(now, wrap) for key, now in pairs}


def argument(key: Any) -> int | str:
    return key if type(key) is str else expect(key, int)


def _row(data: Any, length: int) -> list[Any]:
    if len(expect(data, list)) != length:
        raise Malformed
    return list(data)


def _handle(data: Any) -> Handle:
    number, name, is_class, functions, classes, lineage = _row(data, 6)
    return Handle(
        expect(number, int) % 2**31,
        expect(name, str)[:_MAX_NAME],
        expect(is_class, bool),
        frozenset(names(functions)),
        frozenset(names(classes)),
        names(lineage)[:20],
    )
