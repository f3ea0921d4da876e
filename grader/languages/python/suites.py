"""Suites for pytest, unittest, gradescope-utils and doctest."""

from __future__ import annotations

import functools
import marshal
import os
import posixpath
import re
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import CodeType

from grader.core.errors import KitError
from grader.core.model import Failure, Files
from grader.core.text import clip, decode, nearest
from grader.kit.lab import Lab
from grader.kit.suite_schema import Suite
from grader.languages.python import assert_scripts, importing, notebook, packages
from grader.languages.python.advice import MAIN_REMEDY, exception_failure
from grader.languages.python.toolchain import PythonProgram, runtime
from grader.languages.suites.base import SuiteRun, SuiteRunner, Suites, SuiteTask
from grader.languages.suites.events import Event, Supervisor, job_limits
from grader.languages.suites.evidence import failed_assertion, with_call
from grader.sandbox.guest.asserts import compile_tests
from grader.sandbox.job import Job, Meter, Runner, Spec

_RUNNERS = ("pytest", "_pytest", "pluggy", "unittest", "doctest", "gradescope_utils")
_SHELL = "/bin/sh"
_STARTS_PROGRAMS = re.compile(rb"\bsubprocess\b|\bos\.(?:system|popen)\b")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import)[ \t]+([\w.]+)")
_ASSERTIONS = {"AssertionError", "Failed"}
_LACKING = re.compile(r"cannot import name '(\w+)' from '[\w.]+'|has no attribute '(\w+)'")


class PythonRunner(SuiteRunner):
    def __init__(self, name: str) -> None:
        self.name = name

    def packages(self, lab: Lab) -> tuple[str, ...]:
        return (*lab.languages["python"].packages, *["pytest"] * (self.name == "pytest"))

    def libraries(self, lab: Lab, settings: Suite) -> str:
        return packages.versions(self.packages(lab))

    def ignores(self, name: str) -> bool:
        is_namesake = (
            name.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2] in _RUNNERS
        )
        return is_namesake or posixpath.basename(name) in (
            "conftest.py",
            *importing.PYTEST_SETTINGS,
        )

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        return _Run(task, runner, self).supervise()


