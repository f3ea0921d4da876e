"""Timing one tool on one class, and holding the tools' verdicts against each other."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import ours
from measure import BenchmarkError, Cost, measure
from rivals import Rival
from students import Class, write_class

Verdicts = Mapping[str, list[bool]]


@dataclass(frozen=True)
class Bench:
    work: Path
    cache: Path
    jobs: int
    scale: float
    repeats: int | None
    seed: int
    release: Path | None = None  # the `grader` command of an earlier version

    def folder(self, purpose: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self.work))

    def rounds(self, usual: int) -> range:
        return range(self.repeats or usual)

    def scaled(self, count: int) -> int:
        return max(self.jobs, round(count * self.scale))

    def students(self, language: str, count: int) -> Class:
        return write_class(self.folder(f"{language}-{count}"), language, count, self.seed)

    def kit(self, *, whole_lab: bool = False, for_student: bool = False) -> Path:
        folder = self.folder("kit-whole" if whole_lab else "kit-forty")
        return ours.write_kit(folder, whole_lab=whole_lab, for_student=for_student)

    def grade(self, kit: Path, students: Class, out: Path | None = None) -> tuple[Cost, Verdicts]:
        """Our cost for the whole class. Without `out`, the gradebook starts empty."""
        out = out or self.folder("grades")
        cost = measure([ours.grade(kit, students.folder, out, self.jobs)])
        verdicts = {each: ours.verdicts(out, each) for each in students.slips}
        _insist_on_intent("grader", students, verdicts)
        return cost, verdicts

    def rival(self, rival: Rival, students: Class, ids: Sequence[str]) -> tuple[Cost, Verdicts]:
        """A rival's cost for one submission, from grading those of `ids`."""
        outs = {each: self.folder("results") for each in ids}
        commands = [rival.command(students.file(each), out) for each, out in outs.items()]
        cost = measure(commands, self.jobs).each(len(outs))
        try:
            verdicts = {each: rival.verdicts(out) for each, out in outs.items()}
        except (OSError, KeyError, ValueError) as error:
            raise BenchmarkError(f"{rival.name} left no results to read: {error!r}") from error
        _insist_on_intent(rival.name, students, verdicts)
        return cost, verdicts


def sample(students: Class, size: int, turn: int) -> list[str]:
    """A stretch of the class; each turn takes the next."""
    ids = list(students.slips)
    return [ids[(turn * size + step) % len(ids)] for step in range(min(size, len(ids)))]


def insist_on_agreement(rival: str, theirs: Verdicts, own: Verdicts) -> None:
    for student_id, verdicts in theirs.items():
        if verdicts != own[student_id]:
            raise BenchmarkError(
                f"The verdicts on {student_id} differ (+ passed, - did not):\n"
                f"  {_signs(own[student_id])}  grader\n  {_signs(verdicts)}  {rival}"
            )


def _insist_on_intent(tool: str, students: Class, found: Verdicts) -> None:
    """Two tools that were both set up wrongly could agree on failing everyone."""
    for student_id, verdicts in found.items():
        slip = students.slips[student_id]
        if not verdicts or all(verdicts) == bool(slip):
            meant = f"is wrong ({slip})" if slip else "is right"
            raise BenchmarkError(f"{student_id} {meant}, but {tool} gave: {_signs(verdicts)}")


def _signs(verdicts: list[bool]) -> str:
    return "".join("+" if passed else "-" for passed in verdicts)
