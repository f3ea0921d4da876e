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


@dataclass(frozen=True, eq=False)
class Shapes:
    """The sets hold types of node."""

    names: frozenset[str] = frozenset()
    blocks: frozenset[str] = frozenset()  # only hold statements
    compounds: frozenset[str] = frozenset()  # have a header, and hold statements
    statement_endings: tuple[str, ...] = ()  # of the types of all other statements
    ignored: frozenset[str] = frozenset()  # imports and the like
    declarations: frozenset[str] = frozenset()  # with a `declarator` field for each variable
    brackets: frozenset[str] = frozenset()  # around one expression
    binaries: frozenset[str] = frozenset()
    sequences: frozenset[str] = frozenset()  # statements joined by commas
    interpolation: str = ""  # code within a string
    library: frozenset[str] = frozenset()  # functions that `loops` call, as tokens
    spellings: Mapping[str, str] = field(default_factory=dict)  # to a token that means the same
    # By type of node. The second argument gives a node's tokens.
    loops: Mapping[str, Callable[[Node, Callable[[Node | None], Tokens]], Loop]] = field(
        default_factory=dict
    )
