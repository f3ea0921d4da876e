"""This is a language whose programs only suites can run."""

from __future__ import annotations

from grader.core.errors import KitError
from grader.kit.lab import Lab
from grader.languages.base import Program, Toolchain, Work
from grader.sandbox.job import Runner


class SuitesOnly(Toolchain):
    def version(self) -> str:
        return "as each suite's command has it"

    def build(self, work: Work, lab: Lab, runner: Runner) -> Program:
        raise KitError(
            f"The lab `{lab.id}` has cases, `functions` or tests that take `student`, but "
            f"`{work.language}` can only be graded by `suites`. Take those out."
        )


TOOLCHAIN = SuitesOnly()
