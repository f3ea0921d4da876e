"""The three style criteria: indentation, comments and the guide."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

from grader.analysis import syntax
from grader.analysis.style import brace_blocks, brace_guide, comments, python_lines
from grader.analysis.style.attempt import has_code, same_code
from grader.analysis.style.faults import Excuses, Fault, Ledger
from grader.analysis.style.indentation import Layout
from grader.core.model import Finding, Source
from grader.kit.style_schema import Style

__all__ = ["find_faults", "has_code", "same_code"]


def find_faults(
    language: str, sources: Sequence[Source], stubs: Sequence[Source], rules: Style
) -> tuple[Finding, ...]:
    """Every style fault of one submission, by file and line."""
    ledger = Ledger(rules)
    files = {
        # Composed, so that an accent is one column however the editor saved it.
        source.name: syntax.read(language, unicodedata.normalize("NFC", source.text))
        for source in sorted(sources, key=lambda source: source.name)
    }
    for name, code in files.items():
        excuses = Excuses(code, rules.allow_noqa)
        layout, guide_faults = _judge_lines(code, rules, excuses)
        ledger.add("indentation", name, layout.faults(excuses), layout.lines_judged)
        ledger.add("guide", name, excuses.sift(guide_faults), sum(map(bool, code.lines)))
    comments.judge(language, files, stubs, ledger)
    return ledger.findings()


def _judge_lines(code: syntax.Code, rules: Style, excuses: Excuses) -> tuple[Layout, list[Fault]]:
    if code.language != "python":
        layout = Layout(code.lines, brace_blocks.placements(code), rules.indentation)
        return layout, list(brace_guide.faults(code, layout, rules.guide))
    from grader.analysis.style import python_guide

    statements = python_lines.statements(code)
    for statement in statements:
        excuses.spread(statement.row, statement.last_row)
    layout = Layout(code.lines, python_lines.placements(statements), rules.indentation)
    return layout, list(python_guide.faults(code, statements, layout, rules))
