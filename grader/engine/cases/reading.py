"""Finding the cases among a lab's files."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from grader.core.errors import KitError
from grader.core.model import Files
from grader.core.text import decode
from grader.engine.cases.document import CaseDocument
from grader.engine.cases.schema import OF_PROGRAMS, Case, CaseFile, Settings, given
from grader.kit.lab import Lab
from grader.kit.suite_schema import lies_in

NOT_TESTS = ("wrong", "right")  # folders of reference/<lab>/ that hold submissions
_YAML = re.compile(r"(?:^|/)cases[^/]*\.ya?ml$", re.IGNORECASE)
_ANSWERS = (".out", ".ans")
_GIVEN_FILES = ".files/"


@dataclass(frozen=True)
class Entry:
    """One case, which becomes one check."""

    path: str  # of its file, within the lab's folder
    line: int
    name: str
    title: str
    case: Case  # with its file's settings merged in
    files: Files = field(default_factory=dict)  # that the program is given
    typed: bytes = b""
    public: bool = False
    index: int = 0  # within its file


def lab_cases(lab: Lab) -> list[Entry]:
    """The public cases, then the hidden ones. Raises KitError with the mistakes of all files."""
    mistakes: list[str] = []
    entries = [*_Reader(lab, True, mistakes).entries(), *_Reader(lab, False, mistakes).entries()]
    if mistakes:
        raise KitError("\n".join(mistakes))
    return entries


def is_case_file(path: str) -> bool:
    return bool(_YAML.search(path))


def read_case_file(label: str, content: bytes) -> tuple[CaseFile, CaseDocument]:
    document = CaseDocument(label, content)
    parsed = document.parse(CaseFile)
    document.raise_mistakes()
    assert parsed is not None
    return parsed, document


class _Reader:
    def __init__(self, lab: Lab, public: bool, mistakes: list[str]) -> None:
        self._public, self._mistakes = public, mistakes
        self._files = lab.template if public else lab.reference
        self._by_lower_case = {name.lower(): name for name in self._files}
        home = "student_template" if public else "reference"
        self._prefix = f"{home}/{lab.folder}/" if lab.reference else ""
        self._paths = [
            name
            for name in sorted(self._files, key=natural_order)
            if name.partition("/")[0] not in NOT_TESTS
            and _GIVEN_FILES not in name
            and not lies_in(name, lab.suite_paths)
            and not (public and name in lab.support)
        ]
        self._folder_settings: dict[str, tuple[str, dict[str, Any]]] = {}

    def entries(self) -> list[Entry]:
        found: list[Entry] = []
        for path in filter(is_case_file, self._paths):
            try:
                found += self._from_yaml(path)
            except KitError as error:
                self._mistakes.append(str(error))
        data = {posixpath.join(posixpath.dirname(e.path), name) for e in found for name in e.files}
        inputs = [path for path in self._paths if path not in data and self._is_input(path)]
        for path in inputs:
            try:
                found.append(self._from_input(path))
            except KitError as error:
                self._mistakes.append(str(error))
        for folder, (path, _) in self._folder_settings.items():
            if not any(each.startswith(f"{folder}/".lstrip("/")) for each in inputs):
                self._mistakes.append(
                    f"{self._prefix}{path}:1: there are no `cases` here, and no .in files beside "
                    "it. Add a case, or remove the file."
                )
        return found

    def _from_yaml(self, path: str) -> Iterator[Entry]:
        parsed, document = read_case_file(self._prefix + path, self._files[path])
        shared = given(parsed, Settings)
        if not parsed.cases:
            self._folder_settings[posixpath.dirname(path)] = path, shared
        stem = posixpath.splitext(posixpath.basename(path))[0][len("cases") :].strip("_-. ")
        family = stem or ("example" if self._public else "case")
        names = Counter(case.name or family for case in parsed.cases)
        numbers: Counter[str] = Counter()
        for index, own in enumerate(parsed.cases):
            name = own.name or family
            numbers[name] += 1
            heading = (not own.name and parsed.title) or _as_title(name)
            if names[name] > 1 or not own.name:
                name, heading = f"{name}[{numbers[name]}]", f"{heading} {numbers[name]}"
            line = document.line_of(["cases", index])
            case = own.model_copy(update=_inherited(shared, own))
            yield self._completed(
                Entry(path, line, name, own.title or heading, case, index=index), path
            )

    def _is_input(self, path: str) -> bool:
        """A lone .in at the top, such as a student's own, is no case."""
        is_in = path.lower().endswith(".in")
        return is_in and ("/" in path or bool(self._beside(path, _ANSWERS)))

    def _beside(self, path: str, endings: Sequence[str]) -> list[str]:
        names = [path[: -len(".in")] + ending for ending in endings]
        found = [
            name if name in self._files else self._by_lower_case.get(name.lower()) for name in names
        ]
        return [name for name in found if name]

    def _from_input(self, path: str) -> Entry:
        folder, stem = posixpath.split(path[: -len(".in")])
        settings: dict[str, Any] = {}
        home = path
        for above in sorted(self._folder_settings, key=len):
            if f"{folder}/".startswith(f"{above}/".lstrip("/")):
                source, values = self._folder_settings[above]
                settings |= values
                home = source if "files" in values else home
        answers = {decode(self._files[name]) for name in self._beside(path, _ANSWERS)}
        if len(answers) > 1:
            raise KitError(f"{self._prefix}{path}: its .out and its .ans differ. Keep one.")
        settings["output"] = next(iter(answers), None)
        for name in self._beside(path, [".args"]):
            try:
                settings["args"] = tuple(shlex.split(decode(self._files[name])))
            except ValueError:
                raise KitError(f"{self._prefix}{name}: a quote is not closed. Close it.") from None
        family = re.sub(r"[/\[\]]|::", "-", folder) or "input"
        heading = settings.get("title") or _as_title(folder.replace("/", ", ") or "Input")
        case = Case.model_construct(**settings)
        entry = self._completed(
            Entry(path, 1, f"{family}[{stem}]", f"{heading}: {stem}", case), home
        )
        prefix = path[: -len(".in")] + _GIVEN_FILES
        own = {n[len(prefix) :]: data for n, data in self._files.items() if n.startswith(prefix)}
        return replace(entry, files={**entry.files, **own}, typed=_as_typed(self._files[path]))

    def _completed(self, entry: Entry, home: str) -> Entry:
        """With its input and files as bytes. Files that are only named lie beside `home`."""
        case, place = entry.case, f"{self._prefix}{entry.path}:{entry.line}"
        files = {}
        for name, text in case.files.items():
            beside = posixpath.join(posixpath.dirname(home), name)
            if text is None and beside not in self._files:
                raise KitError(
                    f"{place}: there is no {self._prefix}{beside}. Add it, or write its text "
                    'after its name ("" for an empty file).'
                )
            files[name] = self._files[beside] if text is None else text.encode(errors="replace")
        if case.compare == "pattern":
            _insist_on_patterns(case, place)
        typed = case.input or ""
        typed += "\n" if typed and not typed.endswith("\n") else ""
        return replace(
            entry, files=files, typed=typed.encode(errors="replace"), public=self._public
        )


