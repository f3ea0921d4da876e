"""This says where each line of C, C++ or Java may start, from the syntax tree."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.style.indentation import MARGIN, Kind, Placement, Spot
from grader.analysis.syntax import first_row, parts

LISTS = frozenset({"enumerator_list", "enum_body"})
BLOCKS = LISTS | {
    "annotation_type_body",
    "block",
    "class_body",
    "compound_statement",
    "constructor_body",
    "declaration_list",
    "field_declaration_list",
    "interface_body",
    "switch_block",
}
CASES = frozenset({"case_statement", "switch_block_statement_group"})
_CONDITIONALS = frozenset(
    {"preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "preproc_elifdef"}
)
_CONTROLS = frozenset(
    {
        "do_statement",
        "else_clause",
        "enhanced_for_statement",
        "for_range_loop",
        "for_statement",
        "if_statement",
        "while_statement",
    }
)
# A block in one of these lies within a continued line, which may stand anywhere.
_EXPRESSIONS = frozenset(
    {"lambda_expression", "object_creation_expression", "parenthesized_expression"}
)
_CLAUSES = frozenset({"else_clause", "catch_clause", "finally_clause"})
_SHARED_LINE = re.compile(rb"[ \t]*(?=\{|case\b|default\b|/\*)")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.MULTILINE)
_MOST_NESTED_CONDITIONALS = 8
_CONDITIONAL_LINE = re.compile(r"[ \t]*#[ \t]*(if|el|endif)")


def placements(code: syntax.Code) -> list[Placement]:
    """Say where each line may start."""
    return _Reader(code).read()


def rows_of_split_conditionals(code: syntax.Code) -> set[int]:
    """Find the rows to hide from the parser, so that it sees one branch of an `#if`.

    It reads all branches in a row, which goes wrong where each holds only a part of a statement,
    such as the line that opens a block.
    """
    if "#" not in code.text:
        return set()
    lines = code.bare.split("\n")
    hidden: set[int] = set()
    open_conditionals: list[list[int]] = []  # the rows of each one's directives so far
    for row, line in enumerate(lines):
        directive = _CONDITIONAL_LINE.match(line)
        if directive is None:
            continue
        if directive[1] == "if":
            open_conditionals.append([row])
        elif open_conditionals:
            open_conditionals[-1].append(row)
        if directive[1] == "endif" and open_conditionals:
            rows = open_conditionals.pop()
            if len(open_conditionals) < _MOST_NESTED_CONDITIONALS:
                hidden.update(_rows_to_hide(lines, rows, hidden))
    return hidden


def _rows_to_hide(lines: Sequence[str], directives: Sequence[int], hidden: set[int]) -> set[int]:
    branches = [range(start + 1, end) for start, end in pairwise(directives)]
    if all(_is_whole(lines[row] for row in branch if row not in hidden) for branch in branches):
        return set()
    if lines[directives[0]].split()[-1] == "0":
        del branches[0]
    kept = branches[0] if branches else ()
    return set(range(directives[0], directives[-1] + 1)).difference(kept)


def _is_whole(lines: Iterable[str]) -> bool:
    """Tell whether some lines hold only whole statements."""
    text = _DIRECTIVE.sub("", "\n".join(lines)).strip()
    if text.count("{") != text.count("}") or text.startswith(("}", "else")):
        return False
    return not text or text.endswith((";", "}"))


def braces_balance(code: syntax.Code) -> bool:
    """Tell whether each brace found its partner. If not, the tree guesses where blocks end."""
    if not code.root.has_error:
        return True
    return not any(
        child.type in ("{", "}") and (child.is_missing or node.is_error)
        for node in syntax.walk(code.root)
        for child in node.children
    )


def items(code: syntax.Code, block: Node) -> list[Node]:
    """List the statements or members of a block, looking through `#if`, and past labels."""
    found = []
    pending = _statements(block)[::-1]
    while pending:
        node = pending.pop()
        if node.type in _CONDITIONALS:
            if not _switched_off(code, node):
                pending += _statements(node)[::-1]
        elif node.type == "enum_body_declarations":
            pending += parts(node)[::-1]
        elif not node.type.startswith("preproc_"):
            found.append(node)
            if node.type == "labeled_statement":
                pending += parts(node)[1:]
    return found


def _statements(block: Node) -> list[Node]:
    heads = [block.child_by_field_name(name) for name in ("value", "condition", "name")]
    return [each for each in parts(block) if each not in heads and each.type != "switch_label"]


def _switched_off(code: syntax.Code, node: Node) -> bool:
    return node.type == "preproc_if" and code.text_of(node.child_by_field_name("condition")) == "0"


class _Reader:
    """This walks a file's tree, and places each line that starts a statement, clause or brace."""

    def __init__(self, code: syntax.Code) -> None:
        self._code = code
        self._balanced = braces_balance(code)
        self._found: list[Placement] = []

    def read(self) -> list[Placement]:
        root = self._code.root
        if not root.is_error:
            for item in self._trusted(items(self._code, root)):
                if item.type != "labeled_statement":
                    self._place(item, MARGIN, "level")
        # With each node goes the row of the statement that it is part of.
        pending: list[tuple[Node, int]] = [(root, MARGIN)]
        while pending:
            node, statement_row = pending.pop()
            if first_row(node) == node.end_point[0] or _switched_off(self._code, node):
                continue
            children = parts(node)
            self._visit(node, children, statement_row)
            holds_statements = node.type in BLOCKS or node.type in CASES or node == root
            pending += (
                (child, first_row(child) if holds_statements else statement_row)
                for child in children
            )
        return self._found

    def _visit(self, node: Node, children: Sequence[Node], statement_row: int) -> None:
        if node.is_error:
            return
        if node.type in CASES:
            self._case(node)
        elif node.type in _CONTROLS:
            self._control(node)
        else:
            holds_statements = node.type in BLOCKS or node.type in _CONDITIONALS
            for child in children:
                if child.type in _CLAUSES:
                    self._clause(child, node)
                elif child.type not in BLOCKS:
                    continue
                elif holds_statements or node.type == "labeled_statement":
                    self._block(child, child)
                elif node.type in _EXPRESSIONS or (
                    node.type == "switch_expression" and not self._code.starts_line(node)
                ):
                    self._inner_block(child, node, statement_row)
                elif node != self._code.root:
                    self._block(child, node, statement_row)

    def _place(
        self,
        node: Node,
        opener: int,
        kind: Kind,
        also: Iterable[Spot] = (),
        lenient: Iterable[Spot] = (),
    ) -> None:
        if self._code.starts_line(node) and not node.is_missing:
            self._found.append(
                Placement(first_row(node), opener, kind, tuple(also), tuple(lenient))
            )

    def _own_spots(self, opener: Node, levels: int) -> list[Spot]:
        """Allow a margin of its own to a statement that follows `{` or `case 1:` on its line."""
        row, column = opener.start_point
        shared = _SHARED_LINE.match(self._code.data, opener.start_byte - min(column, 1000))
        if shared is None or shared.end() >= opener.start_byte:
            return []
        return [Spot(row, levels, opener.start_byte - shared.end()), Spot(row, levels + 1)]

    def _trusted(self, members: Sequence[Node]) -> Iterator[Node]:
        """Keep the members whose place the tree can vouch for."""
        if not members:
            return
        damaged = not self._balanced or any(each.is_error for each in members)
        first, after_error = _rank(members[0]), False
        for member in members:
            # What follows a macro such as `FOREACH(x)`, or a missing `;`, may be its body.
            doubtful = damaged or after_error
            if not member.is_error and not (doubtful and _rank(member) != first):
                yield member
            after_error = member.has_error

    def _control(self, node: Node) -> None:
        opener = node
        bodies = [node.child_by_field_name(name) for name in ("body", "consequence")]
        for child in node.children:
            if child.is_error:
                return
            if child.type in syntax.COMMENTS:
                continue
            if child.type == "else_clause":
                self._clause(child, node)
            elif child.type == "else" or (child.type == "while" and node.type == "do_statement"):
                self._clause(child, node)
                opener = child
            elif child in bodies or opener.type == "else":
                self._body(child, opener)

    def _clause(self, clause: Node, statement: Node) -> None:
        if self._balanced:
            self._place(clause, first_row(statement), "level", (), self._own_spots(statement, 0))

    def _body(self, body: Node, opener: Node) -> None:
        if body.type in BLOCKS:
            self._block(body, opener)
        else:
            chained = opener.type == "else" and body.type == "if_statement"
            kind: Kind = "either" if chained else "block"
            self._place(body, first_row(opener), kind, (), self._own_spots(opener, 1))

    def _case(self, case: Node) -> None:
        members = items(self._code, case)
        braced = bool(members) and members[0].type in BLOCKS
        for member in self._trusted(members):
            if member.type in BLOCKS:
                self._block(member, case if member == members[0] else member)
            if member.type != "labeled_statement" and not (braced and member == members[0]):
                kind: Kind = "either" if braced else "block"
                self._place(member, first_row(case), kind, (), self._own_spots(case, 1))

    def _block(self, block: Node, opener: Node, statement_row: int | None = None) -> None:
        row = first_row(opener)
        rows = [row]
        if statement_row not in (None, MARGIN, row) and not self._code.starts_line(opener):
            rows.append(statement_row or 0)
        if first_row(block) != row and self._code.starts_line(block):
            self._place(block, row, "either", (), self._own_spots(opener, 0))
            rows.insert(0, first_row(block))
        members = items(self._code, block)
        if block.type in LISTS and members and first_row(members[0]) == first_row(block):
            return  # a list that begins after its brace is a continued line
        self._members(block, members, rows, self._own_spots(opener, 1))
        if self._balanced and not any(each.is_error for each in members):
            also = [Spot(each, 0) for each in rows[1:]]
            self._place(block.children[-1], rows[0], "level", also, self._own_spots(opener, 0))

    def _inner_block(self, block: Node, opener: Node, statement_row: int) -> None:
        closing = block.children[-1]
        if self._code.starts_line(closing):
            rows = [first_row(opener), first_row(block), statement_row, first_row(closing)]
            self._members(block, items(self._code, block), rows, [])

    def _members(
        self, block: Node, members: Sequence[Node], rows: Sequence[int], lenient: list[Spot]
    ) -> None:
        """Place a block's members. `rows` may be taken to open it, the likeliest first."""
        row = rows[0]
        deeper = [Spot(each, 1) for each in rows[1:]]
        level = [Spot(each, 0) for each in rows[1:]]
        if any(each.type in _CONDITIONALS for each in block.named_children):
            lenient = [*lenient, Spot(row, 2)]
        labels = [each for each in members if each.type == "access_specifier"]
        under_label = [Spot(first_row(each), 1) for each in labels[:1]]
        statements = set(self._trusted([each for each in members if not _is_label(each)]))
        for member in members:
            if _is_label(member):
                under_label = [Spot(first_row(member), 1)]
                if member.type == "access_specifier" and self._balanced:
                    self._place(member, row, "either", [*deeper, Spot(row, 0, 1)])
            elif member not in statements:
                continue
            elif member.type in CASES or member.type == "switch_rule":
                self._place(member, row, "either", deeper + level, lenient)
            elif block.type == "declaration_list":  # of a namespace, or of extern "C"
                self._place(member, row, "either", deeper, lenient)
            else:
                self._place(member, row, "block", deeper, lenient + under_label)


def _rank(node: Node) -> tuple[int, bool]:
    return node.start_point[1], node.type in CASES


def _is_label(node: Node) -> bool:
    return node.type in ("access_specifier", "labeled_statement")
