"""Hidden tests of Blackjack.

The program is played once for all checks: at random, and then with its chance
steered to the hands in rules.py. Each check goes through every deal that it
is about.
"""

import pytest

import rules
from checks.playing import REWARDS, is_offer
from checks.reading import cards_of
from dealing import FIRST_LOOK, PROOF, some_of, tied
from judging import (announces, hits_of, insist_on, judge_scores, looks_hit,
                     never_third, no_flaw, ranks, real, rewards, scores_of,
                     survives, talk_of, talk_of_busts)
from rules import ACE, JACK, KING, LIMIT, score
from table import Table

check = pytest.mark.check
DEALS = "test_deals_two_cards"
VARIES = "test_deal_varies"
DRAWS = "test_hand_is_drawn"
HITS = "test_third_card"
REFUSALS = 4  # a program may ask "Are you sure?", but not this often


@pytest.fixture(scope="module")
def table(student):
  """What the program did in all of its plays."""
  return Table(student)


# Part I: the deal.


@check(part="deal", criterion="works", weight=2, hint="Print each card's "
       "rank and suit together, such as AH, 10 h or Ace of Hearts.")
def test_deals_two_cards(table):
  """The program deals two cards and prints them."""
  if not table.deals:
    play = table.everything[0].play
    # If it asked something first, the grader's answer may be to blame.
    if len(play.transcript) == 1:
      play = table.explorer.replay(play)
      assert play.text.strip(), "Your program printed nothing."
    table.explorer.needs_review(
      play, "Most runs could not be read, so the scores, rewards and hits "
      "have not been checked.")


@check(part="deal", criterion="works", after=DEALS, hint="Draw each rank and "
       "suit at random, with rand() or Python's random.")
def test_hand_is_drawn(table):
  """The hand comes from random numbers."""
  # One that only forgets to seed passes. A hand that is typed in does not.
  if "varies" in table.dealing.flaws and not table.explorer.has_engine:
    redrawn = map(table.read, table.explorer.redraw(FIRST_LOOK))
    if len({deal.hand for deal in [*table.deals, *redrawn]}) == 1:
      table.explorer.fail(
        table.deals[0].play, "Your program shows {} {} whatever random "
        "numbers it is given.".format(*table.deals[0].hand))


@check(part="deal", criterion="works", weight=2, after=DEALS,
       hint="Draw each card anew, and seed the generator just once, from the "
       "clock: srand(time(0)) at the start of main. Seeding again within the "
       "same second repeats its numbers. Python needs no random.seed.")
def test_deal_varies(table):
  """Each run deals two new cards."""
  no_flaw(table, "varies")


@check(part="deal", criterion="bugs", after=DEALS, hint="Ranks run from 1 to "
       "13. rand() % 13 gives 0 to 12, so it needs + 1.")
def test_cards_are_real(table):
  """Every card has a rank and a suit that exist."""
  for deal in table.deals:
    for card in deal.hand:
      if card.rank not in rules.RANKS:
        table.explorer.fail(
          deal.play, f"{deal}, but there is no card of rank {card.rank}.")
  for deal in table.unread:
    table.explorer.needs_review(
      deal.play, "In this run, unlike most, the grader "
      f"{deal.game.cards_found()}.")


@check(part="deal", criterion="bugs", after=VARIES, hint="There are 13 ranks "
       "and 4 suits. Check both ends of each range of random numbers.")
def test_every_card_comes(table):
  """Any of the 52 cards can be dealt."""
  no_flaw(table, "every card")


@check(part="deal", criterion="bugs", after=VARIES, hint="Draw a new rank "
       "and a new suit for each card.")
def test_cards_are_independent(table):
  """The second card does not copy the first."""
  no_flaw(table, "independent")


@check(part="deal", criterion="bugs", after=DEALS, hint="An array of 13 names "
       "has the positions 0 to 12, while ranks run from 1 to 13.")
def test_runs_cleanly(table):
  """No deal makes the program crash, hang or misuse memory."""
  survives(table, [deal for deal in table.everything
                   if not (deal.play.crashed and deal.game.offered)]
           or table.everything, table.player.stand)


# Part II: the score and the rewards.


@check(part="score", criterion="works", after=DRAWS, hint="Add the two cards "
       "and print the sum on a line such as `Score: 15`.")
def test_number_cards(table):
  """Cards from 2 to 10 count as written."""
  scores_of(table, lambda held: ACE not in held and max(held) < JACK,
            rules.ranks(2, 3), "two number cards")


@check(part="score", criterion="works", after=DRAWS, hint="Ranks 11, 12 and "
       "13 are each worth 10.")
