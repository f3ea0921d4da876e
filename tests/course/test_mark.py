import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.errors import UsageError
from grader.core.model import Source
from grader.course.changes.decisions import find_line
from grader.course.store import Gradebook
from grader.course.store.students import Student
from grader.course.students.lookup import ClassList

BY_HAND = "  works: {weight: 1}\n  design: {weight: 1, by_hand: true, title: Well organised?}"


def test_marks_reach_the_reports_and_outlive_a_regrade(course):
    said = course.run("mark", "bo", "--points", "-2.5", "--comment", "Drop <abs>.", "--line", 2)
    assert "bo: 50 → 47.5" in said
    assert "Drop &lt;abs&gt;." in course.read("grades/double/reports/bo.html")
    said = course.run("grade", "class", "--rerun", "--jobs", 1)
    assert "(3 run" in said and "changed:" not in said
    assert course.scores()["bo"] == "47.5"


def test_a_mark_is_flagged_while_the_work_differs_from_what_was_marked(course):
    course.run("mark", "bo", "--points", "+5", "--extend", "2d")
    course.write({"class/bo/double.py": course.right})
    assert "The work of bo has changed since" in course.run("grade", "class")
    points, extension = course.run("mark", "--list").splitlines()
    assert "[work changed since]" in points and "[work changed since]" not in extension
    assert course.scores()["bo"] == "105"
    course.write({"class/bo/double.py": course.half_right})
    assert "has changed since" not in course.run("grade", "class")


def test_an_undone_mark_stays_on_record(course):
    course.run("mark", "bo", "--points", 5, "--by", "Tess")
    assert "This student has no mark 1" in course.run("mark", "ada", "--undo", 1, expect=2)
    assert "no mark 2" in course.run("mark", "--undo", "1-2", expect=2)
    assert "bo: 55 → 50" in course.run("mark", "--undo", 1)
    assert re.search(r"bo: \+5 points \(Tess, .*\[undone\]", course.run("mark", "bo", "--list"))
    assert "undone already" in course.run("mark", "--undo", 1, expect=2)


@pytest.mark.parametrize("name", ["test_negative", "negative", "doubles a negative number"])
def test_a_check_is_overridden_by_name_or_title(course, name):
    course.run("mark", "bo", "--check", name, "--pass")
    assert course.scores()["bo"] == "100"


def test_an_override_of_a_check_that_is_gone_is_pointed_out(course):
    course.run("mark", "bo", "--check", "test_negative", "--pass")
    course.edit("reference/double/test_double.py", "test_negative", "test_below_zero")
    assert "no longer there: mark 1 of bo" in course.run("grade", "--jobs", 1)


def test_points_given_twice_add_up_with_a_warning(course):
    assert "same" not in course.run("mark", "bo", "--points", 1)
    assert "bo already had the same as mark 1" in course.run("mark", "bo", "--points", 1)
    assert course.scores()["bo"] == "52"


def test_a_criterion_by_hand_holds_the_score_back_until_it_is_marked(course):
    course.edit("rubric.yaml", "  works: {weight: 1}", BY_HAND)
    assert "grader grade" in course.run("mark", "ada", "--criterion", "design", "--points", 40)
    assert (course.scores()["ada"], course.scores()["bo"]) == ("90", "needs-review")
    assert "0 to 50" in course.run("mark", "bo", "--criterion", "design", "--points", 51, expect=2)
    course.write({"marks.csv": "student,Well organised?\nbo,10\n"})
    course.run("mark", "--csv", "marks.csv")
    assert course.scores()["bo"] == "35"


def test_old_runs_are_not_scored_by_a_rubric_that_they_do_not_fit(course):
    course.edit("rubric.yaml", "works:", "behaves:")
    assert "as it was before" in course.run("mark", "ada", "--points", -1)
    assert course.scores()["ada"] == "99"
    assert "(3 run" in course.run("grade", "-j1")
    assert course.scores()["ada"] == "99"


def test_a_missing_student_can_be_given_a_score_or_be_excused(course):
    assert "has no score yet (missing)" in course.run("mark", "eve", "--points", 5)
    course.run("mark", "eve", "--score", 60)
    assert course.scores()["eve"] == "65"
    assert "65 → excused" in course.run("mark", "Park, Eve", "--excuse", "--comment", "In hospital")
    assert course.rows()["eve"]["score"] == ""
    assert "hospital" not in course.read("grades/double/reports/eve.html")


