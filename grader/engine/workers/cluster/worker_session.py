"""This runs inside a Dask worker. It says whether the worker may grade, and keeps its pools.

Dask's own process never grades. Its hash seed is not ours, and it serves other people too.
Kits, files and outcomes travel pickled, so that Dask neither searches nor unpacks them.
"""

from __future__ import annotations

import functools
import pickle
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path

from distributed import Worker, get_worker

import grader
from grader.core.disk import digest
from grader.core.errors import KitError
from grader.engine import pipeline
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab

_MISSING = "missing"  # as pipeline.toolchain puts it
_RESTART = "install the same version there, and restart it"


@dataclass(frozen=True)
class Facts:
    """This is what a worker says of itself."""

    code: str
    toolchains: tuple[tuple[str, str], ...]  # by language
    risks: tuple[str, ...]


@dataclass(frozen=True)
class Requirements:
    code: str
    toolchains: Mapping[str, str]  # a language that is left out may have any
    risks: tuple[str, ...] | None  # the most that a worker may have; None for any
    local: frozenset[str]  # the languages for which this machine sets the toolchain

    @classmethod
    def of_this_machine(cls, languages: Iterable[str], accept_risk: bool) -> Requirements:
        found = {name: pipeline.toolchain(name) for name in languages}
        held = {name: toolchain for name, toolchain in found.items() if toolchain != _MISSING}
        return cls(pipeline.code_version(), held, None if accept_risk else (), frozenset(held))

    def settled_by(self, workers: Sequence[Facts]) -> Requirements:
        """Fill in what is left open from the best equipped, safest and commonest of fit workers."""
        votes = Counter(workers)

        def rank(facts: Facts) -> tuple[object, ...]:
            lacking = sum(toolchain == _MISSING for _, toolchain in facts.toolchains)
            return len(facts.risks), lacking, -votes[facts], facts.toolchains, facts.risks

        best = min(votes, key=rank)
        return Requirements(self.code, dict(best.toolchains), best.risks, self.local)

    def differences(self, facts: Facts) -> list[str]:
        if facts.code != self.code:
            return [other_version(facts.code, self.code)]
        found = [
            self._other_toolchain(name, toolchain)
            for name, toolchain in facts.toolchains
            if toolchain != self.toolchains.get(name, toolchain)
        ]
        if self.risks is not None and (more := [r for r in facts.risks if r not in self.risks]):
            found.append(
                f"its isolation is weaker: {' and '.join(more)} (`grader doctor` there shows "
                "why; --accept-risk admits it only if no worker is safer)"
            )
        return found

    def _other_toolchain(self, name: str, toolchain: str) -> str:
        fact = f"its {name} toolchain is {toolchain}, not {self.toolchains[name]}"
        if name in self.local:
            return f"{fact} as here (--cluster-toolchain goes by the workers' instead)"
        return f"{fact} as on the other workers"


def other_version(theirs: str, ours: str) -> str:
    return f"its version of the grader is {theirs[:12]}, not {ours[:12]} as here ({_RESTART})"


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
    """Give this worker's version. It is asked first, and in plain text, in case it differs."""
    package = Path(grader.__file__).parent
    paths = [path for pattern in _MESSENGERS for path in package.glob(pattern)]
    files = {path.relative_to(package).as_posix(): path.read_bytes() for path in paths}
    return digest(files | {"version": grader.__version__.encode()})


def open_session(name: str, private: Sequence[str], languages: Sequence[str]) -> bytes:
    """Open a pool for a run.

    The session lasts while this task's result is held, which Dask ends with the client.
    """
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
    """Give an Outcome or a KitError; or this worker's address, if it is not the one admitted."""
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
    """Describe this worker.

    Runs in the pool, whose processes are new and so have today's code and compilers.
    """
    toolchains = tuple((name, pipeline.toolchain(name)) for name in languages)
    return Facts(pipeline.code_version(), toolchains, pipeline.current().runner.risks)


def _close_after_lease(worker: Worker, key: object, name: str, pool: Pool) -> None:
    while key in worker.state.tasks:
        time.sleep(_LEASE_CHECK_SECONDS)
    with _lock:
        if name in _sessions and _sessions[name].pool is pool:
            del _sessions[name]
    pool.close()
