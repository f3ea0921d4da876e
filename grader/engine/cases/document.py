"""A case file as YAML. Text stays as it is written, so `007`, `1.10` and `yes` are just that."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from grader.core.text import decode
from grader.engine.cases.calls import literal
from grader.kit.yaml_file import Where, YamlFile

_PYTHON = "!python"  # tags quoted text that is to be read as a Python literal


@dataclass(frozen=True)
class Value:
    """What stands after `returns`."""

    value: Any
    written: str | None = None  # if it is one word or number, without quotes


class TextDocument(YamlFile):
    """Every scalar is text. A file that is a bare list stands for one with `list_key` alone."""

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
        """As Python reads it, or else as YAML does."""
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
    """YAML that CaseDocument reads back as `data`."""
    yaml, stream = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.Representer = _Writer
    yaml.default_flow_style, yaml.width = False, 2**30
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(data, stream)
    return stream.getvalue()
