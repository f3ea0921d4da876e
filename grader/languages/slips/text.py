"""This reads a file as a row of tokens, which can be read however broken its syntax is."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from grader.core.model import Source
from grader.languages.slips.base import USUAL, Edit

CLOSERS = {"(": ")", "[": "]", "{": "}"}
OPENERS = {closer: opener for opener, closer in CLOSERS.items()}


class Token(NamedTuple):
    kind: str  # word, number, string, sign, directive, or loose for a quote without a partner
    text: str
    start: int
    end: int


def tokens_of(lexer: re.Pattern[str], text: str) -> list[Token]:
    """Split a text, less its comments. The lexer's groups are named after the kinds of token."""
    return [
        Token(found.lastgroup or "", found[0], found.start(), found.end())
        for found in lexer.finditer(text)
        if found.lastgroup != "comment"
    ]


class Text:
    """This is one file of the work, and the ways to edit it. Lines count from 1."""

    def __init__(self, source: Source, lexer: re.Pattern[str]) -> None:
        self.name, self.text, self.lexer = source.name, source.text, lexer
        self.tokens = tokens_of(lexer, source.text)
        self.lines = source.text.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._token_starts = [token.start for token in self.tokens]

    @cached_property
    def words(self) -> Counter[str]:
        """Count each name and keyword, those of preprocessor lines too."""
        words = Counter(token.text for token in self.tokens if token.kind == "word")
        for token in self.tokens:
            if token.kind == "directive" and "include" not in token.text:
                words.update(re.findall(r"[^\W\d]\w*", token.text)[1:])
        return words

    def line_of(self, offset: int) -> int:
        return min(bisect_right(self._line_starts, offset), len(self.lines))

    def start_of(self, line: int) -> int:
        return self._line_starts[max(0, min(line - 1, len(self.lines)))]

    def index_at(self, offset: int) -> int:
        """Give the place of the first token that begins at or after an offset."""
        return bisect_left(self._token_starts, offset)

    def on_lines(self, first: int, last: int) -> range:
        """Give the places of the tokens that begin on these lines."""
        return range(self.index_at(self.start_of(first)), self.index_at(self.start_of(last + 1)))

    def spelt(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def kind(self, index: int) -> str:
        return self.tokens[index].kind if 0 <= index < len(self.tokens) else ""

    def ends_line(self, index: int) -> bool:
        if index + 1 >= len(self.tokens):
            return True
        return "\n" in self.text[self.tokens[index].end : self.tokens[index + 1].start]

    def indentation(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def edit(self, start: int, end: int, new: str, summary: str, cost: int = USUAL) -> Edit:
        text = self.text[:start] + new + self.text[end:]
        return Edit(self.name, text, self.line_of(start), summary, cost)

    def add_after(self, index: int, sign: str, cost: int = USUAL) -> Edit:
        end = self.tokens[index].end
        return self.edit(end, end, sign, f"Add a missing `{sign.strip()}`", cost)

    def add_before(self, index: int, sign: str, cost: int = USUAL) -> Edit:
        start = self.tokens[index].start
        return self.edit(start, start, sign, f"Add a missing `{sign}`", cost)

    def change(self, index: int, new: str, cost: int = USUAL) -> Edit:
        token = self.tokens[index]
        return self.edit(token.start, token.end, new, f"Write `{new}` for `{token.text}`", cost)

    def joinings(self, places: range) -> Iterator[Edit]:
        """Suggest closing the gap in a sign such as `< =`."""
        for index in places[:-1]:
            first, second = self.tokens[index : index + 2]
            if first.text in ("!", "<", ">", "=", "+", "-", "*", "/", "//") and second.text == "=":
                summary = f"Write `{first.text}=` without a space"
                yield self.edit(first.end, second.start, "", summary)

    def remove(self, index: int, cost: int = USUAL) -> Edit:
        """Take a token out, with its line if it is alone there. Two words are never joined."""
        _, spelt, start, end = self.tokens[index]
        line, gap = self.line_of(start), ""
        if self.lines[line - 1].strip() == spelt:
            start, end = self.start_of(line), self.start_of(line + 1)
        elif self.text[end : end + 1] in ("", "\n", " ") and self.text[start - 1] == " ":
            start = max(self.start_of(line), len(self.text[:start].rstrip(" ")))
            if start == self.start_of(line):  # the indentation stays, and the space after it goes
                start, end = self.tokens[index].start, end + 1
        elif re.fullmatch(r"\w\w", self.text[start - 1 : start] + self.text[end : end + 1]):
            gap = " "
        return self.edit(start, end, gap, f"Remove an extra `{spelt}`", cost)
