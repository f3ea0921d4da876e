"""This finds the lab's program among a student's files, and gathers the files that go with it.

An editor starts a program in its own folder or in the project's, and Windows and macOS ignore
letter case. We can't tell which it was, so a file may lie under several names.
"""

from __future__ import annotations

import contextlib
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from grader.analysis.attempt import has_code, is_commented_out, same_code
from grader.analysis.style.comments import is_prose
from grader.core.model import Files, Source
from grader.core.text import decode, fold
from grader.kit.lab import Lab
from grader.kit.schema import lies_in
from grader.languages import language, language_of
from grader.languages.base import Work
from grader.languages.suites.runners import runner_of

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
    """Say whether the text seems to define the lab's entry point, rather than just use it."""
    if not lab.signatures:
        return bool(re.search(r"\bmain\s*\(|__main__", text))
    name = "|".join(each.owner or each.name for each in lab.signatures)
    defined = rf"\b(?:def|class|struct|record)\s+(?:{name})\b"
    return bool(re.search(rf"{defined}|\b(?:{name})\s*\([^;(){{}}]{{0,300}}\)\s*\{{", text, re.I))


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
    """Find the program. Where two files could be meant, or none can be read, ask for review."""
    files, ignored = _without_staff_files(lab, files) if lab.settings.suites else (files, [])
    found = _locate(lab, files)
    stand_in = {} if found.work else _stub_for_main(lab, files)
    if stand_in and (retried := _locate(lab, {**files, **stand_in})).attempted:
        found = retried
    if not (found.work and found.attempted):
        return found
    if renamed := _misnamed(lab, files, found.work):
        files = _under_their_names(files, renamed, found.work)
        found = _locate(lab, files)
        told = [f"{path} was graded as {name}." for name, path in renamed.items()]
        found = replace(found, notes=(*found.notes, *told))
    if found.work is None:
        return found
    names = {posixpath.basename(path).casefold() for path in files}
    also = (*stand_in, *lab.languages[found.work.language].also)
    lacking = tuple(
        n for n in also if n in lab.template and posixpath.basename(n).casefold() not in names
    )
    notes = [f"There is no {name}, so the one that was handed out was used." for name in lacking]
    if lacking and (spare := _spare_code(lab, files, found.work)):
        notes.append(f"Not graded as {' or '.join(lacking)}: {', '.join(list(spare)[:6])}.")
    if ignored:
        notes.append(
            f"The course's own files count, so not your changes to: {', '.join(ignored[:6])}."
        )
    given = {posixpath.basename(name) for name in lab.support if language_of(name, headers=True)}
    replaced = tuple(path for path in ignored if posixpath.basename(path) in given)
    return replace(found, notes=(*found.notes, *notes), lacking=lacking, replaced=replaced)


def _spare_code(lab: Lab, files: Files, work: Work) -> dict[str, str]:
    """Give the code, by path, whose file has none of the names that the lab asks for or gives."""
    given = {posixpath.basename(name) for name in lab.template}
    spare = {}
    for path in sorted(files)[:MAX_NEARBY_CODE]:
        is_header = path.endswith(language(work.language).header_endings)
        is_code = is_header or rank_of(lab, path, work.language) in (RELATED, OTHER)
        if is_code and posixpath.basename(path) not in given:
            with contextlib.suppress(Unreadable):
                spare[path] = source_text(path, files[path], work.language)
    return {path: text for path, text in spare.items() if text != work.main.text}


def _misnamed(lab: Lab, files: Files, work: Work) -> dict[str, str]:
    """For each file of `also` that was not handed in, find the one file that is meant for it."""
    names = {posixpath.basename(path).casefold() for path in files}
    also = lab.languages[work.language].also
    lacking = [name for name in also if posixpath.basename(name).casefold() not in names]
    spare = _spare_code(lab, files, work) if lacking else {}
    found = {}
    for name in lacking:
        paths = [path for path in spare if _stands_for(lab, work, name, path, spare[path])]
        if len(paths) == 1:
            found[name] = paths[0]
    claimed = list(found.values())
    return {name: path for name, path in found.items() if claimed.count(path) == 1}


def _stands_for(lab: Lab, work: Work, name: str, path: str, text: str) -> bool:
    """Tell whether a file is `name` respelt or numbered, or defines all that its stub does."""
    from grader.languages.slips.spelling import nearness
    from grader.languages.suites.evidence import names_defined

    headers = language(work.language).header_endings
    if name.endswith(headers) != path.endswith(headers) or not language_of(name, headers=True):
        return False
    stem = posixpath.splitext(posixpath.basename(path).removesuffix(".txt"))[0]
    own_stem = posixpath.splitext(posixpath.basename(name))[0]
    if fold(_COPY_NUMBER.sub("", stem)) == fold(own_stem):
        return True
    wanted = names_defined(work.language, [stub_text(lab, work.language, name)])
    defined = names_defined(work.language, [text])
    if nearness(stem, own_stem):  # then a syntax error need not hide its definitions
        defined = frozenset(re.findall(r"\w+", text))
    return bool(wanted) and wanted <= defined


