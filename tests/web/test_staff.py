"""Staff's forms without JavaScript, and the commands beside a running portal."""

import re

import support

THEIRS = "student = (SELECT key FROM students WHERE id = ?)"


def marks_of(server, student):
    sql = f"SELECT points, comment, author FROM marks WHERE {THEIRS} AND undone_at IS NULL"
    return server.sql(sql, student.id)


def test_a_form_sent_twice_counts_once_and_can_be_undone(server, student, staff):
    student.hand_in("double", server.right)
    page = staff.get("/labs/double/student", id=student.id)
    form = {name: server.field_in(page, name) for name in ("token", "seen")}
    for _ in range(2):
        assert staff.mark("double", student, points="−2", **form).status_code == 303
    assert marks_of(server, student) == [("-2", "", "ana")]
    assert server.row("double", student)["score"] == "98"
    [(number,)] = server.sql(f"SELECT id FROM marks WHERE {THEIRS}", student.id)
    staff.post("/labs/double/student/undo", id=student.id, mark=number)
    assert server.row("double", student)["score"] == "100"


def test_a_mistake_keeps_what_was_typed(server, student, staff):
    student.hand_in("double", server.right)
    typed = {"form": "comment", "comment": "<b>Long thought</b>"}
    for wrong, words in (
        ({"points": "two"}, "not a clear number"),
        ({"line": "99"}, "no line 99"),
        ({"seen": "0"}, "The work changed while you read it"),
    ):
        response = staff.mark("double", student, **typed, **wrong)
        assert response.status_code == 422 and words in response.text
        assert "&lt;b&gt;Long thought&lt;/b&gt;</textarea>" in response.text
    assert not marks_of(server, student)


def test_a_group_comment_can_be_used_again(server, staff):
    one, two, three = server.student(), server.student(), server.student()
    for each in (one, two):
        each.hand_in("double", "def double(n):\n  return n / 0\n")
    group = server.eventually(lambda: server.row("double", two).get("failure_group"))
    staff.post("/labs/double/group", group=group, comment="Never by zero", points="3")
    assert "Never by zero" in staff.get("/labs/double/comments").text  # offered for the list
    staff.post("/labs/double/comments", comment="Never by zero", points="3")
    three.hand_in("double", server.half_right)
    page = staff.get("/labs/double/student", id=three.id).text
    item = re.search(r'name="item" value="([\w-]+)"', page)[1]
    staff.post("/labs/double/student/comment", id=three.id, item=item)
    for each in (one, two, three):
        assert marks_of(server, each) == [("3", "Never by zero", "ana")]


def test_an_earlier_attempt_can_count(server, student, staff):
    student.hand_in("double", server.right)
    student.hand_in("double", server.wrong)
    server.wait_for_score("double", student, "0")
    staff.post("/labs/double/student/count", id=student.id, number=1)
    assert server.row("double", student)["score"] == "100"


def test_an_edited_kit_is_followed_and_regraded(server, student, staff):
    student.hand_in("edited", server.half_right)
    server.wait_for_score("edited", student, "40")
    tests = server.folder / "reference/edited/test_hidden.py"
    before = tests.read_text()
    tests.write_text("def test_broken(:\n")
    assert "nothing was regraded" in staff.post("/labs/edited/regrade").text
    assert "The kit has a mistake" in staff.get("/labs/edited").text
    assert "40 / 40" in server.student().hand_in("edited", server.right)["report"]

    tests.write_text(before.replace("-", ""))
    staff.post("/labs/edited/regrade")
    server.wait_for_score("edited", student, "100")
    assert "The kit has a mistake" not in staff.get("/labs/edited").text

    runs = f"SELECT run FROM hand_ins WHERE {THEIRS}"
    earlier = server.sql(runs, student.id)
    staff.post("/labs/edited/student/regrade", id=student.id)
    server.eventually(lambda: server.sql(runs, student.id) != earlier)


def test_exports(server, student, staff):
    student.hand_in("double", server.right)
    assert (
        f"{student.id},Name of {student.id},graded,100" in staff.get("/labs/double/grades.csv").text
    )
    assert "with no work" in staff.get("/labs/double/exports", format="checks").text
    assert "test_secretive" in staff.get("/labs/double/exports/file", format="checks").text
    assert staff.get("/labs/double/exports", format="nothing").status_code == 422


def test_a_replaced_link(server, student, staff):
    student.hand_in("double", server.right)
    page = staff.post("/labs/double/student/link", id=student.id)
    renewed = server.student(student.id)
    assert renewed.link in page.text
    assert student.get().status_code == 404
    assert renewed.get("/labs/double/attempts/1").status_code == 200


def test_commands_work_beside_the_portal(own_server):
    server = own_server.start()
    ada, bo, staff = server.student(), server.student(), server.staff()
    ada.hand_in("double", server.right)
    server.grader("mark", ada.id, "--points", "-7")
    assert "<b>93</b>" in staff.get("/labs/double/student", id=ada.id).text

    # Work that came by mail, in a folder that bears the student's name and not their id.
    support.write(server.folder, {f"mailed/Name of {bo.id}/double.py": server.half_right})
    server.grader("grade", "mailed", "-j", 1)
    assert "40 / 40" in bo.result("double", 1)["report"]
    assert bo.send("double", server.right).json()["attempt"] == 2
    bo.result("double", 2)
    server.grader("export", "checks")

    server.grader("serve", "--replace-link", ada.id, "--replace-staff-link", "ana")
    assert (ada.get().status_code, staff.get().status_code) == (404, 403)
    assert bo.get().status_code == server.student(ada.id).get().status_code == 200
    assert server.stop() == 0
    rows = support.grades(server.folder / "grades/double").values()
    assert sorted(row["score"] for row in rows if row["score"]) == ["100", "93"]
    assert len(rows) == len(server.links())
