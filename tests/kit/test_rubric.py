"""Reading rubric.yaml."""

import contextlib
from fractions import Fraction

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.errors import KitError, UsageError
from grader.kit.load import load_kit, parse_rubric
from grader.kit.signature import ValueType, parse_signature

pytestmark = pytest.mark.core
FUZZ = settings(derandomize=True, max_examples=80, deadline=None, database=None)
BUNDLED = support.RUBRIC.read_text(encoding="utf-8")
ALIAS = "a{0}: &a{0} [" + "*a{1}, " * 8 + "]\n"
SMALL = "labs:\n  a:\n    languages: {python: a.py}\n    points: 10\n"


def mistakes(text):
    with pytest.raises(KitError) as caught:
        parse_rubric("rubric.yaml", text.encode())
    return str(caught.value).splitlines()


def test_all_mistakes_come_at_once_with_line_and_nearest_key(tmp_path):
    text = """
    splt: {correctness: 70, style: 30}
    reveal: exmple
    limits:
      cpu_second: 3
      memory_mb: lots
    labs:
      a:
        languages: {pyton: a.py}
        parts:
          one: {point: 3}
          one: {points: 4}
        structure:
          loop: {title: No loops, forbid_constructs: loop, part: won}
    """
    support.write(tmp_path, {"rubric.yaml": text, "class/ada/a.py": "x = 1"})
    lines = support.grader("grade", "class", cwd=tmp_path, expect=2).stderr.splitlines()
    expected = [(1, "`split`"), (2, "`example`"), (4, "`cpu_seconds`"), (5, "`lots`")]
    expected += [(8, "`python`"), (10, "`points`"), (11, "line 10"), (13, "one")]
    assert len(lines) == len(expected)
    for line, (number, words) in zip(lines, expected, strict=True):
        assert f"rubric.yaml:{number}: " in line
        assert words in line


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "`labs` is missing"),
        ("- a list", "key: value"),
        ("labs:\n\ta: 1", "not tabs"),
        (SMALL + "format: 99", "newer"),
        (SMALL + "split: {correctness: 70, style: 40}", "add up to 100"),
        (SMALL.replace("10", "-1"), "from 0"),
        (SMALL.replace("10", "2,5"), "like 10 or 2.5"),
        (SMALL.replace("10", ".nan"), "from 0"),
        (SMALL.replace("a.py", "../a.py"), "inside the lab's folder"),
        (SMALL.replace("  a:", "  ../a:"), "letters, digits"),
        (SMALL + "    functions: 'f(x) -> int'", "needs a type"),
        ("a: &a [*a]", "levels"),
        ("a0: &a0 1\n" + "".join(ALIAS.format(n + 1, n) for n in range(9)), "values"),
        ("#" * 2_000_000, "larger than"),
    ],
    ids=lambda value: value[-20:],
)  # fmt: skip
def test_bad_rubrics_are_refused_with_the_cause(text, words):
    assert words in " ".join(mistakes(text))


@pytest.mark.parametrize(
    "saved",
    [
        BUNDLED.encode("utf-8-sig"),
        BUNDLED.encode("utf-16"),
        BUNDLED.replace("\n", "\r\n").encode("cp1252", "replace"),
        BUNDLED.replace("\n  ", "\n\xa0\xa0").encode(),
        BUNDLED.replace("correctness: 70", "correctness: 70%").encode(),
        BUNDLED.replace("reveal: example", "reveal: Example").encode(),
    ],
    ids=range(6),
)
def test_a_rubric_reads_the_same_however_it_was_saved(saved):
    assert parse_rubric("r", saved) == parse_rubric("r", BUNDLED.encode())


def test_a_lab_inherits_key_by_key_and_weights_stay_out_of_its_fingerprint(tmp_path):
    def lab(top="", own=""):
        files = {"rubric.yaml": f"{top}\n{SMALL}    {own}\n", "reference/a/a.py": "x = 1"}
        return load_kit(support.write(tmp_path, files) / "rubric.yaml").lab("a")

    merged = lab(
        "limits: {cpu_seconds: 3, files: 9}\nstyle: {comments: {header: {cap: 5}}}",
        "limits: {files: 4}",
    ).settings
    assert (merged.limits.cpu_seconds, merged.limits.files, merged.limits.disk_mb) == (3, 4, 16)
    assert (merged.style.comments.header.cap, merged.style.comments.header.weight) == (5, 30)
    assert lab(own="weights: {test_a: 0.1}").settings.weights == {"test_a": Fraction(1, 10)}

    plain = lab().fingerprint
    assert lab("split: {style: 10}\nstyle: {guide: {weight: 1}}").fingerprint == plain
    assert lab("limits: {cpu_seconds: 2}").fingerprint != plain
    assert lab("style: {indentation: {spaces: 4}}").fingerprint != plain


@FUZZ
@given(st.integers(0, len(SMALL) + 60), st.text(" \n\t:-[]{}&*!|>'\"#%@?,.0a", max_size=6))
def test_any_slip_of_the_keyboard_is_read_or_reported(place, typed):
    text = SMALL + "limits: {cpu_seconds: 2}\nstyle:\n  guide: {ignore: [E731]}\n"
    try:
        assert parse_rubric("r.yaml", (text[:place] + typed + text[place + 1 :]).encode()).labs
    except KitError as error:
        assert str(error).startswith("r.yaml:")


@FUZZ
@given(st.text("fA.():,[]-> xlistn", max_size=30))
def test_any_signature_is_read_or_refused(text):
    with contextlib.suppress(ValueError):
        assert parse_signature(text).name.isidentifier()


def test_a_signature_gives_owner_parameters_and_result():
    signature = parse_signature("Shop.total(self, prices: list[list[float]]) -> long")
    assert (signature.dotted, signature.returns) == ("Shop.total", ValueType("long"))
    assert signature.parameters == (("prices", ValueType("float", 2)),)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("quillada_101_9000_lab12.py", "lab12"),
        ("quillada_101_9000_lab1-2.py", "lab1"),
        ("Word Stats.py", "wordstats"),
        ("stats.py", "stats"),
        ("lab1/lab12.py", None),
        ("main.py", None),
    ],
)
def test_a_lab_is_told_by_the_longest_file_name_that_fits(tmp_path, name, meant):
    lab = "  {0}:\n    languages: {{python: {0}.py}}\n    points: 10\n"
    labs = "".join(map(lab.format, ["lab1", "lab12", "stats", "wordstats"]))
    kit = load_kit(support.write(tmp_path, {"rubric.yaml": f"labs:\n{labs}"}) / "rubric.yaml")
    if meant:
        assert kit.lab_id(None, [name]) == meant
    else:
        with pytest.raises(UsageError, match="Which lab is meant"):
            kit.lab_id(None, [name])
