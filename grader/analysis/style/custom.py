"""A course's own style rules: functions of the kit that are given a file's syntax tree."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from grader.analysis.style.faults import Fault
from grader.analysis.syntax import Code, first_row
from grader.core.errors import GraderError, KitError
from grader.core.text import clip

RuleFunction = Callable[[Code], Iterable[tuple[Any, ...]] | None]


@lru_cache(maxsize=32)
def load(file: str, content: bytes, name: str) -> RuleFunction:
    names: dict[str, Any] = {"__name__": "style_rules"}
    try:
        exec(compile(content, file, "exec"), names)
    except Exception as error:
        raise KitError(f"{file} can't be loaded: {error!r}. Mend it.") from None
    function: RuleFunction | None = names.get(name.replace("-", "_"))
    if not callable(function):
        raise KitError(f"{file} has no function for the style rule `{name}`. Define it there.")
    return function


def faults(code: Code, name: str, function: RuleFunction) -> list[Fault]:
    """A rule that breaks on one student's code makes that one an `error`, with no score."""
    try:
        return [
            Fault("custom", first_row(node), clip(message, 400), " ".join(remedy), code=name)
            for node, message, *remedy in function(code) or ()
        ]
    except Exception as error:
        raise GraderError(
            f"the style rule `{name}` failed with {error!r}. It should yield a node, a message "
            "and, if you like, a remedy."
        ) from None
