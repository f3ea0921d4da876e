"""This lists the programs that a lab holds, and makes a stub from a reference's marked regions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import KitError, UsageError
from grader.core.model import Files
from grader.core.text import decode
from grader.engine.locate import reference_work
from grader.kit.lab import Lab
from grader.kit.load import Kit
from grader.languages import HOST_LANGUAGE, language_of
from grader.languages.base import Work

LAB_FOLDERS = ("reference", "student_template")
WRONG, RIGHT = "wrong", "right"
ANY_CHECK = "any"  # wrong/any/ holds solutions that must fail somewhere


@dataclass(frozen=True)
class Sample:
    """This is a solution in wrong/ or right/, as a student would hand it in."""

    path: str  # from the kit's root
    must_fail: str | None  # None for a right one; empty if it lies directly in wrong/
    files: Files  # empty if it is in none of the lab's languages


def insist_on_staff_kit(kit: Kit) -> None:
    if kit.rubric.audience == "students":
        raise UsageError(
            f"{kit.path} is the students' copy, from a handout. Run this in the course's own kit."
        )


def in_reference(lab: Lab, name: str = "") -> str:
    return f"reference/{lab.folder}/{name}"


def in_template(lab: Lab, name: str = "") -> str:
    return f"student_template/{lab.folder}/{name}"


def without_samples(files: Files) -> Files:
    return {n: data for n, data in files.items() if not n.startswith((f"{WRONG}/", f"{RIGHT}/"))}


def references(lab: Lab) -> dict[str, Work]:
    """Give the lab's references by language, the quickest first."""
    return _works(replace(lab, reference=without_samples(lab.reference)))


def stubs(lab: Lab) -> dict[str, Work]:
    return _works(replace(lab, reference=lab.template))


def _works(lab: Lab) -> dict[str, Work]:
    """Give programs with sources and support files only, as that is all a student's will have."""
    found = {}
    for name in sorted(lab.languages, key=lambda each: each != HOST_LANGUAGE):
        if work := reference_work(lab, name):
            found[name] = replace(work, data=lab.support)
    return found


def files_of(work: Work) -> Files:
    return {source.name: source.text.encode(errors="replace") for source in work.sources}


def samples(lab: Lab) -> Iterator[Sample]:
    folders: dict[tuple[str, str | None], dict[str, bytes]] = {}
    for name, content in sorted(lab.reference.items()):
        top, *steps = name.split("/")
        if top not in (WRONG, RIGHT) or not steps:
            continue
        must_fail = None if top == RIGHT else steps.pop(0) if len(steps) > 1 else ""
        if len(steps) > 1:
            inner = "/".join(steps[1:])
            folders.setdefault((name.removesuffix(inner), must_fail), {})[inner] = content
        elif written_in := language_of(name):
            settings = lab.languages.get(written_in.id)
            yield Sample(
                in_reference(lab, name), must_fail, {settings.file: content} if settings else {}
            )
    for (folder, must_fail), files in folders.items():
        yield Sample(in_reference(lab, folder), must_fail, files)


_MARK = re.compile(
    r"(?P<indent>[ \t]*)(?P<sign>#+|//+|/\*+)[ \t]*"
    r"(?P<word>BEGIN SOLUTION\b|END SOLUTION\b|STUB(?=:))(?:: ?)?(?P<text>.*?)\s*(?:\*/\s*)?"
)
# Otter's: a line that ends in `# SOLUTION`, and text between the lines of a PROMPT.
_MARKED_LINE = re.compile(r"(?m)^([ \t]*)(\w[\w, .\[\]]* = )?\S.*?# ?SOLUTION( NO PROMPT)?[ \t]*$")
_PROMPT = re.compile(r'(?m)^[ \t]*(?:""";? *)?# ?(?:BEGIN|END) PROMPT[ \t]*\n?')


def has_marks(text: str) -> bool:
    """Say whether a file has marked regions.

    A `STUB:` comment alone marks nothing: it may be left over from a starter.
    """
    marks = filter(None, map(_MARK.fullmatch, text.split("\n")))
    return any(each["word"] != "STUB" for each in marks) or bool(_MARKED_LINE.search(text))


def without_marks(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not _MARK.fullmatch(line))


def stub_of(label: str, text: str) -> str:
    """Make a stub.

    Each region becomes a TODO, and each `STUB:` comment becomes the code that it holds.
    """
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
    """Fill the blocks that lost all their statements.

    Where indentation makes blocks, a region that was all of one leaves a statement behind.
    """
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
    """Give what each stub should hold, for those that don't."""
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
