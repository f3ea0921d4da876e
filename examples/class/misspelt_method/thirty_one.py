# ThirtyOne: finds who holds the best hand.


def card_points(card):
  # An ace counts 1 here; score() raises it to 11 where that fits.
  if card == "A":
    return 1
  if card in ("J", "Q", "K"):
    return 10
  return int(card)


def score(hand):
  # What one hand is worth.
  cards = hand.split(" ")
  if cards[0] == cards[1] and cards[1] == cards[2]:
    return 30.5
  total = 0
  for card in cards:
    total = total + card_points(card)
  aces = cards.count("A")
  while aces > 0 and total + 10 <= 31:
    total = total + 10
    aces = aces - 1
  return total


class ThirtyOne:
  def find_winner(self, hands):
    # Keep the first of the best hands.
    best = 0
    best_score = 0
    for i in range(len(hands)):
      value = score(hands[i])
      if value > best_score:
        best = i
        best_score = value
    return best
