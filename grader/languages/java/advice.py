"""This explains Java's compile errors and exceptions for beginners."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from grader.core.model import Failure, Frame
from grader.core.text import clip
from grader.kit.schema import Limits
from grader.languages.base import Raised
from grader.languages.compiled.diagnostics import Remedies
from grader.languages.compiled.wire import Malformed, Thrown
from grader.languages.exit_reasons import over_limit
from grader.sandbox.job import REACH_OUTSIDE, START_PROGRAM, USE_NETWORK, Meter

REMEDIES: Remedies = (
    (r"symbol: +(?:class|variable) (Scanner|Arrays|(?:Array|Linked)?List|(?:Hash|Tree)?(?:Map|Set)"
     r"|Random|Collections|StringTokenizer)\b", r"Add `import java.util.\1;` at the top."),
    (r"symbol: +class string\b", "Write `String`, with a capital letter."),
    (r"symbol: +(?:method|variable) (?:length|size)\b.*\s+location: (?:variable|class \w+\[)",
     "An array has `.length`, a String has `.length()`, and a list has `.size()`."),
    (r"symbol: +\w+ (\w+)", r"Check the spelling of `\1`, and that it is declared or imported "
     "where this line can see it."),
    (r"package system does", "Write `System`, with a capital letter."),
    (r"package \S+ does not exist", r"line: import ",
     "Check the spelling. Only Java's own library and files that you hand in can be imported."),
    (r"package (\w+) does not exist", r"`\1` is not known on this line. Check its spelling."),
    (r"missing return statement", "Make every path through the method end in `return`."),
    (r"might not have been initialized", "Give the variable a value where you declare it."),
    (r"lossy conversion", "Use the wider type on both sides, or cast the value."),
    (r"unexpected return value", "A `void` method returns nothing. Declare its result's type."),
    (r"missing return value", "This method must give a value: write it after `return`."),
    (r"cannot be applied|no suitable",
     "Compare the arguments with the parameters: their number and their types."),
    (r"incompatible types|bad operand|incomparable",
     "The types on this line do not fit together. Check the type of each value."),
    (r"non-static (?:method|variable) (?!this\b)", "Use it on an object, or make it `static` too."),
    (r"already defined|duplicate class", "The name is declared twice. Rename or remove one."),
    (r"unreachable statement",
     "Nothing straight after `return`, `break`, `continue`, `throw` or an endless loop can run."),
    (r"unreported exception", "Catch the exception, or add `throws` to the method."),
    (r"unclosed string", "A quote on this line has no partner."),
    (r"unclosed character", "Single quotes hold one character. Put text in double quotes."),
    (r"illegal character: '(?:\\u|[^ -~])", "Retype this line: it holds a character such as a "
     "curly quote, which comes with text pasted from a document."),
)  # fmt: skip
# The remedy for each, and what a test's `pytest.raises` names for it in Python.
_EXCEPTIONS: Mapping[str, tuple[str, tuple[str, ...]]] = {
    "IndexOutOfBoundsException": (
        "Positions run from 0 to one less than the length. Check the loop's bounds.",
        ("IndexError", "LookupError"),
    ),
    "NumberFormatException": (
        "The text is not a number of this type, or has a space in it.",
        ("ValueError",),
    ),
    "IllegalArgumentException": ("", ("ValueError",)),
    "NullPointerException": ("Something here is null. Give it a value before you use it.", ()),
    "ArithmeticException": (
        "Deal with the case in which the divisor is zero.",
        ("ZeroDivisionError", "ArithmeticError"),
    ),
    "InputMismatchException": ("The next word of the input is not of the type asked for.", ()),
    "NoSuchElementException": (
        "There is no more input or no next element. Closing a Scanner closes `System.in` for good.",
        (),
    ),
    "ConcurrentModificationException": ("Do not change a collection while looping over it.", ()),
    "StackOverflowError": (
        "Calls went too deep. If a method calls itself, check that it reaches its base case.",
        ("RecursionError",),
    ),
    "IllegalStateException": ("", ("RuntimeError",)),
}
REFUSAL_SIGNS = (
    (r"Cannot run program", START_PROGRAM),
    (r"SocketException|UnknownHostException|ConnectException", USE_NETWORK),
    (r"AccessDeniedException|\(Permission denied\)", REACH_OUTSIDE),
    (r"HeadlessException|UnsatisfiedLinkError", "open a window"),
    (r"java\.io\.Console|System\.console", "use a terminal, so `System.console()` is null"),
)
_IDENTITY = re.compile(r"@[0-9a-f]{5,8}\b")


def known_type(lineage: Sequence[str]) -> str:
    """Name an exception only by a name from our own list."""
    usual = (*_EXCEPTIONS, "UnsupportedOperationException", "ClassCastException", "IOException")
    return next((name for name in lineage if name in usual), "an exception")


def raised(thrown: Thrown, files: Mapping[str, str], limits: Limits, meter: Meter) -> Raised:
    """Read an exception. `files` gives the student's name for each source as the JVM knows it."""
    name = thrown.lineage[0]
    remedy, in_python = next((_EXCEPTIONS[n] for n in thrown.lineage if n in _EXCEPTIONS), ("", ()))
    if name == "ArithmeticException" and "zero" not in thrown.text:
        remedy = ""
    frames = [_frame(place, files) for place in reversed(thrown.places)]
    own = [frame for frame in frames if frame]
    if name == "StackOverflowError" and own:
        own = [Counter(own).most_common(1)[0][0]]  # where exactly the stack ran out is chance
    text = clip(_IDENTITY.sub("", thrown.text), 400)
    message = f"Your code threw {name}: {text}" if text else f"Your code threw {name}."
    failure = Failure("exception", message, frames=tuple(dict.fromkeys(own)), remedy=remedy)
    if name == "OutOfMemoryError":
        failure = over_limit("memory", limits, meter)
    lineage = [each for each in thrown.lineage if each != "Exception"]
    return Raised((*lineage, *in_python, "Exception"), thrown.text, failure)


def _frame(place: Any, files: Mapping[str, str]) -> Frame | None:
    if type(place) is not list or len(place) != 3:
        raise Malformed
    file, line, method = place
    if (type(file), type(line), type(method)) != (str, int, str) or file not in files or line < 1:
        return None
    return Frame(files[file], line, method[:100] if method.isidentifier() else "")
