"""Students, teams and changes to grades, as two TAs meet them in Chromium. Each test has a lab."""

import csv
import io
import re
from datetime import datetime, timedelta, timezone

import pytest
import support

DEADLINE = "deadline: {due: 2020-02-05 23:59, timezone: America/Chicago}"
LABS = {
    **dict.fromkeys(["times", "lateness", "exports"], DEADLINE),
    **dict.fromkeys(["teams", "pairs", "uploads", "groups", "sheets", "whom", "keys"], ""),
    "held": "deadline: {due: 2099-01-01 12:00, timezone: UTC}",
    "rubric": "criteria: {sound: {weight: 1, public: 50}}",
}
PEOPLE = {"ada": "Ada Quill", "bo": "Bo Lee", "cy": "Cy Park", "di": "Di Núñez"}


@pytest.fixture(scope="module")
def server(new_server):
    server = new_server(LABS)
    teams = {"ada": "kiwi", "bo": "kiwi"}
    rows = [f"{key},{name},{teams.get(key, '')}\n" for key, name in PEOPLE.items()]
    support.write(server.folder, {"roster.csv": "id,name,team whom\n" + "".join(rows)})
    return server.start("--staff", "ben")


def scores(server, lab):
    rows = csv.DictReader(io.StringIO(server.staff().get(f"/labs/{lab}/grades.csv").text))
    return [row["score"] or row["status"] for row in rows]


def class_of(lab, **programs):
    return {f"{student}/{lab}.py": code for student, code in programs.items()}


def test_a_hand_in_has_one_time_which_a_later_list_can_correct(server, markers):
    ana, _ = markers(server, "times")
    work = class_of("times", ada=server.right, cy=server.right)
    listed = "id,team,submitted at\nada,kiwi,2020-02-08 10:00\nbo,kiwi,\ncy,,2020-02-{} 21:14\n"
    ana.upload(work, listed.format("15"))
    assert scores(server, "times") == ["70", "70", "0", "missing"]
    ana.upload(work, listed.format("05"))
    assert "cy: 0 → 100" in ana.text("#moved")
    assert scores(server, "times") == ["70", "70", "100", "missing"]
    ana.open("/history")
    assert re.search(r"\d\d:\d\d C[SD]T", ana.text())


def test_a_list_changes_only_the_teams_that_it_states(server, markers):
    ana, _ = markers(server, "teams")
    work = class_of("teams", ada=server.right)
    ana.upload(work, "id,team\nada,kiwi\nbo,\ncy,lime\ndi,lime\n")
    ana.upload(work, "id\nada\nbo\ncy\ndi\n")
    ana.open("/student?id=cy")
    assert "In a team with di" in ana.text(".hero")
    ana.upload(work, "id,team\nada,kiwi\nbo,kiwi\n")
    assert "The work of kiwi now counts for bo" in ana.text("#result")
    assert scores(server, "teams") == ["100", "100", "missing", "missing"]


def test_an_attempt_that_was_held_as_late_counts_once_it_is_not(server, visit, markers):
    ada, bo = server.student("ada"), server.student("bo")
    now = datetime.now(timezone.utc)
    for each in (ada, bo):
        each.hand_in("held", server.half_right)
    server.sql("UPDATE hand_ins SET submitted_at = '2001-01-01T00:00:00+00:00' WHERE lab = 'held'")
    passed = f"{now - timedelta(hours=1):%Y-%m-%d %H:%M}"
    server.edit("rubric.yaml", "2099-01-01 12:00", passed)
    server.eventually(lambda: "The deadline has passed" in ada.get("/labs/held").text)
    for each in (ada, bo):
        each.hand_in("held", server.right)
    assert scores(server, "held")[:2] == ["40", "40"]
    ana, _ = markers(server, "held")
    ana.open_student(ada)
    ana.send("extend", "Extend", extend="2d")
    assert scores(server, "held")[:2] == ["100", "40"]
    server.edit("rubric.yaml", passed, "2099-01-01 12:00")
    server.wait_for_score("held", bo, "100")
    assert "Attempt 2 Counts" in visit(f"{bo.link}/labs/held").inner_text("#attempts")


