"""Holding the solutions in wrong/ and right/ to the way that they are filed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from grader.authoring.diagnostics import Diagnostic, described, fault, listed
from grader.authoring.probing import Listed
from grader.authoring.solutions import ANY_CHECK, Sample
from grader.core.model import BUILD_CHECK, CheckResult, Outcome
from grader.core.text import fold
from grader.kit.scoring import STRUCTURE_PREFIX
from grader.kit.yaml_file import suggest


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
