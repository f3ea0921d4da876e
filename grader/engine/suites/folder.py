"""This says which files each of a lab's suites has, and whose copies count."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import replace

from grader.core.errors import KitError
from grader.core.model import Files
from grader.engine.cases.reading import NOT_TESTS, is_case_file
from grader.kit.lab import Lab
from grader.kit.schema import lies_in
from grader.languages import language_of
from grader.languages.base import Work
from grader.languages.suites.base import files_of_suite

_ON_GRADESCOPE = re.compile(rb"(?<![\w.])/autograder/(?:submission|source|results)\b")
_OWN_TEST = re.compile(r"(?i)(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$|\.in$")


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
    """Point the paths of Gradescope's folders at the job's own."""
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
