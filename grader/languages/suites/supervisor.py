"""This supervises a process that runs a suite and tells of each test as it goes.

The grader first sends a line with a key. Each message back is a length and a JSON object with that
key and an `event`:

- `group`: a file or class is about to be loaded, or with no name, loading is over
- `step`: the same for a piece of work that has no verdict of its own, such as a notebook's cell
- `ask`: is this test to run? `start`: it begins
- `end`: a test's `status`, or that a group could not be loaded
- `around`: set-up or tear-down failed, for all the tests in the scope `name`
- `stuck` and `ending`: the process is about to end, in a loop or by an exception
- `note`, `doubt`, and `done` with the runner's own `status`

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
from grader.languages.suites.base import MAX_TESTS, SuiteRun, SuiteTask, TestReport, worded
from grader.sandbox.job import TICK, Job, Meter, SandboxError

MOST_TIMEOUTS = 40
FORGED = "It interferes with how the tests report."
PLANTED_PASSED = "A test that the grader added, and that must fail, passed."
MOST_PRINTED = 200_000
_MOST_REPLAYS = 3  # of the tests that have reported, for the state that later ones may need
_SHORT_SHARE = 0.1  # of the limit, once the timeout budget is spent
_ROOM = 20  # that the shorter limit must leave over the reference's time
_MOST_NOTES = 20
_OWN_LIMIT_MARGIN = 0.5  # so that a test's own time limit comes before ours
_MOST_OWN_LIMIT = 30.0
_PASSING = ("passed", "xfailed")


@dataclass(frozen=True)
class Event:
    key: str
    event: str
    name: str = ""
    group: str = ""
    scopes: tuple[str, ...] = ()
    title: str | None = ""
    file: str = ""
    line: int = 0
    weight: float | None = None
    score: float | None = None
    allowed: float | None = None
    seconds: float = 0.0  # where the runner times its tests itself
    visibility: str | None = ""
    hide: str | None = ""
    again: bool = False  # this run of the test stands in for any earlier one
    status: str = ""  # passed, failed, skipped or xfailed
    skipped_parts: int = 0
    suspect: bool = False
    printed: str = ""  # what the runner captured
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
    """Give the limits for a suite's process.

    One process runs many tests, so its last resort against endless running is further off.
    """
    return limits.model_copy(update={"check_seconds": 3600})


def delay_of(meter: Meter) -> float:
    """Give the time in which a test neither ran nor slept, where that is a real share of it."""
    unsure = 2 * TICK if meter.slept else 0.0  # sleep is only sampled
    delay = meter.waited - meter.cpu - meter.slept - unsure
    return delay if delay > 0.15 * meter.waited else 0.0


def skipped_failure(reason: str) -> Failure:
    said = "The test was skipped."
    return worded(Failure("wrong", f"{said} {reason[:300]}".strip()), said)


class Supervisor(ABC):
    """A runner says how to start its process, and what its failures mean."""

    least_seconds = 0.0  # that a test is given, however short the limit has become
    always_replays = False
    refusal_signs: Sequence[tuple[str, str]] = ()

    def __init__(self, task: SuiteTask) -> None:
        self.task, self.limits = task, task.lab.settings.limits
        self.run = SuiteRun()
        self.fatal: dict[tuple[str, str], Failure] = {}  # what has ended a process, and how
        self.longest_delay = 0.0  # of any step so far
        self._timeouts = self._processes = 0
        self._lost = 0.0

    @abstractmethod
    def start(self, key: str) -> Job:
        """Start the process, and send it the key."""

    @abstractmethod
    def explain(self, event: Event, printed: str, meter: Meter) -> Failure: ...

    def explain_end(self, job: Job, meter: Meter) -> Failure:
        return worded(unanswered(job, meter))

    def hear(self, event: Event) -> None:  # noqa: B027
        """Take an event of the runner's own."""

    def finish(self, job: Job, meter: Meter) -> None:  # noqa: B027
        """Do what is left once the process has said that it is done."""

    def supervise(self) -> SuiteRun:
        while not self.run.gave_up:
            key = os.urandom(16).hex()
            with self.start(key) as job:
                self._processes += 1
                tests_remain = _Process(self, job, key).follow()
                self.run.refusals |= job.spec.refusals
            if not tests_remain:
                break
            self.run.gave_up |= self._timeouts >= MOST_TIMEOUTS
        return self.run

    def wants(self, kind: str, name: str) -> bool:
        replays = self.always_replays or self._processes <= _MOST_REPLAYS + 1
        is_done = kind == "start" and name in self.run.reports
        return (kind, name) not in self.fatal and (replays or not is_done)

    def meter_for(self, kind: str, name: str) -> Meter:
        meter = Meter.for_check(self.limits)
        if kind != "start":
            meter.call_seconds = meter.check_seconds
        known = self.task.known.get(name)
        if known and known.allowed:
            allowed = min(known.allowed, _MOST_OWN_LIMIT) + _OWN_LIMIT_MARGIN
            meter.call_seconds = max(meter.call_seconds, allowed)
            meter.check_seconds = max(meter.check_seconds, allowed)
            meter.sleep_seconds = max(meter.sleep_seconds, allowed)
        short = max(meter.call_seconds * _SHORT_SHARE, self.least_seconds)
        is_quick = known.seconds * _ROOM < short if known else self.is_test(kind)
        if self._lost >= self.limits.timeout_budget_seconds - 1e-9 and is_quick:
            meter.call_seconds = min(meter.call_seconds, short)
            meter.sleep_seconds = min(meter.sleep_seconds, max(short, meter.sleep_seconds / 10))
        return meter

    def is_test(self, kind: str) -> bool:
        return kind == "start"

    def record(self, report: TestReport, *, again: bool = False) -> None:
        """Keep a test's report. Of a test that a later process repeats, the first report counts."""
        if again or report.name not in self.run.reports:
            self.run.reports[report.name] = report

    def note(self, failure: Failure) -> None:
        if failure not in self.run.notes and len(self.run.notes) < _MOST_NOTES:
            self.run.notes.append(failure)

    def on_fatal_step(self, step: Event, failure: Failure) -> None:
        place = Frame(step.file, step.line)
        self.note(replace(failure, frames=failure.frames or (place,)))

    def charge(self, kind: str, name: str, failure: Failure, meter: Meter) -> bool:
        """Note what ended a process, and say whether another is worth starting."""
        if failure.kind in ("timeout", "unclear"):
            self._timeouts += 1
            slept = meter.slept > meter.sleep_seconds
            self._lost += meter.sleep_seconds if slept else meter.call_seconds
        if (kind, name) in self.fatal or len(self.fatal) > MAX_TESTS:
            self.run.gave_up = True  # passing over it did not work
            return False
        self.fatal[kind, name] = failure
        return True


