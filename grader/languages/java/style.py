"""This says what the style guide means in Java."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from tree_sitter import Node

from grader.analysis.style.guide import Binding
from grader.analysis.syntax import Code, parts
from grader.languages.braces.style import BraceGuide


class JavaGuide(BraceGuide):
    constant_word = "final"
    cases: ClassVar = {
        "functions": ("camelCase",),
        "variables": ("camelCase",),
        "classes": ("PascalCase",),
        "constants": ("UPPER_CASE", "camelCase"),
    }

    def bindings(self, code: Code) -> Iterator[Binding]:
        for node in code.find(
            *(f"{k}_declaration" for k in ("class", "interface", "enum", "record"))
        ):
            yield from (Binding("classes", name) for name in node.children_by_field_name("name"))
        for node in code.find("method_declaration"):
            if "@Override" not in code.text_of(node, 20):
                yield from (Binding("functions", n) for n in node.children_by_field_name("name"))
        constants = set(self.constant_definitions(code))
        for node in code.find("variable_declarator", "formal_parameter", "enhanced_for_statement"):
            holder = code.parent(node)
            in_loop = (
                node.type == "enhanced_for_statement" or code.parent(holder).type == "for_statement"
            )
            is_local = holder.type == "local_variable_declaration"
            for name in node.children_by_field_name("name"):
                yield Binding(
                    "constants" if holder in constants else "variables", name, is_local, in_loop
                )

    def constant_definitions(self, code: Code) -> Iterator[Node]:
        yield from code.find("constant_declaration", "enum_constant", "annotation")
        found = code.find("field_declaration", "local_variable_declaration")
        yield from (each for each in found if "final" in _modifiers(each))

    def prototypes(self, code: Code) -> list[Node]:
        return [f for f in code.find("method_declaration") if not f.child_by_field_name("body")]

    def global_variables(self, code: Code) -> Iterator[Node]:
        for field in code.find("field_declaration"):
            modifiers = _modifiers(field)
            if "static" in modifiers and "final" not in modifiers and not field.has_error:
                yield from (
                    parts(each)[0]
                    for each in field.children_by_field_name("declarator")
                    if parts(each)
                )


def _modifiers(node: Node) -> set[str]:
    return {word.type for part in parts(node) if part.type == "modifiers" for word in part.children}


GUIDE = JavaGuide()
