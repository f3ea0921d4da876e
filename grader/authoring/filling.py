"""This writes the reference's answers into the public cases that leave them out.

A public suite gets its list of checks in the same way.
"""

from __future__ import annotations

import json
from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from grader.authoring.solutions import in_template
from grader.core.errors import KitError
from grader.core.model import Files
from grader.course.tasks.checking import OwnWork
from grader.engine import pipeline
from grader.engine.cases.reading import Entry, is_case_file, lab_cases, read_case_file, written
from grader.engine.cases.schema import Case, Settings, Step, blanks, given
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab

_EXPECTATIONS = ("returns", "output", "stderr", "exit", "writes", "steps")


def as_handed_out(work: OwnWork) -> OwnWork:
    """Give the lab as handed out, so that `grader check` acts alike in the staff's kit."""
    if work.kit.rubric.audience == "students" or not _needs_reference(work.lab):
        return work
    return replace(work, lab=with_answers(work.kit.lab(work.lab.id)).public())


def with_answers(lab: Lab, pool: Pool | None = None) -> Lab:
    """Give the lab with a template that needs no reference. Starts a worker only if it must."""
    if not lab.reference or not _needs_reference(lab):
        return lab
    with nullcontext(pool) if pool else Pool(1) as workers:
        filled: Lab = workers.submit(_filled, lab).result()
    return filled


def _needs_reference(lab: Lab) -> bool:
    return bool(_unanswered(lab) or lab.settings.suites)


def _filled(lab: Lab) -> Lab:
    files = dict(_filled_cases(lab))
    lists: dict[str, object] = {}
    for language_id in lab.languages if lab.settings.suites else ():
        from grader.engine.suites.staff_tests import LISTS_FILE
        from grader.engine.suites.together import LabSuites

        suites = LabSuites(lab, language_id, pipeline.current().runner)
        lab, lists = suites.lab, lists | suites.lists()
        files[LISTS_FILE] = json.dumps(lists).encode()
    return replace(lab, template={**lab.template, **files})


def _unanswered(lab: Lab) -> list[Entry]:
    return [entry for entry in lab_cases(lab.public()) if any(blanks(entry.case))]


def _filled_cases(lab: Lab) -> Files:
    cases: dict[str, dict[int, Case]] = {}
    for entry, case in _ask_reference(lab, _unanswered(lab)):
        if not is_case_file(entry.path) and case.exit != entry.case.exit:
            raise KitError(
                f"{in_template(lab, entry.path)}: the reference exits with {case.exit}. Write "
                f"`exit: {case.exit}` in a cases.yaml in that folder."
            )
        cases.setdefault(entry.path, {})[entry.index] = case
    files = {}
    for path, answered in cases.items():
        if is_case_file(path):
            files[path] = _rewritten(path, lab.template[path], answered)
        else:
            files[f"{path[: -len('.in')]}.out"] = (answered[0].output or "").encode()
    return files


def _ask_reference(lab: Lab, entries: list[Entry]) -> list[tuple[Entry, Case]]:
    from grader.engine.api.failures import explain
    from grader.engine.api.values import FromStudent
    from grader.engine.cases.running import NoAnswer, answered
    from grader.engine.session import Session
    from grader.languages.base import Fault
    from grader.sandbox.job import Meter

    found = []
    fixtures = Session(lab, pipeline.current().runner).fixtures
    for entry in entries:
        fixtures.test_name = place = f"{in_template(lab, entry.path)}:{entry.line}"
        reference = fixtures.reference()
        reference.begin_check(Meter.for_check(lab.settings.limits))
        try:
            found.append((entry, answered(entry, reference)))
        except NoAnswer as error:
            raise KitError(f"{place}: {error}") from None
        except (Fault, Exception) as error:
            if not isinstance(error, Fault | FromStudent):
                raise
            cause = explain(error, reference).message
            raise KitError(f"{place}: the reference fails this case. {cause}") from None
    return found


def _rewritten(path: str, content: bytes, answered: dict[int, Case]) -> bytes:
    parsed, _ = read_case_file(path, content)
    cases = []
    for index, case in enumerate(parsed.cases):
        answers = given(answered.get(index, case))
        cases.append(given(case) | {k: answers[k] for k in _EXPECTATIONS if k in answers})
    return written(_plain(given(parsed, Settings) | {"cases": cases}))


def _plain(value: Any) -> Any:
    """Give a value as a case file would spell it.

    What a case is given comes before what it expects.
    """
    if isinstance(value, Step):
        keys = given(value)
        return _plain(keys if len(keys) > 1 else value.call)
    if isinstance(value, dict):
        ordered = sorted(value, key=lambda key: (key in (*_EXPECTATIONS, "raises"), key != "name"))
        return {key: _plain(value[key]) for key in ordered}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    if isinstance(value, Fraction):
        return str(Decimal(value.numerator) / value.denominator)
    return str(value) if isinstance(value, Decimal) else value
