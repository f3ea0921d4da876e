"""What `8eface8` stored opens whole: a kit of suites, its handout, and a term's gradebook."""

import csv
import json
import re
import shutil
import signal
import subprocess
import zipfile

import httpx
import pytest
import support

RELEASED = support.DATA / "released" / "8eface8"
OUTPUT = RELEASED / "output"
LABS = ["leap", "bank", "rain", "gcd"]
FIGURES = (
    *("name", "status", "score", "out_of", "correctness", "style", "provisional"),
    *("adjustment", "late_days", "late_penalty", "excused"),
)


def copy_course(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "course")
    (folder / "grades").mkdir()
    shutil.copy(OUTPUT / "gradebook.sqlite", folder / "grades")
    return folder


@pytest.fixture
def course(tmp_path):
    return copy_course(tmp_path)


@pytest.fixture(scope="module")
def unchanged_course(tmp_path_factory):
    """For the tests that change no grade."""
    return copy_course(tmp_path_factory.mktemp("released"))


def figures(lab_dir):
    return {key: [row[name] for name in FIGURES] for key, row in support.grades(lab_dir).items()}


def table(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def holds(new, old):
    """Whether every key of the old JSON is still there, with its value."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def for_each_member(listing):
    """A team's mark was a copy for each member, numbered in a row."""
    lines = []
    for line in listing.splitlines():
        team = re.fullmatch(r" *(\d+)  team \w+ \((.*?)\)(: .*)", line)
        if team is None:
            lines.append(line)
            continue
        for number, member in enumerate(team[2].split(", "), int(team[1])):
            lines.append(f"{number:>4}  {member}{team[3]}")
    return lines


@pytest.mark.parametrize("lab", LABS)
def test_marks_and_history_are_whole(unchanged_course, lab):
    commands = {"marks.txt": ["mark", "--list"], "history.txt": ["grade", "--history"]}
    for name, command in commands.items():
        said = support.grader(*command, "--lab", lab, cwd=unchanged_course, env={"TZ": "UTC"})
        released = (OUTPUT / lab / name).read_text(encoding="utf-8")
        assert for_each_member(said.stdout) == for_each_member(released)


def test_the_term_and_the_exports_are_the_same(unchanged_course):
    grades = unchanged_course / "grades"
    support.grader("term", cwd=unchanged_course)
    assert table(grades / "term.csv") == table(OUTPUT / "term.csv")
    for platform, lab in (("canvas", "bank"), ("moodle", "rain")):
        support.grader("export", platform, "--lab", lab, cwd=unchanged_course)
        name = f"{lab}/exports/{lab}-{platform}.csv"
        assert (grades / name).read_bytes() == (OUTPUT / name).read_bytes()


def test_decisions_on_pairs_hold(unchanged_course):
    def flagged(folder):
        pairs = table(folder / "gcd/similarity/pairs.csv")
        return {frozenset([row["a"], row["b"]]) for row in pairs if row["flagged"] == "yes"}

    support.grader("similar", "--lab", "gcd", cwd=unchanged_course)
    assert flagged(unchanged_course / "grades") == flagged(OUTPUT)
    assert {"cy", "di"} in flagged(OUTPUT)
    pages = (unchanged_course / "grades/gcd/similarity").glob("pair-*.html")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert "Sent to the instructor" in text
    assert "The lecture&#39;s example" in text


@pytest.mark.parametrize(
    ("lab", "student", "results"),
    [("leap", "gus", "di"), ("bank", "4711", "4712"), ("rain", "5521", ""), ("gcd", "ada", "")],
)
def test_stored_runs_and_new_ones_give_the_same_scores(course, lab, student, results):
    released = figures(OUTPUT / lab)
    # A comment draws the class from its stored runs.
    support.grader("mark", student, "--lab", lab, "--comment", "Seen.", cwd=course)
    assert figures(course / "grades" / lab) == released
    if results:
        name = f"{lab}/results/{results}.json"
        old = json.loads((OUTPUT / name).read_bytes())
        assert holds(json.loads((course / "grades" / name).read_bytes()), old)
    said = support.grader("grade", "--lab", lab, "--rerun", "-j", 1, cwd=course).stdout
    assert "(0 run" not in said
    assert "would change" not in said
    assert figures(course / "grades" / lab) == released


def test_the_portal_has_its_links_teams_comments_questions_and_release(course):
    command = ["serve", "--rubric", "kit/rubric.yaml", "--lab", "leap", "--roster", "roster.csv"]
    with (
        subprocess.Popen(
            [*support.COMMAND, *command, "--port", "0", "-j", "1"],
            cwd=course,
            stdout=subprocess.PIPE,
            text=True,
        ) as portal,
        httpx.Client(trust_env=False, verify=False, timeout=180) as http,
    ):
        try:
            origin = re.search(r"http://[\d.:]+", portal.stdout.readline())[0]
            links = {
                row["id"]: re.sub(r"^http://[^/]+", origin, row["link"])
                for name in ("links.csv", "staff-links.csv")
                for row in table(OUTPUT / name)
            }
            ada = http.get(links["ada"]).text
            assert "You are in a team with Bo Lee" in ada
            assert "Attempt 2" in ada
            assert "Attempt 3" not in ada
            assert "The grades for this lab are out" in ada
            cy = http.get(f"{links['cy']}/labs/leap/grade").text
            for text in ("<b>77</b>", "Why is 2000 a leap year?", "It is divisible by 400."):
                assert text in cy
            assert "Missed the demonstration." in http.get(f"{links['fay']}/labs/leap/grade").text
            assert "demonstration" not in http.get(f"{links['eve']}/labs/leap/grade").text

            assert http.get(links["ben"]).status_code == 303
            lab = f"{origin}/staff/labs/leap"
            comments = http.get(f"{lab}/comments").text
            assert re.search(r"Most centuries are not leap years.*?Given to 1 ", comments, re.S)
            assert re.search(r"Clear docstring.*?Given to 2 ", comments, re.S)
            assert "Can I have the points back?" in http.get(f"{lab}/questions").text
            assert "Grades are released" in http.get(lab).text
        finally:
            portal.send_signal(signal.SIGINT)
            portal.communicate(timeout=120)


def test_a_handout_with_a_public_suite_checks(tmp_path):
    with zipfile.ZipFile(RELEASED / "leap-handout.zip") as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / "leap"
    assert (folder / ".stubs/suite-checks.json").exists()
    support.grader("check", cwd=folder, expect=1)
    shutil.copy(RELEASED / "kit/reference/leap/leap.py", folder)
    assert "20 of the 20 points" in support.grader("check", cwd=folder).stdout
