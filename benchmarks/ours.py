"""Our side: the real `grader` command, with the sandbox, style and reports on."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path

from cases import forty
from measure import BenchmarkError, Command
from ruamel.yaml import YAML

CHECKOUT = Path(__file__).resolve().parent.parent
PROGRAM = Path(sys.executable).with_name("grader")
LAB = "thirty-one"
_FOLDER = "thirty_one"
_TESTS = '''import pytest

CASES = {cases!r}


@pytest.mark.check(criterion="works")
@pytest.mark.parametrize("number, hands, winner", CASES)
def test_case(student, number, hands, winner):
  """Case {{number}}"""
  assert student.ThirtyOne().findWinner(hands) == winner
'''


def write_kit(folder: Path, *, whole_lab: bool, for_student: bool = False) -> Path:
    """The bundled ThirtyOne lab, either as it is or with the 40 cases for its only tests."""
    yaml = YAML(typ="safe")
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    rubric = yaml.load(CHECKOUT / "rubric.yaml")
    rubric["labs"] = {LAB: rubric["labs"][LAB]}
    unwanted = shutil.ignore_patterns("__pycache__", *([] if whole_lab else ["test_*", "wrong"]))
    for side in ["student_template"] if for_student else ["student_template", "reference"]:
        shutil.copytree(CHECKOUT / side / _FOLDER, folder / side / _FOLDER, ignore=unwanted)
    if not whole_lab:
        rubric["criteria"] = {"compiles": {"weight": 10}, "works": {"weight": 90}}
        tests = _TESTS.format(cases=[(number, *case) for number, case in enumerate(forty())])
        (folder / "student_template" / _FOLDER / "test_public.py").write_text(tests)
    yaml.dump(rubric, folder / "rubric.yaml")
    return folder


def grade(kit: Path, submissions: Path, out: Path, jobs: int) -> Command:
    return Command([PROGRAM, "grade", submissions, "--out", out, "--jobs", str(jobs)], kit)


def check(kit: Path, work: Path, out: Path, may_pass: bool = True) -> Command:
    """A fault of style alone gives exit code 1 too."""
    return Command([PROGRAM, "check", work, "--out", out], kit, (0, 1) if may_pass else (1,))


def verdicts(out: Path, student_id: str) -> list[bool]:
    """Whether each test passed. Insists that nothing was left out to save time."""
    results = json.loads((out / LAB / "results" / f"{student_id}.json").read_text())
    pages = [out / LAB / folder / f"{student_id}.html" for folder in ("reports", "staff")]
    if results["status"] != "graded":
        raise BenchmarkError(f"{student_id} is {results['status']}: {results['reasons']}")
    if results["risks"] or not results["style_criteria"] or not all(map(Path.exists, pages)):
        raise BenchmarkError(f"{student_id} was graded without the sandbox, style or reports.")
    return [each["verdict"] == "passed" for each in results["checks"] if each["id"] != "builds"]
