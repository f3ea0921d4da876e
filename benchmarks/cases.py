"""The 40 games of ThirtyOne on which every tool grades, with answers found by brute force."""

from __future__ import annotations

import random
from itertools import product

Case = tuple[list[str], int]

_LOW = ["2", "3", "4", "5", "6", "7", "8", "9"]
_CARDS = [*_LOW, "10", "J", "Q", "K", "A"]
# Between them, these catch each slip that a generated student can make.
_CHOSEN = [
    ["10 A A", "K 2 3"],
    ["2 3 4", "10 6 8", "A K 3"],
    ["J 5 2", "2 7 5", "10 J 2", "J 6 2", "J Q K"],
    ["Q K K", "10 J Q", "A 8 A", "2 2 2"],
    ["9 9 9", "A K Q"],
    ["J A K", "A A A"],
    ["A 9 A", "A A A"],
    ["K Q J", "A A K", "3 3 3"],
    ["9 9 8", "10 10 7"],
    ["9 8 4", "K 9 2"],
    ["K Q 8", "A A 9"],
    ["A A K", "9 9 5"],
    ["Q K K", "4 4 5", "A 9 K"],
    ["7 7 2", "9 8 2"],
]


def forty() -> list[Case]:
    draw = random.Random(31)
    sizes = [2, 2, 3, 3, 4, 5, 6, 8, 10, 15, 23, 35, 50]
    drawn = [
        [" ".join(draw.choices(cards, k=3)) for _ in range(size)]
        for cards in (_LOW, _CARDS)
        for size in sizes
    ]
    return [(hands, hands.index(max(hands, key=_value))) for hands in _CHOSEN + drawn]


def _value(hand: str) -> float:
    cards = hand.split()
    if len(set(cards)) == 1:
        return 30.5
    worths = [(1, 11) if c == "A" else (int(c),) if c.isdigit() else (10,) for c in cards]
    return max(total for total in map(sum, product(*worths)) if total <= 31)
