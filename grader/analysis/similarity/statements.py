"""A file as statements in one spelling, so that rewording them changes nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from tree_sitter import Node

from grader.analysis.shapes import NAME, STRING, Tokens
from grader.analysis.syntax import COMMENTS, Code, Syntax, parts

LOOP = "while"
_DEEPEST = 150  # levels of a tree; anything deeper is read as plain tokens
_MIRRORED = {">": "<", ">=": "<="}
_COMMUTING = frozenset("== != * + && || and or".split())
_UPDATING = frozenset("+ - * / // %".split())
_STEPS = {"++": "+=", "--": "-="}
_SIGNS = frozenset("()[],.=+-*<>;")
_ENDS = frozenset(";{}")
_PLAIN = re.compile(
    r"""("(?:\\.|[^"\\\n]){0,500}")|([^\W\d]\w*)|(\d[\w.]*|[-+*/%<>=!&|]{1,2}|\S)"""
)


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
    statements: list[Statement] = field(default_factory=list)
    written: Tokens = field(default_factory=list)  # all tokens, as and where they stand
    comments: list[str] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)  # that the file defines, as tokens
    parsed: bool = False


def read_statements(syntax: Syntax | None, name: str, text: str) -> Reading:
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
    """It recurses, but no deeper than `_DEEPEST`. What does not parse is split at line ends."""

    def __init__(self, code: Code) -> None:
        assert code.syntax.shapes
        self._code, self._shapes = code, code.syntax.shapes
        self._strings = frozenset(code.syntax.strings)
        self._special = self._strings | COMMENTS
        self._written: dict[int, str] = {}  # by offset
        self._reading = Reading(parsed=not code.root.has_error)
        self._depth = 0

    def read(self) -> Reading:
        self._statement(self._code.root, None)
        self._reading.written = list(map(self._written.__getitem__, sorted(self._written)))
        return self._reading

    def _statement(self, node: Node, parent: Statement | None) -> None:
        kind, shapes = node.type, self._shapes
        self._descend()
        if kind in COMMENTS or self._is_lone_string(node):
            self._comment(node)
        elif kind in shapes.loops:
            self._loop(node, parent)
        elif kind in shapes.blocks or kind in shapes.sequences or node.is_error:
            self._block(node, parent)
        elif kind in shapes.compounds:
            self._compound(node, parent)
        elif kind in shapes.declarations:
            self._declaration(node, parent)
        elif kind not in shapes.ignored:
            self._add(self._tokens(node), node, parent)
        self._depth -= 1

    def _is_lone_string(self, node: Node) -> bool:
        """Such as a docstring."""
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
                self._reading.statements += _split(loose, parent)
                loose = []
                self._statement(child, parent)
            else:
                tokens = self._tokens(child)
                loose += [(child.start_point[0], each) for each in tokens if node.is_error]
        self._reading.statements += _split(loose, parent)

    def _compound(self, node: Node, parent: Statement | None) -> None:
        row = node.start_point[0]
        header = Statement([], row, row, parent, is_header=True)
        if node.type in self._code.syntax.functions:
            header.is_function = True
            self._reading.functions.add(NAME + self._code.function_name(node).rpartition(":")[2])
        self._reading.statements.append(header)
        has_body = False
        for child in node.children:
            if self._is_statement(child):
                has_body = True
                self._statement(child, header)
            elif (tokens := self._tokens(child)) and not has_body:
                header.tokens += tokens
                header.last_row = child.end_point[0]
        if header.is_function:  # its types and modifiers are easily changed
            header.tokens = ["function", *(t for t in header.tokens if t[0] == NAME or t == ",")]

    def _loop(self, node: Node, parent: Statement | None) -> None:
        tokens = cache(self._tokens)
        loop = self._shapes.loops[node.type](node, tokens)
        body, row = node.child_by_field_name("body"), node.start_point[0]
        for each in node.children_by_field_name("initializer") + node.children_by_field_name(
            "init"
        ):
            self._statement(each, parent)
        add = self._reading.statements.extend
        add(Statement(each, row, row, parent) for each in loop.before)
        header = Statement([LOOP, *loop.condition], row, row, parent, is_header=True)
        add([header, *(Statement(each, row, row, header) for each in loop.first)])
        for child in node.children:
            if child == body or child.type in self._shapes.compounds:
                self._statement(child, header)
            else:
                tokens(child)
        for each in node.children_by_field_name("update"):
            self._statement(each, header)
        add(Statement(each, row, row, header) for each in loop.last)

    def _declaration(self, node: Node, parent: Statement | None) -> None:
        """As assignments, since a variable can be declared anywhere before its first."""
        declarators = node.children_by_field_name("declarator")
        for child in node.children:
            if child in declarators:
                tokens = self._tokens(child)
                if "=" in tokens or "[" in tokens or child.child_by_field_name("value"):
                    self._add(tokens, child, parent)
            elif self._is_statement(child):
                self._statement(child, parent)
            else:
                self._tokens(child)

    def _add(self, tokens: Tokens, node: Node, parent: Statement | None) -> None:
        if tokens := _as_update([each for each in tokens if each != ";"]):
            first, (last, column) = node.start_point[0], node.end_point
            last = max(first, last - (column == 0))
            self._reading.statements.append(Statement(tokens, first, last, parent))

    def _comment(self, node: Node) -> None:
        self._reading.comments.append(self._code.text_of(node, 20_000))

    def _tokens(self, node: Node | None) -> Tokens:
        if node is None:
            return []
        kind, shapes = node.type, self._shapes
        if kind in self._special:
            if kind in self._strings:
                return self._string(node)
            self._comment(node)
            return []
        if not node.child_count:
            start, end = node.byte_range
            token = self._code.data[start:end].decode("utf-8", "replace").strip()
            if not token:
                return []
            self._written[start] = token = NAME + token if kind in shapes.names else token
            return [shapes.spellings.get(token, token)]
        self._descend()
        pieces = []
        for child in node.children:
            if (sign := child.type) in _SIGNS:  # a third of all nodes, so spare them the call
                self._written[child.start_byte] = sign
                pieces.append([sign])
            else:
                pieces.append(self._tokens(child))
        self._depth -= 1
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

    def _string(self, node: Node) -> Tokens:
        inner = [each for each in parts(node) if each.type == self._shapes.interpolation]
        text = self._code.text_of(node, 2000).lstrip("fFrRbBuUL")
        token = STRING + (re.sub(r"\{[^{}]*\}", "{}", text) if inner else text).strip("'\"")
        self._written[node.start_byte] = token
        return [token, *(t for each in inner for t in self._tokens(each) if t not in _ENDS)]


