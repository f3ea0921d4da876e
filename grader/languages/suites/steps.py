"""This runs a course's own shell commands. Each step that tests something is a check."""

from __future__ import annotations

import math
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.model import Failure
from grader.kit.lab import Lab
from grader.kit.schema import Suite
from grader.languages.compiled.build_cache import build_cache, build_limits
from grader.languages.exit_reasons import abnormal_end
from grader.languages.suites import recipes
from grader.languages.suites.base import (
    WHOLE_SUITE,
    SuiteRun,
    SuiteRunner,
    SuiteTask,
    TestReport,
    worded,
)
from grader.languages.suites.command import find_program
from grader.languages.suites.environment import tools_for, whole_folder
from grader.languages.suites.recipes import Step
from grader.languages.suites.supervisor import MOST_PRINTED, delay_of
from grader.sandbox.job import Meter, Runner, Spec

_SCRIPT = ".labgrader-steps.sh"
_MOST_HANGS = 12  # of programs, in one run
_OUT_OF_TIME = (128 + 24, 128 + 9)  # as a shell reports SIGXCPU and SIGKILL
_PRINTERS = ("cat", "head", "tail", "sed")
_BUILT = (".o", ".a", ".so", ".class", ".d", ".gch", ".pyc")


class StepsRunner(SuiteRunner):
    def libraries(self, lab: Lab, settings: Suite) -> str:
        return find_program("sh")

    def ignores(self, name: str) -> bool:
        return name.lower().rpartition("/")[2] in ("makefile", "gnumakefile") or name.endswith(
            _BUILT
        )

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        limits = task.lab.settings.limits
        spec = _spec(task, runner)
        seconds = limits.build_seconds + _MOST_HANGS * limits.check_seconds
        sleep = limits.sleep_seconds * _MOST_HANGS
        meter = Meter(seconds, seconds, sleep, max(limits.wall_seconds, 4 * seconds))
        with runner.start(spec) as job:
            job.end_input()
            job.wait(meter)
            steps = recipes.read_steps(job.text(job.stdout))
            stopped = abnormal_end(job, meter)
            for step in (each for top in steps for each in top.walk() if each.code is None):
                step.code = job.exit.code if job.exit and not stopped else None  # as after `exit`
        run = SuiteRun(refusals=spec.refusals, loading_seconds=meter.cpu)
        _Reader(task, run, stopped and worded(stopped), delay_of(meter)).read(steps)
        if stopped:
            run.broken[WHOLE_SUITE] = worded(stopped)
            has_passed = any(not each.failure for each in run.reports.values())
            run.gave_up = has_passed and bool(task.known.keys() - run.reports.keys())
        return run


def _spec(task: SuiteTask, runner: Runner) -> Spec:
    limits = task.lab.settings.limits
    tools = tools_for(task.lab, task.work.language, runner)
    stand_ins = build_cache(runner).once("stand-ins", lambda: _stand_ins(runner))
    course = task.course
    files = {
        name: content
        for name, content in whole_folder(task).items()
        if name in course or not content.startswith(b"\x7fELF")
    }
    # The kernel ends any one program that hangs, so that the later steps still run.
    start = f"chmod -R u+x . 2>/dev/null; ulimit -S -t {math.ceil(limits.check_seconds)}\n"
    script = start + recipes.script_for(task.settings.steps, stand_ins, task.settings.leave_out)
    shell = shutil.which("bash") or find_program("sh")
    # A program that crashes must not lose the lines that it has printed.
    unbuffered = [stdbuf, "-oL"] if (stdbuf := shutil.which("stdbuf")) else []
    roomy = build_limits(limits).model_copy(update={"output_kb": 4096, "check_seconds": 3600})
    return Spec(
        roomy,
        argv=(*unbuffered, shell, _SCRIPT),
        files={**files, _SCRIPT: script.encode()},
        readable=(*tools.readable, str(stand_ins), *task.settings.runtime),
        env=tools.env,
        merge_stderr=True,
        executes=True,
        executes_own=True,
        cap_address_space=False,
        spare_memory_mb=limits.memory_mb,
        spare_processes=48,
    )


def _stand_ins(runner: Runner) -> Path:
    folder = runner.new_folder()
    recipes.write_stand_ins(folder)
    return folder


