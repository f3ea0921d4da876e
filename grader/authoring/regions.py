"""Making a stub from the marked regions of a reference, so that the two can't drift apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.solutions import in_reference, in_template, references
from grader.core.disk import write_whole
from grader.core.errors import KitError
from grader.core.text import decode
from grader.kit.lab import Lab
from grader.languages import language_of

_MARK = re.compile(
    r"(?P<indent>[ \t]*)(?P<sign>#+|//+|/\*+)[ \t]*"
    r"(?P<word>BEGIN SOLUTION\b|END SOLUTION\b|STUB(?=:))(?:: ?)?(?P<text>.*?)\s*(?:\*/\s*)?"
)


def has_marks(text: str) -> bool:
    return any(map(_MARK.fullmatch, text.split("\n")))


def without_marks(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not _MARK.fullmatch(line))


def stub_of(label: str, text: str) -> str:
    """Each region becomes a TODO, and each `STUB:` comment becomes the code that it holds."""
    lines: list[str] = []
    begun, indent = 0, ""
    for number, line in enumerate(text.split("\n"), 1):
        mark = _MARK.fullmatch(line)
        if mark is None:
            lines += [] if begun else [line]
        elif mark["word"] == "STUB":
            lines.append(mark["indent"] + mark["text"])
        elif (mark["word"] == "BEGIN SOLUTION") == bool(begun):
            other = "END" if begun else "BEGIN"
            raise KitError(f"{label}:{number}: there is no {other} SOLUTION before this. Add it.")
        elif begun:
            begun = 0
        else:
            begun, indent = number, mark["indent"]
            sign = "#" if mark["sign"].startswith("#") else "//"
            lines.append(f"{indent}{sign} TODO: {mark['text'].strip() or 'write this part.'}")
    if begun:
        raise KitError(f"{label}:{begun}: this region has no END SOLUTION. Add it.")
    written_in = language_of(label)
    if written_in and written_in.syntax and written_in.syntax.blocks_by_indent:
        lines = list(_without_empty_blocks(lines, written_in.syntax.empty_statement))
    return "\n".join(lines)


def _without_empty_blocks(lines: list[str], filler: str) -> Iterator[str]:
    """Where indentation makes blocks, a region that was all of one leaves a statement behind."""
    code = [n for n, line in enumerate(lines) if line.strip() and line.lstrip()[0] != "#"]
    lacking = set()
    for row, following in zip(code, [*code[1:], len(lines)], strict=False):
        depth = _depth(lines[following]) if following < len(lines) else 0
        if re.search(r":\s*(#.*)?$", lines[row]):
            todos = [n for n in range(row + 1, following) if lines[n].lstrip().startswith("# TODO")]
            lacking |= {n for n in todos[:1] if depth < _depth(lines[n])}
    for row, line in enumerate(lines):
        yield line
        if row in lacking:
            yield line[: _depth(line)] + filler


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def stale_stubs(lab: Lab) -> dict[str, str]:
    """What each stub should hold, for those that don't."""
    made = {
        source.name: stub_of(in_reference(lab, source.name), source.text)
        for work in references(lab).values()
        for source in work.sources
        if has_marks(source.text)
    }
    return {n: text for n, text in made.items() if decode(lab.template.get(n, b"")) != text}


def write_stubs(root: Path, lab: Lab) -> list[str]:
    stale = {in_template(lab, name): text for name, text in stale_stubs(lab).items()}
    for path, text in stale.items():
        write_whole(root / path, text)
    return list(stale)
