"""Marks for whole programs. `grader verify` runs the references and all known-wrong solutions."""

from fractions import Fraction

import pytest
import support

from grader.core.model import Grade, Submission, figure
from grader.kit.scoring import score
from grader.reports.view import student_view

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
        ("test_rewards_in_either_order/ace_first_only.c", "Dealt K♦ A♥, your program should an"),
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


PLAIN = SAMPLES / "plain.cpp"
WELCOME = 'cout << "======= WELCOME TO BLACKJACK =======" << endl;'
JACKPOT = """if (has(h, 1, 's') && has(h, 11, 's')) cout << "Jackpot!" << endl;"""
BROKE = '> 21) cout << "You went broke!" << endl;'
MENU = """"Thanks for playing" << endl;
}
int main() {
  srand(time(0));
  int m = 0;
  do {
    cout << "1. Play\\n2. Quit\\n";
    cin >> m;
    if (m == 1) play();
  } while (m == 1);"""


@pytest.mark.parametrize(
    "changes",
    [
        [(WELCOME, """char go; cout << "New game? (y/n) "; cin >> go; if (go != 'y') return 0;""")],
        [
            ("int main() {\n  srand(time(0));", "void play() {"),
            ('"Thanks for playing" << endl;', MENU),
        ],
    ],
    ids=["new-game-prompt", "returning-menu"],
)
def test_a_prompt_before_the_deal_costs_nothing(mark, changes):
    score, failures = mark(PLAIN, *changes)
    assert (failures, score.correctness) == ({}, ALL_CORRECTNESS)


@pytest.mark.parametrize(
    "opening",
    [
        'if input("Leave now? (y/n) ") != "n": return',
        'if input("1) Quit\\n2) Deal\\n> ") != "2": return',
        'while input("[R] Rules\\n[P] Play\\n") != "P": print("A♠ J♠ is the jackpot. Hit? y")',
        'if int(input("Chips: ")) < 18: return',
        'input("Say y to hit. AH 5C scores 16. Name: "), input("Hit return")',
    ],
)
def test_the_way_to_a_deal_is_found_by_trying(mark, opening):
    assert mark(PYTHON, ("  hand = Blackjack(", f"  {opening}\n  hand = Blackjack("))[1] == {}


@pytest.mark.parametrize(
    ("change", "check", "message"),
    [
        (
            (JACKPOT, 'if (addUp(all, 2) == 21) cout << "You will get the jackpot" << endl;'),
            "test_no_false_rewards",
            "It printed: You will get the jackpot",
        ),
        (
            (BROKE, '>= 21) cout << "Ha! How does it feel to be broke?" << endl;'),
            "test_not_broke_at_21",
            "which makes 21, your program said that the player went broke",
        ),
        (
            ("all[2] = draw();", "all[2] = draw(); all[2].suit = h.second.suit;"),
            "test_third_card_is_random",
            "The suit of your third card is always the suit of the second.",
        ),
        (
            (BROKE, '> 22) cout << "You went broke!"; else cout << "Phew, you dodged a bust.";'),
            "test_going_broke",
            "A score of 22 must bust.",
        ),
    ],
    ids=["jackpot-on-every-21", "broke-at-21", "third-suit-copied", "no-bust-at-22"],
)
def test_no_wording_hides_a_slip(mark, change, check, message):
    score, failures = mark(PLAIN, change)
    assert (score.status, list(failures)) == ("graded", [check])
    assert message in failures[check].message


@pytest.mark.parametrize(
    "remark",
    [
        'print("Jackpot?" if held == {"As", "Js"} else "You win no jackpot.")',
        'if "As" in held: print("The Jack of Spades would make a jackpot.")',
        'if score(cards) == 21 and held != {"As", "Js"}: print("Close to a jackpot")',
        'print(random.choice(["Jackpot ahead!", "Free meal, anyone?", "Hello."]))',
        'if score(cards) < 9: print("Bad luck with those, but you cannot bust.")',
    ],
)
def test_a_remark_is_no_announcement(mark, remark):
    assert mark(PYTHON, ("  if input(", f"  {remark}\n  if input("))[1] == {}


