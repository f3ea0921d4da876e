"""This outlines Python."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import ClassVar

from tree_sitter import Node

from grader.analysis.structure.outline import (
    CONSTRUCTS,
    TOP,
    Conventions,
    Function,
    Reader,
    Scope,
    Work,
    making_key,
    type_key,
)
from grader.analysis.syntax import parts, walk

_TYPE_FACTORIES = ("namedtuple", "NamedTuple", "make_dataclass", "TypedDict")
_GROUPS = ("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern")
_NAMES = ("identifier", "attribute")


class PythonReader(Reader):
    conventions = Conventions(is_script=True)
    dotted: ClassVar = {"attribute": ("object", "attribute")}
    constructs: ClassVar = CONSTRUCTS | {
        **{f"{kind}_comprehension": "comprehension" for kind in ("dictionary", "list", "set")},
        "for_in_clause": "for loop",
        "generator_expression": "comprehension",
        "global_statement": "global",
        "lambda": "lambda",
        "match_statement": "switch",
    }
    handlers: ClassVar[Mapping[str, str]] = {
        "assignment": "assignment",
        "call": "call",
        "class_definition": "class_",
        "decorated_definition": "decorated",
        "for_in_clause": "loop",
        "for_statement": "loop",
        "function_definition": "function",
        "identifier": "name",
        "import_from_statement": "import_",
        "import_statement": "import_",
        "keyword_argument": "keyword",
        "lambda_parameters": "lambda_parameters",
        "type": "skip",  # an annotation makes nothing
    }

    def variable_key(self, name: str, scope: Scope) -> str:
        return name  # inner functions and `global` share variables between functions

    def name(self, node: Node, scope: Scope) -> Work:
        name = self.text(node)
        self.use(scope, name, type_key(name))
        return ()

    def keyword(self, node: Node, scope: Scope) -> Work:
        return [(node.child_by_field_name("value"), scope)]

    def lambda_parameters(self, node: Node, scope: Scope) -> Work:
        for parameter in parts(node):
            self._bind(self._parameter_name(parameter), scope)
        return self.descend(node, scope)

    def loop(self, node: Node, scope: Scope) -> Work:
        for target in _targets(node.child_by_field_name("left")):
            self._bind(self.text(target), scope)
        return self.descend(node, scope)

    def decorated(self, node: Node, scope: Scope) -> Work:
        definition = node.child_by_field_name("definition")
        if definition is not None and scope.type and not scope.function:
            name = self.text(definition.child_by_field_name("name"))
            if any(self.text(each).endswith("property") for each in parts(node)[:-1]):
                scope.type.fields[name] = ""
        return self.descend(node, scope)

    def class_(self, node: Node, scope: Scope) -> Work:
        bases = parts(node.child_by_field_name("superclasses"))
        names = [self.path(base)[-1] for base in bases if base.type in _NAMES]
        inner = self.add_type(self.text(node.child_by_field_name("name")), node, scope, names)
        for base in bases:
            self._take_factory_fields(base, inner)
        return [(node.child_by_field_name("body"), inner)]

    def function(self, node: Node, scope: Scope) -> Work:
        name = self.text(node.child_by_field_name("name"))
        owner = scope.type.name if scope.type and not scope.function else ""
        parameters = parts(node.child_by_field_name("parameters"))
        names = dict.fromkeys(filter(None, map(self._parameter_name, parameters)), "")
        function = Function(name, owner, names, self.frame(node, scope))
        special = bool(owner) and name.startswith("__") and name.endswith("__")
        inner = self.add_function(function, scope, implicit=special)
        for each in names:
            self._bind(each, inner)
        defaults = [(each.child_by_field_name("value"), inner) for each in parameters]
        return [*defaults, (node.child_by_field_name("body"), inner)]

    def call(self, node: Node, scope: Scope) -> Work:
        callee, arguments = map(node.child_by_field_name, ("function", "arguments"))
        self.add_call(callee, scope, arguments)
        if self.text(callee) in ("isinstance", "issubclass"):
            return [(each, scope) for each in parts(arguments)[:1]]
        for argument in parts(arguments):
            keyword = argument.type == "keyword_argument"
            value = argument.child_by_field_name("value") if keyword else argument
            if value is not None and value.type in _NAMES:
                self.add_call(value, scope, None)
        if callee is not None and self.path(callee)[-1] in ("__import__", "import_module"):
            for module in parts(arguments)[:1]:
                self.outline.imports.append(
                    (self.text(module).strip("'\""), self.frame(node, scope))
                )
        return self.descend(node, scope)

    def assignment(self, node: Node, scope: Scope) -> Work:
        left, right = map(node.child_by_field_name, ("left", "right"))
        targets = _targets(left)
        for target in targets:
            self._take_field(target, right, scope)
            self._bind(self.text(target), scope)
        work = [(each, scope) for each in targets if each.type != "identifier"]
        if right is None or left is None or left.type != "identifier":
            return [*work, (right, scope)]
        name = self.text(left)
        if right.type in _NAMES:
            self.add_call(right, scope, None)
        if self._is_factory(right):
            self._take_factory_fields(right, self.add_type(name, node, scope))
            return ()
        callee = right.child_by_field_name("function")
        if callee is None or callee.type != "identifier" or (scope.type and not scope.function):
            return [(right, scope)]
        # `card = Card(...)` uses Card only if this line is reached and `card` is read somewhere.
        made = self.text(callee)
        self.outline.holders.add((name, made))
        self.use(scope, made, making_key(made))
        self.outline.uses_if_both[name].append((scope.user, type_key(made)))
        self.outline.uses_if_both[scope.user].append((name, type_key(made)))
        return [each for each in self.call(right, scope) if each[0] != callee]

    def import_(self, node: Node, scope: Scope) -> Work:
        module = self.text(node.child_by_field_name("module_name")).lstrip(".")
        prefix = tuple(module.split(".")) if module else ()
        frame = self.frame(node, scope)
        if module:
            self.outline.imports.append((module, frame))
        if any(each.type == "wildcard_import" for each in parts(node)):
            self.outline.opened.add(prefix)
        for imported in node.children_by_field_name("name"):
            path = (
                *prefix,
                *self.text(imported.child_by_field_name("name") or imported).split("."),
            )
            self.outline.imports.append((".".join(path), frame))
            alias = self.text(imported.child_by_field_name("alias"))
            if alias or prefix:
                self.outline.aliases[alias or path[-1]] = path
            if alias:
                self.outline.uses[alias].update((path[-1], type_key(path[-1])))
        return ()

    def _bind(self, name: str, scope: Scope) -> None:
        if scope.function or not scope.type:
            self.outline.variables.add((name, scope.function.name if scope.function else TOP))

    def _parameter_name(self, parameter: Node) -> str:
        found = re.match(r"\**(\w+)", self.text(parameter))
        return found[1] if found else ""

    def _take_field(self, target: Node, value: Node | None, scope: Scope) -> None:
        if scope.type is None:
            return
        if scope.function is not None:
            path = self.path(target)
            if target.type == "attribute" and path[:-1] == tuple(scope.function.parameters)[:1]:
                scope.type.fields[path[-1]] = ""
        elif self.text(target) == "__slots__":
            scope.type.fields.update(dict.fromkeys(self._quoted_names(value), ""))
        elif target.type == "identifier":
            scope.type.fields[self.text(target)] = ""

    def _is_factory(self, node: Node) -> bool:
        callee = node.child_by_field_name("function")
        if callee is None:
            return False
        name = self.path(callee)[-1]
        return self.outline.aliases.get(name, (name,))[-1] in _TYPE_FACTORIES

    def _take_factory_fields(self, node: Node, scope: Scope) -> None:
        if scope.type is not None and self._is_factory(node):
            for listing in parts(node.child_by_field_name("arguments"))[1:2]:
                scope.type.fields.update(dict.fromkeys(self._quoted_names(listing), ""))

    def _quoted_names(self, node: Node | None) -> list[str]:
        strings = [each for each in walk(node) if each.type == "string_content"] if node else []
        return [name for each in strings for name in re.findall(r"\w+", self.text(each))]


def _targets(left: Node | None) -> list[Node]:
    found, pending = [], [left] if left else []
    while pending:
        node = pending.pop()
        if node.type in _GROUPS:
            pending += parts(node)[::-1]
        else:
            found.append(node)
    return found
