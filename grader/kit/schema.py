"""This says what rubric.yaml may hold, from the small values up to the whole file."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from datetime import datetime, timezone
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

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

from grader.core.model import Reveal, figure
from grader.core.registry import language_packages
from grader.core.text import nearest
from grader.kit.dates import parse_moment, zone_name
from grader.kit.signature import parse_signature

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


def _readable_date(due: str) -> str:
    parse_moment(due, timezone.utc)
    return due


class Deadline(Section):
    due: Annotated[str, AfterValidator(_readable_date)] = Field(
        description="Such as 2027-02-05 23:59. A date alone means the end of that day."
    )
    timezone: Annotated[str, AfterValidator(zone_name)] = Field(
        description="Such as America/Chicago."
    )
    grace_minutes: int = Field(0, ge=0, le=100_000, description="Free minutes after the deadline.")
    grace_days: int = Field(0, ge=0, le=366, description="Free calendar days after the deadline.")
    penalty_per_day: Percent = Field(
        Fraction(10), description="Percent of the score, for each day begun after the grace."
    )
    max_penalty: Percent = Field(Fraction(100), description="The most that lateness can cost.")
    trust: Annotated[Literal["neither", "platform", "rubric"], BeforeValidator(lower_case)] = Field(
        "neither", description="Whose word counts where they differ on how late work is."
    )

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def moment(self) -> datetime:
        """Give the last second that is on time."""
        return parse_moment(self.due, self.zone)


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
    """This is a rule that is off until the rubric names it."""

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


Command = Annotated[
    Words, BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given)
]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"is no regular expression: {error}") from None
    return text


Pattern = Annotated[str, Field(max_length=1000), AfterValidator(_pattern)]


class SuiteCheck(Section):
    """These are the options of a suite's test.

    What is left out comes from the suite, then from the test itself.
    """

    title: str = ""
    hint: str = ""
    weight: Amount | None = None
    part: str = ""
    criterion: str = ""
    reveal: Annotated[Reveal | None, BeforeValidator(lower_case)] = None
    public: bool = Field(False, description="Students get a copy of this test.")


class Suite(SuiteCheck):
    runner: Annotated[str, BeforeValidator(lower_case)] = Field(
        description="pytest, unittest, doctest, ok, nbgrader, junit, unity, catch2, googletest, "
        "asserts, node, steps, tap or junit-xml."
    )
    tests: FileNames = Field((), description="The files or folders that hold the tests.")
    files: FileNames = Field((), description="Other files or folders that the tests need.")
    public: bool = Field(False, description="It lies in student_template/, not in reference/.")
    visibility: Literal["", "visible", "after_due_date", "after_published", "hidden"] = Field(
        "", description="As on Gradescope, for the tests that do not set their own."
    )
    language: LanguageId | None = Field(None, description="Needed in a lab of several languages.")
    checks: dict[str, SuiteCheck] = Field({}, description="By a test's name; `*` is any text.")
    leave_out: Words = Field((), description="Names of tests that do not count; `*` is any text.")
    args: Command = Field((), description="For pytest, the JVM or the test program.")
    folder: FileName | None = Field(None, description="Python: where the runner is started.")
    steps: Words = Field((), description="For the runner `steps`: shell commands, in order.")
    pass_line: Pattern = Field("", description="A printed line that says that a check passed.")
    fail_line: Pattern = Field("", description="A printed line that says that a check failed.")
    at_least: float = Field(
        0, ge=0, description="The points, or else the number, of the reference's printed lines."
    )
    output: Literal["same", "any"] = Field(
        "same", description="`any` if a test program's exit code says all there is to say."
    )
    build: Command = Field((), description="C and C++: a command such as `make tests`.")
    program: FileName | None = Field(None, description="The test program that `build` makes.")
    sanitize: bool = Field(False, description="C and C++: a misuse of memory fails its test.")
    no_leaks: bool = Field(False, description="C and C++: adds a check that nothing leaks.")
    command: Command = Field((), description="tap and junit-xml: what runs the tests.")
    results: FileName | None = Field(None, description="Where `command` writes, if not to stdout.")
    only: Command = Field((), description="A command that runs the one test `{name}`.")
    must_fail: Words = Field((), description="Tests planted to fail. A pass means review.")
    runtime: Words = Field((), description="Folders outside /usr that `command` must read.")
    subject: FileNames = Field((), description="The right program, if students write the tests.")
    bugs: FileName | None = Field(None, description="A folder of wrong versions of `subject`.")
    mutants: int = Field(0, ge=0, le=100, description="How many mutants of `subject` count.")

    @model_validator(mode="after")
    def _complete(self) -> Suite:
        if self.subject and not (self.bugs or self.mutants):
            raise ValueError("has `subject`, so it needs `bugs` or `mutants` to be caught")
        if self.subject and self.tests:
            raise ValueError("has `subject`, so the students write the tests. Take out `tests`")
        if (self.runner == "steps") != bool(self.steps):
            raise ValueError("needs both `runner: steps` and `steps`, or neither")
        if not self.subject and (self.bugs or self.mutants or not (self.tests or self.steps)):
            raise ValueError("needs `tests`, or `subject` if students write the tests")
        if bool(self.build) != bool(self.program):
            raise ValueError("needs both `build` and `program`, or neither")
        return self

    @property
    def has_public_tests(self) -> bool:
        """Say whether it is a hidden suite, of which students get single tests."""
        return not self.public and any(each.public for each in self.checks.values())

    def options_of(self, name: str) -> SuiteCheck:
        """Give a test's options. Of several patterns that fit a test, the later one counts."""
        given: dict[str, Any] = {}
        for options in (self, *(v for k, v in self.checks.items() if is_named(name, [k]))):
            given |= {
                key: getattr(options, key)
                for key in options.model_fields_set & SuiteCheck.model_fields.keys()
                if key != "title" or options is not self
            }
        return SuiteCheck.model_construct(**given)


