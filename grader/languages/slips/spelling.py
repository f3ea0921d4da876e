"""This says which name a misspelt one stands for, and the edits that put it right."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from grader.core.text import fold
from grader.languages.slips.base import LESS_USUAL, RARE, USUAL, Edit
from grader.languages.slips.text import Text

_SHORTEST = 3  # `i` for `j` is another variable, and no misspelling
_SHORTEST_WITH_TWO_SLIPS = 8
_LONGEST = 100
_LETTER_BY_ITSELF = re.compile(r"(?<![^_])[A-Za-z](?![^_])|(?<=[a-z])[A-Z]$")


def nearness(written: str, meant: str) -> int | None:
    """Give the cost of taking one name for another, or None if that is no slip of spelling."""
    longer = max(len(written), len(meant))
    if written == meant or longer > _LONGEST or ("__" in meant and "_" not in written):
        return None
    if fold(written) == fold(meant):
        return USUAL
    if longer < _SHORTEST or re.sub(r"\D", "", written) != re.sub(r"\D", "", meant):
        return None  # `total2` is not `total1`
    if _LETTER_BY_ITSELF.sub("?", written) == _LETTER_BY_ITSELF.sub("?", meant):
        return None  # nor is `temp_c` `temp_f`
    one, other = written.lower(), meant.lower()
    if _is_one_slip(one, other):
        if sorted(one) == sorted(other) or len(one) != len(other):
            return USUAL if _is_one_slip(written, meant) else LESS_USUAL
        return None if longer <= 4 and one[0] != other[0] else LESS_USUAL  # `sum` is not `num`
    if longer >= _SHORTEST_WITH_TWO_SLIPS and _is_two_slips(fold(one), fold(other)):
        return RARE
    return None


def _differing(one: str, other: str) -> tuple[str, str]:
    """Give what is left of two words without the beginning and the end that they share."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other


def _is_one_slip(one: str, other: str) -> bool:
    """Tell whether one letter is lacking, extra or wrong, or two have changed places."""
    if abs(len(one) - len(other)) > 1:
        return False
    one, other = _differing(one, other)
    return max(len(one), len(other)) <= 1 or (len(one) == 2 and one == other[::-1])


def _is_two_slips(one: str, other: str) -> bool:
    """Say whether two names differ by more than one slip.

    Two wrong letters side by side make another word, as `max` does of `min`.
    """
    if abs(len(one) - len(other)) > 2:
        return False
    one, other = _differing(one, other)
    if len(one) == len(other) == 2:
        return False
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[:2][::-1]:
        rests.append((one[2:], other[2:]))
    return any(_is_one_slip(*rest) for rest in rests)


def near_names(written: str, names: Iterable[str]) -> list[tuple[str, int]]:
    costs = ((name, nearness(written, name)) for name in sorted(set(names)))
    return [(name, cost) for name, cost in costs if cost is not None]


def renamed(text: Text, old: str, new: str, cost: int = USUAL) -> Iterator[Edit]:
    """Spell a name otherwise wherever it stands as code."""
    pieces, done, first = [], 0, None
    word = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)")
    for token in text.tokens:
        spelt = token.text
        if token.kind == "word" or (token.kind == "directive" and "include" not in spelt):
            spelt = word.sub(new, spelt)
        elif token.kind == "string" and "f" in spelt.partition(spelt[-1])[0].lower():
            spelt = re.sub(r"\{[^{}'\"]*", lambda field: word.sub(new, field[0]), spelt)
        if spelt != token.text:
            pieces += [text.text[done : token.start], spelt]
            done, first = token.end, first or text.line_of(token.start)
    if first is not None:
        whole = "".join(pieces) + text.text[done:]
        yield Edit(text.name, whole, first, f"Write `{new}` for `{old}`", cost)


def respellings(text: Text, name: str, own: Collection[str], known: Collection[str]) -> list[Edit]:
    """Suggest edits for a name that is not declared.

    `own` are the names that the work has, and `known` those of the language and its library.
    """
    edits: list[Edit] = []
    for meant, cost in near_names(name, [*own, *known]):
        is_unused = meant not in known and text.words[meant] == 1
        if is_unused and text.words[name] > 1:  # the slip is in the declaration
            edits += renamed(text, meant, name, cost)
        elif text.words[name] <= 1 or meant in known or fold(meant) == fold(name):
            if meant not in own and meant not in text.words:
                cost += 1  # a word that the student uses elsewhere is the likelier
            edits += renamed(text, name, meant, cost)
    return edits


def keyword_edits(
    text: Text, places: range, keywords: Collection[str], library: Collection[str] = ()
) -> Iterator[Edit]:
    """Suggest the keywords and types that words which stand nowhere else may be meant for."""
    for word in dict.fromkeys(text.spelt(index) for index in places if text.kind(index) == "word"):
        if word in keywords or word in library:
            continue
        for keyword in sorted(keywords):
            cost = nearness(word, keyword)
            if cost is None and len(word) > 2 and word[1:] == keyword[1:]:
                cost = LESS_USUAL
            if cost and (word.lower() == keyword.lower() or text.words[word] == 1):
                yield from renamed(text, word, keyword, cost)
        if text.words[word] == 1:
            used = [each for each in text.words if each in library or text.words[each] > 1]
            for meant, cost in near_names(word, used):
                yield from renamed(text, word, meant, cost + 1)


def splittings(text: Text, index: int, sign: str, known: Collection[str]) -> Iterator[Edit]:
    """Suggest a sign between two names or numbers that have become one word without it."""
    token = text.tokens[index]
    if token.kind not in ("word", "number") or token.text in known or text.words[token.text] > 2:
        return
    for cut in range(1, len(token.text) if not token.text.isdigit() else 0):
        halves = token.text[:cut], token.text[cut:]
        if all(each in text.words or each in known or each.isdigit() for each in halves):
            place = token.start + cut
            yield text.edit(place, place, sign, f"Add a missing `{sign}`")
