"""What staff should know of a mark as they give it. A page asks first; the command line tells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from grader.core.errors import UsageError
from grader.core.model import Grade, Mark, figure
from grader.course.decisions import describe
from grader.course.wording import short_digest
from grader.kit.lab import Lab
from grader.reports.view import question_decided


@dataclass(frozen=True)
class Caution:
    student: str
    text: str  # goes on from the student's id


class Unconfirmed(UsageError):
    """Nothing was changed. Sent again with `token`, the same request is carried out."""

    def __init__(self, cautions: Sequence[Caution]) -> None:
        super().__init__("Nothing was changed.")
        self.cautions = cautions
        self.token = short_digest(list(cautions))


def cautions_for(
    lab: Lab, before: Grade, after: Grade, new: Sequence[Mark], newest_seen: int | None
) -> list[Caution]:
    """`newest_seen` is the number of the last mark that the giver's page showed."""
    texts = [text for mark in new for text in _clashes(before.marks, mark, newest_seen)]
    texts += (text for mark in new for text in _without_effect(after, mark))
    most = sum(part.points for part in lab.settings.parts.values())
    reached = after.score.provisional
    if reached > most and reached > before.score.provisional:
        texts.append(f"comes to {figure(reached)}, above the most that the lab can earn.")
    return [Caution(before.submission.id, text) for text in dict.fromkeys(texts)]


def essence(mark: Mark) -> Mark:
    """What a mark decides, apart from who gave it and when."""
    target = "" if mark.kind == "reviewed" else mark.target
    return replace(mark, id=0, author="", made_at=None, stale=False, target=target)


def _clashes(earlier: Sequence[Mark], mark: Mark, newest_seen: int | None) -> Iterator[str]:
    question = question_decided(mark)
    if question is not None:
        old = next((each for each in earlier[::-1] if question_decided(each) == question), None)
        if old and mark.kind != "reviewed" and not old.stale and essence(old) != essence(mark):
            is_unseen = newest_seen is not None and old.id > newest_seen
            if is_unseen or old.author != mark.author:
                yield f"had “{describe(old)}” from {old.author}. The new mark counts in its place."
        return
    for old in earlier:
        if essence(old) == essence(mark):
            yield f"already had the same as mark {old.id}, from {old.author}. Both count."
        elif newest_seen is not None and old.id > newest_seen and old.kind == mark.kind == "points":
            yield f"got “{describe(old)}” from {old.author} since you opened the page. Both count."


def _without_effect(after: Grade, mark: Mark) -> Iterator[str]:
    score = after.score
    ruling = next((each for each in after.marks[::-1] if each.kind == "lateness"), None)
    was_not_run = not after.outcome.sources and score.status in ("graded", "not-attempted")
    moves_points = mark.kind in ("points", "override", "criterion", "score")
    if mark.kind == "extension" and ruling and ruling.until is None and ruling.points:
        yield f"stays {describe(ruling)} by mark {ruling.id}. Undo that for an extension to count."
    elif moves_points and score.excused:
        yield "is excused, so points change nothing."
    elif mark.kind in ("override", "criterion") and score.set_by_staff is not None:
        yield "has a score set by staff, which this does not change."
    elif mark.kind == "points" and score.status == "missing":
        yield "has handed in nothing, so points count only once there is work or a set score."
    elif mark.kind == "reviewed" and score.set_by_staff is None and was_not_run:
        yield f"gets {figure(score.provisional)} for work of which no code was run."
