"""Reading a student's git repository without running anything of theirs.

git is shown only the student's objects, from an empty repository of ours. So their settings,
hooks, attributes and replacements are never seen.
"""

from __future__ import annotations

import io
import os
import re
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache, partial
from pathlib import Path

from grader.core.errors import UsageError
from grader.course.intake.archives import MB
from grader.course.intake.entries import DirEntry, Unreadable, arrange, children_or_none

MAX_ANSWER_BYTES = 16 * MB
MAX_SECONDS = 60
_LAST_SECOND = 7_258_118_400  # the year 2200
_HASH = re.compile(r"[0-9a-f]{40}")
NO_GIT = "Reading repositories needs `git`, which is not installed. Install it"


@dataclass(frozen=True)
class Commit:
    hash: str
    time: datetime  # as the student's machine gave it


class Repository:
    """Every method may raise Unreadable."""

    def __init__(self, clone: DirEntry) -> None:
        inner = _child(clone, ".git")
        self.is_bare = inner is None
        self._folder = inner or clone
        objects = _child(self._folder, "objects")
        if objects is None or not objects.path:
            raise Unreadable("has no history that can be read here")
        self._objects = objects.path
        for parent, folders, files in os.walk(self._objects):
            paths = (os.path.join(parent, name) for name in (*folders, *files))
            if "alternates" in files or any(map(os.path.islink, paths)):
                raise Unreadable("borrows its history from another place")
        packed = (line.partition(" ") for line in self._text("packed-refs").splitlines())
        self._packed = {name: value for value, _, name in packed}
        self.is_shallow = bool(self._text("shallow"))

    def resolve(self, ref: str) -> str:
        """The hash that a full name such as `refs/tags/final` stands for; empty if none."""
        for _ in range(5):
            value = self._text(ref) or self._packed.get(ref, "")
            if not value.startswith("ref: "):
                return value if _HASH.fullmatch(value) else ""
            ref = value.removeprefix("ref: ")
        return ""

    def default_branch(self) -> str:
        """Its full name. Which branch is checked out counts only where nothing else tells."""
        remote, head = (self._text(each)[5:] for each in ("refs/remotes/origin/HEAD", "HEAD"))
        usual = [f"refs/{at}/{n}" for at in ("remotes/origin", "heads") for n in ("main", "master")]
        choices = [head, *usual] if self.is_bare else [remote, *usual, head, "HEAD"]
        return next((each for each in choices if self.resolve(each)), "")

    def has_branches(self) -> bool:
        heads = _child(self._folder, "refs/heads")
        return bool(self._packed or (heads and children_or_none(heads)))

    def history(self, ref: str) -> list[Commit]:
        """Newest first. A merged branch's commits count from the time of the merge."""
        depth = ["--max-count=1"] if self.is_shallow else ["--first-parent"]
        walk = "--no-walk" if self.is_shallow else "--do-walk"
        lines = self._git("rev-list", "--timestamp", *depth, walk, self.resolve(ref)).splitlines()
        if not lines:
            raise Unreadable("has a branch or tag that names no commit")
        return [
            Commit(name.decode(), datetime.fromtimestamp(min(int(at), _LAST_SECOND), timezone.utc))
            for at, name in map(bytes.split, lines)
        ]

    def tree(self, commit: str) -> dict[str, tuple[str, DirEntry]]:
        """By path, each file's hash and its entry, which is read only when it is opened."""
        found = {}
        for line in filter(None, self._git("ls-tree", "-rlz", commit).split(b"\0")):
            facts, _, path = line.decode("utf-8", "surrogateescape").partition("\t")
            mode, _, blob, size = facts.split()
            entry = DirEntry("", "link")  # or a submodule
            if mode.startswith("100"):
                length = int(size) if size.isdecimal() else 0
                entry = DirEntry("", "file", length, partial(self._open, blob))
            found[path] = blob, entry
        return found

    def entries(self, commit: str) -> list[DirEntry]:
        return arrange((path, entry) for path, (_, entry) in self.tree(commit).items())

    def _open(self, blob: str) -> io.BytesIO:
        return io.BytesIO(self._git("cat-file", "blob", blob))

    def _text(self, path: str) -> str:
        entry = _child(self._folder, path)
        content = entry.read(MAX_ANSWER_BYTES) if entry and entry.kind == "file" else b""
        return content.decode("utf-8", "replace").strip()

    def _git(self, *words: str) -> bytes:
        environment = {key: value for key, value in os.environ.items() if key[:4] != "GIT_"} | {
            "GIT_DIR": _empty_repository().name,
            "GIT_OBJECT_DIRECTORY": self._objects,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_ALLOC_LIMIT": "256m",
        }
        try:
            process = subprocess.Popen(
                ["git", "-c", "core.commitGraph=false", *words],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except FileNotFoundError:
            raise UsageError(f"{NO_GIT}, or add --working-tree.") from None
        with process:
            assert process.stdout is not None
            backstop = threading.Timer(MAX_SECONDS, process.kill)
            backstop.daemon = True
            backstop.start()
            answer = process.stdout.read(MAX_ANSWER_BYTES)
        backstop.cancel()
        if process.returncode or len(answer) == MAX_ANSWER_BYTES:
            raise Unreadable("has a history that is damaged or too large")
        return answer


def _child(folder: DirEntry, path: str) -> DirEntry | None:
    """Found a step at a time, so that no link and no `..` is followed."""
    found: DirEntry | None = folder
    for name in path.split("/"):
        found = found and next((e for e in children_or_none(found) if e.name == name), None)
    return found


@cache
def _empty_repository() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="grader-git-")
    Path(folder.name, "refs").mkdir()
    Path(folder.name, "HEAD").write_text("ref: refs/heads/main\n")
    return folder
