"""This says what the style guide means in Python, and words pycodestyle's findings for beginners.

In Python the margins of logical lines are the block structure. Reading them directly keeps every
block around a syntax error in view, where the parser's recovery would flatten or regroup them.

pycodestyle's own driver reads settings files, runs whatever checks others have registered, stops
at the first syntax error and is quadratic in places. So its checks are run from here, one
statement at a time.
"""

from __future__ import annotations

import inspect
import keyword
import re
import tokenize
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import pycodestyle
from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.style.faults import Fault, ends_in_space, too_long
from grader.analysis.style.guide import Binding, GuideRule, JudgedFile, StyleGuide
from grader.analysis.style.indentation import MARGIN, Margins, Placement
from grader.analysis.syntax import Code, Syntax, parts
from grader.kit.schema import Style
from grader.languages.python.syntax import SYNTAX

MAX_STATEMENT = 4000  # characters; pycodestyle's time grows with the square of this
_MOST_RETRIED = 1000  # statements of a file with errors that are parsed one by one
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |(?P<string>'''(?:[^'\\]|\\.|'(?!''))*(?:'''|\\?\Z)
        |\"\"\"(?:[^"\\]|\\.|"(?!""))*(?:\"\"\"|\\?\Z)
        |'(?:[^'\\\n]|\\.)*'?
        |"(?:[^"\\\n]|\\.)*"?)
    |(?P<open>[(\[{])|(?P<close>[)\]}])|\\\n|(?P<end>\n)""",
    re.VERBOSE | re.DOTALL,
)
# These can't stand between brackets, so a bracket that is open before one was never closed.
_FRESH_START = re.compile(r"[ \t]*(?:def|class|return|while|elif|try|except|import|with|pass)\b")
_OPENER = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|finally|with)\b")
_FORMAT_PREFIX = re.compile(r"(?<!\w)(?:[ft]r?|r[ft])\Z", re.IGNORECASE)
# What a clause needs before and after it to be a whole statement.
_BEFORE = {"elif": "if x: x\n", "else": "if x: x\n", "except": "try: x\n", "finally": "try: x\n"}
_AFTER = {"try": "\nfinally: x", "@": "\ndef f(): x"}


class Statement(NamedTuple):
    """This is a logical line, or a comment on a line of its own."""

    row: int
    last_row: int
    text: str  # whole lines, with f-strings made plain
    bare: str  # without the margin and any comment at the end
    readable: bool = True

    @property
    def indent(self) -> int:
        margin = self.text[: len(self.text) - len(self.text.lstrip(" \t"))]
        return len(margin.expandtabs())


@lru_cache(maxsize=1)
def logical_lines(code: syntax.Code) -> list[Statement]:
    """Split a file into its logical lines."""
    # Some keyboards type a no-break space after `#`, and nobody can see the difference.
    text = code.text.replace("#\xa0", "# ")
    found = list(_split(text if text.endswith("\n") else text + "\n"))
    if code.complete and not code.root.has_error:
        return found
    return [
        each._replace(readable=index < _MOST_RETRIED and _is_readable(each.bare))
        for index, each in enumerate(found)
    ]


def placements(lines: Sequence[Statement]) -> Iterator[Placement]:
    """Place each statement by the nearest one above it that starts further left."""
    above: list[tuple[int, Statement]] = []
    for line in lines:
        if not line.bare:
            continue
        indent = line.indent
        while above and above[-1][0] >= indent:
            above.pop()
        if line.readable and not above:
            yield Placement(line.row, MARGIN, "level")
        elif line.readable and _opens_block(above[-1][1]):
            yield Placement(line.row, above[-1][1].row, "block")
        elif line.readable and above[-1][1].readable:
            yield Placement(line.row, above[-1][1].row, "level")
            continue
        above.append((indent, line))


def _opens_block(line: Statement) -> bool:
    return line.bare.endswith(":") if line.readable else bool(_OPENER.match(line.bare))


def _split(text: str) -> Iterator[Statement]:
    start = row = depth = 0
    comment = (0, 0)
    prefixes: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text):
        kind, at = token.lastgroup, token.start()
        if kind == "open":
            depth += 1
        elif kind == "close":
            depth = max(0, depth - 1)
        elif kind == "comment":
            comment = token.span()
        elif kind == "string":
            if prefix := _FORMAT_PREFIX.search(text, max(0, at - 2), at):
                prefixes.append((prefix.start() - start, at - start))
        elif kind == "end" and (not depth or _FRESH_START.match(text, at + 1)):
            whole = text[start : at + 1]
            last_row = row + whole.count("\n") - 1
            if not whole.isspace():
                bare = text[start : comment[0] if comment[1] == at > 0 else at].strip()
                yield Statement(row, last_row, _without_format_prefixes(whole, prefixes), bare)
            start, row, depth, prefixes = at + 1, last_row + 1, 0, []


def _without_format_prefixes(text: str, prefixes: Sequence[tuple[int, int]]) -> str:
    """Hide the prefixes of f-strings.

    Python 3.12 began to look inside f-strings. A mark must not depend on the version.
    """
    if not prefixes:
        return text
    letters = list(text)
    for start, end in prefixes:
        letters[start:end] = "b" if end - start == 1 else "br"
    return "".join(letters)


def _is_readable(bare: str) -> bool:
    return len(bare) <= MAX_STATEMENT and parse_alone(bare) is not None


def parse_alone(bare: str) -> Node | None:
    """Parse one logical line, completing it first if it is a clause or opens a block."""
    start = re.match(r"@|\w*", bare)
    word = start[0] if start else ""
    before, body = _BEFORE.get(word, ""), ""
    if bare.endswith(":"):
        body = "\n case x: x" if word == "match" else " x"
        if word == "case":
            before = "match x:\n "
    return syntax.parse_fragment(SYNTAX, f"{before}{bare}{body}{_AFTER.get(word, '')}\n")


_ONE_SPACE = "Use exactly one space there."
_BOTH_SIDES = "Put one space on each side of it, as in `total = a + b`."
_ALIGN = "Line it up with the first item after the opening bracket."
_HANG = "Indent it one level more than the line where the statement starts."
_OWN_LINE = "Give each statement a line of its own."
_HASH = "Write one `#`, one space, and then the text."
_RENAME = "Choose a longer name that says what it stands for."
# {quoted} is the piece of code that pycodestyle quotes, and {count} the last number that it gives.
_ADVICE = {
    "E121": ("This continued line is not indented far enough.", _HANG),
    "E122": ("This line continues the one above, but is not indented.", _HANG),
    "E123 E124": (
        "This closing bracket does not line up with its opening.",
        "Move it to the end of the line above.",
    ),
    "E125 E129": (
        "This continued line lines up with the block below, so it looks like part of it.",
        "Indent it further than the block.",
    ),
    "E126": ("This continued line is indented too far.", _HANG),
    "E127": ("This continued line starts too far to the right.", _ALIGN),
    "E128": ("This continued line starts too far to the left.", _ALIGN),
    "E131": ("This continued line is out of line with the others.", "Line it up with them."),
    "E201": ("There is a space just after `{quoted}`.", "Remove it, as in `f(x)`."),
    "E202": ("There is a space just before `{quoted}`.", "Remove it, as in `f(x)`."),
    "E203": ("There is a space before `{quoted}`.", "Remove it, as in `if a:` and `f(a, b)`."),
    "E204": ("There is a space after the `@` of a decorator.", "Remove it."),
    "E211": (
        "There is a space between a name and its `{quoted}`.",
        "Remove it, as in `print(x)` and `cards[0]`.",
    ),
    "E221 E223": ("There are extra spaces, or a tab, before an operator.", _ONE_SPACE),
    "E222 E224": ("There are extra spaces, or a tab, after an operator.", _ONE_SPACE),
    "E225": ("An operator such as `=`, `==` or `<` lacks a space beside it.", _BOTH_SIDES),
    "E226": ("An operator such as `+` or `*` has no spaces around it.", _BOTH_SIDES),
    "E227": ("An operator such as `&`, `|` or `<<` has no spaces around it.", _BOTH_SIDES),
    "E228": ("The `%` operator has no spaces around it.", "Add them, as in `n % 2`."),
    "E231": ("There is no space after `{quoted}`.", "Put one space after each `{quoted}`."),
    "E241 E242": ("There are extra spaces, or a tab, after `{quoted}`.", _ONE_SPACE),
    "E251": (
        "The `=` of a named argument or a default value has a space beside it.",
        'Remove the spaces, as in `print(x, end="")`.',
    ),
    "E252": (
        "The `=` of a parameter with a type lacks a space beside it.",
        "Put one on each side, as in `count: int = 0`.",
    ),
    "E261": ("This comment is too close to the code.", "Put two spaces before the `#`."),
    "E262 E265": ("This comment does not start with `#` and one space.", _HASH),
    "E266": ("This comment starts with more than one `#`.", _HASH),
    "E271 E273": ("There are extra spaces, or a tab, after a keyword.", _ONE_SPACE),
    "E272 E274": ("There are extra spaces, or a tab, before a keyword.", _ONE_SPACE),
    "E275": (
        "A keyword such as `if` or `return` has no space after it.",
        "Add one, as in `return (a + b)`. A keyword is not a function.",
    ),
    "E301": ("There is no blank line above this method.", "Leave one blank line between methods."),
    "E302": (
        "A function or class needs two blank lines above it; this one has {count}.",
        "Leave exactly two, above any comment that goes with it.",
    ),
    "E303": (
        "There are {count} blank lines above this line.",
        "Leave at most one inside a function or class, and two elsewhere.",
    ),
    "E304": ("A blank line parts this definition from its decorator.", "Remove the blank line."),
    "E305": (
        "A function or class needs two blank lines after it; the one above has {count}.",
        "Leave exactly two blank lines above this line.",
    ),
    "E306": ("There is no blank line above this inner definition.", "Add one blank line."),
    "E401": ("This line imports several modules.", "Write one `import` line for each."),
    "E402": ("This import comes after other code.", "Move it to the top, below the header."),
    "E502": ("A backslash is not needed between brackets.", "Remove the `\\` that ends the line."),
    "E701 E704": (
        "A statement follows the colon on the same line.",
        "Move it to the next line, and indent it.",
    ),
    "E702": ("A semicolon joins two statements on this line.", _OWN_LINE),
    "E703": ("This line ends with a semicolon.", "Remove it; Python does not need one."),
    "E711": ("`None` is compared with `==` or `!=`.", "Write `x is None` or `x is not None`."),
    "E712": (
        "A value is compared with `True` or `False`.",
        "Test the value itself: write `if found:` or `if not found:`.",
    ),
    "E713": ("`not x in y` is easy to misread.", "Write `x not in y`."),
    "E714": ("`not x is y` is easy to misread.", "Write `x is not y`."),
    "E721": ("Types are compared with `==` or `!=`.", "Write `isinstance(x, int)`, or use `is`."),
    "E722": (
        "A bare `except:` catches every error, which hides bugs.",
        "Name the error that you expect, as in `except ValueError:`.",
    ),
    "E731": ("A lambda is given a name.", "Define the function with `def` instead."),
    "E741 E742 E743": ("The name `{quoted}` is easily taken for a digit.", _RENAME),
    "W391": ("The file ends with a blank line.", "Delete the blank lines after the last code."),
    "W503": ("This line starts with an operator.", "Move it to the end of the line above."),
    "W504": ("This line ends with an operator.", "Move it to the start of the next line."),
    "W605": (
        "`{quoted}` in this string is not an escape that Python knows.",
        'Double the backslash, or put `r` before the string, as in `r"\\d"`.',
    ),
}
_BY_CODE = {code: words for codes, words in _ADVICE.items() for code in codes.split()}


def pep8_advice_for(text: str) -> tuple[str, str]:
    """Give the message and remedy for a report such as "E231 missing whitespace after ','"."""
    code, _, terse = text.partition(" ")
    if code not in _BY_CODE:
        return f"{terse[:1].upper()}{terse[1:]}.", f"Look up {code} in pycodestyle's manual."
    quoted = terse.partition("'")[2].rpartition("'")[0]
    count = "".join(re.findall(r"\d+", terse)[-1:])
    message, remedy = _BY_CODE[code]
    return message.format(quoted=quoted, count=count), remedy.format(quoted=quoted)


_OPERATOR = r"(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=|->|\*\*|//|<<|>>|[-+*/%&|^@<>=]"
_COMPOUND = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|finally|with|case)\b")
# The codes, what to look for at the column that is reported, and what to put in its place.
_FIXES = {
    "E201 E202 E203 E204 E211 E251": (r"[ \t]+", ""),
    "E221 E222 E223 E224 E241 E242 E271 E272 E273 E274": (r"[ \t]+", " "),
    "E225 E226 E227 E228 E252": (rf"[ \t]*({_OPERATOR})[ \t]*", r" \1 "),
    "E231": (r"[,;:](?=\S)", r"\g<0> "),
    "E261": (r"[ \t]*#", "  #"),
    "E262 E265 E266": (r"#+\s*(?=[^#\s])", "# "),
    "E275": (r"(?<=[a-zA-Z])(?=[^\w\s])", " "),
    "E701": (r":[ \t]*", ":\n\t"),
    "E702": (r"[ \t]*;[ \t]*", "\n"),
    "E703": (r"[ \t]*;", ""),
}
_FIX_BY_CODE = {
    code: (re.compile(pattern), new)
    for codes, (pattern, new) in _FIXES.items()
    for code in codes.split()
}
_LONGEST = 300


def mended_line(line: str, code: str, columns: Iterable[int], step: int) -> str | None:
    """Mend a line, if its fault has one sure fix. `columns` count from the end of its margin."""
    text = line.lstrip(" \t")
    margin = line[: len(line) - len(text)]
    if (
        code not in _FIX_BY_CODE
        or len(line) > _LONGEST
        or (code == "E702" and _COMPOUND.match(text))
    ):
        return None
    pattern, new = _FIX_BY_CODE[code]
    places = list(pattern.finditer(text))
    chosen = set()
    for column in columns:
        touching = [each for each in places if each.start() <= column <= each.end()]
        if not touching:
            return None
        # An operator is reported at either of its ends, and anything else where it starts.
        chosen.add(touching[0 if code.startswith("E22") else -1])
    for found in sorted(chosen, key=lambda each: -each.start()):
        put = found.expand(new).replace("\t", " " * step).replace("\n", f"\n{margin}")
        text = text[: found.start()] + put + text[found.end() :]
    return margin + text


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
            line = mended_line(code.lines[row], name, columns, step) if row in one_liners else None
            mended = {} if line is None else {row: line}
            yield Fault(
                "pycodestyle", row, *pep8_advice_for(reports[0][2]), code=name, mended=mended
            )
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
        yield Fault("pycodestyle", len(lines) - 1, *pep8_advice_for("W391"), code="W391")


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
    """These are the checks that compare a statement with those before it.

    Attributes are pycodestyle's.
    """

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
    rules = (RULE,)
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
        return placements(logical_lines(code))

    def statement_rows(self, code: Code) -> list[tuple[int, int]]:
        return [(each.row, each.last_row) for each in logical_lines(code)]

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
    root = parse_alone(line)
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
