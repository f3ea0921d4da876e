"""What a mend costs: the rubric's default, and the same as staff type it."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from grader.core.model import figure
from grader.kit.fields import Section

_DEDUCTION = re.compile(r"[-−–]?\s*([0-9]{1,6}(?:[.,][0-9]{1,2})?|\.[0-9]{1,2})\s*(%?)")


class Deduction(NamedTuple):
    amount: Fraction
    is_percent: bool  # of what the lab is out of

    def points(self, out_of: Fraction) -> Fraction:
        return self.amount * out_of / 100 if self.is_percent else self.amount

    def __str__(self) -> str:
        if self.is_percent:
            return f"{figure(self.amount)}%"
        return f"{figure(self.amount)} {'point' if self.amount == 1 else 'points'}"


def read_deduction(text: str) -> Deduction:
    """Read points or a percentage. Both `5` and `-5` take five off. Raises ValueError."""
    found = _DEDUCTION.fullmatch(text.strip())
    if found is None:
        raise ValueError("should be the points or the percentage to take off, like -5 or -10%")
    deduction = Deduction(Fraction(found[1].replace(",", ".")), bool(found[2]))
    if deduction.is_percent and deduction.amount > 100:
        raise ValueError("is a percentage, so it should be at most 100%")
    return deduction


def _readable(text: str) -> str:
    read_deduction(text)
    return text


class MendSettings(Section):
    deduction: Annotated[str, AfterValidator(_readable)] = Field(
        "5%", description="What a mend by staff costs: points, or a percentage of the lab's."
    )
