"""Checks as a reader may see them, and their failures gathered by cause."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from grader.core.model import BUILD_CHECK, Check, CheckScore, FailureKind, Reveal, Verdict, figure
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.reports.diff import DiffLine
from grader.reports.evidence import Evidence, SourceLines, evidence_of

HIDDEN_TITLE = "A hidden check"
_MOST_GIST = 200
_NO_ANSWER = ("None", "null", "")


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
        """What to say of a check that did not pass, where there is nothing to show."""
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
    """One cause: the check that shows it best, and the others that it fails or blocks."""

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
    """A case's title may be no more than its file's name."""

    def quoted(text: str, most: int) -> str:
        text = text.strip().replace("\n", " ↵ ").replace("`", "'")
        return f"`{text[:most]}{'…' * (len(text) > most)}`" if text else "nothing"

    actual, expected = (
        quoted(piece.before[-20:] + piece.changed + piece.after, 50) if piece else "nothing"
        for piece in (line.actual, line.expected)
    )
    given = found.call.rpartition("\n")[2] or found.input
    start = f"With {quoted(given, 40)}, the" if given else "The"
    return f"{start} output has {actual} where {expected} is expected"


def gist(title: str, kind: FailureKind, message: str) -> str:
    """The trouble in one line. A wrong answer is best told by its check, the rest by its cause."""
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
    """Each cause once, with the one to fix first in front."""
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
    """Drawn from the view alone, so that the grouping gives away no more than the view does."""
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
    """Finds the check whose failure kept a blocked one from running."""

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
