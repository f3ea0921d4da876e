"""This settles which files students write: from the instructor's word, or from evidence."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path

from grader.authoring.importing.folder import CourseFolder, starter_of
from grader.authoring.importing.request import Request, WhichFiles
from grader.authoring.solutions import has_marks
from grader.core.errors import UsageError
from grader.core.text import decode
from grader.kit.load import suggest
from grader.languages import all_languages, language, language_of
from grader.languages.suites.importing import IN_TESTS_FOLDER

_ANY_LANGUAGE = "other"
_FROM_SUBMISSION = re.compile(r"/autograder/submission/([\w./-]+\.\w+)")


def student_files(found: CourseFolder, request: Request) -> list[str]:
    """List them with the main one first. Raises WhichFiles."""
    if request.student_files:
        named = [name for given in request.student_files for name in _named(found, given)]
        return _in_order(found, list(dict.fromkeys(named)), is_given=True)
    candidates = _candidates(found, request)
    evident = _stated(found, request) or _solved(found, candidates)
    if not evident and len(candidates) == 1:
        evident = candidates
    if not evident:
        others = [name for name in found.files if not IN_TESTS_FOLDER.search(name)]
        raise WhichFiles(request, candidates or others)
    return _in_order(found, evident, is_given=False)


def language_of_files(names: list[str], found: CourseFolder, request: Request) -> str:
    """Give the language of the students' files.

    A header alone is in the language of the course's other files.
    """
    if request.languages:
        return request.languages[0]
    languages = [each.id for name in names if (each := language_of(name))]
    if not languages and (kind := language_of(names[0], headers=True)):
        beside = (each for name in found.files if (each := language_of(name)))
        languages = [each.id for each in beside if Path(names[0]).suffix in each.header_endings]
        languages = languages or [kind.id]
    return languages[0] if languages else _ANY_LANGUAGE


def _named(found: CourseFolder, given: str) -> list[str]:
    """Take a path from the folder or from here, a pattern, a folder, or a name alone."""
    spellings = [posixpath.normpath(given.replace("\\", "/"))]
    if Path(given).resolve().is_relative_to(found.path.resolve()):
        spellings.append(Path(given).resolve().relative_to(found.path.resolve()).as_posix())
    places = {name: name for name in found.files} | found.moved
    places = {old: new for old, new in places.items() if new in found.files}
    for spelt in spellings:
        if spelt in places:
            return [places[spelt]]
        inside = [new for old, new in places.items() if old.startswith(f"{spelt}/")]
        fitting = [name for name in inside if language_of(name, headers=True)]
        fitting += [new for old, new in places.items() if fnmatchcase(old, spelt)]
        if fitting:
            return sorted(set(fitting))
    namesakes = [name for name in found.files if name.endswith(f"/{spellings[0]}")]
    if len(namesakes) == 1:
        return namesakes
    advice = suggest(spellings[0], namesakes or list(found.files))
    raise UsageError(f"--student-files: {found.path} has no one file {given}. {advice}")


def _candidates(found: CourseFolder, request: Request) -> list[str]:
    names = []
    for each in map(language, request.languages or all_languages()):
        own = [name for name in found.files if language_of(name, headers=True) == each]
        if own:
            names += each.import_support.candidates(found.files, own)
    return list(dict.fromkeys(names))


def _stated(found: CourseFolder, request: Request) -> list[str]:
    """List the students' files that the course names.

    The course's own settings may name them, as Gradescope's script does by copying them.
    """
    for each in map(language, request.languages or all_languages()):
        is_used = any(language_of(name) == each for name in found.files)
        if is_used and (stated := each.import_support.stated_files(found.files)):
            return stated
    copied = _FROM_SUBMISSION.findall(decode(found.files.get("run_autograder", b"")))
    return [name for name in dict.fromkeys(copied) if name in found.files]


def _solved(found: CourseFolder, candidates: list[str]) -> list[str]:
    """List the files that the solution differs in.

    A file is the students' if its starter differs, or if its solution is set apart or marked.
    """

    def differs(name: str) -> bool:
        stub = starter_of(found, name)
        return stub is not None and stub.split() != found.files[name].split()

    def is_given(name: str) -> bool:
        return starter_of(found, name) is not None and not differs(name)

    headers = [n for n in found.files if language_of(n, headers=True) and not language_of(n)]
    changed = [name for name in (*candidates, *headers) if differs(name)]
    apart = [name for name in found.solved if not is_given(name)]
    if not any(map(differs, apart)):  # the folder may be a whole project, with given code in it
        apart = apart if len({*apart} & {*candidates}) == 1 else []
        apart = [name for name in apart if name in candidates]
    marked = [name for name in (*candidates, *headers) if _is_marked(name, found.files[name])]
    return list(dict.fromkeys([*apart, *changed, *marked]))


def _is_marked(name: str, content: bytes) -> bool:
    written_in = language_of(name, headers=True)
    return bool(written_in and has_marks(written_in.code_in(name, content)))


def _in_order(found: CourseFolder, names: list[str], *, is_given: bool) -> list[str]:
    """Put the main file first.

    The main file is code that stands alone, and that the course's files mention most.
    """
    course = " ".join(
        decode(content[:200_000])
        for name, content in found.files.items()
        if name not in names and language_of(name) and not is_given
    )

    def rank(name: str) -> tuple[bool, bool, int]:
        mentions = len(re.findall(rf"\b{re.escape(Path(name).stem)}\b", course))
        return not language_of(name), name.endswith("__init__.py"), -mentions

    return sorted(names, key=rank)
