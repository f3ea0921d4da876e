"""Comparing and showing the values that student code gives."""

from __future__ import annotations

import math
from collections import deque
from itertools import islice
from typing import Any

import pytest

from grader.core.text import clip
from grader.engine.text_difference import text_remedy

MOST_SHOWN = 2000
_APPROX: Any = type(pytest.approx(0)).__base__  # which has no public name before pytest 9
_MOST_ITEMS = 200
_MOST_BITS = 6000
_NOUNS = {
    bool: "a truth value",
    int: "an integer",
    float: "a float",
    str: "a string",
    list: "a list",
    tuple: "a tuple",
    dict: "a dictionary",
    set: "a set",
}


def same(left: Any, right: Any, *, nan_is_nan: bool = False) -> bool:
    """`==`, except that a truth value is no number, at any depth. 1 still equals 1.0."""
    if _is_approx(left):
        left, right = right, left
    if _is_approx(right):
        return _alike_in_kind(left, right.expected) and bool(right == left)
    if nan_is_nan:
        return _equal_with_nan(left, right) and _alike_in_kind(left, right)
    return bool(left == right) and _alike_in_kind(left, right)


def _is_approx(value: Any) -> bool:
    return isinstance(value, _APPROX)


def _equal_with_nan(left: Any, right: Any) -> bool:
    if left == right:
        return True
    if type(left) is not type(right):
        return False
    if isinstance(left, float):
        return math.isnan(left) and math.isnan(right)
    if isinstance(left, list | tuple):
        return len(left) == len(right) and all(map(_equal_with_nan, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(_equal_with_nan(left[k], right[k]) for k in left)
    return False


def _alike_in_kind(left: Any, right: Any) -> bool:
    if isinstance(left, list | tuple | deque) and isinstance(right, list | tuple | deque):
        return all(map(_alike_in_kind, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        shared = (key for key in left if key in right)
        return _truths(left) == _truths(right) and all(
            _alike_in_kind(left[key], right[key]) for key in shared
        )
    if isinstance(left, set | frozenset) and isinstance(right, set | frozenset):
        return _truths(left) == _truths(right)
    if isinstance(left, bool) == isinstance(right, bool):
        return True
    return not (isinstance(left, int | float) and isinstance(right, int | float))


def _truths(members: Any) -> set[bool]:
    return {member for member in members if isinstance(member, bool)}


def show(value: Any) -> str:
    """As `repr`, but short, and the same every time."""
    if type(value) is list and len(value) <= _MOST_ITEMS and {*map(type, value)} <= {str, float}:
        return clip(repr(value), MOST_SHOWN)
    return clip(_spell(value, [_MOST_ITEMS * 5]), MOST_SHOWN)


def _spell(value: Any, room: list[int]) -> str:
    room[0] -= 1
    if type(value) is int and value.bit_length() > _MOST_BITS:
        return f"<an integer of about {round(value.bit_length() * math.log10(2)):,} digits>"
    if type(value) in (str, bytes):
        return repr(value[: MOST_SHOWN + 1])
    if hasattr(type(value), "__label__"):
        return str(value.__label__)  # `repr` would call the student's code
    if isinstance(value, tuple):
        value = tuple(value)
    if type(value) not in (list, tuple, set, frozenset, dict, deque) or not value:
        try:
            return repr(value)
        except ValueError:
            return f"<a very large {type(value).__name__}>"
    count = min(_MOST_ITEMS, max(0, room[0]))
    if isinstance(value, dict):
        items = [f"{_spell(k, room)}: {_spell(v, room)}" for k, v in islice(value.items(), count)]
    else:
        items = [_spell(item, room) for item in islice(value, count)]
    if isinstance(value, set | frozenset):
        items.sort()
    inner = ", ".join(items + ["…"] * (len(value) > count))
    if isinstance(value, tuple):
        return f"({inner},)" if len(value) == 1 else f"({inner})"
    forms: dict[type, str] = {list: "[{}]", deque: "deque([{}])", frozenset: "frozenset({{{}}})"}
    return forms.get(type(value), "{{{}}}").format(inner)


def noun(value: Any) -> str:
    return "None" if value is None else _NOUNS.get(type(value), "an object")


def difference(expected: Any, actual: Any, printed: str = "") -> tuple[str, str]:
    """A message and a remedy for a wrong result."""
    expected = expected.expected if _is_approx(expected) else expected
    if actual is None and expected is not None:
        if printed.strip().endswith(str(expected)[:MOST_SHOWN]):
            remedy = "It printed the answer. Give it back with `return`, not `print`."
        else:
            remedy = (
                "Follow this call to its end. It reaches no `return`, or one with nothing after "
                "it, or one whose value is None, as that of `sort` and `append` is."
            )
        return "Your code returned nothing (None).", remedy
    numbers = {type(expected), type(actual)} == {int, float}
    if noun(expected) != noun(actual) and not numbers and noun(expected) != "an object":
        return f"Your code gave {noun(actual)} where {noun(expected)} is expected.", ""
    remedy = text_remedy(expected, actual) if type(expected) is type(actual) is str else ""
    return "Your code gave a different result than expected.", remedy
