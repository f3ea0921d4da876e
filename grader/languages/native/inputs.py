"""The files that a C or C++ compiler is given."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.model import Source
from grader.core.text import decode
from grader.kit.lab import Lab
from grader.kit.signature import Signature
from grader.languages.base import Work
from grader.languages.native import units
from grader.languages.native.advice import OURS
from grader.languages.native.harness import Harness
from grader.languages.native.precompiled import Prelude

# The student's `main` steps aside for a driver's. Only a real `main` may end without `return`.
_WITHOUT_MAIN = """\
#pragma GCC diagnostic ignored "-Wreturn-type"
#pragma GCC diagnostic ignored "-Wmissing-declarations"
#define main labgrader_students_main
{}#undef main
"""


@dataclass
class Inputs:
    """Each unit is compiled through a file of ours, so no student's file name is an argument."""

    files: dict[str, bytes]
    arguments: list[str] = field(default_factory=list)
    readable: list[str] = field(default_factory=list)
    objects: list[Path] = field(default_factory=list)
    typed: bytes = b""
    wrappers: dict[str, str] = field(default_factory=dict)  # by the name of the unit

    def add_units(
        self,
        language: str,
        sources: Sequence[Source],
        prelude_for: Callable[[Source], Prelude] = lambda unit: Prelude(),
        *,
        harness: Harness | None = None,
        entries: Sequence[Signature] = (),
        keep_main: bool = True,
    ) -> None:
        for index, unit in enumerate(units.units(language, sources)):
            text = f'#include "{unit.name}"\n'
            if not keep_main:
                text = _WITHOUT_MAIN.format(text)
            if harness and entries and index == 0:
                text = harness.around(text)
                self.files |= harness.files(entries)
            prelude = prelude_for(unit)
            text = prelude.text + text
            if prelude.header:
                self.readable.append(str(prelude.header.parent))
            if prelude.linked and prelude.linked not in self.objects:
                self.objects.append(prelude.linked)
            name = self.wrappers[unit.name] = f"{OURS}_{index}.{language}"
            self.files[name] = text.encode()
            self.arguments.append(name)

    def add_driver(self, driver: Source, dialect: str) -> None:
        """It comes on standard input and is read first, so the student's code can't include it."""
        text = driver.text
        for unit, wrapper in self.wrappers.items():
            pattern = rf'(?m)^([ \t]*#[ \t]*include[ \t]*)"(?:\./)?{re.escape(unit)}"'
            text, count = re.subn(pattern, rf'\1"{wrapper}"', text)
            if count:
                self.arguments.remove(wrapper)
        self.typed = f'#line 1 "{OURS}_driver"\n{text}\n'.encode(errors="replace")
        self.arguments[:0] = ["-x", dialect, "-", "-x", "none"]


def all_sources(work: Work, lab: Lab, driver: Source | None) -> list[Source]:
    """The student's, and whatever they need of the lab's support files."""
    language, sources = work.language, list(work.sources)
    others = [
        Source(name, decode(content))
        for name, content in work.data.items()
        if name in lab.support or (units.is_unit(language, name) and not name.startswith("../"))
    ]
    needs_main = not lab.languages[language].driver and not lab.signatures
    if needs_main and others and not any(units.has_main(language, s) for s in sources):
        mains = [
            s for s in others if units.is_unit(language, s.name) and units.has_main(language, s)
        ]
        sources += [s for s in mains if s.name in lab.support or len(mains) == 1][:1]
    start = [*sources, *filter(None, [driver])]
    return sources + units.companions(language, start, [s for s in others if s not in sources])


def student_files(work: Work, sources: Sequence[Source]) -> dict[str, bytes]:
    files = {
        name: content
        for name, content in work.data.items()
        if not name.startswith((OURS, "../")) and ".gch" not in name and not name.endswith(".pch")
    }
    files |= {source.name: f"{source.text}\n".encode(errors="replace") for source in sources}
    for source in sources if sys.platform == "linux" else ():
        for path, meant in units.includes(work.language, source, sources):
            clashes = any(f"{n}/".startswith(f"{path}/") or path.startswith(f"{n}/") for n in files)
            if not clashes:
                # From above the work's folder, the name is found through `-iquote .`.
                above = path.startswith("../")
                folder = "." if above else posixpath.dirname(path) or "."
                target = posixpath.relpath(meant.name, folder)
                files[path] = f'#include "{target}"\n'.encode()
    return files
