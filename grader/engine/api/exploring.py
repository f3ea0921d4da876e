"""This searches an unmodified program's randomness for a play with the facts that a test wants.

Changing one draw at a time shows which facts hang on it. A wanted play is then put together from
the draws of earlier plays that each had some of the facts. If that falls short, single draws
are changed and whatever comes closer is kept. Facts that hang on many draws, as after a
hand-written shuffle, are beyond this.
"""

from __future__ import annotations

import os
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from grader.core.model import Failure, FailureKind, Files
from grader.engine.api.driver import Driver, program_step
from grader.engine.api.playing import SEEDS, Answer, Chance, Play, Player, Record, play_alone
from grader.languages.base import Fault
from grader.languages.control import control_of
from grader.sandbox.guest.plays import CRASHED, MOST_DRAWS

_PROBES = 48  # plays that show whether draws may be chosen
_BATCH = 128
_ABSENT = object()
_CHANGES_FOR_ONE = 80
_MOST_MISSES = 4  # steering is given up once its misses outrun its hits by this many
_NO_CONTROL = "This check chooses a program's random numbers, which can't be done on this system."


class Explorer:
    """Seeds are tried in a fixed order and budgets count plays, so load can't change a result."""

    def __init__(self, driver: Driver, answer: Answer, args: Sequence[str], files: Files) -> None:
        control = control_of(driver.language, driver.built(), args, files)
        if control is None or not hasattr(os, "fork"):
            raise Fault(Failure("unclear", _NO_CONTROL))
        self._driver, self._control, self._answer = driver, control, answer
        self._player = Player(control, answer, driver.meter)
        driver.per_submission.callback(self._player.close)
        self.plays: list[Play] = []  # every one that was made
        self._fair: list[Play] = []
        self._next_seed = driver.lab.settings.seed * 2**20
        self._seeds: list[int] = []  # that the program gave its generators, in the probes
        self._most_drawn = 0

    @property
    def cut_short(self) -> bool:
        """Say whether it has stopped making plays, because the program is slow, wordy or hangs."""
        return self._player.spent

    @property
    def has_engine(self) -> bool:
        """Say whether its code names a C++ engine such as mt19937, which `redraw` can't reach."""
        return self._control.has_engine()

    def sample(self, count: int) -> list[Play]:
        """Give the first `count` plays that nothing steered: fair evidence of what the program
        does.
        """
        while len(self._fair) < count and not self.cut_short:
            self._sweep(count - len(self._fair))
        return self._fair[:count]

    def find(self, condition: Callable[[Play], object], plays: int = 10_000) -> Play | None:
        """Find a play that meets the condition, by trying one seed after another."""
        facts = lambda play: {"met": bool(condition(play))}  # noqa: E731
        return self._search(_Search([{"met": True}], facts), plays, steer=False)[0]

    def seek(
        self, wanted: Iterable[Facts], facts: Callable[[Play], Facts], plays: int = 10_000
    ) -> list[Play | None]:
        """For each set of wanted facts, find a play whose `facts` include them."""
        return self._search(_Search(list(wanted), facts), plays, steer=True)

    def redraw(self, count: int) -> list[Play]:
        """Give plays with other draws, however the program seeds. They are kept out of `plays`.

        They tell a program that ignores its random numbers from one that only repeats them.
        """
        chances = []
        for seed in range(count):
            bits = random.Random(seed).getrandbits
            chances.append(Chance(seed, tuple(bits(32) for _ in range(MOST_DRAWS))))
        return [_as_play(*made) for made in self._player.play(chances)]

    def replay(self, play: Play, answer: Answer | None = None, *, about: str = "") -> Play:
        """Play the same chance again, as this check runs programs.

        A crash fails the check, with the sentence `about` before its message.
        """
        driver = self._driver
        run = partial(play_alone, self._control, play.chance, answer or self._answer, driver.meter)
        # What has run out of time without the sanitizers will do no better with them.
        is_known = driver.sanitize and bool(self._control.stalls(play.chance, sanitize=False))
        record, failure = run(sanitize=driver.sanitize and not is_known)
        if is_known and not (failure and failure.kind == "timeout"):
            record, failure = run(sanitize=True)
        again = Play(play.chance, record.turns)
        self.show(again)
        if failure:
            driver.fail(replace(failure, message=f"{about} {failure.message}".lstrip()))
        return again

    def show(self, play: Play) -> None:
        """Show this play's transcript in the report, if the check now fails or needs review."""
        step = program_step(self._driver, self._control.args, self._control.files)
        step.transcript = play.transcript

    def fail(self, play: Play, message: str) -> NoReturn:
        self._end("wrong", play, message)

    def needs_review(self, play: Play, reason: str) -> NoReturn:
        self._end("unclear", play, reason)

    def _end(self, kind: FailureKind, play: Play, message: str) -> NoReturn:
        self.show(play)
        raise Fault(Failure(kind, message))

    def _search(self, search: _Search, plays: int, steer: bool) -> list[Play | None]:
        last = len(self.plays) + plays
        self.sample(min(_PROBES, len(self._fair) + plays))
        search.look_at(self.plays)
        if steer and search.lacking and self._may_steer():
            self._steer(search, last)
        while search.lacking and len(self.plays) < last and not self.cut_short:
            search.look_at(self._sweep(last - len(self.plays)))
        return search.found

    def _may_steer(self) -> bool:
        """Say whether the draws may be chosen.

        A seed that comes twice repeats its draws, and choosing them would hide that.

        With a single draw there is nothing to combine, and seeds do as well.
        """
        fresh = len(set(self._seeds)) == len(self._seeds)
        return fresh and len(self._fair) >= _PROBES and 1 < self._most_drawn <= MOST_DRAWS

    def _steer(self, search: _Search, last: int) -> None:
        def play(draws: Draws) -> Facts:
            if len(self.plays) >= last:
                return {}
            made = self._make([Chance(self._fair[0].chance.seed, draws)])
            return search.look_at(made)

        steering, misses = Steering(self._most_drawn, play), 0
        for index, wanted in enumerate(search.wanted):
            if misses >= _MOST_MISSES or self.cut_short:
                return
            if search.found[index] is None:
                reached = steering.reach(wanted, _CHANGES_FOR_ONE)
                misses = max(0, misses - 1) if reached else misses + 1

    def _sweep(self, most: int) -> list[Play]:
        # The first play goes alone, to learn the answers that the others will need.
        count = min(most, _BATCH) if self._fair else 1
        seeds = range(self._next_seed, self._next_seed + count)
        self._next_seed += count
        made = self._make([Chance(seed % SEEDS) for seed in seeds])
        self._fair += made
        return made

    def _make(self, chances: Sequence[Chance]) -> list[Play]:
        first = len(self.plays)
        for chance, record in self._player.play(chances):
            if len(self.plays) < _PROBES:
                self._seeds += record.seeds
                self._most_drawn = max(self._most_drawn, record.drawn)
            self.plays.append(_as_play(chance, record))
        return self.plays[first:]


