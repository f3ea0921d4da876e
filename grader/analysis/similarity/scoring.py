"""Scores for the pairs of a class, in which a shared feature counts by how rare it is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grader.analysis.similarity.features import Kind, Profile

Hashes = NDArray[np.int64]
Numbers = NDArray[np.float64]

MOST_HOLDERS = 400  # what more programs have counts for nothing, which keeps the cost linear
_UNIT = 256  # weights are whole numbers, so that their sums are the same in any order
_LEAN = 0.9  # towards the smaller of two programs, so that padding a copy does not hide it
_FEWEST_TOKENS = 40
_LEAST_RARE_LOGIC, _LEAST_RARE_WORDS = 25, 30  # either is enough to tell by
# Past these sizes, programs with the same text, or the same logic, did not come about twice.
_ONE_TEXT_TOKENS, _ONE_LOGIC_TOKENS = 60, 150


@dataclass(frozen=True)
class _Rule:
    strength: float  # the most that this kind can score by itself
    doubt: float  # added to a program's weight, so that sharing all of very little scores low
    steepness: int = 1  # of the fall in weight as more programs have a feature
    unseen: int = 2  # programs imagined beside the class, so that a class of two has rare features


# Honest solutions of one task meet in their logic far more often than in their words.
_RULES = {
    Kind.LOGIC: _Rule(1, 20, steepness=2, unseen=4),
    Kind.VOCABULARY: _Rule(0.15, 2),
    Kind.NAMES: _Rule(0.15, 5),
    Kind.STRINGS: _Rule(0.4, 2),
    Kind.SPACING: _Rule(0.1, 5),
    Kind.COMMENTS: _Rule(0.4, 5),
    Kind.ANSWERS: _Rule(0.25, 2),
}


class Packed:
    """What scoring needs of a profile, small enough to hold for a large class."""

    def __init__(self, profile: Profile) -> None:
        self.size = profile.size
        self.features = [np.sort(np.array(each, dtype=np.int64)) for each in profile.features]
        self.text = hash(tuple("".join(each.text.split()) for each in profile.sources))

    def origin(self) -> int:
        """The same for programs that must have come from one."""
        if self.size < _ONE_TEXT_TOKENS:
            return id(self)
        is_long = self.size >= _ONE_LOGIC_TOKENS
        return hash(self.features[Kind.LOGIC].tobytes()) if is_long else self.text


class _Index:
    """Which programs have each feature of one kind."""

    def __init__(self, programs: Sequence[Hashes], votes: Numbers, rule: _Rule) -> None:
        self._programs, self._rule, self._size = programs, rule, len(programs)
        features = np.concatenate(programs)
        owners = np.repeat(np.arange(self._size, dtype=np.int32), [len(e) for e in programs])
        self._holders = owners[np.argsort(features)]
        self._features, self._counts = np.unique(features, return_counts=True)
        self._starts = np.cumsum(self._counts) - self._counts
        others = np.maximum(np.add.reduceat(votes[self._holders], self._starts) - 1, 1)
        crowd = self._size + rule.unseen
        rarity = (1 - np.log(others) / np.log(crowd)) * (self._counts <= MOST_HOLDERS)
        self._weights = np.rint(_UNIT * rarity**rule.steepness)
        self.totals = self._summed(self._holders, np.repeat(self._weights, self._counts))
        self._as_smaller, self._as_larger = self.totals**_LEAN, self.totals ** (1 - _LEAN)

    def scores(self, program: int) -> Numbers:
        places = np.searchsorted(self._features, self._programs[program])
        places = places[self._weights[places] > 0]
        counts = self._counts[places]
        offsets = np.repeat(self._starts[places] - (np.cumsum(counts) - counts), counts)
        holders = self._holders[offsets + np.arange(len(offsets))]
        shared = self._summed(holders, np.repeat(self._weights[places], counts))
        smaller, larger = self._as_smaller, self._as_larger
        size = np.minimum(smaller * larger[program], larger * smaller[program])
        found: Numbers = self._rule.strength * shared / (size + self._rule.doubt)
        return found

    def holders(self, feature: int) -> int:
        place = int(np.searchsorted(self._features, feature))
        return int(self._counts[place]) if feature in self._features[place : place + 1] else 0

    def _summed(self, holders: NDArray[np.int32], weights: Numbers) -> Numbers:
        return np.bincount(holders, weights, self._size) / _UNIT


class Scorer:
    """For the programs of one language, which are known by their places in the list."""

    def __init__(self, programs: Sequence[Packed]) -> None:
        self.count = len(programs)
        self.sizes = np.array([each.size for each in programs])
        self._texts = np.array([each.text for each in programs])
        # A solution that was passed around has one vote, or it would look like common knowledge.
        origins = [each.origin() for each in programs]
        copies = Counter(origins)
        votes = np.array([1 / copies[each] for each in origins])
        self._indexes = {
            kind: _Index([each.features[kind] for each in programs], votes, rule)
            for kind, rule in _RULES.items()
        }
        totals = {kind: index.totals for kind, index in self._indexes.items()}
        words = totals[Kind.COMMENTS] + totals[Kind.STRINGS]
        has_enough = (totals[Kind.LOGIC] >= _LEAST_RARE_LOGIC) | (words >= _LEAST_RARE_WORDS)
        self.long_enough: NDArray[np.bool_] = has_enough & (self.sizes >= _FEWEST_TOKENS)

    def scores(self, program: int) -> Numbers:
        """With each program, from 0 to 1. Each kind closes a share of the gap that is left."""
        gap = np.ones(self.count)
        for index in self._indexes.values():
            if index.totals[program]:
                gap *= 1 - index.scores(program)
        if self.long_enough[program]:
            gap[self._texts == self._texts[program]] = 0
        return np.round(1 - gap, 4)

    def holders(self, kind: Kind, feature: object) -> int:
        """How many programs have a feature. None has one that was handed out."""
        return self._indexes[kind].holders(hash(feature))
