"""This module tells the run of mended work in terms of the code that the student wrote."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Failure, FileChange, Finding, Outcome, Source
from grader.reports.patch import lines_of, pieces, steps


class OwnLines:
    """This leads from the lines of the mended files back to the student's own."""

    def __init__(self, mended: Outcome, changes: Sequence[FileChange]) -> None:
        self._mended = mended
        self._own_texts: dict[str, str] = {}
        self._own_numbers: dict[str, list[int]] = {}  # for each line of a mended file
        self._by_staff: set[tuple[str, int]] = set()
        changed = list(pieces(changes))
        for source in mended.sources:
            # The lab's name for a file may not be the student's, so it is known by its text.
            alike = [each for each in changed if lines_of(each.after) == lines_of(source.text)]
            alike.sort(key=lambda each: not each.path.endswith(source.name))
            is_part = ", " in source.name  # cells are often alike, and keep their names
            if alike and (not is_part or alike[0].path.endswith(source.name.rpartition(",")[2])):
                self._follow(source, alike[0].before)

    def outcome(self, unmended: Outcome | None = None) -> Outcome:
        """Give the verdicts of the mended work, with the student's own files and line numbers.

        Given the `unmended` run, a line by staff breaks no style rule that the student kept.
        """
        mended, findings = self._mended, self._mended.findings
        if unmended is not None:
            broken = {(each.rule, each.code) for each in unmended.findings}
            findings = tuple(
                each
                for each in findings
                if (each.file, each.line) not in self._by_staff or (each.rule, each.code) in broken
            )
        sources = [Source(e.name, self._own_texts.get(e.name, e.text)) for e in mended.sources]
        return replace(
            mended,
            sources=tuple([each for each in sources if each.text] or sources),
            checks=tuple(
                replace(each, failure=self._failure(each.failure)) if each.failure else each
                for each in mended.checks
            ),
            findings=tuple(map(self._finding, findings)),
            proposal=None,
        )

    def _follow(self, source: Source, own_text: str) -> None:
        old, new = lines_of(own_text), lines_of(source.text)
        numbers = []
        for kind, start, stop, new_start, new_stop in steps(old, new):
            for at in range(new_start, new_stop):
                numbers.append(max(1, min(start + 1 + at - new_start, stop)))
                if kind != "equal":
                    self._by_staff.add((source.name, at + 1))
        self._own_texts[source.name], self._own_numbers[source.name] = own_text, numbers

    def _line(self, file: str, line: int) -> int:
        numbers = self._own_numbers.get(file)
        return numbers[min(line, len(numbers)) - 1] if numbers and line > 0 else line

    def _failure(self, failure: Failure) -> Failure:
        message = failure.message
        frames = [replace(each, line=self._line(each.file, each.line)) for each in failure.frames]
        if frames:
            frame, own = failure.frames[-1], frames[-1]
            place = f"ine {frame.line} of {frame.file}"
            message = message.replace(place, f"ine {own.line} of {frame.file}")
        return replace(failure, message=message, frames=tuple(frames))

    def _finding(self, finding: Finding) -> Finding:
        put_right = tuple((self._line(finding.file, line), text) for line, text in finding.mended)
        return replace(finding, line=self._line(finding.file, finding.line), mended=put_right)
