"""This runs suites for Unity, Catch2, GoogleTest, or a `main` of asserts."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from grader.analysis import syntax
from grader.core.model import Failure, Frame, Source
from grader.core.text import plural
from grader.kit.lab import Lab
from grader.kit.schema import Suite
from grader.languages import language
from grader.languages.base import Work
from grader.languages.braces.bodies import without_tests
from grader.languages.compiled.build_cache import build_cache
from grader.languages.exit_reasons import over_limit, unanswered
from grader.languages.native import crashes, units
from grader.languages.native.compilers import Compiler
from grader.languages.native.program import NativeToolchain, fixed_seeds, source_lines
from grader.languages.native.sanitizers import program_spec
from grader.languages.native.shims import shimmed
from grader.languages.native.suite_building import SuiteBuilder, is_code
from grader.languages.suites.base import (
    LEAKS,
    WHOLE_SUITE,
    Framework,
    SuiteRun,
    SuiteRunner,
    Suites,
    SuiteTask,
    TestReport,
    Tools,
    worded,
)
from grader.languages.suites.environment import SYSTEM_PATH, SYSTEM_RUNTIMES
from grader.languages.suites.evidence import failed_assertion, with_call
from grader.languages.suites.supervisor import MOST_PRINTED, Event, Supervisor, delay_of, job_limits
from grader.sandbox.job import Exit, Job, Meter, Runner

_UNITY_FAILURE = re.compile(r":(\d{1,9}):\w+:FAIL(?:: ?(.*))?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_UNCOMPILED = re.compile(rb"\[labgrader uncompiled\] (\d{1,6})\n\Z")
_ASSERTION = re.compile(r": ([^\n:]+):(\d{1,9}): [^\n]*Assertion [`'].*' failed")
_SIDES = re.compile(r"(?s)(.*?)[ \n](==|!=|<=|>=|<|>)[ \n](.*)")
_MOST_FILTER = 30_000  # characters of the names of tests to pass over
_FRAMES_OF_A_RETURN = 3  # ours and the C library's, when `main` has returned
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
        if not run.reports and (failure := run.broken.get(WHOLE_SUITE)):
            # It was built, and ended before the first test. What it had printed still counts.
            run.reports = {
                name: replace(known, failure=failure, printed=failure.printed)
                for name, known in task.known.items()
            }
        return run


class _Run(Supervisor):
    def __init__(self, task: SuiteTask, runner: Runner, framework: str, folder: Path) -> None:
        super().__init__(task)
        self._runner, self._compiler = runner, _compiler_of(task.work.language)
        self._framework = framework
        self.always_replays = framework != "unity"  # only that one can be told to pass over a test
        self._builder = SuiteBuilder(task, runner, self._compiler, framework, folder)
        self._binary = self._builder.build()
        self._lost_memory: Counter[tuple[int, ...]] = Counter()
        self._held_memory: Counter[tuple[int, ...]] = Counter()
        if not task.by_student:
            self.run.doubts += self._builder.interference()

    def start(self, key: str) -> Job:
        task, binary = self.task, self._binary
        seeds = fixed_seeds(build_cache(self._runner), self._compiler, binary)
        files = {**task.work.data, **task.course}
        files = {name: data for name, data in files.items() if not is_code(name)}
        if not task.by_student:
            files |= {s.name: s.text.encode(errors="replace") for s in task.work.sources}
        spec = program_spec(
            binary.path,
            binary.sanitized,
            job_limits(self.limits),
            (*self._compiler.libraries, *SYSTEM_RUNTIMES, *([str(seeds.parent)] if seeds else ())),
            self._arguments(),
            env={"PATH": SYSTEM_PATH} | ({"LD_PRELOAD": str(seeds)} if seeds else {}),
            files=files,
            channel=True,
            executes=True,  # a death test may start the program again
        )
        spec = replace(
            spec,
            called="",
            cap_address_space=not (binary.sanitized or binary.executable.starts_threads),
        )
        if task.settings.no_leaks:
            options = f"{spec.env['ASAN_OPTIONS']}:malloc_context_size=12"
            spec = replace(spec, env={**spec.env, "ASAN_OPTIONS": options, "LABGRADER_LEAKS": "1"})
        job = self._runner.start(spec)
        job.send(f"{key}\n".encode())
        self._lost_memory.clear()
        self._held_memory.clear()
        return job

    def _arguments(self) -> list[str]:
        """Pass over what ended an earlier process, by the framework's own filter."""
        given = list(self.task.settings.args)
        names = [f"{name}.*" if kind == "group" else name for kind, name in self.fatal]
        if sum(map(len, names)) > _MOST_FILTER:
            self.run.gave_up, names = True, []
        if names and self._framework == "googletest":
            filters = [each for each in given if each.startswith("--gtest_filter=")]
            chosen = filters[-1] if filters else "--gtest_filter=*"
            given.append(
                f"{chosen}{':' if '-' in chosen.partition('=')[2] else '-'}{':'.join(names)}"
            )
        if names and self._framework == "catch2":
            if all(each.startswith("-") for each in given):
                given.append("~[.]")  # any filter would otherwise bring in the hidden tests
            given += ["~" + re.sub(r'[\\,[\]*~"]', r"\\\g<0>", name) for name in names]
        return given

    def explain(self, event: Event, printed: str, meter: Meter) -> Failure:
        file, line, _ = event.frames[0] if event.frames else ("", 0, "")
        for found in [*_UNITY_FAILURE.finditer(_COLOUR.sub("", printed))][-1:] if not line else ():
            line, event = int(found[1]), replace(event, text=found[2] or "")
            printed = printed[: printed.rfind(file) if file in printed else 0]
        sides = _SIDES.fullmatch(event.left or "")
        event = replace(event, frames=((self._in_build(file), line, ""),), left=None)
        if event.lineage:
            own = "Your code threw an exception."
            failure = Failure("exception", f"{own} {event.text}".strip(), printed=printed)
            return with_call(self.task, worded(failure, own), event)
        if sides:
            event = replace(event, left=sides[1], sign=sides[2], right=sides[3])
        return failed_assertion(self.task, event, printed)

    def explain_end(self, job: Job, meter: Meter) -> Failure:
        if found := _UNCOMPILED.search(job.stderr):
            for failure in self._builder.tests.failures[int(found[1]) :][:1]:
                return failure
        ending = worded(unanswered(job, meter))
        if ending.kind != "crash" or not job.exit or job.exit.code >= 0:
            return ending
        output, report = crashes.split_report(job.stderr)
        asserted = _ASSERTION.search(job.text(job.stderr))
        if asserted and (file := self._in_build(asserted[1])) in self.task.tests:
            event = Event("", "end", frames=((file, int(asserted[2]), ""),))
            return failed_assertion(self.task, event, job.text(output).rpartition("\n")[0])
        if crashes.is_out_of_memory(report):
            return worded(over_limit("memory", self.limits, meter))
        frames: list[Frame] = []

        def locate(places: Sequence[int]) -> tuple[Frame, ...]:
            frames[:] = self._look_up(places)
            return tuple(each for each in frames if each.file not in self.task.hidden)

        last_line = job.text(output[-200:]).rstrip().rpartition("\n")[2]
        failure = crashes.explain_crash(ending, last_line, report, locate)
        call = with_call(self.task, replace(failure, frames=tuple(frames))).call
        own, remedy = ending.message, ""
        if failure.kind == "exception":
            own, remedy = "Your code threw an exception.", failure.remedy
        elif plain := crashes.plain_cause(last_line, report):
            places = [f" at line {each.line} of {each.file}" for each in failure.frames[-1:]]
            own, remedy = f"Your program crashed{''.join(places)}: {plain[0]}.", plain[1]
        return worded(replace(failure, call=call, printed=job.text(output)), own, remedy)

    def hear(self, event: Event) -> None:
        if event.event == "leak":
            self._lost_memory[event.addresses] += event.line
        elif event.event == "held":
            self._held_memory[event.addresses] += event.line
        elif event.event == "searched":
            self.record(self._leaks(open_files=event.line))
        elif event.event == "unsearched":
            failure = Failure("unclear", "The search for leaks could not be made here.")
            self.record(TestReport(LEAKS, failure=worded(failure)))
        elif event.event == "exit" and len(event.addresses) > _FRAMES_OF_A_RETURN:
            own = {each.name for each in self.task.work.sources}
            if any(each.file in own for each in self._look_up(event.addresses)):
                self.run.doubts.append("It ends the tests itself, with `exit`.")

    def finish(self, job: Job, meter: Meter) -> None:
        """End the run.

        A `main` may count failures in its own way, and then only its exit code tells.
        """
        job.wait(meter)
        code = job.exit.code if job.exit else ""
        self.run.ending = self.run.ending or f"exit code {code}"
        if self._framework == "asserts" and self.run.reports.keys() <= {LEAKS}:
            printed, failure = job.text(job.stderr)[:MOST_PRINTED], None
            if job.exit != Exit(0):
                said = f"The tests ended with the exit code {code}."
                failure = worded(Failure("wrong", said, printed=printed))
            whole = TestReport("main", title="The tests pass", failure=failure, printed=printed)
            self.record(replace(whole, only_exits=True, delayed=delay_of(meter)))

    def _leaks(self, open_files: int) -> TestReport:
        """Report the work's leaks.

        Memory and files that the work still holds count, unless the reference holds some too.
        """
        lost, held = self._by_line(self._lost_memory), self._by_line(self._held_memory)
        holds = [kind for kind, some in (("memory", held), ("files", open_files)) if some]
        known = self.task.known.get(LEAKS)
        unusual = [kind for kind in holds if known and kind not in known.holds]
        if "memory" in unusual:
            lost += held
        failure = None
        if lost:
            frames = sorted(lost, key=lambda each: (each.file, each.line))
            lines = [f"{f.file}:{f.line}: {plural(lost[f], 'byte')} not freed" for f in frames]
            failure = Failure(
                "memory",
                f"Memory that is allocated at line {frames[0].line} of {frames[0].file} is never "
                "freed.",
                frames=(frames[0],),
                log="\n".join(lines),
                remedy="Free each block once you are done with it, before its last pointer goes.",
            )
        elif "files" in unusual:
            remedy = "Close each file once you are done with it, on every path."
            failure = Failure(
                "memory", "A file that your code opens is never closed.", remedy=remedy
            )
        title = "No memory is leaked"
        return TestReport(LEAKS, title=title, failure=failure and worded(failure), holds=holds)

    def _by_line(self, blocks: Counter[tuple[int, ...]]) -> Counter[Frame]:
        own = {each.name for each in self.task.work.sources}
        found: Counter[Frame] = Counter()
        for places in sorted(blocks)[:_MOST_LEAK_PLACES]:
            for frame in [each for each in self._look_up(places) if each.file in own][-1:]:
                found[frame] += blocks[places]
        return found

    def _look_up(self, places: Sequence[int]) -> tuple[Frame, ...]:
        cache, names = build_cache(self._runner), self._builder.names
        return source_lines(cache, self._compiler, self._binary, places, names, self.limits)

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


