"""Reading an assignment as a course keeps it: which files are the solution, and which the stub."""

from __future__ import annotations

import json
import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.text import decode
from grader.kit.load import MAX_LAB_BYTES, MAX_LAB_FILES
from grader.languages import language_of

_NOT_SOURCE = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|target|build|out/production|gradle|grades|cmake-build[^/]*|[^/]*\.egg-info)/"
    r"|\.(?:pyc|class|o|exe)$|~$|(?:^|/)(?:gradlew|mvnw)[^/]*$"
)
_SOLUTION = re.compile(r"(?i)(?:sample[_-]?)?solutions?|soln?|reference|answers?|example")
_STUB = re.compile(
    r"(?i)(?:starter|skeleton|stub|template|framework|handout)(?:[_-]?(?:code|files))?s?"
)
_SOLVED_TWIN = re.compile(r"(?i)[_.-]?(?:solutions?|soln?|answers?|reference)(?=\.\w+$)")
_STUB_TWIN = re.compile(r"(?i)[_.-]?(?:starter|skeleton|stub|template)(?=\.\w+$)")
_TEST_NAME = re.compile(r"(?:^|[/_])(?:conf)?[Tt]ests?(?:[/_.]|(?=[A-Z]))|[a-z]Tests?\.")
_EXERCISM = ".meta/config.json"


@dataclass
class CourseFolder:
    files: dict[str, bytes]  # with the solution in the place where the tests look for it
    programs: list[str] = field(default_factory=list)  # the solution's, where the layout tells
    stub: dict[str, bytes] = field(default_factory=dict)
    readme: bytes = b""
    notes: list[str] = field(default_factory=list)


def read_course_folder(folder: Path, solution: Path | None, stub: Path | None) -> CourseFolder:
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}. Name one with a solution and its tests.")
    found = CourseFolder(_read(folder))
    found.readme = _take_readme(found.files)
    if (folder / _EXERCISM).is_file() and not solution:
        _take_exercism(folder, found)
    given = _take(folder, found, stub, _STUB) or _take_twins(found, _STUB_TWIN, "stub")
    solved = _take(folder, found, solution, _SOLUTION)
    if solved := solved or _take_twins(found, _SOLVED_TWIN, "solution"):
        _put_in_place(found, solved)
        _leave_out_other_solutions(found)
    found.readme = _take_readme(given) or found.readme
    found.stub |= given
    # The stub's folder may have the only copy of some data, or of the public tests.
    names = set(map(posixpath.basename, found.files))
    for name, data in given.items():
        if posixpath.basename(name) not in names and (len(given) > 1 or not _is_code(name)):
            found.files[name] = data
    # What the solution has just as it was handed out is no part of the students' work.
    changed = [name for name in found.programs if given.get(name) != found.files[name]]
    found.programs = changed or found.programs
    return found


def _take_readme(files: dict[str, bytes]) -> bytes:
    return files.pop(next((name for name in files if name.lower() == "readme.md"), ""), b"")


def _is_code(name: str) -> bool:
    return language_of(name, headers=True) is not None


def _take_twins(found: CourseFolder, ending: re.Pattern[str], role: str) -> dict[str, bytes]:
    """Such as `lab_solution.py` beside `lab.py`. It stays too if the tests compare with it."""
    taken = {}
    for name in [each for each in found.files if _is_code(each) and not _TEST_NAME.search(each)]:
        plain = ending.sub("", name)
        kind = language_of(name)
        if plain != name and plain in found.files and not (kind and kind.file_names_class):
            stem = re.escape(Path(name).stem.encode())
            others = (data for n, data in found.files.items() if _TEST_NAME.search(n))
            is_used = any(re.search(rb"\b%s\b" % stem, data) for data in others)
            taken[plain] = found.files[name] if is_used else found.files.pop(name)
            found.notes.append(f"Took {name} for the {role} of {plain}.")
    return taken


def _read(path: Path) -> dict[str, bytes]:
    if path.is_file():
        return {path.name: path.read_bytes()}
    files: dict[str, bytes] = {}
    size = 0
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(
            n for n in folders if n[0] != "." and not Path(parent, n, "pyvenv.cfg").exists()
        )
        for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            name = file.relative_to(path).as_posix()
            if file.is_file() and not _NOT_SOURCE.search(name):
                size += file.stat().st_size
                if len(files) >= MAX_LAB_FILES or size > MAX_LAB_BYTES:
                    raise UsageError(
                        f"{path} holds more than {MAX_LAB_FILES:,} files or "
                        f"{MAX_LAB_BYTES // 2**20} "
                        "MB. Name the folder of one assignment."
                    )
                files[name] = file.read_bytes()
    return {name: data for name, data in files.items() if not data.startswith(b"\x7fELF")}


