"""This builds a C or C++ suite with a program: by the course's own command, or from sources."""

from __future__ import annotations

import posixpath
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.core.disk import digest
from grader.core.errors import KitError
from grader.core.model import Failure, Files, Source
from grader.core.text import decode
from grader.languages import language, language_of
from grader.languages.base import Fault, ToolchainMissing
from grader.languages.compiled.build_cache import (
    Tool,
    Uncompilable,
    build_cache,
    build_over_limit,
)
from grader.languages.compiled.diagnostics import compile_failure
from grader.languages.native import advice, units
from grader.languages.native.building import Binary, compile_support, student_files
from grader.languages.native.compilers import Compiler, install_advice
from grader.languages.native.harness import RUNTIME
from grader.languages.native.sanitizers import SANITIZE_FLAGS
from grader.languages.native.shims import shimmed
from grader.languages.native.suite_sources import (
    CATCH_MAIN,
    SUITE_RUNTIME,
    UNCOMPILED,
    always_equal,
    changed_macros,
    instrumented,
    tests_in_main,
    with_weak_main,
)
from grader.languages.suites.base import SuiteTask, worded
from grader.languages.suites.environment import SYSTEM_PATH, SYSTEM_PROGRAMS
from grader.languages.suites.uncompiled import CompilingTests
from grader.sandbox.job import Exit, Job, Runner

_LINK_ONLY = ("-l", "-L", "-Wl,")
_FRAMEWORK_LINE = {
    "catch2": re.compile(r"(?i)include\s*[<\"].*catch[^/]*\.hpp"),
    "googletest": re.compile(r"include\s*[<\"].*g(?:test|mock)\.h"),
}
_DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(if|else|elif|endif|include)[^\n]*")
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)')
_UNKNOWN = "Your code does not build with the tests. The cause is not plain, so staff will look."


class _Failed(Exception):
    """A step of the build failed, and said this."""


