"""One hand-in credits a whole team, and a mark reaches it unless it is for one member."""

import pytest


@pytest.fixture
def teams(fresh):
    roster = "id,team,team double\nada,old,kiwi\nbo,older,Kiwi\ncy,old,\n"
    fresh.write({"roster.csv": roster, "class/ada.py": fresh.right, "class/cy.py": fresh.right})
    fresh.run("grade", "class", "--roster", "roster.csv", "-j1")
    return fresh


def scores(course):
    return [int(each) for each in course.scores().values()]


def test_marks_go_to_the_team_unless_given_to_one_member(teams):
    assert teams.scores() == {"ada": "100", "bo": "100", "cy": "100"}
    teams.run("mark", "bo", "--points", -5)
    teams.run("mark", "kiwi", "--points", -1)
    teams.run("mark", "ada", "--points", -10, "--alone")
    assert scores(teams) == [84, 94, 100]
    teams.run("mark", "--undo", 1)
    assert scores(teams) == [89, 99, 100]
    teams.run("mark", "bo", "--undo", 2, "--alone")
    assert scores(teams) == [89, 100, 100]
    assert "no student `kiwi`" in teams.run("mark", "kiwi", "--points", 1, "--alone", expect=2)


def test_a_sheet_never_counts_twice_for_a_team(teams):
    for rows, expected in (
        ("ada,-2,\n", [98, 98, 100]),
        ("ada,-3,\nbo,-1,yes\n", [97, 96, 100]),
        ("ada,-4,\nbo,-4,\n", [96, 96, 100]),
        ("kiwi,-6,\ncy,-1,\n", [94, 94, 99]),
    ):
        teams.write({"marks.csv": f"student,points,alone\n{rows}"})
        teams.run("mark", "--csv", "marks.csv")
        assert scores(teams) == expected
    first = teams.sql("SELECT min(id) FROM marks WHERE undone_at IS NULL")[0][0]
    teams.run("mark", "--undo", first)
    assert scores(teams) == [100, 100, 99]


def test_a_team_without_work_shares_an_extension_until_the_roster_parts_it(teams):
    for team, marked in (("lime", True), ("", False)):
        teams.write({"roster.csv": f"id,team\nada,\ncy,\ndi,{team}\neve,{team}\n"})
        teams.run("grade", "class", "--roster", "roster.csv", "-j1")
        assert ("for team lime (di, eve)" in teams.run("mark", "di", "--extend", "2d")) == marked


def test_a_mend_reaches_the_team_and_is_undone_for_one_member(teams):
    teams.write({"class/ada.py": teams.right.replace(":", "")})
    teams.run("grade", "class", "-j1")
    teams.run("mend", "kiwi", "--accept")
    assert scores(teams) == [95, 95, 100]
    teams.run("mend", "bo", "--undo", "--alone")
    assert scores(teams) == [95, 0, 100]
    teams.run("mend", "bo", "--accept", "--alone", "--points", -1)
    assert scores(teams) == [95, 99, 100]
