"""This module fetches students' git repositories, tells whose each is, and reads them.

git never opens a student's repository. It runs in one of ours, which has a copy of their refs and
is shown their objects. So their settings, hooks, attributes and alternates are never seen.
"""

from __future__ import annotations

import functools
import io
import os
import re
import shutil
import stat
import subprocess
import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from urllib.parse import urlsplit

from grader.core.errors import UsageError
from grader.core.text import clip, decode, fold
from grader.course.intake.entries import (
    MAX_DEPTH,
    MAX_MEMBER_BYTES,
    MB,
    Allowance,
    DirEntry,
    TooLarge,
    Unreadable,
    arrange,
    children_or_none,
    is_clone,
    is_litter,
    on_disk,
    safe_name,
)
from grader.course.intake.table import parse_table, read_bytes, tidy
from grader.course.intake.work import FoundAttempt
from grader.course.values.identifiers import Identifier

MAX_ANSWER_BYTES = 16 * MB
MAX_SECONDS = 60
MAX_REF_FILES = 10_000
MAX_REPOSITORIES = 5_000
MAX_CLONE_SECONDS = 300
_CLONES_AT_ONCE = 4
_LAST_SECOND = 7_258_118_400  # the year 2200
_NO_GIT = "Reading repositories needs `git`, which is not installed. Install it"
_DAMAGED = "has a history that is damaged or too large"
_REF_STORE = ("HEAD", "packed-refs", "refs", "reftable", "shallow")
# The only settings that are taken from a student's repository, with the values that they may have.
_STORAGE_SETTING = re.compile(
    r"extensions\.(?P<key>refstorage(?= (files|reftable)$)|objectformat(?= (sha1|sha256)$)) "
    r"(?P<value>\w+)"
)
_REF_LINE = re.compile(r"(?P<hash>[0-9a-f]{40,64}) (?P<name>refs/\S+) (?P<target>\S*)")
_LIST_FIELDS = {"url": ("student_repository_url", "repository url", "url", "repository", "repo")}
_REMOTE = re.compile(r"(https|ssh)://\S+|\w[\w.-]*@\w[\w.-]*:\S+")


class NoHistory(Unreadable):
    """A folder looks like a clone, but its commits did not come with it."""


@dataclass(frozen=True)
class Commit:
    hash: str
    time: datetime  # as the student's machine gave it


