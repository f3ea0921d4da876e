"""Smaller inputs that may still show a failure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

Case = tuple[Any, ...]
_MOST_CANDIDATES = 60


def size(value: Any) -> tuple[int, float]:
    """Fewer items first, then smaller numbers."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        sizes = [size(item) for item in value]
        return 1 + sum(count for count, _ in sizes), sum(amount for _, amount in sizes)
    if isinstance(value, str | bytes | set | frozenset):
        return 1, len(value)
    return 1, abs(value) if isinstance(value, int) else 0


def within_range_of(cases: Sequence[Case]) -> Callable[..., bool]:
    """With no word from the author, stay as long and as large as the least that they tried."""
    least: dict[int, int] = {}
    most: dict[int, int] = {}
    for case in cases:
        for position, argument in enumerate(case):
            if (measure := _measure(argument)) is not None:
                least[position] = min(measure, least.get(position, measure))
                most[position] = max(measure, most.get(position, measure))

    def allowed(*case: Any) -> bool:
        measures = {position: _measure(argument) for position, argument in enumerate(case)}
        return all(m is None or least[p] <= m <= most[p] for p, m in measures.items())

    return allowed


def _measure(argument: Any) -> int | None:
    if isinstance(argument, list | tuple | dict | str):
        return len(argument)
    return argument if type(argument) is int else None


def smaller(case: Case, valid: Callable[..., bool], cut_text: bool) -> list[Case]:
    """Valid cases one step smaller, the boldest first."""
    found = []
    for position, argument in enumerate(case):
        for simpler in _simpler(argument, cut_text):
            candidate = (*case[:position], simpler, *case[position + 1 :])
            if valid(*candidate):
                found.append(candidate)
                if len(found) >= _MOST_CANDIDATES * (position + 1):
                    break
    return found


def _simpler(value: Any, cut_text: bool) -> Iterator[Any]:
    """Only the author can say whether a piece of a string is still a fair input."""
    if type(value) in (list, tuple) or (cut_text and type(value) is str):
        width = len(value)
        while width:
            for start in range(0, len(value), width):
                yield value[:start] + value[start + width :]
            width //= 2
    elif type(value) is dict:
        for key in value:
            yield {other: item for other, item in value.items() if other != key}
    elif type(value) is int:
        step = abs(value)
        while step:
            yield value - step if value > 0 else value + step
            step //= 2
