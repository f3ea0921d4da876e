"""Code that was saved in an older encoding is read rightly, or goes to review."""

import pytest
import support

from grader.core.model import Submission
from grader.kit.load import load_kit
from grader.kit.scoring import score

PROGRAM = '# {0}\n\n# {1}\nprint("{2}")\n'
CHINESE = ("打印问候。", "程序到这里就结束了" * 6, "你好")
RUSSIAN = ("Печатает приветствие.", "Вот и всё", "Привет")
SPANISH = ("Un saludo.", "Aquí está", "Feliz año")


@pytest.mark.parametrize(
    ("words", "encoding", "slip", "status", "right"),
    [
        (CHINESE, "gbk", "", "graded", True),
        (RUSSIAN, "cp1251", "", "needs-review", False),
        (SPANISH, "cp1252", "", "graded", True),
        (SPANISH, "cp1252", "print(1)\n", "graded", False),
        (RUSSIAN, "utf-8", "print('ё')\n", "graded", False),
    ],
)
def test_a_greeting(shared_grader, tmp_path, words, encoding, slip, status, right):
    program = PROGRAM.format(*words)
    kit = {
        "rubric.yaml": "labs: {lab: {languages: {python: lab.py}, points: 100}}",
        "reference/lab/lab.py": program,
        "reference/lab/cases.yaml": f"- {{input: '', output: {words[2]}}}",
        "student_template/lab/lab.py": "pass\n",
    }
    lab = load_kit(support.write(tmp_path, kit) / "rubric.yaml").lab("lab")
    outcome = shared_grader.grade(lab, {"lab.py": (program + slip).encode(encoding)})
    found = score(lab, Submission("ada"), outcome)
    assert (found.status, found.total == 100) == (status, right)
