import pytest
import support

from grader.authoring.kattis import Import
from grader.authoring.new import Addition
from grader.core.errors import UsageError
from grader.kit.load import open_kit

HALVE = "print('HALF', int(input()) / 2)\n"
PACKAGE = {
    "problem.yaml": "name: {sv: Halva, en: Halve}\nlicense: cc0\nlimits: {time_limit: 2}\n",
    "statement/problem.en.tex": r"\problemname{Halve} % hidden" "\n" r"Read $n \le 9$.",
    "data/sample/1.in": "2\n",
    "data/sample/1.ans": "half\n1.0\n",
    "data/secret/again.in": "2\n",
    "data/secret/again.ans": "half 1.0\n",
    "data/secret/test_group.yaml": "output_validator_args: [float_tolerance, '1e-2']\n",
    "data/secret/near.in": "3\n",
    "data/secret/near.ans": "half 1.501\n",
    "data/secret/strict/testdata.yaml": "output_validator_flags: case_sensitive\n",
    "data/secret/strict/1.in": "4\n",
    "data/secret/strict/1.ans": "HALF 2.0\n",
    "submissions/accepted/a.py": HALVE,
    "submissions/accepted/b.py": HALVE.replace("/ 2", "* 0.5"),
    "submissions/accepted/old.py": "#!/usr/bin/env python2\nprint 1\n",
    "submissions/accepted/a.rs": "fn main() {}",
    "submissions/wrong_answer/case.py": HALVE.lower(),
    "submissions/wrong_answer/spelling.py": "print(f'HALF {int(input()) / 2:.2f}')\n",
    "submissions/run_time_error/exits.py": HALVE + "exit(1)\n",
}


def test_a_package_imports_and_its_solutions_fare_as_filed(tmp_path, remarks):
    support.write(tmp_path / "halve", PACKAGE)
    (tmp_path / "kit").mkdir()
    said = support.grader("new", "halve", "--kattis", "../halve", cwd=tmp_path / "kit").stdout
    assert "1 secret case that the samples give away" in said
    lab = open_kit(tmp_path / "kit").lab("halve")
    assert (lab.title, lab.settings.limits.cpu_seconds) == ("Halve", 2)
    assert lab.settings.limits.stack_mb >= 128
    assert "3 wrong solutions and 1 other right solution" in "".join(remarks(lab, "ok"))
    assert remarks(lab) == []
    readme = lab.template["README.md"].decode()
    assert "n ≤ 9" in readme and "cc0" in readme and "hidden" not in readme


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"problem.yaml": "validation: custom"}, "custom output validator"),
        ({"output_validator/check.py": ""}, "custom output validator"),
        ({"problem.yaml": "type: [scoring, interactive]"}, "is interactive"),
        ({"problem.yaml": "validator_flags: float_absolute_tolerance 1"}, "tolerance twice"),
        ({"problem.yaml": "validator_flags: lenient"}, "no flag `lenient`"),
        ({"data/secret/lone.in": ""}, "lone.in has no .ans"),
        ({"problem.yaml": "name: ["}, "problem.yaml:"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_the_reason(tmp_path, change, words):
    with pytest.raises(UsageError, match=words):
        Import(support.write(tmp_path, PACKAGE | change), "halve", []).draft()


def test_links_are_followed_only_within_the_package(tmp_path):
    package = support.write(tmp_path / "halve", PACKAGE)
    support.write(tmp_path, {"private.txt": "mine", "rubric.yaml": ""})
    for ending in ("in", "ans"):
        (package / f"data/secret/strict/2.{ending}").symlink_to(f"1.{ending}")
    imported = Import(package, "halve", [])
    Addition(tmp_path / "rubric.yaml", "halve", imported.settings()).write(imported.draft())
    assert (tmp_path / "reference/halve/secret/strict/2.in").read_text() == "4\n"
    (package / "data/sample/2.in").symlink_to(tmp_path / "private.txt")
    with pytest.raises(UsageError, match="leads out of the package"):
        Import(package, "halve", [])