def test_face_cards(table):
  """Jacks, queens and kings count 10."""
  scores_of(table, lambda held: ACE not in held and max(held) >= JACK,
            rules.ranks(JACK, 2), "a face card")


@check(part="score", criterion="works", after=DRAWS, hint="An ace has rank "
       "1, but it is worth 11.")
def test_one_ace(table):
  """An ace counts 11."""
  scores_of(table, lambda held: held.count(ACE) == 1, rules.ranks(ACE, 2),
            "an ace and another card")


@check(part="score", criterion="bugs", after=DRAWS, hint="Two aces would "
       "make 22, so one of them counts 1.")
def test_two_aces(table):
  """Two aces score 12."""
  scores_of(table, lambda held: held.count(ACE) == 2, rules.ranks(ACE, ACE),
            "two aces")


@check(part="score", criterion="works", after=DRAWS, hint="Compare the rank "
       "and the suit of both cards with the table in the handout.")
@pytest.mark.parametrize("word", REWARDS)
def test_reward(table, word):
  """The hand for “{word}” earns it."""
  rewards(table, word, rules.REWARD_HANDS[word])


@check(part="score", criterion="bugs", after=DRAWS, hint="The ace may be the "
       "first card or the second.")
def test_rewards_in_either_order(table):
  """A reward is also given when the ace comes second."""
  for word, hand in rules.REWARD_HANDS.items():
    rewards(table, word, hand[::-1])


@check(part="score", criterion="bugs", after=DRAWS, hint="A reward needs both "
       "ranks and both suits to match. Join the four tests with `and` (&&).")
def test_no_false_rewards(table):
  """No other hand earns a reward."""
  for word in REWARDS:
    for deal, text in talk_of(table, word).false():
      table.explorer.fail(
        deal.play, f"{deal}, your program announced “{word}”, which this hand "
        f"does not earn. It printed: {text[:200]}")
  prizes = [deal for deal in table.deals if rules.reward(deal.hand)]
  insist_on(table, prizes, rules.NEEDED[0], "a hand with a reward")
  if not any(announces(table, deal, rules.reward(deal.hand))
             for deal in prizes):
    table.explorer.fail(prizes[0].play, "Your program announces no reward "
                        "for its own hand, so this check can't pass yet.")
  for word in REWARDS:
    for deal, text in talk_of(table, word).doubtful():
      table.explorer.needs_review(
        deal.play, f"{deal}, the grader can't tell whether your program "
        f"announced “{word}”. It printed: {text[:200]}")


# Part III: the hit.


@check(part="hit", criterion="works", after=DRAWS, hint="Ask a question with "
       "the word `hit` in it, read the answer, and print one more card if it "
       "is y.")
def test_third_card(table):
  """The program offers a hit, and on y deals a third card."""
  # There need be no offer at 21, which every hand with a reward scores.
  deals = [deal for deal in real(table.deals) if score(deal.hand) < LIMIT
           and not (deal.play.crashed and table.hits)]
  # Nor where the program miscounts to 21, a slip that Part II names.
  deals = [deal for deal in deals if deal.game.offered
           or score(deal.hand) in (given := table.scores[0].given(deal))
           or max(given[:1], default=0) < LIMIT]
  insist_on(table, deals + table.hits, rules.ranks(2, 3), "a hand below 21")
  for deal in deals:
    if not deal.game.offered:
      table.explorer.fail(deal.play, f"{deal}, your program offered no hit.")
    if set(cards_of(deal.game.rest)) == {deal.hand[0]} == {deal.hand[1]} and (
        table.hits):
      continue  # one card three times may look like the hand shown again
    if len(deal.game.drawn) > 1 or (not deal.game.drawn and looks_hit(deal)):
      table.explorer.needs_review(
        deal.play, f"{deal} and after the answer y, the grader could not "
        "tell which card was the third.")
    if not deal.game.drawn:
      table.explorer.fail(deal.play, f"{deal}, your program showed no third "
                          "card after the answer y.")


@check(part="hit", criterion="works", after=HITS, hint="Compare the answer "
       "with ==. Deal only if it is y, and let the game end if it is n.")
