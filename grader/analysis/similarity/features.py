"""A program as features: small things that another program may have too."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from typing import NamedTuple

from grader.analysis.shapes import NAME, STRING, Tokens
from grader.analysis.similarity.dead_code import alive, target
from grader.analysis.similarity.statements import Reading, Statement, read_statements
from grader.analysis.syntax import Syntax
from grader.core.model import Source

WORD = re.compile(r"[^\W\d_]{2,}")
_DEFINING = frozenset("class def fn fun func function sub".split())  # keywords before a new name
_MASKED = NAME + STRING
_MOST_REPEATS = 4  # of one feature that count
_PHRASE = 3  # words


class Kind(IntEnum):
    """Each is scored by itself, so that a disguise of one does not hide the others."""

    LOGIC = 0  # statements, their nesting and their data flow, in any order and under any names
    VOCABULARY = 1  # numbers, types, keywords and library functions
    NAMES = 2
    STRINGS = 3
    SPACING = 4
    COMMENTS = 5
    ANSWERS = 6  # wrong ones


class Step(NamedTuple):
    """A statement of the student's own."""

    file: int
    first_row: int
    last_row: int
    shape: int  # the same under any names
    size: int  # in tokens
    names: Sequence[str]


@dataclass
class Profile:
    """Features are hashes, which hold only within one process."""

    sources: Sequence[Source]
    answers: Mapping[str, str]
    features: list[list[int]] = field(default_factory=lambda: [[] for _ in Kind])
    steps: list[Step] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    statements: Counter[tuple[str, ...]] = field(default_factory=Counter)

    @property
    def size(self) -> int:
        return sum(each.size for each in self.steps)

    @property
    def words(self) -> set[str]:
        """Those long enough to be misspelt, also within names."""
        return {word for each in self.sources for word in words_of(each.text)}


def words_of(text: str) -> set[str]:
    pieces = " ".join(set(WORD.findall(text)))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", pieces).lower()
    return {each for each in spaced.split() if 5 <= len(each) <= 20}


def profile(
    syntax: Syntax | None,
    sources: Sequence[Source],
    given: Profile | None = None,
    answers: Mapping[str, str] | None = None,
) -> Profile:
    """Whatever `given` has is left out. `answers` are the wrong ones, by their checks."""
    found = Profile(sources, answers or {})
    found.readings = [read_statements(syntax, each.name, each.text) for each in sources]
    library = _library_names(found.readings)
    library |= syntax.shapes.library if syntax and syntax.shapes else set()
    handed_out = given.statements.copy() if given else Counter()
    files = {s: n for n, reading in enumerate(found.readings) for s in reading.statements}
    for statement, shape, names, features in _logic(alive(list(files)), library):
        exact = tuple(statement.tokens)
        if handed_out.get(exact):
            handed_out[exact] -= 1
            continue
        rows = statement.first_row, statement.last_row
        found.steps.append(Step(files[statement], *rows, shape, len(exact), names))
        found.features[Kind.LOGIC] += features
    if given is None:
        found.statements.update(tuple(each.tokens) for each in files)
    for source, reading in zip(sources, found.readings, strict=True):
        for kind, texts in _as_written(reading, source.text, library):
            found.features[kind] += map(hash, texts)
    found.features[Kind.ANSWERS] += map(hash, found.answers.items())
    for kind, features in zip(Kind, found.features, strict=True):
        own = set(features).difference(given.features[kind] if given else ())
        found.features[kind] = list(own)
        if kind == Kind.LOGIC:
            repeated = [(e, n) for e, n in Counter(features).items() if n > 1 and e in own]
            found.features[kind] += [
                hash((each, n))
                for each, times in repeated
                for n in range(1, min(times, _MOST_REPEATS))
            ]
    return found


def comment_parts(comment: str) -> list[object]:
    words = WORD.findall(comment.casefold())
    return [*words, *_runs(words, _PHRASE)]


def string_parts(token: str) -> list[object]:
    """Spaces count: two people rarely slip alike in typing a prompt."""
    return [token, *_runs(["", *token[1:].split(" "), ""], 2)]


def _runs(tokens: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*[tokens[start:] for start in range(length)], strict=False)


def _library_names(readings: Sequence[Reading]) -> set[str]:
    """Names that are called and not defined. Unlike all others, they cannot be changed."""
    called, others = set(), set()
    for reading in readings:
        others |= reading.functions
        for before, token, after in _runs(["", *reading.written, ""], 3):
            if after == "(" and before not in _DEFINING:
                called.add(token)
            elif after == "=" or before in _DEFINING:
                others.add(token)
    return {each for each in called - others if each[:1] == NAME}


def _masked(tokens: Tokens, library: set[str]) -> Tokens:
    return [t[0] if t[0] in _MASKED and t not in library else t for t in tokens]


def _logic(
    statements: Iterable[Statement], library: set[str]
) -> Iterator[tuple[Statement, int, Tokens, list[int]]]:
    """Each with its shape, names and features. No harmless move of a statement changes them."""
    shapes: dict[Statement | None, int] = {}
    assigned: dict[str, int] = {}  # the shape of the statement that last set each variable
    for statement in statements:
        masked = _masked(statement.tokens, library)
        names = [t for t in statement.tokens if t[0] == NAME and t not in library]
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


def _as_written(
    reading: Reading, text: str, library: set[str]
) -> Iterator[tuple[Kind, Iterable[object]]]:
    distinct = set(reading.written)
    yield Kind.VOCABULARY, _masked(list(distinct), library)
    yield Kind.NAMES, (each for each in distinct - library if each[0] == NAME)
    yield Kind.STRINGS, (p for each in distinct if each[0] == STRING for p in string_parts(each))
    yield Kind.COMMENTS, (part for each in reading.comments for part in comment_parts(each))
    openings = tuple({each[:1] for each in reading.comments} | {"*"})
    lines = set(map(str.lstrip, re.sub(r"\w+", "w", text).split("\n")))
    used = [line for line in lines if not line.startswith(openings)]
    yield Kind.SPACING, {line[at : at + 3] for line in used for at in range(len(line) - 2)}
