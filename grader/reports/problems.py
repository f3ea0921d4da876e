"""This module decides what a reader may see of the checks, and gathers their failures by cause.

Evidence is copied from a failure by an allow-list, within limits on size. Two texts are compared
side by side, centred on their first difference. Submissions that fail alike get one group id.
"""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest

from grader.core.model import (
    BUILD_CHECK,
    Check,
    CheckResult,
    CheckScore,
    Failure,
    FailureKind,
    Outcome,
    Reveal,
    Turn,
    Verdict,
    figure,
)
from grader.core.text import clip
from grader.kit.lab import Lab

HIDDEN_TITLE = "A hidden check"
_MOST_GIST = 200
_NO_ANSWER = ("None", "null", "")
MOST_TEXT = 4000
MOST_FRAMES = 8
MOST_TURNS = 200
_MOST_CODE = 300
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|c)")
SourceLines = Mapping[str, Sequence[str]]
LINES_AROUND = 3
COLUMNS_AROUND = 60
_MOST_CHANGED = 200
_SYMBOLS = {" ": "·", "\t": "→"}
_ID_DIGITS = 9
_EXCEPTION = re.compile(r"\b\w{0,60}(?:Error|Exception)\b")
# What differs between two students who made one mistake: their own names, files and lines.
# Quoted punctuation stays, since a missing ':' and a missing ')' are two mistakes.
_PERSONAL = re.compile(r"(?<!\w)['\"`‘“]\w[^'\"`’”\n]{0,200}['\"`’”]|[\w/-]{1,200}\.\w+|\d+")


@dataclass(frozen=True)
class CheckView:
    title: str
    verdict: Verdict
    part: str
    criterion: str
    earned: str  # blank where no figures are shown
    possible: str
    public: bool
    titled: bool  # False where even the title is withheld
    overridden: bool
    hint: str
    evidence: Evidence | None
    id: str = ""  # this and the next are filled in for staff only
    detail: str = ""
    on_offer: bool = False  # in extra credit that was not reached, so that nothing is lost

    @property
    def instead_of_evidence(self) -> str:
        """Say something of a check that did not pass, where there is nothing to show."""
        if self.overridden:
            return "Staff decided this check by hand."
        if self.verdict == "blocked":
            return "This did not run: a check that it needs did not pass, or the time ran out."
        if self.verdict == "error":
            return "The grader could not run this. That is not your fault."
        private = "The course keeps the details of hidden checks private."
        if self.public:
            private = "The course has chosen not to show the details of this check."
        return private if self.hint else f"{private} Try each rule of the handout on your code."


@dataclass(frozen=True)
class Problem:
    """This is one cause: the check that shows it best, and the others that it fails or blocks."""

    check: CheckView
    alike: tuple[CheckView, ...]
    blocked: tuple[CheckView, ...]
    lost: str

    @property
    def title(self) -> str:
        if not self.check.titled and self.alike:
            return f"{len(self.alike) + 1} hidden checks"
        return self.check.title

    @property
    def gist(self) -> str:
        found = self.check.evidence
        if found and found.kind == "wrong" and found.is_text and found.diff:
            return f"{_what_differs(found, found.diff.first)} ({self.title})"
        return gist(self.title, found.kind, found.message) if found else self.title


def _what_differs(found: Evidence, line: DiffLine) -> str:
    """Say how the output differs. A case's title may be no more than its file's name."""

    def quoted(text: str, most: int) -> str:
        text = text.strip().replace("\n", " ↵ ").replace("`", "'")
        return f"`{_head(text, most)}`" if text else "nothing"

    actual, expected = (
        quoted(piece.before[-20:] + piece.changed + piece.after, 50) if piece else "nothing"
        for piece in (line.actual, line.expected)
    )
    given = found.call.rpartition("\n")[2] or found.input
    start = f"With {quoted(given, 40)}, the" if given else "The"
    return f"{start} output has {actual} where {expected} is expected"


def gist(title: str, kind: FailureKind, message: str) -> str:
    """Put the trouble in one line.

    A wrong answer is best told by its check, the rest by its cause.
    """
    cause = "" if kind == "wrong" else message.partition("\n")[0]
    return clip(cause, _MOST_GIST) or title


def reveal_level(lab: Lab, check: Check) -> Reveal:
    if check.id == BUILD_CHECK:
        return "example"
    return check.reveal or ("example" if check.public else lab.settings.reveal)