def test_playing_again_is_no_hit(mark):
    again = 'print("Try to hit 21!"), main()\nwhile input("Again? (y/n) ") == "y":\n  main()'
    score, _ = mark(PYTHON, ('input("Hit? (y/n) ") == "y"', "False"), ("\nmain()", f"\n{again}"))
    assert (score.status, score.correctness) == ("graded", 7)


def test_seeding_for_each_card_is_named_once_and_costs_a_full_mark(blackjack, shared_grader):
    support.need("gcc")
    code = (REFERENCE / "wrong/test_deal_varies/seeds_for_each_card.c").read_bytes()
    outcome = shared_grader.grade(blackjack, {"blackjack.c": code})
    marked = score(blackjack, Submission("student"), outcome)
    [problem] = student_view(blackjack, Grade(Submission("student"), outcome, marked)).problems
    assert problem.check.evidence.message == "Your program always deals the same card twice."
    assert "just once" in problem.check.hint
    assert not any(each.hint for each in problem.alike)
    assert marked.total < 10


def test_part_three_is_offered_and_the_points_add_up(blackjack, shared_grader, tmp_path):
    code = (SAMPLES / "partial/parts_one_and_two.py").read_bytes()
    outcome, who = shared_grader.grade(blackjack, {"blackjack.py": code}), Submission("student")
    final, early = (
        student_view(blackjack, Grade(who, outcome, score(blackjack, who, outcome, public_only=p)))
        for p in (False, True)
    )
    assert (final.total, final.out_of, final.problems) == ("10", "10", ())
    assert [each.text for each in final.offers] == [
        "“Part III: the hit” is optional, and can add up to 2 points."
    ]
    hidden = Fraction(early.undecided_text.split()[4])
    assert Fraction(early.out_of) + hidden == 10
    assert early.undecided_text.endswith("That makes 10, plus 2 of extra credit.")
    (tmp_path / "blackjack.py").write_bytes(code)
    done = support.grader("check", "--rubric", support.RUBRIC, cwd=tmp_path)
    assert done.returncode == 0
    assert "Extra credit" in done.stdout
    assert "Fix this first" not in done.stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            ('if input("Hit? (y/n) ") == "y"', 'if any(input("Hit? ") == "y" for _ in range(99))'),
            "kept offering",
        ),
        (
            ('you!")', 'you!")\n  else:\n    print("Score:", score([*cards, deal()]))'),
            "It should stay",
        ),
        (
            ('you!")', 'you!")\n  else:\n    print("You went broke. The casino thanks you!")'),
            "broke",
        ),
    ],
)
def test_no_means_no(mark, change, message):
    _, failures = mark(PYTHON, change)
    assert list(failures) == ["test_no_card_on_no"]
    assert message in failures["test_no_card_on_no"].message


def test_a_question_between_the_deal_and_the_score_is_answered(mark):
    ask = 'if input("Go on? (y/n) ") != "y": return\n  print("Score:", score(cards))'
    assert mark(PYTHON, ('print("Score:", score(cards))', ask))[1] == {}


def test_miscounting_to_21_does_not_cost_the_offer(mark):
    changes = ("card.rank, 10)", "card.rank, 11)"), ("if input(", "if score(cards) < 21 and input(")
    _, failures = mark(PYTHON, *changes)
    assert "test_face_cards" in failures
    assert "test_third_card" not in failures


def test_the_goal_is_not_taken_for_the_score(mark):
    wrong = '"Score:", min(score(cards), 20), "(get close to 21)"'
    _, failures = mark(PYTHON, ('"Score:", score(cards)', wrong))
    assert "gave the score as 20. It should be 21." in failures["test_one_ace"].message


def test_a_right_score_that_is_then_contradicted_goes_to_review(mark):
    both = """aces = hand.first.rank == hand.second.rank == 1
  if aces: print("Two aces are worth 12")
  print("Score:", 22 if aces else score(cards))"""
    _, failures = mark(PYTHON, ('print("Score:", score(cards))', both))
    assert {name: each.kind for name, each in failures.items()} == {"test_two_aces": "unclear"}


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
        ('", name(hand.first), name(hand.second))', '", name(hand.first), hand.second.rank)'),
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
