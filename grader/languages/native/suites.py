"""Suites for Unity, Catch2, GoogleTest, or a `main` of asserts."""

from __future__ import annotations

import functools
import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.model import Failure, Frame, Source
from grader.core.text import decode, plural
from grader.kit.lab import Lab
from grader.kit.suite_schema import Suite
from grader.languages import language
from grader.languages.braces.bodies import always_equal, bodies
from grader.languages.compiled.build_cache import build_cache
from grader.languages.exit_reasons import over_limit, unanswered
from grader.languages.native import crashes, importing, units
from grader.languages.native.line_table import look_up
from grader.languages.native.program import NativeToolchain, fixed_seeds
from grader.languages.native.sanitizers import program_spec
from grader.languages.native.suite_building import SuiteBuilder
from grader.languages.native.suite_sources import interference
from grader.languages.suites.base import (
    LEAKS,
    Framework,
    SuiteRun,
    SuiteRunner,
    Suites,
    SuiteTask,
    TestReport,
)
from grader.languages.suites.events import Event, Supervisor, job_limits
from grader.languages.suites.evidence import failed_assertion, with_call
from grader.sandbox.job import Exit, Job, Meter, Runner

_UNITY_FAILURE = re.compile(r":(\d{1,9}):\w+:FAIL(?:: ?(.*))?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_UNCOMPILED = re.compile(rb"\[labgrader uncompiled\] (\d{1,6})\n\Z")
_ASSERTION = re.compile(r": ([^\n:]+):(\d{1,9}): [^\n]*Assertion [`'].*' failed")
_SIDES = re.compile(r"(?s)(.*?)[ \n](==|!=|<=|>=|<|>)[ \n](.*)")
_SAYS_FAILED = re.compile(r"(?i)\bfail|\bnot ok\b|\bwrong\b|\bincorrect\b")
_CAN_FAIL = re.compile(r"\b(?:return\b|exit\s*\()(?!\s*\(?(?:0|EXIT_SUCCESS)\)?\s*[;)])|\bassert\b")
_QUIET_EXIT = re.compile(r"\b(?:_|quick_)?[Ee]xit\s*\((?!\s*(?:-?[1-9]\d?|EXIT_FAILURE)\s*\))")
_MOST_PRINTED = 20_000
_MOST_LEAK_PLACES = 20


class NativeRunner(SuiteRunner):
    def __init__(self, framework: str) -> None:
        self._framework = framework

    def ignores(self, name: str) -> bool:
        return bool(
            re.search(
                r"(?i)(?:^|/)(?:(?:gnu)?makefile|assert\.h|cassert|gtest/.*|catch2/.*)$", name
            )
        )

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        folder = runner.new_folder()
        try:
            run = _Run(task, runner, self._framework, folder).supervise()
        finally:
            runner.remove(folder)
        if not run.reports and "" in run.broken:  # it was built, and ended before the first test
            run.reports = {name: TestReport(name, failure=run.broken[""]) for name in task.known}
        return run


class _Run(Supervisor):
    def __init__(self, task: SuiteTask, runner: Runner, framework: str, folder: Path) -> None:
        super().__init__(task)
        toolchain = language(task.work.language).toolchain
        assert isinstance(toolchain, NativeToolchain)
        self._runner, self._compiler = runner, toolchain.compiler()
        self.always_replays = self._is_asserts = framework == "asserts"
        self._builder = SuiteBuilder(task, runner, self._compiler, framework, folder)
        self._binary = self._builder.build()
        self._leaks: Counter[tuple[int, ...]] = Counter()
        if not task.by_student:
            codes = [units.read(task.work.language, each) for each in self._builder.own]
            self.run.doubts += interference(codes, [*map(decode, task.tests.values())])
            self.run.doubts += always_equal(codes)

    def start(self, key: str) -> Job:
        task, binary = self.task, self._binary
        seeds = fixed_seeds(build_cache(self._runner), self._compiler, binary)
        spec = program_spec(
            binary.path,
            binary.sanitized,
            job_limits(self.limits),
            (*self._compiler.libraries, *([str(seeds.parent)] if seeds else ())),
            task.settings.args,
            env={"LD_PRELOAD": str(seeds)} if seeds else {},
            files={
                n: d
                for n, d in {**task.work.data, **task.files}.items()
                if not importing.is_code(n)
            },
            channel=True,
        )
        if binary.executable.starts_threads:  # each reserves a stack that it hardly uses
            spec = replace(spec, cap_address_space=False)
        if task.settings.no_leaks:
            options = f"{spec.env['ASAN_OPTIONS']}:malloc_context_size=12"
            spec = replace(spec, env={**spec.env, "ASAN_OPTIONS": options, "LABGRADER_LEAKS": "1"})
        job = self._runner.start(spec)
        job.send(f"{key}\n".encode())
        self._leaks.clear()
        return job

    def explain(self, event: Event, printed: str, meter: Meter) -> Failure:
        if event.event == "note":
            failure = Failure("unclear", "The search for leaks could not be made here.")
            self.record(TestReport(LEAKS, failure=failure))
            return failure
        file, line, _ = event.frames[0] if event.frames else ("", 0, "")
        for found in [*_UNITY_FAILURE.finditer(_COLOUR.sub("", printed))][-1:] if not line else ():
            line, event = int(found[1]), replace(event, text=found[2] or "")
            printed = printed[: printed.rfind(file) if file in printed else 0]
        sides = _SIDES.fullmatch(event.left or "")
        event = replace(event, frames=((self._in_build(file), line, ""),), left=None)
        if event.lineage:
            message = f"Your code threw an exception. {event.text}".strip()
            return with_call(self.task, Failure("exception", message, printed=printed), event)
        if sides:
            event = replace(event, left=sides[1], sign=sides[2], right=sides[3])
        return failed_assertion(self.task, event, printed)

    def explain_end(self, job: Job, meter: Meter) -> Failure:
        if found := _UNCOMPILED.search(job.stderr):
            for failure in self._builder.tests.failures[int(found[1]) :][:1]:
                return failure
        ending = unanswered(job, meter)
        if ending.kind != "crash" or not job.exit or job.exit.code >= 0:
            return ending
        output, report = crashes.split_report(job.stderr)
        asserted = _ASSERTION.search(job.text(job.stderr))
        if asserted and (file := self._in_build(asserted[1])) in self.task.tests:
            event = Event("", "end", frames=((file, int(asserted[2]), ""),))
            return failed_assertion(self.task, event, job.text(output).rpartition("\n")[0])
        if crashes.is_out_of_memory(report):
            return over_limit("memory", self.limits, meter)
        frames: list[Frame] = []

        def locate(places: Sequence[int]) -> tuple[Frame, ...]:
            frames[:] = self._look_up(places)
            return tuple(each for each in frames if each.file not in self.task.secrets)

        last_line = job.text(output[-200:]).rstrip().rpartition("\n")[2]
        failure = crashes.explain_crash(ending, last_line, report, locate)
        call = with_call(self.task, replace(failure, frames=tuple(frames))).call
        return replace(failure, call=call, printed=job.text(output))

    def hear(self, event: Event) -> None:
        if event.event == "leak":
            self._leaks[event.addresses] += event.line
        elif event.event == "searched":
            self.record(TestReport(LEAKS, title="No memory is leaked", failure=self._leak()))

    def finish(self, job: Job, meter: Meter) -> None:
        """A `main` may count failures in its own way, and then only its exit code tells."""
        if not self._is_asserts:
            return
        job.wait(meter)
        tests = [each for name, each in self.run.reports.items() if name != LEAKS]
        said = f"The tests ended with the exit code {job.exit.code if job.exit else ''}."
        failure = None if job.exit == Exit(0) else Failure("wrong", said)
        if not tests:
            printed = job.text(job.stderr)[:_MOST_PRINTED]
            failure = failure or self._misprint(printed)
            failure = failure and replace(failure, printed=printed)
            self.record(
                TestReport("main", title="The tests pass", failure=failure, printed=printed)
            )
        elif failure and not any(each.failure for each in tests):
            self.run.doubts.append(f"No assertion failed, but: {said}")

    def _misprint(self, printed: str) -> Failure | None:
        """Many a `main` only prints how it went, and ends with 0 whatever happens."""
        if (known := self.task.known.get("main")) is None:
            return None
        lines, usual = printed.splitlines(), known.printed.splitlines()
        failed = [line for line in lines if _SAYS_FAILED.search(line) and line not in usual]
        missing = [line for line in usual if line not in lines]
        if self._says(_QUIET_EXIT, self._builder.own, in_main=False) and (missing or not usual):
            return Failure(
                "unclear", "Your code may end the tests early with `exit`. Staff decide."
            )
        if self._says(_CAN_FAIL, self._builder.tests.sources, in_main=True):
            return None
        if failed and (missing or not usual):
            return Failure("wrong", "The tests say that something failed.", actual=failed[0])
        if missing:
            said = "The tests print something else than for the solution, so staff will look."
            return Failure("unclear", said, staff_detail=f"Not printed: {missing[0]}")
        return None

    def _says(self, pattern: re.Pattern[str], sources: Sequence[Source], in_main: bool) -> bool:
        for code in (units.read(self.task.work.language, each) for each in sources):
            for body in bodies(code):
                is_main = bool(re.search(r"\bmain\s*\(", body.head))
                text = code.data[body.opening : body.closing].decode(errors="replace")
                if is_main == in_main and pattern.search(text):
                    return True
        return False

    def _leak(self) -> Failure | None:
        own = {each.name for each in self._builder.own}
        lost: Counter[Frame] = Counter()
        for places in sorted(self._leaks)[:_MOST_LEAK_PLACES]:
            for frame in [each for each in self._look_up(places) if each.file in own][-1:]:
                lost[frame] += self._leaks[places]
        if not lost:
            return None
        frames = sorted(lost, key=lambda each: (each.file, each.line))
        lines = [f"{f.file}:{f.line}: {plural(lost[f], 'byte')} lost" for f in frames]
        return Failure(
            "memory",
            f"Memory that is allocated at line {frames[0].line} of {frames[0].file} is never "
            "freed.",
            frames=(frames[0],),
            log="\n".join(lines),
            remedy="Free each block once you are done with it, before its last pointer goes.",
        )

    def _look_up(self, places: Sequence[int]) -> tuple[Frame, ...]:
        cache, names = build_cache(self._runner), self._builder.names
        return look_up(cache, self._compiler, self._binary, places, names, self.limits)

    def _in_build(self, file: str) -> str:
        name = posixpath.basename(file)
        return next((each for each in self.task.tests if posixpath.basename(each) == name), name)


_FRAMEWORKS = {
    "catch2": Framework("Catch2", "catch2", lambda: os.path.isdir("/usr/include/catch2")),
    "googletest": Framework(
        "GoogleTest", "libgtest-dev", lambda: os.path.isdir("/usr/include/gtest")
    ),
    "make": Framework("make", "make", lambda: bool(shutil.which("make"))),
}


def _frameworks(lab: Lab | None) -> list[Framework]:
    def needs(suite: Suite) -> tuple[str, ...]:
        is_bundled = any(re.search("catch|gtest", name) for name in suite.files)
        return (*suite.build[:1], *[suite.runner] * (not is_bundled))

    names = [n for s in lab.settings.suites.values() for n in needs(s)] if lab else _FRAMEWORKS
    return [_FRAMEWORKS[name] for name in names if name in _FRAMEWORKS]


def _suites(language_id: str, *frameworks: str) -> Suites:
    runners = {name: NativeRunner(name) for name in frameworks}
    recognise = functools.partial(importing.recognise, language_id)
    return Suites(runners, recognise, functools.partial(importing.stub, language_id), _frameworks)


C_SUITES = _suites("c", "unity", "asserts")
CPP_SUITES = _suites("cpp", "catch2", "googletest", "unity", "asserts")
