"""The walk that fills an outline, less what is special to each language."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.structure.outline import (
    TOP,
    Call,
    Conventions,
    Function,
    Outline,
    Type,
    making_key,
    type_key,
)
from grader.analysis.syntax import first_row, parts
from grader.core.model import Frame

_MAX_PATH = 8  # names in `a.b.c`
CONSTRUCTS = {  # as most grammars name them
    "break_statement": "break",
    "conditional_expression": "ternary",
    "continue_statement": "continue",
    "do_statement": "do while loop",
    "for_statement": "for loop",
    "if_statement": "if",
    "lambda_expression": "lambda",
    "try_statement": "try",
    "while_statement": "while loop",
}


@dataclass(frozen=True)
class Scope:
    user: str = TOP  # the key of what uses the names that are met here
    function: Function | None = None
    type: Type | None = None
    constructing: bool = False


Work = Iterable[tuple[Node | None, Scope]]


class Reader:
    """A handler notes what one node means, and returns the nodes to be read next."""

    handlers: ClassVar[Mapping[str, str]]  # node type to method name
    constructs: ClassVar[Mapping[str, str]]  # node type to the constructs that it is
    dotted: ClassVar[Mapping[str, tuple[str, str]]]  # the fields left and right of a dot
    conventions: ClassVar[Conventions]

    def __init__(self, outline: Outline, file: str, code: syntax.Code) -> None:
        self.outline = outline
        self.file = file
        self.code = code
        self.text = code.text_of

    def read(self) -> None:
        handlers: dict[str, Callable[[Node, Scope], Work]] = {
            kind: getattr(self, name) for kind, name in self.handlers.items()
        }
        pending = [(self.code.root, Scope())]
        while pending:
            node, scope = pending.pop()
            for construct in self.constructs.get(node.type, "").split():
                self.note(construct, node, scope)
            work = handlers.get(node.type, self.descend)(node, scope)
            pending += reversed([(each, inner) for each, inner in work if each is not None])

    def descend(self, node: Node, scope: Scope) -> Work:
        return [(child, scope) for child in node.named_children]

    def skip(self, node: Node, scope: Scope) -> Work:
        return ()

    def frame(self, node: Node, scope: Scope) -> Frame:
        return Frame(self.file, first_row(node) + 1, scope.function.name if scope.function else "")

    def note(self, construct: str, node: Node, scope: Scope) -> None:
        self.outline.constructs.setdefault(construct, self.frame(node, scope))

    def use(self, scope: Scope, *keys: str) -> None:
        self.outline.uses[scope.user].update(keys)

    def variable_key(self, name: str, scope: Scope) -> str:
        return f"{name} in {scope.function.full_name}" if scope.function else name

    def name(self, node: Node, scope: Scope) -> Work:
        name = self.text(node)
        self.use(scope, name, self.variable_key(name, scope))
        return ()

    def type_name(self, node: Node, scope: Scope) -> Work:
        self.use(scope, type_key(self.text(node)))
        return ()

    def add_type(self, name: str, node: Node, scope: Scope, bases: Iterable[str] = ()) -> Scope:
        """Note a struct or class, and return the scope of its body."""
        defined = Type(name, self.frame(node, scope), bases=list(bases))
        self.outline.types.append(defined)
        self.note("class", node, scope)
        self.outline.uses[type_key(name)].update(map(type_key, defined.bases))
        return Scope(type_key(name), None, defined)

    def add_function(self, function: Function, scope: Scope, *, implicit: bool = False) -> Scope:
        """Note a function, and return the scope of its body.

        An `implicit` one, such as a constructor, runs without being named once its class is used.
        """
        self.outline.functions.append(function)
        uses = self.outline.uses
        if implicit:
            uses[type_key(function.owner)].add(function.full_name)
        elif function.owner:
            uses[function.name].add(function.full_name)
        constructing = function.name in (function.owner, "__init__", "__post_init__")
        return replace(scope, user=function.full_name, function=function, constructing=constructing)

    def add_call(self, callee: Node | None, scope: Scope, arguments: Node | None) -> None:
        if callee is None:
            return
        count = None if arguments is None else len(parts(arguments))
        path = self.path(callee)
        self.outline.calls.append(Call(path, self.frame(callee, scope), scope.function, count))
        if scope.constructing and scope.function and arguments is not None:
            # A constructor that does work makes even an unread variable matter.
            owner = scope.function.owner
            self.outline.uses[making_key(owner)].add(type_key(owner))

    def path(self, node: Node) -> tuple[str, ...]:
        names: list[str] = []
        pending: list[Node | None] = [node]
        for _ in range(2 * _MAX_PATH):
            if not pending:
                return tuple(reversed(names))
            part = pending.pop()
            if part is None:
                continue
            if part.type in self.dotted and (part == node or part.type != "method_invocation"):
                pending += map(part.child_by_field_name, self.dotted[part.type])
            elif part.type in ("template_function", "template_method", "template_type"):
                pending.append(part.child_by_field_name("name"))
            elif part.type == "parenthesized_expression":
                pending += parts(part)[:1]
            else:
                plain = part.type.endswith("identifier") or part.type == "this"
                names.append(self.text(part) if plain else "")
        return ("", *reversed(names))
