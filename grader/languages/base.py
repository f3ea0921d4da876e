"""This says what a language must provide, and what the checks may ask of a built program."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from grader.core.errors import GraderError
from grader.core.model import Failure, Files, Source, Turn
from grader.kit.lab import Lab
from grader.sandbox.job import (
    CALL_SYSTEM,
    REACH_OUTSIDE,
    USE_LOCALE,
    USERS_LOCALE,
    Job,
    Meter,
    Runner,
)

MODULE = 0  # the number of the handle that stands for the program's top level
REFUSED = "The grader's sandbox does not let code"
_LOCALE_SIGNS = (
    (r"unsupported locale setting|locale::facet::_S_create_c_locale", USE_LOCALE),
    (r"using the 'C' locale", USERS_LOCALE),
)
# By the turns so far and the limits on CPU time and sleep: a run's last words, and its timeout.
Stalls = dict[tuple[tuple[Turn, ...], float, float], tuple[str, Failure]]


class ToolchainMissing(GraderError):
    """A compiler is not installed. The message gives the command that installs it."""


class Fault(BaseException):
    """The check is over, and this is why. A test's `except Exception` can't swallow it."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


@dataclass(frozen=True)
class Work:
    """These are the files that make up one program, under the names that the lab expects."""

    language: str
    sources: tuple[Source, ...]  # the main file first
    data: Files = field(default_factory=dict)  # the student's other files, and the lab's support
    left_out: tuple[str, ...] = ()  # the student's files for which there was no room

    @property
    def main(self) -> Source:
        return self.sources[0]


@dataclass(frozen=True)
class Handle:
    """This is an object that stays in the student's process."""

    number: int
    type_name: str
    is_class: bool = False
    functions: frozenset[str] = frozenset()  # members that can be called without asking first
    classes: frozenset[str] = frozenset()
    lineage: tuple[str, ...] = ()  # of an exception class: its name, then its ancestors'
    holds_data: bool = False  # its class is built on a list, a tuple, a dict or a set
    items: tuple[Any, ...] | None = None  # of one that is a tuple


@dataclass(frozen=True)
class Raised:
    """This is an exception that the student's code raised."""

    lineage: tuple[str, ...]  # Python's own names are matched, so end with one such as Exception
    text: str
    failure: Failure  # what to report unless the test expected it


@dataclass(frozen=True)
class Reply:
    value: Any = None  # objects within it have been through the connection's `wrap`
    raised: Raised | None = None
    printed: str = ""
    updates: Sequence[tuple[Any, Any]] = ()  # each argument that has changed, and its new contents
    missing: tuple[str, ...] | None = None  # for `get`: there is no such name, but there are these


@dataclass(frozen=True)
class Answers:
    """These are the results of many calls, in order.

    They stop short where a `fault` ended the process.
    """

    values: list[Any]  # a Raised where the call raised
    fault: Failure | None = None
    exact: bool = True  # the fault came in the very next case, and not in some later one


class Cases:
    """These are argument tuples for many calls.

    Each wire format is worked out once, for a whole class.
    """

    def __init__(self, arguments: Sequence[tuple[Any, ...]]) -> None:
        self.arguments = arguments
        self._packed: dict[object, Any] = {}

    def packed(self, key: object, pack: Callable[[Sequence[tuple[Any, ...]]], Any]) -> Any:
        if key not in self._packed:
            self._packed[key] = pack(self.arguments)
        return self._packed[key]


class Connection(ABC):
    """This makes calls into one running student process.

    A method raises Fault if the process ends.
    """

    module: Handle

    @abstractmethod
    def call(
        self, target: int, name: str, args: Sequence[Any], named: Mapping[str, Any], meter: Meter
    ) -> Reply:
        """Call a member of an object; calling a class makes an object. No name calls the target."""

    @abstractmethod
    def get(self, target: int, name: str, meter: Meter) -> Reply: ...

    @abstractmethod
    def call_many(self, owner: str, name: str, cases: Cases, meter: Meter) -> Answers:
        """Call a function, or a method on a new `owner` each time. Raises no Fault."""

    @abstractmethod
    def feed(self, text: str, meter: Meter) -> None:
        """Give later calls this text as their standard input."""

    @abstractmethod
    def reset(self, meter: Meter) -> bool:
        """Go on with none of the student's state left. False if that takes a new job."""

    @abstractmethod
    def close(self) -> None: ...


