"""This says what a case file may hold. A case's `call` is interpreted, and never executed."""

from __future__ import annotations

import ast
import copy
import functools
import math
import re
import shlex
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from grader.engine.api.options import Options
from grader.kit.load import suggest
from grader.kit.schema import FileName, Section, lower_case

MAX_LENGTH = 200_000
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "true": True, "false": False, "null": None}
_BUILT_IN: dict[str, Callable[[Any], Any]] = {"str": str, "len": len}
_COLLECTIONS: dict[type[ast.expr], type] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}
_UNREADABLE = (SyntaxError, ValueError, TypeError, MemoryError, RecursionError, OverflowError)
_EXAMPLE = 'such as `area(3, "cm")` or `Account(10).withdraw(4)`'


@functools.lru_cache(maxsize=4096)
def parse_call(text: str) -> list[ast.Expr | ast.Assign]:
    """Give the statements of a `call`. Raises ValueError with the remedy."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH:,} characters; make the input in a test")
    try:
        body = ast.parse(text.strip()).body
    except _UNREADABLE:
        remedy = f"Write a call as in Python, {_EXAMPLE}"
        if text.count("(") != text.count(")"):
            remedy = "Match its brackets. In YAML's [ ] or { }, a call with a comma needs quotes"
        raise ValueError(f"can't be read. {remedy}") from None
    statements = [each for each in body if isinstance(each, ast.Expr | ast.Assign)]
    if not body or statements != body:
        raise ValueError(f"should hold calls and assignments only, {_EXAMPLE}")
    for statement in statements:
        targets = statement.targets if isinstance(statement, ast.Assign) else []
        if not all(isinstance(target, ast.Name) for target in targets):
            raise ValueError("may assign to plain names only, as in `a = Account(10)`")
        try:
            _insist_on_simple(statement.value)
        except RecursionError:
            raise ValueError("is nested too deeply") from None
    return statements


def _insist_on_simple(node: ast.expr | None) -> None:
    inner: list[ast.expr | None]
    if isinstance(node, ast.Call) and all(each.arg for each in node.keywords):
        inner = [node.func, *node.args, *(each.value for each in node.keywords)]
    elif isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
        inner = [node.value]
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        inner = [*node.elts]
    elif isinstance(node, ast.Dict):
        inner = [*node.keys, *node.values]
    elif isinstance(node, ast.Name) or (node is not None and _is_literal(node)):
        inner = []
    else:
        found = ast.unparse(node)[:40] if node else "**"
        raise ValueError(f"may hold only calls, names and literal values, but has `{found}`")
    for each in inner:
        _insist_on_simple(each)


def _is_literal(node: ast.expr) -> bool:
    try:
        literal(node)
    except ValueError:
        return False
    return True


class _Constants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node


def literal(source: str | ast.expr) -> Any:
    """Read a Python literal, in which `inf`, `nan`, `true`, `false` and `null` may stand too."""
    try:
        node = (
            ast.parse(source.strip(), mode="eval").body
            if isinstance(source, str)
            else copy.deepcopy(source)
        )
        return ast.literal_eval(_Constants().visit(node))
    except _UNREADABLE:
        raise ValueError("is not a literal value") from None


def last_name(text: str) -> str:
    """Give the function or method whose result the call gives."""
    node = parse_call(text)[-1].value
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


class Scope:
    """These are the names of one case: its variables, its object's members, or else the program's
    own.
    """

    def __init__(self, program: Any, is_object: Callable[[Any], bool]) -> None:
        self._home, self._is_object = program, is_object
        self._program = program
        self._variables: dict[str, Any] = {}
        self._begun = False
        self.changed_argument = False  # by the latest call: a list, dict or set that it was given

    def perform(self, statement: ast.Expr | ast.Assign) -> Any:
        """Run a call's statements.

        If the very first statement makes an object and gives it no name, the rest are on it.
        """
        first, self._begun = not self._begun, True
        result = self._value(statement.value, self._home)
        if isinstance(statement, ast.Assign):
            self._variables |= {ast.unparse(name): result for name in statement.targets}
        elif first and self._is_object(result):
            self._home = result
        return result

    def _value(self, node: ast.expr | None, home: Any) -> Any:
        assert node is not None
        if isinstance(node, ast.Name):
            if node.id in self._variables or node.id in _CONSTANTS:
                return (_CONSTANTS | self._variables)[node.id]
            return getattr(home, node.id)
        if isinstance(node, ast.Attribute):
            return getattr(self._value(node.value, home), node.attr)
        if isinstance(node, ast.Call):
            return self._call(node, home)
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return _COLLECTIONS[type(node)](map(self._argument, node.elts))
        if isinstance(node, ast.Dict):
            keys, values = map(self._argument, node.keys), map(self._argument, node.values)
            return dict(zip(keys, values, strict=True))
        return node.value if isinstance(node, ast.Constant) else literal(node)

    def _argument(self, node: ast.expr | None) -> Any:
        return self._value(node, self._program)

    def _call(self, node: ast.Call, home: Any) -> Any:
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        args = [self._argument(each) for each in node.args]
        if name in _BUILT_IN and len(args) <= 1 and (args or home is not self._program):
            return _BUILT_IN[name](args[0] if args else home)
        named = {str(each.arg): self._argument(each.value) for each in node.keywords}
        containers = [each for each in (*args, *named.values()) if type(each) in (list, dict, set)]
        before = _contents(containers)
        result = self._value(node.func, home)(*args, **named)
        self.changed_argument = _contents(containers) != before
        return result


def _contents(value: Any) -> Any:
    """Give a copy to compare later. Objects count by identity, so the program is asked nothing."""
    if type(value) is dict:
        return _contents(list(value.items()))
    if type(value) in (list, tuple, set):
        return [_contents(each) for each in value]
    return repr(value) if type(value) in (int, float, bool, str, bytes) else id(value)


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
    """Read a case's `files`. A name without content stands for the file of that name."""
    names = [given] if isinstance(given, str) else given
    is_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return dict.fromkeys(names) if is_names else given


def _way(given: str) -> str:
    if given.lower() not in WAYS and not _FUNCTION.fullmatch(given):
        raise ValueError(f"is not a way to compare, or a `module.function`. {suggest(given, WAYS)}")
    return given.lower() if given.lower() in WAYS else given


def _call(given: str) -> str:
    parse_call(given)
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
    """This is what a file may set for all of its cases, and a case for itself."""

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
    """This is a file of cases.

    Without `cases`, it holds the settings of the .in files beside and beneath it.
    """

    cases: tuple[Case, ...] = ()


def given(model: Section, among: type[Section] | None = None) -> dict[str, Any]:
    """Give what was written down, in the order of the schema."""
    keys = (among or type(model)).model_fields
    return {key: getattr(model, key) for key in keys if key in model.model_fields_set}


def blanks(case: Case) -> list[set[str]]:
    """Say what the reference must supply, for each step or for the one run of the program."""
    if not case.plan:
        stated = case.model_fields_set.intersection(OF_PROGRAMS)
        empty = {key for key in stated if getattr(case, key) is None}
        return [empty | {"writes"} if None in case.writes.values() else empty if stated else {"*"}]
    found = []
    for step in case.plan:
        stated = step.model_fields_set.intersection(OF_CALLS)
        found.append({key for key in stated if getattr(step, key) is None})
    return found if stated else [*found[:-1], {"*"}]
