# The slip: the second card takes the suit of the first.
"""Blackjack with a reward plan: deal two cards, and offer a third."""

import random

NAMES = {1: "A", 11: "J", 12: "Q", 13: "K"}
LIMIT = 21


class Card:
  def __init__(self, rank, suit):
    """Keep a rank from 1 to 13, and a suit's first letter."""
    self.rank = rank
    self.suit = suit


class Blackjack:
  def __init__(self, first, second):
    """Keep the two cards of a hand."""
    self.first = first
    self.second = second


def deal():
  """Return a random card."""
  return Card(random.randint(1, 13), random.choice("schd"))


def name(card):
  """Return a card as it is printed, such as Ah or 10s."""
  return f"{NAMES.get(card.rank, card.rank)}{card.suit}"


def score(cards):
  """Return the best score: one ace counts 11 if there is room."""
  total = sum(min(card.rank, 10) for card in cards)
  if any(card.rank == 1 for card in cards) and total + 10 <= LIMIT:
    return total + 10
  return total


def main():
  """Play one hand."""
  hand = Blackjack(deal(), deal())
  hand.second.suit = hand.first.suit
  cards = [hand.first, hand.second]
  print("Your cards:", name(hand.first), name(hand.second))
  print("Score:", score(cards))
  held = {name(hand.first), name(hand.second)}
  if held == {"Ah", "Kd"}:
    print("You win a free meal at the cafeteria!")
  if held == {"Ac", "Qd"}:
    print("Bad luck: you must leave the table.")
  if held == {"As", "Js"}:
    print("Jackpot! You win three times the usual.")
  if input("Hit? (y/n) ") == "y":
    third = deal()
    total = score([*cards, third])
    print("You drew", name(third))
    print("Score:", total)
    if total > LIMIT:
      print("You went broke. The casino thanks you!")


main()
