"""The score history, previews, and marks that outlast a change of the work or its doubts."""

import shutil

from grader.course.changes import plans
from grader.course.outputs import lab


def test_a_preview_changes_nothing_and_the_regrade_does_what_it_said(course):
    course.edit("reference/double/test_double.py", "(-3) == -6", "(4) == 8")
    before = course.read("grades/double/grades.csv")
    promised = course.run("grade", "--preview", "-j", 1).splitlines()
    assert promised[0].startswith("3 scores would change")
    course.run("mark", "ada", "--comment", "Publishes the class.")
    assert course.read("grades/double/grades.csv") == before
    said = course.run("grade", "-j", 1)
    assert "(0 run" in said and said.splitlines()[1:4] == promised[1:4]


def test_a_copy_of_the_kit_can_be_previewed_and_is_then_forgotten(course):
    shutil.copytree(course.folder, course.folder.parent / "copy")
    course.edit("../copy/rubric.yaml", "points: 100", "points: 10")
    said = course.run("grade", "--preview", "--rubric", "../copy/rubric.yaml")
    assert "bo: 50 → 5 (the weights changed)" in said
    assert "bo: 50 → 51" in course.run("mark", "bo", "--points", 1)


def test_the_history_has_every_cause_and_is_on_the_class_page(course):
    course.run("mark", "ada", "--points", -4, "--by", "Tess")
    course.run("mark", "--undo", 1, "--by", "Uma")
    course.write({"class/ada/double.py": course.half_right})
    course.run("grade", "class", "-j", 1)
    course.edit("rubric.yaml", "points: 100", "points: 10")
    course.run("grade")
    lines = [each for each in course.run("grade", "--history").splitlines() if " ada: " in each]
    assert [each.partition("ada: ")[2] for each in lines] == [
        "100 → 96 (the marks changed): Tess gave -4 points",
        "96 → 100 (the marks changed): Uma undid -4 points",
        "100 → 50 (the work changed; now fails “Doubles a negative number”)",
        "50 → 5 (the weights changed)",
    ]
    assert "Uma undid -4 points" in course.read("grades/double/index.html")


def test_a_score_on_earlier_work_counts_again_once_confirmed(course):
    course.run("mark", "bo", "--score", 70)
    assert "has not changed" in course.run("mark", "--confirm", 1, expect=2)
    course.write({"class/bo/double.py": f"# Again\n{course.half_right}"})
    course.run("grade", "class", "-j", 1)
    assert course.scores()["bo"] != "70"
    course.run("mark", "--confirm", 1)
    assert course.scores()["bo"] == "70"


def test_a_review_covers_only_the_doubts_that_were_seen(course):
    course.write({"class/bo/rest.zip": "damaged"})
    course.run("grade", "class", "-j", 1)
    assert "bo: needs-review → 50" in course.run("mark", "bo", "--reviewed")
    course.run("grade", "--rerun", "-j", 1)
    assert course.scores()["bo"] == "50"
    unsure = "def test_unsure(student):\n  if student.double(-1) > 0:\n    needs_review('Fine?')\n"
    tests = "reference/double/test_double.py"
    course.write({tests: f"from grader import needs_review\n{course.read(tests)}{unsure}"})
    course.run("grade", "-j", 1)
    assert course.scores()["bo"] == "needs-review"


def test_workers_draw_a_large_import_as_one_process_does(course, monkeypatch):
    course.write({"marks.csv": "id,points,comment\nada,-1,One\nbo,2,Two\n"})
    shutil.copytree(course.folder / "grades", course.folder / "alone")
    course.run("mark", "--csv", "marks.csv", "--out", "alone")
    for module in (plans, lab):
        monkeypatch.setattr(module, "_FEWEST_FOR_WORKERS", 1)
    course.run("mark", "--csv", "marks.csv")
    assert course.scores()["bo"] == "52"
    for name in ("grades.csv", "reports/ada.html", "staff/bo.html", "results/bo.json"):
        assert course.read(f"grades/double/{name}") == course.read(f"alone/double/{name}")
