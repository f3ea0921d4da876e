"""This turns C or C++ sources into a program. Precompiled headers save most of the time.

One is used only for a file that itself begins by including every header in it, so that a missing
`#include` still fails.
"""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import struct
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from grader.analysis.syntax import Code
from grader.core.errors import KitError
from grader.core.model import Failure, Source
from grader.core.text import clip, decode
from grader.kit.lab import Lab
from grader.kit.schema import Limits
from grader.kit.signature import Signature, parse_signature
from grader.languages.base import Fault, ToolchainMissing, Work
from grader.languages.compiled.build_cache import (
    BuildCache,
    Uncompilable,
    build_over_limit,
    staff_limits,
)
from grader.languages.compiled.diagnostics import compile_failure
from grader.languages.compiled.entries import driver_mismatch, entries, staff_driver
from grader.languages.native import advice, units
from grader.languages.native.advice import OURS
from grader.languages.native.compilers import Compiler, install_advice
from grader.languages.native.harness import RUNTIME, Harness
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
        """Build the program. Raises Fault if the student's code is to blame."""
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
        """Compile with the course's flags alone.

        Our own flags and files hide some warnings and cause others, so they have no say.
        """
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
        """See that a correct program builds and runs in this way, before a student is blamed."""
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
        """Give the flags.

        With None, they are only the course's own, and those that shape the messages.
        """
        own = [flag for flag in self._flags if not flag.startswith(_LINK_ONLY)]
        fill = self._compiler.fill_flags(junk=sanitize or self.always_junk)
        fill = [] if sanitize is None else fill
        return [*self._compiler.flags, *fill, *own, *(SANITIZE_FLAGS if sanitize else ())]

    def _inputs(self, sanitize: bool, *, whole: bool) -> Inputs:
        flags = self._compile_flags(sanitize)

        def prelude_for(unit: Source) -> Prelude:
            if self._driver:  # which may include the unit after code of its own
                return Prelude()
            code = units.read(self._work.language, unit)
            return prelude(self._cache, self._compiler, flags, code)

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
            if sys.platform == "linux" or not has_main:
                names.append("no_main.c")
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
        options += self._compiler.link_flags
        if not warnings:
            options.append("-w")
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
        """Add the staff's `main`.

        It comes on standard input and is read first, so the student's code can't include it.
        """
        text = driver.text
        for unit, wrapper in self.wrappers.items():
            pattern = rf'(?m)^([ \t]*#[ \t]*include[ \t]*)"(?:\./)?{re.escape(unit)}"'
            text, count = re.subn(pattern, rf'\1"{wrapper}"', text)
            if count:
                self.arguments.remove(wrapper)
        self.typed = f'#line 1 "{OURS}_driver"\n{text}\n'.encode(errors="replace")
        self.arguments[:0] = ["-x", dialect, "-", "-x", "none"]


def all_sources(work: Work, lab: Lab, driver: Source | None) -> list[Source]:
    """Give the student's sources, and whatever they need of the lab's support files."""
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


_MOST_KEPT = 12
_USES_BEFORE_COMMON_TYPES = 4
_NAME = "labgrader_includes.h"
_INCLUDE = re.compile(r"\s*#[ \t]*include[ \t]*<([\w./+]+)>[ \t]*(?:\n|\Z)")
# The standard lets these come in any order, and more than once.
_HEAVY = frozenset(
    """algorithm array bits/stdc++.h bitset chrono cmath deque fstream functional iomanip iostream
    istream iterator list map math.h memory numeric optional ostream queue random regex set sstream
    stack stdexcept string string_view tuple unordered_map unordered_set utility vector""".split()
)
_LIGHT = frozenset(
    """assert.h cassert cctype cfloat climits cstddef cstdint cstdio cstdlib cstring ctime ctype.h
    exception float.h limits limits.h stdio.h stdlib.h string.h time.h""".split()
)
_INCLUDE_STRING = {"iostream", "sstream", "fstream", "istream", "ostream"}  # in GCC's library
_COMMON_TYPES = {
    "std::basic_string<char>": "string",
    "std::vector<std::string>": "vector",
    "std::vector<int>": "vector",
    "std::vector<double>": "vector",
}


@dataclass(frozen=True)
class Prelude:
    """This is what goes before a unit to speed it up, and the files that this needs."""

    text: str = ""
    header: Path | None = None
    linked: Path | None = None


def leading_includes(code: Code) -> frozenset[str]:
    """Give the costly standard headers that come before anything else in a file."""
    if (
        "\\\n" in code.text or "??/" in code.text
    ):  # a comment may go on over what looks like an include
        return frozenset()
    text, names, position = code.without_comments, set(), 0
    while (found := _INCLUDE.match(text, position)) and found[1] in _HEAVY | _LIGHT:
        names.add(found[1])
        position = found.end()
    return frozenset(names & _HEAVY)


def prelude(cache: BuildCache, compiler: Compiler, flags: Sequence[str], code: Code) -> Prelude:
    wanted = leading_includes(code)
    if not wanted or not cache.shortcuts or compiler.is_clang or compiler.language != "c++":
        return Prelude()
    if wanted & _INCLUDE_STRING:
        wanted |= {"string"}
    header = _header(cache, compiler, flags, wanted)
    if header is None:
        return Prelude()
    lines = [f'#include "{header.as_posix()}"\n']
    common = _common_types(cache, compiler, flags) if "string" in wanted else None
    if common:
        lines += [f"#include <{name}>\n" for name in ("string", "vector") if name in wanted]
        types = [name for name, needs in _COMMON_TYPES.items() if needs in wanted]
        lines += [f"extern template class {name};\n" for name in types]
    return Prelude("".join(lines), header, common)


