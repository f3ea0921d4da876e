"""Finding the lab's program among the files that a student handed in."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from grader.analysis.attempt import has_code, same_code
from grader.analysis.style.prose import is_prose
from grader.core.model import Files
from grader.core.text import decode
from grader.engine import nearby
from grader.engine.candidates import (
    MAX_SOURCE_BYTES,
    NUMBERED,
    OTHER,
    RESPELT,
    TEST_FILE,
    TEST_LIKE,
    Candidate,
    Unreadable,
    candidates_in,
    has_entry,
    rank_of,
)
from grader.engine.gathering import gather
from grader.engine.suites.folder import without_staff_files
from grader.kit.lab import Lab
from grader.languages import language, language_of
from grader.languages.base import Work

_OUR_PAGES = ("handout.html", "check.html")
BUILD_PRODUCTS = (".pyc", ".class", ".o", ".exe")
_PLAIN_NOTES = (".md", ".yaml", ".yml", ".toml", ".cfg", ".ini")


@dataclass(frozen=True)
class Located:
    work: Work | None = None
    attempted: bool = False
    notes: tuple[str, ...] = ()
    review: str = ""  # why a person must choose
    lacking: tuple[str, ...] = ()  # files of `also` for which the stub stands in
    replaced: tuple[str, ...] = ()  # code that the work relies on, and that the student changed


def locate(lab: Lab, files: Files) -> Located:
    """Never guesses: where two files could be meant, or none can be read, it asks for review."""
    files, ignored = without_staff_files(lab, files) if lab.settings.suites else (files, [])
    found = _locate(lab, files)
    stand_in = {} if found.work else _stub_for_main(lab, files)
    if stand_in and (retried := _locate(lab, {**files, **stand_in})).attempted:
        found = retried
    if not (found.work and found.attempted):
        return found
    names = {posixpath.basename(path).casefold() for path in files}
    also = (*stand_in, *lab.languages[found.work.language].also)
    lacking = tuple(
        n for n in also if n in lab.template and posixpath.basename(n).casefold() not in names
    )
    notes = [f"There is no {name}, so the one that was handed out was used." for name in lacking]
    if ignored:
        notes.append(
            f"The course's own files count, so not your changes to: {', '.join(ignored[:6])}."
        )
    given = {posixpath.basename(name) for name in lab.support if language_of(name, headers=True)}
    replaced = tuple(path for path in ignored if posixpath.basename(path) in given)
    return replace(found, notes=(*found.notes, *notes), lacking=lacking, replaced=replaced)


def _stub_for_main(lab: Lab, files: Files) -> Files:
    """If only files of `also` were handed in."""
    for language_id, settings in lab.languages.items():
        ranks = (rank_of(lab, path, language_id) for path in files)
        if settings.also and settings.file in lab.template and {*ranks} <= {None, TEST_LIKE}:
            return {settings.file: lab.template[settings.file]}
    return {}


def _locate(lab: Lab, files: Files) -> Located:
    try:
        candidates = sorted(candidates_in(lab, files), key=lambda each: each.rank)
        attempts = [each for each in candidates if _is_attempt(lab, each)]
        letters = [each for each in attempts if _is_prose(lab, each)]
        attempts = [each for each in attempts if each not in letters]
        if letters and not attempts:
            review = (
                f"{letters[0].path} seems to hold a message and no program. Staff will read it."
            )
            return Located(gather(lab, files, letters[0]), review=review)
        if not attempts:
            return _without_attempt(lab, files, candidates)
        best = _best(lab, attempts, beside_stub=len(attempts) < len(candidates))
        if len(best) != 1:
            names = ", ".join(each.path for each in (best or attempts)[:6])
            return Located(review=f"It is not clear which file is {_wanted(lab)}. Found: {names}.")
        work = gather(lab, files, best[0])
    except Unreadable as unreadable:
        return Located(review=str(unreadable))
    notes = [*_notes(best[0], attempts, work)]
    notes += (f"{each.path} seems to hold a message, so it was not graded." for each in letters[:6])
    return Located(work, attempted=True, notes=tuple(notes))


def stub_text(lab: Lab, language_id: str, name: str) -> str:
    return _code_in(language_id, name, lab.template.get(name, b""))


@lru_cache(maxsize=32)
def _code_in(language_id: str, name: str, content: bytes) -> str:
    return language(language_id).code_in(name, content)


def _wanted(lab: Lab) -> str:
    return " or ".join(settings.file for settings in lab.languages.values())


def _is_attempt(lab: Lab, candidate: Candidate) -> bool:
    syntax = language(candidate.language).syntax
    for name in (
        lab.languages[candidate.language].file,
        candidate.path,
        posixpath.basename(candidate.path),
    ):
        stub = stub_text(lab, candidate.language, name)
        if name in lab.template and same_code(syntax, candidate.text, stub):
            return False
    return has_code(syntax, candidate.text)


def _is_prose(lab: Lab, candidate: Candidate) -> bool:
    stub = stub_text(lab, candidate.language, lab.languages[candidate.language].file)
    return is_prose(language(candidate.language).syntax, candidate.text, stub)


def _best(lab: Lab, attempts: list[Candidate], beside_stub: bool) -> list[Candidate]:
    """The files that have an equal claim to be the one meant."""
    if attempts[0].rank > NUMBERED:
        # The names say little, so go by what the files hold.
        with_entry = [each for each in attempts if has_entry(lab, each.text)]
        if not with_entry and beside_stub and attempts[0].rank == OTHER:
            return []
        attempts = with_entry or attempts
    rank = attempts[0].rank
    # A numbered copy is often the later upload, so the plain name has no better claim.
    best = [each for each in attempts if each.rank <= max(rank, NUMBERED)]
    best = list({(each.language, each.text): each for each in reversed(best)}.values())[::-1]
    best = [each for each in best if has_entry(lab, each.text)] or best
    if len(best) > 1 and rank <= RESPELT:
        # What lies in a folder beneath the work is a backup; folders side by side are attempts.
        top = min(best, key=lambda each: each.path.count("/"))
        folder = posixpath.dirname(top.path)
        prefix = f"{folder}/" if folder else ""
        beneath = [e for e in best if e.path.startswith(prefix) and "/" in e.path[len(prefix) :]]
        best = [each for each in best if each not in beneath or top.rank > RESPELT]
    return best


def _without_attempt(lab: Lab, files: Files, stubs: Sequence[Candidate]) -> Located:
    others = [
        path
        for path in sorted(files)
        if path not in {each.path for each in stubs}
        and _may_hold_work(lab, path, files[path], stubs)
    ]
    if stubs:
        # The work may lie in another file that was handed out, such as a header.
        work = gather(lab, files, stubs[0])
        if any(
            _is_attempt(lab, replace(stubs[0], path=s.name, text=s.text)) for s in work.sources[1:]
        ):
            return Located(work, attempted=True)
    if others:
        found = ", ".join(others[:6])
        return Located(review=f"No work was found in {_wanted(lab)}, but there is: {found}.")
    if not stubs:
        return Located(notes=(f"There is no {_wanted(lab)}.",))
    note = f"{stubs[0].path} is empty, or is the stub with no change to its code."
    return Located(work, notes=(note,))


def _may_hold_work(lab: Lab, path: str, content: bytes, stubs: Sequence[Candidate]) -> bool:
    name = posixpath.basename(path)
    if not content.strip() or name in _OUR_PAGES or any(s.startswith(".") for s in path.split("/")):
        return False
    if stubs and (content.startswith(b"\x7fELF") or name.endswith(BUILD_PRODUCTS)):
        return False
    handed_out = [data for each, data in lab.template.items() if posixpath.basename(each) == name]
    is_note = name.lower().endswith(_PLAIN_NOTES) or "readme" in name.lower()
    if not (handed_out or TEST_FILE.search(path) or (stubs and is_note)):
        return True
    text = decode(content[:MAX_SOURCE_BYTES])
    return has_entry(lab, text) and all(text.split() != decode(d).split() for d in handed_out)


def _notes(main: Candidate, attempts: Sequence[Candidate], work: Work) -> Iterator[str]:
    if main.path != work.main.name:
        yield f"{main.path} was graded as {work.main.name}."
    if work.left_out:
        more = f" and {len(work.left_out) - 6:,} more" * (len(work.left_out) > 6)
        yield (
            f"Left out: {', '.join(work.left_out[:6])}{more}. Beside the code there is room for "
            f"{nearby.MAX_FILES} plainly named files and {nearby.MAX_DATA_BYTES // 2**20} MB."
        )
    used = {posixpath.basename(source.name) for source in work.sources[1:]}
    passed_over = [
        each.path
        for each in attempts
        if each.text != main.text
        and each.rank < OTHER
        and posixpath.basename(each.path) not in used
    ]
    if passed_over:
        yield f"Not graded: {', '.join(passed_over[:6])}."
