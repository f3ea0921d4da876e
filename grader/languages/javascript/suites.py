"""This runs suites for Node's own test runner: each file in a process, as `node --test` does."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

from grader.core.model import Failure, Frame
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.kit.schema import Suite
from grader.languages.base import Fault, Work
from grader.languages.exit_reasons import unanswered
from grader.languages.javascript.description import LANGUAGE
from grader.languages.suites.base import (
    MAX_TESTS,
    Framework,
    SuiteRun,
    SuiteRunner,
    Suites,
    SuiteTask,
    TestReport,
    Tools,
    worded,
)
from grader.languages.suites.command import find_program
from grader.languages.suites.environment import tools_for, whole_folder
from grader.languages.suites.evidence import failed_assertion
from grader.languages.suites.supervisor import Event, Supervisor, job_limits, skipped_failure
from grader.sandbox.job import Job, Meter, Runner, Spec

TEST_NAME = re.compile(r"(?:^|/)(?:tests?/.*|(?:[^/]*[._-])?(?:test|spec)(?:-[^/]*)?)\.[cm]?js$")
_OBSERVER = ".labgrader-observer.cjs"
_RUNTIME = Path(__file__).with_name("runtime") / "observer.cjs"
_PASSED_OVER = "labgrader passed over "
_ERRORS = ("Error", "TypeError", "RangeError", "ReferenceError", "SyntaxError")
_LACKING = re.compile(r"export named '(\w+)'|(\w+) is not a (?:function|constructor)")
_ALONE = ".labgrader-alone.mjs"


class NodeRunner(SuiteRunner):
    def ignores(self, name: str) -> bool:
        return name.endswith("package.json") or "node_modules/" in name

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        run, seen = SuiteRun(), Counter[str]()
        for file in task.tests:
            is_test = task.by_student or file in task.settings.tests or TEST_NAME.search(file)
            if not is_test or not file.endswith(LANGUAGE.endings):
                continue
            one = _Run(task, runner, file).supervise()
            for report in one.reports.values():
                seen[report.name] += 1
                known = (n for n, each in task.known.items() if each.group == file)
                spellings = (n for n in known if re.sub(r" #\d+$", "", n) == report.name)
                name = next((n for n in spellings if n not in run.reports), report.name)
                if name in run.reports:
                    name += f" #{seen[report.name]}"
                run.reports[name] = replace(report, name=name)
            if one.broken:
                run.broken[file] = next(iter(one.broken.values()))
            run.failed_around |= one.failed_around
            run.doubts += one.doubts
            run.refusals |= one.refusals
            run.ending += f"{one.ending}; "
            run.gave_up |= one.gave_up
            run.loading_seconds = max(run.loading_seconds, one.loading_seconds, *_seconds(one))
        run.has_too_many = len(run.reports) > MAX_TESTS
        return run


def _seconds(run: SuiteRun) -> list[float]:
    return [each.seconds for each in run.reports.values()]


class _Run(Supervisor):
    """This is one file of tests.

    Only its last process runs to the end, and that one gives the verdicts.
    """

    least_seconds = 0.3

    def __init__(self, task: SuiteTask, runner: Runner, file: str) -> None:
        super().__init__(task)
        self._runner, self._file = runner, file
        self._thrown: Event | None = None
        tools = tools_for(task.lab, task.work.language, runner)
        options = (f"--require=./{_OBSERVER}", f"--test-reporter=./{_OBSERVER}")
        self._spec = Spec(
            job_limits(self.limits),
            argv=(find_program("node"), *options, *task.settings.args, f"./{file}"),
            files={**whole_folder(task), _OBSERVER: _RUNTIME.read_bytes()},
            readable=(*tools.readable, *_beside_node(), *task.settings.runtime),
            env=tools.env,
            channel=True,
            executes=True,
            cap_address_space=False,
            spare_memory_mb=256,
            spare_processes=48,
        )

    def start(self, key: str) -> Job:
        self.run.reports.clear()
        self.run.failed_around.clear()
        self._thrown = None
        self._job = self._runner.start(self._spec)
        self._job.send(f"{key}\n".encode())
        return self._job

    def is_test(self, kind: str) -> bool:
        return kind == "step" and all(each.seconds < 0.01 for each in self.task.known.values())

    def meter_for(self, kind: str, name: str) -> Meter:
        meter = super().meter_for(kind, name)
        if kind == "step" and name:
            meter.call_seconds = min(meter.call_seconds, self.limits.cpu_seconds)
        return meter

    def on_fatal_step(self, step: Event, failure: Failure) -> None:
        """Note a step that ended the process.

        The next process fails that test, and `explain` finds this failure again.
        """

    def hear(self, event: Event) -> None:
        meter = Meter.for_check(self.limits)
        if event.event == "thrown":
            self._thrown = event
        elif event.event == "failed around":
            self.run.failed_around[f"{self._file}: {event.name}"] = self.explain(event, "", meter)
        elif event.event == "verdict" and len(self.run.reports) <= MAX_TESTS:
            failure = None
            if event.status != "passed":
                is_skip = event.status == "skipped"
                failure = skipped_failure("") if is_skip else self.explain(event, "", meter)
            # A parent that ends before its tests begin is reported as a test itself.
            scopes = [f"{self._file}: {each}" for each in (*event.scopes, event.name)]
            if failure and event.status == "failed":
                self.run.failed_around.update(dict.fromkeys(self._parent(scopes[-1]), failure))
            self.run.reports[str(len(self.run.reports))] = TestReport(
                event.name[:1000],
                self._file,
                scopes[:-1],
                line=event.line,
                failure=failure,
                skipped=event.status == "skipped",
                seconds=event.seconds,
                delayed=self.longest_delay if failure else 0.0,
            )

    def _parent(self, scope: str) -> list[str]:
        return [scope] if any(scope in each.scopes for each in self.task.known.values()) else []

    def explain(self, event: Event, printed: str, meter: Meter) -> Failure:
        if fatal := self.fatal.get(("step", event.text.removeprefix(_PASSED_OVER))):
            return fatal
        frames = [(self._job.scrub(file), line, "") for file, line, _ in event.frames]
        known = {*self.task.tests, *(each.name for each in self.task.work.sources)}
        event = replace(
            event,
            text=self._job.scrub(event.text),
            frames=tuple(each for each in frames if each[0] in known),
        )
        if not event.lineage:
            return failed_assertion(self.task, event, printed)
        if event.lineage[0] == "Timeout":
            return worded(Failure("timeout", "Your code took longer than this test allows."))
        message = f"Your code raised {event.lineage[0]}: {clip(event.text, 400)}"
        kind = event.lineage[0] if event.lineage[0] in _ERRORS else "an error"
        own = f"Your code raised {kind}."
        if name := self._lacking(event.text):
            own = f"The tests use `{name}`, which your code does not export."
        failure = Failure("exception", message, frames=event.places, printed=printed)
        return worded(failure, own)

    def _lacking(self, text: str) -> str:
        found, lab = _LACKING.search(text), self.task.lab
        name = (found[1] or found[2]) if found else ""
        given = lab.reference or lab.template
        code = b" ".join(given.get(each, b"") for each in lab.languages[LANGUAGE.id].files)
        defined = re.findall(rb"(?:function|class|const|let) +(\w+)|exports\.(\w+)", code)
        return name if name and any(name.encode() in each for each in defined) else ""

    def explain_end(self, job: Job, meter: Meter) -> Failure:
        if self._thrown and job.exit and not job.exit.breach:
            return self.explain(self._thrown, job.text(job.stderr), meter)
        return worded(unanswered(job, meter))

    def finish(self, job: Job, meter: Meter) -> None:
        if self._thrown:  # the runner reports what it has, also if the file did not load
            self.run.broken[""] = self.explain(self._thrown, "", meter)


def _beside_node() -> list[str]:
    prefix = Path(find_program("node")).resolve().parent.parent
    return [str(prefix / each) for each in ("bin", "lib", "share") if prefix != Path("/")]


class NodeSuites(Suites):
    runners = {"node": NodeRunner()}  # noqa: RUF012

    def frameworks(self, lab: Lab | None) -> list[Framework]:
        node = Framework("Node.js", "nodejs", lambda: bool(shutil.which("node")))
        return [node] if lab is None else []

    def tools(self, lab: Lab, runner: Runner) -> Tools:
        return Tools(tuple(_beside_node()), (os.path.dirname(find_program("node")),))

    def try_alone(self, lab: Lab, work: Work, runner: Runner, *, loads: bool) -> SuiteRun:
        """Load the work by itself.

        Node can't be asked for the syntax alone without knowing the kind of module.
        """
        if not loads:
            return SuiteRun()
        imports = "".join(f'import "./{each.name}";\n' for each in work.sources)
        suite = Suite.model_construct(runner="node", public=True, tests=(_ALONE,))
        task = SuiteTask(lab, suite, work, {_ALONE: imports.encode()}, {})
        for failure in _Run(task, runner, _ALONE).supervise().broken.values():
            name = re.escape(posixpath.basename(work.main.name))
            place = re.search(rf"{name}:(\d{{1,9}})", failure.printed)
            frames = failure.frames or ((Frame(work.main.name, int(place[1])),) if place else ())
            raise Fault(replace(failure, kind="build", frames=frames, printed=""))
        return SuiteRun()


SUITES = NodeSuites()
