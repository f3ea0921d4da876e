"""Every row of a released gradebook outlives the migration, and one student's rows become one."""

import csv
import shutil
import sqlite3
from contextlib import closing

import pytest
import support

from grader.course.store import Gradebook

RELEASED = support.DATA / "released"
SAMPLES = {"output": 2, "8eface8/output": 3, "8eface8/split": 3}
UNCHANGED = ("labs", "blobs", "works", "runs", "links", "releases", "portal", "shared_comments")
# For the tables that changed their form: the new name, and the columns that every row must keep.
CARRIED_OVER = {
    "sources": ("sources", "lab, path, platform, sheet_name, sheet"),
    "attempts": ("hand_ins", "lab, work, notes, submitted_at, late_flag, origin"),
    "marks": (
        "marks",
        "lab, kind, points, comment, target, passed, file, line, until, author, work, origin, "
        "undone_at, undone_by",
    ),
    "score_changes": ("score_changes", "id, lab, before, after, causes, marks, made_at"),
    "questions": ("questions", "id, lab, subject, text, asked_at, answer, answered_by"),
    "pair_decisions": ("pair_decisions", "id, lab, works, verdict, note, author, made_at"),
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_row_outlives_the_migrations(tmp_path, sample):
    frozen = RELEASED / sample / "gradebook.sqlite"
    shutil.copy(frozen, tmp_path)
    with Gradebook(tmp_path) as book:
        book.verify()
    with (
        closing(sqlite3.connect(f"file:{frozen}?immutable=1", uri=True)) as old,
        closing(sqlite3.connect(tmp_path / "gradebook.sqlite")) as new,
    ):
        assert old.execute("PRAGMA user_version").fetchone() == (SAMPLES[sample],)
        assert new.execute("PRAGMA foreign_key_check").fetchall() == []
        tables = {name for (name,) in old.execute("SELECT name FROM sqlite_master")}
        for table in tables.intersection(UNCHANGED):
            rows = old.execute(f"SELECT * FROM {table} ORDER BY rowid")
            columns = ", ".join(each[0] for each in rows.description)
            kept = new.execute(f"SELECT {columns} FROM {table} ORDER BY rowid")
            assert kept.fetchall() == rows.fetchall(), table
        for table in tables.intersection(CARRIED_OVER):
            new_name, columns = CARRIED_OVER[table]
            kept = new.execute(f"SELECT {columns} FROM {new_name}")
            assert set(kept) == set(old.execute(f"SELECT {columns} FROM {table}")), table
        if sample != "8eface8/split":
            kept = new.execute("SELECT lab, id, name, active FROM enrolments")
            assert set(kept) == set(old.execute("SELECT lab, id, name, active FROM students"))


def copy_course(tmp_path, sample):
    folder = shutil.copytree(RELEASED / "8eface8/kit", tmp_path / "kit").parent
    (folder / "grades").mkdir()
    shutil.copy(RELEASED / "8eface8" / sample / "gradebook.sqlite", folder / "grades")
    return folder


def test_rows_that_were_one_student_become_one_with_all_their_marks(tmp_path):
    course = copy_course(tmp_path, "split")
    support.grader("term", cwd=course)
    with (course / "grades/term.csv").open(encoding="utf-8", newline="") as stream:
        assert [row["id"] for row in csv.DictReader(stream)] == ["ada", "bo", "cy", "di"]
    bank = support.grades(course / "grades/bank")
    assert [row["status"] for row in bank.values()].count("missing") == 1
    assert len(bank) == 4
    marks = support.grader("mark", "Ada Quill", "--list", "--lab", "bank", cwd=course).stdout
    assert "Name your constants." in marks and "Seen on Canvas." in marks
    assert "These rows were one student" in (course / "grades/bank/index.html").read_text("utf-8")


def test_a_mark_that_was_given_to_both_rows_of_a_student_counts_once(tmp_path):
    course = copy_course(tmp_path, "split")
    with closing(sqlite3.connect(course / "grades/gradebook.sqlite")) as book, book:
        book.execute(
            "UPDATE marks SET (kind, points, comment) = "
            "(SELECT kind, points, comment FROM marks WHERE student = 'ada') WHERE student = '4711'"
        )
    support.grader("term", cwd=course)
    assert support.grades(course / "grades/bank")["4711"]["adjustment"] == "-1"
    marks = support.grader("mark", "--list", "--lab", "bank", cwd=course).stdout
    assert (marks.count("Name your constants."), marks.count("[undone]")) == (2, 1)


def test_an_upgrade_moves_no_released_grade_though_the_rubric_has_been_edited(tmp_path):
    course = copy_course(tmp_path, "output")
    rubric = course / "kit/rubric.yaml"
    rubric.write_text(rubric.read_text("utf-8").replace("points: 100", "points: 50"), "utf-8")
    released = support.grades(RELEASED / "8eface8/output/leap")

    def scores(rows):
        return {key: row["score"] for key, row in rows.items()}

    support.grader("mark", "--list", "--lab", "leap", cwd=course)
    assert scores(support.grades(course / "grades/leap")) == scores(released)
    said = support.grader("grade", "--lab", "leap", "-j1", cwd=course, expect=2)
    assert "cy: 77 →" in said.stdout
    assert scores(support.grades(course / "grades/leap")) == scores(released)
    support.grader("grade", "--lab", "leap", "-j1", "--apply", cwd=course)
    assert scores(support.grades(course / "grades/leap"))["cy"] != "77"
