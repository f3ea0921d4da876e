"""This makes small faults in a program, one at a time, from its syntax tree."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from grader.analysis import syntax
from grader.core.model import Source

_SWAPS = {
    "<": ("<=", ">"),
    "<=": ("<", ">"),
    ">": (">=", "<"),
    ">=": (">", "<"),
    "==": ("!=",),
    "!=": ("==",),
    "in": ("not in",),
    "not in": ("in",),
    "is": ("is not",),
    "is not": ("is",),
    "+": ("-",),
    "-": ("+",),
    "*": ("+",),
    "/": ("*",),
    "//": ("*",),
    "%": ("/",),
    "+=": ("-=",),
    "-=": ("+=",),
    "*=": ("+=",),
    "/=": ("*=",),
    "++": ("--",),
    "--": ("++",),
    "and": ("or",),
    "or": ("and",),
    "&&": ("||",),
    "||": ("&&",),
    "not": ("",),
    "!": ("",),
}
_OPPOSITES = {"True": "False", "true": "false", "max": "min"}
_OPPOSITES |= {other: word for word, other in _OPPOSITES.items()}
_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,30}))((?:\.\d*)?[fFlLuU]*(?:\s.*)?)")
Edit = tuple[Node, str]


@dataclass(frozen=True)
class Mutant:
    """This is a program with one small fault.

    `before`, `after` and `nth` name it in a way that survives edits elsewhere in the file.
    """

    file: str
    line: int
    before: str
    after: str
    nth: int  # among the mutants of this file that read the same, from 1
    text: str  # of the whole file
    kind: str  # in words that do not give it away


def mutants_of(described: syntax.Syntax | None, source: Source) -> list[Mutant]:
    if described is None:
        return []
    code = syntax.read(described, source.text)
    kinds = {
        "a wrong operator": _operators,
        "a wrong value": _constants,
        "a missing step": _dropped_statements,
    }
    edits = [(node, new, kind) for kind, find in kinds.items() for node, new in find(code)]
    functions = code.find(*described.functions)
    seen: Counter[tuple[str, str]] = Counter()
    found = []
    for node, new, kind in sorted(edits, key=lambda edit: (edit[0].start_byte, edit[1])):
        data, start, end = code.data, node.start_byte, node.end_byte
        mutated = data[:start] + new.encode() + data[end:]
        first = data.rfind(b"\n", 0, start) + 1
        rest = data[end:].partition(b"\n")[0]
        before, after = (
            squeezed((data[first:start] + middle + rest).decode(errors="replace"))
            for middle in (data[start:end], new.encode())
        )
        seen[before, after] += 1
        line, text = syntax.first_row(node) + 1, mutated.decode(errors="replace")
        around = [each for each in functions if each.start_byte <= start < each.end_byte]
        kind += "".join(f" in `{code.function_name(each)}`" for each in around[:1])
        found.append(Mutant(source.name, line, before, after, seen[before, after], text, kind))
    return found


def squeezed(text: str) -> str:
    return " ".join(text.split())


def _operators(code: syntax.Code) -> Iterator[Edit]:
    for operation in code.find(*code.syntax.operations):
        for sign in operation.children:
            if not sign.is_named:
                yield from ((sign, other) for other in _SWAPS.get(sign.type, ()))


def _constants(code: syntax.Code) -> Iterator[Edit]:
    # A larger array is no fault, and only a sanitizer could tell one that is a little short.
    sizes = {each.child_by_field_name("size") for each in code.find("array_declarator")}
    for node in code.find(*code.syntax.numbers):
        number = _NUMBER.fullmatch(code.text_of(node))
        if number and node not in sizes:
            yield from ((node, f"{int(number[1]) + step}{number[2]}") for step in (-1, 1))
    for node in code.find("true", "false", "identifier"):
        word = code.text_of(node)
        is_call = code.data[node.end_byte : node.end_byte + 1] == b"("
        if word in _OPPOSITES and (is_call or node.type != "identifier"):
            yield node, _OPPOSITES[word]


def _dropped_statements(code: syntax.Code) -> Iterator[Edit]:
    """Drop one statement at a time.

    A `return` goes only where others follow: without its last, C does as it pleases.
    """
    early = []
    for function in code.find(*code.syntax.functions):
        early += [node for node in syntax.walk(function) if node.type == "return_statement"][:-1]
    docstrings = set(code.comments)
    for node in dict.fromkeys([*code.find(*code.syntax.simple_statements), *early]):
        if node not in docstrings and code.text_of(node) != ";":
            yield node, code.syntax.empty_statement
