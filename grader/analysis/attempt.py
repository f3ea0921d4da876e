"""Telling an attempt from an empty file or an untouched stub."""

from __future__ import annotations

import re
from functools import lru_cache

from grader.analysis.syntax import Syntax, read

# Some grammars take a `//` comment after a macro's value for part of that value.
_MACRO_COMMENT = re.compile(rb'//[^"\n]*$')


def has_code(syntax: Syntax | None, text: str) -> bool:
    """Whether a file holds anything but comments, docstrings and spacing."""
    return bool(_essence(syntax, text))


def same_code(syntax: Syntax | None, text: str, stub_text: str) -> bool:
    """Whether only comments, docstrings or spacing tell a file from the stub."""
    return _essence(syntax, text) == _essence(syntax, stub_text)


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
