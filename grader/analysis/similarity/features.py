"""This reads a program as features: small things that another program may have too."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from typing import NamedTuple

from grader.analysis.similarity.live_code import (
    Helpers,
    find_helpers,
    reached_units,
    target,
    with_effect,
)
from grader.analysis.similarity.statements import Statement, Unit, read_statements
from grader.analysis.syntax import NAME, STRING, Shapes, Syntax, Tokens
from grader.core.model import Source

WORD = re.compile(r"[^\W\d_]{2,}")
_DEFINING = frozenset("class def fn fun func function sub".split())  # keywords before a new name
_MASKED = NAME + STRING
_DOTS = (".", "::", "->")
_THIS, _LENGTH = "this", f"{NAME}length"
_READ, _WRITE = "read", "write"
_MOST_REPEATS = 4  # of one feature that count
_PHRASE = 3  # words
_PASSAGE = 4  # statements


class Kind(IntEnum):
    """This is a kind of evidence. Each is scored by itself, so a disguise of one hides no other."""

    LOGIC = 0  # statements, their nesting and their data flow, in any order and under any names
    PASSAGES = 1  # statements in a row
    VOCABULARY = 2  # numbers, types, keywords and library functions
    NAMES = 3
    STRINGS = 4
    SPACING = 5
    COMMENTS = 6
    ANSWERS = 7  # wrong ones


class Step(NamedTuple):
    """This is a statement of the student's own."""

    file: int
    first_row: int
    last_row: int
    shape: int  # the same under any names
    size: int  # in tokens
    names: Sequence[str]


@dataclass
class Profile:
    """This is what is compared of one program.

    Features are hashes, which hold only within one process.
    """

    sources: Sequence[Source]
    answers: Mapping[str, str]
    parsed: bool = True
    features: list[list[int]] = field(default_factory=lambda: [[] for _ in Kind])
    steps: list[Step] = field(default_factory=list)
    written: set[str] = field(default_factory=set)  # the tokens of the code that is reached
    comments: list[str] = field(default_factory=list)  # likewise

    @property
    def size(self) -> int:
        return sum(each.size for each in self.steps)

    @property
    def words(self) -> set[str]:
        return {word for each in self.sources for word in words_of(each.text)}


def words_of(text: str) -> set[str]:
    """Find the words that are long enough to be misspelt, also within names."""
    pieces = " ".join(set(WORD.findall(text)))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", pieces).lower()
    return {each for each in spaced.split() if 5 <= len(each) <= 20}


class Profiler:
    """This reads the programs of one lab in one language.

    Whatever `handed_out` has is no evidence. `entry_points` are the names that the lab's tests
    may call, besides `main`.
    """

    def __init__(
        self,
        syntax: Syntax | None,
        handed_out: Sequence[Source] = (),
        entry_points: Iterable[str] = (),
    ) -> None:
        self._syntax = syntax
        self._shapes = syntax.shapes if syntax and syntax.shapes else Shapes()
        self._entry_points = {NAME + name for name in entry_points}
        self._given_statements: Counter[tuple[str, ...]] = Counter()
        self._given_features: list[list[int]] = [[] for _ in Kind]
        given, statements = self._read(handed_out, {}, is_given=True)
        self._given_statements.update(tuple(each.tokens) for each in statements)
        self._given_features = given.features

    def profile(
        self, sources: Sequence[Source], answers: Mapping[str, str] | None = None
    ) -> Profile:
        """List a program's features. `answers` are its wrong ones, by their checks."""
        return self._read(sources, answers or {}, is_given=False)[0]

    def _read(
        self, sources: Sequence[Source], answers: Mapping[str, str], is_given: bool
    ) -> tuple[Profile, list[Statement]]:
        readings = [read_statements(self._syntax, each.name, each.text) for each in sources]
        found = Profile(sources, answers, parsed=all(each.parsed for each in readings))
        units = [unit for reading in readings for unit in reading.units]
        helpers = find_helpers(units, self._shapes)
        if is_given:
            reached = set(units) - helpers.units
        else:
            reached = reached_units(units, self._entry_points, helpers)
        live = {statement for unit in reached for statement in unit.statements}
        files = {
            statement: number
            for number, reading in enumerate(readings)
            for statement in reading.statements
            if statement in live and self._shapes.plumbing.isdisjoint(statement.tokens)
        }
        speller = _Speller(self._shapes, helpers, reached, files)
        for statement in files:
            speller.respell(statement)
        for unit in units:
            if unit in reached:
                found.written |= unit.written
                found.comments += unit.comments
        self._add_logic(found, files)
        _add_words(found, speller.library)
        self._leave_own(found)
        return found, list(files)

    def _add_logic(self, found: Profile, files: Mapping[Statement, int]) -> None:
        handed_out = self._given_statements.copy()
        for statement, shape, names, features in _logic(with_effect(list(files))):
            exact = tuple(statement.tokens)
            if handed_out.get(exact):
                handed_out[exact] -= 1
                continue
            step = Step(
                files[statement], statement.first_row, statement.last_row, shape, len(exact), names
            )
            found.steps.append(step)
            found.features[Kind.LOGIC] += features
        shapes = [step.shape for step in found.steps]
        found.features[Kind.PASSAGES] += map(hash, _runs(shapes, _PASSAGE))

    def _leave_own(self, found: Profile) -> None:
        """Drop the features that were handed out. Only logic counts when it is repeated."""
        repeats = Counter(found.features[Kind.LOGIC])
        for kind in Kind:
            found.features[kind] = list(
                set(found.features[kind]).difference(self._given_features[kind])
            )
        found.features[Kind.LOGIC] += [
            hash((feature, number))
            for feature in found.features[Kind.LOGIC]
            if repeats[feature] > 1
            for number in range(1, min(repeats[feature], _MOST_REPEATS))
        ]


