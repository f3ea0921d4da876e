"""This makes a stub from the marked regions of a reference, so that they can't drift apart."""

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
# Otter's: a line that ends in `# SOLUTION`, and text between the lines of a PROMPT.
_MARKED_LINE = re.compile(r"(?m)^([ \t]*)(\w[\w, .\[\]]* = )?\S.*?# ?SOLUTION( NO PROMPT)?[ \t]*$")
_PROMPT = re.compile(r'(?m)^[ \t]*(?:""";? *)?# ?(?:BEGIN|END) PROMPT[ \t]*\n?')


def has_marks(text: str) -> bool:
    """A `STUB:` comment alone marks nothing: it may be left over from a starter."""
    marks = filter(None, map(_MARK.fullmatch, text.split("\n")))
    return any(each["word"] != "STUB" for each in marks) or bool(_MARKED_LINE.search(text))


def without_marks(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not _MARK.fullmatch(line))


def stub_of(label: str, text: str) -> str:
    """Each region becomes a TODO, and each `STUB:` comment becomes the code that it holds."""
    lines: list[str] = []
    begun, indent = 0, ""
    text = _PROMPT.sub("", _MARKED_LINE.sub(_blank_for, text))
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
            task = mark["text"].strip().removeprefix("NO PROMPT") or "write this part."
            lines.append(f"{indent}{sign} TODO: {task}")
    if begun:
        raise KitError(f"{label}:{begun}: this region has no END SOLUTION. Add it.")
    written_in = language_of(label)
    if written_in and written_in.syntax and written_in.syntax.blocks_by_indent:
        lines = list(_without_empty_blocks(lines, written_in.syntax.empty_statement))
    return "\n".join(lines)


def _blank_for(line: re.Match[str]) -> str:
    return "" if line[3] else f"{line[1]}{line[2] or ''}..."


def stub_file(label: str, content: bytes) -> str | None:
    """Give the stub of a file that has marked regions, such as a notebook, or else None."""
    written_in, text = language_of(label, headers=True), decode(content)
    code = written_in.code_in(label, content) if written_in else text
    if not has_marks(code):
        return None
    if written_in is None:
        return stub_of(label, code)
    stub = written_in.pack(label, text, stub_of(label, code))
    return written_in.import_support.handed_out(label, stub, solution=text)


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
    names = (source.name for work in references(lab).values() for source in work.sources)
    made = {n: stub_file(in_reference(lab, n), lab.reference.get(n, b"")) for n in names}
    return {
        n: t for n, t in made.items() if t is not None and decode(lab.template.get(n, b"")) != t
    }


def write_stubs(root: Path, lab: Lab) -> list[str]:
    stale = {in_template(lab, name): text for name, text in stale_stubs(lab).items()}
    for path, text in stale.items():
        write_whole(root / path, text)
    return list(stale)
