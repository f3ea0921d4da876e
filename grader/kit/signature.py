"""These are a lab's entry points, declared once for every language."""

from __future__ import annotations

import ast
import functools
import re
from dataclasses import dataclass

SCALARS = ("int", "long", "float", "bool", "str")
MAX_LENGTH = 500
_FORM = re.compile(r"(?:([A-Za-z_]\w*)\.)?([A-Za-z_]\w*)\s*(\(.*)?", re.DOTALL)
_EXAMPLE = "write it like `Shop.total(prices: list[float]) -> float`"


@dataclass(frozen=True)
class ValueType:
    scalar: str
    depth: int = 0  # how many lists lie around the scalar


@dataclass(frozen=True)
class Signature:
    """This is an entry point.

    `Owner.name(...)` is a method; `Name(...)` with no result type is a constructor.
    """

    owner: str
    name: str
    parameters: tuple[tuple[str, ValueType], ...] | None = None  # None: a bare name, for Python
    returns: ValueType | None = None
    is_constructor: bool = False

    @property
    def dotted(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


@functools.lru_cache(maxsize=256)
def parse_signature(text: str) -> Signature:
    form = _FORM.fullmatch(text.strip()) if len(text) <= MAX_LENGTH else None
    if form is None:
        raise ValueError(f"is not a signature; {_EXAMPLE}")
    owner, name, rest = form[1] or "", form[2], form[3]
    if rest is None:
        return Signature(owner, name)
    try:
        (function,) = ast.parse(f"def f{rest}: pass").body
    except (SyntaxError, ValueError, MemoryError):
        raise ValueError(f"is not a signature; {_EXAMPLE}") from None
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    if given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs or given.defaults:
        raise ValueError(f"may only have plain parameters; {_EXAMPLE}")
    parameters = tuple(
        (arg.arg, _value_type(arg.annotation)) for arg in given.args if arg.arg != "self"
    )
    if function.returns is None:
        if owner:
            raise ValueError("needs a result type, such as `-> int` or `-> None`")
        return Signature("", name, parameters, is_constructor=True)
    gives_nothing = ast.unparse(function.returns) == "None"
    return Signature(
        owner, name, parameters, None if gives_nothing else _value_type(function.returns)
    )


def _value_type(node: ast.expr | None) -> ValueType:
    depth = 0
    while isinstance(node, ast.Subscript) and ast.unparse(node.value) == "list":
        node, depth = node.slice, depth + 1
    if isinstance(node, ast.Name) and node.id in SCALARS:
        return ValueType(node.id, depth)
    raise ValueError(
        f"needs a type for each parameter and the result: {', '.join(SCALARS)}, or list[...] of "
        "these. A lab in Python alone may give just the name"
    )
