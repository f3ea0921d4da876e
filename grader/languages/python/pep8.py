"""The guide for Python: pycodestyle's checks, set from the rubric alone.

pycodestyle's own driver reads settings files, runs whatever checks others have registered, stops
at the first syntax error and is quadratic in places. So its checks are run from here, one
statement at a time.
"""

from __future__ import annotations

import inspect
import re
import tokenize
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import pycodestyle

from grader.analysis import syntax
from grader.analysis.style.faults import Fault, ends_in_space, too_long
from grader.analysis.style.guide import GuideRule, JudgedFile
from grader.analysis.style.indentation import Margins
from grader.kit.style_schema import Style
from grader.languages.python.lines import MAX_STATEMENT, Statement
from grader.languages.python.lines import statements as logical_lines
from grader.languages.python.pep8_advice import advice, mend

Report = tuple[int, int, str]  # a row, a column, and pycodestyle's text, which starts with the code
_CONTINUATION_CODES = ("E12", "E13")
_CONTEXT_LINES = 200  # how far the blank-line check may look around a statement
_MAX_DEPTH = 90  # of brackets; Python's tokenizer has its own limit, which varies by version
_DEPTH_CHANGE = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_LONG_GAP = re.compile(r"\S[^\S\n]{100}")  # some of pycodestyle's patterns backtrack on these
_GAP = r"\t|\s\s"
# Each check that needs no other statement, and what the logical line must hold for it to matter.
_STATEMENT_CHECKS = {
    "ambiguous_identifier": r"\b[lOI]\b",
    "bare_except": "^except",
    "comparison_negative": "not",
    "comparison_to_singleton": "[=!]=",
    "comparison_type": "type",
    "compound_statements": ":.|;",
    "extraneous_whitespace": r"[\[({@]\s|\s[\]}),;:]",
    "imports_on_separate_lines": "^import",
    "missing_whitespace": "",
    "missing_whitespace_after_keyword": "",
    "whitespace_around_comma": _GAP,
    "whitespace_around_keywords": _GAP,
    "whitespace_around_named_parameter_equals": r"[(\[].*=",
    "whitespace_around_operator": _GAP,
    "whitespace_before_parameters": r"\s[(\[]",
}
_MULTI_LINE_CHECKS = (
    "break_after_binary_operator",
    "break_before_binary_operator",
    "continued_indentation",
    "explicit_line_join",
)
_TRIGGERS = [(name, re.compile(pattern).search) for name, pattern in _STATEMENT_CHECKS.items()]


def _faults(file: JudgedFile) -> Iterator[Fault]:
    code, margins, rules = file.code, file.margins, file.settings
    statements = logical_lines(code)
    wanted = cache(rules.checks_code)
    by_line: dict[tuple[int, str], list[Report]] = defaultdict(list)
    for report in _check_statements(code, statements, margins, rules):
        by_line[report[0], report[2][:4]].append(report)
    one_liners = {each.row for each in statements if each.row == each.last_row}
    for (row, name), reports in by_line.items():
        if wanted(name):
            columns, step = [each[1] for each in reports], rules.indentation.spaces
            line = mend(code.lines[row], name, columns, step) if row in one_liners else None
            mended = {} if line is None else {row: line}
            yield Fault("pycodestyle", row, *advice(reports[0][2]), code=name, mended=mended)
    yield from (each for each in _check_line_ends(code.lines) if wanted(each.code))
    if wanted("E501"):
        yield from _long_lines(code.lines, statements, margins, rules.guide.max_columns)


RULE = GuideRule("pycodestyle", _faults, "In Python, follow PEP 8 otherwise.", spares_stub=False)


def _long_lines(
    lines: Sequence[str], statements: Sequence[Statement], margins: Margins, most: int
) -> Iterator[Fault]:
    long_rows = [row for row, line in enumerate(lines) if len(line) > most]
    if not long_rows:
        return
    # pycodestyle lets one long word, such as an address, pass within a multi-line string.
    in_strings = {
        row
        for each in statements
        if '"""' in each.text or "'''" in each.text
        for row in range(each.row, each.last_row)
    }
    for row in long_rows:
        line = lines[row]
        if "\t" not in line:
            line = line[margins.excess(row) :]
        state = SimpleNamespace(
            physical_line=line,
            max_line_length=most,
            multiline=row in in_strings,
            line_number=row + 1,
            noqa=False,
        )
        if _runner("maximum_line_length")(state):
            yield too_long("pycodestyle", row, len(lines[row].rstrip()), most, "E501")


def _check_line_ends(lines: Sequence[str]) -> Iterator[Fault]:
    for row, line in enumerate(lines):
        if line[-1:].isspace() and (found := pycodestyle.trailing_whitespace(line)):
            yield ends_in_space("pycodestyle", row, line, found[1][:4])
    if len(lines) > 1 and not lines[-1]:
        yield Fault("pycodestyle", len(lines) - 1, *advice("W391"), code="W391")


