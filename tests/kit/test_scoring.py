"""The arithmetic of a mark."""

from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.model import (
    Check,
    CheckResult,
    Failure,
    Finding,
    Lateness,
    Mark,
    Outcome,
    Source,
    Submission,
    figure,
)
from grader.kit.lab import Lab
from grader.kit.load import Kit, parse_rubric
from grader.kit.scoring import score

pytestmark = pytest.mark.core
QUICK = settings(derandomize=True, max_examples=100, deadline=None, database=None)
RUBRIC = b"""
criteria: {compiles: {weight: 10}, works: {weight: 50, public: 20}, bugs: {weight: 40}}
labs:
  a:
    languages: {python: a.py}
    parts: {one: {points: 8}, two: {points: 2}, three: {points: 2, extra_credit: true}}
"""
LAB = Lab("a", "", Kit(Path(), parse_rubric("r", RUBRIC)).settings("a"), {}, {}, {})
ADA = Submission("ada")
CELLS = [("one", "compiles", True), ("one", "works", True), ("one", "works", False)]
CELLS += [("one", "bugs", False), *[("two", "works", False)] * 3, ("three", "bugs", False)]
RULES = [
    ("indentation", "depth"),
    ("indentation", "tabs"),
    ("comments", "header"),
    ("guide", "goto"),
]
FINDINGS = st.lists(
    st.builds(
        lambda rule, affected: Finding(*rule, "a.py", 1, "", "", affected, 10),
        st.sampled_from(RULES),
        st.integers(1, 10),
    ),
    max_size=8,
)
PASSES = st.lists(st.booleans(), min_size=len(CELLS), max_size=len(CELLS))
WEIGHTS = st.lists(st.fractions(Fraction(1, 10), 9), min_size=len(CELLS), max_size=len(CELLS))


def outcome(passes, weights=(1,) * 8, findings=()):
    results = [
        CheckResult(
            Check(f"c{n}", "", part, criterion, Fraction(weights[n]), public=public),
            "passed" if passes[n] else "failed",
        )
        for n, (part, criterion, public) in enumerate(CELLS)
    ]
    return Outcome("python", True, tuple(results), tuple(findings), (Source("a.py", "x"),))


@pytest.mark.parametrize(
    "passed, correctness, style",
    [(0, "0", "2.4"), (4, "5.6", "2.4"), (5, "6.07", "3"), (7, "7", "3"), (8, "8.4", "3.6")],
)
def test_parts_are_reached_by_a_passing_check(passed, correctness, style):
    result = score(LAB, ADA, outcome([n < passed for n in range(8)]))
    assert (figure(result.correctness), figure(result.style)) == (correctness, style)
    assert result.out_of == 10


@QUICK
@given(WEIGHTS)
def test_a_perfect_program_earns_exactly_everything(weights):
    assert score(LAB, ADA, outcome([True] * 8, weights)).total == 12


@QUICK
@given(PASSES, WEIGHTS, FINDINGS)
def test_every_line_of_the_sum_adds_up(passes, weights, findings):
    result = score(LAB, ADA, outcome(passes, weights, findings))
    assert result.total == result.correctness + result.style
    assert result.correctness == sum(check.earned for check in result.checks)
    assert result.style == sum(part.style for part in result.parts)
    assert result.style == result.style_possible - sum(each.lost for each in result.findings)
    assert all(0 <= tally.earned <= tally.possible for tally in result.style_criteria)


@QUICK
@given(PASSES, WEIGHTS, FINDINGS, st.integers(0, 7))
def test_mending_something_never_lowers_the_mark(passes, weights, findings, index):
    before = score(LAB, ADA, outcome(passes, weights, findings)).total
    mended = [passed or n == index for n, passed in enumerate(passes)]
    assert score(LAB, ADA, outcome(mended, weights, findings)).total >= before
    assert score(LAB, ADA, outcome(passes, weights, findings[1:])).total >= before


@QUICK
@given(PASSES, WEIGHTS)
def test_public_tests_are_worth_the_same_with_and_without_the_hidden_ones(passes, weights):
    whole = score(LAB, ADA, outcome(passes, weights))
    public = score(LAB, ADA, outcome(passes, weights), public_only=True)
    assert public.checks == whole.checks[:2]
    assert public.undecided == sum(check.possible for check in whole.checks[2:])


@QUICK
@given(st.integers(-(10**6), 10**6))
def test_figures_round_half_up(thousandths):
    rounded = (Decimal(thousandths) / 1000).quantize(Decimal("0.01"), ROUND_HALF_UP)
    assert Decimal(figure(Fraction(thousandths, 1000))) == rounded


def test_adjustments_come_before_the_late_penalty_and_never_go_below_zero():
    perfect, late = outcome([True] * 8), Lateness(1, Fraction(1, 10))
    assert score(LAB, ADA, perfect, [Mark("points", points=Fraction(-2))], late).total == 9
    assert score(LAB, ADA, perfect, [Mark("points", points=Fraction(-20))]).total == 0


@pytest.mark.parametrize("verdict, status", [("error", "error"), ("review", "needs-review")])
def test_an_undecided_check_leaves_the_score_blank_until_staff_decide(verdict, status):
    whole = outcome([True] * 8)
    odd = replace(whole.checks[3], verdict=verdict, failure=Failure("unclear", "Odd."))
    undecided = replace(whole, checks=(*whole.checks[:3], odd, *whole.checks[4:]))
    result = score(LAB, ADA, undecided)
    assert (result.status, result.total, result.reasons) == (status, None, ("Odd.",))
    assert score(LAB, ADA, undecided, [Mark("override", target="c3", passed=True)]).total == 12


def test_a_score_set_by_staff_does_not_settle_an_unknown_lateness():
    marks, late = [Mark("score", points=Fraction(6))], Lateness(note="Late.", unknown=True)
    assert score(LAB, ADA, outcome([True] * 8), marks, late).status == "needs-review"
    assert score(LAB, ADA, outcome([True] * 8), [*marks, Mark("reviewed")], late).total == 6
