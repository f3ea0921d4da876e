"""A line as it should be, for those of pycodestyle's codes that have one sure fix."""

from __future__ import annotations

import re
from collections.abc import Iterable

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
_BY_CODE = {code: (re.compile(a), b) for codes, (a, b) in _FIXES.items() for code in codes.split()}
_LONGEST = 300


def mend(line: str, code: str, columns: Iterable[int], step: int) -> str | None:
    """`columns` count from the first character that is not a space."""
    text = line.lstrip(" \t")
    margin = line[: len(line) - len(text)]
    if code not in _BY_CODE or len(line) > _LONGEST or (code == "E702" and _COMPOUND.match(text)):
        return None
    pattern, new = _BY_CODE[code]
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
