"""This module holds what every handler is given, and the ways in which it can answer."""

from __future__ import annotations

import base64
import hashlib
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import urlsplit

from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from grader.app.web.forms import Form, new_token
from grader.authoring.handout import handout_zip
from grader.course.portal.running import Portal
from grader.course.store import Gradebook
from grader.course.store.portal import Person
from grader.kit.lab import Lab
from grader.reports.pages import render, script, stylesheet

TEMPLATES = Path(__file__).with_name("templates")
NOT_FOUND = "There is no such page. Check that the whole link was copied."


class Starters:
    """This makes each lab's zip for students once, since that may mean running the reference."""

    def __init__(self) -> None:
        self._made: dict[str, tuple[Lab, bytes]] = {}
        self._making = threading.Lock()

    def zip_of(self, lab: Lab) -> bytes:
        with self._making:
            if lab.id not in self._made or self._made[lab.id][0] is not lab:
                self._made[lab.id] = lab, handout_zip(lab)
            return self._made[lab.id][1]


@dataclass(frozen=True)
class Site:
    portal: Portal
    address: str  # as staff gave it; a request's Host header is never used
    starters: Starters = field(default_factory=Starters)

    @property
    def root(self) -> str:
        """Give the path that a proxy serves the portal under. Empty at the top of a host."""
        return urlsplit(self.address).path

    def home_of(self, person: Person) -> str:
        return self.root + (f"/my/{handle_of(person)}" if person.role == "student" else "/staff")

    def page(
        self, template: str, page: object, status: int = 200, frame: Frame | None = None
    ) -> Response:
        """Draw a page from its one value. The others are for the layout around every page."""
        values = {
            "page": page,
            "frame": frame,
            "course": self.portal.labs.kit.rubric.course,
            "portal_style": Markup(_asset("portal.css")),
            "portal_script": Markup(_asset("portal.js")),
        }
        return HTMLResponse(render(template, values, TEMPLATES), status)


@dataclass(frozen=True)
class Frame:
    """This is what every page of someone who is signed in has around its own content."""

    person: Person
    home: str
    token: str
    lab: Lab | None
    lab_url: str
    saved: str  # the form that led here, if what it sent is stored
    mistake: str  # why a form changed nothing
    typed: Mapping[str, str]  # what that form held, to be given back


@dataclass(frozen=True)
class Visit:
    """This is a request from someone who is known, with its body read and checked."""

    site: Site
    request: Request
    person: Person
    form: Form
    now: datetime  # when its last byte came

    @property
    def portal(self) -> Portal:
        return self.site.portal

    @property
    def home(self) -> str:
        return self.site.home_of(self.person)

    @property
    def book(self) -> Gradebook:
        return self.portal.book

    @cached_property
    def lab(self) -> Lab:
        """Give the lab as its grades go by it, without its files."""
        lab_id = self.request.path_params["lab"]
        if self.portal.labs.get(lab_id) is None:
            raise HTTPException(404, "The portal has no such lab.")
        return self.portal.lab(lab_id)

    def lab_url(self, lab: Lab) -> str:
        return f"{self.home}/labs/{lab.id}"

    def given(self, name: str) -> str:
        """Give a form's field, or else the address's."""
        return self.form.fields.get(name) or self.request.query_params.get(name, "")

    def number(self, name: str) -> int | None:
        text = self.given(name)
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else None

    def frame(self, mistake: str = "", lab: Lab | None = None) -> Frame:
        if lab is None and "lab" in self.request.path_params:
            lab = self.lab
        return Frame(
            person=self.person,
            home=self.home,
            token=new_token(self.person),
            lab=lab,
            lab_url=self.lab_url(lab) if lab else "",
            saved="" if mistake else self.request.query_params.get("saved", ""),
            mistake=mistake,
            typed=self.form.fields if mistake else {},
        )

    def show(self, template: str, page: object, frame: Frame | None = None) -> Response:
        frame = frame or self.frame()
        return self.site.page(template, page, 422 if frame.mistake else 200, frame)


def handle_of(person: Person) -> str:
    """Give what keeps apart two students who use one browser. It opens nothing."""
    return hashlib.sha256(f"handle {person.secret}".encode()).hexdigest()[:12]


def see(path: str) -> Response:
    return RedirectResponse(path, 303)


def download(name: str, content: bytes) -> Response:
    plain = re.sub(r"[^A-Za-z0-9._-]+", "_", name)
    headers = {"Content-Disposition": f'attachment; filename="{plain}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@cache
def content_policy() -> str:
    styles = f"{_hashed(stylesheet())} {_hashed(_asset('portal.css'))}"
    scripts = f"{_hashed(script())} {_hashed(_asset('portal.js'))}"
    return (
        f"default-src 'none'; style-src {styles}; script-src {scripts}; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


@cache
def _asset(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
