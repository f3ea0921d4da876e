"""A term in Chromium: a plain roster, Canvas, a real Moodle download and the portal's own form."""

import csv
import io

import support

MOODLE = support.DATA / "moodle"
# Moodle knows the two Adas by addresses that the roster lacks.
NAMES = {
    "aq1": "Ada Quill",
    "aq2": "Ada Quill",
    "jnunez": "José Núñez",
    "sobrien": "Siobhán O'Brien",
    "anne": "Anne-Marie Smith-Jones",
    "ming": "明 李",
    "zmuller": "Zoë Müller",
    "bo": "Bo van der Berg",
    "ivan": "Иван Петров",
    "nia": "Nia Okafor",
    "eli": "Eli Stone",
    "rae": "Rae Lund",
    "uma": "Uma Rao",
    "tom": "Tom Edge",
    "ned": "Ned Free",
}
CARDS = """  cards:
    languages: {python: thirty_one.py}
    functions: [ThirtyOne.findWinner]
    points: 100
    deadline: {due: 2026-12-18 23:59, timezone: America/Chicago}
"""
CARDS_TEST = """
def test_best(student):
  assert student.ThirtyOne().findWinner(["2 3 4", "9 8 7"]) == 1
"""


def canvas_class(server):
    sheet, files = "Student,ID,SIS User ID,SIS Login ID,Section,loops (304)\n", {}
    for number, (login, name) in enumerate(NAMES.items(), 4700):
        first, _, last = name.partition(" ")
        sheet += f'"{last}, {first}",{number},S{number},{login},A,\n'
        slug = "".join(filter(str.isalpha, last + first)).lower()
        if login != "nia":
            code = server.half_right if login == "aq2" else server.right
            files[f"{slug}_{number}_9{number}_loops.py"] = code
    return files, sheet


def test_a_term_from_three_sources_has_one_row_for_each_student(new_server, visit, markers):
    server = new_server({"loops": "", "lists": ""})
    rubric = (server.folder / "rubric.yaml").read_text(encoding="utf-8") + CARDS
    files = {
        "rubric.yaml": rubric,
        "roster.csv": "id,name\n" + "".join(f"{key},{name}\n" for key, name in NAMES.items()),
        "reference/cards/thirty_one.py": support.SOLUTION,
        "reference/cards/test_cards.py": CARDS_TEST,
    }
    support.write(server.folder, files)
    server.start("--staff", "ben")
    ana, ben = markers(server, "loops")
    ben.lab_url = f"{server.origin}/staff/labs/cards"

    ana.upload(*canvas_class(server))
    assert "The class has 15 students, of whom none need review" in ana.text("#result")
    ben.open("/upload")
    ben.page.set_input_files("[name=download]", MOODLE / "folders.zip")
    ben.page.set_input_files("[name=roster]", MOODLE / "worksheet.csv")
    ben.click("Upload and grade")
    server.crash_and_restart()
    ben.wait_for_job()
    assert "2 names in the work or a class list could not be matched" in ben.text("#result")

    def term():
        ana.page.goto(f"{server.origin}/staff/term")
        rows = csv.DictReader(io.StringIO(ana.download("Download term.csv")))
        return {row["id"]: [row[k] for k in ("loops", "cards", "lists", "total")] for row in rows}

    waiting = term()
    assert list(waiting) == sorted(NAMES)
    assert waiting["aq1"] == ["100", "needs-review", "", "100 (provisional)"]

    ben.page.click("text=Match (2)")
    for address, student in (("ada1@", "aq1"), ("ada2@", "aq2")):
        with ben.page.expect_navigation():
            record = ben.page.locator(".strangers > li", has_text=address)
            record.get_by_text(f"It is Ada Quill ({student})").click()
    assert "Nothing to match" in ben.text()

    for login, code in (("aq2", server.right), ("eli", server.half_right)):
        page = visit(f"{server.student(login).link}/labs/lists")
        chosen = {"name": "lists.py", "mimeType": "text/plain", "buffer": code.encode()}
        page.set_input_files("[type=file]", chosen)
        page.get_by_role("button", name="Hand in").click()
        page.wait_for_selector("#receipt")
    server.crash_and_restart()
    server.wait_for_score("lists", server.student("eli"), "40")
    server.wait_for_score("lists", server.student("aq2"), "100")

    # The answer holds for the term, so the same download asks nothing more.
    ben.upload((MOODLE / "folders.zip").read_bytes(), (MOODLE / "worksheet.csv").read_bytes())
    assert "matched" not in ben.text("#result") and "No score changed" in ben.text("#moved")
    rows = term()
    assert list(rows) == sorted(NAMES)
    assert rows["aq1"] == ["100", "100", "", "200"]
    assert rows["aq2"] == ["40", "80", "100", "220"]
    assert rows["jnunez"] == ["100", "100", "", "200"]  # inside an extension
    assert rows["eli"] == ["100", "90", "40", "230"]
    assert rows["ming"] == ["100", "90", "", "190"]
    assert rows["nia"] == ["0", "0", "", "0"]
    assert "100 − 20% = 80" in ana.text("tr:has-text('aq2')")
    server.grader("term")
    on_disk = (server.folder / "grades/term.csv").read_text(encoding="utf-8")
    assert on_disk == ana.download("Download term.csv")
