"""Whole terms of random actions by two TAs whose pages are stale, checked after every step.

Set GRADER_TERMS to run more of them, such as 200.
"""

import csv
import io
import json
import os
import random
import re
import shutil
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from fractions import Fraction

import pytest
import support

from grader.core.errors import UsageError
from grader.core.model import Submission, figure
from grader.course.changes import hand_ins, marks, rosters, shared_comments
from grader.course.changes.decisions import Decision
from grader.course.changes.plans import Consent, Stale, Unconfirmed, commit, plan_of
from grader.course.changes.regrades import (
    FinishRun,
    Regrade,
    Release,
    UseTermRules,
    Withhold,
    follow_kit,
    follow_term_rules,
)
from grader.course.changes.sheets import ImportSheet, read_marks
from grader.course.changes.uploads import Upload
from grader.course.exports.grades import Options
from grader.course.exports.making import export_lab
from grader.course.grading import scoring
from grader.course.grading.kits import lab_in_force, rules_in_force, version_of
from grader.course.grading.lab_state import Refusal, lab_state_of
from grader.course.grading.queue import GradingJob, GradingQueue
from grader.course.outputs import term
from grader.course.outputs.lab import draw
from grader.course.portal.attempts import disclose
from grader.course.store import Gradebook
from grader.course.tasks import batch
from grader.engine.workers.pool import Pool
from grader.kit.load import load_kit
from grader.reports.pages import file_stem
from grader.reports.term import term_csv

TERMS, STEPS = int(os.environ.get("GRADER_TERMS", 3)), 70
LABS = ("one", "two")
DUE = datetime(2020, 2, 5, 23, 59, tzinfo=timezone.utc)
RUBRIC = """
split: {{correctness: 100, style: 0}}
term: {{weights: {{two: {weight}}}}}
criteria:
  {criterion}: {{weight: 4}}
labs:
  one:
    languages: {{python: a.py}}
    functions: [f]
    points: {points}
    deadline: {{due: 2020-02-0{day} 23:59, timezone: UTC}}
  two:
    languages: {{python: a.py}}
    functions: [f]
    points: 100
    criteria: {{design: {{weight: 1, by_hand: true}}}}
"""
EDITS = {
    "weight": (1, 2),
    "criterion": ("works", "behaves"),
    "points": (100, 50),
    "day": (5, 7),
    "probe": (-3, 4),
}
TESTS = "def test_a(student):\n  assert student.f(3) == 6\n"
TESTS += "def test_b(student):\n  assert student.f({probe}) == 2 * {probe}\n"
PROGRAMS = ("def f(n):\n  return 2 * n\n", "def f(n):\n  return 2 * abs(n)\n")
PROGRAMS += ("def f(n):\n  return n\n",)


@dataclass(frozen=True)
class Person:
    login: str
    first: str
    last: str
    number: int

    @property
    def name(self):
        return f"{self.first} {self.last}"


PEOPLE = [
    Person("aquill", "Ada", "Quill", 4711),
    Person("bnunez", "Bo", "Núñez", 4712),
    Person("cpark", "Cy", "Park", 4713),
    Person("dokafor", "Di", "Okafor", 4714),
    Person("jlee1", "Jo", "Lee", 4715),
    Person("jlee2", "Jo", "Lee", 4716),
]
# For each platform: the path of a piece of work, and the heading and a row of its sheet.
PLATFORMS = {
    "folder": ("{p.login}/a.py", "id,name,submitted at", "{p.login},{p.name},{t:%Y-%m-%d %H:%M}"),
    "canvas": (
        "{slug}_{late}{p.number}_9{p.number}_a.py",
        "Student,ID,SIS User ID,SIS Login ID,Section,one (1),two (2)",
        '"{p.last}, {p.first}",{p.number},S{p.number},{p.login},A,,',
    ),
    "moodle": (
        "{p.name}_{participant}_assignsubmission_file/a.py",
        "Identifier,Full name,Email address,Status,Grade,Last modified (submission)",
        'Participant {participant},{p.name},{p.login}@example.edu,Submitted,,"{t:%d %B %Y, %H:%M}"',
    ),
    "blackboard": (
        "Lab_{p.login}_attempt_{t:%Y-%m-%d-%H-%M-%S}_a.py",
        "Last Name,First Name,Username,Student ID,one [Total Pts: 100 Score] |1",
        "{p.last},{p.first},{p.login},S{p.number},",
    ),
    "brightspace": (
        "2{p.number}-88 - {p.name} - {t:%b %d, %Y %I%M %p}/a.py",
        "OrgDefinedId,Username,Last Name,First Name,one Points Grade,End-of-Line Indicator",
        "#S{p.number},#{p.login},{p.last},{p.first},,#",
    ),
}