def _order(tokens: Tokens) -> tuple[int, str]:
    return -len(tokens), "".join([each[0] for each in tokens[:20]])


def _as_update(tokens: Tokens) -> Tokens:
    """`i++` and `i = i + 1` as `i += 1`."""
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
    """Tokens with their rows, as a statement for each line or less."""
    pending: Tokens = []
    last_row = 0
    for row, token in [*tokens, (0, ";")] if tokens else ():
        if pending and (row != last_row or token in _ENDS):
            yield Statement(_as_update(pending), last_row, last_row, parent)
            pending = []
        if token not in _ENDS:
            pending.append(token)
        last_row = row


def _plain_reading(name: str, text: str) -> Reading:
    """Pygments tells comments, strings and keywords, if it knows the file's ending."""
    from pygments.token import Comment, Keyword, Name, Operator, String, Text

    reading, row, in_string = Reading(), 0, False
    tokens: list[tuple[int, str]] = []
    lexer = _lexer(PurePosixPath(name).suffix.lower())
    pieces: Any = lexer.get_tokens(text) if lexer else [(Text, text)]
    for kind, piece in pieces:
        is_string = kind in String and kind not in String.Doc
        if is_string:
            first_row, begun = tokens.pop() if in_string else (row, STRING)
            tokens.append((first_row, (begun + piece.strip("'\""))[:2000]))
        elif (kind in Comment and kind not in Comment.Preproc) or kind in String:
            reading.comments.append(piece)
        else:
            is_fixed = kind in Keyword or kind in Operator
            if kind in Name.Function:
                reading.functions.add(NAME + piece)
            for at, line in enumerate(piece.split("\n"), row):
                for string, word, other in _PLAIN.findall(line):
                    tokens.append((at, string[:-1] or other or (word if is_fixed else NAME + word)))
        row, in_string = row + piece.count("\n"), is_string
    reading.written = [token for _, token in tokens]
    reading.statements += _split(tokens)
    return reading


@lru_cache(maxsize=64)
def _lexer(ending: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(f"file{ending}")
    return found(stripnl=False) if found else None
