"""What kind of statement a program stopped in, read from its syntax tree."""

from __future__ import annotations

from tree_sitter import Node

from grader.analysis.syntax import Code, first_row, last_row, parts, read
from grader.core.model import Files, Frame
from grader.languages.python.syntax import SYNTAX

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