class Remembering:
    """Real graders that run each program once, whoever has put their name on it."""

    width = 1

    def __init__(self, pool):
        self._pool, self._outcomes = pool, {}

    def check_isolation(self):
        pass

    def grade(self, lab, files):
        program = files["a.py"].partition(b"\n")[2]
        if (key := (lab.id, lab.fingerprint, program)) not in self._outcomes:
            self._outcomes[key] = self._pool.grade(lab, {"a.py": b"#\n" + program}).result()
        done = Future()
        done.set_result(self._outcomes[key])
        return done


@pytest.fixture(scope="module")
def graders():
    with Pool(1) as pool:
        yield Remembering(pool)


@dataclass
class Desk:
    """What one TA's pages showed when they were last opened."""

    name: str
    seen: int = 0
    grades: dict = field(default_factory=dict)
    marks: dict = field(default_factory=dict)
    comments: dict = field(default_factory=dict)
    unconfirmed: tuple | None = None  # a change, and the plan that they were shown for it


class Course:
    def __init__(self, folder, graders, seed):
        self.folder, self.graders, self.random = folder, graders, random.Random(seed)
        self.settings = {name: choices[0] for name, choices in EDITS.items()}
        self.desks = [Desk("ana"), Desk("ben")]
        self.teammates = {(lab, p.login): {p.login} for lab in LABS for p in PEOPLE}  # ever
        self.log, self.uploads = [], 0
        self.write_kit()
        self.book = Gradebook(folder / "grades", create=True)
        for lab_id in LABS:
            self.book.labs.add(lab_id, self.kit.path)
        self.follow_kit()

    def write_kit(self):
        files = {"rubric.yaml": RUBRIC.format(**self.settings)}
        for lab_id in LABS:
            files[f"reference/{lab_id}/a.py"] = PROGRAMS[0]
            files[f"reference/{lab_id}/test_a.py"] = TESTS.format(**self.settings)
        self.kit = load_kit(support.write(self.folder, files) / "rubric.yaml")
        self.labs = {lab_id: self.kit.lab(lab_id) for lab_id in LABS}

    def follow_kit(self):
        for lab in self.labs.values():
            follow_kit(self.book, self.kit, lab)
        follow_term_rules(self.book, self.kit)

    def grades(self):
        with self.book.transaction(write=False):
            return {
                (lab_id, key): each.standing
                for lab_id in LABS
                for key, each in self.book.grades.of(lab_id).items()
            }

    def released(self):
        """Give the grades that students can see."""
        return {
            (lab_id, key): standing.shown
            for (lab_id, key), standing in self.grades().items()
            if not standing.waiting and self.state(lab_id, key).released
        }

    def state(self, lab_id, key):
        return lab_state_of(self.book, lab_in_force(self.book, lab_id), key)

    def dump(self):
        return hash(tuple(self.book._db._connection.iterdump()))

    def open_pages(self, desk):
        desk.seen, desk.grades = self.book.history.last_change(), self.grades()
        desk.marks = {lab_id: self.book.marks.of_lab(lab_id) for lab_id in LABS}
        desk.comments = {lab_id: self.book.marks.shared_comments(lab_id) for lab_id in LABS}

    def step(self):
        desk, lab_id = self.random.choice(self.desks), self.random.choice(LABS)
        if self.random.random() < 0.6 or not desk.grades:
            self.open_pages(desk)
        [action] = self.random.choices(list(ACTIONS), list(ACTIONS.values()))
        if not self.book.students.all():
            action = upload
        elif desk.unconfirmed and self.random.random() < 0.6:
            action = confirm
        self.log.append(f"{desk.name}: {action.__name__} in {lab_id}")
        before, allowed = self.released(), action(self, desk, lab_id) or set()
        after = self.grades()
        moved = {k for k, shown in before.items() if k not in after or after[k].shown != shown}
        assert moved <= allowed, "a released grade moved without consent"

    def send(self, desk, change, shown=None, named=()):
        """Send a form, or confirm the plan that was `shown`. Give the grades that it may move."""
        self.log.append(f"    {change}"[:400])
        before, dump = self.grades(), self.dump()
        consent = Consent(desk.name, desk.seen, shown.basis if shown else "")
        try:
            foreseen = plan_of(self.book, change, desk.name)
            plan = commit(self.book, change, consent)
        except UsageError as refusal:
            self.log.append(f"    {type(refusal).__name__}: {refusal}")
            assert self.dump() == dump, "a refused change left a trace"
            if isinstance(refusal, Unconfirmed):
                desk.unconfirmed = change, refusal.plan
            if isinstance(refusal, Unconfirmed | Stale):
                self.open_pages(desk)
            return set()
        assert plan.moves == foreseen.moves and plan.cautions == foreseen.cautions
        assert (shown or plan).cautions == plan.cautions and (shown or not plan.cautions)
        told = {(e.lab_id, e.student): e.line for e in (shown or plan).moves if e.lab_id}
        self.check_effect(told, before, desk)
        return set(told) if shown else set(named)

    def check_effect(self, told, before, desk):
        after = self.grades()
        for key, old in before.items():
            new = after.get(key)
            if new is None:
                assert told[key].after == "no row"
            elif new.shown != old.shown:
                assert told[key].before == old.shown
                is_queued = new.waiting and not old.waiting
                assert told[key].after == ("in the queue" if is_queued else new.shown)
            elif key in told:
                assert (old.provisional, old.out_of, old.late_days, old.waiting) != (
                    new.provisional,
                    new.out_of,
                    new.late_days,
                    new.waiting,
                )
            if new and (new.shown, new.marks) != (old.shown, old.marks):
                seen = desk.grades[key]
                assert (seen.shown, seen.marks) == (old.shown, old.marks), "its page was stale"

    def runs(self, lab_id, works):
        runs, queue = {}, GradingQueue(self.book, self.graders)
        queue.add(GradingJob(self.labs[lab_id], work, runs.__setitem__) for work in works)
        queue.drain()
        return runs

    def regrade(self, lab_id, delivery=None):
        runs = self.runs(lab_id, batch.works_to_run(self.book, lab_id, delivery))
        return Regrade(lab_id, version_of(self.book, self.kit, self.labs[lab_id]), runs)

    def program(self, person):
        return f"# {person.login} {self.random.randrange(2)}\n{self.random.choice(PROGRAMS)}"

    def moment(self):
        return DUE + timedelta(hours=self.random.choice([-30, -5, -2, 3, 30, 80]))

    def some_student(self, desk, lab_id):
        keys = [key for lab, key in desk.grades if lab == lab_id]
        return self.random.choice(keys or [each.key for each in self.book.students.all()])

    def team_of(self, lab_id, key):
        entry = self.book.enrolments.entry(lab_id, key)
        reached = self.book.enrolments.reached_by(entry.owner) if entry else []
        return {(lab_id, each) for each in (key, *reached)}

    def author_of(self, work):
        return self.book.blobs.files(work)["a.py"].decode().split()[1]

    def keys(self):
        """Give each person's record, by the login that every list of theirs has."""
        found = {}
        for student in self.book.students.all():
            if student.state in ("listed", "seen"):
                known = {each.text.partition("@")[0] for each in student.identifiers}
                [login] = known & {person.login for person in PEOPLE}
                assert login not in found, f"{login} has two records"
                found[login] = student.key
        return found


