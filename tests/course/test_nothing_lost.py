import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
import support

from grader.course.store import Gradebook

GRADE = ["grade", "class", "--jobs", "2"]
PATIENCE = 120


def write_class(course, size):
    """Distinct submissions, every third one half right, and the scores that they earn."""
    codes = [course.half_right if n % 3 == 0 else course.right for n in range(size)]
    course.write({f"class/s{n:03}/double.py": f"# {n}\n{code}" for n, code in enumerate(codes)})
    return {f"s{n:03}": "100" if code == course.right else "50" for n, code in enumerate(codes)}


def start(*args, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.Popen([*support.COMMAND, *args], **pipes, **options)


def count(course, table):
    if not (course.folder / "grades/gradebook.sqlite").exists():
        return 0
    try:
        return course.sql(f"SELECT count(*) FROM {table}")[0][0]
    except sqlite3.OperationalError:  # it is being created
        return 0


def wait_until(process, condition):
    give_up = time.monotonic() + PATIENCE
    while not condition() and process.poll() is None:
        assert time.monotonic() < give_up
        time.sleep(0.01)


def assert_whole(course):
    with Gradebook(course.folder / "grades") as book:
        book.verify()
    for page in course.lab_dir.rglob("*.html"):
        assert page.read_text(encoding="utf-8").rstrip().endswith("</html>")
    for result in course.lab_dir.rglob("*.json"):
        assert json.loads(result.read_bytes())


def test_kills_at_every_stage_end_in_the_same_grades(fresh):
    expected = write_class(fresh, 60)
    chance = random.Random(0)
    for reached in (
        lambda: (fresh.folder / "grades/gradebook.sqlite").exists(),
        lambda: count(fresh, "students"),
        lambda: count(fresh, "runs"),
        lambda: any(fresh.lab_dir.glob("reports/*.html")),
    ):
        with start(*GRADE) as process:
            wait_until(process, reached)
            time.sleep(chance.random() / 50)
            process.kill()
        assert_whole(fresh)
    fresh.run(*GRADE)
    assert fresh.scores() == expected
    assert count(fresh, "runs") == len(expected)
    assert not list(fresh.folder.rglob("*.partial"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_polite_stop_keeps_finished_work(fresh, stop):
    write_class(fresh, 20)
    sleeper = "import time\ndef double(n):\n  time.sleep(1.5)\n"
    fresh.write({f"class/z{n}/double.py": f"# {n}\n{sleeper}" for n in range(8)})

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with start(*GRADE, start_new_session=True, preexec_fn=as_in_a_terminal) as process:
        wait_until(process, lambda: count(fresh, "runs"))
        os.killpg(process.pid, stop)
        said = process.communicate(timeout=PATIENCE)[0]
    assert (process.returncode, said.strip()) == (130, "Stopped. Finished work is kept.")
    assert 0 < count(fresh, "runs") < 28
    assert_whole(fresh)


@pytest.mark.parametrize("most_bytes", [0, 6_000, 70_000])
def test_a_full_disk_loses_nothing(course, most_bytes):
    expected = course.scores() | {f"s{n}": "100" for n in range(30)}
    course.write({f"class/s{n}/double.py": course.right for n in range(30)})
    course.write({"roster.csv": "id\n" + "\n".join(expected)})

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}  # Python would keep a cut-off .pyc
    with start(*GRADE, "--roster", "roster.csv", preexec_fn=limit, env=env) as process:
        said = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 1 and "run the same command again" in said
    assert_whole(course)
    course.run(*GRADE, "--roster", "roster.csv")
    assert course.scores() == expected


def test_a_mark_that_is_saved_but_not_published_says_so(course):
    (course.lab_dir / "reports/bo.html").unlink()
    (course.lab_dir / "reports/bo.html").mkdir()
    said = course.run("mark", "bo", "--points", 1, expect=1)
    assert "The marks are saved" in said and "bo: 50 → 51 (the marks changed)" in said
    (course.lab_dir / "reports/bo.html").rmdir()
    course.run("grade")
    assert course.scores()["bo"] == "51"


def test_what_a_killed_writer_left_is_swept(course):
    leftover = course.lab_dir / "reports/.1-a.partial"
    leftover.write_text("half")
    os.utime(leftover, (0, 0))
    course.run("grade")
    assert not leftover.exists()


def test_several_tas_at_once_lose_no_mark_and_leave_no_stale_page(course):
    course.edit("reference/double/test_double.py", "(3) == 6", "(4) == 8")
    marks = [["mark", "bo", "--points", "1", "--comment", f"Remark {n}"] for n in range(3)]
    for process in [start(*args) for args in (GRADE, *marks, GRADE)]:
        said = process.communicate(timeout=PATIENCE)[0]
        assert process.returncode == 0, said
    assert_whole(course)
    assert course.scores()["bo"] == "53"
    assert all(f"Remark {n}" in course.read("grades/double/reports/bo.html") for n in range(3))


def test_a_damaged_run_moves_no_score_and_is_run_again(course):
    before = course.scores()
    course.sql("UPDATE runs SET outcome = x'00'")
    assert "(3 run" in course.run("grade", "--jobs", 1)
    assert course.scores() == before


def newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 999")


def foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name)")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (newer, "Upgrade grader"),
        (foreign, "some other program's"),
        (lambda path: path.write_text("x"), "some other program's"),
        (lambda path: path.write_text("id,score\n" * 200), "not a gradebook"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192), "damaged"),
    ],
)
def test_a_gradebook_that_cannot_be_trusted_is_left_as_it_is(course, spoil, words):
    path = course.folder / "grades/gradebook.sqlite"
    spoil(path)
    before = path.read_bytes()
    assert words in course.run("grade", "class", expect=2)
    assert words in course.run("mark", "bo", "--points", 1, expect=2)
    assert path.read_bytes() == before
