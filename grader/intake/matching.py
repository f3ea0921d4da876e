"""Telling who on the roster a piece of work belongs to, without guessing."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grader.intake.roster import Roster, Student

# Letters that have no accent to strip, as they are typed on an English keyboard.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"}
)
# Their numbers are the platform's own, so in another list an equal number may be chance.
_NUMBERED_PLATFORMS = {"canvas": "id", "moodle": "participant", "brightspace": ""}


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


def _spellings(name: str) -> set[str]:
    """A name run together from each of its words on: `adaquill` and `quillada`."""
    parts = words(name)[:12]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def _may_be(name: str, student: Student) -> bool:
    """False if the two names have nothing in common."""
    squashed = "".join(words(name))
    return not (name and student.name) or any(
        word in squashed for word in words(student.name) if len(word) > 1 or not word.isascii()
    )


class Matcher:
    def __init__(self, roster: Roster) -> None:
        self._platform = roster.platform
        self._by_key: dict[str, list[tuple[str, Student]]] = {}
        self._by_loose_key: dict[str, list[tuple[str, Student]]] = {}
        self._by_name: dict[str, list[Student]] = {}
        self._by_group: dict[str, list[Student]] = {}
        for student in roster:
            for field, key in student.keys.items():
                self._by_key.setdefault(key.casefold(), []).append((field, student))
                self._by_loose_key.setdefault(_loose(key), []).append((field, student))
            for spelling in _spellings(student.name):
                self._by_name.setdefault(spelling, []).append(student)
            if student.group:
                self._by_group.setdefault("".join(words(student.group)), []).append(student)

    def find(self, platform: str, keys: Sequence[str], name: str) -> Match:
        """Go by an identifier, then by a group's name, then by the whole name."""
        labels = ["".join(words(each)) for each in ([name] if name else keys)]
        group = _first(self._by_group, labels)
        own_field = _NUMBERED_PLATFORMS.get(platform) if platform == self._platform else None
        found = self._find_key(keys, own_field)
        if platform in _NUMBERED_PLATFORMS:
            if group and (platform != "canvas" or not found or found[0][1] in group):
                return Match(group, "group")  # the number is the group's, or one member's
            if own_field != "id" and not (own_field and _is_blind(name)):
                found = [(field, student) for field, student in found if _may_be(name, student)]
        if found:
            students = {student.id: student for _, student in found}
            return Match(list(students.values()), found[0][0])
        if group:
            return Match(group, "group")
        if own_field:
            return Match()  # the platform's own sheet lacks the number, so a namesake is no match
        return Match(_first(self._by_name, labels), "name")

    def _find_key(self, keys: Sequence[str], field: str | None) -> list[tuple[str, Student]]:
        exact = (self._by_key.get(key.casefold(), []) for key in keys)
        loose = (self._by_loose_key.get(_loose(key), []) for key in keys)
        for candidates in (*exact, *loose):
            if found := [each for each in candidates if not field or each[0] == field]:
                return found
        return []


def _is_blind(name: str) -> bool:
    """Blind marking puts one word, such as `Participant`, in place of every name."""
    return len(name.split()) == 1


def _loose(key: str) -> str:
    """A key without a mail domain, or the leading zeros that a spreadsheet drops."""
    key = key.partition("@")[0].casefold()
    return key.lstrip("0") if key.isdecimal() else key


def _first(index: dict[str, list[Student]], labels: Iterable[str]) -> list[Student]:
    return next((index[label] for label in labels if label in index), [])


def commonest_field(matches: Iterable[Match]) -> str:
    """The roster's column that the download's ids come from, if any."""
    counts = Counter(match.field for match in matches if len(match.students) == 1)
    return counts.most_common(1)[0][0] if counts else ""
