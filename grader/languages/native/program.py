"""These are the toolchains of C and C++, their built programs, and calls into those."""

from __future__ import annotations

import contextlib
import os
import platform
import posixpath
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from grader.core.model import Failure, Files, Frame, Source
from grader.kit.lab import Lab
from grader.kit.schema import Limits
from grader.languages.base import (
    Answers,
    Cases,
    Connection,
    Fault,
    Handle,
    Program,
    Raised,
    Reply,
    Toolchain,
    ToolchainMissing,
    Work,
)
from grader.languages.compiled.build_cache import BuildCache, build_cache
from grader.languages.compiled.connection import TypedConnection, undeclared
from grader.languages.compiled.entries import NO_DRIVER, entries
from grader.languages.compiled.wire import Malformed, Thrown
from grader.languages.description import Language
from grader.languages.exit_reasons import abnormal_end, over_limit
from grader.languages.native import crashes, units
from grader.languages.native.advice import NO_MAIN
from grader.languages.native.building import Binary, Builder, compile_support
from grader.languages.native.compilers import Compiler, find_compiler, install_advice
from grader.languages.native.harness import RUNTIME, Harness
from grader.languages.native.sanitizers import JUNK_HEAP, program_spec
from grader.sandbox.job import Exit, Job, Meter, Runner, Spec

_NO_MAIN = b"[labgrader no main]"
_STEADY = RUNTIME / "randomness" / "steady.c"
_VOID_MAIN = "`void main` is not standard C and gives no exit code. Write `int main(void)`."


