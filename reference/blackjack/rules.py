"""The rules of the game, and the deals that the hidden tests ask for."""

from itertools import permutations

from checks.spellings import SUIT_NAMES, Card

ACE, JACK, QUEEN, KING = 1, 11, 12, 13
LIMIT = 21
RANKS = range(ACE, KING + 1)
SUITS = tuple(SUIT_NAMES)
DECK = [Card(rank, suit) for rank in RANKS for suit in SUITS]
REWARD_HANDS = {
  "free meal": (Card(ACE, "h"), Card(KING, "d")),
  "bad luck": (Card(ACE, "c"), Card(QUEEN, "d")),
  "jackpot": (Card(ACE, "s"), Card(JACK, "s")),
}
_REWARDS = {order: word for word, hand in REWARD_HANDS.items()
            for order in permutations(hand)}


def score(cards):
  """An ace counts 11 where there is room, so two aces score 12."""
  ranks = [card.rank for card in cards]
  low = sum([rank if rank < 10 else 10 for rank in ranks])
  return low + 10 if ACE in ranks and low + 10 <= LIMIT else low


def reward(hand):
  """The words that these two cards earn, or None."""
  return _REWARDS.get(hand)


def facts(cards):
  """What a search steers by: `rank1`, `suit1`, `rank2` and so on."""
  found = {}
  for place, card in enumerate(cards, 1):
    found[f"rank{place}"], found[f"suit{place}"] = card
  return found


def ranks(*wanted):
  """The facts of a deal of these ranks, in any suits."""
  return {f"rank{place}": rank for place, rank in enumerate(wanted, 1)}


def near_misses(hand):
  """Hands that a careless condition takes for this one."""
  ace, other = hand
  misses = [(ace, ace), (other, other),
            (Card(2, ace.suit), other),
            (ace, Card(10, other.suit)),
            (Card(ACE, other.suit), Card(other.rank, ace.suit))]
  misses += [(ace, Card(rank, other.suit)) for rank in (JACK, QUEEN, KING)]
  for suit in SUITS:
    misses += [(Card(ACE, suit), other), (ace, Card(other.rank, suit)),
               (Card(ACE, suit), Card(other.rank, suit))]
  return [order for miss in misses for order in permutations(miss)
          if not reward(order)]


# A check can't be decided without these, so they are searched for longest.
NEEDED = [*map(facts, _REWARDS), ranks(ACE, ACE)]
# These make the checks sharper. All deals made on the way are checked too.
WANTED = [
  *(facts(miss) for hand in REWARD_HANDS.values()
    for miss in near_misses(hand)),
  *(ranks(*order) for rank in (2, 9, 10, JACK, QUEEN, KING)
    for order in permutations((ACE, rank))),
]
WANTED_HITS = [ranks(*each) for each in [
  (ACE, 5, KING), (ACE, ACE, 9), (KING, 5, 6), (KING, 5, 7),
  (5, ACE, KING), (KING, 5, ACE), (2, 3, ACE), (4, 6, ACE), (5, 6, ACE),
  (ACE, 4, 6), (ACE, 5, 6), (ACE, ACE, ACE), (ACE, ACE, KING), (ACE, 5, ACE),
  (5, ACE, ACE), (ACE, 9, ACE), (KING, QUEEN, ACE), (KING, QUEEN, JACK),
  *((2, 3, rank) for rank in (10, JACK, QUEEN, KING)),
]]
# A third card earns no reward.
WANTED_HITS += [facts((ace, Card(5, "c"), other))
                for ace, other in REWARD_HANDS.values()]
