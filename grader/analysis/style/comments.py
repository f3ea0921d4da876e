"""The comments criterion: a header in each file, and a comment on or in each function."""

from __future__ import annotations

import bisect
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from grader.analysis.attempt import has_code
from grader.analysis.style.faults import Fault, Ledger
from grader.analysis.style.guide import StyleGuide
from grader.analysis.style.prose import Prose, is_filler, is_heading, is_reminder
from grader.analysis.syntax import Code, first_row, last_row, parts
from grader.kit.style_schema import Comments

_MAX_COMMENT = 20_000  # bytes of one comment that are read
_MOST_PARSED = 2000  # lines of comments in a file; later ones are not taken for code
_MAX_GAP = 1000  # bytes between a comment and what it is about
_PASTED = 3  # times the same remark, in a file that has no other
# What may stand between a comment and its function.
_LEAD_IN = re.compile(rb"(?:\s*#[ \t]*(?:if|pragma).*$)*\s*(?:template\b[^;{}]*)?", re.MULTILINE)
_BLANK_LINE = re.compile(rb"\n[ \t]*\n")
# Lines that may come before a header comment.
_PREAMBLE = re.compile(
    rb"\s*(?:(?:#[ \t]*(?:include|pragma|ifndef)|#[ \t]*define[ \t]+\w+[ \t]*$"
    rb"|(?:import|from|package|using)\b).*$\s*)*",
    re.MULTILINE,
)
_EARNS_NOTHING = " TODOs from the starter file and commented-out code don't count."


@dataclass(eq=False)
class Run:
    """A comment, with the line comments directly below it."""

    start: int
    end: int
    row: int
    last_row: int
    own_line: bool
    texts: list[str]
    may_be_code: bool = True
    words: str = ""  # the student's own
    is_filler: bool = False
    is_heading: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def counts(self) -> bool:
        return bool(self.words) and not self.is_filler


def comment_runs(code: Code) -> list[Run]:
    """Group a file's comments as a reader would."""
    runs: list[Run] = []
    may_go_on = False
    lines = 0
    for node in code.comments:
        text = code.text_of(node, _MAX_COMMENT)
        own_line = code.starts_line(node)
        is_whole_line = own_line and text.startswith(("#", "//"))
        if is_whole_line and may_go_on and runs[-1].last_row + 1 == first_row(node):
            runs[-1].end = node.end_byte
            runs[-1].last_row = last_row(node)
            runs[-1].texts.append(text)
        else:
            runs.append(
                Run(
                    node.start_byte,
                    node.end_byte,
                    first_row(node),
                    last_row(node),
                    own_line,
                    [text],
                )
            )
        may_go_on = is_whole_line
        lines += last_row(node) - first_row(node) + 1
        runs[-1].may_be_code = lines <= _MOST_PARSED
    return runs


def judge(
    guide: StyleGuide,
    codes: Mapping[str, Code],
    stubs: Sequence[Code],
    settings: Comments,
    ledger: Ledger,
) -> None:
    """Enter each missing header, and each function without a comment, in the ledger."""
    given = [run.text for stub in stubs for run in comment_runs(stub)]
    if settings.count_stub_comments:
        given = [comment for comment in given if is_reminder(comment)]
    files = {name: _File(code, guide, given, settings) for name, code in codes.items()}
    # A comment where a function is declared serves for its definition too.
    declared = {name for file in files.values() for name in file.described_prototypes()}
    for name, file in files.items():
        if has_code(file.code.syntax, file.code.text):
            ledger.add(
                "comments", name, file.function_faults(declared), len(file.functions), "functions"
            )
            ledger.add("comments", name, file.header_faults(declared), 1, "files")


