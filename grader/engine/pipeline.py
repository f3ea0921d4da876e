"""This grades one submission: a function of the lab and the files, wherever it runs."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.core.disk import digest
from grader.core.errors import GraderError, KitError
from grader.core.model import BUILD_CHECK, CheckResult, Failure, Files, Outcome, Source
from grader.core.text import decode, encoding_is_guessed
from grader.kit.lab import Lab
from grader.languages import HOST_LANGUAGE, language
from grader.languages.base import REFUSED, ToolchainMissing, Work
from grader.languages.exit_reasons import WALL_MESSAGE
from grader.languages.suites.runners import runner_of
from grader.sandbox import open_runner
from grader.sandbox.job import Runner, SandboxError

if TYPE_CHECKING:
    from grader.engine.checks import Checked, LabChecks
    from grader.engine.locate import Located
    from grader.engine.reference_proof import ReferenceProof

_MOST_LABS = 8
_JUDGES = ("analysis", "core/text.py", "engine", "languages", "sandbox")
_JUDGING_LIBRARIES = """
    charset-normalizer pycodestyle pytest
    tree-sitter tree-sitter-c tree-sitter-cpp tree-sitter-java tree-sitter-python
""".split()


class Grader:
    """This holds what is worth keeping between submissions: the sandbox and the collected tests.

    Without `shortcuts`, nothing is kept between builds. Tests hold the build caches to that.
    With `proposes`, work that does not build gets a proposal, if a mend can be found.
    """

    def __init__(
        self,
        private: Sequence[Path] = (),
        *,
        portable: bool = False,
        shortcuts: bool = True,
        runner: Runner | None = None,
        proposes: bool = False,
    ) -> None:
        self._private, self._portable, self._shortcuts = private, portable, shortcuts
        self._runner = runner  # one that is open already
        self._proposes = proposes
        self._labs: dict[str, ReferenceProof] = {}

    def __enter__(self) -> Grader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def runner(self) -> Runner:
        if self._runner is None:
            self._runner = open_runner(self._private, portable=self._portable)
            self._runner.shortcuts = self._shortcuts
        return self._runner

    def close(self) -> None:
        labs, self._labs = self._labs, {}
        runner, self._runner = self._runner, None
        try:
            for proof in labs.values():
                proof.checks.close()
        except SandboxError:
            pass  # its processes went with it
        finally:
            if runner is not None:
                runner.close()

    def checks(self, lab: Lab) -> LabChecks:
        return self._proof(lab).checks

    def _proof(self, lab: Lab) -> ReferenceProof:
        # These bring pytest, which a process that only hands out work can do without.
        from grader.engine.checks import LabChecks
        from grader.engine.reference_proof import ReferenceProof

        if lab.fingerprint not in self._labs:
            if len(self._labs) >= _MOST_LABS:
                self._labs.pop(next(iter(self._labs))).checks.close()
            checks = LabChecks(lab, self.runner)
            if lab.reference:
                checks.insist_on_tests()
            self._labs[lab.fingerprint] = ReferenceProof(checks)
        return self._labs[lab.fingerprint]

    def grade(self, lab: Lab, files: Files) -> Outcome:
        """Grade one submission.

        Raises KitError if the tests are unusable; any other fault of ours is in the outcome.
        """
        outcome = self._outcome(lab, files)
        if not self._proposes or not _may_have_a_slip(outcome):
            return outcome
        from grader.engine.mending.proposing import propose

        try:
            grade_mended = functools.partial(self._outcome, lab)
            proposal = propose(self.checks(lab), self.runner, files, grade_mended)
        except Exception as error:  # the mark stands without a proposal
            self.close()
            warning = f"The search for a mend failed on some work ({type(error).__name__})."
            return replace(outcome, warnings=(*outcome.warnings, warning))
        return replace(outcome, proposal=proposal)

    def _outcome(self, lab: Lab, files: Files) -> Outcome:
        try:
            outcome = self._grade(lab, files)
            return language(outcome.language).repack(outcome) if outcome.language else outcome
        except KitError:
            raise
        except ToolchainMissing as error:
            return Outcome(error=str(error))
        except (GraderError, OSError) as error:
            self.close()  # the next submission starts with a new sandbox
            return Outcome(error=f"The grader could not run this work: {error}")

    def _grade(self, lab: Lab, files: Files) -> Outcome:
        from grader.engine.locate import locate
        from grader.engine.style import style_findings

        checks = self.checks(lab)
        found = locate(lab, files)
        work = found.work
        if work is None or not found.attempted:
            language_id = work.language if work else next(iter(lab.languages))
            idle = Failure("blocked", "Not run, because there is no work to test.")
            return Outcome(
                language=work.language if work else "",
                attempted=bool(found.review),
                checks=tuple(CheckResult(c, "blocked", idle) for c in checks.checks(language_id)),
                sources=work.sources if work else (),
                notes=found.notes,
                review=found.review,
            )
        language(work.language).toolchain.version()
        checked = self._proof(lab).confirm(work.language, checks.run(work))
        checked = _with_pitfalls(work, checked)
        failures = [result.failure for result in checked.results if result.failure]
        return Outcome(
            language=work.language,
            checks=checked.results,
            findings=style_findings(lab, work),
            sources=work.sources,
            notes=(*found.notes, *checked.notes),
            review=_reason_for_review(files, found, work, checked),
            doubts=checked.doubts,
            doubtful=checked.may_be_load
            or any(failure.message == WALL_MESSAGE for failure in failures),
            isolation=self.runner.guards,
            risks=self.runner.risks,
            warnings=checked.warnings,
        )


def _with_pitfalls(work: Work, checked: Checked) -> Checked:
    """Name code that works only with some other tools, and point each wrong answer to it.

    The note does not depend on any verdict, since students see notes before the release.
    """
    from grader.analysis.syntax import read

    described = language(work.language)
    for pattern, advice in described.pitfalls:
        for source in work.sources:
            if described.syntax is None or not re.search(pattern, source.text):
                continue
            code = read(described.syntax, source.text).bare
            if found := re.search(pattern, code):
                line = code.count("\n", 0, found.start()) + 1
                note = f"Line {line} of {source.name} has `{found[0]}`. {advice}"
                remedy = f"The cause may be `{found[0]}`: see the note on it."
                results = tuple(_with_remedy(each, remedy) for each in checked.results)
                return replace(checked, results=results, notes=(*checked.notes, note))
    return checked


def _with_remedy(result: CheckResult, remedy: str) -> CheckResult:
    failure = result.failure
    if failure is None or failure.kind != "wrong":
        return result
    return replace(result, failure=replace(failure, remedy=f"{failure.remedy} {remedy}".strip()))


def _reason_for_review(files: Files, found: Located, work: Work, checked: Checked) -> str:
    """Say why a person must look at these results, if one must. The weightiest reason wins."""
    from grader.engine.checks import OUT_OF_TIME

    built, *others = checked.results
    failures = [result.failure for result in checked.results if result.failure]
    for failure in failures:
        if failure.remedy.startswith(REFUSED):
            return failure.remedy
    if checked.varies:
        return "The program does not act alike on every run, so staff will decide its mark."
    if _may_be_misread(files, work.sources, failures):
        return (
            "The code is not saved as UTF-8, so its text may have been misread. Staff will "
            "look at it. Save it as UTF-8 next time."
        )
    if failures and work.left_out:
        return "Some files were left out for lack of room, which may be why a check failed."
    if built.failure and found.replaced:
        names = ", ".join(found.replaced[:6])
        return f"The course's own {names} was used, which may be why the code does not build."
    if OUT_OF_TIME in failures and any(r.verdict == "passed" and r.check.reaches for r in others):
        return "Time ran out before every check was run, and some of the rest might pass."
    if any(frame.file in found.lacking for failure in failures for frame in failure.frames):
        return "A check failed in a file that was not handed in, so staff will look at it."
    return checked.review


def _may_have_a_slip(outcome: Outcome) -> bool:
    """Tell whether the work does not build, or lacks a name that is missed only as it runs."""
    if not outcome.language or not language(outcome.language).mender:
        return False
    signs = language(outcome.language).slips_at_run_time
    for result in outcome.checks:
        failure = result.failure
        if failure is None or result.verdict not in ("failed", "review"):
            continue
        if failure.kind == "build" or result.check.id == BUILD_CHECK:
            return True
        if signs and re.search(signs, f"{failure.message} {failure.staff_detail}"):
            return True
    return False


def _may_be_misread(files: Files, sources: Sequence[Source], failures: Sequence[Failure]) -> bool:
    """Tell whether a check failed on characters that come of a guess at a file's encoding."""
    unexpected = {
        character
        for failure in failures
        for character in set(failure.actual or failure.printed) - set(failure.expected or "")
        if not character.isascii()
    }
    if not unexpected:
        return False
    texts = {source.text for source in sources if not unexpected.isdisjoint(source.text)}
    return any(encoding_is_guessed(data) and decode(data) in texts for data in files.values())