def _under_their_names(files: Files, renamed: dict[str, str], work: Work) -> Files:
    """Give the files with these renamed. One that the code imports by its old name keeps it too."""
    named = dict(files)
    for name, path in renamed.items():
        named[posixpath.join(posixpath.dirname(path), posixpath.basename(name))] = files[path]
        stem, ending = posixpath.splitext(posixpath.basename(path))
        use = rf"(?:import|from) +{re.escape(stem)}\b|{re.escape(stem + ending)}[\">]"
        if not any(re.search(use, source.text) for source in work.sources):
            del named[path]
    return named


def _without_staff_files(lab: Lab, files: Files) -> tuple[Files, list[str]]:
    """Give the work without copies of the course's files, and the names of the changed ones."""
    programs = tuple(f"/{name}" for each in lab.languages.values() for name in each.files)
    staff = {**lab.shared, **lab.template, **lab.reference}
    paths = tuple(f"/{name}" for name in staff if lies_in(name, lab.suite_paths))
    suites = lab.settings.suites.items()
    tests = [
        name for _, each in suites for name in staff if lies_in(name, (*each.tests, *each.subject))
    ]
    headers = [name for name in paths if _is_found_by_name(name)]
    names = {posixpath.basename(name) for name in (*tests, *headers)}
    names -= {"__init__.py", *map(posixpath.basename, programs)}
    runners = [runner_of(lab, name) for name, each in suites if not each.subject]
    ignored = [
        path
        for path in files
        if not f"/{path}".endswith(programs)
        and (
            f"/{path}".endswith(paths)
            or posixpath.basename(path) in names
            or any(each.ignores(path) for each in runners)
        )
    ]
    kept = {path: data for path, data in files.items() if path not in ignored}
    given = {posixpath.basename(name) for name in lab.support}
    replaced = [
        p for p in kept if posixpath.basename(p) in given and not f"/{p}".endswith(programs)
    ]
    originals = {content.translate(None, b" \t\r\n") for content in lab.template.values()}
    changed = [
        p for p in (*ignored, *replaced) if files[p].translate(None, b" \t\r\n") not in originals
    ]
    return kept, changed


def _is_found_by_name(name: str) -> bool:
    """Say whether a file's folder does not matter.

    A header or a class is taken from whichever folder has one.
    """
    found = language_of(name, headers=True)
    return bool(found and (found.file_names_class or name.endswith(found.header_endings)))


