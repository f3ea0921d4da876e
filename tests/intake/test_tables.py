"""Rosters, tables and times as people save them."""

import csv
import io
from datetime import date, datetime, timedelta, timezone
from fractions import Fraction

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from intake.downloads import SHEETS, zipped

from grader.core.errors import UsageError
from grader.core.text import decode
from grader.course.intake.platforms import parse_roster
from grader.course.intake.table import parse_number, parse_table
from grader.kit.dates import parse_time

CLEAN = "id,name\n007,Zoë Núñez\ns2,Bo Absent\n"
STUDENTS = [("007", "Zoë Núñez"), ("s2", "Bo Absent")]
FIELDS = {"a": ("a",), "b": ("b",)}
seeded = settings(derandomize=True, max_examples=150, deadline=None)


def students(content):
    data = content.encode() if isinstance(content, str) else content
    return [(each.id, each.name) for each in parse_roster("r.csv", data)]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ", "\xa0,")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n,,\n")),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "CS 101, spring\nName,\n\n" + CLEAN,
        CLEAN.replace("id,name", "Student ID,FULL_NAME"),
        CLEAN.replace("007", '"=""007"""'),
        CLEAN.replace("Bo Absent", '"Bo Absent" '),
        CLEAN + CLEAN,
        CLEAN + "Total,\n",
        CLEAN + "1.23457E+11,Total\n-,-\n",
        f"```csv\n{CLEAN}```\n",
        ",Surname,First name,ID\n,Núñez,Zoë,007\n,Absent,Bo,s2",
    ],
    ids=range(23),
)
def test_a_roster_as_people_save_it(content):
    assert students(content) == STUDENTS


@pytest.mark.parametrize(("other", "month"), [("14/02", 2), ("02/14", 4), ("05/02", None)])
def test_a_columns_other_dates_tell_the_day_from_the_month(other, month):
    roster = parse_roster("r", f"id,submitted at\na,04/02/2026 9:00\nb,{other}/2026 9:00".encode())
    moment = roster.students[0].submitted_at
    assert (moment and moment.month) == month


def test_canvas_test_student_is_left_out_in_any_language():
    assert len(students(SHEETS["canvas"].replace("Student, Test", "prueba, Estudiante de"))) == 4


def test_one_column_is_enough():
    assert students("name\nQuill, Ada\n") == [("Quill, Ada", "Quill, Ada")]
    assert students("email\na@example.edu\n") == [("a@example.edu", "")]


@pytest.mark.parametrize("kind", SHEETS)
def test_each_platforms_sheet_is_recognised(kind):
    roster = parse_roster("r.csv", (SHEETS[kind] + "Total\n").encode())
    assert (roster.platform or "plain", len(roster)) == (kind, 4)


@pytest.mark.parametrize(
    "row", [",,,-,pts", "-,-,-,-,%", "Total,,,2003,170", "Average,,,1001.5,85", "Total,,N/A,2003,"]
)
def test_a_row_of_units_or_of_summed_ids_is_no_student(row):
    headings = "Last Name,First Name,Username,Student ID,Lab [Total Pts: 100 Score] |7"
    ada, bo = "Quill,Ada,ada,1001,90", "Lee,Bo,bo,1002,80"
    for rows in ([headings, row, ada, bo], [headings, ada, bo, row]):
        assert students("\n".join(rows)) == [("ada", "Ada Quill"), ("bo", "Bo Lee")]


def test_a_student_may_be_called_like_a_sum():
    assert students("name,id\nMean,12\nAda Total,13") == [("12", "Mean"), ("13", "Ada Total")]


def test_a_dash_is_not_an_id_that_students_share():
    assert students("id,username\n-,ada\n-,bo\nN/A,cy") == [("ada", ""), ("bo", ""), ("cy", "")]


@pytest.mark.parametrize(
    "content",
    [
        "ID,Vollständiger Name,Status\nTeilnehmer/in5521,Ada Quill,Zur Bewertung abgegeben",
        "Identifiant,Nom complet,Statut\nParticipant5521,Ada Quill,Remis",
        "Identificador,Nombre completo,Estado\nParticipante 5521,Ada Quill,Enviado",
    ],
)
def test_moodle_worksheets_in_other_languages(content):
    assert students(content) == [("5521", "Ada Quill")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row of headings"),
        ("s1,Ada Quill\n", "no row of headings"),
        ("id,name\n", "lists no students"),
        ("section\nx\n", "no column that names the students"),
        ("id,name,ID\n1,a,2", "line 1: two columns"),
        ("id,name\n\ns1,Quill, Ada\n", "line 3: `Ada` stands beyond"),
        ('id,name\ns1,"Ada\ns2,Bo\n', "line 2: a quotation mark"),
        ('id,name\ns1,"Ada\ns2,"Bo"\n', "line 2: a quotation mark"),
        ("sep=,\nid,name\ns1,Ada\nS1,Bo\n", "line 4: `S1` is on line 3 too"),
        ("id,name\n1.23457E+11,Ada\n", "line 2: a spreadsheet has rounded"),
        ("id,name,team\n,,Kiwi\n", "line 2 has no id"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Excel workbook"),
        (b"%PDF-1.7", "PDF"),
        (zipped({"a.py": b""}), "not a table"),
    ],
    ids=range(14),
)
def test_a_bad_roster_is_refused_with_the_place_and_cause(content, message):
    with pytest.raises(UsageError, match=f"r.csv.*{message}"):
        students(content)


