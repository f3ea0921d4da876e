"""This reads an assignment as a course keeps it, and puts its solution where the tests look."""

from __future__ import annotations

import json
import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from grader.authoring.diagnostics import listed
from grader.core.errors import UsageError
from grader.core.model import Files
from grader.core.text import decode
from grader.kit.load import MAX_LAB_BYTES, MAX_LAB_FILES
from grader.languages import language_of

_MADE_BY_TOOLS = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|target|build|out/production|grades|cmake-build[^/]*"
    r"|[^/]*\.egg-info|[^/]*\.dSYM)/|\.(?:pyc|exe|gch)$|~$"
)
_PROGRAM_STARTS = (b"\xcf\xfa\xed\xfe", b"\x7fELF")
_SOLUTION = re.compile(r"(?i)(?:sample[_-]?)?solutions?|soln?|reference|answers?|example")
_STUB = re.compile(
    r"(?i)(?:starter|skeleton|stub|template|framework|handout)(?:[_-]?(?:code|files))?s?"
)
_SOLVED_TWIN = re.compile(
    r"(?i)(?:[_.-]?(?:solutions?|soln?|answers?|reference)|[_-](?:ans|key|solved))(?=\.\w+$)"
)
_STUB_TWIN = re.compile(r"(?i)[_.-]?(?:starter|skeleton|stub|template)(?=\.\w+$)")
_TEST_NAME = re.compile(r"(?:^|[/_])(?:conf)?[Tt]ests?(?:[/_.]|(?=[A-Z]))|[a-z]Tests?\.")
_RECIPE = re.compile(r"(?i)(?:makefile|cmakelists\.txt|\.mk|\.sh)$")
_EXERCISM = ".meta/config.json"


@dataclass
class CourseFolder:
    path: Path
    files: dict[str, bytes] = field(default_factory=dict)  # the solution's among them
    solved: list[str] = field(default_factory=list)  # the solution's, where the layout tells
    starter: dict[str, bytes] = field(default_factory=dict)
    moved: dict[str, str] = field(default_factory=dict)  # to where the tests look
    left_out: list[str] = field(default_factory=list)  # as built from the other files
    readme: bytes = b""
    notes: list[str] = field(default_factory=list)


def read_course_folder(
    folder: Path, solution: Path | None, stub: Path | None, command: str = ""
) -> CourseFolder:
    """Read an assignment's folder.

    A folder that the course's `command` names is left where it is.
    """
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}. Name one with a solution and its tests.")
    found = CourseFolder(folder)
    found.files = _read(folder, found.left_out, command)
    found.readme = _take_readme(found.files)
    found.files |= _placeholders(found, command)
    if (folder / _EXERCISM).is_file() and not solution:
        _take_exercism(folder, found)
    named = set(re.split(r"[^\w.-]+", command))
    given = _take(found, stub, _STUB, named) or _take_twins(found, _STUB_TWIN, "stub")
    solved = _take(found, solution, _SOLUTION, named)
    if solved := solved or _take_twins(found, _SOLVED_TWIN, "solution"):
        _put_in_place(found, solved)
    found.readme = _take_readme(given) or found.readme
    found.starter |= given
    # The stub's folder may have the only copy of some data, or of the public tests.
    names = set(map(posixpath.basename, found.files))
    has_code = any(_is_code(name) and not _TEST_NAME.search(name) for name in found.files)
    for name, data in given.items():
        is_renamed_stub = len(given) == 1 and _is_code(name) and has_code
        if posixpath.basename(name) not in names and not is_renamed_stub:
            found.files[name] = data
    programs = [
        n for n, data in found.files.items() if data.startswith(b"\x7fELF") and "." not in n
    ]
    if programs:
        found.notes.append(
            f"Kept, as the tests start them: {listed(programs)}. Students' code can start them too."
        )
    if found.left_out:
        found.notes.append(f"Left out, as made by a build: {listed(found.left_out)}.")
    return found


def _placeholders(found: CourseFolder, command: str) -> dict[str, bytes]:
    """Give a file for each empty folder that is named.

    A kit holds only files, and a build or a test may write into a folder that is empty.
    """
    texts = [command.encode(), *(each for each in found.files.values() if len(each) < 2**17)]
    placeholders = {}
    for folder in (*found.path.glob("[!._]*"), *found.path.glob("[!._]*/[!._]*")):
        name = folder.relative_to(found.path).as_posix()
        if not folder.is_dir() or any(each.startswith(f"{name}/") for each in found.files):
            continue
        word = re.compile(rb"\b%s\b" % re.escape(os.fsencode(folder.name)))
        is_inside_left_out = "/" in name and _MADE_BY_TOOLS.search(f"{posixpath.dirname(name)}/")
        if not is_inside_left_out and any(map(word.search, texts)):
            placeholders[f"{name}/KEEP"] = b""
    return placeholders


