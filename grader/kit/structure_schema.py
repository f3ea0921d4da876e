"""The `structure` section of a lab: what the code must hold, and what it may not."""

from __future__ import annotations

from fractions import Fraction

from grader.kit.fields import Amount, Section, Words


class StructureRule(Section):
    title: str
    hint: str = ""
    part: str = ""
    criterion: str = ""
    weight: Amount = Fraction(1)
    languages: Words = ()
    # What is required, with `fields`; `used` also asks that the program makes use of it.
    type: str = ""  # a struct or class
    function: str = ""
    fields: Words = ()
    used: bool = True
    # What is forbidden.
    forbid_calls: Words = ()
    forbid_imports: Words = ()
    forbid_constructs: Words = ()
