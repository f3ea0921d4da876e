"""This gives syntax trees of students' code, at a bounded cost whatever the input.

Every limit that decides a result is a count, never a time, so that all machines stop at the same
place. The parser is stopped by telling it that the text has ended.

Nothing here or in its users recurses on a tree without a limit, or asks a node for its parent or
sibling: tree-sitter finds those by a search from the root.
"""

from __future__ import annotations

import importlib
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from tree_sitter import Language, Node, Parser, Tree

_CHUNK = 128
# The lexers look ahead and back up, on some text without end. Real code is read about twice over.
_REREADS = 4
_SPARE_BYTES = 2**20
_RECOVERIES = 1000  # a long run of errors costs the cube of its length
_STEPS_AFTER_ERROR = 1_000_000
_SECONDS_FOR_AN_EDIT = 1  # a backstop, far above what one takes; no mark rests on it


def parse(grammar: str, data: bytes) -> tuple[Tree, bool]:
    """Parse a text, and tell whether the tree covers all of it."""
    # Counting errors makes the parser ten times slower, so first try without. The clock only
    # picks between two ways to the same tree.
    run = _Run(data, deadline=time.thread_time() + 0.05 + len(data) / 500_000)
    tree = Parser(_load(grammar)).parse(run.read)
    if run.stopped or tree.root_node.has_error:
        run = _Run(data, recoveries=_RECOVERIES)
        tree = Parser(_load(grammar), logger=run.count).parse(run.read)
    return tree, not run.stopped


def parse_once(grammar: str, data: bytes) -> Node | None:
    """Parse a text that is one small edit away from one that `parse` got through, at full speed."""
    run = _Run(data, deadline=time.thread_time() + _SECONDS_FOR_AN_EDIT)
    root = Parser(_load(grammar)).parse(run.read).root_node
    return None if run.stopped else root


def parse_if_valid(grammar: str, data: bytes) -> Node | None:
    """Parse a short text, and give its root. It gives up at the first error."""
    run = _Run(data, recoveries=0)
    root = Parser(_load(grammar), logger=run.count).parse(run.read).root_node
    return None if run.stopped or root.has_error else root


class _Run:
    """This feeds the parser its text, until a limit is met."""

    def __init__(self, data: bytes, deadline: float = math.inf, recoveries: int = 0) -> None:
        self.stopped = False
        self._data = data
        self._deadline = deadline
        self._most_read = _REREADS * len(data) + _SPARE_BYTES
        self._most_recoveries = recoveries
        self._read = self._recoveries = self._steps = 0

    def read(self, offset: int, _: object) -> bytes:
        self._read += _CHUNK
        if self._read > self._most_read or time.thread_time() > self._deadline:
            self.stopped = True
        if self.stopped:
            return b""
        # Whole characters only: told that the text ends within one, the parser crashes.
        end = offset + _CHUNK
        while self._data[end : end + 1] and self._data[end] & 0xC0 == 0x80:
            end += 1
        return self._data[offset:end]

    def count(self, _: object, message: str) -> None:
        if message.startswith(("skip_token", "recover")):
            self._recoveries += 1
        if self._recoveries:
            self._steps += 1
        if self._recoveries > self._most_recoveries or self._steps > _STEPS_AFTER_ERROR:
            self.stopped = True


@cache
def _load(grammar: str) -> Language:
    return Language(importlib.import_module(grammar).language())


NAME, STRING = "$", '"'  # a token that starts with one of these is a name, or a string's text
Tokens = list[str]


@dataclass(frozen=True)
class Loop:
    """This is any loop, as the `while` loop that does the same."""

    condition: Tokens
    before: Sequence[Tokens] = ()
    first: Sequence[Tokens] = ()  # in each round
    last: Sequence[Tokens] = ()


def names(text: str) -> frozenset[str]:
    """Turn some words into the tokens of those names."""
    return frozenset(NAME + word for word in text.split())


@dataclass(frozen=True, eq=False)
class Shapes:
    """These are a language's statements, and the library's parts that programs are built on."""

    # Types of node.
    names: frozenset[str] = frozenset()
    blocks: frozenset[str] = frozenset()  # only hold statements
    compounds: frozenset[str] = frozenset()  # have a header, and hold statements
    classes: frozenset[str] = frozenset()  # among the compounds
    macros: frozenset[str] = frozenset()
    statement_endings: tuple[str, ...] = ()  # of the types of all other statements
    ignored: frozenset[str] = frozenset()  # imports and the like
    declarations: frozenset[str] = frozenset()  # with a `declarator` field for each variable
    brackets: frozenset[str] = frozenset()  # around one expression
    casts: frozenset[str] = frozenset()  # with a `value` field
    type_arguments: frozenset[str] = frozenset()
    binaries: frozenset[str] = frozenset()
    sequences: frozenset[str] = frozenset()  # statements joined by commas
    interpolation: str = ""  # code within a string
    # By type of node. The second argument gives a node's tokens.
    loops: Mapping[str, Callable[[Node, Callable[[Node | None], Tokens]], Loop]] = field(
        default_factory=dict
    )

    # Tokens.
    spellings: Mapping[str, str] = field(default_factory=dict)  # to a token that means the same
    callbacks: str = ""  # a pattern for the methods that the language or its library calls
    namespaces: frozenset[str] = frozenset()  # that can be written before a function, or imported
    readers: frozenset[str] = frozenset()  # functions that return input
    parsers: frozenset[str] = frozenset()  # functions that make a number of a text
    writers: frozenset[str] = frozenset()  # functions that print
    plumbing: frozenset[str] = frozenset()  # for opening files and streams, threads and clocks


