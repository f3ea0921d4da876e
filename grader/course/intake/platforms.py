"""This module says what a platform is, and finds the one that made a download or a sheet."""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources
from types import ModuleType

from grader.course.intake.entries import DirEntry, is_staff_file
from grader.course.intake.roster import FIELDS, Roster, plain_roster
from grader.course.intake.table import Table, parse_table
from grader.course.intake.work import Download, Hints

_PACKAGE = "grader.course.platforms"


@dataclass(frozen=True)
class Platform:
    """A platform says how its files are read. Each reader gives None for another's file."""

    name: str
    claims: Callable[[DirEntry], bool] | None = None  # an entry that may be from its download
    read_download: Callable[[Sequence[DirEntry], Hints], Download | None] | None = None
    read_sheet: Callable[[Table], Roster | None] | None = None
    headings: Callable[[], Sequence[str]] = tuple  # lists those of its sheet, in any language
    has_times: bool = False  # its download says when each piece of work came
    flags_late_work: bool = False  # its download marks all late work, so the rest is on time
    hides_ids: bool = False  # staff never see the ids in its download, so a roster's are better
    is_tried_last: bool = False  # another platform's names could be taken for its own


def named(pattern: re.Pattern[str]) -> Callable[[DirEntry], bool]:
    """Make the `claims` of a platform that names its entries by this pattern."""
    return lambda entry: pattern.fullmatch(entry.name) is not None


@functools.cache
def platform_modules() -> list[ModuleType]:
    """Import the platforms. They use this package, so it knows them only by name."""
    lines = resources.files(_PACKAGE).joinpath("registered.txt").read_text("utf-8").splitlines()
    names = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    return [importlib.import_module(f"{_PACKAGE}.{name}") for name in names]


def all_platforms() -> list[Platform]:
    """List the platforms in the order in which they are tried on a file."""
    platforms: list[Platform] = [module.PLATFORM for module in platform_modules()]
    return sorted(platforms, key=lambda each: each.is_tried_last)


@functools.cache
def platform_named(name: str) -> Platform:
    """Give a platform. Work from a folder, a clone or the portal gets one with no traits."""
    return next((each for each in all_platforms() if each.name == name), Platform(name))


def recognise(entries: Sequence[DirEntry], hints: Hints) -> Download | None:
    """Read a download as that of the platform which named at least half of its entries."""
    for platform in all_platforms():
        if platform.read_download is None:
            continue
        if platform.claims is not None and not any(map(platform.claims, entries)):
            continue
        download = platform.read_download(entries, hints)
        if download is None or not download.attempts:
            continue
        foreign = sum(not is_staff_file(each) for each in download.strays)
        if foreign <= len(entries) - len(download.strays):
            return download
    return None


def parse_roster(name: str, data: bytes) -> Roster:
    """Read a class list, which may be a platform's own sheet in any language."""
    foreign = [heading for platform in all_platforms() for heading in platform.headings()]
    table = parse_table(name, data, FIELDS, foreign)
    for platform in all_platforms():
        roster = platform.read_sheet(table) if platform.read_sheet else None
        if roster is not None:
            return roster
    return plain_roster(table)
