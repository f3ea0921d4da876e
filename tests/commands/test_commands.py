"""`init`, `check` and the command line itself, as a student or a TA meets them."""

import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
import support

from grader import __version__

pytestmark = pytest.mark.core
SAMPLE_SCORES = {
    "perfect": "100",
    "misnamed_and_nested": "100",
    "four_space_indent": "90",
    "syntax_error": "30",
    "untouched_stub": "0",
}


@pytest.fixture
def folder(tmp_path):
    """All that a student has: a copy of the template, with no kit near it."""
    return shutil.copytree(support.ROOT / "student_template/thirty_one", tmp_path / "my lab")


def test_help_and_version(tmp_path):
    overview = support.grader("--help", cwd=tmp_path).stdout
    for (
        command
    ) in "check submit grade mark mend export serve init new verify handout doctor".split():
        assert f"  {command} " in overview
        assert f"grader {command}" in support.grader(command, "--help", cwd=tmp_path).stdout
    assert support.grader("--version", cwd=tmp_path).stdout == f"grader {__version__}\n"


@pytest.mark.parametrize(
    "words, said",
    [
        (["grde"], "Did you mean `grade`?"),
        (["grade", "."], "rubric.yaml"),
        (["check", "nowhere"], "There is no nowhere"),
        (["check", "--lab", "thirtyon"], "Did you mean `thirty-one`?"),
        (["check", "--rubric", "gone.yaml"], "gone.yaml can't be read"),
    ],
)
def test_a_wrong_call_exits_with_2_and_a_remedy(tmp_path, words, said):
    assert said in support.grader(*words, cwd=tmp_path, expect=2).stderr


def test_check_needs_only_the_students_folder_and_says_what_is_still_open(folder):
    assert "stub" in support.grader("check", cwd=folder, expect=1).stdout

    (folder / "thirty_one.py").write_text(support.SOLUTION.replace("max(values)", "min(values)"))
    said = support.grader("check", cwd=folder, expect=1).stdout
    assert "findWinner(['10 A A', 'K 2 3'])" in said

    (folder / "thirty_one.py").write_text(support.SOLUTION)
    said = support.grader("check", "thirty_one.py", cwd=folder).stdout
    assert "Hidden tests decide another 56 points" in said
    assert "56" in (folder / "grades/thirty-one/check.html").read_text()


def test_init_overwrites_nothing(tmp_path):
    support.write(tmp_path, {"kit/rubric.yaml": "mine"})
    assert "left alone" in support.grader("init", "kit", cwd=tmp_path, expect=2).stderr
    assert [path.name for path in (tmp_path / "kit").iterdir()] == ["rubric.yaml"]
    assert (tmp_path / "kit/rubric.yaml").read_text() == "mine"


def test_a_built_wheel_makes_a_kit_and_grades_the_sample_class(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=support.ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        assert not [name for name in packed.namelist() if "__pycache__" in name]
        packed.extractall(tmp_path / "site")
    env = {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}
    support.grader("init", "kit", cwd=tmp_path, env=env)
    thief = f"print(open({str(tmp_path / 'site/grader/bundled/rubric.yaml')!r}).read())"
    support.write(tmp_path / "kit/examples/class", {"thief/thirty_one.py": thief})
    shutil.rmtree(tmp_path / "kit/examples/class/loops_on_two_aces")
    support.grader("grade", "examples/class", cwd=tmp_path / "kit", env=env)

    out = tmp_path / "kit/grades/thirty-one"
    rows = support.grades(out)
    assert {name: rows[name]["score"] for name in SAMPLE_SCORES} == SAMPLE_SCORES
    assert "Permission denied" in (out / "reports/thief.html").read_text()
    assert (out / "index.html").exists()


def test_check_loads_nothing_of_the_gradebook(folder):
    said = support.grader("check", cwd=folder, expect=1, env={"PYTHONPROFILEIMPORTTIME": "1"})
    parts = set(re.findall(r"grader\.course\.(intake|\w+\.\w+)", said.stderr))
    assert parts == {"tasks.checking", "values.identifiers", "intake"}
    assert set(re.findall(r"grader\.course\.(\w+)", said.stderr)) == {"tasks", "values", "intake"}
