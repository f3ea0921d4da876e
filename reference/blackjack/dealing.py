"""What random deals show that a program always, or never, does."""

from collections import Counter

import rules
from checks.spellings import RANK_NAMES, SUIT_NAMES
from rules import ACE

FIRST_LOOK = 48
# A fair deal leaves a given card out of this many hands once in 10 billion.
PROOF = 13 * FIRST_LOOK
# A program that sorts its hand shows some ranks on one side only in a pair.
PROOF_FOR_ONE_SIDE = 4 * PROOF
ACES_TO_TELL_ORDER = 30
REPEATS_FOR_A_TIE = 20
PLACES = ("first", "second", "third")
KINDS = [("rank", rank, f"any {RANK_NAMES[rank]}") for rank in rules.RANKS]
KINDS += [("suit", suit, f"any {SUIT_NAMES[suit]}") for suit in rules.SUITS]


def some_of(words):
  """A short list."""
  return " or ".join(words[:3]) + ", among others" * (len(words) > 3)


def tied(deals, place):
  """Words for a rank or suit at this place that another one always decides."""
  columns = {(PLACES[at], kind): [getattr(cards[at], kind) for cards in deals]
             for at in range(place + 1) for kind in ("rank", "suit")}
  for (name, kind), values in list(columns.items())[-2:]:
    for (other, its), causes in columns.items():
      pairs = set(zip(causes, values, strict=True))
      # Each repeat of a cause is a chance for the tie to break.
      if (other != name and len(set(values)) > 1
          and len(pairs) == len(set(causes)) <= len(deals) - REPEATS_FOR_A_TIE):
        verb = "is always" if causes == values else "always follows from"
        return (f"The {kind} of your {name} card {verb} the {its} of the "
                f"{other}.")
  return None


class Dealing:
  """Deals at random until all seems well, or a flaw is beyond doubt.

  `flaws` and `doubts` hold a sentence under "varies", "independent" or
  "every card". A doubt is a flaw that could not be proved.
  """

  def __init__(self, sample):
    """`sample(n)` gives the first n random deals."""
    count = 0
    while count == 0 or self._is_unsettled(count):
      count += FIRST_LOOK
      deals = sample(count)
      self._study([deal.hand for deal in deals if deal.hand])
      # A card that could not be read may be the very one that seems missing.
      read = all(deal.hand or deal.play.crashed for deal in deals)
      proved = read and len(deals) == count
      if len(deals) < count or (not read and count >= PROOF / 2):
        break
    self.flaws = self._suspected if proved else {}
    self.doubts = {} if proved else self._suspected
    self.ace_side = self._ace_side()

  def why_never(self, wanted):
    """Why the program can never deal these facts; None if it might."""
    if not self.flaws:
      return None
    if any(wanted.items() >= part for part in self._never):
      return self.flaws.get("varies") or self.flaws["every card"]
    if any(wanted.get(f"{kind}1") != wanted.get(f"{kind}2")
           for kind in self._twins):
      return self.flaws.get("varies") or self.flaws["independent"]
    return self.flaws.get("varies") or self._tie

  def might_show(self, wanted):
    """Whether a search for these facts could succeed."""
    aces = [wanted.get(f"rank{side}") == ACE for side in (1, 2)]
    misplaced = self.ace_side and any(aces) and not aces[self.ace_side - 1]
    return not misplaced and not self.why_never(wanted)

  def _is_unsettled(self, count):
    """Whether more deals might change the verdict."""
    if len(set(self._hands)) == 1:
      return count == FIRST_LOOK
    if self._one_sided:
      return count < PROOF_FOR_ONE_SIDE
    order_unclear = len(set(self._aces)) == 1 and not self._ace_side()
    return count < PROOF and (bool(self._suspected) or order_unclear)

  def _ace_side(self):
    """1 or 2 for a program that always shows a lone ace there; else 0."""
    sure = len(self._aces) >= ACES_TO_TELL_ORDER and len(set(self._aces)) == 1
    return self._aces[0] if sure and not self._one_sided else 0

  def _study(self, hands):
    """Note what seems wrong with these hands."""
    self._hands, self._suspected, counts = hands, {}, Counter(hands)
    self._aces = [1 if first.rank == ACE else 2 for first, second in hands
                  if (first.rank == ACE) != (second.rank == ACE)]
    self._twins = [kind for kind in ("rank", "suit") if all(
      getattr(one, kind) == getattr(other, kind) for one, other in hands)]
    self._tie = None if self._twins else tied(hands, 1)
    if len(counts) == 1:
      self._suspected["varies"] = (
        "Your program deals the same hand on every run: {} {}.".format(
          *hands[0]))
    elif not self._twins and list(counts.values()).count(1) < len(hands) / 100:
      # With hardly a hand that came only once, there are no more to come.
      self._suspected["varies"] = (f"In {len(hands)} runs your program dealt "
                                   f"only {len(counts)} different hands.")
    if len(self._twins) == 2:
      self._suspected.setdefault(
        "varies", "Your program always deals the same card twice.")
    elif self._twins:
      self._suspected["independent"] = (
        f"Your two cards always have the same {self._twins[0]}.")
    elif self._tie:
      self._suspected["independent"] = self._tie
    if missing := self._missing(hands):
      self._suspected["every card"] = (f"In {len(hands)} runs your program "
                                       f"never dealt {some_of(missing)}.")

  def _missing(self, hands):
    """Words for the ranks, suits or cards that never came."""
    seen = {fact for hand in set(hands) for fact in rules.facts(hand).items()}
    words, self._never, self._one_sided = [], [], False
    for kind, value, name in KINDS:
      sides = [side for side in (1, 2) if (f"{kind}{side}", value) not in seen]
      if len(sides) == 1:
        self._one_sided = True
        name += f" as its {'first' if sides == [1] else 'second'} card"
      elif sides:
        sides.append(3)
      self._never += [{(f"{kind}{side}", value)} for side in sides]
      words += [name] * bool(sides)
    cards = sorted(set(rules.DECK) - {card for hand in hands for card in hand})
    self._never += [{(f"rank{side}", card.rank), (f"suit{side}", card.suit)}
                    for card in cards for side in (1, 2)]
    return words or [str(card) for card in cards]
