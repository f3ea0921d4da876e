"""The comments criterion: a header in each file, and a comment on or in each function."""

from __future__ import annotations

import bisect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.attempt import has_code
from grader.analysis.style.faults import Fault, Ledger
from grader.analysis.style.filler import is_filler
from grader.analysis.style.guide import StyleGuide
from grader.analysis.style.prose import Prose, is_reminder
from grader.analysis.syntax import Code, first_row, last_row
from grader.kit.style_schema import Comments

_MAX_COMMENT = 20_000  # bytes of one comment that are read
_PASTED = 3
_TEMPLATE_HEAD = re.compile(rb"\s*(?:template\b[^;{}]*)?")
# Lines that may come before a header comment.
_PREAMBLE = re.compile(
    rb"\s*(?:(?:#[ \t]*(?:include|pragma|ifndef)|#[ \t]*define[ \t]+\w+[ \t]*$"
    rb"|(?:import|from|package|using)\b).*$\s*)*",
    re.MULTILINE,
)
_EARNS_NOTHING = " TODOs from the starter file and commented-out code don't count."


@dataclass
class _Run:
    """A comment, with those on the lines directly below it."""

    start: int
    end: int
    row: int
    last_row: int
    own_line: bool
    text: list[str]
    counts: bool = False
    is_filler: bool = False


def judge(
    guide: StyleGuide,
    files: Mapping[str, Code],
    stubs: Sequence[Code],
    rules: Comments,
    ledger: Ledger,
) -> None:
    given = ["\n".join(run.text) for stub in stubs for run in _runs(stub)]
    prose = Prose(guide, filter(is_reminder, given) if rules.count_stub_comments else given)
    read = {name: _File(code, prose, rules.ignore_filler) for name, code in files.items()}
    # A comment where a function is declared serves for its definition too.
    described = {
        _short_name(file.code, node)
        for file in read.values()
        for node in guide.prototypes(file.code)
        if file.describes(node)
    }
    for name, file in read.items():
        if not has_code(file.code.syntax, file.code.text):
            continue
        functions = guide.functions(file.code)
        bare = [
            _function_fault(guide, file, node)
            for node in functions
            if not file.describes(node) and _short_name(file.code, node) not in described
        ]
        ledger.add("comments", name, bare, len(functions), "functions")
        header = [] if file.has_header(functions) else [_header_fault(file)]
        ledger.add("comments", name, header, 1, "files")


class _File:
    def __init__(self, code: Code, prose: Prose, ignore_filler: bool) -> None:
        self.code = code
        self.runs = _runs(code)
        said = [prose.own_words("\n".join(run.text)) for run in self.runs]
        empty = _filler(code, said) if ignore_filler else set()
        for run, words in zip(self.runs, said, strict=True):
            run.counts, run.is_filler = bool(words) and words not in empty, words in empty
        self._ends = [run.end for run in self.runs]
        self._starts = [run.start for run in self.runs]
        self._good = [run for run in self.runs if run.counts]
        self._good_starts = [run.start for run in self._good]
        self._outer_start = {
            parts[-1].id: node.start_byte
            for node in code.find("decorated_definition")
            if (parts := syntax.parts(node))
        }
        self._opening = self._opening_runs()
        self._opening_starts = {run.start for run in self._opening}

    def describes(self, function: Node) -> bool:
        return self._described_within(function) or any(run.counts for run in self._above(function))

    def comments_of(self, function: Node) -> list[_Run]:
        """The one above it, and the first within it."""
        index = bisect.bisect_left(self._starts, function.start_byte)
        within = [run for run in self.runs[index : index + 1] if run.start < function.end_byte]
        return self._above(function) + within

    def has_header(self, functions: Sequence[Node]) -> bool:
        """One comment can't be both the header and all that is said of the first function."""
        taken = [
            run
            for function in functions[:1]
            if not self._described_within(function)
            for run in self._above(function)
        ]
        return any(run.counts and run not in taken for run in self._opening)

    def _opening_runs(self) -> list[_Run]:
        found, done = [], 0
        for run in self.runs:
            if not _PREAMBLE.fullmatch(self.code.data, done, run.start):
                break
            done = run.end
            if run.own_line:
                found.append(run)
        return found

    def _start(self, function: Node) -> int:
        return self._outer_start.get(function.id, function.start_byte)

    def _described_within(self, function: Node) -> bool:
        index = bisect.bisect_left(self._good_starts, self._start(function))
        return any(
            run.start < function.end_byte or run.row == last_row(function)
            for run in self._good[index : index + 1]
        )

    def _above(self, function: Node) -> list[_Run]:
        """The comment that leads into a function, if there is one."""
        start = self._start(function)
        index = bisect.bisect_right(self._ends, start)
        if not index or start - self._ends[index - 1] > 1000:
            return []
        run = self.runs[index - 1]
        gap = self.code.data[run.end : start]
        if not _TEMPLATE_HEAD.fullmatch(gap) or not run.own_line:
            return []
        # The first comment of a file is the function's only if it touches it.
        is_first = run.start in self._opening_starts and self._good[:1] == [run]
        return [] if is_first and gap[: len(gap) - len(gap.lstrip())].count(b"\n") > 1 else [run]


def _filler(code: Code, comments: Sequence[str]) -> set[str]:
    """Also a function's bare name, and one remark that is pasted wherever a comment is due."""
    different = set(comments) - {""}
    if len(different) == 1 and sum(map(bool, comments)) >= _PASTED:
        return different
    names = {_short_name(code, each) for each in code.find(*code.syntax.functions)}
    return {each for each in different if each.strip(".()") in names or is_filler(each)}


def _runs(code: Code) -> list[_Run]:
    runs: list[_Run] = []
    was_line_comment = False
    for node in code.comments:
        text, own_line = code.text_of(node, _MAX_COMMENT), code.starts_line(node)
        is_line_comment = text.startswith(("#", "//"))
        last = runs[-1] if runs else None
        if (
            last is not None
            and own_line
            and last.own_line
            and last.last_row + 1 == first_row(node)
            and is_line_comment
            and was_line_comment
        ):
            last.end, last.last_row = node.end_byte, last_row(node)
            last.text.append(text)
        else:
            rows = first_row(node), last_row(node)
            runs.append(_Run(node.start_byte, node.end_byte, *rows, own_line, [text]))
        was_line_comment = is_line_comment
    return runs


def _short_name(code: Code, function: Node) -> str:
    return code.function_name(function).rpartition("::")[2]


def _function_fault(guide: StyleGuide, file: _File, function: Node) -> Fault:
    code = file.code
    name = code.function_name(function)
    found = file.comments_of(function)
    left_over = any(not run.is_filler for run in found if run.start > function.start_byte)
    lack = (
        " that says what it does"
        if any(run.is_filler for run in found)
        else " in your own words" * left_over
    )
    return Fault(
        "functions",
        first_row(function.child_by_field_name("name") or function),
        f"`{name}` has no comment{lack}.",
        f"Add {guide.function_comment} that says what it does.{_EARNS_NOTHING * left_over}",
    )


def _header_fault(file: _File) -> Fault:
    mark = file.code.syntax.comment_sign
    remedy = f"Start it with a `{mark}` comment that says what the file is for, then a blank line."
    left_over = bool(file.runs) and file.runs[0].row == 0 and not file.runs[0].counts
    if any(run.is_filler for run in file.runs[:1] if run.row == 0):
        return Fault("header", 0, "The header comment does not say what the file is for.", remedy)
    return Fault(
        "header", 0, "The file has no header comment.", remedy + _EARNS_NOTHING * left_over
    )
