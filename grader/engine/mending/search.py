"""This is the search for the few small edits that make some work build.

It asks only whether the work builds, loads and has its entry points, and it holds no hidden file.
No test is run, so no score can sway it. The edits that cost least are tried first. If two results
that mean different things are as cheap as each other, nothing is proposed.
"""

from __future__ import annotations

import heapq
import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from grader.core.model import Failure, Source
from grader.core.text import fold
from grader.kit.lab import Lab
from grader.languages import language
from grader.languages.base import Work
from grader.languages.slips.base import LOADING, RARE, Complaint, Edit, Mender
from grader.languages.slips.spelling import nearness
from grader.languages.suites.evidence import names_defined

MOST_EDITS = 3
MOST_BYTES = 64 * 1024  # of one file


@dataclass(frozen=True)
class Trial:
    """This is the work after some edits."""

    work: Work
    edits: tuple[Edit, ...] = ()
    answers: Complaint | None = None  # what the last edit is for

    @property
    def cost(self) -> int:
        return sum(edit.cost for edit in self.edits)

    def then(self, edit: Edit, complaint: Complaint) -> Trial:
        sources = tuple(
            Source(each.name, edit.text) if each.name == edit.file else each
            for each in self.work.sources
        )
        return Trial(replace(self.work, sources=sources), (*self.edits, edit), complaint)


class Search:
    def __init__(self, lab: Lab, mender: Mender, trouble: Callable[[Work], Failure | None]) -> None:
        """Prepare a search. `trouble` builds and loads some work, and says what went wrong."""
        self._lab, self._mender, self._trouble = lab, mender, trouble
        self._waiting: list[tuple[int, int, Trial]] = []
        self._order = itertools.count()

    def run(self, work: Work) -> Trial | None:
        if any(len(each.text) > MOST_BYTES for each in work.sources):
            return None
        self._add(Trial(work))
        tried: set[Hashable] = set()
        built: list[tuple[int, Trial]] = []
        while self._waiting and not (built and self._waiting[0][0] > built[0][1].cost):
            trial = heapq.heappop(self._waiting)[2]
            meaning = tuple(self._mender.meaning(each.text) for each in trial.work.sources)
            if trial.edits and meaning in tried:
                continue
            if len(tried) >= self._mender.most_tries:
                return None  # what is left untried might have built too
            tried.add(meaning if trial.edits else None)
            if (warnings := self._try(trial)) is not None:
                built.append((warnings, trial))
        fewest = min((warnings for warnings, _ in built), default=0)
        best = [trial for warnings, trial in built if warnings == fewest]
        if len(best) != 1 or not best[0].edits or any(edit.is_rival for edit in best[0].edits):
            return None
        return best[0]

    def _add(self, trial: Trial) -> None:
        heapq.heappush(self._waiting, (trial.cost, next(self._order), trial))

    def _try(self, trial: Trial) -> int | None:
        """Give the number of warnings if the work builds. If not, queue the edits to try next."""
        work, examined = trial.work, self._mender.examine(trial.work)
        complaint = examined.complaint
        edits: Iterable[Edit]
        if complaint is not None:
            if len(trial.edits) == MOST_EDITS or not _is_further(trial, complaint):
                return None
            edits = self._mender.edits(work, complaint)
        elif edits := list(self._entry_point_edits(work)):
            complaint = Complaint(LOADING, work.main.name, 0, 0, "")
        elif failure := self._trouble(work):
            complaint = Complaint(LOADING, work.main.name, 0, 0, failure.message)
            edits = self._mender.edits_to_load(work, failure)
        else:
            return examined.warnings
        if len(trial.edits) < MOST_EDITS:
            for edit in edits:
                if _is_plausible((*trial.edits, edit)):
                    self._add(trial.then(edit, complaint))
        return None

    def _entry_point_edits(self, work: Work) -> Iterator[Edit]:
        """Suggest the name that the lab asks for, in place of one of the work's that is near it."""
        texts = [each.text for each in work.sources]
        defined = names_defined(work.language, texts)
        asked = self._asked_names(work)
        words = set(re.findall(r"\w+", " ".join(texts)))
        for name in sorted(asked - defined):
            if name == "main" and re.search(r"\bmain\s*\(", " ".join(texts)):
                continue
            near = [(each, _entry_nearness(each, name)) for each in sorted(defined - asked)]
            edits = [
                replace(edit, cost=cost)
                for written, cost in near
                if cost is not None and written in words
                for source in work.sources
                for edit in self._mender.renamings(source, written, name)
            ]
            if edits:
                yield from edits
                return

    def _asked_names(self, work: Work) -> set[str]:
        lab, described = self._lab, language(work.language)
        settings = lab.languages[work.language]
        names = {name for each in lab.signatures for name in (each.owner, each.name) if name}
        if lab.settings.suites or settings.driver:
            stubs = (
                described.code_in(name, lab.template.get(name, b"")) for name in settings.files
            )
            names |= names_defined(work.language, stubs)
        elif not names and self._mender.needs_main:
            names.add("main")
        return names


def _is_plausible(edits: Sequence[Edit]) -> bool:
    """Say whether these edits are likely ones.

    Unusual edits, one upon another, can make almost anything build.
    """
    if len(edits) == 1:
        return edits[0].cost <= RARE + 1
    return all(edit.cost <= RARE for edit in edits) and sum(e.cost == RARE for e in edits) <= 1


def _entry_nearness(written: str, asked: str) -> int | None:
    """Say how near a name is to the one that the lab asks for.

    The lab says which name is wanted, so a short name may be two letters off as well.
    """
    cost = nearness(written, asked)
    if cost is None and len(asked) > 3 and sorted(fold(written)) == sorted(fold(asked)):
        return RARE
    return cost


def _is_further(trial: Trial, complaint: Complaint) -> bool:
    """Tell whether the last edit has answered its complaint, so that this one is another slip's."""
    earlier = trial.answers
    if earlier is None or complaint.stage > earlier.stage or complaint.file != earlier.file:
        return True
    if earlier.name and complaint.name:
        return complaint.name != earlier.name
    return complaint.line > max(earlier.line, trial.edits[-1].line)
