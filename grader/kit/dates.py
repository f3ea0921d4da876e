"""This reads dates, times and time zones as people write them.

What could mean two things is refused.
"""

from __future__ import annotations

import re
import unicodedata
import zoneinfo
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, timezone, tzinfo

from grader.core.text import fold, nearest

MAX_LENGTH = 100
YEARS = range(1970, 2200)
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
# How each month starts in English, French, Spanish, Portuguese, German, Italian and Dutch.
_MONTH_STARTS = (
    *("jan|ene|gen", "feb|fev", "mar|maart|mrt", "apr|avr|abr", "may|mai|mag|mei"),
    *("jun|juin|giu", "jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|out|ott"),
    *("nov", "dec|dic|dez"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
END_OF_DAY = time(23, 59, 59)
_EXAMPLE = "write it like 2027-02-05 23:59"
_MIDNIGHT = (
    "could mean the start or the end of that day; write 23:59 for its end, or 00:00 for its start"
)
_CLOCK = re.compile(
    r"""(?:(?<=\d)t|(?<![\w:./+-]))
    (?P<hour>\d{1,2})
    (?: [:h](?P<minute>\d\d) (?: :(?P<second>\d\d) (?:[.,]\d+)? )?
      | \.(?P<dotted>\d\d) (?=\ ?[ap]\.?m|$)
      | (?=\ ?[ap]\.?m) )
    (?: \ ?(?P<half>[ap])\.?m\b\.? )?
    (?: \ ?(?P<offset> (?:utc|gmt)?[+-]\d\d(?::?\d\d)? | z | utc | gmt )\b )?""",
    re.VERBOSE | re.ASCII,
)
# What platforms and spreadsheets write, and its usual spelling.
_STAMPS = (
    (r"^\D*(?=\b\d\d?\.? (de )?[a-z]{3})|^\D+ (?=[a-z]+\.? \d\d?,? \d{4})", ""),  # any weekday
    (r"^(\d{4}-\d\d-\d\d)-(\d\d)-(\d\d)-", r"\1 \2:\3:"),  # Blackboard
    (r"(\b\d{4},? (?:at )?\d\d?) ?[_h.]? ?(\d\d)\b", r"\1:\2"),  # Brightspace's `105` is 1:05
    (r"^(\d\d?([/.])\d\d?\2|\d\d?-[a-z]+-)([2-9]\d)\b", r"\g<1>20\3"),
    (r"([ap])\. m", r"\1.m"),
)
# An abbreviation names one season of several places. These are the likeliest meanings.
_ABBREVIATIONS = {
    "America/New_York": ("est", "edt", "et", "eastern"),
    "America/Chicago": ("cst", "cdt", "ct", "central"),
    "America/Denver": ("mst", "mdt", "mt", "mountain"),
    "America/Los_Angeles": ("pst", "pdt", "pt", "pacific"),
    "Europe/London": ("gmt", "bst"),
    "Europe/Berlin": ("cet", "cest"),
    "Asia/Kolkata": ("ist",),
    "Australia/Sydney": ("aest", "aedt"),
}


def zone_name(given: str) -> str:
    """Give the IANA name of a zone, whatever its letter case."""
    name = given.strip()[:MAX_LENGTH]
    if name.upper() == "UTC":
        return "UTC"
    if re.fullmatch(r"[A-Z]\w+(/[A-Z][\w+-]+)+", name, re.ASCII):
        try:
            return zoneinfo.ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            pass
    zones = sorted(zone for zone in zoneinfo.available_timezones() if "/" in zone)
    for zone in zones:
        if fold(zone) == fold(name):
            return zone
    cities = {zone.rpartition("/")[2]: zone for zone in reversed(zones) if "Etc/" not in zone}
    guess = (
        next((zone for zone, short in _ABBREVIATIONS.items() if fold(name) in short), None)
        or nearest(name, zones, 0.8)
        or cities.get(nearest(name.rpartition("/")[2], cities, 0.75) or "")
    )
    example = f"the nearest is `{guess}`" if guess else "write it like America/Chicago, or UTC"
    raise ValueError(f"should name a place's time zone, so that clock changes are known; {example}")


def parse_moment(text: str, zone: tzinfo) -> datetime:
    """Give the last second that `text` covers, in `zone`: 23:59 lasts a minute, a date all day."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is not a date; {_EXAMPLE}")
    words = _plain(text)
    if "midnight" in words or re.search(r"\b12([:.]00)?(:00)? ?a\.?m", words):
        raise ValueError(_MIDNIGHT)
    words = re.sub(r"\b(12(:00)? ?)?(noon|midday)\b", "12:00", words)
    day, clock = _read(words)
    clock = clock or END_OF_DAY
    # Spreadsheets add `:00` to a time that was typed without seconds.
    moment = datetime.combine(day, clock.replace(second=clock.second or 59))
    return moment.astimezone(zone) if moment.tzinfo else on_the_clock(moment, zone)


def parse_time(text: str, day_first: bool | None = None) -> datetime | None:
    """Give the instant that a platform or a spreadsheet wrote, naive unless it has an offset.

    None without a time of day, or where it is ambiguous.
    """
    words = _plain(text[: 2 * MAX_LENGTH])
    if re.fullmatch(r"[3-6][0-9]{4}[.,][0-9]+", words):  # a spreadsheet's count of days
        seconds = round(float(words.replace(",", ".")) * 86_400)
        return datetime(1899, 12, 30) + timedelta(seconds=seconds)
    for pattern, usual in _STAMPS:
        words = re.sub(pattern, usual, words)
    try:
        day, clock = _read(words, day_first)
    except ValueError:
        return None
    return None if clock is None else datetime.combine(day, clock)


def is_day_first(texts: Iterable[str]) -> bool | None:
    """Say how one column writes `04/02/2026`, if its other dates show it."""
    dates = [found for text in texts if (found := re.match(r"(\d\d?)[-/](\d\d?)[-/]", text))]
    day_first, month_first = (any(int(each[part]) > 12 for each in dates) for part in (1, 2))
    return None if day_first == month_first else day_first


def _plain(text: str) -> str:
    return " ".join(
        re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower().split()
    )


def _read(words: str, day_first: bool | None = None) -> tuple[date, time | None]:
    if (clock := _CLOCK.search(words)) is None:
        return _day(words, day_first), None
    day = _day(f"{words[: clock.start()]} {words[clock.end() :]}", day_first)
    return day, _time(clock).replace(tzinfo=_offset(clock["offset"]) if clock["offset"] else None)


def on_the_clock(wall: datetime, zone: tzinfo) -> datetime:
    """Say when the clocks of `zone` show `wall`.

    At a clock change, the later of the two readings.
    """
    readings = (wall.replace(tzinfo=zone, fold=each).astimezone(timezone.utc) for each in (0, 1))
    return max(readings).astimezone(zone)


def days_later(moment: datetime, days: int, zone: tzinfo) -> datetime:
    """Give the same time on the clock, so a day may have 23 or 25 hours."""
    local = moment.astimezone(zone)
    return on_the_clock(local + timedelta(days=days), zone) if days else local


def show_moment(moment: datetime) -> str:
    weekday, month = WEEKDAYS[moment.weekday()][:3], MONTHS[moment.month - 1][:3]
    return f"{weekday} {moment.day} {month} {moment:%Y %H:%M %Z}".rstrip()


def _time(clock: re.Match[str]) -> time:
    hour, minute = int(clock["hour"]), int(clock["minute"] or clock["dotted"] or 0)
    if clock["half"]:
        if hour > 12 and clock["half"] == "a":
            raise ValueError(f"has a time that no clock shows; {_EXAMPLE}")
        hour = hour % 12 + 12 if clock["half"] == "p" and hour <= 12 else hour
        hour = 0 if hour == 12 and clock["half"] == "a" else hour
    if (hour, minute) == (24, 0):
        return END_OF_DAY
    try:
        return time(hour, minute, int(clock["second"] or 0))
    except ValueError:
        raise ValueError(f"has a time that no clock shows; {_EXAMPLE}") from None


def _offset(text: str) -> tzinfo:
    digits = re.sub(r"\D", "", text).ljust(4, "0")
    if int(digits[:2]) > 14 or int(digits[2:]) > 59:
        raise ValueError(f"has an offset that no place has; {_EXAMPLE}")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return timezone(-offset if "-" in text else offset)


def _day(text: str, day_first: bool | None) -> date:
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\b(at|de|of|on|the)\b", " ", text)
    text = re.sub(r"^\s*(\d{4})(\d\d)(\d\d)\s*$", r"\1-\2-\3", text)
    numbers, months, weekdays = [], [], []
    for word in re.findall(r"[0-9]+|[^0-9\s,./@-]+", text):
        if word.isascii() and word.isdecimal():
            numbers.append(word)
        elif month := next(
            (n for n, each in enumerate(_MONTH_STARTS, 1) if re.match(each, word)), 0
        ):
            months.append(month)
        elif weekday := _weekday(word):
            weekdays.append(weekday)
        elif numbers and any(word in short for short in _ABBREVIATIONS.values()):
            raise ValueError(f"should not hold `{word.upper()}`: the zone is set by `timezone`")
        else:
            raise ValueError(f"is not a date; {_EXAMPLE}")
    if re.search(r"\d\. ?\d\d?\.", text):  # those who write a date with dots put the day first
        day_first = True
    year, month, day = _order(numbers, months, day_first)
    if year not in YEARS:
        raise ValueError(f"should have a year from {YEARS[0]} to {YEARS[-1]}")
    try:
        found = date(year, month, day)
    except ValueError:
        raise ValueError(f"is not a day of the calendar; {_EXAMPLE}") from None
    if any(weekday != found.isoweekday() for weekday in weekdays):
        raise ValueError(f"names another weekday, but {found} is a {WEEKDAYS[found.weekday()]}")
    return found


def _weekday(word: str) -> int:
    places = (at for at, name in enumerate(WEEKDAYS, 1) if name.lower().startswith(word))
    return next(places, 0) if len(word) >= 3 else 0


def _order(numbers: list[str], months: list[int], day_first: bool | None) -> tuple[int, int, int]:
    """Give the year, month and day."""
    years = [at for at, number in enumerate(numbers) if len(number) == 4]
    rest = [int(number) for number in numbers if len(number) <= 2]
    if len(years) != 1 or len(rest) + len(months) != 2 or len(rest) + 1 != len(numbers):
        raise ValueError(f"needs a day, a month and a year of four digits; {_EXAMPLE}")
    year = int(numbers[years[0]])
    if len(months) == 1:
        return year, months[0], rest[0]
    if months or years[0] == 1:
        raise ValueError(f"is not a date; {_EXAMPLE}")
    first, second = rest
    if years[0] == 0 or second > 12 or first == second or (day_first is False and first <= 12):
        return year, first, second
    if day_first or first > 12 or not first or not second:
        return year, second, first
    raise ValueError(
        f"could be {first} {MONTHS[second - 1]} or {MONTHS[first - 1]} {second}; write "
        f"{year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}"
    )
