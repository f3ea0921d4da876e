"""What a program defines, calls and imports, in the same terms for every language."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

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
    """Where languages differ in what a structure rule means."""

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
