"""This module says what a student is known by: typed identifiers, and the spellings of a name."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace

# What a platform makes up for itself. The same text on another platform, or in a list, is chance.
PLATFORMS_OWN = ("user", "participant", "alias", "repository", "label")
# These hold for one assignment, so they are stored with the lab's id before the value.
FOR_ONE_LAB = ("participant", "alias", "repository", "label")
# Letters that have no accent to strip, as they are typed on an English keyboard.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"}
)
_MOST_WORDS = 12


@dataclass(frozen=True)
class Identifier:
    """This is one thing that a student is known by.

    The kinds are a class list's columns (`id`, `username`, `email` and so on), a platform's `user`
    number, Moodle's `participant` number, an anonymous `alias`, the `entry` in a folder, a
    `repository`, the `label` of work that staff had to match, and another `name`.
    """

    kind: str
    platform: str  # whose numbering it is; empty where it is the same everywhere
    value: str

    def in_lab(self, lab_id: str) -> Identifier:
        """Give the form in which it is stored, if it came with this lab."""
        if self.kind in FOR_ONE_LAB:
            return replace(self, value=f"{lab_id}/{self.value}")
        return self

    @property
    def text(self) -> str:
        """Give the value as people write it."""
        return self.value.partition("/")[2] if self.kind in FOR_ONE_LAB else self.value


def words(name: str) -> list[str]:
    """Split a name into its words, without case, accents or apostrophes."""
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(_PLAIN_LETTERS)
    bare = re.sub("['’\u0300-\u036f]", "", letters)
    return re.findall(r"[^\W_]+", bare)


def squashed(name: str) -> str:
    return "".join(words(name))


def spellings(name: str) -> set[str]:
    """Run a name together from each of its words on: `adaquill` and `quillada`."""
    parts = words(name)[:_MOST_WORDS]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def names_agree(given: str, known: str) -> bool:
    """Tell whether two words of either name are in the other, or there is nothing to compare."""
    return _holds_words(given, known, 2) or _holds_words(known, given, 2)


def are_strangers(one: str, other: str) -> bool:
    """Tell whether both names are known, and have no word in common."""
    return not (_holds_words(one, other, 1) or _holds_words(other, one, 1))


def _holds_words(name: str, other: str, count: int) -> bool:
    whole, parts = squashed(name), words(other)
    return sum(word in whole for word in parts) >= min(count, len(parts))