def _common_types(cache: BuildCache, compiler: Compiler, flags: Sequence[str]) -> Path | None:
    """Compile the library's commonest functions once. They take up to half of the time left."""
    if any(flag.startswith("-O") for flag in flags):
        return None  # the optimiser would treat the program otherwise
    key = ("common types", compiler, tuple(flags))
    if cache.count(key) < _USES_BEFORE_COMMON_TYPES:
        return None

    def make() -> Path | None:
        files = {"common.cpp": (RUNTIME / "common_types.cpp").read_bytes()}
        argv = [compiler.path, *flags, "-g0", "-c", "common.cpp"]
        with contextlib.suppress(Uncompilable):
            return cache.compile_ours(compiler.tool, argv, files, ["common.o"]) / "common.o"
        return None

    return cache.once(key, make)


def _header(
    cache: BuildCache, compiler: Compiler, flags: Sequence[str], wanted: frozenset[str]
) -> Path | None:
    """Give the precompiled header. It is made once the same includes have been seen twice."""
    key = ("precompiled", compiler, tuple(flags))
    made: dict[frozenset[str], Path | None] = cache.once(key, dict)
    usable = [names for names, path in made.items() if path and names <= wanted]
    # Where part of the work is saved already, it takes longer for another header to pay.
    worthwhile = cache.count((key, *sorted(wanted))) >= (4 if usable else 2)
    if worthwhile and wanted not in made and len(made) < _MOST_KEPT:
        made = cache.kept[key] = made | {wanted: _precompile(cache, compiler, flags, wanted)}
    if wanted in made:
        return made[wanted]
    return made[max(usable, key=len)] if usable else None


def _precompile(
    cache: BuildCache, compiler: Compiler, flags: Sequence[str], names: frozenset[str]
) -> Path | None:
    text = "".join(f"#include <{name}>\n" for name in sorted(names)).encode()
    argv = [compiler.path, *flags, "-x", "c++-header", _NAME, "-o", f"{_NAME}.gch"]
    with contextlib.suppress(Uncompilable):
        outputs = [_NAME, f"{_NAME}.gch"]
        return cache.compile_ours(compiler.tool, argv, {_NAME: text}, outputs) / _NAME
    return None


_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_LOADED = 1  # PT_LOAD
_DYNAMIC_SYMBOLS = 11  # SHT_DYNSYM
_SECTION = struct.Struct("<II16xQQI")  # name, type, offset, size, linked section
_SYMBOL = struct.Struct("<I2xH16x")  # name, and the section that defines it
# The compiler names an engine in the symbols, or in the line tables if it was inlined.
_NAME_TABLES = (b".strtab", b".debug_str")
_ENGINE = re.compile(
    rb"St(?:\d__\w+?)?\d\d(?:mersenne_twister|linear_congruential|subtract_with_carry)_engine"
)
_SEEDING = re.compile(
    r"srand(?:om|48)?|rand_r|getrandom|getentropy|arc4random\w*|_Z\w+13random_device\w+"
)
_THREADING = re.compile(
    r"pthread_create|thrd_create|GOMP_parallel\w*|__kmpc_fork_call|_ZNSt6thread15_M_start_thread\w+"
)


@dataclass(frozen=True)
class Executable:
    image_size: int = 0  # of its code and global variables
    has_engine: bool = False  # one of C++'s generators is compiled into it
    imports: frozenset[str] = frozenset()  # the library functions that it calls

    @property
    def seeds_a_generator(self) -> bool:
        return self.has_engine or any(map(_SEEDING.fullmatch, self.imports))

    @property
    def starts_threads(self) -> bool:
        return any(map(_THREADING.fullmatch, self.imports))


def read_executable(path: Path) -> Executable:
    """Read a file that the student's code has shaped, so trust no offset in it."""
    with path.open("rb") as stream:
        length = path.stat().st_size

        def part(start: int, size: int) -> bytes:
            stream.seek(min(start, length))
            return stream.read(min(size, length))

        head = part(0, 4096)
        if not head.startswith(_MAGIC):
            return Executable()
        try:
            start, size, count, names_at = struct.unpack_from("<40xQ10xHHH", head)
            table = part(start, size * count)
            sections = [_SECTION.unpack_from(table, index * size) for index in range(count)]
            titles = part(*sections[names_at][2:4])
            has_engine, imports = False, frozenset[str]()
            for title, kind, offset, extent, linked in sections[:100]:
                if _name_at(titles, title) in _NAME_TABLES:
                    has_engine = has_engine or bool(_ENGINE.search(part(offset, extent)))
                elif kind == _DYNAMIC_SYMBOLS:
                    imports = _undefined(part(offset, extent), part(*sections[linked][2:4]))
            return Executable(_image_size(head), has_engine, imports)
        except (struct.error, IndexError, OverflowError):
            return Executable()


def _image_size(head: bytes) -> int:
    start, size, count = struct.unpack_from("<32xQ14xHH", head)
    segments = [struct.unpack_from("<I36xQ", head, start + i * size) for i in range(count)]
    return sum(length for kind, length in segments if kind == _LOADED)


def _undefined(symbols: bytes, names: bytes) -> frozenset[str]:
    places = [name for name, section in _SYMBOL.iter_unpack(symbols) if section == 0]
    return frozenset(_name_at(names, place).decode(errors="replace") for place in places)


def _name_at(names: bytes, place: int) -> bytes:
    return names[place : place + 500].partition(b"\0")[0]