class Repository:
    """This is one student's clone, as git reads it. Every method may raise Unreadable."""

    def __init__(self, clone: DirEntry, unpacking: Allowance) -> None:
        """Open a clone. If it lies in an archive, its objects are unpacked within `unpacking`."""
        inner = _children(clone).get(".git")
        self.is_bare = inner is None
        theirs = _children(inner or clone)
        if "objects" not in theirs or "HEAD" not in theirs or theirs["HEAD"].kind == "folder":
            raise NoHistory("came without its history")
        self.is_shallow = "shallow" in theirs
        self._folder = Path(tempfile.mkdtemp(prefix="grader-git-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._trees: dict[str, dict[str, tuple[str, DirEntry]]] = {}
        self._objects = theirs["objects"].path or str(self._folder / "objects")
        if not theirs["objects"].path:
            _copy(theirs["objects"], self._folder, unpacking)
        _refuse_borrowing(self._objects)
        self._take_refs(theirs)
        self._refs = self._list_refs()

    def resolve(self, ref: str) -> str:
        """Give the hash that a full name such as `refs/tags/final` stands for; empty if none."""
        return self._refs[ref][0] if ref in self._refs else ""

    def default_branch(self) -> str:
        """Give its full name. Which branch is checked out counts only where nothing else tells."""
        remote = self._refs.get("refs/remotes/origin/HEAD", ("", ""))[1]
        head = self._refs.get("HEAD", ("", ""))[1]
        usual = [f"refs/{at}/{n}" for at in ("remotes/origin", "heads") for n in ("main", "master")]
        choices = [head, *usual] if self.is_bare else [remote, *usual, head, "HEAD"]
        return next((each for each in choices if each in self._refs), "")

    def has_commits(self) -> bool:
        """Tell whether any commit is stored, even one that no ref leads to."""
        kinds = self._git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)")
        return bool(self._refs) or b"commit" in kinds

    def history(self, ref: str) -> list[Commit]:
        """List commits, newest first. A merged branch's count from the time of the merge."""
        return self._commits("--first-parent", self.resolve(ref))

    def find(self, name: str) -> Commit | None:
        """Find a commit by a tag, or by its hash or the start of that."""
        start = self.resolve(f"refs/tags/{name}") or name
        if not re.fullmatch(r"[0-9a-f]{7,64}", start):
            return None
        try:
            return self._commits("--no-walk", f"{start}^{{commit}}")[0]
        except Unreadable:
            return None

    def is_tagged(self, commit: Commit) -> bool:
        return bool(self._git("for-each-ref", f"--points-at={commit.hash}", "refs/tags"))

    def tree(self, commit: str) -> dict[str, tuple[str, DirEntry]]:
        """Give each file's hash and entry by its path. An entry is read only when it is opened."""
        if commit not in self._trees:
            lines = self._git("ls-tree", "-rlz", commit).split(b"\0")
            self._trees[commit] = dict(self._file(line) for line in lines if line)
        return self._trees[commit]

    def entries(self, commit: str) -> list[DirEntry]:
        return arrange((path, entry) for path, (_, entry) in self.tree(commit).items())

    def _take_refs(self, theirs: dict[str, DirEntry]) -> None:
        """Copy the files that hold the refs, and tell git in which format they are."""
        storage = self._storage(theirs["config"]) if "config" in theirs else {}
        if storage.get("refstorage") == "reftable" and _git_version() < (2, 45):
            raise Unreadable(
                "is in git's reftable format, which the installed git can't read. Install git "
                "2.45 or later, and grade it again"
            )
        allowance = Allowance(MAX_REF_FILES, MAX_ANSWER_BYTES)
        for name in _REF_STORE:
            if name in theirs:
                _copy(theirs[name], self._folder, allowance)
        # git would open whatever path this list names.
        tables = self._folder / "reftable" / "tables.list"
        if tables.is_file() and re.search(rb"[/\\]", tables.read_bytes()):
            raise Unreadable("borrows its refs from another place")
        if not (self._folder / "refs").exists():  # an archive may leave out an empty folder
            (self._folder / "refs").mkdir()
        lines = ["[core]", "repositoryformatversion = 1", "bare = true"]
        lines += ["commitGraph = false", "multiPackIndex = false", "[extensions]"]
        lines += [f"{key} = {value}" for key, value in storage.items() if value != "files"]
        (self._folder / "config").write_text("\n".join(lines) + "\n")

    def _storage(self, config: DirEntry) -> dict[str, str]:
        """Have git read the student's settings as a plain file, and keep those on storage."""
        content = config.read(MB)
        if b"extensions" not in content.lower():
            return {}
        (self._folder / "their-config").write_bytes(content)
        words = ("config", "--no-includes", "--file", "their-config", "--get-regexp", "^ext")
        lines = decode(self._git(*words, may_find_nothing=True)).split("\n")
        return {each["key"]: each["value"] for each in map(_STORAGE_SETTING.match, lines) if each}

    def _list_refs(self) -> dict[str, tuple[str, str]]:
        """Give each ref's hash by its name, along with the ref that it stands for, if any."""
        answer = self._git("for-each-ref", "--format=%(objectname) %(refname) %(symref)")
        refs = {}
        for line in answer.decode("utf-8", "replace").split("\n")[:-1]:
            if found := _REF_LINE.fullmatch(line):
                refs[found["name"]] = found["hash"], found["target"]
        head = decode(self._git("symbolic-ref", "--quiet", "HEAD", may_find_nothing=True)).strip()
        if head in refs:
            refs["HEAD"] = refs[head][0], head
        elif not head:
            refs["HEAD"] = decode(self._git("rev-parse", "--verify", "HEAD")).strip(), ""
        return refs

    def _commits(self, *words: str) -> list[Commit]:
        lines = self._git("rev-list", "--timestamp", *words, "--").splitlines()
        if not lines:
            raise Unreadable("has a branch or tag that names no commit")
        return [
            Commit(name.decode(), datetime.fromtimestamp(min(int(at), _LAST_SECOND), timezone.utc))
            for at, name in map(bytes.split, lines)
        ]

    def _file(self, line: bytes) -> tuple[str, tuple[str, DirEntry]]:
        facts, _, path = line.decode("utf-8", "surrogateescape").partition("\t")
        mode, _, blob, size = facts.split()
        if not mode.startswith("100"):
            return path, (blob, DirEntry("", "link"))  # or a submodule
        length = int(size) if size.isdecimal() else 0
        return path, (blob, DirEntry("", "file", length, functools.partial(self._open, blob)))

    def _open(self, blob: str) -> io.BytesIO:
        return io.BytesIO(self._git("cat-file", "blob", blob, most=MAX_MEMBER_BYTES))

    def _git(
        self, *words: str, may_find_nothing: bool = False, most: int = MAX_ANSWER_BYTES
    ) -> bytes:
        environment = {key: value for key, value in os.environ.items() if key[:4] != "GIT_"} | {
            "GIT_DIR": str(self._folder),
            "GIT_OBJECT_DIRECTORY": self._objects,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_ALLOC_LIMIT": "256m",
            "LC_ALL": "C",
        }
        with tempfile.TemporaryFile() as complaints:
            try:
                process = subprocess.Popen(
                    ["git", *words],
                    cwd=self._folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=complaints,
                )
            except FileNotFoundError:
                raise UsageError(f"{_NO_GIT}, or add --working-tree.") from None
            with process:
                assert process.stdout is not None
                backstop = threading.Timer(MAX_SECONDS, process.kill)
                backstop.daemon = True
                backstop.start()
                answer = process.stdout.read(most)
            backstop.cancel()
            complaints.seek(0)
            # git passes over a damaged ref with no more than this warning.
            has_broken_ref = b"ignoring broken ref" in complaints.read(MB)
        has_succeeded = process.returncode == 0 or (may_find_nothing and process.returncode == 1)
        if not has_succeeded or has_broken_ref or len(answer) == most:
            raise Unreadable(_DAMAGED)
        return answer


def _children(folder: DirEntry) -> dict[str, DirEntry]:
    return {each.name: each for each in children_or_none(folder)}


def _copy(entry: DirEntry, into: Path, allowance: Allowance, depth: int = 0) -> None:
    """Copy plain files and folders. A link could lead git to a file that is not the student's."""
    if is_litter(entry.name):
        return
    if entry.kind not in ("file", "folder"):
        raise Unreadable("borrows its history from another place")
    if depth > MAX_DEPTH:
        raise TooLarge(_DAMAGED)
    allowance.spend(entries=1, size=entry.size)
    try:
        if entry.kind == "file":
            (into / entry.name).write_bytes(entry.read(MAX_MEMBER_BYTES))
            return
        (into / entry.name).mkdir()
    except OSError as error:
        raise Unreadable(f"can't be unpacked ({error.strerror})") from None
    for child in entry.children():
        _copy(child, into / entry.name, allowance, depth + 1)


def _refuse_borrowing(objects: str) -> None:
    for parent, folders, files in os.walk(objects):
        for name in (*folders, *files):
            mode = os.lstat(os.path.join(parent, name)).st_mode
            if name.lower() == "alternates" or not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                raise Unreadable("borrows its history from another place")


def _git_version() -> tuple[int, ...]:
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, check=False).stdout
    return tuple(int(part) for part in re.findall(r"\d+", said)[:2])


