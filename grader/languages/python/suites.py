"""This starts Python's suites, and explains their failures. The runners are in runners/."""

from __future__ import annotations

import builtins
import functools
import marshal
import os
import posixpath
import re
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.core.errors import KitError
from grader.core.model import Failure, Files
from grader.core.text import clip, decode, nearest
from grader.kit.lab import Lab
from grader.kit.schema import Suite
from grader.languages.base import Fault, Work
from grader.languages.python import notebook, staff_code, toolchain
from grader.languages.python.advice import MAIN_REMEDY, exception_failure
from grader.languages.python.runners.concealing import stand_in
from grader.languages.python.toolchain import PythonProgram, runtime
from grader.languages.suites.base import (
    NEEDS_A_USER,
    SuiteRun,
    SuiteRunner,
    Suites,
    SuiteTask,
    TestReport,
    Tools,
    worded,
)
from grader.languages.suites.environment import tools_for
from grader.languages.suites.evidence import failed_assertion, met_in_test, with_call
from grader.languages.suites.supervisor import Event, Supervisor, job_limits
from grader.sandbox.guest.start import RUNNERS
from grader.sandbox.job import Job, Meter, Runner, Spec

PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
TEST_NAME = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$", re.IGNORECASE)
_RUNNERS_FOLDER = str(Path(__file__).with_name("runners"))
_LIBRARIES = ("pytest", "pluggy", "unittest", "doctest", "gradescope_utils", "IPython")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import)[ \t]+([\w.]+)")
_USUAL_IMPORTS = ("unittest", "collections", "dataclasses", "datetime", "json", "re", "subprocess")
_ASSERTIONS = {"AssertionError", "Failed"}
_LACKING = re.compile(r"cannot import name '(\w+)' from '[\w.]+'|has no attribute '(\w+)'")
_NOT_RAISED = re.compile(r"(\w+) not raised.*|DID NOT RAISE (?:<class ')?([\w.]+).*")
_OWN_TIME_LIMIT = re.compile(r"Timeout \(?>")  # as pytest-timeout words it
_NO_INPUT = "pytest: reading from stdin"
_GRADESCOPE = "gradescope_utils"
_ALONE = "alone"


class PythonRunner(SuiteRunner):
    def __init__(self, name: str) -> None:
        self.name = name

    def packages(self, lab: Lab) -> tuple[str, ...]:
        names = list(_packages_of(lab))
        if self.name == "pytest":
            names.append("pytest")
        if _has_notebooks(lab):
            names.append("ipython")
        return tuple(names)

    def libraries(self, lab: Lab, settings: Suite) -> str:
        return toolchain.package_versions(self.packages(lab))

    def ignores(self, name: str) -> bool:
        module = name.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        is_settings = posixpath.basename(name) in ("conftest.py", *PYTEST_SETTINGS)
        return is_settings or module.lstrip("_") in _LIBRARIES

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        return _Run(task, runner, self).supervise()


