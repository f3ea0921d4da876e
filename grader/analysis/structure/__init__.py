"""Structure rules: what a program must define and use, and what it may not do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from grader.analysis import syntax
from grader.analysis.structure import forbidden, required
from grader.analysis.structure.c_reader import CReader
from grader.analysis.structure.java_reader import JavaReader
from grader.analysis.structure.outline import Outline
from grader.analysis.structure.python_reader import PythonReader
from grader.analysis.structure.reader import Reader
from grader.core.model import Failure, Source
from grader.core.text import printable
from grader.kit.structure_schema import StructureRule

__all__ = ["check_rule"]

_READERS: dict[str, type[Reader]] = {
    "python": PythonReader,
    "c": CReader,
    "cpp": CReader,
    "java": JavaReader,
}


def check_rule(
    language: str, sources: Sequence[Source], rule: StructureRule, entry_points: Sequence[str] = ()
) -> Failure | None:
    """The first way in which the work breaks a rule, if any.

    `entry_points` name the functions that the lab's tests call, as `f` or `Class.f`. What they
    reach is in use, like what `main` reaches.
    """
    if rule.languages and language not in rule.languages:
        return None
    outline = _outline(language, tuple(sorted(sources, key=lambda source: source.name)))
    if outline.unread:
        return Failure(
            "unclear",
            f"{printable(outline.unread[0])} is too tangled for the grader to read to its end.",
            remedy="Staff will check this rule. Look for very deep nesting or stray text.",
        )
    return required.check(outline, rule, entry_points) or forbidden.check(outline, rule)


@lru_cache(maxsize=2)
def _outline(language: str, sources: tuple[Source, ...]) -> Outline:
    outline = Outline(language)
    for source in sources:
        code = syntax.read(language, source.text)
        if not code.complete:
            outline.unread.append(source.name)
        _READERS[language](outline, source.name, code).read()
    return outline
