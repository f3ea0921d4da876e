"""Source code as lines of HTML.

Pygments takes longer over a short program than its tests do, so the languages that labs are
written in go through one regular expression each. Any other file goes to Pygments.
"""

from __future__ import annotations

import html
import keyword
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import PurePosixPath

# A CSS class (comment, string, number, keyword, function; or none), and the text that has it.
Token = tuple[str, str]

_C = """auto bool break case char const continue default do double else enum extern false float for
    goto if inline int long register return short signed sizeof static struct switch true typedef
    union unsigned void volatile while NULL"""
_CPP = f"""{_C} catch class constexpr delete explicit friend namespace new noexcept nullptr operator
    override private protected public static_cast template this throw try typename using virtual"""
_JAVA = """abstract assert boolean break byte case catch char class continue default do double else
    enum extends false final finally float for if implements import instanceof int interface long
    new null package private protected public record return short static super switch synchronized
    this throw throws true try var void while"""

# No alternative can fail after a long scan: an unclosed string or comment is matched as it is.
_QUOTED = r""""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
_NUMBER_OR_WORD = r"(?P<n>\d(?:[\w.]|'(?=\d))*)|(?P<word>\w+)"
_PYTHON = (
    r"(?P<c>\#[^\n]*)"
    rf"""|(?P<s>[rRbBfFuU]{{0,2}}(?:"{{3}}(?:\\.|.)*?(?:"{{3}}|\Z)"""
    rf"""|'{{3}}(?:\\.|.)*?(?:'{{3}}|\Z)|{_QUOTED}))|{_NUMBER_OR_WORD}"""
)
_BRACES = (
    r"(?P<c>//[^\n]*|/\*.*?(?:\*/|\Z))|(?P<k>\#\w+)"
    rf"""|(?P<s>"{{3}}.*?(?:"{{3}}|\Z)|R"\(.*?(?:\)"|\Z)|{_QUOTED})|{_NUMBER_OR_WORD}"""
)
_SYNTAXES = {
    ".py": (_PYTHON, " ".join(keyword.kwlist)),
    ".java": (_BRACES, _JAVA),
    ".c": (_BRACES, _C),
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".h", ".hh", ".hpp"), (_BRACES, _CPP)),
}


@lru_cache(maxsize=8)  # the student's page and the staff page ask in turn
def highlight(file_name: str, text: str) -> tuple[str, ...]:
    """HTML for each line of `text`, with no tag left open across a line's end."""
    suffix = PurePosixPath(file_name).suffix.lower()
    text += "\n"  # lexers expect the last line to be ended
    tokens = _scan(suffix, text) if suffix in _SYNTAXES else _lex(file_name, text)
    return tuple(_as_html(tokens).split("\n")[:-1])


def _as_html(tokens: Iterable[Token]) -> str:
    pieces = []
    for kind, text in tokens:
        escaped = html.escape(text, quote=False)
        if kind:
            start = f'<span class="{kind}">'
            escaped = start + escaped.replace("\n", f"</span>\n{start}") + "</span>"
        pieces.append(escaped)
    return "".join(pieces)


@cache
def _syntax(suffix: str) -> tuple[re.Pattern[str], frozenset[str]]:
    pattern, keywords = _SYNTAXES[suffix]
    return re.compile(pattern, re.DOTALL), frozenset(keywords.split())


def _scan(suffix: str, text: str) -> Iterator[Token]:
    pattern, keywords = _syntax(suffix)
    done = 0
    for found in pattern.finditer(text):
        kind = found.lastgroup or ""
        if kind == "word":
            if found[0] in keywords:
                kind = "k"
            elif text.startswith("(", found.end()):
                kind = "f"
            else:
                continue
        yield "", text[done : found.start()]
        yield kind, found[0]
        done = found.end()
    yield "", text[done:]


def _lex(file_name: str, text: str) -> Iterator[Token]:
    from pygments import token
    from pygments.lexers import find_lexer_class_for_filename

    lexer = find_lexer_class_for_filename(file_name)
    pieces = list(lexer(stripnl=False).get_tokens(text)) if lexer else []
    if "".join(piece for _, piece in pieces) != text:
        yield "", text  # no lexer, or one that would shift the lines
        return
    classes = {
        token.Comment: "c",
        token.String: "s",
        token.Number: "n",
        token.Keyword: "k",
        token.Name.Function: "f",
    }
    for kind, piece in pieces:
        yield next((classes[family] for family in kind.split() if family in classes), ""), piece
