"""Two TAs and their students, in Chromium. Most tests go on through a `kill -9`."""

import re
import zipfile
from datetime import datetime, timedelta, timezone

import pytest

TERMINAL_ADVICE = re.compile(r"grader (grade|mark|export)|(?<![\w-])--[a-z]{3}")


@pytest.fixture
def server(shared_server):
    return shared_server


def class_of(server, lab, *programs):
    students = [server.student() for _ in programs]
    for student, code in zip(students, programs, strict=True):
        assert student.send(lab, code).status_code == 201
    for student in students:
        server.eventually(lambda who=student: server.row(lab, who).get("language"))
    return students


def hand_in(page, files):
    chosen = [{"name": k, "mimeType": "text/plain", "buffer": v.encode()} for k, v in files.items()]
    page.set_input_files("[type=file]", chosen)
    with page.expect_navigation():
        page.get_by_role("button", name="Hand in").click()


def test_a_form_opened_in_time_and_sent_late_displaces_nothing(server, visit, markers):
    ada = server.student()
    page = visit(f"{ada.link}/labs/due")
    assert "with 15 minutes of grace" in page.inner_text(".byline")
    hand_in(page, {"due.py": server.right})
    page.click("text=Hand in again")
    # The first attempt moves back a day, and the deadline to between it and now.
    now = datetime.now(timezone.utc)
    server.sql("UPDATE hand_ins SET submitted_at = ?", (now - timedelta(days=1)).isoformat())
    server.edit("rubric.yaml", "2099-01-01 12:00", f"{now - timedelta(hours=1):%Y-%m-%d %H:%M}")
    server.crash_and_restart()

    hand_in(page, {"due.py": f"# Tidier\n{server.right}"})
    assert "Attempt 1 counts now" in page.inner_text("#choice")
    server.wait_for_score("due", ada, "100")
    page.click("text=Hand in again")
    assert "Your latest attempt counts" not in page.inner_text("main")
    ana, _ = markers(server, "due")
    ana.open()
    assert f"The last upload of {ada.id} is not the attempt that counts" in ana.text("#attention")

    page.click("text=Count attempt 2, less 10% for lateness")
    server.wait_for_score("due", ada, "90")
    page.reload()
    assert "With the hidden tests and a late penalty of 10 points: 90" in page.inner_text("main")

    ana.open_student(ada)
    ana.send("late", "Set lateness", late_days="2")
    ana.send("extend", "Extend", extend="3d")
    assert "Undo that for an extension to count" in ana.text("[role=alert]")


def test_nothing_printed_or_saved_holds_the_link(server, visit, tmp_path):
    [ada] = class_of(server, "lab0", server.half_right)
    page = visit(f"{ada.link}/labs/lab0/attempts/1")
    page.pdf(path=tmp_path / "report.pdf", display_header_footer=True)
    assert ada.secret not in page.url  # which the browser prints in its footer
    assert ada.secret.encode() not in (tmp_path / "report.pdf").read_bytes()
    for path, link in (("/attempts/1", "Download"), ("", "Starter files")):
        page.goto(f"{ada.link}/labs/lab0{path}")
        with page.expect_download() as saved:
            page.click(f"text={link}")
        with zipfile.ZipFile(saved.value.path()) as archive:
            content = b"".join(map(archive.read, archive.namelist())).decode()
        assert ada.secret not in page.url + page.content() + saved.value.url + content
    assert "Open the link that your course sent" in visit(page.url).inner_text("main")
    assert page.goto(f"{server.origin}/staff/labs/lab0").status == 403


def test_a_slip_costs_no_attempt_and_a_pause_ends_by_itself(server, visit):
    ada = server.student()
    page = visit(f"{ada.link}/labs/pause")
    hand_in(page, {"pause.py": r"{\rtf1\ansi def double(n):\par   return 2 * n}"})
    assert "as plain text" in page.inner_text("[role=alert]")
    page.click("text=Back to the lab")
    hand_in(page, {"pause.py": server.right, "pause copy.py": server.wrong})
    assert "Send just one pause.py" in page.inner_text("[role=alert]")
    page.click("text=Back to the lab")
    hand_in(page, {"pause.py": server.right})
    assert "Attempt 1" in page.inner_text("#receipt")
    page.clock.install()
    page.goto(f"{ada.link}/labs/pause")
    assert "Try again in" in page.inner_text("#hand-in")
    page.clock.fast_forward("31:00")
    page.wait_for_selector("text=The pause is over")
    server.wait_for_score("pause", ada, "100")


