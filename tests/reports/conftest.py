"""Grades built by hand, so that each kind of result can be shown without running any code."""

from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import pytest

from grader.core.model import (
    BUILD_CHECK,
    Check,
    CheckResult,
    Failure,
    Finding,
    Frame,
    Grade,
    Lateness,
    Mark,
    Outcome,
    Source,
    Submission,
    Turn,
)
from grader.kit.lab import Lab
from grader.kit.load import parse_rubric
from grader.kit.scoring import ON_TIME, score

RUBRIC = """
course: Introduction to Programming
labs:
  cards:
    title: Cards
    reveal: {reveal}
    languages: {{python: cards.py}}
    criteria:
      compiles: {{title: "Does it compile?", weight: 10}}
      works: {{title: "Does it work?", weight: 50, public: 20}}
      bugs: {{title: "Are there any bugs?", weight: 40}}
    parts: {parts}
"""
CODE = '''"""Adds up cards."""

POINTS = {"A": 1, "J": 10, "Q": 10}


def value(hand):
  total=0
  for card in hand.split():
      total += POINTS[card] if card.isalpha() else int(card)  # <b>faces</b>
  return total
'''
BUILDS = Check(BUILD_CHECK, "The code loads", "main", "compiles", public=True)
FINDINGS = (
    Finding("guide", "pycodestyle", "cards.py", 7, "No space around =.", "Add one.", 1, 10, "E225"),
    Finding("indentation", "depth", "cards.py", 9, "Indented by 6.", "Use 4 spaces.", 1, 6),
)


def make_lab(reveal="example", parts="{main: {points: 100}}"):
    rubric = parse_rubric("rubric.yaml", RUBRIC.format(reveal=reveal, parts=parts).encode())
    return Lab("cards", rubric.course, rubric.labs["cards"], {}, {}, {})


def result(name, failure=None, verdict=None, **fields):
    fields = {"title": f"Title of {name}", "part": "main", "criterion": "works", **fields}
    verdict = verdict or ("failed" if failure else "passed")
    return CheckResult(Check(f"id_{name}", **fields), verdict, failure)


def make_grade(
    lab, *results, who="ada", marks=(), lateness=ON_TIME, public_only=False, build=None, **fields
):
    submission = who if isinstance(who, Submission) else Submission(who)
    built = CheckResult(BUILDS, "failed" if build else "passed", build)
    outcome = Outcome("python", checks=(built, *results), sources=(Source("cards.py", CODE),))
    outcome = replace(outcome, **fields)
    scored = score(lab, submission, outcome, marks, lateness, public_only=public_only)
    return Grade(submission, outcome, scored, tuple(marks))


def make_busy_grade(lab, who="ada"):
    """A grade with one of everything that a page can show."""
    frames = (Frame("cards.py", 9, "value"),)
    crash = Failure("exception", "KeyError: 'K'", call='value("K 2 3")', frames=frames)
    wrong = Failure("wrong", "Another value.", call='value("A 5 5")', expected="21", actual="11")
    lines = "".join(f"Hand {n}\n" for n in range(40))
    text = Failure(
        "wrong",
        "The output differs.",
        input="40\n",
        expected=f"{lines}Total: 21 points\nBye\n",
        actual=f"{lines}Total:  21 points\n",
        is_text=True,
    )
    turns = (Turn("You have J♠ A♠\nHit? "), Turn("y\n", typed=True), Turn("Score: 21\n"))
    return make_grade(
        lab,
        result("example", public=True),
        result("kings", replace(crash, remedy="Check the keys.", printed="adding up\n")),
        result("faces", crash),
        result("aces", wrong, hint="An ace may count 11.", criterion="bugs"),
        result("output", text, criterion="bugs"),
        result("reward", Failure("wrong", "No reward.", transcript=turns), criterion="bugs"),
        *(result(f"plain{n}") for n in range(12)),
        who=who,
        findings=FINDINGS,
        notes=("Cards.PY was graded as cards.py.",),
        isolation="Landlock, seccomp",
        marks=[
            Mark("points", 1, Fraction(2), "Good names.", author="Grace"),
            Mark("comment", 2, comment="Try dict.get here.", file="cards.py", line=3),
        ],
        lateness=Lateness(1, Fraction(1, 10), "1 day late"),
    )


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(lab=make_lab, result=result, grade=make_grade, busy=make_busy_grade)


@pytest.fixture(scope="session")
def lab():
    return make_lab()
