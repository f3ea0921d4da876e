"""This finds what is meant to be hidden among the files that students get.

Solutions are compared as short runs of tokens with their names numbered, so a copy is found
even if it is renamed, laid out afresh or commented out.
"""

from __future__ import annotations

import ast
import io
import keyword
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from grader.analysis import syntax
from grader.authoring.solutions import (
    has_marks,
    in_reference,
    in_template,
    references,
    without_samples,
)
from grader.core.errors import KitError
from grader.core.text import decode
from grader.engine.cases.reading import Entry, is_case_file, lab_cases
from grader.engine.locate import stub_text
from grader.kit.lab import Lab
from grader.kit.schema import lies_in
from grader.languages import language, language_of
from grader.languages.base import Work

_RUN = 8  # tokens in a row
_SHORT_RUN = 5  # which comments between the lines of a copy seldom break
_SHARE = 0.7  # of what the stub leaves out; more than this in one file is a copy
_MOST_BYTES = 2**20  # of a file that is searched; larger ones are data
_MOST_IN_ARCHIVE = 200
_STRING = r""""(?:[^"\\\n]|\\.){0,200}"|'(?:[^'\\\n]|\\.){0,200}'"""
_TOKEN = re.compile(rf"{_STRING}|\w+|\S")
_COMMENT_SIGNS = re.compile(r"(?m)^[ \t]*(?:(?:#|//|/?\*+/?|>)[ \t]*)+|/\*|\*/|\"{3}|'{3}")
_LINE_SIGN = re.compile(r"(?m)^[ \t]*(?:#|//|\*(?!/)|>)")
_BLOCK_SIGNS = re.compile(r"/\*|\*/|\"{3}|'{3}")
_FIXED_WORDS = {
    *keyword.kwlist,
    *"""bool boolean case char const do double float int long new static struct switch void
    cin cout input len max min print printf println range scanf sorted sum""".split(),
}
_KEEP_ONE = "Keep only one of the two; hidden tests can import from the template."
Run = tuple[str | int, ...]


def find_leaks(lab: Lab) -> list[str]:
    """Give a message for each file of the template that gives something away."""
    texts = {name: _Text(text) for name, text in _readable(lab)}
    found: dict[str, str] = {}
    for name, cause in (*_solutions(lab, texts), *_tests(lab, texts), *_cases(lab)):
        found.setdefault(name, cause)
    return [f"{in_template(lab, name)}: {cause}" for name, cause in found.items()]


def refuse_given_solution(lab: Lab) -> None:
    """Raise KitError if students are given the solution, since its marks would mean nothing."""
    texts = {name: _Text(text) for name, text in _readable(lab)}
    for name, cause in _solutions(lab, texts):
        raise KitError(f"{in_template(lab, name)}: {cause} Nobody was graded.")


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def tokens(self) -> list[str]:
        found = _TOKEN.findall(_COMMENT_SIGNS.sub(" ", self.text))
        return [each.replace("'", '"') for each in found]

    @cached_property
    def _joined(self) -> str:
        return "\0".join(["", *self.tokens, ""])

    def holds(self, other: _Text) -> bool:
        return other._joined in self._joined

    def runs(self, length: int) -> list[Run]:
        starts = range(len(self.tokens) - length + 1)
        return [_numbered(self.tokens[start : start + length]) for start in starts]


def _runs_within(text: _Text, language_id: str, length: int) -> set[Run]:
    """Read as it stands, and as code that may be commented out and have comments of its own."""
    forms = {text.text, _LINE_SIGN.sub("", text.text), _BLOCK_SIGNS.sub(" ", text.text)}
    views = [text, *(_code_alone(language_id, form) for form in forms)]
    return {run for view in views for run in view.runs(length)}


def _could_hold(text: _Text, tokens: Iterable[str]) -> bool:
    """Take a quick look at the keywords and signs, which spares data files the search."""
    fixed = [each for each in tokens if each in _FIXED_WORDS or not each.isidentifier()]
    return sum(each.strip('"') in text.text for each in fixed) >= len(fixed) * _SHARE


def _numbered(tokens: Sequence[str]) -> Run:
    names: dict[str, int] = {}
    return tuple(
        names.setdefault(t, len(names)) if t.isidentifier() and t not in _FIXED_WORDS else t
        for t in tokens
    )


def _covered(runs: Sequence[Run], present: set[Run]) -> set[int]:
    """Give the positions of the tokens that lie in a run which is present."""
    return {n + k for n, run in enumerate(runs) if run in present for k in range(len(run))}


def _readable(lab: Lab) -> Iterator[tuple[str, str]]:
    for name, content in lab.template.items():
        if content.startswith(b"PK\3\4"):
            yield from ((f"{name}/{inner}", text) for inner, text in _unpacked(content))
        elif len(content) <= _MOST_BYTES and "\0" not in (text := decode(content)):
            # A notebook keeps its code in JSON strings.
            yield name, re.sub(r'(?m)^\s*"|(\\n)?",?$|\\', "", text) if ".ipynb" in name else text