class _Speller:
    """This spells all input alike and all output alike, and tells the library's names from the
    rest.

    A library's name can't be changed, so it loses the mark that would have it masked.
    """

    def __init__(
        self,
        shapes: Shapes,
        helpers: Helpers,
        units: Collection[Unit],
        statements: Iterable[Statement],
    ) -> None:
        self.library: set[str] = set()
        self._shapes = shapes
        self._functions = {unit.name for unit in units}
        self._readers = helpers.readers - self._functions
        self._writers = helpers.writers - self._functions
        self._variables: set[str] = set()
        for statement in statements:
            tokens = statement.tokens
            if statement.is_function:
                self._variables.update(tokens)
            elif len(tokens) > 1 and tokens[1] == "=":
                self._variables.add(tokens[0])
            elif len(tokens) > 1 and tokens[0] in _DEFINING:
                self._functions.add(tokens[1])

    def respell(self, statement: Statement) -> None:
        tokens = statement.tokens
        if "(" not in tokens and "." not in tokens and "::" not in tokens:
            return
        spelt: Tokens = []
        for token, after in zip(tokens, [*tokens[1:], ""], strict=True):
            if token[0] == NAME:
                self._add_name(spelt, token, is_called=after == "(")
            elif token == ")" and spelt[-2:] == [_READ, "("]:
                spelt.pop()
            elif token == ")" and self._ends_with_parsed_input(spelt):
                del spelt[-3:]
                _drop_receiver(spelt)
                spelt.append(_READ)
            else:
                spelt.append(token)
        statement.tokens = spelt

    def _ends_with_parsed_input(self, spelt: Tokens) -> bool:
        return spelt[-2:] == ["(", _READ] and NAME + "".join(spelt[-3:-2]) in self._shapes.parsers

    def _add_name(self, spelt: Tokens, name: str, is_called: bool) -> None:
        if is_called and (name in self._readers or name in self._writers):
            _drop_receiver(spelt)
            spelt.append(_READ if name in self._readers else _WRITE)
            return
        if len(spelt) > 1 and spelt[-1] in _DOTS and spelt[-2] in self._shapes.namespaces:
            is_library = is_called and spelt[-2] != _THIS
            del spelt[-2:]
        elif spelt and spelt[-1] in _DOTS:
            is_library = name == _LENGTH or (is_called and name not in self._functions)
        else:
            is_library = is_called and name not in self._functions and name not in self._variables
        if is_library:
            self.library.add(name)
        spelt.append(name[1:] if is_library else name)


def _drop_receiver(spelt: Tokens) -> None:
    """Take `System.out.` or `scanner.` off the end."""
    while len(spelt) > 1 and spelt[-1] in _DOTS and spelt[-2][0] == NAME:
        del spelt[-2:]


def _logic(statements: Iterable[Statement]) -> Iterator[tuple[Statement, int, Tokens, list[int]]]:
    """Give each statement's shape, names and features. No harmless move of one changes them."""
    shapes: dict[Statement | None, int] = {}
    assigned: dict[str, int] = {}  # the shape of the statement that last set each variable
    for statement in statements:
        masked = [token[0] if token[0] in _MASKED else token for token in statement.tokens]
        names = [token for token in statement.tokens if token[0] == NAME]
        places = dict(zip(dict.fromkeys(names), count()))
        shape = shapes[statement] = hash((*masked, *map(places.get, names)))
        if statement.is_function:
            assigned = dict.fromkeys(places, 1)
        parent, own = shapes.get(statement.parent, 0), target(statement)
        is_fresh = own and statement.tokens[1] == "=" and names.count(own) == 1
        origins = [assigned.get(name, 0) for name in places if not (is_fresh and name == own)]
        features = [shape, hash((parent, shape)), hash((parent, shape, *origins))]
        features += [hash((shape, place, each)) for place, each in enumerate(origins) if each]
        runs = zip(["", *masked], masked, masked[1:], [*masked[2:], ""], strict=False)
        features += map(hash, runs)
        if own:
            assigned[own] = shape
        yield statement, shape, names, features


def _add_words(found: Profile, library: set[str]) -> None:
    """Add the evidence that a copier can rewrite, from the code that is reached."""
    features = found.features
    for token in found.written:
        if token[0] == STRING:
            features[Kind.STRINGS] += map(hash, string_parts(token))
        elif token[0] == NAME and token not in library:
            features[Kind.NAMES].append(hash(token))
        else:
            features[Kind.VOCABULARY].append(hash(token))
    for comment in found.comments:
        features[Kind.COMMENTS] += map(hash, comment_parts(comment))
    features[Kind.SPACING] += map(hash, _habits_of_spacing(found))
    features[Kind.ANSWERS] += map(hash, found.answers.items())


def _habits_of_spacing(found: Profile) -> set[str]:
    """List the runs of three signs, spaces and words on the lines that do the work."""
    texts = [source.text.split("\n") for source in found.sources]
    working = {texts[step.file][step.first_row].lstrip() for step in found.steps}
    lines = set(re.sub(r"\w+", "w", "\n".join(working)).split("\n"))
    return {line[at : at + 3] for line in lines for at in range(len(line) - 2)}


def comment_parts(comment: str) -> list[object]:
    """Split a comment into its words and phrases."""
    words = WORD.findall(comment.casefold())
    return [*words, *_runs(words, _PHRASE)]


def string_parts(token: str) -> list[object]:
    """Split a string into pairs of words. Spaces count, since two people rarely slip alike."""
    return [token, *_runs(["", *token[1:].split(" "), ""], 2)]


def _runs(items: Sequence[object], length: int) -> Iterator[tuple[object, ...]]:
    return zip(*[items[start:] for start in range(length)], strict=False)