class _Run(Supervisor):
    refusal_signs = PythonProgram.refusal_signs

    def __init__(self, task: SuiteTask, runner: Runner, kind: PythonRunner) -> None:
        super().__init__(task)
        self._runner = runner
        names = kind.packages(task.lab)
        linked = packages.linked(names, runner)
        is_doctest = kind.name == "doctest"
        files = {**PythonProgram(task.work, task.lab, runner).files, **task.files}
        files |= {} if is_doctest else task.tests
        if kind.name == "pytest" and task.files.keys().isdisjoint(importing.PYTEST_SETTINGS):
            files["pytest.ini"] = b""  # or pytest would look in the folders above
        programs = [each.name for each in task.work.sources]
        notebooks = {
            f"{each.name.removesuffix(notebook.ENDING)}.py": (each.name, notebook.cells(each.text))
            for each in task.work.sources
            if each.name.endswith(notebook.ENDING)
        }
        files |= {module: files[name] for module, (name, _) in notebooks.items()}
        staff = task.files if task.by_student or is_doctest else {**task.files, **task.tests}
        test_files = [name for name in (*task.tests, *task.files) if name.endswith(".py")]
        compiled = {}
        if task.by_student and not task.settings.public:
            compiled = {n: compile(files[n], n, "exec") for n in programs if n.endswith(".py")}
        for name in (each for each in staff if each in task.tests and each.endswith(".py")):
            compiled[name] = _compiled(name, staff[name])
        self._starts = any(map(_STARTS_PROGRAMS.search, (*task.tests.values(), *staff.values())))
        if not self._starts:
            hidden = (n for n in task.secrets if n in task.files and n.endswith(".py"))
            compiled |= {name: _compiled(name, task.files[name]) for name in hidden}
        elif task.by_student:
            compiled = {}  # another interpreter needs the source
        files |= dict.fromkeys(compiled, b"")
        python = _interpreter(runner) if self._starts and runner.can_fork else None
        # It opens a file, after which the job's use of the disk must be measured at each step.
        needs_logging = any(b"log" in data for data in (*task.tests.values(), *staff.values()))
        unused = ["-pno:logging"] * (kind.name == "pytest" and not needs_logging)
        self.always_replays = kind.name == "asserts"  # each statement builds on the last
        scripts = [n for n in task.tests if self.always_replays and _holds_tests(n, task)]
        runs_doctests = any(b"doctest" in data for data in staff.values()) and not task.by_student
        self._orders = marshal.dumps(
            {
                "tests": [n for n in task.tests if is_doctest or _holds_tests(n, task)],
                "args": [*_plugins(names, kind.name), *task.settings.args, *unused],
                "examples": list(_examples(task.tests)) if is_doctest else [],
                "docstrings": list(_examples(_staffs_program(task.lab))) if runs_doctests else [],
                "statements": {
                    n: assert_scripts.statements(n, decode(task.tests[n])) for n in scripts
                },
                "compiled": compiled,
                "programs": [*programs, *notebooks],
                "test_files": [] if is_doctest else test_files,
                "notebooks": notebooks,
                "interpreter": str(python / "bin" / "python3") if python else "",
            }
        )
        module = f".suite_{kind.name}"
        preload = (linked.folder, module, *_installed_imports(task.lab, linked.folder))
        env = {"PYTHONPATH": linked.folder, "PYTHONDONTWRITEBYTECODE": "1"}
        env |= {"PATH": str(python / "bin"), "PYTHONHOME": str(python)} if python else {}
        own = (str(python), os.path.realpath(sys.executable), _SHELL) if python else ()
        self._spec = Spec(
            job_limits(self.limits),
            guest=("suite", module, *preload),
            preload=preload,
            files=files,
            readable=(*runtime(), *linked.readable, *own),
            env=env,
            channel=True,
            says_where=True,
            executes=self._starts,
            spare_memory_mb=1024 if task.lab.languages["python"].packages else 96,
        )

    def start(self, key: str) -> Job:
        job = self._runner.start(self._spec)
        job.send(b"%s\n%d\n%s" % (key.encode(), len(self._orders), self._orders))
        return job

    def explain(self, event: Event, printed: str, meter: Meter) -> Failure:
        own = {each.name for each in self.task.work.sources}
        in_program = any(each.file in own for each in event.places)
        if not event.lineage or (_ASSERTIONS & {*event.lineage} and not in_program):
            raises = re.fullmatch(
                r"(\w+) not raised.*|DID NOT RAISE (?:<class ')?([\w.]+).*", event.text
            )
            if raises:
                wanted = (raises[1] or raises[2]).rpartition(".")[2]
                event = replace(event, text=f"Your code should raise {wanted} here.")
            return failed_assertion(self.task, event, printed)
        failure = exception_failure(event.lineage, event.text, event.places, self.limits, meter)
        on_import = event.event == "note" and event.lineage[0] in ("EOFError", "SystemExit")
        if on_import:
            failure = replace(failure, remedy=MAIN_REMEDY)
        elif not in_program and not self.task.by_student and failure.kind != "memory":
            failure = self._in_test(event, failure)
        return with_call(self.task, replace(failure, printed=printed), event)

    def _in_test(self, event: Event, failure: Failure) -> Failure:
        """The test works on the reference, so it tripped over something of the student's."""
        lacking = _LACKING.search(event.text)
        name = (lacking[1] or lacking[2]) if lacking else ""
        code = "\n".join(each.text for each in self.task.work.sources)
        if name and "NoneType" not in event.text and re.search(rf"\b{name}\b", self._wanted()):
            guess = nearest(name, {*re.findall(r"(?:def|class) +(\w+)", code)} - {name}, 0.8)
            remedy = f"It has `{guess}`. Is that meant to be `{name}`?" if guess else ""
            message = f"The tests use `{name}`, which your code does not have."
            return Failure(
                "build", message, remedy=remedy or f"Define `{name}` as the handout shows."
            )
        said = f"{event.lineage[0]}: {clip(event.text, 400)}".rstrip(": ")
        remedy = failure.remedy if "NoneType" in said or "positional" in said else ""
        return replace(failure, message=f"Using your code, the test met {said}", remedy=remedy)

    def _wanted(self) -> str:
        return "\n".join(map(decode, _staffs_program(self.task.lab).values()))


