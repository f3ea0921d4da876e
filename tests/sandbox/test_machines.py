"""Machines that lack something: it is made up for, or said with the remedy."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
import support

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the settings are Linux's")
KIT = {
    "rubric.yaml": "split: {style: 0}\n"
    "labs: {a: {languages: {c: a.c}, functions: 'f() -> int', points: 10}}",
    "reference/a/test_a.py": "import pytest\n@pytest.mark.check(sanitize=True)\n"
    "def test_f(student):\n  assert student.f() == 1\n",
    # Only a program that is not position-independent lies this low.
    "reference/a/a.c": "static int here;\n"
    "int f(void) { return (unsigned long) &here < 1UL << 32; }\n",
}


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield support.write(Path(folder), KIT | {"my class/ada/a.c": KIT["reference/a/a.c"]})


def run_in(setting, root, *words):
    command = [sys.executable, Path(__file__).with_name("setting.py"), setting, root]
    return subprocess.run(
        [*command, *support.COMMAND, *words], capture_output=True, text=True, timeout=400
    )


def test_under_dockers_restrictions_sanitized_programs_keep_out_of_the_way(root):
    support.need("gcc")
    done = run_in("docker", root, "grade", "my class", "-j1")
    assert done.returncode == 0, done.stderr
    assert support.grades(root / "grades/a")["ada"]["score"] == "10"
    said = run_in("docker", root, "doctor").stdout
    assert "NO  Programs get the same addresses" in said
    assert "Every promise holds here." in said


def test_a_held_listener_is_reported_and_grade_prints_the_command_for_docker(root):
    doctor = run_in("listener-held", root, "doctor").stdout
    assert "networkingMode=nat" in doctor
    assert "NO  Starts no other program" in doctor
    assert "Every promise holds" not in doctor

    with tempfile.TemporaryDirectory() as elsewhere:
        Path(elsewhere).chmod(0o755)
        roster = support.write(Path(elsewhere), {"list.csv": "id\nada\n"}) / "list.csv"
        refused = run_in("listener-held", root, "grade", root / "my class", f"--roster={roster}")
    assert refused.returncode == 2
    assert "networkingMode=nat" in refused.stderr
    export, build, run = map(shlex.split, refused.stderr.splitlines()[-3:])
    assert run[-8:] == [
        *("-v", f"{root}:/course", "-v", f"{elsewhere}:/mnt/1", "labgrader"),
        *("grade", "/course/my class", "--roster=/mnt/1/list.csv"),
    ]
    support.grader(*export[1:], cwd=root)
    (wheel,) = (root / build[-1]).glob("*.whl")
    assert "grader/app/cli/grade.py" in zipfile.ZipFile(wheel).namelist()
    assert (root / build[-1] / "Dockerfile").read_text() == (
        support.ROOT / "Dockerfile"
    ).read_text()


def test_the_images_context_holds_all_that_the_package_is_built_from():
    settings = (support.ROOT / "pyproject.toml").read_text()
    bundled = re.findall(r'^"(.+)" = "grader/bundled/', settings, re.MULTILINE)
    let_in = re.findall(r"^!(.+)", (support.ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(let_in) == {*bundled, "grader", "pyproject.toml", "README.md"}
    build = json.loads((support.ROOT / ".devcontainer/devcontainer.json").read_text())["build"]
    assert (support.ROOT / ".devcontainer" / build["dockerfile"]).is_file()
