"""Supervising a process that runs a suite and tells of each test as it goes.

The grader first sends a line with a key. Each message back is a length and a JSON object with that
key and an `event`:

- `group`: a file or class is about to be loaded, or with no name, loading is over
- `step`: the same for one cell of a notebook
- `ask`: is this test to run? `start`: it begins
- `end`: a test's `status`, or that a group could not be loaded
- `stuck`, `note`, `doubt` and `done`

The first four are answered with a line: the CPU seconds allowed, or 0 to pass over it. What ends
the process is passed over in the next one, so it costs only its own test.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from pydantic import TypeAdapter, ValidationError

from grader.core.model import Failure, Frame
from grader.kit.schema import Limits
from grader.languages.base import with_refusal
from grader.languages.compiled.build_cache import staff_limits
from grader.languages.exit_reasons import SURELY_PRINTED, over_limit, unanswered
from grader.languages.suites.base import MAX_TESTS, SuiteRun, SuiteTask, TestReport
from grader.sandbox.job import Job, Meter, SandboxError

MOST_TIMEOUTS = 40
FORGED = "It interferes with how the tests report."
PLANTED_PASSED = "A test that the grader added, and that must fail, passed."
_MOST_REPLAYS = 3  # of the tests that have reported, for the state that later ones may need
_SHORT_SHARE = 0.1  # of the limit, once the timeout budget is spent
_ROOM = 20  # that the shorter limit must leave over the reference's time
_MOST_NOTES = 20
_TOO_MANY = f"The suite has more than {MAX_TESTS:,} tests."


@dataclass(frozen=True)
class Event:
    key: str
    event: str
    name: str = ""
    group: str = ""
    title: str | None = ""
    file: str = ""
    line: int = 0
    weight: float | None = None
    score: float | None = None
    visibility: str | None = ""
    hide: str | None = ""
    status: str = ""
    suspect: bool = False
    lineage: tuple[str, ...] = ()  # of the exception
    text: str = ""
    frames: tuple[tuple[str, int, str], ...] = ()  # outermost first
    addresses: tuple[int, ...] = ()
    values: dict[str, str] = field(default_factory=dict)  # of the test's variables
    call: str = ""
    expected: str | None = None
    actual: str | None = None
    sign: str = "=="
    left: str | None = None  # where the runner does not know which side is expected
    right: str | None = None
    is_text: bool = False

    @property
    def places(self) -> tuple[Frame, ...]:
        return tuple(Frame(*each) for each in self.frames[-40:])


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def job_limits(limits: Limits) -> Limits:
    """One process runs many tests, so its last resort against endless running is further off."""
    return limits.model_copy(update={"check_seconds": 3600})


class Supervisor(ABC):
    """A runner says how to start its process, and what its failures mean."""

    least_seconds = 0.0  # that a test is given, however short the limit has become
    always_replays = False
    refusal_signs: Sequence[tuple[str, str]] = ()

    def __init__(self, task: SuiteTask) -> None:
        self.task, self.limits = task, task.lab.settings.limits
        self.run = SuiteRun()
        self._fatal: set[tuple[str, str]] = set()
        self._timeouts = self._processes = 0
        self._lost = 0.0

    @abstractmethod
    def start(self, key: str) -> Job:
        """Start the process, and send it the key."""

    @abstractmethod
    def explain(self, event: Event, printed: str, meter: Meter) -> Failure: ...

    def explain_end(self, job: Job, meter: Meter) -> Failure:
        return unanswered(job, meter)

    def hear(self, event: Event) -> None:  # noqa: B027
        """An event of the runner's own."""

    def finish(self, job: Job, meter: Meter) -> None:  # noqa: B027
        """The process has said that it is done."""

    def supervise(self) -> SuiteRun:
        while True:
            key = os.urandom(16).hex()
            with self.start(key) as job:
                self._processes += 1
                if not _Process(self, job, key).follow():
                    return self.run
            if self._timeouts >= MOST_TIMEOUTS:
                self.run.gave_up = True
                return self.run

    def wants(self, kind: str, name: str) -> bool:
        replays = self.always_replays or self._processes <= _MOST_REPLAYS + 1
        is_done = kind == "start" and name in self.run.reports
        return (kind, name) not in self._fatal and (replays or not is_done)

    def meter_for(self, kind: str, name: str) -> Meter:
        meter = Meter.for_check(self.limits)
        if kind != "start":
            meter.call_seconds = meter.check_seconds
        known = self.task.known.get(name)
        short = max(meter.call_seconds * _SHORT_SHARE, self.least_seconds)
        is_quick = known.seconds * _ROOM < short if known else kind == "start"
        if self._lost >= self.limits.timeout_budget_seconds - 1e-9 and is_quick:
            meter.call_seconds = min(meter.call_seconds, short)
            meter.sleep_seconds = min(meter.sleep_seconds, max(short, meter.sleep_seconds / 10))
        return meter

    def record(self, report: TestReport) -> None:
        """Of a test that is run again, the first report counts."""
        self.run.reports.setdefault(report.name, report)

    def charge(self, kind: str, name: str, failure: Failure, meter: Meter) -> bool:
        """Note what ended a process. False if passing over it has been tried already."""
        if failure.kind in ("timeout", "unclear"):
            self._timeouts += 1
            slept = meter.slept > meter.sleep_seconds
            self._lost += meter.sleep_seconds if slept else meter.call_seconds
        is_new = (kind, name) not in self._fatal
        self._fatal.add((kind, name))
        return is_new and len(self._fatal) <= MAX_TESTS


