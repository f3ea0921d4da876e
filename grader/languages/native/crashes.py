"""These are plain words for a C or C++ program that crashed, or that a sanitizer stopped."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from grader.core.model import Failure, Frame
from grader.core.text import clip, without_addresses

_LAST_WORDS = 30_000
_TRACE = re.compile(r"\n\[labgrader crash\] (\w+)((?: [0-9a-f]{1,16}){0,48})\n?")
# Where a runtime library takes over from the program. What follows holds addresses and paths.
_REPORT = re.compile(
    r"={65}\n==\d+==|==\d+==(?:ERROR|WARNING)|AddressSanitizer:DEADLYSIGNAL"
    r"|terminate called |libc\+\+abi: |\n\[labgrader (?:crash|finding)\]"
    r"|(?<![\w./+-])[\w./+-]{1,300}:\d+:\d+: runtime error: "
    r"|/[\w./+-]{0,300}/c\+\+/[\w./+-]{1,200}:\d+: "
    r"|(?<![\w.+-])[\w.+-]{1,300}: [^\n:]{1,300}:\d+: (?=[^\n]{1,2000}: Assertion `)"
)
_UNCAUGHT = re.compile(
    r"throwing an instance of '([^\n]{1,200})'\n(?:  what\(\):  ([^\n]*))?"
    r"|uncaught exception of type ([\w:]{1,200})(?:: ([^\n]*))?"
)
_EVIDENCE = re.compile(
    r"runtime error: [^\n]+|AddressSanitizer: [a-z][\w-]+(?: double-free)?"
    r"|Assertion [`'][^\n]+' failed"
)
_OUT_OF_MEMORY = re.compile(
    r"bad_alloc|AddressSanitizer: (?:out-of-memory|allocation-size-too-big|requested allocation"
    r"|allocator is out of memory)"
)
_INDEXES = "Positions run from 0 to one less than the size. Check the index and the loop's bounds."
_PAST_THE_END = "An index past the end of a vector often causes this."
_POINTERS = "Make the pointer point to something before you use it."
_LIFETIME = "Do not keep a pointer, reference or iterator to something that has gone or moved."
_FREEING = "Release memory once: `free` for `malloc`, `delete` for `new`, `delete[]` for `new[]`."
# The first pattern that the report matches gives the cause and the remedy.
_CAUSES = (
    (r"index (-?\d+) out of bounds for type '[^'\[]*\[(\d+)\]",
     r"it used position \1 of an array of \2", _INDEXES),
    (r"basic_string[^\n]*Assertion '__pos <=? (?:this->)?size",
     "it used a position outside a string", _INDEXES),
    (r"Assertion '__n < this->size", "it used a position outside a vector or array", _INDEXES),
    (r"Assertion '!(?:this->)?empty\(\)", "it took an element from an empty container or string",
     "Check that it is not empty first."),
    (r"(?:stack|heap|global)-buffer-(?:over|under)flow|container-overflow|insufficient space",
     "it went outside the bounds of an array", _INDEXES),
    (r"heap-use-after-free", "it used memory that had already been released", _LIFETIME),
    (r"stack-use-after", "it used a variable after the end of its block", _LIFETIME),
    (r"double.free", "it released the same memory twice", _FREEING),
    (r"bad-free|attempting free|alloc-dealloc-mismatch|new-delete-type|free\(\): invalid",
     "it released memory in a way that does not match how it got it", _FREEING),
    (r"param-overlap", "it copied memory onto itself", "Use `memmove`, or a second array."),
    (r"signed integer overflow: (\S+ \S \S+) cannot be represented in type '([\w ]+)'",
     r"\1 is too large for the type `\2`",
     "Use a wider type such as `long long`, and give every variable a starting value."),
    (r"division by zero", "it divided an integer by zero",
     "Deal with the case in which the divisor is zero."),
    (r"end of a value-returning function", "a function ended without returning a value",
     "Make every path through the function end in `return`."),
    (r"runtime error: [^\n]*null pointer", "it used a null pointer", _POINTERS),
    (r"misaligned address 0x(?:fefe|bebe|aaaa)", "it used a pointer that was never set", _POINTERS),
    (r"not a valid value for type", "it read a variable that was never given a value",
     "Give every variable a starting value."),
    (r"runtime error: (?:left )?shift", "it shifted bits further than the type allows",
     "Shift by less than the number of bits, and use an unsigned type."),
    (r"variable length array bound", "it made an array whose size is not positive",
     "Give the size its value before you declare the array."),
    (r"runtime error: ", "it did something that the language leaves undefined", ""),
    (r"Assertion `([^\n]{1,200})' failed", r"the assertion `\1` failed",
     "Find out why the condition is false for this input."),
    (r"Assertion '", "it used the standard library in a way that is not allowed", _INDEXES),
    (r"stack smashing|malloc\(\): |corrupted ",
     "it wrote outside the bounds of an array", _INDEXES),
    (r"\[labgrader crash\] stack|stack-overflow", "it ran out of stack space",
     "Look for a function that calls itself without end, a very large local array, or an index "
     "past the end of a local array."),
    (r"\[labgrader crash\] null", "it used a null pointer (a segmentation fault)",
     "Check each index on this line, and where each pointer on it was given its value."),
    (r"AddressSanitizer", "it used memory that is not its own", _INDEXES),
)  # fmt: skip
_EXCEPTION_REMEDIES = (
    ("stoi|stol|stod|stof", "The text given to it is not a number, or is too large a one."),
    ("map::at", "The map has no such key. Check which keys you put into it."),
    ("out_of_range", _INDEXES),
    ("length_error|bad_array_new_length", f"A size is negative, or far too large. {_PAST_THE_END}"),
    ("null not valid|from null", f"A string was made from 0 or a null pointer. {_PAST_THE_END}"),
)
_SCANF_WITHOUT_ADDRESS = re.compile(r'scanf *\((?![^;]*%\d*[s\[])[^;]*"[^;"]*?, *[a-zA-Z]\w* *[,)]')
Locate = Callable[[Sequence[int]], tuple[Frame, ...]]


def split_report(output: bytes | bytearray) -> tuple[bytes, str]:
    """Give what a crashed program printed itself, and what was then said about the crash."""
    start = max(0, len(output) - _LAST_WORDS)
    found = _REPORT.search(output[start:].decode("latin-1"))
    cut = start + found.start() if found else len(output)
    return bytes(output[:cut]), output[cut:].decode(errors="replace")


def is_out_of_memory(report: str) -> bool:
    return bool(_OUT_OF_MEMORY.search(report))


def explain_crash(ending: Failure, last_line: str, report: str, locate: Locate) -> Failure:
    """Improve on `ending`, which knows only the signal. The C library speaks in `last_line`."""
    trace = _TRACE.search(report)
    frames = locate([int(place, 16) for place in trace[2].split()]) if trace else ()
    if trace and trace[1] == "stack" and frames:
        # Where exactly the stack ran out is chance; the call that repeats is the cause.
        frames = (Counter(frames).most_common(1)[0][0],)
    frames = tuple(dict.fromkeys(frames))
    if thrown := _UNCAUGHT.search(report):
        return exception_failure(thrown[1] or thrown[3], thrown[2] or thrown[4] or "", frames)
    evidence = _EVIDENCE.search(report)
    log = clip(without_addresses(evidence[0]), 300) if evidence else ""
    place = f" at line {frames[-1].line} of {frames[-1].file}" if frames else ""
    for pattern, cause, remedy in _CAUSES:
        if found := re.search(pattern, f"{last_line}\n{report}"):
            verb = "has a bug" if log else "crashed"
            message = f"Your program {verb}{place}: {found.expand(cause)}."
            return Failure("crash", message, frames=frames, log=log, remedy=remedy)
    return replace(ending, message=ending.message.replace(":", f"{place}:", 1), frames=frames)


def plain_cause(last_line: str, report: str) -> tuple[str, str] | None:
    """Give a crash's cause and remedy, if that takes no word of the program's own."""
    for pattern, cause, remedy in _CAUSES:
        if re.search(pattern, f"{last_line}\n{report}"):
            return None if "\\" in cause else (cause, remedy)
    return None


def with_cause_in(line: str, failure: Failure) -> Failure:
    """Add the likely cause of a crash.

    The commonest cause of a beginner's crash can be seen on its line.
    """
    if "segmentation" in failure.message and _SCANF_WITHOUT_ADDRESS.search(line[:500]):
        remedy = "`scanf` needs the address of a number: `&n`, not `n`, unless `n` is a pointer."
        return replace(failure, remedy=remedy)
    return failure


def exception_failure(name: str, text: str, frames: tuple[Frame, ...]) -> Failure:
    said = f"{name}: {clip(without_addresses(text), 400)}" if text else f"{name}."
    remedy = next((say for words, say in _EXCEPTION_REMEDIES if re.search(words, said)), "")
    return Failure("exception", f"Your code threw {said}", frames=frames, remedy=remedy)
