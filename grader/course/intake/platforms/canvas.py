"""Canvas: a flat zip of `quillada_LATE_4711_90210_main.py`, with a user and an attachment id."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from grader.core.model import Submission
from grader.course.identifiers import Identifier
from grader.course.intake import names
from grader.course.intake.attempt import Download, FoundAttempt, Hints, gathered
from grader.course.intake.entries import DirEntry

_TAIL = r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
_ANONYMOUS = re.compile(r"(?P<late>(?i:late)_)?(?P<user>anon_[A-Za-z0-9]{5})" + _TAIL)
_NAMED = re.compile(r"_(?P<late>(?i:late)_)?(?P<user>\d+)" + _TAIL)
_COPY_MARK = re.compile(r"-(\d{1,2}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})\Z")


@dataclass(frozen=True)
class _Upload:
    entry: DirEntry
    name: str
    user: str
    attachment: str  # empty for typed text or a link
    file: str
    late: bool


def read(entries: Sequence[DirEntry], hints: Hints) -> Download:
    readings = [(entry, _readings(entry)) for entry in entries]
    plain = [found[0] for _, found in readings if len(found) == 1]
    users = {*hints.roster_ids, *(each.user for each in plain)}
    lengths = Counter(len(each.attachment) for each in plain if each.attachment)
    uploads = [_likeliest(found, users, lengths) for _, found in readings if found]
    by_user: dict[str, list[_Upload]] = {}
    for upload in uploads if _is_plausible(uploads) else ():
        by_user.setdefault(upload.user, []).append(upload)
    return Download(
        "canvas",
        [_attempt(each, hints.main_files) for each in by_user.values()],
        strays=[entry for entry, found in readings if not found],
        anonymous=all(user.startswith("anon_") for user in by_user),
    )


def _readings(entry: DirEntry) -> list[_Upload]:
    """Every way to read a name. A group's name and a file's name may both hold numbers."""
    if entry.kind == "folder":
        return []
    # No name holds a dot or a space, so the ids stand before the first of those.
    end = len(re.split(r"[. ]", entry.name)[0])
    splits = [_NAMED.fullmatch(entry.name, at) for at in range(end) if entry.name[at] == "_"]
    if anonymous := _ANONYMOUS.fullmatch(entry.name):
        splits = [anonymous]
    return [
        _Upload(
            entry,
            entry.name[: found.start()],
            found["user"],
            found["attachment"] or "",
            found["file"] or found["typed"],
            bool(found["late"]),
        )
        for found in splits
        if found and not entry.name[: found.start()].lower().endswith("_late")
    ]


def _likeliest(readings: list[_Upload], users: Collection[str], lengths: Counter[int]) -> _Upload:
    """One assignment's attachment ids are near each other, and `Team_3` is no user id."""
    return max(
        readings,
        key=lambda each: (
            each.user in users,
            lengths[len(each.attachment)] > 0,
            len(each.user) > 2 and len(each.attachment) > 2,
        ),
    )


def _is_plausible(uploads: Sequence[_Upload]) -> bool:
    """Files such as `lab_1_2_ada.py` and `lab_1_2_bo.py` must not become one student's."""
    ids = [(each.user, each.attachment) for each in uploads]
    users = {each.user for each in uploads}
    is_lab_number = len(users) == 1 and len(uploads) > 2 and len(uploads[0].user) <= 2
    return len(set(ids)) * 2 > len(ids) and not is_lab_number


def _attempt(uploads: list[_Upload], main_files: Sequence[str]) -> FoundAttempt:
    restored = [_original_name(each.file, main_files) for each in uploads]
    uses = Counter(restored)
    parts = [
        (name if uses[name] == 1 else each.file, each.entry)
        for each, name in zip(uploads, restored, strict=True)
    ]
    # Feedback is shown under the name of the attachment that it answers: best a source file.
    first = min(uploads, key=lambda each: (not names.is_code(each.file), not each.attachment))
    who = Submission(first.user, first.name, late_flag=any(each.late for each in uploads))
    kind = "alias" if first.user.startswith("anon_") else "user"
    attempt = gathered(who, [Identifier(kind, "canvas", first.user)], parts)
    return replace(attempt, address=f"{first.user}_{first.attachment}" if first.attachment else "")


def _original_name(name: str, main_files: Sequence[str]) -> str:
    """Undo the `-1` that Canvas adds to a name that the student has used before."""
    stem, extension = names.split_extension(name)
    original = _COPY_MARK.sub("", stem) + extension
    if not main_files or names.is_main(name, main_files) or original == extension:
        return name
    return original if names.is_code(original, main_files) else name
