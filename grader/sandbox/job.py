"""This is a supervised process, whichever runner started it."""

from __future__ import annotations

import contextlib
import functools
import os
import posixpath
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from grader.core.disk import write_tree
from grader.core.errors import GraderError
from grader.core.text import decode_output
from grader.sandbox.guest.wire import HEADER, MAX_MESSAGE

if TYPE_CHECKING:  # the launcher starts while these are loaded
    from grader.core.model import Files
    from grader.kit.schema import Limits

TICK = 0.05  # how often a busy job is looked at
# A job that times itself out can say where it was, so it is given a moment to do that.
GRACE_SECONDS = 0.15
Breach = Literal[
    "", "cpu", "total", "sleep", "wall", "memory", "output", "disk", "files", "processes", "channel"
]
FILES_RISK = "student code can read and change files outside its own folder"
NETWORK_RISK = "student code can use the network"
PROGRAMS_RISK = (
    "student code can start other programs, since no seccomp listener can be had "
    "(on WSL2, set `networkingMode=nat` in .wslconfig and run `wsl --shutdown`)"
)
# What the sandbox may refuse, to follow "does not let code". See `Spec`.
USE_NETWORK, START_PROGRAM = "use the network", "start another program"
REACH_OUTSIDE = "use files outside its own folder"
SHARE_MEMORY = "share memory between processes in this way"
MAKE_LINK, CALL_SYSTEM = "make links or pipes", "make this request of the system"
USE_LOCALE = "use a locale that this machine lacks"
USERS_LOCALE = "write numbers and money as your own computer's locale does"
ANY_FILE = ""  # in `Runner.chance`, when it is not known whose code it was
PROCESSORS = 2  # that a job is told of, so that it starts as many workers on every machine
TEMPORARY = "../.tmp"  # a job's folder for temporary files, from the one that it starts in


class SandboxError(GraderError):
    """The sandbox itself failed. That is never the student's fault."""


@dataclass(frozen=True)
class Spec:
    """This says what to run, and what it may use.

    The sandbox adds to `refusals` whatever it does not allow. The grader sees each refusal itself,
    so one that the program catches is there too. Each is one of this module's fixed phrases, such
    as `USE_NETWORK`, and safe to show to a student. Pass them with a failure to
    `languages.base.with_refusal`, and the pipeline sends the work to review. Whoever supervises
    the job should:

    - empty the set once the runtime is up, since a JVM looks at the machine as it starts;
    - keep what was refused in loading or in a shared set-up, for every later failure;
    - take out what the reference's run was refused too, since it passed all the same.
    """

    limits: Limits
    argv: tuple[str, ...] = ()  # a program, by its full path
    called: str = ""  # its `argv[0]`, if that is not to be its path
    guest: tuple[Any, ...] = ()  # or an entry of guest.start.GUESTS, with its arguments
    files: Files = field(default_factory=dict)  # laid where it starts; a name may begin with ../
    readable: tuple[str, ...] = ()  # the language's runtime, and folders of Runner.new_folder
    env: Mapping[str, str] = field(default_factory=dict)
    # Requests go to its stdin and replies come on its stdout. It moves both elsewhere before
    # student code runs, and whatever that prints arrives as stderr.
    channel: bool = False
    merge_stderr: bool = False
    watch_input: bool = False  # keep `Job.wants_input` up to date
    says_where: bool = False  # on SIGPROF it reports the line that it is stuck on, and ends
    tools: bool = False  # a compiler, which may start other programs
    executes: bool = False  # a test runner, which may start those that it can read
    executes_own: bool = False  # and also those that it has built in its own folder
    # For a guest: the arguments of guest.start.preload, which is done once, before it is forked.
    preload: tuple[str, ...] = ()
    # The JVM and sanitizers reserve far more than they use, so only their resident size counts.
    cap_address_space: bool = True
    spare_memory_mb: int = 32  # for the runtime itself
    # For the runtime itself. With any, what the first process starts is not the program's doing.
    spare_processes: int = 0
    refusals: set[str] = field(default_factory=set)  # several jobs may share one


@dataclass(frozen=True)
class Exit:
    code: int  # negative for a signal
    breach: Breach = ""


