import shutil

import pytest
import support

from grader.authoring.new import main_file, with_lab
from grader.kit.load import open_kit, parse_rubric

NEW = {"title": "Été: 1", "points": 10, "languages": {"c": "a.c"}, "functions": ["f() -> int"]}
OLD = "old: {points: 1, languages: {c: a.c}}"


def test_new_labs_pass_verify_in_every_language_and_kind(tmp_path):
    for compiler in ("gcc", "g++", "javac"):
        support.need(compiler)
    for kind in ("function", "program"):
        options = ["--language", "python,C,c++,java", "--kind", kind]
        support.grader("new", f"1st-{kind}", *options, cwd=tmp_path)
    said = support.grader("verify", "--jobs", 1, cwd=tmp_path).stdout
    assert said.count("full marks in Python, C, C++ and Java") == 2 and "note" not in said


def test_a_new_lab_fits_the_kit_that_it_joins(tmp_path, remarks):
    rubric = "criteria: {builds: {}, edges: {public: 10}, speed: {}, design: {by_hand: true}}\n"
    support.write(tmp_path, {"rubric.yaml": rubric + "style: {indentation: {spaces: 4}}\n"})
    support.grader("new", "test-scores", cwd=tmp_path)
    assert remarks(open_kit(tmp_path).lab("test-scores"), mutate=True) == []


def test_nothing_is_overwritten(tmp_path):
    before = support.RUBRIC.read_bytes()
    support.write(tmp_path, {"rubric.yaml": before, "reference/mine/mine.py": "precious"})
    for lab_id, words in [("mine", "there already"), ("Thirty_One", "already"), ("../x", "id")]:
        assert words in support.grader("new", lab_id, cwd=tmp_path, expect=2).stderr
    assert (tmp_path / "rubric.yaml").read_bytes() == before
    assert [p.read_text() for p in tmp_path.rglob("*/*.*")] == ["precious"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    ("head", "tail"),
    [
        (f"# café\nlabs:\n  {OLD}\n    # deadline: …", ""),
        (f"labs:\n    {OLD}\n", "\n# Seeds.\nseed: 3\n"),
        (f"---\nlabs:\n  {OLD}\n", "...\n"),
        ("course: café # no labs yet\n", ""),
        ("labs:\n", "seed: 3\n"),
        ("labs: {", f"{OLD}}} # all on a line\n"),
    ],
)
def test_a_lab_is_added_and_not_a_byte_is_changed(head, tail, encoding, ending):
    head, tail = head.replace("\n", ending), tail.replace("\n", ending)
    edited = with_lab("rubric.yaml", (head + tail).encode(encoding), "new", NEW)
    assert edited.startswith(head.encode(encoding))
    text = edited.decode(encoding)
    assert text.endswith(tail) and "\n" not in text.replace(ending, "")
    assert parse_rubric("rubric.yaml", edited).labs["new"].title == "Été: 1"


def test_main_files_have_names_that_work():
    names = [main_file(each, "python") for each in ("bank-account", "random", "speed-test")]
    assert names == ["bank_account.py", "lab_random.py", "speed_test_lab.py"]
    assert [main_file(each, "java") for each in ("a-b", "string")] == ["AB.java", "LabString.java"]


def test_a_c_lab_that_reads_files(tmp_path):
    support.need("gcc")
    support.grader("new", "lines", "--language", "c", "--kind", "program", cwd=tmp_path)
    shutil.copytree(support.DATA / "authoring/lines", tmp_path, dirs_exist_ok=True)
    support.grader("verify", "--write-stubs", "--jobs", 1, cwd=tmp_path)
    assert "fopen" not in (tmp_path / "student_template/lines/lines.c").read_text()