def test_a_group_that_fails_alike_is_marked_at_once(course):
    group = course.rows()["bo"]["failure_group"]
    assert f"`{group}`?" in course.run("mark", "--group", group[:-1], "--points", 1, expect=2)
    course.run("mark", "--group", group, "--points", 1, "--comment", "Mind the sign.")
    assert list(course.scores().values()) == ["100", "51", "51", "51", "missing"]


def test_a_lab_without_work_is_not_asked_about(course):
    with Gradebook(course.folder / "grades") as book:
        book.labs.add("later", course.folder / "rubric.yaml")  # as the portal does
    assert "bo: 50 → 51" in course.run("mark", "bo", "--points", 1)


def test_the_rubric_that_graded_is_found_again(course, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    course.run("mark", "bo nunez", "--lab", "double", "--points", 1, "--out", "course/grades")
    assert course.scores()["bo"] == "51"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["adaa", "--points", "1"], "Did you mean `ada` (Ada Quill)?"),
        (["Sam Lee", "--points", "1"], "fits 2 students"),
        (["ada"], "Nothing to mark"),
        (["--points", "1"], "Who is to be marked?"),
        (["ada", "--points", "1", "--lab", "dubble"], "Did you mean `double`?"),
        (["ada", "--points", "nan"], "not a clear number"),
        (["ada", "--points", "1,000"], "not a clear number"),
        (["ada", "--score", "850"], "0 to 100"),
        (["ada", "--check", "test_negativ", "--pass"], "Did you mean"),
        (["ada", "--check", "test_negative"], "pass or fail"),
        (["ada", "--points", "1", "--comment", "x", "--line", "3"], "lines 1 to 2"),
        (["ada", "--comment", "x", "--line", "other.py:1"], "double.py"),
        (["ada", "--comment", "x" * 10_001], "Shorten"),
        (["ada", "--criterion", "works", "--points", "1"], "by_hand"),
        (["ada", "--extend", "03/04/2027"], "2027-04-03 or 2027-03-04"),
        (["ada", "--extend", "2027-02-01"], "not after the deadline"),
        (["--list", "--points", "1"], "take no marks"),
    ],
)
def test_a_doubtful_mark_is_refused_and_nothing_is_stored(course, args, words):
    assert words in course.run("mark", *args, expect=2)
    assert course.sql("SELECT * FROM marks") == []


SHEET = (
    "student,points,comment,check,verdict\nada,-1.5,Très bien,,\nbo,,,negative,pass\nada,-1,,,\n"
)


@pytest.mark.parametrize(
    "content",
    [
        SHEET.encode(),
        SHEET.replace(",", "\t").encode("utf-16"),
        ("Lab 1\n\n" + SHEET.replace(",", ";").replace(".", ",").upper()).encode("cp1252"),
    ],
    ids=["clean", "unicode text", "european excel"],
)
def test_a_sheet_counts_once_however_often_it_is_imported(course, content):
    course.write({"marks.csv": content, "copy.csv": content})
    for name in ("marks.csv", "marks.csv", "copy.csv"):
        course.run("mark", "--csv", name)
        assert (course.scores()["ada"], course.scores()["bo"]) == ("97.5", "100")
    assert len(course.sql("SELECT * FROM marks")) == 3


def test_a_corrected_sheet_replaces_its_marks_for_the_students_in_it(course):
    course.write({"marks.csv": "id,points\nada,-2\nbo,2\n"})
    course.run("mark", "--csv", "marks.csv")
    course.write({"marks.csv": "id,points\nada,-3\n"})
    assert "Undid mark 1" in course.run("mark", "--csv", "marks.csv")
    assert (course.scores()["ada"], course.scores()["bo"]) == ("97", "52")


def test_all_of_a_sheets_mistakes_are_told_and_none_of_it_is_taken(course):
    course.write({"marks.csv": "student,points,excuse\nada,1,\nboo,1,\ncy,lots,\ndi,,maybe\n,2,\n"})
    said = course.run("mark", "--csv", "marks.csv", expect=2)
    assert re.findall(r"marks.csv, line (\d)", said) == ["3", "4", "5", "6"]
    assert course.sql("SELECT * FROM marks") == []


