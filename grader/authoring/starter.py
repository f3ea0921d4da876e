"""This is the small working lab that `grader new` makes, for its author to turn into their own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from grader.authoring.new import Draft, language_settings, main_file, title_of
from grader.authoring.solutions import WRONG, stub_of, without_marks
from grader.core.errors import UsageError
from grader.kit.lab import Lab
from grader.kit.schema import BUILD_CRITERION
from grader.languages import language

_TASKS = {
    "function": "Write the function `fare(age)`, which returns what a passenger pays on the bus.",
    "program": "Write a program that reads a passenger's age and prints what they pay on the bus.",
}
_README = """\
# {title}

{task}
Children under 12 pay 5, and everyone else pays 9.

Fill in {files}, and run `grader check` to try your work.
"""


def starter_settings(lab_id: str, languages: Sequence[str], kind: str) -> dict[str, Any]:
    for each in map(language, languages):
        if each.self_test is None:
            raise UsageError(f"{each.title} is graded by suites only. Use `--from DIR`.")
    files = {each: language_settings(each, main_file(lab_id, each)) for each in languages}
    functions = {"functions": ["fare(age: int) -> int"]} if kind == "function" else {}
    return {"title": title_of(lab_id), "points": 10, "languages": files, **functions}


def starter_draft(lab: Lab, kind: str) -> Draft:
    """Draft a lab to fit the kit's own criteria and indentation, so that it passes `verify` as it
    is.
    """
    files = " or ".join(f"`{each.file}`" for each in lab.languages.values())
    reference = {"cases.yaml": "".join(_hidden_cases(lab, kind))}
    template = {
        "README.md": _README.format(title=lab.title, task=_TASKS[kind], files=files),
        "cases.yaml": "# Public cases. Run them with `grader check`.\n" + _case(kind, 30, 9),
    }
    for language_id, settings in lab.languages.items():
        text = _solution(lab, kind, language_id)
        reference[settings.file] = text
        template[settings.file] = stub_of(settings.file, text)
        wrong = f"{WRONG}/boundary/off_by_one{language(language_id).endings[0]}"
        reference[wrong] = without_marks(text).replace("< 12", "<= 12")
    return Draft(_encoded(reference), _encoded(template))


def _encoded(texts: dict[str, str]) -> dict[str, bytes]:
    return {name: text.encode() for name, text in texts.items()}


def _solution(lab: Lab, kind: str, language_id: str) -> str:
    described = language(language_id)
    text = described.starter(kind, lab.languages[language_id].file)
    if text is None:
        raise UsageError(f"{described.title} has no starter for a {kind}. Write the lab by hand.")
    level = " " * lab.settings.style.indentation.spaces
    return re.sub(r"(?m)^(?:  )+", lambda found: level * (len(found[0]) // 2), text)


def _hidden_cases(lab: Lab, kind: str) -> Iterator[str]:
    yield "# Hidden cases. What a case expects may be left out; the reference then supplies it.\n"
    yield _case(kind, 11, 5, name="child")
    yield _case(kind, 45, None, name="adult")
    others = [
        name
        for name, each in lab.settings.criteria.items()
        if not each.by_hand and name not in (BUILD_CRITERION, lab.default_criterion)
    ]
    for age, criterion in enumerate(others or [lab.default_criterion], 12):
        hint = "From the age of 12 a passenger pays in full."
        yield _case(kind, age, 9, name="boundary", criterion=criterion, hint=hint)


def _case(kind: str, age: int, fare: int | None, name: str = "", **options: str) -> str:
    if kind == "function":
        keys = {"name": name, "call": f"fare({age})", "returns": fare, **options}
    else:
        keys = {"name": name, "input": age, "output": fare, **options}
    return "- " + "  ".join(f"{key}: {value}\n" for key, value in keys.items() if value)
