"""This works out scores for the pairs of a class, and the line above which they are flagged.

A shared feature counts by how rare it is, in the class and in the course's other labs.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grader.analysis.similarity.features import Kind, Profile

Hashes = NDArray[np.int64]
Numbers = NDArray[np.float64]

MOST_HOLDERS = 400  # what more programs have counts for nothing, which keeps the cost linear
MOST_PAIRS = 100_000  # in a larger class, each program keeps only its closest
_FEWEST_KEPT = 10
_UNIT = 256  # weights are whole numbers, so that their sums are the same in any order
_UNSEEN = 4  # programs imagined beside the class, so that a class of two has rare features
_LEAN = 0.9  # towards the smaller of two programs, so that padding a copy does not hide it

# Honest solutions of one task meet in their logic far more often than in their words, so the
# weight of logic falls faster as more programs have it.
_LOGIC_STEEPNESS = 1.4
_LOGIC_DOUBT = 70  # added to a program's weight, so that sharing all of very little scores low
_PASSAGE_STRENGTH = 0.7  # the most that passages can score
_LONG_PASSAGE = 80  # rare statements in a row that score half of that
# Words count in full where this share of the logic matches, whether it is rare or not.
_MATCHING_LOGIC = 0.3
# Short programs are told apart by their words. In long ones, a few shared words say little, so
# the square of the logic's weight, over this, is added to the words' doubt.
_LOGIC_OVER_WORDS = 150


@dataclass(frozen=True)
class _Words:
    strength: float  # the most that this kind can score
    doubt: float


_WORDS = {
    Kind.VOCABULARY: _Words(0.1, 2),
    Kind.NAMES: _Words(0.3, 2),
    Kind.STRINGS: _Words(0.4, 0.5),
    Kind.SPACING: _Words(0.05, 5),
    Kind.COMMENTS: _Words(0.3, 1),
    Kind.ANSWERS: _Words(0.15, 2),
}

_FEWEST_TOKENS = 40
_LEAST_RARE_LOGIC, _LEAST_RARE_WORDS = 25, 30  # either is enough to tell by
# Past these sizes, programs with the same text, or the same logic, did not come about twice.
_ONE_TEXT_TOKENS, _ONE_LOGIC_TOKENS = 60, 150
_ONE_ORIGIN_STRENGTH = 0.7  # above any line
_SHORT_TOKENS, _SHORT_SHARE = 60, 0.9  # of a lab that is too short to tell

# The line stands where under 1 in 1,000 pairs of real, long programs reach it: docs/accuracy.md.
_LOWEST_LINE = 0.19
_FOR_FEW_PROGRAMS = 0.6  # over the square root of their number
_LARGE_CLASS, _FOR_TENFOLD_CLASS = 60, 0.13
_ABOVE_USUAL, _TIMES_USUAL = 0.14, 2.2
_MOST_FOR_USUAL = 0.5  # most of a class may have copied, and then the usual pair is a copy
_FEWEST_FOR_USUAL = 20  # pairs


class Packed:
    """This is what scoring needs of a profile, small enough to hold for a large class."""

    def __init__(self, profile: Profile) -> None:
        self.size = profile.size
        self.features = [np.sort(np.array(each, dtype=np.int64)) for each in profile.features]
        self.text = hash(tuple("".join(each.text.split()) for each in profile.sources))

    def origin(self) -> int:
        """Give a number that is the same for programs that must have come from one."""
        if self.size >= _ONE_LOGIC_TOKENS:
            return hash(self.features[Kind.LOGIC].tobytes())
        return self.text if self.size >= _ONE_TEXT_TOKENS else id(self)


class _Index:
    """This says which programs have each feature of one kind, and what each feature weighs.

    Programs with the very same features share a row, so that any number of them costs as one.
    """

    def __init__(
        self,
        programs: Sequence[Hashes],
        votes: Numbers,
        elsewhere: Sequence[Hashes],
        steepness: float,
    ) -> None:
        numbers: dict[bytes, int] = {}
        self._row_of = np.array([numbers.setdefault(e.tobytes(), len(numbers)) for e in programs])
        self._rows = [programs[first] for first in np.unique(self._row_of, return_index=True)[1]]
        lengths = [len(row) for row in self._rows]
        features = np.concatenate(self._rows)
        self._holders = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[
            np.argsort(features)
        ]
        self._features, self._counts = np.unique(features, return_counts=True)
        self._starts = np.cumsum(self._counts) - self._counts

        voters = self._for_each_feature(np.bincount(self._row_of, votes))
        rarity = 1 - np.log(np.maximum(voters - 1, 1)) / math.log(len(programs) + _UNSEEN)
        rarity *= np.maximum(voters, self._counts) <= MOST_HOLDERS
        if elsewhere:
            rarity *= 1 - np.log1p(self._uses(elsewhere)) / math.log(len(elsewhere) + _UNSEEN)
        self._weights = np.rint(_UNIT * rarity**steepness)
        self._programs_with = self._for_each_feature(np.bincount(self._row_of))
        # For each program: the weight of its features, and how many of them have any.
        self.weights = (
            self._by_program(self._holders, np.repeat(self._weights, self._counts)) / _UNIT
        )
        self.counts = self._by_program(self._holders, np.repeat(self._weights > 0, self._counts))

    def shared(self, program: int) -> Numbers:
        """Weigh the features that a program shares with each program."""
        return self._by_program(*self._meetings(program)) / _UNIT

    def shared_and_counted(self, program: int) -> tuple[Numbers, Numbers]:
        """Weigh those features, and count them too."""
        holders, weights = self._meetings(program)
        return self._by_program(holders, weights) / _UNIT, self._by_program(holders, None)

    def _meetings(self, program: int) -> tuple[NDArray[np.int32], Numbers]:
        """List each row that has each of a program's features, beside that feature's weight."""
        places = np.searchsorted(self._features, self._rows[self._row_of[program]])
        places = places[self._weights[places] > 0]
        counts = self._counts[places]
        offsets = np.repeat(self._starts[places] - (np.cumsum(counts) - counts), counts)
        holders = self._holders[offsets + np.arange(len(offsets))]
        return holders, np.repeat(self._weights[places], counts)

    def holders(self, feature: int) -> int:
        place = int(np.searchsorted(self._features, feature))
        is_known = feature in self._features[place : place + 1]
        return int(self._programs_with[place]) if is_known else 0

    def _uses(self, programs: Sequence[Hashes]) -> NDArray[np.intp]:
        """Count how many of some other programs have each feature."""
        theirs = np.sort(np.concatenate(programs))
        first = np.searchsorted(theirs, self._features, side="left")
        return np.searchsorted(theirs, self._features, side="right") - first

    def _for_each_feature(self, by_row: NDArray[np.generic]) -> Numbers:
        """Add up a figure over the rows that have each feature."""
        sums: Numbers = np.add.reduceat(by_row[self._holders].astype(float), self._starts)
        return sums.round(6)

    def _by_program(
        self, holders: NDArray[np.int32], weights: NDArray[np.generic] | None
    ) -> Numbers:
        sums: Numbers = np.bincount(holders, weights, len(self._rows))[self._row_of].astype(float)
        return sums


class _Sizes:
    """This is the size of each pair of programs, which is mostly that of the smaller."""

    def __init__(self, sizes: Numbers) -> None:
        self._as_smaller, self._as_larger = sizes**_LEAN, sizes ** (1 - _LEAN)

    def with_each(self, program: int) -> Numbers:
        smaller, larger = self._as_smaller, self._as_larger
        sizes: Numbers = np.minimum(smaller * larger[program], larger * smaller[program])
        return sizes


class Scorer:
    """This scores the programs of one language, which are known by their places in the list.

    `elsewhere` are programs from other labs. What they have too is boilerplate, and weighs less.
    """

    def __init__(self, programs: Sequence[Packed], elsewhere: Sequence[Packed] = ()) -> None:
        self.count = len(programs)
        self.known = len(programs) + len(elsewhere)  # programs that tell what is usual
        self.sizes = np.array([each.size for each in programs])
        self._texts = np.array([each.text for each in programs])
        # A solution that was passed around has one vote, or it would look like common knowledge.
        origins = [each.origin() for each in programs]
        copies = Counter(origins)
        votes = np.array([1 / copies[each] for each in origins])
        self._origins = np.array(origins)
        self._indexes = {
            kind: _Index(
                [each.features[kind] for each in programs],
                votes,
                [each.features[kind] for each in elsewhere],
                steepness=1 if kind in _WORDS else _LOGIC_STEEPNESS,
            )
            for kind in Kind
        }
        weights = {kind: index.weights for kind, index in self._indexes.items()}
        self._sizes = {kind: _Sizes(weights[kind]) for kind in Kind}
        self._logic_counts = _Sizes(self._indexes[Kind.LOGIC].counts)
        words = weights[Kind.COMMENTS] + weights[Kind.STRINGS]
        has_enough = (weights[Kind.LOGIC] >= _LEAST_RARE_LOGIC) | (words >= _LEAST_RARE_WORDS)
        self.long_enough: NDArray[np.bool_] = has_enough & (self.sizes >= _FEWEST_TOKENS)

    def scores(self, program: int) -> Numbers:
        """Score a program with each, from 0 to 1. Each kind closes a share of the gap to 1."""
        logic, matches = self._indexes[Kind.LOGIC].shared_and_counted(program)
        logic_size = self._sizes[Kind.LOGIC].with_each(program)
        gap = 1 - logic / (logic_size + _LOGIC_DOUBT)

        # Passages are set against no size, so that they count inside any amount of other code.
        passages = self._indexes[Kind.PASSAGES].shared(program) ** 2
        gap *= 1 - _PASSAGE_STRENGTH * passages / (passages + _LONG_PASSAGE**2)

        enough_matches = _MATCHING_LOGIC * self._logic_counts.with_each(program)
        belonging = np.minimum(1, matches / np.maximum(enough_matches, 1))
        doubt_from_logic = logic_size**2 / _LOGIC_OVER_WORDS
        for kind, words in _WORDS.items():
            index = self._indexes[kind]
            if index.weights[program]:
                size = self._sizes[kind].with_each(program) + doubt_from_logic
                share = index.shared(program) / (size + words.doubt)
                gap *= 1 - words.strength * belonging * share
        if self.long_enough[program]:
            gap[self._texts == self._texts[program]] = 0
            gap[self._origins == self._origins[program]] *= 1 - _ONE_ORIGIN_STRENGTH
        return np.round(1 - gap, 4)

    def holders(self, kind: Kind, feature: object) -> int:
        """Count the programs that have a feature. None has one that was handed out."""
        # A statement's shape is a hash already, and hashing a large number changes it.
        hashed = feature if isinstance(feature, int) else hash(feature)
        return self._indexes[kind].holders(hashed)


@dataclass(frozen=True)
class Ranking:
    """These are the closest pairs of a class, and how all its pairs are spread."""

    pairs: list[tuple[int, int, float, bool]]  # two programs, their score, and whether flagged
    counts: list[int]  # of all pairs, for each hundredth of the score
    line: float  # the least score that is flagged
    too_short: bool  # the lab is


def rank(scorer: Scorer, owners: Sequence[int], outside: Sequence[bool]) -> Ranking:
    """Score and flag the pairs. Programs with one owner make no pair, nor do two from outside."""
    owner, is_outside = np.array(owners), np.array(outside)
    kept = max(_FEWEST_KEPT, MOST_PAIRS // scorer.count)
    counts = np.zeros(100, dtype=np.int64)
    found: dict[tuple[int, int], float] = {}
    for a in range(scorer.count):
        scores = scorer.scores(a)
        others = np.flatnonzero((owner != owner[a]) & ~(is_outside & is_outside[a]))
        later = scores[others[others > a]]
        counts += np.bincount((later * 100 + 1e-6).astype(int).clip(0, 99), minlength=100)
        if len(others) > kept:
            # No two keys are equal, so the choice is the same on every machine.
            keys = others - np.rint(scores[others] * 10_000) * scorer.count
            others = others[np.argpartition(keys, kept)[:kept]]
        for b, score in zip(others.tolist(), scores[others].tolist(), strict=True):
            found[(a, b) if a < b else (b, a)] = score
    line, own = _line(counts, scorer), ~is_outside
    too_short = bool(
        not scorer.long_enough[own].any()
        or (scorer.sizes[own] < _SHORT_TOKENS).mean() > _SHORT_SHARE
    )
    can_tell = (scorer.long_enough & (not too_short)).tolist()
    pairs = [(a, b, s, s >= line and can_tell[a] and can_tell[b]) for (a, b), s in found.items()]
    return Ranking(pairs, counts.tolist(), line, too_short)


def _line(counts: NDArray[np.int64], scorer: Scorer) -> float:
    """Draw the line.

    It is higher where few programs tell what is usual, where a class has so many pairs that some
    are alike by chance, and where the whole class is alike.
    """
    line = _LOWEST_LINE + _FOR_FEW_PROGRAMS / math.sqrt(scorer.known)
    if scorer.count > _LARGE_CLASS:
        line += _FOR_TENFOLD_CLASS * min(1, math.log10(scorer.count / _LARGE_CLASS))
    total = int(counts.sum())
    if total >= _FEWEST_FOR_USUAL:
        usual = int(np.searchsorted(np.cumsum(counts), total / 2)) / 100  # the median
        line = max(line, min(_ABOVE_USUAL + _TIMES_USUAL * usual, _MOST_FOR_USUAL))
    return round(line, 2)