COMMENTS = frozenset({"comment", "line_comment", "block_comment"})
_BLANKS = b" " * 10 + b"\n" + b" " * 245  # for `translate`: every byte but a line feed


def _name_field(function: Node) -> Node | None:
    return function.child_by_field_name("name")


@dataclass(frozen=True)
class Syntax:
    """This is what is read from a language's source.

    The tuples hold its grammar's types of node.
    """

    grammar: str  # the tree-sitter module
    comment_sign: str
    strings: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    lookups: tuple[str, ...] = ()  # of a member or an element
    branches: tuple[str, ...] = ()  # loops are among them
    simple_statements: tuple[str, ...] = ()
    empty_statement: str = ";"
    blocks_by_indent: bool = False
    name_of: Callable[[Node], Node | None] = _name_field  # a function's
    docstrings: Callable[[Code], Iterable[Node]] = lambda code: ()
    # Some text would stall a grammar. These blank it, keeping offsets, or cut it short.
    thin_out: Callable[[bytes], bytes] = bytes
    safe_length: Callable[[bytes], int] = len
    # As `module:name`, loaded when first needed: a StyleGuide, and a structure Reader.
    style: str = ""
    outline: str = ""
    shapes: Shapes | None = None  # without them, programs are compared as plain tokens


class Code:
    """This is one file's text and tree. Rows count from 0, and offsets and columns are in bytes."""

    def __init__(self, syntax: Syntax, text: str, hidden_rows: Collection[int] = ()) -> None:
        """Parse a file. The parser sees spaces in place of `hidden_rows`."""
        self.syntax = syntax
        self.text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.data = syntax.thin_out(self.text.encode(errors="replace"))
        safe = self.data[: syntax.safe_length(self.data)]
        if hidden_rows:
            safe = b"\n".join(
                b" " * len(line) if row in hidden_rows else line
                for row, line in enumerate(safe.split(b"\n"))
            )
        self.tree, finished = parse(syntax.grammar, safe)
        self.complete = finished and len(safe) == len(self.data)
        self.root = self.tree.root_node

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @cached_property
    def by_type(self) -> dict[str, list[Node]]:
        """Sort the named nodes by their type, in the order of the text."""
        found: dict[str, list[Node]] = {}
        for node in walk(self.root):
            found.setdefault(node.type, []).append(node)
        return found

    @cached_property
    def _parents(self) -> dict[int, Node]:
        return {child.id: node for node in walk(self.root) for child in node.named_children}

    def parent(self, node: Node) -> Node:
        """Give a node's parent. The root is its own."""
        return self._parents.get(node.id, self.root)

    def find(self, *types: str) -> list[Node]:
        nodes = [node for kind in types for node in self.by_type.get(kind, ())]
        return sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))

    @cached_property
    def comments(self) -> list[Node]:
        """List the comments, with docstrings among them."""
        found = [*self.find(*COMMENTS), *self.syntax.docstrings(self)]
        return sorted(found, key=lambda node: node.start_byte)

    @cached_property
    def without_comments(self) -> str:
        return self.blanked(self.comments).decode(errors="replace")

    @cached_property
    def bare(self) -> str:
        """Give the text without comments or strings."""
        hidden = [*self.comments, *self.find(*self.syntax.strings)]
        return self.blanked(hidden).decode(errors="replace")

    def blanked(self, nodes: Iterable[Node]) -> bytes:
        """Give the text with spaces for these nodes. Offsets and line numbers stay as they are."""
        kept = bytearray(self.data)
        for node in nodes:
            span = slice(node.start_byte, node.end_byte)
            kept[span] = kept[span].translate(_BLANKS)
        return bytes(kept)

    def function_name(self, function: Node) -> str:
        """Give a function's name as written, such as `deal` or `Deck::deal`."""
        return self.text_of(self.syntax.name_of(function), 100)

    def text_of(self, node: Node | None, most: int = 400) -> str:
        """Give the start of a node's text. Whole texts of nested nodes add up quadratically."""
        if node is None:
            return ""
        start = node.start_byte
        return self.data[start : min(node.end_byte, start + most)].decode(errors="ignore")

    def starts_line(self, node: Node) -> bool:
        start, column = node.start_byte, node.start_point[1]
        return column <= 1000 and not self.data[start - column : start].strip(b" \t")


@lru_cache(maxsize=16)
def read(syntax: Syntax, text: str) -> Code:
    """Parse a file, once for all who ask about the same text."""
    return Code(syntax, text)


def parse_fragment(syntax: Syntax, text: str) -> Node | None:
    """Parse a few lines, and give their root if they have no syntax error."""
    data = text.encode(errors="replace")
    if syntax.safe_length(data) < len(data):
        return None
    return parse_if_valid(syntax.grammar, data)


def walk(root: Node) -> Iterator[Node]:
    """Visit a node and the named nodes beneath it, in the order of the text."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.named_child_count:
            pending += node.named_children[::-1]


def parts(node: Node | None) -> list[Node]:
    """List a node's named children, less comments."""
    return [each for each in node.named_children if each.type not in COMMENTS] if node else []


def first_row(node: Node) -> int:
    return node.start_point[0]


def last_row(node: Node) -> int:
    row, column = node.end_point
    return row if column or node.start_byte == node.end_byte else row - 1
