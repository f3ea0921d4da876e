"""This proposes a `pass_line` from what the course's tests print for the solution.

The course's own points come first: a line for each question, or else its total. Then come lines
that say "passed", and last a count of the tests that passed.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.languages.suites.importing import Assignment
from grader.languages.suites.printed import NO_SUMMARY, lines_of

_NUMBER = r"\d+(?:\.\d+)?"
_SCORE = rf"(?P<score>{_NUMBER})"
_POINTS = rf"(?P<points>{_NUMBER}) ?(?:points?|pts?|marks?)\b"
_PASS_WORD = re.compile(r"(?i:\b(?:pass(?:ed)?|ok|success(?:ful)?|succeeded|correct)\b)|[✓✔✅]")
_FRACTION = re.compile(rf"(?<![\d./]){_SCORE}(?P<sign> ?/ ?| out of | of )({_NUMBER})(?![\d/])")
_NAMES_POINTS = re.compile(r"(?i)score|point|pts|mark|question|grade|results?=")
_NAMES_TESTS = re.compile(r"(?i)pass|test|total")
_BARE_POINTS = re.compile(
    rf"(?i)(?<![a-z])(?:(?:score|points|marks?|grade)\b[\w ]{{0,12}}[:=]|(?<=_)results?=) *{_SCORE}"
)
_BARE_COUNTS = (
    re.compile(rf"(?i)\bpassed ?[:=]? *{_SCORE}"),
    re.compile(rf"(?i){_SCORE} (?:\w+ )?passed\b"),
)
_LAST_LINES = 6  # among which a total is looked for


@dataclass(frozen=True)
class Pattern:
    """This is a `pass_line`, and what the solution's lines come to under it."""

    text: str = ""
    worth: float = 0.0  # their points, or their number if they have none
    points: float | None = None  # for the lab, where that is not their sum


@dataclass(frozen=True)
class _Shape:
    """These are lines that give a score in the same words."""

    pattern: str
    scores: Sequence[float]
    worth: float  # without extra credit
    are_points: bool  # and no mere count of tests
    is_total: bool  # it is one line, near the end

    def as_pattern(self) -> Pattern:
        return Pattern(self.pattern, self.worth, None if self.are_points else 100)


def pattern_for(printed: str, assignment: Assignment) -> Pattern:
    lines = lines_of(printed)
    own = " ".join(map(assignment.text, assignment.written))
    course = " ".join(
        assignment.text(name)
        for name, content in assignment.files.items()
        if name not in assignment.written and len(content) < 2**20
    )

    def is_the_tests(word: str) -> bool:
        return word in course or word not in own

    shapes = _shapes_in([each for each in lines if is_the_tests(_label_of(each))])
    words = _words_in(lines, [w for w in set(_PASS_WORD.findall(printed)) if is_the_tests(w)])
    totals = sorted((each for each in shapes if each.is_total), key=lambda each: each.are_points)
    total = totals[-1] if totals else None
    parts = [each for each in shapes if len(each.scores) > 1 and _adds_up(each, total)]
    finest = max(parts, key=lambda each: (each.are_points, len(each.scores)), default=None)
    if finest and (finest.are_points or not words.text or (total and total.are_points)):
        points = total.worth if total and total.are_points else finest.as_pattern().points
        return replace(finest.as_pattern(), points=points)
    if total and total.are_points and words.worth != total.scores[0]:
        # The other lines earn nothing, and show what failed.
        both = f"{total.pattern}|{words.text}" if words.text and "(?P" not in words.text else ""
        return replace(total.as_pattern(), text=both or total.pattern)
    if total and (not words.text or words.worth == 1 < total.worth):
        return total.as_pattern()
    return replace(words, points=words.worth) if total and total.are_points else words


def _label_of(line: str) -> str:
    found = _NAMES_POINTS.search(line) or _NAMES_TESTS.search(line)
    return found[0] if found else ""


def _adds_up(parts: _Shape, total: _Shape | None) -> bool:
    if total is None:
        return "(?P<points>" in parts.pattern or not parts.are_points
    whole = sum(parts.scores)
    return any(abs(each - total.scores[0]) < 0.011 for each in (whole, whole / len(parts.scores)))


