"""The `style` section of the rubric."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from grader.core.text import nearest
from grader.kit.fields import (
    Amount,
    FileName,
    Id,
    LanguageId,
    Percent,
    Section,
    lower_case,
    one_or_many,
)

# Indentation covers these, the build reports syntax errors, and line ends never cost.
_NEVER_CHECKED = ("E10", "E11", "W191", "W292", "E9")
_OFF_UNLESS_NAMED = ("E121", "E123", "E126", "E226", "E24", "E704", "W503", "W504")
_CODES = re.findall(
    r"\w+",
    """E101 E111 E112 E113 E114 E115 E116 E117 E121 E122 E123 E124 E125 E126 E127 E128 E129 E131
    E133 E201 E202 E203 E204 E211 E221 E222 E223 E224 E225 E226 E227 E228 E231 E241 E242 E251 E252
    E261 E262 E265 E266 E271 E272 E273 E274 E275 E301 E302 E303 E304 E305 E306 E401 E402 E501 E502
    E701 E702 E703 E704 E711 E712 E713 E714 E721 E722 E731 E741 E742 E743 E901 E902 W191 W291 W292
    W293 W391 W503 W504 W505 W605""",
)
_SWITCH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}

_PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "pep8": {"indentation": {"spaces": 4}, "guide": {"max_columns": 79, "naming": True}},
    "four-space": {"indentation": {"spaces": 4}, "guide": {"max_columns": 100, "naming": True}},
}
# An older rubric keeps its scores without these. New kits and labs name them.
LAYOUT_RULES = (
    "operator_spacing",
    "comma_spacing",
    "keyword_spacing",
    "bracket_spacing",
    "brace_spacing",
    "blank_lines",
    "commented_code",
)
Case = Literal["snake_case", "camelCase", "PascalCase", "UPPER_CASE"]
Cases = Annotated[tuple[Case, ...], BeforeValidator(one_or_many)]


def _switch(given: Any) -> bool | None:
    return _SWITCH.get(str(given).strip().lower()) if isinstance(given, bool | str) else None


def _code_or_prefix(given: str) -> str:
    code = given.strip().upper()
    if not code or not any(each.startswith(code) for each in _CODES):
        guess = nearest(code, _CODES) or "E731"
        raise ValueError(f"should name a pycodestyle code, such as `{guess}`")
    return code


def _whole_code(given: str) -> str:
    code = _code_or_prefix(given)
    if code not in _CODES:
        whole = next(each for each in _CODES if each.startswith(code))
        raise ValueError(f"should be one whole pycodestyle code, such as `{whole}`")
    if code.startswith(_NEVER_CHECKED):
        raise ValueError("is about indentation, line ends or syntax, which the guide leaves alone")
    return code


def _split_codes(given: Any) -> Any:
    """Read codes that are written as pycodestyle's own settings have them: `E731,W391`."""
    if given is None:
        return ()
    return given.replace(",", " ").split() if isinstance(given, str) else given


CodePrefixes = Annotated[
    tuple[Annotated[str, AfterValidator(_code_or_prefix)], ...], BeforeValidator(_split_codes)
]


