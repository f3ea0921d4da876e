"""Style is earned on work done, as a class's grades show it."""

import json
import re
from fractions import Fraction
from pathlib import Path

import pytest
import support

from grader.core.errors import KitError
from grader.core.model import Grade, Mark, Submission
from grader.kit.load import Kit, load_kit, parse_rubric
from grader.kit.scoring import score
from grader.reports.text import style_lines
from grader.reports.view import student_view

RELEASED = support.DATA / "released/thirty_one/rubric.yaml"
HEAD = "# Finds the best hand.\n\n\nclass ThirtyOne:\n  def findWinner(self, hands):\n"
BEGUN = f"{HEAD}    # Picks the winner.\n"
NOTE = "Dear Professor,\n\nI'm sick (flu) and couldn't finish; sorry.\nBest wishes, Sam\n"
UNCOMMENTED = re.sub(r'(?m)^ *(""".*"""|#.*)\n', "", support.SOLUTION).lstrip()
ONE_LINER = """\
    return max(range(len(hands)), key=lambda i: (
      30.5 if len(set(hands[i].split())) == 1 else max(
        t for k in range(hands[i].count("A") + 1)
        if (t := 10 * k + sum(
          1 if c == "A" else 10 if c in "JQK" else int(c)
          for c in hands[i].split())) <= 31)))
"""
SMALL = {
    "rubric.yaml": """
        style: {earned_on_work: true}
        labs:
          double: {languages: {python: double.py}, points: 10, functions: double}
    """,
    "reference/double/double.py": '''
        """Doubling."""


        def double(n):
          """Twice the number."""
          return 2 * n
    ''',
    "reference/double/cases.yaml": """
        - {call: double(2), returns: 4}
        - {call: double(5), returns: 10, criterion: bugs}
    """,
    "student_template/double/double.py": "def double(n):\n  pass\n",
}
DOUBLE = "# Doubling.\n\n\ndef double(n):\n  # Twice the number.\n  return {}\n"


@pytest.fixture(scope="module")
def marked(shared_grader):
    def run(text, file="thirty_one.py", rubric=support.RUBRIC, lab_id="thirty-one", marks=()):
        lab = load_kit(rubric).lab(lab_id)
        outcome = shared_grader.grade(lab, {file: text.encode()})
        return Grade(Submission("a"), outcome, score(lab, Submission("a"), outcome, marks))

    return run


@pytest.fixture
def small(tmp_path, marked):
    """Marks work in a lab of one line, whose rubric has some lines more at its top."""

    def run(text, top="", files=None, **options):
        support.write(tmp_path, SMALL | (files or {}))
        rubric = tmp_path / "rubric.yaml"
        if top:
            rubric.write_text(top + rubric.read_text().partition("\n")[2])
        return marked(text, "double.py", rubric, "double", **options)

    return run


@pytest.mark.parametrize("rubric", [support.RUBRIC, RELEASED], ids=["bundled", "released"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("thirty_one.py", NOTE),
        ("thirty_one.cpp", NOTE),
        ("ThirtyOne.java", "Ich war krank und reiche die Aufgabe am Montag nach."),
        ("thirty_one.cpp", "Sorry; my fever = 39 and so I could not work on it."),
        ("thirty_one.py", "老师您好我生病了"),
        ("thirty_one.py", "homework is late and grandma is sick"),
        ("thirty_one.py", support.STUB + "Sorry, I could not do this one.\n"),
    ],
    ids=range(7),
)
def test_prose_goes_to_review_under_any_rubric(marked, rubric, file, text):
    grade = marked(text, file, rubric)
    assert (grade.score.status, grade.score.provisional) == ("needs-review", 0)
    assert "no program" in grade.outcome.review
    assert grade.outcome.sources[0].text == text


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("ThirtyOne.java", "// hi\nclass A {}\n"),
        ("thirty_one.py", "# Finds the best hand.\npass\n"),
        ("thirty_one.py", f"{BEGUN}    return 0\n"),
        ("thirty_one.py", f"{BEGUN}    best = -1\n    print(hands)\n    return best\n"),
        ("thirty_one.py", BEGUN + "".join(f"    x{n} = {n}\n    print({n})\n" for n in range(30))),
    ],
    ids=["empty class", "pass", "constant", "prints", "padding"],
)
def test_a_token_effort_earns_little(marked, file, text):
    if file.endswith(".java"):
        support.need("javac")
    found = marked(text, file).score
    assert found.status == "graded"
    assert found.style <= 5
    assert sum(each.lost for each in found.findings) == 30 - found.style


def test_the_safe_settings_are_on_unless_switched_off(small):
    text = "# asdf\n\n\ndef double(n):\n  return 4  # asdf\n"
    assert small(text, "format: 1\n").score.style == 0
    assert small(text, "style: {earned_on_work: false}\n").score.style == 2
    off = "style: {earned_on_work: false, comments: {ignore_filler: false}}\n"
    assert small(text, off).score.style == 3


@pytest.mark.parametrize(
    "text",
    [
        support.SOLUTION.replace("for card in cards:", "for card in cards"),
        support.SOLUTION.replace("  total = 0\n", "  now add them all up\n  total = 0\n"),
        BEGUN + ONE_LINER,
    ],
    ids=["syntax error", "comment without its sign", "one-liner"],
)
def test_real_work_keeps_its_style(marked, text):
    found = marked(text).score
    assert (found.status, found.style) == ("graded", 30)


