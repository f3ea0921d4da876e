"""Which of a student's files is taken for a lab's second file."""

import pytest
import support

from grader.engine.locate import locate
from grader.kit.load import load_kit

LIDS = "def lids(jars):\n  return jars + 1\n"
KIT = {
    "rubric.yaml": "labs: {jam: {points: 1, languages: {python: {file: jam.py, also: lids.py}}}}",
    "reference/jam/jam.py": "print(1)",
    "reference/jam/lids.py": LIDS,
    "student_template/jam/lids.py": "def lids(jars):\n  pass\n",
}


@pytest.mark.parametrize(
    ("others", "note"),
    [
        ({"lidds.py": LIDS}, "lidds.py was graded as lids.py."),
        ({"Lids (1).py": LIDS, "scratch.py": "x = 1"}, "Lids (1).py was graded as lids.py."),
        ({"a.py": LIDS, "b.py": LIDS + "x = 1"}, "Not graded as lids.py: a.py, b.py."),
        ({"scratch.py": "x = 1"}, "Not graded as lids.py: scratch.py."),
    ],
)
def test_a_misnamed_second_file_is_found_or_named(tmp_path, others, note):
    lab = load_kit(support.write(tmp_path, KIT) / "rubric.yaml").lab("jam")
    files = {name: text.encode() for name, text in {"jam.py": "print(2)", **others}.items()}
    found = locate(lab, files)
    assert note in found.notes
    assert (found.work.sources[1].text == LIDS) == ("was graded" in note) == (not found.lacking)