class SuiteBuilder:
    def __init__(
        self, task: SuiteTask, runner: Runner, compiler: Compiler, framework: str, folder: Path
    ) -> None:
        self._task, self._compiler, self._framework = task, compiler, framework
        self._cache, self._folder = build_cache(runner), folder
        self._language, self._limits = task.work.language, task.lab.settings.limits
        self._sanitized = task.settings.sanitize or task.settings.no_leaks
        self._ours = ["-fmax-errors=0", "-pthread"]
        if framework == "catch2":
            self._ours.append("-DCATCH_CONFIG_NO_POSIX_SIGNALS")
        if self._sanitized:
            self._ours += [*SANITIZE_FLAGS, "-fno-omit-frame-pointer"]
        flags = task.lab.languages[self._language].flags
        self._flags = [flag for flag in flags if not flag.startswith(("-static", *_LINK_ONLY))]
        self._link_flags = [flag for flag in flags if flag.startswith(_LINK_ONLY)]
        self._staff = [Source(n, decode(data)) for n, data in task.files.items() if is_code(n)]
        tests = [Source(name, decode(data)) for name, data in task.tests.items() if is_code(name)]
        self._syntax = units.read(self._language, task.work.main).syntax
        statements = tests_in_main if framework == "asserts" else None
        self.tests = CompilingTests(task, self._syntax, tests, UNCOMPILED, statements)
        data = [Source(n, decode(data)) for n, data in task.work.data.items() if is_code(n)]
        support = [s for s in data if s.name in task.lab.support and not self._has_main(s)]
        self.own = [*task.work.sources, *support]
        others = [each for each in data if each not in support]
        self.own += units.companions(self._language, self.own, others)
        self.names = [each.name for each in (*self.own, *tests)]

    def build(self) -> Binary:
        """Build the work with the tests. Raises Fault if the student's code does not compile."""
        students = self.tests.sources if self._task.by_student else self.own
        while True:
            try:
                return self._make() if self._task.settings.build else self._compile()
            except _Failed as failed:
                said = str(failed)
            errors = advice.read_errors(said, self.names)
            if own := [e for e in errors if any(e.file == each.name for each in students)]:
                raise Fault(compile_failure(own, advice.REMEDIES, students))
            undefined = advice.undefined_symbols(said)
            if errors:
                self.tests.leave_out(errors)
            elif undefined and not self._task.by_student and not self._needs(said, undefined):
                self.tests.leave_out_users(undefined)
            else:
                unknown = Failure("unclear", _UNKNOWN, staff_detail=said[-2000:])
                raise Fault(advice.link_failure(said, students) or worded(unknown))

    def build_alone(self, *, links: bool) -> None:
        """Compile the work without tests. Raises Fault."""
        files = self._files()
        included = self._included(self.own, files)
        inputs = []
        for number, source in enumerate(self.own):
            if posixpath.basename(source.name) in included:
                continue
            name = source.name
            if not _is_unit(name):
                name = f"{advice.OURS}_{number}{language(self._language).endings[0]}"
                files[name] = f'#include "{source.name}"\n'.encode()
            inputs.append(f"./{name}")
        argv = [*self._command(files), *inputs]
        if links and sys.platform == "linux":
            argv += ["-shared", "-fPIC", "-Wl,--no-undefined", "-o", advice.OURS]
            argv += [*self._link_flags, *self._compiler.link_flags]
        else:
            argv.append("-fsyntax-only")
        try:
            with self._cache.run(self._compiler.tool, argv, self._limits, files) as job:
                self._insist_on_success(job)
        except _Failed as failed:
            if errors := advice.read_errors(str(failed), self.names):
                raise Fault(compile_failure(errors, advice.REMEDIES, self.own)) from None
            if failure := advice.link_failure(str(failed), self.own):
                raise Fault(failure) from None

    def interference(self) -> Iterator[str]:
        """Say how the work changes the tests, as it can if they include a file of its."""
        own = {each.name for each in self._task.work.sources}
        for source in self._task.work.sources:
            yield from always_equal(units.read(self._language, source))
        files = self._files()
        tests = " ".join(each.text for each in self.tests.sources)
        for test in (each.name for each in self.tests.sources if _is_unit(each.name)):
            needed = with_includes(test, files)
            if own.isdisjoint(needed):
                continue
            argv = [*self._command(needed), "-w", "-E", "-dD", f"./{test}", "-o", "unit.i"]
            key = ("suite macros", tuple(argv), digest(needed))
            if key not in self._cache.kept:
                with self._cache.run(self._compiler.tool, argv, self._limits, needed) as job:
                    made = job.folder / "unit.i"
                    text = made.read_text("latin-1") if made.is_file() else ""
                self._cache.kept[key] = list(changed_macros(text, own, tests))
            yield from self._cache.kept[key]

    def _included(self, sources: Sequence[Source], files: Files) -> set[str]:
        paths = (path for each in sources for path in _INCLUDE.findall(files[each.name]))
        return {posixpath.basename(path.decode(errors="replace")) for path in paths}

    def _needs(self, said: str, undefined: Sequence[str]) -> bool:
        """Say whether the student's own code calls something that is never defined."""
        names = "|".join(re.escape(posixpath.basename(each.name)) for each in self.own)
        return "main" in undefined or bool(re.search(rf"\b(?:{names}):\S+ undefined ref", said))

    def _has_main(self, source: Source) -> bool:
        return "main" in source.text and units.has_main(self._language, source)

    def _files(self) -> dict[str, bytes]:
        own = self.own
        if any(map(self._has_main, own)):
            own = [Source(s.name, with_weak_main(units.read(self._language, s))) for s in own]
        files = {**student_files(self._task.work, own), **self._task.course}
        texts = {
            each.name: each.text for each in self._staff if "CATCH_CONFIG_" in each.text[:2000]
        }
        for each in self.tests.sources:
            code, has_gaps = units.read(self._language, each), bool(self.tests.failures)
            texts[each.name] = instrumented(self._framework, each.name, code, has_gaps=has_gaps)
        # Catch2's `main` takes longer to compile than all the rest, so it is ours, made once.
        return files | {name: CATCH_MAIN.sub("", text).encode() for name, text in texts.items()}

    def _compile(self) -> Binary:
        files = self._files()
        sources = [*self.tests.sources, *self._staff, *self.own]
        included = self._included(sources, files)
        inputs = []
        for source in sources:
            if _is_unit(source.name) and posixpath.basename(source.name) not in included:
                is_staffs = (source in self.own) == self._task.by_student or source in self._staff
                inputs.append(str(self._object(source.name, files)) if is_staffs else source.name)
        inputs = [f"./{name}" if name.startswith(("-", "@")) else name for name in inputs]
        objects = self._runtime()
        argv = [*self._command(files), *inputs, *map(str, objects), "-o", advice.OURS]
        argv += [*self._link_flags, *self._libraries(), *self._compiler.link_flags]
        readable = [each.parent for each in (*map(Path, inputs), *objects) if each.is_absolute()]
        tool = self._compiler.tool
        with self._cache.run(tool, argv, self._limits, files, readable=readable) as job:
            return self._take(job, advice.OURS)

    def _command(self, files: Files) -> list[str]:
        folders = sorted({posixpath.dirname(name) or "." for name in files if is_code(name)})
        # After the system's, so that no file of the student's stands in for one of those.
        paths = [
            word for each in folders for word in ("-iquote", f"./{each}", "-idirafter", f"./{each}")
        ]
        paths += ["-idirafter", "./include"]
        return [self._compiler.path, *self._compiler.flags, *self._ours, *self._flags, *paths]

    def _object(self, name: str, files: Files) -> Path:
        """Compile a file beside only those that it may include, which are its whole key."""
        needed = with_includes(name, files)
        argv = [*self._command(needed), "-c", f"./{name}", "-o", "unit.o"]
        key = ("suite object", tuple(argv), digest(needed))
        if key in self._cache.kept:
            return Path(self._cache.kept[key])
        if (
            needed.keys() <= self._task.course.keys() - self._task.tests.keys()
        ):  # a framework, which no student can change
            try:
                made = self._cache.compile_ours(self._compiler.tool, argv, needed, ["unit.o"])
            except Uncompilable as failed:
                raise _Failed(str(failed)) from None
            return Path(self._cache.kept.setdefault(key, made / "unit.o"))
        with self._cache.run(self._compiler.tool, argv, self._limits, needed) as job:
            self._insist_on_success(job)
            lab = self._task.lab
            is_common = self._cache.shortcuts and all(
                each.text in (decode(f.get(each.name, b"")) for f in (lab.reference, lab.template))
                for each in self.own
                if each.name in needed
            )
            folder = None if is_common else Path(tempfile.mkdtemp(dir=self._folder))
            path = self._cache.take(job, "unit.o", folder)
        if is_common:
            self._cache.kept[key] = path
        return path

    def _runtime(self) -> list[Path]:
        beside = [RUNTIME / "system.h"]
        objects = [
            compile_support(self._cache, self._compiler, RUNTIME / "start.c"),
            compile_support(self._cache, self._compiler, SUITE_RUNTIME / "suite.c", beside=beside),
        ]
        if self._framework not in _FRAMEWORK_LINE:
            return objects
        sources = [*self.tests.sources, *self._staff]
        first = next((s for s in sources if _FRAMEWORK_LINE[self._framework].search(s.text)), None)
        if first is None:
            raise KitError(f"No file of the suite includes {self._framework}. Check its `runner`.")
        has_main = any(self._has_main(each) for each in sources if _is_unit(each.name))
        lines = [
            found[0]
            for found in _DIRECTIVE.finditer(first.text)
            if found[1] != "include" or _FRAMEWORK_LINE[self._framework].search(found[0])
        ]
        defined = "CATCH_CONFIG_EXTERNAL_INTERFACES" if has_main else "CATCH_CONFIG_MAIN"
        names = [defined] if has_main else [defined, "LABGRADER_MAIN"]
        own = (
            (SUITE_RUNTIME / n).read_text("utf-8") for n in ("suite.h", f"{self._framework}.cpp")
        )
        text = "\n".join([*(f"#define {each}" for each in names), *lines, *own])
        name = posixpath.join(posixpath.dirname(first.name), f"{advice.OURS}_listener.cpp")
        given = {**self._task.others, **self._task.files}
        files = {n: data for n, data in given.items() if is_code(n)} | {name: text.encode()}
        argv = [*self._command(files), "-w", "-c", f"./{name}", "-o", "listener.o"]
        try:
            folder = self._cache.once(
                ("listener", *argv, digest(files)),
                lambda: self._cache.compile_ours(self._compiler.tool, argv, files, ["listener.o"]),
            )
            return [*objects, folder / "listener.o"]
        except Uncompilable as failed:
            package = {"catch2": "catch2", "googletest": "libgtest-dev"}[self._framework]
            raise ToolchainMissing(
                f"The tests need {self._framework}. Install it with `sudo apt install {package}`, "
                "or "
                f"list it under the suite's `files`. The compiler said: {failed}"
            ) from None

    def _libraries(self) -> list[str]:
        code = " ".join(each.text for each in self.tests.sources)
        if self._framework == "googletest" and not any("gtest" in s.name for s in self._staff):
            return ["-lgmock", "-lgtest"] if "gmock" in code else ["-lgtest"]
        return ["-lCatch2Main", "-lCatch2"] if "catch2/catch_" in code else []

    def _make(self) -> Binary:
        settings, files = self._task.settings, self._files()
        assert settings.program is not None
        command = shutil.which(settings.build[0], path=SYSTEM_PATH) or shutil.which(
            settings.build[0]
        )
        if command is None:
            name = settings.build[0]
            how = install_advice(
                apt=name, dnf=name, mac="xcode-select --install", windows="wsl --install"
            )
            raise ToolchainMissing(f"The suite is built with {name}, which is not on PATH. {how}")
        objects = self._runtime()
        lab, program = self._task.lab, settings.program
        tool = shimmed(self._cache, self._compiler, lab, self._ours, objects, program)
        # A recipe may go on to run the tests, which is refused here. Only the program counts.
        env = {**tool.env, "PATH": f"{tool.env['PATH']}:{SYSTEM_PATH}", "MAKEFLAGS": "i"}
        tool = Tool((*tool.readable, *SYSTEM_PROGRAMS, command), env)
        course = self._task.course
        # What a student built at home would be newer than its sources, and never be built again.
        files = {n: data for n, data in files.items() if n in course or not _is_built(n, data)}
        files.pop(settings.program, None)
        readable = [each.parent for each in objects]
        argv = [command, *settings.build[1:]]
        with self._cache.run(tool, argv, self._limits, files, readable=readable) as job:
            return self._take(job, settings.program)

    def _insist_on_success(self, job: Job) -> None:
        assert job.exit is not None
        if job.exit.breach not in ("", "output"):
            raise Fault(worded(build_over_limit(job.exit.breach, self._limits)))
        if job.exit != Exit(0):
            raise _Failed(job.text(job.stdout))

    def _take(self, job: Job, name: str) -> Binary:
        self._insist_on_success(job)
        if (
            not (job.folder / name).resolve().is_relative_to(job.folder)
            or not (job.folder / name).exists()
        ):
            raise _Failed(f"The build made no {name}. {job.text(job.stdout)}")
        path = self._cache.take(job, name, self._folder)
        return Binary(path, self._sanitized or b"__asan_init" in path.read_bytes(), job.folder)


def with_includes(name: str, files: Files) -> Files:
    """Give a file with all that it may include, however indirectly."""
    needed, waiting = {name: files[name]}, [name]
    for each in waiting:
        words = {path.decode(errors="replace").lower() for path in _INCLUDE.findall(files[each])}
        names = {posixpath.basename(word.replace("\\", "/")) for word in words}
        found = {n: files[n] for n in files if posixpath.basename(n).lower() in names}
        waiting += found.keys() - needed.keys()
        needed |= found
    return needed


def is_code(name: str) -> bool:
    found = language_of(name, headers=True)
    return bool(found and found.has_sanitizers)


def _is_unit(name: str) -> bool:
    return is_code(name) and language_of(name) is not None


def _is_built(name: str, content: bytes) -> bool:
    return name.endswith((".o", ".a", ".d")) or content.startswith(b"\x7fELF")
