"""The term's totals, held to a separate calculation and to what must never lower one."""

import csv
import itertools
import random
import shutil
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st
from intake.classes import take_into

from grader.core.model import Mark, Submission
from grader.course.changes.plans import Consent, commit
from grader.course.changes.sheets import ImportSheet, read_marks
from grader.course.store import Gradebook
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
            roster, marks = "id,team,submitted at\n", "id,score,extend,excuse,alone\n"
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
                    score = "" if earned is None else f"{earned:.4f}"
                    extend = f"{extension}d" if extension else ""
                    marks += f"{each},{score},{extend},{excused},yes\n"
            fresh.write({"roster.csv": roster})
            take_into(book, kit, lab, Path(lab), Path("roster.csv"))
            table, _ = read_marks(kit.lab(lab), ("marks.csv", marks.encode()))
            commit(book, ImportSheet(lab, "marks.csv", table), Consent("ana", unseen_too=True))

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
            spent = min(days, budget) if days - budget < 5 else 0  # at the cap they gain nothing
            charged, budget = days - spent, budget - spent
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
        # Days that passed over a lab at its cap are spent on it once they would lessen that.
        pairs = zip(before.cells, after.cells, strict=True)
        if any(old.penalty == 1 and not old.slip_days and new.slip_days for old, new in pairs):
            continue
        assert after.percent >= before.percent
        assert after.total >= before.total or case == "drop by benefit"
    if case == "drop by benefit":
        choices = itertools.combinations(before.cells, max(1, len(works) - drops))
        shares = (sum(c.points for c in kept) / sum(c.worth for c in kept) for kept in choices)
        assert before.percent == 100 * max(shares)


def test_slip_days_pass_over_a_lab_of_weight_0_and_work_at_its_cap():
    term = TermSettings(slip_days=2, weights={"l0": 0})
    score = total_of(term, [(100, 10, 30), (100, 10, 24 * 20), (100, 10, 30)])
    assert [(each.slip_days, each.points) for each in score.cells] == [(0, 80), (0, 0), (2, 100)]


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
    said = term.run("export", "canvas", "--all", "--column", "two=Lab B", "--penalty")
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
    for flags, score in (([], 100), (["--penalty"], 80), ([], 80), (["--no-penalty"], 100)):
        term.run(*export, *flags)
        assert lines(term, "one.csv")[2].endswith(f"aquill,A,{score}")


def test_no_penalty_goes_to_canvas_until_staff_say_who_takes_it(term):
    term.run("mark", "4711", "--lab", "one", "--late-days", 5)
    assert "pay twice" in term.run("export", "canvas", "--lab", "one", "--to", "one.csv", expect=2)
    assert not (term.folder / "one.csv").exists()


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


def test_a_roster_joins_a_students_ids(term):
    term.write({"ids.csv": "id,name,username\nS1,Ada Quill,aquill\n"})
    assert "Not found in ids.csv: 4712, 4713" in term.run("term", "--roster", "ids.csv")
    assert term_rows(term.folder)["S1"]["name"] == "Ada Quill"
