"""This module names students for the staff's pages: by aliases, while names are hidden.

It guards against bias, not against a TA who wants to know: any of them can show the names again.
"""

from __future__ import annotations

import hmac
import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any

from grader.core.errors import UsageError
from grader.core.model import Grade, ScoreChange, Source
from grader.course.store import Gradebook
from grader.course.store.portal import Question
from grader.reports.overview import ClassRow
from grader.reports.patch import steps
from grader.reports.similarity import Comparison, Decisions, Party, ids_of
from grader.reports.view import ProposalRow

_PREFIX = "anon-"
_MASK = "▒▒▒"
_SHORTEST = 3  # anything shorter is more often a variable than a name
# Where a student's own words may stand in a grade. The rest is the kit's or the grader's.
_OWN_WORDS = {"text", "notes", "problem", "review", "reasons", "message", "printed", "actual"}
_OWN_WORDS |= {"log", "staff_detail", "comment", "error", "remedy"}
_OWN_WORDS |= {"path", "before", "after", "edits"}  # of a mend


class Names:
    def __init__(self, book: Gradebook, lab_id: str) -> None:
        self._book, self._lab_id = book, lab_id
        self._salt, self.hidden = book.desks.aliases(lab_id)

    @cached_property
    def _keys(self) -> dict[str, int]:
        ids = self._book.enrolments.ids(self._lab_id, set_aside_too=True)
        present = self._book.enrolments.ids(self._lab_id)
        return {student_id: key for key, student_id in [*ids.items(), *present.items()]}

    def shown(self, student_id: str) -> str:
        return self._alias(student_id) if self.hidden else student_id

    def real(self, shown: str) -> str:
        """Give the id behind an alias, also of a page that was drawn before names were shown."""
        if not self._salt or not shown.startswith(_PREFIX):
            return shown
        return next((each for each in self._keys if self._alias(each) == shown), shown)

    def rows(self, rows: Iterable[ClassRow]) -> list[ClassRow]:
        """Put rows in the order of the ids shown, so that a place in the list tells nothing."""
        rows = list(rows)
        if not self.hidden:
            return sorted(rows, key=lambda row: row["id"])
        for row in rows:
            mask = _mask([row["id"]], row["name"])
            row["example"] = {key: mask(text) for key, text in row["example"].items()}
            if row["proposal"]:
                _mask_proposal(row["proposal"], mask)
            row["id"], row["name"], row["note"] = self.shown(row["id"]), "", mask(row["note"])
        return sorted(rows, key=lambda row: row["id"])

    def changes(self, changes: Iterable[ScoreChange]) -> list[ScoreChange]:
        if not self.hidden:
            return list(changes)
        masked = []
        for each in changes:
            mask = _mask([each.student], each.name)
            causes, marks = tuple(map(mask, each.causes)), mask(each.marks)
            masked.append(
                replace(each, student=self.shown(each.student), name="", causes=causes, marks=marks)
            )
        return masked

    def question(self, question: Question) -> Question:
        mask = self.mask_for(question.student_id)
        return replace(
            question,
            student_id=self.shown(question.student_id),
            subject=mask(question.subject),
            text=mask(question.text),
            answer=mask(question.answer),
        )

    def grade(self, grade: Grade) -> Grade:
        if not self.hidden:
            return grade
        masked: Grade = _masked(grade, self.mask_for(grade.submission.id))
        team = "their team" if grade.submission.group else ""
        who = replace(masked.submission, id=self.shown(grade.submission.id), name="", group=team)
        marks = tuple(replace(each, team=team) if each.team else each for each in masked.marks)
        return replace(masked, submission=who, marks=marks)

    def mask_for(self, student_id: str) -> Callable[[str], str]:
        """Give a function that blots out a student's ids and name, as in a file's header."""
        if not self.hidden:
            return str
        if student_id not in self._keys:
            return _mask([student_id], "")
        student = self._book.students.get(self._keys[student_id])
        return _mask([student_id, student.id, *(e.text for e in student.identifiers)], student.name)

    def unmasked(self, student_id: str, own: str, edited: str) -> str:
        """Put a student's name back into code that staff have edited with it blotted out."""
        lines, typed = own.split("\n"), edited.split("\n")
        masked = self.mask_for(student_id)(own).split("\n")
        for kind, start, stop, typed_start, typed_stop in steps(masked, typed):
            if kind == "equal":
                typed[typed_start:typed_stop] = lines[start:stop]
        restored = "\n".join(typed)
        if restored.count(_MASK) > own.count(_MASK):
            raise UsageError("You have edited a line with a hidden name. Show names to mend it.")
        return restored

    def _alias(self, student_id: str) -> str:
        digest = hmac.new(self._salt.encode(), student_id.encode(), "sha256").hexdigest()
        return _PREFIX + digest[:10]


