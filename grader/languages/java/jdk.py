"""This finds the JDK on PATH, and keeps a compiler warm in the sandbox."""

from __future__ import annotations

import base64
import functools
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.core.disk import write_tree
from grader.core.errors import KitError
from grader.core.model import Failure, Source
from grader.core.text import clip
from grader.kit.lab import Lab
from grader.kit.schema import Limits
from grader.kit.signature import ValueType
from grader.languages.base import Fault, ToolchainMissing
from grader.languages.compiled import wire
from grader.languages.compiled.build_cache import (
    BuildCache,
    build_limits,
    build_over_limit,
    staff_limits,
)
from grader.languages.java.class_files import SEEDS, ClassFile
from grader.languages.native.compilers import ask, install_advice
from grader.sandbox.job import TEMPORARY, Job, Meter, SandboxError, Spec

OLDEST = 11
JVM_THREADS = 24
JVM_MEMORY_MB = 160  # beside the heap
# One processor and one collector, so that a program behaves alike on every machine. The JVM's own
# messages must stay off standard output.
JVM_FLAGS = """-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ActiveProcessorCount=1 -Xshare:auto
    -XX:+IgnoreUnrecognizedVMOptions -XX:-UseContainerSupport -XX:-UsePerfData -Xlog:disable
    -XX:+DisableAttachMechanism -XX:+DisplayVMOutputToStderr -Xms16m -Dfile.encoding=UTF-8
    -Duser.language=en -Duser.country=US -Djava.awt.headless=true""".split()
JVM_FLAGS.append(f"-Djava.io.tmpdir={TEMPORARY}")
# Joining strings in the old way spares each run the start-up of method handles.
_JAVAC_FLAGS = ("-proc:none", "-implicit:none", "-g", "-XDstringConcat=inline")
_RUNTIME = Path(__file__).with_name("runtime")
_HARNESS = "Bundle EntryPoint Keyboard Seeds Server Settings Values Whole".split()
_TEXT = ValueType("str")


@dataclass(frozen=True)
class Jdk:
    home: Path
    version: str

    @property
    def release(self) -> int:
        """Give the first number of its version, such as 17."""
        return int(re.split(r"\D", self.version)[0])

    @property
    def java(self) -> str:
        return shutil.which("java", path=self.home / "bin") or str(self.home / "bin" / "java")

    @cached_property
    def readable(self) -> tuple[str, ...]:
        """List the JDK's folders.

        Debian keeps parts of it under /etc, and conda its libraries two folders up.
        """
        inside = (path for name in ("conf", "lib") for path in (self.home / name).rglob("*"))
        linked = [path.resolve() for path in inside if path.is_symlink()]
        prefix = self.home.parent.parent
        conda = [prefix / "lib"] if (prefix / "conda-meta").is_dir() else []
        return tuple(map(str, [self.home, *linked, *conda]))


@dataclass(frozen=True)
class Compiled:
    errors: list[tuple[int, int, str]]  # the source's position or -1, the line, the message
    classes: dict[str, bytes]
    offsets: list[int]  # where in its source each error is


@functools.cache
def find_jdk(search_path: str) -> Jdk:
    advice = install_advice(
        apt="default-jdk-headless",
        dnf="java-latest-openjdk-devel",
        mac="brew install --cask temurin",
        windows="winget install EclipseAdoptium.Temurin.21.JDK",
    )
    javac = shutil.which("javac", path=search_path)
    if javac is None:
        raise ToolchainMissing(f"No Java compiler (javac) is on PATH. {advice}")
    home = Path(javac).resolve().parent.parent
    if (home / "release").is_file():
        facts = (home / "release").read_text(errors="replace")
    else:  # a stub, as on macOS, a version manager's shim, or some of conda's JDKs
        facts = ask(javac, "-J-XshowSettings:properties", "-version")
        said = re.search(r"java\.home = (.+)", facts)
        home = Path(said[1].strip()) if said else home
    version = re.search(r'(?:JAVA_VERSION="|java\.version = )((\d+)[^"\s]*)', facts)
    if version is None or int(version[2]) < OLDEST:
        raise ToolchainMissing(f"{javac} is not part of a JDK {OLDEST} or later. {advice}")
    return Jdk(home, version[1])


def current_jdk() -> Jdk:
    return find_jdk(os.environ.get("PATH", os.defpath))


