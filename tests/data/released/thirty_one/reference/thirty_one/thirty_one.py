"""ThirtyOne: find the player with the best three-card hand."""

LIMIT = 31
TRIPLE = 30.5
ACE_BONUS = 10
POINTS = {"A": 1, "J": 10, "Q": 10, "K": 10}


def hand_value(hand):
  """Return what one hand, such as "A 10 K", is worth."""
  cards = hand.split()
  if cards[0] == cards[1] == cards[2]:
    return TRIPLE
  total = 0
  for card in cards:
    total += POINTS[card] if card in POINTS else int(card)
  # Each ace has counted 1 so far. Make it 11 where there is room.
  for _ in range(cards.count("A")):
    if total + ACE_BONUS <= LIMIT:
      total += ACE_BONUS
  return total


class ThirtyOne:
  def findWinner(self, hands: list[str]) -> int:
    """Return the index of the best hand; a tie goes to the first."""
    values = [hand_value(hand) for hand in hands]
    return values.index(max(values))
