"""This leaves out the tests that don't compile against a program, so that the others can run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from grader.analysis import syntax
from grader.core.model import Failure, Source
from grader.core.text import clip, decode
from grader.languages.base import Fault
from grader.languages.braces.bodies import bodies, spliced
from grader.languages.compiled.diagnostics import Diagnostic
from grader.languages.suites.base import SuiteTask, worded
from grader.languages.suites.evidence import names_defined

_MOST_ROUNDS = 12
_UNDECLARED = re.compile(
    r"'(\w+)' (?:was not declared|undeclared)|implicit declaration of function '(\w+)'"
)
_REMEDY = "Compare the names, parameters and result types in your code with the handout's."


@dataclass(frozen=True)
class _Passage:
    """This is code that can be left out by itself: a function's body, or one statement."""

    start: int
    end: int
    lines: range  # from 1
    words: frozenset[str]
    is_statement: bool


Causes = Callable[[Source, _Passage], list[str]]
TestStatements = Callable[[syntax.Code], Sequence[Node]]


class CompilingTests:
    """These are the tests' sources.

    A function that does not compile is given a body that says so. Where its statements are tests of
    their own, as `test_statements` tells, only those at fault are replaced if that is enough.
    """

    def __init__(
        self,
        task: SuiteTask,
        described: syntax.Syntax,
        sources: Sequence[Source],
        marker: str,
        test_statements: TestStatements | None = None,
    ) -> None:
        self._task, self._syntax = task, described
        self._marker = marker  # with `{}` for the failure's number
        self._test_statements = test_statements
        self.sources = list(sources)
        self.failures: list[Failure] = []
        self._rounds = 0

    def leave_out(self, errors: Sequence[Diagnostic]) -> None:
        """Leave out the tests with these errors.

        Raises Fault if the errors lie in no function of the tests.
        """
        # A compiler names what is undeclared only at its first use in a function.
        undeclared = {
            found[1] or found[2]: each.message
            for each in errors
            if (found := _UNDECLARED.search(each.message))
        }

        def causes(source: Source, passage: _Passage) -> list[str]:
            said = [e.message for e in errors if e.file == source.name and e.line in passage.lines]
            if passage.is_statement:
                said += [undeclared[name] for name in undeclared if name in passage.words]
            return said

        self._blank(causes, errors[0].message)

    def leave_out_users(self, symbols: Sequence[str]) -> None:
        """Leave out the tests that call functions which are declared and never defined."""
        said = {symbol: f"`{symbol}` is never defined" for symbol in symbols}

        def causes(source: Source, passage: _Passage) -> list[str]:
            return [
                said[symbol]
                for symbol in said
                if passage.words.intersection(re.findall(r"\w+", symbol.partition("(")[0])[-1:])
            ]

        self._blank(causes, said[symbols[0]])

    def _blank(self, causes: Causes, first: str) -> None:
        self._rounds += 1
        known = len(self.failures)
        for index, source in enumerate(self.sources):
            code, edits = syntax.read(self._syntax, source.text), []
            for passage in self._at_fault(source, code, causes):
                marker = self._marker.format(len(self.failures))
                edits.append((passage.start, passage.end, marker + "\n" * (len(passage.lines) - 1)))
                self.failures.append(self._failure("This test does", causes(source, passage)[0]))
            self.sources[index] = replace(source, text=spliced(code, edits))
        if len(self.failures) == known or self._rounds > _MOST_ROUNDS:
            raise Fault(self._failure("The tests do", first))

    def _at_fault(self, source: Source, code: syntax.Code, causes: Causes) -> Iterator[_Passage]:
        """Find the functions at fault. Of one that has tests at fault in it, give only those."""
        nodes = self._test_statements(code) if self._test_statements else ()
        statements = [_statement(code, node) for node in nodes]
        for body in bodies(code):
            start, end = body.opening + 1, body.closing
            whole = _Passage(start, end, body.lines, _words(code, start, end), is_statement=False)
            if causes(source, whole):
                within = [each for each in statements if start <= each.start < end]
                yield from [each for each in within if causes(source, each)] or [whole]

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


def _statement(code: syntax.Code, node: Node) -> _Passage:
    start, end = node.start_byte, node.end_byte
    lines = range(syntax.first_row(node) + 1, syntax.last_row(node) + 2)
    return _Passage(start, end, lines, _words(code, start, end), is_statement=True)


def _words(code: syntax.Code, start: int, end: int) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code.data[start:end].decode("latin-1")))
