"""This module draws the pages of one grade, for its student and for staff, and renders any page.

A page lists the student's files, coloured by Pygments, with errors, style faults and comments in
place. To extend a page, render another template with that page's value.
"""

from __future__ import annotations

import contextlib
import hashlib
import html
import itertools
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from markupsafe import Markup, escape

from grader import __version__
from grader.core.model import Grade, Mark, Source, figure
from grader.core.text import clip, plural, printable
from grader.kit.lab import Lab
from grader.kit.scoring import deduction_of
from grader.languages import language_of
from grader.reports.problems import Section, check_sections, group_id
from grader.reports.view import (
    ProposalRow,
    View,
    points_text,
    proposal_row,
    replaced_marks,
    staff_view,
    student_view,
)

if TYPE_CHECKING:
    import jinja2

MOST_LINES = 5000  # in all of one student's files
MOST_COLUMNS = 1000
MOST_STYLE_NOTES = 500
_MOST_MESSAGE = 400
MOST_COLOURED = 100_000  # characters; Pygments takes seconds over more
_CLASSES = {"Comment": "c", "String": "s", "Number": "n", "Keyword": "k", "Function": "f"}
TEMPLATES = Path(__file__).with_name("templates")
_SHEETS = ("base.css", "report.css", "class.css")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")
SIMILARITY_FOLDER = "similarity"
_MOST_BYTES = 200
_READABLE_CHARACTERS = 40
_FORBIDDEN = frozenset('<>:"/\\|?*')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_REWRITTEN = re.compile(r"~[0-9a-f]{16}$", re.IGNORECASE)


@dataclass(frozen=True)
class ReportPage:
    """This is all that student.html shows. A page that extends that template extends this."""

    view: View
    listings: Listings
    sections: Sequence[Section]


@dataclass(frozen=True)
class StaffReportPage(ReportPage):
    """This is all that staff.html shows."""

    grade: Grade
    lab_id: str
    report_url: str
    class_url: str
    replaced: Mapping[int, Mark]  # by a mark's number, the later one that counts in its place
    proposal: ProposalRow | None
    group: str

    def deduction_of(self, mark: Mark) -> str:
        return str(deduction_of(mark))


def student_page(lab: Lab, grade: Grade) -> str:
    return render_page("student.html", student_report(lab, grade), lab.course)


def staff_page(lab: Lab, grade: Grade) -> str:
    report_url = f"../{file_link('reports', grade.submission.id)}"
    page = staff_report(lab, grade, report_url, "../index.html")
    return render_page("staff.html", page, lab.course)


def student_report(lab: Lab, grade: Grade) -> ReportPage:
    view = student_view(lab, grade)
    return ReportPage(view, list_sources(view), check_sections(lab, view.checks))


def staff_report(lab: Lab, grade: Grade, report_url: str, class_url: str) -> StaffReportPage:
    view = staff_view(lab, grade)
    return StaffReportPage(
        view=view,
        listings=list_sources(view),
        sections=check_sections(lab, view.checks),
        grade=grade,
        lab_id=lab.id,
        report_url=report_url,
        class_url=class_url,
        replaced=replaced_marks(grade.marks),
        proposal=proposal_row(grade),
        group=group_id(grade.outcome),
    )


@dataclass(frozen=True)
class LineNote:
    kind: Literal["error", "style", "comment"]
    label: str
    text: str
    remedy: str = ""
    points: str = ""


@dataclass(frozen=True)
class Listing:
    name: str
    number: int  # its lines have the ids f<number>-<line>
    lines: Sequence[str]  # as HTML
    notes: dict[int, list[LineNote]]
    left_out: int

    def stretches(self) -> Iterator[tuple[Markup, Sequence[LineNote]]]:
        """Give the lines up to the next that has notes, and those notes.

        A template loop is too slow.
        """
        name = str(escape(self.name))
        stretch = []
        for line, code in enumerate(self.lines, 1):
            notes = self.notes.get(line, ())
            marked = f" has-{notes[0].kind}" if notes else ""
            stretch.append(
                f'<div class="line{marked}" id="f{self.number}-{line}" data-file="{name}" '
                f'data-line="{line}"><code>{code}</code></div>\n'
            )
            if notes or line == len(self.lines):
                yield Markup("".join(stretch)), notes
                stretch = []


@dataclass(frozen=True)
class Listings:
    files: dict[str, Listing]

    def anchor(self, file: str, line: int) -> str:
        """Give the id of a line, or nothing if the page does not show it."""
        listing = self.files.get(file)
        return f"f{listing.number}-{line}" if listing and 0 < line <= len(listing.lines) else ""


def plain_listing(source: Source, number: int, room: int = MOST_LINES) -> Listing:
    lines = source.text.removesuffix("\n").split("\n")
    kept = [clip(line, MOST_COLUMNS) for line in lines[:room]]
    shown = highlight(source.name, "\n".join(kept)) if kept else ()
    return Listing(source.name, number, shown, {}, len(lines) - len(kept))


def list_sources(view: View) -> Listings:
    files = {}
    room = MOST_LINES
    for number, source in enumerate(view.sources, 1):
        files[source.name] = plain_listing(source, number, room)
        room -= len(files[source.name].lines)
    for file, line, note in _notes(view):
        if listing := files.get(file):
            # A fault of the whole file, or one just past its end, goes on the nearest line.
            nearest = max(1, min(line, len(listing.lines) + listing.left_out))
            notes = listing.notes.setdefault(nearest, [])
            if note not in notes:
                notes.append(note)
    return Listings(files)


