"""The `deadline` section of a lab."""

from __future__ import annotations

from datetime import datetime, timezone
from fractions import Fraction
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from grader.kit.dates import parse_moment, zone_name
from grader.kit.fields import Percent, Section, lower_case


def _readable(due: str) -> str:
    parse_moment(due, timezone.utc)
    return due


class Deadline(Section):
    due: Annotated[str, AfterValidator(_readable)] = Field(
        description="Such as 2027-02-05 23:59. A date alone means the end of that day."
    )
    timezone: Annotated[str, AfterValidator(zone_name)] = Field(
        description="Such as America/Chicago."
    )
    grace_minutes: int = Field(0, ge=0, le=100_000, description="Free minutes after the deadline.")
    grace_days: int = Field(0, ge=0, le=366, description="Free calendar days after the deadline.")
    penalty_per_day: Percent = Field(
        Fraction(10), description="Percent of the score, for each day begun after the grace."
    )
    max_penalty: Percent = Field(Fraction(100), description="The most that lateness can cost.")
    trust: Annotated[Literal["neither", "platform", "rubric"], BeforeValidator(lower_case)] = Field(
        "neither", description="Whose word counts where they differ on how late work is."
    )

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def moment(self) -> datetime:
        """The last second that is on time."""
        return parse_moment(self.due, self.zone)
