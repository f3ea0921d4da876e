import pytest
import support

from grader.authoring.verifying.audits import audit_comparing, lint_tests

SOLUTION = """
def grade(points):
  if points >= 50:
    return "pass"
  return "fail"
"""
CASES = """
- {name: low, call: grade(49), returns: fail}
- {name: high, call: grade(50), returns: pass}
"""
STUB = "def grade(points):\n  return ''\n"
LAB = {"lab.py": SOLUTION, "cases.yaml": CASES, "public/lab.py": STUB, "public/README.md": "Grade."}


def one(found, *words):
    assert len(found) == 1, found
    assert all(word in found[0] for word in words), found[0]


def test_the_bundled_labs_pass(tmp_path):
    for compiler in ("gcc", "g++", "javac"):
        support.need(compiler)
    said = support.grader("verify", "--jobs", 1, "--rubric", support.RUBRIC, cwd=tmp_path).stdout
    assert said.count("Graded as filed") == 2 and "no reference" not in said


def test_exit_codes(make_lab):
    make_lab(LAB | {"test_it.py": "\nimport nowhere\n"})
    said = support.grader("verify", cwd=make_lab.root, expect=1).stdout
    assert said.count("reference/lab/test_it.py:1") == 1 and "1 fault to mend" in said
    (make_lab.root / "rubric.yaml").write_text("labs: {lab: {pionts: 1}}")
    assert "rubric.yaml:1" in support.grader("verify", cwd=make_lab.root, expect=2).stderr


def test_a_sound_lab_has_nothing_to_answer_for(make_lab, remarks):
    lab = make_lab(LAB)
    assert remarks(lab, mutate=True) == remarks(lab, "note") == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lab.py": SOLUTION.replace(">=", ">")}, ["fails `high`", "cases.yaml:2", "'fail'"]),
        ({"lab.py": SOLUTION + "("}, ["does not build"]),
        ({"public/lab.py": "def grade(:\n"}, ["student_template/lab/lab.py does not build"]),
        (
            {"public/lab.py": "def grade(n):\n  return ['fail', 'pass'][n > 49]\n"},
            ["passes every test"],
        ),
        ({"wrong/low/strict.py": SOLUTION.replace(">=", ">")}, ["should fail `low`", "`high`"]),
        ({"wrong/hihg/strict.py": SOLUTION.replace(">=", ">")}, ["Did you mean `high`?"]),
        ({"wrong/any/fine/lab.py": SOLUTION}, ["should be caught"]),
        ({"wrong/low/broken.py": "def ("}, ["broken.py does not build"]),
        ({"wrong/loose.py": SOLUTION}, ["folder named after"]),
        ({"wrong/low/other.c": "int x;"}, ["language that the lab does not have"]),
        ({"right/strict.py": SOLUTION.replace(">=", ">")}, ["strict.py fails `high`"]),
    ],
)
def test_faulty_programs(make_lab, remarks, change, words):
    one(remarks(make_lab(LAB | change)), *words)


def test_a_lab_without_a_reference(make_lab, remarks):
    one(remarks(make_lab({"cases.yaml": CASES})), "has no solution")


def test_the_reference_must_earn_its_style_points(make_lab, remarks):
    make_lab(LAB)
    rubric = make_lab.root / "rubric.yaml"
    rubric.write_text(rubric.read_text().replace("style: 0", "style: 30"))
    said = support.grader("verify", cwd=make_lab.root, expect=1).stdout
    assert "reference/lab/lab.py:1: the reference loses style points" in said


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("assert reference.grade(50) == 'pass'", "never consults"),
        ("assert student.grade(50) is not None", "can't fail"),
        ("assert student.grade(50) == student.grade(50)", "can't fail"),
        ("assert student.grade(50) == 'pass' or True", "can't fail"),
        ("assert student.grade(runs()) == 'fail'", "inputs differ"),
        ("assert student.grade(50 + id(seen)) == 'pass'", "inputs differ"),
        ("assert student.grade(50) == 'pass' and runs() < 2", "some runs"),
        ("assert student.grade(50) == 'pass' and now() > 0", "`time.time()` differs"),
        ("assert student.grade(50) == 'pass' and os.urandom(1)", "`os.urandom()` differs"),
    ],
)
def test_faulty_tests(make_lab, remarks, body, words):
    test = "import os\nfrom time import time as now\nseen = []\n"
    test += "def runs():\n  with open(__file__ + '.log', 'a') as log:\n"
    test += "    return log.write('x') and log.tell()\n"
    test += f"def test_it(student, reference):\n  {body}\n"
    one(remarks(make_lab(LAB | {"test_it.py": test})), "test_it.py:", words)


def test_a_test_that_asserts_nothing_is_found_though_the_stub_raises(make_lab, remarks):
    files = {"public/lab.py": STUB.replace("return ''", "raise NotImplementedError")}
    files["test_it.py"] = "def test_it(student):\n  student.grade(1)\n"
    one(remarks(make_lab(LAB | files)), "can't fail")