class _Run(Supervisor):
    refusal_signs = PythonProgram.refusal_signs

    def __init__(
        self, task: SuiteTask, runner: Runner, kind: PythonRunner, loaded: Sequence[str] = ()
    ) -> None:
        super().__init__(task)
        self._runner, self._kind = runner, kind
        self._programs = [each.name for each in task.work.sources]
        # Each statement, cell or check builds on what came before it.
        self.always_replays = kind.name in ("asserts", "nbgrader", "ok", "otter")
        names = kind.packages(task.lab)
        linked = toolchain.linked_packages(names, runner)
        has_gradescope = Path(linked.folder, _GRADESCOPE).exists() if linked.folder else False
        orders = self._orders(names) | {"is_for_gradescope": has_gradescope, "loaded": loaded}
        self._packed_orders = marshal.dumps(orders)
        module = f"{RUNNERS}.run_{kind.name.replace('otter', 'ok')}"
        modules = [module, "doctest", *_installed_imports(task.lab, linked.folder)]
        if _has_notebooks(task.lab):
            modules.insert(0, f"{RUNNERS}.cells")
        if has_gradescope:
            modules.append(f"{_GRADESCOPE}.autograder_utils.json_test_runner")
        preload = (linked.folder, _RUNNERS_FOLDER, *modules)
        tools = tools_for(task.lab, task.work.language, runner)
        is_heavy = bool(_packages_of(task.lab)) or _has_notebooks(task.lab)
        self._spec = Spec(
            job_limits(self.limits),
            guest=("suite", module, *preload),
            preload=preload,
            files=self._files(),
            readable=tuple(dict.fromkeys([*runtime(), *linked.readable, *tools.readable])),
            env={**tools.env, "PYTHONPATH": linked.folder, "PYTHONDONTWRITEBYTECODE": "1"},
            channel=True,
            says_where=True,
            executes=True,
            cap_address_space=task.work.language == "python",  # tests may start a JVM
            spare_memory_mb=1024 if is_heavy or task.work.language != "python" else 96,
            spare_processes=0 if task.work.language == "python" else 48,
        )

    def _files(self) -> Files:
        task = self.task
        own = {each.name: each.text.encode(errors="replace") for each in task.work.sources}
        if task.work.language == "python":
            program = PythonProgram(task.work, task.lab, self._runner)
            own = {name: program.files[name] for name in own}
        files = {**task.work.data, **task.course, **own}
        staffs = task.hidden | (task.tests.keys() - own.keys() if not task.by_student else set())
        for name in staffs | {name for name in task.files if name.endswith("conftest.py")}:
            if name.endswith(".py") and (task.by_student or name not in own):
                files[name] = _stand_in(name, files[name], name in task.tests)
        for source in task.work.sources:
            if source.name.endswith(notebook.ENDING):
                files[source.name] = notebook.as_json(source.text).encode()
                cells = f"__import__('sys').modules['{RUNNERS}.cells']"
                module = f"{source.name.removesuffix(notebook.ENDING)}.py"
                files[module] = f"{cells}.run_notebook({source.name!r}, __name__)".encode()
        if self._kind.name == "pytest" and files.keys().isdisjoint(PYTEST_SETTINGS):
            files["pytest.ini"] = b""  # or pytest would look in the folders above
        return files

    def _orders(self, package_names: tuple[str, ...]) -> dict[str, Any]:
        task, runner = self.task, self._kind.name
        tests = [name for name in task.tests if self._holds_tests(name)]
        staffs_program = _staffs_program(task.lab, task.settings)
        documented = task.tests if runner == "doctest" else {}
        if runner == "ok":
            documented = {n: data for n, data in task.tests.items() if n in self._programs}
        scripts = tests if runner == "asserts" else []
        notebooks = {
            each.name: [tuple(cell) for cell in notebook.cells(each.text)]
            for each in task.work.sources
            if each.name.endswith(notebook.ENDING)
        }
        staffs_notebook = next((task.tests[name] for name in tests if name in notebooks), b"")
        interpreter = (
            _python_home(self._runner, task.lab) / "bin/python3" if self._runner.can_fork else ""
        )
        is_staffs = not task.by_student and runner != _ALONE
        return {
            "runner": runner,
            "tests": self._programs_to_try() if runner == _ALONE else tests,
            "args": [*_plugins(package_names, runner), *task.settings.args],
            "folder": task.settings.folder or "",
            "programs": self._programs if not task.by_student else [],
            "hidden": sorted(task.hidden - {*self._programs}) if not task.by_student else [],
            "test_files": [name for name in task.course if name not in self._programs],
            "students_tests": [name for name in tests if task.by_student],
            "examples": staff_code.examples(documented),
            "docstrings": staff_code.examples(staffs_program) if is_staffs else [],
            "statements": {n: staff_code.statements(n, decode(task.tests[n])) for n in scripts},
            "notebooks": notebooks,
            "staffs_cells": staff_code.nbgrader_cells(staffs_notebook, runner),
            "metadata_tests": staff_code.otter_tests(staffs_notebook),
            "interpreter": str(interpreter),
        }

    def _programs_to_try(self) -> list[str]:
        return [name for name in self._programs if name.endswith((".py", notebook.ENDING))]

    def _holds_tests(self, name: str) -> bool:
        """Say whether a file holds tests. In a folder of tests, the helpers are only imported."""
        if self._kind.name == "doctest":
            return True
        if self._kind.name in ("ok", "otter", "nbgrader"):
            return name.endswith((".py", notebook.ENDING)) and not name.endswith("__init__.py")
        is_named = self.task.by_student or name in self.task.settings.tests
        return name.endswith(".py") and (is_named or bool(TEST_NAME.search(name)))

    def start(self, key: str) -> Job:
        job = self._runner.start(self._spec)
        job.send(b"%s\n%d\n%s" % (key.encode(), len(self._packed_orders), self._packed_orders))
        return job

    def explain(self, event: Event, printed: str, meter: Meter) -> Failure:
        in_program = any(each.file in self._programs for each in event.places)
        if "Failed" in event.lineage and _OWN_TIME_LIMIT.match(event.text):
            said = "Your code took longer than this test allows."
            return with_call(self.task, worded(Failure("timeout", said)), event)
        if not event.lineage or (_ASSERTIONS & {*event.lineage} and not in_program):
            return self._failed_assertion(event, printed)
        if event.text.startswith(_NO_INPUT):
            event = replace(event, lineage=("EOFError",), text="EOF when reading a line")
        failure = exception_failure(event.lineage, event.text, event.places, self.limits, meter)
        known = self._known_type(event.lineage)
        if failure.kind == "memory":
            failure = worded(failure)
        elif not in_program and not self.task.by_student:
            failure = self._in_test(event, failure, known)
        else:
            failure = worded(failure, f"Your code raised {known}.")
        if self._kind.name == _ALONE and event.lineage[0] in ("EOFError", "SystemExit"):
            failure = replace(failure, remedy=MAIN_REMEDY, staff_detail=NEEDS_A_USER)
        return with_call(self.task, replace(failure, printed=printed), event)

    def _failed_assertion(self, event: Event, printed: str) -> Failure:
        raises = _NOT_RAISED.fullmatch(event.text)
        if not raises:
            return failed_assertion(self.task, event, printed)
        wanted = (raises[1] or raises[2]).rpartition(".")[2]
        event = replace(event, text=f"Your code should raise {wanted} here.")
        own = f"Your code should raise {self._known_type([wanted])} here."
        return worded(failed_assertion(self.task, event, printed), own)

    def _known_type(self, lineage: Sequence[str]) -> str:
        """Name an exception only by a name that the student has already: Python's, or their own."""
        code = "\n".join(each.text for each in self.task.work.sources if not self.task.by_student)
        own = set(re.findall(r"\bclass +(\w+)", code))
        known = (n for n in lineage if n in own or isinstance(getattr(builtins, n, None), type))
        return next(known, "an exception")

    def _in_test(self, event: Event, failure: Failure, known_type: str) -> Failure:
        """Blame the work for a test that tripped.

        The test works on the reference, so it tripped over something of the student's.
        """
        lacking = _LACKING.search(event.text) or re.fullmatch(r"name '(\w+)' is not.*", event.text)
        name = next(filter(None, lacking.groups())) if lacking else ""
        solution = _staffs_program(self.task.lab, self.task.settings)
        if "NoneType" not in event.text and name in staff_code.names_bound(solution):
            own = {each.name: each.text.encode(errors="replace") for each in self.task.work.sources}
            guess = nearest(name, staff_code.names_bound(own) - {name}, 0.8)
            remedy = f"Define `{name}` as the handout shows."
            if guess:
                remedy = f"It has `{guess}`. Is that meant to be `{name}`?"
            message = f"The tests use `{name}`, which your code does not have."
            return worded(Failure("build", message, remedy=remedy))
        said = f"{event.lineage[0]}: {clip(event.text, 400)}".rstrip(": ")
        remedy = failure.remedy if "NoneType" in said or "positional" in said else ""
        return met_in_test(replace(failure, remedy=remedy), said, known_type)


