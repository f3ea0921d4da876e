import importlib
import sys
import textwrap

import pytest
import support

from grader.core.model import Submission
from grader.kit.load import load_kit
from grader.kit.scoring import score

COMPILERS = {".c": "gcc", ".cpp": "g++"}
DICE_RUBRIC = """
limits: {cpu_seconds: 0.3, sleep_seconds: 0.3, output_kb: 64, check_seconds: 20}
labs:
  dice: {languages: {python: dice.py, c: dice.c, cpp: dice.cpp}, points: 10}
"""


def _need_compiler(suffix):
    if suffix in COMPILERS:
        support.need(COMPILERS[suffix])


@pytest.fixture(scope="session")
def blackjack(tmp_path_factory):
    """The lab as it ships, but with less patience for endless loops."""
    rubric = support.copy_kit(tmp_path_factory.mktemp("kit")) / "rubric.yaml"
    text = rubric.read_text(encoding="utf-8").replace("cpu_seconds: 1 ", "cpu_seconds: 0.4 ")
    rubric.write_text(text, encoding="utf-8")
    return load_kit(rubric).lab("blackjack")


@pytest.fixture
def mark(blackjack, shared_grader):
    """Grade a file, after some replacements; give its score and the failures by check."""

    def mark(path, *changes):
        _need_compiler(path.suffix)
        text = path.read_text(encoding="utf-8")
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        outcome = shared_grader.grade(blackjack, {f"blackjack{path.suffix}": text.encode()})
        failures = {
            r.check.id: r.failure for r in outcome.checks if r.verdict in ("failed", "review")
        }
        return score(blackjack, Submission("student"), outcome), failures

    return mark


@pytest.fixture(scope="session")
def reading():
    """The lab's reader, imported without leaving its modules or bytecode behind."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(support.ROOT / "student_template/blackjack")
        patch.setattr(sys, "dont_write_bytecode", True)
        importlib.import_module("checks.reading")
    modules = {name: sys.modules.pop(name) for name in [*sys.modules] if name.startswith("checks")}
    return modules["checks"]


@pytest.fixture
def dice(tmp_path, shared_grader):
    """Run the body of one test on a program; give its failure, or None."""

    def run(test, name, program):
        _need_compiler(name[name.index(".") :])
        body = textwrap.indent(textwrap.dedent(test), "  ")
        files = {
            "rubric.yaml": DICE_RUBRIC,
            "student_template/dice/test_dice.py": f"def test_dice(student):\n{body}",
        }
        lab = load_kit(support.write(tmp_path, files) / "rubric.yaml").lab("dice")
        outcome = shared_grader.grade(lab, {name: textwrap.dedent(program).encode()})
        assert outcome.error == ""
        built, result = outcome.checks
        assert built.failure is None
        return result.failure

    return run
