"""This runs Python in a fork of the warm launcher, with the packages that the lab allows."""

from __future__ import annotations

import functools
import platform
import re
import shlex
import sys
import sysconfig
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.core.model import Failure, Files, Frame, Source
from grader.core.text import decode, nearest
from grader.kit.lab import Lab
from grader.kit.signature import Signature
from grader.languages.base import (
    MODULE,
    Connection,
    Fault,
    Handle,
    Program,
    Toolchain,
    ToolchainMissing,
    Work,
)
from grader.languages.exit_reasons import abnormal_end
from grader.languages.python import syntax
from grader.languages.python.advice import MAIN_REMEDY, REFUSAL_SIGNS, traceback_failure
from grader.languages.python.connection import PythonConnection
from grader.languages.python.syntax import imported_words
from grader.sandbox.job import Exit, Job, Meter, Runner, Spec

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_MOST_SKIPPED = 20
_CODING_LINE = re.compile(r"\A((?:[^\n]*\n)??[ \t]*#[^\n]{0,80}?coding[:=][ \t]*)[-\w.]+")


class PythonProgram(Program):
    refusal_signs = REFUSAL_SIGNS

    def __init__(self, work: Work, lab: Lab, runner: Runner) -> None:
        self.work, self.lab, self.runner = work, lab, runner
        # Sources are UTF-8 by now, whatever their first lines say.
        self.files = dict(work.data) | {
            source.name: _CODING_LINE.sub(r"\1utf-8", source.text).encode(errors="replace")
            for source in work.sources
        }
        linked = linked_packages(lab.languages["python"].packages, runner)
        self.packages = linked.folder
        self.readable = (*runtime(), *linked.readable)
        self._loaded: PythonConnection | None = None
        self._skipped: list[Frame] = []  # lines at the top level that keep a file from loading

    def spec(self, *guest: Any, files: Files | None = None, **options: Any) -> Spec:
        return Spec(
            self.lab.settings.limits,
            guest=guest,
            files={**self.files, **files} if files else self.files,
            readable=self.readable,
            env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"} if self.packages else {},
            spare_memory_mb=512 if self.packages else 32,
            refusals=self.refusals,
            **options,
        )

    def prove(self) -> None:
        try:
            self._find_entry_points()
        except Fault as fault:
            kind = "build" if fault.failure.kind == "exception" else fault.failure.kind
            raise Fault(replace(fault.failure, kind=kind)) from None

    def _find_entry_points(self) -> None:
        meter = Meter.for_check(self.lab.settings.limits)
        if not self.lab.signatures:
            self._loaded = self._open()
            self._loaded.compile(meter)
            self.unload()
            return
        connection = self._load(meter)
        for signature in self.lab.signatures:
            self._find(connection, signature, meter)

    def connect(
        self, meter: Meter, wrap: Callable[[Handle], Any], sanitize: bool, files: Files
    ) -> Connection:
        if files or not (self._loaded and self._loaded.reset(meter)):
            self._load(meter, files)
        connection, self._loaded = self._loaded, None
        assert connection is not None
        connection.wrap = wrap
        return connection

    def start(
        self, args: Sequence[str], files: Files, meter: Meter, *, sanitize: bool, dialogue: bool
    ) -> Job:
        guest = ("script", self.work.main.name, list(args), meter.call_seconds, self.packages)
        spec = self.spec(
            *guest, files=files, merge_stderr=dialogue, watch_input=dialogue, says_where=True
        )
        return self.runner.start(spec)

    def explain(self, job: Job, meter: Meter) -> Failure | None:
        assert job.exit is not None
        ended = abnormal_end(job, meter)
        if job.exit.code == 0 or (ended and ended.kind != "timeout"):
            return ended
        output = job.text((job.stdout if job.spec.merge_stderr else job.stderr)[-20_000:])
        failure = traceback_failure(output, job.spec.limits, meter) or ended
        if failure and self._is_final_pause(failure):
            job.exit = Exit(0)
            return None
        return failure

    def _is_final_pause(self, failure: Failure) -> bool:
        """Say whether the program only paused at its end.

        A "Press Enter" finds no input left, but the program has said all that it will.
        """
        if "EOFError" not in failure.message or not failure.frames:
            return False
        return syntax.only_pauses(failure.frames[-1], self.files)

    def unload(self) -> None:
        if self._loaded is not None:
            self._loaded.close()
            self._loaded = None

    def _load(self, meter: Meter, files: Files | None = None) -> PythonConnection:
        """Load the student's module.

        Lines that ask for input or exit are passed over, so that the functions are graded.
        """
        while True:
            self._loaded = self._open(files)
            try:
                self._loaded.load(meter)
                return self._loaded
            except Fault as fault:
                place = self._line_to_skip(fault.failure) if self._loaded.needed_a_user else None
                if place is None or len(self._skipped) >= _MOST_SKIPPED:
                    raise
                self._skipped.append(place)
                if len(self._skipped) == 1:
                    self.notes.append(
                        f"Line {place.line} of {place.file} needs a user or ends the program as "
                        "soon as the file is loaded, so your functions were tested without it. "
                        + MAIN_REMEDY
                    )

    def _line_to_skip(self, failure: Failure) -> Frame | None:
        """Give the line at the top level, of the main file or of one that it imports."""
        tops = [each for each in failure.frames if each.function == "<module>"]
        if not tops or tops[-1] in self._skipped or syntax.defines(tops[-1], self.files):
            return None
        return tops[-1]

    def _open(self, files: Files | None = None) -> PythonConnection:
        self.unload()
        most = self.lab.settings.limits.output_kb * 1024
        name = self.lab.languages["python"].prelude
        prelude = decode(self.lab.template[name]) if name else ""
        spec = self.spec(
            "calls",
            self.work.main.name,
            most,
            self.packages,
            prelude,
            {a.file: [b.line for b in self._skipped if b.file == a.file] for a in self._skipped},
            self.runner.can_fork,
            files=files,
            channel=True,
            spare_processes=1,
            says_where=True,
        )
        return PythonConnection(self.runner.start(spec))

    def _find(self, connection: PythonConnection, signature: Signature, meter: Meter) -> None:
        target, holder = MODULE, self.work.main.name
        for name in filter(None, (signature.owner, signature.name)):
            if target == MODULE and name in connection.module.functions and not signature.owner:
                return
            is_class = name == signature.owner or signature.is_constructor
            noun = "class" if is_class else "method" if signature.owner else "function"
            reply = connection.get(target, name, meter)
            if reply.raised:
                raise Fault(reply.raised.failure)
            if not isinstance(reply.value, Handle):
                raise Fault(self._missing(holder, noun, name, reply.missing or ()))
            target, holder = reply.value.number, f"Your class {name}"

    def _missing(self, holder: str, noun: str, name: str, present: Sequence[str]) -> Failure:
        guess = nearest(name, present)
        main = self.work.main
        defined = re.search(
            rf"(?m)^[ \t]*(?:def|class)[ \t]+{re.escape(guess or name)}\b", main.text
        )
        if guess:
            remedy = f"It has `{guess}`. Rename that to `{name}`: every letter counts."
        elif defined:
            place = "indented inside the class" if noun == "method" else "not indented at all"
            remedy = f"`{name}` is defined, but in the wrong place. It should be {place}."
        else:
            remedy = f"Define `{name}` as the handout shows."
        line = main.text.count("\n", 0, defined.start()) + 1 if defined else 0
        frames = (Frame(main.name, line),) if line else ()
        return Failure("build", f"{holder} has no {noun} `{name}`.", frames=frames, remedy=remedy)