class Javac:
    """This runs runtime/Compile.java. Only a new process's word is taken on a limit or a crash."""

    def __init__(self, cache: BuildCache, jdk: Jdk, lab: Lab, jars: Sequence[str]) -> None:
        self._cache, self._jdk, self._lab, self._jars = cache, jdk, lab, jars
        self._limits = lab.settings.limits
        self._job: Job | None = None

    @classmethod
    def of(cls, cache: BuildCache, jdk: Jdk, lab: Lab, jars: Sequence[str] = ()) -> Javac:
        """Give the compiler for these jars.

        A runner keeps one for each set of jars, with the settings that it met last.
        """
        settings = (jdk, lab.languages["java"].flags, lab.settings.limits)
        known, javac = cache.kept.get(("javac", *jars), (None, None))
        if known != settings:
            if javac is not None:
                javac.close()
            javac = cls(cache, jdk, lab, jars)
            cache.kept[("javac", *jars)] = (settings, javac)
            cache.cleanup.callback(javac.close)
        assert isinstance(javac, cls)
        return javac

    def harness(self) -> Path:
        """Give the folder of our own classes, which the first compilation fills."""
        folder: Path = self._cache.kept["java harness", self._jdk]
        return folder

    def compile(self, sources: Sequence[Source]) -> Compiled:
        """Compile a program, and give a fixed seed to each generator that has none.

        The files whose code may still act otherwise on each run go into the runner's `chance`.
        Raises Fault if the compiler can't get through them.
        """
        was_warm = self._job is not None
        job = self._job or self._start()
        try:
            compiled = self._ask(job, b"S", sources, self._limits)
        except BaseException:
            self.close()
            raise
        keeps = self._cache.shortcuts and self._cache.runner.can_fork
        if compiled is None or not keeps or job.cpu > self._limits.build_seconds:
            self.close()
        if compiled is not None:
            return Compiled(compiled.errors, self._steadied(compiled.classes), compiled.offsets)
        if was_warm:
            return self.compile(sources)
        raise Fault(self._failure(job))

    def close(self) -> None:
        job, self._job = self._job, None
        if job is not None:
            job.close()

    def _steadied(self, classes: dict[str, bytes]) -> dict[str, bytes]:
        steadied = {}
        for name, code in classes.items():
            class_file = ClassFile(code)
            class_file.fix_seeds()
            steadied[name] = bytes(class_file)
            if class_file.is_seeded:
                steadied[SEEDS] = (self.harness() / f"{SEEDS.replace('.', '/')}.class").read_bytes()
            if class_file.may_vary():
                self._cache.runner.chance.update(class_file.source_names)
        return steadied

    def _start(self) -> Job:
        limits, flags = build_limits(self._limits), self._lab.languages["java"].flags
        argv: tuple[str, ...]
        argv = (self._jdk.java, *JVM_FLAGS, f"-Xmx{limits.memory_mb}m", "-Xmn48m")
        argv = (*argv, f"-Dlabgrader.jars={os.pathsep.join(self._jars)}", "Compile.java")
        spec = Spec(
            limits.model_copy(update={"build_seconds": max(limits.build_seconds, 20)}),
            argv=(*argv, *flags, *_JAVAC_FLAGS),
            files={"Compile.java": (_RUNTIME / "Compile.java").read_bytes()},
            readable=(*self._jdk.readable, *self._jars),
            channel=True,
            tools=True,
            cap_address_space=False,
            spare_memory_mb=JVM_MEMORY_MB,
        )
        job = self._job = self._cache.runner.start(spec)
        try:
            self._cache.once(("java harness", self._jdk), self._build_harness)
            self._insist_on_flags(job, flags)
        except BaseException:
            self.close()
            raise
        return job

    def _build_harness(self) -> Path:
        paths = [_RUNTIME / f"{name}.java" for name in _HARNESS]
        sources = [Source(path.name, path.read_text(encoding="utf-8")) for path in paths]
        folder = self._cache.runner.new_folder()
        write_tree(folder, self.compile_ours(sources))
        return folder

    def compile_ours(self, sources: Sequence[Source]) -> dict[str, bytes]:
        """Give the class files, by their paths."""
        job = self._job or self._start()
        compiled = self._ask(job, b"O", sources, staff_limits())
        if compiled is None or compiled.errors:
            said = compiled.errors[0][2] if compiled else f"{job.text(job.stderr)} {job.exit}"
            raise ToolchainMissing(f"The JDK in {self._jdk.home} does not work: {clip(said, 600)}")
        return {f"{name.replace('.', '/')}.class": code for name, code in compiled.classes.items()}

    def _insist_on_flags(self, job: Job, flags: Sequence[str]) -> None:
        """This also keeps the start of the JVM off the student's clock."""
        compiled = self._ask(job, b"S", [Source("Trial.java", "class Trial {}")], staff_limits())
        if compiled is None or compiled.errors:
            said = clip(compiled.errors[0][2] if compiled else job.text(job.stderr), 400)
            if not flags or (job.exit and job.exit.breach):
                raise SandboxError(f"The Java compiler did not start. {said}")
            raise KitError(
                f"rubric.yaml: the lab `{self._lab.id}` has the flags `{' '.join(flags)}`, which "
                f"javac does not accept. Mend the flags. It said: {said}"
            )

    def _ask(
        self, job: Job, kind: bytes, sources: Sequence[Source], limits: Limits
    ) -> Compiled | None:
        texts = [text for source in sources for text in (source.name, source.text)]
        job.begin_call()
        job.stderr.clear()
        job.send(wire.request(kind, body=b"".join(wire.encode(text, _TEXT) for text in texts)))
        message = job.receive(Meter.for_build(limits))
        if message is None:
            return None
        errors, classes = wire.decode(message)  # no student's code runs in this process
        return Compiled(
            [(source, line, said) for source, line, said, _ in errors],
            {name: base64.b64decode(code) for name, code in classes},
            [offset for *_, offset in errors],
        )

    def _failure(self, job: Job) -> Failure:
        assert job.exit is not None
        said = job.text(job.stderr)
        if job.exit.breach or "OutOfMemoryError" in said:
            return build_over_limit(job.exit.breach or "memory", self._limits)
        if "StackOverflowError" in said:
            return Failure("build", "Your code is nested too deeply for the compiler.")
        message = "The Java compiler broke down on this code, so a person will look at it."
        return Failure("unclear", message, staff_detail=clip(said, 2000))
