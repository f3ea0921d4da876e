"""This module gathers all that a reader may see of one grade, and how its score adds up.

Every output for students is drawn from a view alone. Extra credit is kept apart from what a lab is
out of: unreached, it is an offer and no loss.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypedDict

from grader.core.model import (
    BUILD_CHECK,
    Finding,
    FindingScore,
    Grade,
    Mark,
    PartScore,
    Proposal,
    Score,
    Source,
    Status,
    Tally,
    figure,
)
from grader.core.registry import language_packages
from grader.core.text import clip, plural, printable
from grader.kit.lab import Lab
from grader.kit.scoring import mend_in_force
from grader.languages import language
from grader.reports.patch import Patch, patches
from grader.reports.problems import CheckView, Problem, find_problems, view_check

STATUSES = {
    "error": "Grader error",
    "needs-review": "Needs review",
    "queued": "In the queue",
    "missing": "Missing",
    "not-attempted": "Not attempted",
    "excused": "Excused",
    "graded": "Graded",
}
_EXPLANATIONS = {
    "error": "The grader had a problem of its own. That is not your fault and costs you nothing. "
    "Please tell the course staff.",
    "needs-review": "The grader cannot settle this work by itself, "
    "so it gets a score only once a member of staff has looked at it.",
    "queued": "Your work is stored, and is waiting to be graded.",
    "missing": "No work was found under your name. If you did hand it in, tell the course staff.",
    "not-attempted": "The file is empty, or still holds only the starter code. "
    "If you wrote more, check that you saved it and that this is the right file.",
    "excused": "You are excused from this lab, so it has no score.",
    "graded": "",
}
# The comment on an extension or an excuse may give a private reason, so it stays with staff.
_FEEDBACK_MARKS = ("points", "comment", "override", "criterion", "score")
_MOST_COLUMNS = 400
_MOST_PATCH_ROWS = 100


@dataclass(frozen=True)
class StyleSpot:
    file: str
    line: int
    message: str
    remedy: str
    lost: str
    written: str = ""  # the student's lines, and the same lines put right
    mended: str = ""


@dataclass(frozen=True)
class StyleFault:
    """This is one rule, and every place that breaks it."""

    criterion: str
    rule: str
    lost: str
    spots: tuple[StyleSpot, ...]

    @property
    def other_places(self) -> list[tuple[str, int]]:
        """Give each file and line after the first spot's, once."""
        return list(dict.fromkeys((spot.file, spot.line) for spot in self.spots))[1:]


@dataclass(frozen=True)
class Comment:
    text: str
    points: str
    file: str
    line: int
    stale: bool


@dataclass(frozen=True)
class MendView:
    """This is what staff changed in the code before it was graded."""

    patches: Sequence[Patch]
    text: str  # what it means for the score
    comment: str


@dataclass(frozen=True)
class Suggestion:
    """This holds the edits that make a student's code build, as their own check shows them."""

    heading: str
    summary: str
    patches: Sequence[Patch]


@dataclass(frozen=True)
class View:
    lab_title: str
    course: str
    student_id: str
    name: str
    language: str
    status: Status
    category: str  # a key of STATUSES: the status, or "excused"
    explanation: str
    total: str  # blank where there is no grade, and then so is every other figure
    extra_credit: str  # what a public-only score has earned beside its total
    out_of: str  # with `public_only`, the points decided so far
    public_only: bool
    undecided: str  # blank if nothing is
    undecided_text: str
    sum_lines: tuple[SumLine, ...]
    rounded: bool
    checks: tuple[CheckView, ...]
    problems: tuple[Problem, ...]  # the first is the one to fix first
    offers: tuple[Offer, ...]
    style_faults: tuple[StyleFault, ...]  # costliest first
    comments: tuple[Comment, ...]
    notes: tuple[str, ...]
    sources: tuple[Source, ...]
    mend: MendView | None
    suggestion: Suggestion | None
    is_unbuilt: bool
    has_deduction: bool  # for anything but a failed check or a style fault

    @property
    def label(self) -> str:
        if self.category == "graded" and not self.total:
            return "Does not build" if self.is_unbuilt else "No score yet"
        return STATUSES[self.category]

    @property
    def plus_extra(self) -> str:
        """What follows a total that has extra credit beside it."""
        return f", plus {self.extra_credit} of extra credit" if self.extra_credit else ""

    @property
    def tone(self) -> str:
        """Give the class of the label's badge. Work that has no score yet has not earned green."""
        if self.category == "graded" and not self.total:
            return "error" if self.is_unbuilt else "missing"
        return self.category

    @property
    def has_tests(self) -> bool:
        """Say whether more was checked than that the code builds."""
        return len(self.checks) > 1

    @property
    def counted(self) -> int:
        """Count the checks to pass, leaving out extra credit that is only on offer."""
        return sum(not check.on_offer for check in self.checks)

    @property
    def passed(self) -> int:
        return sum(check.verdict == "passed" for check in self.checks)


