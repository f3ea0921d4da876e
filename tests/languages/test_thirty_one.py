"""The bundled lab in C++ and Java."""

import pytest
import support

from grader.engine.pipeline import Grader

NAMES = {"thirty_one.cpp": "g++", "ThirtyOne.java": "javac"}


def read(folder, name):
    support.need(NAMES[name])
    return (support.ROOT / folder / "thirty_one" / name).read_text(encoding="utf-8")


def test_references_score_100_and_stubs_0(tmp_path):
    stubs = {name: read("student_template", name) for name in NAMES} | {
        "thirty_one.py": support.STUB
    }
    files = {f"stubs/{name}": text for name, text in stubs.items()}
    for name in NAMES:
        own = stubs | {name: read("reference", name)}
        files |= {f"{NAMES[name][:1]}/{each}": text for each, text in own.items()}
    support.write(tmp_path / "class", files)
    support.grader("grade", "class", "--rubric", support.RUBRIC, "--jobs", 1, cwd=tmp_path)
    rows = support.grades(tmp_path / "grades" / "thirty-one")
    assert {name: (row["status"], row["score"]) for name, row in rows.items()} == {
        "g": ("graded", "100"),
        "j": ("graded", "100"),
        "stubs": ("not-attempted", "0"),
    }


SLIPS = {
    "thirty_one.cpp": [
        ("value > best", "value >= best"),
        # Harmless in the plain build, so only the checks for bugs may fail.
        ("int winner = 0;", "int winner = 0; hands[0].reserve(60); hands[0][40] = 'x';"),
        ("#include <sstream>", "#include <iosfwd>"),
    ],
    "ThirtyOne.java": [("Integer.parseInt(card)", "Integer.parseInt(card.substring(1))")],
}


@pytest.mark.parametrize("name", NAMES)
def test_the_tuned_and_the_plain_path_agree(shared_grader, thirty_one, name):
    outcomes = []
    for _ in range(5):  # the shortcuts begin once they have a chance to pay
        shared_grader.grade(thirty_one, {name: read("reference", name).encode()})
    with Grader(shortcuts=False) as plain:
        for right, wrong in SLIPS[name]:
            files = {name: read("reference", name).replace(right, wrong).encode()}
            outcomes.append(shared_grader.grade(thirty_one, files))
            assert outcomes[-1] == plain.grade(thirty_one, files)
    failed = [{r.check.criterion for r in o.checks if r.verdict == "failed"} for o in outcomes]
    assert failed == [{"works", "bugs"}, {"bugs"}, {"compiles"}][: len(failed)]
