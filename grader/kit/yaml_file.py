"""Reading a YAML file into a schema, with every mistake reported on its line."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from grader.core.errors import KitError
from grader.core.text import clip, decode, nearest, printable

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
    """Plain data, and the line of each key in it. Only numbers, truth and null are converted."""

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
        """The line of a key, or of its closest ancestor that is written down."""
        path = tuple(where)
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path, 1)

    def complain(self, where: Sequence[str | int], message: str) -> None:
        self.mistakes.append(Mistake(self.line_of(where), message))

    def parse(self, schema: type[Model]) -> Model | None:
        """The data as `schema`, or None with its mistakes noted."""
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
    """The keys that the schema allows at a place."""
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
