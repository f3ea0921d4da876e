"""What comparing programs needs to know of a grammar."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

NAME, STRING = "$", '"'  # a token that starts with one of these is a name, or a string's text
Tokens = list[str]


@dataclass(frozen=True)
class Loop:
    """Any loop, as the `while` loop that does the same."""

    condition: Tokens
    before: Sequence[Tokens] = ()
    first: Sequence[Tokens] = ()  # in each round
    last: Sequence[Tokens] = ()


def names(text: str) -> frozenset[str]:
    """Turn some words into the tokens of those names."""
    return frozenset(NAME + word for word in text.split())


@dataclass(frozen=True, eq=False)
class Shapes:
    """A language's statements, and the parts of its library that programs are built on."""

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
