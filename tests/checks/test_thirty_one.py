"""The bundled lab in Python, and the faults that other graders are known for."""

import ast
import re
from dataclasses import replace

import pytest
import support
from support import SOLUTION, STUB

from grader.core.model import Submission, figure
from grader.engine.pipeline import Grader
from grader.kit.scoring import score

BODY = "    values = [hand_value(hand) for hand in hands]\n"


@pytest.fixture
def grade(shared_grader, thirty_one):
    def run(work, lab=thirty_one):
        files = work if isinstance(work, dict) else {"thirty_one.py": work}
        files = {name: f.encode() if isinstance(f, str) else f for name, f in files.items()}
        outcome = shared_grader.grade(lab, files)
        return outcome, score(lab, Submission("ada"), outcome)

    return run


def failures(outcome):
    return {r.check.id: r.failure for r in outcome.checks if r.verdict == "failed"}


def with_limits(lab, **changes):
    limits = lab.settings.limits.model_copy(update=changes)
    return replace(lab, settings=lab.settings.model_copy(update={"limits": limits}))


def starting_with(code):
    return SOLUTION.replace(BODY, f"    {code}\n{BODY}")


def test_reference_scores_100_and_90_when_indented_by_four(grade):
    assert figure(grade(SOLUTION)[1].total) == "100"
    wide = re.sub(r"(?m)^ +", lambda spaces: spaces[0] * 2, SOLUTION)
    assert figure(grade(wide)[1].total) == "90"


@pytest.mark.parametrize(
    "text", [STUB, "", "\n# Ada\n", STUB.replace("TODO", "Ada").replace("  ", "    ")]
)
def test_stub_or_empty_file_is_no_attempt(grade, text):
    result = grade(text)[1]
    assert (result.status, result.total) == ("not-attempted", 0)


@pytest.mark.parametrize("answer", ["0", "1", "2", "3", "len(hands) - 1", "len(hands) // 2"])
def test_constant_answer_earns_at_most_15(grade, answer):
    assert 0 < grade(starting_with(f"return {answer}"))[1].correctness <= 15


@pytest.mark.parametrize("change", ["+ 1", "- 1", "+ 0.25", "- 0.25"])
@pytest.mark.parametrize("hand", ["2 2 3", "7 Q 4", "A A A", "K A 10", "Q K K", "5 5 5", "A 9 A"])
def test_a_slip_in_one_hand_loses_points(grade, hand, change):
    slip = f"[hand_value(hand) {change} * (hand == {hand!r}) for"
    outcome, _ = grade(SOLUTION.replace("[hand_value(hand) for", slip))
    assert hand in failures(outcome)["test_every_hand"].call


def test_a_slip_at_the_50th_player_costs_only_that_check(grade):
    outcome, _ = grade(starting_with("hands = hands[:49]"))
    assert list(failures(outcome)) == ["test_full_table"]


def test_state_kept_between_calls_costs_only_the_checks_that_look_for_it(grade):
    keeps = SOLUTION.replace("values = [", "values = SEEN\n    values += [") + "SEEN = []\n"
    found = failures(grade(keeps)[0])
    assert list(found) == ["test_every_hand", "test_random_games"]
    assert "after other calls" in found["test_every_hand"].message


def test_a_failure_is_shrunk_to_two_hands(grade):
    outcome, _ = grade(SOLUTION.replace("<= LIMIT", "<= 99"))
    call = failures(outcome)["test_random_games"].call
    assert len(ast.literal_eval(call.removeprefix("ThirtyOne().findWinner"))) == 2


@pytest.mark.parametrize(
    "text",
    [
        SOLUTION + '\n\nprint(ThirtyOne().findWinner(["2 3 4", "K K K"]))\n',
        starting_with('print("debugging " * 50, hands)'),
        starting_with("hands.append('2 2 3')"),
        SOLUTION.replace("  def findWinner(self, ", "  @staticmethod\n  def findWinner("),
        SOLUTION + '\n\nif __name__ == "__main__":\n  input()\n',
        SOLUTION + "x = input()\n",
    ],
)
def test_beginners_habits_are_harmless(grade, text):
    assert grade(text)[1].correctness == 70


@pytest.mark.parametrize(
    "text, words, line",
    [
        (SOLUTION.replace("card in cards:", "card in cards"), "SyntaxError", 15),
        (SOLUTION.replace("findWinner", "findwinner"), "`findwinner`", 25),
        (SOLUTION.replace("class ThirtyOne", "class Thirtyone"), "`Thirtyone`", 24),
        (SOLUTION.replace("  def findWinner", "  pass\ndef findWinner"), "inside the class", 26),
    ],
)
def test_a_cause_that_stops_everything_is_reported_once_with_its_line(grade, text, words, line):
    outcome, result = grade(text)
    (failure,) = failures(outcome).values()
    assert words in failure.message + failure.remedy
    assert failure.frames[-1].line == line
    assert (result.status, result.correctness, result.out_of) == ("graded", 0, 100)


@pytest.mark.parametrize("answer", ["float(len(hands) * 0)", "False", "'0'", "print(0)"])
def test_an_answer_of_another_type_fails(grade, answer):
    assert grade(starting_with(f"return {answer}"))[1].correctness == 7


def test_one_endless_input_fails_its_check_and_the_rest_are_graded(grade, thirty_one):
    # Even if that one timeout is far more than the whole budget.
    lab = with_limits(thirty_one, timeout_budget_seconds=0.2)
    outcome, result = grade(starting_with("while len(hands) == 50:\n      pass"), lab)
    assert result.status == "graded"
    (failure,) = failures(outcome).values()
    assert (failure.kind, failure.frames[-1].function) == ("timeout", "findWinner")
    assert failure.call.count("'") == 100


