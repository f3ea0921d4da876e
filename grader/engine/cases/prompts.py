"""Telling what a program says to ask for input from what it gives as its answer."""

from __future__ import annotations

import re
from dataclasses import replace

from grader.engine.cases.reading import Entry
from grader.engine.driver import Driver
from grader.engine.exchange import Exchange

_MOST_ASKS = 50
_ASKS = re.compile(r"(?i)[^\W\d].*[:?>]\W*$|\b(?:enter|type|input|choose|guess)\b")


def without_prompts(output: str, entry: Entry, driver: Driver) -> str:
    """`output`, less what is said before any input is read and the question before each later line.

    The program is run once more, with its input typed a line at a time, to see where it waits.
    """
    program, meter = driver.built(), replace(driver.meter, cpu=0.0, slept=0.0, waited=0.0)
    lines = entry.typed.decode(errors="replace").splitlines(keepends=True)[:_MOST_ASKS]
    kept = []
    with program.start(entry.case.args, entry.files, meter, sanitize=False, dialogue=True) as job:
        exchange = Exchange(program, job, meter)
        for turn, line in enumerate(lines):
            said = exchange.listen()
            if job.exit is not None:
                break
            before, found, rest = output.partition(said or "\0")
            if found:
                answer, _, last = said.rstrip().rpartition("\n")
                kept += [before, "" if turn == 0 else answer if _ASKS.search(last) else said]
                output = rest
            exchange.type(line if line.endswith("\n") else f"{line}\n")
    return "\n".join([*kept, output])
