"""ThirtyOne in Python."""

_HEAD = [
    """
?file
$LIMIT = $limit
$TRIPLE = $triple
""",
    """
?file
import math

$TRIPLE = $triple
?limit
$LIMIT = $limit
""",
    """
?file
from collections import Counter

$LIMIT, $TRIPLE = $limit, $triple
""",
]
_CARD = [
    """
def $card_value($card):
  ?card
  if $card == "A":
    return 1
  elif $card == "J" or $card == "$queen" or $card == "K":
    return $face
  else:
    return int($card$digits)
""",
    """
$TABLE = {"A": 1, "J": $face, "$queen": $face, "K": $face}

def $card_value($card):
  ?card
  if $card in $TABLE:
    return $TABLE[$card]
  return int($card$digits)
""",
    """
def $card_value($card: str) -> int:
  ?card
  $value = 1
  if $card in ["J", "$queen", "K"]:
    $value = $face
  elif $card != "A":
    $value = int($card$digits)
  return $value
""",
]
_HAND = [
    """
def $hand_value($hand):
  ?hand
  $cards = $hand.split(" ")
  if $cards[0] == $cards[1] and $cards[1] == $cards[$third]:
    return $TRIPLE
  $total = 0
  $aces = 0
  for $card in $cards:
    $total += $card_value($card)
    if $card == "A":
      $aces += 1
  ?ace
  while $aces > 0 and $total + 10 $fits $LIMIT:
    $total += 10
    $aces -= 1
  return $total
""",
    """
def $hand_value($hand):
  ?hand
  $cards = $hand.split()
  ?triple
  if len(set($cards[:$third + 1])) == 1:
    return $TRIPLE
  $total = sum($card_value($card) for $card in $cards)
  for _ in range($cards.count("A")):
    if $total + 10 $fits $LIMIT:
      $total = $total + 10
  return $total
""",
    """
def $hand_value($hand: str) -> float:
  ?hand
  $cards = $hand.strip().split()
  $values = [0]
  for $card in $cards:
    $values = [$value + $card_value($card) for $value in $values]
    ?ace
    if $card == "A":
      $values += [$value + 10 for $value in $values]
  $total = min($values)
  for $value in sorted($values):
    if $value $fits $LIMIT:
      $total = $value
  if $cards[0] == $cards[1] == $cards[$third]:
    $total = $TRIPLE
  return $total
""",
]
_WINNER = [
    """
class ThirtyOne:
  def $method(self, $hands):
    ?winner
    $best = 0
    $top = -1
    for $seat in range(len($hands)$short):
      $value = $hand_value($hands[$seat])
      if $value $beats $top:
        $top = $value
        $best = $seat
    return $best$offset$unclosed
""",
    """
class ThirtyOne:
  ?winner
  def $method(self, $hands: list[str]) -> int:
    $values = [$hand_value($hand) for $hand in $hands]
    $best = 0
    for $seat, $value in enumerate($values[:len($values)$short]):
      ?tie
      if $value $beats $values[$best]:
        $best = $seat
    return $best$offset$unclosed
""",
    """
class ThirtyOne(object):
  def $method(self, $hands):
    ?winner
    $best, $seat = 0, 1
    while $seat < len($hands)$short:
      $top = $hand_value($hands[$best])
      if $hand_value($hands[$seat]) $beats $top:
        $best = $seat
      $seat += 1
    return $best$offset$unclosed
""",
]
_TAIL = [
    "",
    "",
    """
if __name__ == "__main__":
  ?demo
  print(ThirtyOne().$method([$demo]))
""",
]
STEPS = [_HEAD, _CARD, _HAND, _WINNER, _TAIL]
