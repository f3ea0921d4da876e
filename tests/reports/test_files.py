"""The output folder: names, grades.csv and results."""

import json
import pickle
from urllib.parse import unquote

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.model import Submission
from grader.reports.files import spreadsheet_text, write_class_files, write_student_files
from grader.reports.overview import summarise
from grader.reports.pages import file_link, file_stem


def write(lab, grades, folder):
    for grade in grades:
        write_student_files(lab, grade, folder)
    write_class_files(lab, (summarise(lab, grade) for grade in grades), folder)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_same_grades_in_any_order_give_the_same_files(make, lab, tmp_path):
    grades = [make.busy(lab, "zoë b"), make.grade(lab, who="al")]
    files = write(lab, grades, tmp_path / "first")
    assert files == write(lab, grades[::-1], tmp_path / "second")
    kinds = (("reports", "html"), ("staff", "html"), ("results", "json"))
    each = {f"{folder}/{name}.{suffix}" for name in ("al", "zoë b") for folder, suffix in kinds}
    assert set(files) == {"index.html", "grades.csv", *each}
    assert files["grades.csv"].startswith(b"id,name,status,score,out_of,correctness,style,")
    assert b'href="staff/zo%C3%AB%20b.html"' in files["index.html"]


def test_scores_are_blank_where_there_is_no_grade(make, lab, tmp_path):
    grades = [
        make.busy(lab, "graded"),
        make.grade(lab, who="review", review="Unreadable."),
        make.grade(lab, who="error", error="No compiler."),
        make.grade(lab, who=Submission("missing", missing=True), checks=(), sources=()),
        make.grade(lab, who="stub", attempted=False, checks=()),
    ]
    files = write(lab, grades, tmp_path)
    rows = support.grades(tmp_path)
    columns = ("status", "score", "correctness", "style", "provisional")
    assert {name: [row[column] for column in columns] for name, row in rows.items()} == {
        "error": ["error", "", "", "", ""],
        "graded": ["graded", "60.6", "38", "27.33", ""],
        "missing": ["missing", "", "", "", ""],
        "review": ["needs-review", "", "", "", "100"],
        "stub": ["not-attempted", "0", "0", "0", ""],
    }
    for name, row in rows.items():
        results = json.loads(files[f"results/{name}.json"])
        assert results["format"] == 1
        for column in columns:
            assert row[column] == ("" if results[column] is None else str(results[column]))


def test_results_hold_each_check_and_finding(make, lab, tmp_path):
    results = json.loads(write(lab, [make.busy(lab)], tmp_path)["results/ada.json"])
    [aces] = [check for check in results["checks"] if check["id"] == "id_aces"]
    assert (aces["earned"], aces["possible"], aces["failure"]["expected"]) == (0, 9.33, "21")
    assert [(each["line"], each["lost"]) for each in results["findings"]] == [(7, 1), (9, 1.67)]


def test_the_manual_names_every_column_and_key(make, lab, tmp_path):
    results = json.loads(write(lab, [make.busy(lab)], tmp_path)["results/ada.json"])
    manual = (support.ROOT / "docs/outputs.md").read_text(encoding="utf-8")
    keys = {*results, *support.grades(tmp_path)["ada"], *results["checks"][2]["failure"]}
    keys.update(*(results[name][0] for name in ("parts", "checks", "findings", "marks")))
    assert [key for key in keys if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("cell", ["=1+1", "+SUM(A1)", "-2+3", "@x", " =1", "\t=1", "＝1"])
def test_a_formula_stays_text(make, lab, tmp_path, cell):
    write(lab, [make.grade(lab, who=Submission("ada", cell))], tmp_path)
    assert support.grades(tmp_path)["ada"]["name"] == f"'{cell}"


@pytest.mark.parametrize("cell", ["-2.5", "O'Neil, Zoë", "a=b", ""])
def test_numbers_and_names_are_left_alone(cell):
    assert spreadsheet_text(cell) == cell


@pytest.mark.parametrize("name", ["ada", "Zoë O'Neil", "a.b@x.edu", "李 明", "50% #1", "main.py"])
def test_an_ordinary_id_names_its_files(name):
    assert file_stem(name) == name
    assert unquote(file_link("staff", name)) == f"staff/{name}.html"
    assert "#" not in file_link("staff", name)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.text("a./\\ :\0\n~é", max_size=6) | st.sampled_from(["CON", "nul.x", "é" * 300, "\udc80"])
)
def test_any_id_gives_a_safe_name_of_its_own(name):
    stem = file_stem(name)
    assert 0 < len(stem.encode()) <= 200
    assert not set(stem) & set("/\\:\0\n") and stem == stem.strip(". ")
    assert stem.partition(".")[0].upper() not in ("CON", "NUL")
    assert stem != file_stem(name + "/")
    assert stem == name or file_stem(stem) != stem


def test_a_row_is_small_and_survives_json_and_pickle(make, lab):
    row = summarise(lab, make.busy(lab))
    assert row == json.loads(json.dumps(row)) == pickle.loads(pickle.dumps(row))
    assert len(json.dumps(row)) < 2000
