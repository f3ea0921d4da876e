"""Finding the lab's program among the files that a student handed in."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from grader.analysis.attempt import has_code, same_code
from grader.analysis.style.prose import is_prose
from grader.core.model import Files, Source
from grader.core.text import decode, fold
from grader.engine import nearby
from grader.engine.suite_files import without_staff_files
from grader.kit.lab import Lab
from grader.kit.suite_schema import lies_in
from grader.languages import language, language_of
from grader.languages.base import Work

MAX_SOURCE_BYTES = 256 * 1024
MAX_PROGRAM_BYTES = 1024 * 1024
MAX_PACKED_BYTES = 64 * 2**20  # a notebook holds its pictures too
MAX_NEARBY_CODE = 400
MAX_CANDIDATES = 50
# From the surest sign that a file is the lab's main one to the weakest.
_EXACT, _RESPELT, _NUMBERED, _RELATED, _OTHER, _ENDLESS, _TEST_LIKE = range(7)
_COPY_NUMBER = re.compile(r"(?: ?\(\d+\)|-\d+| \d+|-[0-9a-f-]{36}|(?: -)? copy(?: \d+)?)$", re.I)
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|conftest)\.py$", re.I)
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


@dataclass(frozen=True)
class _Candidate:
    rank: int
    path: str
    language: str
    text: str


class _Unreadable(Exception):
    pass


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
    notes += [
        f"The course's own tests and settings count, so not: {', '.join(ignored[:6])}."
    ] * bool(ignored)
    return replace(found, notes=(*found.notes, *notes), lacking=lacking)


def _stub_for_main(lab: Lab, files: Files) -> Files:
    """If only files of `also` were handed in."""
    for language_id, settings in lab.languages.items():
        ranks = (_rank(lab, path, language_id) for path in files)
        if settings.also and settings.file in lab.template and {*ranks} <= {None, _TEST_LIKE}:
            return {settings.file: lab.template[settings.file]}
    return {}


def _locate(lab: Lab, files: Files) -> Located:
    try:
        candidates = sorted(_candidates(lab, files), key=lambda each: each.rank)
        attempts = [each for each in candidates if _is_attempt(lab, each)]
        letters = [each for each in attempts if _is_prose(lab, each)]
        attempts = [each for each in attempts if each not in letters]
        if letters and not attempts:
            review = (
                f"{letters[0].path} seems to hold a message and no program. Staff will read it."
            )
            return Located(_gather(lab, files, letters[0]), review=review)
        if not attempts:
            return _without_attempt(lab, files, candidates)
        best = _best(lab, attempts, beside_stub=len(attempts) < len(candidates))
        if len(best) != 1:
            names = ", ".join(each.path for each in (best or attempts)[:6])
            return Located(review=f"It is not clear which file is {_wanted(lab)}. Found: {names}.")
        work = _gather(lab, files, best[0])
    except _Unreadable as unreadable:
        return Located(review=str(unreadable))
    notes = [*_notes(best[0], attempts, work)]
    notes += (f"{each.path} seems to hold a message, so it was not graded." for each in letters[:6])
    return Located(work, attempted=True, notes=tuple(notes))


def reference_work(lab: Lab, language_id: str) -> Work | None:
    """The staff's solution in one language, if there is one."""
    settings = lab.languages[language_id]
    if settings.file not in lab.reference:
        return None
    drivers = {each.driver for each in lab.languages.values()}
    files = {
        name: content
        for name, content in lab.reference.items()
        if ("/" not in name or name.endswith(".py") or name in settings.files)
        and name not in drivers
        and not lies_in(name, lab.suite_paths)
    }
    files = {
        name: content
        for name, content in files.items()
        if name in settings.also or not _TEST_FILE.search(name)
    }
    text = language(language_id).code_in(settings.file, lab.reference[settings.file])
    return _gather(lab, files, _Candidate(_EXACT, settings.file, language_id, text))


def stub_text(lab: Lab, language_id: str, name: str) -> str:
    return _code_in(language_id, name, lab.template.get(name, b""))


@lru_cache(maxsize=32)
def _code_in(language_id: str, name: str, content: bytes) -> str:
    return language(language_id).code_in(name, content)


def _wanted(lab: Lab) -> str:
    return " or ".join(settings.file for settings in lab.languages.values())


def _rank(lab: Lab, path: str, language_id: str) -> int | None:
    expected = posixpath.basename(lab.languages[language_id].file)
    name = unicodedata.normalize("NFC", posixpath.basename(path))
    if name == expected:
        return _EXACT
    stem, suffix = posixpath.splitext(re.sub(r"(?i)\.txt$", "", name.strip()))
    if any(suffix.lower() in language(each).endings for each in lab.languages):
        suffix = suffix.lower()
    wanted, own_suffix = posixpath.splitext(expected)
    if not suffix and fold(stem) == fold(wanted):
        return _ENDLESS
    if suffix not in (*language(language_id).endings, own_suffix or None):
        return None
    if any(fold(name) == fold(posixpath.basename(n)) for n in lab.languages[language_id].also):
        return None
    if _TEST_FILE.search(path) and not _TEST_FILE.search(expected):
        return _TEST_LIKE
    if posixpath.basename(path) in lab.support:
        return None
    folded = fold(stem.removesuffix(own_suffix))
    if fold(wanted) in (folded, fold(_COPY_NUMBER.sub("", stem))):
        return _RESPELT if folded == fold(wanted) else _NUMBERED
    return _RELATED if fold(wanted) in folded else _OTHER


