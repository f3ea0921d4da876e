"""Proving a lab before students see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from grader.authoring import audits, probing
from grader.authoring.leaks import find_leaks
from grader.authoring.mutation import hunt_mutants, stale_marks
from grader.authoring.probing import Listed, Trial, Trials
from grader.authoring.remarks import Remark, described, fault, language_names, listed, or_ok
from grader.authoring.samples import judge_sample
from grader.authoring.solutions import (
    files_of,
    in_reference,
    in_template,
    insist_on_staff_kit,
    references,
    samples,
    stubs,
)
from grader.errors import GraderError, UsageError
from grader.kit.lab import Lab
from grader.kit.load import Kit
from grader.model import BUILD_CHECK, Outcome, Submission, figure
from grader.pool import Pool
from grader.scoring import score
from grader.text import plural

_ROOM = 2  # the reference must pass with limits this many times tighter
_SCALED = ("cpu_seconds", "check_seconds", "sleep_seconds")
_LIMITS = {"timeout": "time", "memory": "`memory_mb`", "output": "`output_kb`"}


@dataclass(frozen=True)
class Workers:
    """Two pools, so that a second opinion surely comes from another process."""

    main: Pool
    other: Pool


def labs_to_verify(kit: Kit, given: str | None, language: str | None) -> list[str]:
    insist_on_staff_kit(kit)
    asked = [kit.lab_id(given)] if given else list(kit.rubric.labs)
    found = [each for each in asked if not language or language in kit.settings(each).languages]
    if not found:
        raise UsageError(f"{kit.path} does not list `{language}` for {listed(asked)}.")
    return found


def verify(lab: Lab, workers: Workers, language: str | None, mutate: bool) -> Iterator[Remark]:
    """Remarks as they are found. With a `language`, programs in the others are not tried."""
    languages = [language] if language else list(lab.languages)
    try:
        yield from audits.audit_files(lab)
        yield from or_ok(map(fault, find_leaks(lab)), "Nothing hidden lies in the template.")
        yield from _Verification(lab, workers, languages).run(mutate)
    except GraderError as error:
        yield from map(fault, str(error).split("\n"))


class _Verification:
    def __init__(self, lab: Lab, workers: Workers, languages: Sequence[str]) -> None:
        self._lab, self._workers, self._languages = lab, workers, languages
        self._references = {n: work for n, work in references(lab).items() if n in languages}
        self._stubs = {n: work for n, work in stubs(lab).items() if n in languages}
        self._tests: dict[str, Listed] = {}
        self._consulting: set[str] = set()
        self._caught: set[str] = set()  # checks that a wrong solution fails
        self._failed_by_stub: set[str] = set()

    def run(self, mutate: bool) -> Iterator[Remark]:
        lab, pool = self._lab, self._workers.main
        if not self._references:
            wanted = " or ".join(lab.languages[name].file for name in self._languages)
            yield fault(f"{in_reference(lab)} has no solution. Add {wanted}.")
            return
        tests = pool.submit(probing.list_tests, lab).result()
        self._tests = {test.check.id: test for test in tests}
        yield from audits.audit_names(lab, tests)
        yield from self._prove_references()
        if not self._consulting:
            return  # tests that the reference fails prove nothing about other programs
        useless = {n: pool.submit(probing.try_useless, lab, w) for n, w in self._stubs.items()}
        yield from self._try_samples()
        trials = {name: future.result() for name, future in useless.items()}
        if self._stubs:
            praise = f"The stub builds and scores 0 in {language_names(self._stubs)}."
            yield from or_ok(self._stub_faults(trials), praise)
        yield from or_ok(self._toothless(trials), "No check passes whatever the program does.")
        idle = self._tests.keys() - self._caught - self._failed_by_stub
        if mutate:
            yield from hunt_mutants(lab, pool, self._references, idle)
        else:
            yield from stale_marks(lab)
        if idle:
            names = listed([f"`{name}`" for name in self._tests if name in idle])
            tried = "no stub, wrong solution or mutant" if mutate else "no stub or wrong solution"
            yield Remark("note", f"Nothing ever fails {names}: {tried} does.")

    def _prove_references(self) -> Iterator[Remark]:
        lab, workers, works = self._lab, self._workers, self._references
        tight = _tightened(lab)
        graded = {n: workers.main.grade(lab, files_of(work)) for n, work in works.items()}
        again = {n: [workers.other.submit(probing.try_tests, tight, w)] for n, w in works.items()}
        first = next(iter(works))
        again[first].append(workers.main.submit(probing.try_tests, lab, works[first], 2))
        wrong: list[Remark] = []
        unsteady = list(audits.audit_chance(lab))
        consulting = {BUILD_CHECK}
        for name, future in graded.items():
            outcome, path = future.result(), in_reference(lab, works[name].main.name)
            if unusable := _unusable(outcome, path):
                wrong.append(unusable)
                continue
            rounds = [each for trials in _results(again[name]) for each in trials.rounds]
            wrong += self._failed_checks(outcome, rounds, path)
            unsteady += self._unsteady(outcome, rounds, path)
            consulting |= {
                key for trials in rounds for key, each in trials.items() if each.consulted
            }
        self._consulting = set() if wrong else consulting
        wrong += (
            each for future in graded.values() for each in _style_faults(lab, future.result())
        )
        checks = plural(len(graded[first].result().checks), "check")
        yield from or_ok(
            wrong, f"The reference gets full marks in {language_names(works)} ({checks})."
        )
        if self._consulting or unsteady:
            yield from or_ok(
                unsteady, "It does so again, on the same inputs, within half the limits."
            )
        if self._consulting:
            yield from dict.fromkeys(
                each
                for done in graded.values()
                for each in audits.audit_promise(lab, done.result())
            )
        if unproved := [name for name in self._languages if name not in works]:
            yield Remark("note", f"There is no reference in {language_names(unproved)} to try.")

    def _failed_checks(
        self, outcome: Outcome, rounds: Sequence[Mapping[str, Trial]], path: str
    ) -> Iterator[Remark]:
        for result in outcome.checks:
            name = result.check.id
            failures = [each[name].failure for each in rounds if name in each] or [result.failure]
            if result.verdict not in ("passed", "blocked") and failures[-1] and all(failures):
                place = f" ({self._tests[name].place})" if name in self._tests else ""
                yield fault(f"{path} fails `{name}`{place}.", described(failures[-1]))

    def _unsteady(
        self, outcome: Outcome, rounds: Sequence[Mapping[str, Trial]], path: str
    ) -> Iterator[Remark]:
        if not rounds:
            yield fault(f"{path} does not load within half the limits. Raise them in the rubric.")
        for result in outcome.checks:
            name, passed = result.check.id, result.verdict == "passed"
            trials = [each[name] for each in rounds if name in each]
            if result.verdict == "blocked" or not trials:
                continue
            place, tight = self._tests[name].place, trials[0].failure
            if passed and tight and tight.kind in _LIMITS:
                yield fault(
                    f"{path} needs over half of the {_LIMITS[tight.kind]} allowed for `{name}`, "
                    "which leaves a student no room. Raise `limits` in the rubric."
                )
            elif any((each.failure is None) != passed for each in trials):
                yield fault(f"{place}: `{name}` is flaky: {path} passes it only on some runs.")
            elif passed and len({each.inputs for each in trials}) > 1:
                yield fault(
                    f"{place}: `{name}` is flaky: its inputs differ from run to run. Draw them "
                    "from the `rng` fixture, and keep nothing between runs."
                )

    def _try_samples(self) -> Iterator[Remark]:
        lab, pool = self._lab, self._workers.main
        left_out = {each.file for n, each in lab.languages.items() if n not in self._languages}
        chosen = [each for each in samples(lab) if not left_out & each.files.keys()]
        futures = [pool.grade(lab, each.files) for each in chosen]
        faults: list[Remark] = []
        for sample, future in zip(chosen, futures, strict=True):
            outcome = future.result()
            faults += judge_sample(sample, outcome, self._tests)
            if sample.must_fail is not None:
                self._caught |= {r.check.id for r in outcome.checks if r.verdict == "failed"}
        wrong = sum(each.must_fail is not None for each in chosen)
        counts = {"wrong solution": wrong, "other right solution": len(chosen) - wrong}
        if chosen:
            tried = listed([plural(count, noun) for noun, count in counts.items() if count])
            yield from or_ok(faults, f"Graded as filed: {tried}.")

    def _stub_faults(self, trials: Mapping[str, Trials]) -> Iterator[Remark]:
        for name, work in self._stubs.items():
            path, failure = in_template(self._lab, work.main.name), trials[name].build_failure
            if failure:
                yield fault(f"{path} does not build.", described(failure))
                continue
            failed = {key for key, each in trials[name].rounds[0].items() if each.failure}
            self._failed_by_stub |= failed
            outcome = self._workers.main.grade(self._lab, files_of(work)).result()
            total = score(self._lab, Submission(""), outcome).total
            if not failed and trials[name].rounds[0]:
                yield fault(
                    f"{path} passes every test: it is a solution, or the tests are too weak."
                )
            elif total != 0:
                yield fault(f"{path} should score 0, not {figure(total) or 'go to review'}.")

    def _toothless(self, trials: Mapping[str, Trials]) -> Iterator[Remark]:
        built = [each.rounds for each in trials.values() if each.rounds]
        for name, test in self._tests.items():
            tried = [(plain[name], garbled[name]) for plain, garbled in built if name in plain]
            applies = not test.languages or self._references.keys() & test.languages
            if name in self._caught or not applies:
                continue
            if name not in self._consulting and not any(plain.failure for plain, _ in tried):
                yield fault(f"{test.place}: `{name}` can't fail: it never consults `student`.")
            elif tried and not test.check.after and all(_is_fooled(*pair) for pair in tried):
                yield fault(
                    f"{test.place}: `{name}` can't fail: it passes for the stub and for a program "
                    f"that gives nonsense. Assert more, or file a solution that it catches in "
                    f"{in_reference(self._lab)}wrong/{test.name}/."
                )


def _is_fooled(plain: Trial, garbled: Trial) -> bool:
    """A stub that raises NotImplementedError fails even a test that asserts nothing."""
    return garbled.failure is None and (plain.failure is None or plain.failure.kind == "exception")


def _results(futures: Sequence[Future[Trials]]) -> list[Trials]:
    """Nothing if the first, which has the tight limits, did not even build."""
    done = [future.result() for future in futures]
    return [] if done[0].build_failure else done


def _tightened(lab: Lab) -> Lab:
    limits = lab.settings.limits
    tighter: dict[str, float] = {key: getattr(limits, key) / _ROOM for key in _SCALED}
    tighter["memory_mb"] = max(32, limits.memory_mb // _ROOM)
    tighter["output_kb"] = max(1, limits.output_kb // _ROOM)
    settings = lab.settings.model_copy(update={"limits": limits.model_copy(update=tighter)})
    return replace(lab, settings=settings)


def _unusable(outcome: Outcome, path: str) -> Remark | None:
    if outcome.error or outcome.review:
        return fault(f"{path} could not be graded. {outcome.error or outcome.review}")
    if not outcome.attempted:
        return fault(f"{path} is empty or the same as the stub, so it scores 0.")
    failure = outcome.checks[0].failure
    return fault(f"{path} does not build.", described(failure)) if failure else None


def _style_faults(lab: Lab, outcome: Outcome) -> Iterator[Remark]:
    for each in score(lab, Submission(""), outcome).findings:
        if each.lost:
            found = each.finding
            place = f"{in_reference(lab, found.file)}:{found.line}"
            yield fault(
                f"{place}: the reference loses style points.", f"{found.message} {found.remedy}"
            )
