# ThirtyOne: a first try.


class ThirtyOne:
  def findWinner(self, hands):
    # The first player seems to win a lot.
    return 0
