"""This keeps a pytest session open: tests are collected once, and run for every submission."""

from __future__ import annotations

import contextlib
import errno
import functools
import inspect
import io
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from pydantic import ValidationError

from grader.core.disk import write_tree
from grader.core.errors import GraderError, KitError
from grader.core.model import BUILD_CHECK, Check, Failure
from grader.engine.api.driver import Driver
from grader.engine.api.failures import bounded, explain, place_in_kit, unusable, with_expectation
from grader.engine.api.fixtures import FIXTURE_NAMES, FixturePlugin
from grader.engine.api.options import MARKER, Options
from grader.engine.api.values import FromStudent, text_remedy
from grader.engine.cases.reading import NOT_TESTS, natural_order
from grader.engine.cases.running import CaseItem, CasePlugin
from grader.kit.lab import Lab
from grader.kit.load import suggest
from grader.kit.schema import BUILD_CRITERION
from grader.kit.scoring import STRUCTURE_PREFIX
from grader.languages import all_languages
from grader.languages.base import Fault
from grader.languages.notation import in_language
from grader.sandbox.job import Meter, Runner

_UNUSED_PLUGINS = (
    "cacheprovider doctest faulthandler junitxml logging pastebin setuponly setupplan "
    "stepwise terminal threadexception unraisableexception warnings"
).split()
_TRACE_IT = (
    "Run your code on this case, and find the first step at which it does not do as it should."
)


