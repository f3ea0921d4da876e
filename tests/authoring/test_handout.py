import io
import re
import textwrap
import zipfile

import pytest
import support

from grader.authoring.handout import handout_files, handout_html, handout_zip
from grader.authoring.leaks import find_leaks
from grader.authoring.solutions import stub_of
from grader.core.errors import KitError
from grader.kit.load import open_kit

SOLUTION = '''"""Words."""
def longest(text):
  """The longest word."""
  best = ""
  for word in text.split():
    if len(word) > len(best):  # the first wins a tie
      best = word
  return best
'''
STUB = "def longest(text):\n  return ''\n"
HIDDEN = "def test_tie(student):\n  '''A tie.'''\n  assert student.longest('ab cd') == 'ab'\n"
LAB = {"lab.py": SOLUTION, "public/lab.py": STUB, "test_hidden.py": HIDDEN}
LAB["cases.yaml"] = "- call: longest('a bcd')\n- call: longest('')\n"
DISGUISED = re.sub(r"(?m)^ +", lambda found: found[0] * 2, SOLUTION)
DISGUISED = (
    DISGUISED.replace("best", "winner").replace("word", "w").replace('""\n    for', "''\n    for")
)


def zipped(name, text):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lab.py", SOLUTION),
        ("lab.py", DISGUISED),
        ("lab.py", STUB + textwrap.indent(DISGUISED, "# ")),
        ("lab.py", STUB + SOLUTION.replace("def longest", "def old")),
        ("old/notes.txt", SOLUTION.encode("utf-16")),
        ("README.md", f"It's easy:\n```python\n{DISGUISED}```\n"),
        ("backup.zip", zipped("lab.py", SOLUTION)),
        ("test_public.py", HIDDEN.replace("test_tie", "test_example").replace("A tie", "One")),
        ("cases.yaml", "- {call: 'longest( \"a bcd\" )', returns: bcd}"),
        ("old.txt", LAB["cases.yaml"]),
        ("lab.cpython-311.pyc", b"\0"),
    ],
    ids=range(11),
)
def test_leaks_are_found_and_not_packed(make_lab, name, content):
    with pytest.raises(KitError, match=f"student_template/lab/{name}"):
        handout_zip(make_lab(LAB | {f"public/{name}": content}))


@pytest.mark.parametrize(
    "files",
    [
        {"public/lab.py": SOLUTION.replace(" > ", " < ")},
        {"public/lab.py": SOLUTION.replace("best = word", "pass")},
        {"public/README.md": "Loop with `for word in text.split():` and use `len(word)`."},
        {"public/test_public.py": HIDDEN.replace("ab cd", "x yz")},
        {
            "lab.py": "from util import *\n" + SOLUTION,
            "util.py": "A = 1",
            "public/util.py": "A = 1",
        },
    ],
)
def test_what_students_are_meant_to_get_is_no_leak(make_lab, files):
    assert find_leaks(make_lab(LAB | files)) == []


def test_stubs_from_marked_regions(make_lab):
    marked = """
    class A:
      def f(self):
        # BEGIN SOLUTION
        return 1
        # END SOLUTION

      def g(self):
        # BEGIN SOLUTION: count.
        return 2
        # END SOLUTION
        # STUB: return 0
    """
    stub = "class A:\n  def f(self):\n    # TODO: write this part.\n    pass\n\n"
    stub += "  def g(self):\n    # TODO: count.\n    return 0\n"
    assert stub_of("a.py", textwrap.dedent(marked).lstrip()) == stub
    in_c = "/* BEGIN SOLUTION */\nx;\n/* END SOLUTION */\n /* STUB: y; */"
    assert stub_of("a.c", in_c) == "// TODO: write this part.\n y;"
    for broken in ("\n# BEGIN SOLUTION\n", "\n# END SOLUTION\n", "# BEGIN SOLUTION\n" * 2):
        with pytest.raises(KitError, match=r"a\.py:2"):
            stub_of("a.py", broken)


