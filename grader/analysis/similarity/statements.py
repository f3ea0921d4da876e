"""This reads a file as statements in one spelling, so that rewording them changes nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from tree_sitter import Node

from grader.analysis.syntax import COMMENTS, NAME, STRING, Code, Syntax, Tokens, last_row, parts

LOOP = "while"
_DEEPEST = 150  # levels of a tree; anything deeper is read as plain tokens
_MIRRORED = {">": "<", ">=": "<="}
_COMMUTING = frozenset("== != * + && || and or".split())
_UPDATING = frozenset("+ - * / // %".split())
_STEPS = {"++": "+=", "--": "-="}
_SIGNS = frozenset("()[],.=+-*<>;")
_ENDS = frozenset(";{}")
_LAST_NAME = re.compile(r"(\w+)\s*(?::(?!:).*|(?:\[.*\]\s*)*)$")  # before a Python type, or `[]`
_PLAIN = re.compile(
    r"""("(?:\\.|[^"\\\n]){0,500}")|([^\W\d]\w*)|(\d[\w.]*|[-+*/%<>=!&|]{1,2}|\S)"""
)


@dataclass(slots=True, eq=False)
class Unit:
    """This is a function, class or macro, or the part of a file that is outside them all."""

    name: str = ""  # as a token
    parent: Unit | None = None
    is_function: bool = False
    is_callback: bool = False  # it runs without being named, if its class is used
    written: set[str] = field(default_factory=set)  # its tokens, less those of the units within
    comments: list[str] = field(default_factory=list)  # in it, or just above it
    statements: list[Statement] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Statement:
    tokens: Tokens
    first_row: int
    last_row: int
    parent: Statement | None = None
    is_header: bool = False
    is_function: bool = False


@dataclass
class Reading:
    """These are one file's statements, and the units that they belong to.

    Its own unit comes first.
    """

    statements: list[Statement] = field(default_factory=list)
    units: list[Unit] = field(default_factory=lambda: [Unit()])
    parsed: bool = False


def read_statements(syntax: Syntax | None, name: str, text: str) -> Reading:
    """Read a file by its syntax tree, or failing that as plain tokens."""
    if syntax and syntax.shapes:
        code = Code(syntax, text)
        if code.complete:
            try:
                return _TreeReader(code).read()
            except _TooDeep:
                pass
    return _plain_reading(name, text)


class _TooDeep(Exception):
    pass


