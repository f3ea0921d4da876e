"""This judges comments: a header in each file, and words that say something on each function.

Doubt goes to the student. A word that is not known is taken to mean something, in any human
language, and one such word is enough.
"""

from __future__ import annotations

import bisect
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from grader.analysis.attempt import has_code
from grader.analysis.style.faults import Fault, Ledger
from grader.analysis.style.guide import StyleGuide, guide_of
from grader.analysis.syntax import Code, Syntax, first_row, last_row, parts, read
from grader.kit.schema import Comments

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
    """This finds a student's own words in comments, given the comments that the stubs came with."""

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


_MAX_COMMENT = 20_000  # bytes of one comment that are read
_MOST_PARSED = 2000  # lines of comments in a file; later ones are not taken for code
_MAX_GAP = 1000  # bytes between a comment and what it is about
_PASTED = 3  # times the same remark, in a file that has no other
# What may stand between a comment and its function.
_LEAD_IN = re.compile(rb"(?:\s*#[ \t]*(?:if|pragma).*$)*\s*(?:template\b[^;{}]*)?", re.MULTILINE)
_BLANK_LINE = re.compile(rb"\n[ \t]*\n")
# Lines that may come before a header comment.
_PREAMBLE = re.compile(
    rb"\s*(?:(?:#[ \t]*(?:include|pragma|ifndef)|#[ \t]*define[ \t]+\w+[ \t]*$"
    rb"|(?:import|from|package|using)\b).*$\s*)*",
    re.MULTILINE,
)
_EARNS_NOTHING = " TODOs from the starter file and commented-out code don't count."


@dataclass(eq=False)
class Run:
    """This is a comment, with the line comments directly below it."""

    start: int
    end: int
    row: int
    last_row: int
    own_line: bool
    texts: list[str]
    may_be_code: bool = True
    words: str = ""  # the student's own
    is_filler: bool = False
    is_heading: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def counts(self) -> bool:
        return bool(self.words) and not self.is_filler


def comment_runs(code: Code) -> list[Run]:
    """Group a file's comments as a reader would."""
    runs: list[Run] = []
    may_go_on = False
    lines = 0
    for node in code.comments:
        text = code.text_of(node, _MAX_COMMENT)
        own_line = code.starts_line(node)
        is_whole_line = own_line and text.startswith(("#", "//"))
        if is_whole_line and may_go_on and runs[-1].last_row + 1 == first_row(node):
            runs[-1].end = node.end_byte
            runs[-1].last_row = last_row(node)
            runs[-1].texts.append(text)
        else:
            runs.append(
                Run(
                    node.start_byte,
                    node.end_byte,
                    first_row(node),
                    last_row(node),
                    own_line,
                    [text],
                )
            )
        may_go_on = is_whole_line
        lines += last_row(node) - first_row(node) + 1
        runs[-1].may_be_code = lines <= _MOST_PARSED
    return runs


def judge(
    guide: StyleGuide,
    codes: Mapping[str, Code],
    stubs: Sequence[Code],
    settings: Comments,
    ledger: Ledger,
) -> None:
    """Enter each missing header, and each function without a comment, in the ledger."""
    given = [run.text for stub in stubs for run in comment_runs(stub)]
    if settings.count_stub_comments:
        given = [comment for comment in given if is_reminder(comment)]
    files = {name: _File(code, guide, given, settings) for name, code in codes.items()}
    # A comment where a function is declared serves for its definition too.
    declared = {name for file in files.values() for name in file.described_prototypes()}
    for name, file in files.items():
        if has_code(file.code.syntax, file.code.text):
            ledger.add(
                "comments", name, file.function_faults(declared), len(file.functions), "functions"
            )
            ledger.add("comments", name, file.header_faults(declared), 1, "files")


