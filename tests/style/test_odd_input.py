"""Source is a stranger's text, read in the grader's own process."""

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.analysis import syntax
from grader.analysis.attempt import same_code
from grader.analysis.structure import check_rule
from grader.core.model import Source
from grader.kit.schema import LAYOUT_RULES, StructureRule
from grader.languages import language as described

LANGUAGES = {"python": "tidy.py", "c": "tidy.c", "cpp": "tidy.cpp", "java": "Tidy.java"}
RULES = [
    StructureRule(title="Needs", type="card", fields="int rank"),
    StructureRule(
        title="Bans", forbid_calls="a.b", forbid_imports="c", forbid_constructs="recursion"
    ),
]
PIECES = [*"(){}[]<>:;,=#'\"\\\n\t\f\0é\ud800\u2028", '"""', "/*", "//", "\n  ", " else ", "f'{"]


def survives(judge, language, text):
    found = judge(language, {"main": text}, guide=dict.fromkeys(LAYOUT_RULES, "on"))
    for each in found:
        assert 1 <= each.line <= text.count("\n") + 1
        assert 1 <= each.affected <= each.out_of
    for rule in RULES:
        failure = check_rule(described(language).syntax, [Source("main", text)], rule)
        assert failure is None or failure.kind in ("structure", "unclear")
    assert same_code(described(language).syntax, text, text.replace("\n", "\r\n"))


@pytest.mark.parametrize("language", LANGUAGES)
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 40), st.sampled_from(PIECES))))
def test_mangled_programs(judge, language, edits):
    text = (support.DATA / "style" / LANGUAGES[language]).read_text(encoding="utf-8")
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    survives(judge, language, text)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "text",
    [
        "",
        "é€(" * 2000,
        "x = " + "(" * 2000 + ")" * 2000,
        "void f() " + "{\n" * 1500 + "}\n" * 1500,
        "a" + ".b()" * 1500,
        "x =" + " " * 20_000 + "1",
        "import import " * 60 + "\nx\n# note",
        "".join(" " * depth + "if x:\n" for depth in range(600)) + " " * 600 + "'a'",
    ],
    ids=["empty", "accents", "brackets", "blocks", "chain", "gap", "imports", "staircase"],
)
def test_deep_and_long_input(judge, language, text):
    survives(judge, language, text)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("c", "int f() {" + "*," * 3000),
        ("java", "int f() {" + "-]," * 3000),
        ("java", "class A { int f() { " + "a<" * 2500),
    ],
    ids=["errors", "worse errors", "angle brackets"],
)
def test_a_file_that_the_parser_gives_up_on_goes_to_staff(language, text):
    assert not syntax.read(described(language).syntax, text).complete
    assert (
        check_rule(described(language).syntax, [Source("main", text)], RULES[0]).kind == "unclear"
    )


def test_a_long_run_of_comments_is_read_to_its_end(judge):
    text = "# My game.\n\n\ndef f():\n  f()\n" + "  # x = 1\n" * 3000 + "  # All done.\n  f()\n"
    assert syntax.read(described("python").syntax, text).complete
    assert judge("python", text) == []
    assert same_code(described("python").syntax, text, "def f():\n  f()\n  f()\n")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_letter_is_not_judged_as_code(judge, language):
    text = "Dear teacher,sorry:my dog ate it\n   and then (I think )\n the rest ; goto bed now\n"
    assert [each.rule for each in judge(language, {"main": text})] == ["header"]
