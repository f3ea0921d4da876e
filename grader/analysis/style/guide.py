"""This says what a style rule is, what it is given, and what it can ask of a language."""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal, NamedTuple

from tree_sitter import Node

from grader.analysis.style.faults import Excuses, Fault
from grader.analysis.style.indentation import Margins, Placement
from grader.analysis.syntax import Code, Syntax, first_row, read
from grader.core.errors import GraderError, KitError
from grader.core.text import clip
from grader.kit.schema import Case, Style


@dataclass(frozen=True, eq=False)
class JudgedFile:
    """This is one of a student's files, with all that a rule may want to know of it."""

    code: Code
    guide: StyleGuide
    settings: Style
    given_names: Collection[str]  # those that the lab or its stubs chose
    given_lines: Collection[str]  # of the stubs, without their margins

    @cached_property
    def margins(self) -> Margins:
        placements = self.guide.placements(self.code)
        return Margins(self.code.lines, placements, self.settings.indentation)

    @cached_property
    def excuses(self) -> Excuses:
        excuses = Excuses(self.code, self.settings.allow_noqa)
        for row, last_row in self.guide.statement_rows(self.code):
            excuses.spread(row, last_row)
        return excuses

    def is_given(self, row: int) -> bool:
        """Tell whether a line stands in a stub too."""
        return row < len(self.code.lines) and self.code.lines[row].strip() in self.given_lines


Finder = Callable[[JudgedFile], Iterable[Fault]]


@dataclass(frozen=True)
class GuideRule:
    """This is a rule of the guide."""

    key: str  # in the rubric's `guide`
    find: Finder
    asks: str = ""  # for the handout; `{guide.max_columns}` stands for that setting
    spares_stub: bool = True  # a line of the stub is not the student's doing


def guide_rule(asks: str, *, spares_stub: bool = True) -> Callable[[Finder], GuideRule]:
    """Make a rule of a function. The function's name is the rule's key in the rubric."""
    return lambda find: GuideRule(find.__name__, find, asks, spares_stub)


@lru_cache(maxsize=32)
def course_rule(name: str, file_name: str, content: bytes) -> GuideRule:
    """Load a course's own rule: a function of the kit that is given a file's syntax tree.

    A rule that breaks on one student's code makes that one an `error`, with no score.
    """
    names: dict[str, Any] = {"__name__": "style_rules"}
    try:
        exec(compile(content, file_name, "exec"), names)
    except Exception as error:
        raise KitError(f"{file_name} can't be loaded: {error!r}. Mend it.") from None
    function = names.get(name.replace("-", "_"))
    if not callable(function):
        raise KitError(f"{file_name} has no function for the style rule `{name}`. Define it there.")

    def find(file: JudgedFile) -> list[Fault]:
        try:
            return [
                Fault("custom", first_row(node), clip(message, 400), " ".join(remedy), code=name)
                for node, message, *remedy in function(file.code) or ()
            ]
        except Exception as error:
            raise GraderError(
                f"the style rule `{name}` failed with {error!r}. It should yield a node, a message "
                "and, if you like, a remedy."
            ) from None

    return GuideRule("custom", find)


class Binding(NamedTuple):
    """This is a place where the student chose a name."""

    kind: Literal["functions", "variables", "classes", "constants"]
    name: Node
    must_be_read: bool = False  # a local variable that serves no purpose otherwise
    in_loop: bool = False  # it is a loop's own variable


class StyleGuide(ABC):
    """This is what the style criteria need to know of a language."""

    rules: tuple[GuideRule, ...]  # those that only some languages have
    function_comment = "a comment"
    keywords: frozenset[str]
    cases: ClassVar[Mapping[str, tuple[Case, ...]]]  # for each kind of Binding; none means any
    # Types of node. A number needs no further name in a table, or as all of a named value.
    tables: tuple[str, ...] = ()
    named_values: tuple[str, ...] = ()

    def read(self, syntax: Syntax, text: str) -> Code:
        """Parse a file for its style."""
        return read(syntax, text)

    @abstractmethod
    def placements(self, code: Code) -> Iterable[Placement]:
        """Say where each line may start."""

    def statement_rows(self, code: Code) -> Iterable[tuple[int, int]]:
        """Give the first and last row of each statement that a `noqa` at its end excuses whole."""
        return ()

    @abstractmethod
    def is_code(self, syntax: Syntax, lines: Sequence[str]) -> bool:
        """Tell whether lines of a comment are code, both to the grammar and to any reader."""

    @abstractmethod
    def bindings(self, code: Code) -> Iterable[Binding]:
        """Find the names that the file defines."""

    @abstractmethod
    def overwritten(self, code: Code) -> Iterable[Node]:
        """Find the targets of plain assignments, which do not read a variable."""

    @abstractmethod
    def constant_definitions(self, code: Code) -> Iterable[Node]:
        """Find whatever gives a name to the numbers within it."""

    def continues_branch(self, code: Code, branch: Node) -> bool:
        """Tell whether it is the `if` of an `else if`, and so no deeper than the first."""
        return False

    def functions(self, code: Code) -> list[Node]:
        """Find the functions that have a body."""
        found = code.find(*code.syntax.functions)
        return [each for each in found if each.child_by_field_name("body")]

    def prototypes(self, code: Code) -> list[Node]:
        """Find the functions that are declared without a body."""
        return []


def guide_of(syntax: Syntax | None) -> StyleGuide | None:
    """Load a language's guide, if it has one."""
    if syntax is None or not syntax.style:
        return None
    guide: StyleGuide = pkgutil.resolve_name(syntax.style)
    return guide