def test_the_students_rubric_keeps_the_marking_and_drops_the_secrets(make_lab, tmp_path):
    rubric = """\
seed: 4242  # a remark of the staff's
weights: {test_tie: 3, example: 2}
style: {guide: {codes: {E501: {cap: 12.5}}, goto: off}}
structure: {no-max: {title: No max, forbid_calls: max}}
deadline: {due: 2027-02-05, timezone: America/Chicago}
"""
    lab = make_lab(LAB | {"public/cases.yaml": "- {call: longest('x'), returns: x}"}, rubric)
    files = handout_files(lab)
    assert set(files) == {"lab.py", ".stubs/lab.py", "cases.yaml", "rubric.yaml", "handout.html"}
    assert not re.search(rb"4242|remark|test_tie", b"".join(files.values()))
    theirs = open_kit(support.write(tmp_path / "out", files)).lab("lab").settings
    assert theirs.weights == {"example": 2}
    expected = lab.settings.model_dump() | {"seed": 0, "weights": {"example": 2}}
    expected["style"]["enough_steps"] = 3  # half of the reference's, which students don't have
    assert theirs.model_dump() == expected
    assert theirs.style.rule("guide", "pycodestyle", "E501").cap == 12.5


def test_the_page(make_lab):
    readme = "# Words\n<script>alert(1)</script> [x](javascript:alert(1)) ![cat](a%20b.png)\n\n"
    readme += "| a | b |\n|:-:|--:|\n| 1 | 2 |\n"
    page = handout_html(make_lab(LAB | {"public/README.md": readme, "public/a b.png": b"\x89PNG"}))
    assert "<script" not in page and 'href="javascript' not in page and "style=" not in page
    assert "&lt;script&gt;" in page and 'src="data:image/png;base64,' in page
    assert page.count("<h1>") == 1


def test_thirty_one_can_be_checked_in_its_handout_alone(tmp_path):
    arguments = ["handout", "--lab", "thirty-one", "--rubric", support.RUBRIC, "--zip"]
    support.grader(*arguments, "lab.zip", cwd=tmp_path)
    assert (tmp_path / "lab.zip").read_bytes() == handout_zip(
        open_kit(support.RUBRIC).lab("thirty-one")
    )
    zipfile.ZipFile(tmp_path / "lab.zip").extractall(tmp_path)
    folder = tmp_path / "thirty_one"
    page = (folder / "handout.html").read_text(encoding="utf-8")
    rows = re.findall(r'<tr><td>([^<]*)</td><td class="number">([\d.]+)', page)
    assert [points for _, points in rows] == ["7", "35", "28", "10", "10", "10"]
    assert "TopCoder" in page
    (folder / "thirty_one.py").write_text(support.SOLUTION, encoding="utf-8")
    assert "Hidden tests decide another 56" in support.grader("check", cwd=folder).stdout
    assert "students' copy" in support.grader("verify", cwd=folder, expect=2).stderr
    support.grader(*arguments, "thirty_one.py", cwd=folder, expect=2)
    assert (folder / "thirty_one.py").read_text(encoding="utf-8") == support.SOLUTION


def test_public_answers_are_filled_in(make_lab, grader, tmp_path):
    program = """
    def pair(x):
      return (x, "a: b")
    if __name__ == "__main__":
      print(input().zfill(3))
      open("log", "w").write("done")
    """
    cases = """
    weight: 0.5
    cases:
      - {name: first, call: pair(1), tolerance: 0.1, sanitize: false}
      - {steps: [x = pair(2), {call: len(x), returns: }, x]}
      - {call: pair(3), returns: [1]}
      - {input: 7}
    """
    lab = make_lab({"lab.py": program, "public/cases.yaml": cases, "public/more/1.in": "8\n"})
    folder = support.write(tmp_path / "out", handout_files(lab))
    assert (folder / "more/1.out").read_text() == "008\n"
    theirs = open_kit(folder).lab("lab")
    results = grader.grade(theirs, {"lab.py": lab.reference["lab.py"]}).checks
    assert [each.check.id for each in results if each.verdict != "passed"] == ["example[2]"]
    assert len(results) == 6 and results[1].check.weight == 0.5
    work = support.write(make_lab.root / "work", {"lab.py": program})
    assert "5 of 6" in support.grader("check", cwd=work, expect=1).stdout
    with pytest.raises(KitError, match="grader handout"):
        grader.grade(lab.public(), {"lab.py": lab.reference["lab.py"]})


def test_the_handout_states_the_style_rules_in_force(make_lab):
    assert "Indent by" not in handout_html(make_lab(LAB))  # its style is worth nothing
    rubric = make_lab.root / "rubric.yaml"
    style = "style: {indentation: {spaces: 4}, comments: {header: off}}"
    rubric.write_text(rubric.read_text().replace("split: {style: 0}", style))
    page = handout_html(open_kit(make_lab.root).lab("lab"))
    assert "Indent by 4 spaces" in page and "each function a comment" in page and "PEP 8" in page
    assert "Begin each file" not in page and "goto" not in page
