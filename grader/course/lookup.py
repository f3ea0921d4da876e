"""Finding the student, check or line that staff mean. A near miss is suggested, never taken."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from grader.core.errors import UsageError
from grader.core.model import Check, Source, Submission, Tally
from grader.core.text import fold, nearest, plural
from grader.course.wording import LONGEST_QUOTED, quoted, some_of

_MOST_SUGGESTIONS = 20  # each costs a pass over the class


class ClassList:
    """Students by id; failing that, by what the roster calls them; failing that, by name."""

    def __init__(self, students: Iterable[Submission]) -> None:
        self._labels: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._by_id: dict[str, list[str]] = defaultdict(list)
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_team: dict[str, list[str]] = defaultdict(list)
        self._suggestions_left = _MOST_SUGGESTIONS
        for each in students:
            self._labels[each.id] = f"`{each.id}`" + (f" ({each.name})" if each.name else "")
            self._spellings |= dict.fromkeys(filter(None, (each.id, each.name)), each.id)
            self._by_id[_caseless(each.id)].append(each.id)
            self._by_team[_caseless(each.group)] += [each.id] * bool(each.group)
            keys = (
                value
                for key, value in each.identity.items()
                if key.startswith(("roster", "work_id"))
            )
            for key in set(map(_caseless, keys)):
                self._by_key[key].append(each.id)
            for name in {_name_key(each.name), _name_key(each.id)} - {""}:
                self._by_name[name].append(each.id)

    def fitting(self, given: str) -> list[str]:
        if given in self._labels:
            return [given]
        key = _caseless(given)
        return (
            self._by_id.get(key)
            or self._by_id.get(key.removeprefix("'"))  # as grades.csv guards a formula
            or self._by_key.get(key)
            or self._by_name.get(_name_key(given), [])
        )

    def find(self, given: str, *, teams: bool = False) -> str:
        """With `teams`, a team's name or repository stands for its first member."""
        found = self.fitting(given)
        if teams and not found:
            found = self._by_team.get(_caseless(given), [])[:1]
        elif teams and found in self._by_team.values() and given not in self._labels:
            is_shared = self._by_key.get(_caseless(given)) == found
            found = found[:1] if is_shared else found
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(
                f"{quoted(given)} fits {plural(len(found), 'student')}: "
                f"{some_of([self._labels[each] for each in found])}. Give the id."
            )
        raise UsageError(f"There is no student {quoted(given)}. {self._suggest(given)}")

    def _suggest(self, given: str) -> str:
        guess = None
        if self._suggestions_left:
            self._suggestions_left -= 1
            part = fold(given)
            holding = (each for each in self._spellings if part and part in fold(each))
            guess = nearest(given[:LONGEST_QUOTED], self._spellings) or next(holding, None)
        if guess is None:
            return "The ids are in the first column of grades.csv."
        return f"Did you mean {self._labels[self._spellings[guess]]}?"


def find_check(given: str, checks: Sequence[Check]) -> Check:
    """By id, by the test's name, or by title."""
    if not checks:
        raise UsageError("No checks were run on this work. Give it a score with --score.")
    wanted = _loose(given)
    found = [each for each in checks if each.id == given] or [
        each for each in checks if wanted in map(_loose, _names_of(each))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        ids = some_of([f"`{each.id}`" for each in found])
        raise UsageError(f"{quoted(given)} fits {len(found)} checks: {ids}. Give one of these.")
    spellings = {name: each for each in checks for name in _names_of(each)}
    holding = (name for name in spellings if wanted and wanted in _loose(name))
    guess = next(holding, None) or nearest(given[:LONGEST_QUOTED], spellings)
    remedy = "Their ids and titles are on the student's staff page."
    if guess:
        remedy = f"Did you mean `{spellings[guess].id}` (“{spellings[guess].title}”)?"
    raise UsageError(f"There is no check {quoted(given)}. {remedy}")


def find_criterion(given: str, tallies: Sequence[Tally]) -> Tally:
    by_hand = [each for each in tallies if each.by_hand]
    found = [each for each in by_hand if each.id == given] or [
        each for each in by_hand if _loose(given) in (_loose(each.id), _loose(each.title))
    ]
    if len(found) == 1:
        return found[0]
    remedy = "The rubric has none; add one with `by_hand: true`, or use --points alone."
    if by_hand:
        remedy = f"Choose from: {', '.join(each.id for each in by_hand)}."
    raise UsageError(f"{quoted(given)} is not a criterion that is marked by hand. {remedy}")


def find_line(given: str, sources: Sequence[Source]) -> tuple[str, int]:
    """The file and line of `[FILE:]N`."""
    name, _, number = given.strip().rpartition(":")
    if not re.fullmatch(r"\s*[0-9]{1,7}(\.0+)?", number):
        raise UsageError(f"{quoted(given)} is not a line. Write it like 12, or like main.py:12.")
    if not sources:
        raise UsageError("This work has no source lines to comment on. Leave out the line.")
    name = name.replace("\\", "/")
    found = [each for each in sources if each.name == name] or [
        each
        for each in sources
        if not name or f"/{each.name}".casefold().endswith(f"/{name}".casefold())
    ]
    if len(found) != 1:
        cause = f"has no one file {quoted(name)}" if name else "has several files"
        names = some_of([each.name for each in sources])
        raise UsageError(f"This work {cause}. Write the line as FILE:N, with one of: {names}.")
    line, count = int(number.partition(".")[0]), found[0].text.removesuffix("\n").count("\n") + 1
    if not 1 <= line <= count:
        raise UsageError(f"{found[0].name} has lines 1 to {count}, so there is no line {line}.")
    return found[0].name, line


def _names_of(check: Check) -> list[str]:
    function, bracket, case = check.id.partition("[")
    function = function.rpartition(":")[2]
    names = [function + bracket + case, function]
    return [check.id, check.title, *names, *(name.removeprefix("test_") for name in names)]


def _loose(text: str) -> str:
    # Hyphens stay: `[-1]` and `[1]` are two cases of a test.
    return re.sub(r"[\s_]+", "", _caseless(text)).rstrip(".?")


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().casefold()


def _name_key(name: str) -> str:
    """The same for `Quill, Ada` and `ada_quill`, with or without accents."""
    last, _, first = unicodedata.normalize("NFKD", name).casefold().partition(",")
    letters = "".join(each for each in f"{first} {last}" if not unicodedata.combining(each))
    return " ".join(letters.replace("_", " ").split())