def upload(course, desk, lab_id):
    random, files = course.random, {}
    path, heading, row = PLATFORMS[random.choice(list(PLATFORMS))]
    lines = [heading]
    for at, person in enumerate(PEOPLE):
        moment = course.moment()
        facts = {"p": person, "t": moment, "slug": (person.last + person.first).lower()}
        # Moodle numbers the students anew for each lab.
        facts |= {
            "late": "LATE_" if moment > DUE else "",
            "participant": at + 1 + LABS.index(lab_id),
        }
        lines.append(row.format(**facts))
        if at == 0 or random.random() < 0.7:
            files[path.format(**facts)] = course.program(person)
    course.uploads += 1
    source = course.folder / f"download-{course.uploads % 3}"  # so some come again, changed
    shutil.rmtree(source, ignore_errors=True)
    support.write(source, files)
    sheet = None
    if not course.book.students.all() or random.random() < 0.7:
        sheet = support.write(course.folder, {"sheet.csv": "\n".join(lines)}) / "sheet.csv"
    lab, whole_class = course.labs[lab_id], bool(sheet) and random.random() < 0.15
    given = batch.Source(source, sheet, whole_class)
    course.log.append(f"    {list(files)}, {sheet and lines}, {whole_class}")
    with batch.open_source(given, course.kit, lab, course.book.out_dir) as reading:
        delivery = batch.deliver(course.book, lab, reading)
    return course.send(desk, Upload(delivery, course.regrade(lab_id, delivery)))


