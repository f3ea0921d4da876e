"""`grader verify --mutate` finds the faults in the reference that no test catches."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from grader.analysis.mutants import Mutant, mutants_of, squeezed
from grader.authoring.diagnostics import Diagnostic, fault, language_names
from grader.authoring.solutions import in_reference, references
from grader.authoring.verifying import probing
from grader.core.model import Source
from grader.core.text import plural
from grader.engine.cases.reading import TextDocument
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab
from grader.kit.schema import Section
from grader.languages import language
from grader.languages.base import Work

MARKS_FILE = "equivalent.yaml"
MAX_MUTANTS = 2000  # of one reference
Key = tuple[str, str, str, int]


def _reason(given: str) -> str:
    if not given.strip():
        raise ValueError("should say why no input can tell this mutant from the reference")
    return given


class _Mark(Section):
    file: str
    before: Annotated[str, AfterValidator(squeezed)]
    after: Annotated[str, AfterValidator(squeezed)]
    nth: int = Field(1, ge=1)
    reason: Annotated[str, AfterValidator(_reason)]


class _Marks(Section):
    equivalent: tuple[_Mark, ...] = ()


def stale_marks(lab: Lab) -> Iterator[Diagnostic]:
    """Find marks for code that the reference no longer has."""
    marks = _read_marks(lab)
    if marks:
        known = {_key(each) for work in references(lab).values() for each in _mutants(work)}
        for key, place in marks.items():
            if key not in known:
                yield fault(f"{place}: this mark is stale: {key[0]} has no such mutant. Remove it.")


def hunt_mutants(
    lab: Lab, pool: Pool, works: Mapping[str, Work], idle: set[str]
) -> Iterator[Diagnostic]:
    """Try the reference's mutants. Takes the checks that some mutant fails out of `idle`."""
    yield from stale_marks(lab)
    marks = _read_marks(lab)
    for name, work in works.items():
        mutants = _mutants(work)
        if len(mutants) > MAX_MUTANTS:
            yield Diagnostic(
                "note", f"Only the first {MAX_MUTANTS:,} of {len(mutants):,} mutants are tried."
            )
        caught = marked = missed = 0
        for mutant, failed in _try_each(lab, pool, work, mutants[:MAX_MUTANTS], idle):
            place = marks.get(_key(mutant))
            if failed:
                caught += 1
                if place:
                    yield fault(
                        f"{place}: this mark is stale: `{failed[0]}` catches the mutant. Remove it."
                    )
            elif failed is not None and place:
                marked += 1
            elif failed is not None:
                missed += 1
                yield _survivor(lab, mutant)
        built = plural(caught + marked + missed, "mutant")
        summary = (
            f"{language_names([name])}: {caught} of {built} caught, {marked} marked equivalent."
        )
        yield Diagnostic("note" if missed else "ok", summary)


def _try_each(
    lab: Lab, pool: Pool, work: Work, mutants: Sequence[Mutant], idle: set[str]
) -> Iterator[tuple[Mutant, list[str] | None]]:
    """Try a few mutants at a time, so that later ones skip the idle checks that have failed."""
    waiting = deque(mutants)
    running: deque[tuple[Mutant, Future[list[str] | None]]] = deque()
    while waiting or running:
        while waiting and len(running) < 4 * pool.width:
            mutant = waiting.popleft()
            sources = [
                Source(s.name, mutant.text) if s.name == mutant.file else s for s in work.sources
            ]
            mutated = replace(work, sources=tuple(sources))
            running.append((mutant, pool.submit(probing.first_failures, lab, mutated, set(idle))))
        mutant, future = running.popleft()
        idle.difference_update(future.result() or ())
        yield mutant, future.result()


def _mutants(work: Work) -> list[Mutant]:
    described = language(work.language).syntax
    return [each for source in work.sources for each in mutants_of(described, source)]


def _key(mutant: Mutant | _Mark) -> Key:
    return mutant.file, mutant.before, mutant.after, mutant.nth


def _read_marks(lab: Lab) -> dict[Key, str]:
    """Give the place of each mark."""
    label = in_reference(lab, MARKS_FILE)
    document = TextDocument(label, lab.reference.get(MARKS_FILE, b""), list_key="equivalent")
    parsed = document.parse(_Marks)
    document.raise_mistakes()
    assert parsed is not None
    return {
        _key(mark): f"{label}:{document.line_of(['equivalent', index])}"
        for index, mark in enumerate(parsed.equivalent)
    }


def _survivor(lab: Lab, mutant: Mutant) -> Diagnostic:
    before, after = (json.dumps(t, ensure_ascii=False) for t in (mutant.before, mutant.after))
    lines = [
        f"- {mutant.before}",
        f"+ {mutant.after}",
        f"Add a test. If no input can tell the two apart, add this to {MARKS_FILE} beside it:",
        f"  - file: {mutant.file}",
        f"    before: {before}",
        f"    after: {after}",
        *([f"    nth: {mutant.nth}"] if mutant.nth > 1 else []),
        '    reason: ""',
    ]
    place = f"{in_reference(lab, mutant.file)}:{mutant.line}"
    return fault(f"{place}: no test catches this change.", "\n".join(lines))
