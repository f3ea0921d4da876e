"""This turns what a runner says of a failed test into the call, and the two values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from tree_sitter import Node

from grader.analysis import syntax
from grader.core.model import Failure, Frame
from grader.core.text import clip, decode
from grader.languages import language
from grader.languages.suites.base import SuiteTask, worded
from grader.languages.suites.supervisor import Event

DIFFERENT = "Your code gave a different result than expected."
UNMET = "Your code did not do what this test expects."
_MOST_CALL = 1500
_MOST_SAID = 600
_SIDES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(?P<note>.*?)(?: ==> )?expected: ?<(?P<expected>.*)> but was: ?<(?P<actual>.*)>\s*",
        r"(?P<note>.*?)\s*[Ee]xpected: (?P<expected>.*?)\n\s*but:? was:? (?P<actual>.*?)\s*",
        r"(?P<note>.*?)\s*Expecting:\s+<(?P<actual>.*)>\s+to be equal to:\s+<(?P<expected>.*)>.*",
        r"(?P<note>(?:Element \d+ )?)Expected (?P<expected>.*?) (?:Was|was) (?P<actual>'.*'|\S+?)"
        r"(?:\. (?P<more>.*))?\s*",
        r"Expected equality of these values:\n(?:  [^\n]*\n    Which is: |  )(?P<left>[^\n]*)\n"
        r"(?:  [^\n]*\n    Which is: |  )(?P<right>[^\n]*)(?:\nWith diff.*|\n(?P<note>.*))?",
        r"Value of: [^\n]*\n  Actual: (?P<actual>[^\n]*)\n"
        r"Expected: (?P<expected>[^\n]*)(?P<note>.*)",
    )
]
_RELATIONS = {
    "!=": "anything but",
    "<": "less than",
    "<=": "at most",
    ">": "more than",
    ">=": "at least",
    "in": "one of, or part of,",
    "not in": "none of",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "in": "something with"}
_MIRRORED["not in"] = "something without"
_WORD = re.compile(r"[A-Za-z_]\w*")
_ASSERTING = re.compile(r"(?i)assert|expect|require|check")
_EXPECTED_NAME = re.compile(r"(?i)expect|want|correct|answer|approx")
_CONSTANTS = {"True", "False", "None", "true", "false", "null", "NULL", "nullptr"}


def failed_assertion(task: SuiteTask, event: Event, printed: str) -> Failure:
    sides = {key: getattr(event, key) for key in ("expected", "actual", "left", "right")}
    note = event.text
    for pattern in _SIDES:
        if found := pattern.fullmatch(event.text[:50_000]):
            said = found.groupdict()
            note = " ".join(filter(None, (said.pop("note"), said.pop("more", "")))).strip()
            sides |= said if sides["actual"] is None and sides["left"] is None else {}
            break
    expected, actual, sign = sides["expected"], sides["actual"], event.sign
    test = _TestLine(task, event.places)
    if sides["left"] is not None:
        actual, expected = sides["left"], sides["right"]
        if test.expects_on_left():
            actual, expected, sign = expected, actual, _MIRRORED.get(sign, sign)
    if sign not in ("==", "is"):
        expected = f"{_RELATIONS.get(sign, sign[:20])} {expected}"
    message, remedy = UNMET if actual is None else DIFFERENT, ""
    if actual == "None":
        message = "Your code returned nothing (None)."
        remedy = "Make sure that every path through the function ends in a `return`."
    failure = Failure(
        "wrong",
        clip(note.strip(), _MOST_SAID) or message,
        call=event.call or test.call(event.values),
        expected=expected,
        actual=actual,
        is_text=event.is_text or any("\n" in (side or "") for side in (expected, actual)),
        printed=printed,
        frames=event.places,
        remedy=remedy,
    )
    return worded(failure, message)


def met_in_test(failure: Failure, said: str, known_type: str) -> Failure:
    """Word an exception that arose in the test itself, from something that the work gave it."""
    failure = replace(failure, message=f"Using your code, the test met {said}")
    return worded(failure, f"Using your code, the test met {known_type}.")


def names_defined(language_id: str, texts: Iterable[str]) -> frozenset[str]:
    """Give the names of the functions and types that these files define."""
    described = language(language_id).syntax
    return _defined(described, tuple(texts)) if described else frozenset()


def with_call(task: SuiteTask, failure: Failure, event: Event | None = None) -> Failure:
    """Add the call to a test that ended in an exception or a crash, at the failure's `frames`."""
    values, call = (event.values, event.call) if event else ({}, "")
    return replace(
        failure,
        call=call or _TestLine(task, event.places if event else failure.frames).call(values),
        expected=event.expected if event else None,
    )


