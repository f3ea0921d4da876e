"""Each platform's download gives the same work as a plain folder."""

from datetime import datetime, timezone

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st
from intake.classes import DEADLINE, days_late, take_class
from intake.downloads import ABSENT, CLUTTER, LAYOUTS, MAIN, PRESENT, SHEETS, save, tarred, zipped

from grader.core.errors import UsageError
from grader.core.model import LEFT_OUT
from grader.course.intake.downloads import open_download, sample_of_names
from grader.course.intake.entries import in_memory, safe_name
from grader.course.intake.platforms import recognise
from grader.course.intake.work import Hints

CODES = {person: f"# {person.login}\n".encode() for person in PRESENT}


def read(tmp_path, entries, roster=None, main=MAIN):
    source = save(tmp_path, "download.zip", zipped(entries))
    taken = take_class(source, roster and save(tmp_path, "roster.csv", roster), main)
    return taken.rows, taken.notices


@pytest.mark.parametrize("form", ["zipped", "unpacked", "zipped again", "tar"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_each_student_their_latest_files(tmp_path, layout, form):
    platform, make, _ = LAYOUTS[layout]
    entries = make(CODES) | CLUTTER
    if form == "unpacked":
        source = support.write(tmp_path / "download", entries)
    elif form == "tar":
        source = save(tmp_path, "download.tgz", tarred(entries))
    else:
        wrapper = "lab 1/" if form == "zipped again" else ""
        source = save(tmp_path, "d.zip", zipped({wrapper + k: v for k, v in entries.items()}))
    taken = take_class(source, main=MAIN)
    intake = taken.rows.values()
    assert (taken.platform, taken.notices, len(intake)) == (platform, "", 3)
    assert sorted(tuple(each.files.items()) for each in intake) == sorted(
        ((MAIN, code),) for code in CODES.values()
    )
    assert not any(each.problem for each in intake)
    with open_download(source, Hints([MAIN])) as download:
        assert sample_of_names(download) == [MAIN] * 3


@pytest.mark.parametrize("sheet", SHEETS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_sheet_serves_as_the_roster_of_any_download(tmp_path, layout, sheet):
    rows, notices = read(tmp_path, LAYOUTS[layout][1](CODES), SHEETS[sheet])
    assert (notices, len(rows)) == ("", 4)
    for person in PRESENT:
        (row,) = (each for each in rows.values() if person.last in each.name)
        assert (row.files, row.problem) == ({MAIN: CODES[person]}, "")
    assert [ABSENT.last in each.name for each in rows.values() if each.missing] == [True]


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if "brightspace" not in name])
def test_a_roster_changes_no_id(tmp_path, layout):
    _, make, sheet = LAYOUTS[layout]
    without, _ = read(tmp_path, make(CODES))
    with_roster, _ = read(tmp_path, make(CODES), SHEETS[sheet])
    assert list(without) == [key for key, each in with_roster.items() if not each.missing]


@pytest.mark.parametrize(
    ("layout", "moment"),
    [
        ("canvas", None),
        ("git", None),
        ("moodle", datetime(2026, 2, 4, 13, 5)),
        ("blackboard", datetime(2026, 2, 4, 13, 5, 9)),
        ("brightspace", datetime(2026, 2, 4, 13, 5)),
        ("gradescope", datetime(2026, 2, 4, 21, 5, 9, tzinfo=timezone.utc)),
    ],
)
def test_times_come_from_the_platform_alone(tmp_path, layout, moment):
    _, make, sheet = LAYOUTS[layout]
    rows, _ = read(tmp_path, make(CODES), SHEETS[sheet])
    assert {each.submitted_at for each in rows.values() if not each.missing} == {moment}


@pytest.mark.parametrize(
    ("entry", "user", "file", "late"),
    [
        ("quillada_LATE_4711_90210_lab-1.py", "4711", "lab-1.py", True),
        ("quillada_late_4711_90210_lab-1-7.py", "4711", "lab-1.py", True),
        ("q_4711_90210_lab-1-0f8fad5b-d9cb-469f-a165-70867728950e.py", "4711", "lab-1.py", False),
        ("q_4711_90210_util-2.h", "4711", "util.h", False),
        ("q_4711_90210_data-2.txt", "4711", "data-2.txt", False),
        ("team_3_4711_90210_lab-1.py", "4711", "lab-1.py", False),
        ("team_3_LATE_4711_90210_lab-1.py", "4711", "lab-1.py", True),
        ("q_4711_90210_20260204_1_lab.py", "4711", "20260204_1_lab.py", False),
        ("LATE_anon_Xy3kQ_90210_lab-1.py", "anon_Xy3kQ", "lab-1.py", True),
        ("quillada_4711_text.html", "4711", "text.html", False),
        ("q_4711_90210_grades.csv", "4711", "grades.csv", False),
    ],
)
def test_canvas_names(tmp_path, entry, user, file, late):
    rows, _ = read(tmp_path, {entry: b"x"}, main="lab-1.py")
    assert [(r.id, list(r.files), r.late_flag) for r in rows.values()] == [(user, [file], late)]


def test_canvas_keeps_two_uploads_that_would_get_one_name(tmp_path):
    rows, _ = read(tmp_path, {"q_47_901_a.py": b"1", "q_47_902_a-1.py": b"2"})
    assert rows["47"].files == {"a.py": b"1", "a-1.py": b"2"}


@pytest.mark.parametrize("pattern", ["lab_1_2_{}.py", "hw_1_10{}_work.py"])
def test_numbered_plain_files_are_not_taken_for_canvas(tmp_path, pattern):
    rows, _ = read(tmp_path, {pattern.format(number): b"x" for number in range(4)})
    assert len(rows) == 4


def test_an_anonymous_download_is_graded_without_the_roster(tmp_path):
    rows, notices = read(tmp_path, {"anon_Xy3kQ_90210_a.py": b"x"}, SHEETS["canvas"])
    assert [(each.id, each.problem) for each in rows.values()] == [("anon_Xy3kQ", "")]
    assert "anonymous" in notices


def test_work_added_to_a_download_has_a_row(tmp_path):
    entries = LAYOUTS["canvas"][1](CODES) | {"bo/thirty_one.py": b"mailed", "grades.csv": b""}
    rows, notices = read(tmp_path, entries, SHEETS["canvas"])
    assert (rows["bo"].name, rows["bo"].files, len(rows)) == ("Absent, Bo", {MAIN: b"mailed"}, 4)
    assert "`bo` is not named as Canvas" in notices
    assert "`grades.csv` was not taken" in notices


TEAMS = "id,name,team\n4711,Ada Quill,Team 3\n4712,Cy Dee,Team 3\n88,Bo Absent,Team 4\n"


@pytest.mark.parametrize(
    "entry",
    [
        "team3_4712_90210_a.py",
        "Team 3_88_assignsubmission_file/a.py",
        "Lab 1_Team 3_attempt_2026-02-04-13-05-09_a.py",
        "88-123 - Team 3 - Ada Quill - Feb 4, 2026 105 PM/a.py",
        "team-3/a.py",
    ],
)
def test_each_member_of_a_group_gets_its_work(tmp_path, entry):
    rows, notices = read(tmp_path, {entry: b"x"}, TEAMS, main="a.py")
    assert {key: (each.group, each.files) for key, each in rows.items()} == {
        "4711": ("Team 3", {"a.py": b"x"}),
        "4712": ("Team 3", {"a.py": b"x"}),
        "88": ("Team 4", {}),
    }
    assert not notices


def test_older_moodle_gives_each_member_a_copy(tmp_path):
    rows, _ = read(tmp_path, {"Team 3-Ada Quill_5521_assignsubmission_file_/a.py": b"x"}, TEAMS)
    assert [key for key, each in rows.items() if each.files] == ["4711", "4712"]


def test_a_canvas_group_without_known_members_is_pointed_out(tmp_path):
    rows, notices = read(tmp_path, {"teamkiwi_4711_90210_a.py": b"x"}, SHEETS["canvas"])
    assert rows["4711"].files
    assert "`team` column" in notices


def test_a_participant_number_outweighs_a_changed_name(tmp_path):
    rows, notices = read(tmp_path, {"Ada Wed_4711_assignsubmission_file/a": b""}, SHEETS["moodle"])
    assert (rows["4711"].name, rows["4711"].problem) == ("Ada Quill", "")
    assert "under another name" in notices


@pytest.mark.parametrize(
    ("stamp", "notice"), [("-", "shows no submission"), ("02/04/2026 13:05", "not a clear time")]
)
def test_a_worksheet_without_a_time_is_pointed_out(tmp_path, stamp, notice):
    sheet = SHEETS["moodle"].replace("Wednesday, 4 February 2026, 1:05 PM", stamp)
    sheet = sheet.replace("for grading", "for grading - 2 days late")
    rows, notices = read(tmp_path, {"Ada Quill_4711_assignsubmission_file/a": b""}, sheet)
    assert (rows["4711"].submitted_at, rows["4711"].late_flag) == (None, True)
    assert notice in notices


def test_moodle_joins_files_and_online_text_under_blind_marking(tmp_path):
    entries = {
        "Participant_4711_assignsubmission_file/src/a.py": b"x",
        "Participant_4711_assignsubmission_onlinetext/onlinetext.html": b"hello",
        "Default group_assignsubmission_file/a.py": b"y",
    }
    rows, _ = read(tmp_path, entries, SHEETS["moodle"])
    assert (rows["4711"].name, list(rows["4711"].files)) == (
        "Ada Quill",
        ["onlinetext.html", "src/a.py"],
    )
    assert "nobody" in rows["Default group"].problem


def test_blackboard_in_french_and_without_receipts(tmp_path):
    entries = {
        "TP_1_a_b_Tentative_2026-02-04-13-05-09.txt": "Nom : Zoé B (a_b)\nDevoir : TP_1".encode(),
        "TP_1_a_b_Tentative_2026-02-04-13-05-09_a.py": b"x",
        "TP_1_a_c_Tentative_2026-02-04-13-05-09_a.py": b"y",
    }
    rows, _ = read(tmp_path, entries)
    assert [(each.id, each.name) for each in rows.values()] == [("a_b", "Zoé B"), ("a_c", "")]


def test_a_last_attempt_without_files_is_not_filled_from_an_earlier_one(tmp_path):
    entries = {
        "Lab_ada_attempt_2026-02-03-13-05-09_a.py": b"x",
        "Lab_ada_attempt_2026-02-04-13-05-09.txt": b"Name: Ada (ada)\n",
    }
    rows, _ = read(tmp_path, entries)
    assert not rows["ada"].files
    assert "No file came" in rows["ada"].problem


def test_brightspace_with_usernames_and_dashes_in_file_names(tmp_path):
    entries = {"20417-88123 - aquill Ada Quill - Feb 4, 2026 1205 AM - my - lab.py": b"x"}
    rows, _ = read(tmp_path, entries, SHEETS["brightspace"])
    assert rows["aquill"].files == {"my - lab.py": b"x"}
    assert rows["aquill"].submitted_at == datetime(2026, 2, 4, 0, 5)


def test_attempts_whose_order_is_unknown_need_review(tmp_path):
    entries = {f"1-2 - Ada Quill - {day} lutego 2026 1305/a.py": b"x" for day in (9, 10)}
    rows, notices = read(tmp_path, entries)
    assert "does not tell which is the latest" in rows["1"].problem
    assert "could not be read" in notices


def test_gradescope_groups_and_gaps(tmp_path):
    metadata = b"""
submission_1:
  :submitters:
  - {":name": Ada, ":sid": , ":email": ada@example.edu}
  - :name: Bo
    :sid: 007
submission_2:
  :submitters:
  - :sid: lost
"""
    entries = {"submission_metadata.yml": metadata, "submission_1/a": b"x", "submission_3/a": b"y"}
    rows, _ = read(tmp_path, entries)
    assert rows["007"].files == rows["ada@example.edu"].files == {"a": b"x"}
    assert rows["007"].group == "submission_1"
    assert "does not hold it" in rows["lost"].problem
    assert "whose work" in rows["submission_3"].problem


def test_gradescope_metadata_as_csv(tmp_path):
    table = b"First Name,Last Name,Student ID,Email,Status,Submission ID,\nA,Q,7,a@b,Graded,1,\n"
    rows, _ = read(tmp_path, {"submission_metadata.csv": table, "submission_1/a": b"x"})
    assert [(each.id, each.name, each.files) for each in rows.values()] == [
        ("7", "A Q", {"a": b"x"})
    ]


def test_damaged_gradescope_metadata_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"submission_metadata\.yml that is damaged"):
        read(tmp_path, {"submission_metadata.yml": b"a: [", "submission_1/a": b"x"})


