"""This suggests edits for a line on which a quote has no partner.

Many places for the missing quote give a line that builds. The one that was meant leaves the most
of the line as code, and spaces it as the rest of the file is spaced.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from grader.languages.slips.base import RARE, USUAL, Edit
from grader.languages.slips.text import Text, Token, tokens_of

_LONGEST_LINE = 400
_MOST_PARSED = 16
_PASTED = str.maketrans(
    "“”„‘’´；，（）：［］｛｝–−\u00a0\u3000", "\"\"\"''';,():[]{}--  ", "\u200b"
)
_SPACED_ALIKE = re.compile(r"<<|>>|[-+*%?]|[=!<>+]=|[=<>]")
_AFTER_STRING = frozenset(", ) ] } ; : + << >> == != < > <= >= . % * ? [ && || \\".split())
_AFTER_CHARACTER = _AFTER_STRING | {"-", "/", "^", "&", "|"}


@dataclass(frozen=True)
class Quoting:
    """This says how a language quotes."""

    known: Collection[str]  # keywords, and the names that need no declaring
    before_string: Collection[str]  # the keywords that may stand next to a string
    has_characters: bool  # single quotes hold one character


@dataclass(frozen=True)
class _Reading:
    edit: Edit
    code: int  # how many tokens it leaves outside strings
    is_removal: bool


def retypings(text: Text, line: int) -> Iterator[Edit]:
    """Suggest plain signs for those of a word processor or another keyboard, outside strings."""
    if text.lines[line - 1].isascii():
        return
    pieces, done = [], 0
    for found in text.lexer.finditer(text.text):
        if found.lastgroup in ("string", "comment"):
            pieces += [text.text[done : found.start()].translate(_PASTED), found[0]]
            done = found.end()
    retyped = "".join(pieces) + text.text[done:].translate(_PASTED)
    if retyped != text.text:
        yield Edit(text.name, retyped, line, "Retype curly quotes or other pasted signs")


def quote_edits(
    text: Text, line: int, quoting: Quoting, parsed: Callable[[Edit], Edit | None]
) -> list[Edit]:
    """Suggest where a quote is lacking or extra.

    `parsed` gives an edit back, perhaps dearer, if the parser can read its result.
    """
    written = text.lines[line - 1]
    if len(written) > _LONGEST_LINE:
        return []
    start, own = text.start_of(line), text.on_lines(line, line)
    elsewhere = text.words.copy()
    elsewhere.subtract(text.spelt(index) for index in own)
    first_quote = min(written.find(quote) % (len(written) + 1) for quote in "\"'")
    readings = []
    for at, end, new, summary, cost in _variants(written):
        variant = written[:at] + new + written[end:]
        tokens = tokens_of(text.lexer, variant)
        if not _is_sound(tokens, quoting):
            continue
        later = [n for n, each in enumerate(tokens) if each.start >= min(at, first_quote)]
        cost += sum(_is_unknown(tokens, n, +elsewhere, quoting) for n in later)
        if new and end == at:
            cost += _oddness(text, variant, tokens, at)
        edit = text.edit(start + at, start + end, new, summary, cost)
        readings.append(_Reading(edit, sum(each.kind != "string" for each in tokens), not new))
    likeliest = sorted(readings, key=lambda each: (each.edit.cost, -each.code))[:_MOST_PARSED]
    return _ranked([replace(e, edit=sound) for e in likeliest if (sound := parsed(e.edit))])


def _variants(line: str) -> Iterator[tuple[int, int, str, str, int]]:
    """Give each span of a line that may be replaced, with its new text, a summary and a cost."""
    for quote, other in ("\"'", "'\""):
        if quote not in line:
            continue
        for at in range(len(line) - len(line.lstrip()), len(line.rstrip()) + 1):
            before, here, after = line[at - 1 : at], line[at : at + 1], line[at + 1 : at + 2]
            is_in_word = before.isalnum() and here.isalnum() and not _is_prefix(line, at)
            is_escaped = before == "\\" and here == quote
            if not is_in_word and not is_escaped:
                yield at, at, quote, f"Add a missing `{quote}`", USUAL
            if here == other and line.count(other) % 2 and before != "\\":
                yield at, at + 1, quote, f"Write `{quote}` for `{other}`", USUAL
            elif here == quote and before.isalpha() and after.isalpha() and quote == "'":
                yield at, at + 1, "\\'", "Put a `\\` before an apostrophe", USUAL
            elif here == quote:
                is_doubled = quote in (before, after) or 2 * quote not in line
                yield at, at + 1, "", f"Remove an extra `{quote}`", USUAL + (not is_doubled)


def _is_prefix(line: str, at: int) -> bool:
    """Say whether a word is a string's prefix.

    Without its first quote, `f"Total: {n}"` begins with one word.
    """
    return bool(re.search(r"(?<!\w)f$", line[:at])) and "{" in line[at:]


def _is_sound(tokens: list[Token], quoting: Quoting) -> bool:
    """Tell whether each quote has a partner, and each string has neighbours that one can have."""
    for n, token in enumerate(tokens):
        if token.kind == "loose" or (token.text == "\\" and tokens[n + 1 :]):
            return False
        if token.kind != "string":
            continue
        is_character = quoting.has_characters and token.text.endswith("'")
        if is_character and not re.fullmatch(r"'(?:[^\\]|\\.\w*)'", token.text):
            return False
        for neighbour in (*tokens[max(0, n - 1) : n], *tokens[n + 1 : n + 2]):
            if neighbour.kind != "sign" and neighbour.text not in quoting.before_string:
                return False
        allowed = _AFTER_CHARACTER if is_character else _AFTER_STRING
        if any(each.kind == "sign" and each.text not in allowed for each in tokens[n + 1 : n + 2]):
            return False
    return True


def _is_unknown(tokens: list[Token], n: int, words: Collection[str], quoting: Quoting) -> bool:
    """Tell a word of a message, which has been left outside its string, from a name."""
    token = tokens[n]
    if token.kind != "word" or token.text in words or token.text in quoting.known:
        return False
    is_member = n > 0 and tokens[n - 1].text in (".", "->", "::")
    is_called = any(each.text in "(=" for each in tokens[n + 1 : n + 2])
    return not is_member and not is_called and [e.text for e in tokens].count(token.text) == 1


def _oddness(text: Text, line: str, tokens: list[Token], at: int) -> int:
    """Count what is unusual about the string that a quote at this place begins or ends."""
    n = next((n for n, each in enumerate(tokens) if each.start <= at < each.end), None)
    if n is None or tokens[n].kind != "string":
        return RARE
    string = tokens[n]
    content = string.text[string.text.index(string.text[-1]) + 1 : -1]
    is_closing = at == string.end - 1
    oddness = 0
    if content[-1 if is_closing else 0 :][:1] in ("'", '"') and content.count(content[-1]) == 1:
        oddness += 1  # the quote of the other kind was meant to end it
    if not content and n and line[: string.start].endswith("  "):
        oddness += 1
    beside = n + 1 if is_closing else n - 1
    if 0 <= beside < len(tokens):
        low, high = sorted((string, tokens[beside]), key=lambda each: each.start)
        usual = _usual_gaps(text, line, tokens[beside], is_closing)
        oddness += high.start - low.end not in usual
    elif line[:at].strip() and line[at + 1 :].strip():  # a comment follows
        oddness += line[at - 1] == " "
    return oddness


def _usual_gaps(text: Text, line: str, neighbour: Token, is_after: bool) -> Collection[int]:
    """Give the numbers of spaces that this student may leave between a string and a token."""
    if neighbour.kind == "word":
        return (1,)
    if _SPACED_ALIKE.fullmatch(neighbour.text):
        far_side = line[neighbour.end :] if is_after else line[: neighbour.start][::-1]
        if far_side.strip():
            return (int(far_side.startswith(" ")),)
        return (0, 1)
    if neighbour.text in "()":  # some leave a space inside both brackets
        inside = re.search(r"\(( ?)" if is_after else r"( ?)\)[^)]*$", line)
        return (len(inside[1]),) if inside else (0,)
    if neighbour.text in ",:" and not is_after:
        for sample in (line[: neighbour.start] + line[neighbour.end + 1 :], text.text):
            signs = [e for e in tokens_of(text.lexer, sample) if e.text == neighbour.text]
            following = [sample[each.end : each.end + 1] for each in signs]
            spaced = following.count(" ")
            close = len(following) - following.count("\n") - following.count("") - spaced
            if spaced > 3 * close or close > 3 * spaced:
                return (int(spaced > close),)
        return (0, 1)
    return (0,)


def _ranked(readings: list[_Reading]) -> list[Edit]:
    """Make dearer the readings that swallow code, where another that is as usual does not."""
    edits = []
    for reading in readings:
        edit = reading.edit
        rivals = [each for each in readings if not each.is_removal and each.edit.cost <= edit.cost]
        swallows = any(each.code > reading.code for each in rivals)
        edits.append(replace(edit, cost=edit.cost + swallows))
    return edits
