"""This module reads Moodle's words, dates and spans of time, in the languages of words.ini."""

from __future__ import annotations

import configparser
import functools
import re
from datetime import datetime
from importlib import resources

from grader.course.intake.table import heading_key

_CLOCK = re.compile(r"(?<!\d)(\d\d?):(\d\d)(?![\d:])")
_NUMBERED_MONTH = re.compile(r"(\d\d?) ?[月월]")
_AMOUNT = re.compile(r"(\d{1,9})\s*([^\W\d]*)")


@functools.cache
def section(name: str) -> dict[str, list[str]]:
    """Give the spellings of each word in a section of words.ini."""
    return {
        key: [each.strip() for each in spellings.split("|")]
        for key, spellings in _file()[name].items()
    }


def headings() -> list[str]:
    """List the worksheet's headings, in every language."""
    return [each for spellings in section("headings").values() for each in spellings]


@functools.cache
def _file() -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(resources.files(__package__).joinpath("words.ini").read_text("utf-8"))
    return parser


@functools.cache
def _meanings(name: str) -> dict[str, str]:
    return {heading_key(each): key for key, many in section(name).items() for each in many}


@functools.lru_cache(1024)
def meaning(phrase: str) -> str:
    """Say which of the known phrases this is, if any."""
    return _meanings("phrases").get(heading_key(phrase), "")


@functools.lru_cache(1024)
def holds(text: str, phrase: str) -> bool:
    key = heading_key(text)
    return any(each in key for each, means in _meanings("phrases").items() if means == phrase)


def read_date(text: str) -> datetime | None:
    """Read a date as Moodle writes it, such as `Friday, 18 December 2026, 8:15 PM`."""
    clock = _CLOCK.search(text)
    if clock is None:
        return None
    day_text = text[: clock.start()]
    months = [_month(word) for word in re.findall(r"[^\W\d]+", day_text)]
    months = [each for each in months if each] + _NUMBERED_MONTH.findall(day_text)
    numbers = sorted(re.findall(r"\d+", _NUMBERED_MONTH.sub(" ", day_text)), key=len)
    if len(months) != 1 or len(numbers) != 2 or len(numbers[1]) != 4:
        return None
    hour = int(clock[1])
    after = text[clock.end() :].split()
    half = meaning(" ".join(after))
    if after and not half:
        half = meaning(after[0])
    if half == "pm" and hour < 12:
        hour += 12
    elif half == "am" and hour == 12:
        hour = 0
    try:
        return datetime(int(numbers[1]), int(months[0]), int(numbers[0]), hour, int(clock[2]))
    except (ValueError, OverflowError):
        return None


@functools.lru_cache(1024)
def _month(word: str) -> str:
    return _meanings("months").get(heading_key(word), "")


def read_span(text: str) -> int | None:
    """Give the seconds in a remark such as `1 day 2 hours late`, unless a unit is not known."""
    seconds = 0
    for number, unit in _AMOUNT.findall(text):
        length = _meanings("seconds").get(heading_key(unit))
        if length is None:
            return None
        seconds += int(number) * int(length)
    return seconds
