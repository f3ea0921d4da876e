"""These are the layout rules for C, C++ and Java: spacing, runs of blank lines and commented-out
code.

Spacing is read from the syntax tree's tokens, and only within a line. Where style guides differ,
as on `if (a)` and `if(a)`, a file may follow any of them, and only its departures are faults.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from grader.analysis.style.comments import Run, comment_lines, comment_runs
from grader.analysis.style.faults import Fault
from grader.analysis.style.guide import JudgedFile, guide_rule
from grader.analysis.syntax import COMMENTS, Code, first_row, last_row
from grader.languages.braces.blocks import BLOCKS, LISTS

_MAX_LINE = 1000  # bytes; a longer line is judged only for its length
_ARITHMETIC = ("+", "-", "*", "/")
_ASSIGNING = "= += -= *= /= %= &= |= ^= <<= >>= >>>=".split()
_OTHER_BINARY = "== != < > <= >= <=> && || % & | ^ << >> >>>".split()
_CHOICES = ("conditional_expression", "ternary_expression")
_KEYWORDS = ("if", "for", "while", "switch", "catch")
_AFTER_KEYWORD = re.compile(rf"\b(?:{'|'.join(_KEYWORDS)}|new|void)\s*$".encode())
_ENDS_LIKE_CAST = re.compile(rb"(?<!\w)\(\s*[A-Za-z_][\w:]*\s*\)\s*$")
_ENDS_LIKE_TYPE = re.compile(rb"(?:^|[(,])\s*[A-Za-z_][\w:]*\s*$")
_STARTS_LIKE_NAME = re.compile(rb"[*&\s]*[A-Za-z_]\w*\s*(?:[,;)]|=(?!=)|$)")
_WITH_BODY = ("if_statement", "for_statement", "enhanced_for_statement", "while_statement")
_CLAUSE_WORDS = ("else", "while", "catch", "finally")
# Nodes whose tokens are not judged. Each is text, or has customs of its own.
_UNJUDGED = frozenset(
    """ERROR string_literal raw_string_literal char_literal character_literal system_lib_string
    operator_name lambda_capture_specifier preproc_def preproc_function_def preproc_call
    preproc_include gnu_asm_expression""".split()
)
_MOST_BLANK_LINES = 2
_DOCUMENTATION = re.compile(r"/\*[*!]\s|//[/!](?!/)")
_SWITCH = re.compile(r"#\s*define \w+")  # such as `// #define DEBUG`, which is there to be used
_LEAST_AMONG_WORDS = 3  # lines of code; fewer are taken for an example


@dataclass(frozen=True)
class _Token:
    """This is a sign or keyword, with the text on each side of it in its line."""

    text: str
    parent: Node
    row: int
    start: int  # bytes into the line
    end: int
    line: bytes

    @property
    def before(self) -> bytes:
        return self.line[: self.start]

    @property
    def after(self) -> bytes:
        return self.line[self.end :]

    @property
    def starts_line(self) -> bool:
        """Tell whether only a comment or nothing comes before it, and `ends_line` after it."""
        before = self.before.strip()
        return not before or before.endswith(b"*/")

    @property
    def ends_line(self) -> bool:
        after = self.after.strip()
        return not after or after.startswith((b"//", b"/*", b"\\"))

    @property
    def space_before(self) -> bool:
        return self.before[-1:].isspace()

    @property
    def space_after(self) -> bool:
        return self.after[:1].isspace()

    @property
    def tight_before(self) -> bool:
        return not (self.space_before or self.starts_line)

    @property
    def tight_after(self) -> bool:
        return not (self.space_after or self.ends_line)


class _Slip(NamedTuple):
    """This is a gap beside a token that should be one space, or none."""

    row: int
    start: int
    end: int
    mended: bytes
    message: str
    remedy: str


def _gap_before(token: _Token, mended: bytes, message: str, remedy: str) -> _Slip:
    return _Slip(token.row, len(token.before.rstrip()), token.start, mended, message, remedy)


def _gap_after(token: _Token, mended: bytes, message: str, remedy: str) -> _Slip:
    end = len(token.line) - len(token.after.lstrip())
    return _Slip(token.row, token.end, end, mended, message, remedy)


@guide_rule("Put a space on each side of an operator such as = or <.")
def operator_spacing(file: JudgedFile) -> Iterator[Fault]:
    """Find operators that lack a space. As in PEP 8, `a*b + c` may show what binds tighter."""
    slips = []
    for token in _tokens(file, *_ASSIGNING, *_ARITHMETIC, *_OTHER_BINARY, "?", ":"):
        if not (token.tight_before or token.tight_after) or not _is_operator(token):
            continue
        if token.text not in _ARITHMETIC:
            message = f"`{token.text}` lacks a space beside it."
        elif _is_lopsided(token):
            message = f"`{token.text}` has a space on one side only."
        else:
            continue
        remedy = "Put one space on each side of it, as in `total = a + b`."
        if token.tight_before:
            slips.append(_gap_before(token, b" ", message, remedy))
        if token.tight_after:
            slips.append(_gap_after(token, b" ", message, remedy))
    return _faults("operator_spacing", file, slips)


def _is_lopsided(token: _Token) -> bool:
    return token.space_before != token.space_after and not (token.starts_line or token.ends_line)


def _is_operator(token: _Token) -> bool:
    parent = token.parent
    if token.text in _ASSIGNING:
        # The parser may split `>=` to close a template. Java has both `@A(b=1)` and `@A(b = 1)`.
        return not token.before.endswith(b">") and parent.type != "element_value_pair"
    if token.text in ("?", ":"):
        return parent.type in _CHOICES
    return parent.type == "binary_expression" and not _may_belong_to_type(token)


def _may_belong_to_type(token: _Token) -> bool:
    """Tell whether a sign may be no operator at all.

    Not knowing which names are types, the parser takes `(T) -x`, `f(T *x)` and `T<U> x` for
    calculations.
    """
    if token.text in ("+", "-", "*", "&") and _ENDS_LIKE_CAST.search(token.before):
        return True
    if token.text in ("*", "&", "&&") and token.space_before != token.space_after:
        return bool(_ENDS_LIKE_TYPE.search(token.before) and _STARTS_LIKE_NAME.match(token.after))
    if token.text == "<":
        return bool(re.match(rb"[\w:<,*& ]*>", token.after)) and b"&&" not in token.after
    if token.text in (">", ">>"):
        return bool(re.search(rb"\w<(?!<)[\w:<>,* ]*$", token.before))
    return False


@guide_rule("Put a space after a comma, and none before a comma or semicolon.")
def comma_spacing(file: JudgedFile) -> Iterator[Fault]:
    slips = []
    for token in _tokens(file, ",", ";"):
        sign = token.text
        in_loop_head = sign == ";" and _is_in_loop_head(file.code, token)
        # Some guides have `for (a ; b ; c)`, and most set an empty statement apart.
        may_stand_apart = in_loop_head or _is_empty_statement(token)
        if token.space_before and not token.starts_line and not may_stand_apart:
            message = f"There is a space before `{sign}`."
            slips.append(_gap_before(token, b"", message, "Remove it, as in `f(a, b);`."))
        needs_space = in_loop_head or (sign == "," and not _lists_types(token.parent))
        if needs_space and token.tight_after and token.after[:1] not in b";)}":
            message = f"There is no space after `{sign}`."
            slips.append(_gap_after(token, b" ", message, f"Put one space after each `{sign}`."))
    return _faults("comma_spacing", file, slips)


def _is_in_loop_head(code: Code, semicolon: _Token) -> bool:
    loop = semicolon.parent
    if loop.type.endswith("declaration"):
        loop = code.parent(loop)
    body = loop.child_by_field_name("body") if loop.type == "for_statement" else None
    return body is not None and (semicolon.row, semicolon.start) < tuple(body.start_point)


def _is_empty_statement(token: _Token) -> bool:
    parent = token.parent
    if parent.type == "expression_statement":
        return not parent.named_child_count
    return parent.type in _WITH_BODY  # in Java's grammar it is no node of its own


def _lists_types(node: Node) -> bool:
    """Tell whether a comma is in a list such as `Map<K,V>`, which is often written tight."""
    return node.type in ("type_arguments", "type_parameters", "template_argument_list")


@guide_rule("Put a space after if, for and while either always or never.")
def keyword_spacing(file: JudgedFile) -> Iterator[Fault]:
    keywords = [
        token for token in _tokens(file, *_KEYWORDS) if token.after.lstrip().startswith(b"(")
    ]
    spaced = _is_usual([token.space_after for token in keywords], if_tied=True)
    slips = []
    for token in keywords:
        if token.space_after == spaced:
            continue
        if spaced:
            message = f"`{token.text}` has no space before its `(`, unlike others in this file."
            slips.append(_gap_after(token, b" ", message, f"Write `{token.text} (` throughout."))
        else:
            message = f"`{token.text}` has a space before its `(`, unlike most in this file."
            remedy = "Keep to one manner: remove this space, or add one to all the others."
            slips.append(_gap_after(token, b"", message, remedy))
    return _faults("keyword_spacing", file, slips)


@guide_rule("Space brackets in one way throughout.")
def bracket_spacing(file: JudgedFile) -> Iterator[Fault]:
    slips = [*_gaps_after_names(file), *_gaps_inside_brackets(file)]
    return _faults("bracket_spacing", file, slips)


def _gaps_after_names(file: JudgedFile) -> Iterator[_Slip]:
    """Find `f (x)` in a file of `f(x)`. The reverse is no fault: formatters leave some so."""
    openings = [token for token in _tokens(file, "(") if _follows_name(token)]
    calls = [token for token in openings if token.parent.type == "argument_list"]
    heads = [token for token in openings if token.parent.type != "argument_list"]
    # Some guides set a function's name apart only where it is defined.
    for group in (calls, heads):
        spaced = _is_usual([token.space_before for token in group], if_tied=None)
        if spaced is None:
            spaced = _is_usual([token.space_before for token in openings], if_tied=False)
        for token in group:
            if token.space_before and not spaced:
                message = "There is a space between a name and its `(`, unlike others in this file."
                yield _gap_before(token, b"", message, "Remove it, as in `deal(cards)`.")


def _follows_name(opening: _Token) -> bool:
    listed = opening.parent
    if listed.type not in ("argument_list", "parameter_list", "formal_parameters"):
        return False
    if opening.tight_before and opening.after.startswith(b")"):
        return False  # some who write `f (x)` write `f()`
    if _AFTER_KEYWORD.search(opening.before):
        return False
    return opening.before.rstrip()[-1:].isalnum()


def _gaps_inside_brackets(file: JudgedFile) -> Iterator[_Slip]:
    """Find `( a)` and `(a )`. Both `(a)` and `( a )` are common manners."""
    closings = {token.parent.id: token for token in _tokens(file, ")")}
    message = "These brackets have a space inside at one end only."
    remedy = "Remove it, as in `f(a, b)`."
    for opening in _tokens(file, "("):
        closing = closings.get(opening.parent.id)
        if closing is None or closing.row != opening.row or closing.start < opening.start:
            continue
        inside = opening.line[opening.end : closing.start].strip()
        if opening.ends_line or closing.starts_line or b";" in (inside[:1], inside[-1:]):
            continue
        if opening.space_after and not closing.space_before:
            yield _gap_after(opening, b"", message, remedy)
        elif closing.space_before and not opening.space_after:
            yield _gap_before(closing, b"", message, remedy)


def _is_usual(uses: Sequence[bool], if_tied: bool | None) -> bool | None:
    """Tell which of two manners a file has more often."""
    count = Counter(uses)
    if count[True] == count[False]:
        return if_tied
    return count[True] > count[False]


@guide_rule("Set the braces of a block apart from the code beside them.")
def brace_spacing(file: JudgedFile) -> Iterator[Fault]:
    slips = []
    remedy = "Put a space or a line break there, as in `if (a) {` and `} else {`."
    for token in _tokens(file, "{", "}"):
        if token.parent.type not in BLOCKS:
            continue
        holds_statements = token.parent.type not in LISTS
        if token.text == "{":
            is_empty = token.after.startswith(b"}")  # formatters leave `A(){};` as it is
            lacks_before = token.tight_before and not is_empty and token.before[-1:] not in b"({"
            lacks_after = token.tight_after and holds_statements and token.after[:1] not in b"{}"
        else:
            lacks_before = (
                token.tight_before and holds_statements and token.before[-1:] not in b"{}"
            )
            lacks_after = token.after.decode(errors="replace").startswith(_CLAUSE_WORDS)
        if lacks_before:
            message = f"There is no space before `{token.text}`."
            slips.append(_gap_before(token, b" ", message, remedy))
        if lacks_after:
            message = f"There is no space after `{token.text}`."
            slips.append(_gap_after(token, b" ", message, remedy))
    return _faults("brace_spacing", file, slips)


def _tokens(file: JudgedFile, *texts: str) -> list[_Token]:
    """Find the tokens with these texts. Those of the stub have no say in the file's manner."""
    by_text = _all_tokens(file.code)
    return [token for text in texts for token in by_text[text] if not file.is_given(token.row)]


