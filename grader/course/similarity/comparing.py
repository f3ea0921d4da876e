"""This module gathers a lab's programs and compares them, a language at a time."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path

from grader.analysis.similarity.explaining import Explainer, passages
from grader.analysis.similarity.features import Profile, Profiler, words_of
from grader.analysis.similarity.scoring import Packed, Scorer, rank
from grader.core.disk import digest
from grader.core.errors import UsageError
from grader.core.model import Files, Outcome, Source, Submission
from grader.core.text import plural
from grader.course.intake.downloads import open_download
from grader.course.intake.work import Hints, read_work, with_files
from grader.course.similarity.decisions import decisions_on
from grader.course.store import Gradebook
from grader.course.store.database import now, storable
from grader.course.store.students import Entry
from grader.course.store.work import HandIn
from grader.engine.locate import MAX_PROGRAM_BYTES, locate, reference_work
from grader.kit.lab import Lab
from grader.kit.schema import lies_in
from grader.languages import all_languages, language, language_of
from grader.reports.similarity import Comparison, Evidence, Pair, Party, Place, Spread, ids_of, join

REFERENCE = "reference"
_LONGEST_ANSWER = 2000
_MOST_FROM_OTHER_LABS = 300  # programs
_UNFLAGGED_SHOWN = 5


@dataclass(frozen=True)
class Program:
    party: Party
    owner: str  # the same for teammates, and for a student's work from another term
    language: str = ""
    sources: tuple[Source, ...] = ()
    answers: Mapping[str, str] = field(default_factory=dict)  # the wrong ones, by check
    problem: str = ""  # why it cannot be compared


def of_class(book: Gradebook, lab: Lab) -> Iterator[Program]:
    """Gather the work that counts. A team's is one program."""
    holders: dict[tuple[str, str], list[tuple[Entry, HandIn | None]]] = {}
    for entry, hand_in in _counted(book, lab):
        # One who has left a team may still be graded on its work.
        team = (hand_in and hand_in.owner.team) or (entry.team and entry.team.key)
        owner = f"team {team}" if team else f"student {entry.student}"
        holders.setdefault((owner, hand_in.work if hand_in else ""), []).append((entry, hand_in))
    for (owner, work), members in holders.items():
        first, hand_in = members[0]
        name = first.team.name if first.team and members[1:] else first.name
        ids, keys = zip(*((each.id, each.student) for each, _ in members), strict=True)
        program = Program(Party(ids, name, work, students=keys), owner)
        outcome = book.runs.get(hand_in.run).outcome() if hand_in and hand_in.run else Outcome()
        if not work:
            problem = hand_in.submission.problem if hand_in else ""
            yield replace(program, problem=problem or "Nothing was handed in.")
        elif outcome.sources and outcome.attempted and outcome.language in lab.languages:
            yield Program(program.party, owner, outcome.language, outcome.sources, _wrong(outcome))
        else:
            yield _with_code(program, lab, book.blobs.files(work))


def of_reference(lab: Lab, taken: Mapping[str, str]) -> Iterator[Program]:
    """Gather the reference's programs. `taken` has the class's ids."""
    for language_id in lab.languages:
        if work := reference_work(lab, language_id):
            name = f"{REFERENCE}/solution" if REFERENCE in taken else REFERENCE
            party = Party((name,), "Reference solution", outside=True)
            yield Program(party, REFERENCE, language_id, _as_shown(language_id, work.sources))


def of_source(lab: Lab, path: Path, label: str, owners: Mapping[str, str]) -> Iterator[Program]:
    """Gather the programs of another source.

    Each id starts with `label`. `owners` has the owner of each of the class's ids.
    """
    for each in _submissions(lab, path):
        name = storable(f"{label}/{each.id}")
        party = Party((name,), storable(each.name), digest(each.files), outside=True)
        program = Program(party, owners.get(each.id, name))
        if each.files:
            yield _with_code(program, lab, each.files)
        elif not each.missing:
            yield replace(program, problem=each.problem or "It holds no files.")


def of_other_labs(book: Gradebook, lab: Lab, language_id: str) -> list[tuple[Source, ...]]:
    """Take a sample of the course's other work, as much from each lab, to tell boilerplate by."""
    by_lab = [
        _sources_in(book, each, language_id) for each in sorted(book.labs.ids()) if each != lab.id
    ]
    in_turn = (sources for row in zip_longest(*by_lab) for sources in row if sources)
    return list(islice(in_turn, _MOST_FROM_OTHER_LABS))


def _sources_in(book: Gradebook, lab_id: str, language_id: str) -> Iterator[tuple[Source, ...]]:
    seen = set()
    for entry in islice(book.enrolments.entries(lab_id), _MOST_FROM_OTHER_LABS):
        hand_in = entry.chosen
        if hand_in is None or hand_in.run is None or hand_in.work in seen:
            continue
        seen.add(hand_in.work)
        outcome = book.runs.get(hand_in.run).outcome()
        if outcome.attempted and outcome.language == language_id:
            yield outcome.sources


def entry_points(lab: Lab) -> set[str]:
    """Collect the names that the lab's tests may call: every word of its tests and stubs."""
    solutions = {name for settings in lab.languages.values() for name in settings.files}
    tests = [data for name, data in lab.reference.items() if name not in solutions]
    given = [data for name, data in lab.template.items() if not name.endswith(".md")]
    names = {name for each in lab.signatures for name in (each.owner, each.name) if name}
    for data in (*tests, *given):
        names.update(re.findall(r"\w+", data[:MAX_PROGRAM_BYTES].decode(errors="ignore")))
    return names