class _File:
    """One file's comments, and what each of them is about."""

    def __init__(
        self, code: Code, guide: StyleGuide, given: Sequence[str], settings: Comments
    ) -> None:
        self.code = code
        self.functions = guide.functions(code)
        self._guide = guide
        self._ignore_filler = settings.ignore_filler
        self._prototypes = guide.prototypes(code)
        self._runs = comment_runs(code)
        prose = Prose(guide, code.syntax, given)
        for run in self._runs:
            run.words = prose.own_words(run.text, run.may_be_code)
        if settings.ignore_filler:
            self._mark_filler()
        self._starts = [run.start for run in self._runs]
        self._decorated_start = {
            parts(node)[-1].id: node.start_byte
            for node in code.find("decorated_definition")
            if parts(node)
        }
        self._opening = self._opening_runs()

    def described_prototypes(self) -> set[str]:
        """Name the functions that have a comment where they are declared."""
        leads = {run for function in self.functions for run in self._touching(function)}
        found = set()
        for prototype in self._prototypes:
            below = [run for run in self._below(prototype) if run not in leads]
            about = [*self._above(prototype), *self._within(prototype), *below]
            if any(self._describes(run, prototype) and not run.is_heading for run in about):
                found.add(self._short_name(prototype))
        return found

    def function_faults(self, declared: Collection[str]) -> list[Fault]:
        return [
            self._function_fault(function)
            for function in self.functions
            if not self._is_described(function) and self._short_name(function) not in declared
        ]

    def header_faults(self, declared: Collection[str]) -> list[Fault]:
        if self._has_header(declared):
            return []
        mark = self.code.syntax.comment_sign
        message = "The file has no header comment."
        remedy = (
            f"Start it with a `{mark}` comment that says what the file is for, then a blank line."
        )
        if self._runs and self._runs[0].row == 0:
            first = self._runs[0]
            if first.is_filler or first.is_heading:
                message = "The header comment does not say what the file is for."
            elif not first.counts:
                remedy += _EARNS_NOTHING
        return [Fault("header", 0, message, remedy)]

    def _mark_filler(self) -> None:
        worded = [run for run in self._runs if run.words]
        is_pasted = len(worded) >= _PASTED and len({run.words for run in worded}) == 1
        for run in worded:
            run.is_filler = is_pasted or is_filler(run.words)
            run.is_heading = is_heading(run.words)

    def _opening_runs(self) -> list[Run]:
        """Find the comments before the first code that could be the header."""
        found, done = [], 0
        for run in self._runs:
            if not _PREAMBLE.fullmatch(self.code.data, done, run.start):
                break
            done = run.end
            if run.own_line and run.counts and not run.is_heading:
                found.append(run)
        return found

    def _has_header(self, declared: Collection[str]) -> bool:
        """Look for a header. One comment can't be that and all that is said of a function."""
        if len(self._opening) != 1:
            return bool(self._opening)
        header = self._opening[0]
        first = min([*self.functions, *self._prototypes], key=self._start, default=None)
        if first is None or header not in self._touching(first):
            return True
        name = self._short_name(first)
        namesakes = [each for each in self.functions if self._short_name(each) == name]
        if first in namesakes and name in declared:
            return True
        return any(
            run is not header and self._describes(run, first)
            for function in (first, *namesakes)
            for run in (*self._above(function), *self._within(function))
        )

    def _is_described(self, function: Node) -> bool:
        about = [*self._above(function), *self._within(function)]
        return any(self._describes(run, function) for run in about)

    def _describes(self, run: Run, function: Node) -> bool:
        is_bare_name = run.words.strip(".()") == self._short_name(function)
        return run.counts and not (is_bare_name and self._ignore_filler)

    def _within(self, function: Node) -> list[Run]:
        """Find the comments inside a function, and at the end of its last line."""
        first = bisect.bisect_left(self._starts, self._start(function))
        end = bisect.bisect_left(self._starts, function.end_byte)
        if end < len(self._runs) and self._runs[end].row == last_row(function):
            end += 1
        return self._runs[first:end]

    def _above(self, function: Node) -> list[Run]:
        """Find the comments that lead into a function, less a header that stands apart."""
        touching = self._touching(function)
        header = self._opening[:1]
        return [run for run in self._leading(function) if run in touching or run not in header]

    def _leading(self, function: Node) -> list[Run]:
        """Find all the comments between a function and the code before it, the nearest first."""
        found = []
        end = self._start(function)
        for index in reversed(range(bisect.bisect_left(self._starts, end))):
            run = self._runs[index]
            if end - run.end > _MAX_GAP or not run.own_line:
                break
            if not _LEAD_IN.fullmatch(self.code.data, run.end, end):
                break
            found.append(run)
            end = run.start
        return found

    def _touching(self, function: Node) -> set[Run]:
        """Find the comments above a function that no blank line parts from it."""
        found = set()
        end = self._start(function)
        for run in self._leading(function):
            if _BLANK_LINE.search(self.code.data, run.end, end):
                break
            found.add(run)
            end = run.start
        return found

    def _below(self, prototype: Node) -> list[Run]:
        """Find the comment on the line after a prototype, where some textbooks put it."""
        index = bisect.bisect_left(self._starts, prototype.end_byte)
        next_row = last_row(prototype) + 1
        return [
            run for run in self._runs[index : index + 2] if run.own_line and run.row == next_row
        ]

    def _start(self, function: Node) -> int:
        return self._decorated_start.get(function.id, function.start_byte)

    def _short_name(self, function: Node) -> str:
        return self.code.function_name(function).rpartition("::")[2]

    def _function_fault(self, function: Node) -> Fault:
        message = f"`{self.code.function_name(function)}` has no comment"
        remedy = f"Add {self._guide.function_comment} that says what it does."
        within = self._within(function)
        if any(run.words for run in (*self._above(function), *within)):
            message += " that says what it does"
        elif within:
            message += " in your own words"
            remedy += _EARNS_NOTHING
        row = first_row(function.child_by_field_name("name") or function)
        return Fault("functions", row, f"{message}.", remedy)
