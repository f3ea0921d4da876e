"""These rules require a type or a function."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from grader.analysis.structure.outline import TOP, Outline, Type, type_key
from grader.core.model import Failure, Frame
from grader.core.text import nearest, printable
from grader.kit.schema import StructureRule, split_field

_MAX_CANDIDATES = 20  # definitions of one name that are tried
_MAX_NAMES = 200  # that are searched for a misspelling
_MAX_LINKS = 10  # in a chain of typedefs or base classes
_DECORATION = re.compile(r"\b(?:struct|class|enum|const|final)\b|\w+(?:::|\.)|&")


def check(outline: Outline, rule: StructureRule, entry_points: Sequence[str]) -> Failure | None:
    if rule.type:
        return _check_type(outline, rule, entry_points)
    return _check_function(outline, rule, entry_points) if rule.function else None


def _check_type(outline: Outline, rule: StructureRule, entries: Sequence[str]) -> Failure | None:
    noun = outline.conventions.record
    wanted = _path(rule.type)[-1].casefold()
    renamed = {_expand(outline, name) for name in outline.typedefs if name.casefold() == wanted}
    found = [each for each in outline.types if each.name.casefold() in {wanted, *renamed}]
    if not found:
        shown = rule.type if noun == "struct" else rule.type[0].upper() + rule.type[1:]
        return _absent(noun, shown, {each.name: each.frame for each in outline.types}, rule)
    own = {each.name for each in found}
    reached = _reached(outline, entries, own)
    failures = []
    for each in found[:_MAX_CANDIDATES]:
        what = f"{noun} `{each.name}`"
        failure = _check_fields(outline, rule, what, _all_fields(outline, each), each.frame)
        if failure is None and rule.used and type_key(each.name) not in reached:
            failure = _failure(
                f"The {what} is defined, but the program never uses it.",
                "Make a variable of this type in code that runs, and keep the program's data in "
                "its fields instead of in separate variables.",
                each.frame,
            )
        failures.append(failure)
    return failures[0] if all(failures) else None


def _check_function(
    outline: Outline, rule: StructureRule, entries: Sequence[str]
) -> Failure | None:
    *owner, name = _path(rule.function)
    owners = [each.casefold() for each in owner[-1:]]
    found = [
        each
        for each in outline.functions
        if each.name == name and owners in ([], [each.owner.casefold()])
    ]
    if not found:
        known = {each.full_name if owner else each.name: each.frame for each in outline.functions}
        return _absent("function", rule.function, known, rule)
    # With nothing to say where the program starts, the tests may well start at this function.
    roots = _roots(outline, entries)
    reached = outline.reached_from(roots or [each.full_name for each in found])
    failures = []
    for each in found[:_MAX_CANDIDATES]:
        what = f"function `{each.name}`"
        failure = _check_fields(outline, rule, what, each.parameters, each.frame)
        if failure is None and rule.used and each.full_name not in reached:
            failure = _failure(
                f"The {what} is defined, but the program never calls it.",
                "Call it from code that runs, and let it do its share of the work.",
                each.frame,
            )
        failures.append(failure)
    return failures[0] if all(failures) else None


def _roots(outline: Outline, entry_points: Sequence[str]) -> list[str]:
    """Find where the program starts. A library that no test is known to call has no start."""
    roots = [
        key
        for entry in entry_points
        for key in (_path(entry)[-1], *map(type_key, _path(entry)[:-1]))
    ]
    if outline.conventions.is_script:
        runs = any(not call.frame.function and call.arguments is not None for call in outline.calls)
        return [TOP, *roots] if roots or runs else []
    roots += [each.full_name for each in outline.functions if each.name == "main"]
    return [TOP, *roots] if roots else []


def _reached(outline: Outline, entry_points: Sequence[str], own: set[str]) -> set[str]:
    others = [each.full_name for each in outline.functions if each.owner not in own]
    return outline.reached_from(_roots(outline, entry_points) or [TOP, *others])


def _all_fields(outline: Outline, defined: Type) -> dict[str, str]:
    fields, bases = dict(defined.fields), set(defined.bases)
    for _ in range(_MAX_LINKS):
        parents = [each for each in outline.types if each.name in bases]
        for parent in parents:
            fields.update({k: v for k, v in parent.fields.items() if k not in fields})
        bases = {base for parent in parents for base in parent.bases}
    return fields


def _check_fields(
    outline: Outline, rule: StructureRule, what: str, have: Mapping[str, str], frame: Frame
) -> Failure | None:
    noun = "field" if rule.type else "parameter"
    typed = not outline.conventions.is_script
    asked = [split_field(each) for each in rule.fields]
    for written, (kind, name) in zip(rule.fields, asked, strict=True):
        if name not in have:
            spare = [each for each in have if each not in {name for _, name in asked}]
            remedy = f"Add `{written if typed else name}` to it."
            if guess := nearest(name, spare[:_MAX_NAMES]):
                remedy = f"It has `{guess}`. Rename that to `{name}`."
            elif rule.type and not typed:
                remedy = f"Set `self.{name}` in its `__init__` method."
            return _failure(f"The {what} has no {noun} called `{name}`.", remedy, frame)
        if typed and kind and _expand(outline, kind) != _expand(outline, have[name]):
            return _failure(
                f"In the {what}, the {noun} `{name}` has the type `{have[name]}`, not `{kind}`.",
                f"Declare it as `{written}`.",
                frame,
            )
    return None


def _expand(outline: Outline, kind: str) -> str:
    """Strip a type of its typedefs, qualifiers and letter case. An array is like a pointer."""
    meanings = {name.casefold(): meaning for name, meaning in outline.typedefs.items()}
    for _ in range(_MAX_LINKS):
        kind = _DECORATION.sub("", kind[:200]).casefold()
        kind = re.sub(r"\w+", lambda word: meanings.get(word[0], word[0]), kind)
    return "".join(re.sub(r"\[\w*\]", "*", _DECORATION.sub("", kind[:200])).casefold().split())


def _absent(noun: str, name: str, known: Mapping[str, Frame], rule: StructureRule) -> Failure:
    message = f"The program has no {noun} called `{name}`."
    if guess := nearest(name, list(known)[:_MAX_NAMES]):
        return _failure(
            message, f"It has `{guess}`. If that is it, name it `{name}`.", known[guess]
        )
    and_use = ", and use it" if rule.used else ""
    return _failure(message, f"Define it{_with_fields(rule)}{and_use}.")


def _with_fields(rule: StructureRule) -> str:
    names: Iterable[str] = (f"`{split_field(each)[1]}`" for each in rule.fields)
    noun = "field" if rule.type else "parameter"
    if not rule.fields:
        return ""
    nouns = noun if len(rule.fields) == 1 else f"{noun}s"
    return f" with the {nouns} {', '.join(names)}"


def _path(name: str) -> list[str]:
    return re.split(r"\.|::", name)


def _failure(message: str, remedy: str, *frames: Frame) -> Failure:
    return Failure("structure", printable(message), frames=frames, remedy=printable(remedy))
