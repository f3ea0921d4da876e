import pytest
import support

from grader.kit.load import open_kit

PROGRAMS = {
    "python": (
        "lab.py",
        "import os\ndef size(p):\n  return len(open(p).read()) if os.path.exists(p) else -1\n",
    ),
    "c": (
        "lab.c",
        '#include <stdio.h>\nint size(const char *p) { FILE *f = fopen(p, "r"); int n = 0;\n'
        "if (!f) return -1; while (fgetc(f) != EOF) n++; fclose(f); return n; }\n",
    ),
    "java": (
        "Lab.java",
        "class Lab { static int size(String p) { java.io.File f = new java.io.File(p);\n"
        "return f.exists() ? (int) f.length() : -1; } }\n",
    ),
}
CASES = """
- {call: 'size("a.txt")', files: {a.txt: four}, returns: 4}
- {call: 'size("a.txt")', returns: -1}
- {call: 'size("a.txt")', files: {a.txt: seven 7}, criterion: bugs}
- {call: 'size("a.txt")', returns: -1}
"""
TESTS = """
import pytest
from grader import compare

@pytest.mark.parametrize("text", ["x", "xy"])
def test_sizes(student, reference, text):
  for program in (student, reference):
    program.give({"a.txt": text})
  compare(student, reference, "size", ["a.txt"])
"""


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_call_reads_the_files_of_its_own_check(language, grader, tmp_path):
    support.need({"c": "gcc", "java": "javac", "python": "python3"}[language])
    name, code = PROGRAMS[language]
    rubric = f"labs: {{lab: {{points: 1, languages: {{{language}: {name}}}, "
    files = {"rubric.yaml": rubric + "functions: ['size(p: str) -> int']}}"}
    files |= {f"reference/lab/{name}": code, "reference/lab/cases.yaml": CASES}
    lab = open_kit(support.write(tmp_path, files | {"reference/lab/test_it.py": TESTS})).lab("lab")
    assert [each.verdict for each in grader.grade(lab, {name: code.encode()}).checks] == [
        "passed"
    ] * 7
    if language == "python":
        failure = grader.grade(lab, {name: b"def size(p):\n  return -1\n"}).checks[1].failure
        assert "a.txt" in failure.input and "four" in failure.input
