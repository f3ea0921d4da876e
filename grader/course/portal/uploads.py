"""This module checks a student's upload, so that a plain slip costs no attempt."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterable

from grader.core.model import Files, Submission
from grader.core.text import decode
from grader.course.grading.lab_state import Refusal, TooLarge
from grader.course.intake.entries import is_code, is_main
from grader.course.intake.work import read_upload
from grader.course.values.notices import some_of
from grader.engine.locate import locate
from grader.kit.lab import Lab
from grader.languages import language_of

MB = 2**20
MAX_UPLOAD_BYTES = 10 * MB  # as sent, and again once archives are unpacked
MAX_UPLOAD_FILES = 500
_ONLY_THE_STARTER = "This is empty, or only the starter code. Save your work, and send that."


def unpack(lab: Lab, sent: Files, other_labs: Iterable[Lab] = ()) -> Submission:
    """Give the work in an upload, or refuse it with the reason."""
    work = read_upload(sent)
    if len(work.files) > MAX_UPLOAD_FILES or sum(map(len, work.files.values())) > MAX_UPLOAD_BYTES:
        raise TooLarge(
            f"Unpacked, this is over the limit of {MAX_UPLOAD_FILES} files or "
            f"{MAX_UPLOAD_BYTES // MB} MB. Send your source files alone."
        )
    mains = main_files(lab)
    wanted = f"This lab needs {' or '.join(mains)}."
    code = {name: data for name, data in work.files.items() if is_code(name, mains)}
    if not code:
        found = f"There is no source file, only {some_of(list(work.files))}."
        raise Refusal(f"{work.problem or (found if work.files else 'No file came.')} {wanted}")
    if not any(is_main(name, mains) for name in code):
        for other in other_labs:
            if any(is_main(name, main_files(other)) for name in code):
                raise Refusal(f"This looks like your work for {other.title}. {wanted}")
    if not work.problem and all(_is_untouched(lab, *each) for each in code.items()):
        raise Refusal(_ONLY_THE_STARTER)
    return work


def doubt_about(lab: Lab, work: Submission) -> str:
    """Say why grading would find nothing to run, if so. It parses, so a worker runs it."""
    found = locate(lab, work.files)
    if found.review:
        mains = " or ".join(main_files(lab))
        return f"{found.review} Send just one {mains}, as plain text, with what it needs."
    if found.work is None or found.attempted or work.problem:
        return ""
    # Where staff mark by hand, words without any code may be an answer.
    is_read = any(each.by_hand for each in lab.settings.criteria.values())
    if is_read and _typed_in(work.files) - _typed_in(lab.template):
        return ""
    return _ONLY_THE_STARTER


def _typed_in(files: Files) -> set[str]:
    """Give what was typed into each file of code, less its spacing."""
    typed = set()
    for name, content in files.items():
        if written_in := language_of(name):
            with contextlib.suppress(ValueError):
                typed.add("".join(written_in.typed_in(name, decode(content)).split()))
    return typed


def main_files(lab: Lab) -> list[str]:
    return [each.file for each in lab.languages.values()]


def _is_untouched(lab: Lab, path: str, content: bytes) -> bool:
    """Tell whether a file is a stub, however an editor saved it. Only workers parse code."""
    name = posixpath.basename(path)
    stubs = (data for each, data in lab.template.items() if posixpath.basename(each) == name)
    return _bare(content) in ("", *map(_bare, stubs))


def _bare(content: bytes) -> str:
    # Indentation stays: mending it may be the whole of the work.
    lines = (line.rstrip() for line in decode(content).split("\n"))
    return "\n".join(filter(None, lines))