def test_classroom_grades_give_the_clones_their_names_and_times(tmp_path):
    sheet = (
        "github_username,roster_identifier,student_repository_name,submission_timestamp\n"
        "ann-lee,Ann Lee,lab-1-ann-lee,2026-02-04 21:05:09 UTC\nlee,Jo Lee,lab-1-lee,\n"
    )
    entries = {f"lab-1-{login}/.git/HEAD": b"" for login in ("ann-lee", "lee")}
    entries |= {f"lab-1-{login}/{MAIN}": f"lab-1-{login}".encode() for login in ("ann-lee", "lee")}
    rows, notices = read(tmp_path, entries, sheet)
    assert {each.files[MAIN].decode(): key for key, each in rows.items()} == {
        "lab-1-ann-lee": "Ann Lee",
        "lab-1-lee": "Jo Lee",
    }
    assert rows["Ann Lee"].submitted_at.hour == 21
    assert not notices


def test_a_program_that_came_in_several_uploads(tmp_path):
    uploads = {
        "1-9 - Ada Quill": ["a.py", "b.py"],
        "2-9 - Bo Reed": ["b.py", "a.py"],
        "3-9 - Cy Moss": ["a.py", "notes.txt"],
        "4-9 - Di Fern": ["a.py", "util.py"],
        "5-9 - Ed Gray": ["a.py", "a (1).py"],
    }
    entries = {
        f"{who} - Feb 4, 2026 10{minute} PM/{name}": b"x"
        for who, names in uploads.items()
        for minute, name in enumerate(names)
    }
    source = save(tmp_path, "download.zip", zipped(entries))
    rows = take_class(source, main="{file: a.py, also: b.py}").rows
    assert [(list(each.files), bool(each.problem)) for each in rows.values()] == [
        (["a.py", "b.py"], False),
        (["a.py", "b.py"], False),
        (["a.py", "notes.txt"], True),
        (["util.py"], False),
        (["a (1).py"], False),
    ]
    assert rows["1"].submitted_at.minute == 1
    # Such a note sends the work to review if it fails a check.
    assert [key for key, each in rows.items() if each.notes[-1].endswith(LEFT_OUT)] == ["4"]


