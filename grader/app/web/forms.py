"""Telling a form that we drew from a forged one, and from one that was sent twice."""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import secrets
import threading
from collections.abc import Iterator, Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request

from grader.core.errors import UsageError
from grader.course.store import Person

_MOST_REMEMBERED = 10_000


def new_token(person: Person) -> str:
    """Another for each page, and good for as long as the person's link."""
    return _signed(person, secrets.token_hex(8))


def check_token(person: Person, given: str) -> None:
    expected = _signed(person, given.partition(".")[0])
    if not hmac.compare_digest(expected.encode(), given.encode()):
        raise HTTPException(403, "This form is not one of the portal's. Open the page again.")


def check_site(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise HTTPException(403, "Another site sent this request, so nothing was changed.")


def _signed(person: Person, nonce: str) -> str:
    return f"{nonce}.{hmac.new(person.secret.encode(), nonce.encode(), 'sha256').hexdigest()}"


class Sent:
    """The forms that were acted on lately, so that a double click takes points off once."""

    def __init__(self) -> None:
        self._digests: dict[bytes, None] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def once(self, fields: Mapping[str, str]) -> Iterator[bool]:
        """Whether this is the first time. Only a refusal is sure to have changed nothing."""
        key = hashlib.sha256(repr(sorted(fields.items())).encode()).digest()
        with self._lock:
            first = key not in self._digests
            self._digests[key] = None
            if len(self._digests) > _MOST_REMEMBERED:
                del self._digests[next(iter(self._digests))]
            try:
                yield first
            except UsageError:
                self._digests.pop(key, None)
                raise