class _Reader:
    def __init__(
        self, task: SuiteTask, run: SuiteRun, stopped: Failure | None, delayed: float
    ) -> None:
        self._task, self._run, self._stopped, self._delayed = task, run, stopped, delayed
        self._seen: Counter[str] = Counter()
        self._shown: set[str] = set()  # lines that write a file, which is then only printed
        self._unbuilt: Failure | None = None

    def read(self, steps: Sequence[Step]) -> None:
        writers: list[Step] = []  # their output is for the next check to compare
        tests = list(self._tests_in(steps))
        for step, following in zip(tests, [*tests[1:], None], strict=False):
            is_writer = recipes.only_writes(step.line) and step.line not in self._shown
            if is_writer or (following and _feeds(step, following)):
                writers.append(step)
            else:
                self._record([*writers, step])
                writers = []
        for step in writers:
            self._record([step])

    def _tests_in(self, steps: Sequence[Step]) -> Iterator[Step]:
        for number, step in enumerate(steps):
            if showing := _only_shown_by(step, steps[number + 1 :]):
                self._shown.add(step.line)
                step.printed += "".join(each.all_printed for each in showing)
            inner = [each for each in step.inner if not _compares(each)]
            is_split = len(step.inner) > 1 and not self._task.settings.pass_line
            if inner and self._says_verdicts(step):
                yield step
            elif inner or is_split:
                found = list(self._tests_in(step.inner))
                yield from found
                if not recipes.only_prepares(step.line) and (not found or inner):
                    yield replace(step, inner=[]) if found else step
                else:
                    self._run.ending += f"{step.code} "
            elif not recipes.only_prepares(step.line):
                yield step
            elif step.code:
                self._note_unbuilt(step)

    def _says_verdicts(self, step: Step) -> bool:
        return bool(self._task.settings.pass_line) and not recipes.only_prepares(step.line)

    def _note_unbuilt(self, step: Step) -> None:
        if any(map(recipes.is_builder, recipes.commands_in(step.line))):
            self._run.ending += "a build failed "
            own = "Your code does not build with the course's own command."
            failure = Failure("build", own, call=step.line, log=step.all_printed[:2000])
            self._unbuilt = self._unbuilt or worded(failure)
            self._run.notes.append(self._unbuilt)

    def _record(self, steps: Sequence[Step]) -> None:
        """Report some steps as one test.

        A name is the last step's line. Only that one is the same for every student.
        """
        line = " ".join(steps[-1].line.replace("\\\n", " ").split())[:1000]
        self._seen[line] += 1
        name = line if self._seen[line] == 1 else f"{line} #{self._seen[line]}"
        printed = "".join(each.all_printed for each in steps)[:MOST_PRINTED]
        failed = next((each for each in steps if each.code != 0), None)
        failure = self._failure(failed, steps) if failed else None
        self._run.reports[name] = TestReport(
            name,
            title=f"`{line[:150]}` succeeds",
            failure=failure and replace(failure, printed=printed),
            printed=printed,
            only_exits=True,
            delayed=self._delayed if not failure or failure.kind == "wrong" else 0.0,
        )

    def _failure(self, step: Step, steps: Sequence[Step]) -> Failure:
        call = "\n".join(each.line for each in steps)
        if step.code is None:
            return self._stopped or worded(Failure("crash", "This step never ended.", call=call))
        if self._unbuilt and (step.code == 127 or "Could not find or load" in step.all_printed):
            return self._unbuilt
        if step.code in _OUT_OF_TIME:
            seconds = math.ceil(self._task.lab.settings.limits.check_seconds)
            said = f"Your program was still running after {seconds} s, so it was stopped."
            remedy = "Look for a loop that never ends."
            return worded(Failure("timeout", said, call=call, remedy=remedy))
        if step.code > 128:
            return worded(Failure("crash", "Your program crashed.", call=call))
        if any(map(_compares, step.walk())):
            said = "Your program's output differs from what is expected."
            return worded(Failure("wrong", said, call=call, actual=step.all_printed or None))
        return worded(
            Failure("wrong", f"This step ended with the exit code {step.code}.", call=call)
        )


def _only_shown_by(step: Step, later: Sequence[Step]) -> list[Step]:
    """Give the steps that print a step's file, as `cat` does, unless some step also tests it."""
    if not recipes.only_writes(step.line):
        return []
    target = recipes.words_of(step.line)[-1]
    users = [top for top in later if any(target in each.line for each in top.walk())]
    if not all(recipes.only_prepares(each.line) and not each.inner for each in users):
        return []
    return [each for each in users if recipes.words_of(each.line)[0] in _PRINTERS]


def _feeds(step: Step, following: Step) -> bool:
    """Say whether a step names a file that the next one compares, as in `./sort -o got.txt`."""
    if any(map(_compares, step.walk())) or not any(map(_compares, following.walk())):
        return False
    files = {word for word in recipes.words_of(following.line)[1:] if re.search(r"\w[./]\w", word)}
    return not files.isdisjoint(recipes.words_of(step.line)[1:])


def _compares(step: Step) -> bool:
    return step.line.partition(" ")[0] in recipes.COMPARERS and not step.inner
