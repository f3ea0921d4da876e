"""This runs suites for JUnit 4 and 5."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.analysis import syntax
from grader.core.disk import digest, write_tree
from grader.core.errors import KitError
from grader.core.model import Failure, Files, Source
from grader.core.text import clip, decode
from grader.kit.lab import Lab
from grader.kit.schema import Suite
from grader.languages.base import Fault, Work
from grader.languages.braces.bodies import without_tests
from grader.languages.compiled.build_cache import build_cache
from grader.languages.compiled.diagnostics import Diagnostic
from grader.languages.compiled.wire import Thrown
from grader.languages.java import advice, jars, toolchain
from grader.languages.java.description import SYNTAX
from grader.languages.java.jdk import JVM_FLAGS, JVM_MEMORY_MB, JVM_THREADS, Javac, current_jdk
from grader.languages.java.toolchain import in_package, package_of
from grader.languages.suites.base import (
    Framework,
    SuiteRun,
    SuiteRunner,
    Suites,
    SuiteTask,
    TestReport,
    Tools,
    files_of_suite,
    worded,
)
from grader.languages.suites.environment import UNLIMITED
from grader.languages.suites.evidence import failed_assertion, met_in_test, with_call
from grader.languages.suites.supervisor import FORGED, Event, Supervisor, job_limits
from grader.languages.suites.uncompiled import CompilingTests
from grader.sandbox.job import Job, Meter, Runner, Spec

_RUNTIME = Path(__file__).with_name("runtime") / "suites"
_CLASSES = "labgrader.classes"
_MARKER = "labgrader uncompiled "
_SERVICE = "META-INF/services/org.junit.jupiter.api.extension.Extension"
_TIMED_OUT = re.compile(r"(?:\)|execution) timed out after \d|execution exceeded timeout of")
_RESOURCES = ("src/test/resources", "src/main/resources", ".")
_INTERCEPTOR = "org/junit/jupiter/api/extension/InvocationInterceptor.class"
# A class of one of these names would stand in for the library's where tests import `*`.
_RESERVED = re.compile(
    r"(?:org\.(?:junit|assertj|hamcrest|opentest4j)|junit|labgrader)\..*"
    r"|(?:.*\.)?(?:Assert|Assertions|MatcherAssert|Matchers|CoreMatchers|TestCase|Test)"
)


class JUnit(SuiteRunner):
    def libraries(self, lab: Lab, settings: Suite) -> str:
        files = _staff_files(lab, settings)
        return " ".join(each.name for each in jars.system_jars(_jars(files), _libraries(files)))

    def ignores(self, name: str) -> bool:
        return name.endswith((".class", ".jar", "junit-platform.properties")) or "META-INF/" in name

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        return _Run(task, runner).supervise()


class _Run(Supervisor):
    least_seconds = 0.5  # a new JVM loads classes for whichever test comes first
    refusal_signs = advice.REFUSAL_SIGNS

    def __init__(self, task: SuiteTask, runner: Runner) -> None:
        super().__init__(task)
        self._runner, cache, jdk = runner, build_cache(runner), current_jdk()
        staff = _staff_files(task.lab, task.settings)
        libraries, own_jars = _libraries(staff), _jars(staff)
        # Students who write the tests may have chosen another JUnit than the staff.
        chosen = (each for each in _libraries(task.tests) if each not in libraries)
        libraries += [each for each in chosen if each.framework.is_installed()]
        paths = [*map(str, jars.system_jars(own_jars, libraries))]
        folder = cache.once(("jars", digest(own_jars)), lambda: _laid_out(runner, own_jars))
        paths[:0] = (str(folder / name) for name in own_jars)
        javac = Javac.of(cache, jdk, task.lab, paths)
        versions = {"Four": jars.FOUR in libraries, "Five": jars.FIVE in libraries}
        names = tuple(name for name, is_used in versions.items() if is_used)
        is_old = jars.holds(own_jars, "org/junit/jupiter/api/Test.class")
        is_old = is_old and not jars.holds(own_jars, _INTERCEPTOR)
        parts = (*names, "Dynamic") if "Five" in names and not is_old else names
        harness = cache.once(("junit", jdk, parts, *paths), lambda: _harness(javac, runner, parts))
        tests = _sources(task.tests)
        if task.by_student:
            tests = _in_expected_package(task.lab, tests)
        self._tests = CompilingTests(
            task, SYNTAX, [*tests, *_sources(task.files)], f'throw new Error("{_MARKER}{{}}");'
        )
        classes = self._compile(javac)
        test_classes = [name for each in tests for name in _classes_of(each) if name in classes]
        own_classes = [name for each in task.work.sources for name in _classes_of(each)]
        data = {**task.work.data, **task.course}
        self._spec = Spec(
            job_limits(self.limits),
            argv=(
                jdk.java,
                *JVM_FLAGS,
                "-ea",
                f"-Xss{self.limits.stack_mb}m",
                f"-Xmx{self.limits.memory_mb}m",
                "-XX:-OmitStackTraceInFastThrow",
                "--add-opens=java.base/java.io=ALL-UNNAMED",
                *task.settings.args,
                "-cp",
                os.pathsep.join([str(harness), *paths, _CLASSES, *_RESOURCES]),
                "labgrader.Suite",
                ",".join(names),
                ",".join(test_classes),
                ",".join(name for name in classes if name.partition("$")[0] in own_classes),
            ),
            files={
                **{n: each for n, each in data.items() if not n.endswith((".jar", ".java"))},
                **{s.name: s.text.encode() for s in task.work.sources if not task.by_student},
                **{f"{_CLASSES}/{n.replace('.', '/')}.class": code for n, code in classes.items()},
            },
            readable=(*jdk.readable, str(harness), str(folder), *paths),
            channel=True,
            cap_address_space=False,
            spare_memory_mb=JVM_MEMORY_MB,
            spare_processes=JVM_THREADS,
        )

    def _compile(self, javac: Javac) -> dict[str, bytes]:
        task = self.task
        data = [s for s in _sources(task.work.data) if not _RESERVED.fullmatch(_stem(s.name))]
        own = [*task.work.sources]
        own += toolchain.needed([*own, *self._tests.sources], [*_sources(task.others), *data])
        self._file_names = {
            posixpath.basename(s.name): s.name for s in (*own, *self._tests.sources)
        }
        while True:
            sources = [*own, *self._tests.sources]
            compiled = javac.compile(sources)
            students = range(len(own), len(sources)) if task.by_student else range(len(own))
            if errors := [each for each in compiled.errors if each[0] in students]:
                raise Fault(toolchain.failure_of(errors, sources))
            if not compiled.errors:
                break
            self._leave_out(toolchain.diagnostics(compiled.errors, sources))
        self.run.doubts += [FORGED for name in compiled.classes if _RESERVED.fullmatch(name)][:1]
        return compiled.classes

    def _leave_out(self, errors: Sequence[Diagnostic]) -> None:
        """Leave out the tests that do not compile.

        A class whose fields or signatures don't compile costs only its own tests.
        """
        try:
            self._tests.leave_out(errors)
        except Fault as fault:
            names = {each.file for each in errors}
            kept = [each for each in self._tests.sources if each.name not in names]
            has_tests = any(each.name in self.task.tests for each in kept)
            if not has_tests or kept == self._tests.sources:
                raise
            for source in (each for each in self._tests.sources if each.name in names):
                self.run.broken |= dict.fromkeys(_classes_of(source), fault.failure)
            self._tests.sources = kept

    def start(self, key: str) -> Job:
        job = self._runner.start(self._spec)
        job.send(f"{key}\n".encode())
        return job

    def explain(self, event: Event, printed: str, meter: Meter) -> Failure:
        if found := re.search(rf"{_MARKER}(\d{{1,6}})", event.text):
            for failure in self._tests.failures[int(found[1]) :][:1]:
                return failure
        places = [[*each] for each in event.frames if each[0] in self._file_names]
        known = tuple(
            (self._file_names[f], line, name)
            for f, line, name in event.frames
            if f in self._file_names
        )
        event = replace(event, frames=known)
        is_late = "TestTimedOutException" in event.lineage or _TIMED_OUT.search(event.text)
        if not is_late and ("AssertionError" in event.lineage or not event.lineage):
            return failed_assertion(self.task, event, printed)
        if is_late:
            said = "Your code took longer than this test allows."
            failure = Failure("timeout", said, frames=event.places, staff_detail=event.text[:200])
            return with_call(self.task, worded(failure), event)
        thrown = Thrown(event.lineage, event.text, places[::-1])
        failure = advice.raised(thrown, self._file_names, self.limits, meter).failure
        own = {each.name for each in self.task.work.sources}
        known_type = advice.known_type(event.lineage)
        if failure.kind != "exception":
            failure = worded(failure)
        elif own.isdisjoint(file for file, _, _ in known):
            said = f"{event.lineage[0]}: {clip(event.text, 400)}".rstrip(": ")
            failure = met_in_test(replace(failure, remedy=""), said, known_type)
        else:
            failure = worded(failure, f"Your code threw {known_type}.")
        return with_call(self.task, replace(failure, printed=printed), event)


def _staff_files(lab: Lab, settings: Suite) -> Files:
    """List the staff's files.

    Where students write the tests, the lab's own say which libraries there are.
    """
    programs = lab.languages["java"].files if settings.subject else ()
    own = {name: (lab.reference or lab.template).get(name, b"") for name in programs}
    return {**own, **files_of_suite(lab, settings, (*settings.tests, *settings.files))}


def _in_expected_package(lab: Lab, own: list[Source]) -> list[Source]:
    """Move the work to the package that the tests expect.

    An IDE puts the work in a package of its own naming, where the tests would not find it.
    """
    main = own[0]
    given = lab.reference.get(main.name, lab.template.get(main.name))
    theirs, wanted = package_of(main), package_of(Source(main.name, decode(given or b"")))
    if given is None or theirs == wanted:
        return own
    return [in_package(each, wanted) if package_of(each) == theirs else each for each in own]


def _sources(files: Files) -> list[Source]:
    return [Source(name, decode(data)) for name, data in files.items() if name.endswith(".java")]


def compiler_for_students(lab: Lab, runner: Runner) -> Javac:
    """Give a compiler that has only the jars which are handed out."""
    cache, given = build_cache(runner), _jars(lab.template)
    folder = cache.once(("jars", digest(given)), lambda: _laid_out(runner, given))
    return Javac.of(cache, current_jdk(), lab, [str(folder / name) for name in given])


def _jars(files: Files) -> Files:
    return {name: data for name, data in files.items() if name.endswith(".jar")}


def _libraries(files: Files) -> list[jars.Library]:
    return jars.libraries_in(each.text for each in _sources(files))


def _stem(name: str) -> str:
    return posixpath.basename(name).removesuffix(".java")


def _laid_out(runner: Runner, files: Files) -> Path:
    folder = runner.new_folder()
    write_tree(folder, files)
    return folder


def _harness(javac: Javac, runner: Runner, versions: Sequence[str]) -> Path:
    if not versions:
        raise KitError("The suite's tests import no JUnit. Check its `tests` in rubric.yaml.")
    paths = [_RUNTIME / f"{name}.java" for name in ("Suite", *versions)]
    classes = javac.compile_ours([Source(path.name, path.read_text("utf-8")) for path in paths])
    services = b"labgrader.Five$Wanted\n"
    if "Dynamic" in versions:
        services += b"labgrader.Dynamic\n"
    return _laid_out(runner, {**classes, _SERVICE: services})


def _classes_of(source: Source) -> Iterator[str]:
    """Give the full name of each outermost class."""
    code, package = syntax.read(SYNTAX, source.text), package_of(source)
    for node in syntax.parts(code.root):
        if name := code.text_of(node.child_by_field_name("name")):
            yield f"{package}.{name}" if package else name


class JavaSuites(Suites):
    runners = {"junit": JUnit()}  # noqa: RUF012

    def frameworks(self, lab: Lab | None) -> list[Framework]:
        if lab is None:
            return [each.framework for each in jars.LIBRARIES]
        suites = (_staff_files(lab, s) for s in lab.settings.suites.values() if s.runner == "junit")
        return [e.framework for f in suites for e in _libraries(f) if jars.lacking_in(_jars(f), e)]

    def tools(self, lab: Lab, runner: Runner) -> Tools:
        jdk, limits = current_jdk(), lab.settings.limits
        flags = {
            "java": [*JVM_FLAGS, f"-Xmx{limits.memory_mb}m", f"-Xss{limits.stack_mb}m"],
            "javac": [f"-J{each}" for each in (*JVM_FLAGS, "-Xmx512m")],
        }
        scripts = {
            name: f'#!/bin/sh\nexec {shlex.join([str(jdk.home / "bin" / name), *given])} "$@"\n'
            for name, given in flags.items()
        }
        scripts["javac"] = scripts["javac"].replace("\n", f"\n{UNLIMITED}\n", 1)

        def make() -> Path:
            folder = _laid_out(runner, {name: text.encode() for name, text in scripts.items()})
            for script in folder.iterdir():
                script.chmod(0o755)
            return folder

        shims = str(build_cache(runner).once(("java shims", *scripts.values()), make))
        path = (shims, str(jdk.home / "bin"))
        return Tools((*jdk.readable, shims), path, {"JAVA_HOME": str(jdk.home)})

    def placed(self, lab: Lab, work: Work) -> Work:
        sources = _in_expected_package(lab, list(work.sources))
        return replace(work, sources=tuple(sources))

    def try_alone(self, lab: Lab, work: Work, runner: Runner, *, loads: bool) -> SuiteRun:
        sources = [*work.sources, *toolchain.needed(work.sources, _sources(work.data))]
        if errors := compiler_for_students(lab, runner).compile(sources).errors:
            raise Fault(toolchain.failure_of(errors, sources))
        return SuiteRun()

    def only_tests(self, name: str, text: str, dropped: Sequence[TestReport]) -> str:
        names = {each.name.partition("[")[0].rpartition(".")[2] for each in dropped}
        code = syntax.read(SYNTAX, text)
        methods = {
            each for each in code.find("method_declaration") if code.function_name(each) in names
        }
        return without_tests(code, methods.__contains__)


SUITES = JavaSuites()
