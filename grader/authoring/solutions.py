"""The programs that a lab holds: references, stubs, and solutions known to be right or wrong."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from grader.core.errors import UsageError
from grader.core.model import Files
from grader.engine.gathering import reference_work
from grader.kit.lab import Lab
from grader.kit.load import Kit
from grader.languages import HOST_LANGUAGE, language_of
from grader.languages.base import Work

LAB_FOLDERS = ("reference", "student_template")
WRONG, RIGHT = "wrong", "right"
ANY_CHECK = "any"  # wrong/any/ holds solutions that must fail somewhere


@dataclass(frozen=True)
class Sample:
    """A solution in wrong/ or right/, as a student would hand it in."""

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
    """By language, the quickest first."""
    return _works(replace(lab, reference=without_samples(lab.reference)))


def stubs(lab: Lab) -> dict[str, Work]:
    return _works(replace(lab, reference=lab.template))


def _works(lab: Lab) -> dict[str, Work]:
    """Sources and support files only, since that is all that a student's program will have."""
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
