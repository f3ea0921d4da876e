"""Which runner and which files each of a lab's suites has, and whose copies count."""

from __future__ import annotations

import posixpath
import re

from grader.core.errors import KitError
from grader.core.model import Files
from grader.kit.lab import Lab
from grader.kit.suite_schema import lies_in
from grader.kit.yaml_file import suggest
from grader.languages import language, language_of
from grader.languages.suites.base import SuiteRunner, files_of_suite

_ON_GRADESCOPE = re.compile(rb"(?<![\w.])/autograder/(?:submission|source|results)\b")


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

    runners = {
        **language(language_of_suite(lab, name)).suite_support.runners,
        **{form: CommandRunner(form) for form in ("tap", "junit-xml")},
    }
    wanted = lab.settings.suites[name].runner
    if wanted not in runners:
        raise KitError(
            f"rubric.yaml: the suite `{name}` can't have the runner `{wanted}`. "
            f"{suggest(wanted, list(runners))}"
        )
    return runners[wanted]


def staff_files(lab: Lab, name: str, paths: tuple[str, ...]) -> Files:
    settings = lab.settings.suites[name]
    for path in paths:
        if not files_of_suite(lab, settings, [path]):
            home = "student_template" if settings.public else "reference"
            raise KitError(
                f"rubric.yaml: the suite `{name}` names `{path}`, but {home}/{lab.folder}/ has no "
                f"such file. Add it{'' if settings.public else ', or set `public: true`'}."
            )
    # Gradescope's folders are all the job's own here.
    return {
        file: _ON_GRADESCOPE.sub(b".", data) if language_of(file) else data
        for file, data in files_of_suite(lab, settings, paths).items()
    }


def seen_from_tests(tests: Files, files: Files) -> Files:
    """With data also under the names that it has for tests that are run in their own folder."""
    near = {}
    for test, code in tests.items():
        folder = f"{posixpath.dirname(test)}/"
        for name in (each for each in files if each.startswith(folder) and not language_of(each)):
            short = name.removeprefix(folder)
            if re.search(rb"[\"'](?:\./)?%s[\"'/]" % re.escape(short.split("/")[0].encode()), code):
                near[short] = files[name]
    return {**near, **files}


def without_staff_files(lab: Lab, files: Files) -> tuple[Files, list[str]]:
    """The work without copies of the suites' files and settings, and the names of changed ones."""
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
    originals = set(lab.template.values())
    kept = {path: data for path, data in files.items() if path not in ignored}
    return kept, [path for path in ignored if files[path] not in originals]


def _is_found_by_name(name: str) -> bool:
    """A header or a class is taken from whichever folder has one."""
    found = language_of(name, headers=True)
    return bool(found and (found.file_names_class or name.endswith(found.header_endings)))
