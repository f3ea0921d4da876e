"""What the style criteria need to know of a language."""

from __future__ import annotations

import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

from tree_sitter import Node

from grader.analysis.style.faults import Excuses, Fault
from grader.analysis.style.indentation import Margins
from grader.analysis.syntax import Code, Syntax
from grader.kit.style_schema import Style


class StyleGuide(ABC):
    rules: tuple[str, ...]  # the keys of the rubric's `guide` that only some languages have
    function_comment = "a comment"
    # For telling commented-out code from prose.
    code_signs: re.Pattern[str]
    trailing_comment: re.Pattern[str]
    keywords: frozenset[str]
    declaration_ends: tuple[str, ...] = ()  # of a line that may have a type beside a name

    @abstractmethod
    def judge_lines(
        self, code: Code, rules: Style, excuses: Excuses
    ) -> tuple[Margins, Iterable[Fault]]:
        """The file's indentation, and its faults under `self.rules`."""

    def functions(self, code: Code) -> list[Node]:
        found = code.find(*code.syntax.functions)
        return [each for each in found if each.child_by_field_name("body")]

    def prototypes(self, code: Code) -> list[Node]:
        """Functions that are declared without a body."""
        return []


def guide_of(syntax: Syntax | None) -> StyleGuide | None:
    return pkgutil.resolve_name(syntax.style) if syntax and syntax.style else None
