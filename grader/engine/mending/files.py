"""This goes between a student's files and the code that is edited in them."""

from __future__ import annotations

import contextlib
import hashlib
import posixpath
from collections.abc import Iterable, Mapping

from grader.core.errors import UsageError
from grader.core.model import FileChange, Files, Source
from grader.core.text import decode
from grader.engine.locate import MAX_SOURCE_BYTES, locate
from grader.kit.lab import Lab
from grader.languages import language_of

MOST_EDITED = 20  # files of one student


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


def changes_between(own: Files, mended: Files) -> tuple[FileChange, ...]:
    """List the files whose text differs. Other line ends or another encoding are no change."""
    changes = []
    for path in sorted(mended):
        if mended[path] == own.get(path):
            continue
        before, after = code_of(path, own.get(path, b"")), code_of(path, mended[path])
        if before is None or after is None:
            before, after = (_in_place_of_text(each.get(path, b"")) for each in (own, mended))
        if before.rstrip("\n") != after.rstrip("\n"):
            changes.append(FileChange(path, before, after))
    return tuple(changes)


def _in_place_of_text(content: bytes) -> str:
    return f"({len(content):,} bytes, SHA-256 {hashlib.sha256(content).hexdigest()[:16]})\n"


def editable(lab: Lab, files: Files) -> list[Source]:
    """List the code that staff may edit, each file under its own path. It parses the files."""
    work = locate(lab, files).work
    if work is None:  # it is not clear which is the program
        paths = [path for path in sorted(files) if language_of(path, headers=True)]
    else:
        paths = [each[0] for each in paths_of(work.sources, files).values() if each]
    codes = ((path, code_of(path, files[path])) for path in paths[:MOST_EDITED])
    return [Source(path, code) for path, code in codes if code is not None]


def with_code(files: Files, edited: Mapping[str, str]) -> dict[str, bytes]:
    """Give the files with new code at these paths, and in each copy that was alike."""
    changes = []
    for path, after in edited.items():
        before = code_of(path, files[path]) or ""
        if before.rstrip("\n") != after.rstrip("\n"):
            copies = paths_of([Source(path, before)], files)[path] if before.strip() else [path]
            changes += [FileChange(each, before, after) for each in copies]
    return with_changes(files, changes)


def laid_over(lab: Lab, files: Files, given: Files) -> tuple[dict[str, bytes], list[str]]:
    """Put changed files in the place of the student's, and name those that have no place.

    A file is known by its path, by the lab's name for it, or by its own name. Failing those, it is
    the main file if it can be that, and else it is added if the program uses it.
    """
    work = locate(lab, files).work
    places = paths_of(work.sources, files) if work else {}
    found = locate(lab, given).work
    mains = paths_of([found.main], given)[found.main.name] if found else []
    own_mains = places[work.main.name] if work else []
    home = posixpath.dirname(own_mains[0]) if own_mains else ""
    placed = {name: _places_for(name, files, places) for name in given}
    is_main_given = any(path in own_mains for paths in placed.values() for path in paths)
    mended, added = dict(files), {}
    for name, content in given.items():
        if not placed[name] and name in mains and not is_main_given:
            placed[name] = own_mains
        mended |= dict.fromkeys(placed[name], content)
        if not placed[name] and content not in lab.template.values():
            added[posixpath.join(home, name)] = name
    with_all = mended | {path: given[name] for path, name in added.items()}
    whole = locate(lab, with_all).work
    used = {
        p for paths in paths_of(whole.sources if whole else (), with_all).values() for p in paths
    }
    mended |= {path: given[name] for path, name in added.items() if path in used}
    return mended, [name for path, name in added.items() if path not in used]


def _places_for(name: str, files: Files, places: Mapping[str, list[str]]) -> list[str]:
    base = posixpath.basename(name).casefold()
    for paths in places.values():
        if name in paths:
            return paths
    if name in files:
        return [name]
    by_labs_name = [
        paths for each, paths in places.items() if posixpath.basename(each).casefold() == base
    ]
    if len(by_labs_name) == 1 and by_labs_name[0]:
        return by_labs_name[0]
    namesakes = [path for path in files if posixpath.basename(path).casefold() == base]
    if len(namesakes) > 1:
        raise UsageError(
            f"{name} could be any of {', '.join(namesakes[:6])}. Give it in a folder of that name."
        )
    return namesakes
