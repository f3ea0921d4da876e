"""pycodestyle's messages, reworded for beginners, and the lines that they are about, mended."""

from __future__ import annotations

import re
from collections.abc import Iterable

_ONE_SPACE = "Use exactly one space there."
_BOTH_SIDES = "Put one space on each side of it, as in `total = a + b`."
_ALIGN = "Line it up with the first item after the opening bracket."
_HANG = "Indent it one level more than the line where the statement starts."
_OWN_LINE = "Give each statement a line of its own."
_HASH = "Write one `#`, one space, and then the text."
_RENAME = "Choose a longer name that says what it stands for."
# {quoted} is the piece of code that pycodestyle quotes, and {count} the last number that it gives.
_ADVICE = {
    "E121": ("This continued line is not indented far enough.", _HANG),
    "E122": ("This line continues the one above, but is not indented.", _HANG),
    "E123 E124": (
        "This closing bracket does not line up with its opening.",
        "Move it to the end of the line above.",
    ),
    "E125 E129": (
        "This continued line lines up with the block below, so it looks like part of it.",
        "Indent it further than the block.",
    ),
    "E126": ("This continued line is indented too far.", _HANG),
    "E127": ("This continued line starts too far to the right.", _ALIGN),
    "E128": ("This continued line starts too far to the left.", _ALIGN),
    "E131": ("This continued line is out of line with the others.", "Line it up with them."),
    "E201": ("There is a space just after `{quoted}`.", "Remove it, as in `f(x)`."),
    "E202": ("There is a space just before `{quoted}`.", "Remove it, as in `f(x)`."),
    "E203": ("There is a space before `{quoted}`.", "Remove it, as in `if a:` and `f(a, b)`."),
    "E204": ("There is a space after the `@` of a decorator.", "Remove it."),
    "E211": (
        "There is a space between a name and its `{quoted}`.",
        "Remove it, as in `print(x)` and `cards[0]`.",
    ),
    "E221 E223": ("There are extra spaces, or a tab, before an operator.", _ONE_SPACE),
    "E222 E224": ("There are extra spaces, or a tab, after an operator.", _ONE_SPACE),
    "E225": ("An operator such as `=`, `==` or `<` lacks a space beside it.", _BOTH_SIDES),
    "E226": ("An operator such as `+` or `*` has no spaces around it.", _BOTH_SIDES),
    "E227": ("An operator such as `&`, `|` or `<<` has no spaces around it.", _BOTH_SIDES),
    "E228": ("The `%` operator has no spaces around it.", "Add them, as in `n % 2`."),
    "E231": ("There is no space after `{quoted}`.", "Put one space after each `{quoted}`."),
    "E241 E242": ("There are extra spaces, or a tab, after `{quoted}`.", _ONE_SPACE),
    "E251": (
        "The `=` of a named argument or a default value has a space beside it.",
        'Remove the spaces, as in `print(x, end="")`.',
    ),
    "E252": (
        "The `=` of a parameter with a type lacks a space beside it.",
        "Put one on each side, as in `count: int = 0`.",
    ),
    "E261": ("This comment is too close to the code.", "Put two spaces before the `#`."),
    "E262 E265": ("This comment does not start with `#` and one space.", _HASH),
    "E266": ("This comment starts with more than one `#`.", _HASH),
    "E271 E273": ("There are extra spaces, or a tab, after a keyword.", _ONE_SPACE),
    "E272 E274": ("There are extra spaces, or a tab, before a keyword.", _ONE_SPACE),
    "E275": (
        "A keyword such as `if` or `return` has no space after it.",
        "Add one, as in `return (a + b)`. A keyword is not a function.",
    ),
    "E301": ("There is no blank line above this method.", "Leave one blank line between methods."),
    "E302": (
        "A function or class needs two blank lines above it; this one has {count}.",
        "Leave exactly two, above any comment that goes with it.",
    ),
    "E303": (
        "There are {count} blank lines above this line.",
        "Leave at most one inside a function or class, and two elsewhere.",
    ),
    "E304": ("A blank line parts this definition from its decorator.", "Remove the blank line."),
    "E305": (
        "A function or class needs two blank lines after it; the one above has {count}.",
        "Leave exactly two blank lines above this line.",
    ),
    "E306": ("There is no blank line above this inner definition.", "Add one blank line."),
    "E401": ("This line imports several modules.", "Write one `import` line for each."),
    "E402": ("This import comes after other code.", "Move it to the top, below the header."),
    "E502": ("A backslash is not needed between brackets.", "Remove the `\\` that ends the line."),
    "E701 E704": (
        "A statement follows the colon on the same line.",
        "Move it to the next line, and indent it.",
    ),
    "E702": ("A semicolon joins two statements on this line.", _OWN_LINE),
    "E703": ("This line ends with a semicolon.", "Remove it; Python does not need one."),
    "E711": ("`None` is compared with `==` or `!=`.", "Write `x is None` or `x is not None`."),
    "E712": (
        "A value is compared with `True` or `False`.",
        "Test the value itself: write `if found:` or `if not found:`.",
    ),
    "E713": ("`not x in y` is easy to misread.", "Write `x not in y`."),
    "E714": ("`not x is y` is easy to misread.", "Write `x is not y`."),
    "E721": ("Types are compared with `==` or `!=`.", "Write `isinstance(x, int)`, or use `is`."),
    "E722": (
        "A bare `except:` catches every error, which hides bugs.",
        "Name the error that you expect, as in `except ValueError:`.",
    ),
    "E731": ("A lambda is given a name.", "Define the function with `def` instead."),
    "E741 E742 E743": ("The name `{quoted}` is easily taken for a digit.", _RENAME),
    "W391": ("The file ends with a blank line.", "Delete the blank lines after the last code."),
    "W503": ("This line starts with an operator.", "Move it to the end of the line above."),
    "W504": ("This line ends with an operator.", "Move it to the start of the next line."),
    "W605": (
        "`{quoted}` in this string is not an escape that Python knows.",
        'Double the backslash, or put `r` before the string, as in `r"\\d"`.',
    ),
}
_BY_CODE = {code: words for codes, words in _ADVICE.items() for code in codes.split()}


