"""Python's statements, for comparing programs."""

from __future__ import annotations

from collections.abc import Callable

from tree_sitter import Node

from grader.analysis.shapes import Loop, Shapes, Tokens, names
from grader.analysis.syntax import parts


def _while(loop: Node, tokens: Callable[[Node | None], Tokens]) -> Loop:
    return Loop(tokens(loop.child_by_field_name("condition")))


def _for(loop: Node, tokens: Callable[[Node | None], Tokens]) -> Loop:
    element, source = tokens(loop.child_by_field_name("left")), loop.child_by_field_name("right")
    whole = tokens(source)
    arguments = parts(source.child_by_field_name("arguments")) if source else []
    if whole[:2] == ["$range", "("] and 1 <= len(arguments) <= 3:
        bounds = [tokens(each) for each in arguments]
        if len(bounds) == 1:
            bounds.insert(0, ["0"])
        start, stop, step = [*bounds, ["1"]][:3]
        is_down = step[:1] == ["-"]
        return Loop(
            [*stop, "<", *element] if is_down else [*element, "<", *stop],
            before=[[*element, "=", *start]],
            last=[[*element, "-=", *step[1:]] if is_down else [*element, "+=", *step]],
        )
    index = f"$ {loop.start_byte}"
    return Loop(
        [index, "<", "$len", "(", *whole, ")"],
        before=[[index, "=", "0"]],
        first=[[*element, "=", *whole, "[", index, "]"]],
        last=[[index, "+=", "1"]],
    )


SHAPES = Shapes(
    names=frozenset({"identifier"}),
    blocks=frozenset({"module", "block", "decorated_definition"}),
    compounds=frozenset(
        "function_definition class_definition if_statement elif_clause else_clause try_statement "
        "except_clause finally_clause with_statement match_statement case_clause".split()
    ),
    classes=frozenset({"class_definition"}),
    statement_endings=("_statement",),
    ignored=frozenset(
        "import_statement import_from_statement future_import_statement pass_statement "
        "global_statement line_continuation".split()
    ),
    brackets=frozenset({"parenthesized_expression"}),
    binaries=frozenset({"binary_operator", "comparison_operator", "boolean_operator"}),
    interpolation="interpolation",
    spellings={"True": "true", "False": "false"},
    loops={"while_statement": _while, "for_statement": _for},
    callbacks=r"__\w+__|run|setUp|test\w*",
    namespaces=names("math"),
    readers=names("input readline"),
    writers=names("print write"),
)
