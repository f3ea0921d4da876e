"""The Gradescope zip, unpacked into the documented layout, with both scripts run for real."""

import csv
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import support
from intake.downloads import tarred

from grader.course.platforms.gradescope.autograder import autograder
from grader.course.platforms.gradescope.run import late_by_metadata
from grader.kit.load import load_kit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")

DEADLINE = "    deadline: {due: 2027-02-05 23:59, timezone: America/Chicago}\n    languages:"
DUE = {"due_date": "2027-02-05T23:59:00.000000-06:00"}
ON_TIME = {"created_at": "2027-02-05T21:58:00.365935-08:00", "assignment": DUE, "users": [{}]}
LATE = ON_TIME | {"created_at": "2027-02-05T22:01:00.365935-08:00"}
WRONG = (
    "class ThirtyOne:\n    def findWinner(self, hands):\n        print('<b>')\n        return 0\n"
)


def make_kit(folder):
    kit = support.copy_kit(folder)
    rubric = support.RUBRIC.read_text(encoding="utf-8").replace("    languages:", DEADLINE, 1)
    return support.write(kit, {"rubric.yaml": rubric.encode()})


def run_script(root, name):
    # No compiling to bytecode: it would take most of this file's time.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"AUTOGRADER_ROOT": str(root), "PIP_COMPILE": "0", "PATH": path}
    done = subprocess.run([root / name], cwd=root, env=env, capture_output=True, timeout=400)
    assert done.returncode == 0, done.stderr.decode()


def autograde(root, files, metadata=ON_TIME):
    for name in ("submission", "results"):
        shutil.rmtree(root / name, ignore_errors=True)
        (root / name).mkdir()
    support.write(root / "submission", files)
    (root / "submission_metadata.json").write_text(json.dumps(metadata))
    run_script(root, "run_autograder")
    results = json.loads((root / "results/results.json").read_bytes())
    scores = [each["score"] for each in (results, *results["tests"]) if "score" in each]
    assert "score" in results  # Gradescope requires it, also of a run that failed
    assert all(isinstance(each, float) for each in scores)
    assert results["output_format"] == results["test_output_format"] == "text"
    assert all(test.get("status", "failed") in ("passed", "failed") for test in results["tests"])
    return results


def visible(results):
    return [test for test in results["tests"] if test["visibility"] == "visible"]


def build(tmp_path):
    for compiler in ("g++", "javac"):
        support.need(compiler)  # or setup.sh would install it on this machine
    kit, root = make_kit(tmp_path / "kit"), tmp_path / "autograder"
    support.grader("export", "gradescope", "--lab", "thirty-one", cwd=kit)
    with zipfile.ZipFile(kit / "grades/thirty-one/exports/thirty-one-gradescope.zip") as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, root / "source"), member.external_attr >> 16)
    shutil.copy(root / "source/run_autograder", root)
    run_script(root, "source/setup.sh")
    return kit, root


def test_the_autograder_from_setup_to_results(tmp_path):
    """One test, so that the image is built once however the tests are spread over workers."""
    kit, root = build(tmp_path)
    assert {path.name for path in root.glob("source/kit/*/*/") if path.is_dir()} == {"thirty_one"}
    assert not list(root.glob("grader-venv/lib/*/site-packages/grader/bundled"))

    support.write(kit, {"class/ada/thirty_one.py": WRONG})
    support.grader("grade", "class", "--lab", "thirty-one", "-j1", cwd=kit)
    expected = float(support.grades(kit / "grades/thirty-one")["ada"]["score"])
    results = autograde(root, {"thirty_one.py": WRONG})
    assert 0 < results["score"] == expected < 100
    scores = [test.get("score", 0) for test in results["tests"]]
    assert sum(scores) == pytest.approx(expected, abs=0.005 * len(scores))
    assert not any((root / name).stat().st_mode & 0o77 for name in ("source", "results"))

    support.grader("export", "checks", "--to", "checks.csv", cwd=kit)
    checks = read_checks(kit / "checks.csv")
    hidden = checks["no"] - checks["yes"]
    assert hidden
    shown = results["output"] + str(visible(results))
    assert not [title for title in hidden if title in shown]
    assert checks["yes"] <= {test["name"] for test in visible(results)}
    assert hidden <= {t["name"] for t in results["tests"] if t["visibility"] == "after_published"}

    assert autograde(root, {"lab/thirty_one.py": support.SOLUTION}, LATE)["score"] == 90

    assert_no_grade(autograde(root, {"work.zip": b"junk"}), "needs-review", "damaged")
    (root / "source/kit/rubric.yaml").write_text("labs: [")
    assert_no_grade(autograde(root, {"thirty_one.py": WRONG}), "error", "not your fault")
    (root / "grader-venv/bin/python").unlink()
    assert_no_grade(autograde(root, {"thirty_one.py": WRONG}), "error", "not your fault")