def give_roster(course, desk, lab_id):
    """A list as the portal is started with, which may state teams."""
    teams = {p: course.random.choice(["kiwi", "lime", "", ""]) for p in PEOPLE}
    lines = ["id,name", *(f"{p.login},{p.name}" for p in PEOPLE)]
    if course.random.random() < 0.7:
        lines = [
            f"{line},{team}" for line, team in zip(lines, ["team", *teams.values()], strict=True)
        ]
        for one, other in ((a, b) for a in PEOPLE for b in PEOPLE if teams[a] == teams[b] != ""):
            course.teammates[lab_id, one.login] |= course.teammates[lab_id, other.login]
    course.log.append(f"    {lines}")
    sheet = rosters.StoredSheet.of(course.book, ("roster.csv", "\n".join(lines).encode()))
    return course.send(desk, rosters.AdmitClass(lab_id, sheet, links_too=True))


def match(course, desk, _):
    """Settle waiting work as a TA who reads the name in it would."""
    for record in course.book.students.waiting():
        for lab_id in course.book.enrolments.labs_of(record.key):
            if work := course.book.enrolments.entry(lab_id, record.key).chosen:
                student = course.keys()[course.author_of(work.work)]
                return course.send(desk, rosters.Match(record.key, student))
    return None


def some_decision(course, lab_id):
    alone = course.random.random() < 0.3
    choices = [
        {"points": course.random.choice(["-3", "-1", "2"]), "comment": "A remark"},
        {"comment": "On a line", "line": "2"},
        {"score": course.random.choice(["20", "45"])},
        {"check": "test_b", "passed": course.random.random() < 0.5},
        {"excuse": True},
        {"criterion": "design", "points": "10"},
    ]
    if lab_id == "one":
        choices[-1:] = [
            {"extend": course.random.choice(["1d", "3d", "2199-01-01"])},
            {"late_days": course.random.choice(["0", "2"])},
            {"handed_in": "2020-02-06 10:00"},
        ]
    return Decision(**course.random.choice([*choices, {"reviewed": True}]), alone=alone)


def mark(course, desk, lab_id):
    key, decision = course.some_student(desk, lab_id), some_decision(course, lab_id)
    if decision.reviewed and course.book.students.get(key).state == "waiting":
        return None  # that would be staff's word that this is one more student
    named = {(lab_id, key)} if decision.alone else course.team_of(lab_id, key)
    return course.send(desk, marks.GiveMarks(lab_id, key, decision), named=named)


def mark_group(course, desk, lab_id):
    groups = sorted({e.group for (lab, _), e in desk.grades.items() if lab == lab_id} - {""})
    decision, others = Decision(points="-2", comment="For all"), course.random.random() < 0.5
    change = marks.MarkGroup(lab_id, course.random.choice(groups or ["g0"]), decision, others)
    return course.send(desk, change)


