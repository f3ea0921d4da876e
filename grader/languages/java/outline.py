"""This outlines Java."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from tree_sitter import Node

from grader.analysis.structure.outline import (
    CONSTRUCTS,
    Call,
    Conventions,
    Function,
    Reader,
    Scope,
    Work,
    making_key,
    type_key,
)
from grader.analysis.syntax import parts

_CLASSES = ("class_declaration", "record_declaration", "interface_declaration", "enum_declaration")
# The library calls these without the program naming them.
_CALLED_FOR_US = frozenset({"toString", "equals", "hashCode", "compareTo", "compare", "run"})


class JavaReader(Reader):
    conventions = Conventions(overloads=True, always_open=("java", "lang"))
    dotted: ClassVar = {
        "field_access": ("object", "field"),
        "method_invocation": ("object", "name"),
    }
    constructs: ClassVar = CONSTRUCTS | {
        "enhanced_for_statement": "for loop",
        "switch_expression": "switch",
        "ternary_expression": "ternary",
        "try_with_resources_statement": "try",
    }
    handlers: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(_CLASSES, "class_"),
        "compact_constructor_declaration": "function",
        "constructor_declaration": "function",
        "field_declaration": "field",
        "identifier": "name",
        "import_declaration": "import_",
        "local_variable_declaration": "declaration",
        "method_declaration": "function",
        "method_invocation": "call",
        "method_reference": "reference",
        "object_creation_expression": "creation",
        "scoped_type_identifier": "full_type_name",
        "type_identifier": "type_name",
    }

    def name(self, node: Node, scope: Scope) -> Work:
        self.type_name(node, scope)  # as in `Card.random()`
        return super().name(node, scope)

    def full_type_name(self, node: Node, scope: Scope) -> Work:
        """Note a name such as `java.util.ArrayList`, which does the work of an import."""
        self.outline.imports.append((self.text(node), self.frame(node, scope)))
        return self.descend(node, scope)

    def import_(self, node: Node, scope: Scope) -> Work:
        for imported in parts(node)[:1]:
            path = tuple("".join(self.text(imported).split()).split("."))
            self.outline.imports.append((".".join(path), self.frame(node, scope)))
            if any(child.type == "asterisk" for child in node.children):
                self.outline.opened.add(path)
            else:
                self.outline.aliases[path[-1]] = path
        return ()

    def class_(self, node: Node, scope: Scope) -> Work:
        bases = [
            word
            for each in parts(node)
            if each.type in ("superclass", "super_interfaces")
            for word in re.findall(r"\w+", self.text(each).partition("<")[0])[1:]
        ]
        inner = self.add_type(self.text(node.child_by_field_name("name")), node, scope, bases)
        for name, kind in self._parameters(node).items():
            self._add_field(name, kind, inner)
        return [(node.child_by_field_name("body"), inner)]

    def function(self, node: Node, scope: Scope) -> Work:
        name = self.text(node.child_by_field_name("name"))
        owner = scope.type.name if scope.type else ""
        parameters = self._parameters(node)
        function = Function(name, owner, parameters, self.frame(node, scope))
        inner = self.add_function(function, scope, implicit=name in {owner, *_CALLED_FOR_US})
        self.use(inner, f"statics of {owner}")
        if scope.function is not None:  # a method of an anonymous class
            self.use(scope, function.full_name)
        for parameter, kind in parameters.items():
            self._declare(parameter, kind, inner)
        return [(node.child_by_field_name(part), inner) for part in ("type", "body")]

    def field(self, node: Node, scope: Scope) -> Work:
        modifiers = {
            word.type for part in parts(node) if part.type == "modifiers" for word in part.children
        }
        if "static" in modifiers and "final" not in modifiers:
            self.note("global", node, scope)
        if "static" in modifiers and scope.type:
            return self.declaration(node, replace(scope, user=f"statics of {scope.type.name}"))
        kind = self.text(node.child_by_field_name("type"))
        declared = node.children_by_field_name("declarator")
        for each in declared:
            name, brackets = map(self.text, map(each.child_by_field_name, ("name", "dimensions")))
            self._add_field(name, kind + brackets, scope)
        return [(each.child_by_field_name("value"), scope) for each in declared]

    def declaration(self, node: Node, scope: Scope) -> Work:
        kind = self.text(node.child_by_field_name("type"))
        work: list[tuple[Node | None, Scope]] = []
        for each in node.children_by_field_name("declarator"):
            variable = self._declare(self.text(each.child_by_field_name("name")), kind, scope)
            value = each.child_by_field_name("value")
            if value is None or value.type != "object_creation_expression":
                work.append((value, scope))
                continue
            # `Card card = new Card(...)` uses Card only if `card` is mentioned again.
            made = value.child_by_field_name("type")
            self.use(scope, making_key(self.text(made)))
            work += [
                (part, variable if part == made else scope)
                for part, _ in self.creation(value, scope)
            ]
        return work

    def call(self, node: Node, scope: Scope) -> Work:
        self.add_call(node, scope, node.child_by_field_name("arguments"))
        return self.descend(node, scope)

    def creation(self, node: Node, scope: Scope) -> Work:
        self._add_written_call(self.text(node.child_by_field_name("type")), node, scope)
        return self.descend(node, scope)

    def reference(self, node: Node, scope: Scope) -> Work:
        self._add_written_call(self.text(node), node, scope)
        return self.descend(node, scope)

    def _add_written_call(self, written: str, node: Node, scope: Scope) -> None:
        if path := tuple(re.findall(r"\w+", written.partition("<")[0])):
            self.outline.calls.append(Call(path, self.frame(node, scope), None, 0))

    def _parameters(self, node: Node) -> dict[str, str]:
        found = {}
        for each in parts(node.child_by_field_name("parameters")):
            if each.type == "spread_parameter":
                *_, kind, name = ["", *map(self.text, parts(each))]
                found[name] = f"{kind}[]"
            else:
                fields = map(each.child_by_field_name, ("type", "name", "dimensions"))
                kind, name, brackets = map(self.text, fields)
                found[name] = kind + brackets
        return found

    def _declare(self, name: str, kind: str, scope: Scope) -> Scope:
        variable = replace(scope, user=self.variable_key(name, scope))
        self.outline.holders.add((name, kind))
        self.use(variable, *map(type_key, re.findall(r"\w+", kind)))
        return variable

    def _add_field(self, name: str, kind: str, scope: Scope) -> None:
        if scope.type is not None:
            scope.type.fields[name] = kind
            self.use(scope, *map(type_key, re.findall(r"\w+", kind)))
