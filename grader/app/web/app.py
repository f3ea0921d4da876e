"""This module holds the table of routes, and what holds for every answer."""

from __future__ import annotations

import logging
import math
import re
import traceback
from dataclasses import dataclass
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grader.app.web import (
    api,
    matching,
    similarity,
    staff_class,
    staff_files,
    staff_jobs,
    staff_student,
    student,
    term,
)
from grader.app.web.auth import Auth
from grader.app.web.site import NOT_FOUND, Site, content_policy
from grader.core.errors import GraderError
from grader.core.text import printable
from grader.course.grading.lab_state import Closed, Refusal, TooLarge, TooSoon

_STATUSES = {Closed: 409, TooLarge: 413, TooSoon: 429}
_API_PATH = re.compile(r"/s/[^/]*/api(/|$)")
_LAB_PATH = re.compile(r"/(s|my)/[0-9a-f]+/labs/[\w-]+/(attempts|choice)$")
_SECRET = re.compile(r"[0-9a-f]{40}")
_OUR_FAULT = "The portal met a fault of its own. Try again, and tell the course staff if it lasts."
log = logging.getLogger("grader.portal")


@dataclass(frozen=True)
class RefusalPage:
    status: int
    message: str
    back: str  # the address of the lab, after an upload
    handing_in: bool


def routes(site: Site) -> list[Route]:
    auth = Auth(site)
    students = [
        ("GET", "", student.home),
        ("GET", "/term", term.student_page),
        ("POST", "/sign-out", auth.sign_out),
        ("GET", "/labs/{lab}", student.lab_page),
        ("POST", "/labs/{lab}/choice", student.choose),
        ("POST", "/labs/{lab}/questions", student.ask),
        ("GET", "/labs/{lab}/handout", student.handout),
        ("GET", "/labs/{lab}/starter.zip", student.starter),
        ("GET", "/labs/{lab}/grade", student.grade),
        ("POST", "/labs/{lab}/attempts", student.upload),
        ("GET", "/labs/{lab}/attempts/{number}", student.attempt),
        ("GET", "/labs/{lab}/attempts/{number}/files.zip", student.files),
    ]
    terminals = [
        ("GET", "", api.describe),
        ("POST", "/labs/{lab}/attempts", api.upload),
        ("GET", "/labs/{lab}/attempts/{number}", api.result),
    ]
    staff = [
        ("GET", "", staff_class.home),
        ("GET", "/term", term.staff_page),
        ("POST", "/term", term.use_rules),
        ("GET", "/term.csv", term.staff_csv),
        ("GET", "/match", matching.page),
        ("POST", "/match", matching.settle),
        ("POST", "/sign-out", auth.sign_out),
        ("GET", "/labs/{lab}", staff_class.class_page),
        ("GET", "/labs/{lab}/state", staff_class.state),
        ("POST", "/labs/{lab}/release", staff_class.release),
        ("POST", "/labs/{lab}/names", staff_class.hide_names),
        ("GET", "/labs/{lab}/next", staff_class.next_student),
        ("GET", "/labs/{lab}/history", staff_class.history),
        ("GET", "/labs/{lab}/similarity", similarity.page),
        ("POST", "/labs/{lab}/similarity", similarity.compare),
        ("GET", "/labs/{lab}/similarity/pair", similarity.show_pair),
        ("POST", "/labs/{lab}/similarity/pair", similarity.decide),
        ("GET", "/labs/{lab}/pairs.csv", similarity.csv_file),
        ("GET", "/labs/{lab}/questions", staff_class.questions_page),
        ("GET", "/labs/{lab}/comments", staff_class.comments_page),
        ("POST", "/labs/{lab}/comments", staff_class.change_comment),
        ("POST", "/labs/{lab}/drafts", staff_class.note_draft),
        ("POST", "/labs/{lab}/regrade", staff_jobs.regrade),
        ("GET", "/labs/{lab}/job", staff_jobs.page),
        ("POST", "/labs/{lab}/job", staff_jobs.decide),
        ("POST", "/labs/{lab}/group/undo", staff_class.undo_group),
        ("POST", "/labs/{lab}/group", staff_class.mark_group),
        ("GET", "/labs/{lab}/grades.csv", staff_files.grades_sheet),
        ("GET", "/labs/{lab}/reports.zip", staff_files.reports_zip),
        ("GET", "/labs/{lab}/upload", staff_jobs.upload_page),
        ("GET", "/labs/{lab}/exports", staff_files.exports),
        ("GET", "/labs/{lab}/exports/file", staff_files.export_file),
        ("GET", "/labs/{lab}/student", staff_student.page),
        ("GET", "/labs/{lab}/student/report", staff_student.report),
        ("GET", "/labs/{lab}/student/files.zip", staff_student.files),
        ("POST", "/labs/{lab}/student/mark", staff_student.mark),
        ("GET", "/labs/{lab}/student/state", staff_student.live_state),
        ("POST", "/labs/{lab}/student/comment", staff_student.toggle_comment),
        ("POST", "/labs/{lab}/student/confirm", staff_student.confirm),
        ("POST", "/labs/{lab}/student/answer", staff_student.answer),
        ("POST", "/labs/{lab}/student/pick", staff_student.pick),
        ("POST", "/labs/{lab}/student/accept-mend", staff_student.accept_mend),
        ("POST", "/labs/{lab}/student/undo", staff_student.undo),
        ("POST", "/labs/{lab}/student/regrade", staff_student.regrade),
        ("POST", "/labs/{lab}/student/pass", staff_student.pass_over),
        ("POST", "/labs/{lab}/student/count", staff_student.count),
        ("POST", "/labs/{lab}/student/link", staff_student.replace_link),
    ]
    staff_uploads = [
        ("POST", "/labs/{lab}/upload", staff_jobs.upload),
        ("POST", "/labs/{lab}/student/mend", staff_student.mend),
        ("POST", "/labs/{lab}/marks", staff_jobs.import_marks),
        ("POST", "/labs/{lab}/exports", staff_files.prepare_export),
    ]
    table = [
        ("GET", "/", lambda _: site.page("front.html", None)),
        ("GET", "/sign-in/{secret}", auth.sign_in),
        *((verb, "/s/{secret}" + path, auth.student(act)) for verb, path, act in students),
        *((verb, "/my/{handle}" + path, auth.student(act)) for verb, path, act in students),
        *((v, "/s/{secret}/api" + path, auth.student(act, api=True)) for v, path, act in terminals),
        *((verb, "/staff" + path, auth.staff(act)) for verb, path, act in staff),
        *((v, "/staff" + path, auth.staff(act, files=True)) for v, path, act in staff_uploads),
    ]
    return [Route(path, endpoint, methods=[verb]) for verb, path, endpoint in table]


