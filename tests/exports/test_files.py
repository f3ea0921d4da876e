"""Each export meets its platform's import rules. Scores are set by hand, so no code runs."""

import codecs
import csv
import io
import re
import zipfile
from dataclasses import replace
from fractions import Fraction

import pytest
import support
from intake.classes import take_class
from intake.downloads import ADA, LAYOUTS, LI, MAIN, PRESENT, SHEETS, ZOE, save, zipped

from grader.core.errors import UsageError
from grader.core.model import Grade, Mark, Outcome
from grader.course.exports.grades import Graded, GradedClass, Options
from grader.course.exports.making import formats
from grader.kit.load import load_kit
from grader.kit.scoring import score

LAB = load_kit(support.RUBRIC).lab("thirty-one")
CODES = {person: person.login.encode() for person in PRESENT}
POINTS = {b"aquill": Fraction(200, 3), b"z_nunez": Fraction(0), b"li.wei": Fraction(120)}
CELLS = {ADA: "66.67", ZOE: "0", LI: "120"}
PLATFORMS = ("canvas", "moodle", "blackboard", "brightspace")


def grade_of(submission, *marks, outcome=None):
    outcome = outcome or Outcome()
    return Grade(submission, outcome, score(LAB, submission, outcome, marks), marks)


def regraded(graded, *marks, outcome=None):
    return replace(graded, grade=grade_of(graded.grade.submission, *marks, outcome=outcome))


@pytest.fixture
def take(tmp_path):
    def take(layout, roster=None):
        entries = LAYOUTS[layout][1](CODES) if isinstance(layout, str) else layout
        source = save(tmp_path, "download.zip", zipped(entries))
        roster = roster and save(tmp_path, "roster.csv", roster)
        taken, graded = take_class(source, roster, MAIN), []
        for each in taken.rows.values():
            marks = [Mark("score", points=POINTS[code]) for code in each.files.values()]
            student, addresses = taken.students[each.id], taken.addresses[each.id]
            graded.append(Graded(student, grade_of(each, *marks), addresses))
        return graded

    return take


def export(name, grades, sheet=None, **options):
    content = sheet.encode() if isinstance(sheet, str) else sheet
    whole = GradedClass(LAB, [each.student for each in grades], grades)
    made = formats()[name].make(whole, Options(sheet and ("sheet.csv", content), **options))
    return made.content, "\n".join(map(str, made.notices))


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def files_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_canvas(take):
    content, notices = export("canvas", take("canvas", SHEETS["canvas"]), SHEETS["canvas"])
    assert content.decode().splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1: Thirty-One (30412)",
        "    Points Possible,,,,,100",
        '"Quill, Ada",4711,S4711,aquill,Section 2,66.67',
        '"Núñez-O\'Hara, Zoë",4712,S4712,z_nunez,Section 2,0',
        '"李, 伟",4713,S4713,li.wei,Section 2,120',
    ]
    assert "1 student with no work" in notices


def test_canvas_without_a_sheet(take):
    content, notices = export("canvas", take("canvas"), column="Final Score")
    assert rows_of(content)[0][-1] == "Final-Score"
    assert rows_of(content)[2] == ["quillada", "4711", "", "", "", "66.67"]
    assert "offer to create it" in notices
    content, notices = export("canvas", take("folder"))
    assert rows_of(content)[2] == ["aquill", "", "", "aquill", "", "66.67"]
    assert "no Canvas id for 3 students" in notices


def test_moodle(take):
    content, notices = export("moodle", take("moodle"), SHEETS["moodle"])
    expected = [row[:-1] for row in rows_of(SHEETS["moodle"].encode())[:4]]  # less the comments
    for row, person in zip(expected[1:], PRESENT, strict=True):
        row[4] = CELLS[person]
    assert rows_of(content) == expected
    assert re.search(r"above the maximum of 100. Moodle will SKIP.*\n4713", notices)


def test_moodle_in_german(take):
    sheet = "ID,Vollständiger Name,Bewertung,Bestwertung,Bewertung kann geändert werden\n"
    sheet += 'Teilnehmer/in4711,Ada Quill,,"10,00",Nein\n'
    content, notices = export("moodle", take("moodle"), sheet, scale=True)
    assert rows_of(content)[1] == ["Teilnehmer/in4711", "Ada Quill", "6.67", "10,00", "Nein"]
    assert "locked" in notices
    assert "2 students with no row of their own" in notices


