"""Worksheets as Moodle 5 writes them, for a lab that is due on 2027-02-05 at 23:59 in Chicago."""

import csv
import io
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from intake.classes import days_late, kit_of, take_class, take_into
from intake.downloads import save, zipped

from grader.core.errors import UsageError
from grader.course.intake.platforms import parse_roster
from grader.course.platforms.moodle import words
from grader.course.store import Gradebook

DUE = datetime(2027, 2, 5, 23, 59)
SUBMITTED = "Submitted for grading"


def date(hours):
    if hours is None:
        return ""
    at = DUE + timedelta(hours=hours)
    return f"{at:%A}, {at.day} {at:%B %Y}, {at.hour % 12 or 12}:{at:%M} {'AP'[at.hour // 12]}M"


def row(number, status, at, due=0, group=None, name=None):
    """`at` and `due` are hours after the class's due date."""
    cells = {"Identifier": f"Participant {number}", "Full name": name or f"Sam No{number}"}
    cells |= {"Status": f"{status} -  - ", "Due date": date(due)}
    if group is not None:
        cells["Group"] = group
    cells |= {"Grade": "", "Maximum grade": "100.00", "Grade can be changed": "Yes"}
    return cells | {"Last modified (submission)": date(at) or "-", "Last modified (grade)": "-"}


