"""Deal cards, in every shape of statement that the guide allows."""

import functools

SUITS = {
  "s": "spades",  # it's "quoted" here
  "h": "hearts",
}
ART = """
      # no comment, and
 no block:
"""
NAMES = sorted(SUITS.values(),
               key=len)


@functools.lru_cache(maxsize=None)
def worth(rank,
          soft=False):
  """Return what one card is worth."""
  if (rank == 1 and soft and
      soft):
    return 11
  elif rank > 10:
    return 10
  else:
    for attempt in range(3):
      while attempt:
        attempt -= 1
        print("this line is just eighty columns long, at two spaces a level...")
        # So is this comment, which wider indentation would push past the limit.
  return min(rank,
             10)


class Hand:
  # Start with no cards.
  def __init__(self):
    self.cards = []

  async def show(self):
    # 手札を表示する
    try:
      with open("hand.txt") as file:
        print(f"{self.cards[0]+1:>3}", file=file)
    except OSError:
      pass
    finally:
      match self.cards:
        case []:
          return
        case _:
          return
