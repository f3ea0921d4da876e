"""The nodes of Python's grammar, and the text that it must be spared."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from tree_sitter import Node

from grader.analysis.syntax import Code, Syntax, parts, read
from grader.core.model import Source
from grader.languages.python.shapes import SHAPES

_MOST_MARGINS = 300  # the grammar overruns a buffer at about 380 open blocks
_MARGIN = re.compile(rb"^(?:[ \t\f]|\\\n)+", re.MULTILINE)
_COMMENTS_KEPT = 10  # at each end of a run


def imported_words(source: Source, *, members: bool = True) -> set[str]:
    """`members` are what follows `from module import`."""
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
    """A line with triple quotes might be the end of a string instead."""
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
    """Strings that stand alone as statements."""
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
    shapes=SHAPES,
)
