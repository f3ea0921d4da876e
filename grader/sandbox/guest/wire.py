"""This spells values as tagged JSON.

Both sides encode with this; each has its own way with objects.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Sequence
from typing import Any

MAX_MESSAGE = 16 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 2_000_000
MOST_WATCHED = 50  # arguments that an object may have kept, and may change in a later call
HEADER = 4  # a message's length, little-endian
SMALL = 2**63  # larger integers go as hex, which has no digit limit and reads in linear time
MAX_FRACTION_BITS = 20_000
MAX_HASH_CLASHES = 1000
Other = Callable[[Any], Any]
CHANGEABLE = (list, dict, set, deque, bytearray)
_SEQUENCES: tuple[Any, ...] = (list, tuple, set, frozenset, deque)
_AS_THEY_ARE = frozenset((str, float, bool, type(None)))
_CONTAINERS = frozenset((list, dict))
_MAPPINGS: tuple[Any, ...] = (OrderedDict, Counter, defaultdict, dict)
_FACTORIES = {kind.__name__: kind for kind in (int, float, str, bool, list, set, dict, Counter)}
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


class Encoder:
    """A subclass goes as its base's own data, so no overridden method speaks for it.

    Lists, dicts and sets are numbered as they are finished, here and in the Decoder alike. One
    that comes again goes as its number, so that sharing survives the trip.
    """

    def __init__(self, other: Other, is_object: Callable[[Any], bool] = lambda _: False) -> None:
        self._other, self._is_object = other, is_object
        self.containers: list[Any] = []
        self._numbers: dict[int, int] = {}

    def know(self, containers: list[Any]) -> None:
        """Start from containers that the other side has too."""
        self.containers = containers.copy()
        self._numbers = {id(each): number for number, each in enumerate(containers)}

    def encode(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        if kind in _AS_THEY_ARE:
            return value
        if issubclass(kind, int):
            number = int.__add__(value, 0)
            return number if -SMALL < number < SMALL else {"int": hex(number)}
        if id(value) in self._numbers:
            return {"again": self._numbers[id(value)]}
        if depth > MAX_DEPTH:
            raise TooDeep
        if kind not in _CONTAINERS and self._is_object(value):
            return self._other(value)
        return self.as_data(value, depth)

    def as_data(self, value: Any, depth: int = 0) -> Any:
        kind, depth = type(value), depth + 1
        data: Any
        if kind is list and _AS_THEY_ARE.issuperset(map(type, value)):
            data = value.copy()
        elif issubclass(kind, dict):
            mapping = next(each for each in _MAPPINGS if issubclass(kind, each))
            pairs: list[Any] = [
                [self.encode(k, depth), self.encode(v, depth)] for k, v in mapping.items(value)
            ]
            if mapping is defaultdict:
                factory = value.default_factory
                name = next((n for n, each in _FACTORIES.items() if each is factory), None)
                pairs = [name or self.encode(factory, depth), *pairs]
            data = {mapping.__name__: pairs}
        elif base := next((each for each in _SEQUENCES if issubclass(kind, each)), None):
            items = [self.encode(item, depth) for item in base.__iter__(value)]
            items += [value.maxlen] if base is deque else []
            data = items if base is list else {base.__name__: items}
        elif kind is bytearray:
            data = {"bytearray": value.hex()}
        elif kind.__module__ == "numpy" and hasattr(value, "tolist"):
            return self.encode(value.tolist(), depth)
        else:
            return _encode_scalar(value, kind, self._other)
        if issubclass(kind, CHANGEABLE):
            self._numbers[id(value)] = len(self.containers)
            self.containers.append(value)
        return data


def encode(value: Any, other: Other) -> Any:
    return Encoder(other).encode(value)


def _encode_scalar(value: Any, kind: type, other: Other) -> Any:
    if issubclass(kind, str):
        return "".join(str.__iter__(value))
    if issubclass(kind, float):
        return float.__mul__(value, 1.0)
    if kind is bytes:
        return {"bytes": value.hex()}
    if kind is complex:
        return {"complex": [value.real, value.imag]}
    if kind is range:
        return {"range": [encode(end, other) for end in (value.start, value.stop, value.step)]}
    if kind is getattr(sys.modules.get("fractions"), "Fraction", None):
        return {"Fraction": [encode(part, other) for part in value.as_integer_ratio()]}
    for module, name in _TEXTUAL:
        if kind is getattr(sys.modules.get(module), name, None):
            return {name: str(value)}
    return other(value)


class Decoder:
    """This rebuilds values from parsed JSON. Malformed data raises, and never runs anything."""

    def __init__(self, other: Other, known: Sequence[Any] = (), trusting: bool = False) -> None:
        self._other, self._trusting = other, trusting  # only a guest trusts what it is sent
        self.containers = list(known)
        # Counted as if nothing were shared: a few bytes must not stand for billions of items.
        self._sizes = [1 + len(each) for each in known]
        self._count = 0

    def decode(self, data: Any, depth: int = 0) -> Any:
        if type(data) not in _CONTAINERS:
            return data
        if depth > MAX_DEPTH + 1:
            raise TooDeep
        before = self._count
        tag, body = ("list", data) if type(data) is list else _only_item(data)
        if tag == "object":
            return self._other(body)
        if tag == "again" and type(body) is int and 0 <= body < len(self.containers):
            self._count += self._sizes[body]
            if self._count > MAX_VALUES:
                raise ValueError("too many values")
            return self.containers[body]
        value = self._build(tag, body, depth + 1)
        if isinstance(value, CHANGEABLE):
            self.containers.append(value)
            self._sizes.append(1 + self._count - before)
        return value

    def _build(self, tag: str, body: Any, depth: int) -> Any:
        if type(body) is str:
            return _decode_text(tag, body)
        if type(body) is not list:
            raise ValueError(tag)
        self._count += len(body)
        if mapping := next((each for each in _MAPPINGS if each.__name__ == tag), None):
            first = [self._factory(body[0], depth)] if mapping is defaultdict and body else []
            pairs = [(self.decode(k, depth), self.decode(v, depth)) for k, v in body[len(first) :]]
            _hashable([key for key, _ in pairs])
            return mapping(*first, dict(pairs))
        if _CONTAINERS.isdisjoint(map(type, body)):
            items = body.copy()
        else:
            items = [self.decode(item, depth) for item in body]
        if self._trusting and tag in ("namedtuple", "ndarray"):
            return _decode_given(tag, *items)
        return items if tag == "list" else _decode_items(tag, items)

    def _factory(self, data: Any, depth: int) -> Any:
        return _FACTORIES.get(data) if type(data) is str else self.decode(data, depth)


def decode(data: Any, other: Other) -> Any:
    return Decoder(other).decode(data)


def _only_item(data: dict[str, Any]) -> tuple[str, Any]:
    (item,) = data.items()
    return item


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


def _decode_given(tag: str, kind: str, items: list[Any]) -> Any:
    if tag == "namedtuple":
        return _tuple_class(kind)(*items)
    try:
        return importlib.import_module("numpy").array(items, kind)
    except ImportError:
        return items  # to a lab without numpy, an array can only mean its list


@functools.cache
def _tuple_class(words: str) -> Any:
    name, *fields = words.split()
    return namedtuple(name, fields, rename=True)


def _decode_items(tag: str, items: list[Any]) -> Any:
    if tag == "tuple":
        return tuple(items)
    if tag == "deque" and items:
        return deque(items[:-1], items[-1])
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
