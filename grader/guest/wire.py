"""Values as tagged JSON. Both sides encode with this; each has its own way with objects."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from typing import Any

MAX_MESSAGE = 16 * 2**20
MAX_DEPTH = 100
HEADER = 4  # a message's length, little-endian
SMALL = 2**63  # larger integers go as hex, which has no digit limit and reads in linear time
MAX_FRACTION_BITS = 20_000
MAX_HASH_CLASHES = 1000
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_AS_THEY_ARE = frozenset((str, float, bool, type(None)))
_CONTAINERS = frozenset((list, dict))
# Library types that travel as text; none is imported before a value needs it.
_TEXTUAL = (
    ("decimal", "Decimal"),
    ("datetime", "datetime"),
    ("datetime", "date"),
    ("datetime", "time"),
)


class TooDeep(ValueError):
    pass


def frame(body: bytes) -> bytes:
    return len(body).to_bytes(HEADER, "little") + body


def encode(value: Any, other: Callable[[Any], Any], depth: int = 0) -> Any:
    """A subclass goes as its base's own data, so no overridden method speaks for it."""
    kind = type(value)
    if value is None or kind is bool or kind is str or kind is float:
        return value
    if kind is list and _AS_THEY_ARE.issuperset(map(type, value)):
        return value.copy()
    if issubclass(kind, int):
        number = int.__add__(value, 0)
        return number if -SMALL < number < SMALL else {"int": hex(number)}
    if depth > MAX_DEPTH:
        raise TooDeep
    depth += 1
    for base in (list, tuple, set, frozenset, deque):
        if issubclass(kind, base):
            items = [encode(item, other, depth) for item in base.__iter__(value)]
            return items if base is list else {base.__name__: items}
    if issubclass(kind, dict):
        pairs = value.items() if kind.__name__ == "OrderedDict" else dict.items(value)
        return {"dict": [[encode(k, other, depth), encode(v, other, depth)] for k, v in pairs]}
    if kind in _VIEWS:
        return [encode(item, other, depth) for item in value]
    return _encode_scalar(value, kind, other)


def _encode_scalar(value: Any, kind: type, other: Callable[[Any], Any]) -> Any:
    if issubclass(kind, str):
        return "".join(str.__iter__(value))
    if issubclass(kind, float):
        return float.__mul__(value, 1.0)
    if kind is bytes or kind is bytearray:
        return {kind.__name__: value.hex()}
    if kind is complex:
        return {"complex": [value.real, value.imag]}
    if kind is range:
        return {"range": [encode(end, other) for end in (value.start, value.stop, value.step)]}
    if kind is getattr(sys.modules.get("fractions"), "Fraction", None):
        return {"Fraction": [encode(part, other) for part in value.as_integer_ratio()]}
    for module, name in _TEXTUAL:
        if kind is getattr(sys.modules.get(module), name, None):
            return {name: str(value)}
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return encode(value.tolist(), other)
    return other(value)


def decode(data: Any, other: Callable[[Any], Any], depth: int = 0) -> Any:
    """Rebuild a value from parsed JSON. Malformed data raises, and never runs anything."""
    kind = type(data)
    if kind is not list and kind is not dict:
        return data
    if depth > MAX_DEPTH + 1:
        raise TooDeep
    depth += 1
    if kind is list:
        if _CONTAINERS.isdisjoint(map(type, data)):
            return data.copy()
        return [decode(item, other, depth) for item in data]
    ((tag, body),) = data.items()
    if tag == "object":
        return other(body)
    if type(body) is str:
        return _decode_text(tag, body)
    if type(body) is not list:
        raise ValueError(tag)
    if tag == "dict":
        keys = _hashable([decode(key, other, depth) for key, _ in body])
        return dict(zip(keys, [decode(item, other, depth) for _, item in body], strict=True))
    return _decode_items(tag, [decode(item, other, depth) for item in body])


def _decode_text(tag: str, text: str) -> Any:
    if tag == "int":
        return int(text, 16)
    if tag in ("bytes", "bytearray"):
        return (bytes if tag == "bytes" else bytearray).fromhex(text)
    if tag == "Decimal" and len(text) < MAX_FRACTION_BITS and "s" not in text.lower():
        import decimal

        number = decimal.Decimal(text)
        if abs(number.adjusted()) < MAX_FRACTION_BITS:
            return number
    if tag in ("datetime", "date", "time"):
        import datetime

        return getattr(datetime, tag).fromisoformat(text)
    raise ValueError(tag)


def _decode_items(tag: str, items: list[Any]) -> Any:
    if tag in ("tuple", "deque"):
        return tuple(items) if tag == "tuple" else deque(items)
    if tag in ("set", "frozenset"):
        return (set if tag == "set" else frozenset)(_hashable(items))
    if tag == "complex" and [type(item) for item in items] == [float, float]:
        return complex(*items)
    if all(type(item) is int and item.bit_length() < MAX_FRACTION_BITS for item in items):
        if tag == "range":
            return range(*items)
        if tag == "Fraction":
            import fractions

            return fractions.Fraction(*items)
    raise ValueError(tag)


def _hashable(keys: list[Any]) -> list[Any]:
    # Keys chosen to share one hash would make building the table take quadratic time.
    if len(keys) > MAX_HASH_CLASHES:
        seen: dict[bytes, int] = {}
        for key in keys:
            slot = hash(key).to_bytes(8, "little", signed=True)
            seen[slot] = seen.get(slot, 0) + 1
        if sum(count * count for count in seen.values()) > MAX_HASH_CLASHES**2 + 16 * len(keys):
            raise ValueError("too many keys share a hash")
    return keys
