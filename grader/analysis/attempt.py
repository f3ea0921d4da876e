"""This tells an attempt from an empty file, an untouched stub or a token effort."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from grader.analysis.syntax import Code, Syntax, read

_MOST_OF_STEP = 200  # bytes that tell one step from another
# Some grammars take a `//` comment after a macro's value for part of that value.
_MACRO_COMMENT = re.compile(rb'//[^"\n]*$')
# A line that ends as a statement does, or that is a definition, an assignment or a call.
_LINE_OF_CODE = re.compile(
    r"[(=].*[;{]$|^return\b.*;$|^(?:def|class) \w+.*:$|^(?:if|for|while) .*[(<=>].*:$"
    r"|^[\w.]+ *[-+*]?= *\S+(?: [-+*/%]+ \S+)*$|^(?:[\w.]+ *= *|return )?[\w.]+\(.*\)$"
    r"|^return \S+(?: [-+*/%]+ \S+)*$"
)
_FEWEST_LINES_OF_CODE = 2  # one may be a note of what is to be done


def has_code(syntax: Syntax | None, text: str) -> bool:
    """Tell whether a file holds anything but comments, docstrings and spacing."""
    return bool(_essence(syntax, text))


def same_code(syntax: Syntax | None, text: str, stub_text: str) -> bool:
    """Tell whether only comments, docstrings or spacing tell a file from the stub."""
    return _essence(syntax, text) == _essence(syntax, stub_text)


def is_commented_out(text: str, stub_text: str) -> bool:
    """Tell whether the comments of a file that has no code of its own hold some."""
    own, given = (
        {line.lstrip(" \t#/*").rstrip()[:_MOST_OF_STEP] for line in each.split("\n")}
        for each in (text, stub_text)
    )
    return sum(bool(_LINE_OF_CODE.search(line)) for line in own - given) >= _FEWEST_LINES_OF_CODE


def steps(syntax: Syntax, texts: Iterable[str], stubs: Iterable[str]) -> int:
    """Count the different things that the code does that the stubs don't.

    Declarations, imports and constants are no steps, and nor is one that differs from another only
    in its numbers or strings. Most survive a syntax error.
    """
    own, given = (
        {s for text in each for s in _steps(read(syntax, text))} for each in (texts, stubs)
    )
    return len(own - given)


def _steps(code: Code) -> Iterator[tuple[str, str]]:
    syntax = code.syntax
    literals = [*code.comments, *code.find(*syntax.strings, *syntax.numbers)]
    kept = code.blanked(literals)
    for node in code.find(*syntax.operations, *syntax.calls, *syntax.lookups, *syntax.branches):
        text = _squeeze(kept[node.start_byte : min(node.end_byte, node.start_byte + _MOST_OF_STEP)])
        if re.search(r"\w", text):
            yield node.type, text


@lru_cache(maxsize=16)
def _essence(syntax: Syntax | None, text: str) -> str:
    if syntax is None:
        return "".join(text.split())
    code = read(syntax, text)
    pieces, done = [], 0
    spans = [(node, False) for node in code.comments]
    spans += [(node, True) for node in code.find(*syntax.strings, "preproc_arg")]
    for node, kept in sorted(spans, key=lambda span: span[0].start_byte):
        if node.start_byte < done:
            continue
        pieces.append(_squeeze(code.data[done : node.start_byte]))
        done = node.end_byte
        own = code.data[node.start_byte : done]
        if node.type == "preproc_arg":
            pieces.append(_squeeze(_MACRO_COMMENT.sub(b"", own[:1000]) + own[1000:]))
        elif kept:
            pieces.append(own.decode(errors="replace"))
    return "".join(pieces) + _squeeze(code.data[done:])


def _squeeze(data: bytes) -> str:
    return "".join(data.decode(errors="replace").replace("\\\n", "").split())
