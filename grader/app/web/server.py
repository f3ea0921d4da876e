"""This module listens on a port, and runs the app on uvicorn until a signal comes."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import logging
import socket
import sys
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from grader.app.web.app import make_app
from grader.app.web.site import Site
from grader.core.errors import UsageError

IDLE_SECONDS = 20
_BACKLOG = 2048
_OPEN_FILES = 8192
_PARTING_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(
                f"Port {port} on {host} is taken, perhaps by a portal that is running already. "
                "Stop that, or choose another with --port."
            ) from None
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UsageError(
            f"The portal can't listen on port {port} of {host}: {cause}. Check --host and --port."
        ) from None


def serve(site: Site, listener: socket.socket) -> None:
    _allow_many_connections()
    for library in ("uvicorn", "python_multipart"):  # their messages may quote a request
        logging.getLogger(library).setLevel(logging.CRITICAL)
    config = uvicorn.Config(
        make_app(site),
        http=_Impatient,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_PARTING_SECONDS,
    )
    _Server(config, site).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, site: Site) -> None:
        super().__init__(config)
        self._site = site

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # At once, since the same signal may have reached a student's running program.
        self._site.portal.stop()
        self.force_exit = self.should_exit
        self.should_exit = True


class _Impatient(H11Protocol):
    """This drops idle connections.

    uvicorn would wait for ever for headers, a refused body, or a client that does not read.
    """

    _seen: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._seen = self._state()
        self._watch = self.loop.call_later(IDLE_SECONDS, self._look)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def _state(self) -> tuple[Any, bool, int]:
        answering = self.cycle is not None and not self.cycle.response_complete
        return self.cycle, answering, self.transport.get_write_buffer_size()

    def _look(self) -> None:
        _, answering, unsent = state = self._state()
        if state == self._seen and (unsent or not answering):
            self.transport.abort()
        else:
            self._seen = state
            self._watch = self.loop.call_later(IDLE_SECONDS, self._look)


def _allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
