"""The students' zip, and the page in it."""

from __future__ import annotations

import base64
import io
import posixpath
import stat
import zipfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markupsafe import Markup

from grader.authoring.filling import with_answers
from grader.authoring.leaks import find_leaks
from grader.authoring.marking import marking_tables, students_rubric, style_rules
from grader.authoring.regions import stale_stubs
from grader.authoring.solutions import LAB_FOLDERS, files_of, insist_on_staff_kit, references
from grader.core.disk import write_whole
from grader.core.errors import KitError, UsageError
from grader.core.model import Files
from grader.core.text import decode
from grader.engine.pool import Pool
from grader.engine.suites.staff_tests import LISTS_FILE
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, STUBS_FOLDER, Kit
from grader.languages import language_of
from grader.reports.pages import render

PAGE_NAME = "handout.html"
_TEMPLATES = Path(__file__).with_name("templates")
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_MOST_EMBEDDED_BYTES = 2 * 2**20
_NO_DATE = (1980, 1, 1, 0, 0, 0)  # so that the same lab gives the same bytes


def write_handout(kit: Kit, lab: Lab, path: Path) -> Path:
    path = path / f"{lab.id}.zip" if path.is_dir() else path
    if path.exists() and not zipfile.is_zipfile(path):
        raise UsageError(f"{path} is there already and is no zip, so it was left alone.")
    if any(path.resolve().is_relative_to(kit.root / each) for each in LAB_FOLDERS):
        raise UsageError(f"{path} would become part of a lab. Name another place with --zip.")
    write_whole(path, _zipped(lab, checked_files(kit, lab)))
    return path


def checked_files(kit: Kit, lab: Lab) -> Files:
    insist_on_staff_kit(kit)
    files = handout_files(lab)
    with Pool(1, [kit.root]) as pool:  # raises KitError if a test grades the reference itself
        for work in list(references(lab).values())[:1]:
            outcome = pool.grade(lab, files_of(work)).result()
            failed = [r for r in outcome.checks if r.failure and r.verdict == "error"]
            for result in failed[:1]:
                said = result.failure.message if result.failure else ""
                raise KitError(f"{said}\nNo handout was made. `grader verify` says more.")
    return files


def handout_zip(lab: Lab) -> bytes:
    """One folder in which `grader check` works. Raises KitError rather than pack a leak."""
    return _zipped(lab, handout_files(lab))


def _zipped(lab: Lab, files: Files) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{lab.folder}/{name}", _NO_DATE)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def handout_files(lab: Lab) -> Files:
    missing = {n: text.encode() for n, text in stale_stubs(lab).items() if n not in lab.template}
    lab = replace(lab, template={**lab.template, **missing})
    if leaks := find_leaks(lab):
        raise KitError("\n".join([*leaks, "No handout was made."]))
    lab = with_answers(lab)
    files = dict(lab.template)
    files.pop(readme_name(lab) or "", None)
    stubs = {f"{STUBS_FOLDER}/{name}": files[name] for name in files if _may_be_edited(lab, name)}
    if LISTS_FILE in files:
        stubs[f"{STUBS_FOLDER}/{LISTS_FILE}"] = files.pop(LISTS_FILE)
    context = {"course": lab.course, "title": lab.title, "body": Markup(handout_html(lab))}
    page = render("handout_page.html", context, _TEMPLATES)
    return files | stubs | {PAGE_NAME: page.encode(), RUBRIC_NAME: students_rubric(lab)}


def handout_html(lab: Lab) -> str:
    """The template's README and the marking table, to go inside a page in the reports' design."""
    name = readme_name(lab)
    text = _from_markdown(decode(lab.template[name]), lab.template) if name else ""
    context = {
        "lab": lab,
        "text": Markup(text),
        "has_heading": "<h1>" in text,
        "tables": marking_tables(lab),
        "style_rules": style_rules(lab),
        "limits": lab.settings.limits,
        "deadline": lab.settings.deadline,
    }
    return render("handout_body.html", context, _TEMPLATES)


def readme_name(lab: Lab) -> str | None:
    return next((name for name in lab.template if name.lower() == "readme.md"), None)


def _may_be_edited(lab: Lab, name: str) -> bool:
    is_main = any(name in each.files for each in lab.languages.values())
    is_test = posixpath.basename(name).startswith(("test_", "conftest."))
    return is_main or (bool(language_of(name, headers=True)) and not is_test)


def _from_markdown(text: str, beside: Files) -> str:
    """Pictures go into the page itself, since the portal shows it away from the lab's files."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    blocks = markdown.parse(text)
    for cell in (block for block in blocks if block.type in ("th_open", "td_open")):
        # The portal's content policy allows no style attribute.
        cell.attrs = {"class": "number"} if "right" in str(cell.attrs.get("style")) else {}
    for image in (t for block in blocks for t in block.children or () if t.type == "image"):
        name = posixpath.normpath(unquote(str(image.attrs["src"])))
        kind = _IMAGES.get(posixpath.splitext(name)[1].lower())
        if kind and name in beside and len(beside[name]) <= _MOST_EMBEDDED_BYTES:
            encoded = base64.b64encode(beside[name]).decode()
            image.attrs["src"] = f"data:image/{kind};base64,{encoded}"
    return str(markdown.renderer.render(blocks, markdown.options, {}))
