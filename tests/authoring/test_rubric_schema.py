import json

import jsonschema
import pytest
import support

from grader.authoring.handout import students_rubric
from grader.authoring.rubric_schema import SCHEMA_PATH, schema_text
from grader.core.errors import KitError
from grader.kit.load import YamlFile, open_kit, parse_rubric

VALIDATOR = jsonschema.Draft7Validator(json.loads(schema_text()))
LAB = "labs:\n  a:\n    languages: {python: a.py}\n    points: 10\n"


def test_the_published_schema_is_current():
    VALIDATOR.check_schema(VALIDATOR.schema)
    published = (support.ROOT / SCHEMA_PATH).read_text(encoding="utf-8")
    remedy = f"python -m grader.authoring.rubric_schema > {SCHEMA_PATH}"
    assert json.loads(published) == VALIDATOR.schema, remedy


def test_the_bundled_rubric_and_its_public_copies_fit():
    kit = open_kit(support.RUBRIC)
    copies = [students_rubric(kit.lab(each)) for each in kit.rubric.labs]
    for content in (support.RUBRIC.read_bytes(), *copies):
        VALIDATOR.validate(YamlFile("rubric.yaml", content).data)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        (LAB + "    functions: f\n    support: data.txt\n    title: 101\n", True),
        (LAB + "    structure: {r: {title: R, forbid_constructs: 'loop, goto'}}\n", True),
        (LAB + "    deadline: {due: 2027-02-05, timezone: UTC, penalty_per_day: 10%}\n", True),
        (LAB + "style: {comments: off, guide: {goto: no, ignore: 'E731,W391'}}\n", True),
        (LAB + "style: {guide: {codes: {E501: off}}, allow_noqa: yes}\n", True),
        (LAB + "split: {style: 0}\nreveal: Hint\nlimits:\ncriteria: {works: }\n", True),
        (LAB.replace("python: a.py", "C: {file: a.c, flags: -O2 -lm}"), True),
        (LAB + "    pionts: 1\n", False),
        (LAB + "    parts: {one: {points: 1}}\n", False),
        (LAB.replace("    points: 10\n", ""), False),
        (LAB.replace("python", "rust"), False),
        (LAB.replace("10", "-1"), False),
        (LAB.replace("  a:", "  a b:"), False),
        (LAB + "reveal: all\n", False),
        (LAB + "limits: {memory_mb: lots}\n", False),
        (LAB + "style: {guide: {goto: 5}}\n", False),
    ],
)
def test_the_schema_agrees_with_the_loader(text, is_valid):
    try:
        loads = bool(parse_rubric("rubric.yaml", text.encode()))
    except KitError:
        loads = False
    assert loads == VALIDATOR.is_valid(YamlFile("rubric.yaml", text.encode()).data) == is_valid
