"""What rubric.yaml may hold."""

from __future__ import annotations

from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from grader.core.model import Reveal
from grader.kit.deadline_schema import Deadline
from grader.kit.fields import (
    Amount,
    FileName,
    FileNames,
    Id,
    LanguageId,
    Percent,
    Section,
    Words,
    lower_case,
    one_or_many,
)
from grader.kit.mend_schema import MendSettings
from grader.kit.signature import parse_signature
from grader.kit.structure_schema import StructureRule
from grader.kit.style_schema import Style
from grader.kit.suite_schema import Suite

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
    """What the top of the rubric sets for every lab, and a lab may set for itself."""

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
