"""A comparison as the portal shows it while students' names are hidden."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from grader.core.model import Source, Submission
from grader.course.anonymity import Names
from grader.course.store import Gradebook
from grader.kit.lab import Lab
from grader.reports.comparison import Comparison, Decisions, Party, ids_of


def as_shown(book: Gradebook, lab: Lab, found: Comparison) -> tuple[Comparison, Decisions]:
    """Parties and evidence keep their places."""
    names, decisions = Names(book, lab), book.similarity.decisions(lab.id)
    if not names.hidden:
        return found, decisions
    students = {each.submission.id: each.submission for each in book.students.entries(lab.id)}

    def mask_for(*ids: str) -> Callable[[str], str]:
        masks = [names.mask_for(students.get(each, Submission(each))) for each in ids]

        def mask(text: str) -> str:
            for each in masks:
                text = each(text)
            return text

        return mask

    def alias(party: Party) -> Party:
        if party.outside and not party.work:  # the reference
            return party
        name = "From outside the class" * party.outside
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
