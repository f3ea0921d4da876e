"""This is what the C and C++ harnesses share.

A harness is compiled in one unit with the student's main file: its headers before their code, out
of reach of their macros, and the generated calls after it.
"""

from __future__ import annotations

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from grader.core.model import Failure, Source
from grader.kit.signature import Signature
from grader.languages.compiled import entries as words
from grader.languages.native import units

RUNTIME = Path(__file__).with_name("runtime")
CALLS_FILE = "labgrader_entries.h"
_ENTRY = re.compile(r"labgrader_entry:(\d+)")
_PRIVATE = re.compile(r"error: [^\n]*(?:is (?:a )?|calling a )(?:private|protected)")
_ABSENT = re.compile(
    r"error: [^\n]*(?:no member named|has not been declared|undeclared|does not name a type"
    r"|expected type-specifier|no type named)"
)
_GETTERS = {"float": "labgrader_get_float()", "str": "labgrader_get_str()"}


class Harness(ABC):
    headers: tuple[str, ...]  # in runtime/; the first includes the rest
    attempt: str  # the part of the runtime that makes a call

    @abstractmethod
    def code(self, entries: Sequence[Signature]) -> str: ...

    @abstractmethod
    def declaration(self, signature: Signature) -> str:
        """Give the signature as a student should write it."""

    @abstractmethod
    def has_class(self, name: str, classes: Sequence[str]) -> bool: ...

    def files(self, entries: Sequence[Signature]) -> dict[str, bytes]:
        return {name: _header(name) for name in self.headers} | {
            CALLS_FILE: self.code(entries).encode()
        }

    def around(self, text: str) -> str:
        return f'#include "{self.headers[0]}"\n{text}#include "{CALLS_FILE}"\n'

    def mismatch(
        self, output: str, entries: Sequence[Signature], language: str, sources: Sequence[Source]
    ) -> Failure | None:
        """Say why code that compiles by itself could not be called."""
        marks = [int(number) - 1 for number in _ENTRY.findall(output)]
        index = min((mark for mark in marks if 0 <= mark < len(entries)), default=None)
        if index is None:
            return None
        signature, declaration = entries[index], self.declaration(entries[index])
        first = next(iter(re.findall(r"error: [^\n]*", output)), "")
        classes, functions = _defined_names(language, sources)
        if _PRIVATE.match(first):
            return words.private(signature, "Put `public:` on a line above it.", sources)
        if signature.is_constructor and not self.has_class(signature.name, classes):
            return words.missing(signature, classes, declaration, sources)
        if _ABSENT.match(first):
            present = classes if signature.is_constructor else functions
            return words.missing(signature, present, declaration, sources)
        return words.mismatched(signature, declaration, sources)


def entry_mark(index: int) -> str:
    """Mark an entry, so that the compiler's complaint says which one it is about."""
    return f'#line {index + 1} "labgrader_entry"'


def getter(scalar: str, name: str) -> str:
    kind = "int" if scalar == "bool" else scalar
    return f"labgrader_{kind} {name} = {_GETTERS.get(scalar, 'labgrader_get_integer()')}"


@functools.cache
def _header(name: str) -> bytes:
    return (RUNTIME / name).read_bytes()


def _defined_names(language: str, sources: Sequence[Source]) -> tuple[list[str], list[str]]:
    classes, functions = [], []
    for source in sources:
        code = units.read(language, source)
        for node in code.find("class_specifier", "struct_specifier"):
            classes.append(code.text_of(node.child_by_field_name("name"), 100))
        for node in code.find("function_definition"):
            functions.append(code.function_name(node).rpartition(":")[2])
    return classes, [name for name in functions if name != "main"]
