"""This lists what a program defines, calls and imports, in the same terms for every language."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.syntax import first_row, parts
from grader.core.model import Frame

TOP = ""  # the key of code that is in no function or class


def type_key(name: str) -> str:
    return f"type {name}"


def making_key(name: str) -> str:
    """Give the key that stands for making a value that is then never read."""
    return f"making {name}"


@dataclass
class Type:
    name: str
    frame: Frame
    fields: dict[str, str] = field(default_factory=dict)  # each one's type, where it has one
    bases: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Function:
    name: str
    owner: str  # its class, if it has one
    parameters: dict[str, str]
    frame: Frame

    @property
    def full_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


@dataclass(frozen=True)
class Call:
    path: tuple[str, ...]  # `math.sqrt` is ("math", "sqrt"); "" stands for any other expression
    frame: Frame
    caller: Function | None
    arguments: int | None  # None where the function is only named, as in `map(f, xs)`


@dataclass(frozen=True)
class Conventions:
    """This says where languages differ in what a structure rule means."""

    record: str = "class"  # the word for a type with fields
    is_script: bool = False  # it runs from its first line, declares no types, and spells out `self`
    overloads: bool = False
    same_header: Callable[[str, str], bool] | None = None  # where imports are included files
    always_open: tuple[str, ...] = ()  # the package in view, where a full name needs no import


@dataclass
class Outline:
    conventions: Conventions
    unread: list[str] = field(default_factory=list)
    types: list[Type] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    imports: list[tuple[str, Frame]] = field(default_factory=list)
    constructs: dict[str, Frame] = field(default_factory=dict)  # where each is first used
    typedefs: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)  # what imported names mean
    opened: set[tuple[str, ...]] = field(default_factory=set)  # as by `from math import *`
    variables: set[tuple[str, str]] = field(default_factory=set)  # with their function's name
    holders: set[tuple[str, str]] = field(default_factory=set)  # variables, with their type
    # For each function, variable or type, those that come into use when it does.
    uses: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # For a key, pairs of another key and what comes into use once both of those are.
    uses_if_both: defaultdict[str, list[tuple[str, str]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def reached_from(self, roots: Iterable[str]) -> set[str]:
        reached = set(roots)
        pending = list(reached)
        while pending:
            key = pending.pop()
            joint = {used for other, used in self.uses_if_both.get(key, ()) if other in reached}
            fresh = joint.union(self.uses.get(key, ())) - reached
            reached |= fresh
            pending += fresh
        return reached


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
