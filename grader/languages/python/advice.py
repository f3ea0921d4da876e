"""This explains Python's exceptions for beginners."""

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
    (r"\[Errno (?:1|38)\]|can't start new thread|not allowed to raise maximum", CALL_SYSTEM),
    (r"TclError|No module named '_?(?:tkinter|turtle)|lib(?:tk|X)\w*[.\d]*\.so", "open a window"),
    (r"No module named '(?:msvcrt|winsound|winreg)'", "use modules that only Windows has"),
    (r"_curses|\(25, 'Inappropriate|\[Errno 25\]|/dev/tty", "use a terminal"),
)
# The first whose type and words match gives the remedy.
_REMEDIES = (
    ("TabError", "", "Indent with spaces only."),
    ("IndentationError", "expected an indented", "A line that ends in `:` needs an indented line "
     "after it."),
    ("IndentationError", "", "Line this line up with the others in its block."),
    ("SyntaxError", "invalid character", "Type this line again: it has a character from a word "
     "processor or a web page, such as a curly quote."),
    ("SyntaxError", "non-printable", "Type this line again, its spaces too: it has an invisible "
     "character from a word processor or a web page."),
    ("SyntaxError", "f-string: unmatched", "Inside an f-string's braces, use the other kind of "
     f"quote. Your code is run with Python {sys.version_info[0]}.{sys.version_info[1]}."),
    ("SyntaxError", "never closed|unmatched|does not match",
     "Pair up the brackets of this statement."),
    ("SyntaxError", "unterminated", "A quote has no partner."),
    ("SyntaxError", "outside function|outside loop|not properly in loop",
     "Its indentation decides which function or loop a line belongs to."),
    ("SyntaxError", "", ""),
    ("UnboundLocalError", "", "The function assigns to this name somewhere, so it is a local "
     "variable, and it has no value yet on this line."),
    ("NameError", "", "Check the spelling, and that the name is defined before this line runs."),
    ("IndexError", "empty", "Deal with the case in which there is nothing left."),
    ("IndexError", "out of range", "Positions run from 0 to one less than the length, and what is "
     "empty has none. Print the position and the length just before this line."),
    ("KeyError", "", "Check with `in` whether it is there before you ask for it."),
    ("ZeroDivisionError", "", "Deal with the case in which the divisor is zero."),
    ("RecursionError", "", "Calls went too deep. If a function calls itself, check that it reaches "
     "its base case."),
    ("EOFError", "reading a line", "Your program asked for more input than it is given."),
    ("ModuleNotFoundError", "", "Check the spelling. Only the standard library, the lab's packages "
     "and files that you hand in can be imported."),
    ("ImportError", "relative import", "Leave out the dot: write `from file import name`."),
    ("ImportError", "circular", "Two files import each other, or one has a library's name."),
    ("ImportError", "cannot import name", "Check the spelling of the name that is imported."),
    ("FileNotFoundError", r"'(?:/|\w:)",
     "Give the file's name without your own computer's folders."),
    ("FileNotFoundError", "",
     "Check the name. A file of your own must be handed in with the code."),
    ("SystemExit", "", "Give the result with `return`, and do not call `exit`."),
    ("Exception", "NoneType", "Something here is None. A function without `return` gives None, "
     "and so do methods such as `sort` and `append`."),
    ("Exception",
     "(?:function|method)' (?:object|and)|and '(?:builtin_function_or_)?(?:function|method)'",
     "A function or method is used here as if it were a value. A call needs round brackets, as in "
     "`len(items)` or `items.sort()`."),
    ("TypeError", "'(?:tuple|str)' object does(?: not|n't) support item",
     "Tuples and strings can't be changed. Build a new one."),
    ("TypeError", "'type' object is not|type 'type'", "The name of a type, such as `list`, stands "
     "here where a value is needed."),
    ("TypeError", "not callable",
     "What stands before a `(` here is a value, not a function. To take "
     "an item use `[ ]`, and don't give a variable the name of a function."),
    ("ValueError", "empty", "Deal with the case in which there is nothing in it."),
    ("ValueError", "not in list", "Check with `in` whether it is still there."),
    ("ValueError", "to unpack", "The number of names must equal the number of values."),
    ("TypeError", r"\.\w+\(\) takes \d+ positional",
     "The call and the method disagree on the number "
     "of arguments. The first parameter of a method is `self`, and it is counted."),
    ("TypeError", "positional argument|takes (?:no|exactly)",
     "The call and the function disagree on the arguments that it takes."),
    ("ValueError", "invalid literal", "`int` was given text that is not a whole number."),
    ("AttributeError", "has no attribute", "Check the spelling, and the type of the value before "
     "the dot."),
    ("TypeError", "object|operand|not supported|must be|can only|can't multiply",
     "Check the types of the values on this line."),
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
    fitting = (say for kind, words, say in _REMEDIES if kind in kinds and re.search(words, text))
    remedy = next(fitting, "")
    # One that `eval` raises is about other text than the file's.
    if "SyntaxError" in lineage and frames and (not frames[-1].function or ".py, line" in text):
        message = f"Python can't read line {frames[-1].line} of {frames[-1].file}. {name}: {text}"
        return Failure("build", message, frames=frames[-1:], remedy=remedy)
    message = f"Your code raised {name}: {text}" if text else f"Your code raised {name}."
    return Failure("exception", message, frames=frames, remedy=remedy)


def traceback_failure(output: str, limits: Limits, meter: Meter) -> Failure | None:
    """Give the exception that ended a whole program, from the traceback that it left last."""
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
