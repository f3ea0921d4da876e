"""This holds what an instructor has told `grader new --from`, and the two things it may ask."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.core.errors import UsageError

_MOST_CANDIDATES = 40


@dataclass(frozen=True)
class Request:
    lab_id: str
    folder: Path
    student_files: tuple[str, ...] = ()
    command: str = ""
    solution: Path | None = None
    stub: Path | None = None
    languages: tuple[str, ...] = ()
    public: tuple[str, ...] | None = None  # names of tests; none for all
    rubric: Path | None = None

    def as_command(self) -> str:
        words = ["grader", "new", self.lab_id, "--from", str(self.folder)]
        single = {
            "--rubric": self.rubric,
            "--solution": self.solution,
            "--stub": self.stub,
            "--language": ",".join(self.languages),
            "--command": self.command,
        }
        words += (word for flag, value in single.items() if value for word in (flag, str(value)))
        if self.public is not None:
            words += ["--public", *self.public]
        if self.student_files:
            words += ["--student-files", *self.student_files]
        return shlex.join(words)


class Question(UsageError):
    """The files don't say. A terminal asks, and elsewhere this is the error."""

    def __init__(self, asked: str, example: Request, remedy: str) -> None:
        super().__init__(f"{asked}\n{remedy}\n\n    {example.as_command()}")
        self.asked = asked

    def answered(self, request: Request, answer: str) -> Request:
        raise NotImplementedError


class WhichFiles(Question):
    def __init__(self, request: Request, candidates: Sequence[str]) -> None:
        self._candidates = candidates[:_MOST_CANDIDATES]
        lines = [f"  {number}. {name}" for number, name in enumerate(self._candidates, 1)]
        asked = "Which files do students write? All others belong to the course. It may be:"
        example = replace(request, student_files=tuple(self._candidates))
        remedy = "Nothing was added. Run this with only their files:"
        super().__init__("\n".join([asked, *lines]), example, remedy)

    def answered(self, request: Request, answer: str) -> Request:
        """Take numbers of the list, or names."""
        numbered = {str(number): name for number, name in enumerate(self._candidates, 1)}
        words = [answer] if answer in self._candidates else answer.replace(",", " ").split()
        return replace(request, student_files=tuple(numbered.get(each, each) for each in words))


class WhichCommand(Question):
    def __init__(self, request: Request, candidates: Sequence[str]) -> None:
        asked = f"Which command runs the tests, in {request.folder}?"
        if candidates:
            asked = "\n".join([f"{asked} It may be:", *(f"  {each}" for each in candidates)])
        example = replace(request, command=candidates[0] if candidates else "COMMAND")
        super().__init__(asked, example, "Nothing was added. Run this with your own command:")

    def answered(self, request: Request, answer: str) -> Request:
        return replace(request, command=answer)
