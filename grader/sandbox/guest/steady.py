"""This makes a Python program act alike on every run, so that the same work gets the same mark."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import itertools
import os
import random
import time
import weakref
from collections.abc import Iterator
from typing import Any

_real_seed = random.Random.seed
_real_hash = vars(object)["__hash__"]
_source = random.Random(1)
_modified = ctypes.pythonapi.PyType_Modified
_NEAR_SECONDS = 86_400
_serials = itertools.count(1)


def fix_entropy(turn: int = 0) -> None:
    """Make chance steady.

    Generators stay the real ones. Only seeds from the system or the clock are replaced.

    Each `turn` has luck of its own, so that one lucky guess does not pass every check.
    """
    global _serials
    _serials = itertools.count(1 + (turn << 32))
    if random.Random.seed is not _seed:
        random.Random.seed = _seed  # type: ignore[method-assign]
        vars(random).update(seed=vars(random)["_inst"].seed, _urandom=_source.randbytes)
        vars(os).update(urandom=_source.randbytes)
    _real_seed(_source, 1 + turn)
    _real_seed(vars(random)["_inst"], 0)


def _seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    _real_seed(self, _source.getrandbits(64) if a is None or _is_the_time(a) else a, version)


def _is_the_time(seed: object) -> bool:
    if not isinstance(seed, int | float) or not 1e9 < seed < 1e20:
        return False
    return any(abs(seed / 1000**power - time.time()) < _NEAR_SECONDS for power in range(4))


def fix_hashes() -> None:
    """Hash an object by when it was first hashed, not by its address, which orders a set.

    Classes made from now on find this in `object`, so inheritance and dataclasses work as ever.
    """
    hashes: dict[int, tuple[int, object]] = {}

    def __hash__(self: object) -> int:
        key = id(self)
        if key not in hashes:
            try:
                held: object = weakref.ref(self, lambda _: hashes.pop(key, None))
            except TypeError:
                held = self  # it has slots. Kept, its address can't come again
            hashes[key] = (hash(b"%d" % next(_serials)), held)
        return hashes[key][0]

    set_on_type(object, "__hash__", __hash__)


@contextlib.contextmanager
def usual_hashes() -> Iterator[None]:
    """Use Python's own hashes while importing libraries, whose classes are quicker with those."""
    fixed = vars(object)["__hash__"]
    set_on_type(object, "__hash__", _real_hash)
    try:
        yield
    finally:
        set_on_type(object, "__hash__", fixed)


def set_on_type(kind: type, name: str, value: object) -> None:
    """Set an attribute of a built-in type, which `setattr` refuses to do."""
    gc.get_referents(vars(kind))[0][name] = value
    _modified(ctypes.py_object(kind))
