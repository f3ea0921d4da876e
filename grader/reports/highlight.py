"""Source code as lines of HTML, coloured by Pygments."""

from __future__ import annotations

import html
import itertools
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any

from grader.languages import language_of

MOST_COLOURED = 100_000  # characters; Pygments takes seconds over more
_CLASSES = {"Comment": "c", "String": "s", "Number": "n", "Keyword": "k", "Function": "f"}


@lru_cache(maxsize=8)  # the student's page and the staff page ask in turn
def highlight(file_name: str, text: str) -> tuple[str, ...]:
    """HTML for each line of `text`, with no tag left open across a line's end."""
    text += "\n"  # lexers expect the last line to be ended
    lexer = _lexer(PurePosixPath(file_name).suffix.lower()) if len(text) <= MOST_COLOURED else None
    tokens = list(lexer.get_tokens(text)) if lexer else []
    if "".join(piece for _, piece in tokens) != text:
        tokens = [((), text)]  # no lexer, or one that would shift the lines
    pieces = []
    for kind, run in itertools.groupby(tokens, lambda token: _css_class(token[0])):
        escaped = html.escape("".join(piece for _, piece in run), quote=False)
        if kind:
            lines = escaped.split("\n")
            escaped = "\n".join(line and f'<span class="{kind}">{line}</span>' for line in lines)
        pieces.append(escaped)
    return tuple("".join(pieces).split("\n")[:-1])


@lru_cache(maxsize=64)
def _lexer(suffix: str) -> Any:
    from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename

    name = f"file{suffix}"
    own = language_of(name, headers=True)
    found = (
        find_lexer_class_by_name(own.highlighter) if own else find_lexer_class_for_filename(name)
    )
    return found(stripnl=False) if found else None


@cache
def _css_class(token_type: tuple[str, ...]) -> str:
    return next((_CLASSES[name] for name in token_type if name in _CLASSES), "")
