"""`grader new --from` makes a lab of an assignment that passes its own tests, and proves it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from grader.authoring.diagnostics import listed
from grader.authoring.handout import PAGE_NAME, readme_name
from grader.authoring.importing.command import plan_for, shown
from grader.authoring.importing.draft import LabDraft, stubs_for
from grader.authoring.importing.folder import leave_out_other_solutions, read_course_folder
from grader.authoring.importing.plain_runs import PlainRuns
from grader.authoring.importing.proof import ANY_LINE, Disproved, Proof, prove
from grader.authoring.importing.request import Request
from grader.authoring.importing.student_files import language_of_files, student_files
from grader.authoring.new import Addition, Draft
from grader.core.text import plural
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab
from grader.languages import HOST_LANGUAGE, language
from grader.languages.suites.importing import Assignment


def import_assignment(request: Request) -> tuple[Addition, Draft]:
    """Give the lab, ready to be written. Raises a Question, or UsageError with why not."""
    Addition(request.rubric, request.lab_id, {"points": 1, "languages": {HOST_LANGUAGE: "a.py"}})
    found = read_course_folder(request.folder, request.solution, request.stub, request.command)
    found.files = dict(language(HOST_LANGUAGE).import_support.converted(found.files))
    written = student_files(found, request)
    leave_out_other_solutions(found, written)
    request = replace(request, student_files=tuple(written))
    language_id = language_of_files(written, found, request)
    assignment = Assignment(found.files, written, found.starter)
    runs = PlainRuns(found)
    plan = plan_for(assignment, language_id, runs, request)
    stubs = stubs_for(found, assignment, language_id)
    with Pool(1) as pool:
        draft = LabDraft(request, found, assignment, language_id, plan, stubs)
        try:
            proof = prove(draft, runs, pool, request.public or ())
        except Disproved as first:
            whole = plan.as_steps_alone(assignment)
            if whole is None:
                raise
            draft = LabDraft(request, found, assignment, language_id, whole, stubs)
            try:
                proof = prove(draft, runs, pool, request.public or ())
            except Disproved:
                raise first from None
            cause = " ".join(str(first).split("\n")[1:2]).strip()[:200]
            proof.notes.append(
                f"The command is run as a whole, as its runner alone fell short. {cause}"
            )
    addition, lab = draft.addition()
    notes = (*found.notes, *_account(draft, lab, proof))
    return addition, replace(draft.files(), notes=notes)


def _account(draft: LabDraft, lab: Lab, proof: Proof) -> Iterator[str]:
    """Say what was chosen, what ran, what did not, and what students get."""
    written, plan = draft.assignment.written, draft.plan
    yield f"Students write {listed(written)}, in {language(draft.language).title}."
    if packages := lab.languages[draft.language].packages:
        yield f"They may import {listed(packages)}."
    if draft.given:
        yield f"They are given {listed(draft.given)}. Any copy that they hand in is replaced."
    if plan.command:
        yield f"The tests are run by `{shown(plan.command)}`."
    yield from _suites(lab, proof)
    run = {name for suite in lab.settings.suites.values() for name in (*suite.tests, *suite.files)}
    said = " ".join(step.line for top in plan.steps for step in top.walk())
    started = (draft.assignment.find(word) for word in said.split())
    scripts = [name for name in started if name and name.endswith((".sh", ".py"))]
    said += " ".join(map(draft.assignment.text, scripts if plan.trace.own_steps else ()))
    words = set(re.findall(r"[\w-]+", said))
    tests = language(draft.language).import_support.test_files(draft.assignment)
    run -= {n for s in lab.settings.suites.values() for n in s.files if n.endswith(".py")}
    if unrun := [
        name for name in tests if name not in run and PurePosixPath(name).stem not in words
    ]:
        yield f"Not run, as no step of the command runs them: {', '.join(unrun[:30])}."
    yield from plan.notes
    wrong = "The stub fails"
    if proof.tried:
        wrong = f"The stub and {proof.caught} of {plural(proof.tried, 'mutant')} fail"
    if not proof.stub_fails:
        wrong = f"{proof.caught} of {plural(proof.tried, 'mutant')} fail"
    yield f"{wrong}, and the course's own command agrees." if plan.command else f"{wrong}."
    if proof.doubted:
        yield (
            f"{plural(proof.doubted, 'mutant')} would go to review, as the tests print something "
            "else without saying that it is wrong."
        )
    if not plan.command:
        yield "No plain run was made to compare with: this format has no command of its own."
    if proof.unseen:
        yield f"No test looks at {listed(proof.unseen)}: with the stub in its place, all pass."
    yield from proof.notes
    if draft.stubs.made:
        yield f"Wrote a stub of {listed(draft.stubs.made)}. See that it gives nothing away."
    readme = readme_name(lab)
    handed = [f"{n} (as {PAGE_NAME})" if n == readme else n for n in sorted(lab.template)]
    yield f"The handout holds: {', '.join(handed)}."
    if not any(each.public or each.has_public_tests for each in lab.settings.suites.values()):
        yield "Every test is hidden. To give students some to check, add `--public TEST ...`."
    yield f"The lab's points are {draft.scoring['points']}, all for tests. `split` adds style."


def _suites(lab: Lab, proof: Proof) -> Iterator[str]:
    for name, suite in lab.settings.suites.items():
        reports = proof.solved.runs[name].reports.values()
        counted = [each for each in proof.solved.checks if each.id.startswith(f"{name}::")]
        how = f"{suite.runner}, built by `{' '.join(suite.build)}`" if suite.build else suite.runner
        place = f" in {listed(suite.tests)}" if suite.tests else ""
        kind = "public" if suite.public else "hidden"
        yield f"The solution passes {plural(len(counted), 'test')}{place} ({kind}, {how})."
        if suite.steps or suite.pass_line not in ("", ANY_LINE):
            yield from (f"    {each.title}" for each in counted[:8])
            yield from ["    …"] if counted[8:] else []
        if suite.pass_line not in ("", ANY_LINE):
            yield f"Each printed line that fits `{suite.pass_line}` is a check: see `pass_line`."
        if skipped := [each.name for each in reports if each.skipped]:
            yield f"Skipped for the solution, and so no checks: {listed(skipped)}."
