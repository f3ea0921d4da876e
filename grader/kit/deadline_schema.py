"""The `deadline` section of a lab."""

from __future__ import annotations

from fractions import Fraction

from grader.kit.fields import Percent, Section


class Deadline(Section):
    due: str
    timezone: str
    grace_minutes: int = 0
    grace_days: int = 0
    penalty_per_day: Percent = Fraction(10)
    max_penalty: Percent = Fraction(100)