def with_refusal(
    failure: Failure | None, refusals: set[str], signs: Sequence[tuple[str, str]]
) -> Failure | None:
    """Name the refusals in a failure's remedy, which sends the work to review. Empties `refusals`.

    `signs` are patterns of an error's message, each with what it shows to have been refused.
    """
    refused = set(refusals)
    refusals.clear()
    if failure is None:
        return None
    if not _differs_in_punctuation(failure):
        refused.discard(USERS_LOCALE)  # many programs ask for it, and few depend on it
    told = [what for sign, what in (*_LOCALE_SIGNS, *signs) if re.search(sign, failure.message)]
    if told and (not refused or told[0] not in (CALL_SYSTEM, REACH_OUTSIDE)):
        refused = {told[0]}  # the error says more than the calls did
    if not refused:
        return failure
    remedy = f"{REFUSED} {' or '.join(sorted(refused))}. That may be why a check failed."
    return replace(failure, remedy=f"{remedy} Staff will look at it.")


def _differs_in_punctuation(failure: Failure) -> bool:
    """Say whether the result has the expected letters and digits, as `1234,5` has of `1,234.5`."""
    if failure.expected is None or failure.actual is None:
        return False
    expected, actual = (re.sub(r"\W", "", each) for each in (failure.expected, failure.actual))
    return bool(expected) and expected in actual


class Program(ABC):
    """Work that has been built. It starts no process until it is asked to."""

    # What an error's message holds when the sandbox is its cause, with what was refused.
    refusal_signs: Sequence[tuple[str, str]] = ()

    @cached_property
    def refusals(self) -> set[str]:
        """Give the refusals that the `Spec` of each of its jobs collects."""
        return set()

    @cached_property
    def notes(self) -> list[str]:
        """Give notes for the student on how the work was built or run."""
        return []

    @cached_property
    def stalls(self) -> dict[object, Stalls]:
        """Give the places where each play under controlled randomness was stopped for time."""
        return {}

    def with_refusal(self, failure: Failure | None, *, keep: bool = False) -> Failure | None:
        """Name what the sandbox has refused since the last check, as it may be the cause.

        With `keep`, the next check hears of it too.
        """
        refusals = set(self.refusals) if keep else self.refusals
        return with_refusal(failure, refusals, self.refusal_signs)

    def prove(self) -> None:  # noqa: B027
        """Raise Fault unless it loads and has the lab's entry points."""

    def unload(self) -> None:  # noqa: B027
        """End the process that `prove` may have kept for the first check."""

    @abstractmethod
    def connect(
        self, meter: Meter, wrap: Callable[[Handle], Any], sanitize: bool, files: Files
    ) -> Connection:
        """Open a connection for calls.

        `wrap` makes a test's stand-in for an object, whose `__handle__` names it again.

        `files` lie in its folder as well.
        """

    @abstractmethod
    def start(
        self, args: Sequence[str], files: Files, meter: Meter, *, sanitize: bool, dialogue: bool
    ) -> Job:
        """Start it as a whole program. In a dialogue, stderr is merged and input is watched."""

    @abstractmethod
    def explain(self, job: Job, meter: Meter) -> Failure | None:
        """Say why a whole program that has ended went wrong; None if it ended of its own accord."""

    def close(self) -> None:
        """Remove what was built."""
        self.unload()


class Toolchain(ABC):
    """This builds one language's programs."""

    @abstractmethod
    def version(self) -> str:
        """Give the compiler's name and version. Raises ToolchainMissing."""

    def libraries(self, lab: Lab) -> str:
        """Give the versions of what else the lab has installed. Raises ToolchainMissing."""
        return ""

    def companions(self, main: Source, others: Sequence[Source]) -> list[Source]:
        """Say which of the text files near the main one are part of the program."""
        return []

    @abstractmethod
    def build(self, work: Work, lab: Lab, runner: Runner) -> Program:
        """Compile it. Raises Fault if the student's code is to blame."""
