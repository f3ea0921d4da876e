"""What a student reads: the sum, the causes, the evidence and their own code."""

import html
import re
from fractions import Fraction

import pytest

from grader.core.model import Failure, Frame, Lateness, Mark, Source, Submission, Turn
from grader.reports.pages import staff_page, student_page
from grader.reports.text import student_text
from grader.reports.view import student_view

TWO_PARTS = "{main: {title: Deal, points: 8}, hit: {title: Hit, points: 2, extra_credit: true}}"
BLOCKED = Failure("blocked", "Not run.")


def words(page):
    """The text of a page's body, as a reader meets it."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.partition("</head>")[2])).split())


def test_the_sum_shows_every_step_to_the_total(make, lab):
    text = words(student_page(lab, make.busy(lab)))
    for line in (
        "Correctness 38 / 70",
        "Does it work? 31 / 35",
        "Style 27.33 / 30",
        "Staff adjustment +2",
        "Late penalty 1 day late −6.73",
        "Total 60.6 / 100",
    ):
        assert line in text
    assert "rounded" not in text


def test_a_note_explains_rounded_lines_that_do_not_add_up(make, lab):
    marks = [Mark("points", points=Fraction(5, 1000))]
    late = Lateness(1, Fraction(1, 7))
    grade = make.grade(lab, make.result("a"), marks=marks, lateness=late)
    assert "Total 85.72" in words(student_page(lab, grade))  # 100 + 0.01 - 14.29
    assert "rounded" not in student_text(lab, grade)
    grade = make.grade(lab, make.result("a"), marks=marks, lateness=Lateness(1, Fraction(1, 2)))
    assert "rounded by itself" in words(student_page(lab, grade))  # 100 + 0.01 - 50 is not 50
    assert "rounded by itself" in student_text(lab, grade)


def test_parts_say_whether_they_are_extra_credit_and_were_reached(make):
    lab = make.lab(parts=TWO_PARTS)
    grade = make.grade(lab, make.result("a"), make.result("b", Failure("wrong", "No."), part="hit"))
    text = words(student_page(lab, grade))
    assert "Hit extra credit, up to 2" in text
    assert "Total 8 / 8" in text


def test_a_public_only_score_accounts_for_every_point_of_every_part(make):
    lab = make.lab(parts=TWO_PARTS)
    view = student_view(lab, make.grade(lab, make.result("a", public=True), public_only=True))
    assert (view.out_of, view.undecided) == ("3.52", "5.88")
    assert view.undecided_text.endswith("4.48 points. That makes 8, plus 2 of extra credit.")


def test_extra_credit_stands_apart_from_what_the_lab_is_out_of(make):
    lab = make.lab(parts=TWO_PARTS)
    results = make.result("a", public=True), make.result("b", part="hit", public=True)
    early = make.grade(lab, *results, public_only=True)
    view = student_view(lab, early)
    assert (view.total, view.out_of, view.extra_credit) == ("3.52", "3.52", "0.76")
    assert round(early.score.total, 2) == Fraction("3.52") + Fraction("0.76")
    assert sum(Fraction(line.earned) for line in view.sum_lines) == Fraction(view.total)
    assert "Plus 0.76 of extra credit" in words(student_page(lab, early))
    final = student_view(lab, make.grade(lab, *results))
    assert [(e.earned, e.possible) for e in final.sum_lines] == [
        ("5.6", "5.6"),
        ("2.4", "2.4"),
        ("+2", ""),
    ]
    assert (final.total, final.out_of, final.rounded) == ("10", "8", False)


def test_there_is_no_praise_under_a_deduction(make, lab):
    assert "Well done" in student_page(lab, make.grade(lab, make.result("a")))
    marks = [Mark("points", points=Fraction(-10))]
    assert "Well done" not in student_page(lab, make.grade(lab, make.result("a"), marks=marks))


def test_a_score_set_by_staff_or_stopped_at_zero_still_adds_up(make, lab):
    marks = [Mark("score", points=Fraction(5)), Mark("points", points=Fraction(-8))]
    view = student_view(lab, make.grade(lab, marks=marks))
    assert [line.earned for line in view.sum_lines[-3:]] == ["5", "-8", "+3"]
    assert (view.total, view.rounded) == ("0", False)


def test_a_build_failure_is_told_once_however_many_checks_it_blocks(make, lab):
    build = Failure("build", "A colon is missing.", frames=(Frame("cards.py", 6),))
    blocked = [make.result(f"c{n}", BLOCKED, "blocked") for n in range(40)]
    grade = make.grade(lab, *blocked, build=build)
    [problem] = student_view(lab, grade).problems
    assert (len(problem.blocked), problem.lost) == (40, "70")
    assert "40 other checks could not run because of this" in words(student_page(lab, grade))


def test_blocked_checks_follow_a_chain_to_its_root_and_survive_a_cycle(make, lab):
    grade = make.grade(
        lab,
        make.result("root[1]", Failure("wrong", "No.")),
        make.result("middle", BLOCKED, "blocked", after=("id_root",)),
        make.result("leaf", BLOCKED, "blocked", after=("id_middle",)),
        make.result("x", BLOCKED, "blocked", after=("id_y",)),
        make.result("y", BLOCKED, "blocked", after=("id_x",)),
    )
    root, cycle = student_view(lab, grade).problems
    assert [check.title for check in root.blocked] == ["Title of middle", "Title of leaf"]
    assert cycle.check.verdict == "blocked"


def test_one_crashing_line_or_a_missing_return_is_one_cause(make, lab):
    frames = (Frame("cards.py", 9, "value"),)
    failures = [Failure("exception", f"KeyError: {n}", frames=frames) for n in range(3)]
    failures += [
        Failure("wrong", "No.", f"value({n})", expected="1", actual="None") for n in (1, 2)
    ]
    failures += [Failure("wrong", "No.", f"value({n})", expected="1", actual="0") for n in (3, 4)]
    grade = make.grade(lab, *(make.result(f"c{n}", each) for n, each in enumerate(failures)))
    assert [len(problem.alike) for problem in student_view(lab, grade).problems] == [2, 1, 0, 0]


def test_a_crash_comes_before_a_costlier_wrong_answer(make, lab):
    grade = make.grade(
        lab,
        make.result("wrong", Failure("wrong", "No."), weight=Fraction(9)),
        make.result("crash", Failure("crash", "It crashed.")),
    )
    assert "Fix this first ✕ Title of crash" in words(student_page(lab, grade))


def test_wrong_answers_keep_the_authors_order(make, lab):
    grade = make.grade(
        lab,
        make.result("ties", Failure("wrong", "No.", call="f(1)")),
        make.result("everything", Failure("wrong", "No.", call="f(2)"), weight=Fraction(9)),
    )
    assert "Start here Title of ties" in words(student_page(lab, grade))


def test_backticks_set_code_and_nothing_else_is_markup(make, lab):
    grade = make.grade(lab, make.result("a", Failure("wrong", "Use `a <b> c`, not *x* or `.")))
    assert "Use <code>a &lt;b&gt; c</code>, not *x* or `." in student_page(lab, grade)


def test_frames_are_the_students_own_and_a_recursion_is_folded(make, lab):
    frames = (Frame("test_secret.py", 3), *[Frame("cards.py", 10, "value")] * 900)
    page = student_page(
        lab, make.grade(lab, make.result("a", Failure("exception", "", frames=frames)))
    )
    assert "cards.py, line 10, in value (900 times)" in words(page)
    assert "<pre>return total</pre>" in page
    assert "test_secret" not in page


def test_errors_faults_and_comments_follow_their_lines(make, lab):
    page = student_page(lab, make.busy(lab))
    lines = {int(part.split('"')[0]): part for part in page.split('data-line="')[1:]}
    assert "Try dict.get here." in lines[3]
    assert re.search("E225.*No space around =. Add one..*−1<", lines[7])
    assert "KeyError" in lines[9] and "Indented by 6." in lines[9]
    assert 'class="note' not in lines[8]
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r' id="([^"]*)"', page))


def test_a_comment_on_older_work_is_not_pinned_to_a_line(make, lab):
    grade = make.grade(lab, marks=[Mark("comment", comment="Why?", line=3, stale=True)])
    assert words(student_page(lab, grade)).count("Why?") == 1
    assert "on an earlier version" in student_text(lab, grade)
    assert "The work has changed since" in staff_page(lab, grade)


def test_a_transcript_is_what_a_terminal_would_show(make, lab):
    turns = (Turn("\x1b[31mWait…\rDealt\x1b[0m\nHit? "), Turn("y", typed=True), Turn("22\b1\n"))
    grade = make.grade(lab, make.result("a", Failure("wrong", "No.", transcript=turns)))
    assert "Dealt\nHit? <kbd>y</kbd>\n21\n" in student_page(lab, grade)


def test_a_long_output_is_shown_at_its_first_difference_with_the_input(make, lab):
    same = "".join(f"row {n}\n" for n in range(5000))
    failure = Failure(
        "wrong",
        "No.",
        input="5000\n",
        expected=f"{same}a b\n",
        actual=f"{same}a\tb\n",
        is_text=True,
    )
    text = words(student_page(lab, make.grade(lab, make.result("a", failure))))
    assert "Input 5000" in text and "on line 5001" in text and "a·ba→b" in text
    assert "row 4999" in text and "row 17" not in text


@pytest.mark.parametrize(
    "fields",
    [
        {"review": "The output could not be read."},
        {"error": "No compiler."},
        {"who": Submission("ada", missing=True), "checks": (), "sources": ()},
        {"marks": [Mark("excuse")]},
    ],
)
def test_work_without_a_grade_shows_no_figure(make, lab, fields):
    fields = {"marks": [Mark("points", points=Fraction(3), comment="Neat.")], **fields}
    findings = make.busy(lab).outcome.findings
    grade = make.grade(lab, make.result("a", Failure("wrong", "No.")), findings=findings, **fields)
    for text in (words(student_page(lab, grade)), student_text(lab, grade)):
        assert not re.search(r"\d / \d|\d points?\b|Total|[−+]\d", text)


def test_text_stays_text_on_both_pages(make, lab):
    evil = '<script>"x"</script>\x1b\u202e\ud800'
    failure = Failure("wrong", evil, evil, evil, evil, f"{evil}!", True, evil, (Turn(evil, True),))
    grade = make.grade(
        lab,
        make.result(evil, failure, hint=evil),
        who=Submission(evil, evil, notes=(evil,)),
        sources=(Source(f"{evil}.py", evil), Source("notes.txt", evil)),
        marks=[Mark("comment", comment=evil, author=evil)],
        risks=(evil,),
    )
    for page in (student_page(lab, grade), staff_page(lab, grade)):
        assert "<script" not in page and "&lt;script&gt;" in page
        assert not re.search("[\x1b\u202e\ud800]", page)


def test_huge_work_makes_a_page_of_bounded_size(make, lab):
    flood = "x" * 300_000
    failure = Failure("output", flood, flood, flood, flood, flood + "y", printed=flood)
    sources = (Source("cards.py", flood + "\n" * 20_000),)
    page = student_page(lab, make.grade(lab, make.result("a", failure), sources=sources))
    assert len(page) < 600_000
    assert "15,000 lines left out" in page
