"""Telling words that say something from decoration, dead code, filler and the stub's own words.

Doubt goes to the student. A word that is not known is taken to mean something, in any human
language, and one such word is enough.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from grader.analysis.style.guide import StyleGuide, guide_of
from grader.analysis.syntax import Syntax, read

_MAX_LINE = 300  # characters of a line that are read
_OPENING_MARK = re.compile(r"""^\s*(?:[rub]{0,2}["']{3}|/\*+|//+|\#+|\*+)?\s*""", re.IGNORECASE)
_CLOSING_MARK = re.compile(r"""(?:\*/|["']{3})$""")
_WORD = re.compile(r"\w+")
_FOR_TOOLS = re.compile(
    r"!\s*/|%%|-\*-|(?:en|fileen)?coding[:=]|vim?:|noqa\b|nolint|clang-format |"
    r"type: *ignore|pylint:|fmt:|pragma:|ruff:|flake8:|mypy:|(?-i:(?:BEGIN|END) SOLUTION\b|STUB:)",
    re.IGNORECASE,
)
_LATE_REMARK = re.compile(r"(?:; ?| {2})(?://|#) ?(\w+ \w[^\"]*)$")
_REMINDERS = frozenset({"todo", "fixme", "xxx"})


class Prose:
    """Finds a student's own words in comments, given the comments that the stubs came with."""

    def __init__(self, guide: StyleGuide, syntax: Syntax, stub_comments: Iterable[str]) -> None:
        self._guide = guide
        self._syntax = syntax
        given = {_words(line) for comment in stub_comments for line in comment_lines(comment)}
        self._given = given - {""}
        phrases = [each for each in self._given if each.count(" ") > 1]
        self._phrases = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
        self._reminders = [set(each.split()) for each in self._given if _is_reminder(each)]

    def own_words(self, comment: str, may_be_code: bool) -> str:
        """Keep the lines of a comment, or a run of them, that hold words of the student's own."""
        if "\ufffd" in comment:
            return comment  # its letters were lost to some editor, so it may have said anything
        lines = [line for line in comment_lines(comment) if line and not _FOR_TOOLS.match(line)]
        if may_be_code:
            lines = self._without_code(lines)
        worded = [_words(line) for line in lines]
        # Joined up, so that the stub's sentences are found however they have been wrapped.
        text = f" {' '.join(filter(None, worded))} "
        for phrase in self._phrases:
            text = text.replace(f" {phrase} ", " ")
        left = set(text.split()) - _REMINDERS
        return "\n".join(
            line
            for line, words in zip(lines, worded, strict=True)
            if (_has_word(line) or _FORMULA.search(line))
            and not left.isdisjoint(words.split())
            and not self._is_left_over(words)
        )

    def _without_code(self, lines: Sequence[str]) -> list[str]:
        """Drop the lines that are code, but keep a remark of some words at the end of one."""
        all_code = len(lines) > 1 and self._guide.is_code(self._syntax, lines)
        kept = []
        for line in lines:
            if not (all_code or self._guide.is_code(self._syntax, [line])):
                kept.append(line)
            elif remark := _LATE_REMARK.search(line):
                kept.append(remark[1])
        return kept

    def _is_left_over(self, words: str) -> bool:
        if words in self._given:
            return True
        if not _is_reminder(words):
            return False
        # A stub's TODO that has been cut short, or has had one word added.
        own = set(words.split())
        may_add = 1 if len(own) > 4 else 0
        return any(len(own - reminder) <= may_add for reminder in self._reminders)


def comment_lines(comment: str) -> list[str]:
    """Split a comment into lines, without the signs that make it a comment."""
    lines = []
    for line in comment.split("\n"):
        line = _CLOSING_MARK.sub("", line[:_MAX_LINE].rstrip())
        lines.append(_OPENING_MARK.sub("", line, count=1).rstrip())
    return lines


def is_reminder(comment: str) -> bool:
    """Tell whether a comment holds a TODO."""
    return any(_is_reminder(_words(line)) for line in comment_lines(comment))


def _is_reminder(words: str) -> bool:
    return words.partition(" ")[0] in _REMINDERS


def _words(line: str) -> str:
    return " ".join(_WORD.findall(line.casefold()))


def _has_word(line: str) -> bool:
    """Look for two different letters together, or a character that can be a word by itself."""
    for chunk in line.casefold().split():
        letters = {each for each in chunk if each.isalpha()}
        if len(letters) > 1 or any(map(_is_wide, letters)):
            return True
    return False


def _is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) == "W"


# Filler: comments that are there only to be counted.

_FORMULA = re.compile(r"[\w)!] ?[-+*/%<>=^] ?[\w(]|\bO\(\w")
_KEYBOARD_ROWS = """qwertyuiop asdfghjkl zxcvbnm azertyuiop qsdfghjklm wxcvbn qwertzuiop yxcvbnm
    abcdefghijklmnopqrstuvwxyz йцукенгшщзхъ фывапролджэ фівапролджє ячсмитьбю абвгдеёжз
    ςερτυθιοπ ασδφγηξκλ ζχψωβνμ ضصثقفغعهخحج شسيبلاتنمك شسیبلاتنمک שדגכעיחלךף ฟหกดเ้่าสว
    あいうえおかきくけこ 一二三四五六七八九十 가나다라마바사"""
