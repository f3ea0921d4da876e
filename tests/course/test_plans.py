"""Plans on the command line: what stops, what `--apply` holds to, and what a release keeps."""

import pytest

from grader.app.web.remedies import for_a_page
from grader.course.values.notices import Notice, Remedy

HEAVIER = "points: 100\n    weights: {test_positive: 3}"


@pytest.fixture
def released(course):
    course.run("release")
    return course


def test_an_edit_of_the_rubric_waits_for_apply(released):
    before = released.scores()
    released.edit("rubric.yaml", "points: 100", HEAVIER)
    assert "go by it as it was before" in released.run("mark", "ada", "--comment", "Good.")
    assert "go by it as it was before" in released.run("export", "checks")
    released.run("term")
    assert "bo,Bo Núñez,50," in released.read("grades/term.csv")
    said = released.run("grade", expect=2)
    assert "bo: 50 → 75 (the weights changed)" in said and "3 released grades" in said
    assert released.scores() == before
    released.run("grade", "--apply")
    assert released.scores()["bo"] == "75"


def test_apply_holds_to_the_plan_that_was_shown(released):
    released.write({"late/bo/double.py": released.right})
    assert "bo: 50 → 100" in released.run("grade", "late", expect=2)
    assert "bo: 50 → 45" in released.run("mark", "bo", "--points", -5)
    assert "bo: 45 → 95" in released.run("grade", "late", "--apply", expect=2)
    assert released.scores()["bo"] == "45"
    released.run("grade", "late", "--apply")
    assert released.scores()["bo"] == "95"


def test_a_withheld_lab_follows_the_rubric_again(released):
    released.run("release", "--withhold")
    released.edit("rubric.yaml", "points: 100", HEAVIER)
    assert "bo: 50 → 75" in released.run("grade")


def test_a_release_lists_what_is_unfinished(course):
    course.run("mark", "bo", "--points", 1)
    course.write({"class/bo/double.py": course.right, "class/zed/double.py": course.right})
    course.run("grade", "class")
    said = course.run("release", expect=2)
    assert "given to earlier work" in said and "could not be matched" in said
    assert course.sql("SELECT * FROM releases") == []
    assert "are released" in course.run("release", "--apply")


def test_a_group_can_be_marked_without_those_who_have_been_charged(course):
    course.run("mark", "bo", "--points", -3, "--by", "Tess")
    command = ["mark", "--group", course.rows()["bo"]["failure_group"], "--points", -2]
    assert "bo already had “-3 points” from Tess" in course.run(*command, expect=2)
    course.run(*command, "--others")
    assert list(course.scores().values()) == ["100", "47", "48", "48", "missing"]


def test_a_preview_of_a_mark_stores_nothing(course):
    assert "bo: 50 → 47" in course.run("mark", "bo", "--points", -3, "--preview")
    assert course.sql("SELECT * FROM marks") == []


@pytest.mark.parametrize("remedy", Remedy)
def test_each_front_end_words_every_remedy(remedy):
    notice = Notice("A cause.", remedy, "double")
    [on_a_page] = for_a_page([notice])
    assert str(notice).startswith("A cause. ") and "{" not in str(notice)
    assert "grader " not in on_a_page and "--" not in on_a_page
