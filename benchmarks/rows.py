"""The comparisons. Within each, the tools take turns, so that a slow spell hits both sides."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import ours
from bench import Bench, insist_on_agreement, sample
from blackjack import blackjack
from environments import VERSIONS, programs
from marking import marks, together
from measure import BenchmarkError, Command, Cost, measure, watching_memory
from proposals import proposals
from rivals import Check50, GradescopeUtils, JavaLoop, Otter, Rival
from similarity import similar
from students import FILE_NAMES
from suites import JUnitLoop, PytestLoop, write_suite_kit
from table import Line, Target, ratios, speed_up, times
from term import LABS, write_term
from waiting import ENDLESS, watched


@dataclass(frozen=True)
class _Entrant:
    rival: Rival
    sample: int  # submissions in each round; a rival starts afresh for each, so a few will do
    target: Target | None


def cases(bench: Bench) -> Iterator[Line]:
    """300 Python submissions on the 40 cases, against all three rivals."""
    entrants = [
        _Entrant(_check50(bench, "python"), 10, None),
        _Entrant(GradescopeUtils(bench.folder("gradescope"), bench.cache), 60, None),
        _Entrant(Otter(bench.folder("otter"), bench.cache), 4, None),
    ]
    yield from _race(bench, "python", 300, entrants, rounds=3)[0]


def lab(bench: Bench) -> Iterator[Line]:
    """The same class on the whole bundled lab, against check50; with --release, against that."""
    entrants = [_Entrant(_check50(bench, "python"), 10, Target(4))]
    yield from _race(bench, "python", 300, entrants, rounds=2, whole_lab=True)[0]
    if bench.release:
        students = bench.students("python", bench.scaled(300))
        kits = {ours.PROGRAM: bench.kit(whole_lab=True), bench.release: _released_kit(bench)}
        costs: dict[Path, list[Cost]] = {program: [] for program in kits}
        for _ in bench.rounds(2):
            for program, kit in kits.items():
                call = [
                    program,
                    "grade",
                    students.folder,
                    "--lab",
                    ours.LAB,
                    "--out",
                    bench.folder("out"),
                ]
                costs[program].append(measure([Command(call, kit)]).each(len(students.slips)))
        own, theirs = costs.values()
        against = f"the release: {times(theirs)}"
        yield Line("… its cost", times(own), against, *ratios(own, theirs), Target(2, at_most=True))


def suites(bench: Bench) -> Iterator[Line]:
    """The 40 cases as a suite, against a plain loop over its runner."""
    races = [
        ("pytest", "python", 100, _Entrant(PytestLoop(bench.folder("loop")), 10, Target(3))),
        ("junit", "java", 100, _Entrant(JUnitLoop(bench.folder("loop")), 6, Target(2))),
        (
            "unittest",
            "python",
            300,
            _Entrant(GradescopeUtils(bench.folder("loop"), bench.cache), 60, Target(1)),
        ),
    ]
    for runner, language, size, entrant in races:
        yield from _race(bench, language, size, [entrant], rounds=2, suite=runner)[0]


def cpp(bench: Bench) -> Iterator[Line]:
    """100 C++ submissions on the 40 cases, against check50."""
    entrants = [_Entrant(_check50(bench, "cpp"), 10, Target(4))]
    yield from _race(bench, "cpp", 100, entrants, rounds=2)[0]


def java(bench: Bench) -> Iterator[Line]:
    """100 Java submissions on the 40 cases, against a plain javac and java loop."""
    entrants = [_Entrant(JavaLoop(bench.folder("loop")), 10, Target(3))]
    yield from _race(bench, "java", 100, entrants, rounds=2)[0]


def check(bench: Bench) -> Iterator[Line]:
    """`grader check` against check50 and then style50; `--watch` and `--help` against check50."""
    rival, students = _check50(bench, "python"), bench.students("python", 5)
    bundled, forty = (bench.kit(whole_lab=whole, for_student=True) for whole in (True, False))
    style50 = programs(bench.cache, "style50") / "style50"
    costs: dict[str, list[Cost]] = defaultdict(list)
    for turn in range(-1, len(bench.rounds(9))):
        (student_id,) = sample(students, 1, turn)
        work, right = students.file(student_id), not students.slips[student_id]
        commands = {
            "bundled lab": ours.check(bundled, work, bench.folder("out")),
            "40 cases": ours.check(forty, work, bench.folder("out"), right),
            "help": Command([ours.PROGRAM, "--help"], bench.work),
            "style50": Command([style50, work], bench.work),
        }
        for label, command in commands.items():
            costs[label].append(measure([command]))
        costs["check50"].append(bench.rival(rival, students, [student_id])[0])
        if turn < 0:  # untimed, so that no side pays for compiling its own modules
            costs.clear()
    alone = costs["check50"]
    pairs = zip(alone, costs["style50"], strict=True)
    both = [Cost(one.cpu + other.cpu, one.wall + other.wall) for one, other in pairs]
    walls = {label: [each.wall for each in found] for label, found in costs.items()}
    peers = f"{rival.name} and style50 {VERSIONS['style50']}"
    for label in ("bundled lab", "40 cases"):
        yield _by_the_clock(f"`grader check`, {label}", walls[label], peers, both, 1)
    yield _by_the_clock("`grader --help`", walls["help"], rival.name, alone, 3)
    saves = watched(bundled, work, bench.folder("out"), len(alone))
    yield _by_the_clock("`grader check --watch`, from a save", saves, rival.name, alone, 3)


def endless(bench: Bench) -> Iterator[Line]:
    """The whole `grade` command on one ThirtyOne program that loops or sleeps for ever."""
    kit = bench.kit(whole_lab=True)
    for (language, does), text in ENDLESS.items():
        folder, out = bench.folder("class"), bench.folder("out")
        (folder / "s").mkdir()
        (folder / "s" / FILE_NAMES[language]).write_text(text)
        cost = measure([ours.grade(kit, folder, out, bench.jobs)])
        if any(ours.verdicts(out, "s")):
            raise BenchmarkError(f"A program that {does} for ever passed a test.")
        work = f"Grading {_LANGUAGES[language]} that {does} for ever, by the clock"
        yield Line(work, "", "", [cost.wall], (), Target(5, at_most=True), " s")


def again(bench: Bench) -> Iterator[Line]:
    """An unchanged class again, against a tenth of its first run plus start-up."""
    kit, count = bench.kit(whole_lab=True), bench.scaled(300)
    students, alone = bench.students("python", count), bench.students("python", 1)
    alone_out = bench.folder("out")
    bench.grade(kit, alone, alone_out)
    seconds, allowances = [], []
    for _ in bench.rounds(2):
        out = bench.folder("out")
        first = bench.grade(kit, students, out)[0]
        seconds.append(bench.grade(kit, students, out)[0])
        start_up = bench.grade(kit, alone, alone_out)[0]  # an unchanged class of one
        allowances.append(first.cpu / 10 + start_up.cpu)
    yield Line(
        f"{count:,} unchanged submissions again, in all",
        "",
        "",
        [each.cpu for each in seconds],
        [each.wall for each in seconds],
        Target(round(median(allowances), 1), at_most=True),
        " s",
    )


def scale(bench: Bench) -> Iterator[Line]:
    """10,000 submissions on the 40 cases against 1,000, and the peak of memory."""
    kit, few = bench.kit(), bench.scaled(1000)
    small, large = bench.students("python", few), bench.students("python", 10 * few)
    smalls, larges, peaks = [], [], []
    for _ in bench.rounds(1):
        smalls.append(bench.grade(kit, small)[0].each(few))
        with watching_memory() as samples:
            larges += [bench.grade(kit, large)[0].each(10 * few)] * 2
        peaks.append(max(samples) / 1e6)
        smalls.append(bench.grade(kit, small)[0].each(few))
    yield Line(
        f"{10 * few:,} Python, 40 cases",
        times(larges),
        f"{few:,}, before and after: {times(smalls)}",
        *ratios(larges, smalls),
        Target(1.1, at_most=True),
    )
    yield Line("… peak memory, all processes", "", "", peaks, (), Target(500, at_most=True), " MB")


def isolation(bench: Bench) -> Iterator[Line]:
    """What the guards add to each student process."""
    count, script = bench.scaled(500), Path(__file__).with_name("isolation.py")

    def per_job(way: str) -> Cost:
        none, many = (
            measure([Command([sys.executable, script, way, str(jobs)], bench.work)])
            for jobs in (0, count)
        )
        return _less(many, none).each(count)

    rounds = [(per_job("guarded"), per_job("bare")) for _ in bench.rounds(3)]
    guarded, bare = zip(*rounds, strict=True)
    yield _milliseconds(
        "Isolation adds, for each student process",
        times(guarded),
        f"no guards: {times(bare)}",
        [_less(*pair) for pair in rounds],
        Target(5, at_most=True),
    )


def term(bench: Bench) -> Iterator[Line]:
    """`grader term` on 300 students and 12 labs, with teams, extensions, excuses and slip days."""
    count, kit = bench.scaled(300), bench.kit(whole_lab=True)
    write_term(kit, bench.students("python", bench.scaled(30)), count, bench.jobs, bench.seed)
    costs = [measure([Command([ours.PROGRAM, "term"], kit)]) for _ in bench.rounds(5)]
    if len((kit / "grades/term.csv").read_text().splitlines()) != count + 1:
        raise BenchmarkError("term.csv does not have one row for each student.")
    work = f"`grader term`, {count:,} students and {LABS} labs"
    yield _milliseconds(work, "", "", costs, Target(3000, at_most=True))


ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    row.__name__: row
    for row in (
        cases,
        lab,
        suites,
        cpp,
        java,
        blackjack,
        check,
        endless,
        proposals,
        again,
        scale,
        marks,
        together,
        isolation,
        term,
        similar,
    )
}
_LANGUAGES = {"python": "Python", "cpp": "C++", "java": "Java"}


def _released_kit(bench: Bench) -> Path:
    """`init` gives a rubric that the release can read."""
    kit = bench.folder("release") / "kit"
    measure([Command([bench.release, "init", kit], bench.work)])
    return kit


def _by_the_clock(
    work: str, walls: list[float], rival: str, theirs: list[Cost], target: float
) -> Line:
    speeds = [other.wall / own for own, other in zip(walls, theirs, strict=True)]
    own = f"{median(walls) * 1000:.0f} ms"
    against = f"{rival}: {median(each.wall for each in theirs) * 1000:.0f} ms"
    return Line(f"{work}, by the clock", own, against, speeds, (), Target(target))


def _check50(bench: Bench, language: str) -> Check50:
    return Check50(bench.folder("check50"), bench.cache, language, bench.jobs)


def _race(
    bench: Bench,
    language: str,
    size: int,
    entrants: Sequence[_Entrant],
    *,
    rounds: int,
    whole_lab: bool = False,
    suite: str = "",
) -> tuple[list[Line], list[Cost]]:
    """A line for each entrant, and our cost for each submission."""
    count = bench.scaled(size)
    kit, students = bench.kit(whole_lab=whole_lab), bench.students(language, count)
    if suite:
        kit = write_suite_kit(bench.folder("kit-suite"), suite, language)
    # Untimed, so that no side pays for compiling its own modules or reading them from disk.
    bench.grade(kit, bench.students(language, 1))
    for entrant in entrants:
        bench.rival(entrant.rival, students, sample(students, 1, 0))
    own: list[Cost] = []
    theirs: dict[_Entrant, list[Cost]] = {entrant: [] for entrant in entrants}
    for turn in bench.rounds(rounds):
        cost, own_verdicts = bench.grade(kit, students)
        own.append(cost.each(count))
        for entrant in entrants:
            ids = sample(students, bench.scaled(entrant.sample), turn)
            cost, verdicts = bench.rival(entrant.rival, students, ids)
            theirs[entrant].append(cost)
            if not whole_lab:  # there the checks differ, and only right or wrong is compared
                insist_on_agreement(entrant.rival.name, verdicts, own_verdicts)
    work = f"{count:,} {_LANGUAGES[language]}, {'whole lab' if whole_lab else '40 cases'}"
    if suite:
        work += f" as a {suite} suite"
    return [
        speed_up(work, own, f"{e.rival.name} on {bench.scaled(e.sample)} a round", costs, e.target)
        for e, costs in theirs.items()
    ], own


def _milliseconds(
    work: str, own: str, against: str, costs: list[Cost], target: Target | None
) -> Line:
    cpu, wall = [cost.cpu * 1000 for cost in costs], [cost.wall * 1000 for cost in costs]
    return Line(work, own, against, cpu, wall, target, " ms")


def _less(cost: Cost, other: Cost) -> Cost:
    return Cost(cost.cpu - other.cpu, cost.wall - other.wall)
