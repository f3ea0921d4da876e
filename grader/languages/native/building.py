"""Turning C or C++ sources into a program."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.core.errors import KitError
from grader.core.model import Failure, Source
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.kit.schema import Limits
from grader.kit.signature import parse_signature
from grader.languages.base import Fault, ToolchainMissing, Work
from grader.languages.compiled.build_cache import (
    BuildCache,
    Uncompilable,
    build_over_limit,
    staff_limits,
)
from grader.languages.compiled.diagnostics import compile_failure
from grader.languages.compiled.drivers import driver_mismatch, staff_driver
from grader.languages.compiled.entries import entries
from grader.languages.native import advice, precompiled, units
from grader.languages.native.advice import OURS
from grader.languages.native.compilers import Compiler, install_advice
from grader.languages.native.executable import Executable, read_executable
from grader.languages.native.harness import RUNTIME, Harness
from grader.languages.native.inputs import Inputs, all_sources, student_files
from grader.languages.native.sanitizers import SANITIZE_FLAGS, program_spec
from grader.sandbox.job import Breach, Exit, Job, Meter, SandboxError

_PROGRAM = "program.exe" if sys.platform == "win32" else "program"
_OUTPUT = f"{OURS}_{_PROGRAM}"
_SPECS = f"{OURS}.specs"
_GOLD_FLAGS = ("-fuse-ld=gold", "-fno-use-linker-plugin", f"-specs=./{_SPECS}")
_BUILD_LIMITS = ("build_seconds", "build_memory_mb")
_SANITIZER_ALLOWANCE = 2  # times the lab's limits, which are meant for a plain build
_LINK_ONLY = ("-l", "-L", "-Wl,")
_STRICT = ("-Werror", "-pedantic-errors")
_C90 = re.compile(r"-ansi|-std=(?:c|gnu)(?:89|90)|-std=iso9899:199[04]\w*")
_EXHAUSTED: tuple[tuple[Breach, re.Pattern[str]], ...] = (
    ("memory", re.compile(r"(?m)^(?:\S+: out of memory|virtual memory exhausted|LLVM ERROR: out)")),
    ("disk", re.compile(r"File size limit exceeded|File too large|relocation (?:trunc|overflow)")),
)
_OUR_TROUBLE = re.compile(r"No space left on device|Disk quota exceeded|Killed signal terminated")
_TRIAL = """\
#include <stdio.h>
int trial(const char *text, int number);
int trial(const char *text, int number) { return puts(text) < number; }
int main(void) { return trial("", 0); }
"""


@dataclass(frozen=True)
class Binary:
    path: Path
    sanitized: bool
    built_in: Path  # the folder that its line table names

    @cached_property
    def executable(self) -> Executable:
        return read_executable(self.path)


def compile_support(
    cache: BuildCache,
    compiler: Compiler,
    source: Path,
    flags: Sequence[str] = ("-c", "-O0"),
    beside: Sequence[Path] = (),
) -> Path:
    """Compile a file of ours, once per runner. It may include the headers beside it."""

    def make() -> Path:
        paths = (source, *source.parent.glob("*.h"), *beside)
        files = {each.name: each.read_bytes() for each in paths}
        name = source.stem + (".o" if "-c" in flags else ".so")
        language = ["c"] if source.suffix == ".c" else ["c++", "-std=c++11"]
        argv = [compiler.path, "-pipe", "-O1", "-fPIC", "-x", *language, source.name, "-x", "none"]
        try:
            return (
                cache.compile_ours(compiler.tool, [*argv, *flags, "-o", name], files, [name]) / name
            )
        except Uncompilable as said:
            raise ToolchainMissing(
                f"{compiler.path} can't compile the grader's own {source.name}. Check that it "
                f"is installed whole. It said: {said}"
            ) from None

    return cache.once(("support", compiler, source, tuple(flags)), make)


class Builder:
    def __init__(
        self, work: Work, lab: Lab, cache: BuildCache, compiler: Compiler, harness: Harness
    ) -> None:
        self._work, self._lab, self._cache = work, lab, cache
        self._compiler, self._harness, self._entries = compiler, harness, entries(lab)
        # Programs are linked dynamically, whatever the rubric says: the runtime depends on it.
        flags = [f for f in lab.languages[work.language].flags if not f.startswith("-static")]
        special = any(flag.startswith(("-flto", "-fuse-ld")) for flag in flags)
        self._flags, self._gold = (
            flags,
            bool(cache.shortcuts and compiler.gold_specs and not special),
        )
        self._always_sanitized = any(flag.startswith("-fsanitize=") for flag in flags)
        self._driver = staff_driver(lab, work.language)
        self._has_driver = bool(lab.languages[work.language].driver)
        self._sources = all_sources(work, lab, self._driver)
        # One build may serve all of such a lab's checks, so both kinds must act alike.
        self.always_junk = work.language == "cpp" and bool(lab.signatures)
        self.folders = [f[2:] for f in flags if f[:2] in ("-I", "-L") and os.path.isabs(f[2:])]
        self.folder = cache.runner.new_folder()  # of its binaries, whichever process builds them
        self.names = [source.name for source in self._sources]
        mains = (units.main_without_code(work.language, each) for each in self._sources)
        main_type = "" if self._has_driver else next(filter(None, mains), "")
        self.has_void_main = main_type == "void"
        # From C99 on, a `main` that just ends gives 0. macOS's linker can't wrap a function.
        lacks_code = self.has_void_main or (main_type and any(map(_C90.fullmatch, flags)))
        self._wraps_main = bool(lacks_code) and sys.platform != "darwin"

    def build(self, sanitize: bool, *, warnings: bool = True) -> Binary:
        """Raises Fault if the student's code is to blame."""
        if warnings and any(flag.startswith(_STRICT) for flag in self._flags):
            self._compile_as_the_course_does()
            warnings = False
        inputs = self._inputs(sanitize, whole=True)
        if self._driver:
            inputs.add_driver(self._driver, self._compiler.language)
        limits = self._lab.settings.limits
        if sanitize:
            roomier = {name: _SANITIZER_ALLOWANCE * getattr(limits, name) for name in _BUILD_LIMITS}
            limits = limits.model_copy(update=roomier)
        if self._wraps_main:
            inputs.objects.append(
                compile_support(self._cache, self._compiler, RUNTIME / "void_main.c")
            )
            inputs.arguments.append("-Wl,--wrap=main")
        with self._link(inputs, sanitize, limits, warnings) as job:
            if job.exit == Exit(0):
                return self._take(job, sanitize)
            if not (self._gold and self._trouble(sanitize)):
                self.insist_on_toolchain(sanitize)
                raise Fault(self._failure(job, sanitize))
        self._gold = False  # the rubric may have a flag that only the usual linker knows
        return self.build(sanitize, warnings=warnings)

    def diagnose(self, options: Sequence[str]) -> str:
        """Give what the compiler says of the student's own files, without making a program."""
        inputs, limits = self._inputs(False, whole=False), self._lab.settings.limits
        with self._compile(inputs, False, limits, ["-fsyntax-only", *options]) as job:
            if job.exit is not None and job.exit.breach:
                raise Fault(build_over_limit(job.exit.breach, limits))
            return job.text(job.stdout)

    def _compile_as_the_course_does(self) -> None:
        """Our own flags and files hide some warnings and cause others, so they have no say."""
        language, files = self._work.language, student_files(self._work, self._sources)
        names = [f"./{unit.name}" for unit in units.units(language, self._sources)]
        if self._driver and any(units.includes(language, self._driver, [self._work.main])):
            inputs = Inputs(files)  # the student's file is compiled as a part of the driver
            inputs.add_units(language, self._sources, keep_main=False)
            inputs.add_driver(self._driver, self._compiler.language)
        else:
            inputs = Inputs(files, ["-x", self._compiler.language, *names])
        with self._compile(inputs, None, self._lab.settings.limits, ["-S"]) as job:
            if job.exit != Exit(0):
                self.insist_on_toolchain(False)
                errors = advice.read_errors(job.text(job.stdout), self.names)
                is_own = not inputs.typed or (errors and "-Werror" in errors[0].message)
                raise Fault(self._own_failure(job) if is_own else self._failure(job, False))

    def insist_on_toolchain(self, sanitize: bool) -> None:
        """Before a student is blamed, see that a correct program builds and runs in this way."""
        compiler, trouble = self._compiler, self._trouble(sanitize)
        if not trouble:
            return
        if sanitize:
            self.insist_on_toolchain(False)
            advice = install_advice(
                apt="libclang-rt-dev" if compiler.is_clang else "build-essential",
                dnf="libasan libubsan",
                mac="xcode-select --install",
                windows="wsl --install",
            )
            raise ToolchainMissing(
                f"This lab needs AddressSanitizer, which does not work with {compiler.path}. "
                f"{advice} The trouble was: {trouble}"
            )
        if self._flags:
            raise KitError(
                f"rubric.yaml: the lab `{self._lab.id}` has the flags `{' '.join(self._flags)}`, "
                f"with which {compiler.path} can't build a correct program. Mend the flags; "
                f"`functions` need C99 or C++11 at least. The trouble was: {trouble}"
            )
        raise ToolchainMissing(f"{compiler.path} can't build a correct program: {trouble}")

    def _trouble(self, sanitize: bool) -> str:
        way = (self._compiler, tuple(self._flags), bool(self._entries), self._gold, sanitize)
        return self._cache.once(("trial", *way), lambda: self._try_toolchain(sanitize))

    def _try_toolchain(self, sanitize: bool) -> str:
        source, limits = Source("trial.h", _TRIAL), staff_limits()
        called = [parse_signature("trial(text: str, number: int) -> int")] if self._entries else []
        inputs = Inputs({source.name: source.text.encode()})
        inputs.add_units(self._work.language, [source], harness=self._harness, entries=called)
        with self._link(inputs, sanitize, limits, warnings=True) as job:
            if job.exit != Exit(0):
                return clip(job.text(job.stdout).strip(), 400) or "the compiler gave up"
            binary = self._take(job, sanitize)
        libraries = (*self._compiler.libraries, *self.folders)
        spec = program_spec(binary.path, binary.sanitized, limits, libraries)
        with self._cache.runner.start(spec) as job:
            job.wait(Meter.for_build(limits))
            said = clip(job.text(job.stderr).strip(), 400) or "the program did not run"
            return "" if job.exit == Exit(0) else said

    def _compile_flags(self, sanitize: bool | None) -> list[str]:
        """With None, only the course's own, and those that shape the messages."""
        own = [flag for flag in self._flags if not flag.startswith(_LINK_ONLY)]
        fill = self._compiler.fill_flags(junk=sanitize or self.always_junk)
        fill = [] if sanitize is None else fill
        return [*self._compiler.flags, *fill, *own, *(SANITIZE_FLAGS if sanitize else ())]

    def _inputs(self, sanitize: bool, *, whole: bool) -> Inputs:
        flags = self._compile_flags(sanitize)

        def prelude_for(unit: Source) -> precompiled.Prelude:
            if self._driver:  # which may include the unit after code of its own
                return precompiled.Prelude()
            code = units.read(self._work.language, unit)
            return precompiled.prelude(self._cache, self._compiler, flags, code)

        inputs = Inputs(student_files(self._work, self._sources))
        inputs.add_units(
            self._work.language,
            self._sources,
            prelude_for,
            harness=self._harness,
            entries=self._entries if whole else (),
            keep_main=not (whole and self._has_driver),
        )
        return inputs

    def _runtime(self) -> list[Path]:
        names = ["start.c"]
        if self._entries or self._has_driver:
            own = any(units.has_main(self._work.language, each) for each in self._sources)
            has_main = self._driver if self._has_driver else own
            # Only on Linux does a second, weak `main` surely do no harm.
            names += ["no_main.c"] * (sys.platform == "linux" or not has_main)
        if self._entries:
            names += [self._harness.attempt, "serve.c"]
        return [compile_support(self._cache, self._compiler, RUNTIME / name) for name in names]

    def _link(
        self, inputs: Inputs, sanitize: bool, limits: Limits, warnings: bool
    ) -> AbstractContextManager[Job]:
        objects = [*inputs.objects, *self._runtime()]
        inputs.readable += [str(each.parent) for each in objects]
        # The runtime's last constructor must follow the student's; MinGW runs them in reverse.
        position = 0 if sys.platform == "win32" else len(inputs.arguments)
        inputs.arguments[position:position] = map(str, objects)
        options = ["-o", _OUTPUT, *(flag for flag in self._flags if flag.startswith(_LINK_ONLY))]
        options += [*self._compiler.link_flags, *["-w"] * (not warnings)]
        if sys.platform == "linux" and (sanitize or self._always_sanitized):
            # Where addresses can't be fixed, GCC 12's AddressSanitizer may find its place taken.
            options.append("-no-pie")
        if self._gold:
            inputs.files[_SPECS] = self._compiler.gold_specs
            options += _GOLD_FLAGS
        return self._compile(inputs, sanitize, limits, options)

    def _compile(
        self, inputs: Inputs, sanitize: bool | None, limits: Limits, options: Sequence[str]
    ) -> AbstractContextManager[Job]:
        argv = [self._compiler.path, *self._compile_flags(sanitize), "-iquote", "."]
        return self._cache.run(
            self._compiler.tool,
            [*argv, *inputs.arguments, *options],
            limits,
            inputs.files,
            readable=[*inputs.readable, *self.folders],
            typed=inputs.typed,
        )

    def _take(self, job: Job, sanitize: bool) -> Binary:
        path = self._cache.take(job, _OUTPUT, Path(tempfile.mkdtemp(dir=self.folder)))
        path.parent.chmod(0o755)
        sanitized = sanitize or self._always_sanitized
        return Binary(path.rename(path.with_name(_PROGRAM)), sanitized, job.folder)

    def _failure(self, job: Job, sanitize: bool) -> Failure:
        output = job.text(job.stdout)
        errors = advice.read_errors(output, self.names)
        if errors and (self._driver or (self._entries and not errors[0].file)):
            # A missing brace shows only in the code after it, and a driver must not be quoted.
            inputs, limits = self._inputs(sanitize, whole=False), self._lab.settings.limits
            with self._compile(inputs, sanitize, limits, ["-fsyntax-only"]) as alone:
                if alone.exit != Exit(0):
                    return self._own_failure(alone)
            language = self._work.language
            mismatch = self._harness.mismatch(output, self._entries, language, self._sources)
            return mismatch or driver_mismatch(output)
        return self._own_failure(job)

    def _own_failure(self, job: Job) -> Failure:
        assert job.exit is not None
        output = job.text(job.stdout)
        errors = advice.read_errors(output, self.names)
        if not errors and not job.exit.breach and (trouble := _OUR_TROUBLE.search(output)):
            raise SandboxError(f"The compiler failed: {trouble[0]}.")
        own = [error for error in errors if error.file]
        if own and job.exit.breach in ("", "output"):
            return compile_failure(own, advice.REMEDIES, self._sources)
        exhausted = (breach for breach, sign in _EXHAUSTED if sign.search(output))
        if breach := job.exit.breach or next(exhausted, ""):
            return build_over_limit(breach, self._lab.settings.limits)
        failure = advice.link_failure(output, self._sources)
        if self._driver and not (failure and failure.frames):
            return driver_mismatch(output)
        if failure or errors:
            return failure or compile_failure(errors, advice.REMEDIES, self._sources)
        return Failure("build", "Your code does not compile.", staff_detail=clip(output, 2000))