def test_a_regrade_shows_who_moves_and_asks_after_release(server, visit, markers):
    ada, _ = class_of(server, "lab1", server.half_right, server.right)
    ana, ben = markers(server, "lab1")
    tests = "reference/lab1/test_hidden.py"
    ana.open()
    server.edit(tests, "def test", "def def test")
    ana.click("Regrade")
    assert "nothing was regraded" in ana.text("[role=alert]")
    assert not ana.page.locator(".toast").count()

    server.edit(tests, "def def", "def")
    server.edit(tests, "-", "+")
    ana.click("Regrade")
    ana.page.wait_for_selector("#moved h2:text-is('1 score changed')")
    moved = ana.text("#moved li > span")
    assert moved.startswith(f"{ada.id}: 40 → 100") and "now passes “Doubles a secretive" in moved
    ben.open()
    assert ben.text("#changes li > span") == moved
    assert moved in server.grader("grade", "--lab", "lab1", "-j", 1).stdout

    ben.release()
    server.edit(tests, "+", "-")
    ana.open()
    ana.click("Regrade…")
    assert f"{ada.id}: 100 → 40" in ana.text("#plan")
    assert "1 score would change" in server.grader("grade", "--lab", "lab1", "--preview").stdout
    server.crash_and_restart()
    report = visit(f"{ada.link}/labs/lab1/grade")
    assert report.inner_text(".score b") == "100"

    ben.open_student(ada)
    ben.send("comment", "Save", points="-1")
    ana.click("Apply")
    assert "ben made a change to this work" in ana.text("[role=alert]")
    assert f"{ada.id}: 99 → 39" in ana.text("#plan")
    ana.click("Apply")
    report.reload()
    assert report.inner_text(".score b") == "39"
    ana.open("/history")
    assert re.findall(r"\d+ → \d+", ana.text()) == ["99 → 39", "100 → 99", "40 → 100"]
    assert "ben gave -1 points" in ana.text()


def test_two_tas_are_told_of_each_others_marks(server, markers):
    ada, bo = class_of(server, "lab2", server.half_right, server.half_right)
    group = server.row("lab2", ada)["failure_group"]
    ana, ben = markers(server, "lab2")
    for each in (ana, ben):
        each.open()
        each.page.click("h1")  # so that the page counts as in use
    ana.send(group, "Give to group", points="-3", comment="Mind the sign")
    server.crash_and_restart()
    ben.send(group, "Give to group", points="-3", comment="Signs!")
    assert "ana made a change to the work of 2 students" in ben.text("[role=alert]")
    assert "Mind the sign" in ben.text("#groups") and "Marked by ana" in ben.text("#groups")
    assert [server.row("lab2", each)["score"] for each in (ada, bo)] == ["37", "37"]
    ben.click("Undo for all")
    assert [server.row("lab2", each)["score"] for each in (ada, bo)] == ["40", "40"]

    ana.open_student(ada)
    ben.open_student(ada)
    assert "ana has this work open" in ben.text("#status")
    ana.send("score", "Set score", score="70")
    ben.send("score", "Set score", score="60")
    assert "ana made a change to this work" in ben.text("[role=alert]") and ben.score == "70"
    ben.click("Set score")
    assert "score set to 70” from ana" in ben.text("[role=alert]") and ben.score == "70"
    ben.click("Go ahead")
    first, second = ben.page.locator("#comments li").all_inner_texts()
    assert "Replaced by" in first and "Counts" in second and ben.score == "60"
    ana.page.wait_for_selector("text=its marks have changed")

    ben.send("comment", "Save", points="+50")
    assert "110, above the most" in ben.text("[role=alert]")
    said = server.grader("mark", bo.id, "--lab", "lab2", "--points", 70).stdout
    assert "110, above the most" in said

    ben.send("excuse", "Excuse")
    assert "Excused" in ben.text(".hero") and not re.search("provisional|/ 100", ben.text(".hero"))
    ben.page.goto(f"{server.origin}/staff")
    assert re.search(r"1 of 19 students handed in · 1 excused", ben.text("a[href$='/lab2']"))