class Session:
    """It works on a private copy of the lab, so nothing else on the disk can sway a mark."""

    def __init__(self, lab: Lab, runner: Runner) -> None:
        self.root = runner.new_folder()
        self.root.chmod(0o700)
        template = self.root / "student_template" / lab.folder
        self.fixtures = FixturePlugin(lab, runner, self.root, template)
        self._modules: dict[str, ModuleType] = {}
        self._problems: list[str] = []
        self._verdicts = VerdictPlugin(self.fixtures, self.root)
        files = {f"reference/{name}": data for name, data in lab.shared.items()}
        files |= {f"reference/{lab.folder}/{name}": data for name, data in lab.reference.items()}
        files |= {f"student_template/{lab.folder}/{n}": data for n, data in lab.template.items()}
        # A suite's conftest.py is for its own runner, in the sandbox.
        for home in ("reference", "student_template"):
            for path in (each for each in lab.suite_paths if each.endswith("conftest.py")):
                files.pop(f"{home}/{lab.folder}/{path}", None)
        write_tree(self.root, files | {"pytest.ini": b"[pytest]\n"})
        hidden = self.root / "reference" / lab.folder
        template.mkdir(parents=True, exist_ok=True)  # given no folder, pytest takes the current one
        cases = CasePlugin(self.fixtures, hidden, template)
        with self.active():
            items = self._collect([f for f in (template, hidden) if f.is_dir()], cases)
        self.tests = describe(items, lab, self.root, template)

    def close(self) -> None:
        self.fixtures.close()
        self.fixtures.runner.remove(self.root)

    def collected_again(self) -> Session:
        """Give a new session, for a system with no fork."""
        fresh = Session(self.fixtures.lab, self.fixtures.runner)
        fresh.fixtures.programs = self.fixtures.programs
        self.fixtures.runner.remove(self.root)
        return fresh

    def build_reference(self) -> None:
        """Build the reference before a fork, if a test will ask for it, so that it is compiled only
        once.
        """
        language_id = self.fixtures.reference_language()
        if language_id and any(test.needs_reference for test in self.tests):
            self.fixtures.reference_program(language_id)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Make this the session in use.

        Two labs may each have a `helpers.py`, so a lab's modules are in place only now.
        """
        self.fixtures.enter()
        sys.modules.update(self._modules)
        known = len(sys.modules)
        try:
            with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        finally:
            if len(sys.modules) != known:
                self._modules = {n: m for n, m in list(sys.modules.items()) if self._owns(m)}
            for name in self._modules:
                sys.modules.pop(name, None)
            self.fixtures.leave()

    def run(
        self, test: Test, following: Test | None, student: Driver, meter: Meter
    ) -> Failure | None:
        """Run a test as pytest does. The `following` one must be run or skipped next."""
        self._verdicts.begin(test, student, meter)
        self._through_pytest(test, following)
        if self._verdicts.our_error:
            raise self._verdicts.our_error
        failure = self._verdicts.failure
        if failure is None:
            return None
        place, _, detail = failure.staff_detail.partition("\n")
        if failure.kind == "kit":
            failure, detail = unusable(failure, student), failure.message
        if failure.is_text and not failure.remedy and "pattern" not in failure.message:
            remedy = text_remedy(failure.expected or "", failure.actual or "")
            failure = replace(failure, remedy=remedy)
        if failure.kind == "wrong" and not failure.remedy and not test.check.hint:
            failure = replace(failure, remedy=_TRACE_IT)
        failure = in_language(failure, student.language, student.lab.signatures)
        return bounded(replace(failure, staff_detail=f"{place or test.place}\n{detail}".rstrip()))

    def shares_student(self, test: Test) -> bool:
        """Say of a test that has run whether a fixture may have consulted the student for it."""
        return not self._verdicts.lasting_fixtures.isdisjoint(
            getattr(test.item, "fixturenames", ())
        )

    def skip(self, test: Test, following: Test | None) -> None:
        self._verdicts.skip("not run")
        self._through_pytest(test, following)

    def _through_pytest(self, test: Test, following: Test | None) -> None:
        item = test.item
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following and following.item)
        except pytest.exit.Exception:
            raise KitError(f"{test.place}: a test must not call `pytest.exit`.") from None

    def _owns(self, module: object) -> bool:
        attributes = getattr(module, "__dict__", {})
        places = [
            attributes.get("__file__"),
            *list(getattr(attributes.get("__path__"), "_path", ())),
        ]
        if isinstance(attributes.get("__path__"), list):
            places += attributes["__path__"]
        return any(isinstance(place, str) and place.startswith(str(self.root)) for place in places)

    def _collect(self, folders: list[Path], cases: CasePlugin) -> list[pytest.Item]:
        args = [f"--rootdir={self.root}", "-c", str(self.root / "pytest.ini"), "--assert=plain"]
        args += ["--import-mode=importlib", "--capture=no", *(f"-pno:{p}" for p in _UNUSED_PLUGINS)]
        ignored = not_tests(self.fixtures.lab)
        args += [f"--ignore={folder / name}" for folder in folders for name in ignored]
        try:
            with _no_outside_settings():
                config = pytest.Config.fromdictargs({}, [*args, *map(str, folders)])
        except Exception as error:
            raise KitError(self._describe(error)) from None
        # Options of the terminal plugin, which others read.
        vars(config.option).update(verbose=0, tbstyle="value", fulltrace=False, showlocals=False)
        config.addinivalue_line("markers", f"{MARKER}: see the manual")
        config.pluginmanager.register(self.fixtures)
        config.pluginmanager.register(cases)
        config.pluginmanager.register(self._verdicts)
        config.pluginmanager.register(self)
        session = pytest.Session.from_config(config)
        config.hook.pytest_configure.call_historic(kwargs={"config": config})
        config.hook.pytest_sessionstart(session=session)
        session.perform_collect()
        if self._problems:
            raise KitError("\n".join(self._problems))
        for item in session.items:  # pytest's own account of a failure is slow, and never shown
            vars(item).update(repr_failure=_no_account, _repr_failure_py=_no_account)
        # Nine times a test, pytest works out which conftest.py files apply. That can't change now.
        vars(session).update(gethookproxy=functools.cache(session.gethookproxy))
        return list(session.items)

    def _describe(self, error: BaseException) -> str:
        """Describe an error in one line, with the place in the kit."""
        while (cause := getattr(error, "cause", None) or error.__cause__) is not None:
            error = cause
        place, text = place_in_kit(error, self.root), str(error)
        if isinstance(error, SyntaxError) and error.filename:
            place, text = f"{error.filename}:{error.lineno}", error.msg
        place = re.sub(r"(:\d+): .*", r"\1", place)
        described = f"{place}: {type(error).__name__}: {text}".removeprefix(": ")
        return described.replace(f"{self.root}{os.sep}", "") + ". Mend the test; nobody was graded."

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            self._problems.append(
                str(error) if isinstance(error, KitError) else self._describe(error)
            )


def _no_account(*_: object, **__: object) -> str:
    return ""


@contextlib.contextmanager
def _no_outside_settings() -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PYTEST_")}
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    try:
        yield
    finally:
        del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        os.environ.update(saved)


@dataclass(frozen=True)
class Test:
    check: Check
    item: pytest.Item
    languages: tuple[str, ...]
    sanitize: bool
    place: str

    def applies_to(self, language: str) -> bool:
        return not self.languages or language in self.languages

    @property
    def needs_reference(self) -> bool:
        if isinstance(self.item, CaseItem):
            return self.item.has_blanks
        return "reference" in getattr(self.item, "fixturenames", ())


def not_tests(lab: Lab) -> list[str]:
    """List the files that are no tests.

    Programs are never imported as tests, even under a name such as speed_test.py.
    """
    programs = (name for each in lab.languages.values() for name in each.files)
    return [*NOT_TESTS, *programs, *lab.suite_paths]


def build_check(lab: Lab) -> Check:
    criterion = lab.settings.criteria.get(BUILD_CRITERION)
    title = "The code loads and has what the lab asks for" if lab.signatures else "The code builds"
    return Check(
        BUILD_CHECK, title, lab.first_part, BUILD_CRITERION if criterion else "", public=True
    )


def structure_checks(lab: Lab, language: str) -> Iterator[Check]:
    for name, rule in lab.settings.structure.items():
        if not rule.languages or language in rule.languages:
            yield Check(
                f"{STRUCTURE_PREFIX}{name}",
                rule.title,
                rule.part or lab.first_part,
                rule.criterion or lab.default_criterion,
                rule.weight,
                rule.hint,
                reveal="example",  # the rule is in the students' own rubric
                reaches=bool(rule.type or rule.function),
            )


def describe(
    items: Sequence[pytest.Item], lab: Lab, root: Path, template: Path, whole: bool = True
) -> list[Test]:
    """Describe each item as a test, after those that it depends on. Raises all mistakes at once.

    Unless the items are the `whole` lab's, one may depend on a test that is not among them.
    """
    mistakes: list[str] = []
    tests: list[Test] = []
    items = _inputs_by_number([item for item in items if not _is_left_out(item)])
    names = Counter(item.name for item in items)
    family_sizes = Counter(_family(item) for item in items)
    numbers: Counter[str] = Counter()
    for item in items:
        place = f"{item.path.relative_to(root).as_posix()}:{(item.location[1] or 0) + 1}"
        options = _options(item, lab, place, mistakes)
        public = item.path.is_relative_to(template)
        numbers[_family(item)] += 1
        title = _title(item, options, numbers[_family(item)], family_sizes[_family(item)])
        check_id = item.name
        if names[item.name] > 1 and (public or any(t.check.id == check_id for t in tests)):
            check_id = item.nodeid.partition("/")[2].partition("/")[2] or item.nodeid
            check_id = f"public/{check_id}" if public else check_id
        criterion = options.criterion or lab.default_criterion
        check = Check(
            check_id,
            title,
            options.part or lab.first_part,
            criterion,
            options.weight,
            options.hint,
            public,
            options.after,
            options.reveal,
        )
        sanitize = criterion == "bugs" if options.sanitize is None else options.sanitize
        tests.append(Test(check, item, options.languages, sanitize, place))
    unknown = mistakes if whole else []
    ordered = _in_order([_with_dependencies(test, tests, lab, unknown) for test in tests], mistakes)
    if mistakes:
        raise KitError("\n".join(dict.fromkeys(mistakes)))
    return ordered


def _is_left_out(item: pytest.Item) -> bool:
    """Say whether a test is skipped by a decorator, and so for every student alike."""
    owners = (getattr(item, "cls", None), getattr(item, "obj", None))
    if any(getattr(owner, "__unittest_skip__", False) for owner in owners):
        return True
    skipping = item.config.pluginmanager.get_plugin("skipping")
    assert skipping is not None
    try:
        skipping.pytest_runtest_setup(item)
    except pytest.skip.Exception:
        return True
    except (pytest.fail.Exception, TypeError):
        pass  # a faulty condition, or `xfail(run=False)`, which running the test reports
    return False


def _inputs_by_number(items: list[pytest.Item]) -> list[pytest.Item]:
    """Sort cases by their numbers. pytest takes 10.in before 2.in."""
    runs = groupby(items, lambda item: isinstance(item, CaseItem) and item.path.parent)
    return [
        item
        for folder, run in runs
        for item in (sorted(run, key=lambda item: natural_order(item.path.name)) if folder else run)
    ]


def _family(item: pytest.Item) -> str:
    return item.nodeid.partition("[")[0]


def _options(item: pytest.Item, lab: Lab, place: str, mistakes: list[str]) -> Options:
    given: dict[str, Any] = {}
    for marker in reversed(list(item.iter_markers(MARKER))):
        given |= dict(zip(["title"], marker.args, strict=False)) | dict(marker.kwargs)
    try:
        options = Options(**given)
    except ValidationError as invalid:
        for error in invalid.errors():
            key = str(error["loc"][0])
            cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if error["type"] == "extra_forbidden":
                cause = f"is not an option of a check. {suggest(key, list(Options.model_fields))}"
            mistakes.append(f"{place}: `{key}` {cause}")
        return Options()
    automatic = [name for name, each in lab.settings.criteria.items() if not each.by_hand]
    named = [("part", options.part, list(lab.settings.parts))]
    named += [("criterion", options.criterion, automatic)]
    named += [("language", each, list(all_languages())) for each in options.languages]
    for noun, name, valid in named:
        if name and name not in valid:
            mistakes.append(f"{place}: the lab has no {noun} `{name}`. {suggest(name, valid)}")
    return options


def _title(item: pytest.Item, options: Options, number: int, of: int) -> str:
    """Give a check's title.

    Parameters may be hidden inputs, so they appear only where the title asks for them.
    """
    if isinstance(item, CaseItem):
        return options.title
    function = getattr(item, "function", None)
    summary = (
        " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split()) if function else ""
    )
    name = item.name.partition("[")[0].removeprefix("test").strip("_").replace("_", " ")
    title = plain = options.title or summary.rstrip(".") or name.capitalize() or item.name
    callspec = getattr(item, "callspec", None)
    for key, value in callspec.params.items() if callspec else ():
        title = title.replace(f"{{{key}}}", str(value)) if f"{{{key}}}" in title else title
    own_title = callspec and any(
        m.name == MARKER and (m.args or "title" in m.kwargs) for m in callspec.marks
    )
    return title if of == 1 or title != plain or own_title else f"{title} ({number} of {of})"


def _with_dependencies(test: Test, tests: Sequence[Test], lab: Lab, mistakes: list[str]) -> Test:
    """Fill in what each test depends on.

    `after` names test functions; a parametrized one stands for all of its checks.
    """
    after: list[str] = []
    for name in test.check.after:
        found = [t for t in tests if name in (t.item.name, t.item.name.partition("[")[0])]
        found = [t for t in found if t.item.path == test.item.path] or found
        if name.removeprefix(STRUCTURE_PREFIX) in lab.settings.structure:
            after.append(STRUCTURE_PREFIX + name.removeprefix(STRUCTURE_PREFIX))
        elif not found and name != BUILD_CHECK:
            valid = sorted({t.item.name.partition("[")[0] for t in tests})
            mistakes.append(f"{test.place}: there is no test `{name}`. {suggest(name, valid)}")
        after += [each.check.id for each in found]
    return replace(test, check=replace(test.check, after=tuple(after)))


def _in_order(tests: Sequence[Test], mistakes: list[str]) -> list[Test]:
    ids = {test.check.id for test in tests}
    ordered: dict[str, Test] = {}
    waiting = list(tests)
    while waiting:
        before, stuck = len(ordered), []
        for test in waiting:
            if all(name in ordered or name not in ids for name in test.check.after):
                ordered[test.check.id] = test
            else:
                stuck.append(test)
        waiting = stuck
        if len(ordered) == before:
            mistakes.append(f"{waiting[0].place}: `after` goes round in a circle. Take one out.")
            break
    return list(ordered.values())


_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)


class VerdictPlugin:
    """A check passes only if pytest reported that its call passed, and nothing went wrong."""

    def __init__(self, fixtures: FixturePlugin, root: Path) -> None:
        self._fixtures, self._root = fixtures, root
        self._student: Driver | None = None
        self._skip_reason = ""
        self._called = False
        self.lasting_fixtures: set[str] = set()  # which take the student, and outlive a test
        self.raised: Failure | None = None  # in the latest phase
        self._expected_to_fail = False
        self._failure: Failure | None = None
        self.our_error: BaseException | None = None  # which says nothing about the student

    @property
    def failure(self) -> Failure | None:
        unreported = Failure("kit", "pytest never reported on this test.")
        return self._failure or (None if self._called else unreported)

    def begin(self, test: Test, student: Driver, meter: Meter) -> None:
        self._student, self._skip_reason, self._called = student, "", False
        self._failure = self.our_error = None
        self._fixtures.begin_check(student, test.item.name, meter, test.sanitize)

    def skip(self, reason: str) -> None:
        """Pass over a test.

        pytest tears a fixture down after its last test, so it must hear of every one.
        """
        self._skip_reason = reason

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> None:
        if "student" in fixturedef.argnames and fixturedef.scope != "function":
            self.lasting_fixtures.add(fixturedef.argname)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        if self._skip_reason:
            pytest.skip(self._skip_reason)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        yield
        if self._student and self._student.fault:
            raise Fault(self._student.fault)  # even if the test caught it

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        """Take note of a test's report.

        After the unittest plugin has put its exception in place, and before pytest's report asks
        the student's objects for their `repr`.
        """
        self.raised, student = None, self._student
        if call.excinfo is None or student is None or self._skip_reason:
            return
        error = call.excinfo.value
        if isinstance(error, GraderError) or _is_the_machines(error):
            self.our_error = self.our_error or error
        failure = with_expectation(student.fault or explain(_in_words(error), student))
        detail = f"{place_in_kit(error, self._root)}\n{failure.staff_detail}".rstrip()
        self.raised = replace(failure, staff_detail=detail)
        # `pytest.xfail()` in mid-test is a skip, and the student may have caused it.
        declared = getattr(getattr(item, "obj", None), "__unittest_expecting_failure__", False)
        gave_up = isinstance(error, pytest.xfail.Exception) and not declared
        self._expected_to_fail = not (gave_up or student.fault or isinstance(error, Fault))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        xfailed = report.skipped and hasattr(report, "wasxfail") and self._expected_to_fail
        is_subtest = type(report) is not pytest.TestReport
        if report.passed or xfailed or (report.skipped and is_subtest):
            self._called |= xfailed or (report.when == "call" and not is_subtest)
        elif self._failure is None:
            unexpected = Failure("wrong", "Your code did not do what this check expects.")
            self._failure = self.raised or unexpected


def _in_words(error: BaseException) -> BaseException:
    """Put pytest's own error into words.

    pytest leaves it to its terminal to say that a test's parameter is no fixture.
    """
    if not isinstance(error, pytest.FixtureLookupError):
        return error
    name = str(error.argname)
    return LookupError(f"there is no fixture `{name}`. {suggest(name, FIXTURE_NAMES)}")


def _is_the_machines(error: BaseException) -> bool:
    """Say whether an error is a full disk or a lack of memory in the grader."""
    shortage = isinstance(error, OSError) and error.errno in _SHORTAGES
    return (shortage or isinstance(error, MemoryError)) and not isinstance(error, FromStudent)
