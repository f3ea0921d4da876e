"""This proves a lab before students see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from grader.authoring.diagnostics import Diagnostic, described, fault, language_names, listed, or_ok
from grader.authoring.leaks import find_leaks
from grader.authoring.solutions import (
    files_of,
    in_reference,
    in_template,
    insist_on_staff_kit,
    references,
    samples,
    stubs,
)
from grader.authoring.verifying import audits, probing
from grader.authoring.verifying.audits import audit_style
from grader.authoring.verifying.mutation import hunt_mutants, stale_marks
from grader.authoring.verifying.probing import Listed, Trial, Trials
from grader.authoring.verifying.reference_runs import ReferenceRuns, Workers, judge_sample
from grader.core.errors import GraderError, UsageError
from grader.core.model import Submission, figure
from grader.core.text import plural
from grader.kit.lab import Lab
from grader.kit.load import Kit
from grader.kit.scoring import score


def labs_to_verify(kit: Kit, given: str | None, language: str | None) -> list[str]:
    insist_on_staff_kit(kit)
    asked = [kit.lab_id(given)] if given else list(kit.rubric.labs)
    found = [each for each in asked if not language or language in kit.settings(each).languages]
    if not found:
        raise UsageError(f"{kit.path} does not list `{language}` for {listed(asked)}.")
    return found


def verify(lab: Lab, workers: Workers, language: str | None, mutate: bool) -> Iterator[Diagnostic]:
    """Give diagnostics as they are found.

    With a `language`, programs in the others are not tried.
    """
    languages = [language] if language else list(lab.languages)
    try:
        yield from audits.audit_files(lab)
        yield from audits.lint_tests(lab)
        yield from audit_style(lab)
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
        self._failed_by_useless: set[str] = set()

    def run(self, mutate: bool) -> Iterator[Diagnostic]:
        lab, pool = self._lab, self._workers.main
        if not self._references:
            wanted = " or ".join(lab.languages[name].file for name in self._languages)
            yield fault(f"{in_reference(lab)} has no solution. Add {wanted}.")
            return
        first = next(iter(self._references))
        reads = self._workers.other.submit(probing.outside_reads, lab, self._references[first])
        for name, place in reads.result().items():
            yield fault(
                f"{place} reads {name}, which is outside the lab, so grading can't rely on it.",
                f"Put it in {in_reference(lab)} or reference/common/, and find it from `__file__`.",
            )
        tests = pool.submit(probing.list_tests, lab).result()
        self._tests = {test.check.id: test for test in tests}
        yield from audits.audit_names(lab, tests)
        yield from audits.audit_comparing(lab)
        runs = [
            ReferenceRuns(lab, work, self._workers, repeated=name == first)
            for name, work in self._references.items()
        ]
        failures = [each for run in runs for each in run.failures(self._tests)]
        yield from self._judge_references(runs, failures)
        if not failures:  # tests that the reference fails prove nothing about other programs
            self._consulting = {name for run in runs for name in run.consulted_by()}
            yield from self._judge_tests(mutate)

    def _judge_references(
        self, runs: list[ReferenceRuns], failures: list[Diagnostic]
    ) -> Iterator[Diagnostic]:
        lab, names = self._lab, language_names(self._references)
        style = [each for run in runs for each in run.style_faults()]
        checks = plural(len(runs[0].outcome.checks), "check")
        yield from or_ok(failures + style, f"The reference gets full marks in {names} ({checks}).")
        unsteady = [each for run in runs for each in run.unsteadiness(self._tests)]
        unsteady += audits.audit_chance(lab)
        if unsteady or not failures:
            yield from or_ok(unsteady, "It does so again, on the same inputs, in half the limits.")
        if not failures and not unsteady:
            promises = [each for run in runs for each in audits.audit_promise(lab, run.outcome)]
            praise = "`grader check` works in the handout, and is right about the hidden points."
            yield from or_ok([*runs[0].handout_faults(), *promises], praise)
        if unproved := [name for name in self._languages if name not in self._references]:
            yield Diagnostic("note", f"There is no reference in {language_names(unproved)} to try.")

    def _judge_tests(self, mutate: bool) -> Iterator[Diagnostic]:
        lab, pool = self._lab, self._workers.main
        works = self._stubs or self._references
        useless = {n: pool.submit(probing.try_useless, lab, work) for n, work in works.items()}
        yield from self._try_samples()
        trials = {name: future.result() for name, future in useless.items()}
        if self._stubs:
            builds = "" if lab.settings.suites else " builds and"
            praise = f"The stub{builds} scores 0 in {language_names(self._stubs)}."
            yield from or_ok(self._stub_faults(trials), praise)
        else:
            self._failed_by_useless = {
                name
                for each in trials.values()
                for garbled in each.rounds[1:]
                for name, trial in garbled.items()
                if trial.failure
            }
        yield from or_ok(self._toothless(trials), "No check passes whatever the program does.")
        idle = self._tests.keys() - self._caught - self._failed_by_useless
        if mutate and not any(each.subject for each in lab.settings.suites.values()):
            yield from hunt_mutants(lab, pool, self._references, idle)
        else:
            yield from stale_marks(lab)
        if idle:
            names = listed([f"`{name}`" for name in self._tests if name in idle])
            tried = "stub, wrong solution or mutant" if mutate else "stub or wrong solution"
            yield Diagnostic("note", f"No {tried} fails {names}.")

    def _try_samples(self) -> Iterator[Diagnostic]:
        lab, pool = self._lab, self._workers.main
        left_out = {each.file for n, each in lab.languages.items() if n not in self._languages}
        chosen = [each for each in samples(lab) if not left_out & each.files.keys()]
        futures = [pool.grade(lab, each.files) for each in chosen]
        faults: list[Diagnostic] = []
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

    def _stub_faults(self, trials: Mapping[str, Trials]) -> Iterator[Diagnostic]:
        for name, work in self._stubs.items():
            path, failure = in_template(self._lab, work.main.name), trials[name].build_failure
            if failure:
                yield fault(f"{path} does not build.", described(failure))
                continue
            failed = {key for key, each in trials[name].rounds[0].items() if each.failure}
            self._failed_by_useless |= failed
            outcome = self._workers.main.grade(self._lab, files_of(work)).result()
            total = score(self._lab, Submission(""), outcome).total
            if not failed and trials[name].rounds[0]:
                yield fault(
                    f"{path} passes every test: it is a solution, or the tests are too weak."
                )
            elif total != 0:
                yield fault(f"{path} should score 0, not {figure(total) or 'go to review'}.")

    def _toothless(self, trials: Mapping[str, Trials]) -> Iterator[Diagnostic]:
        built = [each.rounds for each in trials.values() if each.rounds]
        for name, test in self._tests.items():
            tried = [(plain[name], garbled[name]) for plain, garbled in built if name in garbled]
            applies = not test.languages or self._references.keys() & test.languages
            if name in self._caught or not applies or test.in_suite:
                continue
            if name not in self._consulting and not any(plain.failure for plain, _ in tried):
                yield fault(f"{test.place}: `{name}` can't fail: it never consults `student`.")
            elif test.check.after or not (self._stubs or self._lab.signatures):
                continue  # a garbled reference still writes the right files and exit code
            elif tried and all(_is_fooled(*pair) for pair in tried):
                yield fault(
                    f"{test.place}: `{name}` can't fail: it passes for a program that does nothing "
                    f"useful. Assert more, or file a solution that it catches in "
                    f"{in_reference(self._lab)}wrong/{test.name}/."
                )


def _is_fooled(plain: Trial, garbled: Trial) -> bool:
    """Say whether a test passes useless work.

    A stub that raises NotImplementedError fails even a test that asserts nothing.
    """
    return garbled.failure is None and (plain.failure is None or plain.failure.kind == "exception")
