"""Reading a Blackjack program by what changes from one run to the next."""

import functools
import re
from collections import Counter, defaultdict
from itertools import dropwhile, product
from statistics import median_low
from typing import NamedTuple

from checks.playing import MOST_TEXT, SCORE_WORD, is_offer, without_rules
from checks.spellings import CARD, Habits, plain, take_cards, with_slots

USUALLY = 0.85  # the share of runs that a line of chatter is in
_NUMBER = re.compile(r"(?<![\d$])(?<!\d\.)\d{1,9}"
                     r"(?!\d|st\b|nd\b|rd\b|%|\.\d*[1-9])")
_NUMBER_BELOW = re.compile(r"(?<=[a-zA-Z:=.]) {0,20}\n\W{0,80}(?=\d+[ .!*]*$)",
                           re.M)


class Line(NamedTuple):
  text: str
  shape: str  # its words, with marks for its cards and numbers
  cards: tuple
  numbers: tuple
  scores: tuple  # its numbers, if it has a word for the score


class Game(NamedTuple):
  """One run: what it said up to the offer of a hit, and afterwards."""

  deal: tuple  # lines, without those that every run has
  rest: tuple
  said: tuple  # both halves, with those
  offered: bool
  hand: tuple  # empty if it could not be read
  drawn: tuple  # the new cards after the offer

  def cards_found(self):
    """Words for what was read where a hand was expected."""
    cards = " ".join(map(str, [*dict.fromkeys(cards_of(self.deal))][:8]))
    return f"found {cards or 'no card'} where it expected two cards"


def cards_of(lines):
  """Every card in them, as often as it is shown."""
  return [card for line in lines for card in line.cards]


@functools.lru_cache(maxsize=20_000)
def _line(text, habits):
  """Take a line apart."""
  cards, rest = take_cards(text, habits)
  numbers = tuple(map(int, _NUMBER.findall(rest)))
  words = re.findall(rf"[^\W\d_]+|{CARD}|#|[.!?](?= +\w)",
                     _NUMBER.sub(" # ", rest.lower().replace("#", "")))
  shape = " ".join(word for word in words if word not in ("a", "an"))
  return Line(text, shape, cards, numbers,
              numbers if SCORE_WORD.search(shape) else ())


@functools.lru_cache(maxsize=20_000)
def _lines(text, habits):
  """A label such as `Score:` is joined to a number on the next line."""
  text = _NUMBER_BELOW.sub(" ", plain(text[:MOST_TEXT], habits))
  return [_line(each.strip(), habits) for each in text.split("\n")
          if each.strip()]


def _hand(cards):
  """Two cards, each of which may be shown more than once."""
  distinct = tuple(dict.fromkeys(cards))
  if len(distinct) == 1 and len(cards) >= 2:
    return distinct * 2
  return distinct if len(distinct) == 2 else ()


def _drawn(hand, cards):
  """The hand may be shown again with them, and a card may come twice."""
  shown = Counter(cards)
  new = tuple(card for card in shown if card not in hand)
  if new or not hand:
    return new
  if hand[0] == hand[1]:
    return hand[:1] * (shown[hand[0]] not in (0, 2))
  most = max(hand, key=lambda card: shown[card])
  return (most,) * (shown[hand[0]] != shown[hand[1]])


def _deals_anew(hand, deal, lines, is_reply):
  """Whether they show another hand. A reply to `y` must look like the deal."""
  cards = cards_of(lines)
  if {*hand} <= {*cards} or len(cards) < len(cards_of(deal)):
    return False
  shapes, new = ([line.shape for line in each if line.cards]
                 for each in (deal, lines))
  is_21 = sorted(min(card.rank, 10) for card in hand) == [1, 10]
  return not is_reply or is_21 or new[:len(shapes)] == shapes


class Reader:
  """Reads one program, after learning its habits from some of its runs."""

  def __init__(self, player, transcripts):
    """Take the way of reading that makes sense of the most runs."""
    self._first, read = len(player.opening), {}
    for way in product((True, False), (1, 0, 2), (False, True)):
      self._learn(transcripts, *way)
      read[way] = sum(bool(self.read(turns).hand) for turns in transcripts)
      if read[way] == len(transcripts):
        return
    self._learn(transcripts, *max(read, key=read.get))

  def _learn(self, transcripts, varies, eager, suit_first):
    """Unless the hand `varies`, the cards themselves are in every run."""
    runs = [[turn.text for turn in turns[::2]] for turns in transcripts]
    habits = Habits(suit_first, eager)
    self._habits = with_slots(habits, {
      line.text for run in runs for text in run
      for line in _lines(text, habits)})
    runs = [[line for text in run for line in _lines(text, self._habits)]
            for run in runs]
    counts = Counter(line for run in runs for line in set(run))
    self._chatter = {line for line, count in counts.items()
                     if count >= USUALLY * len(runs)}
    if not varies:
      kept = without_rules("\n".join(line.text for line in runs[0]))
      self._chatter -= {*dropwhile(lambda line: not line.cards,
                                   _lines(kept, self._habits))}
    seen = defaultdict(set)
    for line in counts:
      seen[line.shape].add(line.cards)
    self._dealing = {shape for shape, cards in seen.items() if len(cards) > 1}
    self._shown = 0  # until it is known how many cards a deal's lines show
    self._shown = median_low(len(cards_of(self.read(turns).deal))
                             for turns in transcripts)

  def read(self, turns):
    """The Game in a transcript. A second round is no part of it."""
    halves, hand, offer = ([], []), (), None
    for at, turn in enumerate(turns[::2]):
      lines = _lines(turn.text, self._habits)
      is_reply = at - 1 == offer
      if hand and at > self._first and _deals_anew(
          hand, self._news(halves[0]), self._news(lines), is_reply):
        offer = None if is_reply else offer
        break
      halves[offer is not None].extend(lines)
      if offer is None:
        hand = self._hand(self._news(halves[0]))
        if self._first <= at < len(turns) // 2 and is_offer(turn.text):
          offer = at
    deal, rest = map(self._news, halves)
    drawn = _drawn(hand, cards_of(rest))
    if not drawn and offer is not None and turns[2 * offer + 1].text == "y\n":
      # A third card that never changes looks like chatter.
      drawn = _drawn(hand, cards_of(
        line for line in halves[1]
        if line not in halves[0] and len({*line.cards}) == 1
        and line in self._chatter))
    return Game(deal, rest, tuple(map(tuple, halves)), offer is not None, hand,
                drawn)

  def _news(self, lines):
    """Those that are no chatter."""
    return tuple(line for line in lines if line not in self._chatter)

  def _hand(self, lines):
    """A remark may name a card that is not in the hand."""
    cards = cards_of(lines)
    dealt = cards_of(line for line in lines if line.shape in self._dealing)
    is_whole = len(dealt) >= self._shown or len(set(cards)) > 2
    return (_hand(dealt) if is_whole else ()) or _hand(cards)
