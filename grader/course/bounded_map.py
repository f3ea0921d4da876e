"""Keeping workers busy while only a few jobs are in memory."""

from __future__ import annotations

import queue
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# A commit waits for the disk, so results are saved together. A kill loses at most this much.
SAVE_SECONDS = 0.25
_MOST_UNSAVED = 200


def run_in_window(
    jobs: Iterable[Job],
    start: Callable[[Job], Future[Result]],
    save: Callable[[list[tuple[Job, Result]]], None],
    width: int | Callable[[], int],
) -> None:
    """Start at most `width` jobs at a time, and save results in bunches as they come.

    A `width` that is a function is asked again and again, since a cluster grows and shrinks.
    However this ends, what had finished is saved and what had not started is cancelled.
    """
    waiting = iter(jobs)
    running: dict[Future[Result], Job] = {}
    finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
    unsaved: list[tuple[Job, Result]] = []
    save_by = time.monotonic() + SAVE_SECONDS
    try:
        while True:
            most = width() if callable(width) else width
            while len(running) < most and (job := next(waiting, None)) is not None:
                future = start(job)
                running[future] = job
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=max(0, save_by - time.monotonic()))
                unsaved.append((running.pop(future), future.result()))
            except queue.Empty:
                pass
            if time.monotonic() >= save_by or len(unsaved) >= _MOST_UNSAVED:
                bunch, unsaved = unsaved, []
                if bunch:
                    save(bunch)
                save_by = time.monotonic() + SAVE_SECONDS
    finally:
        for future in running:
            future.cancel()
        if unsaved:
            save(unsaved)
