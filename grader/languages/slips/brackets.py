"""This suggests edits for a statement whose brackets do not pair up."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from grader.languages.slips.base import LESS_USUAL, RARE, USUAL, Edit
from grader.languages.slips.text import CLOSERS, OPENERS, Text

_LONGEST_STATEMENT = 400  # tokens
_OPERANDS = ("word", "number", "string")
_BEGINNINGS = (*CLOSERS, "-", "+", "!", "~", "*", "&", "++", "--")


def surplus(text: Text, places: range, opener: str) -> int:
    """Count how many more brackets of a kind are opened than closed."""
    spelt = [text.spelt(index) for index in places]
    return spelt.count(opener) - spelt.count(CLOSERS[opener])


def bracket_edits(text: Text, places: range, kinds: str, known: Collection[str]) -> Iterator[Edit]:
    """Suggest every place for the partner of a lone bracket, and doing without it.

    `kinds` are the openers that are looked at, and `known` the names that need no declaring.
    """
    if len(places) > _LONGEST_STATEMENT:
        return
    surpluses = {opener: surplus(text, places, opener) for opener in kinds}
    unclosed = [opener for opener in kinds if surpluses[opener] > 0]
    unopened = [opener for opener in kinds if surpluses[opener] < 0]
    if unclosed and unopened:
        yield from _of_the_wrong_kind(text, places, kinds, unclosed[0], unopened[0])
        return
    spelt = [text.spelt(index) for index in places]
    # Of edits that mean the same the first is proposed, so the plainest come first.
    yield from _removals(text, places, kinds, [CLOSERS[opener] for opener in unopened])
    for opener in unclosed:
        for at, index in reversed(list(enumerate(places))):
            can_end = text.kind(index) in _OPERANDS or spelt[at] in (*OPENERS, opener, "++", "--")
            closed = [*spelt[: at + 1], CLOSERS[opener], *spelt[at + 1 :]]
            if (can_end or spelt[at] in ":,;*&>") and _is_paired(closed, kinds):
                yield _closing(text, index, CLOSERS[opener], is_odd=not can_end)
    for opener in unopened:
        for at, index in enumerate(places):
            if _is_paired([*spelt[:at], opener, *spelt[at:]], kinds):
                yield from _openings(text, index, opener, known, _is_doubled(spelt, opener))
    yield from _removals(text, places, kinds, unclosed)


def _removals(text: Text, places: range, kinds: str, lone: Collection[str]) -> Iterator[Edit]:
    spelt = [text.spelt(index) for index in places]
    for at, index in enumerate(places):
        if spelt[at] in lone and _is_paired(spelt[:at] + spelt[at + 1 :], kinds):
            is_doubled = spelt[at] in (text.spelt(index - 1), text.spelt(index + 1))
            is_odd = spelt[at] in CLOSERS and not is_doubled  # a closer is more easily forgotten
            yield text.remove(index, LESS_USUAL if is_odd else USUAL)


def _is_paired(spelt: list[str], kinds: str) -> bool:
    waiting = []
    for each in spelt:
        if each in CLOSERS and each in kinds:
            waiting.append(each)
        elif each in OPENERS and OPENERS[each] in kinds:
            if waiting[-1:] != [OPENERS[each]]:
                return False
            waiting.pop()
    return not waiting


def _closing(text: Text, index: int, closer: str, is_odd: bool) -> Edit:
    is_call = text.kind(index - 2) == "word" or text.spelt(index - 2) in OPENERS
    is_pointless = closer == ")" and text.spelt(index - 1) == "(" and not is_call
    is_pointless |= closer == ")" and text.kind(index) == "word" and text.spelt(index + 1) == "("
    if (is_odd or is_pointless) and not text.ends_line(index):
        return text.add_after(index, closer, LESS_USUAL)
    return text.add_after(index, closer)


def _is_doubled(spelt: list[str], opener: str) -> bool:
    """Tell whether a `]` stands twice, in a statement that has no list of lists."""
    joined = "".join(spelt)
    return opener != "(" and 2 * CLOSERS[opener] in joined and f"],{opener}" not in joined


def _is_opened_elsewhere(text: Text, index: int, opener: str) -> bool:
    """Tell whether the file calls or indexes this word in another place."""
    word = text.spelt(index)
    return any(text.spelt(n + 1) == opener for n, e in enumerate(text.tokens) if e.text == word)


def _openings(
    text: Text, index: int, opener: str, known: Collection[str], is_doubled: bool
) -> Iterator[Edit]:
    token, before = text.tokens[index], text.spelt(index - 1)
    if token.kind in _OPERANDS or token.text in (*_BEGINNINGS, CLOSERS[opener], ";", ":"):
        is_odd = is_doubled
        if text.kind(index - 1) == "word" and not text.ends_line(index - 1):
            is_known = before in known or text.spelt(index - 2) in (".", "->")
            is_odd |= not is_known and not _is_opened_elsewhere(text, index - 1, opener)
        else:
            is_odd |= token.text == CLOSERS[opener] and before in OPENERS
            is_odd |= opener == "(" and text.spelt(index + 1) == ")"
        yield text.add_before(index, opener, LESS_USUAL if is_odd else USUAL)
    if token.kind not in ("word", "string"):
        return
    # Without its bracket, `len(items)` has become one word, and `printf("` a string's prefix.
    word = token.text if token.kind == "word" else token.text.partition(token.text[-1])[0]
    if word in known or text.words[word] > 1:
        return
    for cut in range(1, len(word) + (token.kind == "string")):
        head, tail = word[:cut], word[cut:]
        is_member = text.spelt(index - 1) in (".", "->", "::")
        is_declared = text.kind(index + 1) == "word" or text.spelt(index + 1) in "[*&"
        head_fits = head in known or head in text.words
        tail_fits = tail in known or tail in text.words or tail.isdigit() or not tail
        if (head_fits and tail_fits) or (tail_fits and (is_member or is_declared) and cut > 2):
            place, summary = token.start + cut, f"Add a missing `{opener}`"
            if head_fits:
                yield text.edit(place, place, opener, summary)
            else:
                yield text.edit(place, place, opener, summary, LESS_USUAL)


def _of_the_wrong_kind(
    text: Text, places: range, kinds: str, unclosed: str, unopened: str
) -> Iterator[Edit]:
    """Suggest another kind for a bracket.

    Of `(` and `]`, either may be the slip. The first was more often meant.
    """
    spelt = [text.spelt(index) for index in places]
    for at, index in enumerate(places):
        if spelt[at] == CLOSERS[unopened]:
            new, cost = CLOSERS[unclosed], LESS_USUAL
        elif spelt[at] == unclosed:
            new, cost = unopened, RARE
        else:
            continue
        if _is_paired([*spelt[:at], new, *spelt[at + 1 :]], kinds):
            yield text.change(index, new, cost)
