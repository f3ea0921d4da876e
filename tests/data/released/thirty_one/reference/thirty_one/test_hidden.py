"""Hidden tests of ThirtyOne: each check is one idea, tried on many games."""

import pytest

import games
from grader import compare

check = pytest.mark.check


def play(student, reference, cases, alone=True):
  """Compare winners; a failing game is cut down to as few as two hands.

  With `alone`, a game need only be right as the first of a run, so a variable
  that keeps its value between calls costs just the last two checks.
  """
  compare(student, reference, "ThirtyOne.findWinner", cases, alone=alone,
          valid=lambda hands: len(hands) >= 2)


@check(criterion="works", hint="Add up the three cards of each hand, and "
       "return the position of the best hand, counting from 0.")
def test_number_cards(student, reference):
  """Cards from 2 to 9 count as written."""
  play(student, reference, games.NUMBERS)


@check(criterion="works", hint="The card 10 is two characters long. Split "
       "the hand at its spaces instead of reading single characters.")
def test_tens(student, reference):
  """The card 10 counts 10."""
  play(student, reference, games.TENS)


@check(criterion="works", hint="J, Q and K are each worth 10.")
def test_face_cards(student, reference):
  """Jacks, queens and kings count 10."""
  play(student, reference, games.FACE_CARDS)


@check(criterion="works", hint="An ace is worth 11 whenever the hand then "
       "stays at 31 or below.")
def test_one_ace(student, reference):
  """An ace counts 11 where it can."""
  play(student, reference, games.ONE_ACE)


@check(criterion="works", hint="Three identical cards are worth 30.5, "
       "whatever they add up to. An integer variable can't hold that.")
def test_three_of_a_kind(student, reference):
  """Three of a kind beats a higher total."""
  play(student, reference, games.THREE_OF_A_KIND)


@check(criterion="works", hint="A later hand wins only if it is worth "
       "strictly more than the best so far.")
def test_ties(student, reference):
  """A tie goes to the lower index."""
  play(student, reference, games.TIES)


@check(criterion="works", hint="Compare each hand with the best so far, "
       "from the first hand to the last.")
def test_seats(student, reference):
  """The winner may sit anywhere at the table."""
  play(student, reference, games.SEATS)


@check(criterion="bugs", hint="Decide for each ace by itself: in A A K one "
       "ace counts 11 and the other 1.")
def test_two_aces(student, reference):
  """Two aces give the best total that is not above 31."""
  play(student, reference, games.TWO_ACES)


@check(criterion="bugs", hint="31 beats three of a kind, which beats 30. "
       "A A A is three of a kind, and Q K K is not.")
def test_top_hands(student, reference):
  """31, three of a kind and 30 are told apart."""
  play(student, reference, games.TOP_HANDS)


@check(criterion="bugs", hint="There may be up to 50 hands, and the last "
       "one can win.")
def test_full_table(student, reference):
  """Games of up to 50 players."""
  play(student, reference, games.FULL_TABLES)


@check(criterion="bugs", hint="Work out both hands on paper. The order of "
       "the cards makes no difference, and equal hands are a tie.")
def test_every_hand(student, reference):
  """Every possible hand has the right value."""
  play(student, reference, games.EVERY_HAND, alone=False)


@check(criterion="bugs", hint="Mend the other checks first: these games mix "
       "all of the rules.")
def test_random_games(student, reference):
  """Random games."""
  play(student, reference, games.RANDOM, alone=False)
