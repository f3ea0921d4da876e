"""A student's hand-in: their own files, zipped for a platform or sent to the portal."""

from __future__ import annotations

import io
import posixpath
import zipfile
from collections.abc import Iterable
from pathlib import Path

from grader.analysis.attempt import same_code
from grader.app.portal_client import Client, Offer, Receipt
from grader.authoring.handout import PAGE_NAME
from grader.core.disk import digest, write_whole
from grader.core.errors import GraderError, UsageError
from grader.core.model import Files
from grader.core.text import decode, fold, plural
from grader.course.checking import PACKED_MARK, is_packed_by_us
from grader.course.exports.base import zip_bytes
from grader.course.intake.entries import is_code, unused_name
from grader.course.intake.work import read_upload
from grader.engine.candidates import MAX_SOURCE_BYTES
from grader.engine.locate import BUILD_PRODUCTS, locate
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, STUBS_FOLDER, Kit
from grader.kit.yaml_file import suggest
from grader.languages import language

_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")


def own_files(kit: Kit, lab: Lab, files: Files) -> Files:
    """The files without what the course handed out or a compiler made. The mark is the same."""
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
    """Never over a file that this command did not make, such as the course's own download."""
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
    """Only what the grader is sure not to need. `unused` was handed out, and is no source."""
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


def lab_on_offer(offer: Offer, given: str | None, file_names: Iterable[str]) -> str:
    """The portal's lab that was asked for, or that the names of the files point to."""
    ids = list(offer.titles)
    if given is not None:
        fitting = [each for each in ids if fold(each) == fold(given)]
        if not fitting:
            raise UsageError(f"The portal has no lab `{given}`. {suggest(given, ids)}")
        return fitting[0]
    seen = " ".join(map(fold, file_names))
    stems = {each: [fold(Path(name).stem) for name in offer.main_files[each]] for each in ids}
    evident = ids if len(ids) == 1 else [e for e in ids if any(stem in seen for stem in stems[e])]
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