def student_view(lab: Lab, grade: Grade) -> View:
    return _view(lab, grade, staff=False)


def staff_view(lab: Lab, grade: Grade) -> View:
    """Give the view with nothing withheld. Its `total` may be the provisional score."""
    return _view(lab, grade, staff=True)


def category_of(score: Score) -> str:
    if score.excused:
        return "excused"
    if score.waiting:
        return "queued"
    return score.status


def question_decided(mark: Mark) -> tuple[str, str] | None:
    """Name what a mark decides.

    Of two marks that decide one thing, the later counts. None for those that add up.
    """
    if mark.kind in ("points", "comment"):
        return None
    return mark.kind, mark.target if mark.kind in ("override", "criterion") else ""


def replaced_marks(marks: Sequence[Mark]) -> dict[int, Mark]:
    """Map the number of each mark that no longer counts to the later mark that replaced it."""
    latest = {question_decided(each): each for each in marks}
    if mend := mend_in_force(marks):  # a later one may be of other work
        latest[question_decided(mend)] = mend
    rivals = ((each, latest[question_decided(each)]) for each in marks if question_decided(each))
    return {each.id: last for each, last in rivals if each is not last}


def stale_marks(marks: Sequence[Mark]) -> int:
    """Count the marks in force that were given to earlier work."""
    replaced = replaced_marks(marks)
    return sum(each.stale and each.id not in replaced for each in marks)


def has_provisional(grade: Grade) -> bool:
    """Tell whether code ran and was judged, so that the points so far mean something."""
    score = grade.score
    if score.excused:
        return False
    if score.set_by_staff is not None:
        return True
    return score.status not in ("missing", "error") and bool(score.checks)


def _view(lab: Lab, grade: Grade, *, staff: bool) -> View:
    score, outcome = grade.score, grade.outcome
    figures = score.total is not None or (staff and has_provisional(grade))
    is_unscored = score.public_only and score.status == "graded" and not decided_so_far(score)
    figures = figures and not is_unscored
    sources = {source.name: source.text.split("\n") for source in outcome.sources}
    scores = score.checks if outcome.attempted else ()
    offered = {part.id for part in score.parts if part.on_offer}
    checks = tuple(
        view_check(
            lab, c, sources, staff=staff, figures=figures, offered=c.result.check.part in offered
        )
        for c in scores
    )
    problems = find_problems(lab, scores, checks, figures=figures)
    # Set against the few points that are decided so far, extra credit would read as a mistake.
    summed = without_extra_credit(score) if score.public_only else score
    sum_lines = add_up(summed) if figures and (scores or score.provisional) else ()
    extra = score.provisional - summed.provisional
    category = category_of(score)
    review = outcome.review if category == "needs-review" else ""
    return View(
        lab_title=lab.title,
        course=lab.course,
        student_id=grade.submission.id,
        name=grade.submission.name,
        language=_language_title(outcome.language),
        status=score.status,
        category=category,
        explanation=f"{_EXPLANATIONS[category]} {review or _what_was_tried(score)}".strip(),
        total=figure(summed.provisional) if figures else "",
        extra_credit=figure(extra) if figures and extra else "",
        out_of=figure(decided_so_far(score) if score.public_only and scores else score.out_of),
        public_only=score.public_only,
        undecided=figure(score.undecided) if score.undecided and scores else "",
        undecided_text=undecided_text(score) if score.undecided and scores else "",
        sum_lines=sum_lines,
        rounded=rounding_shows(summed, sum_lines),
        checks=checks,
        problems=tuple(each for each in problems if not each.check.on_offer),
        offers=offers_of(score, problems) if scores else (),
        style_faults=_style_faults(score, outcome.sources, figures) if outcome.attempted else (),
        comments=() if score.public_only else tuple(_comments(grade)),
        notes=_notes(grade, figures),
        sources=outcome.sources,
        mend=_mend(grade, figures),
        suggestion=_suggestion(grade),
        is_unbuilt=is_unbuilt(score),
        has_deduction=_has_deduction(grade),
    )


def is_unbuilt(score: Score) -> bool:
    return any(e.result.check.id == BUILD_CHECK and e.verdict == "failed" for e in score.checks[:1])