def worksheet(*rows, without=()):
    stream = io.StringIO()
    headings = [each for each in rows[0] if each not in without]
    writer = csv.DictWriter(stream, headings, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue().encode("utf-8-sig")


def download(folder, owners, code="x = 1\n"):
    owners = [f"Sam No{each}_{each}" if isinstance(each, int) else each for each in owners]
    files = {f"{each}_assignsubmission_file/double.py": code.encode() for each in owners}
    return save(folder, "download.zip", zipped(files))


def take(folder, owners, sheet):
    return take_class(download(folder, owners), save(folder, "sheet.csv", sheet), "double.py")


def extended(hours):
    return f"Extension granted until: {date(hours)}"


def test_each_student_goes_by_their_own_due_date_and_status(fresh):
    rows = {
        1: row(1, SUBMITTED, -3),
        2: row(2, f"{SUBMITTED} - 1 day 2 hours late", 26),
        3: row(3, f"{SUBMITTED} - {extended(72)}", 58),
        4: row(4, f"{SUBMITTED} - 3 hours late - {extended(36)}", 39),
        5: row(5, SUBMITTED, 84, due=89),
        6: row(6, f"{SUBMITTED} - 1 day 10 hours late", -14, due=-48),
        7: row(7, f"{SUBMITTED} - 30 secs late", 0),
        8: row(8, f"{SUBMITTED} - 4 days 10 hours late", 106, due=None),
        9: row(9, "Draft (not submitted)", -30),
        10: row(10, "Reopened - 11 days 21 hours late", 285),
        11: row(11, "No submission - Assignment is overdue by: 11 days 21 hours", None),
        12: row(12, SUBMITTED, -3),
    }

    def grade(owners):
        download(fresh.folder, owners, fresh.right)
        fresh.write({"sheet.csv": worksheet(*rows.values())})
        said = fresh.run("grade", "download.zip", "--roster", "sheet.csv", "-j1")
        return said, [fresh.scores()[str(number)] for number in rows]

    said, scores = grade(range(1, 10))
    review = "needs-review"
    assert scores == f"100 80 100 90 100 80 100 {review} 100 {review} missing {review}".split()
    for cause in ("no due date", "has reopened", "none in the download", "9 is a draft"):
        assert cause in said
    assert "Upload the grades first" in fresh.run("export", "moodle-feedback")

    # Reopening work that was graded moves no score, whether or not the old zip is used again.
    rows[1] = row(1, "Reopened - 11 days 21 hours late", 285)
    assert grade(range(2, 10))[1] == grade(range(1, 10))[1] == scores
    fresh.run("mark", "10", "--reviewed")
    assert fresh.scores()["10"] == "missing"


def in_zone(shift, *, with_due=False):
    rows = [
        row(1, SUBMITTED, shift - 4, shift),
        row(2, f"{SUBMITTED} - 1 hour late", shift + 1, shift),
        row(3, f"{SUBMITTED} - {extended(shift + 72)}", shift + 68, shift),
        row(4, f"{SUBMITTED} - 1 day late", shift + 24.5, shift),
    ]
    return worksheet(*rows, without=() if with_due else ["Due date"])


@pytest.mark.parametrize("with_due", [False, True])
def test_a_teachers_time_zone_changes_no_penalty_unasked(tmp_path, with_due):
    right = {"1": 0, "2": 1, "3": 0, "4": 2}
    asked = {7: {"1": "0?"}, 0: {}, -2: {"2": "1?", "4": "2?"}}
    source, kit = download(tmp_path, range(1, 5)), kit_of("double.py", "lab")
    with Gradebook(tmp_path / "grades", create=True) as book:
        for shift in (7, 0, -2, 7, 0):
            sheet = save(tmp_path, "sheet.csv", in_zone(shift, with_due=with_due))
            taken = take_into(book, kit, "lab", source, sheet)
            assert days_late(taken) == right | asked[shift]
            assert days_late(taken, trust="platform") == right


def test_staff_settle_a_disagreement_for_one_student_or_for_all(fresh):
    download(fresh.folder, range(1, 5), fresh.right)
    fresh.write({"sheet.csv": in_zone(-2)})
    said = fresh.run("grade", "download.zip", "--roster", "sheet.csv", "-j1")
    assert "how late the work of 2, 4 was" in said and "`trust: platform`" in said
    fresh.run("mark", "2", "--reviewed")
    assert fresh.scores() == {"1": "100", "2": "90", "3": "100", "4": "needs-review"}
    fresh.edit("rubric.yaml", "      timezone:", "      trust: rubric\n      timezone:")
    fresh.run("grade", "-j1")
    assert fresh.scores() == {"1": "100", "2": "100", "3": "100", "4": "90"}


def test_groups_with_awkward_names_and_the_default_group(tmp_path):
    late = f"{SUBMITTED} - 10 hours late"
    sheet = worksheet(
        row(1, late, 10, group="O'Neil & Söhne_2"),
        row(2, f"{SUBMITTED} - {extended(72)}", 10, group="O'Neil & Söhne_2"),
        row(3, SUBMITTED, 58, due=96, group='Lab 3: "A/B"'),
        row(4, late, 10, group="<3"),
        row(5, SUBMITTED, -9, group="4"),
        row(6, SUBMITTED, -9, group="Default group"),
        row(7, SUBMITTED, -9, group="Default group"),
    )
    folders = ["ONeil amp; Söhne 2_3", "Lab 3 AB_1", "lt;3_2", "4_4", "Default group"]
    taken = take(tmp_path, folders, sheet)
    assert days_late(taken) == {"1": 1, "2": 0, "3": 0, "4": 1, "5": 0, "6": 0, "7": 0}
    assert [key for key, each in taken.rows.items() if each.problem] == ["6", "7"]
    assert "default group" in taken.rows["6"].problem
    assert taken.addresses["1"] == {"moodle": "ONeil amp; Söhne 2_3_assignsubmission_file"}


def test_revealed_identities_add_names_to_the_same_rows(tmp_path):
    listed, kit = row(38, f"{SUBMITTED} - 10 hours late", 10), kit_of("double.py", "lab")
    with Gradebook(tmp_path / "grades", create=True) as book:
        for owner, without in (("Participant_38", ["Full name"]), (38, [])):
            sheet = save(tmp_path, "sheet.csv", worksheet(listed, without=without))
            taken = take_into(book, kit, "lab", download(tmp_path, [owner]), sheet)
            assert days_late(taken) == {"38": 1}
    assert taken.rows["38"].name == "Sam No38"


@pytest.mark.parametrize(
    ("headings", "identifier", "status", "stamp"),
    [
        (
            "ID;Status;Zuletzt geändert (Abgabe)",
            "Teilnehmer/in7",
            "Entwurf (nicht abgegeben) - 1 Tag 2 Stunden zu spät - "
            "Verlängertes Abgabeende bis: Montag, 8. Februar 2027, 12:00",
            "Dienstag, 9. Februar 2027, 14:00",
        ),
        (
            "Идентификатор;Статус;Последнее изменение (ответ)",
            "Участник7",
            "Черновик (не отправлен на проверку) - Срок выполнения закончился 1 день 2 час. назад"
            " - Продлено до: понедельник, 8 февраля 2027, 12:00",
            "вторник, 9 февраля 2027, 14:00",
        ),
        (
            "Tanımlayıcı;Durum;Son düzenleme (gönderim)",
            "Katılımcı7",
            "Taslak (gönderilmedi) - 1 gün 2 saat sonrası - "
            "Şu zamana kadar ek süre tanındı : Pazartesi, 8 Şubat 2027, 12:00 ÖS",
            "Salı, 9 Şubat 2027, 2:00 ÖS",
        ),
        (
            "标识符;状态;上次修改（作业）",
            "参与人7",
            "草稿（未提交） - 迟1 天 2 小时 - 延期到：2027年02月8日 星期一 12:00",
            "2027年02月9日 星期二 14:00",
        ),
    ],
    ids=["de", "ru", "tr", "zh"],
)
def test_worksheets_in_other_languages(headings, identifier, status, stamp):
    (found,) = parse_roster("w.csv", f"{headings}\n{identifier};{status};{stamp}\n".encode())
    assert (found.id, found.is_draft, found.extension) == ("7", True, "2027-02-08 12:00")
    assert (found.submitted_at, found.statement.minutes) == (datetime(2027, 2, 9, 14), 26 * 60)


def test_a_cut_off_date_is_not_taken_for_the_due_date():
    rows = [row(n, SUBMITTED, 0, due) | {"Cut-off": date(99)} for n, due in enumerate((0, 0, 24))]
    for due in (b"Termine consegne", "Data límite".encode()):  # Italian, and Galician
        sheet = worksheet(*rows).replace(b"Due date", due).replace(b"Cut-off", b"Data limite")
        assert [each.extension for each in parse_roster("w", sheet)] == ["", "", "2027-02-06 23:59"]


def test_a_worksheet_in_a_language_that_is_not_known_is_refused():
    sheet = (
        "Tunniste;Koko nimi;Tila;Arvosana;Enintään;Muokattu (palautus);Muokattu (arvosana)\n"
        "Osallistuja7;Ada Quill;Lähetetty;;100,00;tiistai, 9. helmikuuta 2027, 14.00;-\n"
    )
    with pytest.raises(UsageError, match="language on Moodle to English"):
        parse_roster("w.csv", sheet.encode())


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(-500_000, 500_000))
def test_every_date_is_read_back(minutes):
    assert words.read_date(date(minutes / 60)) == DUE + timedelta(minutes=minutes)


PIECES = [" - ", "1", "2027", "days", "9:99", "12:00", " ", "May", "月", "(", "٣", "²", "PM", "-"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(CELLS, CELLS, CELLS)
def test_no_cells_break_the_reader(status, due, stamp):
    cells = row(1, status, 0) | {"Due date": due, "Last modified (submission)": stamp}
    sheet = worksheet(cells, row(2, SUBMITTED, 0))
    assert [each.id for each in parse_roster("w.csv", sheet)] == ["1", "2"]