def test_a_mark_on_earlier_work_is_confirmed_and_drafts_survive(server, markers):
    ada, bo = class_of(server, "lab3", server.half_right, server.right)
    ana, ben = markers(server, "lab3")
    ben.open("/comments")
    ben.send("new item", "Add", comment="No printing", points="-1")
    ana.open_student(ada)
    ana.send("comment", "Save", comment="Not abs", line="3", points="-2")

    ana.page.fill("#comment-form textarea", "Half a thought")
    ana.page.keyboard.press("Escape")
    ana.press("1")
    ana.press("j")
    assert bo.id in ana.text(".byline") and ana.page.input_value("#comment-form textarea") == ""
    ada.hand_in("lab3", f"# Mended\n{server.half_right}")
    server.crash_and_restart()
    ana.press("k")
    assert ana.page.input_value("#comment-form textarea") == "Half a thought"

    assert ana.text("#comments").count("The work has changed since") == 2
    ana.click("Confirm")
    ana.click("Confirm")
    assert "changed since" not in ana.text("#comments") and ana.score == "37"
    assert "Not abs" in ana.text(".line[data-line='4'] + .note")

    ada.hand_in("lab3", server.right)  # while she writes
    ana.click("Save")
    assert "The work changed while you read it" in ana.text("[role=alert]")
    ana.click("Save")
    assert "Half a thought" in ana.text("#comments")
    assert ana.page.input_value("#comment-form textarea") == ""


def test_shared_comments_a_shared_queue_and_hidden_names(server, markers):
    doubtful = {"lab4.py": server.right, "rest.zip": "damaged"}
    ada, bo = class_of(server, "lab4", doubtful, doubtful)
    cy = server.student()
    cy.hand_in("lab4", f"# By {cy.id}\n{server.right}")
    server.wait_for_score("lab4", cy, "100")
    ana, ben = markers(server, "lab4")
    ana.open("/comments")
    ana.send("new item", "Add", comment="Name your constants", points="-2")
    ana.open()
    ana.click("Hide names")
    ana.press("n")
    server.crash_and_restart()
    ben.open()
    assert not re.search(r"\bs\d\d\b", ben.page.content())
    ben.press("n")
    assert ana.text("h1") != ben.text("h1")
    for each in (ana, ben):
        each.press("1")
        each.click("Accept this score a")
        assert each.score == "98" and not re.search(r"\bs\d\d\b", each.page.content())
    ben.press("m")
    assert "# By ▒▒▒" in ben.text("#source")
    ana.press("m")
    assert "No other unmarked work is free" in ana.text()

    ana.open("/comments")
    ana.page.click("text=Change it")
    ana.send(
        "item " + ana.page.input_value("[name=item]").split("-")[0], "Change for all", points="-5"
    )
    assert "2 scores changed" in ana.text() and "98 → 95" in ana.text()
    ben.page.keyboard.press("1")  # his page still says -2
    assert "changed or removed that comment" in ben.text("[role=alert]")
    ben.press("1")
    assert ben.score == "95"
    ben.press("1")
    assert [server.row("lab4", each)["score"] for each in (ada, bo, cy)] == ["95", "95", "100"]


def test_staff_pick_one_of_two_files(server, markers):
    ada = server.student()
    rivals = {f"{ada.id}/old/lab5.py": server.wrong, f"{ada.id}/new/lab5.py": server.right}
    ana, ben = markers(server, "lab5")
    ana.open("/upload")
    download = {"name": "mailed.zip", "mimeType": "", "buffer": server.zipped(rivals)}
    ana.page.set_input_files("[name=download]", download)
    ana.click("Upload and grade")
    ana.page.wait_for_selector("text=mailed.zip is graded")
    for each in (ana, ben):
        each.open_student(ada)
    assert "return 2 * n" in ana.text("#files") and "return n" in ana.text("#files")
    assert "Accept" not in ana.text(".hero")
    ana.click("Grade new/lab5.py")
    ben.click("Grade old/lab5.py")
    assert "The work changed while you read it" in ben.text("[role=alert]")
    server.wait_for_score("lab5", ada, "100")