def undo_or_confirm_mark(course, desk, lab_id):
    key = course.some_student(desk, lab_id)
    numbers = desk.grades[lab_id, key].marks if (lab_id, key) in desk.grades else []
    if not numbers:
        return None
    number, alone = course.random.choice(numbers), course.random.random() < 0.3
    [filed] = (each for each in desk.marks[lab_id] if each.mark.id == number)
    if filed.group:
        return course.send(desk, marks.UndoGroup(lab_id, filed.first_of_group))
    named = {(lab_id, each) for each in (key, *course.book.enrolments.reached_by(filed.owner))}
    if desk.grades[lab_id, key].stale_marks:
        return course.send(desk, marks.ConfirmMarks(lab_id, [number], key), named=named)
    change = marks.UndoMarks(lab_id, [number], key, alone)
    return course.send(desk, change, named={(lab_id, key)} if alone else named)


def use_shared_comment(course, desk, lab_id):
    points = course.random.choice(["-1", "-4", "30"])
    if not desk.comments[lab_id]:
        return course.send(desk, shared_comments.AddComment(lab_id, "Shared", points))
    item, key = shared_comments.version(desk.comments[lab_id][0]), course.some_student(desk, lab_id)
    if course.random.random() < 0.3:
        return course.send(desk, shared_comments.EditComment(lab_id, item, "Shared", points))
    take_back, alone = (course.random.random() < 0.3 for _ in range(2))
    named = {(lab, each) for lab, each in course.grades() if lab == lab_id}
    change = shared_comments.ToggleComment(lab_id, item, key, take_back, alone)
    if not take_back:
        named = course.team_of(lab_id, key)
    return course.send(desk, change, named={(lab_id, key)} if alone else named)


def import_sheet(course, desk, lab_id):
    rows = [f"{p.login},{course.random.choice([-1, -2])}" for p in course.random.sample(PEOPLE, 3)]
    sheet = "marks.csv", "\n".join(["student,points", *rows]).encode()
    table, _ = read_marks(course.labs[lab_id], sheet)
    corrects = course.random.choice([None, True, False])
    return course.send(desk, ImportSheet(lab_id, "marks.csv", table, (), corrects))


def edit_kit(course, desk, _):
    name = course.random.choice(list(EDITS))
    [course.settings[name]] = set(EDITS[name]) - {course.settings[name]}
    course.log.append(f"    {course.settings}")
    course.write_kit()
    course.follow_kit()


def regrade(course, desk, lab_id):
    if not term.rules_are_in_force(course.book, course.kit):
        return course.send(desk, UseTermRules(course.kit))
    return course.send(desk, course.regrade(lab_id))


def release(course, desk, lab_id):
    is_released = course.book.labs.released_at(lab_id)
    withhold = is_released and course.random.random() < 0.4
    return course.send(desk, Withhold(lab_id) if withhold else Release(lab_id))


def hand_in(course, _, lab_id):
    person = course.random.choice(PEOPLE)
    work = Submission("", files={"a.py": course.program(person).encode()})
    # The release is in the real present, and nothing comes in before it once it has happened.
    now = datetime.now(timezone.utc) if course.book.labs.released_at(lab_id) else course.moment()
    change = hand_ins.HandInWork(lab_id, course.keys()[person.login], work, now)
    course.log.append(f"    {change}")
    try:
        commit(course.book, change, Consent(unseen_too=True))
    except (Refusal, hand_ins.Repeat):
        return
    if course.random.random() < 0.7:
        finish_runs(course, _, lab_id)


def finish_runs(course, _, lab_id):
    works = {each.work: None for each in course.book.hand_ins.ungraded(lab_id)}
    for work, run in course.runs(lab_id, works).items():
        commit(course.book, FinishRun(lab_id, work, run), Consent(unseen_too=True))


def count_attempt(course, desk, lab_id):
    key, number = course.some_student(desk, lab_id), str(course.random.randint(1, 3))
    change = hand_ins.CountAttempt(lab_id, key, number, course.random.random() < 0.3)
    return course.send(desk, change, named=course.team_of(lab_id, key))


