"""These are plain words for the ways in which a student's process can end."""

from __future__ import annotations

from dataclasses import replace

from grader.core.model import Failure, FailureKind
from grader.kit.schema import Limits
from grader.sandbox.guest.start import NOT_STARTED
from grader.sandbox.job import Breach, Job, Meter, SandboxError

# By number, since Windows has no names for them.
_SIGNALS = {
    4: "it reached an instruction that can't be run, often at the end of a function that should "
    "return a value",
    6: "it was aborted, by a failed assertion, an uncaught exception or damaged memory",
    7: "it used memory that is not its own (a bus error)",
    8: "it divided an integer by zero",
    9: "it was killed",
    11: "it used memory that is not its own (a segmentation fault), as happens with an index out "
    "of range, a null pointer or endless recursion",
}
# Windows reports a crash as an exit code.
_WINDOWS_CRASHES = {
    0xC000_0005: _SIGNALS[11].replace("a segmentation fault", "an access violation"),
    0xC000_001D: _SIGNALS[4],
    0xC000_0094: _SIGNALS[8],
    0xC000_00FD: "it ran out of stack space, as happens with endless recursion or a huge "
    "local array",
    0xC000_0374: _SIGNALS[6],
    0xC000_0409: _SIGNALS[6],
}
_CPU_SIGNALS = (24, 27)  # SIGXCPU, SIGPROF
_FILE_SIZE_SIGNAL = 25
# How much a program prints before it is stopped depends on the machine; only this much is shown.
SURELY_PRINTED = 500
WALL_MESSAGE = "The machine was too busy to tell whether your code finishes in time."


def over_limit(breach: Breach, limits: Limits, meter: Meter) -> Failure:
    seconds = f"{meter.limit(breach):g} s"
    wording: dict[str, tuple[FailureKind, str, str]] = {
        "cpu": (
            "timeout",
            f"Your code was still running after {seconds}, so it was stopped.",
            "Look for a loop that never ends, or for an approach that takes far too many steps.",
        ),
        "total": (
            "timeout",
            f"Your code needed more than {seconds} in all for this check, so it was stopped.",
            "Look for work that is repeated more often than it needs to be.",
        ),
        "sleep": (
            "timeout",
            f"Your code sat waiting for more than {seconds}, so it was stopped.",
            "Take out calls that sleep or wait.",
        ),
        "wall": ("unclear", WALL_MESSAGE, ""),
        "memory": (
            "memory",
            f"Your code needed more than {limits.memory_mb} MB of memory, so it was stopped.",
            "Look for a list or a string that keeps growing, or for one that is far too large.",
        ),
        "output": (
            "output",
            f"Your code printed more than {limits.output_kb} kB, so it was stopped.",
            "Look for a loop that never stops printing, such as a prompt that is repeated when "
            "the input has run out.",
        ),
        "disk": (
            "limit",
            f"Your code wrote more than {limits.disk_mb} MB to files, so it was stopped.",
            "Look for a loop that never stops writing.",
        ),
        "files": (
            "limit",
            f"Your code made more than {limits.files} files, so it was stopped.",
            "Make only the files that the lab asks for.",
        ),
        "processes": (
            "limit",
            f"Your code started more than {limits.processes} processes or threads at once.",
            "Start only as many as the lab needs.",
        ),
        "channel": (
            "crash",
            "Your code sent the grader something that is not an answer.",
            "Give results with `return`, and leave files alone that you did not open.",
        ),
    }
    kind, message, remedy = wording[breach]
    return Failure(kind, message, remedy=remedy)


def abnormal_end(job: Job, meter: Meter) -> Failure | None:
    """Give a limit or a signal that ended the job; None if it exited by itself."""
    assert job.exit is not None
    code, breach = job.exit.code, job.exit.breach
    said = job.stderr or job.stdout
    if code == 127 and said.startswith(NOT_STARTED.encode()):
        raise SandboxError(job.text(said[:300]))
    if not breach and -code in _CPU_SIGNALS:
        breach = "cpu"
    if not breach and -code == _FILE_SIZE_SIGNAL:
        breach = "disk"
    if breach:
        return over_limit(breach, job.spec.limits, meter)
    if code < 0 or code in _WINDOWS_CRASHES:
        cause = _WINDOWS_CRASHES.get(code % 2**32) or _SIGNALS.get(
            -code, f"it was ended by signal {-code}"
        )
        return Failure("crash", f"Your program crashed: {cause}.")
    return None


def unanswered(job: Job, meter: Meter) -> Failure:
    """Say why a process that was serving calls has ended."""
    assert job.exit is not None
    failure = abnormal_end(job, meter) or Failure(
        "crash",
        f"Your code ended the whole program (exit code {job.exit.code}) instead of returning.",
        remedy="Give the result with `return`, and do not call `exit`.",
    )
    return replace(
        failure, printed=job.text(job.stderr[: SURELY_PRINTED if job.exit.breach else None])
    )
