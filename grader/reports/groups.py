"""Naming the way a submission fails, so that staff can treat those that fail alike as one."""

from __future__ import annotations

import hashlib
import json
import re

from grader.core.model import CheckResult, Outcome

_ID_DIGITS = 9
_EXCEPTION = re.compile(r"\b\w{0,60}(?:Error|Exception)\b")
# What differs between two students who made one mistake: their own names, files and lines.
# Quoted punctuation stays, since a missing ':' and a missing ')' are two mistakes.
_PERSONAL = re.compile(r"(?<!\w)['\"`‘“]\w[^'\"`’”\n]{0,200}['\"`’”]|[\w/-]{1,200}\.\w+|\d+")


def group_id(outcome: Outcome) -> str:
    """A short, stable id of the checks that fail and how. Empty if none does."""
    if outcome.error or not outcome.attempted:
        return ""
    faults = sorted(_fault(each) for each in outcome.checks if each.verdict in ("failed", "review"))
    if not faults:
        return ""
    # The letter keeps a spreadsheet from reading the id as a number.
    return "g" + hashlib.sha256(json.dumps(faults).encode()).hexdigest()[:_ID_DIGITS]


def _fault(result: CheckResult) -> tuple[str, str, str]:
    failure = result.failure
    if failure is None:
        return result.check.id, result.verdict, ""
    cause = ""
    if failure.kind == "build":
        cause = _PERSONAL.sub("_", failure.message.partition("\n")[0][:500])
    elif failure.kind == "exception" and (named := _EXCEPTION.search(failure.message)):
        cause = named[0]
    return result.check.id, failure.kind, cause
