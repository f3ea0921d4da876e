"""Python's exceptions, explained for beginners."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Failure, Frame
from grader.core.text import clip, without_addresses
from grader.kit.schema import Limits
from grader.languages.exit_reasons import over_limit
from grader.sandbox.guest.script import OUT_OF_TIME, TRACEBACK
from grader.sandbox.job import CALL_SYSTEM, REACH_OUTSIDE, Meter

MAIN_REMEDY = (
    'Put the lines that try out your code under `if __name__ == "__main__":`, so that they run '
    "only when you start the file yourself."
)
REFUSAL_SIGNS = (
    (r"\[Errno 13\]", REACH_OUTSIDE),
    (r"\[Errno (?:1|38)\]|can't start new thread", CALL_SYSTEM),
    (r"TclError|No module named '_?(?:tkinter|turtle)|lib(?:tk|X)\w*[.\d]*\.so", "open a window"),
    (r"No module named '(?:msvcrt|winsound|winreg)'", "use modules that only Windows has"),
    (r"_curses|\(25, 'Inappropriate|\[Errno 25\]|/dev/tty", "use a terminal"),
)
# The first whose type and words match gives the remedy.
_REMEDIES = (
    ("TabError", "", "Indent with spaces only."),
    ("IndentationError", "", "Line this line up with the others in its block."),
    ("SyntaxError", "invalid character", "Type this line again: it has a character from a word "
     "processor or a web page, such as a curly quote."),
    ("SyntaxError", "non-printable", "Type this line again, its spaces too: it has an invisible "
     "character from a word processor or a web page."),
    ("SyntaxError", "f-string", "Inside an f-string's braces, use the other kind of quote. "
     f"Your code is run with Python {sys.version_info[0]}.{sys.version_info[1]}."),
    ("SyntaxError", "", "Look here and on the line before for a missing bracket, quote or colon."),
    ("UnboundLocalError", "", "Give the variable a value on every path that leads to this line."),
    ("NameError", "", "Check the spelling, and that the name is defined before this line runs."),
    ("IndexError", "", "Positions run from 0 to one less than the length. Is the list empty?"),
    ("KeyError", "", "The dictionary has no such key. Check which keys you put into it."),
    ("ZeroDivisionError", "", "Deal with the case in which the divisor is zero."),
    ("RecursionError", "", "A function calls itself without end. Check its base case."),
    ("EOFError", "", "Your program asked for more input than it is given."),
    ("ModuleNotFoundError", "", "Use only the standard library and files that you hand in."),
    ("ImportError", "", "Check the name that is imported, and write `from file import name`."),
    ("FileNotFoundError", "", "Give just the file's name, with no folder of your own computer."),
    ("SystemExit", "", "Give the result with `return`, and do not call `exit`."),
    ("Exception", "NoneType", "Something here is None. A function without `return` gives None, "
     "and so do methods such as `sort` and `append`."),
    ("Exception", "function_or_method' object", "A function or method is used here without being "
     "called. Call it with round brackets, as in `len(items)` or `items.sort()`."),
    ("TypeError", "item assignment", "Tuples and strings can't be changed. Build a new one."),
    ("TypeError", "not callable", "A name here is not a function. Is a variable hiding one?"),
    ("ValueError", "empty", "Deal with the case in which there is nothing left."),
    ("TypeError", "positional argument", "Check the parameters against the handout. The first "
     "parameter of a method is `self`."),
    ("ValueError", "invalid literal", "`int` was given text that is not a whole number."),
    ("AttributeError", "", "Check the spelling, and the type of the value before the dot."),
    ("TypeError", "", "Check the types of the values on this line."),
    ("Exception", "", "Print the values on this line to see which one is not as you expect."),
)  # fmt: skip
_FRAME = re.compile(r'  File "(.+)", line (\d{1,9}), in (.+)')


def exception_failure(
    lineage: Sequence[str], text: str, frames: tuple[Frame, ...], limits: Limits, meter: Meter
) -> Failure:
    if "MemoryError" in lineage:
        return over_limit("memory", limits, meter)
    name = lineage[0]
    if "RecursionError" in lineage:
        text = "maximum recursion depth exceeded"  # the rest depends on where the stack ran out
    text = clip(without_addresses(text), 400)
    kinds = {*lineage, "Exception"}
    remedy = next((say for kind, words, say in _REMEDIES if kind in kinds and words in text), "")
    # One that `eval` raises is about other text than the file's.
    if "SyntaxError" in lineage and frames and (not frames[-1].function or ".py, line" in text):
        message = f"Python can't read line {frames[-1].line} of {frames[-1].file}. {name}: {text}"
        return Failure("build", message, frames=frames[-1:], remedy=remedy)
    message = f"Your code raised {name}: {text}" if text else f"Your code raised {name}."
    return Failure("exception", message, frames=frames, remedy=remedy)


def traceback_failure(output: str, limits: Limits, meter: Meter) -> Failure | None:
    """The exception that ended a whole program, from the traceback that it left last."""
    _, found, rest = output.rpartition(f"{TRACEBACK}\n")
    if not found:
        return None
    lines = rest.split("\n")
    frames = []
    while lines and (place := _FRAME.fullmatch(lines[0])):
        frames.append(Frame(place[1], int(place[2]), place[3]))
        del lines[0]
    name, _, text = "\n".join(lines).strip().partition(": ")
    if name == OUT_OF_TIME:
        return replace(over_limit("cpu", limits, meter), frames=tuple(frames))
    return exception_failure([clip(name.rstrip(":"), 80)], text, tuple(frames[-20:]), limits, meter)
