"""This is what is known of a language without loading the code that builds and runs it."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import TYPE_CHECKING

from grader.core.text import decode

if TYPE_CHECKING:
    from grader.analysis.syntax import Syntax
    from grader.core.model import Outcome
    from grader.kit.signature import ValueType
    from grader.languages.base import Toolchain
    from grader.languages.suites.base import Suites
    from grader.languages.suites.importing import Importer


@dataclass(frozen=True)
class Notation:
    """This says how a language with braces writes a call, for reports."""

    null: str
    new: str = ""  # before a constructor
    array: Callable[[ValueType], str] = lambda declared: ""  # before a list that is an argument
    passes_length: bool = False  # after it
    has_classes: bool = True
    exceptions: Mapping[str, str] = field(default_factory=dict, hash=False)  # by Python's names


@dataclass(frozen=True)
class Language:
    id: str
    title: str
    package: str  # holds toolchain.py, and starters/ for `grader new`
    endings: tuple[str, ...]  # of a main file, the usual one first
    # For `grader doctor`: a file name, and a program that reads a number and prints its double.
    self_test: tuple[str, str] | None = None
    syntax: Syntax | None = None  # without one, there are no style findings or structure rules
    highlighter: str = "text"  # the name of its Pygments lexer
    signs: str = ""  # a pattern that tells its code in a file whose name has lost its ending
    notation: Notation | None = None  # without one, calls are shown as the tests write them
    packed_endings: tuple[str, ...] = ()  # of files that hold its code among other things
    header_endings: tuple[str, ...] = ()
    compiler: str = ""  # the command that a new machine needs
    control: str = ""  # as `module:name`, the Control of its random numbers
    has_sanitizers: bool = False
    standard_flag: str = ""  # names the standard that holds where a lab's flags name none
    optimising_flags: str = ""
    file_names_class: bool = False  # a program does not work under another file name
    file_stem: Callable[[str], str] = lambda lab_id: lab_id.replace("-", "_").lower()
    suites: str = ""  # as `module:name`, its Suites
    importer: str = ""  # and its Importer, for `grader new --from`
    mender: str = ""  # and the class of its Mender, for proposing mends
    # A pattern for the errors by which a slip shows only once the code runs.
    slips_at_run_time: str = ""
    # The code in a file of this name and text, such as a notebook's. Raises ValueError.
    unpack: Callable[[str, str], str] = lambda name, text: text
    # The reverse: a file of this name and text, with its code replaced.
    pack: Callable[[str, str, str], str] = lambda name, text, code: code
    # All that a person typed into such a file, text too, without what a program added to it.
    typed_in: Callable[[str, str], str] = lambda name, text: text
    # Patterns for code that works only with some other tools, each with what to tell the student.
    pitfalls: tuple[tuple[str, str], ...] = ()
    repack: Callable[[Outcome], Outcome] = lambda outcome: outcome  # with the file's own places

    def code_in(self, name: str, content: bytes) -> str:
        return self.unpack(name, decode(content))

    @property
    def suite_support(self) -> Suites:
        from grader.languages.suites.base import Suites

        module, _, name = self.suites.partition(":")
        return getattr(importlib.import_module(module), name) if module else Suites()

    @property
    def import_support(self) -> Importer:
        from grader.languages.suites.importing import Importer

        module, _, name = self.importer.partition(":")
        return getattr(importlib.import_module(module), name) if module else Importer()

    @property
    def toolchain(self) -> Toolchain:
        found: Toolchain = importlib.import_module(f"{self.package}.toolchain").TOOLCHAIN
        return found

    def starter(self, kind: str, file: str) -> str | None:
        """Give the text of a `function`, `program` or `empty` starter, to be saved as `file`."""
        path = resources.files(self.package) / "starters" / f"{kind}.txt"
        stem = file.rpartition(".")[0]
        return path.read_text("utf-8").replace("$Class", stem) if path.is_file() else None