@lru_cache(maxsize=1)
def _all_tokens(code: Code) -> dict[str, list[_Token]]:
    """Gather the signs and keywords, from the lines that the parser is sure of."""
    lines = code.data.split(b"\n")
    unsure = {row for row, line in enumerate(lines) if _is_unjudged(line)}
    found = []
    pending = [] if code.root.is_error else [code.root]
    while pending:
        parent = pending.pop()
        for node in parent.children:
            if node.is_error or node.is_missing:
                unsure.update(range(first_row(node), last_row(node) + 1))
            elif not node.is_named:
                row, column = node.start_point
                found.append(_Token(node.type, parent, row, column, node.end_point[1], lines[row]))
            elif node.type not in _UNJUDGED:
                pending.append(node)
    by_text = defaultdict(list)
    for token in found:
        if token.row not in unsure:
            by_text[token.text].append(token)
    return by_text


def _is_unjudged(line: bytes) -> bool:
    return len(line) > _MAX_LINE or line.lstrip().startswith(b"#")


def _faults(rule: str, file: JudgedFile, slips: Iterable[_Slip]) -> Iterator[Fault]:
    """Make one fault for each line, with all its slips mended."""
    for row, in_row in groupby(sorted(slips), key=lambda slip: slip.row):
        ordered = list(in_row)
        line = file.code.lines[row].encode(errors="replace")
        for start, end, gap in sorted({slip[1:4] for slip in ordered}, reverse=True):
            line = line[:start] + gap + line[end:]
        mended = {row: line.decode(errors="replace")}
        yield Fault(rule, row, ordered[0].message, ordered[0].remedy, mended=mended)


