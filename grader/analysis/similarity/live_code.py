"""This finds the part of a program that does its work.

Left out are functions that nothing calls, helpers that only read or print, and statements that can
have no effect. Honest programs share the first two, and all three are the cheapest disguise.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from grader.analysis.similarity.statements import LOOP, Statement, Unit
from grader.analysis.syntax import NAME, STRING, Shapes

MAIN = f"{NAME}main"
_FEWEST_REACHED = 40  # tokens; with fewer, the program is started in some way that we don't know
# The most statements in a helper that only reads: with parameters, without, and digit by digit.
_ARRAY_READER, _PLAIN_READER, _DIGIT_READER = 7, 12, 40
_WRITER = 4
_MOST_WRAPPINGS = 5
_ASSIGNING = frozenset("= += -= *= /= //= %= |= &= ^= <<= >>=".split())
_COMPARING = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
_CONSTANTS = {"0": False, "false": False, "1": True, "true": True}
_SHORTEST_ANSWER = 8  # tokens; outside functions, a test may be the one that reads a variable


@dataclass(frozen=True)
class Helpers:
    """These are the names of the functions, a program's own or the library's, that only read or
    print.
    """

    readers: frozenset[str]
    writers: frozenset[str]
    units: frozenset[Unit]  # the program's own


def find_helpers(units: Sequence[Unit], shapes: Shapes) -> Helpers:
    """Find the functions that wrap the library's input and output, or wrap one that does."""
    functions = [unit for unit in units if unit.is_function and unit.name != MAIN]
    own_names = {unit.name for unit in functions}
    readers, writers = set(shapes.readers), set(shapes.writers)
    found: set[Unit] = set()
    for _ in range(_MOST_WRAPPINGS):
        before = len(found)
        for unit in functions:
            if unit in found:
                continue
            if not writers.isdisjoint(unit.written):
                if _only_writes(unit, own_names - writers, shapes):
                    found.add(unit)
                    writers.add(unit.name)
            elif not readers.isdisjoint(unit.written) and _only_reads(unit):
                found.add(unit)
                readers.add(unit.name)
        if len(found) == before:
            break
    return Helpers(frozenset(readers), frozenset(writers), frozenset(found))


def _only_reads(function: Unit) -> bool:
    if "return" not in function.written:
        return False
    if len(function.statements[0].tokens) > 1:
        return len(function.statements) <= _ARRAY_READER
    reads_digits = f"{STRING}0" in function.written or "48" in function.written
    return len(function.statements) <= (_DIGIT_READER if reads_digits else _PLAIN_READER)


def _only_writes(function: Unit, other_functions: set[str], shapes: Shapes) -> bool:
    has_parameters = len(function.statements[0].tokens) > 1
    has_text = any(token[0] == STRING and len(token) > 3 for token in function.written)
    if has_text or not has_parameters:
        return False
    if function.name in shapes.writers:
        return True
    calls_others = bool(function.written & other_functions - {function.name})
    return len(function.statements) <= _WRITER and not calls_others


def reached_units(
    units: Sequence[Unit], entry_points: Collection[str], helpers: Helpers
) -> set[Unit]:
    """Find the units that `main`, the tests' entry points or code outside any unit lead to."""
    starts = [unit for unit in units if unit.name == MAIN or unit.name in entry_points]
    reached = _reached_from(starts, units, helpers)
    size = sum(len(statement.tokens) for unit in reached for statement in unit.statements)
    calls_a_function = any(unit.is_function for unit in reached)
    if size < _FEWEST_REACHED or not calls_a_function:
        return set(units) - helpers.units
    return reached


def _reached_from(starts: Sequence[Unit], units: Sequence[Unit], helpers: Helpers) -> set[Unit]:
    """Follow names. A method needs both its class to be reached, and its name to be used."""
    members: dict[Unit | None, list[Unit]] = defaultdict(list)
    for unit in units:
        if unit not in helpers.units:
            members[unit.parent].append(unit)
    reached: set[Unit] = set()
    used: set[str] = set()
    waiting: dict[str, list[Unit]] = defaultdict(list)  # for their name to be used
    pending = [*members[None], *starts]
    while pending:
        unit = pending.pop()
        if unit in reached:
            continue
        reached.add(unit)
        if unit.parent:
            pending.append(unit.parent)
        for name in unit.written - used:
            pending += waiting.pop(name, ())
        used |= unit.written
        for member in members[unit]:
            if member.is_callback or not member.name or member.name in used:
                pending.append(member)
            else:
                waiting[member.name].append(member)
    return reached


def target(statement: Statement) -> str:
    """Name the variable that a statement assigns to, if that is all it does."""
    tokens = statement.tokens
    return tokens[0] if len(tokens) > 2 and tokens[1] in _ASSIGNING and tokens[0][0] == NAME else ""


def with_effect(statements: Sequence[Statement]) -> list[Statement]:
    """Drop what never runs, what is never read, and headers with nothing left under them."""
    statements = _without_constant_conditions(statements)
    containers = {target(each) for each in statements if each.tokens[2:3] in (["["], ["{"])}
    writes: dict[str, list[Statement]] = {}
    pending = []
    for each in statements:
        tokens = each.tokens
        if each.is_header:
            continue
        name = tokens[0] if tokens[0] in containers and tokens[1:2] == ["."] else target(each)
        if name and (each.parent or (len(tokens) < _SHORTEST_ANSWER and "(" not in tokens)):
            writes.setdefault(name, []).append(each)
        elif len(tokens) > 1 or tokens[0].isalpha():
            pending.append(each)
    kept: set[Statement] = set()
    while pending:
        each = pending.pop()
        if each not in kept:
            kept.add(each)
            if each.parent:
                pending.append(each.parent)
            for token in each.tokens:
                pending += writes.pop(token, ())
    return [each for each in statements if each in kept and each.tokens]


def _without_constant_conditions(statements: Sequence[Statement]) -> list[Statement]:
    """Drop each condition that is a constant, and if it is false, what it guards."""
    reached: list[Statement] = []
    never: set[Statement] = set()
    always: set[Statement] = set()
    for each in statements:
        verdict = _constant(each)
        if each.parent and each.parent in always:
            each.parent = each.parent.parent
        if each.parent and each.parent in never and each.tokens[:1] == ["else"]:
            each.parent, verdict = each.parent.parent, True
        if verdict is False or each.parent in never:
            never.add(each)
        elif verdict and each.tokens[0] != LOOP:
            always.add(each)
        else:
            if verdict:
                each.tokens = [LOOP]
            reached.append(each)
    return reached


def _constant(statement: Statement) -> bool | None:
    if not statement.is_header or statement.tokens[:1] not in (["if"], [LOOP]):
        return None
    match [each for each in statement.tokens[1:] if each != ":"]:
        case [value]:
            return _CONSTANTS.get(value)
        case [a, sign, b] if sign in _COMPARING and (a + b).isdecimal() and len(a + b) < 20:
            return bool(_COMPARING[sign](int(a), int(b)))
    return None
