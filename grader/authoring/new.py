"""This adds a lab to a kit, or starts a kit. Nothing that is there is overwritten or reworded."""

from __future__ import annotations

import codecs
import json
import re
import stat
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.analysis.style.guide import guide_of
from grader.authoring.rubric_schema import SCHEMA_PATH, schema_text
from grader.authoring.solutions import insist_on_staff_kit
from grader.core.disk import write_whole
from grader.core.errors import KitError, UsageError
from grader.core.model import Files
from grader.core.text import clip, encoding_of, fold
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, Kit, YamlFile, bundled_root, find_rubric, parse_rubric
from grader.kit.schema import LAYOUT_RULES, LabSettings
from grader.languages import language

_LAYOUT_ON = "\n".join(f"{rule}: on" for rule in LAYOUT_RULES)
_FIRST_RUBRIC = f"""\
# yaml-language-server: $schema={SCHEMA_PATH}
# What each lab is worth and how it is marked. What is not set here has its default.
format: 1

style:
  guide:    # for C, C++ and Java
{textwrap.indent(_LAYOUT_ON, "    ")}

labs:
""".encode()


@dataclass(frozen=True)
class Draft:
    """These are a lab's files before they are written."""

    reference: Files
    template: Files
    notes: tuple[str, ...] = ()


class Addition:
    """This is a kit's rubric with one more lab in it, which is on disk only after `write`."""

    def __init__(self, rubric: Path | None, lab_id: str, settings: Mapping[str, Any]) -> None:
        path = rubric or find_rubric(Path.cwd()) or Path(RUBRIC_NAME)
        self.path = path / RUBRIC_NAME if path.is_dir() else path
        if rubric and not rubric.exists():
            raise UsageError(f"There is no {rubric}. Leave out --rubric to start a kit here.")
        self._is_new_kit = not self.path.exists()
        content = _FIRST_RUBRIC if self._is_new_kit else self.path.read_bytes()
        _insist_on_new_id(self.path, content, lab_id)
        self._content = with_lab(str(self.path), content, lab_id, settings)
        kit = Kit(self.path.resolve(), parse_rubric(str(self.path), self._content))
        insist_on_staff_kit(kit)
        if unnamed := _unnamed_layout_rules(kit.settings(lab_id)):
            settings = {**settings, "style": {"guide": dict.fromkeys(unnamed, "on")}}
            self._content = with_lab(str(self.path), content, lab_id, settings)
            kit = Kit(self.path.resolve(), parse_rubric(str(self.path), self._content))
        self._kit = kit
        self.lab = Lab(lab_id, kit.rubric.course, kit.settings(lab_id), {}, {}, {})

    def write(self, draft: Draft) -> list[Path]:
        """Write the lab.

        The rubric comes last, so an addition that was cut short can be run again.
        """
        root, folder = self._kit.root, self.lab.folder
        files = {root / "reference" / folder / n: data for n, data in draft.reference.items()}
        files |= {root / "student_template" / folder / n: d for n, d in draft.template.items()}
        for path, content in files.items():
            if path.is_symlink() or (path.exists() and path.read_bytes() != content):
                raise UsageError(
                    f"{path} is there already, so nothing was added. Choose another id."
                )
        for path, content in files.items():
            write_whole(path, content)
        if self._is_new_kit and not (root / SCHEMA_PATH).exists():
            write_whole(root / SCHEMA_PATH, schema_text())
        mode = None if self._is_new_kit else self._kit.path.stat().st_mode
        write_whole(self._kit.path, self._content)
        if mode is not None:
            self._kit.path.chmod(stat.S_IMODE(mode))
        return list(files)


def _unnamed_layout_rules(settings: LabSettings) -> list[str]:
    """List the layout rules of a lab's languages on which an older rubric is silent."""
    guides = [guide_of(language(name).syntax) for name in settings.languages]
    keys = {rule.key for guide in guides if guide for rule in guide.rules}
    named = settings.style.guide.model_fields_set
    return [key for key in LAYOUT_RULES if key in keys and key not in named]


def start_empty_kit(folder: Path) -> None:
    if folder.is_file() or (folder / RUBRIC_NAME).exists():
        taken = folder if folder.is_file() else folder / RUBRIC_NAME
        raise UsageError(f"{taken} is there already, and was left alone. Name a new folder.")
    if not (folder / SCHEMA_PATH).exists():
        write_whole(folder / SCHEMA_PATH, schema_text())
    write_whole(folder / RUBRIC_NAME, _FIRST_RUBRIC)


