"""This module limits how much of the server one person may take."""

from __future__ import annotations

import contextlib
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator

from grader.course.grading.lab_state import TooSoon, span

UPLOADS_PER_MINUTE = 20
REQUESTS_PER_MINUTE = 300
REQUESTS_AT_ONCE = 6
_WINDOW_SECONDS = 60


class RateLimit:
    """This allows so many a minute for each key. It is for the event loop's thread only."""

    def __init__(self, most: int, what: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._most, self._what, self._clock = most, what, clock
        self._times: dict[Hashable, deque[float]] = defaultdict(deque)

    def spend(self, key: Hashable) -> None:
        now, times = self._clock(), self._times[key]
        while times and times[0] <= now - _WINDOW_SECONDS:
            times.popleft()
        if len(times) >= self._most:
            wait = times[0] + _WINDOW_SECONDS - now
            limit = f"The limit is {self._most} {self._what} a minute."
            raise TooSoon(f"{limit} Try again in {span(wait)}.", wait)
        times.append(now)


class ConcurrencyLimit:
    """This allows so many at one time for each key. It is for the event loop's thread only."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._taken: Counter[Hashable] = Counter()

    @contextlib.contextmanager
    def take(self, key: Hashable) -> Iterator[None]:
        if self._taken[key] >= self._most:
            raise TooSoon(f"You have {self._most} requests under way. Let them finish first.", 1)
        self._taken[key] += 1
        try:
            yield
        finally:
            self._taken[key] -= 1