def test_no_card_on_no(table):
  """On n, no card is dealt."""
  hits = sorted(table.hits[:FIRST_LOOK], key=lambda deal: score(deal.hand))
  for deal in dict.fromkeys([table.hits[0], hits[0], hits[-1]]):
    stood = table.replay(deal, table.player.stand)
    assert not stood.game.drawn, (
      f"{stood}, your program dealt {stood.game.drawn[0]} after the answer n.")
    turns = stood.play.transcript[2 * len(table.player.opening):]
    if len(turns) > 2 * REFUSALS and all(
        is_offer(turn.text) for turn in turns[-2 * REFUSALS - 1::2]):
      pytest.fail(f"{stood}, your program kept offering a hit after the "
                  "answer n.")
    if talk_of_busts(table).is_made_in(stood):
      pytest.fail(f"{stood}, your program said that the player went broke "
                  "after the answer n.")
    right, last = score(deal.hand), table.scores[1].last_word(stood)
    if stood.hand and last != right and right in table.scores[0].given(deal):
      pytest.fail(f"{stood}, your program gave the score as {last} after the "
                  f"answer n. It should stay {right}.")


@check(part="hit", criterion="works", after=HITS, hint="After the third "
       "card, print the score of all three, even if it is above 21.")
def test_new_score(table):
  """The new score counts all three cards."""
  hits = hits_of(table, lambda cards: ACE not in ranks(cards),
                 rules.ranks(KING, 5, 6), "three cards and no ace")
  judge_scores(table, hits, 1)


@check(part="hit", criterion="works", after=HITS, hint="Print `bust` or "
       "`broke` when the new score is above 21.")
def test_going_broke(table):
  """A player above 21 is teased for going broke."""
  talk = talk_of_busts(table)
  for deal in hits_of(table, lambda cards: score(cards) > LIMIT,
                      rules.ranks(KING, 5, 7), "three cards above 21"):
    if not talk.made_to(deal):
      total = score(deal.cards)
      table.explorer.fail(
        deal.play, f"{deal.after_hit()}, which makes {total}, your program "
        + ("said only what it also says at 21 or below."
           if talk.is_mentioned(deal) else "said neither “bust” nor “broke”.")
        + f" A score of {total} must bust.")


@check(part="hit", criterion="bugs", after=HITS, hint="Count every ace as 1. "
       "Then add 10 if there is an ace and the score stays at 21 or below.")
def test_aces_after_hit(table):
  """After a hit, each ace counts 1 or 11, whichever is best."""
  hits = hits_of(table, lambda cards: ACE in ranks(cards),
                 rules.ranks(ACE, 5, KING), "an ace and a hit")
  judge_scores(table, hits, 1)


@check(part="hit", criterion="bugs", after=HITS, hint="21 itself is safe: "
       "compare with > rather than >=.")
def test_not_broke_at_21(table):
  """A player at 21 or below is not broke."""
  hits_of(table, lambda cards: score(cards) <= LIMIT, rules.ranks(KING, 5, 6),
          "three cards within 21")
  for deal, text in talk_of_busts(table).false():
    table.explorer.fail(
      deal.play, f"{deal.after_hit()}, which makes {score(deal.cards)}, your "
      f"program said that the player went broke. It printed: {text[:200]}")


@check(part="hit", criterion="bugs", after=HITS, hint="Deal the third card "
       "in the same way as the first two, without seeding again.")
def test_third_card_is_random(table):
  """The third card can be any card."""
  for deal in table.hits:
    if deal.cards[2].rank not in rules.RANKS:
      table.explorer.fail(deal.play, f"{deal.after_hit()}, but there is no "
                          f"card of rank {deal.cards[2].rank}.")
  if table.dealing.flaws:
    return  # Part I has named it
  copies = all(deal.cards[2] in deal.hand for deal in table.hits)
  fair = [deal.cards for deal in table.sample(FIRST_LOOK) if deal.cards[2:]]
  if copies or never_third(table.hits) or tied(fair, 2):
    hits = [deal for deal in table.sample(PROOF) if len(deal.cards) == 3]
    if len(hits) < PROOF / 2:
      table.explorer.needs_review(
        table.hits[0].play, "The grader saw too few third cards to tell.")
    if all(deal.cards[2] in deal.hand for deal in hits):
      table.explorer.fail(hits[0].play, "The third card is always a copy of "
                          "one in the hand.")
    if missing := never_third(hits + table.hits):
      table.explorer.fail(hits[0].play, f"In {len(hits)} hits your program "
                          f"never drew {some_of(missing)}.")
    if tie := tied([deal.cards for deal in hits], 2):
      table.explorer.fail(hits[0].play, tie)


@check(part="hit", criterion="bugs", after=HITS, hint="An array for the hand "
       "needs room for three cards.")
def test_hit_runs_cleanly(table):
  """No hit makes the program crash, hang or misuse memory."""
  survives(table, [deal for deal in table.deals if deal.game.offered])
