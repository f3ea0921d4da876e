"""The games that the hidden tests play.

Each list tries one idea and avoids the others, so that one slip costs only
the checks that it touches. Each has winners in several seats, so that no
constant answer passes. The right answers come from the reference.
"""

import random
from itertools import groupby, pairwise, product

from thirty_one import hand_value

LOW = ["2", "3", "4", "5", "6", "7", "8", "9"]
FACES = ["J", "Q", "K"]
CARDS = [*LOW, "10", *FACES, "A"]
draw = random.Random(random.random())  # which the rubric's seed decides


def hands_of(cards):
  """Return every hand of these cards, but for three of a kind."""
  return [
    " ".join(hand) for hand in product(cards, repeat=3) if len(set(hand)) > 1
  ]


def by_value(hands):
  """Return the hands in groups of one value, from the lowest up."""
  ordered = sorted(hands, key=hand_value)
  return {value: list(group) for value, group in groupby(ordered, hand_value)}


def duels(hands, rivals, count):
  """Set hands against the rivals that are just below and just above them."""
  ladder = by_value(rivals)
  games = []
  for hand in draw.sample(hands, min(count, len(hands))):
    below = [value for value in ladder if value < hand_value(hand)]
    above = [value for value in ladder if value > hand_value(hand)]
    for value in below[-1:] + above[:1]:
      rival = draw.choice(ladder[value])
      games += [[hand, rival], [rival, hand]]
  return games


def table(size, seat):
  """Return a game of low cards that one player wins outright."""
  hands = draw.choices(MODEST, k=size)
  hands[seat] = draw.choice(LADDER[25])
  return hands


def ties():
  """Return games in which two or more hands share the top value."""
  games = []
  for value in range(12, 26):
    for size in (2, 3, 6):
      hands = draw.choices(LADDER[value - 1], k=size)
      for seat in draw.sample(range(size), 2):
        hands[seat] = draw.choice(LADDER[value])
      games.append(hands)
  return games


def every_hand():
  """Return games that pin the value of all 2,197 hands.

  The hands of one value meet in a ring, each before the next. The first seat
  wins them all only if no hand is worth less than its neighbour, and so only
  if all are equal. Then each value meets the next one up.
  """
  groups = list(by_value(ALL).values())
  games = []
  for group in groups:
    games += [[a, b] for a, b in pairwise([*group, group[0]])]
  for lower, higher in pairwise(groups):
    games.append([lower[0], higher[0]])
  return games


ALL = [" ".join(hand) for hand in product(CARDS, repeat=3)]
PLAIN = hands_of(LOW)
LADDER = by_value(PLAIN)
MODEST = [hand for hand in PLAIN if hand_value(hand) < 25]
WITH_TENS = [hand for hand in hands_of([*LOW, "10"]) if "10" in hand]
WITH_FACES = sorted(set(hands_of(LOW + FACES)) - set(PLAIN))
WITH_ACES = hands_of([*LOW, "A"])
TRIPLES = [f"{card} {card} {card}" for card in LOW]

NUMBERS = duels(PLAIN, PLAIN, 8)
TENS = duels(WITH_TENS, PLAIN, 8)
FACE_CARDS = duels(WITH_FACES, PLAIN, 12)
ONE_ACE = duels([h for h in WITH_ACES if h.count("A") == 1], PLAIN, 8)
THREE_OF_A_KIND = duels(TRIPLES, PLAIN, 8)
TIES = ties()
SEATS = [table(size, seat) for size in (3, 4, 5) for seat in range(size)]
TWO_ACES = duels([h for h in WITH_ACES if h.count("A") == 2], PLAIN, 8)
TWO_ACES += duels(["A A K", "A J A", "Q A A", "A 9 A"], PLAIN + WITH_FACES, 4)
TOP_HANDS = [
  game
  for best, second in [
    ("A K Q", "9 9 9"), ("J A K", "A A A"), ("A A A", "K Q J"),
    ("K K K", "Q K K"), ("10 10 10", "10 J Q"), ("2 2 2", "J J 10"),
    ("A 10 10", "J J J"), ("Q Q Q", "A 9 K"),
  ]
  for game in ([best, second], [second, best])
]
FULL_TABLES = [table(50, seat) for seat in (49, 0, 48, 31, 32, 10)]
FULL_TABLES += [table(49, 48), table(2, 1)]
EVERY_HAND = every_hand()
RANDOM = [draw.choices(ALL, k=size) for size in [2, 3, 4, 6, 9, 14, 30] * 4]
