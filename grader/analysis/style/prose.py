"""Telling a comment that says something from decoration, dead code and the stub's own words.

The same signs tell a letter from a program.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from grader.analysis.style.guide import StyleGuide, guide_of
from grader.analysis.syntax import Syntax, read

_MAX_LINE = 300  # characters of a line that are read
_MARKS = re.compile(r"""^\s*(?:[rub]{0,2}["']{3}|/\*+|//+|\#+|\*+)?\s*""", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'""")
_FOR_TOOLS = re.compile(
    r"!\s*/|%%|-\*-|(?:en|fileen)?coding[:=]|vim?:|noqa\b|nolint|clang-format |"
    r"type: *ignore|pylint:|fmt:|pragma:|ruff:|flake8:|mypy:|(?-i:(?:BEGIN|END) SOLUTION\b|STUB:)",
    re.IGNORECASE,
)
_NEVER_PROSE = re.compile(r"[={}]|\w[(\[](?!s\))|^#")
_SENTENCE = re.compile(r"(?=\b((?:[^\W\d_]+ ){3}[^\W\d_]+\b))")  # four bare words in a row
_PROSE_SHARE = 0.8
_REMINDERS = frozenset({"todo", "fixme", "xxx"})


class Prose:
    """Judges the comments of one language, given those that its stubs came with."""

    def __init__(self, guide: StyleGuide, stub_comments: Iterable[str]) -> None:
        self._guide = guide
        given = {_words(line) for comment in stub_comments for line in _lines(comment)} - {""}
        self._given = given
        self._phrases = sorted((each for each in given if each.count(" ") > 1), key=_longest_first)
        self._reminders = [set(each.split()) for each in given if _is_reminder(each)]

    def own_words(self, comment: str) -> str:
        """The lines of a comment, or a run of them, that hold words of the student's own."""
        lines = [
            line for line in _lines(comment) if not (_FOR_TOOLS.match(line) or self.is_code(line))
        ]
        worded = [_words(line) for line in lines]
        # Joined up, so that the stub's sentences are found however they have been wrapped.
        text = f" {' '.join(filter(None, worded))} "
        for phrase in self._phrases:
            text = text.replace(f" {phrase} ", " ")
        left = set(text.split()) - _REMINDERS
        return "\n".join(
            line
            for line, words in zip(lines, worded, strict=True)
            if _has_word(line)
            and not left.isdisjoint(words.split())
            and not self._is_left_over(words)
        )

    def _is_left_over(self, words: str) -> bool:
        if words in self._given:
            return True
        # A stub's TODO that has been cut short, or has had one word added.
        own = set(words.split())
        return _is_reminder(words) and any(
            len(own - each) <= (len(own) > 4) for each in self._reminders
        )

    def is_code(self, line: str) -> bool:
        line = _QUOTED.sub('""', line)
        line = self._guide.trailing_comment.split(line)[0].strip()
        if not line.isascii() or not self._guide.code_signs.search(line):
            return False
        if re.match(r"(?!else|try|except|finally|default|public|private)\w+: ", line):
            return False  # such as "Time: O(n)"
        # Code never has names side by side, but for a type and its variable.
        keywords = self._guide.keywords
        plain = [
            (before[-1].isalnum() and after[0].isalpha())
            and keywords.isdisjoint((_WORD.findall(before)[-1], _WORD.findall(after)[0]))
            for before, after in pairwise(line.split())
        ]
        if not line.endswith(self._guide.declaration_ends):
            return not any(plain)
        return not any(one and other for one, other in pairwise(plain))


def is_prose(syntax: Syntax | None, text: str, stub: str) -> bool:
    """Whether what the student wrote, outside comments and strings, is sentences and not code."""
    guide = guide_of(syntax)
    if syntax is None or guide is None:
        return False
    code, prose = read(syntax, text), Prose(guide, ())
    given = {line.strip() for line in read(syntax, stub).bare.split("\n")}
    own = [line[:_MAX_LINE] for line in map(str.strip, code.bare.split("\n")) if line not in given]
    wordy = [
        line
        for line in own
        if any(guide.keywords.isdisjoint(run.split()) for run in _SENTENCE.findall(line))
        or (
            _has_word(line)
            and not _NEVER_PROSE.search(line)
            and not prose.is_code(line)
            and not guide.keywords.issuperset(_WORD.findall(line))
        )
    ]
    could_run = not code.root.has_error and any(map(_NEVER_PROSE.search, own))
    return not could_run and sum(map(len, wordy)) > _PROSE_SHARE * sum(map(len, own))


def is_reminder(comment: str) -> bool:
    return any(_is_reminder(_words(line)) for line in _lines(comment))


def _lines(comment: str) -> list[str]:
    lines = (_MARKS.sub("", line[:_MAX_LINE], count=1) for line in comment.split("\n"))
    return [
        line.rstrip().removesuffix("*/").removesuffix('"""').removesuffix("'''").rstrip()
        for line in lines
    ]


def _words(line: str) -> str:
    return " ".join(_WORD.findall(line.casefold()))


def _is_reminder(words: str) -> bool:
    return words.partition(" ")[0] in _REMINDERS


def _longest_first(phrase: str) -> tuple[int, str]:
    return -len(phrase), phrase


def _has_word(line: str) -> bool:
    """Two different letters together, or one character of a script where that can be a word."""
    for chunk in line.casefold().split():
        letters = {each for each in chunk if each.isalpha()}
        if len(letters) > 1 or any(unicodedata.east_asian_width(each) == "W" for each in letters):
            return True
    return False