def starter_of(found: CourseFolder, name: str) -> bytes | None:
    """Give the course's own stub of a file, wherever in its starter that lies."""
    by_name = {posixpath.basename(each): data for each, data in found.starter.items()}
    if name not in found.starter and posixpath.basename(name) not in by_name:
        stubs = [n for n in found.starter if _is_code(n) and n not in found.files]
        return found.starter[stubs[0]] if len(found.starter) == len(stubs) == 1 else None
    return found.starter.get(name, by_name.get(posixpath.basename(name)))


def _take_readme(files: dict[str, bytes]) -> bytes:
    return files.pop(next((name for name in files if name.lower() == "readme.md"), ""), b"")


def _is_code(name: str) -> bool:
    return language_of(name, headers=True) is not None


def _take_twins(found: CourseFolder, ending: re.Pattern[str], role: str) -> dict[str, bytes]:
    """Take twins such as `lab_solution.py` beside `lab.py`.

    One stays if the tests compare with it.
    """
    taken = {}
    for name in [each for each in found.files if _is_code(each) and not _TEST_NAME.search(each)]:
        plain = ending.sub("", name)
        kind = language_of(name)
        if plain != name and plain in found.files and not (kind and kind.file_names_class):
            stem = re.escape(Path(name).stem.encode())
            others = (data for n, data in found.files.items() if _TEST_NAME.search(n))
            is_used = any(re.search(rb"\b%s\b" % stem, data) for data in others)
            taken[plain] = found.files[name] if is_used else found.files.pop(name)
            found.moved[name] = plain
            found.notes.append(f"Took {name} for the {role} of {plain}.")
    return taken


def _read(path: Path, left_out: list[str], command: str = "") -> dict[str, bytes]:
    """Read a folder's files. A kit holds no file whose name begins with a dot."""
    if path.is_file():
        return {path.name: path.read_bytes()}
    files: dict[str, bytes] = {}
    size = 0
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "."
            and name != "node_modules"
            and not Path(parent, name, "pyvenv.cfg").exists()
        )
        for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            name = file.relative_to(path).as_posix()
            if _MADE_BY_TOOLS.search(name):
                left_out += [] if "__pycache__" in name else [name]
            elif file.is_file():
                size += file.stat().st_size
                if len(files) >= MAX_LAB_FILES or size > MAX_LAB_BYTES:
                    raise UsageError(
                        f"{path} holds more than {MAX_LAB_FILES:,} files or "
                        f"{MAX_LAB_BYTES // 2**20} MB. Name the folder of one assignment."
                    )
                files[name] = file.read_bytes()
    sources = {Path(name).stem for name in files if language_of(name)}
    built = [name for name, content in files.items() if _is_built(name, content, sources)]
    supplied = _supplied_programs(files, built, command, sources)
    built = [name for name in built if name not in supplied]
    left_out += built
    return {name: content for name, content in files.items() if name not in built}


def _supplied_programs(
    files: Files, built: list[str], command: str, sources: set[str]
) -> list[str]:
    """List the programs that the tests start and that nothing here builds, such as a tester."""
    texts = {name: data for name, data in files.items() if name not in built and len(data) < 2**17}
    recipes = [command.encode(), *(data for n, data in texts.items() if _RECIPE.search(n))]

    def is_made(name: str) -> bool:
        word = re.escape(os.fsencode(posixpath.basename(name)))
        as_output = re.compile(
            rb"(?m)(?:-o\s*(?:\S*/)?|=.*\b)%s(?!\S)|^(?:\S*/)?%s *:" % (word, word)
        )
        return (
            name.endswith("a.out")
            or Path(name).stem in sources
            or any(map(as_output.search, recipes))
        )

    programs = [name for name in built if files[name].startswith(b"\x7fELF") and not is_made(name)]
    callers = [*recipes, *(data for name, data in texts.items() if name.endswith(".py"))]
    supplied: list[str] = []
    for caller in callers:  # it grows, as one program may start another
        for name in programs:
            if name not in supplied and b"/" + os.fsencode(posixpath.basename(name)) in caller:
                supplied.append(name)
                callers.append(files[name])
    return supplied


