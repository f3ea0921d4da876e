# TODO: replace this line with a comment that says what the file is for.


class ThirtyOne:
  def findWinner(self, hands: list[str]) -> int:
    # TODO: replace this line with a comment that says what the method does.
    # TODO: return the index of the best hand.
    return -1
