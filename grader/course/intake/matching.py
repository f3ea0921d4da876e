"""Telling who on the roster a piece of work belongs to, without guessing."""

from __future__ import annotations

import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grader.course.intake.roster import Roster, Student

# Letters that have no accent to strip, as they are typed on an English keyboard.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"}
)
# The column of a platform's own sheet that holds the ids of its download.
_OWN_FIELDS = {"canvas": "id", "moodle": "participant", "blackboard": "username"}
ELSEWHERE = "elsewhere"  # stands for a platform where the keys come from another class list
# Their ids are bare counters, so an equal number in another list may be chance.
_NUMBERED_PLATFORMS = ("canvas", "moodle", "brightspace", ELSEWHERE)


@dataclass(frozen=True)
class Match:
    students: Sequence[Student] = ()
    field: str = ""  # the roster's column that decided: a key's field, `name` or `group`

    @property
    def is_certain(self) -> bool:
        return len(self.students) == 1 or self.field == "group"


def words(name: str) -> list[str]:
    """A name's words, without case, accents or apostrophes."""
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(_PLAIN_LETTERS)
    bare = "".join(each for each in letters if not "\u0300" <= each <= "\u036f")
    return re.findall(r"[^\W_]+", re.sub("['’]", "", bare))


def spellings(name: str) -> set[str]:
    """A name run together from each of its words on: `adaquill` and `quillada`."""
    parts = words(name)[:12]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def may_be(name: str, student: Student) -> bool:
    """Whether two words of the student's name are in `name`, or nothing can be compared."""
    squashed, own = _squashed(name), words(student.name)
    shared = sum(word in squashed for word in own)
    return not name or shared >= min(2, len(own))


def _squashed(name: str) -> str:
    return "".join(words(name))


class Matcher:
    def __init__(self, roster: Roster) -> None:
        self._platform = roster.platform
        self._by_key: dict[str, list[tuple[str, Student]]] = {}
        self._by_name: dict[str, list[Student]] = {}
        self._by_group: dict[str, list[Student]] = {}
        for student in roster:
            for field, key in student.keys.items():
                self._by_key.setdefault(_loose(key), []).append((field, student))
            spelt = spellings(student.name)
            if student.group:
                self._by_group.setdefault(_squashed(student.group), []).append(student)
                # Older Moodle gives each member a copy, under `Team Kiwi-Ada Quill`.
                spelt |= {_squashed(student.group) + each for each in spelt}
            for spelling in spelt:
                self._by_name.setdefault(spelling, []).append(student)

    def find(self, platform: str, keys: Sequence[str], name: str) -> Match:
        """Go by an identifier, then by a group's name, then by the whole name."""
        own_field = _OWN_FIELDS.get(platform, "") if platform == self._platform else ""
        keyed = self._find_keys(keys, own_field)
        labels = [name, *(name.removeprefix(f"{key} ") for key in keys)] if name else keys
        named = _first(self._by_name, labels)
        group = _first(self._by_group, [*labels, name.partition(" - ")[0]])
        if platform in _NUMBERED_PLATFORMS:
            if group and not any(student in named for _, student in keyed):
                return Match(group, "group")  # the number is the group's, or one member's
            # Even in Moodle's own worksheet, a team's number may equal a participant's.
            if not own_field or (platform == "moodle" and self._by_group):
                keyed = [
                    (field, student)
                    for field, student in keyed
                    if not student.keys[field].isdecimal()
                    or (student in named if named else may_be(name, student))
                ]
            if platform == "moodle" and not (name or own_field):
                keyed = []
        if len(keyed) > 1 and all(field == "repository" for field, _ in keyed):
            return Match([student for _, student in keyed], "group")
        if keyed:
            return Match(list({each.id: each for _, each in keyed}.values()), keyed[0][0])
        if group:
            return Match(group, "group")
        # Where the platform's own sheet lacks the id, a namesake is someone else.
        return Match() if own_field else Match(named, "name")

    def _find_keys(self, keys: Sequence[str], only: str) -> list[tuple[str, Student]]:
        near = [
            (key, field, student)
            for key in keys
            for field, student in self._by_key.get(_loose(key), [])
            if only in ("", field)
        ]
        for agree in (operator.eq, _equal_but_for_case, _not_both_addresses):
            if found := [(f, each) for key, f, each in near if agree(key, each.keys[f])]:
                return found
        return []


def _equal_but_for_case(key: str, other: str) -> bool:
    return key.casefold() == other.casefold()


def _not_both_addresses(key: str, other: str) -> bool:
    return "@" not in key or "@" not in other


def _loose(key: str) -> str:
    """A key without a mail domain, or the leading zeros that a spreadsheet drops."""
    key = key.partition("@")[0].casefold()
    return key.lstrip("0") if key.isdecimal() else key


def _first(index: dict[str, list[Student]], labels: Iterable[str]) -> list[Student]:
    return next((index[label] for label in map(_squashed, labels) if label in index), [])


def commonest_field(matches: Iterable[Match]) -> str:
    """The roster's column that the download's ids come from, if any."""
    counts = Counter(match.field for match in matches if len(match.students) == 1)
    return counts.most_common(1)[0][0] if counts else ""