class NativeProgram(Program):
    def __init__(self, work: Work, lab: Lab, runner: Runner, toolchain: NativeToolchain) -> None:
        self.work, self.lab, self.runner = work, lab, runner
        self.compiler = toolchain.compiler()
        self._cache = build_cache(runner)
        self._builder = Builder(work, lab, self._cache, self.compiler, toolchain.harness)
        self._stands_in = False  # the sanitized build serves the plain checks too
        self._binaries: dict[bool, Binary] = {}
        self._frames: dict[tuple[Path, tuple[int, ...]], tuple[Frame, ...]] = {}
        if self._builder.has_void_main:
            self.notes.append(_VOID_MAIN)

    def compile(self) -> None:
        """Run the build check, on whichever kind of binary most checks will use."""
        flags = self.lab.languages[self.work.language].flags
        # C is left out: it builds quickly, and no sanitizer sees its missing `return`.
        self._stands_in = (
            self.runner.shortcuts
            and sys.platform == "linux"
            and self.work.language == "cpp"
            and bool(self.lab.signatures and self.lab.reference)
            and "bugs" in self.lab.settings.criteria
            and not any(flag.startswith(("-O", "-f")) for flag in flags)
        )
        try:
            self.binary(sanitize=self._stands_in)
        except (Fault, ToolchainMissing) as error:
            # A limit, or the lack of a library, may have stopped only the sanitized build.
            if not self._stands_in or (isinstance(error, Fault) and error.failure.frames):
                raise
            self._stands_in = False
            self.binary(sanitize=False)

    def binary(self, sanitize: bool) -> Binary:
        """Give the binary of one kind. Each kind is built when it is first needed."""
        sanitize = sanitize and sys.platform != "win32"  # MinGW has no sanitizers
        if sanitize not in self._binaries:
            self._binaries[sanitize] = self._builder.build(sanitize, warnings=not self._binaries)
        return self._binaries[sanitize]

    def support(self, source: Path, flags: Sequence[str] = ("-shared",)) -> Path:
        """Give a C file of ours, compiled once per runner. A job needs its folder as `readable`."""
        return compile_support(self._cache, self.compiler, source, flags)

    def spec(
        self,
        args: Sequence[str] = (),
        files: Files | None = None,
        *,
        sanitize: bool = False,
        readable: Sequence[str] = (),
        **options: Any,
    ) -> Spec:
        """Give the Spec that runs the program.

        `env` and `readable` add to what the program needs; other options are those of Spec.
        """
        binary = self.binary(sanitize)
        env = options.pop("env", {})
        if "LD_PRELOAD" not in env and (library := fixed_seeds(self._cache, self.compiler, binary)):
            env, readable = {**env, "LD_PRELOAD": str(library)}, (*readable, str(library.parent))
        return program_spec(
            binary.path,
            binary.sanitized,
            self.lab.settings.limits,
            (*self.compiler.libraries, *self._builder.folders, *readable),
            args,
            called=f"./{posixpath.splitext(posixpath.basename(self.work.main.name))[0]}",
            files={**self.work.data, **(files or {})},
            env=env,
            refusals=self.refusals,
            **options,
        )

    def connect(
        self, meter: Meter, wrap: Callable[[Handle], Any], sanitize: bool, files: Files
    ) -> Connection:
        def plain(meter: Meter) -> Connection:
            self._stands_in = False
            return self._open(meter, wrap, files, sanitize=False)

        if sanitize:
            sanitized = self._open(meter, wrap, files, sanitize=True)
            return SecondOpinion(sanitized, plain, lambda failure: failure.kind == "timeout")
        if self._stands_in:
            with contextlib.suppress(Fault):
                sanitized = self._open(replace(meter), wrap, files, sanitize=True, trial=True)
                return SecondOpinion(sanitized, plain, lambda failure: True)
        return plain(meter)

    def start(
        self, args: Sequence[str], files: Files, meter: Meter, *, sanitize: bool, dialogue: bool
    ) -> Job:
        spec = self.spec(
            args, files, sanitize=sanitize, merge_stderr=dialogue, watch_input=dialogue
        )
        return self.runner.start(spec)

    def explain(self, job: Job, meter: Meter) -> Failure | None:
        """Say why a whole program went wrong.

        After a crash, it also cuts the runtime's report from the end of the job's output.
        """
        output = job.stdout if job.spec.merge_stderr else job.stderr
        if job.exit == Exit(1) and output.endswith(_NO_MAIN):
            del output[-len(_NO_MAIN) :]
            return NO_DRIVER if self.lab.languages[self.work.language].driver else NO_MAIN
        ending = abnormal_end(job, meter)
        if job.exit != Exit(0) and not (ending and ending.kind != "crash"):
            self._builder.insist_on_toolchain(self._is_sanitized(job))
            binary = self.binary(self._is_sanitized(job))
            if binary.executable.image_size > job.spec.limits.memory_mb * 2**20:
                return over_limit("memory", job.spec.limits, meter)
        if ending is None or ending.kind != "crash":
            return ending
        return self.explain_crash(ending, output, self._is_sanitized(job), meter)

    def explain_crash(
        self, ending: Failure, output: bytearray, sanitize: bool, meter: Meter
    ) -> Failure:
        """Find the cause and the line in `output`, and leave there what the program printed."""
        sanitize = sanitize and True in self._binaries
        self._builder.insist_on_toolchain(sanitize)
        output[:], report = crashes.split_report(output)
        if crashes.is_out_of_memory(report):
            return over_limit("memory", self.lab.settings.limits, meter)
        last_line = output[-200:].rstrip().rpartition(b"\n")[2].decode(errors="replace")
        failure = crashes.explain_crash(
            ending, last_line, report, lambda places: self.locate(places, sanitize)
        )
        lines = [
            line
            for at in failure.frames[-1:]
            for source in self.work.sources
            if source.name == at.file
            for line in source.text.split("\n")[at.line - 1 : at.line]
        ]
        return crashes.with_cause_in("".join(lines), failure)

    def locate(self, places: Sequence[int], sanitize: bool) -> tuple[Frame, ...]:
        """Give the student's own lines among the addresses of a stack, outermost first."""
        binary = self.binary(sanitize)
        key = (binary.path, tuple(places))
        if key not in self._frames:
            names, limits = self._builder.names, self.lab.settings.limits
            self._frames[key] = source_lines(
                self._cache, self.compiler, binary, places, names, limits
            )
        return self._frames[key]

    def close(self) -> None:
        self.runner.remove(self._builder.folder)

    def _is_sanitized(self, job: Job) -> bool:
        return True in self._binaries and job.spec.argv[0] == str(self._binaries[True].path)

    def _open(
        self,
        meter: Meter,
        wrap: Callable[[Handle], Any],
        files: Files,
        sanitize: bool,
        trial: bool = False,
    ) -> NativeConnection:
        if not self.lab.signatures:
            raise undeclared("a function")
        limits = self.lab.settings.limits
        if self.binary(sanitize).executable.image_size > limits.memory_mb * 2**20:
            raise Fault(over_limit("memory", limits, meter))
        most_kilobytes = limits.memory_mb * 1024 // 2 if trial else 0
        env = {"LABGRADER_SERVE": str(most_kilobytes)} | (
            JUNK_HEAP if self._builder.always_junk else {}
        )
        spec = self.spec((), files, sanitize=sanitize, channel=True, env=env, spare_processes=1)
        connection = NativeConnection(self.runner.start(spec), self, sanitize)
        connection.wrap, connection.explains = wrap, not trial
        try:
            connection.begin(meter)
        except BaseException:
            connection.close()
            raise
        return connection


