"""The pairs that stand out from a class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grader.analysis.similarity.scoring import Scorer

MOST_PAIRS = 100_000  # in a larger class, each program keeps only its closest
_FEWEST_KEPT = 10
LOWEST_LINE, HIGHEST_LINE = 0.55, 0.7
_FEWEST_FOR_SPREAD = 20  # pairs
_SHORT_TOKENS, _SHORT_SHARE = 60, 0.9


@dataclass(frozen=True)
class Ranking:
    pairs: list[tuple[int, int, float, bool]]  # two programs, their score, and whether flagged
    counts: list[int]  # of all pairs, for each hundredth of the score
    line: float  # the least score that is flagged
    too_short: bool  # the lab is


def rank(scorer: Scorer, owners: Sequence[int], outside: Sequence[bool]) -> Ranking:
    """Programs with one owner make no pair, and nor do two from outside the class."""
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
    line, own = _line(counts), ~is_outside
    too_short = bool(
        not scorer.long_enough[own].any()
        or (scorer.sizes[own] < _SHORT_TOKENS).mean() > _SHORT_SHARE
    )
    can_tell = (scorer.long_enough & (not too_short)).tolist()
    pairs = [(a, b, s, s >= line and can_tell[a] and can_tell[b]) for (a, b), s in found.items()]
    return Ranking(pairs, counts.tolist(), line, too_short)


def _line(counts: NDArray[np.int64]) -> float:
    """Higher where the whole class is alike. It rests on the lower half, where copies are few."""
    total = int(counts.sum())
    if total < _FEWEST_FOR_SPREAD:
        return LOWEST_LINE
    quarter, half = np.searchsorted(np.cumsum(counts), [total / 4, total / 2]).tolist()
    return float(min(max((half + 6 * (half - quarter)) / 100, LOWEST_LINE), HIGHEST_LINE))
