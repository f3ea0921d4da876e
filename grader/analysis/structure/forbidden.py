"""These rules forbid calls, imports and constructs."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from grader.analysis.structure.outline import TOP, Call, Function, Outline
from grader.core.model import Failure, Frame
from grader.core.text import printable
from grader.kit.schema import StructureRule

_SELF = ("self", "this", "cls")
# `list.sort` is called on a list, whatever its name, and `std::sort` is found without its `std`.
_IMPLIED_OWNERS = frozenset(
    {"std", "builtins", "list", "str", "dict", "set", "tuple", "String", "List", "ArrayList"}
)
_CONSTRUCT_NAMES = {
    "break": "`break`",
    "class": "a class or struct",
    "comprehension": "a comprehension",
    "continue": "`continue`",
    "do": "a `do` loop",
    "for": "a `for` loop",
    "global": "a global variable",
    "goto": "`goto`",
    "if": "an `if` statement",
    "lambda": "a lambda",
    "loop": "a loop",
    "recursion": "recursion (a function that ends up calling itself)",
    "switch": "a `switch` or `match` statement",
    "ternary": "a conditional expression",
    "try": "a `try` statement",
    "while": "a `while` loop",
}


def check(outline: Outline, rule: StructureRule) -> Failure | None:
    found = [*_imports(outline, rule), *_calls(outline, rule), *_constructs(outline, rule)]
    if not found:
        return None
    frame, deed, remedy = min(found, key=lambda each: (each[0].file, each[0].line))
    message = f"Line {frame.line} of {frame.file} {deed}, which this lab does not allow."
    return Failure("structure", printable(message), frames=(frame,), remedy=remedy)


def _imports(outline: Outline, rule: StructureRule) -> Iterator[tuple[Frame, str, str]]:
    headers = outline.conventions.same_header
    imports = list(outline.imports)
    if outline.conventions.always_open:  # a class needs no import of its own to be used
        imports += (
            (".".join((*package, *call.path)), call.frame)
            for package in [(), *sorted(outline.opened)[:50]]
            for call in outline.calls
        )
    for banned in rule.forbid_imports:
        for name, frame in imports:
            if headers(name, banned) if headers else f"{name}.".startswith(f"{banned}."):
                deed = f"includes `{name}`" if headers else f"uses `{banned}`"
                yield frame, deed, "Remove it, and write what you needed from it yourself."
                break


def _calls(outline: Outline, rule: StructureRule) -> Iterator[tuple[Frame, str, str]]:
    if not rule.forbid_calls:
        return
    library_calls = list(_library_calls(outline))
    for banned in rule.forbid_calls:
        wanted = tuple(re.split(r"\.|::", banned))
        for call, path in library_calls:
            if _matches(outline, path, wanted):
                verb = "uses" if call.arguments is None else "calls"
                renamed = f" (as `{call.path[-1]}`)" if call.path[-1] != wanted[-1] else ""
                yield call.frame, f"{verb} `{banned}`{renamed}", "Write that step yourself instead."
                break


def _library_calls(outline: Outline) -> Iterator[tuple[Call, tuple[str, ...]]]:
    """List the calls of what the student did not write, each with its aliases spelt out."""
    own = {each.full_name for each in outline.functions}
    classes: defaultdict[str, set[str]] = defaultdict(set)
    for variable, kind in outline.holders:
        classes[kind].add(variable)
    holders: defaultdict[str, list[set[str]]] = defaultdict(list)  # of objects with each method
    for owner, method in {(each.owner, each.name) for each in outline.functions if each.owner}:
        holders[method].append(classes[owner])
    for call in outline.calls:
        *receiver, name = call.path
        if _own_names(outline, call) & own:
            continue
        if receiver and any(receiver[-1] in each for each in holders[name]):
            continue
        if not receiver and {(name, call.frame.function), (name, TOP)} & outline.variables:
            continue
        if receiver and call.arguments is None and _is_variable(outline, call):
            continue  # `hand.max` is a field
        yield call, (*outline.aliases.get(call.path[0], call.path[:1]), *call.path[1:])


def _is_variable(outline: Outline, call: Call) -> bool:
    head = call.path[0]
    return not {(head, call.frame.function), (head, TOP)}.isdisjoint(outline.variables)


def _own_names(outline: Outline, call: Call) -> set[str]:
    """Find the full names of the student's functions that a call could mean."""
    *receiver, name = call.path
    method = f"{call.caller.owner}.{name}" if call.caller and call.caller.owner else name
    if not receiver:
        return {name} if outline.conventions.is_script else {name, method}
    return {method if receiver[-1] in _SELF else f"{receiver[-1]}.{name}"}


def _matches(outline: Outline, path: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    if path[-1] != wanted[-1]:
        return False
    if len(wanted) > 1 and wanted[-2] in _IMPLIED_OWNERS:
        is_function = wanted[-2] in ("std", "builtins")
        if is_function == (len(path) == 1) or path[0] == "std":
            return True
    prefixes = [(), outline.conventions.always_open, *outline.opened]
    return any((*prefix, *path)[-len(wanted) :] == wanted for prefix in prefixes)


def _constructs(outline: Outline, rule: StructureRule) -> Iterator[tuple[Frame, str, str]]:
    for construct in rule.forbid_constructs:
        recursion = construct == "recursion"
        frame = _recursive_call(outline) if recursion else outline.constructs.get(construct)
        if frame is not None:
            yield frame, f"uses {_CONSTRUCT_NAMES[construct]}", "Rewrite that part without it."


def _recursive_call(outline: Outline) -> Frame | None:
    def key(name: str, arguments: int) -> tuple[str, int]:
        return name, arguments if outline.conventions.overloads else 0

    def key_of(function: Function) -> tuple[str, int]:
        return key(function.full_name, len(function.parameters))

    defined = Counter(map(key_of, outline.functions))
    calls: dict[tuple[tuple[str, int], tuple[str, int]], Frame] = {}
    for call in outline.calls:
        if call.caller is not None and call.arguments is not None:
            for name in sorted(_own_names(outline, call)):
                # Only types could tell apart overloads with as many parameters, so they pass.
                if defined[callee := key(name, call.arguments)] == 1:
                    calls.setdefault((key_of(call.caller), callee), call.frame)
    graph: TopologicalSorter[tuple[str, int]] = TopologicalSorter()
    for caller, callee in calls:
        graph.add(callee, caller)
    try:
        graph.prepare()
    except CycleError as cycle:
        return calls[cycle.args[1][0], cycle.args[1][1]]
    return None
