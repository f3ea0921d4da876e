"""Style points that a perfect student could not earn, or that nobody could lose."""

from __future__ import annotations

from collections.abc import Iterator

from grader.analysis.style import find_faults
from grader.analysis.style.guide import guide_of
from grader.authoring.diagnostics import Diagnostic, fault
from grader.authoring.solutions import in_template, stubs
from grader.kit.lab import Lab
from grader.languages import language


def audit_style(lab: Lab) -> Iterator[Diagnostic]:
    style = lab.settings.style
    if not lab.settings.split.style:
        return
    for each in map(language, lab.languages):
        if guide_of(each.syntax) is None:
            yield fault(
                f"Style can't be judged in {each.title}, so any attempt would get all its points. "
                "Give this lab `split: {style: 0}`."
            )
    if style.comments.count_stub_comments or not style.comments.weight:
        return
    comments = style.comments.model_copy(update={"count_stub_comments": True})
    lenient = style.model_copy(update={"comments": comments})
    for name, work in stubs(lab).items():
        now, counted = (
            sum(
                f.affected
                for f in find_faults(language(name).syntax, work.sources, work.sources, rules)
            )
            for rules in (style, lenient)
        )
        if counted < now:
            yield Diagnostic(
                "note",
                f"{in_template(lab, work.main.name)} supplies comments, and those earn nothing: a "
                "student who keeps them and adds none loses points. Turn them into TODOs, or set "
                "`style: {comments: {count_stub_comments: true}}`.",
            )
