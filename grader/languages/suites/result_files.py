"""Reading TAP and JUnit XML, as events that end tests."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grader.languages.suites.supervisor import Event

_POINT = re.compile(r"( *)(not )?ok\b *(\d*) *(?:- )?(.*)")
_SUBTEST = re.compile(r"( *)# Subtest: ?(.*)")
_DIRECTIVE = re.compile(r"(?i)(?:^|(?<!\\))\s*# *(skip|todo)\S* *(.*)")
_FIELD = re.compile(r"(?m)^(\w+): ?(?:[|>][-+]?)?(.*(?:\n(?: .*|$))*)")
_GOT = re.compile(r"(?m)^#\s+(got|expected): (.*)")
_PLACE = re.compile(r"([\w./-]+\.\w+)(?::| line )(\d{1,9})")
_MOST_DEPTH = 100


def read_tap(text: str) -> Iterator[Event]:
    """A test that has subtests is no check, but if it fails while they pass, it fails them."""
    lines = text.split("\n")
    above: dict[int, str] = {}  # by depth, the tests that have begun
    inner: dict[int, bool] = {}  # by depth, whether one has failed
    in_block = False
    for row, line in enumerate(lines):
        if line.strip() in ("---", "...") and line.startswith(" "):
            in_block = line.strip() == "---"
        elif not in_block and (heading := _SUBTEST.fullmatch(line)):
            above[min(len(heading[1]) // 4, _MOST_DEPTH)] = _unescaped(heading[2])
        elif not in_block and (point := _POINT.fullmatch(line)):
            depth = min(len(point[1]) // 4, _MOST_DEPTH)
            description, *directive = _DIRECTIVE.split(point[4], maxsplit=1)
            own = _unescaped(description.strip()) or f"test {point[3]}"
            path = [above[level] for level in range(depth) if level in above]
            status = "skipped" if directive else "failed" if point[2] else "passed"
            child_failed = inner.pop(depth + 1, None)
            inner[depth] = inner.get(depth, False) or status == "failed"
            above.pop(depth, None)
            if child_failed is None or (status == "failed" and not child_failed):
                kind = "end" if child_failed is None else "around"
                scopes = tuple(" > ".join(path[: n + 1]) for n in range(len(path)))
                event = Event("", kind, " > ".join([*path, own]), scopes=scopes, status=status)
                yield _with_details(event, lines, row + 1) if status == "failed" else event


def _with_details(event: Event, lines: list[str], start: int) -> Event:
    details = []
    for line in lines[start : start + 400]:
        if _POINT.fullmatch(line) or _SUBTEST.fullmatch(line) or line.strip() == "...":
            break
        details.append(line)
    text = textwrap.dedent("\n".join(details))
    fields = {key: textwrap.dedent(value).strip() for key, value in _FIELD.findall(text)}
    fields |= {key.replace("got", "actual"): value for key, value in _GOT.findall(text)}
    places = _PLACE.findall(fields.get("stack") or text)
    is_error = fields.get("name", "AssertionError").strip("'") != "AssertionError"
    message = (fields.get("error") or fields.get("message", "")).strip("'")
    has_sides = "expected" in fields and "actual" in fields
    return replace(
        event,
        text="" if has_sides else message,
        expected=_as_written(fields.get("expected")),
        actual=_as_written(fields.get("actual")),
        lineage=(fields["name"].strip("'"),) if is_error else (),
        frames=tuple((file, int(line), "") for file, line in places[::-1]),
    )


def with_diagnostics(events: Sequence[Event], errors: str) -> Iterator[Event]:
    """Test::More writes what it got and expected to standard error, in the order of failures."""
    blocks = [each.split("\n") for each in re.split(r"# +Failed test", errors)[1:]]
    for event in events:
        own = event.name.rpartition(" > ")[2]
        head = "at " if re.fullmatch(r"test \d+", own) else f"'{own}'"
        fitting = (each for each in blocks if each[0].strip().startswith(head))
        if event.status == "failed" and event.actual is None and (block := next(fitting, None)):
            blocks.remove(block)
            event = _with_details(event, [line.strip() for line in block], 0)
        yield event


def _as_written(value: str | None) -> str | None:
    """Node lists an array's members by their indexes."""
    lines = (value or "").split("\n")
    if all(line.startswith(f"{index}: ") for index, line in enumerate(lines)):
        return f"[{', '.join(line.partition(': ')[2] for line in lines)}]"
    return value


def _unescaped(text: str) -> str:
    return re.sub(r"\\([#\\])", r"\1", text)


def read_junit_xml(text: str) -> Iterator[Event]:
    """Raises ValueError if it is no such file."""
    from xml.etree import ElementTree

    from junitparser import Error, Skipped, TestCase

    start = re.search(r"<(?:\?xml|testsuite)", text)
    if not start or "<!DOCTYPE" in text:  # entities can expand without end
        raise ValueError("it is no JUnit XML")
    try:
        root = ElementTree.fromstring(text[start.start() : text.rfind(">") + 1])
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    for case in map(TestCase.fromelem, root.iter("testcase")):
        name = ".".join(filter(None, [case.classname, case.name]))
        event = Event("", "end", name, status="passed")
        for result in sorted(case.result, key=lambda each: isinstance(each, Skipped))[:1]:
            places = _PLACE.findall(result.text or "")
            event = replace(
                event,
                status="skipped" if isinstance(result, Skipped) else "failed",
                text=result.message or "",
                lineage=(result.type or "an error",) if isinstance(result, Error) else (),
                frames=tuple((file, int(line), "") for file, line in places[::-1]),
            )
        yield event