def test_a_decision_on_a_pair_outlasts_a_new_member_and_new_work(server, markers):
    ana, ben = markers(server, "pairs")
    copied = support.SOLUTION + server.right
    ana.upload(class_of("pairs", bo=copied, cy=copied), "id,team\nbo,kiwi\ncy,\n")
    ana.open("/similarity")
    ana.click("Compare the programs")
    ben.open("/similarity")
    for each in (ana, ben):
        each.page.locator(".pairs a").first.click()
    ana.click("Keep")
    ben.click("Dismiss")
    assert "ana" in ben.text("[role=alert]")
    ana.upload(class_of("pairs", cy=server.right), "id,team\nada,kiwi\nbo,kiwi\ncy,\n")
    ana.open("/similarity")
    ana.click("Compare again")
    assert "Kept by ana" in ana.text()
    ana.page.get_by_role("link", name="(earlier work)").click()
    assert ana.text().count("class ThirtyOne") == 2


def test_an_edit_of_the_rubric_moves_no_released_grade_until_it_is_confirmed(server, markers):
    ana, _ = markers(server, "rubric")
    ana.upload(class_of("rubric", ada=server.right, bo=server.half_right))
    ana.release()
    released = scores(server, "rubric")
    assert released[:2] == ["100", "50"]

    def see_effect():
        link = ana.page.get_by_role("link", name="See its effect")
        server.eventually(lambda: ana.open() or link.count())
        link.click()

    server.edit("rubric.yaml", "public: 50", "public: 80")
    see_effect()
    assert "bo: 50 → 80 (the weights changed)" in ana.text("#plan")
    assert scores(server, "rubric") == released
    ana.click("Apply")
    assert scores(server, "rubric")[:2] == ["100", "80"]

    server.edit(
        "rubric.yaml", "{sound: {weight: 1, public: 80}}", "{right: {weight: 1, public: 50}}"
    )
    see_effect()
    assert "bo: 80 → 50" in ana.text("#plan") and "error" not in ana.text("#plan")
    ana.click("Discard")
    assert scores(server, "rubric")[:2] == ["100", "80"]
    assert "<b>80</b>" in server.student("bo").get("/labs/rubric/grade").text
    ana.open()
    assert "go by it as it was before" in ana.text("#attention")


def test_after_release_who_would_move_is_listed_first(server, markers):
    ana, _ = markers(server, "uploads")
    ana.upload(class_of("uploads", ada=server.right, bo=server.right))
    ana.open("/student?id=ada")
    ana.page.check("[name=share]")
    ana.send("comment", "Save", comment="Neat", points="-1")
    ana.release()
    released = ["99", "100", "missing", "missing"]

    ana.open("/comments")
    ana.page.click("text=Change it")
    item = "item " + ana.page.input_value("[name=item]").split("-")[0]
    ana.send(item, "Change for all", points="10")
    assert "ada: 99 → 110" in ana.text("#plan") and "above the most" in ana.text("#plan")
    ana.upload({"bo/loops.py": "print('another lab')\n"})
    assert re.search(r"bo: 100 → ", ana.text("#plan"))
    ana.click("Discard")
    ana.upload(class_of("uploads", ada=server.right), "id\nada\nbo\n", whole_class=True)
    assert "bo: 100 → missing" in ana.text("#plan")
    assert scores(server, "uploads") == released
    ana.click("Apply")
    assert scores(server, "uploads") == ["99", "missing"]


def test_a_group_is_not_charged_twice_and_all_its_work_is_still_to_be_read(server, markers):
    ana, ben = markers(server, "groups")
    ana.upload(class_of("groups", **dict.fromkeys(["ada", "bo", "cy"], server.half_right)))
    ana.open("/student?id=ada")
    ana.send("comment", "Save", comment="Mind the sign", points="-3")

    def give_to_group():
        ben.open()
        group = server.row("groups", server.student("bo"))["failure_group"]
        ben.send(group, "Give to group", comment="Signs!", points="-2")
        return group

    first = give_to_group()
    assert "ada already had “-3 points: “Mind the sign”” from ana" in ben.text("#plan")
    assert scores(server, "groups")[:3] == ["37", "40", "40"]
    ben.click("Give it to the others only")
    assert scores(server, "groups")[:3] == ["37", "38", "38"]

    server.edit("reference/groups/test_hidden.py", "test_secretive", "test_renamed")
    ben.click("Regrade")
    ben.wait_for_job()
    assert give_to_group() != first
    assert "Have points from staff" in ben.text("#groups")
    assert re.findall(r"(\w+) already had", ben.text("#plan")) == ["ada", "bo", "cy"]
    assert scores(server, "groups")[:3] == ["37", "38", "38"]

    ben.open()
    ben.press("m")
    assert ben.text("h1") == "Bo Lee"
    ben.press("x")
    assert ben.text("h1") == "Cy Park"
    ben.press("x")
    assert "No other unmarked work" in ben.text()


