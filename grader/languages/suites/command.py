"""Any other runner: a command that writes TAP or JUnit XML."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.errors import KitError
from grader.core.model import Failure, Files, Frame, Source
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.kit.suite_schema import Suite, is_named
from grader.languages.base import ToolchainMissing
from grader.languages.exit_reasons import abnormal_end
from grader.languages.suites import result_files
from grader.languages.suites.base import MAX_TESTS, SuiteRun, SuiteRunner, SuiteTask, TestReport
from grader.languages.suites.events import FORGED, PLANTED_PASSED, Event
from grader.languages.suites.evidence import failed_assertion
from grader.sandbox.job import Exit, Job, Meter, Runner, Spec

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
SYSTEM_PROGRAMS = ("/usr/bin", "/bin")
_SYSTEM_RUNTIMES = (
    *SYSTEM_PROGRAMS,
    "/usr/lib",
    "/usr/libexec",
    "/usr/share",
    "/usr/include",
    "/etc/perl",
)
_MOST_RESULT_BYTES = 16 * 2**20
_MOST_ALONE = 200  # tests that are run again by themselves
_MOST_TIMEOUTS = 12
_REASON = re.compile(
    r"\b[A-Z]\w{0,40}Error: .*|(?:syntax error|Undefined subroutine|Can't locate) .*"
)
_FORGING = re.compile(r"<testcase|<testsuite|TAP version|\bok \d|\bok [$%{]|[\"'`]ok [\"'`]")


class CommandRunner(SuiteRunner):
    def __init__(self, form: str) -> None:
        self._read = result_files.read_tap if form == "tap" else result_files.read_junit_xml

    def libraries(self, lab: Lab, settings: Suite) -> str:
        if not settings.command:
            raise KitError(f"rubric.yaml: a suite for `{settings.runner}` needs a `command`.")
        program = Path(find_program(settings.command[0])).resolve()
        return f"{program.name} {program.stat().st_size}"

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        self.libraries(task.lab, task.settings)
        run, settings = SuiteRun(), task.settings
        code = "\n".join(each.text for each in task.work.sources) * (not task.by_student)
        if _FORGING.search(code) or (
            settings.results and posixpath.basename(settings.results) in code
        ):
            run.doubts.append(FORGED)
        ending = self._run_command(task, runner, settings.command, run)
        unreported = [name for name in task.known if name not in run.reports]
        timeouts = 0
        for name in unreported[:_MOST_ALONE] if settings.only and not task.until_failure else ():
            if timeouts >= _MOST_TIMEOUTS:
                run.gave_up = True
                return run
            alone = SuiteRun(doubts=run.doubts)
            command = [word.replace("{name}", self.spell(name)) for word in settings.only]
            failure = self._run_command(task, runner, command, alone, is_alone=True)
            timeouts += failure.kind == "timeout"
            run.reports[name] = alone.reports.get(name) or TestReport(name, failure=failure)
        if not run.reports or task.known.keys() - run.reports.keys():
            run.broken[""] = ending
        return run

    def spell(self, name: str) -> str:
        """A test's name as `only` needs it."""
        return name

    def _run_command(
        self,
        task: SuiteTask,
        runner: Runner,
        command: Sequence[str],
        run: SuiteRun,
        is_alone: bool = False,
    ) -> Failure:
        """Adds to the run. What it returns is the failure of any test that did not report."""
        limits, settings = task.lab.settings.limits, task.settings
        program = find_program(command[0])
        prefix = Path(program).resolve().parent.parent
        beside = [str(prefix / each) for each in ("bin", "lib", "share") if prefix != Path("/")]
        sources = {each.name: each.text.encode(errors="replace") for each in task.work.sources}
        files = {**task.work.data, **sources, **task.files, **task.tests}
        files.pop(settings.results or "", None)
        spec = Spec(
            limits.model_copy(update={"output_kb": max(limits.output_kb, 4096)}),
            argv=(program, *command[1:]),
            files=files,
            readable=(*_SYSTEM_RUNTIMES, *beside, *settings.runtime),
            env={"PATH": f"{os.path.dirname(program)}:{SYSTEM_PATH}", "OPENSSL_CONF": os.devnull},
            executes=True,
            cap_address_space=False,
            spare_memory_mb=256,
            spare_processes=48,
        )
        meter = Meter.for_check(limits)
        meter.call_seconds = meter.call_seconds if is_alone else meter.check_seconds
        with runner.start(spec) as job:
            job.end_input()
            job.wait(meter)
            run.loading_seconds = meter.cpu
            said = job.text(job.stderr + job.stdout[-2000:])
            ending = abnormal_end(job, meter) or _early_end(task, said)
            with contextlib.suppress(ValueError):
                self._take(task, job, run)
        return replace(ending, printed=clip(said, 2000))

    def _take(self, task: SuiteTask, job: Job, run: SuiteRun) -> None:
        seen: Counter[str] = Counter()
        events = list(self._read(job.text(_results(job, task.settings.results))))[:MAX_TESTS]
        for event in result_files.with_diagnostics(events, job.text(job.stderr)):
            seen[event.name] += 1
            name = event.name[:1000] + f" #{seen[event.name]}" * (seen[event.name] > 1)
            if is_named(event.name, task.settings.must_fail):
                run.doubts += [PLANTED_PASSED] * (event.status == "passed")
            elif event.name not in task.tests:  # a runner may count a whole file as a test
                failure = None if event.status == "passed" else _explain(task, event)
                run.reports[name] = TestReport(
                    name, failure=failure, skipped=event.status == "skipped"
                )
        is_whole = bool(task.known) and task.known.keys() <= run.reports.keys()
        planted = [each for each in events if is_named(each.name, task.settings.must_fail)]
        failed = any(each.status == "failed" for each in events)
        if is_whole and task.settings.must_fail and not planted:
            run.doubts.append(FORGED)
        elif is_whole and not failed and job.exit != Exit(0):
            run.doubts.append("Every test passed, but the command that runs them failed.")


