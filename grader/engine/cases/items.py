"""Cases as pytest items."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from grader.core.errors import KitError
from grader.engine.cases import running
from grader.engine.cases.reading import Entry, lab_cases
from grader.engine.cases.schema import Case, blanks, given
from grader.engine.fixtures import FixturePlugin
from grader.engine.options import MARKER, Options


class CaseItem(pytest.Item):
    def __init__(self, *, entry: Entry, fixtures: FixturePlugin, **named: Any) -> None:
        super().__init__(**named)
        self.entry, self._fixtures = entry, fixtures
        self.has_blanks = any(blanks(entry.case))
        options = given(entry.case, Options) | {"title": entry.title}
        self.add_marker(getattr(pytest.mark, MARKER)(**options))

    def whole_case(self) -> Case:
        """The reference is asked once, and its answer serves the whole class."""
        if not self.has_blanks:
            return self.entry.case
        answers = self._fixtures.answers
        if self.nodeid not in answers:
            if self._fixtures.reference_language() is None:
                raise KitError(self._without_reference())
            answers[self.nodeid] = running.answered(self.entry, self._fixtures.reference())
        case: Case = answers[self.nodeid]
        return case

    def runtest(self) -> None:
        assert self._fixtures.student is not None
        reference = self._fixtures.reference if self._fixtures.reference_language() else None
        running.judge(self.entry, self.whole_case(), self._fixtures.student, reference)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.entry.line - 1, self.name

    def _without_reference(self) -> str:
        place = f"{self.entry.path}:{self.entry.line}: this case does not say what it expects"
        if (lab := self._fixtures.lab).reference:
            return f"{place}, and reference/{lab.folder}/ has no solution. Add either."
        return (
            f"{place}. If it is your own, write that down. If it is the course's, work in the zip "
            "that staff make with `grader handout`, where it is filled in."
        )


class _CaseFile(pytest.File):
    def __init__(self, *, entries: list[Entry], fixtures: FixturePlugin, **named: Any) -> None:
        super().__init__(**named)
        self._entries, self._fixtures = entries, fixtures

    def collect(self) -> Iterator[CaseItem]:
        for entry in self._entries:
            yield CaseItem.from_parent(self, name=entry.name, entry=entry, fixtures=self._fixtures)


class CasePlugin:
    """Raises KitError if a case file has mistakes."""

    def __init__(self, fixtures: FixturePlugin, hidden: Path, template: Path) -> None:
        self._fixtures = fixtures
        self._entries: dict[Path, list[Entry]] = {}
        for entry in lab_cases(fixtures.lab):
            path = (template if entry.public else hidden) / entry.path
            self._entries.setdefault(path, []).append(entry)
        self._folders = {folder for path in self._entries for folder in path.parents}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest would pass over a folder with a name such as `build`."""
        return False if collection_path in self._folders else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if file_path not in self._entries:
            return None
        entries = self._entries[file_path]
        return _CaseFile.from_parent(
            parent, path=file_path, entries=entries, fixtures=self._fixtures
        )
