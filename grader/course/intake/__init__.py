"""This package turns a folder, an upload or a platform's download into files.

This module reads one student's work, and loads no more than that takes. `downloads` reads a class.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Files, Submission
from grader.course.intake import names, work
from grader.course.intake.attempts import gathered
from grader.course.intake.entries import DirEntry, arrange, in_memory, on_disk


def read_work(path: Path) -> Submission:
    """Read one student's folder, file or archive."""
    entry = entry_at(path)
    attempt = gathered(Submission(names.stem_of(entry)), [], [("", entry)])
    return work.with_files(attempt.who, attempt.entries)


def read_upload(files: Files) -> Submission:
    """Read files as a browser sent them, under any names. The id is left empty."""
    entries = arrange((name, in_memory(name, content)) for name, content in files.items())
    return work.with_files(Submission(""), entries)


def entry_at(path: Path, skip: Sequence[Path] = ()) -> DirEntry:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Check the path.")
    return on_disk(path, skip)
