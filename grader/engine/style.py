"""This judges one program's style by its lab's rules."""

from __future__ import annotations

from collections.abc import Iterator

from grader.analysis.attempt import steps
from grader.analysis.style import find_faults
from grader.analysis.style.guide import GuideRule, course_rule
from grader.core.errors import KitError
from grader.core.model import Finding, Source
from grader.engine.locate import stub_text
from grader.kit.lab import Lab
from grader.kit.schema import split_field
from grader.kit.scoring import WORK_DONE
from grader.languages import language
from grader.languages.base import Work

_MOST_STEPS_NEEDED = 12


def style_findings(lab: Lab, work: Work) -> tuple[Finding, ...]:
    """Find the work's style faults, and whether it is too little to earn all its style."""
    syntax, rules = language(work.language).syntax, lab.settings.style
    names = [source.name for source in work.sources if source.name in lab.template]
    stubs = [Source(name, stub_text(lab, work.language, name)) for name in names]
    own_rules = list(_own_rules(lab, work.language))
    found = find_faults(syntax, work.sources, stubs, rules, set(_given_names(lab)), own_rules)
    if syntax is None or not rules.earned_on_work:
        return found
    done = steps(syntax, (each.text for each in work.sources), (each.text for each in stubs))
    if done >= (rules.enough_steps or _MOST_STEPS_NEEDED):  # spares reading the reference
        return found
    needed = enough_steps(lab)
    if done >= needed:
        return found
    amount = "little" if done else "next to no"
    shortfall = Finding(
        WORK_DONE,
        "earned_on_work",
        work.main.name,
        1,
        f"There is {amount} code of your own here yet, and style is earned on work done.",
        "Write more of the solution. The style points come with it, even while it has bugs.",
        needed - done,
        needed,
    )
    return (shortfall, *found)


def enough_steps(lab: Lab) -> int:
    """Count the steps that earn all the style: half of the shortest reference's, within limits."""
    if lab.settings.style.enough_steps:
        return lab.settings.style.enough_steps
    halves = []
    for name, settings in lab.languages.items():
        described = language(name)
        if described.syntax and settings.file in lab.reference:
            solution = described.code_in(settings.file, lab.reference[settings.file])
            stub = stub_text(lab, name, settings.file)
            halves.append(steps(described.syntax, [solution], [stub]) // 2)
    return max(1, min(_MOST_STEPS_NEEDED, min(halves, default=1)))


def _given_names(lab: Lab) -> Iterator[str]:
    for signature in lab.signatures:
        yield from (signature.owner, signature.name)
        yield from (name for name, _ in signature.parameters or ())
    for rule in lab.settings.structure.values():
        yield from (rule.type, *rule.function.replace("::", ".").split("."))
        yield from (split_field(each)[1] for each in rule.fields)


def _own_rules(lab: Lab, language_id: str) -> Iterator[GuideRule]:
    """Load the course's own rules. A student's machine has only those of the template."""
    for name, rule in lab.settings.style.guide.custom.items():
        if not rule.enabled or (rule.languages and language_id not in rule.languages):
            continue
        places = (lab.reference, lab.template, lab.shared)
        content = next((each[rule.file] for each in places if rule.file in each), None)
        if content is not None:
            yield course_rule(name, rule.file, content)
        elif lab.reference:
            raise KitError(
                f"rubric.yaml names the style rule `{name}`, but there is no {rule.file} in "
                f"student_template/{lab.folder}/, reference/{lab.folder}/ or reference/. Add it."
            )
