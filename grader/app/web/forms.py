"""This module reads a request's form within limits.

It also tells a form that we drew from a forged one, and from one that was sent twice.
"""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import hmac
import io
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO, cast
from urllib.parse import parse_qsl

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from grader.course.grading.lab_state import Refusal, TooLarge
from grader.course.portal import jobs
from grader.course.portal.attempts import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, MB
from grader.course.portal.jobs import SentFile
from grader.course.store.portal import Person

MAX_FORM_BYTES = 256 * 1024
MAX_BODY_BYTES = MAX_UPLOAD_BYTES + MAX_FORM_BYTES  # a form wraps each file in headers
MAX_BYTES_IN_FLIGHT = 512 * MB
SILENCE_SECONDS = 30
ZIP = "application/zip"
_MAX_FIELDS = 50
_GARBLED = "The form did not arrive whole. Send it again."


@dataclass(frozen=True)
class Limit:
    size: int
    files: int
    seconds: float
    refusal: str


FORM = Limit(
    MAX_FORM_BYTES,
    2,
    300,
    f"The form is over the limit of {MAX_FORM_BYTES // 1024} kB. Shorten its text.",
)
WORK = Limit(
    MAX_BODY_BYTES,
    MAX_UPLOAD_FILES,
    300,
    f"The limit is {MAX_UPLOAD_FILES} files or {MAX_UPLOAD_BYTES // MB} MB. "
    "Send your source files alone.",
)
CLASS = Limit(
    jobs.MAX_BYTES,
    2,
    3600,
    f"The limit is {jobs.MAX_BYTES // 2**30} GB. Send the class in several zips.",
)


@dataclass
class Form:
    fields: dict[str, str] = field(default_factory=dict)
    files: list[tuple[str, SentFile]] = field(default_factory=list)  # each with its field's name

    def file(self, name: str) -> SentFile | None:
        return next((sent for field_name, sent in self.files if field_name == name), None)

    def contents(self) -> dict[str, bytes]:
        """Read a student's files, by name."""
        found: dict[str, bytes] = {}
        for _, sent in self.files:
            content = sent.content.read()
            if found.setdefault(sent.name, content) != content:
                raise Refusal(f"Two different files are called `{sent.name}`. Send one, or a zip.")
        return found


class FormReader:
    """This takes one body piece by piece.

    A file that is larger than any student's goes to the disk.
    """

    def __init__(self, content_type: str, limit: Limit) -> None:
        kind, options = parse_options_header(content_type)
        self._kind, self._limit = kind.lower(), limit
        self._form, self._body = Form(), bytearray()
        self._parts: list[File] = []
        self._has_ended = False
        self._parser = None
        if self._kind == b"multipart/form-data":
            boundary, config = (
                options.get(b"boundary", b""),
                {"MAX_MEMORY_FILE_SIZE": MAX_BODY_BYTES},
            )
            self._parser = FormParser(
                "multipart/form-data", self._field, self._file, self._end, boundary, config=config
            )

    def write(self, chunk: bytes) -> None:
        if self._parser is None:
            self._body += chunk
            if len(self._body) > MAX_BODY_BYTES:
                raise TooLarge(FORM.refusal)
            return
        try:
            self._parser.write(chunk)
        except (FormParserError, ValueError):
            raise HTTPException(400, _GARBLED) from None

    def finish(self) -> Form:
        if self._parser is not None:
            if not self._has_ended:  # half of a program must not be taken for all of it
                raise HTTPException(400, _GARBLED)
            return self._form
        if self._kind == ZIP.encode():
            return Form(files=[("files", SentFile("upload.zip", io.BytesIO(self._body)))])
        try:
            pairs = parse_qsl(
                _decoded(self._body), keep_blank_values=True, max_num_fields=_MAX_FIELDS
            )
        except ValueError:
            raise HTTPException(400, _GARBLED) from None
        return Form(dict(pairs))

    def close(self) -> None:
        for part in self._parts:
            part.close()

    def _field(self, part: Field) -> None:
        self._form.fields[_decoded(part.field_name)] = _decoded(part.value)
        if len(self._form.fields) > _MAX_FIELDS:
            raise HTTPException(400, _GARBLED)

    def _file(self, part: File) -> None:
        self._parts.append(part)
        if len(self._parts) > self._limit.files:
            raise TooLarge(self._limit.refusal)
        if name := _decoded(part.file_name):
            part.file_object.seek(0)
            sent = SentFile(name, cast(BinaryIO, part.file_object))
            self._form.files.append((_decoded(part.field_name), sent))

    def _end(self) -> None:
        self._has_ended = True


class BodyReader:
    """This reads bodies on the event loop, so that a slow sender holds up nobody else."""

    def __init__(self) -> None:
        self._in_flight = 0

    @contextlib.asynccontextmanager
    async def read(self, request: Request, limit: Limit) -> AsyncIterator[Form]:
        """Give the form that a request brings. Its files are gone when the block ends."""
        try:
            reader = FormReader(request.headers.get("content-type", ""), limit)
        except (FormParserError, ValueError):
            raise HTTPException(400, _GARBLED) from None
        held = 0
        try:
            async for chunk in _chunks(request, limit):
                size = min(len(chunk), MAX_BODY_BYTES - held)  # the rest is on the disk
                if self._in_flight + size > MAX_BYTES_IN_FLIGHT:
                    raise HTTPException(503, "The portal is very busy. Send it again in a moment.")
                held += size
                self._in_flight += size
                if chunk:
                    await run_in_threadpool(reader.write, chunk)
            yield reader.finish()
        finally:
            self._in_flight -= held
            reader.close()


async def _chunks(request: Request, limit: Limit) -> AsyncGenerator[bytes, None]:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit.size:
        raise TooLarge(limit.refusal)
    chunks, size, give_up_at = request.stream(), 0, time.monotonic() + limit.seconds
    while True:
        patience = min(SILENCE_SECONDS, give_up_at - time.monotonic())
        try:
            chunk = await asyncio.wait_for(anext(chunks, None), patience)
        except asyncio.TimeoutError:
            raise HTTPException(408, "The upload stalled. Send it again.") from None
        if chunk is None:
            return
        size += len(chunk)
        if size > limit.size:
            raise TooLarge(limit.refusal)
        yield chunk


def _decoded(data: bytes | bytearray | None) -> str:
    return (data or b"").decode("utf-8", "replace")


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
