"""Finding a kit on disk and reading its labs."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from pydantic import BaseModel

from grader.core.errors import KitError, UsageError
from grader.core.text import fold
from grader.kit.lab import Lab, folder_name
from grader.kit.schema import FORMAT, Defaults, LabSettings, Rubric
from grader.kit.yaml_file import MAX_BYTES, YamlFile, suggest

RUBRIC_NAME = "rubric.yaml"
STUBS_FOLDER = ".stubs"  # a handout's untouched copies, since students edit theirs in place
MAX_LAB_FILES = 20_000
MAX_LAB_BYTES = 512 * 2**20
Settings = TypeVar("Settings", bound=BaseModel)


@dataclass(frozen=True)
class Kit:
    path: Path  # of the rubric
    rubric: Rubric
    content: bytes = b""  # of the rubric, as it was read

    @property
    def root(self) -> Path:
        return self.path.parent

    def lab_id(self, given: str | None, file_names: Iterable[str] = ()) -> str:
        """The lab that was asked for, or that is evident from the kit or the files at hand."""
        ids = list(self.rubric.labs)
        if given is not None:
            for lab_id in sorted(ids, key=lambda each: each != given):
                if fold(lab_id) == fold(given):
                    return lab_id
            raise UsageError(f"{self.path} has no lab `{given}`. {suggest(given, ids)}")
        evident = ids if len(ids) == 1 else self._labs_named_by(file_names)
        if len(evident) != 1:
            raise UsageError(f"Which lab is meant? Add --lab with one of: {', '.join(ids)}.")
        return evident[0]

    def settings(self, lab_id: str) -> LabSettings:
        """A lab's settings over the rubric's, over the defaults."""
        own = self.rubric.labs[lab_id]
        inherited = _overlay(Defaults.model_construct(), self.rubric)
        merged = _overlay(inherited, own)
        return own.model_copy(update={key: getattr(merged, key) for key in Defaults.model_fields})

    def lab(self, lab_id: str) -> Lab:
        settings, course = self.settings(lab_id), self.rubric.course
        if self.rubric.audience == "students":
            mains = {each.file for each in settings.languages.values()}
            handed = {name: data for name, data in _read(self.root).items() if name not in mains}
            return Lab(lab_id, course, settings, {}, handed | _read(self.root / STUBS_FOLDER), {})
        folder = folder_name(lab_id)
        shared = _read(self.root / "reference", self._lab_folders())
        reference = _read(self.root / "reference" / folder)
        template = _read(self.root / "student_template" / folder)
        if not reference and not template:
            raise KitError(
                f"{self.path} has the lab `{lab_id}`, but no files in reference/{folder}/ "
                f"or student_template/{folder}/ beside it. Add them, or check the lab's name."
            )
        preludes = [each.prelude for each in settings.languages.values() if each.prelude]
        for name in (*settings.support, *preludes):
            if not any(each == name or each.startswith(f"{name}/") for each in template):
                raise KitError(
                    f"{self.path} names `{name}`, but student_template/{folder}/ has no such "
                    "file. Add it, or take it out of the rubric."
                )
        return Lab(
            lab_id, course, settings, reference, template, shared, self.rubric.term.slip_days
        )

    def _lab_folders(self) -> set[str]:
        """Also of labs that the rubric no longer lists."""
        found = [
            *(self.root / "student_template").glob("*"),
            *(path.parent for path in (self.root / "reference").glob("*/test_*.py")),
        ]
        return {*map(folder_name, self.rubric.labs), *(each.name for each in found)}

    def _labs_named_by(self, file_names: Iterable[str]) -> list[str]:
        votes = dict.fromkeys(self.rubric.labs, 0)
        names = [fold(name) for name in file_names]
        for lab_id, lab in self.rubric.labs.items():
            stems = {fold(PurePosixPath(each.file).stem) for each in lab.languages.values()}
            votes[lab_id] = sum(any(stem in name for stem in stems) for name in names)
        # A few strays from another lab do not make a class ambiguous.
        most = max(votes.values())
        return [lab_id for lab_id, count in votes.items() if count and count * 4 > most]


def bundled_root() -> Path:
    """The kit that ships with the package: inside a wheel, or the root of a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def find_rubric(*starts: Path) -> Path | None:
    """The nearest rubric.yaml at or above each start in turn."""
    for start in starts:
        folder = start.resolve()
        for each in (folder, *folder.parents):
            if (each / RUBRIC_NAME).is_file():
                return each / RUBRIC_NAME
    return None