def _take(
    folder: Path, found: CourseFolder, given: Path | None, usual: re.Pattern[str]
) -> dict[str, bytes]:
    """The files of the solution or the stub, which are taken out of the rest."""
    if given is None:
        tops = {name.partition("/")[0] for name in found.files if language_of(name, headers=True)}
        named = [
            t
            for t in sorted(tops)
            if usual.fullmatch(t if usual is _SOLUTION else t.partition(".")[0])
        ]
        code = b" ".join(data for name, data in found.files.items() if language_of(name))
        # A module that the tests import under this very name is no folder of solutions.
        named = [
            t
            for t in named
            if not re.search(rb"(?:import|from) %s\b" % t.partition(".")[0].encode(), code)
        ]
        if not named:
            return {}
        given = folder / named[0]
    if not given.exists():
        raise UsageError(f"There is no {given}.")
    taken = _read(given)
    if given.resolve().is_relative_to(folder.resolve()):
        inside = given.resolve().relative_to(folder.resolve()).as_posix()
        namesakes = [n for n in found.files if posixpath.basename(n) == given.name]
        if namesakes == [inside] and not usual.fullmatch(inside.partition("/")[0]):
            taken = {inside: taken[given.name]}  # it lies where the tests look
        found.files = {
            n: data for n, data in found.files.items() if not f"{n}/".startswith(f"{inside}/")
        }
    found.notes.append(f"Took {given} for the {'solution' if usual is _SOLUTION else 'stub'}.")
    return taken


def _put_in_place(found: CourseFolder, solution: dict[str, bytes]) -> None:
    """A file of the same name that lies where the tests look is the course's stub."""
    in_place: dict[str, bytes] = {}
    for name, data in solution.items():
        twins = [
            n
            for n in found.files
            if n == name or re.fullmatch(rf"src/(?:.*/)?{re.escape(name)}", n)
        ]
        place = twins[0] if twins else name
        if language_of(name, headers=True) and not _TEST_NAME.search(name):
            found.programs.append(place)
            in_place |= {place: found.files[place]} if twins else {}
        found.files[place] = data
    if any(data != found.files[name] for name, data in in_place.items()):
        found.stub |= in_place


def _leave_out_other_solutions(found: CourseFolder) -> None:
    others = {
        name.removesuffix(program)
        for name in found.files
        for program in found.programs
        if name.endswith(f"/{program}") and name not in found.programs
    }
    if others:
        found.files = {
            n: data for n, data in found.files.items() if not n.startswith(tuple(others))
        }
        found.notes.append(
            f"Left out, as other versions of the solution: {', '.join(sorted(others))}."
        )


def _take_exercism(folder: Path, found: CourseFolder) -> None:
    """An Exercism track keeps the stub in place, and names its example in .meta/config.json."""
    try:
        named = json.loads(decode((folder / _EXERCISM).read_bytes()))["files"]
        stubs, examples = list(named["solution"]), list(named.get("example") or named["exemplar"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UsageError(
            f"{folder / _EXERCISM} does not list `files`. Mend it, or add --solution."
        ) from None
    home = posixpath.dirname(stubs[0]) if stubs else ""
    beside = {
        p
        for each in examples
        for p in (folder / each).parent.glob(f"*{Path(each).suffix}")
        if "reference" in each
    }
    solution = {}
    for path in sorted({*(folder / each for each in examples), *beside}):
        fitting = [n for n in stubs if posixpath.basename(n) == path.name]
        if path.stem in ("example", "exemplar"):
            fitting = [n for n in stubs if n.endswith(path.suffix)]
        if path.is_file():
            solution[fitting[0] if fitting else posixpath.join(home, path.name)] = path.read_bytes()
    _put_in_place(found, solution)
    found.programs = list(dict.fromkeys([*(n for n in stubs if n in found.files), *found.programs]))
    if solution:
        found.stub |= {n: found.files[n] for n in found.programs if n not in solution}
        found.notes.append(f"Took the solution and the stub that {_EXERCISM} names.")
    texts = [
        folder / ".docs" / f"{name}.md"
        for name in ("introduction", "instructions", "instructions.append")
    ]
    found.readme = found.readme or b"\n".join(each.read_bytes() for each in texts if each.is_file())
