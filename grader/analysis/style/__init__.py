"""This judges style under its three criteria: indentation, comments and the guide.

To add a rule to the guide, write a function under `@guide_rule`, and add it to the `RULES` of its
module: `design.py` for every language, or a language's own style module. Then give it its key, one
line in `Guide` of `kit/schema.py`, and write the schema for editors again:
`python -m grader.authoring.rubric_schema > docs/rubric.schema.json`.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

from grader.analysis.style import comments, design
from grader.analysis.style.faults import Fault, Ledger
from grader.analysis.style.guide import GuideRule, JudgedFile, StyleGuide, guide_of
from grader.analysis.syntax import Syntax
from grader.core.model import Finding, Source
from grader.kit.schema import Style


def find_faults(
    syntax: Syntax | None,
    sources: Sequence[Source],
    stubs: Sequence[Source],
    settings: Style,
    given_names: Collection[str] = (),
    own_rules: Sequence[GuideRule] = (),
) -> tuple[Finding, ...]:
    """Find every style fault of one submission, by file and line.

    The student did not choose `given_names`, or those in the stubs.
    """
    guide = guide_of(syntax)
    if syntax is None or guide is None:
        return ()
    starters = [guide.read(syntax, stub.text) for stub in stubs]
    names = set(given_names)
    for starter in starters:
        names.update(re.findall(r"\w+", starter.bare))
    given_lines = {line.strip() for starter in starters for line in starter.lines}
    rules = [*enabled_rules(guide, settings), *own_rules]

    ledger = Ledger(settings)
    codes = {}
    for source in sorted(sources, key=lambda source: source.name):
        # Composed, so that an accent is one column however the editor saved it.
        code = guide.read(syntax, unicodedata.normalize("NFC", source.text))
        file = JudgedFile(code, guide, settings, names, given_lines)
        misplaced = file.margins.faults(file.excuses)
        ledger.add("indentation", source.name, misplaced, file.margins.lines_judged)
        ledger.add("guide", source.name, _guide_faults(file, rules), sum(map(bool, code.lines)))
        codes[source.name] = code
    comments.judge(guide, codes, starters, settings.comments, ledger)
    return ledger.findings()


def enabled_rules(guide: StyleGuide, settings: Style) -> list[GuideRule]:
    """List the rules of the guide that a language has and the rubric switches on."""
    rules = (*guide.rules, *design.RULES)
    return [rule for rule in rules if settings.checks_rule(rule.key)]


def _guide_faults(file: JudgedFile, rules: Sequence[GuideRule]) -> Iterator[Fault]:
    for rule in rules:
        for fault in rule.find(file):
            if rule.spares_stub and file.is_given(fault.row):
                continue
            if not file.excuses.cover(fault.row, fault.code):
                yield fault
