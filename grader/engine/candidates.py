"""The files that could be a lab's main one, ranked by their names and read as code."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.model import Files
from grader.core.text import fold
from grader.kit.lab import Lab
from grader.languages import language

MAX_SOURCE_BYTES = 256 * 1024
MAX_PACKED_BYTES = 64 * 2**20  # a notebook holds its pictures too
MAX_CANDIDATES = 50
# From the surest sign that a file is the lab's main one to the weakest.
EXACT, RESPELT, NUMBERED, RELATED, OTHER, ENDLESS, TEST_LIKE = range(7)
_COPY_NUMBER = re.compile(r"(?: ?\(\d+\)|-\d+| \d+|-[0-9a-f-]{36}|(?: -)? copy(?: \d+)?)$", re.I)
TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|conftest)\.py$", re.I)


@dataclass(frozen=True)
class Candidate:
    rank: int
    path: str
    language: str
    text: str


class Unreadable(Exception):
    pass


def rank_of(lab: Lab, path: str, language_id: str) -> int | None:
    expected = posixpath.basename(lab.languages[language_id].file)
    name = unicodedata.normalize("NFC", posixpath.basename(path))
    if name == expected:
        return EXACT
    stem, suffix = posixpath.splitext(re.sub(r"(?i)\.txt$", "", name.strip()))
    if any(suffix.lower() in language(each).endings for each in lab.languages):
        suffix = suffix.lower()
    wanted, own_suffix = posixpath.splitext(expected)
    if not suffix and fold(stem) == fold(wanted):
        return ENDLESS
    if suffix not in (*language(language_id).endings, own_suffix or None):
        return None
    if any(fold(name) == fold(posixpath.basename(n)) for n in lab.languages[language_id].also):
        return None
    if TEST_FILE.search(path) and not TEST_FILE.search(expected):
        return TEST_LIKE
    if posixpath.basename(path) in lab.support:
        return None
    folded = fold(stem.removesuffix(own_suffix))
    if fold(wanted) in (folded, fold(_COPY_NUMBER.sub("", stem))):
        return RESPELT if folded == fold(wanted) else NUMBERED
    return RELATED if fold(wanted) in folded else OTHER


def candidates_in(lab: Lab, files: Files) -> Iterator[Candidate]:
    ranked = sorted(
        (rank, path.count("/"), path, language_id)
        for path in files
        for language_id in lab.languages
        if (rank := rank_of(lab, path, language_id)) is not None
    )
    for rank, _, path, language_id in ranked[:MAX_CANDIDATES]:
        try:
            text = source_text(path, files[path], language_id)
        except Unreadable:
            if rank < RELATED or rank == ranked[0][0] <= OTHER:
                raise
            continue
        if rank == ENDLESS and re.search(language(language_id).signs, text):
            rank = RELATED
        if rank == TEST_LIKE and lab.signatures and has_entry(lab, text):
            rank = OTHER
        if rank <= OTHER:
            yield Candidate(rank, path, language_id, text)


def source_text(path: str, content: bytes, language_id: str) -> str:
    try:
        text = language(language_id).code_in(path, content[:MAX_PACKED_BYTES]).rstrip("\0")
    except ValueError as error:
        raise Unreadable(f"{path} {error}.") from None
    if len(text.encode(errors="replace")) > MAX_SOURCE_BYTES:
        raise Unreadable(
            f"{path} is larger than {MAX_SOURCE_BYTES // 1024} kB, too large to grade."
        )
    if "\0" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise Unreadable(f"{path} is not plain text. Save the code from a code editor.")
    return text


def has_entry(lab: Lab, text: str) -> bool:
    """Whether the text seems to define the lab's entry point, rather than just use it."""
    if not lab.signatures:
        return bool(re.search(r"\bmain\s*\(|__main__", text))
    name = "|".join(each.owner or each.name for each in lab.signatures)
    defined = rf"\b(?:def|class|struct|record)\s+(?:{name})\b"
    return bool(re.search(rf"{defined}|\b(?:{name})\s*\([^;(){{}}]{{0,300}}\)\s*\{{", text, re.I))