def is_named(name: str, patterns: Iterable[str]) -> bool:
    """Say whether a pattern names a test.

    A test may be named without its file, its class or its parameters.
    """
    family = name.partition("[")[0]
    starts = [0, *(n + 1 for n, sign in enumerate(family) if sign in ".:/")]
    spellings = [each[n:] for each in (name, family) for n in starts]
    return any(fnmatchcase(s, p.replace("[", "[[]")) for p in patterns for s in spellings)


def lies_in(name: str, paths: Iterable[str]) -> bool:
    return any(name == each or name.startswith(f"{each}/") for each in paths)


_DEDUCTION = re.compile(r"[-−–]?\s*([0-9]{1,6}(?:[.,][0-9]{1,2})?|\.[0-9]{1,2})\s*(%?)")


class Deduction(NamedTuple):
    amount: Fraction
    is_percent: bool  # of what the lab is out of

    def points(self, out_of: Fraction) -> Fraction:
        return self.amount * out_of / 100 if self.is_percent else self.amount

    @property
    def as_typed(self) -> str:
        return f"-{figure(self.amount)}%" if self.is_percent else f"-{figure(self.amount)}"

    def __str__(self) -> str:
        if self.is_percent:
            return f"{figure(self.amount)}%"
        return f"{figure(self.amount)} {'point' if self.amount == 1 else 'points'}"


def read_deduction(text: str) -> Deduction:
    """Read points or a percentage. Both `5` and `-5` take five off. Raises ValueError."""
    found = _DEDUCTION.fullmatch(text.strip())
    if found is None:
        raise ValueError("should be the points or the percentage to take off, like -5 or -10%")
    deduction = Deduction(Fraction(found[1].replace(",", ".")), bool(found[2]))
    if deduction.is_percent and deduction.amount > 100:
        raise ValueError("is a percentage, so it should be at most 100%")
    return deduction


def _readable_deduction(text: str) -> str:
    read_deduction(text)
    return text


class MendSettings(Section):
    deduction: Annotated[str, AfterValidator(_readable_deduction)] = Field(
        "5%", description="What a mend by staff costs: points, or a percentage of the lab's."
    )


FORMAT = 1
BUILD_CRITERION = "compiles"


class Split(Section):
    correctness: Percent = Fraction(70)
    style: Percent = Fraction(30)

    @model_validator(mode="before")
    @classmethod
    def _one_implies_the_other(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) == 1:
            ((key, share),) = given.items()
            if key in ("correctness", "style") and isinstance(share, int) and 0 <= share <= 100:
                return {"correctness": 100 - share, "style": 100 - share, key: share}
        return given

    @model_validator(mode="after")
    def _adds_up(self) -> Split:
        if self.correctness + self.style != 100:
            raise ValueError("should have `correctness` and `style` that add up to 100")
        return self


class Limits(Section):
    cpu_seconds: float = Field(1, gt=0, le=600, description="For one call or one program run.")
    check_seconds: float = Field(5, gt=0, le=3600, description="CPU time for all of one check.")
    sleep_seconds: float = Field(2, gt=0, le=600, description="Time asleep, for one check.")
    wall_seconds: float = Field(60, gt=0, le=7200, description="The backstop, for one check.")
    timeout_budget_seconds: float = Field(
        3, gt=0, le=7200, description="Time lost to timeouts before the limits drop to a tenth."
    )
    memory_mb: int = Field(256, ge=32, le=65536)
    stack_mb: int = Field(8, ge=8, le=1024, description="For deep recursion, in any language.")
    output_kb: int = Field(256, ge=1, le=65536, description="For one call or one program run.")
    disk_mb: int = Field(16, ge=1, le=4096)
    files: int = Field(64, ge=1, le=10000)
    processes: int = Field(16, ge=1, le=1024, description="Processes and threads at one time.")
    build_seconds: float = Field(20, gt=0, le=3600, description="CPU time for compiling.")
    build_memory_mb: int = Field(1024, ge=128, le=65536)


