"""The three style criteria: indentation, comments and the guide."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

from grader.analysis.style import comments
from grader.analysis.style.faults import Excuses, Ledger
from grader.analysis.style.guide import guide_of
from grader.analysis.syntax import Syntax, read
from grader.core.model import Finding, Source
from grader.kit.style_schema import Style


def find_faults(
    syntax: Syntax | None, sources: Sequence[Source], stubs: Sequence[Source], rules: Style
) -> tuple[Finding, ...]:
    """Every style fault of one submission, by file and line."""
    guide = guide_of(syntax)
    if syntax is None or guide is None:
        return ()
    ledger = Ledger(rules)
    files = {
        # Composed, so that an accent is one column however the editor saved it.
        source.name: read(syntax, unicodedata.normalize("NFC", source.text))
        for source in sorted(sources, key=lambda source: source.name)
    }
    for name, code in files.items():
        excuses = Excuses(code, rules.allow_noqa)
        margins, guide_faults = guide.judge_lines(code, rules, excuses)
        ledger.add("indentation", name, margins.faults(excuses), margins.lines_judged)
        ledger.add("guide", name, excuses.sift(guide_faults), sum(map(bool, code.lines)))
    comments.judge(guide, files, [read(syntax, stub.text) for stub in stubs], ledger)
    return ledger.findings()
