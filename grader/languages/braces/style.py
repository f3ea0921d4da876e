"""The guide for C, C++ and Java."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from grader.analysis.style.faults import Excuses, Fault, too_long, trailing_space
from grader.analysis.style.guide import StyleGuide
from grader.analysis.style.indentation import Margins
from grader.analysis.syntax import Code, first_row, last_row
from grader.kit.style_schema import Style
from grader.languages.braces.blocks import BLOCKS, CASES, LISTS, braces_balance, items, placements

_NOT_STATEMENTS = CASES | {"access_specifier", "labeled_statement", "enum_constant", "enumerator"}
_WORDS = ("if", "for", "while", "switch", "try", "catch", "finally", "else", "do")


class BraceGuide(StyleGuide):
    rules: tuple[str, ...] = ("line_length", "trailing_space", "one_statement", "mutable_global")
    constant_word: str
    tables = ("initializer_list", "array_initializer")
    named_values = (
        "init_declarator",
        "variable_declarator",
        "field_declaration",
        "optional_parameter_declaration",
    )
    code_signs = re.compile(
        r"[;{}]$|[=\[\]]|<<|\w\(|^(?:if|for|while|switch) ?\(|^else(?: if\b.*)?$|^do$"
        r"|^#\s*[a-z]+\b|^(?:case .*|default|public|private|protected):$|^@\w+$"
    )
    trailing_comment = re.compile(r"(?<!:)//|/\*")
    keywords = frozenset(
        """auto bool boolean case char class const define do double else enum extends final float
        goto if implements import include int long namespace new private protected public return
        short signed static struct throw throws typedef unsigned using void""".split()
    )
    declaration_ends = (";", "{", "}", ")")

    @abstractmethod
    def global_variables(self, code: Code) -> Iterator[Node]:
        """The names of those that can change."""

    def judge_lines(
        self, code: Code, rules: Style, excuses: Excuses
    ) -> tuple[Margins, Iterable[Fault]]:
        margins = Margins(code.lines, placements(code), rules.indentation)
        return margins, self._faults(code, margins, rules.guide.max_columns)

    def functions(self, code: Code) -> list[Node]:
        """After a syntax error, the parser may take `else if (x) {` for a function called `if`."""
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

    def _faults(self, code: Code, margins: Margins, most: int) -> Iterator[Fault]:
        for row, line in enumerate(code.lines):
            width = margins.width(row, line)
            if line.strip() and width > most + margins.excess(row):
                yield too_long("line_length", row, width, most)
            if line.endswith((" ", "\t")):
                yield trailing_space("trailing_space", row, line)
        yield from _crowded_lines(code)
        for node in code.find("goto_statement"):
            if not node.has_error:
                yield Fault(
                    "goto",
                    first_row(node),
                    "`goto` makes a program hard to follow.",
                    "Use a loop with `break` or `continue`, or a function with `return`.",
                )
        for name in self.global_variables(code):
            yield Fault(
                "mutable_global",
                first_row(name),
                f"`{code.text_of(name, 60)}` is a global variable, which any function can change.",
                "Declare it inside a function and pass it to those that need it. If it never "
                f"changes, mark it `{self.constant_word}`.",
            )


def _crowded_lines(code: Code) -> Iterator[Fault]:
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
