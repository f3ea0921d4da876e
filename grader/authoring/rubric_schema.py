"""This makes a JSON Schema of rubric.yaml, for editors. Run this module to print it."""

from __future__ import annotations

import json
import warnings
from typing import Any

from grader.kit.schema import OptionalRule, Rubric

SCHEMA_PATH = "docs/rubric.schema.json"  # within a kit
Schema = dict[str, Any]
_NOTES = ("description", "default")
_NUMBER_AS_TEXT = {"type": "string", "pattern": r"^\s*[0-9]+(\.[0-9]*)?\s*%?\s*$"}


def _in_any_case(*words: str) -> Schema:
    spelt = ("".join(f"[{c.lower()}{c.upper()}]" for c in word) for word in words)
    return {"type": "string", "pattern": rf"^\s*({'|'.join(spelt)})\s*$"}


_SWITCH = [{"type": "boolean"}, _in_any_case("true", "false", "on", "off", "yes", "no")]
# What the loader takes in place of a whole section.
_SHORT_FORMS: dict[str, list[Any]] = {
    "LanguageSettings": [{"type": "string", "description": "The student's main file."}],
    **dict.fromkeys(("Rule", "Indentation", "Comments", "Guide"), _SWITCH),
    **dict.fromkeys(
        ("OptionalRule", *(k.__name__ for k in OptionalRule.__subclasses__())), _SWITCH
    ),
    "Style": [_in_any_case("pep8", "four-space")],
}


def schema_text() -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of sections' defaults, which are left out below
        strict = Rubric.model_json_schema()
    sections = strict.pop("$defs")
    lab = sections["LabSettings"]
    lab["required"].remove("parts")
    points = {"type": "number", "minimum": 0, "description": "Short for one part of these points."}
    lab["properties"]["points"] = points
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A grader rubric"}
    definitions = {}
    for name, section in sorted(sections.items()):
        forms = [_lenient(section), *_SHORT_FORMS.get(name, ())]
        forms += [] if section.get("required") or section is lab else [{"type": "null"}]
        definitions[name] = {"anyOf": forms} if forms[1:] else forms[0]
    definitions["LabSettings"]["oneOf"] = [{"required": ["parts"]}, {"required": ["points"]}]
    whole = {**schema, **_lenient(strict), "definitions": definitions}
    return json.dumps(whole, indent=1).replace("#/$defs/", "#/definitions/") + "\n"


def _lenient(strict: Schema) -> Schema:
    """Give the schema of a value, with the other spellings that the loader takes for it."""
    notes = {key: strict[key] for key in _NOTES if key in strict}
    if isinstance(notes.get("default"), dict):
        del notes["default"]
    own = {key: value for key, value in strict.items() if key not in (*_NOTES, "title")}
    for key in ("properties", "patternProperties"):
        if key in own:
            own[key] = {name: _lenient(each) for name, each in own[key].items()}
            own["additionalProperties"] = False
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(own.get(key), dict):
            own[key] = _lenient(own[key])
    if "anyOf" in own:
        own["anyOf"] = [_lenient(each) for each in own["anyOf"]]
    others = _other_spellings(own)
    return notes | ({"anyOf": [own, *others]} if others else own)


def _other_spellings(schema: Schema) -> list[Any]:
    if "enum" in schema:
        return [_in_any_case(*schema["enum"])]
    spellings: dict[str, list[Any]] = {
        "array": [{"type": ["string", "null"]}],
        "boolean": _SWITCH[1:],
        "integer": [_NUMBER_AS_TEXT],
        "number": [_NUMBER_AS_TEXT],
        "string": [{"type": "number"}],
    }
    return spellings.get(schema.get("type", ""), [])


if __name__ == "__main__":
    print(schema_text(), end="")
