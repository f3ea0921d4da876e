"""What the style criteria need to know of a language."""

from __future__ import annotations

import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, NamedTuple

from tree_sitter import Node

from grader.analysis.style.faults import Excuses, Fault
from grader.analysis.style.indentation import Margins
from grader.analysis.syntax import Code, Syntax
from grader.kit.style_schema import Case, Style


class Binding(NamedTuple):
    """A place where the student chose a name."""

    kind: Literal["functions", "variables", "classes", "constants"]
    name: Node
    must_be_read: bool = False  # a local variable that serves no purpose otherwise
    in_loop: bool = False  # it is a loop's own variable


class StyleGuide(ABC):
    rules: tuple[str, ...]  # the keys of the rubric's `guide` that only some languages have
    function_comment = "a comment"
    # For telling commented-out code from prose.
    code_signs: re.Pattern[str]
    trailing_comment: re.Pattern[str]
    keywords: frozenset[str]
    declaration_ends: tuple[str, ...] = ()  # of a line that may have a type beside a name
    cases: ClassVar[Mapping[str, tuple[Case, ...]]]  # for each kind of Binding; none means any
    # Types of node. A number needs no further name in a table, or as all of a named value.
    tables: tuple[str, ...] = ()
    named_values: tuple[str, ...] = ()

    @abstractmethod
    def judge_lines(
        self, code: Code, rules: Style, excuses: Excuses
    ) -> tuple[Margins, Iterable[Fault]]:
        """The file's indentation, and its faults under `self.rules`."""

    @abstractmethod
    def bindings(self, code: Code) -> Iterable[Binding]: ...

    @abstractmethod
    def overwritten(self, code: Code) -> Iterable[Node]:
        """The targets of plain assignments, which do not read a variable."""

    @abstractmethod
    def constant_definitions(self, code: Code) -> Iterable[Node]:
        """Whatever gives a name to the numbers within it."""

    def continues_branch(self, code: Code, branch: Node) -> bool:
        """Whether it is the `if` of an `else if`, and so no deeper than the first."""
        return False

    def functions(self, code: Code) -> list[Node]:
        found = code.find(*code.syntax.functions)
        return [each for each in found if each.child_by_field_name("body")]

    def prototypes(self, code: Code) -> list[Node]:
        """Functions that are declared without a body."""
        return []


def guide_of(syntax: Syntax | None) -> StyleGuide | None:
    return pkgutil.resolve_name(syntax.style) if syntax and syntax.style else None