@dataclass(frozen=True)
class Naming:
    """A class's clones are called `<assignment>-<login>`, and either part may hold dashes."""

    prefix: str  # the assignment's part, so that a student has one id in every lab
    possible: Sequence[str]  # where it ends may be a guess, so a class list may know better

    @classmethod
    def of(cls, repositories: Sequence[str], lab_id: str) -> Naming:
        counts = Counter(
            name[: index + 1]
            for name in repositories
            for index, letter in enumerate(name)
            if letter in "-_"
        )
        shared = sorted((each for each in counts if counts[each] * 2 > len(repositories)), key=len)
        own = [each for each in shared if lab_id and fold(each).endswith(fold(lab_id))]
        numbered = [each for each in shared if each[-2:-1].isdigit()]
        common = [each for each in shared if counts[each] > 1]
        return cls(next(iter(own + numbered[-1:] + common[-1:]), ""), shared)

    def attempt(self, plain: FoundAttempt, clone: DirEntry | None) -> FoundAttempt:
        """Turn the attempt that a plain folder would be into that of a clone."""
        name = plain.who.id.removesuffix(".git")
        login = name
        if clone is not None:
            login = name.removeprefix(self.prefix) or name
        endings = [name.removeprefix(each) for each in self.possible if name.startswith(each)]
        identifiers = [Identifier("entry", "", each) for each in (name, *endings) if each != login]
        identifiers.append(Identifier("github", "", login))
        named = plain.changed(id=login)
        return replace(named, identifiers=identifiers, platform="git", repository=name, clone=clone)


