"""This module draws a progress bar for a terminal."""

from __future__ import annotations

import time

from rich import progress
from rich.console import Console

from grader.course.values.notices import Progress

_REDRAW_SECONDS = 0.1


class ProgressBar(Progress):
    """This shows progress in a terminal.

    It redraws only when told of progress: a thread of its own would make forking unsafe.
    """

    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("Starting", total=None)
        self._drawn_at = 0.0
        self._bar.start()

    def begin(self, title: str, total: int) -> None:
        self._bar.reset(self._task, total=total, description=title)

    def advance(self, steps: int = 1) -> None:
        self._bar.advance(self._task, steps)
        if time.monotonic() - self._drawn_at >= _REDRAW_SECONDS:
            self._bar.refresh()
            self._drawn_at = time.monotonic()

    def close(self) -> None:
        self._bar.stop()