@pytest.mark.parametrize(
    ("date", "days"),
    [
        ("Saturday, February 6, 2027 12:30:09 AM CST", 1),
        ("Saturday, February 6, 2027 12:30:09 AM EST", 0),
        ("Saturday, 6 February 2027 00:30:09 o'clock GMT", 0),
        ("lauantai 6. helmikuuta 2027 0.30.09 EET", 0),
        ("Saturday, February 6, 2027 12:30:09 AM", 1),
    ],
)
def test_blackboards_receipt_names_the_time_zone(tmp_path, date, days):
    start = "Lab_ada_attempt_2027-02-06-00-30-09"
    receipt = f"Name: Ada (ada)\nAssignment: Lab\nDate Submitted: {date}\n"
    source = support.write(tmp_path, {f"{start}.txt": receipt, f"{start}_a.py": "x"})
    assert days_late(take_class(source, more=DEADLINE)) == {"ada": days}


def test_canvas_flags_are_held_against_a_rosters_times(tmp_path):
    flags = {11: "LATE_", 12: "LATE_", 13: "", 14: ""}
    entries = {f"q_{flag}{user}_9{user}0_a.py": b"x" for user, flag in flags.items()}
    times = "id,submitted at\n" + "".join(f"{n},2027-02-0{5 + n % 2} 12:00\n" for n in flags)
    taken = take_class(save(tmp_path, "d.zip", zipped(entries)), save(tmp_path, "r.csv", times))
    assert days_late(taken) == {"11": 1, "12": "0?", "13": "0?", "14": 0}
    assert days_late(taken, trust="rubric") == {"11": 1, "12": 0, "13": 1, "14": 0}


