"""The files that go with a main file, laid out so that the program finds them as it did at home.

An editor starts a program in its own folder or in the project's, and Windows and macOS ignore
letter case. We can't tell which it was, so a file may lie under several names.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from grader.core.model import Files, Source

MAX_DATA_BYTES = 8 * 2**20
MAX_FILES = 200
_MOST_UP = 6
_LOOKS_UP = re.compile(r"""["'/\\]\.\.["'/\\]|__file__|pardir|getParent""")
_QUOTED = re.compile(r"""["']([^"'\n]{1,200}\.\w{1,8})["']""")


def by_near_name(paths: Iterable[str], home: str) -> dict[str, str]:
    """Each path under its name from `home`, or from the nearest folder above that holds it."""
    named: dict[str, str] = {}
    ordered = sorted(paths, key=lambda path: (path.count("/"), path))
    for prefix in _folders_from(home):
        for path in ordered:
            if path.startswith(prefix):
                named.setdefault(path[len(prefix) :], path)
        ordered = [path for path in ordered if not path.startswith(prefix)]
    return named


class Folder:
    """What a program's folder will hold, filled in order of need until there is no more room."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.data: dict[str, bytes] = {}
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._size = 0
        for name in taken:
            self._take(name)

    def add(self, name: str, content: bytes) -> bool:
        """False if it is left out, other than for a file that has its name already."""
        if name in self._files:
            return True
        clashes = name in self._folders or not self._files.isdisjoint(_parents(name))
        is_full = len(self.data) >= MAX_FILES or self._size + len(content) > MAX_DATA_BYTES
        if clashes or is_full or not can_be_written(re.sub(r"^(?:\.\./)+", "", name)):
            return False
        self._take(name)
        self.data[name], self._size = content, self._size + len(content)
        return True

    def _take(self, name: str) -> None:
        self._files.add(name)
        self._folders.update(_parents(name))


def other_names(
    files: Files, home: str, known: Files, sources: Sequence[Source]
) -> Iterator[tuple[str, bytes]]:
    """The names by which the code may reach `files` and what is `known` to lie in its folder."""
    text = "\n".join(each.text for each in sources)
    words, looks_up = set(re.findall(r"[\w-]+", text.casefold())), _LOOKS_UP.search(text)
    found = dict(known)
    for level, prefix in list(enumerate(_folders_from(home)))[1:_MOST_UP]:
        for path, content in files.items():
            name = path.removeprefix(prefix)
            first = re.match(r"[\w-]*", name.casefold())
            if path.startswith(prefix) and first and first[0] in words:
                found.setdefault(name, content)
                if looks_up:
                    found["../" * level + name] = content
    yield from found.items()
    folded = {name.casefold(): content for name, content in found.items()}
    for spelt in _QUOTED.findall(text):
        spelt = spelt.replace("\\\\", "\\").removeprefix("./")
        content_meant = folded.get(posixpath.normpath(spelt.replace("\\", "/")).casefold())
        if content_meant is not None:
            yield spelt, content_meant


def can_be_written(name: str) -> bool:
    steps = name.replace("\\", "/").split("/")
    too_long = len(name) > 500 or any(len(step.encode(errors="replace")) > 200 for step in steps)
    return not too_long and name.isprintable() and not {"", ".", ".."} & set(steps)


def _folders_from(home: str) -> list[str]:
    """As prefixes of paths: `home`, and each folder above it."""
    return [f"{folder}/" for folder in (home, *reversed(_parents(home))) if folder] + [""]


def _parents(name: str) -> list[str]:
    return [name[:end] for end, letter in enumerate(name) if letter == "/"]
