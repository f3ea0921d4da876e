"""What the style guide means in Java."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from grader.analysis.syntax import Code, parts
from grader.languages.braces.style import BraceGuide


class JavaGuide(BraceGuide):
    constant_word = "final"

    def prototypes(self, code: Code) -> list[Node]:
        return [f for f in code.find("method_declaration") if not f.child_by_field_name("body")]

    def global_variables(self, code: Code) -> Iterator[Node]:
        for field in code.find("field_declaration"):
            modifiers = {
                word.type
                for part in parts(field)
                if part.type == "modifiers"
                for word in part.children
            }
            if "static" in modifiers and "final" not in modifiers and not field.has_error:
                yield from (
                    parts(each)[0]
                    for each in field.children_by_field_name("declarator")
                    if parts(each)
                )


GUIDE = JavaGuide()
