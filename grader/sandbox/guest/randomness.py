"""This puts a Python program's clock and random numbers under a seed.

Generators are the real ones, except where the grader has chosen a draw. The C files in
languages/native/runtime/randomness do the same for compiled programs.
"""

from __future__ import annotations

import _random
import binascii
import os
import random
import time
from collections.abc import MutableSequence, Sequence
from typing import Any

from . import chance

MOST_SEEDS = 8
_WORD = 32
_SECOND = 10**9
_EARLIEST, _SPAN = 1_700_000_000, 400_000_000
_PATIENT_LOOKS = 200
_NO_SUCH_PROCESS = 2**22  # so that a signal to a made-up id reaches nobody
_Real: Any = _random.Random
_real_seed, _real_shuffle = random.Random.seed, random.Random.shuffle
_real_setstate = random.Random.setstate


class World:
    """This is all that differs from one play to the next."""

    def __init__(self) -> None:
        self._source = _Real(0)

    def begin(self, seed: int, draws: Sequence[int]) -> None:
        self._source.seed(seed)
        self.chosen, self.drawn = draws, 0
        self.seeds: list[int] = []  # of the generators that were drawn from
        # Early in a second, so two looks in a row see the same one, as they nearly always do.
        self._now = (_EARLIEST + self.entropy() % _SPAN) * _SECOND + self.entropy() % (_SECOND // 2)
        self._began = self._now - self.entropy() % (_SECOND // 10)
        self._looks = 0
        self.process = _NO_SUCH_PROCESS + self.entropy() % _NO_SUCH_PROCESS
        random.seed()

    def entropy(self, bits: int = _WORD) -> int:
        return int(self._source.getrandbits(bits))

    def draw(self, generator: object = None) -> int | None:
        """Give the next chosen draw.

        The grader chooses only once it has seen no seed come twice.
        """
        unnoted = getattr(generator, "__dict__", {}).pop("_unnoted_seed", None)
        if unnoted is not None and len(self.seeds) < MOST_SEEDS:
            self.seeds.append(unnoted)
        self.drawn += 1
        return self.chosen[self.drawn - 1] if self.drawn <= len(self.chosen) else None

    def look(self) -> int:
        """Give the time in nanoseconds.

        A program that keeps looking is waiting for time to pass.
        """
        self._looks += 1
        self._now += 1000 + self.entropy() % 50_000
        if self._looks > _PATIENT_LOOKS:
            self._now += _SECOND // 100
        return self._now

    def worked(self) -> int:
        return self.look() - self._began

    def sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        self._now += int(seconds * _SECOND)
        self._began += int(seconds * _SECOND)

    def wait_for_typing(self) -> None:
        self.sleep(1 + 4 * self.entropy() / 2**_WORD)


WORLD = World()


def _natural_bits(generator: random.Random, bits: int) -> int:
    if isinstance(generator, random.SystemRandom):
        return WORLD.entropy(bits)
    return int(_Real.getrandbits(generator, bits))


def _seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    a = WORLD.entropy(64) if a is None else a
    _real_seed(self, a, version)
    vars(self)["_unnoted_seed"] = binascii.crc32(ascii(a).encode())


def _setstate(self: random.Random, state: tuple[Any, ...]) -> None:
    _real_setstate(self, state)
    vars(self)["_unnoted_seed"] = 0  # it may be going over old ground


def _random_share(self: random.Random) -> float:
    if (drawn := WORLD.draw(self)) is not None:
        return drawn / (1 << _WORD)
    if isinstance(self, random.SystemRandom):
        return WORLD.entropy(53) / (1 << 53)
    return float(_Real.random(self))


def _getrandbits(self: random.Random, bits: int) -> int:
    drawn, natural = WORLD.draw(self), _natural_bits(self, bits)
    return natural if drawn is None or bits > _WORD else drawn >> (_WORD - bits)


def _randbelow(self: random.Random, bound: int) -> int:
    """Make one draw however many tries it takes, so that the draws after it keep their places."""
    drawn = WORLD.draw(self)
    if not bound:
        return 0
    if drawn is not None and bound <= 1 << _WORD:
        return drawn * bound >> _WORD
    while (natural := _natural_bits(self, bound.bit_length())) >= bound:
        pass
    return natural


def _shuffle(self: random.Random, x: MutableSequence[Any], *rest: Any) -> None:
    """Shuffle a list.

    Any order can still come, but the items at both ends each hang on a draw of their own.
    """
    if not WORLD.chosen or rest:
        return _real_shuffle(self, x, *rest)
    items, free = list(x), [True] * len(x)
    for turn in range(len(items)):
        pick = _randbelow(self, len(items)) if turn < len(items) - 1 else 0
        while not free[pick]:
            pick = (pick + 1) % len(items)
        free[pick] = False
        x[~(turn // 2) if turn % 2 else turn // 2] = items[pick]
    return None


def _urandom(size: int, flags: int = 0) -> bytes:
    draws = (WORLD.draw() for _ in range(0, size, 4))
    words = (WORLD.entropy() if drawn is None else drawn for drawn in draws)
    return b"".join(word.to_bytes(4, "little") for word in words)[:size]


def _replace(owner: object, **members: Any) -> None:
    for name, member in members.items():
        setattr(owner, name, member)


def _control_random() -> None:
    for kind in (random.Random, random.SystemRandom):
        _replace(kind, random=_random_share, getrandbits=_getrandbits, _randbelow=_randbelow)
    _replace(random.Random, seed=_seed, setstate=_setstate, shuffle=_shuffle)
    shared = vars(random)["_inst"]
    names = ("random", "getrandbits", "seed", "setstate", "shuffle")
    _replace(random, _urandom=_urandom, **{name: getattr(shared, name) for name in names})
    _replace(os, urandom=_urandom, getrandom=_urandom, getpid=lambda: WORLD.process)


def _control_time() -> None:
    def now() -> float:
        return WORLD.look() / _SECOND

    def of_now(convert: Any) -> Any:
        return lambda seconds=None: convert(now() if seconds is None else seconds)

    for name in ("time", "monotonic", "perf_counter"):
        _replace(time, **{name: now, f"{name}_ns": WORLD.look})
    _replace(time, process_time=lambda: WORLD.worked() / _SECOND, process_time_ns=WORLD.worked)
    _replace(
        time, **{name: of_now(getattr(time, name)) for name in ("localtime", "gmtime", "ctime")}
    )
    strftime = time.strftime
    _replace(time, strftime=lambda form, when=None: strftime(form, when or time.localtime()))
    _replace(time, sleep=WORLD.sleep)


def _control_datetime() -> None:
    import datetime as module

    class datetime(module.datetime):
        @classmethod
        def now(cls, tz: Any = None) -> Any:
            return cls.fromtimestamp(time.time(), tz)

        @classmethod
        def utcnow(cls) -> Any:
            return cls.now()  # a job's time zone is UTC

    _replace(module, datetime=datetime)


def take_control(imports: Sequence[str]) -> None:
    """Call this before the program's `imports` are loaded; each play then calls `WORLD.begin`."""
    _control_random()
    _control_time()
    chance.unwatch_id()
    WORLD.begin(0, ())
    if "datetime" in imports:
        _control_datetime()
