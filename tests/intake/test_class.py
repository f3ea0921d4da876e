"""A plain folder as a class, with and without a roster."""

import os

import pytest
import support
from intake.classes import take_class
from intake.downloads import MAIN, SHEETS, save, zipped

from grader.core.errors import UsageError
from grader.course.intake.downloads import open_download
from grader.course.intake.work import Hints, with_files


def take(tmp_path, files, roster=None):
    folder = support.write(tmp_path / "class", files)
    return take_class(folder, roster and save(tmp_path, "roster.csv", roster), MAIN)


def read(tmp_path, files, roster=None):
    taken = take(tmp_path, files, roster)
    return taken.rows, taken.notices


def test_every_entry_is_a_row(tmp_path):
    folder = tmp_path / "class"
    (folder / "empty").mkdir(parents=True)
    (folder / "link").symlink_to(support.write(tmp_path / "secret", {MAIN: b"answers"}))
    os.mkfifo(folder / "pipe")
    files = {"j.doe/a.py": b"1", "bin/a.py": b"2", "cy.py": b"3", "di.tar.gz": b"junk"}
    files |= {"ed.zip": zipped({"a.py": b"4"}), ".git/x": b"", "README.md": b""}
    rows, notices = read(tmp_path, files)
    assert {key: (dict(each.files), bool(each.problem)) for key, each in rows.items()} == {
        "bin": ({"a.py": b"2"}, False),
        "cy": ({"cy.py": b"3"}, False),
        "di": ({}, True),
        "ed": ({"a.py": b"4"}, False),
        "empty": ({}, False),
        "j.doe": ({"a.py": b"1"}, False),
        "link": ({}, True),
        "pipe": ({}, True),
    }
    assert list(rows) == sorted(rows)
    assert "README.md" in notices


def test_ids_differ_even_without_letter_case(tmp_path):
    names = ["ada/a.py", "ada.py", "Bo/a.py", "bo/a.py", "bo-2/a.py"]
    source = save(tmp_path, "class.zip", zipped(dict.fromkeys(names, b"x")))
    assert list(take_class(source).rows) == ["ada", "ada.py", "Bo", "bo-2", "bo-3"]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["class/ada.py", "class/bo.py"], ["ada", "bo"]),
        (["class/ada/a.py"], ["ada"]),
        ([f"ada/{MAIN}", "ada/cards.py"], ["ada"]),
        ([MAIN, "cards.py"], ["work"]),
    ],
)
def test_a_folder_around_a_zipped_class_is_no_student(tmp_path, names, ids):
    source = save(tmp_path, "work.zip", zipped(dict.fromkeys(names, b"x")))
    assert list(take_class(source, main=MAIN).rows) == ids


def test_a_name_that_is_not_utf8(tmp_path):
    rows, _ = read(tmp_path, {os.fsdecode(b"Zo\xeb/a.py"): b"x"})
    assert rows["Zoë"].files == {"a.py": b"x"}


def test_a_file_that_vanishes_costs_only_its_own_row(tmp_path):
    folder = support.write(tmp_path / "class", {"ada/a.py": b"1", "bo/a.py": b"2"})
    with open_download(folder, Hints([])) as download:
        (folder / "ada/a.py").unlink()
        ada, bo = (with_files(each.who, each.entries) for each in download.attempts)
    assert "can't be read" in ada.problem
    assert bo.files == {"a.py": b"2"}


def test_one_students_work_is_not_a_class(tmp_path):
    rows, notices = read(tmp_path, {MAIN: b"x", "test_public.py": b"", "notes/a.txt": b""})
    assert list(rows) == ["class"]
    assert "one student's work" in notices


@pytest.mark.parametrize("pattern", ["{}.py", "{}/" + MAIN])
def test_a_stray_main_file_does_not_hide_the_class(tmp_path, pattern):
    rows, _ = read(tmp_path, {MAIN: b"x"} | {pattern.format(name): b"y" for name in "abc"})
    assert list(rows) == ["a", "b", "c", "thirty_one"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("none", None, "does not exist"),
        ("d.zip", b"PK", "damaged"),
        ("d.zip", zipped({}), "no work"),
    ],
)
def test_a_bad_source_is_named(tmp_path, name, content, message):
    path = tmp_path / name if content is None else save(tmp_path, name, content)
    with pytest.raises(UsageError, match=f"{name} .*{message}"):
        take_class(path)