def read_checks(path):
    with path.open(encoding="utf-8", newline="") as stream:
        rows = [row for row in csv.DictReader(stream) if row["check"] != "builds"]
    return {key: {row["title"] for row in rows if row["public"] == key} for key in ("yes", "no")}


def assert_no_grade(results, status, cause):
    (flag,) = visible(results)
    assert results["extra_data"] == {"status": status}
    assert "NOT your grade" in flag["name"]
    assert cause in flag["output"]
    assert flag["tags"] == [status]
    assert [test["visibility"] for test in results["tests"] if test["name"] == "For staff"] == [
        "hidden"
    ]


@pytest.mark.parametrize(
    ("metadata", "days", "unknown"),
    [
        (ON_TIME, 0, False),
        (LATE, 1, False),
        (LATE | {"users": [{"assignment": DUE}]}, 1, False),
        (LATE | {"users": [{"assignment": {"due_date": "2027-02-07T23:59:00-06:00"}}]}, 0, False),
        ({"created_at": None}, 0, True),
        ([], 0, True),
    ],
)
def test_lateness_comes_from_the_metadata(tmp_path, metadata, days, unknown):
    lab = load_kit(make_kit(tmp_path) / "rubric.yaml").lab("thirty-one")
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    late = late_by_metadata(lab, tmp_path / "metadata.json")
    assert (late.days, late.unknown) == (days, unknown)


# It stands for Ubuntu 22.04's Python, for which the pinned numpy does not exist.
OLD_PYTHON = """#!/bin/sh
case "$2 $3" in
  "venv --clear") mkdir -p "$4/bin"; cp "$0" "$4/bin/python"; cp /bin/true "$4/bin/grader" ;;
  "pip download") ! echo "$*" | grep -q numpy== ;;
  "pip install") for last; do :; done; ! grep -q numpy== "$last" && cp "$last" installed.txt ;;
esac
"""


def javascript_kit(folder):
    support.need("node")
    lab = {
        "parts": {"all": {"points": 1}},
        "languages": {"javascript": {"file": "a.js"}},
        "suites": {"all": {"runner": "node", "tests": "a.test.js"}},
    }
    files = {
        "rubric.yaml": json.dumps({"format": 1, "course": "C", "labs": {"js": lab}}),
        "reference/js/a.js": "",
        "reference/js/a.test.js": "",
        "student_template/js/a.js": "",
    }
    return load_kit(support.write(folder, files) / "rubric.yaml")


@pytest.mark.parametrize("is_damaged", [False, True])
def test_an_old_image_gets_a_new_node_and_keeps_the_pins_that_it_can(tmp_path, is_damaged):
    support.need("curl")  # or setup.sh would install it on this machine
    kit = javascript_kit(tmp_path / "kit")
    made = autograder(kit, kit.lab("js"))
    assert made.notices == []
    zipfile.ZipFile(io.BytesIO(made.content)).extractall(tmp_path / "source")
    version = subprocess.check_output(["node", "--version"], text=True).strip()
    archive = tarred({"node/bin/node": b"the new one"})
    checksum = hashlib.sha256(b"other" if is_damaged else archive).hexdigest()
    names = [f"node-{version}-linux-{machine}.tar.gz" for machine in ("x64", "arm64")]
    mirror = dict.fromkeys(names, archive)
    mirror["SHASUMS256.txt"] = "".join(f"{checksum}  {name}\n" for name in names)
    support.write(tmp_path / "mirror" / version, mirror)
    support.write(tmp_path / "bin", {"python3": OLD_PYTHON, "node": "#!/bin/sh\necho v12.22.9\n"})
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    env = os.environ | {
        "AUTOGRADER_ROOT": str(tmp_path),
        "NODEJS_ORG_MIRROR": (tmp_path / "mirror").as_uri(),
        "PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    done = subprocess.run(
        ["bash", "source/setup.sh"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    if is_damaged:
        assert done.returncode == 1
        assert f"needs Node.js {version}" in done.stderr
        assert not (tmp_path / "node/bin").exists()
        return
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "node/bin/node").read_text() == "the new one"
    pins = (tmp_path / "source/constraints.txt").read_text().split()
    (numpy,) = (each for each in pins if each.startswith("numpy=="))
    assert f"can't have {numpy}" in done.stderr
    pins.remove(numpy)
    assert (tmp_path / "installed.txt").read_text().split() == pins


def test_the_export_says_how_much_memory_a_compiled_lab_needs():
    kit = load_kit(support.RUBRIC)
    notices = autograder(kit, kit.lab("thirty-one")).notices
    assert any("allow 2,440 MB of memory" in each.cause for each in notices)