def insist_on_id(lab_id: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", lab_id):
        raise UsageError(
            f"`{clip(lab_id, 80)}` can't be a lab's id. Use up to 64 letters, digits and -, as in "
            "`bank-account`."
        )


def _insist_on_new_id(path: Path, content: bytes, lab_id: str) -> None:
    data = YamlFile(str(path), content).data
    labs = data.get("labs") if isinstance(data, dict) else None
    for taken in labs if isinstance(labs, dict) else ():
        if fold(taken) == fold(lab_id):
            raise UsageError(f"{path} has the lab `{taken}` already. Choose another id.")


def main_file(lab_id: str, language_id: str) -> str:
    described = language(language_id)
    return described.file_stem(lab_id) + described.endings[0]


def language_settings(language_id: str, file: str, *, optimise: bool = False) -> Any:
    """Give a new lab's entry for a language. It names a standard, so that no compiler picks one."""
    described = language(language_id)
    flags = f"{described.standard_flag} {described.optimising_flags if optimise else ''}".strip()
    return {"file": file, "flags": flags} if flags else file


def title_of(lab_id: str) -> str:
    words = re.sub(r"[_-]+", " ", lab_id).strip()
    return words[:1].upper() + words[1:]


_BY_MARK = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_OPEN_BRACE = re.compile(r"""labs["']?\s*:\s*\{""")


def with_lab(name: str, content: bytes, lab_id: str, settings: Mapping[str, Any]) -> bytes:
    """Give the file in its own encoding and line ends, with the lab after its last one."""
    file = YamlFile(name, content)
    file.raise_mistakes()
    data = file.data or {}
    labs = (data.get("labs") or {}) if isinstance(data, dict) else None
    codec = _lossless_codec(content)
    try:
        if isinstance(labs, dict):
            text = _inserted(content.decode(codec), file, lab_id, settings)
            edited = text.encode(codec)
            if YamlFile(name, edited).data == data | {"labs": labs | {lab_id: settings}}:
                return edited
    except (KitError, UnicodeError):
        pass
    raise KitError(
        f"{name}:{file.line_of(['labs'])}: a lab can't be added to the file as it is laid out. "
        "Write `labs:` on a line of its own, with each lab indented beneath it."
    )


def _lossless_codec(content: bytes) -> str:
    """Choose a codec that gives the file's bytes back.

    What is added is ASCII, so any single-byte codec does for the rest.
    """
    found = encoding_of(content)
    marked = next((codec for mark, codec in _BY_MARK if content.startswith(mark)), None)
    return marked or (found if found.startswith("utf-16") else "latin-1")


def _inserted(text: str, file: YamlFile, lab_id: str, settings: Mapping[str, Any]) -> str:
    lines = _LINE.findall(text)
    ending = next(iter(re.findall(r"\r\n|\r|\n", text)), "\n")
    data = file.data or {}
    start = file.line_of(["labs"]) if "labs" in data else 0
    labs = data.get("labs") or {}
    if start and (brace := _OPEN_BRACE.search(lines[start - 1])):
        line, entry = lines[start - 1], json.dumps({lab_id: settings})[1:-1]
        if labs:
            entry += ", "
        lines[start - 1] = line[: brace.end()] + entry + line[brace.end() :]
        return "".join(lines)
    first_lab = lines[file.line_of(["labs", next(iter(labs))]) - 1] if labs else "  "
    step = " " * (len(first_lab) - len(first_lab.lstrip()))
    later = [line for key in data if (line := file.line_of([key])) > start > 0]
    end = min(later, default=len(lines) + 1) - 1
    # Comments at the margin head what follows; indented ones belong to the last lab.
    while end > start > 0 and (not lines[end - 1].strip() or not lines[end - 1][0].isspace()):
        end -= 1
    if end and not lines[end - 1].endswith(("\n", "\r")):
        lines[end - 1] += ending
    added = [
        *([""] if labs else [] if start else ["labs:"]),
        *_block({lab_id: settings}, step, step),
    ]
    return "".join([*lines[:end], *(line + ending for line in added), *lines[end:]])


def _block(mapping: Mapping[str, Any], indent: str, step: str) -> Iterator[str]:
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            yield f"{indent}{key}:"
            yield from _block(value, indent + step, step)
        elif isinstance(value, list):
            yield f"{indent}{key}:"
            yield from (f"{indent}{step}- {_scalar(each)}" for each in value)
        else:
            yield f"{indent}{key}: {_scalar(value)}"


def _scalar(value: object) -> str:
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w .-]*\w", value, re.ASCII)
    is_plain = is_word and str(value).lower() not in ("true", "false", "null")
    if is_plain:
        return str(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[^ -~]", lambda found: _escaped(ord(found[0])), quoted)


def _escaped(code: int) -> str:
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


_FOLDERS = ("reference", "student_template", "examples")
_FILES = ("docs/rubric.schema.json", RUBRIC_NAME)  # the rubric last: it marks a whole kit


def copy_bundled_kit(target: Path) -> None:
    """Copy the bundled kit, and overwrite nothing. A copy that was cut short can be run again."""
    source = bundled_root()
    paths = [path for name in _FOLDERS for path in sorted((source / name).rglob("*"))]
    files = {
        target / path.relative_to(source): path.read_bytes()
        for path in (*paths, *(source / name for name in _FILES))
        if path.is_file() and "__pycache__" not in path.parts
    }
    if target.exists() and not target.is_dir():
        raise UsageError(f"{target} is a file. Name a new folder.")
    for path in reversed(files):
        if path.exists() and (path.name == RUBRIC_NAME or path.read_bytes() != files[path]):
            raise UsageError(f"{path} is there already, and was left alone. Name a new folder.")
    for path, content in files.items():
        write_whole(path, content)