class _TreeReader:
    """This turns a syntax tree into statements.

    It recurses, but no deeper than `_DEEPEST`. What does not parse is split at line ends.
    """

    def __init__(self, code: Code) -> None:
        assert code.syntax.shapes
        self._code, self._shapes = code, code.syntax.shapes
        self._strings = frozenset(code.syntax.strings)
        self._special = self._strings | COMMENTS | self._shapes.blocks
        self._reading = Reading(parsed=not code.root.has_error)
        self._unit = self._reading.units[0]
        self._parent: Statement | None = None  # for a block inside an expression
        self._comments: list[str] = []  # they go with the next statement
        self._depth = 0

    def read(self) -> Reading:
        self._statement(self._code.root, None)
        self._unit.comments += self._comments
        return self._reading

    def _statement(self, node: Node, parent: Statement | None) -> None:
        kind, shapes = node.type, self._shapes
        self._descend()
        outer_parent, self._parent = self._parent, parent
        if kind in COMMENTS or self._is_lone_string(node):
            self._comment(node)
        elif kind in shapes.loops:
            self._loop(node, parent)
        elif kind in shapes.blocks or kind in shapes.sequences or node.is_error:
            self._block(node, parent)
        elif kind in self._code.syntax.functions or kind in shapes.classes:
            self._definition(node, parent)
        elif kind in shapes.compounds:
            self._compound(node, parent)
        elif kind in shapes.declarations:
            self._declaration(node, parent)
        elif kind in shapes.macros:
            self._macro(node, parent)
        elif kind not in shapes.ignored:
            self._add(self._tokens(node), node, parent)
        self._parent = outer_parent
        self._depth -= 1

    def _keep(self, statements: Iterable[Statement]) -> None:
        kept = list(statements)
        self._reading.statements += kept
        self._unit.statements += kept
        if kept and self._comments:
            self._unit.comments += self._comments
            self._comments = []

    @contextmanager
    def _new_unit(self, name: str) -> Iterator[Unit]:
        outer = self._unit
        self._unit = Unit(NAME + name if name else "", outer)
        self._reading.units.append(self._unit)
        yield self._unit
        self._unit = outer

    def _definition(self, node: Node, parent: Statement | None) -> None:
        """Read a function or a class."""
        is_function = node.type in self._code.syntax.functions
        if is_function:
            name = self._code.function_name(node).rpartition(":")[2]
        else:
            name = self._code.text_of(node.child_by_field_name("name"), 100)
        if not is_function and node.child_by_field_name("body") is None:  # as in `struct node *p`
            self._tokens(node)
            return
        with self._new_unit(name) as unit:
            header = self._compound(node, parent)
        if is_function:
            unit.is_function = header.is_function = True
            is_marked = "$Override" in header.tokens
            unit.is_callback = is_marked or bool(re.fullmatch(self._shapes.callbacks, name))
            # Its types and modifiers are easily changed.
            header.tokens = ["function", *self._parameters(node)]
        else:
            header.tokens = ["class"]

    def _parameters(self, function: Node) -> Tokens:
        """List the names of a function's parameters."""
        holder = function.child_by_field_name("declarator") or function
        while (inner := holder.child_by_field_name("parameters")) is None:
            deeper = holder.child_by_field_name("declarator")
            if deeper is None:
                return []
            holder = deeper
        texts = (self._code.text_of(each).partition("=")[0] for each in parts(inner))
        texts = (text for text in texts if text != "void")
        return [NAME + found[1] for text in texts if (found := _LAST_NAME.search(text))]

    def _macro(self, node: Node, parent: Statement | None) -> None:
        with self._new_unit(self._code.text_of(node.child_by_field_name("name"), 100)) as unit:
            self._add(self._tokens(node), node, parent)
            unit.written.update(
                NAME + word for word in re.findall(r"\w+", self._code.text_of(node))
            )

    def _is_lone_string(self, node: Node) -> bool:
        """Tell whether a statement is only a string, as a docstring is."""
        is_statement = node.child_count == 1 and node.type.endswith(self._shapes.statement_endings)
        return is_statement and node.children[0].type in self._strings

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise _TooDeep

    def _is_statement(self, node: Node) -> bool:
        kind, shapes = node.type, self._shapes
        is_holder = kind in shapes.blocks or kind in shapes.compounds
        return node.is_named and (is_holder or kind.endswith(shapes.statement_endings))

    def _block(self, node: Node, parent: Statement | None) -> None:
        loose: list[tuple[int, str]] = []
        for child in node.children:
            if child.is_named and (not node.is_error or self._is_statement(child)):
                if loose:
                    self._keep(_split(loose, parent))
                    loose = []
                self._statement(child, parent)
            elif node.is_error:
                loose += [(child.start_point[0], each) for each in self._tokens(child)]
        if loose:
            self._keep(_split(loose, parent))

    def _compound(self, node: Node, parent: Statement | None) -> Statement:
        row = node.start_point[0]
        header = Statement([], row, row, parent, is_header=True)
        self._keep([header])
        has_body = False
        for child in node.children:
            if self._is_statement(child):
                has_body = True
                self._statement(child, header)
            elif (tokens := self._tokens(child)) and not has_body:
                header.tokens += tokens
                header.last_row = child.end_point[0]
        return header

    def _loop(self, node: Node, parent: Statement | None) -> None:
        tokens = cache(self._tokens)
        loop = self._shapes.loops[node.type](node, tokens)
        body, row = node.child_by_field_name("body"), node.start_point[0]
        for field_name in ("initializer", "init"):
            for each in node.children_by_field_name(field_name):
                self._statement(each, parent)
        self._keep(Statement(each, row, row, parent) for each in loop.before)
        header = Statement([LOOP, *loop.condition], row, row, parent, is_header=True)
        self._keep([header, *(Statement(each, row, row, header) for each in loop.first)])
        for child in node.children:
            if child == body or child.type in self._shapes.compounds:
                self._statement(child, header)
            elif child.type in COMMENTS:
                self._comment(child)
        for each in node.children_by_field_name("update"):
            self._statement(each, header)
        self._keep(Statement(each, row, row, header) for each in loop.last)

    def _declaration(self, node: Node, parent: Statement | None) -> None:
        """Read a declaration as assignments, since a variable can be declared anywhere."""
        declarators = node.children_by_field_name("declarator")
        for child in node.children:
            if child in declarators:
                if self._is_prototype(child):
                    continue  # it does not call the function that it names
                tokens = self._tokens(child)
                if "=" in tokens or "[" in tokens or child.child_by_field_name("value"):
                    self._add(tokens, child, parent)
            elif self._is_statement(child):
                self._statement(child, parent)
                self._tokens(child.child_by_field_name("name") if declarators else None)
            else:
                self._tokens(child)

    def _is_prototype(self, declarator: Node) -> bool:
        inner = declarator.child_by_field_name("declarator") or declarator
        return any(each.child_by_field_name("parameters") for each in (declarator, inner))

    def _add(self, tokens: Tokens, node: Node, parent: Statement | None) -> None:
        if tokens := _as_update([each for each in tokens if each != ";"]):
            self._keep([Statement(tokens, node.start_point[0], last_row(node), parent)])

    def _comment(self, node: Node) -> None:
        self._comments.append(self._code.text_of(node, 20_000))

    def _tokens(self, node: Node | None) -> Tokens:
        if node is None:
            return []
        kind, shapes = node.type, self._shapes
        if kind in self._special:
            if kind in self._strings:
                return self._string(node)
            self._statement(node, self._parent)  # a comment, or the body of a lambda or a class
            return []
        if not node.child_count:
            return self._leaf(node, kind)
        self._descend()
        data = self._code.data
        pieces = []
        for child in node.children:
            # Signs and names are most of all nodes, so spare them the call.
            child_kind = child.type
            if child_kind in _SIGNS:
                pieces.append([child_kind])
            elif child_kind in shapes.names:
                name = NAME + data[child.start_byte : child.end_byte].decode("utf-8", "replace")
                self._unit.written.add(name)
                pieces.append([shapes.spellings.get(name, name)])
            else:
                pieces.append(self._tokens(child))
        self._depth -= 1
        if kind in shapes.casts:
            return pieces[-1]
        if kind in shapes.type_arguments:
            return []
        if len(pieces) == 3:
            left, middle, right = pieces
            if kind in shapes.brackets:
                return middle
            if kind in shapes.binaries and middle:
                if middle[0] in _MIRRORED:
                    return [*right, _MIRRORED[middle[0]], *left]
                if middle[0] in _COMMUTING and _order(right) < _order(left):
                    return right + middle + left
        return list(chain.from_iterable(pieces))

    def _leaf(self, node: Node, kind: str) -> Tokens:
        start, end = node.byte_range
        token = self._code.data[start:end].decode("utf-8", "replace").strip()
        if not token:
            return []
        if kind in self._shapes.names:
            token = NAME + token
        self._unit.written.add(token)
        if token[0].isdigit():
            return [token.rstrip("lL")]
        return [self._shapes.spellings.get(token, token)]

    def _string(self, node: Node) -> Tokens:
        inner = [each for each in parts(node) if each.type == self._shapes.interpolation]
        text = self._code.text_of(node, 2000).lstrip("fFrRbBuUL")
        token = STRING + (re.sub(r"\{[^{}]*\}", "{}", text) if inner else text).strip("'\"")
        self._unit.written.add(token)
        return [token, *(t for each in inner for t in self._tokens(each) if t not in _ENDS)]