class Python(Toolchain):
    def version(self) -> str:
        return f"{sys.implementation.name} {platform.python_version()}"

    def libraries(self, lab: Lab) -> str:
        return package_versions(lab.languages["python"].packages)

    def companions(self, main: Source, others: Sequence[Source]) -> list[Source]:
        """Give the modules that the main file imports, however indirectly."""
        unused = [
            source
            for source in others
            if source.name.endswith(".py")
            and not ("/" in source.name and _is_far_namesake(source.name, main))
        ]
        found = [main]
        for source in found:
            if unused:
                words = imported_words(source)
                found += [each for each in unused if _module_name(each.name) in words]
                unused = [each for each in unused if _module_name(each.name) not in words]
        return found[1:]

    def build(self, work: Work, lab: Lab, runner: Runner) -> Program:
        return PythonProgram(work, lab, runner)


def _is_far_namesake(file: str, main: Source) -> bool:
    """Say whether a far file only shares a library's name.

    `import math` does not mean last week's `lab1/math.py`.
    """
    is_standard = _module_name(file) in sys.stdlib_module_names
    return is_standard and file.partition("/")[0] not in imported_words(main)


def _module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


@functools.cache
def runtime() -> tuple[str, ...]:
    """Give the standard library, and the shared libraries that its extensions load."""
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    paths = sysconfig.get_paths(vars=base)
    own_libraries = [] if sys.base_prefix == "/usr" else [f"{sys.base_prefix}/lib"]
    return (paths["stdlib"], paths["platstdlib"], *own_libraries)