class Criterion(Section):
    title: str = ""
    weight: Amount = Fraction(1)
    public: Percent = Field(Fraction(0), description="Percent of it that public tests decide.")
    by_hand: bool = Field(False, description="Staff give its points with `grader mark`.")
    part: str = Field("", description="The part that a by-hand criterion belongs to.")
    points: Amount | None = Field(
        None, description="By hand only: exactly this much of its part, in place of a weight."
    )

    @model_validator(mode="after")
    def _points_by_hand(self) -> Criterion:
        if self.points is not None and not self.by_hand:
            raise ValueError("has `points`, which needs `by_hand: true`. Otherwise use `weight`")
        return self


class Part(Section):
    title: str = ""
    points: Amount
    extra_credit: bool = False


class LanguageSettings(Section):
    file: FileName = Field(description="The student's main file.")
    also: FileNames = Field((), description="Other files that the student writes.")
    flags: Annotated[
        Words, BeforeValidator(lambda given: given.split() if isinstance(given, str) else given)
    ] = Field((), description="Compiler and linker flags.")
    driver: FileName | None = Field(None, description="A staff main program, in reference/.")
    packages: Words = Field((), description="Installed Python packages that students may import.")
    prelude: FileName | None = Field(
        None, description="Python: a file of student_template/ whose names need no import."
    )

    @model_validator(mode="before")
    @classmethod
    def _file_alone(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given

    @property
    def files(self) -> tuple[str, ...]:
        return (self.file, *self.also)


class Portal(Section):
    max_attempts: int | None = Field(None, ge=1)
    pause_minutes: float = Field(0, ge=0, le=100_000)
    before_release: Annotated[Literal["public", "score", "all"], BeforeValidator(lower_case)] = (
        Field("public", description="What students see until staff release the grades.")
    )


def _signature(text: str) -> str:
    parse_signature(text)
    return text


class Defaults(Section):
    """This is what the top of the rubric sets for every lab, and a lab may set for itself."""

    split: Split = Split.model_construct()
    reveal: Annotated[Reveal, BeforeValidator(lower_case)] = "example"
    seed: int = 0
    criteria: dict[Id, Criterion] = Field(
        {
            BUILD_CRITERION: Criterion.model_construct(
                title="Does it compile?", weight=Fraction(10)
            ),
            "works": Criterion.model_construct(title="Does it work?", weight=Fraction(50)),
            "bugs": Criterion.model_construct(title="Are there any bugs?", weight=Fraction(40)),
        },
        min_length=1,
    )
    limits: Limits = Limits.model_construct()
    style: Style = Style.model_construct()
    portal: Portal = Portal.model_construct()
    mend: MendSettings = MendSettings.model_construct()


class LabSettings(Defaults):
    title: str = ""
    languages: dict[LanguageId, LanguageSettings] = Field(min_length=1)
    functions: Annotated[
        tuple[Annotated[str, AfterValidator(_signature)], ...], BeforeValidator(one_or_many)
    ] = Field((), description="Entry points that the work must have.")
    support: FileNames = Field((), description="Files of student_template/ that the code may use.")
    parts: dict[Id, Part] = Field(min_length=1)
    suites: dict[Id, Suite] = Field({}, description="Tests that their own runner runs.")
    weights: dict[str, Amount] = Field({}, description="Other weights for checks, by test name.")
    structure: dict[Id, StructureRule] = Field({}, description="What the code must hold, or not.")
    deadline: Deadline | None = None

    @model_validator(mode="before")
    @classmethod
    def _points_alone(cls, given: Any) -> Any:
        if isinstance(given, dict) and "points" in given and "parts" not in given:
            rest = {key: value for key, value in given.items() if key != "points"}
            return {**rest, "parts": {"main": {"points": given["points"]}}}
        return given


class TermSettings(Section):
    drop_lowest: int = Field(0, ge=0, strict=True, description="Labs left out of each total.")
    drop_by: Annotated[Literal["percentage", "benefit"], BeforeValidator(lower_case)] = Field(
        "percentage", description="Drop the lowest percentages, or whatever helps each most."
    )
    slip_days: int = Field(0, ge=0, le=366, strict=True, description="Free late days for a term.")
    weights: dict[Id, Amount] = Field({}, description="What a lab's points are multiplied by.")

    def weight_of(self, lab_id: str) -> Fraction:
        return self.weights.get(lab_id, Fraction(1))


class Rubric(Defaults):
    format: int = Field(FORMAT, ge=1)
    course: str = ""
    audience: Literal["staff", "students"] = Field(
        "staff", description="`students` marks the public copy inside a handout."
    )
    term: TermSettings = TermSettings.model_construct()
    labs: dict[Id, LabSettings] = Field(min_length=1)
