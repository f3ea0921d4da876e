"""This proves an import before it is written.

The solution must pass in the sandbox. The stub and some mutants then go through both the sandbox
and the course's own command, and the two must agree on each.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from grader.analysis.mutants import Mutant, mutants_of, squeezed
from grader.analysis.syntax import Syntax
from grader.authoring.diagnostics import listed
from grader.authoring.importing.draft import LabDraft
from grader.authoring.importing.patterns import pattern_for
from grader.authoring.importing.plain_runs import PlainRuns
from grader.authoring.leaks import find_leaks
from grader.authoring.solutions import stubs as stubs_of
from grader.core.errors import KitError, UsageError
from grader.core.model import Check, Files, Outcome, Source, Submission, figure
from grader.core.text import clip, plural
from grader.engine import pipeline
from grader.engine.suites.staff_tests import StaffSuite
from grader.engine.suites.together import LabSuites
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab
from grader.kit.schema import Limits, is_named
from grader.kit.scoring import score
from grader.languages import language, language_of
from grader.languages.suites.base import LEAKS, SuiteRun
from grader.languages.suites.importing import prints_verdicts
from grader.languages.suites.printed import NO_SUMMARY, lines_of

_ROOM = 10  # a student's code may take this many times what the solution does
_LEAST_LIMITS = {"cpu_seconds": 3, "check_seconds": 10}  # a plain run has none at all
_TRIAL_LIMITS = {"cpu_seconds": 60, "check_seconds": 120, "sleep_seconds": 60, "build_seconds": 300}
_ROOMY = {"memory_mb": 2048, "output_kb": 16384, "disk_mb": 256, "files": 5000, "processes": 1024}
_ROOMY["build_memory_mb"] = 4096
_MUTANTS_EACH = 4  # for each file, while there is time
_MOST_SECONDS = 90  # after which a file gets one mutant
_MOST_FILES = 12
_MOST_RETRIES = 30  # of a plain run that disagrees
_RETRY_SECONDS = 10
ANY_LINE = r"\A(?!)"  # a `pass_line` that makes runners keep what is printed, and fits nothing
_SWAPS = {"+": "-", "-": "+", "*": "+", "<": ">", ">": "<", "==": "!=", "===": "!=="}
_PRINTED_FAILURE = re.compile(rf"{NO_SUMMARY}(?!.*(?i:\bpass|\bok\b|expect)).*\bFAIL(?:ED)?\b")
_BY_LIMITS = ("timeout", "memory", "output", "limit")


class Disproved(UsageError):
    """This way of making the lab does not do what the course's command does."""


@dataclass(frozen=True)
class Solved:
    """This is what the solution's run in the sandbox showed."""

    runs: dict[str, SuiteRun]
    checks: Sequence[Check]
    seconds: float


@dataclass(frozen=True)
class _Wrong:
    label: str
    files: Files  # those that differ from the solution's
    is_stub: bool = False


@dataclass
class Proof:
    solved: Solved
    stub_fails: bool = True  # or else it goes to review
    tried: int = 0
    caught: int = 0
    doubted: int = 0  # mutants that went to review
    unseen: list[str] = field(default_factory=list)  # students' files that no test looks at
    notes: list[str] = field(default_factory=list)


def prove(draft: LabDraft, runs: PlainRuns, pool: Pool, public: Sequence[str]) -> Proof:
    """Settle the draft's limits, points and patterns. Raises Disproved."""
    _propose_patterns(draft, pool)
    solved = _solve_somehow(draft, pool)
    _insist_on_counts(draft, solved)
    draft.limits = {k: v for k, v in draft.limits.items() if k in _ROOMY} | _time_limits(solved)
    _settle_points(draft, solved)
    proof = Proof(solved)
    _Comparison(draft, runs, pool, proof).run()
    if public:
        _make_public(draft, solved, public)
        _solve(draft, pool)
    if leaks := find_leaks(draft.addition()[1]):
        remedy = "If students write such a file, name it with --student-files."
        raise UsageError(
            "\n".join(["Nothing was added: the handout would give answers away.", *leaks, remedy])
        )
    return proof


