"""What a test holds while it looks for particular plays of a program."""

from __future__ import annotations

import os
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from grader.core.model import Failure, FailureKind, Files
from grader.engine.driver import Driver
from grader.engine.programs import program_step
from grader.engine.randomness.player import Player, play_alone
from grader.engine.randomness.plays import SEEDS, Answer, Chance, Play
from grader.engine.randomness.server import Record
from grader.engine.randomness.steering import Draws, Facts, Steering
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
        """Whether it has stopped making plays, because the program is slow, wordy or hangs."""
        return self._player.spent

    @property
    def has_engine(self) -> bool:
        """Whether its code names a C++ engine such as mt19937, which `redraw` can't reach."""
        return self._control.has_engine()

    def sample(self, count: int) -> list[Play]:
        """The first `count` plays that nothing steered: fair evidence of what the program does."""
        while len(self._fair) < count and not self.cut_short:
            self._sweep(count - len(self._fair))
        return self._fair[:count]

    def find(self, condition: Callable[[Play], object], plays: int = 10_000) -> Play | None:
        """A play that meets the condition, by trying one seed after another."""
        facts = lambda play: {"met": bool(condition(play))}  # noqa: E731
        return self._search(_Search([{"met": True}], facts), plays, steer=False)[0]

    def seek(
        self, wanted: Iterable[Facts], facts: Callable[[Play], Facts], plays: int = 10_000
    ) -> list[Play | None]:
        """For each set of wanted facts, a play whose `facts` include them."""
        return self._search(_Search(list(wanted), facts), plays, steer=True)

    def redraw(self, count: int) -> list[Play]:
        """Plays with other draws, however the program seeds. They are kept out of `plays`.

        They tell a program that ignores its random numbers from one that only repeats them.
        """
        chances = []
        for seed in range(count):
            bits = random.Random(seed).getrandbits
            chances.append(Chance(seed, tuple(bits(32) for _ in range(MOST_DRAWS))))
        return [_as_play(*made) for made in self._player.play(chances)]

    def replay(self, play: Play, answer: Answer | None = None, *, about: str = "") -> Play:
        """The same chance again, as this check runs programs.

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
        """If the check now fails or needs review, its report has this play's transcript."""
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
        """A seed that comes twice repeats its draws, and choosing them would hide that.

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