def test_a_question_is_asked_after_release_and_answered_once(server, visit, markers):
    ada, bo = class_of(server, "lab6", server.half_right, server.half_right)
    page = visit(f"{ada.link}/labs/lab6/grade")
    assert not page.locator("#questions").count()
    ana, ben = markers(server, "lab6")
    ana.release()
    page.reload()
    page.select_option("[name=subject]", label="Doubles a secretive number (not passed)")
    page.fill("[name=text]", "Is <b>this</b> in the handout?")
    page.click("text=Ask the staff")
    page.wait_for_selector("#questions .badge:text-is('Sent')")
    server.crash_and_restart()

    for each in (ana, ben):
        each.open("/questions")
        assert "Is <b>this</b> in the handout?" in each.text()
        each.press("q")
    assert "No other question is free" in ben.text()
    ben.open_student(ada)
    for each, answer in ((ana, "Yes, in part 2."), (ben, "No.")):
        each.page.fill("[name=answer]", answer)
        each.click("Send the answer")
    assert "ana has answered it meanwhile. Yours was: No." in ben.text("[role=alert]")
    page.reload()
    assert "Yes, in part 2." in page.inner_text("#questions")
    assert "handout?" not in visit(f"{bo.link}/labs/lab6/grade").inner_text("main")


def test_focus_stays_and_no_page_needs_a_terminal(server, markers):
    [ada] = class_of(server, "lab7", server.half_right)
    ana, ben = markers(server, "lab7")
    ana.open()
    for _ in range(4):
        ana.page.keyboard.press("Tab")
    focused = ana.page.evaluate_handle("document.activeElement")
    ben.open_student(ada)
    ben.send("comment", "Save", points="1")
    ana.page.wait_for_selector("text=Show new results")
    assert focused.evaluate("e => e === document.activeElement && e !== document.body")

    ada.hand_in("lab7", server.right)
    ben.open()
    assert not TERMINAL_ADVICE.search(ben.text())
    ben.open("/exports")
    for name in ben.page.locator("[name=format] option").evaluate_all("e => e.map(o => o.value)"):
        if name != "gradescope":
            ben.open(f"/exports?format={name}&scale=on")
            assert not TERMINAL_ADVICE.search(ben.text()), name
    ben.page.select_option("[name=format]", "moodle")
    worksheet = "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)\n"
    worksheet += f"Participant 7,Name of {ada.id},,100,-\n"
    sheet = {"name": "Grades.csv", "mimeType": "text/csv", "buffer": worksheet.encode()}
    ben.page.set_input_files("[name=sheet]", sheet)
    ben.page.uncheck("[name=scale]")
    ben.click("Prepare")
    with ben.page.expect_download() as saved:
        ben.page.click("button:text-is('Download')")
    assert f"Participant 7,Name of {ada.id},101" in saved.value.path().read_text("utf-8-sig")


def test_every_page_fits_a_phone_and_every_control_takes_the_focus(server, markers):
    lab = "lab8"
    ada, _ = class_of(server, lab, server.half_right, server.half_right)
    phone = {"viewport": {"width": 340, "height": 700}, "color_scheme": "dark"}
    ana, _ = markers(server, lab, **phone)
    ana.open_student(ada)
    ana.page.check("[name=share]")
    ana.send("comment", "Save", comment="A remark", points="-1")
    ana.release()
    ana.click("Regrade…")
    ana.page.wait_for_selector("#result")
    staff = [ana.page.url.removeprefix(ana.lab_url)]
    staff += ["", "/upload", "/comments", "/questions", "/history"]
    staff += ["/exports?format=checks", f"/student?id={ada.id}", f"/student/report?id={ada.id}"]
    own = ["", "/term", *(f"/labs/{lab}{each}" for each in ("", "/handout", "/grade"))]
    page = ana.page
    whole = [f"{server.origin}/staff{each}" for each in ("", "/term", "/match")]
    for url in [*whole, *(ana.lab_url + e for e in staff), *(ada.link + e for e in own)]:
        page.goto(url)
        assert page.evaluate(TOO_WIDE) == [], url
        assert page.evaluate(UNREACHABLE) == [], url
        page.emulate_media(media="print")
        assert page.locator("h1").is_visible() and not page.locator("form:visible").count(), url
        page.emulate_media(media="screen")


TOO_WIDE = """[...document.querySelectorAll("main *")]
  .filter(e => e.checkVisibility() && e.getBoundingClientRect().right > innerWidth + 1)
  .map(e => e.outerHTML.slice(0, 80))"""
UNREACHABLE = """[...document.querySelectorAll("a, button, input, select, textarea, summary")]
  .filter(e => e.checkVisibility())
  .filter(e => {
    e.focus();
    const name = e.ariaLabel || e.labels?.[0]?.innerText || e.innerText;
    return e.tabIndex < 0 || document.activeElement !== e || !name.trim();
  }).map(e => e.outerHTML.slice(0, 80))"""
