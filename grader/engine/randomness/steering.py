"""Choosing draws so that a play has wanted facts, knowing nothing of what the facts mean.

Changing one draw at a time shows which facts hang on it. A wanted play is then put together from
the draws of earlier plays that each had some of the facts. If that falls short, single draws
are changed and whatever comes closer is kept. Facts that hang on many draws, as after a
hand-written shuffle, are beyond this.
"""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping

Draws = tuple[int, ...]
Facts = Mapping[str, Hashable]
_STUDIED_DRAWS, _TRIES_OF_EACH = 12, 6
_STRONG = 0.3  # the share of changes to a draw that must change a fact, for it to hang on it
_MOST_SURVEYED, _SURVEY_STEP = 384, 8
_COMPOSITIONS = 12  # a borrowed draw may do something else among other draws, so try others
# A survey takes each draw through every band of its range, which leaves fewer gaps than chance.
_BANDS = 64


class Steering:
    def __init__(self, length: int, play: Callable[[Draws], Facts]) -> None:
        self._length, self._play = length, play
        self._random = random.Random(0)
        self._known: dict[Draws, Facts] = {}
        self._with: dict[tuple[str, Hashable], list[Draws]] = defaultdict(list)
        self._surveyed = 0
        self._bands: list[list[int]] = []
        self._hanging = self._study()

    def reach(self, wanted: Facts, changes: int) -> bool:
        """Try for a play with these facts, changing single draws at most so many times."""
        if not wanted.keys() <= {name for names in self._hanging.values() for name in names}:
            return False
        draws = self._compose(wanted, self._closest(wanted))
        while self._lacking(draws, wanted) and self._survey_might_help(wanted):
            self._survey()
            draws = self._compose(wanted, self._closest(wanted))
        for step in range(changes):
            if not (lacking := self._lacking(draws, wanted)):
                break
            places = [place for place, names in self._hanging.items() if names & lacking]
            if step < _COMPOSITIONS:
                changed = self._compose(wanted, self._random.choice([*self._known]))
            else:
                changed = self._change(draws, self._random.choice(places))
            if len(self._lacking(changed, wanted)) <= len(lacking):
                draws = changed
        return not self._lacking(draws, wanted)

    def _facts(self, draws: Draws) -> Facts:
        if draws not in self._known:
            self._known[draws] = self._play(draws)
            for fact in self._known[draws].items():
                self._with[fact].append(draws)
        return self._known[draws]

    def _lacking(self, draws: Draws, wanted: Facts) -> set[str]:
        return {name for name, _ in wanted.items() - self._facts(draws).items()}

    def _any_draws(self) -> Draws:
        return tuple(self._random.getrandbits(32) for _ in range(self._length))

    def _change(self, draws: Draws, place: int) -> Draws:
        return (*draws[:place], self._random.getrandbits(32), *draws[place + 1 :])

    def _study(self) -> dict[int, set[str]]:
        """The facts that hang on each of the first and the last draws."""
        places = range(self._length)
        studied = sorted({*places[:_STUDIED_DRAWS], *places[-_STUDIED_DRAWS // 2 :]})
        moved: dict[int, Counter[str]] = {place: Counter() for place in studied}
        for _ in range(_TRIES_OF_EACH):
            draws = self._any_draws()
            for place in studied:
                before, after = self._facts(draws), self._facts(self._change(draws, place))
                moved[place].update(n for n in before.keys() & after if before[n] != after[n])
        least = _STRONG * _TRIES_OF_EACH
        return {
            place: {name for name, count in counts.items() if count >= least}
            for place, counts in moved.items()
        }

    def _parts(self, wanted: Facts) -> dict[int, Facts]:
        """What is wanted of each draw."""
        return {
            place: part
            for place, names in self._hanging.items()
            if (part := {name: wanted[name] for name in names & wanted.keys()})
        }

    def _survey_might_help(self, wanted: Facts) -> bool:
        parts = self._parts(wanted).values()
        unseen = any(self._lacking(self._closest(part), part) for part in parts)
        return unseen and self._surveyed < _MOST_SURVEYED

    def _survey(self) -> None:
        """Change all the draws at once, to learn more values of each."""
        for _ in range(_SURVEY_STEP):
            if self._surveyed % _BANDS == 0:
                self._bands = [
                    self._random.sample(range(_BANDS), _BANDS) for _ in range(self._length)
                ]
            turn, width = self._surveyed % _BANDS, 2**32 // _BANDS
            self._facts(tuple(b[turn] * width + self._random.randrange(width) for b in self._bands))
            self._surveyed += 1

    def _compose(self, wanted: Facts, base: Draws) -> Draws:
        """`base`, or `base` with borrowed draws if that comes closer."""
        draws = list(base)
        for place, part in self._parts(wanted).items():
            if self._lacking(base, part):
                draws[place] = self._closest(part)[place]
        return min(base, tuple(draws), key=lambda each: len(self._lacking(each, wanted)))

    def _closest(self, wanted: Facts) -> Draws:
        """Any one of the plays that have the most of these facts."""
        counts = Counter(draws for fact in wanted.items() for draws in self._with[fact])
        most = max(counts.values(), default=0)
        best = [draws for draws, count in counts.items() if count == most]
        return self._random.choice(best or [*self._known])