class NativeToolchain(Toolchain):
    language: Language
    commands: tuple[str, ...]  # the compilers to look for, the preferred one first
    dialect: str  # as the compiler's `-x` names it
    harness: Harness
    packages: tuple[str, str]  # for apt and dnf

    def compiler(self) -> Compiler:
        search_path = os.environ.get("PATH", os.defpath)
        found = find_compiler(self.commands, self.dialect, self.language.standard_flag, search_path)
        if found is None:
            advice = install_advice(
                apt=self.packages[0],
                dnf=self.packages[1],
                mac="xcode-select --install",
                windows="winget install BrechtSanders.WinLibs.POSIX.UCRT",
            )
            names = " or ".join(self.commands[:2])
            raise ToolchainMissing(
                f"No {self.language.title} compiler ({names}) is on PATH. {advice}"
            )
        return found

    def version(self) -> str:
        return self.compiler().version

    def companions(self, main: Source, others: Sequence[Source]) -> list[Source]:
        return units.companions(self.language.id, [main], others)

    def build(self, work: Work, lab: Lab, runner: Runner) -> Program:
        program = NativeProgram(work, lab, runner, self)
        try:
            program.compile()
        except BaseException:
            program.close()
            raise
        return program


def fixed_seeds(cache: BuildCache, compiler: Compiler, binary: Binary) -> Path | None:
    """Give a library to preload, if the program is linked to a generator that it may seed.

    Threads wait on the real clock, so a program that has them keeps it.
    """
    linked = binary.executable
    if not linked.seeds_a_generator or linked.starts_threads or platform.libc_ver()[0] != "glibc":
        return None
    return compile_support(cache, compiler, _STEADY, ("-shared", "-O1", "-ldl"))


# What a test's `pytest.raises` names for each, so that one test serves every language.
_IN_PYTHON = {
    "std::invalid_argument": ("ValueError",),
    "std::domain_error": ("ValueError",),
    "std::out_of_range": ("IndexError", "LookupError"),
    "std::overflow_error": ("OverflowError", "ArithmeticError"),
    "std::runtime_error": ("RuntimeError",),
}
Result = TypeVar("Result")


class _Explainer(Protocol):
    lab: Lab

    def locate(self, places: Sequence[int], sanitize: bool) -> tuple[Frame, ...]: ...

    def explain_crash(
        self, ending: Failure, output: bytearray, sanitize: bool, meter: Meter
    ) -> Failure: ...


class NativeConnection(TypedConnection):
    def __init__(self, job: Job, program: _Explainer, sanitize: bool) -> None:
        super().__init__(job, entries(program.lab))
        self._program, self._sanitize = program, sanitize
        self.explains = True  # off where a crash will only be tried again in another build

    def raised(self, thrown: Thrown, meter: Meter) -> Raised:
        if any(type(place) is not int or place < 0 for place in thrown.places):
            raise Malformed
        names = [_without_library_version(name) for name in thrown.lineage]
        text = self.job.scrub(thrown.text)
        if names[0] == "std::bad_alloc":
            failure = over_limit("memory", self.job.spec.limits, meter)
        else:
            frames = self._program.locate(thrown.places, self._sanitize)
            failure = crashes.exception_failure(names[0], text, tuple(dict.fromkeys(frames)))
        known = next((_IN_PYTHON[name] for name in names if name in _IN_PYTHON), ())
        own = [name.rpartition("::")[2] for name in names]
        return Raised((*own, *known, "Exception"), text, failure)

    def explain_end(self, ending: Failure, meter: Meter) -> Failure:
        if not self.explains:
            return ending
        return self._program.explain_crash(ending, self.job.stderr, self._sanitize, meter)


