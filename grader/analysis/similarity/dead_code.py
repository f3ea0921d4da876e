"""Leaving out statements that can have no effect, which are the cheapest disguise."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from grader.analysis.shapes import NAME
from grader.analysis.similarity.statements import LOOP, Statement

_ASSIGNING = frozenset("= += -= *= /= //= %= |= &= ^= <<= >>=".split())
_COMPARING = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
_CONSTANTS = {"0": False, "false": False, "1": True, "true": True}
_SHORTEST_ANSWER = 8  # tokens; outside functions, a test may be the one that reads a variable


def target(statement: Statement) -> str:
    """The variable that a statement assigns to, if that is all it does."""
    tokens = statement.tokens
    return tokens[0] if len(tokens) > 2 and tokens[1] in _ASSIGNING and tokens[0][0] == NAME else ""


def alive(statements: Sequence[Statement]) -> list[Statement]:
    """Less what is never reached, what is never read, and headers with nothing left under them."""
    statements = _reached(statements)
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
            pending += [each.parent] if each.parent else []
            for token in each.tokens:
                pending += writes.pop(token, ())
    return [each for each in statements if each in kept and each.tokens]


def _reached(statements: Sequence[Statement]) -> list[Statement]:
    """A condition that is a constant goes, and if it is false, so does what it guards."""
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
            each.tokens = [LOOP] if verdict else each.tokens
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
