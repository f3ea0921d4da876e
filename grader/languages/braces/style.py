"""This is the guide for C, C++ and Java."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from tree_sitter import Node

from grader.analysis.style.faults import Fault, ends_in_space, too_long
from grader.analysis.style.guide import GuideRule, JudgedFile, StyleGuide, guide_rule
from grader.analysis.style.indentation import Placement
from grader.analysis.syntax import Code, Syntax, first_row, last_row, parse_fragment, read
from grader.languages.braces import layout
from grader.languages.braces.blocks import (
    BLOCKS,
    CASES,
    LISTS,
    braces_balance,
    items,
    placements,
    rows_of_split_conditionals,
)

_NOT_STATEMENTS = CASES | {"access_specifier", "labeled_statement", "enum_constant", "enumerator"}
_MOST_PARSED = 200  # lines of a comment that are tried as one piece of code
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'""")
_TRAILING_COMMENT = re.compile(r"//|/\*")
_DIRECTIVE = re.compile(r"#\s*(?:include|define)\b")
_LOOKS_LIKE_STATEMENT = re.compile(
    r"[;{]$|^\}$|;\s*\}$|^#\s*(?:include|define)\b|^(?:else|(?:else )?(?:if|for|while) ?\(.*\))$"
)
# A word or two, as in `done;` and `Calculates f(x);`, or a label, as in `Time: O(n);`.
_PHRASE = re.compile(r"(?P<first>[^\W\d_]+)(?:(?: \w+(?:\(.*\)|(?:, ?\w+)*))?;|:(?!:).*)")
_JUMPS = frozenset({"break", "continue", "default", "delete"})
_CLAUSE_START = re.compile(r"\A\}?\s*(?:else\b|finally\b|catch\s*\([^()]*\))")
_WORDS = ("if", "for", "while", "switch", "try", "catch", "finally", "else", "do")


@guide_rule("Keep to {guide.max_columns} columns.", spares_stub=False)
def line_length(file: JudgedFile) -> Iterator[Fault]:
    most = file.settings.guide.max_columns
    for row, line in enumerate(file.code.lines):
        width = file.margins.width(row, line)
        if line.strip() and width > most and width > most + file.margins.excess(row):
            yield too_long("line_length", row, width, most)


@guide_rule("Leave no space at the end of a line.", spares_stub=False)
def trailing_space(file: JudgedFile) -> Iterator[Fault]:
    for row, line in enumerate(file.code.lines):
        if line.endswith((" ", "\t")):
            yield ends_in_space("trailing_space", row, line)


@guide_rule("Use no goto.", spares_stub=False)
def goto(file: JudgedFile) -> Iterator[Fault]:
    for node in file.code.find("goto_statement"):
        if not node.has_error:
            yield Fault(
                "goto",
                first_row(node),
                "`goto` makes a program hard to follow.",
                "Use a loop with `break` or `continue`, or a function with `return`.",
            )


@guide_rule("Use no global variable that can change.", spares_stub=False)
def mutable_global(file: JudgedFile) -> Iterator[Fault]:
    code, guide = file.code, file.guide
    assert isinstance(guide, BraceGuide)
    for name in guide.global_variables(code):
        yield Fault(
            "mutable_global",
            first_row(name),
            f"`{code.text_of(name, 60)}` is a global variable, which any function can change.",
            "Declare it inside a function and pass it to those that need it. If it never "
            f"changes, mark it `{guide.constant_word}`.",
        )


@guide_rule("Write one statement a line.", spares_stub=False)
def one_statement(file: JudgedFile) -> Iterator[Fault]:
    code = file.code
    ends = (b";", b"}") if braces_balance(code) else (b";",)
    for block in [code.root, *code.find(*(BLOCKS | CASES) - LISTS, "enum_body_declarations")]:
        members = [] if block.is_error else items(code, block)
        for index, (before, after) in enumerate(pairwise(members)):
            if (
                last_row(before) == first_row(after)
                and code.data.endswith(ends, 0, before.end_byte)
                and _is_statement(code, before)
                and _is_statement(code, after)
                # As in `} break;`, where only one of the two is written on this line.
                and not (before.type in BLOCKS and first_row(before) < last_row(before))
            ):
                yield Fault(
                    "one_statement",
                    first_row(after),
                    "This line holds more than one statement.",
                    "Start a new line after each `;`.",
                    mended=_split_line(code, members, index) if code.starts_line(before) else {},
                )


