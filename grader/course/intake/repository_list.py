"""A SOURCE that lists repositories: one on each line, or in a column of a table."""

from __future__ import annotations

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.text import clip, decode
from grader.course.intake import names
from grader.course.intake.entries import DirEntry, on_disk, safe_name
from grader.course.intake.platforms.plain import is_clone
from grader.course.intake.repository import NO_GIT
from grader.course.intake.table import parse_table, read_bytes, tidy

MAX_REPOSITORIES = 5_000
MAX_CLONE_SECONDS = 300
_AT_ONCE = 4
_FIELDS = {"url": ("student_repository_url", "repository url", "url", "repository", "repo")}
_REMOTE = re.compile(r"(https|ssh|file)://\S+|\w[\w.-]*@\w[\w.-]*:\S+")


def is_list(source: Path) -> bool:
    is_table = source.suffix.lower() in (".txt", ".csv", ".tsv", ".xlsx")
    return is_table and source.is_file() and not names.is_code(source.name)


def fetch(source: Path, into: Path) -> list[DirEntry]:
    """A folder for each. If any can't be had, all such are named and none is used."""
    by_name: dict[str, str] = {}
    for address in _addresses(source):
        name = re.split(r"[/\\:]", address.removesuffix(".git"))[-1]
        by_name[address] = safe_name(name)
    if len(set(by_name.values())) < len(by_name):  # forks share a name, and differ in the owner
        by_name = {each: safe_name([each, *re.split(r"[/\\:]", each)][-2]) for each in by_name}
    places = [into / str(number) for number in range(len(by_name))]
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        found = list(threads.map(_fetch_one, [source.parent] * len(places), by_name, places))
    if faults := [f"{source}: {each}" for each in found if isinstance(each, str)]:
        remedy = "Nothing was graded or stored. Mend or remove those lines, and try again."
        raise UsageError("\n".join([*faults, remedy]))
    if len(set(by_name.values())) < len(by_name):
        raise UsageError(f"{source} lists repositories of one name. Clone them into a folder.")
    clones = (each for each in found if isinstance(each, DirEntry))
    return [replace(each, name=name) for each, name in zip(clones, by_name.values(), strict=True)]


def _addresses(source: Path) -> list[str]:
    data = read_bytes(source)
    try:
        given = [row["url"] for row in parse_table(str(source), data, _FIELDS).rows]
    except UsageError:
        lines = [tidy(line).strip('",;') for line in decode(data).split("\n")]
        if source.suffix.lower() != ".txt" and any(re.search("[,;\t\0]", each) for each in lines):
            raise
        given = [line for line in lines if not line.startswith("#")]
    addresses = list(dict.fromkeys(each.rstrip("/\\") for each in given if each))
    if not 0 < len(addresses) <= MAX_REPOSITORIES:
        raise UsageError(
            f"{source} should list 1 to {MAX_REPOSITORIES:,} repositories, one a line."
        )
    return addresses


def _fetch_one(beside: Path, address: str, place: Path) -> DirEntry | str:
    shown = clip(re.sub(r"//[^/]*@", "//", address), 200)  # without any password
    if not _REMOTE.fullmatch(address):
        entry = on_disk(beside / address) if "\0" not in address else DirEntry("", "special")
        fault = f"`{shown}` is not a repository on this disk, nor an https or ssh address."
        return entry if is_clone(entry) else fault
    try:
        done = subprocess.run(
            ["git", "clone", "--quiet", "--bare", "--template=", "--", address, str(place)],
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=MAX_CLONE_SECONDS,
        )
    except FileNotFoundError:
        raise UsageError(f"{NO_GIT}.") from None
    except subprocess.TimeoutExpired:
        return f"`{shown}` could not be fetched in {MAX_CLONE_SECONDS} seconds."
    reason = decode(done.stderr).strip().partition("\n")[0].replace(address, shown)
    return (
        f"`{shown}` can't be fetched ({clip(reason, 300)})." if done.returncode else on_disk(place)
    )