def _has_deduction(grade: Grade) -> bool:
    score = grade.score
    by_hand = [tally for part in score.parts for tally in part.criteria if tally.by_hand]
    return bool(
        any(mark.kind == "points" and mark.points < 0 for mark in grade.marks)
        or (score.set_by_staff is not None and score.set_by_staff < score.correctness + score.style)
        or (not score.public_only and any(tally.earned < tally.possible for tally in by_hand))
        or any(each.earned < each.possible and each.verdict == "passed" for each in score.checks)
        or score.unmended is not None
        or score.late_penalty
    )


def _mend(grade: Grade, figures: bool) -> MendView | None:
    mark, score = mend_in_force(grade.marks), grade.score
    if mark is None or mark.mend is None or score.unmended is None:
        return None
    text = "Staff made this change to your code, and the checks were run on the result."
    if figures and score.set_by_staff is None:
        gain = score.correctness + score.style - score.mend_cost - score.unmended
        cost = points_text(figure(score.mend_cost)) if score.mend_cost > 0 else "nothing"
        if gain:
            text += f" It cost {cost}. Without it, your code earns {figure(score.unmended)}."
        else:
            text += " Your score is what it would be without it."
    return MendView(patches(mark.mend.changes), text, mark.comment)


def _suggestion(grade: Grade) -> Suggestion | None:
    """Give the edit that makes the code build.

    Only a student's own check has one: `before_release` leaves the proposal out.
    """
    proposal = grade.outcome.proposal
    if proposal is None or not grade.score.public_only:
        return None
    heading = "This edit makes your code build"
    if not is_unbuilt(grade.score):
        heading = "This edit may put that right"
    return Suggestion(heading, summary_of(proposal), patches(proposal.changes))


def summary_of(proposal: Proposal) -> str:
    sentences = [
        f"{edit} ({count} times)." if count > 1 else f"{edit}."
        for edit, count in Counter(proposal.edits).items()
    ]
    return " ".join(sentences)


def _what_was_tried(score: Score) -> str:
    """Say that no test was run, if none was.

    Without public tests, a clean result says little, and must not read as more.
    """
    if not score.public_only or score.status != "graded" or len(score.checks) != 1:
        return ""
    tried = "builds, and for its style" if score.style_possible else "builds"
    return (
        "This lab's tests are all hidden, so no test was run. Your code was only checked for "
        f"whether it {tried}."
    )


def _language_title(language_id: str) -> str:
    """Give a language's title.

    A stored run may be in no language, or in one that is no longer registered.
    """
    return language(language_id).title if language_id in language_packages() else language_id


def _style_faults(score: Score, sources: Sequence[Source], figures: bool) -> tuple[StyleFault, ...]:
    titles = {tally.id: tally.title for tally in score.style_criteria}
    by_rule: dict[tuple[str, str], list[FindingScore]] = {}
    for each in score.findings:
        rule = each.finding.code or each.finding.rule.replace("_", " ")
        by_rule.setdefault((each.finding.criterion, rule), []).append(each)
    losses = {
        key: sum((each.lost for each in found), Fraction(0)) for key, found in by_rule.items()
    }
    return tuple(
        StyleFault(
            titles.get(criterion, criterion.capitalize()),
            rule,
            _loss(losses[criterion, rule], figures),
            _spots(by_rule[criterion, rule], sources, figures),
        )
        for criterion, rule in sorted(by_rule, key=lambda key: -losses[key])
    )


def _spots(
    found: Sequence[FindingScore], sources: Sequence[Source], figures: bool
) -> tuple[StyleSpot, ...]:
    return tuple(
        StyleSpot(
            each.finding.file,
            each.finding.line,
            each.finding.message,
            each.finding.remedy,
            _loss(each.lost, figures),
            *beside(each.finding, sources),
        )
        for each in found
    )


def _loss(points: Fraction, figures: bool) -> str:
    shown = figure(points) if figures else "0"
    return "" if shown == "0" else shown


def _comments(grade: Grade) -> Iterator[Comment]:
    only_file = grade.outcome.sources[0].name if len(grade.outcome.sources) == 1 else ""
    for mark in grade.marks:
        if mark.comment and mark.kind in _FEEDBACK_MARKS:
            counts = mark.kind == "points" and mark.points and grade.score.total is not None
            file = mark.file or (only_file if mark.line else "")
            points = signed(mark.points) if counts else ""
            yield Comment(mark.comment, points, file, mark.line, mark.stale)


def _notes(grade: Grade, figures: bool) -> tuple[str, ...]:
    notes = [*grade.submission.notes, *grade.outcome.notes]
    lateness = grade.score.lateness
    in_the_sum = figures and grade.score.late_penalty
    if lateness.note and not lateness.unknown and not in_the_sum:
        notes.append(lateness.note)
    return tuple(dict.fromkeys(notes))