def _run_suites(lab: Lab) -> Solved:
    began = time.monotonic()
    suites = LabSuites(lab, next(iter(lab.languages)), pipeline.current().runner)
    runs = {each.name: each.reference for each in suites.suites if isinstance(each, StaffSuite)}
    return Solved(runs, suites.checks, time.monotonic() - began)


def _solve(draft: LabDraft, pool: Pool) -> Solved:
    try:
        solved: Solved = pool.submit(_run_suites, draft.addition()[1]).result()
    except KitError as error:
        said = re.sub(
            r" (?:Mend it; n|Mend the reference or .* N)obody was graded\.|\nMend the reference.*",
            "",
            str(error),
        )
        raise Disproved(
            f"The solution does not pass in the sandbox, so nothing was added.\n{said}"
        ) from None
    return solved


def _solve_somehow(draft: LabDraft, pool: Pool) -> Solved:
    """Try the lab as proposed, then with each thing changed that the files could not tell."""
    draft.limits = dict(_TRIAL_LIMITS)
    try:
        return _solve(draft, pool)
    except Disproved as first:
        if "more than" in str(first) and " tests. " in str(first):
            raise
        for _ in _changes(draft):
            try:
                return _solve(draft, pool)
            except Disproved:
                continue
        raise


def _changes(draft: LabDraft) -> Iterator[None]:
    if any(
        draft.assignment.starter.get(n) for s in draft.suites.values() for n in s.get("tests", ())
    ):
        draft.sets_apart = False
        yield
    variants = [(name, each) for name, p in draft.proposals.items() for each in p.variants]
    for name, variant in variants:
        before = draft.suites[name]
        draft.suites[name] = before | variant
        yield
        draft.suites[name] = before
    draft.limits |= _ROOMY
    yield


def _propose_patterns(draft: LabDraft, pool: Pool) -> None:
    """Give each suite that prints verdicts a `pass_line`.

    Tests under a runner may print their verdicts too, where the runner takes no notice.
    """
    printing = []
    for name, suite in draft.suites.items():
        if printed := draft.proposals[name].printed:
            pattern = pattern_for(printed, draft.assignment)
            suite |= {"pass_line": pattern.text, "at_least": _plain(Fraction(pattern.worth))}
            draft.proposals[name].points = pattern.points
            _heed_printed_failures(draft, printed, has_passes=bool(pattern.text))
        elif suite["runner"] in ("pytest", "unittest", "junit"):
            texts = map(draft.assignment.text, suite["tests"])
            printing += [name] if any(map(prints_verdicts, texts)) else []
    if printing:
        for name in printing:
            draft.suites[name]["pass_line"] = ANY_LINE
        runs = _solve_somehow(draft, pool).runs
        for name in printing:
            printed = "".join(each.printed for each in runs[name].reports.values())
            tests = " ".join(map(draft.assignment.text, draft.suites[name]["tests"]))
            own = "\n".join(
                line for line in printed.split("\n") if any(w in tests for w in line.split()[:1])
            )
            draft.suites[name]["pass_line"] = pattern_for(own, draft.assignment).text or ANY_LINE


def _heed_printed_failures(draft: LabDraft, printed: str, *, has_passes: bool) -> None:
    """Refuse a solution whose tests only print failures, and name those among its passes."""
    failures = [line for line in lines_of(printed) if _PRINTED_FAILURE.search(line)]
    shown = "".join(f"\n    {clip(line, 200)}" for line in failures[:5])
    if len(failures) > 1 and not has_passes:
        raise UsageError(
            f"The solution does not pass its tests here, so nothing was added. They print:{shown}"
        )
    if failures:
        draft.plan.notes.append(f"Not counted, as the solution prints it too:{shown}")


def _insist_on_counts(draft: LabDraft, solved: Solved) -> None:
    for name, proposal in draft.proposals.items():
        runs = [solved.runs[each] for each in (name, f"public-{name}") if each in solved.runs]
        ours = sum(len(run.reports) for run in runs)
        if (
            proposal.count is not None
            and ours < proposal.count
            and not draft.suites[name].get("pass_line")
        ):
            raise Disproved(
                f"The course's command runs {plural(proposal.count, 'test')}, and the sandbox only "
                f"{ours:,}, so nothing was added."
            )