_current: Grader | None = None


def use(grader: Grader) -> None:
    """Make `grader` the one behind `grade` in this process."""
    global _current
    _current = grader


def current() -> Grader:
    if _current is None:
        use(Grader())
    assert _current is not None
    return _current


def grade(lab: Lab, files: Files) -> Outcome:
    return current().grade(lab, files)


def run_key(lab: Lab, files: Files, toolchains: Mapping[str, str] | None = None) -> str:
    """Give a key that is equal for two gradings exactly when the second would find the same.

    `toolchains`, by language, are those of the machines that grade, if not this one.
    """
    # Asking a compiler for its version takes time, so only those that could be used are asked.
    names = " ".join(files).lower()
    used = [
        name
        for name in lab.languages
        if HOST_LANGUAGE not in lab.languages
        or any(ending in names for ending in language(name).endings)
    ]
    versions = map(toolchains.__getitem__ if toolchains else toolchain, [HOST_LANGUAGE, *used])
    facts = [code_version(), lab.fingerprint, digest(files), *versions]
    with contextlib.suppress(ToolchainMissing):  # grading says so
        facts += [language(name).toolchain.libraries(lab) for name in used]
        for name, settings in lab.settings.suites.items():
            facts.append(runner_of(lab, name).libraries(lab, settings))
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()


@functools.cache
def toolchain(language_id: str) -> str:
    try:
        return language(language_id).toolchain.version()
    except ToolchainMissing:
        return "missing"


@functools.cache
def code_version() -> str:
    """Give a digest of the code that decides outcomes, which a version number would not follow."""
    from importlib.metadata import version

    package = Path(__file__).parent.parent
    paths = [package / name for name in _JUDGES]
    files = {
        file.relative_to(package).as_posix(): file.read_bytes()
        for path in paths
        for file in ([path] if path.is_file() else path.rglob("*.*"))
        if file.is_file() and file.suffix != ".pyc"
    }
    return digest(files | {name: version(name).encode() for name in _JUDGING_LIBRARIES})
