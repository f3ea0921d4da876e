"""This checks structure rules: what a program must define and use, and what it may not do."""

from __future__ import annotations

import pkgutil
from collections.abc import Sequence
from functools import lru_cache

from grader.analysis.structure import forbidden, required
from grader.analysis.structure.outline import Outline, Reader
from grader.analysis.syntax import Syntax, read
from grader.core.model import Failure, Source
from grader.core.text import printable
from grader.kit.schema import StructureRule


def check_rule(
    syntax: Syntax | None,
    sources: Sequence[Source],
    rule: StructureRule,
    entry_points: Sequence[str] = (),
) -> Failure | None:
    """Find the first way in which the work breaks a rule, if any.

    `entry_points` name the functions that the lab's tests call, as `f` or `Class.f`. What they
    reach is in use, like what `main` reaches.
    """
    if syntax is None or not syntax.outline:
        return Failure(
            "unclear", "The grader can't read this language, so staff will check this rule."
        )
    outline = _outline(syntax, tuple(sorted(sources, key=lambda source: source.name)))
    if outline.unread:
        return Failure(
            "unclear",
            f"{printable(outline.unread[0])} is too tangled for the grader to read to its end.",
            remedy="Staff will check this rule. Look for very deep nesting or stray text.",
        )
    return required.check(outline, rule, entry_points) or forbidden.check(outline, rule)


@lru_cache(maxsize=2)
def _outline(syntax: Syntax, sources: tuple[Source, ...]) -> Outline:
    reader: type[Reader] = pkgutil.resolve_name(syntax.outline)
    outline = Outline(reader.conventions)
    for source in sources:
        code = read(syntax, source.text)
        if not code.complete:
            outline.unread.append(source.name)
        reader(outline, source.name, code).read()
    return outline
