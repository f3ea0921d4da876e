"""Giving a course its own copy of the bundled kit."""

from __future__ import annotations

from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.kit.load import RUBRIC_NAME, bundled_root

_FOLDERS = ("reference", "student_template", "examples")
_FILES = ("docs/rubric.schema.json", RUBRIC_NAME)  # the rubric last: it marks a whole kit


def copy_bundled_kit(target: Path) -> None:
    """Overwrites nothing. A copy that was cut short can be finished by running it again."""
    source = bundled_root()
    paths = [path for name in _FOLDERS for path in sorted((source / name).rglob("*"))]
    files = {
        target / path.relative_to(source): path.read_bytes()
        for path in (*paths, *(source / name for name in _FILES))
        if path.is_file() and "__pycache__" not in path.parts
    }
    if target.exists() and not target.is_dir():
        raise UsageError(f"{target} is a file. Name a new folder.")
    for path in reversed(files):
        if path.exists() and (path.name == RUBRIC_NAME or path.read_bytes() != files[path]):
            raise UsageError(f"{path} is there already, and was left alone. Name a new folder.")
    for path, content in files.items():
        write_whole(path, content)