def _shapes_in(lines: Sequence[str]) -> list[_Shape]:
    """Give the shapes in the order of their first lines."""
    named_points: dict[str, bool] = defaultdict(bool)
    for line in lines:
        if pattern := _pattern_of(line):
            named_points[pattern] |= bool(_NAMES_POINTS.search(line))
    shapes = []
    for pattern, are_points in list(named_points.items())[:50]:
        found = {n: each for n, line in enumerate(lines) if (each := re.search(pattern, line))}
        summaries = [n for n in found if not re.search(NO_SUMMARY, lines[n])]
        if len(found) > 1 and summaries == [max(found)]:  # the total begins as its parts do
            pattern = f"{NO_SUMMARY}{pattern.removeprefix('^')}"
            del found[max(found)]
        scores = [float(each["score"]) for each in found.values()]
        is_total = len(found) == 1 and max(found) >= len(lines) - _LAST_LINES
        are_points |= len(found) > 1 and "(?P<points>" in pattern
        if any(scores):
            worth = sum(float(x.groupdict().get("points") or x["score"]) for x in found.values())
            shapes.append(_Shape(pattern, scores, worth, are_points, is_total))
    return shapes


def _pattern_of(line: str) -> str:
    """Give a pattern for lines such as `Question 2: 5/5`, `Grade: 100` or `Passed: 12`."""
    fraction = _FRACTION.search(line)
    if fraction and float(fraction[1]) >= float(fraction[3]) > 0 and _label_of(line):
        start = _first_word(line[: fraction.start()])
        return rf"^{start}.*?{_SCORE}{fraction['sign']}(?P<points>{_NUMBER})"
    is_summary = not re.search(NO_SUMMARY, line)
    for bare in (_BARE_POINTS, *(_BARE_COUNTS if is_summary else ())):
        if found := bare.search(line):
            before = line[found.start() : found.start("score")]
            after = line[found.end("score") : found.end()]
            lead = line[: found.start()]
            start = f"{_first_word(lead)}.*?" if re.search(r"\w", lead) else r"\W*"
            return f"^{start}{_any_number(before)}{_SCORE}{_any_number(after)}"
    return ""


def _first_word(text: str) -> str:
    found = re.match(r"\W*(?:[A-Za-z]+(?![A-Za-z\d]))?", text)
    return re.escape(found[0] if found else "").replace("\\ ", " ")


def _any_number(text: str) -> str:
    """Match this text, with any numbers and any padding."""
    return re.sub(r"(?:\\ )+", " +", re.sub(r"\d+", r"\\d+", re.escape(text)))


def _words_in(lines: Sequence[str], words: Sequence[str]) -> Pattern:
    """Give a pattern for the commonest of these words, on lines that sum nothing up."""
    single = [line for line in lines if re.search(NO_SUMMARY, line)]
    if not any(map(_PASS_WORD.search, single)):  # each line may sum up one function's tests
        distinct = {line for line in lines if re.match(r"(?i)\W*all \D+$", line)}
        single = [line for line in lines if line in distinct] if len(distinct) > 1 else []
    found = (word for line in single for word in dict.fromkeys(_PASS_WORD.findall(line)))
    counts = Counter(word for word in found if word in words)
    if not counts:
        return Pattern()
    word = counts.most_common(1)[0][0]
    said = [line for line in single if word in _PASS_WORD.findall(line)]
    plain = rf"\b{word}\b" if word.isalpha() else word
    points = [re.search(_POINTS, line) for line in said]
    if all(points):
        worth = sum(float(each["points"]) for each in points if each)
        choices = [rf"^(?=.*?{plain}).*?{_POINTS}", rf"{NO_SUMMARY}(?=.*?{plain}).*?{_POINTS}"]
    else:
        worth = len(said)
        choices = [rf"^\W*{plain}", plain, rf"{plain}\W*$", rf"{NO_SUMMARY}.*?{plain}"]
    fitting = (each for each in choices if [x for x in lines if re.search(each, x)] == said)
    return Pattern(next(fitting, choices[-1]), worth)