def advice(text: str) -> tuple[str, str]:
    """Give the message and remedy for a report such as "E231 missing whitespace after ','"."""
    code, _, terse = text.partition(" ")
    if code not in _BY_CODE:
        return f"{terse[:1].upper()}{terse[1:]}.", f"Look up {code} in pycodestyle's manual."
    quoted = terse.partition("'")[2].rpartition("'")[0]
    count = "".join(re.findall(r"\d+", terse)[-1:])
    message, remedy = _BY_CODE[code]
    return message.format(quoted=quoted, count=count), remedy.format(quoted=quoted)


_OPERATOR = r"(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=|->|\*\*|//|<<|>>|[-+*/%&|^@<>=]"
_COMPOUND = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|finally|with|case)\b")
# The codes, what to look for at the column that is reported, and what to put in its place.
_FIXES = {
    "E201 E202 E203 E204 E211 E251": (r"[ \t]+", ""),
    "E221 E222 E223 E224 E241 E242 E271 E272 E273 E274": (r"[ \t]+", " "),
    "E225 E226 E227 E228 E252": (rf"[ \t]*({_OPERATOR})[ \t]*", r" \1 "),
    "E231": (r"[,;:](?=\S)", r"\g<0> "),
    "E261": (r"[ \t]*#", "  #"),
    "E262 E265 E266": (r"#+\s*(?=[^#\s])", "# "),
    "E275": (r"(?<=[a-zA-Z])(?=[^\w\s])", " "),
    "E701": (r":[ \t]*", ":\n\t"),
    "E702": (r"[ \t]*;[ \t]*", "\n"),
    "E703": (r"[ \t]*;", ""),
}
_FIX_BY_CODE = {
    code: (re.compile(pattern), new)
    for codes, (pattern, new) in _FIXES.items()
    for code in codes.split()
}
_LONGEST = 300


def mend(line: str, code: str, columns: Iterable[int], step: int) -> str | None:
    """Mend a line, if its fault has one sure fix. `columns` count from the end of its margin."""
    text = line.lstrip(" \t")
    margin = line[: len(line) - len(text)]
    if (
        code not in _FIX_BY_CODE
        or len(line) > _LONGEST
        or (code == "E702" and _COMPOUND.match(text))
    ):
        return None
    pattern, new = _FIX_BY_CODE[code]
    places = list(pattern.finditer(text))
    chosen = set()
    for column in columns:
        touching = [each for each in places if each.start() <= column <= each.end()]
        if not touching:
            return None
        # An operator is reported at either of its ends, and anything else where it starts.
        chosen.add(touching[0 if code.startswith("E22") else -1])
    for found in sorted(chosen, key=lambda each: -each.start()):
        put = found.expand(new).replace("\t", " " * step).replace("\n", f"\n{margin}")
        text = text[: found.start()] + put + text[found.end() :]
    return margin + text
