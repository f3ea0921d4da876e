"""What a case file may hold. An expectation that is named but left empty is the reference's."""

from __future__ import annotations

import re
import shlex
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from grader.engine.cases import calls
from grader.engine.options import Options
from grader.kit.fields import FileName, Section, lower_case
from grader.kit.yaml_file import suggest

WAYS = ("lines", "exact", "tokens", "contains", "pattern")
OF_CALLS = ("returns", "raises", "output")
OF_PROGRAMS = ("output", "stderr", "exit", "writes")
# Words that other graders use, and that no spelling check would lead from.
_GUESSES = {
    **dict.fromkeys(("expect", "expected", "result"), "`returns` for a call, or else `output`"),
    "stdin": "`input`",
    "stdout": "`output`",
    "exit_code": "`exit`",
}
_FUNCTION = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")


def _lines(given: Any) -> Any:
    if isinstance(given, list) and all(isinstance(line, str | None) for line in given):
        return "".join(f"{line or ''}\n" for line in given)
    return given


def _words(given: Any) -> Any:
    try:
        return shlex.split(given) if isinstance(given, str) else given or ()
    except ValueError:
        raise ValueError("has a quote that is not closed") from None


def _named_files(given: Any) -> Any:
    """A name without content stands for the file of that name."""
    names = [given] if isinstance(given, str) else given
    is_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return dict.fromkeys(names) if is_names else given


def _way(given: str) -> str:
    if given.lower() not in WAYS and not _FUNCTION.fullmatch(given):
        raise ValueError(f"is not a way to compare, or a `module.function`. {suggest(given, WAYS)}")
    return given.lower() if given.lower() in WAYS else given


def _call(given: str) -> str:
    calls.parse(given)
    return given


def _exit(given: str) -> str:
    code = given.strip().lower()
    if not re.fullmatch(r"any|nonzero|1?[0-9]?[0-9]|2[0-4][0-9]|25[0-5]", code):
        raise ValueError("should be a number from 0 to 255, `nonzero` or `any`")
    return code


def _exception(given: str) -> str:
    name = re.split(r"\.|::", given.strip())[-1]
    if not name.isidentifier():
        raise ValueError("should be the name of an exception, such as ValueError")
    return name


def _name(given: str) -> str:
    if re.search(r"[\[\]/\\]|::", given) or len(given) > 100 or not given.isprintable():
        raise ValueError("should be a few words, without brackets, slashes or `::`")
    return given


def _case_rule(given: Any) -> Any:
    word = str(lower_case(given)).lower()
    return {"yes": "true", "on": "true", "no": "false", "off": "false"}.get(word, word)


Text = Annotated[str, BeforeValidator(_lines)]
Call = Annotated[str, AfterValidator(_call)]
NamedFiles = Annotated[dict[FileName, Text | None], BeforeValidator(_named_files)]
Tolerance = Annotated[Decimal, Field(ge=0, le=10**30, allow_inf_nan=False)]


class Settings(Options):
    """What a file may set for all of its cases, and a case for itself."""

    compare: Annotated[str, AfterValidator(_way)] = "lines"
    ignore_case: Annotated[Literal["true", "false", "ascii"], BeforeValidator(_case_rule)] = "false"
    tolerance: Tolerance | None = None
    absolute_tolerance: Tolerance | None = None
    relative_tolerance: Tolerance | None = None
    exact_integers: bool = False  # the tolerances hold only where a fraction is expected
    args: Annotated[tuple[str, ...], BeforeValidator(_words)] = ()
    files: NamedFiles = Field({})
    exit: Annotated[str, AfterValidator(_exit)] | None = None


class Step(Section):
    call: Call = ""
    returns: Any = None  # a document.Value
    raises: Annotated[str, AfterValidator(_exception)] = ""
    output: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _call_alone(cls, given: Any) -> Any:
        return {"call": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_ending(self) -> Step:
        if {"returns", "raises"} <= self.model_fields_set:
            raise ValueError("has both `returns` and `raises`. Keep one")
        return self


class Case(Step, Settings):
    name: Annotated[str, AfterValidator(_name)] = ""
    steps: tuple[Step, ...] = ()
    input: Text | None = None
    stderr: Text | None = None
    writes: NamedFiles = Field({})

    @model_validator(mode="before")
    @classmethod
    def _expectations_go_to_the_last_step(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if key := min(given.keys() & _GUESSES.keys(), default=""):
            raise ValueError(f"has the unknown key `{key}`. Write {_GUESSES[key]}")
        if isinstance(given.get("call"), list):
            raise ValueError("has a list under `call`. Write `steps` for that")
        if not isinstance(given.get("steps"), list):
            return given
        if not given["steps"]:
            raise ValueError("has no `steps` in its list. Add one")
        *earlier, last = given["steps"]
        last = dict(last) if isinstance(last, dict) else {"call": last}
        moved = {key: given[key] for key in OF_CALLS if key in given and key not in last}
        rest = {key: value for key, value in given.items() if key not in moved}
        return rest | {"steps": [*earlier, last | moved]}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Case:
        given = self.model_fields_set
        if not given:
            raise ValueError("has an empty entry. Write a `call` or an `input` there")
        if self.steps and (clash := given & {"call", *OF_CALLS}):
            raise ValueError(f"has `{min(clash)}` both beside its `steps` and in them. Keep one")
        if not all(step.call for step in self.plan):
            raise ValueError("has a step without a `call`. Add it")
        if not self.plan and (stray := given & {"returns", "raises"}):
            raise ValueError(f"has `{min(stray)}` but no `call`. A whole program has `output`")
        if self.plan and (stray := given & {"args", "stderr", "exit", "writes"}):
            raise ValueError(f"has a call with `{min(stray)}`, which is only for a whole program")
        return self

    @property
    def plan(self) -> tuple[Step, ...]:
        """Empty for a case that runs the whole program."""
        return self.steps or ((self,) if self.call else ())


class CaseFile(Settings):
    """Without `cases`, it holds the settings of the .in files beside and beneath it."""

    cases: tuple[Case, ...] = ()


def given(model: Section, among: type[Section] | None = None) -> dict[str, Any]:
    """What was written down, in the order of the schema."""
    keys = (among or type(model)).model_fields
    return {key: getattr(model, key) for key in keys if key in model.model_fields_set}


def blanks(case: Case) -> list[set[str]]:
    """For each step, or for the one run of the program, what the reference must supply."""
    if not case.plan:
        stated = case.model_fields_set.intersection(OF_PROGRAMS)
        empty = {key for key in stated if getattr(case, key) is None}
        return [empty | {"writes"} if None in case.writes.values() else empty if stated else {"*"}]
    found = []
    for step in case.plan:
        stated = step.model_fields_set.intersection(OF_CALLS)
        found.append({key for key in stated if getattr(step, key) is None})
    return found if stated else [*found[:-1], {"*"}]
