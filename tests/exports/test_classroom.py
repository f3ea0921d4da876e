"""The template repository: its workflow's check is run for real, and it holds nothing hidden."""

import io
import os
import subprocess
import sys
import zipfile

import support
from ruamel.yaml import YAML


def test_the_template_runs_the_public_checks_and_holds_nothing_hidden(tmp_path):
    kit, clone = support.copy_kit(tmp_path / "kit"), tmp_path / "l1-ada"
    support.grader("export", "classroom", "--lab", "thirty-one", "--to", "t.zip", cwd=kit)
    with zipfile.ZipFile(kit / "t.zip") as archive:
        archive.extractall(clone)
    (wheel,) = clone.glob(".github/grader/*.whl")
    with zipfile.ZipFile(io.BytesIO(wheel.read_bytes())) as archive:
        packed = {archive.read(name) for name in archive.namelist()}
    packed |= {path.read_bytes() for path in clone.rglob("*") if path.is_file()}
    hidden = {path.read_bytes() for path in (kit / "reference").rglob("*") if path.is_file()}
    assert not packed & hidden - {b""}

    workflow = YAML(typ="safe").load(clone / ".github/workflows/check.yml")
    assert "push" in workflow["on"]
    _, check = (step["run"] for step in workflow["jobs"]["check"]["steps"] if "run" in step)
    (tmp_path / "grader").symlink_to(sys.prefix)  # in place of the step that installs it

    def push():
        env = os.environ | {"RUNNER_TEMP": str(tmp_path)}
        return subprocess.run(["bash", "-ec", check], cwd=clone, env=env, timeout=300).returncode

    assert push() == 1
    support.write(clone, {"thirty_one.py": support.SOLUTION})
    assert push() == 0
    assert list((tmp_path / "report").rglob("*.html"))
