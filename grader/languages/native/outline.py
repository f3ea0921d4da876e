"""This outlines C and C++."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from tree_sitter import Node

from grader.analysis.structure.outline import (
    CONSTRUCTS,
    TOP,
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
from grader.languages.braces.syntax import declarators, declares_function

_RECORDS = ("struct_specifier", "class_specifier", "union_specifier")
_NOT_CODE = re.compile(r'"(?:[^"\\]|\\.)*"?|//.*')
_MACRO_CONSTRUCTS = {
    "break": "break",
    "for": "for loop",
    "goto": "goto",
    "if": "if",
    "switch": "switch",
    "while": "while loop",
}


def _same_header(name: str, banned: str) -> bool:
    """Tell whether headers are one: `<cmath>` is `<math.h>`, but `<string>` is not `<string.h>`."""
    return name == banned or any(
        one == f"c{other.removesuffix('.h')}" and other.endswith(".h")
        for one, other in ((name, banned), (banned, name))
    )


class CReader(Reader):
    conventions = Conventions("struct", same_header=_same_header)
    dotted: ClassVar = {
        "field_expression": ("argument", "field"),
        "qualified_identifier": ("scope", "name"),
    }
    constructs: ClassVar = CONSTRUCTS | {
        "for_range_loop": "for loop",
        "goto_statement": "goto",
        "switch_statement": "switch",
    }
    handlers: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(_RECORDS, "record"),
        "alias_declaration": "alias",
        "call_expression": "call",
        "cast_expression": "cast",
        "declaration": "declaration",
        "field_declaration": "field",
        "field_identifier": "name",
        "function_definition": "function",
        "identifier": "name",
        "namespace_alias_definition": "namespace_alias",
        "namespace_identifier": "type_name",
        "preproc_def": "macro",
        "preproc_function_def": "macro",
        "preproc_if": "conditional",
        "preproc_include": "include",
        "sizeof_expression": "skip",
        "type_definition": "typedef",
        "type_identifier": "type_name",
        "using_declaration": "using",
    }

    def include(self, node: Node, scope: Scope) -> Work:
        header = self.text(node.child_by_field_name("path")).strip('<>" ')
        self.outline.imports.append((header, self.frame(node, scope)))
        return ()

    def conditional(self, node: Node, scope: Scope) -> Work:
        if self.text(node.child_by_field_name("condition")) == "0":
            return [(node.child_by_field_name("alternative"), scope)]
        return self.descend(node, scope)

    def macro(self, node: Node, scope: Scope) -> Work:
        """Read a macro's body, which the grammar leaves as text."""
        name = self.text(node.child_by_field_name("name"))
        body = _NOT_CODE.sub("", self.text(node.child_by_field_name("value"), 10_000))
        body = re.sub(r"while\s*\(\s*(0|false)\s*\)", "", body)  # the usual wrapper is no loop
        for word, bracket in re.findall(r"(\w+)\s*(\()?", body):
            for key in (name, type_key(name)):
                self.outline.uses[key].update((word, type_key(word)))
            for construct in _MACRO_CONSTRUCTS.get(word, "").split():
                self.note(construct, node, scope)
            if bracket:
                self.outline.calls.append(Call((word,), self.frame(node, scope), None, 0))
        if re.fullmatch(r"[\w:]+", body.strip()):
            self.outline.aliases[name] = tuple(body.strip().split("::"))
        return ()

    def using(self, node: Node, scope: Scope) -> Work:
        for target in parts(node)[:1]:
            path = self.path(target)
            if any(child.type == "namespace" for child in node.children):
                self.outline.opened.add(path)
            else:
                self.outline.aliases[path[-1]] = path
        return ()

    def namespace_alias(self, node: Node, scope: Scope) -> Work:
        name, target = self.text(node.child_by_field_name("name")), self.text(parts(node)[-1])
        self.outline.aliases[name] = tuple(target.split("::"))
        return ()

    def record(self, node: Node, scope: Scope, typedef: str = "") -> Work:
        body, tag = map(node.child_by_field_name, ("body", "name"))
        if body is None:
            # `struct card;` on its own only announces the name.
            announced = self.code.data[node.end_byte : node.end_byte + 20].lstrip()[:1] == b";"
            return () if announced else [(tag, scope)]
        bases = [
            self.path(base)[-1]
            for clause in parts(node)
            if clause.type == "base_class_clause"
            for base in parts(clause)
            if base.type != "access_specifier"
        ]
        return [(body, self.add_type(self.text(tag) or typedef, node, scope, bases))]

    def typedef(self, node: Node, scope: Scope) -> Work:
        kind = node.child_by_field_name("type")
        declared = node.children_by_field_name("declarator")
        names = [self.text(declarators(each)[-1]) for each in declared]
        # A struct with no tag goes by the first name that it is given.
        untagged = "" if self._type_name(kind) or not names else names[0]
        for name, declarator in zip(names, declared, strict=True):
            if name != untagged:
                self._add_typedef(name, untagged + self._type_of(kind, declarator))
        return self._define(kind, scope, untagged)

    def alias(self, node: Node, scope: Scope) -> Work:
        described = node.child_by_field_name("type")
        kind = described.child_by_field_name("type") if described else None
        name = self.text(node.child_by_field_name("name"))
        meaning = self._type_name(kind) if _has_body(kind) else self.text(described)
        self._add_typedef(name, meaning)
        return self._define(kind, scope, name)

    def function(self, node: Node, scope: Scope) -> Work:
        *classes, name = self.code.function_name(node).split("::")
        owner = classes[-1] if classes else scope.type.name if scope.type else ""
        layers = declarators(node.child_by_field_name("declarator"))
        listed = [each for each in layers if each.type == "function_declarator"]
        parameters = parts(listed[-1].child_by_field_name("parameters")) if listed else []
        typed = {self._declared_name(each): each for each in parameters}
        kinds = {
            key: self._type_of(*map(each.child_by_field_name, ("type", "declarator")))
            for key, each in typed.items()
            if key
        }
        function = Function(name, owner.partition("<")[0], kinds, self.frame(node, scope))
        operator = re.match(r"operator\b", name) is not None
        special = operator or name.lstrip("~") == function.owner
        inner = self.add_function(function, scope, implicit=special and bool(owner))
        for word in re.findall(r"\w+", " ".join(kinds.values())) if operator else ():
            self.outline.uses[type_key(word)].add(function.full_name)
        work: list[tuple[Node | None, Scope]]
        work = [(each, inner) for each in parts(node) if each not in layers[:1]]
        for key, each in typed.items():
            self.outline.holders.add((key, kinds.get(key, "").rstrip("*")))
            work.append((each.child_by_field_name("type"), self._variable(key, inner)))
        return work

    def declaration(self, node: Node, scope: Scope) -> Work:
        """Note a variable. It brings its type into use only when it is itself mentioned."""
        kind = node.child_by_field_name("type")
        work = list(self._define(kind, scope))
        names = self._type_words(kind)
        for declarator in node.children_by_field_name("declarator"):
            # Within a function, `card c(rank, suit);` parses as a prototype, but is a variable.
            if declares_function(declarator) and not scope.function:
                continue
            layers = declarators(declarator)
            variable = self._variable(self.text(layers[-1]), scope)
            self.use(variable, *map(type_key, names))
            self.outline.holders.add((self.text(layers[-1]), self._type_name(kind)))
            self.use(scope, *map(making_key, names))
            if not scope.function and not self._is_constant(node):
                self.note("global", node, scope)
            for layer in layers:
                work += self._initialiser(layer, variable, scope)
        return work

    def field(self, node: Node, scope: Scope) -> Work:
        kind = node.child_by_field_name("type")
        work = list(self._define(kind, scope))
        for declarator in node.children_by_field_name("declarator"):
            if scope.type and not declares_function(declarator):
                name = self.text(declarators(declarator)[-1])
                scope.type.fields[name] = self._type_of(kind, declarator)
                self.use(scope, *map(type_key, self._type_words(kind)))
        return [*work, (node.child_by_field_name("default_value"), scope)]

    def call(self, node: Node, scope: Scope) -> Work:
        callee = node.child_by_field_name("function")
        self.add_call(callee, scope, node.child_by_field_name("arguments"))
        if callee is not None:
            self.use(scope, type_key(self.path(callee)[-1]))  # it may be a constructor
        return self.descend(node, scope)

    def cast(self, node: Node, scope: Scope) -> Work:
        value = node.child_by_field_name("value")
        discarded = self.text(node.child_by_field_name("type")) == "void"
        if discarded and value is not None and value.type == "identifier":
            return ()  # `(void)unused;` only hushes the compiler
        return self.descend(node, scope)

    def _initialiser(self, layer: Node, variable: Scope, scope: Scope) -> Work:
        value = layer.child_by_field_name("value")
        if value is not None and value.type in ("identifier", "qualified_identifier"):
            self.add_call(value, scope, None)
        for word in re.findall(r"\w+", self.text(layer.child_by_field_name("parameters"))):
            self.use(scope, word, self.variable_key(word, scope))
        return [(value, scope), (layer.child_by_field_name("size"), variable)]

    def _variable(self, name: str, scope: Scope) -> Scope:
        self.outline.variables.add((name, scope.function.name if scope.function else TOP))
        return replace(scope, user=self.variable_key(name, scope))

    def _define(self, kind: Node | None, scope: Scope, typedef: str = "") -> Work:
        if kind is None or kind.type not in _RECORDS or not _has_body(kind):
            return ()
        return self.record(kind, scope, typedef)

    def _add_typedef(self, name: str, meaning: str) -> None:
        if meaning != name and meaning:
            self.outline.typedefs[name] = meaning
            self.outline.uses[type_key(name)].update(map(type_key, re.findall(r"\w+", meaning)))

    def _declared_name(self, parameter: Node) -> str:
        layers = declarators(parameter.child_by_field_name("declarator"))
        return self.text(layers[-1]) if layers and layers[-1].type == "identifier" else ""

    def _type_name(self, kind: Node | None) -> str:
        if kind is not None and (kind.type in _RECORDS or kind.type == "enum_specifier"):
            return self.text(kind.child_by_field_name("name"))
        return self.text(kind)

    def _type_words(self, kind: Node | None) -> list[str]:
        return re.findall(r"\w+", self._type_name(kind))

    def _type_of(self, kind: Node | None, declarator: Node | None) -> str:
        marks = {"pointer_declarator": "*", "array_declarator": "[]"}
        layers = declarators(declarator)[:10]
        return self._type_name(kind) + "".join(marks.get(each.type, "") for each in layers)

    def _is_constant(self, declaration: Node) -> bool:
        words = {self.text(each, 10) for each in declaration.named_children[:8]}
        return not words.isdisjoint(("const", "constexpr", "extern"))


class CppReader(CReader):
    conventions = replace(CReader.conventions, overloads=True)


def _has_body(kind: Node | None) -> bool:
    return kind is not None and kind.child_by_field_name("body") is not None