def view_check(
    lab: Lab, scored: CheckScore, sources: SourceLines, *, staff: bool, figures: bool, offered: bool
) -> CheckView:
    check, failure = scored.result.check, scored.result.failure
    level = "example" if staff else reveal_level(lab, check)
    # A blocked check's message may name a hidden one, and an error's is about the kit.
    own_fault = scored.verdict in ("failed", "review") and scored.result.verdict == scored.verdict
    shown = staff or (level == "example" and own_fault and not (failure and failure.kind == "kit"))
    view = CheckView(
        title=HIDDEN_TITLE if level == "nothing" else check.title,
        verdict=scored.verdict,
        part=check.part,
        criterion=check.criterion,
        earned=figure(scored.earned) if figures else "",
        possible=figure(scored.possible) if figures else "",
        public=check.public,
        titled=level != "nothing",
        overridden=scored.overridden,
        hint=check.hint if level != "nothing" and scored.verdict == "failed" else "",
        evidence=evidence_of(failure, sources) if failure and shown else None,
        on_offer=offered and scored.verdict in ("failed", "blocked"),
    )
    if staff:
        return replace(view, id=check.id, detail=failure.staff_detail if failure else "")
    return view


def find_problems(
    lab: Lab, scores: Sequence[CheckScore], views: Sequence[CheckView], *, figures: bool
) -> tuple[Problem, ...]:
    """List each cause once, with the one to fix first in front."""
    roots = _Roots(scores)
    causes: dict[Hashable, list[int]] = {}
    for index, view in enumerate(views):
        if view.verdict != "passed":
            root = roots.of(index) if view.verdict == "blocked" else index
            causes.setdefault(_cause(views[root]), []).append(index)
    parts = list(lab.settings.parts)
    problems = []
    for members in causes.values():
        ran = [index for index in members if views[index].verdict != "blocked"]
        lead = min(ran or members, key=lambda n: (views[n].on_offer, not views[n].public))
        others = [views[index] for index in members if index != lead]
        if (found := views[lead].evidence) and found.transcript:
            # One run with one fault: the hints of its consequences would point elsewhere.
            others = [replace(each, hint="") for each in others]
        owed = [scores[index] for index in members if not views[index].on_offer]
        lost = sum((each.possible - each.earned for each in owed), Fraction(0))
        problem = Problem(
            views[lead],
            tuple(each for each in others if each.verdict != "blocked"),
            tuple(each for each in others if each.verdict == "blocked"),
            figure(lost) if figures and lost else "",
        )
        problems.append(problem)
    # Among equals the author's order holds: it runs from single ideas to tests of everything.
    return tuple(sorted(problems, key=lambda problem: _urgency(problem.check, parts)))


def _urgency(view: CheckView, parts: Sequence[str]) -> tuple[bool | int, ...]:
    kind = view.evidence.kind if view.evidence else None
    return (
        view.verdict != "failed",
        kind != "build",
        kind is None,
        not view.titled,
        parts.index(view.part) if view.part in parts else len(parts),
        kind in ("wrong", "structure"),  # answers mean little while the code still crashes
    )


def _cause(view: CheckView) -> Hashable:
    """Name a check's cause from its view alone, so that grouping gives nothing more away."""
    found = view.evidence
    if found is None:
        if view.verdict in ("blocked", "error"):
            return view.verdict
        return view.verdict, view.title, view.hint, view.overridden
    if found.kind == "wrong":
        if found.whole_actual in _NO_ANSWER:
            return "no answer", found.call.rpartition("\n")[2].rpartition(".")[2].partition("(")[0]
        shown = found.call, found.input, found.whole_expected, found.whole_actual, found.transcript
        return found.message, shown, None if any(shown) else view.title
    if found.places and found.kind != "structure":
        place = found.places[-1]
        return found.kind, place.file, place.line, found.message.partition(":")[0]
    return view.verdict, found.kind, found.message


class _Roots:
    """This finds the check whose failure kept a blocked one from running."""

    def __init__(self, scores: Sequence[CheckScore]) -> None:
        self._scores = scores
        self._unpassed: dict[str, int] = {}
        for index, each in enumerate(scores):
            if each.verdict != "passed":
                self._unpassed.setdefault(each.result.check.id, index)
                self._unpassed.setdefault(each.result.check.id.partition("[")[0], index)

    def of(self, index: int) -> int:
        seen = set()
        while self._scores[index].verdict == "blocked" and index not in seen:
            seen.add(index)
            needs = (BUILD_CHECK, *self._scores[index].result.check.after)
            index = next((self._unpassed[name] for name in needs if name in self._unpassed), index)
        return index


