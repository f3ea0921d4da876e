"""Adding a lab to rubric.yaml without touching a byte of what is there."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from grader.core.errors import KitError
from grader.core.text import encoding_of
from grader.kit.yaml_file import YamlFile

_BY_MARK = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_OPEN_BRACE = re.compile(r"""labs["']?\s*:\s*\{""")


def with_lab(name: str, content: bytes, lab_id: str, settings: Mapping[str, Any]) -> bytes:
    """The file in its own encoding and line ends, with the lab after its last one."""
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
    """What is added is ASCII, so any single-byte codec does for the rest."""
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
        line, entry = lines[start - 1], json.dumps({lab_id: settings})[1:-1] + ", " * bool(labs)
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
