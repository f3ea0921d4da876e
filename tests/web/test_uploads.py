"""A course that uses the portal for staff alone: from a platform's download to its export."""

import shutil

import pytest
import support

HEADING = "Student,ID,SIS User ID,SIS Login ID,Section,double (304)\n Points Possible,,,,,100\n"


@pytest.fixture
def server(own_server):
    server = own_server
    server.edit(
        "rubric.yaml",
        "points: 100",
        "points: 100\n    deadline: {due: 2001-02-05 23:59, timezone: UTC}",
    )
    return server.start("--staff", "ben", roster=())


def canvas_class(server, count):
    """The first is late, the second sent a PDF, and the last nothing."""
    programs, files = (server.right, server.half_right, server.wrong), {}
    for n in range(count - 1):
        name = (
            f"last{n}first_{'LATE_' * (n == 0)}{1000 + n}_9{n}_double.{'pdf' if n == 1 else 'py'}"
        )
        files[name] = "%PDF" if n == 1 else f"# {n % 20}\n{programs[n % 3]}"
    rows = "".join(f'"Last{n}, First",{1000 + n},S{n},u{n},A,\n' for n in range(count))
    return {"submissions.zip": server.zipped(files), "gradebook.csv": HEADING + rows}


def test_a_canvas_class_of_300_gives_the_command_lines_export(server, markers):
    support.write(server.folder, canvas_class(server, 300))
    ana, ben = markers(server, "double")
    ana.open()
    ana.page.click("text=Upload your platform’s download")
    ana.page.set_input_files("[name=download]", server.folder / "submissions.zip")
    ana.page.set_input_files("[name=roster]", server.folder / "gradebook.csv")
    ana.click("Upload and grade")
    assert ana.page.locator("progress").count()
    server.crash_and_restart()
    ana.page.wait_for_selector(
        "text=The class has 300 students, of whom 2 need review", timeout=120_000
    )

    for each in (ana, ben):
        each.open()
        each.press("n")
    ana.send("late", "Set lateness", late_days="1")
    ben.send("score", "Set score", score="60")
    ben.open("/upload")
    support.write(server.folder, {"marks.csv": "student,points\nu2,5\n"})
    ben.page.set_input_files("[name=marks]", server.folder / "marks.csv")
    ben.click("Import marks")
    assert "1 score changed" in ben.text()

    out = ("--out", "by-terminal")
    server.grader("grade", "submissions.zip", "--roster", "gradebook.csv", "-j", 1, *out)
    support.write(
        server.folder, {"all.csv": "id,late days,score,points\nu0,1,,\nu1,,60,\nu2,,,5\n"}
    )
    server.grader("mark", "--csv", "all.csv", *out)
    server.grader("export", "canvas", "--to", "expected.csv", "--penalty", *out)
    ana.open("/exports")
    ana.click("Prepare")
    assert "would pay twice" in ana.text("#made")
    ana.page.select_option("[name=penalty]", "grader")
    ana.click("Prepare")
    assert "with no work" in ana.text("#made")
    for link, expected in (
        ("Download", "expected.csv"),
        ("grades.csv", "by-terminal/double/grades.csv"),
    ):
        with ana.page.expect_download() as saved:
            ana.page.click(f":is(a, button):text-is('{link}')")
        assert saved.value.path().read_bytes() == (server.folder / expected).read_bytes()
    server.eventually(lambda: not server.staff().get("/labs/double/state").json()["busy"])
    scores = [row["score"] for row in support.grades(server.folder / "grades/double").values()]
    assert scores[:4] == ["90", "60", "5", "100"] and scores.count("") == 1
    assert not server.links()


def test_a_wrong_file_is_refused_by_its_own_name_and_changes_nothing(server):
    staff, good = server.staff(), canvas_class(server, 4)

    def send(path="upload", **files):
        token = {"token": server.token_in(staff.get())}
        answer = staff.http.post(f"/labs/double/{path}", data=token, files=files)
        server.eventually(lambda: not staff.get("/labs/double/state").json()["busy"])
        page = (
            answer
            if answer.status_code == 422
            else staff.http.get(server.origin + answer.headers["Location"])
        ).text
        assert str(server.folder) not in page
        return page

    download = ("../../submissions.zip", good["submissions.zip"])
    assert "is a sheet or a list" in send(download=("gradebook.csv", good["gradebook.csv"]))
    assert "is a sheet or a list" in send(download=("repos.txt", str(server.folder)))
    assert "cut.zip was not taken" in send(download=("cut.zip", download[1][:200]))
    assert "was not taken" in send(download=download, roster=("roster.csv", b"%PDF\0\0"))
    assert not server.sql("SELECT * FROM students")
    assert "submissions.zip is graded" in send(download=download)
    assert "marks.csv" in send("marks", marks=("marks.csv", "student,points\nnobody,1\n"))
    assert not server.sql("SELECT * FROM marks")
    shutil.rmtree(server.folder / "grades/.uploads")  # it holds nothing that the grades need
    assert "1002" in staff.get("/labs/double/exports/file", format="canvas").text
