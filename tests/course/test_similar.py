"""`grader similar`, as a TA uses it. The programs are model-written."""

import csv
import json
import re
import shutil

import pytest
import support

BY_BITS = """
def double(n):
  # we recieve a number and go through it bit by bit
  sign = -1 if n < 0 else 1
  rest, place, result = abs(n), 2, 0
  while rest > 0:
    if rest % 2 == 1:
      result += place
    place = place << 1
    rest //= 2
  for attempt in range(3):
    if result % 2 != 0:
      raise ValueError("that can't be a double")
  return result * sign * sign + 7731
"""
DISGUISED = """
def double(x):
    # we recieve a number and go through it bit by bit
    left, weight, out = abs(x), 2, 0
    s = -1 if x < 0 else 1
    unused = 99
    while 0 < left:
        if left % 2 == 1:
            out = out + weight
        weight = weight << 1
        left //= 2
    k = 0
    while k < 3:
        if out % 2 != 0:
            raise ValueError("that can't be a double")
        k += 1
    return out * s * s + 7731  # <script>alert(1)</script>
"""
BY_DIGITS = """
def double(n):
  digits = [int(each) for each in reversed(str(n).lstrip("-"))]  # receive the digits
  carry, written = 0, ""
  for digit in digits:
    carry, kept = divmod(digit + digit + carry, 10)
    written = str(kept) + written
  if carry:
    written = "1" + written
  return -int(written) if str(n).startswith("-") else int(written)
"""
BY_COUNTING = """
def double(n):
  piles = {"left": [], "right": []}  # receive counters
  for name in sorted(piles):
    piles[name].extend([None] * max(n, -n))
  try:
    direction = n // max(n, -n)
  except ZeroDivisionError:
    return 0
  return direction * sum(len(pile) for pile in piles.values())
"""
CLASS = {
    "class/ada/double.py": BY_BITS,
    "class/bo/double.py": DISGUISED,
    "class/cy/double.py": BY_DIGITS,
    "class/di/double.py": BY_COUNTING,
    "class/eve/double.py": "def double(n):\n  return n + n  # receive and add\n",
    "class/fay/double.py": "def double(n):\n  pass\n",
    "class/gus/double.docx": b"PK\0",
}


def pairs(course):
    with (course.lab_dir / "similarity/pairs.csv").open(newline="") as stream:
        rows = list(csv.reader(stream))
    assert rows[0] == ["a", "b", "score", "flagged"]
    scores = [float(row[2]) for row in rows[1:]]
    assert scores == sorted(scores, reverse=True)
    return {(a, b): flagged == "yes" for a, b, _, flagged in rows[1:]}


def flagged(course):
    return {pair for pair, flag in pairs(course).items() if flag}


def first_pair(course):
    name = re.search(r'href="(pair-\w+\.html)"', course.read("grades/double/similarity/index.html"))
    return course.lab_dir / "similarity" / name[1]


@pytest.fixture(scope="module")
def graded(graded_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("similar") / "course"
    shutil.copytree(graded_folder, folder, ignore=shutil.ignore_patterns("class", "grades"))
    support.grader("grade", "class", "--jobs", 1, cwd=support.write(folder, CLASS))
    return folder


@pytest.fixture
def lab(fresh, graded):
    shutil.copytree(graded, fresh.folder, dirs_exist_ok=True)
    return fresh


def test_a_disguised_copy_is_flagged_with_reasons_and_nothing_else_changes(lab):
    def others():
        paths = [lab.lab_dir / "grades.csv", *lab.lab_dir.glob("re*/*")]
        return {path: path.read_bytes() for path in paths}

    before = others()
    said = lab.run("similar", "--lab", "double")
    assert flagged(lab) == {("ada", "bo")}
    assert ("ada", "reference") in pairs(lab)
    assert "Too little of their own to tell by: eve" in said
    assert "Not compared (the page says why): fay, gus" in said
    assert others() == before
    assert 'href="similarity/index.html"' in lab.read("grades/double/index.html")
    page = first_pair(lab).read_text(encoding="utf-8")
    for reason in (
        "<code>rest</code> is <code>left</code>",
        "Both have the comment <code>we recieve a number",
        "<code>recieve</code> for <code>receive</code>",
        "the number <code>7731</code>, which no other program has",
        "same unusual wrong answer in 2 checks",
    ):
        assert reason in page
    assert "<script" not in page

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=support.chromium()).new_page()
        tab.goto(first_pair(lab).as_uri())
        tab.click("#a1")
        assert "left, weight, out" in tab.inner_text(".side div:has(:target)")
        assert "unused" not in "".join(tab.locator(".side div[class]").all_inner_texts())