@pytest.mark.parametrize(("answer", "style"), [("n + n", 3), ("n * n", 3), ("n + n)", 3), ("4", 0)])
def test_a_small_lab_asks_for_little(small, answer, style):
    assert small(DOUBLE.format(answer)).score.style == style


def test_filler_scores_the_same_as_no_comments(marked):
    filled = "# asdf\n\n" + re.sub(r"(?m)^( *)(def .*\n)", r"\1\2\1  # asdf\n", UNCOMMENTED)
    assert marked(filled).score.total == marked(UNCOMMENTED).score.total == 90


def test_without_style_points_there_are_no_findings(small):
    found = small("def double( n ):\n        return n+n\n", "split: {style: 0}\n").score
    assert (found.total, found.findings) == (10, ())


@pytest.mark.parametrize("given", [0, Fraction(1, 2), 4])
@pytest.mark.parametrize("own_part", [False, True])
def test_a_criterion_marked_by_hand_is_worth_its_points(small, tmp_path, given, own_part):
    design = {"by_hand": True, "points": 4, "part": "design" if own_part else ""}
    parts = (
        {"main": {"points": 6}, "design": {"points": 4}} if own_part else {"main": {"points": 10}}
    )
    lab = {"languages": {"python": "double.py"}, "functions": "double", "parts": parts}
    rubric = {"criteria": {"works": {}, "bugs": {}, "design": design}, "labs": {"double": lab}}
    mark = Mark("criterion", target="design", points=Fraction(given))
    found = small(
        DOUBLE.format("n + n"), files={"rubric.yaml": json.dumps(rubric)}, marks=[mark]
    ).score
    assert (found.total, found.out_of) == (6 + given, 10)
    assert found.correctness_possible + found.style_possible == 10


@pytest.mark.parametrize(
    ("criterion", "said"),
    [("{points: 4}", "needs `by_hand: true`"), ("{by_hand: true, points: 11}", "more `points`")],
)
def test_points_that_cannot_be_given_are_refused(criterion, said):
    text = f"criteria: {{design: {criterion}}}\nlabs: {{a: {{languages: {{c: a.c}}, points: 10}}}}"
    with pytest.raises(KitError, match=said):
        parse_rubric("rubric.yaml", text.encode())


def test_a_labs_preset_overrides_the_top_and_its_own_keys_override_the_preset():
    text = b"""
    style: {indentation: {spaces: 2}, guide: {magic_numbers: {allowed: 10}}}
    labs:
      a: {languages: {python: a.py}, points: 1, style: pep8}
      b: {languages: {c: b.c}, points: 1, style: {preset: four-space, guide: {naming: off}}}
    """
    a, b = (Kit(Path(), parse_rubric("r", text)).settings(each).style for each in "ab")
    assert (a.indentation.spaces, a.guide.max_columns, a.guide.naming.enabled) == (4, 79, True)
    assert (b.indentation.spaces, b.guide.max_columns, b.guide.naming.enabled) == (4, 100, False)
    assert a.guide.magic_numbers.enabled and not a.guide.unused_variables.enabled


def test_a_courses_own_rule(small):
    top = "style: {guide: {custom: {no_print: {weight: 1000, cap: 50}}}}\n"
    rule = """
        def no_print(code):
          for call in code.find("call"):
            if code.text_of(call.child_by_field_name("function")) == "print":
              yield call, "This function prints.", "Return the value."
    """
    work, file = DOUBLE.format("print(n) or n + n"), "student_template/double/style_rules.py"
    with pytest.raises(KitError, match=r"there is no style_rules\.py"):
        small(work, top)
    found = small(work, top, {file: rule}).score
    assert [(each.finding.line, each.finding.code, each.lost) for each in found.findings] == [
        (6, "no_print", Fraction(1, 2))
    ]
    broken = small(work, top, {file: "def no_print(code):\n  return [1]\n"}).score
    assert (broken.status, broken.total) == ("error", None)
    assert "`no_print` failed" in broken.reasons[0]


def test_the_report_shows_the_mended_line(small, tmp_path):
    grade = small(DOUBLE.format("sum([n,n])"))
    (fault,) = student_view(load_kit(tmp_path / "rubric.yaml").lab("double"), grade).style_faults
    assert list(style_lines(fault))[-2:] == [
        "  You wrote: ··return sum([n,n])",
        "  Mended:    ··return sum([n, n])",
    ]


def test_verify_takes_markers_for_no_comments_and_names_a_stubs_docstrings(tmp_path):
    stub = '"""Doubling."""\n\n\ndef double(n):\n  """Twice the number."""\n'
    solution = f"{stub}  # BEGIN SOLUTION: work it out.\n  return 2 * n\n  # END SOLUTION\n"
    stub += "  # TODO: work it out.\n"
    files = {"reference/double/double.py": solution, "student_template/double/double.py": stub}
    kit = support.write(tmp_path, SMALL | files)
    said = support.grader("verify", cwd=kit, expect=1).stdout
    assert "`double` has no comment" in said
    assert "double.py supplies comments" in said
    rubric = kit / "rubric.yaml"
    rubric.write_text(
        rubric.read_text().replace("true}", "true, comments: {count_stub_comments: true}}")
    )
    assert "supplies comments" not in support.grader("verify", cwd=kit).stdout
