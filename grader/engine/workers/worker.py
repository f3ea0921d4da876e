"""This is a worker process of the pool.

It takes pickled tasks from the grader, never from students.
"""

from __future__ import annotations

import gc
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import IO, Any


def send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def _listen(stream: IO[bytes], tasks: queue.SimpleQueue[Any]) -> None:
    """Queue the tasks as they come.

    The pipe closes however the grader ends, and then the worker must not linger.
    """
    try:
        while True:
            tasks.put(pickle.load(stream))
    except EOFError:
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    gc.set_threshold(100_000, 20, 20)  # nearly all that imports make stays for good
    from grader.engine import pipeline
    from grader.engine.fork import as_error

    grader = pipeline.Grader([Path(path) for path in sys.argv[1:]], proposes=True)
    pipeline.use(grader)
    tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders, tasks), daemon=True).start()
    lab = None
    while (task := tasks.get()) is not None:
        function, new_lab, args = task
        lab = new_lab or lab
        try:
            reply = (True, function(lab, *args))
        except Exception as error:
            reply = (False, as_error(error))
        send(results, reply)
    grader.close()
    os._exit(0)