@dataclass
class Meter:
    """This is the time that one check may still use, over all of its jobs."""

    call_seconds: float
    check_seconds: float
    sleep_seconds: float
    wall_seconds: float
    cpu: float = 0.0
    slept: float = 0.0
    waited: float = 0.0

    @classmethod
    def for_check(cls, limits: Limits, scale: float = 1.0) -> Meter:
        return cls(
            limits.cpu_seconds * scale,
            max(limits.check_seconds, limits.cpu_seconds) * scale,
            limits.sleep_seconds * scale,
            max(limits.wall_seconds, 4 * limits.check_seconds, 4 * limits.cpu_seconds),
        )

    @classmethod
    def for_build(cls, limits: Limits) -> Meter:
        seconds = limits.build_seconds
        return cls(seconds, seconds, limits.sleep_seconds, max(limits.wall_seconds, 10 * seconds))

    def limit(self, breach: Breach) -> float:
        return {
            "cpu": self.call_seconds,
            "total": self.check_seconds,
            "sleep": self.sleep_seconds,
            "wall": self.wall_seconds,
        }.get(breach, 0.0)


class Job(ABC):
    """Nothing here blocks on the process: it is only ever waited for under a meter."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.spec, self.folder = spec, folder
        self.stdout, self.stderr = bytearray(), bytearray()
        self.exit: Exit | None = None
        self.wants_input = False
        self.touched = False  # it may have changed its folder
        self.is_between_calls = False  # so its folder need not be measured after each message
        self.tasks_started = 0  # processes and threads, besides the first
        self.cpu = 0.0
        self._call_began = 0.0
        self._printed = 0
        self._next_tick = time.monotonic() + TICK

    def __enter__(self) -> Job:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def begin_call(self) -> None:
        """Start afresh the allowances of CPU time and output that hold for one call."""
        self._call_began, self._printed = self.cpu, 0

    def wait(self, meter: Meter, until: Callable[[], bool] = lambda: False) -> bool:
        """Let it run until `until` holds (True), or it ends or is ended at a limit (False)."""
        last = time.monotonic()
        while self.exit is None and not until():
            self._pump(max(0.0, self._next_tick - time.monotonic()))
            now = time.monotonic()
            meter.waited, last = meter.waited + now - last, now
            if now >= self._next_tick and self.exit is None:
                self._next_tick = now + TICK
                if self._inspect() and not until():
                    meter.slept += TICK
                self._judge(meter, GRACE_SECONDS)
        self._settle()
        # One that has ended right after saying where it timed out must still be heard.
        self._judge(meter, GRACE_SECONDS if self.exit is None or until() else 0.0)
        return until() and not (self.exit and self.exit.breach)

    def receive(self, meter: Meter) -> bytes | None:
        """Give the next length-prefixed message on the channel, or None once the job has ended."""

        def size() -> int:
            return int.from_bytes(self.stdout[:HEADER], "little")

        def arrived() -> bool:
            held = len(self.stdout) - HEADER
            return held >= 0 and (held >= size() or size() > MAX_MESSAGE)

        if not self.wait(meter, arrived):
            return None
        if size() > MAX_MESSAGE:
            self.stop("channel")
            return None
        message = bytes(self.stdout[HEADER : HEADER + size()])
        del self.stdout[: HEADER + len(message)]
        return message

    def follow(self, pid: int) -> None:  # noqa: B027
        """Time this process of the job as exactly as the first one: it does the work now."""

    def text(self, output: bytes | bytearray) -> str:
        """Give output as text, without the scratch folder's name, which differs from run to run."""
        return self.scrub(decode_output(bytes(output)))

    def scrub(self, text: str) -> str:
        text = text.replace(f"{self.folder}{os.sep}", "").replace(str(self.folder), ".")
        return text.replace(str(self.folder.parent), "..")

    def stop(self, breach: Breach = "") -> None:
        if self.exit is None:
            self.exit = Exit(self._kill(), breach)
        elif breach and not self.exit.breach:
            self.exit = Exit(self.exit.code, breach)

    def _took(self, data: bytes, is_stdout: bool) -> None:
        if is_stdout and self.spec.channel:
            self.stdout += data
            if len(self.stdout) > 2 * MAX_MESSAGE:
                self.stop("channel")
            return
        room = self.spec.limits.output_kb * 1024 - self._printed
        (self.stdout if is_stdout else self.stderr).extend(data[: max(0, room)])
        self._printed += len(data)
        if len(data) > room:
            self.stop("output")

    def _judge(self, meter: Meter, grace: float) -> None:
        used = max(self.cpu, self._cpu_seconds())
        meter.cpu, self.cpu = meter.cpu + used - self.cpu, used
        if used - self._call_began > meter.call_seconds + grace:
            self.stop("cpu")
        elif meter.cpu > meter.check_seconds + grace:
            self.stop("total")
        elif meter.slept > meter.sleep_seconds:
            self.stop("sleep")
        elif meter.waited > meter.wall_seconds:
            self.stop("wall")
        elif self.spec.says_where and used - self._call_began > meter.call_seconds:
            self._prompt()

    @abstractmethod
    def _prompt(self) -> None:
        """Tell it that its time is up: its own timer counts ticks, and lags on a busy machine."""

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Queue bytes for its standard input."""

    @abstractmethod
    def end_input(self) -> None:
        """Close its standard input once all that is queued has gone."""

    @abstractmethod
    def close(self) -> None:
        """End it, and remove its scratch folder."""

    @abstractmethod
    def _pump(self, timeout: float) -> None:
        """Wait for something to happen, and deal with it."""

    @abstractmethod
    def _inspect(self) -> bool:
        """Enforce the limits that need a look at the process; say whether it is asleep."""

    @abstractmethod
    def _settle(self) -> None:
        """Take in all that it did before now."""

    @abstractmethod
    def _cpu_seconds(self) -> float: ...

    @abstractmethod
    def _kill(self) -> int:
        """End every process of the job; give the first one's exit code."""