def handed_out(lab: Lab, language_id: str) -> tuple[Source, ...]:
    """Give the stubs, and the support files that hold code."""
    stubs = {n: lab.template[n] for n in lab.languages[language_id].files if n in lab.template}
    return _code(language_id, stubs | _in_language(lab, language_id, lab.support))


def _submissions(lab: Lab, path: Path) -> Iterator[Submission]:
    main_files = [each.file for each in lab.languages.values()]
    if path.is_dir() and Gradebook.exists(path):
        with Gradebook(path) as earlier:
            for entry, hand_in in _counted(earlier, lab):
                files = earlier.blobs.files(hand_in.work) if hand_in else {}
                yield Submission(entry.id, entry.name, files, missing=hand_in is None)
    elif path.is_file() and any(
        _in_language(lab, each, {path.name: b""}) for each in lab.languages
    ):
        yield read_work(path)
    else:
        with open_download(path, Hints(main_files, lab_id=lab.id)) as download:
            for each in sorted(download.attempts, key=lambda each: each.who.id.casefold()):
                yield with_files(each.who, each.entries, main_files)


def _counted(book: Gradebook, lab: Lab) -> list[tuple[Entry, HandIn | None]]:
    """Give each student with the hand-in that their stored grade is for."""
    with book.transaction(write=False):
        entries, grades = book.enrolments.entries(lab.id), book.grades.of(lab.id)
    counted = []
    for entry in entries:
        graded = grades[entry.student].hand_in if entry.student in grades else None
        is_fallback = entry.fallback is not None and entry.fallback.id == graded
        counted.append((entry, entry.fallback if is_fallback else entry.chosen))
    return counted


def _with_code(program: Program, lab: Lab, files: Files) -> Program:
    found = locate(lab, files)
    if found.work and found.attempted:
        language_id = found.work.language
        return replace(
            program, language=language_id, sources=_as_shown(language_id, found.work.sources)
        )
    if not found.review:
        return replace(program, problem="It is empty, or the stub with no change to its code.")
    # Grading must not guess which file is meant, but any of them may be a copy.
    given = [*lab.support, *lab.suite_paths]
    own = {name: data for name, data in files.items() if not lies_in(name, given)}
    choices = {each: _code(each, _in_language(lab, each, own)) for each in lab.languages}
    sizes = {each: sum(len(source.text) for source in choices[each]) for each in choices}
    best = max(sizes, key=sizes.__getitem__)
    if not 0 < sizes[best] <= MAX_PROGRAM_BYTES:
        return replace(program, problem=storable(found.review))
    return replace(program, language=best, sources=choices[best])


def _in_language(lab: Lab, language_id: str, files: Files) -> dict[str, bytes]:
    described, own = language(language_id), Path(lab.languages[language_id].file).suffix
    headers = [ending for each in all_languages().values() for ending in each.header_endings]
    return {
        name: data
        for name, data in files.items()
        if language_of(name) is described or Path(name).suffix in (own, *headers)
    }


def _code(language_id: str, files: Files) -> tuple[Source, ...]:
    sources = []
    for name, content in sorted(files.items()):
        try:
            text = language(language_id).code_in(name, content)
        except ValueError:
            continue
        if "\0" not in text:
            sources.append(Source(name, text))
    return _as_shown(language_id, sources)


def _as_shown(language_id: str, sources: Sequence[Source]) -> tuple[Source, ...]:
    """Give the sources as a stored outcome has them: a notebook by cell."""
    plain = tuple(Source(storable(each.name), storable(each.text)) for each in sources)
    return language(language_id).repack(Outcome(sources=plain)).sources


def _wrong(outcome: Outcome) -> dict[str, str]:
    failures = ((each.check.id, each.failure) for each in outcome.checks)
    return {
        check: failure.actual[:_LONGEST_ANSWER]
        for check, failure in failures
        if failure and failure.kind == "wrong" and failure.actual
    }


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
            elsewhere = of_other_labs(book, lab, language_id)
            pools.append(_Pool(lab, language_id, members, elsewhere))
        else:
            why = f"There is no other work in {language(language_id).title} to compare it with."
            alone = (usable[place] for place in places if usable[place].owner != REFERENCE)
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
    found, notices = list(of_class(book, lab)), []
    owners = {each: program.owner for program in found for each in program.party.ids}
    found += of_reference(lab, owners)
    labels = Counter([REFERENCE])
    for path in dict.fromkeys(each.resolve() for each in also):
        labels[path.name] += 1
        label = path.name + (f" ({labels[path.name]})" if labels[path.name] > 1 else "")
        added = list(of_source(lab, path, label, owners))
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
    """Choose the pairs that get a page.

    One large group must not crowd out the others, so the pairs that join a group go first.
    """
    yield from list(dict.fromkeys([*join(pairs)[1], *(p for p in pairs if p[3])]))[:most]
    yield from [each for each in pairs if not each[3]][:_UNFLAGGED_SHOWN]


class _Pool:
    """This holds the programs in one language, by their places among all parties."""

    def __init__(
        self,
        lab: Lab,
        language_id: str,
        members: dict[int, Program],
        elsewhere: Sequence[Sequence[Source]],
    ) -> None:
        self.language = language_id
        self._syntax = language(language_id).syntax
        self._profiler = Profiler(self._syntax, handed_out(lab, language_id), entry_points(lab))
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