def _time_limits(solved: Solved) -> dict[str, int]:
    reports = [each for run in solved.runs.values() for each in run.reports.values()]
    slowest = max(each.seconds for each in reports)
    loading = max(run.loading_seconds for run in solved.runs.values())
    built = solved.seconds - loading - sum(each.seconds for each in reports)
    needed = {
        "cpu_seconds": min(_ROOM * slowest, 600),
        "check_seconds": min(_ROOM * slowest + _ROOM / 2 * loading, 3600),
        "sleep_seconds": min(_ROOM * max(each.slept for each in reports), 600),
        "build_seconds": 2 * built,
    }
    usual = Limits()
    needed = {key: max(value, _LEAST_LIMITS.get(key, 0)) for key, value in needed.items()}
    return {key: math.ceil(value) for key, value in needed.items() if value > getattr(usual, key)}


def _settle_points(draft: LabDraft, solved: Solved) -> None:
    total = sum((check.weight for check in solved.checks), Fraction(0))
    if not total:
        raise UsageError("Every test is worth 0 points, so nothing was added.")
    public = sum(check.weight for check in solved.checks if check.public)
    draft.scoring["public"] = _plain(round(100 * public / total, 4))
    if any(r.weight is not None for run in solved.runs.values() for r in run.reports.values()):
        by_hand = sum(each.by_hand for each in draft.proposals.values())
        draft.scoring["points"] = _plain(round(total + Fraction(by_hand), 4))
    stated = [each.points for each in draft.proposals.values()]
    if len(stated) == 1 and stated[0]:
        draft.scoring["points"] = _plain(Fraction(stated[0]))


def _plain(number: Fraction) -> int | float:
    return int(number) if number == int(number) else float(number)


def _make_public(draft: LabDraft, solved: Solved, patterns: Sequence[str]) -> None:
    for pattern in patterns:
        fitting = [
            name
            for name in draft.suites
            if name in solved.runs
            and any(is_named(each, [pattern]) for each in solved.runs[name].reports)
        ]
        if not fitting:
            names = [each for run in solved.runs.values() for each in run.reports]
            raise UsageError(f"--public: there is no test `{pattern}`. There are {listed(names)}.")
        for name in fitting:
            draft.suites[name]["checks"] = draft.suites[name].get("checks", {}) | {
                pattern: {"public": True}
            }