def confirm(course, desk, _):
    (change, shown), desk.unconfirmed = desk.unconfirmed, None
    return course.send(desk, change, shown)


def restart(course, *_):
    course.book.close()
    course.book = Gradebook(course.folder / "grades")
    course.book.verify()
    course.follow_kit()


ACTIONS = {
    mark: 8,
    upload: 4,
    use_shared_comment: 3,
    undo_or_confirm_mark: 3,
    hand_in: 3,
    give_roster: 3,
    **dict.fromkeys((match, mark_group, import_sheet, edit_kit, regrade, release), 2),
    **dict.fromkeys((count_attempt, finish_runs, restart), 1),
}


def table(content):
    return list(csv.DictReader(io.StringIO(content)))


def check_students(course):
    """Each person has one row of the term, and is graded on their own work or a teammate's."""
    keys, whole = course.keys(), term.work_out_term(course.book, course.kit)
    assert sorted(row.student for row in whole.rows) == sorted(keys.values())
    assert len(whole.rows) == len(PEOPLE)
    for lab_id in LABS:
        for login, key in keys.items():
            if counted := course.state(lab_id, key).counted:
                mates = course.teammates[lab_id, login]
                reached = set().union(*(course.teammates[lab_id, each] for each in mates))
                assert course.author_of(counted.work) in reached


def check_outputs(course, lab_id):
    """Every page, sheet and export has the score that the student's work and marks come to."""
    book, lab_dir = course.book, course.book.lab_dir(lab_id)
    draw(book, lab_id)
    rules, rows = rules_in_force(book, lab_id), support.grades(lab_dir)
    made = export_lab(book, course.kit, lab_id, "checks", Options())
    exported = {row["id"]: row["score"] for row in table(made.content.decode("utf-8-sig"))}
    sheet = "\n".join(
        [PLATFORMS["canvas"][1], *(PLATFORMS["canvas"][2].format(p=p) for p in PEOPLE)]
    )
    options = Options(("canvas.csv", sheet.encode()), take_penalty=True)
    made = export_lab(book, course.kit, lab_id, "canvas", options)
    for_canvas = {row["SIS Login ID"]: [*row.values()][-1] for row in table(made.content.decode())}
    whole = term.work_out_term(book, course.kit)
    in_term = dict(zip((row.student for row in whole.rows), table(term_csv(whole)), strict=True))
    logins = {key: login for login, key in course.keys().items()}
    entries = book.enrolments.entries(lab_id)
    assert list(rows) == [entry.id for entry in entries]
    assert len(list(lab_dir.glob("reports/*"))) == len(entries)
    for entry in entries:
        inputs = scoring.inputs_of(rules.lab, entry)
        fresh = scoring.work_out(rules, inputs, scoring.run_of(book, inputs)).score
        score, stem = figure(fresh.total), file_stem(entry.id)
        assert rows[entry.id]["score"] == exported.get(entry.id, score) == score
        result = json.loads((lab_dir / f"results/{stem}.json").read_bytes())["score"]
        assert figure(None if result is None else Fraction(str(result))) == score
        page = (lab_dir / f"reports/{stem}.html").read_text(encoding="utf-8")
        assert "".join(re.findall(r'class="score"><b>([\d.]+)</b>', page)) == score
        state = course.state(lab_id, entry.student)
        if state.released and (own := disclose(book, state, state.counted)):
            assert figure(own.grade.score.total) == score
        if score and entry.student in logins:
            assert in_term[entry.student][lab_id] == score
            is_contested = logins[entry.student].startswith("jlee") and book.students.waiting()
            assert for_canvas.get(logins[entry.student], score if is_contested else "") == score


@pytest.mark.parametrize("seed", range(TERMS))
def test_a_term_of_random_actions(tmp_path, graders, seed):
    course = Course(tmp_path, graders, seed)
    try:
        for _ in range(STEPS):
            course.step()
            check_students(course)
            for lab_id in LABS:
                check_outputs(course, lab_id)
    finally:
        course.book.close()
        print("\n".join(course.log))  # pytest shows it after a failure
