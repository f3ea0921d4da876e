"""What the portal tells a student when the obvious reading would be wrong."""

import json
from datetime import datetime, timedelta, timezone

import pytest
import support

DUE = datetime.now(timezone.utc) + timedelta(days=6.5)  # half a day short of the pause
LABS = {
    "out": "deadline: {due: 2001-02-05 23:59, timezone: UTC, penalty_per_day: 0}",
    "tight": f"""deadline: {{due: {DUE:%Y-%m-%d %H:%M}, timezone: UTC}}
    portal: {{pause_minutes: 10080}}""",
    "book": "",
}


def notebook(code, **saved):
    cell = {"cell_type": "code", "source": code, "metadata": {}, "outputs": []}
    cells = [{**cell, "execution_count": None, **saved}]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


@pytest.fixture(scope="module")
def portal(new_server):
    made = new_server(LABS)
    made.edit("rubric.yaml", "book.py", "book.ipynb")
    for folder, code in (("reference", made.right), ("student_template", made.stub)):
        (made.folder / folder / "book/book.py").unlink()
        support.write(made.folder, {f"{folder}/book/book.ipynb": notebook(code)})
    return made.start()


def test_an_extension_after_release_is_explained_and_the_answers_stay(portal):
    student, staff = portal.student(), portal.staff()
    student.hand_in("out", portal.half_right)
    staff.release("out")
    report = student.get("/labs/out/grade")
    subject = report.text.rpartition('<option value="')[2].partition('"')[0]
    question = {"token": portal.token_in(report), "subject": subject, "text": "Why so few?"}
    student.http.post(f"{student.link}/labs/out/questions", data=question)
    staff.post("/labs/out/student/answer", id=student.id, question="1", answer="Try -3.")
    staff.mark("out", student, extend="2099-01-01")
    assert "Your grade waits for your extension" in student.get("/labs/out").text
    report = student.get("/labs/out/grade").text
    assert "Your grade waits for your extension" in report and "Try -3." in report
    assert "secretive" not in report and "Ask the staff" not in report


def test_a_pause_past_the_deadline_is_warned_of_and_a_double_tap_gets_a_receipt(portal):
    student = portal.student()
    form = student.get("/labs/tight")
    assert "This is your last attempt in time" in form.text

    def tap(page):
        fields = {name: portal.field_in(page, name) for name in ("token", "attempts")}
        url, files = f"{student.link}/labs/tight/attempts", {"files": ("tight.py", portal.right)}
        return student.http.post(url, data=fields, files=files, follow_redirects=True).text

    for receipt in (tap(form), tap(form)):
        assert "Attempt 1" in receipt and "not counted again" not in receipt
    later = student.get("/labs/tight")
    assert "The pause ends after the deadline" in later.text and "lose 10%" in later.text
    assert "not counted again" in tap(later)
    assert "The pause ends after the deadline" in student.send("tight", portal.wrong).text


def test_the_starter_notebook_saved_again_costs_no_attempt(portal):
    student = portal.student()
    student.hand_in("book", {"book.ipynb": notebook(portal.right)})
    refused = student.send("book", {"book.ipynb": notebook(portal.stub, execution_count=3)})
    assert refused.status_code == 422 and "only the starter code" in refused.text
    assert portal.row("book", student)["score"] == "100"
