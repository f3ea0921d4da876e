"""Can the grader read your program? Run these with `grader check`.

They look at a few deals only. The hidden tests check the scores and the
rewards on chosen hands.
"""

import time

import pytest

from checks.playing import find_player
from checks.reading import Reader
from grader import needs_review

check = pytest.mark.check
RUNS = 8  # at most


def play(student, seed, hit):
  """Run the program once. With no answer to `hit`, stop at the offer."""
  answer = find_player(student).answer
  talk = student.start_dialogue(seed=seed)
  while not talk.ended and (line := answer(talk.transcript, hit)) is not None:
    talk.answer(line)
  return talk.transcript


def read(student, transcripts):
  """The game in each."""
  reader = Reader(find_player(student), transcripts)
  return [reader.read(each) for each in transcripts]


def runs(student, hit=None):
  """After each of a few runs, give the games so far."""
  transcripts = []
  for seed in range(RUNS):
    transcripts.append(play(student, seed, hit))
    if not any(turn.text.strip() for turn in transcripts[-1][::2]):
      pytest.fail("Your program printed nothing.")
    yield read(student, transcripts)


def insist_on_hands(games):
  """Nothing can be said of a program whose cards mostly can't be read."""
  unread = [game for game in games if not game.hand]
  if len(unread) > len(games) / 2:
    needs_review(f"The grader {unread[-1].cards_found()}.")


def insist_on_chance(student, games):
  """A hand that is typed into the program is no sign of a later part."""
  def differ(transcripts):
    return len({game.hand for game in read(student, transcripts)}) > 1

  if len({game.hand for game in games} - {()}) > 1:
    return
  first = [play(student, seed, None) for seed in range(2)]
  if differ(first):
    return
  insist_on_hands(read(student, [*first, play(student, 2, None)]))
  time.sleep(1)  # where the grader can't set the clock, let it move on
  if differ([*first, play(student, RUNS, None)]):
    return
  explorer = student.explore_chance(find_player(student).answer)
  redrawn = [each.transcript for each in explorer.redraw(RUNS)]
  if not (explorer.has_engine or differ(redrawn)):
    pytest.fail("Your program shows the same hand on every run. Deal random "
                "cards first.")


@check(part="deal", criterion="works", hint="Print each card's rank and "
       "suit together, such as AH, 10 h or Ace of Hearts.")
def test_shows_two_cards(student):
  """The program shows two cards."""
  for games in runs(student):
    if any(game.hand for game in games):
      return
  insist_on_hands(games)


def has_score(game):
  """Whether a score is right or nearly so. The hidden tests are stricter."""
  ranks = [card.rank for card in game.hand]
  nearly = {sum(ranks), sum(min(rank, 10) for rank in ranks),
            sum(11 if rank == 1 else min(rank, 10) for rank in ranks)}
  if 1 in ranks:
    nearly.discard(11)  # which may be just the value of the ace
  if ranks == [1, 1]:
    nearly.add(12)
  return bool(ranks) and any(nearly & {*line.scores} for line in game.deal)


@check(part="score", criterion="works", after="test_shows_two_cards",
       hint="Print the score of the whole hand on a line such as `Score: 15`.")
def test_shows_a_score(student):
  """The program shows a score."""
  for games in runs(student):
    if sum(map(has_score, games)) >= 2:
      insist_on_chance(student, games)
      return
  insist_on_hands(games)
  pytest.fail("Your program printed no score that fits its two cards.")


@check(part="hit", criterion="works", after="test_shows_two_cards",
       hint="Ask a question with the word `hit` in it, read the answer, and "
       "print one more card if it is y.")
def test_shows_a_third_card(student):
  """The program offers a hit, and shows a third card."""
  for games in runs(student, hit="y"):
    if any(game.hand and game.drawn for game in games):
      insist_on_chance(student, games)
      return
  insist_on_hands(games)
  if any(game.offered for game in games):
    pytest.fail("After the answer y, your program showed no third card.")
  pytest.fail("Your program did not offer a hit.")
