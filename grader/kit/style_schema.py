"""The `style` section of the rubric."""

from __future__ import annotations

from fractions import Fraction

from pydantic import Field

from grader.kit.fields import Amount, Percent, Section, Words


class Rule(Section):
    enabled: bool = True
    weight: Amount = Field(
        Fraction(100), description="Percent of the criterion lost if the whole file is affected."
    )
    cap: Percent = Field(Fraction(100), description="Most that the rule can cost, in percent.")


def _rule(weight: int, cap: int) -> Rule:
    return Rule.model_construct(weight=Fraction(weight), cap=Fraction(cap))


class Indentation(Section):
    weight: Amount = Fraction(10)
    spaces: int = Field(2, ge=1, le=16)
    depth: Rule = _rule(100, 100)
    tabs: Rule = _rule(100, 100)


class Comments(Section):
    weight: Amount = Fraction(10)
    header: Rule = _rule(30, 30)
    functions: Rule = _rule(70, 70)


class Guide(Section):
    weight: Amount = Fraction(10)
    max_columns: int = Field(80, ge=20, le=1000)
    ignore: Words = Field((), description="pycodestyle codes to leave out, such as E731.")
    pycodestyle: Rule = _rule(100, 30)
    codes: dict[str, Rule] = Field({}, description="Other numbers for one pycodestyle code.")
    line_length: Rule = _rule(100, 30)
    trailing_space: Rule = _rule(100, 30)
    one_statement: Rule = _rule(100, 30)
    goto: Rule = _rule(100, 30)
    mutable_global: Rule = _rule(100, 30)


class Style(Section):
    allow_noqa: bool = False
    indentation: Indentation = Indentation.model_construct()
    comments: Comments = Comments.model_construct()
    guide: Guide = Guide.model_construct()

    def criteria(self) -> dict[str, tuple[str, Fraction]]:
        """Each criterion's title and weight."""
        return {
            "indentation": ("Indentation", self.indentation.weight),
            "comments": ("Comments", self.comments.weight),
            "guide": ("Style guide", self.guide.weight),
        }

    def rule(self, criterion: str, name: str, code: str = "") -> Rule:
        rule: Rule = getattr(getattr(self, criterion), name)
        special = self.guide.codes.get(code)
        if special is None:
            return rule
        return rule.model_copy(
            update={key: getattr(special, key) for key in special.model_fields_set}
        )
