"""Files that staff upload to the portal: a platform's download, its roster and other sheets.

They are put on the disk and read by the same code as on the command line. A download that a crash
interrupts is read again at the next start.
"""

from __future__ import annotations

import contextlib
import logging
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from grader.core.disk import replacing
from grader.core.errors import GraderError, UsageError
from grader.course import grading
from grader.course.exports.course import read_sheet
from grader.course.intake.repository_list import is_list
from grader.course.mark_sheet import import_marks
from grader.course.marking import Receipt
from grader.course.progress import Progress
from grader.course.served_labs import ServedLabs
from grader.course.store import Gradebook
from grader.course.store.book import Sheet
from grader.course.store.staff import ClassUpload
from grader.kit.lab import Lab

MAX_BYTES = 2 * 2**30
_LONGEST_NAME = 200  # bytes
log = logging.getLogger("grader.portal")


@dataclass(frozen=True)
class SentFile:
    name: str
    content: BinaryIO


class Reading(Progress):
    """How far a download has been read."""

    total = done = 0

    def begin(self, title: str, total: int) -> None:
        self.total, self.done = total, 0

    def advance(self, steps: int = 1) -> None:
        self.done += steps


class ClassUploads:
    def __init__(self, book: Gradebook, labs: ServedLabs, taken: Callable[[Lab], None]) -> None:
        """`taken` is told when a lab has new work to grade."""
        self._book, self._labs, self._taken = book, labs, taken
        self._lock = threading.Lock()
        self.reading: dict[str, Reading] = {}  # by lab

    def resume(self) -> None:
        for lab in self._labs:
            for upload in self._book.staff.uploads(lab.id)[:1]:
                if upload.state == "reading":
                    self._start(lab, upload)

    def add(
        self, lab: Lab, download: SentFile, roster: SentFile | None, replace: bool, author: str
    ) -> None:
        """On the disk when this returns, and read in the background."""
        with self._lock:
            if lab.id in self.reading:
                raise UsageError("Another download is being read. Send yours once that is done.")
            path = self._save(lab, "download", download)
            if is_list(path):  # cloning would lend a browser the server's own disk and keys
                raise UsageError(
                    f"{path.name} is a sheet or a list. The download must be a zip of the "
                    "submissions or of the clones. A class list goes under “The roster”."
                )
            roster_name = self._save(lab, "roster", roster).name if roster else ""
            self._book.staff.add_upload(lab.id, path.name, roster_name, replace, author)
            self._start(lab, self._book.staff.uploads(lab.id)[0])

    def import_marks(
        self, lab: Lab, sheet: SentFile, author: str, corrects: bool | None
    ) -> Receipt:
        """A sheet of the same name as an earlier one corrects it, as the same path does."""
        with self._lock, self._without_paths(lab):
            return import_marks(self._book, lab, self._save(lab, "marks", sheet), author, corrects)

    def keep_export_sheet(self, lab: Lab, format_name: str, sheet: SentFile) -> None:
        with self._lock, self._without_paths(lab):
            path = self._save(lab, "unchecked", sheet)
            read_sheet(path, format_name)
            kept = self._folder(lab, _sheet_kind(format_name))
            shutil.rmtree(kept, ignore_errors=True)
            path.parent.rename(kept)

    def export_sheet(self, lab: Lab, format_name: str) -> Sheet | None:
        """The sheet that was given for this platform since the last roster was."""
        path = next(self._folder(lab, _sheet_kind(format_name)).glob("*"), None)
        return (path.name, path.read_bytes()) if path else None

    def _start(self, lab: Lab, upload: ClassUpload) -> None:
        self.reading[lab.id] = Reading()
        threading.Thread(target=self._read, args=(lab, upload), daemon=True).start()

    def _read(self, lab: Lab, upload: ClassUpload) -> None:
        source = self._folder(lab, "download") / upload.download
        roster = self._folder(lab, "roster") / upload.roster if upload.roster else None
        request = grading.Request(
            source, self._book.out_dir, lab.id, self._labs.kit.path, roster, replace=upload.replace
        )
        try:
            try:
                with self._without_paths(lab):
                    notices = grading.take_in(self._book, request, self.reading[lab.id])
            except UsageError as error:
                self._book.staff.end_upload(upload, "refused", [str(error)])
            else:
                self._book.staff.end_upload(upload, "read", notices)
                for stale in self._folder(lab, "").glob("sheet-*") if roster else ():
                    shutil.rmtree(stale)
            source.unlink(missing_ok=True)
        except Exception as error:  # such as a full disk
            log.error("%s could not be read: %s", upload.download, error)
            with contextlib.suppress(GraderError):
                cause = f"It could not be read to its end ({error}). Send it again."
                self._book.staff.end_upload(upload, "refused", [cause])
        finally:
            with contextlib.suppress(GraderError):
                self._taken(lab)
            del self.reading[lab.id]

    def _folder(self, lab: Lab, kind: str) -> Path:
        return self._book.out_dir.resolve() / ".uploads" / lab.id / kind

    def _save(self, lab: Lab, kind: str, sent: SentFile) -> Path:
        """Under its own name as far as that is safe, since a platform is partly known by it."""
        name = re.sub(r"[\x00-\x1f]", "", re.split(r"[/\\]", sent.name)[-1]).lstrip(". ")
        name = name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
        path = self._folder(lab, kind) / (name or kind)
        shutil.rmtree(path.parent, ignore_errors=True)
        with replacing(path, private=True) as stream:
            shutil.copyfileobj(sent.content, stream)
            stream.flush()
            os.fsync(stream.fileno())
        return path

    @contextlib.contextmanager
    def _without_paths(self, lab: Lab) -> Iterator[None]:
        """Messages name a file as staff know it, not by its place on the server."""
        try:
            yield
        except UsageError as error:
            folder = re.escape(f"{self._folder(lab, '')}{os.sep}")
            raise UsageError(re.sub(rf"{folder}\w+.", "", str(error))) from None


def _sheet_kind(format_name: str) -> str:
    return f"sheet-{format_name.removesuffix('-feedback')}"