def fetch(source: Path, into: Path) -> list[DirEntry]:
    """Give a folder for each repository in a list. If any can't be had, all such are named."""
    addresses = _addresses(source)
    clone_names = _clone_names(addresses)
    if len(set(clone_names)) < len(addresses):
        raise UsageError(f"{source} lists repositories of one name. Clone them into a folder.")
    places = [into / str(number) for number in range(len(addresses))]
    with ThreadPoolExecutor(_CLONES_AT_ONCE) as threads:
        found = list(threads.map(functools.partial(_fetch_one, source.parent), addresses, places))
    if faults := [f"{source}: {each}" for each in found if isinstance(each, str)]:
        remedy = "Nothing was graded or stored. Mend or remove those lines, and try again."
        raise UsageError("\n".join([*faults, remedy]))
    clones = (each for each in found if isinstance(each, DirEntry))
    return [replace(each, name=name) for each, name in zip(clones, clone_names, strict=True)]


def _addresses(source: Path) -> list[str]:
    data = read_bytes(source)
    try:
        given = [row["url"] for row in parse_table(str(source), data, _LIST_FIELDS).rows]
    except UsageError:
        lines = [tidy(line).strip('",;') for line in decode(data).split("\n")]
        if source.suffix.lower() != ".txt" and any(re.search("[,;\t\0]", each) for each in lines):
            raise
        given = [line for line in lines if not line.startswith("#")]
    addresses = list(dict.fromkeys(each.rstrip("/\\") for each in given if each))
    if not 0 < len(addresses) <= MAX_REPOSITORIES:
        raise UsageError(
            f"{source} should list 1 to {MAX_REPOSITORIES:,} repositories, one a line."
        )
    return addresses


def _clone_names(addresses: Sequence[str]) -> list[str]:
    """Name each clone after its repository, or after its owner where they are forks of one name."""
    paths = [re.split(r"[/\\:]", each.removesuffix(".git")) for each in addresses]
    own = [safe_name(parts[-1]) for parts in paths]
    if len(set(own)) == len(own):
        return own
    return [safe_name(parts[-2:][0]) for parts in paths]


def _fetch_one(beside: Path, address: str, place: Path) -> DirEntry | str:
    """Give a clone, or the reason why there is none."""
    shown = clip(re.sub(r"//[^/]*@", "//", address), 200)  # without any password
    if not _REMOTE.fullmatch(address):
        entry = _on_this_disk(beside, address)
        if entry is not None and is_clone(entry):
            return entry
        return (
            f"`{shown}` can't be fetched: it is not a repository on this disk, nor an https or "
            "ssh address."
        )
    try:
        done = subprocess.run(
            ["git", "clone", "--quiet", "--bare", "--template=", "--", address, str(place)],
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=MAX_CLONE_SECONDS,
        )
    except FileNotFoundError:
        raise UsageError(f"{_NO_GIT}.") from None
    except subprocess.TimeoutExpired:
        return f"`{shown}` could not be fetched in {MAX_CLONE_SECONDS} seconds."
    if done.returncode:
        reason = decode(done.stderr).strip().partition("\n")[0].replace(address, shown)
        return f"`{shown}` can't be fetched ({clip(reason, 300)})."
    return on_disk(place)


def _on_this_disk(beside: Path, address: str) -> DirEntry | None:
    """Find a repository that is read where it lies, since cloning would run git inside it."""
    if address.startswith("file://"):
        from urllib.request import url2pathname

        address = url2pathname(urlsplit(address).path)
    return None if "\0" in address else on_disk(beside / address)