_REPEATED = re.compile(r"(.{1,4}?)\1{2,}.?|(.{3,4})\2|[\u3131-\u318e]+")
# Pairs that come of drumming on the home row, and that few words have more than one of.
_DRUMMED = re.compile(r"(?=sd|df|fd|f[ghjk]|[ghjk]f|(?<!i)j[dghkls]|[dghkls]j|dk|kd)")
# Words that hold a comment's place, and the small words that go with them.
_PLACEHOLDER = re.compile(
    r"[ck]omm?ent(?:s|aire|ario|ário|ar|o|arz)?|комм?ентарий|docstring|header|yorum|تعليق"
    r"|bar|baz|bla|blah|bleh|bruh|dummy|etc|filler|foo|foobar|hello|hey|hi|idk|lol|ok|okay"
    r"|placeholder|qux|something|stuff|tbd|text|things?|todo|fixme|whatever|words|world|yada"
    r"|hola|mundo|texto|olá|bonjour|texte|truc|hallo|welt|ciao|привет|мир|текст|бла"
    r"|an|another|code|does|function|goes|here|is|it|just|my|some|the|this|your"
    r"|esto|es|un|dies|ist|ein|ceci|est|это"
    r"|(?:注释|註釋|註解|你好|世界|这是|這是|一个|一個|一条|[哈啊呵嗯]|コメント|これは|です|ほげ|주석)+"
)
# These are filler only when they are all that is said.
_STOCK_REMARK = re.compile(
    r"(?:(?:test|testing|测试|測試|テスト|테스트|тест) ?)+"
    r"|(?:(?:add|insert|put|write) )?your (?:code|comment|solution) (?:goes )?here"
    r"|todo (?:auto generated \w+ (?:stub|block)|code application logic here)"
    r"|lorem ipsum.*"
)
# A heading says what kind of thing follows, and nothing of the file or of any one function.
_HEADING = re.compile(
    r"(?:(?:function|method|forward|my|the|all|header|standard|system|global|helper|user defined"
    r"|required|include|import) )*"
    r"(?:prototypes?|declarations?|definitions?|functions|methods|includes?|imports?|librar(?:y|ies)"
    r"|headers|files|constants|variables|globals|macros|(?:preprocessor )?directives)"
    r"(?: (?:section|here|go here|below))?"
    r"|(?:prot[oó]t[iy]p\w*|declara[cç]\w+)(?: (?:de|das?|des|de las) f[uo]n[cç]\w+)?"
    r"|funktionsprototypen|прототипы(?: функций)?|函数(?:声明|原型)|头文件"
)


def is_filler(text: str) -> bool:
    """Tell whether every word of a comment is a placeholder, or noise from the keyboard."""
    if "\ufffd" in text:
        return False
    words = _letter_runs(text)
    if _STOCK_REMARK.fullmatch(" ".join(words)):
        return True
    if _FORMULA.search(text) and all(len(word) < 3 for word in words):
        return False
    return all(_PLACEHOLDER.fullmatch(word) or _is_noise(word) for word in words)


def is_heading(text: str) -> bool:
    """Tell whether a comment only names a part of the file, as `Function prototypes` does."""
    return bool(_HEADING.fullmatch(" ".join(_letter_runs(text))))


def _letter_runs(text: str) -> list[str]:
    """Split a text into its words. Many scripts write vowels as marks, which `\\w` leaves out."""
    kept = (each if unicodedata.category(each)[0] in "LM" else " " for each in text.casefold())
    return "".join(kept).split()


def _is_noise(word: str) -> bool:
    if len(word) == 1:
        return not _is_wide(word)
    if len(word) > 2 and word in _KEYBOARD_ROWS:
        return True
    is_drummed = len(_DRUMMED.findall(word)) > max(1, len(word) // 6)
    return is_drummed or bool(_REPEATED.fullmatch(word))


# A letter to staff, handed in where a program should be.

_NEVER_PROSE = re.compile(r"[={}]|;$|<<|>>|\w[(\[](?!s\))|^#")
_SENTENCE = re.compile(r"(?=\b((?:[^\W\d_]+ ){3}[^\W\d_]+\b))")  # four bare words in a row
_PROSE_SHARE = 0.8


def is_prose(syntax: Syntax | None, text: str, stub: str) -> bool:
    """Tell whether what the student wrote, outside comments and strings, is only sentences."""
    guide = guide_of(syntax)
    if syntax is None or guide is None:
        return False
    code = read(syntax, text)
    given = {line.strip() for line in read(syntax, stub).bare.split("\n")}
    own = [line[:_MAX_LINE] for line in map(str.strip, code.bare.split("\n")) if line not in given]
    could_run = not code.root.has_error and any(map(_NEVER_PROSE.search, own))
    if could_run:
        return False
    wordy = [line for line in own if _is_wordy(guide, line)]
    return _length(wordy) > _PROSE_SHARE * _length(own)


def _is_wordy(guide: StyleGuide, line: str) -> bool:
    if any(guide.keywords.isdisjoint(run.split()) for run in _SENTENCE.findall(line)):
        return True
    starts_with_keyword = not guide.keywords.isdisjoint(_WORD.findall(line)[:1])
    return _has_word(line) and not starts_with_keyword and not _NEVER_PROSE.search(line)


def _length(lines: Sequence[str]) -> int:
    return sum(map(len, lines))