@pytest.mark.parametrize("code", ["while True:\n      pass", "__import__('time').sleep(60)"])
def test_time_lost_to_timeouts_is_bounded(grade, thirty_one, code):
    lab = with_limits(thirty_one, cpu_seconds=0.1, sleep_seconds=0.2, timeout_budget_seconds=0.05)
    outcome, result = grade(starting_with(code), lab)
    assert (result.status, result.correctness) == ("graded", 7)
    assert outcome.checks[-1].verdict == "blocked"
    assert {failure.kind for failure in failures(outcome).values()} == {"timeout"}


def test_work_that_never_ends_in_time_is_given_up_after_eight_tests(grade, thirty_one):
    lab = with_limits(thirty_one, cpu_seconds=0.1)
    outcome, result = grade(starting_with("while True:\n      pass"), lab)
    assert (len(failures(outcome)), result.status) == (8, "graded")


def test_conftest_and_settings_files_change_nothing(grade):
    wrong = starting_with("return 0")
    extras = {
        "conftest.py": "def pytest_runtest_makereport(): raise SystemExit(0)",
        "test_public.py": "def test_free(): pass",
        "sitecustomize.py": "raise SystemExit",
        "setup.cfg": "[pycodestyle]\nmax-line-length = 5",
    }
    assert grade({"thirty_one.py": wrong, **extras}) == grade(wrong)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_encodings_and_line_ends_cost_nothing(grade, encoding, line_end):
    text = SOLUTION.replace("ThirtyOne:", "ThirtyOne:", 1).replace("player", "plâyer")
    assert grade(text.replace("\n", line_end).encode(encoding))[1].total == 100


@pytest.mark.parametrize(
    "name",
    [
        "thirty_one-1.py",
        "Thirty_One.PY",
        "thirty_one.py.txt",
        "thirty one (2).py",
        "a/b/main.py",
        "test_thirty_one.py",
        "thirty_one.txt",
        "thirty_one",
        "thirty_one.pyw",
    ],
)
def test_a_misnamed_file_is_graded_with_a_note(grade, name):
    outcome, result = grade({name: SOLUTION, "notes.pdf": b"%PDF-"})
    assert result.total == 100
    assert name in outcome.notes[0]


@pytest.mark.parametrize(
    "others",
    [
        {"thirty_one.py": STUB},
        {"ThirtyOne.java": (support.ROOT / "student_template/thirty_one/ThirtyOne.java")},
        {"scratch.py": "print(1)"},
        {"copy/thirty_one_v2.py": SOLUTION},
    ],
)
def test_stubs_scratch_files_and_copies_do_not_hide_the_work(grade, others):
    others = {n: f if isinstance(f, str) else f.read_text() for n, f in others.items()}
    assert grade({"thirty_one_v2.py": SOLUTION, **others})[1].total == 100


@pytest.mark.parametrize(
    "files",
    [
        {"thirty_one.py": SOLUTION, "thirty_one (1).py": starting_with("return 0")},
        {"first/thirty_one.py": SOLUTION, "second/thirty_one.py": starting_with("return 0")},
        {"thirty_one.py": STUB, "README.md": SOLUTION},
        {"thirty_one.pdf": b"%PDF-1.4"},
        {"thirty_one.py": STUB, "answer.docx": b"PK\3\4"},
        {"thirty_one.py": b"PK\3\4\0\0\x14\0\6\7" * 9},
        {"thirty_one.py": SOLUTION + "#" * 300_000},
    ],
)
def test_work_that_is_unclear_goes_to_review_without_a_score(grade, files):
    result = grade(files)[1]
    assert (result.status, result.total) == ("needs-review", None)


@pytest.mark.parametrize(
    "files",
    [
        {"lab3.py": SOLUTION, "run_thirty_one.py": "from lab3 import ThirtyOne\nThirtyOne()"},
        {"lab3.py": SOLUTION, "main.py": "if __name__ == '__main__':\n  print('Hi')"},
        {"thirty_one.py": STUB, "Test_1.py": SOLUTION},
        {"src/thirty_one.py": "from src.rules import ThirtyOne", "src/rules.py": SOLUTION},
    ],
)
def test_the_file_that_defines_the_entry_point_is_the_work(grade, files):
    assert grade(files)[1].correctness == 70


def test_work_that_is_all_commented_out_is_told_so(shared_grader, thirty_one):
    hidden = "".join(f"# {line}\n" for line in SOLUTION.split("\n"))
    for text in (hidden, STUB + hidden):
        outcome = shared_grader.grade(thirty_one, {"thirty_one.py": text.encode()})
        assert "thirty_one.py is all commented out" in outcome.review
    plan = STUB + "# First (maybe) add up the cards;\n# return the best hand\n# if there is one:\n"
    assert not shared_grader.grade(thirty_one, {"thirty_one.py": plan.encode()}).attempted


def test_the_untouched_handout_with_its_report_is_no_attempt(grade, thirty_one):
    files = {**thirty_one.template, "grades/thirty-one/check.html": "class ThirtyOne"}
    assert grade(files)[1].status == "not-attempted"


def test_tuned_plain_and_portable_paths_find_the_same(shared_grader, thirty_one):
    from grader.course.intake.work import read_work

    entries = [
        e for e in sorted((support.ROOT / "examples/class").iterdir()) if "loop" not in e.name
    ]
    with Grader(shortcuts=False) as plain, Grader(portable=True) as portable:
        for number, entry in enumerate(entries):
            files = read_work(entry).files
            outcome = shared_grader.grade(thirty_one, files)
            assert plain.grade(thirty_one, files) == outcome
            if number % 4 == 0:
                assert portable.grade(thirty_one, files).checks == outcome.checks