def _stub_for_main(lab: Lab, files: Files) -> Files:
    """Give the main file's stub, if only files of `also` were handed in."""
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
    """Give the files that have an equal claim to be the one meant."""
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
    stub = stub_text(lab, work.language, work.main.name)
    if is_commented_out(stubs[0].text, stub):
        review = (
            f"The code in {stubs[0].path} is all commented out, so none of it can run. Take the "
            "comment signs off the code that should count."
        )
        return Located(work, review=review)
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
        more = f" and {len(work.left_out) - 6:,} more" if len(work.left_out) > 6 else ""
        yield (
            f"Left out: {', '.join(work.left_out[:6])}{more}. Beside the code there is room for "
            f"{MAX_FILES} plainly named files and {MAX_DATA_BYTES // 2**20} MB."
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


MAX_PROGRAM_BYTES = 1024 * 1024
MAX_NEARBY_CODE = 400


def reference_work(lab: Lab, language_id: str) -> Work | None:
    """Give the staff's solution in one language, if there is one."""
    settings = lab.languages[language_id]
    if settings.file not in lab.reference:
        return None
    drivers = {each.driver for each in lab.languages.values()}
    files = {
        name: content
        for name, content in lab.reference.items()
        if ("/" not in name or name.endswith(".py") or name in settings.files)
        and name not in drivers
        and (name in settings.files or not lies_in(name, lab.suite_paths))
    }
    files = {
        name: content
        for name, content in files.items()
        if name in settings.also or not TEST_FILE.search(name)
    }
    text = language(language_id).code_in(settings.file, lab.reference[settings.file])
    return gather(lab, files, Candidate(EXACT, settings.file, language_id, text))


def gather(lab: Lab, files: Files, main: Candidate) -> Work:
    """Gather the main file under its proper name, the code that it uses, and the other files."""
    paths = _placed_also(lab, files, main)
    also = [
        Source(name, source_text(name, files[path] if path else lab.template[name], main.language))
        for name, path in paths.items()
    ]
    files = {path: data for path, data in files.items() if path not in paths.values()}
    expected = lab.languages[main.language].file
    home = posixpath.dirname(main.path)
    if main.path == expected or main.path.endswith(f"/{expected}"):
        home = main.path[: -len(expected)].rstrip("/")
    copies = [p for p in files if rank_of(lab, p, main.language) in (EXACT, RESPELT, NUMBERED)]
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
    named = by_near_name(own, home)
    first = Source(expected, main.text)
    texts = list(_nearby_code(lab, {name: own[path] for name, path in named.items()}, expected))
    toolchain, texts = language(main.language).toolchain, [t for t in texts if t.name not in paths]
    used = (
        each for start in (first, *also) for each in toolchain.companions(start, [*also, *texts])
    )
    sources = tuple(dict.fromkeys([first, *also, *used]))
    if sum(len(source.text) for source in sources) > MAX_PROGRAM_BYTES:
        raise Unreadable(f"The program is larger than {MAX_PROGRAM_BYTES // 1024} kB in all.")
    folder = Folder([*(source.name for source in sources), *lab.support])
    code = "\n".join(source.text for source in sources).casefold()

    def need(name: str) -> tuple[bool, bool, int]:
        is_code = name.endswith(language(main.language).endings)
        return posixpath.basename(name).casefold() not in code, not is_code, len(own[named[name]])

    ordered = sorted(named, key=need)
    wanted = [name for name in ordered if not need(name)[0]]
    left_out = [named[name] for name in wanted if not folder.add(name, own[named[name]])]
    known = {name: own[path] for name, path in named.items()} | dict(lab.support)
    placed = {posixpath.join(home, name): content for name, content in lab.support.items()}
    for name, content in other_names(own | placed, home, known, sources):
        if name not in known:
            folder.add(name, content)
    rest = ordered[len(wanted) :]
    left_out += [named[name] for name in rest if not folder.add(name, own[named[name]])]
    return Work(main.language, sources, folder.data | dict(lab.support), tuple(left_out))


def _placed_also(lab: Lab, files: Files, main: Candidate) -> dict[str, str]:
    """Say where each file of `also` was handed in, if anywhere. The stub stands in for the rest."""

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
    """Give the text files that may be part of the program. A copy of a support file never is."""
    support = {posixpath.basename(name) for name in lab.support}
    names = [
        name
        for name in files
        if posixpath.basename(name) not in support
        and not any(
            name.startswith(f"{t}/") or t.startswith(f"{name}/") for t in (main, *lab.support)
        )
        and len(files[name]) <= MAX_SOURCE_BYTES
        and can_be_written(name)
    ]
    names.sort(key=lambda name: language_of(name, headers=True) is None)
    for name in names[:MAX_NEARBY_CODE]:
        if name != main and "\0" not in (text := decode(files[name])):
            yield Source(name, text)


MAX_DATA_BYTES = 8 * 2**20
MAX_FILES = 200
_MOST_UP = 6
_LOOKS_UP = re.compile(r"""["'/\\]\.\.["'/\\]|__file__|pardir|getParent""")
_QUOTED = re.compile(r"""["']([^"'\n]{1,200}\.\w{1,8})["']""")


def by_near_name(paths: Iterable[str], home: str) -> dict[str, str]:
    """Give each path under its name from `home`, or from the nearest folder above that holds it."""
    named: dict[str, str] = {}
    ordered = sorted(paths, key=lambda path: (path.count("/"), path))
    for prefix in _folders_from(home):
        for path in ordered:
            if path.startswith(prefix):
                named.setdefault(path[len(prefix) :], path)
        ordered = [path for path in ordered if not path.startswith(prefix)]
    return named


class Folder:
    """This is what a program's folder will hold, filled in order of need until there is no more
    room.
    """

    def __init__(self, taken: Iterable[str]) -> None:
        self.data: dict[str, bytes] = {}
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._size = 0
        for name in taken:
            self._take(name)

    def add(self, name: str, content: bytes) -> bool:
        """Add a file.

        Give False if it is left out, other than for a file that has its name already.
        """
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
    """Give the names by which the code reaches `files` and what is `known` to be in its folder."""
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
    """Give `home`, and each folder above it, as prefixes of paths."""
    return [f"{folder}/" for folder in (home, *reversed(_parents(home))) if folder] + [""]


def _parents(name: str) -> list[str]:
    return [name[:end] for end, letter in enumerate(name) if letter == "/"]
