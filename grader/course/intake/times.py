"""The times that platforms write in file names and sheets."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone

from grader.course.intake.table import heading_key

# How each month starts in English, French, Spanish, Portuguese, German, Italian and Dutch.
_MONTHS = (
    "jan|ene|gen",
    "feb|fev",
    "mar|maart|mrt",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aou|ago",
    "sep|set",
    "oct|okt|out|ott",
    "nov",
    "dec|dic|dez",
)
_ISO = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T ,]+(.*)")
_NUMERIC = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})[ ,]+(.*)")
_DAY_FIRST = re.compile(r"\b(\d\d?)\.? (?:de )?([^\W\d]+)\.?,? (?:de )?(\d{4})\b[ ,]*(?:at )?(.*)")
_MONTH_FIRST = re.compile(r"([^\W\d]+)\.? (\d\d?),? (\d{4})\b[ ,]*(?:at )?(.*)")
# Brightspace writes 1:05 as `105`, so the minutes are the last two digits.
_CLOCK = re.compile(
    r"(?P<hour>\d\d?) ?[:_h.]? ?(?P<minute>\d\d)(:(?P<second>\d\d)(\.\d+)?)?"
    r" ?((?P<half>[ap])\.? ?m\.?)?"
    r" ?((?P<utc>Z|UTC|GMT)|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?",
    re.IGNORECASE,
)


def is_day_first(texts: Iterable[str]) -> bool | None:
    """How one column writes `04/02/2026`, if its other dates show it."""
    dates = [found for text in texts if (found := _NUMERIC.fullmatch(text))]
    day_first, month_first = (any(int(each[part]) > 12 for each in dates) for part in (1, 3))
    return None if day_first == month_first else day_first


def parse_time(text: str, day_first: bool | None = None) -> datetime | None:
    """A date with a time of day, naive unless it has an offset. None where it is ambiguous."""
    text = " ".join(text[:200].split())
    try:
        if found := _ISO.fullmatch(text):
            return _at(int(found[1]), int(found[2]), int(found[3]), found[4])
        if found := _DAY_FIRST.search(text):
            return _at(int(found[3]), _month(found[2]), int(found[1]), found[4])
        if found := _MONTH_FIRST.search(text):
            return _at(int(found[3]), _month(found[1]), int(found[2]), found[4])
        if found := _NUMERIC.fullmatch(text):
            first, second = int(found[1]), int(found[3])
            if found[2] == "." or first > 12 or first == second or day_first:
                return _at(int(found[4]), second, first, found[5])
            if second > 12 or day_first is False:
                return _at(int(found[4]), first, second, found[5])
    except ValueError:
        return None
    return None


def _month(word: str) -> int:
    key = heading_key(word)
    return next((number for number, starts in enumerate(_MONTHS, 1) if re.match(starts, key)), 0)


def _at(year: int, month: int, day: int, clock: str) -> datetime | None:
    found = _CLOCK.fullmatch(clock)
    if found is None or not 1970 <= year <= 2999 or (found["half"] and int(found["hour"]) > 12):
        return None
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] in "pP" else 0)
    zone = timezone.utc if found["utc"] else None
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        zone = timezone(-offset if found["sign"] == "-" else offset)
    minute, second = int(found["minute"]), int(found["second"] or 0)
    return datetime(year, month, day, hour, minute, second, tzinfo=zone)