def test_blackboard_is_written_as_it_was_downloaded(take):
    grades, sheet = take("blackboard"), SHEETS["blackboard"]
    content, _ = export("blackboard", grades, sheet.encode("utf-8-sig"))
    assert content.startswith(codecs.BOM_UTF8)
    lines = content.decode("utf-8-sig").splitlines()
    assert lines[:2] == [
        '"Last Name","First Name","Username","Student ID",'
        '"ThirtyOne [Total Pts: 100 Score] |304127"',
        '"Quill","Ada","aquill","S4711","66.67"',
    ]
    content, _ = export("blackboard", grades, sheet.replace('","', '"\t"').encode("utf-16"))
    assert content.decode("utf-16").replace("\t", ",").splitlines() == lines


@pytest.mark.parametrize(
    "headings",
    [
        '"Apellidos","Nombre","Nombre de usuario","ID de alumno"',
        '"姓氏","名字","用户名","学生 ID"',
    ],
)
def test_blackboard_in_other_languages(take, headings):
    column = '"Lab [Puntos totales: 100 Puntuación] |4455"'
    rows = SHEETS["blackboard"].replace(',"4"\r', "\r").partition("\n")[2]
    sheet = f'{headings},"Total [Puntos totales: hasta 105 Puntuación] |1",{column}\n{rows}'
    content, _ = export("blackboard", take("blackboard", sheet), sheet)
    assert content.decode().splitlines()[:2] == [
        f"{headings},{column}",
        '"Quill","Ada","aquill","S4711","66.67"',
    ]


def test_brightspace_in_another_language(take):
    start, end = "Code,Nom d'utilisateur", "Fin de ligne"
    items = "Lab Note en points <Numérique Max:50>,Quiz Note en points <Numérique Max:5>"
    rows = SHEETS["brightspace"].partition("\n")[2]
    sheet = f"{start},Nom,Prénom,{items},{end}\n{rows}"
    content, _ = export("brightspace", take("brightspace", sheet), sheet, column="Lab", scale=True)
    assert content.decode().splitlines()[:2] == [
        f"{start},Lab Note en points,{end}",
        "#S4711,#aquill,33.33,#",
    ]


def test_brightspace(take):
    content, notices = export("brightspace", take("brightspace"), SHEETS["brightspace"])
    assert content.decode().splitlines()[:2] == [
        "OrgDefinedId,Username,ThirtyOne Points Grade,End-of-Line Indicator",
        "#S4711,#aquill,66.67,#",
    ]
    assert "Can Exceed" in notices
    content, _ = export("brightspace", take("folder"))
    assert rows_of(content)[1] == ["#aquill", "66.67", "#"]


@pytest.mark.parametrize("with_roster", [False, True])
@pytest.mark.parametrize("layout", ["folder", "gradescope", *PLATFORMS])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_work_from_anywhere_reaches_the_right_row(take, platform, layout, with_roster):
    grades = take(layout, SHEETS[LAYOUTS[layout][2]] if with_roster else None)
    rows = rows_of(export(platform, grades, SHEETS[platform])[0])
    for person in PRESENT:
        (row,) = (row for row in rows if person.login in ",".join(row))
        assert CELLS[person] in row


@pytest.mark.parametrize("platform", PLATFORMS)
def test_only_final_scores_leave(take, platform):
    ada, zoe, li = take(platform)
    grades = [
        regraded(ada, outcome=Outcome(error="ours")),
        regraded(zoe, outcome=Outcome(review="a PDF")),
        regraded(li, Mark("excuse")),
    ]
    content, notices = export(platform, grades, SHEETS[platform])
    scores = [row[-1] for row in rows_of(content)[1:]]
    assert scores == (["100", "EX"] if platform == "canvas" else [])
    assert f"failed to grade. Run `grader grade` to see why.\n{ada.grade.submission.id}" in notices
    assert f"Settle each with `grader mark`.\n{zoe.grade.submission.id}" in notices


