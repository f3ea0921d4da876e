"""One record for each student, whatever brings their work; and `grader match` for the rest."""

import csv
import io
import itertools

import pytest
import support
from intake.classes import kit_of, take_into
from intake.downloads import EVERYONE, LAYOUTS, MAIN, PRESENT, SHEETS, save, zipped

from grader.course.store import Gradebook

CODES = {person: f"# {person.login}\n".encode() for person in PRESENT}
PLATFORMS = ("folder", "canvas", "moodle", "blackboard", "brightspace", "gradescope")


def students_after(tmp_path, *sources):
    """Take each download, with any class list, into a lab of its own. Give the course's records."""
    labs = [f"l{number}" for number in range(len(sources))]
    with Gradebook(tmp_path / "grades", create=True) as book:
        for lab_id, (entries, sheet) in zip(labs, sources, strict=True):
            download = save(tmp_path, f"{lab_id}.zip", zipped(entries))
            roster = sheet and save(tmp_path, f"{lab_id}.csv", sheet)
            taken = take_into(book, kit_of(MAIN, *labs), lab_id, download, roster)
        return book.students.all(), taken


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(PLATFORMS, 2)))
def test_two_platforms_with_their_own_sheets_have_the_same_students(tmp_path, first, second):
    sources = [(LAYOUTS[each][1](CODES), SHEETS[LAYOUTS[each][2]]) for each in (first, second)]
    students, _ = students_after(tmp_path, *sources)
    assert [each.state for each in students] == ["listed"] * len(EVERYONE)


def moodle(name, number):
    return {f"{name}_{number}_assignsubmission_file/{MAIN}": b"x"}, None


def canvas(name, number):
    return {f"{name}_{number}_90210_{MAIN}": b"x"}, None


def listed(name):
    return {f"7/{MAIN}": b"x"}, f"id,name\n7,{name}\n"


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        (moodle("Ada Quill", 5521), moodle("Ada Quill", 6010), 1),
        (moodle("Ada Quill", 5521), moodle("Bo Lee", 5521), 2),
        (moodle("Ada Quill", 5521), canvas("quillada", 4711), 1),
        (canvas("quillada", 4711), moodle("Ada Quill", 5521), 1),
        (canvas("quillada", 4711), canvas("quillada", 4712), 2),
        (canvas("quillada", 4711), canvas("parkada", 4711), 1),
        (listed("Ada Quill"), listed("Bo Lee"), 2),
        (({f"Ada/{MAIN}": b"x"}, None), ({"l1-ada/.git/HEAD": b""}, None), 1),
    ],
)
def test_who_is_one_student(tmp_path, one, other, count):
    assert len(students_after(tmp_path, one, other)[0]) == count


def test_namesakes_are_never_guessed(tmp_path):
    twins = moodle("Ada Quill", 5521)[0] | moodle("Ada Quill", 5522)[0]
    _, taken = students_after(tmp_path, (twins, None), canvas("quillada", 4711))
    assert taken.likely == {"4711": ["5521", "5522"]}


def term(course):
    course.run("term")
    rows = csv.DictReader(io.StringIO(course.read("grades/term.csv")))
    return {row["id"]: row["double"] for row in rows}


def test_work_that_fits_two_waits_and_is_settled_once(course):
    course.write({"moodle/Sam Lee_9_assignsubmission_file/double.py": course.right})
    assert "grader match" in course.run("grade", "moodle")
    assert "Could be: Sam Lee (cy); Sam Lee (di)" in course.run("match")
    assert list(term(course)) == ["ada", "bo", "cy", "di", "eve"]
    course.run("mark", "9", "--points", -1)
    assert "Both have work" in course.run("match", "9", "di", expect=2)
    course.run("match", "9", "di", "--apply")
    assert [term(course)[each] for each in ("cy", "di")] == ["50", "99"]

    course.write({"moodle/Sam Lee_9_assignsubmission_file/double.py": course.half_right})
    assert "grader match" not in course.run("grade", "moodle")
    assert term(course)["di"] == "49"
    assert "Nothing waits" in course.run("match")


def test_a_wrong_match_is_undone(course):
    before = course.scores()
    course.write({"class/stray/double.py": course.right})
    course.run("grade", "class")
    course.run("match", "stray", "eve")
    assert course.scores() == before | {"eve": "100"}
    course.run("match", "stray", "--undo")
    assert course.scores() == before | {"stray": "needs-review"}
    course.run("match", "stray", "--new")
    assert term(course)["stray"] == "100"


def test_work_that_is_no_students_stays_out(course):
    before = course.scores()
    course.write({"class/tester/double.py": course.right})
    course.run("grade", "class")
    course.run("match", "tester", "--ignore")
    assert "`tester` was left out" in course.run("grade", "class")
    assert course.scores() == before


def test_a_canvas_download_after_a_plain_roster_adds_no_row(course):
    sheet = "Student,ID,SIS User ID,SIS Login ID,Section,double (1)\n"
    for number, (login, row) in enumerate(course.rows().items(), 4711):
        sheet += f"{row['name']},{number},,{login},A,\n"
    course.write({"canvas.csv": sheet, "canvas/leesam_4714_90210_double.py": course.right})
    course.run("grade", "canvas", "--roster", "canvas.csv")
    assert term(course) == {"ada": "100", "bo": "50", "cy": "50", "di": "100", "eve": ""}
    assert len(support.grades(course.lab_dir)) == 5
