"""Talking to a portal from a student's machine."""

from __future__ import annotations

import http.client
import json
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import truststore

from grader.core.errors import GraderError, UsageError
from grader.core.text import clip

FORMAT = 1
RETRY_SECONDS = (1, 2, 4)
_TIMEOUT_SECONDS = 60
_MOST_ANSWER_BYTES = 4 * 2**20
_PASSING_TROUBLE = (408, 500, 502, 503, 504)
_LINK = re.compile(r"(?i:https?)://(?P<host>[^/?#@\s]+)(?:/[^?#\s]*?)?/s/[0-9a-f]+(?=[/?#]|$)")
_LOCAL = re.compile(r"(localhost|127\.[\d.]+|\[::1\])(:\d+)?")
Value = TypeVar("Value")


class Unreachable(GraderError):
    """It is not known whether the portal got the request."""


@dataclass(frozen=True)
class Offer:
    student: str
    titles: dict[str, str]  # by the lab's id
    main_files: dict[str, list[str]]
    max_bytes: int
    max_files: int


@dataclass(frozen=True)
class Receipt:
    attempt: int
    received_at: datetime
    sha256: str
    repeat: bool
    attempts_left: int | None
    notes: list[str]


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would hand the link, and the work, to whoever it names."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Client:
    """No message of its own holds the link, since students paste errors into forums."""

    def __init__(self, link: str) -> None:
        found = _LINK.match(link.strip(" \t\r\n<>\"'").rstrip(".,;)"))
        if not found or not found[0].isascii():
            raise UsageError(
                "--to needs the whole of your private link, which looks like "
                "https://labs.example.edu/s/3f9c… Copy it again from where your course sent it."
            )
        self._link, self.host = found[0], found["host"]
        is_local = _LOCAL.fullmatch(self.host) is not None
        self.is_exposed = not is_local and not self._link.lower().startswith("https:")
        proxies = urllib.request.ProxyHandler({} if is_local else None)
        # The system's certificates: python.org's Python on macOS comes with none of its own.
        secure = urllib.request.HTTPSHandler(context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        self._opener = urllib.request.build_opener(proxies, secure, _NoRedirects)

    def offer(self) -> Offer:
        return self._ask("", _offer)

    def upload(self, lab_id: str, packed: bytes) -> Receipt:
        """Safe to repeat: the portal gives the same receipt for the same files."""
        return self._ask(f"/labs/{quote(lab_id, safe='')}/attempts", _receipt, packed)

    def report(self, lab_id: str, attempt: int, seconds: float) -> str | None:
        """The attempt's report, if it comes within `seconds`."""
        give_up_at = time.monotonic() + seconds
        path = f"/labs/{quote(lab_id, safe='')}/attempts/{attempt}"
        pause = 0.25
        while True:
            report, asked_for = self._ask(path, _result)
            pause = min(2 * pause, 1) if asked_for <= 1 else asked_for
            if report is not None or time.monotonic() + pause > give_up_at:
                return report
            time.sleep(pause)

    def _ask(self, path: str, read: Callable[[Any], Value], body: bytes | None = None) -> Value:
        for pause in RETRY_SECONDS:
            try:
                return self._ask_once(path, read, body)
            except Unreachable:
                time.sleep(pause)
        return self._ask_once(path, read, body)

    def _ask_once(self, path: str, read: Callable[[Any], Value], body: bytes | None) -> Value:
        status, content = self._exchange(path, body)
        try:
            answer = json.loads(content)
            version = int(answer["format"])
            if status < 300 and version == FORMAT:
                return read(answer)
            reason = clip(str(answer.get("error", "")), 1000)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            version, reason = FORMAT, ""
        if version > FORMAT:
            raise UsageError(f"The portal at {self.host} needs a newer grader. Upgrade yours.")
        if status in _PASSING_TROUBLE:
            raise Unreachable(f"The portal at {self.host} is in trouble (HTTP {status}).")
        if 300 <= status < 400:
            raise UsageError(
                f"{self.host} points to another address, which was not followed. Open your link "
                "in a browser, and use the address that it ends up at."
            )
        raise UsageError(
            reason
            or f"{self.host} did not answer as a portal does (HTTP {status}). Check the link, and "
            "whether you must sign in to the network first."
        )

    def _exchange(self, path: str, body: bytes | None) -> tuple[int, bytes]:
        headers = {} if body is None else {"Content-Type": "application/zip"}
        try:
            request = urllib.request.Request(f"{self._link}/api{path}", body, headers)
            try:
                response = self._opener.open(request, timeout=_TIMEOUT_SECONDS)
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                content = response.read(_MOST_ANSWER_BYTES)
                if getattr(response, "length", 0) and len(content) < _MOST_ANSWER_BYTES:
                    raise ConnectionError("the answer was cut short")
                return response.status, content
        except (http.client.InvalidURL, UnicodeError, OverflowError):
            raise UsageError(f"`{self.host}` is not an address. Copy your link again.") from None
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", None) or error
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise GraderError(
                    f"The certificate of {self.host} is not trusted ({cause.verify_message}), "
                    "so nothing was sent. Tell the course staff."
                ) from None
            words = getattr(cause, "strerror", None) or type(cause).__name__
            raise Unreachable(f"The portal at {self.host} can't be reached ({words}).") from None


def _offer(answer: Any) -> Offer:
    student, labs = answer["student"], answer["labs"]
    return Offer(
        f"{student['name']} ({student['id']})" if student["name"] else str(student["id"]),
        {str(lab["id"]): str(lab["title"]) for lab in labs},
        {str(lab["id"]): [str(name) for name in lab["files"]] for lab in labs},
        int(answer["max_bytes"]),
        int(answer["max_files"]),
    )


def _receipt(answer: Any) -> Receipt:
    left = answer["attempts_left"]
    return Receipt(
        int(answer["attempt"]),
        datetime.fromisoformat(answer["received_at"]),
        str(answer["sha256"]),
        bool(answer["repeat"]),
        None if left is None else int(left),
        [str(note) for note in answer["notes"]],
    )


def _result(answer: Any) -> tuple[str | None, int]:
    return (str(answer["report"]), 0) if answer["graded"] else (None, int(answer["ask_again_in"]))