@dataclass(frozen=True)
class SumLine:
    title: str
    earned: str
    possible: str = ""  # blank for an adjustment
    note: str = ""
    details: tuple[SumLine, ...] = ()

    @property
    def full(self) -> bool:
        return self.earned == self.possible


def add_up(score: Score) -> tuple[SumLine, ...]:
    """List the lines of the sum. Those that are out of something add up to what the lab is."""
    required = without_extra_credit(score)
    lines = [_part(score, part) for part in required.parts]
    if required.style_criteria and required.style_possible:
        unreached = len(score.parts) > 1 and not all(part.reached for part in required.parts)
        note = "counts for the parts reached" if unreached else ""
        details = tuple(map(_tally, required.style_criteria))
        style, possible = figure(required.style), figure(required.style_possible)
        lines.append(SumLine("Style", style, possible, note, details))
    return (*lines, *_extra_credit_lines(score), *_changes(score))


def without_extra_credit(score: Score) -> Score:
    """Give the score of the required parts alone. Its total leaves out any marks by staff."""
    parts = tuple(part for part in score.parts if not part.extra_credit)
    if len(parts) == len(score.parts):
        return score
    style_possible = sum((_style_possible(part) for part in parts if part.reached), Fraction(0))
    share = style_possible / score.style_possible if score.style_possible else Fraction(0)
    correctness = sum((part.correctness for part in parts), Fraction(0))
    earned = correctness + score.style * share
    return replace(
        score,
        parts=parts,
        correctness=correctness,
        style=score.style * share,
        style_possible=style_possible,
        style_criteria=tuple(
            replace(each, earned=each.earned * share, possible=each.possible * share)
            for each in score.style_criteria
        ),
        late_penalty=earned * score.lateness.share,
        provisional=earned * (1 - score.lateness.share),
    )


def _style_possible(part: PartScore) -> Fraction:
    return part.points - sum(tally.possible for tally in part.criteria)


def _extra_credit_lines(score: Score) -> Iterator[SumLine]:
    for part in score.parts:
        if not part.extra_credit:
            continue
        note = f"extra credit, up to {figure(part.points)}"
        if part.on_offer:
            yield SumLine(part.title, "0", "0", note)
            continue
        details = _part(score, part).details
        if part.reached and _style_possible(part):
            details += (SumLine("Style", figure(part.style), figure(_style_possible(part))),)
        yield SumLine(part.title, signed(part.correctness + part.style), "", note, details)


def rounding_shows(score: Score, lines: tuple[SumLine, ...]) -> bool:
    """Tell whether a reader who adds the rounded lines gets another figure than the one shown."""

    def differs(whole: str, pieces: tuple[SumLine, ...]) -> bool:
        return bool(pieces) and sum(Fraction(each.earned) for each in pieces) != Fraction(whole)

    counted = lines if score.set_by_staff is None else tuple(_changes(score))
    return differs(figure(score.provisional), counted) or any(
        differs(line.earned, line.details) for line in lines
    )


def _part(score: Score, part: PartScore) -> SumLine:
    possible = [_decided(score, part, tally) for tally in part.criteria]
    details = []
    for tally, decided in zip(part.criteria, possible, strict=True):
        note = "marked by hand" if tally.by_hand else ""
        if decided < tally.possible and not tally.by_hand:
            note = "hidden tests decide the rest" if decided else "hidden tests decide this"
        details.append(SumLine(tally.title, figure(tally.earned), figure(decided), note))
    several = len(score.parts) > 1
    notes = ["correctness"] if several else []
    if several and not part.reached and not score.public_only:
        notes.append("not reached")
    if score.public_only and details and not any(possible):
        notes.append("not checked yet")
        details = []
    return SumLine(
        part.title if several else "Correctness",
        figure(part.correctness),
        figure(sum(possible, Fraction(0))),
        ", ".join(notes),
        tuple(details),
    )


def _decided(score: Score, part: PartScore, tally: Tally) -> Fraction:
    if not score.public_only:
        return tally.possible
    cell = part.id, tally.id
    worth = (
        each.possible
        for each in score.checks
        if (each.result.check.part, each.result.check.criterion) == cell
    )
    return max(tally.earned, sum(worth, Fraction(0)))


def _tally(tally: Tally) -> SumLine:
    return SumLine(tally.title, figure(tally.earned), figure(tally.possible))


