"""Suites for JUnit 4 and 5."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.analysis import syntax
from grader.core.disk import digest, write_tree
from grader.core.errors import KitError
from grader.core.model import Failure, Files, Source
from grader.core.text import clip, decode
from grader.kit.lab import Lab
from grader.kit.suite_schema import Suite
from grader.languages.base import Fault
from grader.languages.braces.bodies import always_equal
from grader.languages.compiled.build_cache import build_cache
from grader.languages.compiled.diagnostics import Diagnostic
from grader.languages.compiled.wire import Thrown
from grader.languages.java import advice, importing, jars, toolchain
from grader.languages.java.description import SYNTAX
from grader.languages.java.jdk import JVM_FLAGS, JVM_MEMORY_MB, JVM_THREADS, Javac, current_jdk
from grader.languages.java.rewriting import in_package, package_of
from grader.languages.suites.base import (
    Framework,
    SuiteRun,
    SuiteRunner,
    Suites,
    SuiteTask,
    files_of_suite,
)
from grader.languages.suites.events import FORGED, Event, Supervisor, job_limits
from grader.languages.suites.evidence import failed_assertion, with_call
from grader.languages.suites.uncompiled import CompilingTests
from grader.sandbox.job import Job, Meter, Runner, Spec

_RUNTIME = Path(__file__).with_name("runtime") / "suites"
_CLASSES = "labgrader.classes"
_MARKER = "labgrader uncompiled "
_SERVICE = "META-INF/services/org.junit.jupiter.api.extension.Extension"
_TIMED_OUT = re.compile(r"\) timed out after \d")
_RESOURCES = ("src/test/resources", "src/main/resources")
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
        is_dynamic = any(b"TestFactory" in data for data in (*staff.values(), *task.tests.values()))
        parts = (*names, *["Dynamic"] * (is_dynamic and "Five" in names))
        harness = cache.once(("junit", jdk, parts, *paths), lambda: _harness(javac, runner, parts))
        tests = _sources(task.tests)
        if task.by_student:
            tests = _in_expected_package(task.lab, tests)
        self._tests = CompilingTests(
            SYNTAX, [*tests, *_sources(task.files)], f'throw new Error("{_MARKER}{{}}");'
        )
        classes = self._compile(javac)
        self._spec = Spec(
            job_limits(self.limits),
            argv=(
                *(
                    jdk.java,
                    *JVM_FLAGS,
                    "-ea",
                    f"-Xss{self.limits.stack_mb}m",
                    "-XX:-OmitStackTraceInFastThrow",
                ),
                *(f"-Xmx{self.limits.memory_mb}m", "--add-opens=java.base/java.io=ALL-UNNAMED"),
                *task.settings.args,
                *("-cp", os.pathsep.join([str(harness), *paths, _CLASSES, *_RESOURCES])),
                "labgrader.Suite",
                *_test_classes(tests, classes, names),
            ),
            files={
                **task.work.data,
                **{n: data for n, data in task.files.items() if not n.endswith((".jar", ".java"))},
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
        own += toolchain.needed([*own, *self._tests.sources], data)
        own = own if task.by_student else _in_expected_package(task.lab, own)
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
        self.run.doubts += always_equal(syntax.read(SYNTAX, each.text) for each in own)
        self.run.doubts += [FORGED for name in compiled.classes if _RESERVED.fullmatch(name)][:1]
        return compiled.classes

    def _leave_out(self, errors: Sequence[Diagnostic]) -> None:
        """A class whose fields or signatures don't compile costs only its own tests."""
        try:
            self._tests.leave_out(errors)
        except Fault as fault:
            names = {each.file for each in errors}
            kept = [each for each in self._tests.sources if each.name not in names]
            has_tests = any(importing.HAS_TESTS.search(each.text) for each in kept)
            if not has_tests or kept == self._tests.sources:
                raise
            for source in (each for each in self._tests.sources if each.name in names):
                self.run.broken |= {name: fault.failure for name, _ in _classes_of(source)}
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
        if "AssertionError" in event.lineage or not event.lineage:
            return failed_assertion(self.task, event, printed)
        if "TestTimedOutException" in event.lineage or _TIMED_OUT.search(event.text):
            said = f"Your code took longer than this test allows ({clip(event.text, 200)})."
            return with_call(self.task, Failure("timeout", said, frames=event.places), event)
        thrown = Thrown(event.lineage, event.text, places[::-1])
        failure = advice.raised(thrown, self._file_names, self.limits, meter).failure
        own = {each.name for each in self.task.work.sources}
        if failure.kind == "exception" and own.isdisjoint(file for file, _, _ in known):
            said = f"{event.lineage[0]}: {clip(event.text, 400)}".rstrip(": ")
            failure = replace(failure, message=f"Using your code, the test met {said}", remedy="")
        return with_call(self.task, replace(failure, printed=printed), event)


def _staff_files(lab: Lab, settings: Suite) -> Files:
    """Where students write the tests, the lab's own say which libraries there are."""
    programs = lab.languages["java"].files if settings.subject else ()
    own = {name: (lab.reference or lab.template).get(name, b"") for name in programs}
    return {**own, **files_of_suite(lab, settings, (*settings.tests, *settings.files))}


def _in_expected_package(lab: Lab, own: list[Source]) -> list[Source]:
    """An IDE puts the work in a package of its own naming, where the tests would not find it."""
    main = own[0]
    given = lab.reference.get(main.name, lab.template.get(main.name))
    theirs, wanted = package_of(main), package_of(Source(main.name, decode(given or b"")))
    if given is None or theirs == wanted:
        return own
    return [in_package(each, wanted) if package_of(each) == theirs else each for each in own]


def _sources(files: Files) -> list[Source]:
    return [Source(name, decode(data)) for name, data in files.items() if name.endswith(".java")]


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
    services = b"labgrader.Five$Wanted\n" + b"labgrader.Dynamic\n" * ("Dynamic" in versions)
    return _laid_out(runner, {**classes, _SERVICE: services})


def _test_classes(
    tests: Sequence[Source], classes: Files, versions: Sequence[str]
) -> Iterator[str]:
    for source in tests:
        is_five = re.search(jars.FIVE.imported, source.text) or "Four" not in versions
        for name, text in _classes_of(source):
            is_abstract = re.search(r"\babstract\b", text.partition("class ")[0])
            is_heir = importing.extends(text, (each.name for each in tests))
            is_heir |= bool(re.search(r"extends \w*Test", text))
            if (
                name in classes
                and (importing.HAS_TESTS.search(text) or is_heir)
                and not is_abstract
            ):
                yield f"{'Five' if is_five else 'Four'}:{name}"


def _classes_of(source: Source) -> Iterator[tuple[str, str]]:
    """The full name and the text of each outermost one."""
    code = syntax.read(SYNTAX, source.text)
    package = re.match(r"\s*package\s+([\w.]+)", code.bare)
    for node in syntax.parts(code.root):
        name = code.text_of(node.child_by_field_name("name"))
        text = code.data[node.start_byte : node.end_byte].decode(errors="replace")
        if name:
            yield f"{package[1]}.{name}" if package else name, text


def _frameworks(lab: Lab | None) -> list[Framework]:
    if lab is None:
        return [each.framework for each in jars.LIBRARIES]
    suites = (_staff_files(lab, s) for s in lab.settings.suites.values() if s.runner == "junit")
    return [e.framework for f in suites for e in _libraries(f) if jars.lacking_in(_jars(f), e)]


SUITES = Suites({"junit": JUnit()}, importing.recognise, importing.stub, _frameworks)
