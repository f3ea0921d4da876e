"""This says what a language provides so that mends can be proposed for it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from grader.core.model import Failure, Source
from grader.kit.lab import Lab
from grader.languages.base import Work
from grader.sandbox.job import Runner

# What an edit costs: how seldom it is what a student meant, where another builds too.
USUAL, LESS_USUAL, RARE = 2, 3, 4
ABSURD = 4  # added for code that nobody writes on purpose, which puts an edit out of reach
# The order in which a compiler gets to its complaints.
READING, PARSING, NAMING, LOADING = range(4)


@dataclass(frozen=True)
class Edit:
    """This is one small edit of one file."""

    file: str
    text: str  # the whole file, once edited
    line: int
    summary: str  # such as "Add a missing `;`"
    cost: int = USUAL
    is_rival: bool = False  # it is never proposed, but if it builds too then nothing is


@dataclass(frozen=True)
class Complaint:
    """This is the first thing that keeps some work from building."""

    stage: int
    file: str
    line: int
    offset: int  # in the file's text
    message: str
    name: str = ""  # that is not known there
    fixes: tuple[Edit, ...] = ()  # the compiler's own


@dataclass(frozen=True)
class Examined:
    complaint: Complaint | None = None
    warnings: int = 0  # of two edits that are otherwise as good, the one with fewer is meant


class Mender(ABC):
    """This suggests edits in one language. The lab that it is given holds no hidden file."""

    most_tries: int  # how often one search may call `examine`
    needs_main = True  # a whole program must define one

    def __init__(self, lab: Lab, runner: Runner) -> None:
        self.lab, self.runner = lab, runner

    @abstractmethod
    def examine(self, work: Work) -> Examined:
        """Ask the compiler alone, which is quicker than a build. No code of the work is run."""

    @abstractmethod
    def edits(self, work: Work, complaint: Complaint) -> Iterable[Edit]:
        """Suggest every edit that may answer a complaint, and whose result can be parsed."""

    @abstractmethod
    def renamings(self, source: Source, old: str, new: str) -> Iterable[Edit]:
        """Suggest spelling a name otherwise throughout a file."""

    @abstractmethod
    def meaning(self, text: str) -> Hashable:
        """Give what two texts share if they differ only in spacing or in needless brackets."""

    def edits_to_load(self, work: Work, failure: Failure) -> Iterable[Edit]:
        """Suggest edits for work that compiles, and then fails to link or to load."""
        return ()
