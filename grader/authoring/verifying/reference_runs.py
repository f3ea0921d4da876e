"""This runs a lab's reference several times, and the solutions in wrong/ and right/."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from grader.authoring.diagnostics import Diagnostic, described, fault, listed
from grader.authoring.filling import with_answers
from grader.authoring.solutions import ANY_CHECK, Sample, files_of, in_reference
from grader.authoring.verifying import probing
from grader.authoring.verifying.probing import Listed, Trial
from grader.core.errors import KitError
from grader.core.model import BUILD_CHECK, CheckResult, Failure, Finding, Outcome, Submission
from grader.core.text import fold
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab
from grader.kit.load import suggest
from grader.kit.scoring import STRUCTURE_PREFIX, score
from grader.languages.base import Work

_ROOM = 2  # the reference must pass with limits this many times tighter
_SCALED = ("cpu_seconds", "check_seconds", "sleep_seconds")
_LIMITS = {"timeout": "time", "memory": "`memory_mb`", "output": "`output_kb`"}


@dataclass(frozen=True)
class Workers:
    """These are two pools, so that a second opinion surely comes from another process."""

    main: Pool
    other: Pool


class ReferenceRuns:
    """This runs a reference in several ways.

    The runs begin at once. With `repeated`, there are two more in one process.
    """

    def __init__(self, lab: Lab, work: Work, workers: Workers, repeated: bool) -> None:
        self._lab, self._work, self._pool = lab, work, workers.main
        self._path = in_reference(lab, work.main.name)
        self._graded = workers.main.grade(lab, files_of(work))
        self._tight = workers.other.submit(probing.try_tests, _tightened(lab), work)
        self._repeats = [workers.main.submit(probing.try_tests, lab, work, 2)] if repeated else []

    @property
    def outcome(self) -> Outcome:
        return self._graded.result()

    @cached_property
    def _trials(self) -> dict[str, list[Trial]]:
        """Give the trials by check, the one under tight limits first."""
        found: dict[str, list[Trial]] = {}
        for future in (self._tight, *self._repeats):
            for name, trial in (each for one in future.result().rounds for each in one.items()):
                found.setdefault(name, []).append(trial)
        return found

    def consulted_by(self) -> set[str]:
        return {name for name, trials in self._trials.items() if any(t.consulted for t in trials)}

    def failures(self, tests: dict[str, Listed]) -> Iterator[Diagnostic]:
        """Give the checks that it fails every time. Those with one cause share a diagnostic."""
        outcome, path = self.outcome, self._path
        if outcome.error or outcome.review:
            yield fault(f"{path} could not be graded. {outcome.error or outcome.review}")
        elif not outcome.attempted:
            yield fault(f"{path} is empty or the same as the stub, so it scores 0.")
        elif unbuilt := outcome.checks[0].failure:
            yield fault(f"{path} does not build.", described(unbuilt))
        else:
            by_cause: dict[str, list[str]] = {}
            for name, failure in self._steady_failures():
                place = f" ({tests[name].place})" if name in tests else ""
                by_cause.setdefault(described(failure), []).append(f"`{name}`{place}")
            for cause, names in by_cause.items():
                yield fault(f"{path} fails {listed(names)}.", cause)

    def _steady_failures(self) -> Iterator[tuple[str, Failure]]:
        for result in self.outcome.checks:
            trials = self._trials.get(result.check.id, ())
            failures = [each.failure for each in trials] or [result.failure]
            if result.verdict not in ("passed", "blocked") and failures[-1] and all(failures):
                yield result.check.id, failures[-1]

    def style_faults(self) -> Iterator[Diagnostic]:
        for each in score(self._lab, Submission(""), self.outcome).findings:
            if each.lost:
                found = each.finding
                place = f"{in_reference(self._lab, found.file)}:{found.line}"
                advice = f"{found.message}\n{_style_advice(found)}"
                yield fault(f"{place}: the reference loses style points.", advice)

    def unsteadiness(self, tests: dict[str, Listed]) -> Iterator[Diagnostic]:
        path = self._path
        if not self.outcome.attempted or not self.outcome.checks or self.outcome.checks[0].failure:
            return
        if self._tight.result().build_failure:
            yield fault(f"{path} does not load within half the limits. Raise them in the rubric.")
            return
        for result in self.outcome.checks:
            name, passed = result.check.id, result.verdict == "passed" or bool(result.share)
            trials = self._trials.get(name)
            if result.verdict == "blocked" or not trials:
                continue
            flaky, tight = f"{tests[name].place}: `{name}` is flaky", trials[0].failure
            if passed and tight and tight.kind in _LIMITS:
                yield fault(
                    f"{path} needs over half of the {_LIMITS[tight.kind]} allowed for `{name}`, "
                    "which leaves a student no room. Raise `limits` in the rubric."
                )
            elif any((each.failure is None) != passed for each in trials):
                yield fault(f"{flaky}: {path} passes it only on some runs.")
            elif passed and len({each.inputs for each in trials}) > 1:
                yield fault(
                    f"{flaky}: its inputs differ from run to run. Draw them from the `rng` "
                    "fixture, and keep nothing between runs."
                )

    def handout_faults(self) -> Iterator[Diagnostic]:
        """Try the reference on the handout alone.

        A public test may lean on a hidden file, which nobody notices in the staff's kit.
        """
        problem = "The public tests don't work on a student's machine, where reference/ is not."
        try:
            theirs = with_answers(self._lab, self._pool).public()
            outcome = self._pool.grade(theirs, files_of(self._work)).result()
        except KitError as error:
            yield fault(problem, str(error))
            return
        for result in outcome.checks:
            if result.failure and result.check.public and not result.share:
                yield fault(problem, f"`{result.check.id}`: {described(result.failure)}")
                return


def _style_advice(finding: Finding) -> str:
    if finding.criterion == "indentation":
        return "Indent it anew, or set your own `style: {indentation: {spaces: N}}` in the rubric."
    if finding.criterion == "comments":
        return (
            "Add one. Solution markers earn nothing, nor does a comment that is in the stub "
            "too, unless the rubric sets `count_stub_comments: true`."
        )
    return finding.remedy


def _tightened(lab: Lab) -> Lab:
    limits = lab.settings.limits
    tighter: dict[str, float] = {key: getattr(limits, key) / _ROOM for key in _SCALED}
    tighter["memory_mb"] = max(32, limits.memory_mb // _ROOM)
    tighter["output_kb"] = max(1, limits.output_kb // _ROOM)
    settings = lab.settings.model_copy(update={"limits": limits.model_copy(update=tighter)})
    return replace(lab, settings=settings)


def judge_sample(
    sample: Sample, outcome: Outcome, tests: Mapping[str, Listed]
) -> Iterator[Diagnostic]:
    if not sample.files:
        yield fault(f"{sample.path} is in a language that the lab does not have. Remove it.")
    elif sample.must_fail == "":
        yield fault(f"{sample.path} must lie in a folder named after the check that it fails.")
    elif outcome.error or outcome.review or not outcome.attempted:
        cause = outcome.error or outcome.review or " ".join(outcome.notes)
        yield fault(f"{sample.path} could not be graded. {cause}")
    elif (unbuilt := outcome.checks[0].failure) and sample.must_fail != BUILD_CHECK:
        yield fault(f"{sample.path} does not build.", described(unbuilt))
    elif sample.must_fail is None:
        for result in [each for each in outcome.checks if each.failure][:1]:
            assert result.failure is not None
            yield fault(f"{sample.path} fails `{result.check.id}`.", described(result.failure))
    else:
        yield from _judge_wrong(sample.path, sample.must_fail, outcome, tests)


def _judge_wrong(
    path: str, target: str, outcome: Outcome, tests: Mapping[str, Listed]
) -> Iterator[Diagnostic]:
    def name(result: CheckResult) -> str:
        key = result.check.id
        return tests[key].name if key in tests else key.removeprefix(STRUCTURE_PREFIX)

    meant = [r for r in outcome.checks if fold(target) in (fold(name(r)), fold(r.check.id))]
    meant = meant or (list(outcome.checks) if target == ANY_CHECK else [])
    if not meant:
        valid = list(dict.fromkeys(map(name, outcome.checks)))
        yield fault(f"{path}: no check `{target}` applies to it. {suggest(target, valid)}")
    elif not any(result.verdict == "failed" for result in meant):
        failed = dict.fromkeys(f"`{name(r)}`" for r in outcome.checks if r.verdict == "failed")
        others = f"It fails {listed(list(failed))}." if failed else "It fails no check at all."
        reasons = [result.failure.message for result in meant if result.failure][:1]
        what = "be caught" if target == ANY_CHECK else f"fail `{target}`"
        yield fault(f"{path} should {what}, but does not.", "\n".join([*reasons, others]))
