"""This leaves out the tests that don't compile against a program, so that the others can run."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from grader.analysis import syntax
from grader.core.model import Failure, Source
from grader.core.text import clip, decode
from grader.languages.base import Fault
from grader.languages.braces.bodies import Body, bodies, with_bodies
from grader.languages.compiled.diagnostics import Diagnostic
from grader.languages.suites.base import SuiteTask, worded
from grader.languages.suites.evidence import names_defined

_MOST_ROUNDS = 12
_REMEDY = "Compare the names, parameters and result types in your code with the handout's."


class CompilingTests:
    """These are the tests' sources.

    A function that does not compile is given a body that says so.
    """

    def __init__(
        self, task: SuiteTask, described: syntax.Syntax, sources: Sequence[Source], marker: str
    ) -> None:
        self._task, self._syntax = task, described
        self._marker = marker  # with `{}` for the failure's number
        self.sources = list(sources)
        self.failures: list[Failure] = []
        self._rounds = 0

    def leave_out(self, errors: Sequence[Diagnostic]) -> None:
        """Leave out the tests with these errors.

        Raises Fault if the errors lie in no function of the tests.
        """

        def causes(source: Source, body: Body, code: syntax.Code) -> list[str]:
            return [e.message for e in errors if e.file == source.name and e.line in body.lines]

        self._blank(causes, errors[0].message)

    def leave_out_users(self, symbols: Sequence[str]) -> None:
        """Leave out the tests that call functions which are declared and never defined."""
        said = {symbol: f"`{symbol}` is never defined" for symbol in symbols}

        def causes(source: Source, body: Body, code: syntax.Code) -> list[str]:
            words = {*re.findall(r"\w+", code.data[body.opening : body.closing].decode("latin-1"))}
            return [
                said[s] for s in said if {*re.findall(r"\w+", s.partition("(")[0])[-1:]} & words
            ]

        self._blank(causes, said[symbols[0]])

    def _blank(self, causes: Causes, first: str) -> None:
        self._rounds += 1
        known = len(self.failures)
        for index, source in enumerate(self.sources):
            code, statements = syntax.read(self._syntax, source.text), {}
            for body in bodies(code):
                for cause in causes(source, body, code)[:1]:
                    statements[body] = self._marker.format(len(self.failures))
                    self.failures.append(self._failure("This test does", cause))
            self.sources[index] = replace(source, text=with_bodies(code, statements))
        if len(self.failures) == known or self._rounds > _MOST_ROUNDS:
            raise Fault(self._failure("The tests do", first))

    def _failure(self, subject: str, cause: str) -> Failure:
        """Describe a test that does not compile.

        The compiler's words are hidden, but a name that the lab asks for is not.
        """
        first, _, rest = cause.partition("\n")
        start = f"{subject} not compile against your code"
        failure = Failure("build", f"{start}: {clip(first, 300)}", log=clip(rest, 600))
        lab, language_id = self._task.lab, self._task.work.language
        given = {**lab.template, **lab.reference}
        texts = [decode(given.get(name, b"")) for name in lab.languages[language_id].files]
        asked_for = names_defined(language_id, texts)
        words = [word for word in re.findall(r"\w+", first) if word in asked_for]
        called = [word for word in words if f"{word}(" in first]
        own = f"{start}."
        if words:
            own += f" It lacks `{[*called, *words][0]}`, or has it in another form."
        return worded(replace(failure, remedy=_REMEDY), own)


Causes = Callable[[Source, Body, syntax.Code], list[str]]