class _File:
    """These are one file's comments, and what each of them is about."""

    def __init__(
        self, code: Code, guide: StyleGuide, given: Sequence[str], settings: Comments
    ) -> None:
        self.code = code
        self.functions = guide.functions(code)
        self._guide = guide
        self._ignore_filler = settings.ignore_filler
        self._prototypes = guide.prototypes(code)
        self._runs = comment_runs(code)
        prose = Prose(guide, code.syntax, given)
        for run in self._runs:
            run.words = prose.own_words(run.text, run.may_be_code)
        if settings.ignore_filler:
            self._mark_filler()
        self._starts = [run.start for run in self._runs]
        self._decorated_start = {
            parts(node)[-1].id: node.start_byte
            for node in code.find("decorated_definition")
            if parts(node)
        }
        self._opening = self._opening_runs()

    def described_prototypes(self) -> set[str]:
        """Name the functions that have a comment where they are declared."""
        leads = {run for function in self.functions for run in self._touching(function)}
        found = set()
        for prototype in self._prototypes:
            below = [run for run in self._below(prototype) if run not in leads]
            about = [*self._above(prototype), *self._within(prototype), *below]
            if any(self._describes(run, prototype) and not run.is_heading for run in about):
                found.add(self._short_name(prototype))
        return found

    def function_faults(self, declared: Collection[str]) -> list[Fault]:
        return [
            self._function_fault(function)
            for function in self.functions
            if not self._is_described(function) and self._short_name(function) not in declared
        ]

    def header_faults(self, declared: Collection[str]) -> list[Fault]:
        if self._has_header(declared):
            return []
        mark = self.code.syntax.comment_sign
        message = "The file has no header comment."
        remedy = (
            f"Start it with a `{mark}` comment that says what the file is for, then a blank line."
        )
        if self._runs and self._runs[0].row == 0:
            first = self._runs[0]
            if first.is_filler or first.is_heading:
                message = "The header comment does not say what the file is for."
            elif not first.counts:
                remedy += _EARNS_NOTHING
        return [Fault("header", 0, message, remedy)]

    def _mark_filler(self) -> None:
        worded = [run for run in self._runs if run.words]
        is_pasted = len(worded) >= _PASTED and len({run.words for run in worded}) == 1
        for run in worded:
            run.is_filler = is_pasted or is_filler(run.words)
            run.is_heading = is_heading(run.words)

    def _opening_runs(self) -> list[Run]:
        """Find the comments before the first code that could be the header."""
        found, done = [], 0
        for run in self._runs:
            if not _PREAMBLE.fullmatch(self.code.data, done, run.start):
                break
            done = run.end
            if run.own_line and run.counts and not run.is_heading:
                found.append(run)
        return found

    def _has_header(self, declared: Collection[str]) -> bool:
        """Look for a header. One comment can't be that and all that is said of a function."""
        if len(self._opening) != 1:
            return bool(self._opening)
        header = self._opening[0]
        first = min([*self.functions, *self._prototypes], key=self._start, default=None)
        if first is None or header not in self._touching(first):
            return True
        name = self._short_name(first)
        namesakes = [each for each in self.functions if self._short_name(each) == name]
        if first in namesakes and name in declared:
            return True
        return any(
            run is not header and self._describes(run, first)
            for function in (first, *namesakes)
            for run in (*self._above(function), *self._within(function))
        )

    def _is_described(self, function: Node) -> bool:
        about = [*self._above(function), *self._within(function)]
        return any(self._describes(run, function) for run in about)

    def _describes(self, run: Run, function: Node) -> bool:
        is_bare_name = run.words.strip(".()") == self._short_name(function)
        return run.counts and not (is_bare_name and self._ignore_filler)

    def _within(self, function: Node) -> list[Run]:
        """Find the comments inside a function, and at the end of its last line."""
        first = bisect.bisect_left(self._starts, self._start(function))
        end = bisect.bisect_left(self._starts, function.end_byte)
        if end < len(self._runs) and self._runs[end].row == last_row(function):
            end += 1
        return self._runs[first:end]

    def _above(self, function: Node) -> list[Run]:
        """Find the comments that lead into a function, less a header that stands apart."""
        touching = self._touching(function)
        header = self._opening[:1]
        return [run for run in self._leading(function) if run in touching or run not in header]

    def _leading(self, function: Node) -> list[Run]:
        """Find all the comments between a function and the code before it, the nearest first."""
        found = []
        end = self._start(function)
        for index in reversed(range(bisect.bisect_left(self._starts, end))):
            run = self._runs[index]
            if end - run.end > _MAX_GAP or not run.own_line:
                break
            if not _LEAD_IN.fullmatch(self.code.data, run.end, end):
                break
            found.append(run)
            end = run.start
        return found

    def _touching(self, function: Node) -> set[Run]:
        """Find the comments above a function that no blank line parts from it."""
        found = set()
        end = self._start(function)
        for run in self._leading(function):
            if _BLANK_LINE.search(self.code.data, run.end, end):
                break
            found.add(run)
            end = run.start
        return found

    def _below(self, prototype: Node) -> list[Run]:
        """Find the comment on the line after a prototype, where some textbooks put it."""
        index = bisect.bisect_left(self._starts, prototype.end_byte)
        next_row = last_row(prototype) + 1
        return [
            run for run in self._runs[index : index + 2] if run.own_line and run.row == next_row
        ]

    def _start(self, function: Node) -> int:
        return self._decorated_start.get(function.id, function.start_byte)

    def _short_name(self, function: Node) -> str:
        return self.code.function_name(function).rpartition("::")[2]

    def _function_fault(self, function: Node) -> Fault:
        message = f"`{self.code.function_name(function)}` has no comment"
        remedy = f"Add {self._guide.function_comment} that says what it does."
        within = self._within(function)
        if any(run.words for run in (*self._above(function), *within)):
            message += " that says what it does"
        elif within:
            message += " in your own words"
            remedy += _EARNS_NOTHING
        row = first_row(function.child_by_field_name("name") or function)
        return Fault("functions", row, f"{message}.", remedy)
