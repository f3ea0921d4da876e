"""Java's compile errors and exceptions, explained for beginners."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from grader.core.model import Failure, Frame
from grader.core.text import clip
from grader.kit.schema import Limits
from grader.languages.base import Raised
from grader.languages.compiled.wire import Malformed, Thrown
from grader.languages.exit_reasons import over_limit
from grader.sandbox.job import REACH_OUTSIDE, START_PROGRAM, USE_NETWORK, Meter

REMEDIES = (
    (r"symbol: +(?:class|variable) (Scanner|Arrays|(?:Array|Linked)?List|(?:Hash|Tree)?(?:Map|Set)"
     r"|Random|Collections|StringTokenizer)\b", r"Add `import java.util.\1;` at the top."),
    (r"symbol: +class string\b", "Write `String`, with a capital letter."),
    (r"symbol: +(?:method|variable) (?:length|size)\b",
     "An array has `.length`, a String has `.length()`, and a list has `.size()`."),
    (r"symbol: +\w+ (\w+)", r"Check the spelling of `\1`, and that it is declared where this line "
     "can see it."),
    (r"package system does", "Write `System`, with a capital letter."),
    (r"package \S+ does not exist", "Use only Java's own library and files that you hand in."),
    (r"';' expected", "Put a `;` at the end of the statement."),
    (r"end of file while parsing", "A `{` has no matching `}`. Check the braces above this line."),
    (r"class, interface.* expected", "Look for one `}` too many above this line."),
    (r"illegal start of|<identifier> expected", "Look for a missing brace or bracket above this "
     "line. Statements go inside a method, and methods inside a class."),
    (r"missing return statement", "Make every path through the method end in `return`."),
    (r"might not have been initialized", "Give the variable a value where you declare it."),
    (r"lossy conversion", "Use the wider type for the variable too, or cast the value."),
    (r"incompatible types|bad operand|incomparable",
     "The types on this line do not fit together. Check the type of each value."),
    (r"from a static context", "Call it on an object, or make it `static` too."),
    (r"already defined|duplicate class", "The name is declared twice. Rename or remove one."),
    (r"unreachable statement", "Nothing after `return`, `break` or an endless loop can run."),
    (r"unreported exception", "Catch the exception, or add `throws` to the method."),
    (r"unclosed (?:string|character)", "A quote is opened and never closed. Single quotes hold "
     "one character."),
    (r"illegal character", "Retype this line: it holds a character such as a curly quote, which "
     "comes with text pasted from a document."),
    (r"'else' without", "Look for a `;` straight after `if (...)`, or for missing braces."),
    (r"cannot be applied|no suitable",
     "Compare the arguments with the method's parameters: their number and their types."),
)  # fmt: skip
# The remedy for each, and what a test's `pytest.raises` names for it in Python.
_EXCEPTIONS: Mapping[str, tuple[str, tuple[str, ...]]] = {
    "IndexOutOfBoundsException": (
        "Positions run from 0 to one less than the length. Check the loop's bounds.",
        ("IndexError", "LookupError"),
    ),
    "NumberFormatException": ("The text that was parsed is not a number.", ("ValueError",)),
    "IllegalArgumentException": ("", ("ValueError",)),
    "NullPointerException": ("Something here is null. Give it a value before you use it.", ()),
    "ArithmeticException": (
        "Deal with the case in which the divisor is zero.",
        ("ZeroDivisionError", "ArithmeticError"),
    ),
    "InputMismatchException": ("The next word of the input is not of the type asked for.", ()),
    "NoSuchElementException": ("Your code asked for more input or elements than there are.", ()),
    "ConcurrentModificationException": ("Do not change a collection while looping over it.", ()),
    "StackOverflowError": (
        "A method calls itself without end. Check its base case.",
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


def raised(thrown: Thrown, files: Mapping[str, str], limits: Limits, meter: Meter) -> Raised:
    """`files` gives the student's name for each source as the JVM knows it."""
    name = thrown.lineage[0]
    remedy, in_python = next((_EXCEPTIONS[n] for n in thrown.lineage if n in _EXCEPTIONS), ("", ()))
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