def _order(tokens: Tokens) -> tuple[int, str]:
    return -len(tokens), "".join([each[0] for each in tokens[:20]])


def _as_update(tokens: Tokens) -> Tokens:
    """Spell `i++` and `i = i + 1` as `i += 1`."""
    if len(tokens) > 1 and "=" not in tokens:
        if tokens[-1] in _STEPS:
            return [*tokens[:-1], _STEPS[tokens[-1]], "1"]
        if tokens[0] in _STEPS:
            return [*tokens[1:], _STEPS[tokens[0]], "1"]
    elif "=" in tokens and (size := tokens.index("=")):
        target, value = tokens[:size], tokens[size + 1 :]
        if len(value) > size + 1:
            if value[:size] == target and value[size] in _UPDATING:
                return [*target, f"{value[size]}=", *value[size + 1 :]]
            if value[-size:] == target and value[-size - 1] in ("+", "*"):
                return [*target, f"{value[-size - 1]}=", *value[: -size - 1]]
    return tokens


def _split(tokens: list[tuple[int, str]], parent: Statement | None = None) -> Iterator[Statement]:
    """Make a statement of each line or less, from tokens with their rows."""
    pending: Tokens = []
    pending_row = 0
    for row, token in [*tokens, (0, ";")]:
        if pending and (row != pending_row or token in _ENDS):
            yield Statement(_as_update(pending), pending_row, pending_row, parent)
            pending = []
        if token not in _ENDS:
            pending.append(token)
        pending_row = row


def _plain_reading(name: str, text: str) -> Reading:
    """Read plain tokens. Pygments tells comments and keywords, if it knows the file's ending."""
    from pygments.token import Comment, Keyword, Name, Operator, String, Text

    reading, row, in_string = Reading(), 0, False
    whole = reading.units[0]
    tokens: list[tuple[int, str]] = []
    lexer = _lexer(PurePosixPath(name).suffix.lower())
    pieces: Any = lexer.get_tokens(text) if lexer else [(Text, text)]
    for kind, piece in pieces:
        is_string = kind in String and kind not in String.Doc
        if is_string:
            first_row, begun = tokens.pop() if in_string else (row, STRING)
            tokens.append((first_row, (begun + piece.strip("'\""))[:2000]))
        elif (kind in Comment and kind not in Comment.Preproc) or kind in String:
            whole.comments.append(piece)
        else:
            is_fixed = kind in Keyword or kind in Operator
            if kind in Name.Function:
                reading.units.append(Unit(NAME + piece, whole))
            for at, line in enumerate(piece.split("\n"), row):
                for string, word, other in _PLAIN.findall(line):
                    tokens.append((at, string[:-1] or other or (word if is_fixed else NAME + word)))
        row, in_string = row + piece.count("\n"), is_string
    whole.written = {token for _, token in tokens}
    reading.statements = whole.statements = list(_split(tokens))
    return reading


@lru_cache(maxsize=64)
def _lexer(ending: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(f"file{ending}")
    return found(stripnl=False) if found else None
