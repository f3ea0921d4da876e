"""Highlighting, diffs and the terminal."""

import html
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.model import Failure
from grader.reports.pages import highlight
from grader.reports.problems import compare
from grader.reports.text import print_check

QUICK = settings(derandomize=True, max_examples=150, deadline=None, database=None)
PIECES = [
    '"',
    "'",
    '"""',
    "\\",
    "\n",
    "#",
    "//",
    "/*",
    "*/",
    "<b>",
    "&",
    "if",
    "f(",
    "1",
    " ",
    'R"(',
]
SPACED = st.text("ab \t\n\r\xa0", max_size=12)


@QUICK
@given(st.sampled_from(["a.py", "a.cpp", "A.java"]), st.lists(st.sampled_from(PIECES)).map("".join))
def test_highlighting_keeps_every_character_on_its_line(name, text):
    lines = highlight(name, text)
    assert [html.unescape(re.sub("</?span[^>]*>", "", line)) for line in lines] == text.split("\n")
    assert all(
        line.count("<span") == line.count("</span>") == line.count("<") / 2 for line in lines
    )


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("a.py", 'def f(x="#", y=1): # it\'s', ["k def", "f f", 's "#"', "n 1", "c # it's"]),
        ("a.py", "r'''a\nif''' if", ["s r'''a", "s if'''", "k if"]),
        ("A.C", '"//" /* " */ int', ['s "//"', 'c /* " */', "k int"]),
        ("a.cpp", "1'000 + '\"'", ["n 1'000", "s '\"'"]),
        ("run.sh", "if # why", ["k if", "c # why"]),
        ("unknown.zzz", "if # why", []),
    ],
)
def test_tokens_get_their_classes(name, text, tokens):
    found = re.findall(r'<span class="(\w)">(.*?)</span>', "\n".join(highlight(name, text)))
    assert [" ".join(each) for each in found] == tokens


@QUICK
@given(SPACED, SPACED)
def test_any_difference_can_be_seen(expected, actual):
    diff = compare(expected, actual)
    assert (diff is None) == (expected == actual)
    if diff:
        sides = [
            side.text.split() if side else [] for side in (diff.first.expected, diff.first.actual)
        ]
        assert diff.first.differs and sides[0] != sides[1]


def test_trailing_space_does_not_hide_the_real_difference():
    assert compare("a\nb\n", "a \nc\n").first.number == 2
    assert compare("a\nb\n", "a \nb\n").first.actual.text == "a·"
    assert compare("a\n", "a").first.expected.text == "a↵"


def test_a_long_line_is_cut_around_its_difference():
    line = compare("x" * 9000 + "a" + "y" * 9000, "x" * 9000 + "b" + "y" * 9000).first
    assert line.actual.changed == "b" and len(line.actual.text) < 130


def test_the_terminal_is_short_and_begins_with_what_to_fix(make, lab, capsys):
    flood = "\x1b]0;title\x07" + "again\n" * 5000
    failures = [Failure("wrong", "No.", call=f"f({n})", printed=flood) for n in range(40)]
    results = [make.result(f"c{n}", each, public=True) for n, each in enumerate(failures)]
    print_check(lab, make.grade(lab, *results, public_only=True), Path("report.html"))
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == ["Cards: 1 of 41 public checks passed", "", "Fix this first: Title of c0"]
    assert len(lines) < 40 and lines[-1] == "Full report: report.html"
    assert all(line.isprintable() for line in lines)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_is_for_terminals_that_want_it(make, lab, capsys, monkeypatch, no_color, coloured):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    print_check(lab, make.busy(lab), None)
    assert ("\x1b[" in capsys.readouterr().out) == coloured


def test_the_terminal_needs_no_heavy_import():
    code = "import sys, grader.reports.text; print({'jinja2', 'pygments'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