class Rule(Section):
    enabled: bool = Field(True, description="`goto: off` is short for `goto: {enabled: false}`.")
    weight: Amount = Field(
        Fraction(100), description="Percent of the criterion lost if the whole file is affected."
    )
    cap: Percent = Field(Fraction(100), description="Most that the rule can cost, in percent.")

    @model_validator(mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        switch = _switch(given)
        if switch is None and isinstance(given, str | int | float):
            raise ValueError("should be `on`, `off`, or settings such as {weight: 100, cap: 30}")
        return given if switch is None else {"enabled": switch}


class OptionalRule(Rule):
    """A rule that is off until the rubric names it."""

    cap: Percent = Field(Fraction(30), description="Most that the rule can cost, in percent.")

    @model_validator(mode="before")
    @classmethod
    def _named_means_on(cls, given: Any) -> Any:
        return {"enabled": True, **given} if isinstance(given, dict) else given


class Naming(OptionalRule):
    functions: Cases = Field((), description="The cases allowed; if left out, the language's own.")
    variables: Cases = ()
    classes: Cases = ()
    constants: Cases = ()
    min_length: int = Field(1, ge=1, le=20, description="Loop variables may be shorter.")


class MagicNumbers(OptionalRule):
    allowed: Annotated[
        tuple[float, ...], BeforeValidator(lambda n: (n,) if isinstance(n, int | float) else n)
    ] = Field((0, 1, 2), description="Numbers that need no name, with either sign.")


class FunctionLength(OptionalRule):
    max_lines: int = Field(40, ge=1, le=10_000, description="Not counting comments or blank lines.")


class NestingDepth(OptionalRule):
    max_depth: int = Field(4, ge=1, le=100, description="Loops and branches within each other.")


class CustomRule(OptionalRule):
    file: FileName = Field("style_rules.py", description="Holds a function of the rule's name.")
    languages: Annotated[tuple[LanguageId, ...], BeforeValidator(one_or_many)] = Field(
        (), description="The languages that the rule is for; all if left out."
    )


class StyleCriterion(Section):
    weight: Amount = Field(Fraction(10), description="Its share of style; 0 switches it off.")

    @model_validator(mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        switch = _switch(given)
        if switch is None:
            return given
        return {} if switch else {"weight": 0}


def _rule(weight: int, cap: int, description: str) -> Any:
    default = Rule.model_construct(weight=Fraction(weight), cap=Fraction(cap))
    return Field(default, description=description)


def _off(kind: type[OptionalRule], description: str) -> Any:
    return Field(kind.model_construct(set(), enabled=False), description=description)


class Indentation(StyleCriterion):
    spaces: int = Field(2, ge=1, le=16, description="For each level.")
    depth: Rule = _rule(100, 100, "Each block is one level deeper than its opener.")
    tabs: Rule = _rule(100, 100, "No tabs in indentation.")


class Comments(StyleCriterion):
    header: Rule = _rule(30, 30, "A comment at the top of each file.")
    functions: Rule = _rule(70, 70, "A comment on or in each function.")
    ignore_filler: bool = Field(True, description="Whether comments such as `asdf` earn nothing.")
    count_stub_comments: bool = Field(
        False, description="Whether the stub's comments count, apart from its TODOs."
    )


class Guide(StyleCriterion):
    max_columns: int = Field(80, ge=20, le=1000, description="The longest line allowed.")
    ignore: CodePrefixes = Field((), description="pycodestyle codes to leave out: E731, or E7.")
    pycodestyle: Rule = _rule(100, 30, "Python. The cap holds for each code by itself.")
    codes: dict[Annotated[str, AfterValidator(_whole_code)], Rule] = Field(
        {}, description="Other numbers for one pycodestyle code."
    )
    line_length: Rule = _rule(100, 30, "C, C++ and Java: at most `max_columns`.")
    trailing_space: Rule = _rule(100, 30, "C, C++ and Java: no space at a line's end.")
    one_statement: Rule = _rule(100, 30, "C, C++ and Java: one statement a line.")
    goto: Rule = _rule(100, 30, "C and C++: no `goto`.")
    mutable_global: Rule = _rule(100, 30, "C, C++ and Java: no global that can change.")
    operator_spacing: OptionalRule = _off(OptionalRule, "C, C++ and Java: `a = b`, not `a=b`.")
    comma_spacing: OptionalRule = _off(OptionalRule, "C, C++ and Java: `f(a, b)`, not `f(a ,b)`.")
    keyword_spacing: OptionalRule = _off(OptionalRule, "C, C++ and Java: one of `if (` and `if(`.")
    bracket_spacing: OptionalRule = _off(OptionalRule, "C, C++ and Java: one of `f(` and `f (`.")
    brace_spacing: OptionalRule = _off(OptionalRule, "C, C++ and Java: `} else {`, not `}else{`.")
    blank_lines: OptionalRule = _off(OptionalRule, "C, C++ and Java: at most two in a row.")
    commented_code: OptionalRule = _off(OptionalRule, "C, C++ and Java: no code in comments.")
    naming: Naming = _off(Naming, "Names are written in the usual case.")
    magic_numbers: MagicNumbers = _off(MagicNumbers, "Numbers have names.")
    function_length: FunctionLength = _off(FunctionLength, "Functions are short.")
    nesting_depth: NestingDepth = _off(NestingDepth, "Blocks are not nested deeply.")
    unused_variables: OptionalRule = _off(OptionalRule, "Each local variable is read.")
    custom: dict[Id, CustomRule] = Field({}, description="The course's own rules.")


class Style(Section):
    preset: Annotated[Literal["pep8", "four-space"] | None, BeforeValidator(lower_case)] = Field(
        None, description="Starting values, which the keys beside it override."
    )
    earned_on_work: bool = Field(
        True, description="Whether a file with next to no code earns only a share of style."
    )
    enough_steps: int | None = Field(
        None, ge=1, le=10_000, description="The work that earns all; by default from the reference."
    )
    allow_noqa: bool = Field(False, description="Whether a `noqa` comment excuses its line.")
    indentation: Indentation = Indentation.model_construct()
    comments: Comments = Comments.model_construct()
    guide: Guide = Guide.model_construct()

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        """Write a preset out, so that a lab's preset overrides what the top of the rubric sets."""
        if isinstance(given, str) and lower_case(given) in _PRESETS:
            given = {"preset": given}
        if not isinstance(given, dict):
            return given
        filled = dict(given)
        for name, values in _PRESETS.get(lower_case(str(given.get("preset"))), {}).items():
            own = given.get(name)
            if own is None or _switch(own) or isinstance(own, dict):
                filled[name] = values | (own if isinstance(own, dict) else {})
        return filled

    def criteria(self) -> dict[str, tuple[str, Fraction]]:
        """Give each criterion's title and weight."""
        return {
            "indentation": ("Indentation", self.indentation.weight),
            "comments": ("Comments", self.comments.weight),
            "guide": ("Style guide", self.guide.weight),
        }

    def rule(self, criterion: str, name: str, code: str = "") -> Rule:
        if name == "custom":  # a stored finding may outlive its rule
            return self.guide.custom.get(code) or Rule.model_construct(weight=Fraction(0))
        rule: Rule = getattr(getattr(self, criterion), name)
        special = self.guide.codes.get(code)
        if special is None:
            return rule
        return rule.model_copy(
            update={key: getattr(special, key) for key in special.model_fields_set}
        )

    def checks_rule(self, name: str) -> bool:
        """Tell whether a rule of the guide is on, or any code that belongs to it."""
        if name == "pycodestyle" and self.guide.codes:
            return True
        return self.rule("guide", name).enabled

    def checks_code(self, code: str) -> bool:
        """Tell whether a pycodestyle code counts. Naming one under `codes` turns it on."""
        if code.startswith(_NEVER_CHECKED + self.guide.ignore):
            return False
        if code.startswith(_OFF_UNLESS_NAMED) and code not in self.guide.codes:
            return False
        return self.rule("guide", "pycodestyle", code).enabled