def test_a_second_tas_sheet_undoes_nothing_and_gets_the_same_cautions(server, markers):
    ana, ben = markers(server, "sheets")
    ana.upload(class_of("sheets", ada=server.right, bo=server.right))

    def send(marker, rows):
        marker.open("/upload")
        marker.choose("marks", "marks.csv", f"student,points,score\n{rows}")
        marker.click("Import marks")

    send(ana, "ada,-5,\nbo,,70\n")
    send(ben, "ada,-2,\nbo,,60\n")
    assert "marks.csv from ana" in ben.text("[role=alert]")
    ben.click("Both count")
    assert "bo had “score set to 70” from ana" in ben.text("#plan")
    assert scores(server, "sheets")[:2] == ["95", "70"]
    ben.click("Go ahead")
    assert scores(server, "sheets")[:2] == ["93", "60"]

    for each in (ana, ben):
        each.open("/student?id=ada")
    ana.send("comment", "Save", points="-1")
    ben.send("score", "Set score", score="50")
    assert "ana made a change to this work" in ben.text("[role=alert]") and ben.score == "92"


def test_one_choice_says_whom_every_mark_is_for(server, markers):
    ana, _ = markers(server, "whom")
    ana.upload(class_of("whom", ada=server.right))
    ana.open("/comments")
    ana.send("new item", "Add", comment="Too long", points="-4")
    ana.open("/student?id=ada")
    ana.send("comment", "Save", points="-10")
    assert "for the whole team" in ana.text("#comments")
    with ana.page.expect_navigation():  # a key that beats the next page must not charge the team
        ana.page.evaluate("""() => {
            document.querySelector("#whom a").click();
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "1", bubbles: true}));
        }""")
    assert scores(server, "whom")[:2] == ["90", "90"]
    ana.page.click("#whom >> text=The whole team")
    ana.page.wait_for_selector("#whom:not([data-alone='1'])")
    ana.page.click("#whom >> text=This member only")
    ana.page.wait_for_selector("#whom[data-alone='1']")
    ana.press("1")
    assert scores(server, "whom")[:2] == ["86", "90"]
    assert "for this member only" in ana.text("#comments")
    ana.click("Undo for this member")
    assert scores(server, "whom")[:2] == ["96", "90"]

    ana.page.fill("#comment-form [name=points]", "-20")
    ana.open("/student?id=ada")
    ana.page.wait_for_selector("#whom[data-alone='1']")
    ana.click("Save")
    assert scores(server, "whom")[:2] == ["76", "90"]
    ana.send("excuse", "Excuse")
    assert scores(server, "whom")[:2] == ["graded", "90"]
    assert "Excused" in ana.text(".hero")


def test_saved_is_said_only_of_what_is_stored_and_only_typed_text_comes_back(server, markers):
    ana, ben = markers(server, "keys")
    ana.upload(class_of("keys", ada=server.right))
    ana.open("/comments")
    for text, points in (("One", "-1"), ("Two", "-2")):
        ana.send("new item", "Add", comment=text, points=points)
    ana.open("/student?id=ada")
    ana.page.fill("#comment-form textarea", "Half a thought")
    ana.page.keyboard.press("Escape")
    ana.page.keyboard.type("12")
    ana.page.wait_for_selector(".toast:has-text('99 → 97')")
    assert ana.page.input_value("#comment-form textarea") == "Half a thought"

    ana.page.route("**/student/comment", lambda route: route.abort("connectionrefused"))
    ana.page.keyboard.press("1")
    assert "may not be saved" in ana.text(".toast")
    ana.page.reload()
    assert not ana.page.locator(".toast").count() and ana.score == "97"
    assert ana.page.input_value("#comment-form textarea") == "Half a thought"

    for each in (ana, ben):
        each.open("/comments")
        each.page.click("text=Change it")
    item = "item " + ana.page.input_value("[name=item]").split("-")[0]
    ana.page.fill(f"[data-draft='{item}'] [name=comment]", "One, reworded")
    ben.send(item, "Change for all", points="-6")
    ana.page.reload()
    ana.click("Change for all")
    assert "−6 One, reworded" in ana.text(".shared")

    server.student("ada").hand_in("keys", server.half_right)
    ben.open()
    ben.page.click("text=Release grades…")
    ben.click("Release")
    ben_sees = ben.text("#plan")
    ben.open("/exports?format=checks")
    for text in (ben_sees, ben.text("#made")):
        assert "ana has a draft that is not saved, on 1 page" in text
        assert "The marks of 1 student were given to earlier work" in text


