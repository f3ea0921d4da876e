"""These are the ways to compare what a program gave with what a case expects."""

from __future__ import annotations

import decimal
import importlib
import inspect
import math
import re
import string
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from grader.core.text import clip
from grader.engine.api.values import Remote, same, show
from grader.engine.cases.schema import WAYS, Settings

# As in the Kattis default validator: no inf, nan, hexadecimal or underscore.
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_ANY_NUMBER = rf"({_NUMBER.pattern})(?!\.?[0-9])"
# A number within a word, as in `$12.73`, `1.5%` or `x=1.5`.
_NUMBER_IN_WORD = re.compile(
    r"""(?<![\w.])                          # not the end of a name, as in `x1`
    ([+-]?(?:\d*\.\d+
        | (?<!\d[-/:])\d+(?![-/:]\d)        # not a part of a date or a time
        )(?:[eE][+-]?\d+)?)
    (?!\.?\d)                               # not a part of `1.2.3`
    """,
    re.ASCII | re.VERBOSE,
)
_TOKEN = re.compile(r"\S+", re.ASCII)
_TOKEN_OR_SPACE = re.compile(r"\S+|\s+", re.ASCII)
_MOST_SEARCHED = 20_000
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ARITHMETIC = decimal.Context(prec=200, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])
# The order of a sum may change a float's last digits, which is no fault of the student's.
_ROUNDING = {"rel_tol": 1e-9, "abs_tol": 1e-12}