class _Comparison:
    """This grades wrong programs both here and by the course's own command."""

    def __init__(self, draft: LabDraft, runs: PlainRuns, pool: Pool, proof: Proof) -> None:
        self._draft, self._runs, self._pool, self._proof = draft, runs, pool, proof
        self._lab = draft.addition()[1]
        self._assignment, self._plan = draft.assignment, draft.plan
        self._solution = {name: self._assignment.files[name] for name in self._assignment.written}
        self._telling: set[str] = set()  # suites whose exit code has shown a failure
        self._is_doubted = False  # the last wrong program went to review
        self._began = time.monotonic()

    def run(self) -> None:
        self._insist_on_full_marks()
        stubs = {name: self._draft.stubs.files.get(name, b"") for name in self._solution}
        stub_fails = self._compare(_Wrong("the stub", stubs, is_stub=True))
        if not stub_fails and self._is_doubted:
            self._proof.stub_fails = False
            self._proof.notes.append(
                "No verdict can be read from what the tests print for the stub, so such work goes "
                "to review. `pass_line` in the rubric can say which lines are verdicts."
            )
        elif not stub_fails:
            raise UsageError(
                "The stub passes the tests, so nothing was added. Either it holds the solution, or "
                "no test of the course's fails for wrong work, as when the only tests lie in "
                f"{listed(self._assignment.written)}, which students write."
            )
        for name in list(self._solution)[:_MOST_FILES]:
            caught = []
            for mutant in self._mutants(name):
                caught.append(self._compare(mutant))
                if self._is_doubted and not caught[-1]:
                    self._proof.doubted += 1
            self._proof.tried += len(caught)
            self._proof.caught += sum(caught)
            is_worked_on = stubs[name].split() != self._solution[name].split()
            may_be_unseen = len(stubs) > 1 and is_worked_on and not any(caught)
            if may_be_unseen and not _failures(self._grade({name: stubs[name]})):
                self._proof.unseen.append(name)
        for name in self._telling & self._draft.suites.keys():
            if not self._draft.suites[name].get("pass_line"):
                self._draft.suites[name]["output"] = "any"

    def _insist_on_full_marks(self) -> None:
        outcome = self._grade({})
        points = score(self._lab, Submission(""), outcome)
        doubts = [each for each in points.reasons if "marked by hand" not in each]
        if doubts or any(each.verdict != "passed" for each in outcome.checks):
            failed = [r.failure.message for r in outcome.checks if r.failure]
            is_partial = not doubts and all(
                each.share or each.verdict == "passed" for each in outcome.checks
            )
            if not is_partial:
                said = " ".join([*doubts, *failed[:1]])
                raise Disproved(f"Nothing was added: handed in, the solution loses marks. {said}")
            self._proof.notes.append(
                f"The solution earns only {figure(points.provisional)} points: {failed[0]}"
            )

    def _mutants(self, name: str) -> Iterator[_Wrong]:
        """Take them at even steps through the file, and leave alone what the stub has too."""
        written_in = language_of(name, headers=True)
        written_in = written_in or language(self._draft.language)
        content = self._solution[name]
        code = written_in.code_in(name, content)
        stub = written_in.code_in(name, self._draft.stubs.files.get(name, b""))
        given = {" ".join(line.split()) for line in stub.split("\n")}
        syntax = (
            language(self._draft.language).syntax
            if written_in.header_endings
            else written_in.syntax
        )
        found = [
            each for each in _mutants_of(syntax, Source(name, code)) if each.before not in given
        ]
        step = max(1, len(found) // _MUTANTS_EACH)
        for number, each in enumerate(found[step // 2 :: step][:_MUTANTS_EACH]):
            if number and time.monotonic() - self._began > _MOST_SECONDS:
                return
            text = written_in.pack(name, self._assignment.text(name), each.text)
            yield _Wrong(
                f"{name} with `{clip(each.after, 80)}` at line {each.line}", {name: text.encode()}
            )

    def _grade(self, changed: Files) -> Outcome:
        outcome = self._pool.grade(self._lab, {**self._solution, **changed}).result()
        if outcome.error:
            raise UsageError(outcome.error)
        return outcome

    def _compare(self, wrong: _Wrong) -> bool:
        """Say whether it fails. Raises Disproved if the course's command says otherwise."""
        outcome = (
            self._pool.submit(_grade_stub, self._lab).result()
            if wrong.is_stub
            else self._grade(wrong.files)
        )
        failures = _failures(outcome)
        for each in outcome.checks:
            if (
                each.failure
                and "exit code" in each.failure.message
                and each.failure.kind == "wrong"
            ):
                self._telling.add(each.check.id.partition("::")[0])
        solution = self._plan.solution
        if solution is None or failures & {*_BY_LIMITS}:
            return bool(failures)  # a plain run has no limits, and might take the machine with it
        seconds = 20 + 5 * solution.seconds
        plain = self._runs.run(self._plan.command, wrong.files, seconds)
        is_unclear = any(each.verdict == "review" for each in outcome.checks)
        self._is_doubted = is_unclear and plain.printed != solution.printed
        if plain.fails_beside(solution) and not (failures or is_unclear or outcome.review):
            if plain.code is None or plain.code > 128 or "Segmentation fault" in plain.printed:
                return False  # a misuse of memory may show in one run and not in the next
            if self._may_agree(wrong, seconds, fails=False):
                return False
            raise Disproved(_disagreement(wrong, "fails", "passes", plain.printed))
        if (
            failures
            and not plain.fails_beside(solution)
            and not self._is_explained(wrong, failures, seconds)
        ):
            if self._may_agree(wrong, seconds, fails=True):
                return True
            raise Disproved(_disagreement(wrong, "passes", "fails", _first_message(outcome)))
        self._compare_points(wrong, outcome, plain.score, solution.score)
        return bool(failures)

    def _may_agree(self, wrong: _Wrong, seconds: float, *, fails: bool) -> bool:
        """Say whether the course's verdict is left to chance, and is sometimes the sandbox's."""
        assert self._plan.solution is not None
        until = time.monotonic() + _RETRY_SECONDS
        for _ in range(_MOST_RETRIES):
            plain = self._runs.run(self._plan.command, wrong.files, seconds)
            if plain.fails_beside(self._plan.solution) == fails:
                self._proof.notes.append(
                    f"The course's command passes {wrong.label} only sometimes. Here every student "
                    "gets the same random numbers."
                )
                return True
            if time.monotonic() > until:
                break
        return False

    def _is_explained(self, wrong: _Wrong, failures: set[str], seconds: float) -> bool:
        """Say whether the course's run failed too, in a way that its exit code hides.

        The course's command may end well although one of its steps, or its lines, did not.
        """
        draft = self._draft
        if "crash" in failures or any(each.sees_more for each in draft.proposals.values()):
            return True
        if any(each.get("pass_line") or each.get("no_leaks") for each in draft.suites.values()):
            return True
        steps = self._runs.trace(self._plan.trace.lines, (), wrong.files, seconds)
        failed = [
            sum(bool(s.code) for top in run for s in top.walk())
            for run in (steps, self._plan.steps)
        ]
        return failed[0] > failed[1]

    def _compare_points(
        self, wrong: _Wrong, outcome: Outcome, theirs: float | None, most: float | None
    ) -> None:
        points = score(self._lab, Submission(""), outcome)
        is_steady = most == self._draft.scoring["points"] and not self._proof.notes
        if theirs is None or points.total is None or wrong.is_stub or not is_steady:
            return
        if abs(max(theirs, 0) - points.total) > 0.011:
            ours = f"gets {figure(points.total)} in"
            raise Disproved(_disagreement(wrong, f"gets {theirs:g} from", ours, ""))


def _mutants_of(syntax: Syntax | None, source: Source) -> list[Mutant]:
    """List a file's mutants. Without a grammar, an operator is known by the spaces around it."""
    if syntax:
        return mutants_of(syntax, source)
    found = []
    for sign in re.finditer(r"(?<= )(?:[-+*<>]|===?)(?= )", source.text):
        text = source.text[: sign.start()] + _SWAPS[sign[0]] + source.text[sign.end() :]
        row = text.count("\n", 0, sign.start())
        before, after = (squeezed(each.split("\n")[row]) for each in (source.text, text))
        found.append(Mutant(source.name, row + 1, before, after, 1, text, ""))
    return found


def _grade_stub(lab: Lab) -> Outcome:
    """Grade the stub.

    Grading would call the stub no attempt, so it is put to the suites directly.
    """
    language_id = next(iter(lab.languages))
    suites = pipeline.current().checks(lab).suites(language_id)
    assert suites is not None
    found = suites.run(stubs_of(lab)[language_id], is_built=True)
    return Outcome(checks=tuple(found.results), review=found.review)


def _failures(outcome: Outcome) -> set[str]:
    """Give the kinds of failure that cost points."""
    failed = (
        r
        for r in outcome.checks
        if r.verdict in ("failed", "blocked") and (not r.share or "::" in r.check.id)
    )
    return {each.failure.kind for each in failed if each.failure}


def _first_message(outcome: Outcome) -> str:
    failed = (each for each in outcome.checks if each.failure and LEAKS not in each.check.id)
    return next(
        (
            f"{r.check.id}: {r.failure.message} {r.failure.staff_detail}"
            for r in failed
            if r.failure
        ),
        "",
    )


def _disagreement(wrong: _Wrong, theirs: str, ours: str, detail: str) -> str:
    said = "\n".join(f"    {clip(line, 200)}" for line in detail.strip().split("\n")[-12:])
    return (
        f"Nothing was added, as the two disagree: {wrong.label} {theirs} the course's command, "
        f"and {ours} the sandbox.\n{said}"
    )
