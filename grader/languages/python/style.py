"""What the style guide means in Python."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import ClassVar

from tree_sitter import Node

from grader.analysis.style.guide import Binding, StyleGuide
from grader.analysis.style.indentation import Placement
from grader.analysis.syntax import Code, Syntax, parts
from grader.languages.python import lines, pep8

_MAKES_TYPE = re.compile(
    r"(?:\w+\.)?(?:namedtuple|make_dataclass|Named\w+|Type\w+|NewType|\w*Enum|type)\("
    r"|(?:\w+\.)?(?:list|dict|tuple|set|[A-Z][a-z]\w*)(?:\[|$| \|)"
)
_TRAILING_COMMENT = re.compile(r"""\s#[^"']*$""")
# Such as `area = width * height`, which explains as well as any sentence.
_FORMULA = re.compile(r"(\w+) ?=(?!.*\b\1\b)(?=.*[\w)] ?[-+*/^])[-+*/^\w.() ]+")
_LOOKS_LIKE_STATEMENT = re.compile(
    r"""(?:if|elif|else|for|while|try|except|finally|with|class|def)\b.*:
    | pass | break | continue
    | (?:return|raise|yield|del|global|assert|import)\b(?:\ [\w.]+|.*[-+*/%<>(\[=].*)?
    | from\ [\w.]+\ import\ .+
    | (?!O\()[\w.]+\(.*\)
    | [\w.]+(?:\[.*\])?(?:,\ ?[\w.]+)*\ ?[-+*/%]*=[^=].*
    """,
    re.VERBOSE,
)


class PythonGuide(StyleGuide):
    rules = (pep8.RULE,)
    function_comment = "a docstring, or a comment,"
    keywords = frozenset({*keyword.kwlist, "print"})
    cases: ClassVar = {
        "functions": ("snake_case",),
        "variables": ("snake_case",),
        "classes": ("PascalCase",),
        "constants": ("UPPER_CASE",),
    }
    tables = ("list", "tuple", "set", "dictionary", "decorator", "type")
    named_values = (
        "assignment",
        "keyword_argument",
        "default_parameter",
        "typed_default_parameter",
        "expression_list",
    )

    def placements(self, code: Code) -> Iterator[Placement]:
        return lines.placements(lines.statements(code))

    def statement_rows(self, code: Code) -> list[tuple[int, int]]:
        return [(each.row, each.last_row) for each in lines.statements(code)]

    def is_code(self, syntax: Syntax, lines: Sequence[str]) -> bool:
        return len(lines) == 1 and _is_statement(lines[0])

    def bindings(self, code: Code) -> Iterator[Binding]:
        # A base class may dictate the names of methods, as unittest does with `setUp`.
        inherited = set()
        for node in code.find("class_definition"):
            yield from (Binding("classes", name) for name in node.children_by_field_name("name"))
            if parts(node.child_by_field_name("superclasses")):
                inherited |= set(parts(node.child_by_field_name("body")))
        for node in code.find("function_definition"):
            if inherited.isdisjoint((node, code.parent(node))):
                yield from (Binding("functions", n) for n in node.children_by_field_name("name"))
            for parameter in parts(node.child_by_field_name("parameters")):
                yield from (Binding("variables", n) for n in _names(parameter)[:1])
        for node in code.find("for_statement", "for_in_clause"):
            for name in _names(node.child_by_field_name("left")):
                yield Binding("variables", name, in_loop=True)
        yield from _assigned(code)

    def overwritten(self, code: Code) -> Iterator[Node]:
        return (left for n in code.find("assignment") for left in n.children_by_field_name("left"))

    def constant_definitions(self, code: Code) -> Iterator[Node]:
        found = code.find("assignment")
        return (each for each in found if code.text_of(each.child_by_field_name("left")).isupper())


@lru_cache(maxsize=1024)
def _is_statement(line: str) -> bool:
    """Tell whether a line is Python. Much English is too, such as `n is even` and `Time: O(n)`."""
    line = _TRAILING_COMMENT.sub("", line)
    if not _LOOKS_LIKE_STATEMENT.fullmatch(line) or _FORMULA.fullmatch(line):
        return False
    root = lines.parse_alone(line)
    # The grammar still knows Python 2, to which `print result` is a statement.
    return root is not None and not any(node.type == "print_statement" for node in parts(root))


def _assigned(code: Code) -> Iterator[Binding]:
    sees_locals = re.search(r"\b(?:locals|vars|eval|exec)\(", code.bare)
    statements = code.find("assignment")
    times = Counter(code.text_of(each.child_by_field_name("left")) for each in statements)
    for node in statements:
        left, right = map(node.child_by_field_name, ("left", "right"))
        block = code.parent(code.parent(node))
        is_field = code.parent(block).type == "class_definition"
        if left and left.type == "attribute" and code.text_of(left, 5) == "self.":
            left = left.child_by_field_name("attribute")
            is_field = True
        for name in _names(left):
            text = code.text_of(name)
            is_outer = is_field or block.type == "module"
            # `Card = namedtuple(...)` names a class, and `Hand = list[Card]` a type.
            if is_outer and text[:1].isupper() and right and _MAKES_TYPE.match(code.text_of(right)):
                continue
            is_constant = text.isupper() and (is_outer or (len(text) > 1 and times[text] == 1))
            is_local = name == left and not is_field and not sees_locals
            yield Binding("constants" if is_constant else "variables", name, is_local)


def _names(target: Node | None) -> list[Node]:
    """List the names that a target or a parameter binds, in order."""
    found, pending = [], [target] if target else []
    while pending:
        node = pending.pop()
        if node.type == "identifier":
            found.append(node)
        elif "pattern" in node.type or "parameter" in node.type:
            pending += parts(node)[::-1]
    return found


GUIDE = PythonGuide()