def _candidates(lab: Lab, files: Files) -> Iterator[_Candidate]:
    ranked = sorted(
        (rank, path.count("/"), path, language_id)
        for path in files
        for language_id in lab.languages
        if (rank := _rank(lab, path, language_id)) is not None
    )
    for rank, _, path, language_id in ranked[:MAX_CANDIDATES]:
        try:
            text = _source_text(path, files[path], language_id)
        except _Unreadable:
            if rank < _RELATED or rank == ranked[0][0] <= _OTHER:
                raise
            continue
        if rank == _ENDLESS and re.search(language(language_id).signs, text):
            rank = _RELATED
        if rank == _TEST_LIKE and lab.signatures and _has_entry(lab, text):
            rank = _OTHER
        if rank <= _OTHER:
            yield _Candidate(rank, path, language_id, text)


def _source_text(path: str, content: bytes, language_id: str) -> str:
    try:
        text = language(language_id).code_in(path, content[:MAX_PACKED_BYTES]).rstrip("\0")
    except ValueError as error:
        raise _Unreadable(f"{path} {error}.") from None
    if len(text.encode(errors="replace")) > MAX_SOURCE_BYTES:
        raise _Unreadable(
            f"{path} is larger than {MAX_SOURCE_BYTES // 1024} kB, too large to grade."
        )
    if "\0" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise _Unreadable(f"{path} is not plain text. Save the code from a code editor.")
    return text


def _is_attempt(lab: Lab, candidate: _Candidate) -> bool:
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


def _is_prose(lab: Lab, candidate: _Candidate) -> bool:
    stub = stub_text(lab, candidate.language, lab.languages[candidate.language].file)
    return is_prose(language(candidate.language).syntax, candidate.text, stub)


def _has_entry(lab: Lab, text: str) -> bool:
    """Whether the text seems to define the lab's entry point, rather than just use it."""
    if not lab.signatures:
        return bool(re.search(r"\bmain\s*\(|__main__", text))
    name = "|".join(each.owner or each.name for each in lab.signatures)
    defined = rf"\b(?:def|class|struct|record)\s+(?:{name})\b"
    return bool(re.search(rf"{defined}|\b(?:{name})\s*\([^;(){{}}]{{0,300}}\)\s*\{{", text, re.I))


def _best(lab: Lab, attempts: list[_Candidate], beside_stub: bool) -> list[_Candidate]:
    """The files that have an equal claim to be the one meant."""
    if attempts[0].rank > _NUMBERED:
        # The names say little, so go by what the files hold.
        with_entry = [each for each in attempts if _has_entry(lab, each.text)]
        if not with_entry and beside_stub and attempts[0].rank == _OTHER:
            return []
        attempts = with_entry or attempts
    rank = attempts[0].rank
    # A numbered copy is often the later upload, so the plain name has no better claim.
    best = [each for each in attempts if each.rank <= max(rank, _NUMBERED)]
    best = list({(each.language, each.text): each for each in reversed(best)}.values())[::-1]
    best = [each for each in best if _has_entry(lab, each.text)] or best
    if len(best) > 1 and rank <= _RESPELT:
        # What lies in a folder beneath the work is a backup; folders side by side are attempts.
        top = min(best, key=lambda each: each.path.count("/"))
        folder = posixpath.dirname(top.path)
        prefix = f"{folder}/" if folder else ""
        beneath = [e for e in best if e.path.startswith(prefix) and "/" in e.path[len(prefix) :]]
        best = [each for each in best if each not in beneath or top.rank > _RESPELT]
    return best


def _without_attempt(lab: Lab, files: Files, stubs: Sequence[_Candidate]) -> Located:
    others = [
        path
        for path in sorted(files)
        if path not in {each.path for each in stubs}
        and _may_hold_work(lab, path, files[path], stubs)
    ]
    if stubs:
        # The work may lie in another file that was handed out, such as a header.
        work = _gather(lab, files, stubs[0])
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