class Matcher:
    """This compares texts and values as one case's settings ask."""

    def __init__(self, settings: Settings, typed: str) -> None:
        self._settings, self._typed = settings, typed
        own, both = (settings.absolute_tolerance, settings.relative_tolerance), settings.tolerance
        self._absolute, self._relative = (both if each is None else each for each in own)
        self._tolerant = self._absolute is not None or self._relative is not None

    def text_fault(self, expected: str, actual: str) -> str | None:
        """Remark on how two texts differ. The remark may be empty, and is None if they agree."""
        way, actual = self._settings.compare, str(actual)
        if way not in WAYS:
            return None if self._authors_word(expected, actual) else ""
        if way == "pattern":
            flags = {"true": re.I, "ascii": re.I | re.A, "false": 0}[self._settings.ignore_case]
            if re.fullmatch(expected.rstrip("\n"), _trimmed(actual), flags):
                return None
            return "The expected text is a pattern (a regular expression)."
        if way == "contains":
            line, done = self._lacking(expected, actual)
            after = " after the lines before" if done else ""
            return f"It lacks {_quoted(line)}{after}." if line else None
        if way == "lines":
            expected, actual = _trimmed(expected), _trimmed(actual)
        if self._folded(expected) == self._folded(actual):
            return None
        if way == "tokens" or self._tolerant:
            return self._token_fault(
                expected, actual, _TOKEN if way == "tokens" else _TOKEN_OR_SPACE
            )
        return "Only spaces or line breaks differ." if expected.split() == actual.split() else ""

    def values_agree(self, expected: Any, actual: Any) -> bool:
        if self._settings.compare not in WAYS:
            return not isinstance(actual, Remote) and self._authors_word(expected, actual)
        return self._alike(expected, actual)

    def _alike(self, expected: Any, actual: Any) -> bool:
        kinds = {type(expected), type(actual)}
        if kinds <= {int, float}:
            return self._numbers_agree(expected, actual)
        if kinds == {str}:
            if "compare" in self._settings.model_fields_set:
                return self.text_fault(expected, actual) is None
            return self._folded(expected) == self._folded(actual)
        if kinds in ({list}, {tuple}):
            return len(expected) == len(actual) and all(map(self._alike, expected, actual))
        if kinds == {dict}:
            return same(set(expected), set(actual)) and all(
                self._alike(expected[key], actual[key]) for key in expected
            )
        return same(expected, actual, nan_is_nan=True)

    def _numbers_agree(self, expected: float, actual: float) -> bool:
        if any(type(each) is float and not math.isfinite(each) for each in (expected, actual)):
            return same(expected, actual, nan_is_nan=True)
        if self._settings.exact_integers and type(expected) is int:
            return expected == actual
        if self._tolerant:
            a, b = (Decimal(repr(n) if type(n) is float else n) for n in (expected, actual))
            return self._within_tolerance(a, b)
        if type(expected) is type(actual) is int:
            return expected == actual
        try:
            return math.isclose(expected, actual, **_ROUNDING)
        except OverflowError:
            return False

    def _within_tolerance(self, expected: Decimal, actual: Decimal) -> bool:
        with decimal.localcontext(_ARITHMETIC):
            gap = abs(actual - expected)
            allowed = max(self._absolute or Decimal(0), (self._relative or 0) * abs(expected))
            return gap.is_finite() and gap <= allowed

    def in_view(self, expected: str, actual: str) -> tuple[str, str]:
        """Cut the texts for a report, so that their first difference is one that counts."""
        way = self._settings.compare
        if way == "contains":
            line, done = self._lacking(expected, actual)
            return line, _most_like(line, actual[done:]) or actual
        if way not in ("lines", "exact", "tokens"):
            return expected, actual
        sides = (expected, actual) if way != "lines" else (_trimmed(expected), _trimmed(actual))
        pair = self._first_unlike(*sides, _TOKEN if way == "tokens" else _TOKEN_OR_SPACE)
        if pair is None:
            return expected, actual
        cuts = [each.start() if each else len(text) for each, text in zip(pair, sides, strict=True)]
        if _trimmed(sides[0][: cuts[0]]) == _trimmed(sides[1][: cuts[1]]) and way != "tokens":
            return expected, actual
        if sides[0][: cuts[0]] == sides[1][: cuts[1]]:
            return expected, actual
        lead = "… what comes before this is accepted …\n"
        return lead + sides[0][cuts[0] :], lead + sides[1][cuts[1] :]

    def _first_unlike(
        self, expected: str, actual: str, token: re.Pattern[str]
    ) -> tuple[re.Match[str] | None, re.Match[str] | None] | None:
        for wanted, found in zip_longest(token.finditer(expected), token.finditer(actual)):
            if not (wanted and found and self._tokens_agree(wanted[0], found[0])):
                return wanted, found
        return None

    def _token_fault(self, expected: str, actual: str, token: re.Pattern[str]) -> str | None:
        pair = self._first_unlike(expected, actual, token)
        if pair is None:
            return None
        instead, found = _quoted(pair[0][0]) if pair[0] else "the end", pair[1]
        if found is None:
            return f"It ends where {instead} should come."
        line = actual.count("\n", 0, found.start()) + 1
        return f"Line {line} has {_quoted(found[0])} where {instead} is expected."

    def _tokens_agree(self, wanted: str, found: str) -> bool:
        if self._folded(wanted) == self._folded(found):
            return True
        if not self._tolerant:
            return False
        if _NUMBER.fullmatch(wanted) and _NUMBER.fullmatch(found):
            return self._numerals_agree(wanted, found)
        # Split like this, the text around the numbers is at even places, and they are at odd ones.
        ours = _NUMBER_IN_WORD.split(self._folded(wanted))
        theirs = _NUMBER_IN_WORD.split(self._folded(found))
        return ours[::2] == theirs[::2] and all(map(self._numerals_agree, ours[1::2], theirs[1::2]))

    def _numerals_agree(self, wanted: str, found: str) -> bool:
        number = _ARITHMETIC.create_decimal
        if self._settings.exact_integers and wanted.lstrip("+-").isdigit():
            return number(wanted) == number(found)
        return self._within_tolerance(number(wanted), number(found))

    def _lacking(self, expected: str, actual: str) -> tuple[str, int]:
        """Find the first expected line that does not come in its turn, and how far we got."""
        text, done = self._folded(actual), 0
        for line in filter(None, map(str.strip, expected.split("\n"))):
            end = self._end_of(line, text, done)
            if end is None:
                return line, done
            done = end
        return "", done

    def _end_of(self, line: str, text: str, start: int) -> int | None:
        """Find where a line first ends. Under a tolerance, its numbers need only be near."""
        line = self._folded(line)
        pieces = _NUMBER_IN_WORD.split(line) if self._tolerant else [line]
        numbers = pieces[1::2]
        body = _ANY_NUMBER.join(map(re.escape, pieces[::2]))
        before = _word_start(line[0]) if pieces[0] else r"(?<![\w.-])(?<!\d[eE]\+)"
        pattern = re.compile(before + body + _word_end(line[-1]))
        while found := pattern.search(text, start):
            if all(map(self._numerals_agree, numbers, found.groups())):
                return found.end()
            start = found.start() + 1
        return None

    def _folded(self, text: str) -> str:
        if self._settings.ignore_case == "ascii":
            return text.translate(_ASCII_LOWER)
        return text.casefold() if self._settings.ignore_case == "true" else text

    def _authors_word(self, expected: Any, actual: Any) -> bool:
        module, _, name = self._settings.compare.rpartition(".")
        judge = getattr(importlib.import_module(module), name)
        if "input" in inspect.signature(judge).parameters:
            verdict = judge(expected, actual, input=self._typed)
        else:
            verdict = judge(expected, actual)
        if not isinstance(verdict, bool):
            raise TypeError(f"{self._settings.compare} should return True or False")
        return verdict


def _word_start(first: str) -> str:
    """Give the pattern that keeps a text from being the end of a longer word or number."""
    if first.isdigit():
        return r"(?<![\w-])(?<!\d\.)"
    return r"\b" if first.isalnum() else ""


def _word_end(last: str) -> str:
    if last.isdigit():
        return r"(?!\w|\.\d)"
    return r"\b" if last.isalnum() else ""


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip("\n")


def _most_like(line: str, text: str) -> str:
    """Find the stretch of one line of `text` that was plainly meant to be `line`, if any."""
    text = text[:_MOST_SEARCHED]
    found = SequenceMatcher(None, line[:500], text, autojunk=False).find_longest_match()
    if found.size < max(4, len(line[:500]) // 4):
        return ""
    first, last = text.rfind("\n", 0, found.b) + 1, f"{text}\n".index("\n", found.b + found.size)
    start = max(first, found.b - found.a)
    opening = text.rfind(line[:3], first, found.b + 3) if found.a else start
    return text[start if text.startswith(line[:3], start) or opening < 0 else opening : last]


def _quoted(token: str) -> str:
    return f"`{clip(token, 160)}`" if token.strip() else show(token)
