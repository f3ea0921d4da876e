"""Building blocks of the rubric's schema."""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from grader.core.registry import language_packages

MAX_AMOUNT = 1_000_000


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


def _amount(given: Any) -> Fraction:
    try:
        if isinstance(given, Fraction):
            return given
        # Through the text, so that 0.1 is one tenth and not the nearest float.
        number = Decimal(str(given).strip().removesuffix("%"))
        if 0 <= number <= MAX_AMOUNT and -20 < int(number.as_tuple().exponent) < 20:
            return Fraction(number)
    except ArithmeticError:
        pass
    raise ValueError(f"should be a number from 0 to {MAX_AMOUNT:,}, written like 10 or 2.5")


def _at_most_100(amount: Fraction) -> Fraction:
    if amount > 100:
        raise ValueError("is a percentage, so it should be at most 100")
    return amount


def _inside_folder(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts:
        raise ValueError("should be a file name inside the lab's folder")
    return str(path)


def one_or_many(given: Any) -> Any:
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else given


def lower_case(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


Amount = Annotated[
    Fraction,
    PlainValidator(_amount),
    PlainSerializer(lambda amount: int(amount) if amount.denominator == 1 else float(amount)),
    WithJsonSchema({"type": "number", "minimum": 0}),
]
Percent = Annotated[Amount, AfterValidator(_at_most_100)]
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
if TYPE_CHECKING:
    LanguageId = str
else:
    LanguageId = Annotated[Literal[tuple(language_packages())], BeforeValidator(lower_case)]
FileName = Annotated[str, AfterValidator(_inside_folder)]
Words = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]
FileNames = Annotated[tuple[FileName, ...], BeforeValidator(one_or_many)]
