"""This runs any other runner: a command that writes TAP or JUnit XML."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.errors import KitError
from grader.core.model import Failure, Files, Frame, Source
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.kit.schema import Suite, is_named
from grader.languages.base import ToolchainMissing
from grader.languages.exit_reasons import abnormal_end
from grader.languages.suites.base import (
    MAX_TESTS,
    WHOLE_SUITE,
    SuiteRun,
    SuiteRunner,
    SuiteTask,
    TestReport,
    worded,
)
from grader.languages.suites.environment import tools_for, whole_folder
from grader.languages.suites.evidence import failed_assertion
from grader.languages.suites.supervisor import (
    FORGED,
    PLANTED_PASSED,
    Event,
    delay_of,
    skipped_failure,
)
from grader.sandbox.job import Job, Meter, Runner, Spec

_MOST_RESULT_BYTES = 16 * 2**20
_MOST_ALONE = 200  # tests that are run again by themselves
_MOST_TIMEOUTS = 12
_REASON = re.compile(
    r"\b[A-Z]\w{0,40}Error: .*|(?:syntax error|Undefined subroutine|Can't locate) .*"
)


class CommandRunner(SuiteRunner):
    def __init__(self, form: str) -> None:
        self._read = read_tap if form == "tap" else read_junit_xml

    def libraries(self, lab: Lab, settings: Suite) -> str:
        if not settings.command:
            raise KitError(f"rubric.yaml: a suite for `{settings.runner}` needs a `command`.")
        program = Path(find_program(settings.command[0])).resolve()
        return f"{program.name} {program.stat().st_size}"

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        self.libraries(task.lab, task.settings)
        run, settings = SuiteRun(), task.settings
        ending = self._run_command(task, runner, settings.command, run)
        unreported = [name for name in task.known if name not in run.reports]
        timeouts = 0
        for name in unreported[:_MOST_ALONE] if settings.only and not task.until_failure else ():
            if timeouts >= _MOST_TIMEOUTS:
                run.gave_up = True
                return run
            alone = SuiteRun(doubts=run.doubts, refusals=run.refusals)
            command = [word.replace("{name}", name) for word in settings.only]
            failure = self._run_command(task, runner, command, alone, is_alone=True)
            timeouts += failure.kind == "timeout"
            run.reports[name] = alone.reports.get(name) or TestReport(name, failure=failure)
        if not run.reports or task.known.keys() - run.reports.keys():
            run.broken[WHOLE_SUITE] = ending
        return run

    def _run_command(
        self,
        task: SuiteTask,
        runner: Runner,
        command: Sequence[str],
        run: SuiteRun,
        is_alone: bool = False,
    ) -> Failure:
        """Run the command, and add to the run. Give the failure of any test that did not report."""
        limits, settings = task.lab.settings.limits, task.settings
        program = find_program(command[0])
        prefix = Path(program).resolve().parent.parent
        beside = [str(prefix / each) for each in ("bin", "lib", "share") if prefix != Path("/")]
        tools, files = tools_for(task.lab, task.work.language, runner), dict(whole_folder(task))
        files.pop(settings.results or "", None)
        spec = Spec(
            limits.model_copy(update={"output_kb": max(limits.output_kb, 4096)}),
            argv=(program, *command[1:]),
            files=files,
            readable=(*tools.readable, *beside, *settings.runtime),
            env={**tools.env, "PATH": f"{os.path.dirname(program)}{os.pathsep}{tools.env['PATH']}"},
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
            abnormal = abnormal_end(job, meter)
            ending = worded(abnormal) if abnormal else _early_end(task, said)
            run.ending = f"exit code {job.exit.code if job.exit else ''}"
            run.refusals |= spec.refusals
            with contextlib.suppress(ValueError):
                self._take(task, job, run, delay_of(meter))
        return replace(ending, printed=clip(said, 2000))

    def _take(self, task: SuiteTask, job: Job, run: SuiteRun, delayed: float) -> None:
        seen: Counter[str] = Counter()
        events = list(self._read(job.text(_results(job, task.settings.results))))
        if len(events) > MAX_TESTS:
            run.has_too_many = run.gave_up = True
            return
        for event in with_diagnostics(events, job.text(job.stderr)):
            name = event.name[:1000]
            seen[name] += 1
            if seen[name] > 1:
                name += f" #{seen[name]}"
            if is_named(event.name, task.settings.must_fail):
                if event.status == "passed":
                    run.doubts.append(PLANTED_PASSED)
            elif event.event == "around":
                run.failed_around[event.name] = _explain(task, event)
            elif event.name not in task.tests:  # a runner may count a whole file as a test
                run.reports[name] = TestReport(
                    name,
                    scopes=event.scopes,
                    failure=None if event.status == "passed" else _explain(task, event),
                    skipped=event.status == "skipped",
                    delayed=delayed / len(events),
                )
        is_whole = bool(task.known) and task.known.keys() <= run.reports.keys()
        planted = [each for each in events if is_named(each.name, task.settings.must_fail)]
        if is_whole and task.settings.must_fail and not planted:
            run.doubts.append(FORGED)


def _early_end(task: SuiteTask, said: str) -> Failure:
    """Describe an early end, with the interpreter's reason and the place it names in the work."""
    reason = _REASON.search(said[:20_000])
    own = "The tests ended before this one had run."
    message = f"{own} {reason[0][:300]}" if reason else own
    frames = (
        Frame(each.name, int(found[1]))
        for each in task.work.sources
        if (found := re.search(rf"{re.escape(each.name)}(?::| line )(\d{{1,9}})", said))
    )
    return worded(Failure("crash", message, frames=tuple(frames)[:1]), own)