class _Process:
    """This is one process of a suite, from its first message to its end."""

    def __init__(self, supervisor: Supervisor, job: Job, key: str) -> None:
        self._supervisor, self._job, self._key = supervisor, job, key
        self._run = supervisor.run
        self._meter = Meter.for_build(staff_limits())  # no student code runs before it speaks
        self._has_spoken = False
        self._seen: Counter[str] = Counter()
        self._group = ""
        self._is_loading = False
        self._test: TestReport | None = None
        self._is_wanted = self._again = False  # of the test that is running
        self._step: Event | None = None
        self._last_words: Event | None = None

    def follow(self) -> bool:
        """Follow it to its end, and say whether tests remain for another process."""
        handlers: dict[str, Callable[[Event], None]] = {
            "group": self._on_group,
            "step": self._on_step,
            "ask": self._on_ask,
            "start": self._on_start,
            "end": self._on_end,
            "around": self._on_around,
            "note": self._on_note,
            "stuck": self._on_last_words,
            "ending": self._on_last_words,
            "doubt": self._on_doubt,
        }
        task = self._supervisor.task
        while (message := self._job.receive(self._meter)) is not None:
            try:
                event = _events().validate_json(message.decode(errors="replace"))
            except ValidationError:
                event = Event("", "")
            if not self._has_spoken:
                self._job.spec.refusals.clear()  # a runtime looks at the machine as it starts
            self._has_spoken = True
            if event.key != self._key:
                self._run.doubts.append(FORGED)
                self._run.gave_up = True
                return False
            if event.event == "done":
                self._run.ending = self._run.ending or event.status
                self._supervisor.finish(self._job, self._meter)
                return False
            handlers.get(event.event, self._supervisor.hear)(event)
            self._job.is_between_calls = event.event == "end"
            if len(self._run.reports) > MAX_TESTS:
                self._run.has_too_many = self._run.gave_up = True
                return False
            if task.until_failure and self._has_failure():
                return False
        return self._on_death() and not task.until_failure

    def _has_failure(self) -> bool:
        return any(each.failure and not each.skipped for each in self._run.reports.values())

    def _begin(self, kind: str, name: str) -> None:
        if self._is_loading:
            self._run.loading_seconds = max(self._run.loading_seconds, self._meter.cpu)
        if self._is_loading and self._step:
            delay = delay_of(self._meter)
            self._supervisor.longest_delay = max(self._supervisor.longest_delay, delay)
        self._is_loading = kind != "start"
        self._meter = self._supervisor.meter_for(kind, name)
        self._job.begin_call()
        if name or kind != "group":  # what a `main` without tests printed is still needed
            self._job.stderr.clear()
        self._is_wanted = self._supervisor.wants(kind, name)
        self._job.send(b"%f\n" % (self._meter.call_seconds if self._is_wanted else 0))

    def _on_group(self, event: Event) -> None:
        self._group, self._test = event.name, None
        self._begin("group", event.name)

    def _on_step(self, event: Event) -> None:
        self._begin("step", event.name)
        self._step = event if event.name else None

    def _on_ask(self, event: Event) -> None:
        self._job.send(b"%d\n" % self._supervisor.wants("start", event.name))

    def _on_start(self, event: Event) -> None:
        name = event.name[:1000]
        self._seen[name] += 1
        if self._seen[name] > 1 and not event.again:
            name += f" #{self._seen[name]}"
        self._again = event.again
        self._test = TestReport(
            name,
            event.group,
            event.scopes,
            event.title or "",
            event.line,
            weight=event.weight,
            visibility=event.visibility or "",
            hide=event.hide or "",
            allowed=event.allowed or 0.0,
        )
        self._begin("start", name)

    def _on_end(self, event: Event) -> None:
        test, self._test = self._test, None
        if test is None:
            if event.status == "failed":
                self._run.broken.setdefault(event.name, self._explain(event))
            return
        if self._is_planted(test):
            if event.status == "passed":
                self._run.doubts.append(PLANTED_PASSED)
            return
        if not self._is_wanted:
            return
        failure = None
        if event.status == "skipped":
            failure = skipped_failure(event.text)
        elif event.status not in _PASSING:
            failure = self._explain(event)
        keeps_output = bool(self._supervisor.task.settings.pass_line)
        report = replace(
            test,
            failure=failure,
            skipped=event.status == "skipped",
            expected_to_fail=event.status == "xfailed",
            skipped_parts=event.skipped_parts,
            score=event.score,
            suspect=event.suspect,
            seconds=self._meter.cpu,
            slept=self._meter.slept,
            delayed=delay_of(self._meter),
            printed=self._printed(event) if keeps_output else "",
        )
        self._supervisor.record(report, again=self._again)

    def _on_around(self, event: Event) -> None:
        self._run.failed_around.setdefault(event.name, self._explain(event))

    def _on_note(self, event: Event) -> None:
        self._supervisor.note(replace(self._explain(event), printed=""))

    def _on_last_words(self, event: Event) -> None:
        self._last_words = event

    def _on_doubt(self, event: Event) -> None:
        if event.text[:200] not in self._run.doubts and len(self._run.doubts) < MAX_TESTS:
            self._run.doubts.append(event.text[:200])

    def _is_planted(self, test: TestReport) -> bool:
        return self._key[:8] in test.name

    def _printed(self, event: Event) -> str:
        return (self._job.scrub(event.printed) + self._job.text(self._job.stderr))[:MOST_PRINTED]

    def _explain(self, event: Event) -> Failure:
        keys = ("text", "expected", "actual", "left", "right")
        said = {key: self._job.scrub(text) for key in keys if (text := getattr(event, key))}
        scrubbed = replace(event, **said)  # type: ignore[arg-type]
        failure = self._supervisor.explain(scrubbed, self._printed(event), self._meter)
        return with_refusal(failure, set(), self._supervisor.refusal_signs) or failure

    def _on_death(self) -> bool:
        supervisor, job, test = self._supervisor, self._job, self._test
        if self._last_words and self._last_words.event == "ending":
            failure = self._explain(self._last_words)
        elif self._last_words:
            failure = worded(over_limit("cpu", supervisor.limits, self._meter))
            printed = job.text(job.stderr[:SURELY_PRINTED])
            failure = replace(failure, frames=self._last_words.places, printed=printed)
        else:
            failure = supervisor.explain_end(job, self._meter)
        if not self._has_spoken:
            raise SandboxError(f"The tests did not start ({job.exit}). {failure.printed[:600]}")
        if test and self._is_planted(test):
            return False
        if test:
            # A runner may end itself at a time limit of its own. Our limits don't go by the clock.
            delayed = delay_of(self._meter) if failure.kind == "crash" else 0.0
            report = replace(test, failure=failure, delayed=delayed, printed=failure.printed)
            supervisor.record(report, again=self._again)
            return supervisor.charge("start", test.name, failure, self._meter)
        if self._step:
            supervisor.on_fatal_step(self._step, failure)
            return supervisor.charge("step", self._step.name, failure, self._meter)
        self._run.broken.setdefault(self._group, failure)
        self._run.ending = failure.message
        return bool(self._group) and supervisor.charge("group", self._group, failure, self._meter)
