"""Can the grader read your program? Run these with `grader check`.

They look at a few deals only. The hidden tests check the scores and the
rewards on chosen hands.
"""

import pytest
from reading import Reader, answer

from grader import needs_review

check = pytest.mark.check
RUNS = 4


def play(student, seed):
  """Run the program once, taking a hit if it offers one."""
  talk = student.start_dialogue(seed=seed)
  while not talk.ended and (line := answer(talk.transcript)) is not None:
    talk.answer(line)
  return talk.transcript


def deal(student, seed):
  """Run the program until it offers a hit, or to its end."""
  talk = student.start_dialogue(seed=seed)
  while not talk.ended and answer(talk.transcript, hit=None) is not None:
    talk.answer(answer(talk.transcript))
  return talk.transcript


def games(student, run):
  """Read a few runs. A report shows the last of them."""
  transcripts = [run(student, seed) for seed in range(RUNS)]
  if not any(turn.text.strip() for turn in transcripts[-1][::2]):
    pytest.fail("Your program printed nothing.")
  reader = Reader(transcripts)
  return [reader.read(turns) for turns in transcripts]


@check(part="deal", criterion="works", hint="Print each card's rank and "
       "suit together, such as AH, 10 h or Ace of Hearts.")
def test_shows_two_cards(student):
  """The program shows two cards."""
  if not any(game.hand for game in games(student, deal)):
    needs_review("The grader could not find exactly two cards in what your "
                 "program printed.")


@check(part="score", criterion="works", after="test_shows_two_cards",
       hint="Print the score of the whole hand on a line such as `Score: 15`.")
def test_shows_a_score(student):
  """The program shows a score."""
  shown = [game for game in games(student, deal)
           if set(game.deal.scores) & totals(game.hand)]
  assert len(shown) > RUNS / 2, (
    "Your program printed no score that fits its two cards.")


def totals(hand):
  """Totals that are right or nearly so. The hidden tests are stricter."""
  ranks = [card.rank for card in hand]
  low = sum(min(rank, 10) for rank in ranks)
  return {sum(ranks), *(low + 10 * high for high in range(ranks.count(1) + 1))}


@check(part="hit", criterion="works", after="test_shows_two_cards",
       hint="Ask a question with the word `hit` in it, read the answer, and "
       "print one more card if it is y.")
def test_shows_a_third_card(student):
  """The program offers a hit, and shows a third card."""
  offers = [game for game in games(student, play) if game.offered]
  assert offers, "Your program did not offer a hit."
  assert any(game.drawn for game in offers), (
    "After the answer y, your program showed no third card.")