def _early_end(task: SuiteTask, said: str) -> Failure:
    """With the interpreter's reason, and the place that it names in the work."""
    reason = _REASON.search(said[:20_000])
    message = f"The tests ended before this one had run. {reason[0][:300] if reason else ''}"
    frames = (
        Frame(each.name, int(found[1]))
        for each in task.work.sources
        if (found := re.search(rf"{re.escape(each.name)}(?::| line )(\d{{1,9}})", said))
    )
    return Failure("crash", message.strip(), frames=tuple(frames)[:1])


def find_program(name: str) -> str:
    found = shutil.which(name)
    if found is None or not os.path.isabs(found):
        raise ToolchainMissing(
            f"The suite runs `{name}`, which is not on PATH. Install it. A script of the kit's own "
            "needs its interpreter, as in `sh run.sh`."
        )
    return found


def _results(job: Job, name: str | None) -> bytes:
    """The job has ended, and could make no link."""
    if name is None:
        return bytes(job.stdout)
    with contextlib.suppress(OSError), (job.folder / name).open("rb") as stream:
        return stream.read(_MOST_RESULT_BYTES)
    return b""


def _explain(task: SuiteTask, event: Event) -> Failure:
    if event.status == "skipped":
        return Failure("wrong", "The test was skipped.")
    event = replace(event, frames=tuple(_known_frames(event, task.tests, task.work.sources)))
    if not event.lineage:
        return failed_assertion(task, event, "")
    message = f"Your code raised {event.lineage[0]}: {clip(event.text, 400)}"
    return Failure("exception", message, frames=event.places)


def _known_frames(
    event: Event, tests: Files, sources: Sequence[Source]
) -> Iterator[tuple[str, int, str]]:
    names = {posixpath.basename(name): name for name in (*tests, *(each.name for each in sources))}
    for file, line, function in event.frames:
        if name := names.get(posixpath.basename(file)):
            yield name, line, function
