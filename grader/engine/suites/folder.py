"""This says which runner and which files each of a lab's suites has, and whose copies count."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import replace

from grader.core.errors import KitError
from grader.core.model import Files
from grader.engine.cases.reading import NOT_TESTS, is_case_file
from grader.kit.lab import Lab
from grader.kit.suite_schema import lies_in
from grader.kit.yaml_file import suggest
from grader.languages import HOST_LANGUAGE, language, language_of
from grader.languages.base import Work
from grader.languages.suites.base import SuiteRunner, files_of_suite

_ON_GRADESCOPE = re.compile(rb"(?<![\w.])/autograder/(?:submission|source|results)\b")
_OWN_TEST = re.compile(r"(?i)(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$|\.in$")


def language_of_suite(lab: Lab, name: str) -> str:
    named = lab.settings.suites[name].language
    if (named and named not in lab.languages) or (not named and len(lab.languages) > 1):
        raise KitError(
            f"rubric.yaml: give the suite `{name}` a `language`, one of: "
            f"{', '.join(lab.languages)}."
        )
    return named or next(iter(lab.languages))


def runner_of(lab: Lab, name: str) -> SuiteRunner:
    from grader.languages.suites.command import CommandRunner
    from grader.languages.suites.steps import StepsRunner

    wanted = lab.settings.suites[name].runner
    runners: dict[str, SuiteRunner] = {form: CommandRunner(form) for form in ("tap", "junit-xml")}
    runners |= {
        "steps": StepsRunner(),
        **language(language_of_suite(lab, name)).suite_support.runners,
    }
    if wanted not in runners:
        host = language(HOST_LANGUAGE).suite_support
        runners |= {each: host.runners[each] for each in host.tests_any_language}
    if wanted not in runners:
        raise KitError(
            f"rubric.yaml: the suite `{name}` can't have the runner `{wanted}`. "
            f"{suggest(wanted, list(runners))}"
        )
    return runners[wanted]


def listed_files(lab: Lab, name: str, paths: tuple[str, ...]) -> Files:
    settings = lab.settings.suites[name]
    for path in paths:
        if not files_of_suite(lab, settings, [path]):
            home = "student_template" if settings.public else "reference"
            raise KitError(
                f"rubric.yaml: the suite `{name}` names `{path}`, but {home}/{lab.folder}/ has no "
                f"such file. Add it{'' if settings.public else ', or set `public: true`'}."
            )
    return with_local_paths(files_of_suite(lab, settings, paths))


def with_local_paths(files: Files) -> Files:
    """Gradescope's folders are all the job's own here."""
    return {
        name: _ON_GRADESCOPE.sub(b".", data) if language_of(name) or name.endswith(".sh") else data
        for name, data in files.items()
    }


def own_test_files(lab: Lab) -> list[str]:
    """List the files that would be read as tests or cases for this grader, and not for a suite."""
    programs = {name for each in lab.languages.values() for name in each.files}
    return [
        name
        for name in {**lab.template, **lab.reference}
        if (_OWN_TEST.search(name) or is_case_file(name) or name.partition("/")[0] in NOT_TESTS)
        and name not in programs
        and not lies_in(name, lab.suite_paths)
    ]


def rest_of_folder(lab: Lab, name: str, solution: Collection[str]) -> Files:
    """Give the course's files that a suite does not list, less the solution and the stub.

    Tests that take `student` must stay out of the work's reach, so beside those a suite gets no
    hidden file that it has not asked for.
    """
    settings, files = lab.settings.suites[name], dict(lab.template)
    own = [each for each in own_test_files(lab) if each.partition("/")[0] not in NOT_TESTS]
    if not settings.public and lab.reference.keys().isdisjoint(own):
        suites = lab.settings.suites.values()
        apart = [*NOT_TESTS, *(p for s in suites for p in (*s.subject, *filter(None, [s.bugs])))]
        files |= {n: data for n, data in lab.reference.items() if not lies_in(n, apart)}
    written = {*solution, *own, *(n for each in lab.languages.values() for n in each.files)}
    return with_local_paths({n: data for n, data in files.items() if n not in written})


def beside_tests(tests: Files, files: Files) -> Files:
    """Give listed data the names too that it has for tests that are run in their own folder."""
    near = {}
    for folder in {f"{posixpath.dirname(test)}/" for test in tests}:
        for name, content in files.items():
            if name.startswith(folder) and not language_of(name, headers=True):
                near[name.removeprefix(folder)] = content
    return near


def laid_under(work: Work, course: Files) -> tuple[Work, Files]:
    """Settle whose file each name is. Code that the work is made of is the student's."""
    own = {each.name for each in work.sources}
    others = {name: data for name, data in course.items() if name not in own}

    def clashes(name: str) -> bool:
        parents = (name[:end] for end, letter in enumerate(name) if letter == "/")
        return name in folders or any(each in others for each in parents)

    folders = {name[:end] for name in others for end, letter in enumerate(name) if letter == "/"}
    data = {name: content for name, content in work.data.items() if not clashes(name)}
    return replace(work, data=data), others


def without_staff_files(lab: Lab, files: Files) -> tuple[Files, list[str]]:
    """Give the work without copies of the course's files, and the names of the changed ones."""
    programs = tuple(f"/{name}" for each in lab.languages.values() for name in each.files)
    staff = {**lab.shared, **lab.template, **lab.reference}
    paths = tuple(f"/{name}" for name in staff if lies_in(name, lab.suite_paths))
    suites = lab.settings.suites.items()
    tests = [
        name for _, each in suites for name in staff if lies_in(name, (*each.tests, *each.subject))
    ]
    headers = [name for name in paths if _is_found_by_name(name)]
    names = {posixpath.basename(name) for name in (*tests, *headers)}
    names -= {"__init__.py", *map(posixpath.basename, programs)}
    runners = [runner_of(lab, name) for name, each in suites if not each.subject]
    ignored = [
        path
        for path in files
        if not f"/{path}".endswith(programs)
        and (
            f"/{path}".endswith(paths)
            or posixpath.basename(path) in names
            or any(each.ignores(path) for each in runners)
        )
    ]
    kept = {path: data for path, data in files.items() if path not in ignored}
    given = {posixpath.basename(name) for name in lab.support}
    replaced = [
        p for p in kept if posixpath.basename(p) in given and not f"/{p}".endswith(programs)
    ]
    originals = {content.translate(None, b" \t\r\n") for content in lab.template.values()}
    changed = [
        p for p in (*ignored, *replaced) if files[p].translate(None, b" \t\r\n") not in originals
    ]
    return kept, changed


def _is_found_by_name(name: str) -> bool:
    """A header or a class is taken from whichever folder has one."""
    found = language_of(name, headers=True)
    return bool(found and (found.file_names_class or name.endswith(found.header_endings)))
