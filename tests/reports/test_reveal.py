"""What must never reach a student, in any output meant for them."""

from dataclasses import fields

import pytest

from grader.core.model import Failure, Frame, Mark, Submission, Turn
from grader.reports.pages import staff_page, student_page
from grader.reports.text import print_check, student_text
from grader.reports.view import student_view

EXAMPLE = ("message", "call", "input", "expected", "actual", "printed", "log", "remedy")
FAILURE = Failure(
    "exception",
    **{name: f"the-{name}" for name in EXAMPLE},
    transcript=(Turn("the-turn"),),
    frames=(Frame("cards.py", 9, "the-frame"),),
    staff_detail="the-detail",
)
NAMED = {"title": "the-title", "hint": "the-hint"}
SHOWN = {"nothing": set(), "hint": set(NAMED), "example": {*NAMED, *EXAMPLE, "turn", "frame"}}


@pytest.fixture
def outputs(capsys):
    def collect(lab, grade):
        print_check(lab, grade, None)
        texts = student_page(lab, grade), student_text(lab, grade), capsys.readouterr().out
        return (*texts, repr(student_view(lab, grade)))

    return collect


def found_in(text):
    return {name for name in (*SHOWN["example"], "detail") if f"the-{name}" in text}


def test_the_sample_failure_fills_every_field_that_holds_text():
    assert {each.name for each in fields(Failure) if not getattr(FAILURE, each.name)} == {"is_text"}


@pytest.mark.parametrize("level", SHOWN)
@pytest.mark.parametrize("set_by", ["rubric", "check"])
def test_a_hidden_check_reveals_just_its_level(make, outputs, level, set_by):
    other = "hint" if level != "hint" else "example"
    lab = make.lab(reveal=level if set_by == "rubric" else other)
    reveal = level if set_by == "check" else None
    grade = make.grade(lab, make.result("secret", FAILURE, reveal=reveal, **NAMED))
    for text in outputs(lab, grade):
        assert found_in(text) == SHOWN[level]
        assert "id_secret" not in text
    assert ("line has-error" in student_page(lab, grade)) == (level == "example")
    assert found_in(staff_page(lab, grade)) == {*SHOWN["example"], "detail"}


def test_a_public_check_shows_everything_whatever_the_rubrics_level(make, outputs):
    lab = make.lab(reveal="nothing")
    grade = make.grade(lab, make.result("a", FAILURE, public=True, **NAMED))
    assert [found_in(text) for text in outputs(lab, grade)] == [SHOWN["example"]] * 4


@pytest.mark.parametrize("level", ["nothing", "hint"])
def test_below_example_the_way_a_check_fails_changes_nothing(make, outputs, level):
    lab = make.lab(reveal=level)
    alike = make.grade(lab, make.result("a", FAILURE), make.result("b", FAILURE))
    unlike = make.grade(
        lab, make.result("a", Failure("timeout", "Slow.")), make.result("b", Failure("wrong", ""))
    )
    assert outputs(lab, alike) == outputs(lab, unlike)


def test_a_blocked_or_passed_check_does_not_name_a_withheld_title(make, outputs):
    lab = make.lab(reveal="nothing")
    needs = Failure("blocked", "Needs the-title.")
    grade = make.grade(
        lab,
        make.result("a", FAILURE, **NAMED),
        make.result("b", needs, "blocked", public=True, after=("id_a",)),
        make.result("c", **NAMED),
    )
    assert not any(map(found_in, outputs(lab, grade)))


def test_what_is_for_staff_stays_with_staff(make, outputs, lab):
    grade = make.grade(
        lab,
        make.result("a", Failure("kit", "private-kit"), "error", public=True),
        who=Submission("ada", problem="private-problem", unclear_time="private-key"),
        error="private-error",
        isolation="private-isolation",
        risks=("private-risk",),
        marks=[
            Mark("comment", comment="Well done.", author="private-author"),
            Mark("override", target="private-target", comment="Fair."),
            Mark("extension", comment="private-reason"),
        ],
    )
    assert not any("private-" in text for text in outputs(lab, grade))
    page = staff_page(lab, grade)
    for name in ("kit", "problem", "error", "isolation", "risk", "author", "target", "reason"):
        assert f"private-{name}" in page


def test_an_override_to_passed_leaves_nothing_to_fix(make, lab):
    marks = [Mark("override", target="id_a", passed=True)]
    grade = make.grade(lab, make.result("a", FAILURE), marks=marks)
    assert not student_view(lab, grade).problems
    assert "decided by staff" in student_page(lab, grade)


def test_a_public_only_score_shows_no_hidden_check_and_says_what_is_undecided(make, outputs, lab):
    grade = make.grade(
        lab,
        make.result("example", public=True),
        make.result("secret", FAILURE, **NAMED),
        marks=[Mark("comment", comment="the-detail")],
        public_only=True,
    )
    for text in outputs(lab, grade):
        assert not found_in(text)
        assert "Hidden tests decide another 56 points." in text
    assert "44 / 44" in student_text(lab, grade)