@dataclass(frozen=True)
class Place:
    """This is a frame of the student's own code. `times` counts the repeats of a recursion."""

    file: str
    line: int
    function: str
    code: str
    times: int = 1


@dataclass(frozen=True)
class Evidence:
    kind: FailureKind
    message: str
    call: str
    input: str
    whole_expected: str | None
    whole_actual: str | None
    is_text: bool
    printed: str
    transcript: tuple[Turn, ...]
    places: tuple[Place, ...]  # outermost first
    log: str
    remedy: str

    @property
    def expected(self) -> str | None:
        return None if self.whole_expected is None else clip(self.whole_expected, MOST_TEXT)

    @property
    def actual(self) -> str | None:
        return None if self.whole_actual is None else clip(self.whole_actual, MOST_TEXT)

    @cached_property
    def diff(self) -> Diff | None:
        """Give a diff for output, and for values too long to compare by eye."""
        expected, actual = self.whole_expected, self.whole_actual
        if expected is None or actual is None:
            return None
        if self.is_text or max(len(expected), len(actual)) > MOST_TEXT:
            return compare(expected, actual)
        return None


def evidence_of(failure: Failure, sources: SourceLines) -> Evidence:
    """Copy field by field, so that a field added to Failure stays private until named here."""
    repeats_actual = failure.is_text and failure.printed == failure.actual
    return Evidence(
        kind=failure.kind,
        message=clip(failure.message, MOST_TEXT),
        call=clip(failure.call, MOST_TEXT),
        input=clip(failure.input, MOST_TEXT),
        whole_expected=failure.expected,
        whole_actual=failure.actual,
        is_text=failure.is_text,
        printed="" if repeats_actual else clip(failure.printed, MOST_TEXT),
        transcript=_as_on_screen(failure.transcript),
        places=_places(failure, sources),
        log=clip(failure.log, MOST_TEXT),
        remedy=clip(failure.remedy, MOST_TEXT),
    )


def _places(failure: Failure, sources: SourceLines) -> tuple[Place, ...]:
    counts: dict[tuple[str, int, str], int] = {}
    for frame in failure.frames:
        if frame.file in sources:
            key = frame.file, frame.line, frame.function
            counts[key] = counts.pop(key, 0) + 1  # popped, so that the innermost stays last
    places = []
    for (file, line, function), times in list(counts.items())[-MOST_FRAMES:]:
        lines = sources[file]
        code = lines[line - 1].strip() if 0 < line <= len(lines) else ""
        named = "" if function == "<module>" else function
        places.append(Place(file, line, named, clip(code, _MOST_CODE), times))
    return tuple(places)


def _as_on_screen(transcript: Sequence[Turn]) -> tuple[Turn, ...]:
    if len(transcript) > MOST_TURNS:
        half = MOST_TURNS // 2
        gap = Turn(f"\n… {len(transcript) - MOST_TURNS:,} turns left out …\n")
        transcript = [*transcript[:half], gap, *transcript[-half:]]
    turns = []
    for turn in transcript:
        text = _ESCAPE.sub("", clip(turn.text, MOST_TEXT))
        if "\r" in text or "\b" in text:
            text = "\n".join(_overwritten(line) for line in text.split("\n"))
        if turn.typed and not text.endswith("\n"):
            text += "\n"
        turns.append(Turn(text, turn.typed))
    return tuple(turns)


def _overwritten(line: str) -> str:
    """Give what is left of a line once returns and backspaces have moved the cursor."""
    cells: list[str] = []
    column = 0
    for character in line:
        if character == "\r":
            column = 0
        elif character == "\b":
            column = max(0, column - 1)
        else:
            cells[column : column + 1] = character
            column += 1
    return "".join(cells)


@dataclass(frozen=True)
class Piece:
    """This is one side's line, cut where it starts and stops differing from the other side's."""

    before: str
    changed: str = ""
    after: str = ""

    @property
    def text(self) -> str:
        return self.before + self.changed + self.after


@dataclass(frozen=True)
class DiffLine:
    number: int
    expected: Piece | None  # None: that text has ended
    actual: Piece | None
    differs: bool


@dataclass(frozen=True)
class Diff:
    first: DiffLine
    lines: tuple[DiffLine, ...]
    skipped_before: int
    skipped_after: int

    @property
    def shows_space(self) -> bool:
        pieces = (piece for line in self.lines for piece in (line.expected, line.actual) if piece)
        return any(symbol in piece.changed for piece in pieces for symbol in "·→↵")


