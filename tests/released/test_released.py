"""What the release stored opens whole, and gives the scores that it gave."""

import csv
import io
import json
import re
import shutil
import signal
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import httpx
import pytest
import support

RELEASED = support.DATA / "released"
FIGURES = (
    *("name", "status", "score", "out_of", "correctness", "style", "provisional"),
    *("adjustment", "late_days", "late_penalty", "excused"),
)


@pytest.fixture
def course(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "course")
    (folder / "output").rename(folder / "grades")
    for table in folder.glob("grades/*/grades.csv"):
        table.unlink()
    return folder


def figures(lab_dir):
    return {key: [row[name] for name in FIGURES] for key, row in support.grades(lab_dir).items()}


def links(name):
    with (RELEASED / "output" / name).open(encoding="utf-8", newline="") as stream:
        return {row["id"]: row["link"] for row in csv.DictReader(stream)}


def holds(new, old):
    """Whether every key of the old JSON is still there, with its value."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_every_mark_is_listed_as_it_was(course):
    said = support.grader("mark", "--list", "--lab", "double", cwd=course, env={"TZ": "UTC"})
    assert said.stdout == (RELEASED / "marks.txt").read_text(encoding="utf-8")


def test_a_gradebook_of_the_first_format_is_upgraded_with_its_marks(course):
    with closing(sqlite3.connect(course / "grades/gradebook.sqlite")) as book:
        book.executescript(
            "DROP TABLE links; DROP TABLE releases; DROP TABLE portal; PRAGMA user_version = 1"
        )
    said = support.grader("mark", "ada", "--points", 1, "--lab", "double", cwd=course)
    assert "ada: 98 → 99" in said.stdout


@pytest.mark.parametrize(("lab", "student"), [("double", "lu"), ("thirty-one", "perfect")])
def test_stored_runs_and_new_ones_give_the_same_scores(course, lab, student):
    released = figures(RELEASED / "output" / lab)
    # A comment publishes the class from its stored runs.
    support.grader("mark", student, "--lab", lab, "--comment", "Seen.", cwd=course)
    assert figures(course / "grades" / lab) == released
    if lab == "double":
        old = json.loads((RELEASED / "output/double/bo.json").read_bytes())
        new = json.loads((course / "grades/double/results/bo.json").read_bytes())
        assert holds(new, old | {"format": new["format"]})
        # The upgrade step of CHANGELOG.md. Without it, di's `return n` would earn no style.
        with (course / "small/rubric.yaml").open("a", encoding="utf-8") as rubric:
            rubric.write("style: {earned_on_work: false}\n")
    said = support.grader("grade", "--lab", lab, "--rerun", "-j", 1, cwd=course).stdout
    assert "(0 run" not in said
    assert "changed:" not in said
    assert figures(course / "grades" / lab) == released


def test_old_links_and_the_submit_route_work(course):
    command = ["serve", "--rubric", "small/rubric.yaml", "--roster", "roster.csv", "--port", "0"]
    with (
        subprocess.Popen(
            [*support.COMMAND, *command, "-j", "1"], cwd=course, stdout=subprocess.PIPE, text=True
        ) as portal,
        httpx.Client(trust_env=False, verify=False, timeout=180) as http,
    ):
        try:
            origin = re.search(r"http://[\d.:]+", portal.stdout.readline())[0]
            jo = re.sub(r"^http://[^/]+", origin, links("links.csv")["jo"])
            ben = re.sub(r"^http://[^/]+", origin, links("staff-links.csv")["ben"])
            assert "Attempt 2" in http.get(jo).text
            assert http.get(ben).status_code == 303
            assert "Jo Marsh" in (http.get(f"{origin}/staff/labs/double").text)
            assert http.get(f"{jo}/api/labs/double/attempts/1").json()["graded"]
            upload = io.BytesIO()
            with zipfile.ZipFile(upload, "w") as archive:
                archive.writestr("double.py", "def double(n):\n  return n + n\n")
            receipt = http.post(
                f"{jo}/api/labs/double/attempts",
                content=upload.getvalue(),
                headers={"Content-Type": "application/zip"},
            )
            assert receipt.status_code == 201
            assert holds(receipt.json(), {"format": 1, "attempt": 3, "attempts_left": 2})
        finally:
            portal.send_signal(signal.SIGINT)
            portal.communicate(timeout=120)


@pytest.mark.parametrize(
    ("handout", "solution"),
    [
        ("double", "small/reference/double/double.py"),
        ("thirty-one", "thirty_one/reference/thirty_one/thirty_one.py"),
    ],
)
def test_an_old_handout_checks(tmp_path, handout, solution):
    with zipfile.ZipFile(RELEASED / f"{handout}-handout.zip") as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / handout.replace("-", "_")
    support.grader("check", cwd=folder, expect=1)
    shutil.copy(RELEASED / solution, folder)
    support.grader("check", cwd=folder)
