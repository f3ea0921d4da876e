"""Teams and the term, through the portal."""

import re


def test_a_team_hands_in_once_and_each_sees_only_their_own_released_row(own_server):
    server, rubric = own_server, own_server.folder / "rubric.yaml"
    roster = "id,name,team\nada,Ada Quill,kiwi\nbo,Bo Lee,kiwi\ncy,Cy Park,\n"
    (server.folder / "roster.csv").write_text(roster)
    rubric.write_text("term: {slip_days: 2}\n" + rubric.read_text())
    staff = server.start().staff()
    ada, bo, cy = map(server.student, ("ada", "bo", "cy"))
    assert "in a team with Bo Lee" in ada.get().text

    ada.hand_in("double", server.half_right)
    bo.hand_in("double", server.right)
    assert ada.result("double", 2)["graded"]
    server.wait_for_score("double", ada, "100")
    assert server.row("double", cy)["status"] == "missing"

    assert staff.mark("double", ada, points="-7").status_code == 303
    assert staff.mark("double", bo, points="-20", alone="on").status_code == 303
    assert staff.get("/term.csv").text.splitlines()[1:] == [
        "ada,Ada Quill,93,93,100",
        "bo,Bo Lee,73,73,100",
        "cy,Cy Park,,0,0",
    ]
    assert 'href="/staff/labs/double/student?id=bo"' in staff.get("/term").text

    def shown(student):
        return re.sub(r"<[^>]+>", "", student.get("/term").text.partition("<main>")[2])

    assert "not released" in shown(ada)
    assert "93" not in shown(ada)
    assert staff.post("/labs/double/release").status_code == 303
    assert "93 of 100" in shown(ada)
    assert "73" not in shown(ada)
    assert "0 of 100" in shown(cy)
    assert server.http.get(f"{server.origin}/staff/term").status_code in (401, 403)
