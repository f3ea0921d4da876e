"""This turns the faults of single files into a submission's findings."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.analysis import syntax
from grader.core.model import Finding
from grader.core.text import plural, printable
from grader.kit.schema import Style

MOST_FINDINGS = 10  # of one rule or code; the last stands for all the rest
_MOST_LINES_NAMED = 8
_MOST_LINES_MENDED = 6
_MOST_MENDED = 300  # characters of a line
_NOQA = re.compile(r"(?:#|//|/\*) ?noqa\b(?:: ?([A-Z]\d+(?:[, ]+[A-Z]\d+)*))?", re.IGNORECASE)


@dataclass(frozen=True)
class Fault:
    """This is one breach of a rule. Rows count from 0."""

    rule: str
    row: int
    message: str
    remedy: str
    affected: int = 1
    code: str = ""
    mended: Mapping[int, str] = field(default_factory=dict)  # what should stand in some rows
    alike: bool = False  # all with this message make one finding


class Excuses:
    """These are the lines that a `noqa` comment excuses, if the rubric allows it."""

    def __init__(self, code: syntax.Code, allowed: bool) -> None:
        self._codes: dict[int, tuple[str, ...]] = {}
        for comment in code.find(*syntax.COMMENTS) if allowed else ():
            if found := _NOQA.search(code.text_of(comment)):
                named = re.findall(r"\w+", (found[1] or "").upper())
                self._codes[syntax.first_row(comment)] = tuple(named) or ("",)

    def spread(self, row: int, last_row: int) -> None:
        """Let a comment that ends a statement speak for all its lines, as in a long string."""
        if codes := self._codes.get(last_row):
            for each in range(row, last_row):
                self._codes[each] = self._codes.get(each, ()) + codes

    def cover(self, row: int, code: str = "") -> bool:
        return code.startswith(self._codes.get(row, ()))


class Ledger:
    """This collects faults, and the number of lines or functions judged, over all files."""

    def __init__(self, rules: Style) -> None:
        self._rules = rules
        self._judged: Counter[str] = Counter()
        self._faults: dict[tuple[str, str, str, str], dict[tuple[str, int], Fault]]
        self._faults = defaultdict(dict)

    def add(
        self, criterion: str, file: str, faults: Iterable[Fault], judged: int, unit: str = ""
    ) -> None:
        """Enter a file's faults. `unit` tells apart rules that count different things."""
        measure = f"{criterion} {unit}"
        self._judged[measure] += judged
        for fault in faults:
            same_kind = self._faults[criterion, measure, fault.rule, fault.code]
            earlier = same_kind.setdefault((file, fault.row), fault)
            if earlier is not fault and unit:  # a line counts once, but it may hold two functions
                same_kind[file, fault.row] = replace(earlier, affected=earlier.affected + 1)

    def findings(self) -> tuple[Finding, ...]:
        """Turn the faults of the rules that are on into findings, by file and line."""
        found = []
        for (criterion, measure, rule, code), faults in self._faults.items():
            if not self._rules.rule(criterion, rule, code).enabled:
                continue
            in_order = [(file, faults[file, row]) for file, row in sorted(faults)]
            for file, fault in _gathered(in_order):
                finding = Finding(
                    criterion=criterion,
                    rule=rule,
                    file=file,
                    line=fault.row + 1,
                    message=printable(fault.message),
                    remedy=printable(fault.remedy),
                    affected=fault.affected,
                    out_of=self._judged[measure],
                    code=code,
                    mended=_mended_lines(fault),
                )
                found.append(finding)
        return tuple(sorted(found, key=lambda f: (f.file, f.line, f.criterion, f.rule, f.code)))


def name_lines(rows: Sequence[int]) -> str:
    """Name some rows, as in "lines 3, 4 and 9"."""
    names = [str(row + 1) for row in rows[:_MOST_LINES_NAMED]]
    if len(rows) > len(names):
        names.append(f"{len(rows) - len(names):,} more")
    if len(names) == 1:
        return f"line {names[0]}"
    return f"lines {', '.join(names[:-1])} and {names[-1]}"


def too_long(rule: str, row: int, width: int, most: int, code: str = "") -> Fault:
    return Fault(
        rule,
        row,
        f"This line is {width:,} characters long; the limit is {most}.",
        "Break it into shorter lines, or move part of it into a variable of its own.",
        code=code,
    )


def ends_in_space(rule: str, row: int, line: str, code: str = "") -> Fault:
    message = "This line ends with spaces or tabs that you can't see."
    if line.isspace():
        message = "This line looks blank, but holds spaces or tabs."
    remedy = "Delete them. Most editors have a setting that does so whenever you save."
    return Fault(rule, row, message, remedy, code=code, mended={row: line.rstrip()}, alike=True)


def _mended_lines(fault: Fault) -> tuple[tuple[int, str], ...]:
    rows = sorted(fault.mended)[:_MOST_LINES_MENDED]
    lines = tuple((row + 1, fault.mended[row]) for row in rows)
    return lines if all(len(text) <= _MOST_MENDED for _, text in lines) else ()


def _gathered(faults: list[tuple[str, Fault]]) -> list[tuple[str, Fault]]:
    groups: dict[str, list[tuple[str, Fault]]] = defaultdict(list)
    for file, fault in faults:
        groups[fault.message if fault.alike else ""].append((file, fault))
    return [
        each for key, same in groups.items() for each in _capped(same, 1 if key else MOST_FINDINGS)
    ]


def _capped(faults: list[tuple[str, Fault]], most: int) -> list[tuple[str, Fault]]:
    if len(faults) <= most:
        return faults
    (file, last), *rest = faults[most - 1 :]
    here = [fault.row for name, fault in rest if name == file]
    places = [name_lines(here)] if here else []
    if elsewhere := len(rest) - len(here):
        places.append(f"{plural(elsewhere, 'place')} in other files")
    merged = replace(
        last,
        message=f"{last.message} The same rule is broken at {' and at '.join(places)}.",
        affected=last.affected + sum(fault.affected for _, fault in rest),
    )
    return [*faults[: most - 1], (file, merged)]
