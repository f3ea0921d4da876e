"""A plain folder: each entry is one student's folder, file, archive or git clone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from grader.core.model import Submission
from grader.core.text import fold
from grader.course.identifiers import Identifier
from grader.course.intake.attempt import Download, FoundAttempt, gathered
from grader.course.intake.entries import DirEntry, children_or_none
from grader.course.intake.names import stem_of


def read(entries: Sequence[DirEntry], lab_id: str = "") -> Download:
    found = attempts(entries)
    clones = {each.name: each for each in entries if is_clone(each)}
    if len(clones) * 2 <= len(entries):
        return Download("folder", found)
    names = [each.removesuffix(".git") for each in clones]
    prefixes, ids = _shared_prefixes(names), logins(names, lab_id)
    return Download("git", [_as_clone(each, clones, prefixes, ids) for each in found])


def attempts(entries: Sequence[DirEntry]) -> list[FoundAttempt]:
    """An entry's id is its name, without the extension where no other entry would share it."""
    uses = Counter(stem_of(entry).casefold() for entry in entries)
    return [
        _attempt(entry, stem_of(entry) if uses[stem_of(entry).casefold()] == 1 else entry.name)
        for entry in entries
    ]


def _attempt(entry: DirEntry, student_id: str) -> FoundAttempt:
    identifier = Identifier("entry", "", stem_of(entry))
    return gathered(Submission(student_id), [identifier], [("", entry)])


def is_clone(entry: DirEntry) -> bool:
    inside = {child.name for child in children_or_none(entry)}
    return ".git" in inside or {"HEAD", "objects", "refs"} <= inside


def logins(repositories: Sequence[str], lab_id: str = "") -> dict[str, str]:
    """Each name without the assignment's part, so that a student has one id in every lab."""
    prefixes = _shared_prefixes(repositories)
    own = [each for each in prefixes if lab_id and fold(each).endswith(fold(lab_id))]
    numbered = [each for each in prefixes if each[-2:-1].isdigit()]
    common = [each for each in prefixes if sum(n.startswith(each) for n in repositories) > 1]
    prefix = next(iter(own + numbered[-1:] + common[-1:]), "")
    return {name: name.removeprefix(prefix) or name for name in repositories}


def _shared_prefixes(repositories: Sequence[str]) -> list[str]:
    """Clones are called `<assignment>-<login>`, and either part may hold dashes."""
    counts = Counter(
        name[: index + 1]
        for name in repositories
        for index, letter in enumerate(name)
        if letter in "-_"
    )
    return sorted((each for each in counts if counts[each] * 2 > len(repositories)), key=len)


def _as_clone(
    attempt: FoundAttempt,
    clones: Mapping[str, DirEntry],
    prefixes: Sequence[str],
    ids: Mapping[str, str],
) -> FoundAttempt:
    name = attempt.who.id.removesuffix(".git")
    login = ids.get(name, name)
    # Where the assignment's part ends is a guess, so a class list may know any of the endings.
    endings = [name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)]
    identifiers = [Identifier("entry", "", each) for each in (name, *endings) if each != login]
    identifiers.append(Identifier("github", "", login))
    return replace(
        attempt.changed(id=login),
        identifiers=identifiers,
        repository=name,
        clone=clones.get(attempt.label),
    )
