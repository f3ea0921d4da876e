"""A student's lines, and the same lines as a style finding would have them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from grader.core.model import Finding, Source
from grader.core.text import clip, printable

_MOST_COLUMNS = 400


def beside(finding: Finding, sources: Sequence[Source]) -> tuple[str, str]:
    """Both are empty where the fault has no one fix."""
    if not finding.mended:
        return "", ""
    lines = next((each.text for each in sources if each.name == finding.file), "").split("\n")
    written, mended = [], []
    last = finding.mended[0][0] - 1
    for number, text in finding.mended:
        gap = ["⋮"] * (number > last + 1)
        written += [*gap, *map(_visible, lines[number - 1 : number])]
        mended += [*gap, *map(_visible, text.split("\n"))]
        last = number
    return "\n".join(written), "\n".join(mended)


def _visible(line: str) -> str:
    """Tabs, and the spaces at both ends, are what most of these findings are about."""
    dotted = re.sub(
        r"^[ \t]+|[ \t]+$", lambda run: run[0].replace(" ", "·"), clip(line, _MOST_COLUMNS)
    )
    return printable(dotted.replace("\t", "→"))
