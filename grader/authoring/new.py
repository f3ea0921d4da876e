"""Adding a lab to a kit, or starting a kit with one. Nothing is ever overwritten."""

from __future__ import annotations

import re
import stat
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.analysis.style.guide import guide_of
from grader.authoring.rubric_edit import with_lab
from grader.authoring.rubric_schema import SCHEMA_PATH, schema_text
from grader.authoring.solutions import insist_on_staff_kit
from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.core.model import Files
from grader.core.text import clip, fold
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, Kit, find_rubric, parse_rubric
from grader.kit.schema import LabSettings
from grader.kit.style_schema import LAYOUT_RULES
from grader.kit.yaml_file import YamlFile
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
    """A lab's files before they are written."""

    reference: Files
    template: Files
    notes: tuple[str, ...] = ()


class Addition:
    """A kit's rubric with one more lab in it, which is on disk only after `write`."""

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
        """The rubric comes last, so an addition that was cut short can be run again."""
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