def test_two_grades_for_one_row_are_both_left_out(take):
    grades = take({"aquill/a.py": b"aquill", "Ada Quill/a.py": b"li.wei"})
    content, notices = export("canvas", grades, SHEETS["canvas"])
    assert len(rows_of(content)) == 2
    assert "2 students whose row" in notices


@pytest.mark.parametrize("column", ["Lab 10", "lab10", "30411", "Lab 10 (30411)"])
def test_another_column_and_its_other_maximum(take, column):
    def last_cells(**options):
        content, notices = export("canvas", take("canvas"), SHEETS["canvas"], **options)
        return [row[-1] for row in rows_of(content)], notices

    cells, notices = last_cells(column=column)
    assert cells == ["Lab 10 (30411)", "5", "66.67", "0", "120"]
    assert "NOT scaled" in notices
    assert last_cells(column=column, scale=True)[0][2:] == ["3.33", "0", "6"]
    assert last_cells(column=column, scale=True, cap=True)[0][2:] == ["3.33", "0", "5"]


@pytest.mark.parametrize(
    ("platform", "sheet", "message"),
    [
        ("canvas", SHEETS["canvas"].replace("Thirty-One", "Cards"), "--column.*\n  Lab 10"),
        ("canvas", SHEETS["canvas"].replace("Lab 10", "Thirty One again"), "--column"),
        ("moodle", None, "grading worksheet"),
        ("moodle", SHEETS["plain"], "sheet.csv is not"),
        ("moodle", SHEETS["moodle"].replace("Maximum Grade", "Scale"), "on a scale"),
        ("moodle", SHEETS["moodle"].replace("(grade)", "(x)"), "Last modified"),
        ("blackboard", None, "Work Offline"),
        ("brightspace", None, "grade export"),
    ],
    ids=range(8),
)
def test_what_can_not_be_told_is_asked_for(take, platform, sheet, message):
    with pytest.raises(UsageError, match=message):
        export(platform, take(platform), sheet)


@pytest.mark.parametrize("name", ["canvas", "checks"])
def test_a_name_is_never_a_formula(take, name):
    content, _ = export(name, take({"ada/a.py": b"aquill"}, "id,name\nada,=1+1\n"))
    assert "'=1+1" in rows_of(content)[-1]


def test_canvas_feedback(take):
    entries = {
        "team_3_LATE_4711_90210_linkedlist.py": b"aquill",
        "anon_Xy3kQ_90211_a.py": b"li.wei",
        "bo_4714_text.html": b"aquill",
    }
    content, notices = export("canvas-feedback", take(entries))
    files = files_of(content)
    assert list(files) == ["team_4711_90210_feedback.txt", "anon_Xy3kQ_90211_feedback.txt"]
    assert "66.67 / 100" in files["team_4711_90210_feedback.txt"]
    assert "no file on Canvas for feedback to answer.\n4714" in notices


@pytest.mark.parametrize(
    ("layout", "ending"), [("moodle", ""), ("moodle 3", "_"), ("moodle flat", "_"), ("folder", "_")]
)
def test_moodle_feedback(take, layout, ending):
    files = files_of(export("moodle-feedback", take(layout), SHEETS["moodle"])[0])
    assert len(files) == 6
    for person in PRESENT:
        start = f"{person.name}_{person.number}_assignsubmission_file{ending}/feedback"
        assert f"{CELLS[person]} / 100" in files[f"{start}.txt"]
        assert "<html" in files[f"{start}.html"]


def test_a_team_never_sees_one_members_own_marks(take):
    roster = "id,name,group\ns1,Ada Quill,Kiwi\ns2,Cy Dee,Kiwi\n"
    ada, cy = take({"Kiwi_88_assignsubmission_file/a.py": b"aquill"}, roster)
    content, _ = export("moodle-feedback", [ada, cy])
    assert list(files_of(content)) == ["Kiwi_88_assignsubmission_file/feedback.txt"]
    cy = regraded(cy, *cy.grade.marks, Mark("points", points=Fraction(-5), comment="Did little"))
    content, notices = export("moodle-feedback", [ada, cy])
    assert not files_of(content)
    assert "2 students whose feedback differs" in notices