ROSTER = """id,name,email
s1,Ada Quill,aq@example.edu
007,Søren Núñez,sn@example.edu
s3,Jo Lee,jo1@example.edu
s4,Jo Lee,jo2@example.edu
"""


@pytest.mark.parametrize(
    ("entry", "student"),
    [
        *[
            (entry, "s1")
            for entry in ("s1", "S1", "aq", "AQ@example.edu", "Quill, Ada", "ada_quill")
        ],
        *[(entry, "007") for entry in ("7", "soren-nunez", "NúñezSøren")],
        ("jo2", "s4"),
    ],
)
def test_work_is_matched_and_keeps_its_entrys_name(tmp_path, entry, student):
    taken = take(tmp_path, {f"{entry}/a.py": b"x"}, ROSTER)
    assert (taken.students[entry].id, taken.rows[entry].problem, taken.notices) == (student, "", "")
    assert sum(each.missing for each in taken.rows.values()) == 3


@pytest.mark.parametrize(
    ("entry", "problem", "likely"),
    [
        ("Ada Quil", "nobody", ["s1"]),
        ("ada", "nobody", []),
        ("aq@elsewhere.example", "nobody", []),
        ("Jo Lee", "2 people", ["s3", "s4"]),
    ],
)
def test_doubtful_work_is_listed_and_kept(tmp_path, entry, problem, likely):
    taken = take(tmp_path, {f"{entry}/a.py": b"x"}, ROSTER)
    rows = taken.rows
    assert rows[entry].files == {"a.py": b"x"}
    assert problem in rows[entry].problem
    assert taken.likely == {entry: likely}
    assert "grader match" in taken.notices and entry in taken.notices
    assert sum(each.missing for each in rows.values()) == 4


@pytest.mark.parametrize(
    ("inside", "roster", "ids"),
    [
        (["lab-a/.git/HEAD", "lab-b/.git/HEAD"], None, {"a", "b"}),
        (["a/x.py", "b.py"], "id\na\nb\n", {"a", "b"}),
        (["old/x.py", "new/x.py"], None, {"outer"}),
    ],
)
def test_a_lone_folder_is_looked_into_only_where_it_plainly_holds_a_class(
    tmp_path, inside, roster, ids
):
    rows, _ = read(tmp_path, {f"outer/{name}": b"x" for name in inside}, roster)
    assert set(rows) == ids


def test_the_output_folder_is_no_student(tmp_path):
    folder = support.write(tmp_path, {"ada/a.py": b"x", "grades/x": b""})
    with open_download(folder, Hints([]), [folder / "grades"]) as download:
        assert [each.who.id for each in download.attempts] == ["ada"]


@pytest.mark.parametrize("heading", ["id", "username"])
def test_the_remedy_for_namesakes_works(tmp_path, heading):
    roster = f"{heading},name,account\ns3,Jo Lee,\ns4,Jo Lee,Jo Lee\n"
    taken = take(tmp_path, {"Jo Lee/a.py": b"x"}, roster)
    assert (taken.students["Jo Lee"].id, taken.rows["s3"].missing) == ("s4", True)


def test_two_pieces_of_work_for_one_student_both_need_review(tmp_path):
    rows, notices = read(tmp_path, {"s1/a.py": b"1", "Ada Quill/a.py": b"2"}, ROSTER)
    assert "same student" in rows["s1"].problem
    assert "same student" in rows["Ada Quill"].problem
    assert "2 pieces of work" in notices


def test_a_missing_student_has_the_id_that_their_folder_will_have(tmp_path):
    rows, _ = read(tmp_path, {"aquill/a.py": b"x"}, SHEETS["canvas"])
    assert list(rows) == ["aquill", "bo", "li.wei", "z_nunez"]


def test_a_platforms_number_that_equals_someone_elses_id_is_chance(tmp_path):
    files = {f"Ada {last}_5_assignsubmission_file/a.py": b"x" for last in ("Quill", "Other")}
    rows, _ = read(tmp_path, files, "id,name\n5,Ada Smith\n9,Ada Quill\n")
    assert rows["5"].missing
    assert rows["9"].files
    assert "nobody" in rows["5-2"].problem


def test_a_namesake_is_not_taken_for_a_student_whom_the_sheet_lacks(tmp_path):
    rows, _ = read(tmp_path, {"quillada_5000_90210_a.py": b"x"}, SHEETS["canvas"])
    assert rows["4711"].missing
    assert "nobody" in rows["5000"].problem