def _is_built(name: str, content: bytes, sources: set[str]) -> bool:
    """Say whether a build made this file.

    An object file without a source is one that the course supplies.
    """
    if name.endswith((".o", ".class", ".d")):
        return Path(name).stem.partition("$")[0] in sources
    return content.startswith(_PROGRAM_STARTS) and not name.endswith(".so")


def _take(
    found: CourseFolder, given: Path | None, usual: re.Pattern[str], in_use: set[str]
) -> dict[str, bytes]:
    """Give the files of the solution or the stub, and take them out of the rest."""
    folder, role = found.path, "solution" if usual is _SOLUTION else "stub"
    if given is None:
        tops = {name.partition("/")[0] for name in found.files if _is_code(name)}
        code = b" ".join(data for name, data in found.files.items() if language_of(name))
        named = [
            top
            for top in sorted(tops - in_use)
            if usual.fullmatch(top if usual is _SOLUTION else top.partition(".")[0])
            # A module that the tests import under this very name is no folder of solutions.
            and not re.search(
                rb"(?:import|from|package) %s\b" % top.partition(".")[0].encode(), code
            )
        ]
        if not named:
            return {}
        given = folder / named[0]
    if not given.exists() and (folder / given).exists():
        given = folder / given
    if not given.exists():
        raise UsageError(f"There is no {given}.")
    taken = _read(given, [])
    if given.resolve().is_relative_to(folder.resolve()):
        inside = given.resolve().relative_to(folder.resolve()).as_posix()
        namesakes = [n for n in found.files if posixpath.basename(n) == given.name]
        if namesakes == [inside] and not usual.fullmatch(inside.partition("/")[0]):
            taken = {inside: taken[given.name]}  # it lies where the tests look
        found.moved |= {f"{inside}/{name}": name for name in taken}
        found.files = {
            n: data for n, data in found.files.items() if not f"{n}/".startswith(f"{inside}/")
        }
    found.notes.append(f"Took {given} for the {role}.")
    return taken


def _put_in_place(found: CourseFolder, solution: dict[str, bytes]) -> None:
    """Put the solution where the tests look.

    A file of the same name that lies where the tests look is the course's stub.
    """
    in_place: dict[str, bytes] = {}
    for name, data in solution.items():
        twins = [
            n
            for n in found.files
            if n == name or re.fullmatch(rf"src/(?:.*/)?{re.escape(name)}", n)
        ]
        place = twins[0] if twins else name
        if language_of(name, headers=True) and not _TEST_NAME.search(name):
            found.solved.append(place)
            in_place |= {place: found.files[place]} if twins else {}
        found.files[place] = data
        found.moved = {old: place if new == name else new for old, new in found.moved.items()}
    if any(data != found.files[name] for name, data in in_place.items()):
        found.starter |= in_place


def leave_out_other_solutions(found: CourseFolder, written: list[str]) -> None:
    """Leave out other versions of the solution.

    A folder with its own copy of a student's file is another year's, or a sample hand-in.
    """
    copies = {
        n: w for n in found.files for w in written if n.endswith(f"/{w}") and n not in written
    }
    others = {name.removesuffix(program) for name, program in copies.items()}
    others = {each for each in others if not any(name.startswith(each) for name in written)}
    others = {each for each in others if not re.match(r"tests?/$", each)}
    if others and not all(name.endswith("__init__.py") for name in copies):
        found.files = {
            n: data for n, data in found.files.items() if not n.startswith(tuple(others))
        }
        found.notes.append(
            f"Left out, as other versions of the solution: {listed(sorted(others))}."
        )


def _take_exercism(folder: Path, found: CourseFolder) -> None:
    """Take an Exercism exercise's solution and stub.

    An Exercism track keeps the stub in place, and names its example in .meta/config.json.
    """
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
    found.solved = list(dict.fromkeys([*(n for n in stubs if n in found.files), *found.solved]))
    if solution:
        found.starter |= {n: found.files[n] for n in found.solved if n not in solution}
        found.notes.append(f"Took the solution and the stub that {_EXERCISM} names.")
    texts = [
        folder / ".docs" / f"{name}.md"
        for name in ("introduction", "instructions", "instructions.append")
    ]
    found.readme = found.readme or b"\n".join(each.read_bytes() for each in texts if each.is_file())
