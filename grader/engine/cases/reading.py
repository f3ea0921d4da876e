"""This finds the cases among a lab's files. Text stays text, even `007` or `yes`."""

from __future__ import annotations

import io
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from grader.core.errors import KitError
from grader.core.model import Files
from grader.core.text import decode
from grader.engine.cases.schema import OF_PROGRAMS, Case, CaseFile, Settings, given, literal
from grader.kit.lab import Lab
from grader.kit.load import Where, YamlFile
from grader.kit.schema import lies_in

_PYTHON = "!python"  # tags quoted text that is to be read as a Python literal


@dataclass(frozen=True)
class Value:
    """This is what stands after `returns`."""

    value: Any
    written: str | None = None  # if it is one word or number, without quotes


class TextDocument(YamlFile):
    """This is a case file as YAML.

    Every scalar is text. A file that is a bare list stands for one with `list_key` alone.
    """

    def __init__(self, name: str, content: bytes, list_key: str) -> None:
        super().__init__(name, content)
        if isinstance(self.data, list):
            self.data = {list_key: self.data}
            self._lines = {(list_key, *where): line for where, line in self._lines.items()}

    def _scalar(self, node: Node) -> Any:
        return None if node.value == "" and _is_bare(node) else node.value


class CaseDocument(TextDocument):
    def __init__(self, name: str, content: bytes) -> None:
        self._source = decode(content)
        super().__init__(name, content, "cases")

    def _plain(self, node: Node | None, where: Where) -> Any:
        plain = super()._plain(node, where)  # first, because it bounds the size
        is_result = where[-1:] == ("returns",) and where[-2:-1] not in (("files",), ("writes",))
        if node is None or plain is None or not is_result:
            return plain
        try:
            return Value(self._value(node), node.value if _is_bare(node) else None)
        except (ValueError, TypeError):
            self.complain(where, "`returns` should be a value, such as 3, [1, 2] or 'text'.")
            return None

    def _value(self, node: Node) -> Any:
        """Read a value as Python does, or else as YAML does."""
        if str(node.tag) == _PYTHON:
            return literal(str(node.value))
        if isinstance(node, ScalarNode):
            return _bare_value(node.value) if _is_bare(node) else node.value
        if getattr(node, "flow_style", False):
            try:
                return literal(self._source[node.start_mark.index : node.end_mark.index])
            except ValueError:
                pass
        if isinstance(node, SequenceNode):
            return [self._value(item) for item in node.value]
        assert isinstance(node, MappingNode)
        return {self._value(key): self._value(item) for key, item in node.value}


def _is_bare(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style


def _bare_value(text: str) -> Any:
    try:
        value = literal(text)
    except ValueError:
        return text
    # Python would take `1,000` for a tuple, `000` for 0 and `...` for an object.
    is_bare_tuple = isinstance(value, tuple) and not text.startswith("(")
    return text if is_bare_tuple or value is ... or re.fullmatch(r"00+", text) else value


class _Writer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> Node:
        is_block = text.endswith("\n") and bool(re.fullmatch(r"(?:[!-~](?:[ -~]*[!-~])?\n)+", text))
        is_plain = text.isprintable() and bool(text)
        return self._scalar(text, "|" if is_block else None if is_plain else '"')

    def result(self, result: Value) -> Node:
        value = result.value
        if result.written is not None or type(value) in (int, float, bool, type(None)):
            return self._scalar(result.written or repr(value), None)
        if type(value) is str:
            return self._scalar(value, '"')
        return ScalarNode(_PYTHON, repr(value), style='"')

    def _scalar(self, text: str, style: str | None) -> Node:
        # With the tag that YAML would guess, bare text is written without quotes.
        tag = YAML(pure=True).resolver.resolve(ScalarNode, text, (not style, bool(style)))
        return ScalarNode(tag, text, style=style)


_Writer.add_representer(type(None), lambda writer, _: writer._scalar("", None))
_Writer.add_representer(str, _Writer.text)
_Writer.add_representer(Value, _Writer.result)


def written(data: Any) -> bytes:
    """Write YAML that CaseDocument reads back as `data`."""
    yaml, stream = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.Representer = _Writer
    yaml.default_flow_style, yaml.width = False, 2**30
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(data, stream)
    return stream.getvalue()


NOT_TESTS = ("wrong", "right")  # folders of reference/<lab>/ that hold submissions
_YAML = re.compile(r"(?:^|/)cases[^/]*\.ya?ml$", re.IGNORECASE)
_ANSWERS = (".out", ".ans")
_GIVEN_FILES = ".files/"


@dataclass(frozen=True)
class Entry:
    """This is one case, which becomes one check."""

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
    """Give the public cases, then the hidden ones.

    Raises KitError with the mistakes of all files.
    """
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
        """Say whether a file is a case's input.

        A lone .in at the top, such as a student's own, is no case.
        """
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
        """Give a case with its input and files as bytes.

        Files that are only named lie beside `home`.
        """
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
    """Give input as a keyboard would, however the file was saved. Binary data is left alone."""
    text = decode(content)
    return content if "\0" in text else text.encode(errors="replace")


def _as_title(name: str) -> str:
    words = re.sub(r"[_-]+", " ", name).strip()
    return words[:1].upper() + words[1:]


def natural_order(name: str) -> list[tuple[str, int]]:
    """Give a key by which 2 comes before 10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,30})", name)]
