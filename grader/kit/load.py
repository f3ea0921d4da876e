"""This finds a kit on disk and reads its labs. Each mistake in the rubric is given its line."""

from __future__ import annotations

import os
import re
import typing
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from grader.core.errors import KitError, UsageError
from grader.core.text import clip, decode, fold, nearest, printable
from grader.kit.lab import Lab, folder_name
from grader.kit.schema import FORMAT, Defaults, LabSettings, Rubric

MAX_BYTES = 2**20
MAX_VALUES = 200_000  # after aliases are expanded
MAX_DEPTH = 40
Where = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)
_KINDS = {
    "model_type": "should hold `key: value` lines, indented beneath it",
    "dict_type": "should hold `key: value` lines, indented beneath it",
    "tuple_type": "should be a list, such as [a, b]",
    "too_short": "should have at least one entry",
    "string_pattern_mismatch": "should be made of letters, digits, - and _",
    "string_type": "should be text; put it in quotes if it holds a colon",
}


@dataclass(frozen=True)
class Mistake:
    line: int
    message: str


class YamlFile:
    """This is plain data, and the line of each key in it.

    Only numbers, truth and null are converted.
    """

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self.mistakes: list[Mistake] = []
        self._lines: dict[Where, int] = {}
        self._values = 0
        if len(content) > MAX_BYTES:
            raise KitError(f"{name} is larger than {MAX_BYTES // 2**20} MB. Is it the right file?")
        self._yaml = YAML(typ="safe", pure=True)
        self.data = self._plain(self._compose(decode(content)), ())

    def line_of(self, where: Sequence[str | int]) -> int:
        """Give the line of a key, or of its closest ancestor that is written down."""
        path = tuple(where)
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path, 1)

    def complain(self, where: Sequence[str | int], message: str) -> None:
        self.mistakes.append(Mistake(self.line_of(where), message))

    def parse(self, schema: type[Model]) -> Model | None:
        """Give the data as `schema`, or None with its mistakes noted."""
        try:
            return schema.model_validate(self.data)
        except ValidationError as invalid:
            self.mistakes.extend(self._explain(schema, invalid))
            return None

    def raise_mistakes(self) -> None:
        if self.mistakes:
            ordered = sorted(dict.fromkeys(self.mistakes), key=lambda mistake: mistake.line)
            raise KitError(
                "\n".join(f"{self.name}:{each.line}: {printable(each.message)}" for each in ordered)
            )

    def _compose(self, text: str) -> Node | None:
        # Word processors and web pages indent and separate with no-break spaces.
        text = re.sub(r"(?m)^[ \xa0-]+|(?<=:)\xa0+", lambda gap: gap[0].replace("\xa0", " "), text)
        try:
            node: Node | None = self._yaml.compose(text)
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = mark.line if mark else 0
            remedy = "Check the indentation, and put text that holds `: ` or `#` in quotes."
            if "\t" in "".join(text.split("\n")[line : line + 1]):
                remedy = "Use spaces, not tabs."
            raise KitError(
                f"{self.name}:{line + 1}: this is not valid YAML ({error.problem}). {remedy}"
            ) from None
        except (YAMLError, RecursionError, AssertionError, ValueError):
            raise KitError(
                f"{self.name}:1: this can't be read as YAML. Save it as plain text."
            ) from None
        return node

    def _plain(self, node: Node | None, where: Where) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(where) > MAX_DEPTH:
            raise KitError(
                f"{self.name}:{self.line_of(where)}: more than {MAX_VALUES:,} values or "
                f"{MAX_DEPTH} levels. Look for an alias that repeats itself."
            )
        if isinstance(node, MappingNode):
            return self._mapping(node, where)
        if isinstance(node, SequenceNode):
            for index, item in enumerate(node.value):
                self._lines[(*where, index)] = item.start_mark.line + 1
            return [self._plain(item, (*where, index)) for index, item in enumerate(node.value)]
        return None if node is None else self._scalar(node)

    def _mapping(self, node: MappingNode, where: Where) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            key = key_node.value
            if not isinstance(key_node, ScalarNode):
                self.mistakes.append(Mistake(line, "a key should be a plain word."))
            elif key == "<<":
                merged = self._plain(value_node, (*where, key))
                for each in reversed(merged if isinstance(merged, list) else [merged]):
                    inherited.update(each if isinstance(each, dict) else {})
            elif key in mapping:
                first = self._lines[(*where, key)]
                self.mistakes.append(Mistake(line, f"`{key}` is on line {first} too. Keep one."))
            else:
                self._lines[(*where, key)] = line
                mapping[key] = self._plain(value_node, (*where, key))
        return {**inherited, **mapping}

    def _scalar(self, node: Node) -> Any:
        if str(node.tag).rpartition(":")[2] in ("int", "float", "bool", "null"):
            try:
                return self._yaml.constructor.construct_object(node)
            except (YAMLError, ValueError, KeyError, IndexError):
                pass
        return node.value

    def _explain(self, schema: type[BaseModel], invalid: ValidationError) -> Iterator[Mistake]:
        meant: set[Where] = set()
        errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        for error in errors:
            where = tuple(step for step in error["loc"] if step != "[key]")
            key = next((step for step in reversed(where) if isinstance(step, str)), "")
            subject = f"`{key}`" if key else "the file"
            inside = f" in `{'.'.join(map(str, where[:-1]))}`" if where[:-1] else ""
            if error["type"] == "extra_forbidden":
                valid = _keys_at(schema, where[:-1])
                meant.add((*where[:-1], nearest(key, valid) or ""))
                message = f"unknown key `{key}`{inside}. {suggest(key, valid)}"
            elif error["type"] == "missing":
                if where in meant:
                    continue
                message = f"`{key}` is missing{inside}. Add it."
            elif error["type"] == "literal_error":
                valid = re.findall(r"'([^']*)'", error["ctx"]["expected"])
                given = clip(str(error["input"]), 60)
                message = f"`{given}` is not allowed here. {suggest(given, valid)}"
            else:
                cause = _KINDS.get(error["type"]) or re.sub(
                    r"^(Value error, |Input |String )", "", error["msg"]
                )
                found = error["input"]
                shown = (
                    f" (found `{clip(str(found), 60)}`)"
                    if isinstance(found, str | int | float)
                    else ""
                )
                message = f"{subject} {cause}{shown}."
            yield Mistake(self.line_of(where), message)


