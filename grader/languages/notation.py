"""This shows a test's calls and values, which are Python, as the student's language writes them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Failure
from grader.kit.signature import Signature, ValueType
from grader.languages import language
from grader.languages.description import Notation

_TOKEN = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|[\w.]+\(?|.|\n""")
_IS_VALUE = re.compile(r"""[\['"]|(?:True|False|None)$""")


def in_language(failure: Failure, language_id: str, signatures: Sequence[Signature]) -> Failure:
    notation = language(language_id).notation
    if notation is None or not any(f"{each.name}(" in failure.call for each in signatures):
        return failure

    def value(text: str | None) -> str | None:
        is_value = text and not failure.is_text and _IS_VALUE.match(text)
        return _rewrite(text or "", notation, ()) if is_value else text

    call = _rewrite(failure.call, notation, signatures)
    call = re.sub(r"(?m)^(\w+ = )((?:new )?(\w+)\(.*)", r"\3 \1\2", call)
    if "\n" in call:
        call = re.sub(r"(?m)(?<=\))$", ";", call)
    failure = replace(
        failure, call=call, expected=value(failure.expected), actual=value(failure.actual)
    )
    if wanted := re.fullmatch(r"raises (\w+)", failure.expected or ""):
        name = notation.exceptions.get(wanted[1], wanted[1])
        message = failure.message.replace(f"raise {wanted[1]}", f"throw {name}")
        return replace(failure, message=message, expected=f"throws {name}")
    if "(None)" in failure.message:
        message = failure.message.replace("None", notation.null)
        return replace(failure, message=message, remedy="")
    return failure


def _rewrite(text: str, notation: Notation, signatures: Sequence[Signature]) -> str:
    """Rewrite token by token, since a long value has been cut short."""
    classes = {each.owner or each.name for each in signatures if each.owner or each.is_constructor}
    words = {"True": "true", "False": "false", "None": notation.null}
    coming: list[ValueType] = []  # the types of the call's arguments, from the present one on
    pieces, depth, length = [], 0, 0
    if not notation.has_classes:
        text = re.sub(r"\b\w+\(\)\.(?=\w)", "", text)
    tokens = _TOKEN.findall(text)
    for index, token in enumerate(tokens):
        declared = coming[0] if coming and coming[0].depth else None
        if token[0] == "'" and len(token) > 1:
            token = '"' + re.sub(r'\\.|"', _requoted, token[1:-1]) + '"'
        elif token.endswith("(") and len(token) > 1:
            name = token[:-1].rpartition(".")[2]
            known = next((each.parameters for each in signatures if each.name == name), None)
            coming = [kind for _, kind in known or ()]
            token = notation.new + token if name in classes else token
        elif token == "[":
            token, depth = "{", depth + 1
            if depth == 1:
                length = int(tokens[index + 1 : index + 2] != ["]"])
                token = notation.array(declared) + token if declared else token
        elif token == "]":
            depth -= 1
            token = f"}}, {length}" if declared and not depth and notation.passes_length else "}"
        elif token == ",":
            length += depth == 1
            coming = coming if depth else coming[1:]
        pieces.append(words.get(token, token))
    return "".join(pieces)


def _requoted(found: re.Match[str]) -> str:
    return {"\\'": "'", '"': '\\"'}.get(found[0], found[0])
