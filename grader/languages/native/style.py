"""What the style guide means in C and C++."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from grader.analysis.syntax import Code
from grader.languages.braces.blocks import braces_balance, items
from grader.languages.braces.style import BraceGuide
from grader.languages.braces.syntax import declarators, declares_function

_NOT_MUTABLE = frozenset({"const", "constexpr", "extern"})


class NativeGuide(BraceGuide):
    rules = (*BraceGuide.rules, "goto")
    constant_word = "const"

    def functions(self, code: Code) -> list[Node]:
        """The grammars take a macro with a block, such as `FOREACH(x) {`, for a definition too."""
        return [each for each in super().functions(code) if _has_parameters(each)]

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