def _unpacked(content: bytes) -> Iterator[tuple[str, str]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry in [e for e in archive.infolist() if language_of(e.filename)][
                :_MOST_IN_ARCHIVE
            ]:
                with archive.open(entry) as stream:
                    yield entry.filename, decode(stream.read(_MOST_BYTES))
    except (zipfile.BadZipFile, RuntimeError, OSError, EOFError, ValueError):
        return


def _code_alone(language_id: str, text: str) -> _Text:
    described = language(language_id).syntax
    return _Text(syntax.read(described, text).without_comments if described else text)


def _solutions(lab: Lab, texts: dict[str, _Text]) -> Iterator[tuple[str, str]]:
    for work in references(lab).values():
        yield from _copies(lab, work, texts)
        compiled = re.compile(rf"{re.escape(PurePosixPath(work.main.name).stem)}\b.*\.(class|pyc)")
        for name in lab.template:
            if compiled.fullmatch(PurePosixPath(name).name):
                yield name, "is compiled code, and may be the solution's. Remove it."
    for name, text in texts.items():
        if language_of(name) and "END SOLUTION" in text.text and has_marks(text.text):
            yield (
                name,
                "has a solution region in it. Run `grader verify --write-stubs`.",
            )


def _copies(lab: Lab, work: Work, texts: dict[str, _Text]) -> Iterator[tuple[str, str]]:
    """Find the reference's code in a file.

    What a stub's own code shares with the reference is given to students on purpose.
    """
    all_given = True
    for source in work.sources:
        solution = _code_alone(work.language, source.text)
        length = min(_RUN, len(solution.tokens)) or 1
        runs = solution.runs(length)
        stub = _code_alone(work.language, stub_text(lab, work.language, source.name))
        given = set(stub.runs(length))
        all_given = all_given and given.issuperset(runs)
        secret = set(range(len(solution.tokens))) - _covered(runs, given)
        short = min(_SHORT_RUN, length)
        short_runs = solution.runs(short)
        for name, text in texts.items() if secret else ():
            if not _could_hold(text, (solution.tokens[n] for n in secret)):
                continue
            if len(secret & _covered(short_runs, set(text.runs(short)))) < len(secret) * _SHARE / 2:
                continue  # prose, which is slow to parse as code
            copied = secret & _covered(runs, _runs_within(text, work.language, length))
            if len(copied) > _SHARE * len(secret):
                yield name, f"holds the solution, {in_reference(lab, source.name)}. Take it out."
    if all_given and work.main.name in lab.template:
        yield work.main.name, "is the solution itself. Leave only what students should start from."


def _tests(lab: Lab, texts: dict[str, _Text]) -> Iterator[tuple[str, str]]:
    solutions = {source.name for work in references(lab).values() for source in work.sources}
    for hidden, content in without_samples(lab.reference).items():
        is_code = hidden.endswith(".py") and not hidden.endswith("conftest.py")
        is_code |= any(lies_in(hidden, each.tests) for each in lab.settings.suites.values())
        if hidden in solutions or hidden in lab.support or not (is_code or is_case_file(hidden)):
            continue
        whole = _Text(decode(content))
        is_settings = not is_code and not re.search(r"(?m)^\s*-|^cases:", whole.text)
        pieces = [] if is_settings else [("a copy", whole)]
        pieces += _test_functions(whole.text) if is_code else []
        for what, piece in pieces:
            cause = f"holds {what} of {in_reference(lab, hidden)}. {_KEEP_ONE}"
            if len(piece.tokens) > _RUN:
                yield from ((name, cause) for name, text in texts.items() if text.holds(piece))


def _test_functions(text: str) -> Iterator[tuple[str, _Text]]:
    """Give the bodies of tests that have their inputs in them.

    Two tests may well share any other.
    """
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return
    lines = text.split("\n")
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            body = node.body[1:] if ast.get_docstring(node) is not None else node.body
            parameters = {each.arg for each in node.args.args} - {"student", "reference", "self"}
            values = (each for statement in body for each in ast.walk(statement))
            if not parameters and any(isinstance(each, ast.Constant) for each in values):
                source = "\n".join(lines[body[0].lineno - 1 : body[-1].end_lineno])
                yield f"the test `{node.name}`", _Text(source)


def _cases(lab: Lab) -> Iterator[tuple[str, str]]:
    entries = lab_cases(lab)
    hidden = {_inputs(entry): entry for entry in entries if not entry.public}
    hidden.pop(((), b"", (), ()), None)  # a program without input can be tried in one way only
    for entry in entries:
        if entry.public and (twin := hidden.get(_inputs(entry))):
            where = f"{in_reference(lab, twin.path)}:{twin.line}"
            yield (
                f"{entry.path}:{entry.line}",
                f"is the hidden case at {where}. Change either.",
            )


def _inputs(entry: Entry) -> tuple[object, ...]:
    calls = tuple(tuple(_Text(step.call).tokens) for step in entry.case.plan)
    return calls, entry.typed, entry.case.args, tuple(sorted(entry.files.items()))