def find_program(name: str) -> str:
    found = shutil.which(name)
    if found is None or not os.path.isabs(found):
        raise ToolchainMissing(
            f"The suite runs `{name}`, which is not on PATH. Install it. A script of the kit's own "
            "needs its interpreter, as in `sh run.sh`."
        )
    return found


def _results(job: Job, name: str | None) -> bytes:
    """Read the file of results. The job has ended, and could make no link."""
    if name is None:
        return bytes(job.stdout)
    with contextlib.suppress(OSError), (job.folder / name).open("rb") as stream:
        return stream.read(_MOST_RESULT_BYTES)
    return b""


def _explain(task: SuiteTask, event: Event) -> Failure:
    if event.status == "skipped":
        return skipped_failure("")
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


_POINT = re.compile(r"( *)(not )?ok\b *(\d*) *(?:- )?(.*)")
_SUBTEST = re.compile(r"( *)# Subtest: ?(.*)")
_DIRECTIVE = re.compile(r"(?i)(?:^|(?<!\\))\s*# *(skip|todo)\S* *(.*)")
_FIELD = re.compile(r"(?m)^(\w+): ?(?:[|>][-+]?)?(.*(?:\n(?: .*|$))*)")
_GOT = re.compile(r"(?m)^#\s+(got|expected): (.*)")
_PLACE = re.compile(r"([\w./-]+\.\w+)(?::| line )(\d{1,9})")
_MOST_DEPTH = 100