def test_a_test_that_cannot_fail_is_found_without_a_stub(make_lab, remarks):
    files = {"lab.py": SOLUTION, "cases.yaml": CASES}
    files["test_it.py"] = "def test_it(student):\n  assert student.grade(1)\n"
    one(remarks(make_lab(files, "functions: grade")), "`test_it` can't fail")


def test_a_test_may_consult_the_student_through_a_fixture(make_lab, remarks):
    tests = """
    import pytest
    @pytest.fixture(scope="module")
    def top(student):
      return student.grade(100)
    def test_first(top):
      assert top == "pass"
    @pytest.mark.check(after="test_first")
    def test_second(top):
      assert top != "fail"
    """
    assert remarks(make_lab(LAB | {"test_it.py": tests})) == []


def test_a_check_that_the_stub_passes_by_luck_is_only_named(make_lab, remarks):
    lab = make_lab(LAB | {"public/lab.py": STUB.replace("''", "'fail'")})
    assert remarks(lab) == []
    one(remarks(lab, "note"), "No stub or wrong solution fails `low`")
    assert remarks(lab, "note", mutate=True) == []


def test_a_wrong_solution_shows_that_a_test_can_fail(make_lab, remarks):
    files = {"test_it.py": "def test_it(student):\n  student.grade(0)\n"}
    files["wrong/test_it/divides.py"] = "def grade(points):\n  return 1 / points\n"
    assert remarks(make_lab(LAB | files)) == []


def test_limits_must_leave_room(make_lab, remarks):
    talkative = SOLUTION.replace("  if", "  print('x' * 3000)\n  if")
    found = remarks(make_lab(LAB | {"lab.py": talkative}, "limits: {output_kb: 4}"))
    assert len(found) == 2 and "over half of the `output_kb`" in found[0]


@pytest.mark.parametrize(
    "test",
    [
        "from marks import TOP\ndef test_top(student):\n  assert student.grade(TOP) == 'pass'\n",
        "def test_top(student, reference):\n  assert student.grade(99) == reference.grade(99)\n",
    ],
)
def test_public_tests_must_work_without_the_hidden_files(make_lab, remarks, test):
    files = {"marks.py": "TOP = 100\n", "public/test_public.py": test}
    one(remarks(make_lab(LAB | files)), "on a student's machine")


def test_unknown_weights(make_lab, remarks):
    one(remarks(make_lab(LAB, "weights: {low: 2, hihg: 3}")), "Did you mean `high`?")


def test_check_must_tell_the_truth_about_hidden_points(make_lab, remarks):
    public = {name: LAB[name] for name in LAB if name != "cases.yaml"}
    lab = make_lab(public | {"public/cases.yaml": CASES})
    one(remarks(lab), "decide 10 points, but they decide 0", "`public: 100`")


def test_survivors_are_shown_with_the_mark_that_settles_them(make_lab, remarks):
    larger = "def larger(a, b):\n  if a > b:\n    return a\n  return b\n"
    files = {"lab.py": larger, "cases.yaml": "- call: larger(1, 2)\n- call: larger(4, 3)\n"}
    found = remarks(make_lab(files), mutate=True)
    one(found, "lab.py:2", "- if a > b:", "+ if a >= b:")
    mark = found[0].partition("beside it:\n")[2]
    one(remarks(make_lab(files | {"equivalent.yaml": mark}), mutate=True), "`reason` should say")
    files["equivalent.yaml"] = mark.replace('""', "Equal numbers give the same.")
    moved = files | {"lab.py": "# A new line.\n" + larger.replace("a > b", "a  >  b")}
    assert remarks(make_lab(moved), mutate=True) == []
    gone = files | {"lab.py": larger.replace("a > b", "b < a")}
    one(remarks(make_lab(gone)), "equivalent.yaml:1", "stale")
    caught = files | {"cases2.yaml": "- {call: 'str(larger(1, 1.0))'}"}
    one(remarks(make_lab(caught), mutate=True), "stale", "catches")


def test_slips_that_no_run_shows(make_lab, remarks):
    test = "def test_one(student):\n  assert student.one() == 1\n"
    files = {
        "lab.py": "def one():\n  return 1\n",
        "test_lab.py": f"import common\n{test}{test}  assert (student.one() == 2, 'two')\n",
        "test_typo.py": test.replace("student", "studnet"),
        "tests.py": test,
        "common.py": test,
        "tests.yaml": "- call: one()\n",
    }
    lab = make_lab(files)
    again, always, unread, typo = remarks(lab)
    assert "test_lab.py:2: `test_one` is never run, since line 4" in again
    assert "test_lab.py:6: this assert can't fail" in always
    assert "tests.py: its tests are never run" in unread
    assert "no fixture `studnet`" in typo and "`student`" in typo
    assert any("tests.yaml is not read as cases" in str(each) for each in lint_tests(lab))


def test_a_tolerance_in_one_folder_only_is_noted(make_lab):
    loose = "tolerance: 0.01\n"
    files = {"t/1.in": "1", "t/cases.yaml": loose, "public/t/2.in": "2"}
    (note,) = audit_comparing(make_lab(files))
    assert "compare output otherwise" in str(note)
    assert not list(audit_comparing(make_lab(files | {"public/t/cases.yaml": loose})))
