"""The `structure` section of a lab: what the code must hold, and what it may not."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from grader.kit.fields import Amount, LanguageId, Section, lower_case

Construct = Literal[
    "break",
    "class",
    "comprehension",
    "continue",
    "do",
    "for",
    "global",
    "goto",
    "if",
    "lambda",
    "loop",
    "recursion",
    "switch",
    "ternary",
    "try",
    "while",
]
_NAME = r"[^\W\d]\w*"
_FIELD = re.compile(rf"(?P<type>[\w\s:<>,.*&\[\]]*?)(?P<name>\b{_NAME})\s*(?P<array>(\[\w*\])*)")
_MAX_ENTRY = 200  # characters


def split_field(field: str) -> tuple[str, str]:
    """Split `rank`, `int rank` or `char *names[]` into a type, which may be empty, and a name."""
    found = _FIELD.fullmatch(field.strip()) if len(field) <= _MAX_ENTRY else None
    if found is None:
        raise ValueError("should be a name, or a type and a name, such as `int rank`")
    return (found["type"] + found["array"]).strip(), found["name"]


def _field(given: str) -> str:
    split_field(given)
    return given.strip()


def _code_name(given: str) -> str:
    name = re.sub(r"^(struct|class)\s+", "", given.strip()).removesuffix("()").lstrip(".")
    if given and not re.fullmatch(rf"{_NAME}((\.|::){_NAME})*", name):
        raise ValueError("should be one name as it is written in code, such as `deal`")
    return name


def _module(given: str) -> str:
    name = re.sub(r"^(#\s*include|import\s)\s*", "", given.strip()).strip('<>";').removesuffix(".*")
    if not re.fullmatch(r"[\w./+-]+", name):
        raise ValueError("should be one module or header, such as `itertools` or `string.h`")
    return name


def _listed(given: Any) -> Any:
    """Read a list, which may also be one entry, or entries with commas between."""
    if isinstance(given, str):
        return [each.strip() for each in re.split(r",(?![^<]*>)", given) if each.strip()]
    return () if given is None else given


CodeName = Annotated[str, AfterValidator(_code_name)]
_LIST = BeforeValidator(_listed)


class StructureRule(Section):
    title: str = Field(description="What the report calls this check.")
    hint: str = ""
    part: str = ""
    criterion: str = ""
    weight: Amount = Fraction(1)
    languages: Annotated[tuple[LanguageId, ...], _LIST] = Field(
        (), description="The languages that the rule is for; all if left out."
    )
    type: CodeName = Field("", description="A struct or class to require, in any letter case.")
    function: CodeName = Field("", description="A function or method to require.")
    fields: Annotated[tuple[Annotated[str, AfterValidator(_field)], ...], _LIST] = Field(
        (), description="Its fields or parameters, each written as `rank` or `int rank`."
    )
    used: bool = Field(True, description="Whether the program must also make use of it.")
    forbid_calls: Annotated[tuple[CodeName, ...], _LIST] = Field(
        (), description="Functions or methods, such as `sorted` or `std::sort`."
    )
    forbid_imports: Annotated[tuple[Annotated[str, AfterValidator(_module)], ...], _LIST] = Field(
        (), description="Modules, packages or headers."
    )
    forbid_constructs: Annotated[
        tuple[Annotated[Construct, BeforeValidator(lower_case)], ...], _LIST
    ] = Field((), description="Features of the language, such as `loop` or `recursion`.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> StructureRule:
        required = self.type or self.function
        if self.type and self.function:
            raise ValueError("has both `type` and `function`. Make a rule for each")
        if self.fields and not required:
            raise ValueError("has `fields`, but no `type` or `function` that they belong to")
        if not (required or self.forbid_calls or self.forbid_imports or self.forbid_constructs):
            raise ValueError(
                "asks nothing. Add `type`, `function`, `forbid_calls`, `forbid_imports` "
                "or `forbid_constructs`"
            )
        return self
