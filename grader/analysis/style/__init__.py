"""The three style criteria: indentation, comments and the guide."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence

from grader.analysis.style import comments, custom, design
from grader.analysis.style.faults import Excuses, Ledger
from grader.analysis.style.guide import guide_of
from grader.analysis.syntax import Syntax, read
from grader.core.model import Finding, Source
from grader.kit.style_schema import Style


def find_faults(
    syntax: Syntax | None,
    sources: Sequence[Source],
    stubs: Sequence[Source],
    rules: Style,
    given_names: Collection[str] = (),
    own_rules: Sequence[tuple[str, custom.RuleFunction]] = (),
) -> tuple[Finding, ...]:
    """Every style fault of one submission, by file and line.

    The student did not choose `given_names`, or those in the stubs.
    """
    guide = guide_of(syntax)
    if syntax is None or guide is None:
        return ()
    ledger = Ledger(rules)
    files = {
        # Composed, so that an accent is one column however the editor saved it.
        source.name: read(syntax, unicodedata.normalize("NFC", source.text))
        for source in sorted(sources, key=lambda source: source.name)
    }
    starters = [read(syntax, stub.text) for stub in stubs]
    given = {*given_names, *(word for each in starters for word in re.findall(r"\w+", each.bare))}
    given_lines = {line.strip() for each in starters for line in each.lines}
    for name, code in files.items():
        excuses = Excuses(code, rules.allow_noqa)
        margins, guide_faults = guide.judge_lines(code, rules, excuses)
        ledger.add("indentation", name, margins.faults(excuses), margins.lines_judged)
        added = list(design.faults(code, guide, rules.guide, given))
        added += (fault for rule in own_rules for fault in custom.faults(code, *rule))
        # A line of the stub is not the student's doing, but the length of its function is.
        added = [
            f
            for f in added
            if f.rule == "function_length"
            or "".join(code.lines[f.row : f.row + 1]).strip() not in given_lines
        ]
        ledger.add("guide", name, excuses.sift([*guide_faults, *added]), sum(map(bool, code.lines)))
    comments.judge(guide, files, starters, rules.comments, ledger)
    return ledger.findings()
