"""Keeping what one submission can lose to timeouts small, without judging it on one of them."""

from __future__ import annotations

from grader.kit.schema import Limits
from grader.sandbox.job import Meter

_SHORT_RATION = 0.1  # of the time limits, once the budget is spent
_TIMEOUTS_TO_GIVE_UP = 8  # from the first test on, with none that ended in time
_ROUNDING = 1e-9


class TimeBudget:
    """Each timeout counts as its limit, so that load can't change the sums."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seconds = limits.timeout_budget_seconds - _ROUNDING
        self._lost = self._lost_on_short_rations = 0.0
        self._timed_out: list[bool] = []

    @property
    def is_gone(self) -> bool:
        hopeless = len(self._timed_out) >= _TIMEOUTS_TO_GIVE_UP and all(self._timed_out)
        return hopeless or self._lost_on_short_rations >= self._seconds

    def meter(self) -> Meter:
        return Meter.for_check(self._limits, _SHORT_RATION if self._lost >= self._seconds else 1.0)

    def note(self, meter: Meter, timed_out: bool) -> None:
        self._timed_out.append(timed_out)
        if timed_out or meter.waited > meter.wall_seconds:
            if self._lost >= self._seconds:
                self._lost_on_short_rations += _time_lost(meter)
            self._lost += _time_lost(meter)


def _time_lost(meter: Meter) -> float:
    if meter.waited > meter.wall_seconds:
        return meter.wall_seconds
    if meter.slept > meter.sleep_seconds:
        return meter.sleep_seconds
    return meter.check_seconds if meter.cpu > meter.check_seconds else meter.call_seconds
