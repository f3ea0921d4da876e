"""This module finds out who is asking, and whether they may. Every route is wrapped here.

It also limits how much of the server one person may take.
"""

from __future__ import annotations

import contextlib
import hashlib
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Hashable, Iterator
from datetime import datetime, timezone
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from grader.app.web.forms import (
    CLASS,
    FORM,
    WORK,
    ZIP,
    BodyReader,
    Form,
    Limit,
    check_site,
    check_token,
)
from grader.app.web.remedies import error_for_a_page
from grader.app.web.site import Site, Visit, handle_of, see
from grader.core.errors import GraderError
from grader.course.grading.lab_state import TooSoon, span
from grader.course.store.portal import Person, Role

Handler = Callable[[Visit], Response]
Endpoint = Callable[[Request], Awaitable[Response]]
_BAD_LINK = (
    "This link does not work. It may have been cut short, or replaced by a new one. "
    "Copy the whole of it again, or ask the course staff for yours."
)
_SIGNED_OUT = (
    "Open the link that your course sent you, to sign in. This address works only in a browser "
    "that has done so, with cookies allowed."
)
UPLOADS_PER_MINUTE = 20
REQUESTS_PER_MINUTE = 300
REQUESTS_AT_ONCE = 6
_WINDOW_SECONDS = 60


class Auth:
    """This wraps each handler in its checks.

    Handlers run in threads, since they wait for the gradebook.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._reader = BodyReader()
        self._requests = RateLimit(REQUESTS_PER_MINUTE, "requests")
        self._uploads = RateLimit(UPLOADS_PER_MINUTE, "uploads")
        self._at_once = ConcurrencyLimit(REQUESTS_AT_ONCE)
        # Cookies ignore ports, so two portals on one host need two names.
        portal = hashlib.sha256(site.address.encode()).hexdigest()[:8]
        self._cookies: dict[Role, str] = {
            "staff": f"staff-{portal}",
            "student": f"student-{portal}",
        }

    def student(self, handler: Handler, *, api: bool = False) -> Endpoint:
        """Wrap a handler for the holder of a link or its cookie. The `api` takes a bare zip."""

        async def endpoint(request: Request) -> Response:
            person = await self._student(request)
            self._requests.spend(person.id)
            by_link = "secret" in request.path_params and not api
            link, home = f"/s/{person.secret}", self._site.home_of(person)
            is_browser = "text/html" in request.headers.get("accept", "")
            if by_link and is_browser and request.method == "GET":
                # A browser prints its address on every sheet, and keeps it with every download.
                rest = quote(request.scope["path"].removeprefix(link))
                return self._signed_in(see(home + rest), person)
            with self._at_once.take(person.id):
                if request.method != "POST":
                    response = await self._show(handler, request, person)
                else:
                    check_site(request)
                    self._uploads.spend(person.id)
                    response = await self._act(handler, request, person, WORK, api=api)
            if by_link and "location" in response.headers:  # a script may keep no cookie
                target = response.headers["location"]
                response.headers["location"] = target.replace(home, self._site.root + link, 1)
            return self._signed_in(response, person) if by_link else response

        return endpoint

    def staff(self, handler: Handler, *, files: bool = False) -> Endpoint:
        """Wrap a handler for staff. With `files`, the form may bring large ones."""

        async def endpoint(request: Request) -> Response:
            person = await self._holder("staff", request.cookies.get(self._cookies["staff"], ""))
            if person is None:
                raise HTTPException(403, "This page is for staff. Open your staff link to sign in.")
            try:
                if request.method != "POST":
                    return await self._show(handler, request, person)
                check_site(request)
                limit = CLASS if files else FORM
                return await self._act(handler, request, person, limit)
            except GraderError as error:  # it says what was saved, and what to put right
                raise HTTPException(500, error_for_a_page(error)) from None

        return endpoint

    async def sign_in(self, request: Request) -> Response:
        """Sign staff in.

        The secret moves to a cookie, so that it is not on a screen that students can see.
        """
        person = await self._holder("staff", request.path_params["secret"])
        if person is None:
            raise HTTPException(404, _BAD_LINK)
        return self._signed_in(see(self._site.home_of(person)), person)

    def sign_out(self, visit: Visit) -> Response:
        response = see(f"{self._site.root}/")
        response.delete_cookie(self._cookies[visit.person.role], path=visit.home)
        return response

    def _signed_in(self, response: Response, person: Person) -> Response:
        name, home = self._cookies[person.role], self._site.home_of(person)
        secure = self._site.address.startswith("https:")
        response.set_cookie(name, person.secret, path=home, secure=secure, httponly=True)
        return response

    async def _student(self, request: Request) -> Person:
        if "secret" in request.path_params:
            if person := await self._holder("student", request.path_params["secret"]):
                return person
            raise HTTPException(404, _BAD_LINK)
        person = await self._holder("student", request.cookies.get(self._cookies["student"], ""))
        if person is None or handle_of(person) != request.path_params["handle"]:
            raise HTTPException(403, _SIGNED_OUT)
        return person

    async def _holder(self, role: Role, secret: str) -> Person | None:
        return await run_in_threadpool(self._site.portal.book.links.holder, role, secret)

    async def _show(self, handler: Handler, request: Request, person: Person) -> Response:
        return await run_in_threadpool(handler, Visit(self._site, request, person, Form(), _now()))

    async def _act(
        self, handler: Handler, request: Request, person: Person, limit: Limit, *, api: bool = False
    ) -> Response:
        # No form can send this type, and no other site's script may, so it needs no token.
        if api and request.headers.get("content-type", "") != ZIP:
            raise HTTPException(415, f"Send a zip, as {ZIP}.")
        async with self._reader.read(request, limit) as form:
            visit = Visit(self._site, request, person, form, _now())
            if not api:
                check_token(person, form.fields.get("token", ""))
            return await run_in_threadpool(handler, visit)


def _now() -> datetime:
    return datetime.now(timezone.utc)


class RateLimit:
    """This allows so many a minute for each key. It is for the event loop's thread only."""

    def __init__(self, most: int, what: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._most, self._what, self._clock = most, what, clock
        self._times: dict[Hashable, deque[float]] = defaultdict(deque)

    def spend(self, key: Hashable) -> None:
        now, times = self._clock(), self._times[key]
        while times and times[0] <= now - _WINDOW_SECONDS:
            times.popleft()
        if len(times) >= self._most:
            wait = times[0] + _WINDOW_SECONDS - now
            limit = f"The limit is {self._most} {self._what} a minute."
            raise TooSoon(f"{limit} Try again in {span(wait)}.", wait)
        times.append(now)


class ConcurrencyLimit:
    """This allows so many at one time for each key. It is for the event loop's thread only."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._taken: Counter[Hashable] = Counter()

    @contextlib.contextmanager
    def take(self, key: Hashable) -> Iterator[None]:
        if self._taken[key] >= self._most:
            raise TooSoon(f"You have {self._most} requests under way. Let them finish first.", 1)
        self._taken[key] += 1
        try:
            yield
        finally:
            self._taken[key] -= 1
