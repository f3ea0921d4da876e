"""Reading the folder of a Kattis problem package."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.core.errors import UsageError
from grader.core.model import Files
from grader.engine.cases.reading import natural_order
from grader.kit.load import MAX_LAB_BYTES, MAX_LAB_FILES
from grader.kit.yaml_file import YamlFile
from grader.languages import language_of

_USED = ("data", "submissions", "statement", "problem_statement")
_GROUP_FILES = ("testdata.yaml", "test_group.yaml")
_FLAG_KEYS = ("output_validator_flags", "output_validator_args")
_UNSUPPORTED_TYPES = ("interactive", "multi-pass", "submit-answer")


@dataclass(frozen=True)
class Submission:
    verdict: str
    name: str
    language: str
    files: Files
    is_folder: bool


class Package:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "problem.yaml").is_file():
            raise UsageError(f"{folder} has no problem.yaml. Name the unpacked package's folder.")
        self._files = _read(folder)
        self._parsed: dict[str, dict[str, Any]] = {}
        self._problem = self._yaml("problem.yaml")

    def insist_on_default_validator(self) -> None:
        words = _words(self._problem.get("type")) + _words(self._problem.get("validation"))
        places = [self.folder / name for name in ("output_validator", "output_validators")]
        kinds = [f"is {word}" for word in words if word in _UNSUPPORTED_TYPES]
        if "custom" in words or any(place.is_dir() and any(place.iterdir()) for place in places):
            kinds.append("needs a custom output validator")
        if kinds:
            raise UsageError(
                f"{self.folder} {' and '.join(kinds)}, and only problems with the default "
                "validator can be imported. Start it with `grader new ID --kind program`, and "
                "judge the output with a function of your own (`compare:`) or in a dialogue."
            )
        if (self.folder / "include").is_dir():
            raise UsageError(
                f"{self.folder} has code in include/, which can't be imported. Move that folder "
                "away, import the rest, and list its files under `support`."
            )

    @property
    def name(self) -> str:
        name = self._problem.get("name") or ""
        return str(name.get("en", next(iter(name.values()))) if isinstance(name, dict) else name)

    @property
    def is_scored(self) -> bool:
        return "scoring" in _words(self._problem.get("type"))

    def limit(self, key: str, default: float) -> float:
        limits = self._problem.get("limits")
        given = limits.get(key) if isinstance(limits, dict) else None
        return given if isinstance(given, int | float) and 0 < given < 10**6 else default

    def credit(self) -> str:
        labels = {"author": "By", "credits": "By", "source": "Source:", "license": "Licence:"}
        found = {key: _names(self._problem.get(key)) for key in labels}
        return " ".join(f"{labels[key]} {names}." for key, names in found.items() if names)

    def statement(self) -> tuple[str, Files]:
        """The name of the English one if there is one, and all the files beside it."""
        beside = self._beneath("problem_statement/") | self._beneath("statement/")
        names = [name for name in beside if re.fullmatch(r"problem(\.[\w-]+)?\.(md|tex)", name)]
        names.sort(key=lambda name: name.split(".")[1] not in ("en", "md", "tex"))
        return next(iter(names), ""), beside

    def cases(self, group: str) -> list[str]:
        """Their paths within data/, without an ending."""
        inputs = (n for n in self._beneath("data/") if n.endswith(".in") and ".files/" not in n)
        stems = [name.removesuffix(".in") for name in inputs if name.startswith(f"{group}/")]
        for stem in stems:
            if f"data/{stem}.ans" not in self._files:
                raise UsageError(f"{self.folder}/data/{stem}.in has no .ans beside it. Add it.")
        return sorted(stems, key=natural_order)

    def files_of(self, stem: str) -> dict[str, bytes]:
        """By what follows the stem in their names."""
        given = {f".files/{n}": data for n, data in self._beneath(f"data/{stem}.files/").items()}
        return {end: self._files[f"data/{stem}{end}"] for end in (".in", ".ans")} | given

    def input_of(self, stem: str) -> tuple[object, ...]:
        given = [each for each in self.files_of(stem).items() if each[0] != ".ans"]
        return *given, *self.args_of(stem)

    def args_of(self, stem: str) -> list[str]:
        return self._nearest(stem, ("args",))

    def flags_of(self, stem: str) -> list[str]:
        return _words(self._problem.get("validator_flags")) + self._nearest(stem, _FLAG_KEYS)

    def submissions(self) -> Iterator[Submission]:
        """Those in our languages."""
        grouped: dict[tuple[str, str, bool], dict[str, bytes]] = {}
        for path, content in self._beneath("submissions/").items():
            verdict, *steps = path.split("/", 2)
            if steps:
                grouped.setdefault((verdict, steps[0], len(steps) > 1), {})[steps[-1]] = content
        for (verdict, name, is_folder), files in grouped.items():
            language = next((each.id for each in map(language_of, files) if each), None)
            is_python_2 = any(re.match(rb"#![^\n]*python2", data) for data in files.values())
            if language and not is_python_2:
                yield Submission(verdict, name, language, files, is_folder)

    def _nearest(self, stem: str, keys: tuple[str, ...]) -> list[str]:
        """A setting of the case, or else of the closest group around it."""
        places, folder = [f"data/{stem}.yaml"], f"data/{stem}"
        while folder := posixpath.dirname(folder):
            places += [f"{folder}/{name}" for name in _GROUP_FILES]
        settings = (self._yaml(place) for place in places)
        return next((_words(each[key]) for each in settings for key in keys if key in each), [])

    def _yaml(self, name: str) -> dict[str, Any]:
        if name not in self._parsed:
            content = self._files.get(name)
            data = YamlFile(f"{self.folder}/{name}", content).data if content else None
            self._parsed[name] = data if isinstance(data, dict) else {}
        return self._parsed[name]

    def _beneath(self, prefix: str) -> dict[str, bytes]:
        return {n[len(prefix) :]: data for n, data in self._files.items() if n.startswith(prefix)}


def _words(given: Any) -> list[str]:
    return [str(each) for each in given] if isinstance(given, list) else str(given or "").split()


def _names(given: Any) -> str:
    if isinstance(given, dict):
        return _names(given.get("authors") or given.get("name"))
    return ", ".join(map(_names, given)) if isinstance(given, list) else str(given or "")


def _read(folder: Path) -> dict[str, bytes]:
    """Packages share cases through links, which are followed only within the package."""
    home, size = folder.resolve(), 0
    files: dict[str, bytes] = {}
    for count, path in enumerate(_walk(folder)):
        if not path.resolve().is_relative_to(home):
            raise UsageError(f"{path} is a link that leads out of the package. Put a copy there.")
        size += path.stat().st_size if path.is_file() else 0
        if count >= MAX_LAB_FILES or size > MAX_LAB_BYTES:
            raise UsageError(
                f"{folder} holds more than {MAX_LAB_FILES:,} files or {MAX_LAB_BYTES // 2**20} MB, "
                "which is more than a lab may. Take out some of its cases."
            )
        if path.is_file():
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return dict(sorted(files.items()))


def _walk(folder: Path) -> Iterator[Path]:
    yield folder / "problem.yaml"
    for top in _USED:
        yield folder / top
        for parent, folders, names in os.walk(folder / top, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (Path(parent, name) for name in (*folders, *names) if name[0] != ".")
