"""This carries values between the grader and a compiled harness: a tag byte, then little-endian
content.

    i integer   u unsigned   f double   T F N true, false, nothing   s text   l list
    o object    c a changed argument: its position and value
    x an exception: a list of class names, its text, and a list of where it was

A reply is whatever the student's process chose to send, so reading one trusts nothing.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

from grader.kit.signature import ValueType

MAX_DEPTH = 32
MAX_ITEMS = 2_000_000
_COUNT, _INTEGER, _FLOAT = struct.Struct("<cI"), struct.Struct("<cq"), struct.Struct("<cd")
_NUMBERS = {b"i": _INTEGER, b"u": struct.Struct("<cQ"), b"f": _FLOAT}
_CONSTANTS = {b"T": True, b"F": False, b"N": None}
_BITS = {"int": 31, "long": 63}


class Malformed(Exception):
    pass


@dataclass(frozen=True)
class Made:
    number: int


@dataclass(frozen=True)
class Changed:
    position: int
    value: Any


@dataclass(frozen=True)
class Thrown:
    lineage: tuple[str, ...]
    text: str
    places: list[Any]


def request(kind: bytes, *numbers: int, body: bytes = b"") -> bytes:
    size = 1 + 4 * len(numbers) + len(body)
    return struct.pack(f"<Ic{len(numbers)}I", size, kind, *numbers) + body


def encode(value: Any, declared: ValueType) -> bytes:
    """Encode a value. Raises TypeError unless the value is of the declared type."""
    scalar = declared.scalar
    if declared.depth:
        if isinstance(value, list | tuple | range):
            inner = ValueType(scalar, declared.depth - 1)
            return _COUNT.pack(b"l", len(value)) + b"".join([encode(v, inner) for v in value])
    elif isinstance(value, str):
        if scalar == "str":
            text = value.encode(errors="replace")
            return _COUNT.pack(b"s", len(text)) + text
    elif isinstance(value, bool):
        if scalar == "bool":
            return b"T" if value else b"F"
    elif scalar == "float":
        if isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**53):
            return _FLOAT.pack(b"f", value)
    elif scalar in _BITS and isinstance(value, int) and value >> _BITS[scalar] in (0, -1):
        return _INTEGER.pack(b"i", value)
    wanted = "list[" * declared.depth + scalar + "]" * declared.depth
    raise TypeError(f"{value!r:.80} does not fit the type {wanted}")


def decode(body: bytes) -> list[Any]:
    """Decode every value in a reply. Raises Malformed."""
    if len(body) % 9 == 0 and not body[::9].strip(b"i"):  # the commonest reply by far
        return [number for _, number in _INTEGER.iter_unpack(body)]
    reader, values = _Reader(body), []
    try:
        while reader.position < len(body):
            values.append(reader.item())
    except struct.error:
        raise Malformed from None
    return values


class _Reader:
    def __init__(self, body: bytes) -> None:
        self._body, self.position, self._items = body, 0, 0

    def item(self) -> Any:
        """Read one item. Objects, changes and exceptions stand only at the top of a reply."""
        tag = self._body[self.position : self.position + 1]
        if tag == b"o":
            return Made(self._unpack(_COUNT))
        if tag == b"c":
            return Changed(self._unpack(_COUNT), self._value(0))
        if tag != b"x":
            return self._value(0)
        self.position += 1
        names, text, places = self._value(0), self._value(0), self._value(0)
        if (type(names), type(text), type(places)) != (list, str, list):
            raise Malformed
        if not names or any(type(name) is not str for name in names):
            raise Malformed
        return Thrown(tuple(name[:200] for name in names[:20]), text[:2000], places[:100])

    def _value(self, depth: int) -> Any:
        tag = self._body[self.position : self.position + 1]
        self._items += 1
        if depth > MAX_DEPTH or self._items > MAX_ITEMS:
            raise Malformed
        if tag in _NUMBERS:
            return self._unpack(_NUMBERS[tag])
        if tag in _CONSTANTS:
            self.position += 1
            return _CONSTANTS[tag]
        count = self._unpack(_COUNT)
        if tag not in b"sl" or count > len(self._body) - self.position:
            raise Malformed
        if tag == b"l":
            return [self._value(depth + 1) for _ in range(count)]
        self.position += count
        return self._body[self.position - count : self.position].decode(errors="backslashreplace")

    def _unpack(self, form: struct.Struct) -> Any:
        self.position += form.size
        return form.unpack_from(self._body, self.position - form.size)[1]
