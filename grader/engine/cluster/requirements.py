"""Which workers may grade: those that would give the very same outcome."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from grader.engine import pipeline

_MISSING = "missing"  # as pipeline.toolchain puts it
_RESTART = "install the same version there, and restart it"


@dataclass(frozen=True)
class Facts:
    """What a worker says of itself."""

    code: str
    toolchains: tuple[tuple[str, str], ...]  # by language
    risks: tuple[str, ...]


@dataclass(frozen=True)
class Requirements:
    code: str
    toolchains: Mapping[str, str]  # a language that is left out may have any
    risks: tuple[str, ...] | None  # the most that a worker may have; None for any
    local: frozenset[str]  # the languages for which this machine sets the toolchain

    @classmethod
    def of_this_machine(cls, languages: Iterable[str], accept_risk: bool) -> Requirements:
        found = {name: pipeline.toolchain(name) for name in languages}
        held = {name: toolchain for name, toolchain in found.items() if toolchain != _MISSING}
        return cls(pipeline.code_version(), held, None if accept_risk else (), frozenset(held))

    def settled_by(self, workers: Sequence[Facts]) -> Requirements:
        """Fill in what is left open from the best equipped, safest and commonest of fit workers."""
        votes = Counter(workers)

        def rank(facts: Facts) -> tuple[object, ...]:
            lacking = sum(toolchain == _MISSING for _, toolchain in facts.toolchains)
            return len(facts.risks), lacking, -votes[facts], facts.toolchains, facts.risks

        best = min(votes, key=rank)
        return Requirements(self.code, dict(best.toolchains), best.risks, self.local)

    def differences(self, facts: Facts) -> list[str]:
        if facts.code != self.code:
            return [other_version(facts.code, self.code)]
        found = [
            self._other_toolchain(name, toolchain)
            for name, toolchain in facts.toolchains
            if toolchain != self.toolchains.get(name, toolchain)
        ]
        if self.risks is not None and (more := [r for r in facts.risks if r not in self.risks]):
            found.append(
                f"its isolation is weaker: {' and '.join(more)} (`grader doctor` there shows "
                "why; --accept-risk admits it only if no worker is safer)"
            )
        return found

    def _other_toolchain(self, name: str, toolchain: str) -> str:
        fact = f"its {name} toolchain is {toolchain}, not {self.toolchains[name]}"
        if name in self.local:
            return f"{fact} as here (--cluster-toolchain goes by the workers' instead)"
        return f"{fact} as on the other workers"


def other_version(theirs: str, ours: str) -> str:
    return f"its version of the grader is {theirs[:12]}, not {ours[:12]} as here ({_RESTART})"
