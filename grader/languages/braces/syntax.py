"""The nodes that the grammars of C, C++ and Java have."""

from __future__ import annotations

import re
from itertools import islice

from tree_sitter import Node

from grader.analysis.syntax import Syntax, parts
from grader.languages.braces.shapes import SHAPES

# Each `<` may or may not open a template, and the parser's memory grows with the square of them.
_ANGLE_BRACKETS = 2000
_ANGLE_BRACKET = re.compile(rb"(?<!<)<(?![<=])")
_WRAPPED_DECLARATORS = ("reference_declarator", "parenthesized_declarator", "attributed_declarator")


def brace_syntax(grammar: str, style: str, outline: str) -> Syntax:
    return Syntax(
        grammar,
        comment_sign="//",
        strings=("string_literal", "raw_string_literal", "char_literal", "character_literal"),
        numbers=(
            *("number_literal", "preproc_arg"),
            *("decimal_integer_literal", "decimal_floating_point_literal"),
        ),
        functions=(
            *("function_definition", "method_declaration"),
            *("constructor_declaration", "compact_constructor_declaration"),
        ),
        operations=tuple(f"{k}_expression" for k in ("binary", "unary", "update", "assignment")),
        calls=("call_expression", "method_invocation", "object_creation_expression"),
        lookups=("field_expression", "field_access", "subscript_expression", "array_access"),
        branches=(
            *(f"{kind}_statement" for kind in "if for enhanced_for while do switch".split()),
            *("for_range_loop", "switch_expression"),
        ),
        simple_statements=tuple(
            f"{k}_statement" for k in "expression break continue throw".split()
        ),
        name_of=_name_of,
        safe_length=_safe_length,
        style=style,
        outline=outline,
        shapes=SHAPES,
    )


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


def _name_of(function: Node) -> Node | None:
    layers = declarators(function.child_by_field_name("declarator"))
    return layers[-1] if layers else function.child_by_field_name("name")


def _safe_length(data: bytes) -> int:
    excess = next(islice(_ANGLE_BRACKET.finditer(data), _ANGLE_BRACKETS, None), None)
    return excess.start() if excess else len(data)