def open_kit(given: Path | None, *starts: Path) -> Kit:
    """The kit named by --rubric, or the nearest one above `starts` (default: here)."""
    path = given or find_rubric(*(starts or (Path.cwd(),)))
    if path is None:
        raise UsageError(
            f"There is no {RUBRIC_NAME} here or in a folder above. Name one with --rubric FILE, "
            "or make a kit with `grader init DIR`."
        )
    return load_kit(path / RUBRIC_NAME if path.is_dir() else path)


def load_kit(path: Path) -> Kit:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}. Check the path.") from None
    return Kit(path.resolve(), parse_rubric(str(path), content), content)


def parse_rubric(name: str, content: bytes) -> Rubric:
    file = YamlFile(name, content)
    version = _mapping(file.data).get("format", FORMAT)
    if isinstance(version, int) and version > FORMAT:
        file.complain(["format"], f"format {version} is newer than this grader. Upgrade it.")
        file.raise_mistakes()
    if "labs" in _mapping(file.data) and not file.data["labs"]:
        file.complain(["labs"], "the kit has no lab yet. Add one with `grader new ID`.")
        file.raise_mistakes()
    rubric = file.parse(Rubric)
    # On the raw data, so that these mistakes are reported along with all the others.
    for where, message in _bad_references(_mapping(file.data)):
        file.complain(where, message)
    file.raise_mistakes()
    assert rubric is not None
    for lab_id in rubric.labs:
        lab = Lab(lab_id, "", Kit(Path(name), rubric).settings(lab_id), {}, {}, {})
        for part in (each for each in lab.settings.parts if lab.shared_points(each) < 0):
            message = f"the criteria marked by hand have more `points` than the part `{part}`."
            file.complain(["labs", lab_id], f"{message} Lower theirs, or raise the part's.")
    for where, message in _bad_term(rubric):
        file.complain(["term", *where], message)
    file.raise_mistakes()
    return rubric


def _bad_term(rubric: Rubric) -> Iterator[tuple[list[str], str]]:
    term, labs = rubric.term, list(rubric.labs)
    for name in (each for each in term.weights if each not in labs):
        yield ["weights", name], f"`weights` names no lab `{name}`. {suggest(name, labs)}"
    if not any(map(term.weight_of, labs)):
        yield ["weights"], "`weights` are all 0, so no lab counts. Raise one."


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _bad_references(rubric: dict[str, Any]) -> Iterator[tuple[list[str], str]]:
    folders: dict[str, str] = {}
    for lab_id, given in _mapping(rubric.get("labs")).items():
        lab, where = _mapping(given), ["labs", lab_id]
        if (twin := folders.setdefault(fold(lab_id), lab_id)) != lab_id:
            yield where, f"`{lab_id}` and `{twin}` are too alike to tell apart. Rename one."
        parts = _mapping(lab.get("parts")) or {"main": {}}
        if all(_mapping(part).get("extra_credit") is True for part in parts.values()):
            yield [*where, "parts"], "every part is extra credit. Make at least one required."
        criteria = _mapping(lab.get("criteria") or rubric.get("criteria"))
        valid = {
            "part": list(parts),
            "criterion": list(criteria or Defaults.model_construct().criteria),
        }
        sections = [([key], lab.get(key)) for key in ("structure", "criteria", "suites")]
        for name, suite in _mapping(lab.get("suites")).items():
            sections.append((["suites", name, "checks"], _mapping(suite).get("checks")))
        for section, entries in sections:
            for name, entry in _mapping(entries).items():
                for key, choices in valid.items():
                    value = str(_mapping(entry).get(key) or "")
                    if value and value not in choices:
                        message = f"there is no {key} `{value}`. {suggest(value, choices)}"
                        yield [*where, *section, name, key], message


def _overlay(base: Settings, over: BaseModel) -> Settings:
    """`base` with what `over` wrote down. Sections merge key by key; tables are replaced."""
    changes = {}
    for key in over.model_fields_set & type(base).model_fields.keys():
        value = getattr(over, key)
        changes[key] = (
            _overlay(getattr(base, key), value) if isinstance(value, BaseModel) else value
        )
    return base.model_copy(update=changes)


def _read(folder: Path, left_out: Collection[str] = ()) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    size = 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in ("__pycache__", "grades")
            and not (name in left_out and parent == str(folder))
            and not Path(parent, name, "pyvenv.cfg").exists()
        )
        for name in sorted(names):
            path = Path(parent, name)
            if name.startswith(".") or name.endswith("~") or not path.is_file():
                continue
            size += path.stat().st_size
            if len(files) >= MAX_LAB_FILES or size > MAX_LAB_BYTES:
                raise KitError(
                    f"{folder} holds more than {MAX_LAB_FILES:,} files or "
                    f"{MAX_LAB_BYTES // 2**20} MB. Move out what the lab does not need."
                )
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files
