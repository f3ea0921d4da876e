"""Choosing draws so that a play has wanted facts, knowing nothing of what the facts mean.

Changing one draw at a time shows which facts hang on it. A wanted play is then put together from
the draws of earlier plays that each had some of the facts. Where a fact hangs on many draws, as
after a shuffle, single draws are changed and whatever comes no further off is kept.
"""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping

Draws = tuple[int, ...]
Facts = Mapping[str, Hashable]
_STUDIED_DRAWS, _TRIES_OF_EACH = 12, 4
_STRONG = 0.4  # the share of changes to a draw that must change a fact, for it to hang on it
_PATIENCE = 16  # changes to the draws that matter, before other draws are tried again


def closeness(facts: Facts, wanted: Facts) -> int:
    return sum(name in facts and facts[name] == value for name, value in wanted.items())


class Steering:
    def __init__(self, length: int, play: Callable[[Draws], Facts]) -> None:
        self._length, self._play = length, play
        self._random = random.Random(0)
        self._known: dict[Draws, Facts] = {}
        self._tries: Counter[int] = Counter()
        self._changes: dict[int, Counter[str]] = defaultdict(Counter)
        self._study()

    @property
    def plays(self) -> int:
        return len(self._known)

    def reach(self, wanted: Facts, plays: int) -> bool:
        last = self.plays + plays
        draws = self._compose(wanted)
        moves: dict[int, set[str]] = {}  # the facts that each draw has changed, near `draws`
        for step in range(plays):
            facts = self._facts(draws)
            lacking = {name for name in wanted if not closeness(facts, {name: wanted[name]})}
            if not lacking or self.plays >= last:
                break
            place = self._next_place(lacking, set(wanted) - lacking, moves, step)
            changed, moved = self._change(draws, place)
            moves[place] = moves.get(place, set()) | moved
            if closeness(self._facts(changed), wanted) > closeness(facts, wanted):
                draws, moves = changed, {place: moves[place]}
        return closeness(self._facts(draws), wanted) == len(wanted)

    def _study(self) -> None:
        for _ in range(_TRIES_OF_EACH):
            draws = tuple(self._random.getrandbits(32) for _ in range(self._length))
            for place in range(min(self._length, _STUDIED_DRAWS)):
                draws, _ = self._change(draws, place)

    def _facts(self, draws: Draws) -> Facts:
        if draws not in self._known:
            self._known[draws] = self._play(draws)
        return self._known[draws]

    def _change(self, draws: Draws, place: int) -> tuple[Draws, set[str]]:
        changed = (*draws[:place], self._random.getrandbits(32), *draws[place + 1 :])
        before, after = self._facts(draws), self._facts(changed)
        moved = {name for name in before if name in after and before[name] != after[name]}
        self._tries[place] += 1
        self._changes[place].update(moved)
        return changed, moved

    def _hanging_on(self, place: int) -> set[str]:
        least = _STRONG * self._tries[place]
        return {name for name, count in self._changes[place].items() if count >= least}

    def _compose(self, wanted: Facts) -> Draws:
        """The closest play so far, or one of borrowed draws if that comes closer."""
        closest = self._closest(wanted)
        draws = list(closest)
        for place in sorted(self._changes):
            part = {name: wanted[name] for name in self._hanging_on(place) if name in wanted}
            if closeness(self._known[closest], part) < len(part):
                draws[place] = self._closest(part)[place]
        return max(closest, tuple(draws), key=lambda each: closeness(self._facts(each), wanted))

    def _closest(self, wanted: Facts) -> Draws:
        items = wanted.items()
        return max(self._known, key=lambda draws: len(self._known[draws].items() & items))

    def _next_place(
        self, lacking: set[str], held: set[str], moves: dict[int, set[str]], step: int
    ) -> int:
        """A draw that changes something lacking, and as little as may be of what is right."""
        effects = {place: self._hanging_on(place) for place in self._changes}
        effects |= {place: moved | effects[place] for place, moved in moves.items()}
        useful = {place: moved for place, moved in effects.items() if moved & lacking}
        untried = [place for place in range(self._length) if place not in moves]
        if not useful or step % _PATIENCE == _PATIENCE - 1:
            return self._random.choice(untried or range(self._length))
        harm = {place: len(moved & held) for place, moved in useful.items()}
        least = min(harm.values())
        if least > 1 and untried and step % 2:
            return self._random.choice(untried)
        return self._random.choice(sorted(place for place in harm if harm[place] == least))
