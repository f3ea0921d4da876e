"""Marks for whole programs. `grader verify` runs the references and all known-wrong solutions."""

from fractions import Fraction

import pytest
import support

from grader.core.model import figure

REFERENCE = support.ROOT / "reference/blackjack"
SAMPLES = support.DATA / "blackjack"
PYTHON, C = REFERENCE / "blackjack.py", REFERENCE / "blackjack.c"
ALL_CORRECTNESS = Fraction("8.4")


@pytest.mark.parametrize(
    "path", sorted((SAMPLES / "correct").iterdir()), ids=lambda path: path.name
)
def test_correct_programs_get_every_correctness_point(mark, path):
    score, failures = mark(path)
    assert (failures, score.status, score.correctness) == ({}, "graded", ALL_CORRECTNESS)


@pytest.mark.parametrize(
    ("path", "total"),
    [
        (SAMPLES / "partial/part_one.c", "8"),
        (SAMPLES / "partial/parts_one_and_two.py", "10"),
        (REFERENCE / "blackjack.cpp", "12"),
    ],
)
def test_running_totals(mark, path, total):
    score, _ = mark(path)
    assert (score.status, figure(score.total)) == ("graded", total)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("test_rewards_in_either_order/ace_first_only.c", "Dealt K♦ A♥, your program announced no"),
        ("test_no_false_rewards/suits_swapped_too.py", "announced “free meal”, which this hand"),
        ("test_two_aces/twenty_two.c", "gave the score as 22. It should be 12."),
        ("test_aces_after_hit/no_soft_21.py", "gave the score as 11. It should be 21."),
        ("test_not_broke_at_21/broke_at_21.c", "which makes 21, your program said that the player"),
    ],
)
def test_a_slip_costs_one_check_which_names_it(mark, name, message):
    score, failures = mark(REFERENCE / "wrong" / name)
    check = name.partition("/")[0]
    assert (score.status, list(failures)) == ("graded", [check])
    assert message in failures[check].message
    assert any(turn.typed for turn in failures[check].transcript)


def test_grading_twice_gives_the_same_results(mark):
    path = REFERENCE / "wrong/test_every_card_comes/no_kings.py"
    score, failures = mark(path)
    assert "never dealt any king" in failures["test_every_card_comes"].message
    assert (score, failures) == mark(path)


def test_a_program_may_sort_its_hand(mark):
    sort = "Blackjack(*sorted([deal(), deal()], key=lambda card: card.rank))"
    assert mark(PYTHON, ("Blackjack(deal(), deal())", sort))[1] == {}


def test_a_joke_about_going_broke_is_no_announcement(mark):
    joke = 'you!")\n    else:\n      print("You stayed clear of going broke.")'
    assert mark(PYTHON, ('you!")', joke))[1] == {}


def test_an_announcement_may_sound_like_a_denial(mark):
    changes = ("You win a free", "Why not have a free"), ("You went broke.", "No chips if broke.")
    assert mark(PYTHON, *changes)[1] == {}


def test_a_false_reward_is_found_before_the_cards(mark):
    early = """  if {hand.first.rank, hand.second.rank} == {1, 11}:
    print("Jackpot!")
  print("Your cards:","""
    _, failures = mark(PYTHON, ("Jackpot! You", "You"), ('  print("Your cards:",', early))
    assert list(failures) == ["test_no_false_rewards"]


@pytest.mark.parametrize(
    ("hand", "reached"),
    [
        ('Blackjack(Card(1, "h"), Card(13, "d"))', [True, False, False]),
        ("random.seed(4) or Blackjack(deal(), deal())", [True, True, True]),
    ],
)
def test_only_a_hand_that_is_drawn_reaches_the_later_parts(mark, hand, reached):
    score, failures = mark(PYTHON, ("Blackjack(deal(), deal())", hand))
    assert (score.status, [part.reached for part in score.parts]) == ("graded", reached)
    assert "same hand on every run" in failures["test_deal_varies"].message


def test_a_crash_names_the_deal(mark):
    _, failures = mark(PYTHON, ('print("Bad luck', 'print(1 / 0, "Bad luck'))
    assert failures["test_runs_cleanly"].message.startswith(("Dealt A♣ Q♦. ", "Dealt Q♦ A♣. "))


def test_a_second_card_that_is_never_an_ace_is_not_taken_for_sorting(mark):
    _, failures = mark(
        PYTHON, ("deal(), deal()", "deal(), Card(random.randint(2, 13), deal().suit)")
    )
    assert "any ace as its second card" in failures["test_every_card_comes"].message


@pytest.mark.parametrize(
    "change",
    [
        ('return f"{NAMES.get(card.rank, card.rank)}{card.suit}"', 'return f"carte {card.rank}"'),
        ('13: "K"}', '13: "Roi"}'),
        ('"Score:"', '"You have"'),
        ('print("You drew", name(third))', 'print("You drew number", third.rank)'),
    ],
)
def test_what_cannot_be_read_goes_to_review(mark, change):
    score, failures = mark(PYTHON, change)
    assert (score.status, score.total) == ("needs-review", None)
    assert all(each.transcript for each in failures.values())
    assert not any(
        "never dealt" in each.message for each in failures.values() if each.kind == "wrong"
    )


def test_a_hang_on_two_aces_leaves_the_other_checks(mark):
    score, failures = mark(
        C, ("  int has_ace = hand", "  while (total == 2);\n  int has_ace = hand")
    )
    assert score.status == "graded"
    assert set(failures) == {"test_runs_cleanly", "test_two_aces"}


def test_a_program_that_always_loops_is_graded(mark):
    score, failures = mark(C, ("srand(time(NULL));", "for (;;);"))
    assert score.status == "graded"
    assert {each.kind for each in failures.values()} == {"timeout"}


def test_public_tests_pass_on_the_portable_runner(tmp_path):
    (tmp_path / "blackjack.py").write_bytes(PYTHON.read_bytes())
    done = support.grader("check", "--portable", "--rubric", support.RUBRIC, cwd=tmp_path)
    assert "Blackjack" in done.stdout
