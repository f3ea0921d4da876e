"""The grader's side of a fork server, which makes many plays for one message.

A request is a row of orders: ORDER, the chosen draws, and the lines to type. The reply has a
RECORD and the output for each, and may stop short. The server runs beside the student's code,
so nothing in a reply is trusted; and it is never told what is being looked for.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from grader.core.model import Turn
from grader.engine.randomness.plays import Chance
from grader.languages.control import Control
from grader.sandbox.guest import wire
from grader.sandbox.guest.plays import (
    MOST_ASKS,
    MOST_OUTPUT,
    ORDER,
    OVERFLOWED,
    RECORD,
    whole_words,
)
from grader.sandbox.guest.randomness import MOST_SEEDS
from grader.sandbox.job import Meter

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
        """The records of the first so many orders; none if the server has broken down."""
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