def comparison_as_shown(
    names: Names, found: Comparison, decisions: Decisions
) -> tuple[Comparison, Decisions]:
    """Hide the names in a comparison. Parties and evidence keep their places."""
    if not names.hidden:
        return found, decisions

    def mask_for(*ids: str) -> Callable[[str], str]:
        masks = [names.mask_for(each) for each in ids]

        def mask(text: str) -> str:
            for each in masks:
                text = each(text)
            return text

        return mask

    def alias(party: Party) -> Party:
        if party.outside and not party.work:  # the reference
            return party
        name = "From outside the class" if party.outside else ""
        return replace(party, ids=tuple(map(names.shown, party.ids)), name=name)

    parties = tuple(map(alias, found.parties))
    shown, masked_decisions = [], {}
    partners: dict[int, list[str]] = {}  # a copy may still bear its author's name
    for evidence in found.shown:
        a, b = evidence.pair[:2]
        ids = [*found.parties[a].ids, *found.parties[b].ids]
        mask = mask_for(*ids)
        for place in (a, b):
            partners.setdefault(place, []).extend(ids)
        shown.append(replace(evidence, reasons=tuple(map(mask, evidence.reasons))))
        if history := decisions.get(ids_of(found.parties[a], found.parties[b])):
            masked = [replace(each, note=mask(each.note)) for each in history]
            masked_decisions[ids_of(parties[a], parties[b])] = masked
    masks = {place: mask_for(*dict.fromkeys(ids)) for place, ids in partners.items()}
    hidden = replace(
        found,
        parties=parties,
        shown=tuple(shown),
        sources={
            place: tuple(Source(masks[place](s.name), masks[place](s.text)) for s in sources)
            for place, sources in found.sources.items()
        },
        left_out=tuple((names.shown(who), mask_for(who)(why)) for who, why in found.left_out),
        too_short=tuple(sorted(map(names.shown, found.too_short))),
        unparsed=tuple(sorted(map(names.shown, found.unparsed))),
    )
    return hidden, masked_decisions


def _mask(ids: Iterable[str], name: str) -> Callable[[str], str]:
    parts = re.findall(r"[^\W\d_]+", name)
    words = [each for each in (*ids, *parts) if len(each) >= _SHORTEST]
    # Short words of a name, such as Li, count only as they are written there.
    spellings = [f"(?i:{re.escape(each)})" for each in sorted(words, key=len, reverse=True)]
    spellings += [each for each in parts if len(each) > 1]
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(spellings) or '(?!)'})(?![^\W_])")
    return lambda text: pattern.sub(_MASK, text)


def _mask_proposal(proposal: ProposalRow, mask: Callable[[str], str]) -> None:
    proposal["summary"] = mask(proposal["summary"])
    for patch in proposal["patches"]:
        patch["name"] = mask(patch["name"])
        for row in patch["rows"]:
            whole = row["start"] + row["changed"] + row["end"]
            if mask(whole) != whole:
                row["start"], row["changed"], row["end"] = mask(whole), "", ""


def _masked(value: Any, mask: Callable[[str], str], name: str = "") -> Any:
    if isinstance(value, str):
        return mask(value) if name in _OWN_WORDS else value
    if isinstance(value, tuple):
        return tuple(_masked(each, mask, name) for each in value)
    if is_dataclass(value) and not isinstance(value, type):
        own = {e.name: _masked(getattr(value, e.name), mask, e.name) for e in fields(value)}
        return replace(value, **own)
    return value
