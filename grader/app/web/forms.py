"""This module tells a form that we drew from a forged one, and from one that was sent twice."""

from __future__ import annotations

import hashlib
import hmac
import secrets
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request

from grader.course.store.portal import Person


def new_token(person: Person) -> str:
    """Make a token for one page, which is good for as long as the person's link."""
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


def request_key(path: str, fields: Mapping[str, str]) -> str:
    """Name a form as it was sent, so that a double click takes points off once."""
    return hashlib.sha256(ascii((path, sorted(fields.items()))).encode()).hexdigest()[:32]