def test_a_misspelt_column_is_not_passed_over(course):
    course.write({"marks.csv": "student,ponits,comment\nada,1,Good\n"})
    assert "`points`" in course.run("mark", "--csv", "marks.csv", expect=2)


def test_a_copy_of_the_grades_does_not_freeze_their_scores(course):
    header, first, *rest = course.read("grades/double/grades.csv").splitlines()
    course.write({"marks.csv": "\n".join([f"{header},points", f"{first},-4", *rest])})
    course.run("mark", "--csv", "marks.csv")
    assert course.sql("SELECT s.id, kind FROM marks JOIN students s ON key = student") == [
        ("ada", "points")
    ]


@pytest.mark.parametrize("trimmed", [False, True])
def test_a_copy_of_the_grades_does_not_give_earlier_marks_again(course, trimmed):
    course.run("mark", "ada", "--points", -5, "--late-days", 1)
    header, first = course.read("grades/double/grades.csv").splitlines()[:2]
    if trimmed:
        header, first = "id,score,correctness,style,adjustment", "ada,85.5,100,0,-5"
    course.write({"marks.csv": f"{header},comment\n{first},Good"})
    assert "`adjustment`, `score`" in course.run("mark", "--csv", "marks.csv")
    assert course.sql("SELECT kind FROM marks WHERE origin != ''") == [("comment",)]
    course.write({"marks.csv": f"{header},ponits\n{first},1"})
    assert "`points`" in course.run("mark", "--csv", "marks.csv", expect=2)
    assert course.scores()["ada"] == "85.5"


def test_a_row_whose_id_and_name_are_two_students_is_refused(course):
    course.write({"marks.csv": "id,name,points\nada,Bo Núñez,1\nbo,Bobby,1\ncy,Sam Lee,1\n"})
    mistake, _ = course.run("mark", "--csv", "marks.csv", expect=2).splitlines()
    assert "line 2: `ada` and `Bo Núñez` are two students" in mistake


def test_staff_can_say_how_late_work_was(course):
    assert "ada: 100 → 80" in course.run("mark", "ada", "--handed-in", "7 Feb 2027 1:05 pm")
    assert "ada: 80 → 90" in course.run("mark", "ada", "--extend", "1d")
    course.write({"marks.csv": "student,Days late,comment\nada,0,Was in hospital\nbo,3,\n"})
    course.run("mark", "--csv", "marks.csv")
    assert (course.scores()["ada"], course.scores()["bo"]) == ("100", "35")
    assert "hospital" not in course.read("grades/double/reports/ada.html")
    assert "3 days late, as staff decided" in course.read("grades/double/reports/bo.html")
    course.write({"class/bo/double.py": course.right})
    assert "since staff said how late it was" in course.run("grade", "class")
    assert "bo: needs-review → 70" in course.run("mark", "bo", "--reviewed")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["ada", "--late-days", "1.5"], "whole number"),
        (["ada", "--late-days", "-1"], "whole number"),
        (["ada", "--handed-in", "01/02/2027"], "hand-in time `01/02/2027`"),
        (["ada", "--handed-in", "2027-02-07", "--late-days", "1"], "not both"),
        (["eve", "--late-days", "1"], "Nothing was handed in"),
    ],
)
def test_unclear_lateness_is_refused(course, args, words):
    assert words in course.run("mark", *args, expect=2)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.text(min_size=1, max_size=4), unique=True, min_size=1, max_size=6), st.text())
def test_an_exact_id_always_wins_over_a_name(ids, name):
    students = ClassList(Student(n, each, name or ids[0], "listed") for n, each in enumerate(ids))
    assert [ids[students.find(each)] for each in ids] == ids


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text("a.py:0123 -²", max_size=8))
def test_any_line_is_in_the_file_or_refused(text):
    try:
        found = find_line(text, [Source("a.py", "x\ny\n")])
    except UsageError as refusal:
        assert "line" in str(refusal)
    else:
        assert found in (("a.py", 1), ("a.py", 2))
