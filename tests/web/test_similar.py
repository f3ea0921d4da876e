"""Similar programs in the portal."""

import support


def test_staff_compare_and_decide_and_students_see_none_of_it(own_server, visit):
    server = own_server.start()
    staff, first, second = server.staff(), server.student(), server.student()
    for student in (first, second):
        student.hand_in("double", f"# By {first.id}\n{support.SOLUTION}{server.right}")
    page = visit(f"{staff.link}")
    page.goto(f"{server.origin}/staff/labs/double")
    page.get_by_role("link", name="Similarity").click()
    page.get_by_role("button", name="Compare the programs").click()
    page.get_by_role("link", name=f"Name of {first.id} and Name of {second.id}").click()
    assert "character for character" in page.inner_text("main")
    page.get_by_label("Note").fill(f"{second.id} sat beside the tutor")
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_role("button", name="Compare again").click()
    assert "Dismissed by ana" in page.inner_text("main")
    assert f"{first.id},{second.id},1.0000,no" in staff.get("/labs/double/pairs.csv").text

    staff.post("/labs/double/names", hide="1")
    page.reload()
    listed = page.content()
    page.locator(".pairs a").first.click()
    assert "sat beside the tutor" in page.inner_text("main")
    for text in (listed, page.content(), staff.get("/labs/double/pairs.csv").text):
        assert first.id not in text
        assert second.id not in text
    page.get_by_role("button", name="Keep").click()
    page.get_by_text("Kept by ana").wait_for()
    sides = "SELECT id FROM pair_sides JOIN students ON key = student ORDER BY decision, side"
    assert server.sql(sides) == [(first.id,), (second.id,)] * 2

    staff.release("double")
    for path in ("", "/labs/double", "/labs/double/similarity", "/labs/double/pairs.csv"):
        assert "similar" not in second.get(path).text.lower()
        assert "tutor" not in second.get(path).text