def _may_hold_work(lab: Lab, path: str, content: bytes, stubs: Sequence[_Candidate]) -> bool:
    name = posixpath.basename(path)
    if not content.strip() or name in _OUR_PAGES or any(s.startswith(".") for s in path.split("/")):
        return False
    if stubs and (content.startswith(b"\x7fELF") or name.endswith(BUILD_PRODUCTS)):
        return False
    handed_out = [data for each, data in lab.template.items() if posixpath.basename(each) == name]
    is_note = name.lower().endswith(_PLAIN_NOTES) or "readme" in name.lower()
    if not (handed_out or _TEST_FILE.search(path) or (stubs and is_note)):
        return True
    text = decode(content[:MAX_SOURCE_BYTES])
    return _has_entry(lab, text) and all(text.split() != decode(d).split() for d in handed_out)


def _gather(lab: Lab, files: Files, main: _Candidate) -> Work:
    """The main file under its proper name, the code that it uses, and then the other files."""
    paths = _placed_also(lab, files, main)
    also = [
        Source(name, _source_text(name, files[path] if path else lab.template[name], main.language))
        for name, path in paths.items()
    ]
    files = {path: data for path, data in files.items() if path not in paths.values()}
    expected = lab.languages[main.language].file
    home = posixpath.dirname(main.path)
    if main.path == expected or main.path.endswith(f"/{expected}"):
        home = main.path[: -len(expected)].rstrip("/")
    copies = [p for p in files if _rank(lab, p, main.language) in (_EXACT, _RESPELT, _NUMBERED)]
    # A folder beside this one with a main file of its own is another attempt.
    rivals = tuple(
        folder
        for folder in (f"{posixpath.dirname(path)}/" for path in copies if "/" in path)
        if not (f"{home}/".startswith(folder) or folder.startswith(f"{home}/") or not home)
    )
    own = {
        path: content
        for path, content in files.items()
        if path != main.path and path not in copies and not path.startswith(rivals)
    }
    named = nearby.by_near_name(own, home)
    first = Source(expected, main.text)
    texts = list(_nearby_code(lab, {name: own[path] for name, path in named.items()}, expected))
    toolchain, texts = language(main.language).toolchain, [t for t in texts if t.name not in paths]
    used = (
        each for start in (first, *also) for each in toolchain.companions(start, [*also, *texts])
    )
    sources = tuple(dict.fromkeys([first, *also, *used]))
    if sum(len(source.text) for source in sources) > MAX_PROGRAM_BYTES:
        raise _Unreadable(f"The program is larger than {MAX_PROGRAM_BYTES // 1024} kB in all.")
    folder = nearby.Folder([*(source.name for source in sources), *lab.support])
    code = "\n".join(source.text for source in sources).casefold()

    def need(name: str) -> tuple[bool, bool, int]:
        is_code = name.endswith(language(main.language).endings)
        return posixpath.basename(name).casefold() not in code, not is_code, len(own[named[name]])

    ordered = sorted(named, key=need)
    wanted = [name for name in ordered if not need(name)[0]]
    left_out = [named[name] for name in wanted if not folder.add(name, own[named[name]])]
    known = {name: own[path] for name, path in named.items()} | dict(lab.support)
    placed = {posixpath.join(home, name): content for name, content in lab.support.items()}
    for name, content in nearby.other_names(own | placed, home, known, sources):
        if name not in known:
            folder.add(name, content)
    rest = ordered[len(wanted) :]
    left_out += [named[name] for name in rest if not folder.add(name, own[named[name]])]
    return Work(main.language, sources, folder.data | dict(lab.support), tuple(left_out))


def _placed_also(lab: Lab, files: Files, main: _Candidate) -> dict[str, str]:
    """Where each file of `also` was handed in, if anywhere. The stub stands in for the rest."""

    def distance(name: str, path: str) -> tuple[bool, int, int]:
        shared = posixpath.commonprefix([path, main.path]).count("/")
        return not f"/{path}".endswith(f"/{name}"), -shared, path.count("/")

    placed = {}
    for name in lab.languages[main.language].also:
        base = posixpath.basename(name).casefold()
        paths = [p for p in files if posixpath.basename(p).casefold() == base and p != main.path]
        if paths or name in lab.template:
            placed[name] = min(paths, key=partial(distance, name), default="")
    return placed


def _nearby_code(lab: Lab, files: Files, main: str) -> Iterator[Source]:
    """The text files that may be part of the program. A copy of a support file never is."""
    support = {posixpath.basename(name) for name in lab.support}
    names = [
        name
        for name in files
        if posixpath.basename(name) not in support
        and not any(
            name.startswith(f"{t}/") or t.startswith(f"{name}/") for t in (main, *lab.support)
        )
        and len(files[name]) <= MAX_SOURCE_BYTES
        and nearby.can_be_written(name)
    ]
    names.sort(key=lambda name: language_of(name, headers=True) is None)
    for name in names[:MAX_NEARBY_CODE]:
        if name != main and "\0" not in (text := decode(files[name])):
            yield Source(name, text)


def _notes(main: _Candidate, attempts: Sequence[_Candidate], work: Work) -> Iterator[str]:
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
        and each.rank < _OTHER
        and posixpath.basename(each.path) not in used
    ]
    if passed_over:
        yield f"Not graded: {', '.join(passed_over[:6])}."