class PythonSuites(Suites):
    runners = {  # noqa: RUF012
        name: PythonRunner(name)
        for name in ("pytest", "unittest", "doctest", "asserts", "ok", "otter", "nbgrader")
    }
    tests_any_language = ("pytest", "unittest")

    def tools(self, lab: Lab, runner: Runner) -> Tools:
        linked = toolchain.linked_packages(_packages_of(lab), runner)
        home = _python_home(runner, lab)
        readable = (*runtime(), *linked.readable, str(home), os.path.realpath(sys.executable))
        env = {"PYTHONHOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
        path = [str(home / "bin")]
        if linked.folder:
            path.append(os.path.join(linked.folder, toolchain.PROGRAMS))
        return Tools(readable, tuple(path), env | {"PYTHONUNBUFFERED": "1"})

    def concealed(self, name: str, content: bytes) -> bytes:
        return _stand_in(name, content, False) if name.endswith(".py") else content

    def try_alone(self, lab: Lab, work: Work, runner: Runner, *, loads: bool) -> SuiteRun:
        task = SuiteTask(lab, Suite.model_construct(runner=_ALONE, public=True), work, {}, {})
        written = lab.languages["python"].files
        loaded = [each.name for each in work.sources if loads and each.name in written]
        run = _Run(task, runner, PythonRunner(_ALONE), loaded).supervise()
        for failure in run.broken.values():
            if failure.kind == "build":
                raise Fault(failure)
        return run

    def only_tests(self, name: str, text: str, dropped: Sequence[TestReport]) -> str | None:
        return staff_code.without_tests(text, {each.line for each in dropped})


SUITES = PythonSuites()


def _packages_of(lab: Lab) -> tuple[str, ...]:
    """List the packages that a suite may import.

    Tests in Python may be for a lab in another language, which then lists their packages.
    """
    return tuple(name for each in lab.languages.values() for name in each.packages)


def _has_notebooks(lab: Lab) -> bool:
    return any(n.endswith(notebook.ENDING) for each in lab.languages.values() for n in each.files)


def _staffs_program(lab: Lab, settings: Suite) -> Files:
    """Give the staff's version of the student's files. A public run holds only the stub."""
    files = lab.template if settings.public else lab.reference
    written = lab.languages["python"].files if "python" in lab.languages else ()
    return {name: files.get(name, b"") for name in written}


@functools.lru_cache(maxsize=1024)
def _stand_in(name: str, content: bytes, is_test: bool) -> bytes:
    try:
        return stand_in(name, decode(content))
    except (SyntaxError, ValueError) as error:
        if is_test:
            raise KitError(f"{name} can't be read as Python: {error}. Mend the test.") from None
        return b"raise SyntaxError('this file of the course is no Python 3')\n"


@functools.cache
def _plugins(names: tuple[str, ...], runner: str) -> list[str]:
    installed = toolchain.installed_packages(names).values() if runner == "pytest" else ()
    points = [point for each in installed for point in each.entry_points]
    return [f"-p{point.module}" for point in points if point.group == "pytest11"]


def _installed_imports(lab: Lab, folder: str) -> list[str]:
    """List the libraries that the staff's files import. Importing them once spares every job."""
    if lab.fingerprint not in _imports:
        files = {**lab.template, **lab.reference}
        texts = (decode(data) for name, data in files.items() if name.endswith((".py", ".ipynb")))
        found = {name for text in texts for name in _IMPORT.findall(_code_of(text))}
        own = {step.partition(".")[0] for name in files for step in name.split("/")}
        _imports[lab.fingerprint] = sorted(n for n in found if n.partition(".")[0] not in own)
    return [
        name
        for name in _imports[lab.fingerprint]
        if (top := name.partition(".")[0]) in _USUAL_IMPORTS
        or (top and folder and top != "pytest" and os.path.exists(os.path.join(folder, top)))
    ]


_imports: dict[str, list[str]] = {}


def _code_of(text: str) -> str:
    try:
        return notebook.as_script(text)
    except ValueError:
        return ""


def _python_home(runner: Runner, lab: Lab) -> Path:
    """Make a Python for tests to start. Jobs can't list the real one's library, so it is linked.

    The lab's packages are installed in it, since a course's command may set PYTHONPATH for itself.
    """
    packages = toolchain.linked_packages(_packages_of(lab), runner).folder
    key = ("python home", packages)
    if key not in runner.cache:
        home = runner.new_folder()
        library = Path(sysconfig.get_path("stdlib", vars={"installed_base": sys.base_prefix}))
        for folder in {"lib", sys.platlibdir}:
            (home / folder / library.name).mkdir(parents=True)
            for entry in library.iterdir():
                if not entry.name.endswith("-packages") and entry.name != "sitecustomize.py":
                    (home / folder / library.name / entry.name).symlink_to(entry)
            adding = f"import sys\nsys.path.append({packages!r})\n" if packages else ""
            (home / folder / library.name / "sitecustomize.py").write_text(adding, "utf-8")
        (home / "bin").mkdir()
        for name in ("python", "python3"):
            (home / "bin" / name).symlink_to(os.path.realpath(sys.executable))
        runner.cache[key] = home
    found: Path = runner.cache[key]
    return found