def _staffs_program(lab: Lab) -> Files:
    """As far as this machine knows it."""
    files = lab.reference or lab.template
    return {name: files.get(name, b"") for name in lab.languages["python"].files}


def _holds_tests(name: str, task: SuiteTask) -> bool:
    """In a folder of tests, the helpers are only imported."""
    is_named = task.by_student or name in task.settings.tests
    return name.endswith(".py") and (is_named or bool(importing.TEST_NAME.search(name)))


@functools.lru_cache(maxsize=256)
def _compiled(name: str, content: bytes) -> CodeType:
    try:
        return compile_tests(decode(content), name)
    except (SyntaxError, ValueError) as error:
        raise KitError(f"{name} can't be read as Python: {error}. Mend the test.") from None


def _examples(tests: Files) -> Iterator[tuple[str, str, str, int, str]]:
    for file, content in tests.items():
        stem, ending = posixpath.splitext(posixpath.basename(file))
        text = decode(content)
        if ending not in (".py", notebook.ENDING):
            yield file, file, f"The examples in {file}", 1, text
        else:
            for name, line, docstring in importing.docstrings(notebook.as_script(text)):
                title = (
                    f"The examples of `{name}`" if name else f"The examples at the top of {file}"
                )
                yield file, f"{stem}.{name}".rstrip("."), title, line, docstring


@functools.cache
def _plugins(names: tuple[str, ...], runner: str) -> list[str]:
    installed = packages.installed(names).values() if runner == "pytest" else ()
    points = [point for each in installed for point in each.entry_points]
    return [f"-p{point.module}" for point in points if point.group == "pytest11"]


def _installed_imports(lab: Lab, folder: str) -> list[str]:
    """The libraries that the staff's files import. Importing them once spares every job."""
    if lab.fingerprint not in _imports:
        files = {**lab.template, **lab.reference}
        texts = (decode(data) for name, data in files.items() if name.endswith((".py", ".ipynb")))
        found = {name for text in texts for name in _IMPORT.findall(_code_of(text))}
        own = {step.partition(".")[0] for name in files for step in name.split("/")}
        _imports[lab.fingerprint] = sorted(n for n in found if n.partition(".")[0] not in own)
    usual = ("unittest", "collections", "dataclasses", "datetime", "json", "re", "subprocess")
    return [
        name
        for name in _imports[lab.fingerprint]
        if (top := name.partition(".")[0]) in usual
        or (top and folder and top != "pytest" and os.path.exists(os.path.join(folder, top)))
    ]


_imports: dict[str, list[str]] = {}


def _code_of(text: str) -> str:
    try:
        return notebook.as_script(text).replace("from unittest import mock", "import unittest.mock")
    except ValueError:
        return ""


def _interpreter(runner: Runner) -> Path:
    """A Python for tests to start. Jobs can't list the real one's library, so it is linked."""
    if "python home" not in runner.cache:
        home = runner.new_folder()
        library = Path(sysconfig.get_path("stdlib", vars={"installed_base": sys.base_prefix}))
        for folder in {"lib", sys.platlibdir}:
            (home / folder / library.name).mkdir(parents=True)
            for entry in library.iterdir():
                if not entry.name.endswith("-packages") and entry.name != "sitecustomize.py":
                    (home / folder / library.name / entry.name).symlink_to(entry)
        (home / "bin").mkdir()
        for name in ("python", "python3"):
            (home / "bin" / name).symlink_to(os.path.realpath(sys.executable))
        runner.cache["python home"] = home
    found: Path = runner.cache["python home"]
    return found


SUITES = Suites(
    {name: PythonRunner(name) for name in ("pytest", "unittest", "doctest", "asserts")},
    importing.recognise,
    importing.stub,
)
