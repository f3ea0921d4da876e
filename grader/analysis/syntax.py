"""Syntax trees of students' code, at a bounded cost whatever the input.

Nothing here or in its users recurses on a tree, or asks a node for its parent or sibling:
tree-sitter finds those by a search from the root.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache

from tree_sitter import Node, Tree

from grader.analysis import bounded_parse

COMMENTS = frozenset({"comment", "line_comment", "block_comment"})
STRINGS = frozenset(
    {"string", "string_literal", "raw_string_literal", "char_literal", "character_literal"}
)
FUNCTIONS = frozenset(
    {
        "function_definition",
        "method_declaration",
        "constructor_declaration",
        "compact_constructor_declaration",
    }
)
_WRAPPED_DECLARATORS = frozenset(
    {"reference_declarator", "parenthesized_declarator", "attributed_declarator"}
)


class Code:
    """One file's text and tree. Rows count from 0, and offsets and columns are in bytes."""

    def __init__(self, language: str, text: str) -> None:
        self.language = language
        self.text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.data = bounded_parse.thin_out(language, self.text.encode(errors="replace"))
        self.tree, self.complete = bounded_parse.parse(language, self.data)
        self.root = self.tree.root_node

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @cached_property
    def by_type(self) -> dict[str, list[Node]]:
        """The named nodes of each type, in the order of the text."""
        found: dict[str, list[Node]] = {}
        for node in walk(self.root):
            found.setdefault(node.type, []).append(node)
        return found

    def find(self, *types: str) -> list[Node]:
        nodes = [node for kind in types for node in self.by_type.get(kind, ())]
        return sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))

    @cached_property
    def comments(self) -> list[Node]:
        """Comments, and in Python the strings that stand alone as statements."""
        found = self.find(*COMMENTS)
        if self.language == "python":
            found += filter(_is_docstring, self.by_type.get("expression_statement", ()))
        return sorted(found, key=lambda node: node.start_byte)

    def text_of(self, node: Node | None, most: int = 400) -> str:
        """The start of a node's text. Whole texts of nested nodes would add up quadratically."""
        if node is None:
            return ""
        start = node.start_byte
        return self.data[start : min(node.end_byte, start + most)].decode(errors="ignore")

    def starts_line(self, node: Node) -> bool:
        start, column = node.start_byte, node.start_point[1]
        return column <= 1000 and not self.data[start - column : start].strip(b" \t")


@lru_cache(maxsize=16)
def read(language: str, text: str) -> Code:
    """The parsed file, shared by all who ask about the same text."""
    return Code(language, text)


def parse(language: str, text: str) -> Tree:
    """The tree of `text` with LF line ends, in UTF-8. Get a node's text from `read`'s result."""
    return read(language, text).tree


def walk(root: Node) -> Iterator[Node]:
    """A node and the named nodes beneath it, in the order of the text."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.named_child_count:
            pending += node.named_children[::-1]


def parts(node: Node | None) -> list[Node]:
    """A node's named children, less comments."""
    return [each for each in node.named_children if each.type not in COMMENTS] if node else []


def first_row(node: Node) -> int:
    return node.start_point[0]


def last_row(node: Node) -> int:
    row, column = node.end_point
    return row if column or node.start_byte == node.end_byte else row - 1


def declarators(node: Node | None) -> list[Node]:
    """The layers of a C or C++ declarator from the outside in, so that the name comes last."""
    layers = []
    while node is not None:
        layers.append(node)
        if node.type in _WRAPPED_DECLARATORS:
            node = next(iter(parts(node)), None)
        else:
            node = node.child_by_field_name("declarator")
    return layers


def declares_function(declarator: Node | None) -> bool:
    """True of `f(int)` and `*f(int)`, but not of the pointer `(*f)(int)`."""
    layers = declarators(declarator)
    return len(layers) > 1 and layers[-2].type == "function_declarator"


def function_name(code: Code, function: Node) -> str:
    """The name as written, such as `deal` or `Deck::deal`."""
    layers = declarators(function.child_by_field_name("declarator"))
    return code.text_of(layers[-1] if layers else function.child_by_field_name("name"), 100)


def _is_docstring(statement: Node) -> bool:
    if statement.named_child_count != 1:
        return False
    value = statement.named_children[0]
    strings = parts(value) if value.type == "concatenated_string" else [value]
    return all(
        each.type == "string" and all(part.type != "interpolation" for part in parts(each))
        for each in strings
    )