def compare(expected: str, actual: str) -> Diff | None:
    """Set two texts side by side. Give None if they are the same."""
    if expected == actual:
        return None
    pairs = list(zip_longest(_lines_with_ends(expected), _lines_with_ends(actual)))
    # Trailing space is usually forgiven, so it is the difference only when there is no other.
    first = next((n for n, (a, b) in enumerate(pairs) if _trimmed(a) != _trimmed(b)), None)
    exact = first is None
    if first is None:
        first = next(n for n, (a, b) in enumerate(pairs) if a != b)
    start, stop = max(0, first - LINES_AROUND), min(len(pairs), first + LINES_AROUND + 1)
    lines = tuple(_diff_line(n + 1, *pairs[n], exact) for n in range(start, stop))
    return Diff(lines[first - start], lines, start, len(pairs) - stop)


def _lines_with_ends(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + ([last] if last else [])


def _trimmed(line: str | None) -> str:
    return (line or "").rstrip(" \t\r\n")


def _diff_line(number: int, expected: str | None, actual: str | None, exact: bool) -> DiffLine:
    left, right = expected or "", actual or ""
    if not exact:
        left, right = _trimmed(left), _trimmed(right)
    if left == right:
        same = Piece(_head(left.rstrip("\n"), 2 * COLUMNS_AROUND))
        return DiffLine(
            number, None if expected is None else same, None if actual is None else same, False
        )
    start = _shared(left, right)
    end = _shared(left[start:][::-1], right[start:][::-1])
    return DiffLine(
        number,
        None if expected is None else _piece(left, start, end),
        None if actual is None else _piece(right, start, end),
        True,
    )


def _shared(left: str, right: str) -> int:
    """Count the characters that the two start with in common."""
    differences = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differences, min(len(left), len(right)))


def _piece(line: str, start: int, end: int) -> Piece:
    stop = len(line) - end
    before = line[:start] if start <= COLUMNS_AROUND else "…" + line[start - COLUMNS_AROUND : start]
    changed = line[start:stop]
    if len(changed) > _MOST_CHANGED:  # the end may hold a difference of its own
        changed = f"{changed[: _MOST_CHANGED // 2]}…{changed[-_MOST_CHANGED // 2 :]}"
    changed = _visible(changed)
    return Piece(before, changed, _head(line[stop:].rstrip("\n"), COLUMNS_AROUND))


def _head(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def _visible(text: str) -> str:
    return "".join(map(_symbol, text))


def _symbol(character: str) -> str:
    if character == "\n":
        return "↵"
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if unicodedata.category(character)[0] in "CZ":
        return character.encode("unicode_escape").decode("ascii")
    return character


@dataclass(frozen=True)
class Section:
    title: str
    checks: tuple[CheckView, ...]  # those whose titles may be shown
    untitled: int
    untitled_passed: int


def check_sections(lab: Lab, checks: Iterable[CheckView]) -> list[Section]:
    parts, criteria = lab.settings.parts, lab.settings.criteria
    cells: dict[tuple[str, str], list[CheckView]] = {
        (part, criterion): [] for part in parts for criterion in criteria
    }
    for check in checks:
        cells.setdefault((check.part, check.criterion), []).append(check)
    sections = []
    for (part, criterion), members in cells.items():
        if not members:
            continue
        title = (criteria[criterion].title or criterion) if criterion in criteria else "Basics"
        if len(parts) > 1 and part in parts:
            title = f"{parts[part].title or part} · {title}"
        untitled = [check.verdict == "passed" for check in members if not check.titled]
        titled = tuple(check for check in members if check.titled)
        sections.append(Section(title, titled, len(untitled), sum(untitled)))
    return sections


def group_id(outcome: Outcome) -> str:
    """Give a short, stable id of the checks that fail and how. Empty if none does."""
    if outcome.error or not outcome.attempted:
        return ""
    faults = sorted(_fault(each) for each in outcome.checks if each.verdict in ("failed", "review"))
    if not faults:
        return ""
    # The letter keeps a spreadsheet from reading the id as a number.
    return "g" + hashlib.sha256(json.dumps(faults).encode()).hexdigest()[:_ID_DIGITS]


def _fault(result: CheckResult) -> tuple[str, str, str]:
    failure = result.failure
    if failure is None:
        return result.check.id, result.verdict, ""
    cause = ""
    if failure.kind == "build":
        cause = _PERSONAL.sub("_", failure.message.partition("\n")[0][:500])
    elif failure.kind == "exception" and (named := _EXCEPTION.search(failure.message)):
        cause = named[0]
    return result.check.id, failure.kind, cause
