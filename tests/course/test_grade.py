import os
import pty
import shutil
import subprocess
from concurrent.futures import Future
from datetime import datetime, timezone

import pytest
import support

from grader.core.model import Outcome, Submission
from grader.course.changes.hand_ins import HandInWork
from grader.course.changes.plans import Consent, commit
from grader.course.grading.kits import graded_kit
from grader.course.grading.queue import GradingJob, GradingQueue
from grader.course.grading.scoring import stored_grade
from grader.course.store import Gradebook

SCORES = {"ada": "100", "bo": "50", "cy": "50", "di": "50", "eve": "missing"}


def blackboard(student, stamp, code):
    prefix = f"Lab_{student}_attempt_{stamp}"
    receipt = f"Name: {student.title()} Smith ({student})\nAssignment: Lab\n"
    return {f"{prefix}.txt": receipt, f"{prefix}_double.py": code}


def within(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def test_everyone_gets_a_row_and_files_and_identical_work_runs_once(course):
    assert course.scores() == SCORES
    for student in SCORES:
        for name in (f"reports/{student}.html", f"staff/{student}.html", f"results/{student}.json"):
            assert (course.lab_dir / name).stat().st_size
    assert course.sql("SELECT count(*) FROM runs") == [(3,)]


def test_an_unchanged_class_runs_nothing_and_rewrites_only_what_is_gone(course):
    course.run("grade", "class")
    ada, bo, cy = (course.lab_dir / f"reports/{each}.html" for each in ("ada", "bo", "cy"))
    before, page = ada.stat().st_mtime_ns, cy.read_text(encoding="utf-8")
    bo.unlink()
    cy.write_text("scribbled on")
    said = course.run("grade", "class")
    assert "(0 run, 4 unchanged" in said and "changed:" not in said
    assert ada.stat().st_mtime_ns == before
    assert bo.exists() and cy.read_text(encoding="utf-8") == page
    assert course.rows()["bo"]["name"] == "Bo Núñez"  # though no roster was given this time


def test_changed_weights_only_rescore(course):
    course.edit("rubric.yaml", "points: 100", "points: 100\n    weights: {test_positive: 3}")
    said = course.run("grade")
    assert "bo: 50 → 75 (the weights changed)" in said and "ada:" not in said
    assert course.sql("SELECT count(*) FROM runs") == [(3,)]
    assert "changed:" not in course.run("grade")


def test_changed_tests_rerun_and_the_flipped_check_is_named(course):
    course.edit("reference/double/test_double.py", "(-3) == -6", "(0) == 0")
    said = course.run("grade", "--jobs", 1)
    assert "bo: 50 → 100 (the tests, limits or style rules changed; now passes “Doubles a n" in said
    assert course.sql("SELECT count(*) FROM runs") == [(6,)]


def test_a_later_source_adds_to_the_class(course):
    course.write({"late/eve/double.py": course.right, "late/bo/double.py": course.right})
    said = course.run("grade", "late")
    assert course.scores() == SCORES | {"eve": "100", "bo": "100"}
    assert "eve: missing → 100 (work was handed in)" in said
    assert "bo: 50 → 100 (the work changed; now passes" in said
    assert "Kept the earlier work of 3 students" in said


def test_grading_the_first_source_again_does_not_undo_a_later_one(course):
    course.write({"canvas/quillada_4711_90210_double.py": course.half_right})
    course.run("grade", "canvas", "--replace")
    course.write({"mended/4711/double.py": course.right})
    course.run("grade", "mended")
    assert "Left out" not in course.run("export", "canvas-feedback")
    assert "Kept the later attempt of 4711" in course.run("grade", "canvas")
    assert course.scores() == {"4711": "100"}


def test_a_second_download_undoes_mended_work_only_if_it_holds_something_new(course):
    for folder, code in (("first", "def"), ("second", "def"), ("third", course.half_right)):
        course.write({f"{folder}/quillada_4711_90210_double.py": code})
    course.run("grade", "first", "--replace")
    course.write({"mended/4711/double.py": course.right})
    course.run("grade", "mended")
    assert "Kept the later attempt of 4711" in course.run("grade", "second")
    assert course.scores() == {"4711": "100"}
    course.run("grade", "third")
    assert course.scores() == {"4711": "50"}


def test_mended_work_is_as_late_as_what_it_mends(course):
    course.write(within("bb", blackboard("bo", "2027-02-07-09-00-00", course.half_right)))
    course.write({"canvas/quillada_LATE_4711_90210_double.py": course.half_right})
    course.write({f"mended/{each}/double.py": course.right for each in ("bo", "4711")})
    course.run("grade", "bb", "--replace")
    course.run("grade", "canvas")
    assert "hand-in time has not" not in course.run("grade", "mended")
    course.run("grade", "bb")
    assert course.scores() == {"bo": "80", "4711": "needs-review"}


def test_the_same_files_from_a_folder_are_still_late(course):
    course.write(within("bb", blackboard("ada", "2027-02-07-09-00-00", course.right)))
    course.run("grade", "bb")
    course.run("grade", "class")
    assert course.scores()["ada"] == "80"


def test_replace_sets_the_others_aside_with_their_marks(course):
    course.run("mark", "bo", "--points", 5)
    course.write({"only/ada/double.py": course.right})
    course.run("grade", "only", "--replace")
    assert course.scores() == {"ada": "100"}
    assert not (course.lab_dir / "reports/bo.html").exists()
    course.run("grade", "class")
    assert course.scores()["bo"] == "55"


def test_a_copied_submission_is_not_taken_for_a_renamed_student(course):
    course.run("grade", "class", "--replace")
    (course.folder / "class/ada").rename(course.folder / "class/zed")
    course.run("grade", "class")
    assert {"ada", "zed"} <= course.scores().keys()


def test_work_that_matched_nobody_takes_its_marks_along_once_renamed(course):
    course.write({"class/stray/double.py": course.right})
    assert "matches nobody" in course.run("grade", "class")
    course.run("mark", "stray", "--points", -1)
    (course.folder / "class/stray").rename(course.folder / "class/eve")
    assert "stray → eve" in course.run("grade", "class")
    assert course.scores() == SCORES | {"eve": "99"}


def test_a_roster_that_changes_ids_leaves_one_row_each(course):
    shutil.rmtree(course.folder / "class")
    course.write({"canvas/quillada_4711_90210_double.py": course.right})
    course.run("grade", "canvas", "--replace")
    course.run("mark", "4711", "--points", -1)
    course.write({"plain.csv": "id,name\nS1,Ada Quill\nS2,Wrong Person\n"})
    course.run("grade", "canvas", "--roster", "plain.csv")
    assert course.scores() == {"S1": "99", "S2": "missing"}
    course.write({"plain.csv": "id,name\nS1,Ada Quill\n"})
    course.run("grade", "canvas", "--roster", "plain.csv")
    assert course.scores() == {"S1": "99"}


def test_each_section_keeps_its_own_roster(course):
    course.run("grade", "class", "--roster", "roster.csv")
    course.write({"b/fay/double.py": course.right, "b.csv": "id,name\nfay,Fay Wu\n"})
    course.run("grade", "b", "--roster", "b.csv")
    course.run("grade", "class")
    assert course.scores() == SCORES | {"fay": "100"}


def test_penalties_follow_a_moved_deadline_and_an_extension(course):
    course.write(within("bb", blackboard("ada", "2027-02-07-09-00-00", course.right)))
    course.run("grade", "bb", "--replace")
    assert course.scores() == {"ada": "80"}
    course.edit("rubric.yaml", "2027-02-05", "2027-02-06")
    assert "80 → 90 (the deadline penalty went from 20% to 10%)" in course.run("grade")
    course.run("mark", "ada", "--extend", "1d")
    assert course.scores() == {"ada": "100"}


def test_new_work_with_the_old_hand_in_time_is_pointed_out(course):
    for code in (course.half_right, course.right):
        course.write(within("bb", blackboard("bo", "2027-02-01-09-00-00", code)))
        said = course.run("grade", "bb")
    assert "The work of bo has changed, but its hand-in time has not" in said


def test_an_older_download_does_not_displace_a_later_attempt(course):
    course.write(within("first", blackboard("bo", "2027-02-01-09-00-00", course.half_right)))
    course.write(within("second", blackboard("bo", "2027-02-02-09-00-00", course.right)))
    course.run("grade", "second")
    assert "Kept the later attempt of bo" in course.run("grade", "first")
    assert course.scores()["bo"] == "100"


def test_a_late_flag_without_a_time_waits_for_a_person(course):
    course.write({"canvas/quillada_LATE_4711_90210_double.py": course.right})
    said = course.run("grade", "canvas", "--replace")
    assert "does not say when" in said and "--late-days" in said and "4711" in said
    assert course.scores() == {"4711": "needs-review"}
    course.run("mark", "4711", "--points", -10, "--reviewed")
    assert course.scores() == {"4711": "90"}


def test_work_without_a_time_is_pointed_out(course):
    assert "no hand-in time is known for 4 submissions" in course.run("grade")


def test_tests_that_cannot_be_collected_stop_the_batch_and_leave_the_grades(course):
    course.write({"reference/double/test_double.py": "def test_(:\n"})
    assert "test_double.py" in course.run("grade", "--jobs", 1, expect=2)
    assert course.scores() == SCORES


def test_a_faulty_test_is_told_once_and_is_never_a_zero(course):
    course.edit("reference/double/test_double.py", "== -6", "== undefined_name")
    said = course.run("grade", "--jobs", 1, expect=1)
    assert "ada, bo, cy, di:" in said
    assert course.scores() == dict.fromkeys(SCORES, "error") | {"eve": "missing"}


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["nowhere"], "does not exist"),
        ([], "Run `grader grade SOURCE` first"),
        (["--roster", "r.csv"], "need a SOURCE"),
        (["reference", "--lab", "dubble"], "Did you mean `double`?"),
        (["reference", "--out", "rubric.yaml"], "is a file"),
        (["reference", "--out", "reference"], "is the output folder too"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_written(fresh, args, words):
    assert words in fresh.run("grade", *args, expect=2)
    assert not (fresh.folder / "grades").exists()


def test_the_progress_bar_shows_only_on_a_terminal(course):
    ours, theirs = pty.openpty()
    command = [*support.COMMAND, "grade", "class"]
    env = {**os.environ, "TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, env=env, check=True)
    assert b"Reading" in os.read(ours, 2**16)
    os.close(ours)
    os.close(theirs)
    assert "Reading" not in course.run("grade", "class")


class Scripted:
    """Graders that give set outcomes in turn."""

    width = 2

    def __init__(self, *outcomes):
        self.outcomes = list(outcomes)
        self.asked = []

    def check_isolation(self):
        pass

    def grade(self, lab, files):
        self.asked.append(files["double.py"])
        future = Future()
        future.set_result(self.outcomes.pop(0))
        return future


@pytest.fixture
def book(course):
    with Gradebook(course.folder / "grades") as opened:
        yield opened


def run_works(book, codes, graders, accept_risk=False):
    """Give the outcome of each piece of code."""
    lab, runs = graded_kit(book, None, None)[1], {}
    works = [book.blobs.add_work({"double.py": code}) for code in codes]
    queue = GradingQueue(book, graders, accept_risk=accept_risk)
    queue.add(GradingJob(lab, work, runs.__setitem__) for work in works)
    queue.drain()
    return [book.runs.get(runs[work]).outcome() for work in works]


def test_doubtful_work_is_graded_again_after_all_the_rest(book):
    graders = Scripted(Outcome(doubtful=True), Outcome(), Outcome(notes=("alone",)))
    doubted, _ = run_works(book, [b"2", b"1"], graders)
    assert graders.asked == [b"2", b"1", b"2"]
    assert doubted.notes == ("alone",)


@pytest.mark.parametrize(
    ("outcome", "accept_risk", "is_reused"),
    [
        (Outcome(notes=("half of a pair: \ud83d",)), False, True),
        (Outcome(error="the worker died"), False, False),
        (Outcome(doubtful=True), False, False),
        (Outcome(risks=("network",)), False, False),
        (Outcome(risks=("network",)), True, True),
    ],
)
def test_which_outcomes_are_reused(book, outcome, accept_risk, is_reused):
    run_works(book, [b"1"], Scripted(outcome, outcome), accept_risk=True)
    again = Scripted(Outcome())
    [second] = run_works(book, [b"1"], again, accept_risk=accept_risk)
    assert (not again.asked) == is_reused
    assert not second.error


def test_runs_made_at_risk_are_repeated_where_the_sandbox_is_whole(course):
    course.sql("UPDATE runs SET risky = 1")
    assert "(3 run" in course.run("grade", "--accept-risk", "--jobs", 1)


def test_work_that_is_not_graded_yet_has_no_score(book):
    ada, work = book.enrolments.key_of("double", "ada"), Submission("", files={"double.py": b"1"})
    commit(
        book, HandInWork("double", ada, work, datetime(2027, 1, 1, tzinfo=timezone.utc)), Consent()
    )
    score = stored_grade(book, graded_kit(book, None, None)[1], ada).score
    assert (score.status, score.total, score.waiting) == ("needs-review", None, True)
