"""Mending students' code in the portal."""

import pytest

SLIPS = [
    "def double(n)\n  return 2 * n\n",
    "def double(n:\n  return 2 * n\n",
    "def double(n):\n  return (2 * n\n",
    "def double(n):\n  return 2 * n)\n",
    "def doubel(n):\n  return 2 * n\n",
    "def double(number):\n  return 2 * nubmer\n",
    "def double(n):\n  twice = 2 * n\n   return twice\n",
    "def double(n):\n  return math.floor(2 * n)\n",
    "def double(n):\n  return n * len(\"by')\n",
    "def double(n):\n  retrun int(2 * n)\n",
]
BEYOND_HELP = "# By s10, </textarea>\ndef double(n):\n  return 2 times n times"


@pytest.fixture(scope="module")
def portal(new_server):
    return new_server({"keys": "", "open": "portal: {before_release: all}"}).start("--staff", "ben")


def test_a_ta_settles_ten_by_keyboard_and_edits_an_eleventh(portal, markers):
    students = [portal.student() for _ in range(11)]
    for student, code in zip(students, [*SLIPS, BEYOND_HELP], strict=True):
        assert student.send("keys", code).status_code == 201, code
    for student in students:
        student.result("keys", 1)
    ana, _ = markers(portal, "keys")
    ana.open()
    assert ana.page.locator("#mends .proposal").count() == 10
    assert "0 → 95" in ana.text("#mends .proposal")
    ana.page.locator("#mends button").first.scroll_into_view_if_needed()
    ana.press("y")
    assert ana.page.locator("#mends .proposal").count() == 9
    for _ in range(9):
        ana.press("f")
        ana.press("y")
        assert "0 → 95" in ana.text(".toast")

    ana.open()
    assert not ana.page.locator("#mends").count()
    ana.click("Hide names")
    ana.press("m")
    ana.press("e")
    assert "s10" not in ana.page.input_value("textarea.code")
    for _ in " times":  # the editor opens at the end of the line that failed
        ana.page.keyboard.press("Backspace")
    ana.press("Control+Enter")
    assert "does not build, even so" in ana.text("#plan")
    ana.page.fill("textarea.code", ana.page.input_value("textarea.code").replace("times", "*"))
    ana.page.fill("#editor [name=points]", "-20%")
    ana.press("Control+Enter")
    assert "0 → 80" in ana.text(".toast")

    for student in students:
        assert "mend" not in text_of(ana, f"{student.link}/labs/keys/grade").lower()
    ana.release()
    for student in students:
        report = text_of(ana, f"{student.link}/labs/keys/grade")
        assert "Staff mended your code" in report and "Well done" not in report
        assert ana.page.locator("#mend .new").count()
        assert ana.score == ("80" if student is students[-1] else "95")
    assert ana.page.locator("#mend .new code").all_inner_texts() == ["  return 2 * n"]
    assert "2 times n" in ana.text("#source")


def text_of(marker, link):
    marker.page.goto(link)
    return marker.text()


def test_a_mend_is_hidden_until_release_and_is_refused_for_work_that_changed(portal):
    student, staff = portal.student(), portal.staff()
    student.hand_in("open", SLIPS[0])
    editor = staff.get("/labs/open/student", id=student.id, edit="1")
    typed = {"id": student.id, "version": portal.field_in(editor, "version"), "code0": portal.right}
    assert staff.post("/labs/open/student/mend", **typed, points="+5").status_code == 422
    assert staff.post("/labs/open/student/accept-mend", id=student.id).status_code == 303
    assert portal.row("open", student)["score"] == "95"
    assert "Add a missing" not in student.get("/labs/open/grade").text
    assert "Staff mended" not in student.get("/labs/open/grade").text

    student.hand_in("open", portal.half_right)
    assert "The code has changed since" in staff.post("/labs/open/student/mend", **typed).text
    assert "No mend is proposed" in staff.post("/labs/open/student/accept-mend", id=student.id).text
    assert "Set aside" in staff.get("/labs/open/student", id=student.id).text
    assert portal.row("open", student)["score"] == "40"
