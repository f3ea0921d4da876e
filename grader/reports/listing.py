"""A student's files, line by line, with errors, style faults and comments in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup, escape

from grader.core.model import Source
from grader.core.text import clip
from grader.reports.highlight import highlight
from grader.reports.view import View

MOST_LINES = 5000  # in all of one student's files
MOST_COLUMNS = 1000
MOST_STYLE_NOTES = 500
_MOST_MESSAGE = 400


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
        """Lines up to the next that has notes, and those notes. A template loop is too slow."""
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
        """The id of a line, or nothing if the page does not show it."""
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
