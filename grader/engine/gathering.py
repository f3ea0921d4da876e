"""Gathering a program around its main file: the code that it uses, and the files beside it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import partial

from grader.core.model import Files, Source
from grader.core.text import decode
from grader.engine import nearby
from grader.engine.candidates import (
    EXACT,
    MAX_SOURCE_BYTES,
    NUMBERED,
    RESPELT,
    TEST_FILE,
    Candidate,
    Unreadable,
    rank_of,
    source_text,
)
from grader.kit.lab import Lab
from grader.kit.suite_schema import lies_in
from grader.languages import language, language_of
from grader.languages.base import Work

MAX_PROGRAM_BYTES = 1024 * 1024
MAX_NEARBY_CODE = 400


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
    """The main file under its proper name, the code that it uses, and then the other files."""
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
    named = nearby.by_near_name(own, home)
    first = Source(expected, main.text)
    texts = list(_nearby_code(lab, {name: own[path] for name, path in named.items()}, expected))
    toolchain, texts = language(main.language).toolchain, [t for t in texts if t.name not in paths]
    used = (
        each for start in (first, *also) for each in toolchain.companions(start, [*also, *texts])
    )
    sources = tuple(dict.fromkeys([first, *also, *used]))
    if sum(len(source.text) for source in sources) > MAX_PROGRAM_BYTES:
        raise Unreadable(f"The program is larger than {MAX_PROGRAM_BYTES // 1024} kB in all.")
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


def _placed_also(lab: Lab, files: Files, main: Candidate) -> dict[str, str]:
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
