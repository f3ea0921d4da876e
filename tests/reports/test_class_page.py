"""The class as a whole: attention, figures and failure groups."""

import pytest

from grader.core.model import Failure, Mark, Submission
from grader.reports.overview import Rate, class_page, summarise, survey
from grader.reports.pages import render, staff_report
from grader.reports.problems import group_id


def wrong(actual):
    return Failure("wrong", "Another value.", call="value(1)", expected="1", actual=actual)


def test_those_who_fail_the_same_checks_in_the_same_way_share_a_group(make, lab):
    def group(*results, **fields):
        return group_id(make.grade(lab, *results, **fields).outcome)

    first = make.result("a", wrong("2"))
    assert group(first) == group(make.result("a", wrong("3")), make.result("b"), language="java")
    others = [
        group(first),
        group(first, make.result("b", wrong("2"))),
        group(make.result("a", Failure("timeout", "Slow."))),
        group(make.result("a", Failure("exception", "KeyError: 'A'"))),
        group(make.result("a", Failure("exception", "IndexError: 3"))),
        group(build=Failure("build", "a.py, line 3: expected ':'")),
        group(build=Failure("build", "a.py, line 3: expected ')'")),
    ]
    assert len(set(others)) == len(others) and all(others)
    assert group(build=Failure("build", "main-1.py, line 12: expected ':'")) == others[-2]
    assert group(make.result("a")) == group(first, error="Ours.") == ""
    assert group(first, attempted=False) == ""


def test_the_figures_leave_out_work_without_a_score(make, lab):
    grades = [
        make.grade(lab, make.result("a"), who="full"),
        make.grade(lab, make.result("a", wrong("2")), who="b"),
        make.grade(lab, make.result("a", wrong("3")), who="c"),
        make.grade(lab, make.result("a", Failure("kit", "Broken."), "error"), who="ours"),
        make.grade(lab, who=Submission("away", missing=True), checks=(), sources=()),
        make.grade(lab, who="stub", attempted=False, checks=()),
    ]
    rows = [summarise(lab, grade) for grade in grades]
    overview = survey(lab, rows)
    assert (overview.scored, overview.median, overview.mean) == (3, "41.67", "61.11")
    assert [each.count for each in overview.bins] == [0, 0, 0, 0, 2, 0, 0, 0, 0, 1]
    assert overview.checks[0] == Rate("Title of a", "id_a", 1, 3)
    [group] = overview.groups
    assert [row["id"] for row in group.members] == ["b", "c"]
    assert f"grader mark --group {group.id} --lab cards --comment" in class_page(lab, rows)


@pytest.mark.parametrize(("score", "last"), [("120", ("110", "120")), ("9000", ("140", "9000"))])
def test_the_histogram_reaches_extra_credit(make, lab, score, last):
    bins = survey(lab, [{**summarise(lab, make.grade(lab)), "score": score}]).bins
    assert (bins[-1].low, bins[-1].high, bins[-1].count) == (*last, 1)


def test_a_rate_is_100_only_for_everybody():
    assert [Rate("", "", count, 2000).percent for count in (0, 1, 1999, 2000)] == [0, 1, 99, 100]


def test_risks_and_what_needs_attention_come_first(make, lab):
    grades = [
        make.grade(lab, who="a", risks=("The kit can be read.",)),
        make.grade(lab, who="b", review="Unreadable <b>."),
        make.grade(lab, who="c", error="No compiler."),
        make.grade(lab, who="d", marks=[Mark("comment", comment="Hm.", stale=True)]),
    ]
    page = class_page(lab, [summarise(lab, each) for each in grades], ["x.zip matches nobody."])
    order = [
        "The kit can be read.",
        "No compiler.",
        "Unreadable &lt;b&gt;.",
        "x.zip",
        "Stale marks",
    ]
    places = [page.index(text) for text in (*order, 'id="scores"')]
    assert places == sorted(places)


def test_an_empty_class_has_a_page(lab):
    assert "0 students" in class_page(lab, [])


def test_a_caller_can_replace_links_and_extend_a_page(make, lab, tmp_path):
    grade = make.busy(lab)
    page = class_page(lab, [summarise(lab, grade)], link=lambda kind, who: f"/{kind}/{who}")
    assert 'href="/staff/ada"' in page and "ada.html" not in page
    (tmp_path / "review.html").write_text(
        '{% extends "staff.html" %}{% block mark_actions %}Undo {{ mark.id }}{% endblock %}'
    )
    page = render("review.html", {"page": staff_report(lab, grade, "", "")}, tmp_path)
    assert "Undo 2" in page and "Fix this first" in page
