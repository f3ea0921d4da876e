"""This is a compiled Java program, and calls into it."""

from __future__ import annotations

import base64
import binascii
import contextlib
import posixpath
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from grader.core.model import Failure, Files, Source
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.kit.schema import Limits
from grader.kit.signature import Signature, ValueType
from grader.languages.base import Connection, Fault, Handle, Program, Raised, Work
from grader.languages.compiled import entries, wire
from grader.languages.compiled.build_cache import staff_limits
from grader.languages.compiled.connection import TypedConnection, undeclared
from grader.languages.compiled.entries import NO_DRIVER
from grader.languages.compiled.wire import Malformed, Thrown
from grader.languages.exit_reasons import abnormal_end
from grader.languages.java import advice
from grader.languages.java.description import TYPES
from grader.languages.java.jdk import JVM_FLAGS, JVM_MEMORY_MB, JVM_THREADS, Jdk
from grader.sandbox.job import Exit, Job, Meter, Runner, SandboxError, Spec

NO_MAIN = Failure(
    "build",
    "Your program has no `main` method.",
    remedy="A program starts at `public static void main(String[] args)`. Check every word.",
)
_BUNDLE = "labgrader.classes"
_THREW = b"\n[labgrader threw] "
_ANY_MAIN_SINCE, _ANY_MAIN_IN_PREVIEW_SINCE = 25, 21
_PREVIEW = "--enable-preview"
_RUN_FLAGS = (
    "-XX:-OmitStackTraceInFastThrow",  # or an exception loses its line once it is common
    "-Dsun.reflect.inflationThreshold=2000000000",
    "-Djdk.reflect.useNativeAccessorOnly=true",
)


class JavaProgram(Program):
    refusal_signs = advice.REFUSAL_SIGNS

    def __init__(
        self,
        work: Work,
        lab: Lab,
        runner: Runner,
        jdk: Jdk,
        harness: str,
        sources: Sequence[Source],
        classes: Mapping[str, bytes],
    ) -> None:
        self.work, self.lab, self.runner = work, lab, runner
        self._jdk, self._harness, self._sources = jdk, harness, sources
        self.file_names = {posixpath.basename(each.name): each.name for each in reversed(sources)}
        self.entries = entries.entries(lab)
        self._bundle = _bundle(classes, self._main_class())
        self._loaded: JavaConnection | None = None

    def _spec(self, limits: Limits, arguments: Sequence[str], files: Files, **options: Any) -> Spec:
        heap = (f"-Xmx{limits.memory_mb}m", f"-Xmn{min(16, limits.memory_mb // 8)}m")
        own = [f"-Xss{limits.stack_mb}m", *heap, "-cp", self._harness]
        any_main_since = _ANY_MAIN_SINCE
        if _PREVIEW in self.lab.languages["java"].flags:
            own.append(_PREVIEW)
            any_main_since = _ANY_MAIN_IN_PREVIEW_SINCE
        own.append(f"-Dlabgrader.anyMain={self._jdk.release >= any_main_since}")
        return Spec(
            limits,
            argv=(self._jdk.java, *JVM_FLAGS, *_RUN_FLAGS, *own, *arguments),
            files={**self.work.data, **files},
            readable=(*self._jdk.readable, self._harness),
            cap_address_space=False,
            spare_memory_mb=JVM_MEMORY_MB,
            spare_processes=JVM_THREADS,
            refusals=self.refusals,
            **options,
        )

    @contextlib.contextmanager
    def _starting(self, spec: Spec) -> Iterator[Job]:
        """Start a JVM. What it is refused before the student's code runs is not their doing."""
        earlier = set(self.refusals)
        job = self.runner.start(spec)
        try:
            yield job
        except BaseException:
            job.close()
            raise
        finally:
            self.refusals.intersection_update(earlier)

    def prove(self) -> None:
        """See that every entry point is there. The process serves the first test as well."""
        if not self.entries:
            return
        self._loaded, found = self._open()
        for signature, (trouble, present) in zip(self.entries, found, strict=True):
            declaration = _declaration(signature)
            if trouble == "missing":
                raise Fault(entries.missing(signature, present, declaration, self._sources))
            if trouble == "private":
                remedy = "Write `public` in place of `private`."
                raise Fault(entries.private(signature, remedy, self._sources))
            if trouble:
                raise Fault(entries.mismatched(signature, declaration, self._sources))

    def connect(
        self, meter: Meter, wrap: Callable[[Handle], Any], sanitize: bool, files: Files
    ) -> Connection:
        if not self.entries:
            raise undeclared("a method")
        if files:
            self.unload()  # what is loaded lacks them
        connection, self._loaded = self._loaded or self._open(files)[0], None
        connection.wrap = wrap
        return connection

    def start(
        self, args: Sequence[str], files: Files, meter: Meter, *, sanitize: bool, dialogue: bool
    ) -> Job:
        spec = self._spec(
            self.lab.settings.limits,
            ["labgrader.Whole", _BUNDLE, self._main_class(), *args],
            {**files, _BUNDLE: self._bundle},
            merge_stderr=dialogue,
            watch_input=dialogue,
        )
        with self._starting(spec) as job:
            job.wait(Meter.for_build(staff_limits()), lambda: bool(job.stdout))
            if job.stdout == b"-":
                has_driver = self.lab.languages["java"].driver and not self.lab.reference
                raise Fault(NO_DRIVER if has_driver else NO_MAIN)
            if job.stdout != b"+":
                raise _not_started(job)
        job.stdout.clear()
        job.begin_call()
        job.send(b"+")
        return job

    def explain(self, job: Job, meter: Meter) -> Failure | None:
        """Say why a whole program went wrong.

        After an exception, it also cuts the harness's report from the job's output.
        """
        output = job.stdout if job.spec.merge_stderr else job.stderr
        printed, found, report = output.rpartition(_THREW)
        if job.exit == Exit(1) and found:
            try:
                (thrown,) = wire.decode(base64.b64decode(report, validate=True))
                if isinstance(thrown, Thrown):
                    output[:] = printed
                    limits = job.spec.limits
                    return advice.raised(thrown, self.file_names, limits, meter).failure
            except (binascii.Error, ValueError, Malformed):
                pass  # the program printed something like it
        return abnormal_end(job, meter)

    def unload(self) -> None:
        if self._loaded is not None:
            self._loaded.close()
            self._loaded = None

    def _main_class(self) -> str:
        name = self.lab.languages["java"].driver or self.work.main.name
        return posixpath.splitext(posixpath.basename(name))[0]

    def _open(self, files: Files | None = None) -> tuple[JavaConnection, list[Any]]:
        """Start the JVM.

        No student's code runs before the first call, so starting is on no check's clock.
        """
        # One process serves every check, so its last resort against endless running is further off.
        limits = self.lab.settings.limits.model_copy(update={"check_seconds": 3600})
        server = ["--add-opens=java.base/java.io=ALL-UNNAMED", "labgrader.Server"]
        arguments = [*server, *map(_describe, self.entries)]
        with self._starting(self._spec(limits, arguments, files or {}, channel=True)) as job:
            job.send(self._bundle)
            connection = JavaConnection(job, self)
            try:
                return connection, connection.begin(Meter.for_build(staff_limits()))
            except Fault:
                raise _not_started(job) from None


