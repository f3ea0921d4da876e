"""This finds the runner that a suite names, among its language's and those for any language."""

from __future__ import annotations

from grader.core.errors import KitError
from grader.kit.lab import Lab
from grader.kit.load import suggest
from grader.languages import HOST_LANGUAGE, language
from grader.languages.suites.base import SuiteRunner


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