def _changes(score: Score) -> Iterator[SumLine]:
    earned = score.correctness + score.style
    if score.set_by_staff is not None:
        earned = score.set_by_staff
        yield SumLine("Score set by staff", figure(earned), note="in place of the lines above")
    elif score.unmended is not None:
        earned -= score.mend_cost
        note = "a mend never lowers a score" if earned == score.unmended else ""
        yield SumLine("Mend by staff", signed(-score.mend_cost), note=note)
    if score.adjustment:
        yield SumLine("Staff adjustment", signed(score.adjustment))
    if earned + score.adjustment < 0:
        yield SumLine("A score stops at zero", signed(-earned - score.adjustment))
    if score.late_penalty:
        late = score.lateness.note or f"{plural(score.lateness.days, 'day')} late"
        yield SumLine("Late penalty", signed(-score.late_penalty), note=late)


def points_text(shown: str) -> str:
    unit = "point" if shown.lstrip("+-") == "1" else "points"
    return f"{shown} {unit}"


def signed(points: Fraction) -> str:
    return f"+{figure(points)}" if points > 0 else figure(points)


@dataclass(frozen=True)
class Offer:
    title: str
    points: str
    first_step: Problem | None  # for a student who has tried it, and wonders why it earns nothing

    @property
    def text(self) -> str:
        return f"“{self.title}” is optional, and can add up to {points_text(self.points)}."


def offers_of(score: Score, problems: Sequence[Problem]) -> tuple[Offer, ...]:
    return tuple(
        Offer(
            part.title,
            figure(part.points),
            next((p for p in problems if p.check.on_offer and p.check.part == part.id), None),
        )
        for part in score.parts
        if part.on_offer
    )


def decided_so_far(score: Score) -> Fraction:
    """Give how many of the points that the lab is out of a public-only score has settled."""
    return score.out_of - sum(_to_come(score))


def undecided_text(score: Score) -> str:
    """Say who decides the remaining points.

    With `decided_so_far`, its figures add up to what the lab is out of, plus the extra.
    """
    by_hand = any(tally.by_hand for part in score.parts for tally in part.criteria)
    deciders = "Hidden tests and staff" if by_hand else "Hidden tests"
    correctness, style = _to_come(score)
    amount = "another" if decided_so_far(score) else "all"
    text = f"{deciders} decide {amount} {points_text(figure(correctness))}."
    if style and len(score.parts) > 1:
        text += f" Reaching the other parts adds up to {figure(style)} more for style."
    if extra := sum(part.points for part in score.parts if part.extra_credit):
        text += f" That makes {figure(score.out_of)}, plus {figure(extra)} of extra credit."
    return text


def _to_come(score: Score) -> tuple[Fraction, Fraction]:
    """Give the required parts' correctness that is undecided, and their style that is unreached."""
    required = {part.id: part for part in score.parts if not part.extra_credit}
    correctness = style = Fraction(0)
    for part in required.values():
        correctness += sum(tally.possible for tally in part.criteria)
        style += 0 if part.reached else _style_possible(part)
    settled = sum(each.possible for each in score.checks if each.result.check.part in required)
    return correctness - settled, style


def beside(finding: Finding, sources: Sequence[Source]) -> tuple[str, str]:
    """Give a student's lines, and the same lines put right.

    Both are empty where the fault has no one fix.
    """
    if not finding.mended:
        return "", ""
    lines = next((each.text for each in sources if each.name == finding.file), "").split("\n")
    written, mended = [], []
    last = finding.mended[0][0] - 1
    for number, text in finding.mended:
        if number > last + 1:
            written.append("⋮")
            mended.append("⋮")
        written += map(_visible, lines[number - 1 : number])
        mended += map(_visible, text.split("\n"))
        last = number
    return "\n".join(written), "\n".join(mended)


def _visible(line: str) -> str:
    """Make tabs and outer spaces visible, since most of these findings are about them."""
    dotted = re.sub(
        r"^[ \t]+|[ \t]+$", lambda run: run[0].replace(" ", "·"), clip(line, _MOST_COLUMNS)
    )
    return printable(dotted.replace("\t", "→"))


class ProposalRow(TypedDict):
    """This is a mend that waits for staff, with the score as it is and as it would be."""

    summary: str
    before: str
    after: str
    patches: list[Patch]


def proposal_row(grade: Grade) -> ProposalRow | None:
    proposal, score = grade.outcome.proposal, grade.score
    if proposal is None or score.proposed is None:
        return None
    return ProposalRow(
        summary=summary_of(proposal),
        before=figure(score.total) or f"{figure(score.provisional)} provisional",
        after=figure(score.proposed) + ("" if score.proposed_is_final else " provisional"),
        patches=patches(proposal.changes, _MOST_PATCH_ROWS),
    )