def _split_line(code: Code, members: Sequence[Node], first: int) -> dict[int, str]:
    row, column = members[first].start_point
    line = code.lines[row].encode(errors="replace")
    starts = [each.start_point[1] for each in members[first : first + 20] if first_row(each) == row]
    pieces = (line[:column] + line[a:b].strip() for a, b in pairwise([*starts, len(line)]))
    return {row: b"\n".join(pieces).decode(errors="replace")}


def _is_statement(code: Code, node: Node) -> bool:
    return not (node.has_error or node.type in _NOT_STATEMENTS or code.text_of(node, 2) == ";")


RULES = (line_length, trailing_space, one_statement, mutable_global, *layout.RULES)


class BraceGuide(StyleGuide):
    """This is what C, C++ and Java share in the guide."""

    rules: tuple[GuideRule, ...] = RULES
    constant_word: str
    tables = ("initializer_list", "array_initializer")
    named_values = (
        "init_declarator",
        "variable_declarator",
        "field_declaration",
        "optional_parameter_declaration",
    )
    keywords = frozenset(
        """auto bool boolean case char class const define do double else enum extends final float
        goto if implements import include int long namespace new private protected public return
        short signed static struct throw throws typedef unsigned using void""".split()
    )

    @abstractmethod
    def global_variables(self, code: Code) -> Iterator[Node]:
        """Find the names of the global variables that can change."""

    def read(self, syntax: Syntax, text: str) -> Code:
        code = read(syntax, text)
        hidden = rows_of_split_conditionals(code)
        return Code(syntax, text, hidden) if hidden else code

    def placements(self, code: Code) -> list[Placement]:
        return placements(code)

    def is_code(self, syntax: Syntax, lines: Sequence[str]) -> bool:
        signs = [_without_text(line) for line in lines]
        if any(self._is_phrase(line) for line in signs):
            return False
        if len(lines) == 1:
            return bool(_LOOKS_LIKE_STATEMENT.search(signs[0])) and _parses(syntax, signs[0])
        ends_well = any(line.endswith(";") for line in signs) and signs[-1].endswith(
            (";", "}", "{")
        )
        return ends_well and len(lines) <= _MOST_PARSED and _parses(syntax, "\n".join(signs))

    def _is_phrase(self, line: str) -> bool:
        """Tell whether a line may be words, though it parses, as `swap values;` does."""
        found = _PHRASE.fullmatch(line)
        return found is not None and found["first"] not in self.keywords | _JUMPS

    def functions(self, code: Code) -> list[Node]:
        # After a syntax error, the parser may take `else if (x) {` for a function called `if`.
        found = super().functions(code)
        return [f for f in found if not code.root.has_error or code.function_name(f) not in _WORDS]

    def overwritten(self, code: Code) -> Iterator[Node]:
        for node in code.find("assignment_expression"):
            left, sign = map(node.child_by_field_name, ("left", "operator"))
            if left and code.text_of(sign) == "=":
                yield left

    def continues_branch(self, code: Code, branch: Node) -> bool:
        parent = code.parent(branch)
        is_else = (
            parent.type == "else_clause" or parent.child_by_field_name("alternative") == branch
        )
        return is_else and branch.type == "if_statement"


def _without_text(line: str) -> str:
    """Empty a line's strings, and drop the comment at its end."""
    line = _QUOTED.sub("0", line)
    if _DIRECTIVE.match(line):
        return line
    return _TRAILING_COMMENT.split(line)[0].strip()


@lru_cache(maxsize=1024)
def _parses(syntax: Syntax, text: str) -> bool:
    """Tell whether a text is a piece of a function, or of a class, once its blocks are closed."""
    text = _CLAUSE_START.sub("", text)
    if text.endswith(")"):
        text += ";"
    unclosed = text.count("{") - text.count("}")
    text = "{" * max(0, -unclosed) + text + "\n" + "}" * max(0, unclosed)
    frames = ("void f() {\n%s\n}", "%s\n", "class A {\n%s\n};", "void f() { switch (a) {\n%s\n} }")
    return any(parse_fragment(syntax, frame % text) for frame in frames)
