"""What runs inside a Dask worker: a local pool for each run that is using it.

Dask's own process never grades. Its hash seed is not ours, and it serves other people too.
Kits, files and outcomes travel pickled, so that Dask neither searches nor unpacks them.
"""

from __future__ import annotations

import functools
import pickle
import threading
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path

from distributed import Worker, get_worker

import grader
from grader.core.disk import digest
from grader.core.errors import KitError
from grader.engine import pipeline
from grader.engine.cluster.requirements import Facts
from grader.engine.pool import Pool
from grader.kit.lab import Lab

_LEASE_CHECK_SECONDS = 0.5
# The code that both ends must share, beyond what pipeline.code_version covers.
_MESSENGERS = ("engine/cluster/*.py", "kit/*.py", "core/*.py", "engine/pool.py", "engine/worker.py")


class _Session:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.lab: Lab | None = None


_sessions: dict[str, _Session] = {}
_lock = threading.Lock()  # a closed pool would start anew if it were given work


@functools.cache
def version() -> str:
    """Asked first, and in plain text, since nothing else can be understood if it differs."""
    package = Path(grader.__file__).parent
    paths = [path for pattern in _MESSENGERS for path in package.glob(pattern)]
    files = {path.relative_to(package).as_posix(): path.read_bytes() for path in paths}
    return digest(files | {"version": grader.__version__.encode()})


def open_session(name: str, private: Sequence[str], languages: Sequence[str]) -> bytes:
    """The session lasts while this task's result is held, which Dask ends with the client."""
    worker = get_worker()
    pool = Pool(worker.state.nthreads, [*map(Path, private), Path(worker.local_directory)])
    with _lock:
        _sessions[name] = _Session(pool)
        facts = pool.submit(_describe, None, languages)
    lease = worker, worker.get_current_task(), name, pool
    threading.Thread(target=_close_after_lease, args=lease, daemon=True).start()
    return pickle.dumps(facts.result())


def take_kit(name: str, lab: bytes) -> None:
    _sessions[name].lab = pickle.loads(lab)


def grade(name: str, files: bytes) -> bytes:
    """An Outcome or a KitError; or this worker's address, if it is not the one admitted."""
    stranger = pickle.dumps(get_worker().address)
    with _lock:
        session = _sessions.get(name)
        if session is None or session.lab is None:
            return stranger
        future = session.pool.grade(session.lab, pickle.loads(files))
    try:
        outcome = future.result()
    except CancelledError:
        return stranger
    except KitError as error:
        return pickle.dumps(error)
    # Closing a pool cuts its work short, and the error that this gives is not the work's.
    return pickle.dumps(outcome) if _sessions.get(name) is session else stranger


def _describe(_: Lab | None, languages: Sequence[str]) -> Facts:
    """Runs in the pool, whose processes are new and so have today's code and compilers."""
    toolchains = tuple((name, pipeline.toolchain(name)) for name in languages)
    return Facts(pipeline.code_version(), toolchains, pipeline.current().runner.risks)


def _close_after_lease(worker: Worker, key: object, name: str, pool: Pool) -> None:
    while key in worker.state.tasks:
        time.sleep(_LEASE_CHECK_SECONDS)
    with _lock:
        if name in _sessions and _sessions[name].pool is pool:
            del _sessions[name]
    pool.close()