def _inherited(shared: dict[str, Any], case: Case) -> dict[str, Any]:
    kept = {key: value for key, value in shared.items() if key not in case.model_fields_set}
    if case.plan:
        kept = {key: value for key, value in kept.items() if key not in ("args", "exit")}
    if "exit" in kept and not case.model_fields_set.intersection(OF_PROGRAMS):
        kept["output"] = None  # the case itself expects nothing, so this is still the reference's
    return kept | {"files": shared.get("files", {}) | case.files}


def _insist_on_patterns(case: Case, place: str) -> None:
    texts = [case.output, case.stderr, *case.writes.values(), *(s.output for s in case.steps)]
    for text in filter(None, texts):
        try:
            re.compile(text)
        except (re.error, RecursionError, OverflowError) as error:
            raise KitError(
                f"{place}: the expected text is not a regular expression ({error}). Put \\ before "
                "a character that is meant as it stands."
            ) from None


def _as_typed(content: bytes) -> bytes:
    """As a keyboard would give it, however the file was saved. Binary data is left alone."""
    text = decode(content)
    return content if "\0" in text else text.encode(errors="replace")


def _as_title(name: str) -> str:
    words = re.sub(r"[_-]+", " ", name).strip()
    return words[:1].upper() + words[1:]


def natural_order(name: str) -> list[tuple[str, int]]:
    """2 comes before 10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,30})", name)]
