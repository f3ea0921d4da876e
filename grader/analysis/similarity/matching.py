"""The passages that two programs share, for a person to look at."""

from __future__ import annotations

from collections.abc import Sequence

from grader.analysis.similarity.features import Step

_MOST_PLACES = 30  # that are tried for one statement
_NEAR = 3  # statements
_FEWEST_TOKENS = 12  # in a passage

Passage = list[tuple[int, int]]  # places among the two programs' steps


def passages(first: Sequence[Step], second: Sequence[Step]) -> list[Passage]:
    """Runs of statements with the same shapes, longest first, joined where they lie close."""
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for run in sorted(_runs(first, second), key=lambda run: -sum(first[a].size for a, _ in run)):
        for a, b in run:
            if a not in partners and b not in taken:
                partners[a] = b
                taken.add(b)
    found: list[Passage] = []
    for a, b in sorted(partners.items()):
        for passage in found[: -_NEAR - 1 : -1]:
            if a - passage[-1][0] <= _NEAR and any(abs(b - e) <= _NEAR for _, e in passage[-9:]):
                passage.append((a, b))
                break
        else:
            found.append([(a, b)])
    return [each for each in found if sum(first[a].size for a, _ in each) >= _FEWEST_TOKENS]


def _runs(first: Sequence[Step], second: Sequence[Step]) -> list[Passage]:
    places: dict[int, list[int]] = {}
    for b, step in enumerate(second):
        places.setdefault(step.shape, []).append(b)
    runs: list[Passage] = []
    open_runs: dict[int, Passage] = {}  # by the place that would lengthen each
    for a, step in enumerate(first):
        going = {
            b: run
            for b, run in open_runs.items()
            if b < len(second) and second[b].shape == step.shape
        }
        for b in places.get(step.shape, [])[: max(0, _MOST_PLACES - len(going))]:
            if b not in going:
                runs.append(going.setdefault(b, []))
        for b, run in going.items():
            run.append((a, b))
        open_runs = {b + 1: run for b, run in going.items()}
    return runs
