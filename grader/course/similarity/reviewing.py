"""This module runs a comparison, decides on its pairs, and keeps its files up to date."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.text import fold, nearest, plural
from grader.course.outputs.lab import draw
from grader.course.similarity.decisions import decisions_on, keep_evidence, with_kept_pairs
from grader.course.store import Gradebook
from grader.course.values.notices import Notice, Refused, Remedy, quoted, some_of
from grader.kit.lab import Lab
from grader.reports.pages import SIMILARITY_FOLDER
from grader.reports.similarity import (
    DISMISSED,
    KEPT,
    REOPENED,
    Comparison,
    Decisions,
    PairDecision,
    Party,
    decided_pairs,
    ids_of,
    join,
    works_of,
    write_files,
)

MOST_SHOWN = 100  # flagged pairs that get a page, unless more are asked for
LONGEST_NOTE = 5000
_MOST_AT_ONCE = 100  # students in one decision
_GROUPS_TOLD = 10
_running = threading.Lock()


def run(
    book: Gradebook, lab: Lab, also: Sequence[Path], most_shown: int = MOST_SHOWN
) -> Comparison:
    from grader.course.similarity.comparing import compare  # NumPy is slow to load

    comparison = compare(book, lab, also, most_shown)
    is_first = not (book.lab_dir(lab.id) / SIMILARITY_FOLDER / "index.html").exists()
    with book.drawing(lab.id):
        earlier = book.similarity.last(lab.id)
        with book.transaction():
            for each in filter(None, [earlier, comparison]):
                keep_evidence(book, lab.id, each)
            book.similarity.keep(lab.id, comparison)
        write_files(lab, *with_kept_pairs(book, lab.id, comparison), book.lab_dir(lab.id))
    if is_first:
        draw(book, lab.id)  # the class page gains its link
    return comparison


def run_again(book: Gradebook, lab: Lab) -> None:
    """Compare with the sources of the last run, and as many pages."""
    if not _running.acquire(blocking=False):
        raise UsageError("A comparison is under way. Open this page again in a moment.")
    try:
        last = book.similarity.last(lab.id)
        also = [Path(each) for each in last.also] if last else []
        if gone := [each.name for each in also if not each.exists()]:
            raise UsageError(
                f"The last comparison took in {some_of(gone)}, which is no longer there. Put it "
                "back, or have the server's owner compare without it on the command line."
            )
        run(book, lab, also, last.most_shown if last else MOST_SHOWN)
    finally:
        _running.release()


def decide(
    book: Gradebook,
    lab: Lab,
    ids: Sequence[str],
    verdict: str,
    note: str,
    author: str,
    seen: str | None = None,
) -> int:
    """Decide on each pair among `ids`, and count them. `seen` is `state_of` a pair's page."""
    if verdict not in (DISMISSED, KEPT, REOPENED):
        raise UsageError("Choose whether to keep the pair or to dismiss it.")
    if len(note) > LONGEST_NOTE:
        raise UsageError(f"A note may have {LONGEST_NOTE:,} characters. Shorten it.")
    if not 2 <= len(ids) <= _MOST_AT_ONCE:
        raise UsageError(f"Name the two ids of a pair, or up to {_MOST_AT_ONCE} of a group.")
    with book.drawing(lab.id):
        last = book.similarity.last(lab.id)
        if last is None:
            raise Refused(Notice("Nothing has been compared yet.", Remedy.COMPARE, lab.id))
        comparison, decisions = with_kept_pairs(book, lab.id, last)
        pairs = _pairs_among(comparison, ids)
        if seen is not None:
            _insist_on_state(pairs[0], decisions, seen)
        with book.transaction():
            for a, b in pairs:
                decision = PairDecision(works_of(a, b), verdict, note.strip(), author, "")
                book.similarity.decide(lab.id, (a, b), decision)
            keep_evidence(book, lab.id, last)
        shown = with_kept_pairs(book, lab.id, last)
        write_files(lab, *shown, book.lab_dir(lab.id), {ids_of(*pair) for pair in pairs})
    return len(pairs)


def state_of(a: Party, b: Party, history: Sequence[PairDecision]) -> str:
    """Sum up what a pair's page shows, so that no decision is made from a stale one."""
    return f"{len(history)} {works_of(a, b)}"


def _pairs_among(comparison: Comparison, ids: Sequence[str]) -> list[tuple[Party, Party]]:
    parties = comparison.parties
    named = {place for each in ids for place in _places(parties, each)}
    compared = {pair[:2] for pair in comparison.pairs}
    pairs = [
        (parties[a], parties[b]) for a, b in combinations(sorted(named), 2) if (a, b) in compared
    ]
    if not pairs:
        raise UsageError(f"pairs.csv has no pair of {some_of(ids)}. Check the ids there.")
    return pairs


def _insist_on_state(pair: tuple[Party, Party], decisions: Decisions, seen: str) -> None:
    history = decisions.get(ids_of(*pair), ())
    if seen.partition(" ")[0] != str(len(history)) and history:
        last = history[-1]
        raise UsageError(
            f"Since you opened the page, {last.author} has {last.verdict} this pair. "
            "Look at it as it is now, and decide again if yours still holds."
        )
    if seen != state_of(*pair, history) and not pair[0].as_kept:
        raise UsageError("The work has changed since this page was drawn. Read it again.")


def summary(book: Gradebook, lab: Lab, comparison: Comparison) -> Iterator[str]:
    pairs = decided_pairs(comparison, decisions_on(book, lab.id, comparison.parties))
    parties, groups = comparison.parties, join(pairs)[0]
    own, flagged = sum(not each.outside for each in parties), sum(each[3] for each in pairs)
    yield f"{lab.title}: {plural(own, 'program')}, {plural(flagged, 'pair')} flagged"
    for group in groups[:_GROUPS_TOLD]:
        yield f"  {some_of([each for place in group for each in parties[place].ids])}"
    if len(groups) > _GROUPS_TOLD:
        yield f"  and {plural(len(groups) - _GROUPS_TOLD, 'more group')}"
    if flagged:
        yield "A flag is a reason to read two programs. It does not show that anyone copied."
    short_labs = [each.language for each in comparison.spreads if each.too_short]
    for each in short_labs:
        yield f"In {each} this lab is too short to tell, so nobody is flagged."
    if comparison.too_short and len(short_labs) < len(comparison.spreads):
        yield f"Too little of their own to tell by: {some_of(comparison.too_short)}"
    if comparison.unparsed:
        yield f"Compared, though they do not parse: {some_of(comparison.unparsed)}"
    if comparison.left_out:
        yield f"Not compared (the page says why): {some_of([e for e, _ in comparison.left_out])}"
    yield from comparison.notices


def _places(parties: Sequence[Party], given: str) -> list[int]:
    """Find an id's places among the parties. The reference has a place in each language."""
    places = [place for place, party in enumerate(parties) if given in party.ids]
    loosely = {each for party in parties for each in party.ids if fold(each) == fold(given)}
    if not places and len(loosely) == 1:
        return _places(parties, loosely.pop())
    if not places:
        guess = nearest(given, [each for party in parties for each in party.ids])
        remedy = f"Did you mean `{guess}`?" if guess else "pairs.csv has the ids."
        raise UsageError(f"No program of {quoted(given)} was compared. {remedy}")
    return places
