"""This is the connection to Dask's scheduler, with its failures put into words."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future
from distributed.versions import VersionMismatchWarning

from grader.core.errors import GraderError, UsageError
from grader.core.text import clip
from grader.engine.workers.cluster import worker_session

_CONNECT_SECONDS = 5
_SILENCE_SECONDS = 30
CARRY_ON = "Finished work is kept: the same command carries on, with or without --cluster."
_ADDRESS = re.compile(r"(?:\w+://)?(?:\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})")
_LOGGERS = ("distributed", "distributed.client", "distributed.gc", "tornado")
_LONGEST_CAUSE = 300
_RETRIES = 2


class TaskFailed(Exception):
    """Dask gave no result for a task."""


class Link:
    """This is the connection, which is used only from the event loop on which it was made."""

    def __init__(self, address: str) -> None:
        self.address = address = address.strip().rstrip("/")
        form = _ADDRESS.fullmatch(address)
        if form is None or not 0 < int(form[1]) < 2**16:
            raise UsageError(
                f"--cluster {address!r} is not an address with a port. Give the one that "
                "`dask scheduler` prints, such as tcp://10.0.0.5:8786."
            )
        self._silence_seconds = seconds_setting("grader.scheduler-wait", _SILENCE_SECONDS)
        self._client: Any = None

    async def connect(self) -> None:
        try:
            self._client = Client(  # type: ignore[no-untyped-call]
                self.address,
                asynchronous=True,
                timeout=_CONNECT_SECONDS,
                name="grader",
                set_as_default=False,
                direct_to_workers=False,  # a firewall may show us only the scheduler
            )
            await asyncio.wait_for(self._client, 2 * _CONNECT_SECONDS)
        except Exception as error:
            raise UsageError(self._unreachable(error)) from error
        try:
            # The scheduler unpacks each task, so it must be able to import ours.
            asked = self._client.run_on_scheduler(worker_session.version)
            await asyncio.wait_for(asked, self._silence_seconds)
        except Exception as error:
            raise UsageError(
                f"The scheduler at {self.address} can't load the grader ({cause(error)}). "
                "Install it there too, with the `cluster` extra, and restart the scheduler."
            ) from error

    async def close(self) -> None:
        if self._client is not None:
            with contextlib.suppress(Exception):
                await self._client.close(timeout=2)

    def _insist_on_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost("closed the connection")

    async def workers(self) -> dict[str, int]:
        """The threads of each worker, by address."""
        self._insist_on_scheduler()
        asked = asyncio.ensure_future(self._client.nthreads())
        try:
            for _ in range(max(1, round(self._silence_seconds))):
                await asyncio.wait([asked], timeout=1)
                self._insist_on_scheduler()
                if asked.done():
                    return dict(asked.result())
        except OSError as error:
            raise self._lost("closed the connection") from error
        finally:
            asked.cancel()
        raise self._lost(f"has not answered for {self._silence_seconds:g} s")

    async def version_on(self, worker: str) -> str:
        """Not a task, since a task that a worker can't import would bring that worker down."""
        try:
            answers = await self._client.run(worker_session.version, workers=[worker])
            return str(answers[worker])
        except Exception as error:
            raise TaskFailed(cause(error)) from error

    @contextlib.contextmanager
    def holding(
        self, workers: Iterable[str], function: Callable[..., Any], *args: Any
    ) -> Iterator[Future[Any]]:
        """Submit a task for any of these workers.

        Dask keeps it, and its result, until the block ends.
        """
        self._insist_on_scheduler()
        future = self._client.submit(
            function, *args, workers=list(workers), retries=_RETRIES, pure=False
        )
        try:
            yield future
        finally:
            future.release()

    async def run(self, workers: Iterable[str], function: Callable[..., Any], *args: Any) -> Any:
        with self.holding(workers, function, *args) as future:
            return await self.result(future)

    async def result(self, future: Future[Any]) -> Any:
        # Dask fetches several results in one request, which cancelling one wait would end.
        return await asyncio.shield(self._fetch(future))

    async def _fetch(self, future: Future[Any]) -> Any:
        try:
            return await future
        except (Exception, asyncio.CancelledError) as error:
            raise TaskFailed(cause(error)) from error

    def _lost(self, how: str) -> GraderError:
        return GraderError(f"The scheduler at {self.address} {how}. {CARRY_ON}")

    def _unreachable(self, error: Exception) -> str:
        advice = "Check the address, and that `dask scheduler` runs there"
        if self.address.startswith("tls://"):
            advice += ". For TLS, set ca-file, client.cert and client.key under "
            advice += "distributed.comm.tls in Dask's configuration"
        else:
            advice += "; one that uses TLS needs a tls:// address"
        return (
            f"The scheduler at {self.address} could not be reached ({cause(error)}). {advice}. "
            f"{CARRY_ON}"
        )


def cause(error: BaseException) -> str:
    """Give the innermost error, since Dask reports most failures to connect as a timeout."""
    while error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    words = re.sub(r"^in <.*?>: ", "", " ".join(str(error).split()))
    return clip(words or "no answer", _LONGEST_CAUSE)


def seconds_setting(key: str, default: float) -> float:
    value = dask.config.get(key, default)
    try:
        seconds = float(parse_timedelta(value))
    except (ValueError, TypeError, KeyError, IndexError):
        seconds = 0
    if not 0 < seconds < float("inf"):
        raise UsageError(f"{key} is {value!r} in Dask's configuration. Give a time, such as 90s.")
    return seconds


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Silence Dask's log.

    Dask logs a traceback for each trouble that is reported here in a sentence.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore", VersionMismatchWarning)
        warnings.filterwarnings("ignore", "Sending large graph")
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
