"""Reading a request's body within limits, and only then parsing it."""

from __future__ import annotations

import asyncio
import contextlib
import io
import time
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from grader.course import class_uploads
from grader.course.handing_in import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, MB
from grader.course.lab_state import Refusal, TooLarge

MAX_FORM_BYTES = 256 * 1024
MAX_BODY_BYTES = MAX_UPLOAD_BYTES + MAX_FORM_BYTES  # a form wraps each file in headers
MAX_BYTES_IN_FLIGHT = 512 * MB
SILENCE_SECONDS = 30
BODY_SECONDS = 300
LARGE_BODY_SECONDS = 3600
_MAX_FIELDS = 30
_GARBLED = "The form did not arrive whole. Send it again."


@dataclass
class Form:
    fields: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # a student's, by file name
    large_files: dict[str, class_uploads.SentFile] = field(default_factory=dict)  # by field


class BodyReader:
    """Waits on the event loop, so a slow sender holds up nobody else."""

    def __init__(self) -> None:
        self._in_flight = 0

    async def read(self, request: Request, most: int) -> bytes:
        body = bytearray()
        try:
            async for chunk in _chunks(request, most, BODY_SECONDS):
                if self._in_flight + len(chunk) > MAX_BYTES_IN_FLIGHT:
                    raise HTTPException(503, "The portal is very busy. Send it again in a moment.")
                body += chunk
                self._in_flight += len(chunk)
            return bytes(body)
        finally:
            self._in_flight -= len(body)

    @contextlib.asynccontextmanager
    async def read_to_disk(self, request: Request) -> AsyncIterator[Form]:
        """A staff form whose files may be a whole class. They are gone when the block ends."""
        chunks = _chunks(request, class_uploads.MAX_BYTES, LARGE_BODY_SECONDS)
        parser = MultiPartParser(request.headers, chunks, max_files=2, max_fields=_MAX_FIELDS)
        try:
            parts = await parser.parse()
        except (MultiPartException, FormParserError):
            raise HTTPException(400, _GARBLED) from None
        form = Form()
        for name, part in parts.items():
            if isinstance(part, str):
                form.fields[name] = part
            elif part.filename:
                form.large_files[name] = class_uploads.SentFile(part.filename, part.file)
                # So that the same form with another file is not taken for a second click.
                form.fields[f"file {name}"] = f"{part.filename} {part.size}"
        try:
            yield form
        finally:
            await parts.close()


async def _chunks(request: Request, most: int, seconds: float) -> AsyncGenerator[bytes, None]:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > most:
        raise _too_large(most)
    chunks, size, give_up_at = request.stream(), 0, time.monotonic() + seconds
    while True:
        patience = min(SILENCE_SECONDS, give_up_at - time.monotonic())
        try:
            chunk = await asyncio.wait_for(anext(chunks, None), patience)
        except asyncio.TimeoutError:
            raise HTTPException(408, "The upload stalled. Send it again.") from None
        if chunk is None:
            return
        size += len(chunk)
        if size > most:
            raise _too_large(most)
        yield chunk


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def parse_form(content_type: str, body: bytes) -> Form:
    kind, options = parse_options_header(content_type)
    try:
        if kind.lower() == b"multipart/form-data":
            return _Multipart().parse(options.get(b"boundary", b""), body)
        pairs = parse_qsl(
            body.decode("utf-8", "replace"), keep_blank_values=True, max_num_fields=_MAX_FIELDS
        )
    except (FormParserError, ValueError):
        raise HTTPException(400, _GARBLED) from None
    return Form(dict(pairs))


class _Multipart:
    def __init__(self) -> None:
        self._form = Form()
        self._parts = 0
        self._ended = False

    def parse(self, boundary: bytes, body: bytes) -> Form:
        in_memory = {"MAX_MEMORY_FILE_SIZE": MAX_BODY_BYTES}
        parser = FormParser(
            "multipart/form-data", self._field, self._file, self._end, boundary, config=in_memory
        )
        parser.write(body)
        if not self._ended:  # half of a program must not be taken for all of it
            raise HTTPException(400, _GARBLED)
        return self._form

    def _field(self, part: Field) -> None:
        self._count()
        self._form.fields[_text(part.field_name)] = _text(part.value)

    def _file(self, part: File) -> None:
        self._count()
        assert isinstance(part.file_object, io.BytesIO)
        name, content = _text(part.file_name), part.file_object.getvalue()
        if name and self._form.files.setdefault(name, content) != content:
            raise Refusal(f"Two different files are called `{name}`. Send one, or a zip.")

    def _end(self) -> None:
        self._ended = True

    def _count(self) -> None:
        self._parts += 1
        if self._parts > MAX_UPLOAD_FILES + _MAX_FIELDS:
            raise TooLarge(f"The limit is {MAX_UPLOAD_FILES} files. Send your source files alone.")


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8", "replace")


def _too_large(most: int) -> TooLarge:
    if most == class_uploads.MAX_BYTES:
        return TooLarge(f"The limit is {most // 2**30} GB. Send the class in several zips.")
    if most == MAX_FORM_BYTES:
        return TooLarge(f"The form is over the limit of {most // 1024} kB. Shorten its text.")
    return TooLarge(
        f"The upload is over the limit of {MAX_UPLOAD_BYTES // MB} MB. "
        "Send your source files alone."
    )