def read_tap(text: str) -> Iterator[Event]:
    """Read TAP.

    A test that has subtests is no check, but if it fails while they pass, it fails them.
    """
    lines = text.split("\n")
    above: dict[int, str] = {}  # by depth, the tests that have begun
    inner: dict[int, bool] = {}  # by depth, whether one has failed
    in_block = False
    for row, line in enumerate(lines):
        if line.strip() in ("---", "...") and line.startswith(" "):
            in_block = line.strip() == "---"
        elif not in_block and (heading := _SUBTEST.fullmatch(line)):
            above[min(len(heading[1]) // 4, _MOST_DEPTH)] = _unescaped(heading[2])
        elif not in_block and (point := _POINT.fullmatch(line)):
            depth = min(len(point[1]) // 4, _MOST_DEPTH)
            description, *directive = _DIRECTIVE.split(point[4], maxsplit=1)
            own = _unescaped(description.strip()) or f"test {point[3]}"
            path = [above[level] for level in range(depth) if level in above]
            status = "skipped" if directive else "failed" if point[2] else "passed"
            child_failed = inner.pop(depth + 1, None)
            inner[depth] = inner.get(depth, False) or status == "failed"
            above.pop(depth, None)
            if child_failed is None or (status == "failed" and not child_failed):
                kind = "end" if child_failed is None else "around"
                scopes = tuple(" > ".join(path[: n + 1]) for n in range(len(path)))
                event = Event("", kind, " > ".join([*path, own]), scopes=scopes, status=status)
                yield _with_details(event, lines, row + 1) if status == "failed" else event


def _with_details(event: Event, lines: list[str], start: int) -> Event:
    details = []
    for line in lines[start : start + 400]:
        if _POINT.fullmatch(line) or _SUBTEST.fullmatch(line) or line.strip() == "...":
            break
        details.append(line)
    text = textwrap.dedent("\n".join(details))
    fields = {key: textwrap.dedent(value).strip() for key, value in _FIELD.findall(text)}
    fields |= {key.replace("got", "actual"): value for key, value in _GOT.findall(text)}
    places = _PLACE.findall(fields.get("stack") or text)
    is_error = fields.get("name", "AssertionError").strip("'") != "AssertionError"
    message = (fields.get("error") or fields.get("message", "")).strip("'")
    has_sides = "expected" in fields and "actual" in fields
    return replace(
        event,
        text="" if has_sides else message,
        expected=_as_written(fields.get("expected")),
        actual=_as_written(fields.get("actual")),
        lineage=(fields["name"].strip("'"),) if is_error else (),
        frames=tuple((file, int(line), "") for file, line in places[::-1]),
    )


def with_diagnostics(events: Sequence[Event], errors: str) -> Iterator[Event]:
    """Add what a failed test got and expected.

    Test::More writes what it got and expected to standard error, in the order of failures.
    """
    blocks = [each.split("\n") for each in re.split(r"# +Failed test", errors)[1:]]
    for event in events:
        own = event.name.rpartition(" > ")[2]
        head = "at " if re.fullmatch(r"test \d+", own) else f"'{own}'"
        fitting = (each for each in blocks if each[0].strip().startswith(head))
        if event.status == "failed" and event.actual is None and (block := next(fitting, None)):
            blocks.remove(block)
            event = _with_details(event, [line.strip() for line in block], 0)
        yield event


def _as_written(value: str | None) -> str | None:
    """Spell a value as code. Node lists an array's members by their indexes."""
    lines = (value or "").split("\n")
    if all(line.startswith(f"{index}: ") for index, line in enumerate(lines)):
        return f"[{', '.join(line.partition(': ')[2] for line in lines)}]"
    return value


def _unescaped(text: str) -> str:
    return re.sub(r"\\([#\\])", r"\1", text)


def read_junit_xml(text: str) -> Iterator[Event]:
    """Read JUnit XML. Raises ValueError if it is no such file."""
    from xml.etree import ElementTree

    from junitparser import Error, Skipped, TestCase

    start = re.search(r"<(?:\?xml|testsuite)", text)
    if not start or "<!DOCTYPE" in text:  # entities can expand without end
        raise ValueError("it is no JUnit XML")
    try:
        root = ElementTree.fromstring(text[start.start() : text.rfind(">") + 1])
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    for case in map(TestCase.fromelem, root.iter("testcase")):
        name = ".".join(filter(None, [case.classname, case.name]))
        event = Event("", "end", name, status="passed")
        for result in sorted(case.result, key=lambda each: isinstance(each, Skipped))[:1]:
            places = _PLACE.findall(result.text or "")
            event = replace(
                event,
                status="skipped" if isinstance(result, Skipped) else "failed",
                text=result.message or "",
                lineage=(result.type or "an error",) if isinstance(result, Error) else (),
                frames=tuple((file, int(line), "") for file, line in places[::-1]),
            )
        yield event
