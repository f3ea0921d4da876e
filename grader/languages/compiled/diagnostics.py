"""This makes one failure of a compiler's complaints: the first error, on the student's own line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from grader.analysis.syntax import read
from grader.core.model import Failure, Frame, Source
from grader.core.text import clip
from grader.languages import language_of

MOST_SHOWN = 5
# A pattern for the error's message, and the remedy. One between them must be found as well, among
# the error's notes and the `line: ` that it points at. The first row that fits is taken.
Remedies = Sequence[tuple[str, str] | tuple[str, str, str]]
_OF_QUOTES = re.compile(r"terminating|unclosed|unterminated|stray|illegal character")
_MAY_END_OPEN = re.compile(
    r"(?i)[;{}:,=+*/&|<>?.(\\-]$|^[#@]|^\}? ?(?:else|do|try|finally)$|\b(?:class|struct|enum) \w+$"
    r"|^\}? ?(?:else ?|el)?(?:if|for|while|switch|catch)\b.*\)$"
)


@dataclass(frozen=True)
class Diagnostic:
    file: str  # empty where it lies in no file of the student's
    line: int
    message: str
    notes: tuple[str, ...] = ()


def compile_failure(
    errors: Sequence[Diagnostic], remedies: Remedies, sources: Sequence[Source]
) -> Failure:
    first = errors[0]
    if not first.file and "end of input" in first.message:  # which is in a file of ours
        first = replace(first, file=sources[0].name, line=sources[0].text.rstrip().count("\n") + 1)
    source = next((each for each in sources if each.name == first.file), Source("", ""))
    written_in = language_of(source.name, headers=True)
    is_readable = not any(_OF_QUOTES.search(each.message) for each in errors)
    syntax = written_in.syntax if written_in and is_readable else None
    code = read(syntax, source.text).bare if syntax else ""
    place = f"Line {first.line} of {first.file}" if first.file else "Your code"
    said = clip(first.message.partition("\n")[0], 300)
    shown = list(dict.fromkeys(map(_as_text, errors)))
    if len(shown) > MOST_SHOWN:
        shown[MOST_SHOWN:] = ["There are more errors. Many may go once the first is mended."]
    return Failure(
        "build",
        f"{place} does not compile: {said}",
        frames=(Frame(first.file, first.line),) if first.file else (),
        log="\n".join(shown),
        remedy=_unpaired(first, code) or _remedy(first, remedies, source) or _unended(first, code),
    )


def _remedy(error: Diagnostic, remedies: Remedies, source: Source) -> str:
    """Give a remedy, but only if the message and the code agree on the cause."""
    line = "".join(source.text.split("\n")[error.line - 1 : error.line])
    context = "\n".join([*error.notes, f"line: {line.strip()}"])[:4000]
    for pattern, *needs, remedy in remedies:
        found = re.search(pattern, error.message[:4000])
        if found and needs:
            found = (more := re.search(needs[0], context)) and (more if more.groups() else found)
        if found:
            return found.expand(remedy)
    return ""


def _unpaired(error: Diagnostic, code: str) -> str:
    """Find a bracket without a partner.

    A compiler names what it expected next, which is often only a consequence. So count.
    """
    if re.search(r"(?m)^[ \t]*#[ \t]*(?:el|if 0|define \w+ [{}] *$)", code):
        return ""  # the preprocessor decides which brackets count
    lines = code.split("\n")
    for opens, closes in ("()", "[]", "{}"):
        place = " ".join(lines[max(0, error.line - 2) : error.line]) if opens != "{" else code
        surplus, near = (text.count(opens) - text.count(closes) for text in (code, place))
        where = "in this file" if opens == "{" else "on this line or just before it"
        if surplus * near > 0:
            one, other = (opens, closes) if surplus > 0 else (closes, opens)
            return f"A `{one}` {where} has no matching `{other}`."
        if surplus:
            return ""
    return ""


def _unended(error: Diagnostic, code: str) -> str:
    if not re.search(r"';'|expected initializer", error.message):
        return ""
    lines = [" ".join(line.split()) for line in code.split("\n")]
    if re.search(r"\breturn\b[^;{}]*\}", "".join(lines[error.line - 1 : error.line])):
        return f"Line {error.line} lacks the `;` that ends a statement."
    filled = [(number, line) for number, line in enumerate(lines, 1) if line] + [(0, "}")]
    for (number, line), (following, after) in pairwise(filled):
        is_here = error.line in (number, following) and re.match(r"[\w}]", after)
        if is_here and not _MAY_END_OPEN.search(line):
            return f"Line {number} lacks the `;` that ends a statement."
    return ""


def _as_text(error: Diagnostic) -> str:
    place = f"{error.file}:{error.line}: " if error.file else ""
    notes = [f"  note: {clip(note, 300)}" for note in error.notes[:2]]
    return "\n".join([f"{place}error: {clip(error.message, 600)}", *notes])
