"""This makes plays, which are runs of a whole program under a given chance.

A request is a row of orders: ORDER, the chosen draws, and the lines to type. The reply has a
RECORD and the output for each, and may stop short. The server runs beside the student's code,
so nothing in a reply is trusted; and it is never told what is being looked for.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from grader.core.model import Failure, Turn
from grader.engine.api.driver import Exchange
from grader.languages.base import Fault
from grader.languages.control import Chance as Chance
from grader.languages.control import Control
from grader.sandbox.guest import wire
from grader.sandbox.guest.plays import (
    CRASHED,
    FINISHED,
    MOST_ASKS,
    MOST_OUTPUT,
    ORDER,
    OVERFLOWED,
    RECORD,
    TIMED_OUT,
    WAITING,
    whole_words,
)
from grader.sandbox.guest.randomness import MOST_SEEDS
from grader.sandbox.job import Meter

# Given all that has passed so far, the line to type next; None ends the play.
Answer = Callable[[Sequence[Turn]], str | None]
MOST_ANSWERS = MOST_ASKS - 1
SEEDS = 2**32


@dataclass(frozen=True)
class Play:
    chance: Chance
    # What it said and what was typed, by turns. It speaks first and last, if only to say nothing.
    transcript: tuple[Turn, ...]
    crashed: bool = False  # or was stopped at a limit

    @property
    def text(self) -> str:
        """Give all that the program printed."""
        return "".join(turn.text for turn in self.transcript if not turn.typed)


def as_line(text: object) -> str:
    line = str(text).removesuffix("\n")
    if "\n" in line:
        raise ValueError("an answer is one line; give each line when the program asks for it")
    return f"{line}\n"


_MOST_REQUEST = 2**19
Order = tuple[Chance, tuple[str, ...]]  # with a line for each time that it asks


@dataclass(frozen=True)
class Record:
    ending: int
    turns: tuple[Turn, ...]
    drawn: int = 0
    seeds: tuple[int, ...] = ()


class PlayServer:
    def __init__(self, control: Control) -> None:
        self.job = control.start_server()
        self._as_text = partial(control.printed, self.job)

    def play(self, orders: Sequence[Order], seconds: float, meter: Meter) -> list[Record]:
        """Give the records of the first so many orders; none if the server has broken down."""
        request, count = bytearray(), 0
        for chance, lines in orders:
            typed = "".join(lines).encode()
            packed = ORDER.pack(
                chance.seed, max(1, int(seconds * 1000)), len(chance.draws), len(typed)
            )
            packed += struct.pack(f"<{len(chance.draws)}I", *chance.draws) + whole_words(typed)
            if len(request) + len(packed) > _MOST_REQUEST:
                break
            request += packed
            count += 1
        self.job.begin_call()
        self.job.send(wire.frame(bytes(request)))
        return read_reply(self.job.receive(meter) or b"", orders[:count], self._as_text)


def read_reply(
    reply: bytes, orders: Sequence[Order], as_text: Callable[[bytes], str]
) -> list[Record]:
    records, at = [], 0
    for _, lines in orders:
        if at + RECORD.size > len(reply):
            break
        ending, drawn, seed_count, ask_count, size, *rest = RECORD.unpack_from(reply, at)
        at += RECORD.size
        if ending > OVERFLOWED or size > min(MOST_OUTPUT, len(reply) - at):
            return []
        output, at = reply[at : at + size], at + size + -size % 4
        turns, heard = [], 0
        for ask, line in zip(rest[MOST_SEEDS:][: min(ask_count, MOST_ASKS)], lines, strict=False):
            turns += [Turn(as_text(output[heard:ask])), Turn(line, typed=True)]
            heard = max(heard, ask)
        turns.append(Turn(as_text(output[heard:])))
        records.append(Record(ending, tuple(turns), drawn, tuple(rest[:MOST_SEEDS][:seed_count])))
    return records


_SHORT_RATION = 0.1  # of the time limits, once a play has met them in full
_MOST_STOPPED, _MOST_STOPPED_OF_ALL = 25, 3
_MOST_PRINTED = 40_000_000  # characters in all plays, since they are kept
_SHOWN_OF_OVERFLOW = 2000
_ENDINGS = {"timeout": TIMED_OUT, "output": OVERFLOWED}


class Player:
    """A served play can't be answered as it goes, so it is given the lines that the last one took.

    Where `answer` would have said something else, it is played again with that.
    """

    def __init__(self, control: Control, answer: Answer, limits: Meter) -> None:
        self._control, self._answer, self._limits = control, answer, limits
        self._server: PlayServer | None = PlayServer(control)
        self._usual_lines: tuple[str, ...] = ()
        self._confirmed: set[int] = set()  # endings on which the server has been seen to be right
        self._made = self._stopped = self._printed = 0
        self._cpu = 0.0
        self._is_quick = True  # until a play has needed more than a short ration, and ended

    @property
    def spent(self) -> bool:
        """Say whether the program is too slow or too wordy, or hangs too often, to go on with."""
        most = _MOST_STOPPED_OF_ALL if self._stopped == self._made else _MOST_STOPPED
        used_up = self._cpu >= self._limits.check_seconds or self._printed >= _MOST_PRINTED
        return self._stopped >= most or used_up

    def close(self) -> None:
        if self._server:
            self._server.job.close()
            self._server = None

    def play(self, chances: Sequence[Chance]) -> list[tuple[Chance, Record]]:
        """Make plays in the order given. Some are left out once the player is `spent`."""
        made: dict[Chance, Record] = {}
        waiting = dict.fromkeys(chances, self._usual_lines)
        fruitless = 0
        while waiting and not self.spent:
            if fruitless > 2 * MOST_ANSWERS:
                self.close()  # it does not take the same course twice
            chance = next(iter(waiting))
            if self._server and not self._control.stalls(chance, sanitize=False):
                done = self._serve(self._server, waiting)
            else:
                done = {chance: self._alone(chance)}
            for chance, record in done.items():
                del waiting[chance]
                self._made += 1
                self._stopped += record.ending >= TIMED_OUT
                self._printed += sum(len(turn.text) for turn in record.turns)
            made |= done
            fruitless = 0 if done else fruitless + 1
        return [(chance, made[chance]) for chance in chances if chance in made]

    def _serve(
        self, server: PlayServer, waiting: dict[Chance, tuple[str, ...]]
    ) -> dict[Chance, Record]:
        """Send one message.

        A play that took the wrong lines stays in `waiting`, with better ones.
        """
        orders = list(waiting.items())
        left = self._limits.check_seconds - self._cpu
        one = self._meter()
        meter = Meter(left, left, one.sleep_seconds, one.wall_seconds)
        # The first to run out of time is played alone anyway, so it need not wait in full twice.
        hurried = self._is_quick and not self._stopped
        records = server.play(orders, one.call_seconds * (_SHORT_RATION if hurried else 1), meter)
        self._cpu += meter.cpu
        if not records:
            self.close()
        done = {}
        for (chance, _), record in zip(orders, records, strict=False):
            settled = self._settle(record)
            if hurried and record.ending == TIMED_OUT:
                done[chance] = self._alone(chance)
                self._is_quick = done[chance].ending == TIMED_OUT
                self._confirmed |= {TIMED_OUT} if self._is_quick else set()
            elif not isinstance(settled, Record):
                waiting[chance] = settled
            elif self._server:
                done[chance] = self._confirm(chance, settled)
        return done

    def _settle(self, record: Record) -> Record | tuple[str, ...]:
        """Give the play as `answer` would have had it, or else the lines to try next."""
        turns = record.turns
        if record.ending == OVERFLOWED:
            turns = (*turns[:-1], Turn(turns[-1].text[:_SHOWN_OF_OVERFLOW]))
            record = replace(record, turns=turns)
        lines = tuple(turn.text for turn in turns[1::2])
        for index in range(len(lines) + (record.ending == WAITING)):
            so_far = turns[: 2 * index + 1]
            line = next_line(self._answer, so_far)
            if line is None:
                record, lines = replace(record, ending=WAITING, turns=so_far), lines[:index]
                break
            if lines[index : index + 1] != (line,):
                return (*lines[:index], line)
        if len(lines) > len(self._usual_lines):
            self._usual_lines = lines
        return record

    def _confirm(self, chance: Chance, served: Record) -> Record:
        """Repeat alone the first play with each ending. If it differs, all go alone."""
        if served.ending in self._confirmed:
            return served
        self._confirmed.add(served.ending)
        alone = self._alone(chance)
        if served.ending >= CRASHED:
            agree = alone.ending >= CRASHED
        else:
            agree = (alone.ending, alone.turns) == (served.ending, served.turns)
            # A program that differs from itself has a source of chance that is out of reach.
            agree = agree or self._alone(chance).turns != alone.turns
        if agree:
            return served
        self.close()
        return alone

    def _alone(self, chance: Chance) -> Record:
        meter = self._meter()
        record, failure = play_alone(self._control, chance, self._answer, meter, sanitize=False)
        self._cpu += meter.cpu
        if failure and failure.kind == "unclear":
            raise Fault(failure)
        return record

    def _meter(self) -> Meter:
        limits, scale = self._limits, _SHORT_RATION if self._stopped else 1
        return Meter(
            limits.call_seconds * scale,
            limits.check_seconds,
            limits.sleep_seconds * scale,
            limits.wall_seconds,
        )


def next_line(answer: Answer, turns: Sequence[Turn]) -> str | None:
    line = answer(turns) if len(turns) // 2 < MOST_ANSWERS else None
    return None if line is None else as_line(line)


def play_alone(
    control: Control, chance: Chance, answer: Answer, meter: Meter, *, sanitize: bool
) -> tuple[Record, Failure | None]:
    """Make a play as a job of its own, under all the limits, with a real dialogue."""
    with control.start_play(chance, meter, sanitize) as job:
        exchange = Exchange(control.program, job, meter, control.stalls(chance, sanitize))
        exchange.listen()
        while not exchange.ended and (line := next_line(answer, tuple(exchange.turns))):
            exchange.type(line)
            exchange.listen()
        ending = FINISHED if exchange.ended else WAITING
    if failure := exchange.failure:
        ending = _ENDINGS.get(failure.kind, CRASHED)
    return Record(ending, tuple(exchange.turns)), failure