def _as_play(chance: Chance, record: Record) -> Play:
    return Play(chance, record.turns, record.ending >= CRASHED)


class _Search:
    def __init__(self, wanted: list[Facts], facts: Callable[[Play], Facts]) -> None:
        self.wanted, self._facts = wanted, facts
        self.found: list[Play | None] = [None] * len(wanted)
        self.lacking = len(wanted)
        # By the names of their facts and then the values, since thousands of plays may be tried.
        self._waiting: dict[tuple[str, ...], dict[tuple[object, ...], list[int]]] = {}
        for index, each in enumerate(wanted):
            alike = self._waiting.setdefault(tuple(each), {})
            alike.setdefault(tuple(each.values()), []).append(index)

    def look_at(self, plays: Iterable[Play]) -> Facts:
        """Keep those that are wanted, and give the facts of the last."""
        facts: Facts = {}
        for play in plays:
            facts = self._facts(play)
            for names, waiting in self._waiting.items():
                for index in waiting.pop(tuple([facts.get(n, _ABSENT) for n in names]), ()):
                    self.found[index] = play
                    self.lacking -= 1
        return facts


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
        """Find the facts that hang on each of the first and the last draws."""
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
        """Give what is wanted of each draw."""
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
        """Give `base`, or `base` with borrowed draws if that comes closer."""
        draws = list(base)
        for place, part in self._parts(wanted).items():
            if self._lacking(base, part):
                draws[place] = self._closest(part)[place]
        return min(base, tuple(draws), key=lambda each: len(self._lacking(each, wanted)))

    def _closest(self, wanted: Facts) -> Draws:
        """Give any one of the plays that have the most of these facts."""
        counts = Counter(draws for fact in wanted.items() for draws in self._with[fact])
        most = max(counts.values(), default=0)
        best = [draws for draws, count in counts.items() if count == most]
        return self._random.choice(best or [*self._known])