def suggest(word: str, valid: Sequence[str]) -> str:
    guess = nearest(word, valid)
    return f"Did you mean `{guess}`?" if guess else f"Choose from: {', '.join(valid)}."


def _keys_at(annotation: Any, where: Where) -> list[str]:
    """Give the keys that the schema allows at a place."""
    if isinstance(annotation, type) and not typing.get_origin(annotation):
        if not issubclass(annotation, BaseModel):
            return []
        fields = {each.alias or name: each for name, each in annotation.model_fields.items()}
        if not where:
            return list(fields)
        field = fields.get(str(where[0]))
        return _keys_at(field.annotation, where[1:]) if field else []
    inner = typing.get_args(annotation)
    if typing.get_origin(annotation) in (dict, tuple, list):
        where = where[1:]
    return [key for each in inner for key in _keys_at(each, where)]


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
        """Give the lab that was asked for, or that is evident from the kit or the files at hand."""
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
        """Give a lab's settings over the rubric's, over the defaults."""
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
        """List the folders of labs, also of those that the rubric no longer lists."""
        found = [
            *(self.root / "student_template").glob("*"),
            *(path.parent for path in (self.root / "reference").glob("*/test_*.py")),
        ]
        return {*map(folder_name, self.rubric.labs), *(each.name for each in found)}

    def _labs_named_by(self, file_names: Iterable[str]) -> list[str]:
        main_files = {
            lab_id: [each.file for each in lab.languages.values()]
            for lab_id, lab in self.rubric.labs.items()
        }
        votes = count_namesakes(main_files, file_names)
        # A few strays from another lab do not make a class ambiguous.
        most = max(votes.values(), default=0)
        return [lab_id for lab_id, count in votes.items() if count * 4 > most]


def count_namesakes(
    main_files: Mapping[str, Iterable[str]], file_names: Iterable[str]
) -> Counter[str]:
    """Count, for each lab, the files that are named like one of its main files.

    The longest name that fits takes its letters, so `lab10.py` does not count for `lab1.py` too.
    """
    labs_by_stem: dict[str, set[str]] = {}
    for lab_id, files in main_files.items():
        for file in files:
            labs_by_stem.setdefault(_plain_name(PurePosixPath(file).stem), set()).add(lab_id)
    stems = sorted(labs_by_stem, key=len, reverse=True)
    votes: Counter[str] = Counter()
    for file_name in file_names:
        rest = _plain_name(file_name)
        named: set[str] = set()
        for stem in stems:
            if stem in rest:
                named |= labs_by_stem[stem]
                rest = rest.replace(stem, "/")
        votes.update(named)
    return votes


def _plain_name(name: str) -> str:
    """Fold a name, but keep its numbers apart: `lab1-2.py` is a second copy, and no `lab12.py`."""
    return fold(re.sub(r"(?<=\d)[\s_\-]+(?=\d)", ".", name))


def bundled_root() -> Path:
    """Give the kit that ships with the package: inside a wheel, or the root of a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def find_rubric(*starts: Path) -> Path | None:
    """Give the nearest rubric.yaml at or above each start in turn."""
    for start in starts:
        folder = start.resolve()
        for each in (folder, *folder.parents):
            if (each / RUBRIC_NAME).is_file():
                return each / RUBRIC_NAME
    return None


def open_kit(given: Path | None, *starts: Path) -> Kit:
    """Open the kit named by --rubric, or the nearest one above `starts` (default: here)."""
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
    """Give `base` with what `over` wrote down. Sections merge key by key; tables are replaced."""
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
