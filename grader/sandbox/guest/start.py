"""Choosing what a Python job does."""

from __future__ import annotations

import marshal
import os
import site
import sys
from collections.abc import Callable
from typing import Any

from . import calls, plays, script

NOT_STARTED = "grader could not start the job: "


def _probe() -> int:
    """Succeeds where the guards let a job use its own folder."""
    with open("probe", "wb"):
        return 0


GUESTS: dict[str, Callable[..., int]] = {
    "calls": calls.serve,
    "script": script.run,
    "play": plays.play_once,
    "plays": plays.serve,
    "probe": _probe,
}


def run_guest(name: str, *arguments: Any) -> int:
    sys.dont_write_bytecode = True
    site.setquit()  # beginners call exit()
    sys.path.insert(0, os.getcwd())
    return GUESTS[name](*arguments)


def main(orders: str) -> None:
    """The way in for the portable runner, which starts an interpreter for each job."""
    os._exit(run_guest(*marshal.loads(bytes.fromhex(orders))))
