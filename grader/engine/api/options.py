"""This is what an author may say of a check, in `@pytest.mark.check` or in a case file."""

from __future__ import annotations

from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator

from grader.core.model import Reveal
from grader.kit.schema import Amount, Section, Words, lower_case

MARKER = "check"


class Options(Section):
    title: str = ""
    hint: str = ""
    weight: Amount = Fraction(1)
    part: str = ""
    criterion: str = ""
    after: Words = ()
    reveal: Annotated[Reveal | None, BeforeValidator(lower_case)] = None
    languages: Words = ()
    sanitize: bool | None = None  # None: under the criterion `bugs`
