"""Nothing in a user's sheet changes a grade without a word."""

import openpyxl
import pytest

from grader.course.exports.grades import GradedClass, Options
from grader.course.platforms.moodle import upload as moodle
from grader.kit.load import load_kit

WORKSHEET = (
    "Identifier,Full name,Status,Grade,Last modified (submission),Last modified (grade),{}\n"
    'Participant 5521,Ada Quill,"Submitted for grading - Extension granted until: {}",,'
    '"Monday, 8 February 2027, 9:15 AM",-,Old words\n'
)


def workbook(course, *sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in [["student", "points"], *rows]:
            sheet.append(row)
    change(book)
    book.save(course.folder / "marks.xlsx")


def test_an_extension_on_moodle_counts_or_goes_to_review(fresh):
    fresh.write({"moodle/Ada Quill_5521_assignsubmission_file/double.py": fresh.right})
    for until, score in (("Tuesday, 9 February 2027, 11:59 PM", "100"), ("soon", "needs-review")):
        fresh.write({"sheet.csv": WORKSHEET.format("Feedback comments", until)})
        fresh.run("grade", "moodle", "--roster", "sheet.csv", "-j1")
        assert fresh.scores() == {"5521": score}


@pytest.mark.parametrize("heading", ["Feedback comments", "Palautekommentit"])
def test_moodles_comments_are_left_out_of_the_export(fresh, heading):
    sheet = "sheet.csv", WORKSHEET.format(heading, "soon").encode()
    lab = load_kit(fresh.folder / "rubric.yaml").lab("double")
    made = moodle.gradebook(GradedClass(lab, [], []), Options(sheet))
    assert made.content.endswith(b",Last modified (grade)\r\n")


def test_a_hand_in_time_is_read_or_goes_to_review(course):
    times = "id,submitted at\nada,2/17/27 9:15\nbo,46425.385\ncy,Tuesday-ish\ndi,2/5/27 9:15\n"
    course.write({"times.csv": times})
    course.run("grade", "class", "--roster", "times.csv", "-j1")
    rows = course.rows()
    for each, days in (("ada", "12"), ("bo", "2")):
        assert rows[each]["late_days"] == days or rows[each]["status"] == "needs-review"
    assert rows["cy"]["status"] == "needs-review"


def test_hidden_sheets_never_count_and_visible_ones_are_asked_about(course):
    sheets = [["ada", -50]], [["ada", -2]]
    workbook(course, *sheets)
    assert "which sheet is meant" in course.run("mark", "--csv", "marks.xlsx", expect=2)
    workbook(course, *sheets, change=lambda book: setattr(book["S1"], "sheet_state", "hidden"))
    assert "hidden sheet `S1`" in course.run("mark", "--csv", "marks.xlsx")
    assert course.scores()["ada"] == "98"
    workbook(course, *sheets)
    course.run("mark", "--csv", "marks.xlsx#S1", "--correct")
    assert course.scores()["ada"] == "50"


def test_cells_are_read_as_shown_or_refused(course):
    workbook(course, [["ada", 0.8]], change=lambda b: setattr(b["S1"]["B2"], "number_format", "0%"))
    assert "line 2: `80%`" in course.run("mark", "--csv", "marks.xlsx", expect=2)
    workbook(course, [["ada", "=1-3"]])
    assert "cell B2" in course.run("mark", "--csv", "marks.xlsx", expect=2)
    workbook(course, [["ada", -2], ["bo"]], change=lambda book: book["S1"].merge_cells("B2:B3"))
    course.run("mark", "--csv", "marks.xlsx")
    assert [course.scores()[each] for each in ("ada", "bo")] == ["98", "48"]


@pytest.mark.parametrize(
    ("name", "rows", "choice", "score"),
    [
        ("marks (2).csv", "ada,-3\n", "--correct", "97"),
        ("Copy of marks.csv", "ada,-3\n", "--add", "92"),
        ("friday.csv", "ada,-3\nbo,-1\n", "--correct", "97"),
    ],
)
def test_a_corrected_sheet_under_another_name_is_asked_about(course, name, rows, choice, score):
    course.write({"marks.csv": "student,points\nada,-5\nbo,-1\n", name: f"student,points\n{rows}"})
    course.run("mark", "--csv", "marks.csv")
    assert "new version of marks.csv" in course.run("mark", "--csv", name, expect=2)
    assert course.scores()["ada"] == "95"
    course.run("mark", "--csv", name, choice)
    assert [course.scores()[each] for each in ("ada", "bo")] == [score, "49"]


def test_an_unknown_column_is_named_and_a_total_is_skipped(course):
    course.write({"marks.csv": "student,points,deduction\nada,-1,4\nTotal,-1,4\n"})
    said = course.run("mark", "--csv", "marks.csv")
    assert "not read: `deduction`" in said
    assert "row of sums" in said
    assert course.scores()["ada"] == "99"


@pytest.mark.parametrize("rows", ["ada,kiwi\nada,lime\n", "ada,kiwi;lime\nbo,kiwi\ncy,lime\n"])
def test_a_student_in_two_teams_is_named_and_nothing_changes(course, rows):
    before = (course.folder / "grades/gradebook.sqlite").read_bytes()
    course.write({"teams.csv": f"id,team\n{rows}"})
    assert "`ada` is in two teams" in course.run(
        "grade", "class", "--roster", "teams.csv", expect=2
    )
    assert (course.folder / "grades/gradebook.sqlite").read_bytes() == before