TOOLCHAIN = Python()


PROGRAMS = ".bin"  # in the folder of links


@dataclass(frozen=True)
class Packages:
    folder: str = ""  # of links, for `sys.path`
    readable: tuple[str, ...] = ()


def distributions_of(name: str) -> list[str]:
    """List the distributions that a name stands for.

    A rubric may name what is installed, such as `scikit-learn`, or what is imported.
    """
    from importlib import metadata

    is_installed = any(metadata.distributions(name=name))
    return [name] if is_installed else metadata.packages_distributions().get(name, [name])


@functools.cache
def installed_packages(names: tuple[str, ...]) -> dict[str, Distribution]:
    """Give the named distributions and their dependencies. Raises ToolchainMissing."""
    if not names:
        return {}
    from importlib import metadata

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    found: dict[str, Distribution] = {}
    wanted = [each for name in names for each in distributions_of(name.partition("[")[0])]
    for name in wanted:
        if (key := canonicalize_name(name)) in found:
            continue
        try:
            found[key] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise ToolchainMissing(
                f"This lab needs the Python package {name}. Install it with "
                f"`{sys.executable} -m pip install {name}`."
            ) from None
        needs = map(Requirement, found[key].requires or ())
        wanted += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found


@functools.cache
def package_versions(names: tuple[str, ...]) -> str:
    return " ".join(
        f"{name}=={each.version}" for name, each in sorted(installed_packages(names).items())
    )


def linked_packages(names: tuple[str, ...], runner: Runner) -> Packages:
    if names and ("packages", names) not in runner.cache:
        distributions, folder = installed_packages(names).values(), runner.new_folder()
        tops = {
            file.parts[0]: str(each.locate_file(file.parts[0]))
            for each in distributions
            for file in each.files or ()
            if file.parts[0] not in ("..", "__pycache__")
        }
        for top, target in tops.items():
            (folder / top).symlink_to(Path(target))
        _write_programs(folder / PROGRAMS, distributions)
        runner.cache["packages", names] = Packages(str(folder), (str(folder), *tops.values()))
    packages: Packages = runner.cache.get(("packages", names), Packages())
    return packages


def _write_programs(folder: Path, distributions: Iterable[Distribution]) -> None:
    """Write the packages' commands anew.

    The installed scripts start a Python that is out of a job's reach.
    """
    folder.mkdir()
    for each in distributions:
        for point in each.entry_points.select(group="console_scripts"):
            start = f"import sys, {point.module}; sys.exit({point.module}.{point.attr}())"
            script = f'#!/bin/sh\nexec python3 -c {shlex.quote(start)} "$@"\n'
            (folder / point.name).write_text(script, "utf-8")
            (folder / point.name).chmod(0o755)