class JavaConnection(TypedConnection):
    def __init__(self, job: Job, program: JavaProgram) -> None:
        super().__init__(job, program.entries)
        self._program = program
        self._own_threads = 0

    def begin(self, meter: Meter) -> list[Any]:
        """Load the classes afresh. None of their code runs yet, so this is on no check's clock."""
        found = super().begin(Meter.for_build(staff_limits()))
        self._own_threads = self.job.tasks_started
        return found

    def reset(self, meter: Meter) -> bool:
        """Go on in this JVM with a new class loader, unless the check has started a thread."""
        return self.job.tasks_started == self._own_threads and super().reset(meter)

    def raised(self, thrown: Thrown, meter: Meter) -> Raised:
        thrown = Thrown(thrown.lineage, self.job.scrub(thrown.text), thrown.places)
        return advice.raised(thrown, self._program.file_names, self.job.spec.limits, meter)

    def explain_end(self, ending: Failure, meter: Meter) -> Failure:
        return ending


def _not_started(job: Job) -> BaseException:
    said = job.text(job.stderr or job.stdout)
    if "Prohibited package name" in said:
        message = "A package's name must not begin with `java`."
        return Fault(Failure("build", message, remedy="Rename it, or take the line out."))
    return SandboxError(f"Java did not start ({job.exit}). {clip(said, 400)}")


def _bundle(classes: Mapping[str, bytes], main: str) -> bytes:
    """Put the classes in one message.

    The main class comes first and nested ones last, since the first match is taken.
    """
    names = sorted(classes, key=lambda name: (name.rpartition(".")[2] != main, "$" in name, name))
    parts = [part for name in names for part in (name.encode(errors="replace"), classes[name])]
    return struct.pack(">I", len(names)) + b"".join(struct.pack(">I", len(p)) + p for p in parts)


def _describe(signature: Signature) -> str:
    """Describe the entry points as EntryPoint.java reads them."""
    words = ["make", signature.name] if signature.is_constructor else ["call", signature.owner]
    words += [signature.name, str(int(signature.returns is not None))]
    for _, declared in entries.parameters(signature):
        words += [declared.scalar, str(declared.depth)]
    return ",".join(words)


def _declaration(signature: Signature) -> str:
    def spell(declared: ValueType | None) -> str:
        return TYPES[declared.scalar] + "[]" * declared.depth if declared else "void"

    declared = ", ".join(f"{spell(each)} {name}" for name, each in entries.parameters(signature))
    static = "" if signature.owner else "static "
    result = "" if signature.is_constructor else f"{static}{spell(signature.returns)} "
    return f"public {result}{signature.name}({declared})"
