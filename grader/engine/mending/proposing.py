"""This says when a mend is looked for, and what the search is given to work with."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable
from dataclasses import replace

from grader.core.model import Failure, FileChange, Files, Outcome, Proposal
from grader.engine.checks import LabChecks
from grader.engine.locate import locate
from grader.engine.mending.files import paths_of, with_changes
from grader.engine.mending.search import Search
from grader.engine.suites.folder import laid_under
from grader.languages import language
from grader.languages.base import Fault, Work
from grader.sandbox.job import Runner


def propose(
    checks: LabChecks, runner: Runner, files: Files, grade: Callable[[Files], Outcome]
) -> Proposal | None:
    """Look for a mend, and `grade` the one that is found."""
    lab, work = checks.lab.public(), locate(checks.lab, files).work
    if work is None:
        return None
    if lab.settings.suites:
        written = {name for each in lab.languages.values() for name in each.files}
        work, given = laid_under(work, {n: d for n, d in lab.template.items() if n not in written})
        work = replace(work, data={**given, **work.data})
    module, _, name = language(work.language).mender.partition(":")
    mender = getattr(importlib.import_module(module), name)(lab, runner)
    try:
        found = Search(lab, mender, lambda edited: _trouble(checks, runner, edited)).run(work)
    except Fault:  # the compiler met a limit
        return None
    if found is None:
        return None
    paths, changes = paths_of(work.sources, files), []
    for before, after in zip(work.sources, found.work.sources, strict=True):
        if before != after and not paths[before.name]:
            return None  # the slip is in a file that the student did not hand in
        if before != after:
            changes += [FileChange(path, before.text, after.text) for path in paths[before.name]]
    outcome = grade(with_changes(files, changes))
    if not outcome.checks or outcome.checks[0].verdict != "passed":
        return None
    return Proposal(tuple(edit.summary for edit in found.edits), tuple(changes), outcome)


def _trouble(checks: LabChecks, runner: Runner, work: Work) -> Failure | None:
    """Build and load the work as a student's own check would."""
    suites = checks.suites(work.language)
    if suites is not None and not checks.needs_program(work.language):
        return suites.trouble_alone(work)
    toolchain = language(work.language).toolchain
    try:
        with contextlib.closing(toolchain.build(work, checks.lab.public(), runner)) as program:
            program.prove()
    except Fault as fault:
        return fault.failure
    return None
