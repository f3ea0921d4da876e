"""Which number is the score, told by how it follows the cards."""

from collections import defaultdict

_ENOUGH = 8  # deals with a line of one shape, to tell what its numbers are


def lines_of(deal, half):
  """Its lines before the hit, for half 0, or after it."""
  return deal.game.rest if half else deal.game.deal


class Scores:
  """Where a program puts the score, before the hit or after it."""

  def __init__(self, deals, half):
    """A slot is the place of one number in the lines of one shape."""
    self._half, slots = half, defaultdict(list)
    for deal in deals:
      for line in lines_of(deal, half):
        for at, number in enumerate(line.numbers):
          slots[line.shape, at].append((number, deal.scores[half]))
    self._fit, self._fixed = {}, set()
    for slot, pairs in slots.items():
      numbers, rights = map(set, zip(*pairs, strict=True))
      self._fit[slot] = sum(a == b for a, b in pairs) / len(pairs)
      if len(numbers) == 1 and len(rights) > 2:
        self._fixed.add(slot)  # as the 21 of "Total: 15 (get close to 21)"
      if len(pairs) < _ENOUGH:
        self._fit[slot] = 0

  def given(self, deal, labelled=True):
    """The numbers that might be its score, the likeliest first."""
    found = [(self._fit.get((line.shape, at), 0), number)
             for line in lines_of(deal, self._half)[::-1]
             for at, number in enumerate(line.scores if labelled
                                         else line.numbers)
             if (line.shape, at) not in self._fixed]
    return [number for _, number in sorted(found, key=lambda each: -each[0])]

  def last_word(self, deal):
    """The score as it is left: a later line may put an earlier one right."""
    right = deal.scores[self._half]
    for line in lines_of(deal, self._half)[::-1]:
      if right in line.numbers:
        break
      for at, number in enumerate(line.scores):
        if self._fit.get((line.shape, at), 0) > 0.75:
          return number
    return right