def test_a_workbook_is_read():
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    sheet["A2"], sheet["C2"], sheet["A3"], sheet["C3"] = "a", "b", "Zoë", 8.1999999999999993
    sheet["C5"], sheet["A6"] = datetime(2026, 2, 4, 23, 59), date(2026, 2, 4)
    sheet["C6"] = datetime(2026, 2, 4)
    book.save(stream := io.BytesIO())
    content = stream.getvalue()
    rows = parse_table("t.xlsx", content, FIELDS).rows
    assert [(row.line, row["a"], row["b"]) for row in rows] == [
        (3, "Zoë", "8.2"),
        (5, "", "2026-02-04 23:59"),
        (6, "2026-02-04", "2026-02-04 00:00"),
    ]


CELLS = st.text('xé,;\t"\n ', max_size=6).map(lambda text: f"<{text}>")


@seeded
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_a_spreadsheet_writes_is_read_back(rows, separator, encoding):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([("A", "b"), *rows])
    table = parse_table("t.csv", stream.getvalue().encode(encoding), FIELDS)
    assert [(row["a"], row["b"]) for row in table.rows] == rows


@seeded
@given(st.sampled_from([b"", b"id,name\n", b"PK\3\4", b"sep="]), st.binary(max_size=30))
def test_any_bytes_give_students_or_a_message(start, rest):
    try:
        found = students(start + rest)
    except UsageError as error:
        assert str(error).startswith("r.csv")
    else:
        assert all(student_id for student_id, _ in found)


def test_numbers():
    texts = ["8.5", "8,5", " +8.50 ", "−8,5", "1,000", "1.000,5", "nan", "1e9", ""]
    half = Fraction(17, 2)
    assert list(map(parse_number, texts)) == [half, half, half, -half, *[None] * 5]


@pytest.mark.parametrize(
    "text",
    [
        "Wednesday, 4 February 2026, 1:05 PM",
        "Wednesday, February 4, 2026, 1:05\u202fPM",
        "Mittwoch, 4. Februar 2026, 13:05",
        "mercredi 4 février 2026, 13:05",
        "miércoles, 4 de febrero de 2026, 13:05",
        "Feb 4, 2026 105 PM",
        "4 February, 2026 1_05 p.m.",
        "04.02.2026 13:05",
        "2026-02-04T13:05:00",
        "2026-02-04-13-05-00",
        "quarta-feira, 4 de fevereiro de 2026, 13:05",
        "04.02.26 13:05",
        "4-Feb-26 1:05 PM",
        "46057.5451388889",
    ],
)
def test_times(text):
    assert parse_time(text) == datetime(2026, 2, 4, 13, 5)


@pytest.mark.parametrize("text", ["02/04/2026 13:05", "2026-02-04", "Feb 30, 2026 105 PM", "-"])
def test_an_unclear_time_is_not_guessed(text):
    assert parse_time(text) is None


@seeded
@given(st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)), st.integers(-48, 56))
def test_every_time_is_read_back(moment, quarters):
    stamp = f"{moment:%b} {moment.day}, {moment.year} {moment.hour % 12 or 12}{moment:%M %p}"
    assert parse_time(stamp) == moment.replace(second=0, microsecond=0)
    zoned = moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert parse_time(zoned.isoformat()) == zoned.replace(microsecond=0)


@pytest.mark.parametrize(
    "text", ["Bo", "Zoë", "O’Neil €5", "id,name\n1,Müller\n" * 300], ids=range(4)
)
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_short_and_long_text_in_each_documented_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("cp1252", "Sjöö créé ação Þór Kööp ¿Él Ääk"), ("gbk", "李明 王 Li王伟 第i个 张伟a")],
)
def test_a_pair_of_accents_is_told_from_a_chinese_character(encoding, names):
    for name in names.split():
        assert students(f"id,name\n1,{name}\n2,Bo\n".encode(encoding))[0] == ("1", name)


@pytest.mark.parametrize(
    ("encoding", "word"), [("koi8-r", "Иван"), ("gbk", "李明"), ("cp437", "é")]
)
def test_a_coding_line_is_obeyed_unless_the_file_is_utf_8(encoding, word):
    text = f"# -*- coding: {encoding} -*-\nname = '{word}'\n"
    assert decode(text.encode(encoding)) == decode(text.encode()) == text