def _notes(view: View) -> Iterator[tuple[str, int, LineNote]]:
    for problem in view.problems:
        if (found := problem.check.evidence) and found.places:
            place = found.places[-1]
            message = clip(found.message, _MOST_MESSAGE)
            yield place.file, place.line, LineNote("error", "Error", message)
    for comment in view.comments:
        if comment.line and not comment.stale:
            note = LineNote("comment", "Staff", comment.text, points=comment.points)
            yield comment.file, comment.line, note
    remedies = set()
    spots = [(fault, spot) for fault in view.style_faults for spot in fault.spots]
    for fault, spot in spots[:MOST_STYLE_NOTES]:
        remedy = "" if spot.remedy in remedies else spot.remedy
        remedies.add(spot.remedy)
        label, points = f"{fault.criterion}: {fault.rule}", spot.lost and f"-{spot.lost}"
        yield spot.file, spot.line, LineNote("style", label, spot.message, remedy, points)


@lru_cache(maxsize=8)  # the student's page and the staff page ask in turn
def highlight(file_name: str, text: str) -> tuple[str, ...]:
    """Give HTML for each line of `text`, with no tag left open across a line's end."""
    text += "\n"  # lexers expect the last line to be ended
    lexer = _lexer(PurePosixPath(file_name).suffix.lower()) if len(text) <= MOST_COLOURED else None
    tokens = list(lexer.get_tokens(text)) if lexer else []
    if "".join(piece for _, piece in tokens) != text:
        tokens = [((), text)]  # no lexer, or one that would shift the lines
    pieces = []
    for kind, run in itertools.groupby(tokens, lambda token: _css_class(token[0])):
        escaped = html.escape("".join(piece for _, piece in run), quote=False)
        if kind:
            lines = escaped.split("\n")
            escaped = "\n".join(line and f'<span class="{kind}">{line}</span>' for line in lines)
        pieces.append(escaped)
    return tuple("".join(pieces).split("\n")[:-1])


@lru_cache(maxsize=64)
def _lexer(suffix: str) -> Any:
    from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename

    name = f"file{suffix}"
    own = language_of(name, headers=True)
    found = (
        find_lexer_class_by_name(own.highlighter) if own else find_lexer_class_for_filename(name)
    )
    return found(stripnl=False) if found else None


@cache
def _css_class(token_type: tuple[str, ...]) -> str:
    return next((_CLASSES[name] for name in token_type if name in _CLASSES), "")


@cache
def stylesheet() -> str:
    """Give the exact text of every page's <style>, for a content policy to hash."""
    text = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in _SHEETS)
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    return re.sub(r" ?([{};]) ?", r"\1", " ".join(text.split()))


@cache
def script() -> str:
    """Give the exact text of the class page's <script>."""
    return (TEMPLATES / "class.js").read_text(encoding="utf-8")


@cache
def environment(*folders: Path) -> jinja2.Environment:
    """Make the Jinja2 environment.

    Templates in `folders` may extend and import the reports' own.
    """
    import jinja2

    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_bytecode_cache(),
    )
    made.filters.update(plural=plural, figure=figure, points=points_text, prose=prose)
    made.filters.update(shell=shlex.quote)
    made.globals.update(stylesheet=Markup(stylesheet()))
    return made


def render(template: str, context: dict[str, Any], *folders: Path) -> str:
    """Fill in a template.

    Control codes are made visible here, once, whichever field they came in.
    """
    return printable(environment(*folders).get_template(template).render(context))


def render_page(template: str, page: object, course: str) -> str:
    """Draw a page from its one value, under the course's name."""
    return render(template, {"page": page, "course": course})


def prose(text: str) -> Markup:
    """Give a message with what stands between backticks set as code. Nothing else is markup."""
    escaped = escape(text)
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(escaped))) if "`" in text else escaped


def _bytecode_cache() -> jinja2.BytecodeCache:
    """Keep compiled templates where Python keeps compiled modules, if that can be written."""
    import jinja2
    from jinja2.bccache import Bucket

    class BestEffort(jinja2.FileSystemBytecodeCache):
        def load_bytecode(self, bucket: Bucket) -> None:
            with contextlib.suppress(OSError, EOFError, ValueError):
                super().load_bytecode(bucket)

        def dump_bytecode(self, bucket: Bucket) -> None:
            with contextlib.suppress(OSError):
                Path(self.directory).mkdir(exist_ok=True)
                super().dump_bytecode(bucket)

    tag = f"{sys.implementation.cache_tag}-{jinja2.__version__}-{__version__}"
    return BestEffort(str(TEMPLATES.with_name("__pycache__")), f"template-%s.{tag}.cache")


def file_stem(student_id: str) -> str:
    """Give the id itself if every system allows it as a name; else a readable part and a hash."""
    if _is_ordinary(student_id):
        return student_id
    readable = re.sub(r"[^\w-]+", "_", student_id).strip("_")[:_READABLE_CHARACTERS]
    digest = hashlib.sha256(student_id.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{readable}~{digest[:16]}"


def _is_ordinary(name: str) -> bool:
    return (
        bool(name)
        and name == name.strip(" .")
        and not any(each in _FORBIDDEN or unicodedata.category(each)[0] == "C" for each in name)
        and len(name.encode()) <= _MOST_BYTES
        and not _DEVICE.match(name)
        and not _REWRITTEN.search(name)
    )


def file_link(folder: str, student_id: str) -> str:
    """Give the address of a student's page in `staff` or `reports`, as seen from index.html."""
    return f"{folder}/{quote(file_stem(student_id))}.html"