class Runner(ABC):
    root: Path  # a private folder that is removed however the grader ends
    guards: str
    risks: tuple[str, ...]
    can_fork = False
    shortcuts = True  # off for plain builds, against which the build caches are tested

    @functools.cached_property
    def cache(self) -> dict[Any, Any]:
        """Give what has been built for this runner, by key. It outlives a fork that adds to it."""
        return {}

    @functools.cached_property
    def chance(self) -> set[str]:
        """Give the base names of the files whose code may act otherwise on another run.

        Such code has started a thread or a process, read the clock, or drawn numbers that we can't
        seed. Every job of this runner adds to the set, and whoever grades empties it first. It
        holds `ANY_FILE` when the file is not known.
        """
        return set()

    def before_lending(self) -> None:  # noqa: B027
        """Make once what each fork would make anew."""

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        """Lend the runner to a fork, while the process that owns it waits."""
        yield

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def new_folder(self) -> Path:
        """Make a folder that no job can guess, and only jobs given it as `readable` can read."""
        folder = self.root / os.urandom(16).hex()
        folder.mkdir()
        return folder

    @abstractmethod
    def remove(self, folder: Path) -> None: ...

    @abstractmethod
    def start(self, spec: Spec) -> Job: ...

    @abstractmethod
    def close(self) -> None: ...


def lay_out(scratch: Path, files: Files) -> Path:
    """Write a job's files, and give the folder to start in: deep enough for any leading `../`."""
    depth = max((name.count("../") for name in files if name.startswith("../")), default=1)
    home = "work/" * depth
    (scratch / home).mkdir(parents=True)
    (scratch / home / TEMPORARY).mkdir()
    write_tree(scratch, {posixpath.normpath(home + name): data for name, data in files.items()})
    return scratch / home


def guest_command(module: str, arguments: str) -> list[str]:
    """Start a clean interpreter on a module of sandbox.guest, without importing the grader."""
    folder = Path(__file__).resolve().parent / "guest"
    boot = (
        "import sys; sys.path[:] = [p for p in sys.path if p]\n"
        "package = sys.modules['_guest'] = type(sys)('_guest')\n"
        f"package.__path__ = [{str(folder)!r}]\n"
        f"from _guest.{module} import main; main({arguments})"
    )
    return [sys.executable, "-S", "-s", "-X", "utf8", "-W", "ignore", "-c", boot]


def base_environment() -> dict[str, str]:
    """Give all that a job inherits. Fixed, so that hashing, sorting and dates agree everywhere."""
    environment = {"PYTHONHASHSEED": "0", "LC_ALL": "C.UTF-8", "TZ": "UTC", "MALLOC_ARENA_MAX": "1"}
    environment |= {"PYTHON_CPU_COUNT": str(PROCESSORS), "OMP_NUM_THREADS": str(PROCESSORS)}
    environment |= {"USER": "student", "LOGNAME": "student"}
    # Some interpreters can't start without these.
    needed = ("LD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT")
    return environment | {name: os.environ[name] for name in needed if name in os.environ}
