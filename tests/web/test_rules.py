"""Attempts, deadlines, release, and what a student sees before it."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import support

from grader.core.model import Check, CheckResult, Failure, Outcome

HIDDEN = re.compile("secretive|7654321|15308642|test_hidden")


def everything_shown(student, lab):
    paths = ["", *(f"/labs/{lab}{each}" for each in ("", "/handout", "/grade", "/attempts/1"))]
    paths += ["/api", f"/api/labs/{lab}/attempts/1"]
    return "\n".join(student.get(path).text for path in paths)


def test_before_release_hidden_tests_make_no_difference(server, staff):
    one, two = server.student(), server.student()
    failing, passing = one.hand_in("double", server.half_right), two.hand_in("double", server.right)
    assert failing == passing
    assert "40 / 40" in failing["report"]
    assert staff.mark("double", one, comment="Not yet for you", points="-5").status_code == 303
    assert one.result("double", 1) == passing
    shown = everything_shown(one, "double")
    assert not HIDDEN.search(shown) and "Not yet for you" not in shown
    assert HIDDEN.search(staff.get("/labs/double/student", id=one.id).text)


def test_a_doubt_that_a_hidden_check_raised_stays_hidden():
    public, hidden = Check("a", "A", "main", "works", public=True), Check("b", "B", "main", "works")
    passed = CheckResult(public, "passed")
    doubted = (passed, CheckResult(hidden, "review", Failure("unclear", "Hm")))
    assert Outcome.before_release(
        Outcome(checks=doubted, review="Time ran out", doubtful=True)
    ) == Outcome(checks=(passed,))
    unrun = Outcome(checks=(CheckResult(public, "blocked"),), review="Which file is it?")
    assert Outcome.before_release(unrun) == unrun


def test_the_rubric_may_show_the_score_or_all(server, student):
    assert "before staff have looked: 100" in student.hand_in("scored", server.right)["report"]
    assert "before staff have looked: 40" in student.hand_in("scored", server.half_right)["report"]
    assert not HIDDEN.search(student.get("/labs/scored/attempts/2").text)
    assert "saw -7654321" in student.hand_in("open", server.half_right)["report"]


def test_the_same_files_count_once_even_at_the_cap(server, student):
    assert student.send("capped", server.wrong).json()["attempts_left"] == 1
    assert student.send("capped", server.stub).status_code == 422  # which costs nothing
    last = student.send("capped", server.right).json()
    again = student.send("capped", server.right)
    assert again.status_code == 200 and again.json() == last | {"repeat": True}
    refused = student.send("capped", server.half_right)
    assert refused.status_code == 409 and "2 attempts" in refused.json()["error"]
    assert 'type="file"' not in student.get("/labs/capped").text
    server.wait_for_score("capped", student, "100")


def test_uploads_at_one_moment_do_not_slip_past_the_cap(server, student):
    with ThreadPoolExecutor(5) as threads:
        sent = threads.map(lambda n: student.send("capped", f"# {n}\n{server.right}"), range(5))
    assert sorted(each.status_code for each in sent) == [201, 201, 409, 409, 409]


def test_the_pause(server, student):
    assert student.send("paused", server.wrong).status_code == 201
    refused = student.send("paused", server.right)
    assert refused.status_code == 429 and "minutes" in refused.json()["error"]
    assert 0 < int(refused.headers["Retry-After"]) <= 30 * 60


def test_lateness_and_an_extension(server, student, staff):
    assert "loses 50% of its score" in student.get("/labs/overdue").text
    assert "days late" in student.send("overdue", server.right).json()["notes"][0]
    server.wait_for_score("overdue", student, "50")
    staff.mark("overdue", student, extend="2099-01-01", comment="A private reason")
    assert server.row("overdue", student)["score"] == "100"
    shown = everything_shown(student, "overdue")
    assert "by extension" in shown and "private reason" not in shown


def test_days_late_that_staff_set_show_at_once(server, student, staff):
    student.hand_in("overdue", server.right)
    staff.mark("overdue", student, late_days="1")
    assert server.row("overdue", student)["score"] == "90"
    assert "1 day late, as staff decided" in student.result("overdue", 1)["report"]
    assert "days late" not in student.get("/labs/overdue/attempts/1").raise_for_status().text


def test_work_that_was_never_run_is_not_said_to_have_failed(server, student):
    rivals = {"old/double.py": server.wrong, "new/double.py": server.right}
    assert "Send just one double.py" in student.send("double", rivals).json()["error"]
    support.write(server.folder / "mailed" / student.id, rivals)
    server.grader("grade", "mailed", "--lab", "double", "-j", 1)
    page = student.get("/labs/double/attempts/1").text
    assert "not clear which file" in page and not re.search(r"0 of \d public checks? passed", page)


def test_release_shows_all_and_closes_but_not_for_an_extension(server, staff):
    done, working, absent = server.student(), server.student(), server.student()
    for each in (done, working):
        each.hand_in("closing", server.half_right)
    staff.mark("closing", done, comment="Mind the sign", points="5")
    staff.mark("closing", working, extend="2099-01-01")
    staff.mark("closing", absent, score="12")
    staff.release("closing")

    result = done.result("closing", 1)
    assert result["final"] and "45 / 100" in result["report"]
    assert "Mind the sign" in result["report"] and HIDDEN.search(result["report"])
    assert done.send("closing", server.right).status_code == 409
    assert "<b>12</b>" in absent.get("/labs/closing/grade").text
    assert not HIDDEN.search(everything_shown(working, "closing"))
    assert working.send("closing", server.right).status_code == 201

    staff.post("/labs/closing/release", withhold="1")
    assert not HIDDEN.search(everything_shown(done, "closing"))
    assert done.send("closing", server.right).status_code == 201


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no file that could be graded"),
        ({"essay.pdf": "%PDF"}, "only essay.pdf"),
        ({"double.py": " \n"}, "empty"),
        ({"double.py": "def double(n): \r\n  pass\r\n\r\n".encode("utf-16")}, "empty"),
        ({"capped.py": "x = 1"}, "your work for capped"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
)
def test_a_slip_is_refused_and_displaces_nothing(student, files, words):
    refused = student.send("double", files)
    assert refused.status_code == 422 and words in refused.json()["error"]
    assert "double.py" in refused.json()["error"] or words == "empty"
    assert student.get("/labs/double/attempts/1").status_code == 404
