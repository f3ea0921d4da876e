"""This says what the style guide means in C and C++."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import ClassVar

from tree_sitter import Node

from grader.analysis.style.guide import Binding
from grader.analysis.syntax import Code
from grader.languages.braces.blocks import braces_balance, items
from grader.languages.braces.style import BraceGuide, goto
from grader.languages.braces.syntax import declarators, declares_function

_NOT_MUTABLE = frozenset({"const", "constexpr", "extern"})

_CONTAINER = re.compile(r"(?:std::)?(?:string$|(?:vector|map|set|array|pair)<)")


class NativeGuide(BraceGuide):
    rules = (*BraceGuide.rules, goto)
    constant_word = "const"
    # Neither language has one custom, so only what no guide allows is a fault.
    cases: ClassVar = {
        "functions": ("snake_case", "camelCase", "PascalCase"),
        "variables": ("snake_case", "camelCase"),
        "classes": ("PascalCase", "snake_case"),
        "constants": ("UPPER_CASE", "snake_case", "camelCase"),
    }

    def bindings(self, code: Code) -> Iterator[Binding]:
        for node in code.find("class_specifier", "struct_specifier"):
            if node.child_by_field_name("body"):
                yield from (Binding("classes", n) for n in node.children_by_field_name("name"))
        for node in self.functions(code):
            name = code.syntax.name_of(node)
            if name and node.child_by_field_name("type"):  # a constructor has none
                yield Binding("functions", name.child_by_field_name("name") or name)
        constants = set(self.constant_definitions(code))
        for node in code.find(
            "declaration", "field_declaration", "parameter_declaration", "for_range_loop"
        ):
            in_loop = node.type == "for_range_loop" or code.parent(node).type == "for_statement"
            for declarator in node.children_by_field_name("declarator"):
                layers = declarators(declarator)
                if not declares_function(declarator) and layers[-1].type.endswith("identifier"):
                    is_data = _only_holds_data(code, node)
                    yield Binding(
                        "constants" if node in constants else "variables",
                        layers[-1],
                        is_data,
                        in_loop,
                    )

    def constant_definitions(self, code: Code) -> Iterator[Node]:
        yield from code.find("enumerator", "preproc_def", "preproc_function_def", "preproc_call")
        for node in code.find("preproc_if", "preproc_elif"):
            yield from node.children_by_field_name("condition")
        for node in code.find("declaration", "field_declaration"):
            if any(code.text_of(each, 10) in _NOT_MUTABLE for each in node.named_children[:8]):
                yield node

    def functions(self, code: Code) -> list[Node]:
        # The grammars take a macro with a block, such as `FOREACH(x) {`, for a definition too.
        return [
            each
            for each in super().functions(code)
            if _has_parameters(each) and not _is_macro(code, each)
        ]

    def prototypes(self, code: Code) -> list[Node]:
        found = code.find("declaration", "field_declaration")
        return [each for each in found if declares_function(each.child_by_field_name("declarator"))]

    def global_variables(self, code: Code) -> Iterator[Node]:
        if code.root.is_error:
            return
        balanced = braces_balance(code)
        for scope in [code.root, *code.find("declaration_list")]:
            for member in items(code, scope):
                if member.is_error or (member.has_error and not balanced):
                    break  # what follows may have spilled out of a function
                if member.type == "declaration" and not member.has_error:
                    if not balanced and member.start_point[1]:
                        break
                    yield from _variables(code, member)


def _only_holds_data(code: Code, declaration: Node) -> bool:
    """Tell plain data from an object that may be there only to be made, as a lock is."""
    kind = declaration.child_by_field_name("type")
    if (
        declaration.type != "declaration"
        or kind is None
        or code.parent(declaration).type == "condition_clause"
    ):
        return False
    head = code.data[declaration.start_byte : kind.start_byte]
    return not re.search(rb"unused|volatile|extern", head) and (
        kind.type in ("primitive_type", "sized_type_specifier", "struct_specifier")
        or bool(_CONTAINER.match(code.text_of(kind, 40)))
    )


def _is_macro(code: Code, function: Node) -> bool:
    """Tell a macro by its place among statements, where a real function would have a type."""
    holder = code.parent(function).type
    return holder.endswith("_statement") and not function.child_by_field_name("type")


def _has_parameters(function: Node) -> bool:
    layers = declarators(function.child_by_field_name("declarator"))
    return any(layer.type in ("function_declarator", "operator_cast") for layer in layers)


def _variables(code: Code, declaration: Node) -> Iterator[Node]:
    for declarator in declaration.children_by_field_name("declarator"):
        layers = declarators(declarator)
        words = {
            code.text_of(part)
            for holder in (*layers, declaration)
            for part in holder.named_children[:8]
            if part.type in ("type_qualifier", "storage_class_specifier")
        }
        if not words & _NOT_MUTABLE and not declares_function(declarator):
            yield layers[-1]


GUIDE = NativeGuide()
