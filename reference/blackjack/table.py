"""Playing one submission many times, and keeping what it did."""

from collections import Counter
from typing import NamedTuple

import rules
from reading import Game, Reader, answer
from spellings import RANK_NAMES, SUIT_NAMES

FIRST_LOOK = 48
# A fair deal leaves a given card out of this many hands once in 10 billion.
PROOF = 600
# A blind search misses a given hand in this many once in 10,000 times.
LONG_SEARCH = 25_000
SHORT_SEARCH = 4_000


class Deal(NamedTuple):
  play: object
  game: Game

  @property
  def hand(self):
    """The first two cards."""
    return self.game.hand

  @property
  def cards(self):
    """With the third card, if exactly one was drawn."""
    drawn = self.game.drawn
    return self.hand + drawn if len(drawn) == 1 else self.hand

  def __str__(self):
    """The start of a sentence about it."""
    return "Dealt {} {}".format(*self.hand)

  def after_hit(self):
    """The start of a sentence about its third card."""
    return f"{self} and then {self.cards[2]}"


class Table:
  """All that is known of how a program deals.

  `flaws` says, by the name of a check, what the program has been shown never
  to do.
  """

  def __init__(self, student):
    """Deal at random, then look for the hands that the checks need."""
    self.explorer = student.explore_chance(answer)
    first = self.explorer.sample(FIRST_LOOK)
    whole = [play for play in first if not play.crashed]
    self.reader = Reader([play.transcript for play in whole or first])
    self._deals = {}
    self.flaws, self.doubts, self._never, self._twins = {}, {}, set(), []
    if any(self.read(play).hand for play in first):
      self._explore()
    self.everything = list(dict.fromkeys(map(self.read, self.explorer.plays)))
    self.deals = [deal for deal in self.everything if deal.hand]
    self.hits = [deal for deal in self.deals if len(deal.cards) == 3]
    self.unread = [deal for deal in self.everything
                   if not deal.hand and not deal.play.crashed]

  def read(self, play):
    """A play as a Deal. Plays that look alike give the same one."""
    if play.transcript not in self._deals:
      self._deals[play.transcript] = Deal(
        play, self.reader.read(play.transcript))
    return self._deals[play.transcript]

  def cannot_deal(self, wanted):
    """Why the program can never deal these facts; None if it might."""
    if "varies" in self.flaws:
      return self.flaws["varies"]
    if any(wanted.items() >= part for part in self._never):
      return self.flaws["every card"]
    for kind in self._twins:
      if wanted.get(f"{kind}1") != wanted.get(f"{kind}2"):
        return self.flaws["independent"]
    return None

  def _facts(self, play):
    """For the search."""
    return rules.facts(self.read(play).cards)

  def _seek(self, wanted, plays):
    """Look for those that the program might deal."""
    possible = [each for each in wanted if not self.cannot_deal(each)]
    return self.explorer.seek(possible, self._facts, plays)

  def _explore(self):
    """Later parts are searched only if the program shows signs of them."""
    self._judge_dealing()
    games = [self.read(play).game for play in self.explorer.plays]
    hits = any(len(game.drawn) == 1 for game in games)
    scores = any(game.deal.scores or game.deal.mentioned for game in games)
    needed = rules.NEEDED + rules.NEEDED_HITS * hits
    wanted = rules.WANTED * scores + rules.WANTED_HITS * hits
    if None in self._seek(needed + wanted, SHORT_SEARCH):
      self._seek(needed, LONG_SEARCH - SHORT_SEARCH)

  def _judge_dealing(self):
    """Deal at random until all seems well, or a flaw is beyond doubt."""
    for count in range(FIRST_LOOK, PROOF + FIRST_LOOK, FIRST_LOOK):
      deals = [self.read(play) for play in self.explorer.sample(count)]
      hands = [deal.hand for deal in deals if deal.hand]
      self.doubts = self._suspect(hands)
      same = count > FIRST_LOOK and len(set(hands)) == 1
      if not self.doubts or same:
        break
    # A card that could not be read may be the very one that seems missing.
    all_read = all(deal.hand or deal.play.crashed for deal in deals)
    if all_read and len(deals) == count:
      self.flaws, self.doubts = self.doubts, {}
    else:
      self._never, self._twins = set(), []

  def _suspect(self, hands):
    """What seems wrong with these hands, by the name of its check."""
    found, counts = {}, Counter(hands)
    self._twins = [kind for kind in ("rank", "suit") if all(
      getattr(first, kind) == getattr(second, kind) for first, second in hands)]
    if len(counts) == 1:
      found["varies"] = ("Your program deals the same hand on every run: "
                         "{} {}.".format(*hands[0]))
    elif sum(count == 1 for count in counts.values()) < len(hands) / 10:
      if not self._twins:
        found["varies"] = (f"In {len(hands)} runs your program dealt only "
                           f"{len(counts)} different hands.")
    if self._twins:
      found["independent"] = (
        "Your program always deals the same card twice."
        if len(self._twins) == 2
        else f"Your two cards always have the same {self._twins[0]}.")
    if missing := self._missing(hands):
      found["every card"] = (f"In {len(hands)} runs your program never dealt "
                             f"{missing}.")
    return found

  def _missing(self, hands):
    """Words for the ranks, suits or cards that never came."""
    seen = {fact for hand in hands for fact in rules.facts(hand).items()}
    kinds = [("rank", rank, f"any {RANK_NAMES[rank]}") for rank in rules.RANKS]
    kinds += [("suit", suit, f"any {SUIT_NAMES[suit]}") for suit in rules.SUITS]
    words, self._never = [], set()
    for kind, value, name in kinds:
      places = [place for place in (1, 2)
                if (f"{kind}{place}", value) not in seen]
      self._never |= {frozenset([(f"{kind}{place}", value)])
                      for place in places}
      if places:
        where = {(1,): " as its first card", (2,): " as its second card"}
        words.append(name + where.get(tuple(places), ""))
    cards = sorted(set(rules.DECK) - {card for hand in hands for card in hand})
    self._never |= {
      frozenset([(f"rank{place}", card.rank), (f"suit{place}", card.suit)])
      for card in cards for place in (1, 2)}
    words = words or [str(card) for card in cards]
    return " or ".join(words[:3]) + ", among others" * (len(words) > 3)
