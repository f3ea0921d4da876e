"""The term's totals, held to a separate calculation and to what must never lower one."""

import csv
import itertools
import random
import shutil
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.model import Mark, Submission
from grader.course.enrolment import Enrolment
from grader.course.identity import identify
from grader.course.intake import read_class
from grader.course.store import Filed, Gradebook
from grader.kit.lab import Lab
from grader.kit.lateness import lateness
from grader.kit.load import load_kit
from grader.kit.schema import LabSettings, TermSettings
from grader.kit.term import LabResult, add_up

START = datetime(2020, 1, 10, 23, 59, tzinfo=timezone.utc)


def term_rows(folder):
    with (folder / "grades/term.csv").open(encoding="utf-8", newline="") as stream:
        return {row["id"]: row for row in csv.DictReader(stream)}


def test_300_students_and_12_labs_agree_with_a_separate_calculation(fresh):
    """Teams and times come through intake. Scores are set by hand, so no code runs."""
    draw, students = random.Random(15), [f"s{n:03}" for n in range(300)]
    weeks = draw.sample(range(12), 12)  # the rubric's order is not that of the deadlines
    labs = {
        f"l{n}": (START + timedelta(weeks=week), draw.choice([10, 20, 50, 100]))
        for n, week in enumerate(weeks)
    }
    weights = {"l3": 2, "l7": 0.5}
    rubric = f"term: {{drop_lowest: 2, slip_days: 4, weights: {weights}}}\nlabs:\n"
    for lab, (due, points) in labs.items():
        deadline = f"{{due: {due:%Y-%m-%d %H:%M}, timezone: UTC, max_penalty: 50}}"
        rubric += (
            f"  {lab}: {{languages: {{python: a.py}}, points: {points}, deadline: {deadline}}}\n"
        )
    fresh.write({"rubric.yaml": rubric} | {f"reference/{lab}/a.py": "" for lab in labs})
    kit, facts = load_kit(fresh.folder / "rubric.yaml"), {each: {} for each in students}
    with Gradebook(fresh.folder / "grades", create=True) as book:
        for number, (lab, (due, points)) in enumerate(labs.items()):
            order, size = draw.sample(students, 300), 1 + number % 3
            roster, marks = "id,team,submitted at\n", []
            for team in (order[at : at + size] for at in range(0, 300, size)):
                hours = draw.choice([-5, -5, -5, -5, 3, 30, 80, 200])
                earned = draw.uniform(0, points) if draw.random() > 0.06 else None
                if earned is not None:
                    earned = round(earned, 3)
                    fresh.write({f"{lab}/{team[0]}.py": f"# {team}"})
                for each in team:
                    when = f"{due + timedelta(hours=hours):%Y-%m-%d %H:%M}"
                    roster += f"{each},{'t' + team[0] if team[1:] else ''},{when}\n"
                    extension, excused = draw.choice([0] * 8 + [1, 3]), draw.random() < 0.04
                    facts[each][lab] = earned, hours - 24 * extension, excused
                    given_marks = [Mark("excuse")] * excused
                    if extension:
                        given_marks.append(Mark("extension", until=due + timedelta(extension)))
                    if earned is not None:
                        given_marks.append(Mark("score", points=Fraction(str(earned))))
                    marks += [Filed(each, mark) for mark in given_marks]
            fresh.write({"roster.csv": roster})
            book.add_lab(lab, kit.path)
            enrolment = Enrolment(book, kit.lab(lab), lab, replace=False, roster_mended=False)
            enrolment.take(read_class(Path(lab), Path("roster.csv"), lab_id=lab))
            with book.transaction():
                for each in marks:
                    book.marks.add(lab, each)

    assert "300 students, 12 labs" in fresh.run("term")
    rows = term_rows(fresh.folder)
    assert list(rows["s000"]) == ["id", "name", *labs, "total", "out_of"]
    for student in students:
        budget, counted = 4, []
        for lab in sorted(labs, key=labs.get):
            earned, hours, excused = facts[student][lab]
            if excused:
                assert rows[student][lab] == "excused"
                continue
            days = max(0, -(-hours // 24)) if earned is not None else 0
            charged, budget = max(0, days - budget), max(0, budget - days)
            points = (earned or 0) * (1 - min(0.5, charged / 10))
            assert float(rows[student][lab]) == pytest.approx(points, abs=0.0051)
            counted.append((points * weights.get(lab, 1), labs[lab][1] * weights.get(lab, 1)))
        kept = sorted(counted, key=lambda each: (each[0] / each[1], -each[1]))[2:]
        total, out_of = map(sum, zip(*kept, strict=True))
        assert float(rows[student]["total"]) == pytest.approx(total, abs=0.0051)
        assert float(rows[student]["out_of"]) == out_of


def make_lab(number, points):
    deadline = {"due": f"{START + timedelta(number):%Y-%m-%d %H:%M}", "timezone": "UTC"}
    given = {"languages": {"python": "a.py"}, "points": points, "deadline": deadline}
    return Lab(f"l{number}", "", LabSettings.model_validate(given), {}, {}, {})


LABS = {(n, points): make_lab(n, points) for n in range(6) for points in (10, 12, 100)}
WORK = st.tuples(st.sampled_from([10, 12, 100]), st.integers(0, 12), st.integers(-30, 300))


def total_of(term, works, extended=None):
    results = []
    for n, (points, tenths, hours) in enumerate(works):
        lab = LABS[n, points]
        deadline = lab.settings.deadline
        marks = [Mark("extension", until=deadline.moment + timedelta(2))] * (n == extended)
        who = Submission("", submitted_at=deadline.moment + timedelta(hours=hours))
        days = lateness(deadline, who, marks).days
        results.append(LabResult(lab, "graded", Fraction(points * tenths, 10), days))
    return add_up(term, results)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(WORK, min_size=1, max_size=6), st.integers(0, 3), st.integers(0, 5), st.data())
@pytest.mark.parametrize("case", ["no drops", "labs of one size", "drop by benefit"])
def test_an_extension_a_slip_day_or_a_better_score_never_lowers_a_total(
    case, works, drops, slip_days, data
):
    if case == "labs of one size":
        works = [(12, *rest) for _, *rest in works]
    term = TermSettings(
        drop_lowest=drops * (case != "no drops"),
        drop_by="benefit" if case == "drop by benefit" else "percentage",
        slip_days=slip_days,
    )
    at = data.draw(st.integers(0, len(works) - 1))
    better = [(p, tenths + (n == at), hours) for n, (p, tenths, hours) in enumerate(works)]
    before = total_of(term, works)
    for after in (
        total_of(term, works, extended=at),
        total_of(term.model_copy(update={"slip_days": slip_days + 1}), works),
        total_of(term, better),
    ):
        assert after.percent >= before.percent
        assert after.total >= before.total or case == "drop by benefit"
    if case == "drop by benefit":
        choices = itertools.combinations(before.cells, max(1, len(works) - drops))
        shares = (sum(c.points for c in kept) / sum(c.worth for c in kept) for kept in choices)
        assert before.percent == 100 * max(shares)


@pytest.fixture(scope="module")
def two_labs(tmp_path_factory):
    lab = (
        "{languages: {python: a.py}, functions: f, points: %d, deadline: {due: %s, timezone: UTC}}"
    )
    files = {
        "rubric.yaml": "split: {style: 0}\ncriteria: {works: }\nterm: {slip_days: 2}\nlabs:\n"
        f"  one: {lab % (100, '2020-01-10')}\n  two: {lab % (10, '2020-01-20')}\n"
        f"  three: {lab % (10, '2199-01-01')}\n",
        "canvas.csv": "Student,ID,SIS Login ID,Section,One (7),Lab B (8)\n"
        "Points Possible,,,,100,10\n"
        '"Quill, Ada",4711,aquill,A,,\n"Lee, Bo",4712,blee,A,,3\n"=Park, Cy",4713,cpark,A,,\n',
        "times.csv": "username,submitted at\naquill,2020-01-23 10:00\nblee,\n"
        "cpark,2020-01-21 10:00\n",
        "two/blee/a.pdf": "%PDF",
    }
    for name in ("one", "two", "three"):
        files[f"reference/{name}/test_a.py"] = "def test_f(student):\n  assert student.f() == 1\n"
    works = ["one/quillada_LATE_4711_1_a.py", "one/leebo_4712_2_a.py", "two/aquill/a.py"]
    works += ["two/cpark/a.py", *(f"reference/{name}/a.py" for name in ("one", "two", "three"))]
    files |= dict.fromkeys(works, "def f():\n  return 1\n")
    folder = support.write(tmp_path_factory.mktemp("term"), files)
    for name, roster in (("one", "canvas.csv"), ("two", "times.csv")):
        support.grader("grade", name, "--lab", name, "--roster", roster, "-j1", cwd=folder)
    return folder


@pytest.fixture
def term(two_labs, fresh):
    shutil.copytree(two_labs, fresh.folder, dirs_exist_ok=True)
    return fresh


def lines(course, name):
    return course.read(name).splitlines()


def test_a_term_over_two_platforms_follows_marks_and_the_rubric(term):
    term.run("mark", "4711", "--lab", "one", "--late-days", 1)
    assert "Provisional, until all their labs are settled: 4712" in term.run("term")
    assert lines(term, "grades/term.csv") == [
        "id,name,one,two,three,total,out_of",
        '4711,"Quill, Ada",100,8,,108,110',
        '4712,"Lee, Bo",100,needs-review,,100 (provisional),100',
        '4713,"\'=Park, Cy",0,10,,10,110',
    ]
    page = term.read("grades/index.html")
    assert "1 total is provisional" in page
    assert 'href="two/staff/aquill.html"' in page
    term.edit("rubric.yaml", "slip_days: 2", "drop_lowest: 1")
    term.edit("rubric.yaml", "points: 10, deadline: {due: 2020", "points: 20, deadline: {due: 2020")
    term.edit("rubric.yaml", "2199", "2021")
    term.run("term")
    assert (
        lines(term, "grades/term.csv")[1]
        == '4711,"Quill, Ada",90,14,not-graded,90 (provisional),100'
    )


def test_missing_work_is_not_due_while_an_extension_runs(term):
    term.run("mark", "4713", "--lab", "one", "--extend", "2199-01-01")
    term.run("term")
    assert lines(term, "grades/term.csv")[3].endswith(",,10,,10,10")


def test_one_file_fills_in_all_labs_with_slip_days_and_blanks_nothing(term):
    term.run("mark", "4711", "--lab", "one", "--late-days", 1)
    assert "two: Left out, as no column fits" in term.run("export", "canvas", "--all")
    said = term.run("export", "canvas", "--all", "--column", "two=Lab B")
    assert "Slip days lessened the penalty of 2 students" in said
    assert lines(term, "grades/exports/all-canvas.csv") == [
        "Student,ID,SIS User ID,SIS Login ID,Section,One (7),Lab B (8)",
        "    Points Possible,,,,,100,10",
        '"Quill, Ada",4711,,aquill,A,100,8',
        '"Lee, Bo",4712,,blee,A,100,3',
        '"\'=Park, Cy",4713,,cpark,A,,10',
    ]
    assert "both fit" in term.run("export", "canvas", "--all", "--column", "two=7", expect=2)
    term.run("export", "canvas", "--lab", "one", "--to", "one.csv")
    assert lines(term, "one.csv")[2].endswith(",100")
    assert "all-checks.zip" in term.run("export", "checks", "--all")


@pytest.mark.parametrize(
    ("platform", "sheet", "row"),
    [
        (
            "blackboard",
            "Username,One [Total Pts: 100 Score] |1,Two [Total Pts: 10 Score] |2\nblee,,4\n",
            '"blee","100","4"',
        ),
        (
            "brightspace",
            "Username,One Points Grade,Two Points Grade,End-of-Line Indicator\n#blee,,4,#\n",
            "#blee,100,4,#",
        ),
    ],
)
def test_all_labs_for_other_platforms(term, platform, sheet, row):
    term.write({"sheet.csv": sheet})
    term.run("export", platform, "--all", "--sheet", "sheet.csv", "--to", "all.csv")
    assert lines(term, "all.csv")[1:] == [row]


def test_canvas_with_its_own_late_policy(term):
    term.edit("rubric.yaml", "slip_days: 2", "slip_days: 0")
    export = ("export", "canvas", "--lab", "one", "--to", "one.csv")
    term.run(*export, "--no-penalty")  # which needs no hand-in time either
    assert lines(term, "one.csv")[2].endswith("aquill,A,100")
    term.run("mark", "4711", "--lab", "one", "--late-days", 2)
    assert "pay twice" in term.run(*export)
    assert lines(term, "one.csv")[2].endswith("aquill,A,80")
    assert "pay twice" not in term.run(*export, "--no-penalty")
    assert lines(term, "one.csv")[2].endswith("aquill,A,100")


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("slip_days: 1.5", "slip_days"),
        ("slip_days: -1", "slip_days"),
        ("slip_days: yes", "slip_days"),
        ("drop_lowest: 3", "Make it less than 3"),
        ("drop_lowset: 1", "drop_lowest"),
        ("weights: {tow: 2}", "`tow`"),
        ("weights: {one: 0, two: 0, three: 0}", "all 0"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(term, setting, named):
    before = (term.folder / "grades/gradebook.sqlite").read_bytes()
    term.edit("rubric.yaml", "slip_days: 2", setting)
    assert named in term.run("term", expect=2)
    assert (term.folder / "grades/gradebook.sqlite").read_bytes() == before
    assert not (term.folder / "grades/term.csv").exists()


def row(student_id, name, platform, **identity):
    identity = {key.replace("__", "."): value for key, value in identity.items()}
    return Submission(student_id, name, identity={"platform": platform, **identity})


MOODLE = row("5521", "Ada Quill", "moodle", user="5521")
CANVAS = row("4711", "quillada", "canvas", user="4711")
PLAIN = row("7", "Ada Quill", "folder", roster_platform="plain", roster__id="7")


@pytest.mark.parametrize(
    ("one", "other", "ids"),
    [
        (MOODLE, row("6010", "Ada Quill", "moodle", user="6010"), ["5521"]),
        (MOODLE, row("5521", "Bo Lee", "moodle", user="5521"), ["5521", "5521-2"]),
        (MOODLE, CANVAS, ["4711"]),
        (CANVAS, row("4712", "quillada", "canvas", user="4712"), ["4711", "4712"]),
        (CANVAS, row("4711", "parkada", "canvas", user="4711"), ["4711"]),
        (PLAIN, replace(PLAIN, name="Bo Lee"), ["7", "7-2"]),
        (row("Ada", "", "folder"), row("ada", "", "git", github="ada"), ["Ada"]),
    ],
)
def test_who_is_one_student(one, other, ids):
    assert [each.id for each in identify({"a": [one], "b": [other]})[0]] == ids


def test_namesakes_are_never_guessed():
    twin = row("5522", "Ada Quill", "moodle", user="5522")
    assert len(identify({"a": [MOODLE, twin], "b": [CANVAS]})[0]) == 3


def test_a_roster_joins_a_students_ids(term):
    term.write({"ids.csv": "id,name,username\nS1,Ada Quill,aquill\n"})
    assert "Not found in ids.csv: 4712, 4713" in term.run("term", "--roster", "ids.csv")
    assert term_rows(term.folder)["S1"]["name"] == "Ada Quill"