def _check_statements(
    code: syntax.Code, statements: Sequence[Statement], margins: Margins, rules: Style
) -> Iterator[Report]:
    context = _Context(code.lines)
    after_error = False
    for statement in statements:
        logical: str | None = None
        reports: tuple[Report, ...] = ()
        if statement.readable and len(statement.text) <= MAX_STATEMENT:
            one_line = statement.row == statement.last_row
            text = statement.text.lstrip(" \t") if one_line else statement.text
            logical, reports = _check_alone(text, rules.indentation.spaces)
        for row, column, text in reports:
            # Indentation has already charged for a statement that stands in the wrong place.
            if not text.startswith(_CONTINUATION_CODES) or margins.is_regular(statement.row):
                yield statement.row + row, column, text
        between = context.check(statement, statement.bare if logical is None else logical)
        if statement.readable and not after_error:
            yield from between
        after_error = not statement.readable or (after_error and not statement.bare)


class _Context:
    """The checks that compare a statement with those before it. Attributes are pycodestyle's."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._all_lines = lines
        self._next_row = 0
        self.noqa = False
        self.checker_state: dict[str, bool] = {}
        self.blank_before = self.previous_indent_level = 0
        self.previous_logical = self.previous_unindented_logical_line = ""

    def check(self, statement: Statement, logical: str) -> list[Report]:
        first = max(0, statement.row - _CONTEXT_LINES)
        self.lines = self._all_lines[first : statement.row + _CONTEXT_LINES]
        self.line_number = statement.last_row + 1 - first
        self.logical_line = logical
        self.indent_level = statement.indent
        self.blank_lines = statement.row - self._next_row
        self.blank_before = max(self.blank_before, self.blank_lines)
        found = list(_runner("blank_lines")(self))
        if statement.readable:
            found += _runner("module_imports_on_top_of_file")(self)
        self._next_row = statement.last_row + 1
        if logical:
            self.blank_before = 0
            self.previous_logical, self.previous_indent_level = logical, self.indent_level
            if not self.indent_level:
                self.previous_unindented_logical_line = logical
        return [(statement.row, 0, text) for _, text in found]


def _check_alone(text: str, spaces: int) -> tuple[str | None, tuple[Report, ...]]:
    """Check one statement. Its logical line comes too, or None if it can't be read."""
    lines = [line + "\n" for line in text.split("\n")[:-1]]
    tokens = None if _LONG_GAP.search(text) else _tokens(lines)
    if not tokens:
        return None, ()
    state = SimpleNamespace(tokens=tokens, lines=lines, hang_closing=False, verbose=0)
    mapping = pycodestyle.Checker.build_tokens_line(state)
    state.noqa = False  # the rubric decides that, and for every code alike
    state.indent_size, state.indent_char = spaces, " "
    state.indent_level = pycodestyle.expand_indent(lines[0])
    names = [name for name, matters in _TRIGGERS if matters(state.logical_line)]
    if "#" in text:
        names.append("whitespace_before_comment")
    if "\\" in text:
        names.append("python_3000_invalid_escape_sequence")
    if len(lines) > 1:
        names += _MULTI_LINE_CHECKS
    reports = [
        (*_place(where, mapping, len(lines)), found)
        for name in names
        for where, found in _runner(name)(state) or ()
    ]
    return state.logical_line, tuple(dict.fromkeys(reports))


def _tokens(lines: Sequence[str]) -> list[tokenize.TokenInfo] | None:
    tokens, depth = [], 0
    try:
        for token in tokenize.generate_tokens(iter(lines).__next__):
            tokens.append(token)
            if token.type == tokenize.OP:
                depth += _DEPTH_CHANGE.get(token.string, 0)
            if token.type == tokenize.ERRORTOKEN or not 0 <= depth <= _MAX_DEPTH:
                break
            if token.type in (tokenize.NEWLINE, tokenize.NL) and not depth:
                return tokens if len(tokens) > 1 else None
    except (SyntaxError, ValueError, tokenize.TokenError):
        pass
    return None


def _place(
    where: int | tuple[int, int], mapping: Sequence[tuple[int, tuple[int, int]]], rows: int
) -> tuple[int, int]:
    """Find the row and column of a report, which may give an offset in the logical line."""
    if isinstance(where, int):
        offset = where
        end, (row, column) = next((each for each in mapping if each[0] >= offset), mapping[-1])
        where = row, column + offset - end
    return where[0] - 1 if rows > 1 else 0, where[1]


@cache
def _runner(name: str) -> Callable[[object], Any]:
    """Wrap a check, to feed it as pycodestyle feeds it: by the names of its parameters."""
    check = getattr(pycodestyle, name)
    names = list(inspect.signature(check).parameters)
    arguments = attrgetter(*names)
    if len(names) == 1:
        return lambda state: check(arguments(state))
    return lambda state: check(*arguments(state))