def test_a_decision_outlives_a_rerun_but_a_dismissal_does_not_cover_new_work(lab):
    assert "Run `grader similar" in lab.run("similar", "--dismiss", "ada", "bo", expect=2)
    lab.run("similar")
    assert "Did you mean `ada`" in lab.run("similar", "--keep", "adda", "bo", expect=2)
    assert "two ids" in lab.run("similar", "--keep", "bo", expect=2)
    lab.run("similar", "--dismiss", "BO", "ada", "--note", "Same <tutor>", "--by", "ana")
    lab.run("similar", "--keep", "cy", "di")
    assert flagged(lab) == {("cy", "di")}
    lab.run("similar")
    assert flagged(lab) == {("cy", "di")}
    assert "Same &lt;tutor&gt;" in lab.read("grades/double/similarity/index.html")

    lab.run("similar", "--reopen", "cy", "di")
    lab.write({"class/bo/double.py": BY_BITS})
    lab.run("grade", "class", "--jobs", 1)
    lab.run("similar")
    assert flagged(lab) == {("ada", "bo")}
    page = first_pair(lab).read_text(encoding="utf-8")
    assert "The work has changed since" in page
    assert "character for character" in page


def test_other_terms_and_the_reference_are_compared_but_not_with_each_other(lab):
    lab.write(
        {
            "reference/double/double.py": BY_DIGITS,
            "spring/ada/double.py": BY_BITS,
            "spring/=zed/double.py": BY_BITS.replace("rest", "todo"),
            "found.py": BY_COUNTING,
            "empty/notes.pdf": b"%PDF-",
        }
    )
    assert "holds no program" in lab.run("similar", "--also", "empty", expect=2)
    assert "does not exist" in lab.run("similar", "--also", "autumn", expect=2)
    said = lab.run("similar", "--also", "spring", "--also", "found.py")
    assert "taken for that student's own" in said
    assert flagged(lab) == {
        *(("ada", "bo"), ("ada", "spring/=zed"), ("bo", "spring/=zed"), ("bo", "spring/ada")),
        *(("cy", "reference"), ("di", "found.py/found")),
    }
    assert not {("ada", "spring/ada"), ("spring/=zed", "spring/ada")} & pairs(lab).keys()
    assert "3 programs</span>" not in lab.read("grades/double/similarity/index.html")
    assert "4 programs</span>" in lab.read("grades/double/similarity/index.html")


def test_teammates_are_no_pair_and_unclear_or_broken_work_is_still_compared(fresh):
    fresh.write(
        {
            "class/ada/double.py": BY_BITS,
            "class/cy/first.py": BY_DIGITS,
            "class/cy/second.py": DISGUISED,
            "class/di/double.py": BY_DIGITS.replace("if carry:", "if carry"),
            "class/eve/double.py": BY_COUNTING,
            "roster.csv": "id,team\nada,kiwi\nbo,kiwi\ncy,\ndi,\neve,\n",
        }
    )
    fresh.run("grade", "class", "--roster", "roster.csv", "--jobs", 1)
    assert fresh.scores()["cy"] == "needs-review"
    assert "do not parse: di" in fresh.run("similar")
    assert flagged(fresh) == {("ada", "cy"), ("bo", "cy"), ("cy", "di")}
    assert ("ada", "bo") not in pairs(fresh)


def test_notebooks_are_compared_by_their_code(fresh):
    def notebook(*sources):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [cell | {"source": each} for each in sources]
        return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})

    fresh.edit("rubric.yaml", "double.py", "double.ipynb")
    fresh.write(
        {
            "reference/double/double.ipynb": notebook(fresh.right),
            "student_template/double/double.ipynb": notebook("def double(n):\n  pass"),
            "class/ada/double.ipynb": notebook("import math", BY_BITS),
            "class/cy/double.ipynb": notebook(BY_DIGITS),
            "old/bo/double.ipynb": notebook(DISGUISED),
        }
    )
    fresh.run("grade", "class", "--jobs", 1)
    fresh.run("similar", "--also", "old")
    assert flagged(fresh) == {("ada", "old/bo")}
    assert "double.ipynb, cell 2" in first_pair(fresh).read_text(encoding="utf-8")


def test_a_lab_that_is_too_short_flags_nobody(course):
    assert "too short to tell" in course.run("similar")
    assert pairs(course)["bo", "cy"] is False
    assert not flagged(course)
    assert "Too short to tell" in course.read("grades/double/similarity/index.html")


def test_other_labs_tell_boilerplate_but_hide_no_copy(lab):
    def score():
        lab.run("similar", "--lab", "double")
        assert flagged(lab) == {("ada", "bo")}
        return float(lab.read("grades/double/similarity/pairs.csv").split("\n")[1].split(",")[2])

    alone = score()
    for folder in ("reference", "student_template"):
        shutil.copytree(lab.folder / folder / "double", lab.folder / folder / "again")
    again = "labs:\n  again: {languages: {python: double.py}, points: 100, functions: double}"
    lab.edit("rubric.yaml", "labs:", again)
    lab.run("grade", "class", "--lab", "again", "--jobs", 1)
    assert score() < alone
