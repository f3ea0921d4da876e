"""Saying how two texts differ, where that is a matter of form and not of the answer."""

from __future__ import annotations

import math
import re
from itertools import zip_longest

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_SPACES = str.maketrans({" ": "·", "\t": "→", "\n": "↵"})
_AROUND = 25


def text_remedy(expected: str, actual: str) -> str:
    """Nothing unless it is sure. What the difference means for the code is the student's to see."""
    if actual.strip() == "" != expected.strip():
        return "Nothing came out for this input. Follow your code with it, to see why."
    wanted, found = "".join(expected.split()), "".join(actual.split())
    if expected == actual:
        return ""
    if wanted == found:
        return (
            f"Only the spacing differs: {_first_place(expected, actual)} (· is a space, "
            f"↵ a line's end)."
        )
    unseen = next((c for c in found if not c.isprintable() and c not in wanted), "")
    if unseen:
        return f"The output holds a character that can't be seen, with the code {ord(unseen)}."
    if wanted.casefold() == found.casefold():
        return f"Capital letters count: {_first_place(expected, actual)}."
    numbers = _NUMBER.findall(expected), _NUMBER.findall(actual)
    words = [_NUMBER.sub("0", text).split() for text in (expected, actual)]
    if words[0] == words[1] and all(map(_is_same_number, *numbers)):
        a, b = next(pair for pair in zip(*numbers, strict=True) if pair[0] != pair[1])
        if a.lstrip("-") == b.lstrip("-"):
            return f"`{a}` is expected, not `{b}`: a zero or a tiny number keeps its sign in print."
        return f"Write numbers in the expected form, digit for digit: `{a}`, not `{b}`."
    letters = [re.findall(r"[^\W\d]+", text.casefold()) for text in (expected, actual)]
    if numbers[0] == numbers[1] and letters[0] == letters[1] and letters[0]:
        return (
            f"The words and numbers are right, but not the punctuation: "
            f"{_first_place(expected, actual)}."
        )
    if numbers[0] == numbers[1] and numbers[0]:
        return f"The numbers are right, but not the text: {_first_place(expected, actual)}."
    return ""


def _is_same_number(one: str, other: str) -> bool:
    """As far as the shorter one goes. A whole number for a fraction may be integer division."""
    places = [len(each.partition(".")[2]) for each in (one, other)]
    slack = 0.51 * 10 ** -min(places) if min(places) and places[0] != places[1] else 0
    return one == other or (
        max(len(one), len(other)) < 16
        and math.isclose(float(one), float(other), rel_tol=0, abs_tol=slack)
    )


def _first_place(expected: str, actual: str) -> str:
    trimmed = [re.sub(r"[ \t]{1,200}\n", "\n", text).rstrip() for text in (expected, actual)]
    sides = trimmed if trimmed[0] != trimmed[1] else [expected, actual]
    at = next(n for n, (a, b) in enumerate(zip_longest(*sides)) if a != b)
    wanted, found = (
        "…" * (at > _AROUND)
        + text[max(0, at - _AROUND) : at + _AROUND]
        + "…" * bool(text[at + _AROUND :])
        for text in sides
    )
    if "".join(expected.split()) == "".join(actual.split()):
        wanted, found = wanted.translate(_SPACES), found.translate(_SPACES)
    return f"`{wanted}` is expected, and yours has `{found}`".replace("\n", "↵")