def make_app(site: Site) -> Starlette:
    def refuse(request: Request, error: Exception) -> Response:
        return _refusal(site, request, error)

    app = Starlette(
        routes=routes(site),
        middleware=[Middleware(_Wrapper, site=site)],
        exception_handlers={HTTPException: refuse, Refusal: refuse},
    )
    app.router.redirect_slashes = False  # it would build an address from the Host header
    return app


class _Wrapper:
    """This takes a proxy's prefix off the path, adds the headers, and lets no error out."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site
        self._headers = {
            "Content-Security-Policy": content_policy(),
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "X-Robots-Tag": "noindex",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        path, root = scope["path"].rstrip("/"), self._site.root
        if f"{path}/".startswith(f"{root}/"):
            path = path.removeprefix(root)
        scope = {**scope, "path": path or "/"}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            log.error("%s", _describe(error))
            answer = _refusal(self._site, Request(scope), HTTPException(500, _OUR_FAULT))
            await answer(scope, receive, send_with_headers)


def _refusal(site: Site, request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
        if message in ("Not Found", "Method Not Allowed"):
            message = NOT_FOUND
    else:
        status, message = _STATUSES.get(type(error), 422), str(error)
    path = request.scope["path"]
    if _API_PATH.match(path):
        response: Response = JSONResponse({"format": api.FORMAT, "error": message}, status)
    else:
        # `../` from the upload's address is the lab's page, so that no link is spelt out here.
        is_upload = request.method == "POST" and bool(_LAB_PATH.match(path)) and status != 404
        back = f"../{path.split('/')[4]}" if is_upload else ""
        page = RefusalPage(status, message, back, bool(back) and path.endswith("/attempts"))
        response = site.page("refusal.html", page, status)
    if isinstance(error, TooSoon):
        response.headers["Retry-After"] = str(math.ceil(error.seconds))
    return response


def _describe(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: "
    if isinstance(error, GraderError):
        where = ""
    text = f"A request failed. {where}{error}"
    return printable(_SECRET.sub("…", text))