def test_the_effect_on_lateness_is_shown_first(server, markers):
    ana, _ = markers(server, "lateness")
    ana.upload({"quillada_LATE_4711_90210_lateness.py": server.half_right})
    ana.upload(class_of("lateness", bo=server.right), "id,submitted at\nbo,2020-02-07 10:00\n")
    ana.open("/student?id=bo")
    ana.send("extend", "Extend", extend="2d")
    ana.send("extend", "Extend", extend="1d")
    assert "This shortens it" in ana.text("#plan") and "bo: 100 → 90" in ana.text("#plan")

    ana.open()
    ana.press("n")
    ana.send("comment", "Save", points="-5")
    assert "40 provisional → 35 provisional" in ana.text(".toast")
    ana.page.keyboard.press("a")
    ana.press("Enter")
    assert "is late by an unknown time, and this settles that too" in ana.text("#plan")
    assert "needs-review" in scores(server, "lateness")


def test_download_gives_what_the_form_says_and_one_penalty_is_taken(server, markers):
    ana, ben = markers(server, "exports")
    ana.upload(class_of("exports", ada=server.right), "id,submitted at\nada,2020-02-07 10:00\n")
    ana.open("/exports")
    ana.click("Prepare")
    assert "would pay twice" in ana.text("#made")
    ana.page.select_option("[name=penalty]", "grader")
    ana.click("Prepare")
    assert ana.download("Download").endswith(",80\n")
    ana.page.select_option("[name=penalty]", "platform")
    assert ana.download("Download").endswith(",100\n")
    ana.page.select_option("[name=format]", "checks")
    assert "test_secretive" in ana.download("Download")
    ben.open("/exports?format=canvas")
    assert ben.download("Download").endswith(",100\n")


def test_the_term_page_refuses_what_the_command_does_and_shows_each_sum(new_server, markers):
    labs = {"practice": DEADLINE, "capped": DEADLINE, "last": DEADLINE.replace("05", "06")}
    server = new_server(labs)
    server.edit("rubric.yaml", "labs:", "term: {slip_days: 2, weights: {practice: 0}}\nlabs:")
    server.start("--staff", "ben", roster=())
    ana, _ = markers(server, "practice")
    for lab, day in (("practice", "07"), ("capped", "25"), ("last", "09")):
        ana.lab_url = f"{server.origin}/staff/labs/{lab}"
        ana.upload(class_of(lab, ada=server.right), f"id,submitted at\nada,2020-02-{day} 10:00\n")
    ana.release()
    ana.page.goto(f"{server.origin}/staff/term")
    assert re.search(r"2 slip days\s+1 day late\s+100 − 10% = 90", ana.text("[data-label=last]"))

    for right, wrong, words in (
        ("slip_days", "slip_dys", "slip_days"),
        ("slip_days: 2", "drop_lowest: 2", "would leave none"),
    ):
        server.edit("rubric.yaml", right, wrong)
        ana.page.reload()
        assert words in ana.text("[role=alert]") and "term.csv" not in ana.text("nav")
        assert server.staff().get("/term.csv").status_code == 422
        server.edit("rubric.yaml", wrong, right)
    server.edit("rubric.yaml", "slip_days: 2", "slip_days: 3")
    ana.page.reload()
    assert "ada: 90 of 200 → 100 of 200" in ana.text("#plan")
    ana.click("Apply")
    assert ana.download("Download term.csv").endswith(",100,200\n")


def test_a_notice_on_one_labs_teams_is_on_that_labs_page_only(new_server):
    server = new_server({"solo": "", "pairs": ""})
    work = {"class/ada/pairs.py": server.right, "class/bo/pairs.py": server.wrong}
    support.write(server.folder, work | {"roster.csv": "id,team pairs\nada,kiwi\nbo,kiwi\n"})
    server.grader("grade", "class", "--lab", "pairs", "-j", 1)
    staff = server.start().staff()
    assert "have different work" in staff.get("/labs/pairs").text
    assert "have different work" not in staff.get("/labs/solo").text
    server.stop()
