"""Between a student's files and the code that is edited in them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from grader.core.errors import UsageError
from grader.core.model import FileChange, Files, Source
from grader.core.text import decode
from grader.engine.candidates import MAX_SOURCE_BYTES
from grader.languages import language_of


def code_of(path: str, content: bytes) -> str | None:
    """Give a file's text as it is edited, or None if it is no text or too long."""
    written_in = language_of(path.removesuffix(".txt"))
    with contextlib.suppress(ValueError):
        text = (written_in.code_in(path, content) if written_in else decode(content)).rstrip("\0")
        if "\0" not in text and len(text) <= MAX_SOURCE_BYTES:
            return text
    return None


def paths_of(sources: Iterable[Source], files: Files) -> dict[str, list[str]]:
    """Find the files that each source was read from. Copies that are alike count as one."""
    codes = {
        path: code_of(path, files[path]) for path in sorted(files) if _may_be_code(path, files)
    }
    return {
        source.name: [path for path, code in codes.items() if code == source.text.rstrip("\0")]
        for source in sources
    }


def _may_be_code(path: str, files: Files) -> bool:
    return len(files[path]) <= 4 * MAX_SOURCE_BYTES or language_of(path) is not None


def with_changes(files: Files, changes: Iterable[FileChange]) -> dict[str, bytes]:
    """Give the files with the changed code in them. A notebook stays a notebook."""
    changed = dict(files)
    for change in changes:
        written_in, text = language_of(change.path.removesuffix(".txt")), change.after
        if written_in and change.path in files:
            try:
                text = written_in.pack(change.path, decode(files[change.path]), text)
            except (ValueError, IndexError):
                raise UsageError(
                    f"{change.path} can't be put together again. Leave the lines that begin "
                    "with `# %% cell` as they were."
                ) from None
        changed[change.path] = text.encode(errors="replace")
    return changed
