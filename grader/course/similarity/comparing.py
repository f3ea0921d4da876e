"""One comparison of a lab's programs, a language at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from grader.analysis.similarity.explaining import Explainer, passages
from grader.analysis.similarity.features import Profile, Profiler, words_of
from grader.analysis.similarity.scoring import Packed, Scorer, rank
from grader.core.errors import UsageError
from grader.core.model import Source
from grader.core.text import plural
from grader.course.similarity import programs
from grader.course.similarity.decisions import decisions_on
from grader.course.similarity.programs import Program
from grader.course.store import Gradebook
from grader.course.store.database import now, storable
from grader.kit.lab import Lab
from grader.languages import language
from grader.reports.comparison import Comparison, Evidence, Pair, Place, Spread, ids_of, join

_UNFLAGGED_SHOWN = 5


def compare(book: Gradebook, lab: Lab, also: Sequence[Path], most_shown: int) -> Comparison:
    found, notices = _gathered(book, lab, also)
    left_out = [(each, p.problem) for p in found if p.problem for each in p.party.ids]
    usable = [each for each in found if not each.problem]
    pools = []
    for language_id in lab.languages:
        places = [place for place, each in enumerate(usable) if each.language == language_id]
        own = [usable[place].party for place in places if not usable[place].party.outside]
        if own and len({usable[place].owner for place in places}) > 1:
            members = {place: usable[place] for place in places}
            elsewhere = programs.of_other_labs(book, lab, language_id)
            pools.append(_Pool(lab, language_id, members, elsewhere))
        else:
            why = f"There is no other work in {language(language_id).title} to compare it with."
            alone = (usable[place] for place in places if usable[place].owner != programs.REFERENCE)
            left_out += [(each, why) for program in alone for each in program.party.ids]
    pairs = sorted((p for pool in pools for p in pool.pairs), key=lambda p: (-p[2], p[0], p[1]))
    parties = tuple(each.party for each in usable)
    decided = decisions_on(book, lab.id, parties)
    noted = [p for p in pairs if decided and ids_of(parties[p[0]], parties[p[1]]) in decided]
    chosen = {*noted, *_worth_showing(pairs, most_shown)}
    by_language = {pool.language: pool for pool in pools}
    shown = tuple(by_language[usable[p[0]].language].evidence(p) for p in pairs if p in chosen)
    return Comparison(
        made_at=now(),
        parties=parties,
        pairs=pairs,
        shown=shown,
        sources={place: usable[place].sources for each in shown for place in each.pair[:2]},
        spreads=tuple(pool.spread for pool in pools),
        left_out=tuple(left_out),
        too_short=tuple(each for pool in pools for each in pool.too_short),
        unparsed=tuple(each for pool in pools for each in pool.unparsed),
        notices=tuple(notices),
        also=tuple(storable(str(path.resolve())) for path in also),
        most_shown=most_shown,
    )


def _gathered(book: Gradebook, lab: Lab, also: Sequence[Path]) -> tuple[list[Program], list[str]]:
    found, notices = list(programs.of_class(book, lab)), []
    owners = {each: program.owner for program in found for each in program.party.ids}
    found += programs.of_reference(lab, owners)
    labels = Counter([programs.REFERENCE])
    for path in dict.fromkeys(each.resolve() for each in also):
        labels[path.name] += 1
        label = path.name + (f" ({labels[path.name]})" if labels[path.name] > 1 else "")
        added = list(programs.of_source(lab, path, label, owners))
        if all(each.problem for each in added):
            raise UsageError(
                f"{path} holds no program for {lab.id}. Give --also a solution's file, a folder "
                "with an entry for each solution, a platform's download, or a grades folder."
            )
        if own := sum(each.owner != each.party.id for each in added):
            notices.append(
                f"{storable(label)} has {plural(own, 'program')} under the id of a student in this "
                "class. Each is taken for that student's own, and compared with the others only."
            )
        found += added
    return found, notices


def _worth_showing(pairs: Sequence[Pair], most: int) -> Iterator[Pair]:
    """One large group must not crowd out the others, so the pairs that join a group go first."""
    yield from list(dict.fromkeys([*join(pairs)[1], *(p for p in pairs if p[3])]))[:most]
    yield from [each for each in pairs if not each[3]][:_UNFLAGGED_SHOWN]


class _Pool:
    """The programs in one language, by their places among all parties."""

    def __init__(
        self,
        lab: Lab,
        language_id: str,
        members: dict[int, Program],
        elsewhere: Sequence[Sequence[Source]],
    ) -> None:
        self.language = language_id
        self._syntax = language(language_id).syntax
        self._profiler = Profiler(
            self._syntax, programs.handed_out(lab, language_id), programs.entry_points(lab)
        )
        self._profile_at = lru_cache(50)(lambda place: self._profile(members[place]))
        self.unparsed: list[str] = []
        words: Counter[str] = Counter()
        packed = []
        for program in members.values():
            read = self._profile(program)
            packed.append(Packed(read))
            words.update(read.words)
            if self._syntax and not read.parsed:
                self.unparsed += program.party.ids
        for name, content in lab.template.items():  # as if all had used the handout's words
            if name.endswith((".md", ".txt")):
                words.update(dict.fromkeys(words_of(content.decode(errors="ignore")), len(packed)))
        scorer = Scorer(packed, [Packed(self._profiler.profile(each)) for each in elsewhere])
        self._explainer = Explainer(scorer, words)
        owners = {each.owner: place for place, each in members.items()}
        outside = [each.party.outside for each in members.values()]
        ranking = rank(scorer, [owners[each.owner] for each in members.values()], outside)
        places = list(members)
        self.pairs = [(places[a], places[b], score, flag) for a, b, score, flag in ranking.pairs]
        title = language(language_id).title
        self.spread = Spread(title, tuple(ranking.counts), ranking.line, ranking.too_short)
        self.too_short = [
            each
            for program, enough in zip(members.values(), scorer.long_enough, strict=True)
            if (ranking.too_short or not enough) and not program.party.outside
            for each in program.party.ids
        ]

    def evidence(self, pair: Pair) -> Evidence:
        a, b = map(self._profile_at, pair[:2])
        found = passages(a.steps, b.steps)
        rows = tuple(
            (_rows(a, [x for x, _ in each]), _rows(b, [y for _, y in each])) for each in found
        )
        return Evidence(pair, tuple(self._explainer.reasons(a, b, found)), rows)

    def _profile(self, program: Program) -> Profile:
        return self._profiler.profile(program.sources, program.answers)


def _rows(program: Profile, places: Sequence[int]) -> tuple[Place, ...]:
    steps = (program.steps[place] for place in places)
    return tuple(sorted({(s.file, r) for s in steps for r in range(s.first_row, s.last_row + 1)}))
