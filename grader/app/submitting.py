"""This module packs a student's own files, and hands them in to a portal."""

from __future__ import annotations

import http.client
import io
import json
import posixpath
import re
import ssl
import time
import urllib.error
import urllib.request
import zipfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import truststore

from grader.analysis.attempt import same_code
from grader.authoring.handout import PAGE_NAME
from grader.core.disk import digest, write_whole
from grader.core.errors import GraderError, UsageError
from grader.core.model import Files
from grader.core.text import clip, decode, fold, plural
from grader.course.exports.base import zip_bytes
from grader.course.intake.entries import is_code, unused_name
from grader.course.intake.work import read_upload
from grader.course.tasks.checking import PACKED_MARK, is_packed_by_us
from grader.engine.locate import BUILD_PRODUCTS, MAX_SOURCE_BYTES, locate
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, STUBS_FOLDER, Kit, count_namesakes, suggest
from grader.languages import language

FORMAT = 1
RETRY_SECONDS = (1, 2, 4)
_TIMEOUT_SECONDS = 60
_MOST_ANSWER_BYTES = 4 * 2**20
_PASSING_TROUBLE = (408, 500, 502, 503, 504)
_LINK = re.compile(r"(?i:https?)://(?P<host>[^/?#@\s]+)(?:/[^?#\s]*?)?/s/[0-9a-f]+(?=[/?#]|$)")
_LOCAL = re.compile(r"(localhost|127\.[\d.]+|\[::1\])(:\d+)?")
Value = TypeVar("Value")
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")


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
    """This refuses redirects.

    Following one would hand the link, and the work, to whoever it names.
    """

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
        """Send a zip.

        That is safe to repeat: the portal gives the same receipt for the same files.
        """
        return self._ask(f"/labs/{quote(lab_id, safe='')}/attempts", _receipt, packed)

    def report(self, lab_id: str, attempt: int, seconds: float) -> str | None:
        """Give the attempt's report, if it comes within `seconds`."""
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


def own_files(kit: Kit, lab: Lab, files: Files) -> Files:
    """Give the files without what the course handed out or a compiler made.

    The mark is the same.
    """
    found = locate(lab, files)
    sources = found.work.sources if found.work and found.attempted else ()
    # A handout's template is the student's folder as it is now, but for the untouched copies.
    is_handout = kit.rubric.audience == "students"
    unused = {
        name: content
        for name, content in lab.template.items()
        if (is_code(name) or name.lower() == "readme.md")
        and (not is_handout or (kit.root / STUBS_FOLDER / name).is_file())
        and all(name != source.name for source in sources)
    }
    kept = {path: data for path, data in files.items() if not _is_spare(lab, unused, path, data)}
    if not found.attempted:
        return kept if found.review else {}
    again = locate(lab, kept).work
    return kept if again and again.sources == sources else files


def pack(files: Files) -> bytes:
    stream = io.BytesIO(zip_bytes(files))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.comment = PACKED_MARK
    return stream.getvalue()


def write_zip(lab: Lab, files: Files, given: Path | None) -> Path:
    """Write the zip, but never over a file that this command did not make."""
    if given is not None and not given.is_dir():
        if given.exists() and not is_packed_by_us(given):
            raise UsageError(f"{given} is there already, so it was left alone. Name another file.")
        path = given
    else:
        folder = given or Path()
        taken = {each.name.casefold() for each in folder.glob("*.zip") if not is_packed_by_us(each)}
        path = folder / unused_name(f"{lab.id}-submission", taken, ".zip")
    write_whole(path, pack(files))
    return path


def _is_spare(lab: Lab, unused: Files, path: str, content: bytes) -> bool:
    """Tell whether the grader is sure not to need a file.

    `unused` was handed out, and is no source.
    """
    name = posixpath.basename(path)
    if (
        name in (PAGE_NAME, RUBRIC_NAME)
        or name.endswith(BUILD_PRODUCTS)
        or content.startswith(_PROGRAMS)
    ):
        return True
    for language_id, settings in lab.languages.items():
        if name == posixpath.basename(settings.file):
            stub = lab.template.get(settings.file)
            if stub is None or len(content) > MAX_SOURCE_BYTES or settings.also:
                return False
            return same_code(language(language_id).syntax, decode(content), decode(stub))
    in_template = [each for each in lab.template if f"/{path}".endswith(f"/{each}")]
    is_test = name.endswith(".py") and name.startswith(("test_", "conftest."))
    return any(
        is_test or each in lab.support or unused.get(each) == content for each in in_template
    )


def lab_on_offer(
    offer: Offer, given: str | None, file_names: Iterable[str], labs_at_hand: Collection[str]
) -> str:
    """Give the portal's lab that was asked for, or that the names of the files point to.

    Where the names fit several labs, the one that the student's handout is for is meant.
    """
    ids = list(offer.titles)
    if given is not None:
        fitting = [each for each in ids if fold(each) == fold(given)]
        if not fitting:
            raise UsageError(f"The portal has no lab `{given}`. {suggest(given, ids)}")
        return fitting[0]
    evident = ids if len(ids) == 1 else list(count_namesakes(offer.main_files, file_names))
    if len(evident) > 1:
        evident = [each for each in evident if each in labs_at_hand]
    if len(evident) != 1:
        raise UsageError(f"Which lab is meant? Add --lab with one of: {', '.join(ids)}.")
    return evident[0]


def send(client: Client, offer: Offer, lab_id: str, files: Files) -> Receipt:
    """Hand in the files, and make sure that what the portal stored is what was sent."""
    packed = pack(files)
    size = max(len(packed), sum(map(len, files.values())))
    if size > offer.max_bytes or len(files) > offer.max_files:
        largest = max(files, key=lambda name: len(files[name]))
        raise UsageError(
            f"Your work is {size / 2**20:.1f} MB in {plural(len(files), 'file')}, and the portal "
            f"takes {offer.max_bytes // 2**20} MB in {offer.max_files} files. The largest is "
            f"{largest}. Move out what the lab does not need."
        )
    receipt = client.upload(lab_id, packed)
    if receipt.sha256 != digest(read_upload({"upload.zip": packed}).files):
        raise GraderError(
            f"The portal stored other files than were sent, as attempt {receipt.attempt}. "
            "Look at it in a browser, hand it in there, and tell the course staff."
        )
    return receipt
