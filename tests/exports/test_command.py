"""From a platform's download to its upload in two commands, with real grading."""

import csv
import shutil

import pytest
import support
from intake.downloads import ADA, LAYOUTS, LI, SHEETS, ZOE, save, zipped

CODES = {
    ADA: support.SOLUTION.encode(),
    ZOE: b"class ThirtyOne:\n  def findWinner(self, hands):\n    return 0\n",
    LI: support.STUB.encode(),
}
PLATFORMS = ["canvas", "moodle", "blackboard", "brightspace"]


def grade(folder, layout):
    _, make, sheet = LAYOUTS[layout]
    save(folder, "download.zip", zipped(make(CODES)))
    roster = save(folder, "sheet.csv", SHEETS[sheet])
    options = ["--roster", roster, "--rubric", support.RUBRIC, "--replace", "-j1"]
    support.grader("grade", "download.zip", *options, cwd=folder)
    roster.unlink()
    rows = support.grades(folder / "grades/thirty-one").values()
    return {
        person: (row["status"], row["score"])
        for person in CODES
        for row in rows
        if person.last in row["name"]
    }


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    scores = grade(folder, "folder")
    assert (scores[ADA], scores[LI]) == (("graded", "100"), ("not-attempted", "0"))
    assert 0 < float(scores[ZOE][1]) < 100
    return folder, scores


@pytest.mark.parametrize("layout", [*PLATFORMS, "gradescope"])
def test_a_download_gets_the_grades_of_a_plain_folder_and_goes_back(tmp_path, plain, layout):
    if layout != "canvas":  # runs of equal files are reused, which saves time and proves them equal
        shutil.copytree(plain[0] / "grades", tmp_path / "grades")
    assert grade(tmp_path, layout) == plain[1]
    if layout in PLATFORMS:
        said = support.grader("export", layout, cwd=tmp_path).stdout
        path = f"grades/thirty-one/exports/thirty-one-{layout}.csv"
        assert f"Wrote {path}\nIn {layout.title()}: " in said
        assert "Left out 1 student with no work" in said
        (row,) = (row for row in read(tmp_path / path) if ZOE.login in str(row))
        assert plain[1][ZOE][1] in row.values()


def test_each_check_has_a_row(plain, tmp_path):
    support.grader("export", "csv", "--to", tmp_path / "new/c.csv", cwd=plain[0])
    rows = read(tmp_path / "new/c.csv")
    ada = [row for row in rows if row["id"] == ADA.login]
    assert {row["verdict"] for row in ada} == {"passed"}
    assert sum(float(row["earned"]) for row in ada) == pytest.approx(70, abs=0.005 * len(ada))
    assert any(row["verdict"] == "failed" and row["message"] for row in rows)


def test_a_sheet_given_at_export_must_be_the_platforms(plain, tmp_path):
    sheet = save(tmp_path, "s.csv", SHEETS["moodle"])
    support.grader("export", "moodle", "--sheet", sheet, "--to", tmp_path, cwd=plain[0])
    assert read(tmp_path / "thirty-one-moodle.csv")[0]["Grade"] == "100"
    refused = support.grader("export", "canvas", "--roster", sheet, cwd=plain[0], expect=2)
    assert "s.csv is not a sheet that Canvas exported" in refused.stderr


def test_there_must_be_grades(tmp_path):
    assert "grader grade" in support.grader("export", "canvas", cwd=tmp_path, expect=2).stderr
    assert not list(tmp_path.iterdir())
