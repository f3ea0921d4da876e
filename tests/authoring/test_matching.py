import pytest

from grader.engine.cases.matching import Matcher
from grader.engine.cases.schema import Settings


@pytest.mark.parametrize(
    ("options", "expected", "accepted", "refused"),
    [
        (
            {},
            "a [1].\nb",
            ["a [1].  \nb\n\n"],
            ["a  [1].\nb", "a [1]x\nb", "A [1].\nb", "a [1]. b"],
        ),
        ({"compare": "exact"}, "a\n", ["a\n"], ["a", "a \n", "a\n\n"]),
        ({"compare": "tokens"}, "1 a", ["\n1\t\va \f"], ["1.0 a", "1 a b", "1", "1\xa0a"]),
        ({"ignore_case": "true"}, "Été", ["éTÉ"], ["ete"]),
        ({"ignore_case": "ascii"}, "Été", ["ÉTé"], ["été"]),
        ({"tolerance": "0.1"}, "x 0.3", ["x .4", "x +3e-1"], ["x .41", "x  .3", "x nan", "x 0x0"]),
        ({"tolerance": "1e30"}, "5 inf", ["5. inf"], ["inf inf", "1_0 inf", "5 9", "1e99999 inf"]),
        ({"relative_tolerance": "0.5"}, "100", ["50", "1.5e2"], ["151", "49", "1e" + "9" * 40]),
        ({"absolute_tolerance": "1"}, "100", ["101"], ["102"]),
        ({"tolerance": "0.02"}, "$12.73", ["$12.74"], ["$13.73", "12.73", "£12.73", "$-12.73"]),
        ({"tolerance": "0.1"}, "1.5% x=1.5.", ["1.45% x=1.6."], ["1.5 x=1.5.", "1.5% y=1.5."]),
        ({"tolerance": "0.1"}, "(1.5, -2)", ["(1.4, -2.05)"], ["(1.5, 2)", "(1.5; -2)"]),
        ({"tolerance": "0.1"}, "1.5kg 0-0.5", ["1.51kg 0-0.55"], ["1.5g 0-0.5", "1.5kg 0+0.5"]),
        ({"tolerance": "5"}, "x1 v1.2.3 1.2.3", [], ["x2 v1.2.3 1.2.3", "x1 v1.2.3 1.2.4"]),
        ({"tolerance": "5"}, "2027-01-05 9:30", [], ["2028-01-05 9:30", "2027-01-05 9:31"]),
        ({"tolerance": "0.1"}, "合计1.5元", ["合计1.55元"], ["合计2.5元"]),
        ({"tolerance": "1", "exact_integers": True}, "#3=0.5", ["#3=0.6"], ["#4=0.5"]),
        ({"compare": "pattern"}, r"\d+ cats?", ["12 cats \n"], ["12 cats!", "no cats"]),
        ({"compare": "contains"}, "7\nbye", ["Pick 1-9: 7. bye!"], ["17 bye", "7.5 bye", "bye 7"]),
        ({"compare": "contains"}, "valid", ["It is valid."], ["invalid"]),
    ],
)
def test_ways_to_compare(options, expected, accepted, refused):
    matcher = Matcher(Settings(**options), "")
    agreeing = [text for text in accepted + refused if matcher.text_fault(expected, text) is None]
    assert agreeing == accepted


def test_tolerance_on_returned_values():
    agree = Matcher(Settings(tolerance="0.01"), "").values_agree
    inf, nan = float("inf"), float("nan")
    assert agree({"a": [1, 2.0]}, {"a": [1.005, 2]}) and agree(inf, inf) and agree(nan, nan)
    pairs = [(1, True), (1, inf), (inf, 1e308), (1, nan), ([1], (1,)), (1.0, 10**400), (1, "1")]
    assert not any(agree(*pair) for pair in pairs)


@pytest.mark.parametrize(
    ("expected", "actual", "agrees"),
    [
        ("Mean: 2.333", "How many? Mean: 2.33333\n", True),
        ("Mean: 2.333", "Mean: 9\nMean: 2.3331.\n", True),
        ("-0.5 1000", "x = -.5 1.0E3", True),
        ("2 3", "1 2.0 3.0", True),
        ("Mean: 2.333", "Mean: 2.4", False),
        ("0.5", "-0.5 or 10.5", False),
        ("5", "0.5 or .5 or 1e+5", False),
        ("Total: $12.73.", "Price? Total: $12.7301.", True),
        ("(1.5,2.5) is 3%", "So (1.5001,2.5) is 3.0% off", True),
        ("$12.73", "$12.83 or 12.73", False),
        ("1\n2", "2.0 1.0", False),
    ],
)
def test_contains_keeps_to_a_tolerance(expected, actual, agrees):
    matcher = Matcher(Settings(compare="contains", tolerance="0.001"), "")
    assert (matcher.text_fault(expected, actual) is None) == agrees
