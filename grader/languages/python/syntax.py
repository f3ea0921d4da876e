"""This names the nodes and statements of Python's grammar, and the text that it must be spared."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from tree_sitter import Node

from grader.analysis.syntax import (
    Code,
    Loop,
    Shapes,
    Syntax,
    Tokens,
    first_row,
    last_row,
    names,
    parts,
    read,
)
from grader.core.model import Files, Frame, Source

_MOST_MARGINS = 300  # the grammar overruns a buffer at about 380 open blocks
_MARGIN = re.compile(rb"^(?:[ \t\f]|\\\n)+", re.MULTILINE)
_COMMENTS_KEPT = 10  # at each end of a run


def imported_words(source: Source, *, members: bool = True) -> set[str]:
    """List the words of a file's imports. `members` are what follows `from module import`."""
    code = read(SYNTAX, source.text)
    imports = code.find("import_statement", "import_from_statement")
    if not members:
        imports = [each.child_by_field_name("module_name") or each for each in imports]
    return {word for each in imports for word in re.findall(r"\w+", code.text_of(each, 2000))}


def _thin_out(data: bytes) -> bytes:
    """Blank the middle of each long run of comments, keeping every offset.

    At each comment, the lexer reads ahead over all those that follow.
    """
    if data.count(b"#") <= 2 * _COMMENTS_KEPT:
        return data
    lines = data.split(b"\n")
    filled = [row for row, line in enumerate(lines) if line.strip()]
    for is_comment, rows in groupby(filled, key=lambda row: _is_plain_comment(lines[row])):
        for row in list(rows)[_COMMENTS_KEPT:-_COMMENTS_KEPT] if is_comment else ():
            lines[row] = b" " * len(lines[row])
    return b"\n".join(lines)


def _is_plain_comment(line: bytes) -> bool:
    """Tell whether a line is a comment. One with triple quotes might end a string instead."""
    return line.lstrip().startswith(b"#") and b'"""' not in line and b"'''" not in line


def _safe_length(data: bytes) -> int:
    margins = set()
    for found in _MARGIN.finditer(data):
        if data[found.end() : found.end() + 1] != b"\n":
            margins.add(found[0])
        if len(margins) > _MOST_MARGINS:
            return found.start()
    return len(data)


def _docstrings(code: Code) -> Iterator[Node]:
    """Find the strings that stand alone as statements."""
    return filter(_is_docstring, code.by_type.get("expression_statement", ()))


def _is_docstring(statement: Node) -> bool:
    if statement.named_child_count != 1:
        return False
    value = statement.named_children[0]
    strings = parts(value) if value.type == "concatenated_string" else [value]
    return all(
        each.type == "string" and all(part.type != "interpolation" for part in parts(each))
        for each in strings
    )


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


# How programs are compared.
_SHAPES = Shapes(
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

SYNTAX = Syntax(
    "tree_sitter_python",
    comment_sign="#",
    strings=("string",),
    numbers=("integer", "float"),
    functions=("function_definition",),
    operations=(
        *(f"{kind}_operator" for kind in ("comparison", "binary", "boolean", "not")),
        "augmented_assignment",
    ),
    calls=("call",),
    lookups=("attribute", "subscript"),
    branches=tuple(f"{kind}_statement" for kind in ("if", "for", "while", "match")),
    simple_statements=tuple(
        f"{k}_statement" for k in "expression break continue delete raise".split()
    ),
    empty_statement="pass",
    blocks_by_indent=True,
    docstrings=_docstrings,
    thin_out=_thin_out,
    safe_length=_safe_length,
    style=f"{__package__}.style:GUIDE",
    outline=f"{__package__}.outline:PythonReader",
    shapes=_SHAPES,
)


_DEFINING = ("import_statement", "import_from_statement", "class_definition", "function_definition")


def defines(place: Frame, files: Files) -> bool:
    """Say whether the line begins an import, a class or a function."""
    return any(first_row(node) == place.line - 1 for node in _code(place, files).find(*_DEFINING))


def assigns(place: Frame, files: Files) -> bool:
    return any(node.type == "assignment" for node in _expressions(place, _code(place, files)))


def only_pauses(place: Frame, files: Files) -> bool:
    """Say whether the line calls `input` and throws the answer away."""
    code = _code(place, files)
    called = [node.child_by_field_name("function") for node in _expressions(place, code)]
    return [code.text_of(each) for each in called] == ["input"]


def _code(place: Frame, files: Files) -> Code:
    return read(SYNTAX, files.get(place.file, b"").decode(errors="replace"))


def _expressions(place: Frame, code: Code) -> list[Node]:
    """Give the expressions and assignments that stand by themselves on the line."""
    statements = code.find("expression_statement")
    here = [each for each in statements if first_row(each) < place.line <= last_row(each) + 1]
    return [part for each in here for part in parts(each)]