@guide_rule("Leave at most two blank lines in a row.", spares_stub=False)
def blank_lines(file: JudgedFile) -> Iterator[Fault]:
    code = file.code
    quoted: set[int] = set()
    for node in code.find(*COMMENTS, *code.syntax.strings):
        quoted.update(range(first_row(node), last_row(node)))
    rows = range(len(code.lines))
    for is_blank, run in groupby(rows, key=lambda row: not code.lines[row].strip()):
        blank = list(run)
        if not is_blank or len(blank) <= _MOST_BLANK_LINES or blank[0] in quoted:
            continue
        if blank[-1] == rows[-1]:
            message = f"The file ends with {len(blank):,} blank lines."
            yield Fault("blank_lines", blank[0], message, "Delete them.")
        else:
            message = f"There are {len(blank):,} blank lines above this line."
            remedy = "Leave one, or at most two, to set the parts of a program apart."
            yield Fault("blank_lines", blank[-1] + 1, message, remedy)


@guide_rule("Delete code that you have commented out.", spares_stub=False)
def commented_code(file: JudgedFile) -> Iterator[Fault]:
    """Find dead code in comments. Code beside a sentence may be an example, and is left alone."""
    for run in comment_runs(file.code):
        if not (run.own_line and run.may_be_code) or _DOCUMENTATION.match(run.text):
            continue
        rows = [row for row in _dead_rows(file, run) if not file.is_given(row)]
        if not rows:
            continue
        message = "This is code that has been commented out."
        if len(rows) > 1:
            message = f"Lines {rows[0] + 1} to {rows[-1] + 1} are code that has been commented out."
        remedy = "Delete it before you hand in. If you may need it again, keep a copy of the file."
        yield Fault("commented_code", rows[0], message, remedy, affected=len(rows))


def _dead_rows(file: JudgedFile, run: Run) -> list[int]:
    syntax = file.code.syntax
    lines = {
        row: line
        for row, line in enumerate(comment_lines(run.text), run.row)
        if line and not _SWITCH.fullmatch(line)
    }
    if not lines or file.guide.is_code(syntax, list(lines.values())):
        return list(lines)
    dead = [row for row, line in lines.items() if file.guide.is_code(syntax, [line])]
    if len(dead) == len(lines):
        return dead
    words = [line for row, line in lines.items() if row not in dead]
    if any(line.endswith((":", "：")) for line in words):
        return []
    return dead if len(dead) >= _LEAST_AMONG_WORDS and len(dead) > len(words) else []


RULES = (
    operator_spacing,
    comma_spacing,
    keyword_spacing,
    bracket_spacing,
    brace_spacing,
    blank_lines,
    commented_code,
)