def test_gradescopes_lateness_is_held_against_the_deadline(tmp_path):
    table = "Name,SID,Submission ID,Submission Time,Lateness (H:M:S)\n"
    for sid, lateness in ((1, "36:01:00"), (2, "00:00:00"), (3, "12:01:00")):
        table += f"S,{sid},{sid},2027-02-07 10:00:00 -0800,{lateness}\n"
    files = {f"submission_{sid}/a.py": "x" for sid in (1, 2, 3)}
    taken = take_class(support.write(tmp_path, files | {"submission_metadata.csv": table}))
    assert days_late(taken) == {"1": 2, "2": "0?", "3": "1?"}
    assert days_late(taken, trust="platform") == {"1": 2, "2": 0, "3": 1}


PIECES = [
    *("_", "-", " - ", "1", "4711", "LATE", "anon_Xy3kQ", "é", ".py", ".txt", " ", "text.html"),
    *("_assignsubmission_file", "_attempt_2026-13-04-13-05-09", "1-2 - ", "Feb 4, 2026 105 PM"),
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sets(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), max_size=3))
def test_no_names_break_a_reader(names):
    layout = recognise([in_memory(safe_name(name), b"x") for name in names], Hints([MAIN]))
    for attempt in layout.attempts if layout else ():
        assert attempt.who.id
        assert all(entry.name == safe_name(entry.name) for entry in attempt.entries)


def test_brightspace_work_for_two_assignments_is_not_taken_for_two_attempts(tmp_path):
    folders = ["1-5 - Ada Quill", "1-6 - Ada Quill", "2-5 - Bo Lee"]
    entries = {f"{each} - Feb {n}, 2026 105 PM/a.py": b"x" for n, each in enumerate(folders, 1)}
    rows, _ = read(tmp_path, entries)
    assert "more than one assignment" in rows["1"].problem and not rows["2"].problem