class _TestLine:
    """This is the statement of the tests at which a failure arose.

    Only calls of the program are quoted.
    """

    def __init__(self, task: SuiteTask, frames: tuple[Frame, ...]) -> None:
        described = language(task.work.language).syntax
        places = [each for each in frames if each.file in task.tests and each.line > 0]
        self._statements: list[Node] = []
        if described and places:
            self._code = syntax.read(described, _text(task.tests[places[-1].file]))
            self._names = _defined(described, tuple(each.text for each in task.work.sources))
            lines = [each.line for each in places[::-1] if each.file == places[-1].file]
            self._statements = [each for line in lines if (each := self._statement(line - 1))]

    def call(self, values: dict[str, str]) -> str:
        for statement in self._statements:
            before = [each for each in self._earlier(statement) if self._calls(each)][-6:]
            lines = [self._code.text_of(each, _MOST_CALL) for each in before]
            lines = [each for each in lines if not _ASSERTING.match(each.removeprefix("self."))]
            words = set(_WORD.findall(self._code.text_of(statement, _MOST_CALL)))
            own = [self._with_values(each, values) for each in self._calls(statement)[:1]]
            if own or any(words & set(_WORD.findall(each.partition("=")[0])) for each in lines):
                return "\n".join(" ".join(re.split(r"\s*\n\s*", x)) for x in (*lines, *own))
        return ""

    def expects_on_left(self) -> bool:
        for statement in self._statements[:1]:
            for node in syntax.walk(statement):
                sides = self._sides(node)
                if len(sides) > 1:
                    return self._expectedness(sides[0]) > self._expectedness(sides[1])
        return False

    def _sides(self, node: Node) -> list[Node]:
        if node.type in self._code.syntax.calls:
            sides = syntax.parts(node.child_by_field_name("arguments"))
            return sides if _ASSERTING.search(self._callee(node)) else []
        signs = {each.type for each in node.children} & {"==", "is", *_RELATIONS}
        return syntax.parts(node) if signs and node.type in self._code.syntax.operations else []

    def _expectedness(self, node: Node) -> int:
        if self._calls(node):
            return -1
        texts = [self._code.text_of(n) for n in syntax.walk(node) if "identifier" in n.type]
        names = [each for each in texts if each not in _CONSTANTS]
        return 2 if not names else int(any(map(_EXPECTED_NAME.search, names)))

    def _statement(self, row: int) -> Node | None:
        node, found = self._code.root, None
        while True:
            around = (
                n for n in node.named_children[::-1] if n.start_point[0] <= row <= n.end_point[0]
            )
            inner = next((n for n in around if n.type not in syntax.COMMENTS), None)
            # A statement may hold a lambda with statements of its own.
            if inner is None or (found and found.type == "expression_statement"):
                return found
            node = inner
            if node.type.endswith(("statement", "declaration")) and "compound" not in node.type:
                found = node

    def _earlier(self, statement: Node) -> Iterator[Node]:
        block = self._code.parent(statement)
        for each in syntax.parts(block) if block != self._code.root else ():
            is_simple = each.type.endswith(("expression_statement", "declaration"))
            if each.start_byte < statement.start_byte and is_simple:
                yield each

    def _calls(self, node: Node) -> list[Node]:
        calls = (each for each in syntax.walk(node) if each.type in self._code.syntax.calls)
        return [c for c in calls if {*_WORD.findall(self._callee(c))[-1:]} & self._names]

    def _callee(self, call: Node) -> str:
        arguments = call.child_by_field_name("arguments")
        end = arguments.start_byte if arguments else call.end_byte
        text = self._code.data[max(call.start_byte, end - 80) : end].decode(errors="ignore")
        return re.sub(r"<[^()]*>$", "", text)

    def _with_values(self, call: Node, values: dict[str, str]) -> str:
        data, text, done = self._code.data, "", call.start_byte
        for node in syntax.walk(call):
            value = values.get(self._code.text_of(node), "") if node.type == "identifier" else ""
            before, after = data[node.start_byte - 1], data[node.end_byte : node.end_byte + 1]
            if value and not value.startswith("<") and before != ord(".") and after not in b"=(":
                text += data[done : node.start_byte].decode(errors="replace") + clip(value, 400)
                done = node.end_byte
        return clip(text + data[done : call.end_byte].decode(errors="replace"), _MOST_CALL)


_text = lru_cache(maxsize=16)(decode)


@lru_cache(maxsize=4)
def _defined(described: syntax.Syntax, texts: tuple[str, ...]) -> frozenset[str]:
    names: set[str] = set()
    for code in (syntax.read(described, text) for text in texts):
        for function in code.find(*described.functions):
            names.update(_WORD.findall(code.function_name(function))[-1:])
        names.update(re.findall(r"\b(?:class|struct|record|enum)\s+(\w+)", code.bare))
    return frozenset(names - {"main"})