class NativeSuites(Suites):
    def __init__(self, language_id: str, *frameworks: str) -> None:
        self._language = language_id
        self.runners = {name: NativeRunner(name) for name in frameworks}

    def frameworks(self, lab: Lab | None) -> list[Framework]:
        if lab is None:
            return list(_FRAMEWORKS.values())
        names = []
        for suite in lab.settings.suites.values():
            names += [*suite.build[:1], *(word for step in suite.steps for word in step.split())]
            if not any(re.search("catch|gtest", name) for name in suite.files):
                names.append(suite.runner)
        return [_FRAMEWORKS[name] for name in dict.fromkeys(names) if name in _FRAMEWORKS]

    def tools(self, lab: Lab, runner: Runner) -> Tools:
        compiler = _compiler_of(self._language)
        tool = shimmed(build_cache(runner), compiler, lab)
        env = {
            **tool.env,
            "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",  # the search needs ptrace
            "VALGRIND_OPTS": "--vgdb=no",  # its debugger needs named pipes
        }
        return Tools((*tool.readable, *compiler.libraries), tuple(tool.env["PATH"].split(":")), env)

    def try_alone(self, lab: Lab, work: Work, runner: Runner, *, loads: bool) -> SuiteRun:
        task = SuiteTask(lab, Suite.model_construct(runner="", public=True), work, {}, {})
        builder = SuiteBuilder(task, runner, _compiler_of(self._language), "", runner.root)
        builder.build_alone(links=loads)
        return SuiteRun()

    def only_tests(self, name: str, text: str, dropped: Sequence[TestReport]) -> str:
        rows = {each.line - 1 for each in dropped}
        code = units.read(self._language, Source(name, text))
        return without_tests(code, lambda node: syntax.first_row(node) in rows)


def _compiler_of(language_id: str) -> Compiler:
    toolchain = language(language_id).toolchain
    assert isinstance(toolchain, NativeToolchain)
    return toolchain.compiler()


C_SUITES = NativeSuites("c", "unity", "asserts")
CPP_SUITES = NativeSuites("cpp", "catch2", "googletest", "unity", "asserts")
