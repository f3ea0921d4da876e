"""`grader mend`, as a TA uses it."""

import json
import re
import shlex
import shutil
import sys

import pytest
import support

RIGHT = "def double(n):\n  return 2 * n\n"
NO_COLON = "def double(n)\n  return 2 * n\n"
BEYOND_HELP = "double n = 2 times n\n"
EDITOR = """import sys
from pathlib import Path
path = Path(sys.argv[3])
path.write_text(path.read_text().replace(sys.argv[1], sys.argv[2]))
"""
CLASS = {
    "class/ada/double.py": RIGHT,
    "class/bo/Lab 1/my double.py": NO_COLON,
    "class/cy/double.py": "def doubel(n):\n  return 2 * abs(n)\n",
    "class/di/double.py": BEYOND_HELP,
    "editor.py": EDITOR,
}


@pytest.fixture(scope="module")
def graded_folder(graded_folder, tmp_path_factory):
    """The `course` of these tests has the same kit, and a class with slips."""
    folder = tmp_path_factory.mktemp("slipped") / "course"
    shutil.copytree(graded_folder, folder, ignore=shutil.ignore_patterns("class", "grades"))
    support.grader("grade", "class", "--jobs", 1, cwd=support.write(folder, CLASS))
    return folder


def edit_with(monkeypatch, old, new):
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "editor.py", old, new]))


def test_proposals_are_listed_and_change_nothing(course):
    said = course.run("mend")
    assert "bo: 0 → 95. Add a missing `:`." in said and "+ def double(n):" in said
    assert "cy: 0 → 45. Write `double` for `doubel`." in said
    assert "The work of di does not build, and has no proposal" in said
    assert "nothing was changed" in course.run("mend", "di", "--accept")
    assert "nothing was changed" in course.run("mend", "ada", "--accept")
    assert course.scores() == {"ada": "100", "bo": "0", "cy": "0", "di": "0"}
    assert "grader mend bo --lab double --accept" in course.read("grades/double/index.html")
    assert "Add a missing" not in course.read("grades/double/reports/bo.html")


def test_an_accepted_mend_is_shown_outlives_a_regrade_and_is_undone(course):
    assert "bo: 0 → 95" in course.run("mend", "bo", "--accept", "--by", "Tess")
    report = course.read("grades/double/reports/bo.html")
    assert "Staff mended your code" in report and "<mark>:</mark>" in report
    assert "It cost 5 points." in report and "Well done" not in report
    results = json.loads(course.read("grades/double/results/bo.json"))
    assert results["mend"]["files"][0]["before"] == NO_COLON
    assert "a mend, with 5% off (Tess" in course.run("mark", "--list")
    assert "mended already" in course.run("mend", "bo", "--accept")
    course.edit("reference/double/test_double.py", "== -6", "== -7 + 1")
    course.run("grade", "class", "--jobs", 1)
    assert course.scores()["bo"] == "95"
    assert "bo: 95 → 0" in course.run("mend", "bo", "--undo")
    assert "bo: 0 → 95." in course.run("mend")


def test_a_regrade_runs_the_mended_files_against_the_new_tests(course):
    course.run("mend", "cy", "--accept", "--points", "-10")
    course.edit("reference/double/test_double.py", "double(-3) == -6", "double(0) == 0")
    course.run("grade", "class", "--jobs", 1)
    assert course.scores()["cy"] == "90"


def test_new_work_sets_a_mend_aside(course):
    course.run("mend", "bo", "--accept")
    course.write({"class/bo/Lab 1/my double.py": course.half_right})
    assert "has changed since it was mended" in course.run("grade", "class", "--jobs", 1)
    assert course.scores()["bo"] == "50"
    assert "Staff mended" not in course.read("grades/double/reports/bo.html")


def test_a_mend_keeps_the_lateness_and_the_marks(course):
    course.edit("rubric.yaml", "      timezone:", "      penalty_per_day: 10\n      timezone:")
    course.run("grade", "class", "--jobs", 1)
    course.run("mark", "bo", "--late-days", 1, "--points", -10, "--apply")
    course.run("mend", "bo", "--accept", "--points", "-20%")
    assert course.scores()["bo"] == "63"


def test_a_changed_file_takes_the_place_of_the_students(course):
    course.write({"fixed.py": RIGHT})
    course.edit("rubric.yaml", "labs:", "mend: {deduction: 12.5}\nlabs:")
    course.run("grade", "class", "--jobs", 1)
    assert "bo: 0 → 87.5" in course.run("mend", "bo", "--from", "fixed.py")
    assert "There is no lost.py" in course.run("mend", "di", "--from", "lost.py", expect=2)
    for points in ("+5", "101", "a few", "-200%"):
        course.run("mend", "di", "--from", "fixed.py", f"--points={points}", expect=2)
    assert course.scores()["di"] == "0"


def test_the_code_is_edited_in_the_editor(course, monkeypatch):
    edit_with(monkeypatch, "nothing", "alike")
    assert "is as it was, so nothing was changed" in course.run("mend", "di")
    edit_with(monkeypatch, "double n = 2 times n", RIGHT)
    assert "di: 0 → 100" in course.run("mend", "di", "--points", 0)


def test_a_mend_never_lowers_a_score(course, monkeypatch):
    edit_with(monkeypatch, "2 * n", "n + n")
    assert "A mend never lowers a score" in course.run("mend", "ada")
    assert course.scores()["ada"] == "100"


def test_similarity_compares_what_the_student_wrote(course):
    course.write({"fixed.py": RIGHT})
    course.run("similar")
    before = course.read("grades/double/similarity/pairs.csv")
    course.run("mend", "di", "--from", "fixed.py")
    course.run("similar")
    assert course.read("grades/double/similarity/pairs.csv") == before
    assert BEYOND_HELP.strip() in re.sub("<.*?>", "", course.read("grades/double/reports/di.html"))


def test_a_released_grade_moves_only_once_staff_confirm(course):
    course.run("release", "--apply")
    course.edit("reference/double/test_double.py", "== -6", "== 6")
    assert "changed since this work was run" in course.run("mend", "bo", "--accept", expect=2)
    course.edit("reference/double/test_double.py", "(-3) == 6", "(-3) == -6")
    course.run("mend", "bo", "--accept", "--preview")
    assert course.scores()["bo"] == "0"
    assert "bo: 0 → 95" in course.run("mend", "bo", "--accept", "--apply")


def test_a_students_check_shows_the_edit_and_leaves_their_file(course):
    course.write({"home/double.py": NO_COLON})
    said = support.grader("check", "home", cwd=course.folder, expect=1).stdout
    assert "This edit makes your code build. Add a missing `:`." in said
    assert "Hidden tests decide all 100 points" in said
    assert course.read("home/double.py") == NO_COLON
    page = course.read("grades/double/check.html")
    assert re.search(r'class="badge error"[^>]*>Does not build', page)
