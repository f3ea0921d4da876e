"""A student and a TA, in Chromium."""


def hand_in(page, name, content):
    page.set_input_files("[type=file]", {"name": name, "mimeType": "text/plain", "buffer": content})
    page.get_by_role("button", name="Hand in").click()


def test_a_student_submits_reads_and_resubmits_on_a_phone_without_scripts(server, student, visit):
    page = visit(student.link, java_script_enabled=False, viewport={"width": 360, "height": 700})
    page.click("a[href$='/labs/double']")
    page.click("text=Read the handout")
    assert page.inner_text(".prose em") == "twice"
    with page.expect_download() as starter:
        page.click("text=Starter files")
    assert starter.value.suggested_filename == "double-starter.zip"
    page.click("text=Hand in your work")

    hand_in(page, "double.py", server.stub.encode())
    assert "only the starter code" in page.inner_text("[role=alert]")
    page.click("text=Back to the lab")
    hand_in(page, "double.py", server.wrong.encode())
    assert "Doubles a positive number" in page.inner_text("#first")
    assert "Attempt 1" in page.inner_text("#receipt")

    page.click("text=Hand in again")
    hand_in(page, "work.zip", server.zipped({"my lab/double.py": server.half_right}))
    assert page.inner_text(".score b") == "40"
    assert "secretive" not in page.content()
    page.click("text=Hand in again")
    newest, oldest = page.locator("#attempts li").all_inner_texts()
    assert "Attempt 2 Counts" in newest and "Counts" not in oldest


def test_a_ta_reviews_comments_adjusts_and_releases(server, staff, visit):
    ada, bo, cy = server.student(), server.student(), server.student()
    page = visit(staff.link)
    assert page.url == f"{server.origin}/staff"
    page.click("a[href$='/labs/reviewed']")
    ada.hand_in("reviewed", server.half_right)
    for each in (bo, cy):
        each.hand_in("reviewed", {"reviewed.py": server.right, "rest.zip": "damaged"})
    page.wait_for_selector("text=Review 2")  # with no reload by hand

    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    press("n")
    assert bo.id in page.inner_text(".byline")
    page.keyboard.press("a")
    press("Enter")
    assert server.row("reviewed", bo)["score"] == "100"
    press("n")
    assert cy.id in page.inner_text(".byline")
    press("k")
    press("k")

    page.click(".line[data-line='1']")
    page.click("text=Cancel")
    assert page.input_value("#mark [name=line]") == ""
    page.click(".line[data-line='3']")
    page.keyboard.type("No <abs> here, just n")
    page.fill(".source [name=points]", "-2")
    page.check(".source [name=share]")
    press("Control+Enter")
    assert "No <abs> here, just n" in page.inner_text(".line[data-line='3'] + .note")
    assert page.inner_text(".score b") == "38"

    press("j")
    press("1")
    assert page.inner_text(".score b") == "98"

    press("u")
    page.click("text=Release grades…")
    page.get_by_role("button", name="Release", exact=True).click()
    assert (
        f"still to be reviewed. Press Review on the class page.\nName of {cy.id}"
        in page.inner_text("#plan")
    )
    page.click("text=Go ahead")
    page.wait_for_selector("text=Grades are released")

    page.goto(f"{ada.link}/labs/reviewed")
    page.click("text=1 comment from staff")
    assert page.inner_text(".score b") == "38"
    assert "No <abs> here" in page.inner_text("#comments")
    assert "Doubles a secretive number" in page.inner_text("#first")