class SecondOpinion(Connection):
    """This is the sanitized build, with the plain one to turn to.

    At a failure that it `doubts`, the check's requests so far are repeated on the plain build,
    which then decides. So the sanitizers' slowness costs no marks. And with every failure doubted,
    it can serve checks that asked for the plain build, which then seldom has to be compiled.
    """

    def __init__(
        self,
        sanitized: NativeConnection,
        plain: Callable[[Meter], Connection],
        doubts: Callable[[Failure], bool],
    ) -> None:
        self.module = sanitized.module
        self._inner: Connection = sanitized
        self._plain: Callable[[Meter], Connection] | None = plain
        self._doubts = doubts
        self._journal: list[Callable[[Connection], object]] = []
        self._spent: dict[str, float] = {}  # the meter before the journal's first request

    def call(
        self, target: int, name: str, args: Sequence[Any], named: Mapping[str, Any], meter: Meter
    ) -> Reply:
        given = [_copy(value) for value in args]  # the test may change its lists afterwards
        keyed = {key: _copy(value) for key, value in named.items()}
        reply = self._ask(lambda inner: inner.call(target, name, args, named, meter), meter)
        self._journal[-1:] = [lambda inner: inner.call(target, name, given, keyed, meter)]
        return reply

    def get(self, target: int, name: str, meter: Meter) -> Reply:
        return self._ask(lambda inner: inner.get(target, name, meter), meter)

    def call_many(self, owner: str, name: str, cases: Cases, meter: Meter) -> Answers:
        try:
            return self._ask(lambda inner: inner.call_many(owner, name, cases, meter), meter)
        except Fault as fault:
            return Answers([], fault.failure, exact=False)

    def feed(self, text: str, meter: Meter) -> None:
        self._ask(lambda inner: inner.feed(text, meter), meter)

    def reset(self, meter: Meter) -> bool:
        self._journal.clear()
        return self._plain is not None and self._inner.reset(meter)

    def close(self) -> None:
        self._inner.close()

    def _ask(self, request: Callable[[Connection], Result], meter: Meter) -> Result:
        if self._plain is None:
            return request(self._inner)
        if not self._journal:
            self._spent = dict(vars(meter))

        def doubts(failure: Failure) -> bool:
            """Say whether the plain build might do better. No build sleeps longer than another."""
            return self._doubts(failure) and meter.slept <= meter.sleep_seconds

        try:
            result = request(self._inner)
            if not (isinstance(result, Answers) and result.fault and doubts(result.fault)):
                self._journal.append(request)
                return result
        except Fault as fault:
            if not doubts(fault.failure):
                raise
        self._inner.close()
        vars(meter).update(self._spent)
        open_plain, self._plain = self._plain, None
        self._inner = open_plain(meter)
        for earlier in self._journal:
            earlier(self._inner)
        return request(self._inner)


def _copy(value: Any) -> Any:
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _without_library_version(name: str) -> str:
    return re.sub(r"__cxx11::|__1::|<.*", "", name)


_PLACE = re.compile(r"(.+):(\d{1,9})(?: \(discriminator \d+\))?")


def source_lines(
    cache: BuildCache,
    compiler: Compiler,
    binary: Binary,
    places: Sequence[int],
    names: Sequence[str],
    limits: Limits,
) -> tuple[Frame, ...]:
    addr2line = compiler.parts.get("addr2line")
    if addr2line is None or not places:
        return ()
    argv = [addr2line, "-f", "-C", "-i", "-e", str(binary.path), *map(hex, places)]
    with cache.run(compiler.tool, argv, limits, {}, readable=[binary.path.parent]) as job:
        lines = job.text(job.stdout).split("\n")
    frames = []
    for function, place in zip(lines[0::2], lines[1::2], strict=False):
        if found := _PLACE.fullmatch(place):
            name = os.path.relpath(binary.built_in / found[1], binary.built_in)
            if name in names and int(found[2]):
                frames.append(Frame(name, int(found[2]), _short_name(function)))
    return tuple(reversed(frames))


def _short_name(function: str) -> str:
    found = re.match(r"[\w:~]{1,100}(?=[(\[]|$)", function)
    return found[0] if found and not found[0].startswith("_") else ""