class _Process:
    def __init__(self, supervisor: Supervisor, job: Job, key: str) -> None:
        self._supervisor, self._job, self._key = supervisor, job, key
        self._run = supervisor.run
        self._meter = Meter.for_build(staff_limits())  # no student code runs before it speaks
        self._has_spoken = False
        self._seen: Counter[str] = Counter()
        self._group = ""
        self._test: TestReport | None = None
        self._step: Frame | None = None
        self._stuck: Event | None = None

    def follow(self) -> bool:
        """Whether tests remain for another process."""
        handlers: dict[str, Callable[[Event], None]] = {
            "group": self._on_group,
            "step": self._on_step,
            "ask": self._on_ask,
            "start": self._on_start,
            "end": self._on_end,
            "note": self._on_note,
        }
        task = self._supervisor.task
        while (message := self._job.receive(self._meter)) is not None:
            try:
                event = _events().validate_json(message.decode(errors="replace"))
            except ValidationError:
                event = Event("", "")
            self._has_spoken = True
            if event.key != self._key or len(self._seen) > MAX_TESTS:
                self._run.doubts.append(FORGED if event.key != self._key else _TOO_MANY)
                return False
            if event.event == "done":
                self._supervisor.finish(self._job, self._meter)
                return False
            if event.event == "stuck":
                self._stuck = event
            elif event.event == "doubt":
                self._run.doubts.append(event.text[:200])
            else:
                handlers.get(event.event, self._supervisor.hear)(event)
            if task.until_failure and any(each.failure for each in self._run.reports.values()):
                return False
        return self._on_death() and not task.until_failure

    def _begin(self, kind: str, name: str) -> None:
        self._meter = self._supervisor.meter_for(kind, name)
        self._job.begin_call()
        if name or kind != "group":  # what a `main` without tests printed is still needed
            self._job.stderr.clear()
        self._job.spec.refusals.clear()
        seconds = self._meter.call_seconds * self._supervisor.wants(kind, name)
        self._job.send(b"%f\n" % seconds)

    def _on_group(self, event: Event) -> None:
        self._run.loading_seconds = max(self._run.loading_seconds, self._loading())
        self._group, self._test = event.name, None
        self._begin("group", event.name)

    def _loading(self) -> float:
        return self._meter.cpu if self._group and not self._test else 0.0

    def _on_step(self, event: Event) -> None:
        self._run.loading_seconds = max(self._run.loading_seconds, self._loading())
        self._step = Frame(event.file, int(event.name)) if event.name.isdecimal() else None
        self._begin("step", event.name)

    def _on_ask(self, event: Event) -> None:
        self._job.send(b"%d\n" % self._supervisor.wants("start", event.name))

    def _on_start(self, event: Event) -> None:
        self._seen[event.name] += 1
        count = self._seen[event.name]
        name = event.name[:1000] + f" #{count}" * (count > 1)
        test = TestReport(name, event.group, event.title or "", event.line, weight=event.weight)
        self._test = replace(test, visibility=event.visibility or "", hide=event.hide or "")
        self._begin("start", name)

    def _on_end(self, event: Event) -> None:
        test, self._test = self._test, None
        if test and self._key[:8] in test.name:
            self._run.doubts += [PLANTED_PASSED] * (event.status != "failed")
            return
        printed = self._job.text(self._job.stderr)
        failure = None
        if event.status == "skipped":
            failure = Failure("wrong", f"The test was skipped. {event.text[:300]}".strip())
        elif event.status != "passed":
            failure = self._supervisor.explain(self._scrubbed(event), printed, self._meter)
            failure = with_refusal(failure, self._job.spec.refusals, self._supervisor.refusal_signs)
        if test is None:
            if failure and event.status != "skipped":
                self._run.broken.setdefault(event.name, failure)
            return
        self._supervisor.record(
            replace(
                test,
                failure=failure,
                skipped=event.status == "skipped",
                score=event.score,
                suspect=event.suspect,
                seconds=self._meter.cpu,
                slept=self._meter.slept,
            )
        )

    def _on_note(self, event: Event) -> None:
        self._note(self._supervisor.explain(self._scrubbed(event), "", self._meter))

    def _note(self, failure: Failure) -> None:
        if failure not in self._run.notes and len(self._run.notes) < _MOST_NOTES:
            self._run.notes.append(failure)

    def _scrubbed(self, event: Event) -> Event:
        keys = ("text", "expected", "actual", "left", "right")
        said = {key: self._job.scrub(text) for key in keys if (text := getattr(event, key))}
        return replace(event, **said)  # type: ignore[arg-type]

    def _on_death(self) -> bool:
        supervisor, job, test = self._supervisor, self._job, self._test
        if self._stuck:
            failure = over_limit("cpu", supervisor.limits, self._meter)
            printed = job.text(job.stderr[:SURELY_PRINTED])
            failure = replace(failure, frames=self._stuck.places, printed=printed)
        else:
            failure = supervisor.explain_end(job, self._meter)
        if not self._has_spoken:
            raise SandboxError(f"The tests did not start ({job.exit}). {failure.printed[:600]}")
        if self._step:
            self._note(replace(failure, frames=failure.frames or (self._step,)))
            return supervisor.charge("step", str(self._step.line), failure, self._meter)
        if test:
            if self._key[:8] in test.name:
                return False
            supervisor.record(replace(test, failure=failure))
            if supervisor.charge("start", test.name, failure, self._meter):
                return True
        self._run.broken.setdefault(self._group, failure)
        return bool(self._group) and supervisor.charge("group", self._group, failure, self._meter)
