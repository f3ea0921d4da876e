"""How the tests answer a Blackjack program, and read what it printed.

You do not need to read or change this file.
"""

import functools
import re
from collections import Counter
from dataclasses import dataclass

from spellings import CARD, plain, take_cards

REWARDS = ("free meal", "bad luck", "jackpot")
_MOST_ANSWERS = 10
_MOST_TEXT = 8000

_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) +")
_OFFER = re.compile(
  r"\bhit\b(?! +[\W_]?(?:enter|return|any|a key|the|an? \w+|21|it big))"
  r"|\(h\)it|\[h\]it|\b(?:another|third|more|extra) card", re.I)
_NO_OFFER = re.compile(r"\b(?:no|not|cannot|can't) (?:\w+ ){0,2}hit", re.I)
_AGAIN = re.compile(r"again|replay|\b(?:another|new|next) (?:hand|round|game|"
                    r"deal)|(?:keep|continue) playing", re.I)
_PAUSE = re.compile(r"\b(?:press|hit|push|tap)\W+(?:the\W+)?(?:enter|return|"
                    r"any|a key)", re.I)
_YES_OR_NO = re.compile(r"\by(?:es)?\W{1,5}(?:or\W+)?no?\b", re.I)
_OTHER_QUESTIONS = (
  (re.compile(r"\bname\b|who are you|call you", re.I), "Sam"),
  (re.compile(r"how old|\bage\b", re.I), "30"),
  (re.compile(r"\bbet\b|wager|how much|\bstake", re.I), "10"),
  (re.compile(r"how many", re.I), "1"),
)

_SCORE_WORD = re.compile(r"score|value|total|worth|point|\bpts\b")
_NUMBER = re.compile(r"(?<![\d$.])\d{1,9}(?!\d|st\b|nd\b|rd\b|%|\.\d*[1-9])")
_THE_GOAL = re.compile(r"(?:\b(?:to|over|under|above|below|from|than|of|max|"
                       r"goal|target|limit|exceeds?)\b:? ?|/ ?)21\b")
_TALK = {word: re.compile(word.replace(" ", r"[\s-]*")) for word in REWARDS}
_TALK["bust"] = re.compile(r"\bbust(?:ed|s)?\b|\bbroke\b")
_DENIED = re.compile(r"(?:(?<!oh )\bno|\bnot|n't|\bnever|\bwithout)"
                     r"(?: (?!you)[\w']+){0,3} $")
_DENIED_AFTER = re.compile(r"\w* ?[:=-] *(?:no|none|false|0)\W*$")
_HEDGED = re.compile(r"\b(?:if|unless|no|not|nor|almost|nearly|close|miss\w*|"
                     r"avoid\w*|escap\w*|risk\w*|might|may|maybe|could|would|"
                     r"will|chance|hope|try|away|safe|before|careful)\b|'ll|"
                     r"n't")


def _lines(text):
  """The lines that say something."""
  return [line for line in plain(text).split("\n") if re.search(r"\w", line)]


@functools.lru_cache(maxsize=20_000)
def _question_in(line):
  """What a line asks for: "hit", "again", a text to type, or None."""
  if _OFFER.search(line) and not _NO_OFFER.search(line):
    return "hit"
  if _PAUSE.search(line):
    return ""
  if _AGAIN.search(line):
    return "again"
  if _YES_OR_NO.search(line) and "?" in line:
    return "yes or no"
  return next((text for asks, text in _OTHER_QUESTIONS if asks.search(line)),
              None)


@functools.lru_cache(maxsize=20_000)
def _question(said):
  """The last question counts. A menu or a bare `>` may stand below it."""
  for line in said[-_MOST_TEXT:].rstrip().split("\n")[:-6:-1]:
    if (question := _question_in(plain(line))) is not None:
      return question
  return None


def _shows_cards(said):
  """Whether there is a card in it, leaving aside the reward hands."""
  return any(take_cards(line)[0] for line in _lines(said[:_MOST_TEXT])
             if not any(talk.search(line.lower()) for talk in _TALK.values()))


def _offer_at(turns):
  """The index of the turn that offers a hit on a hand, if there is one."""
  for index in range(0, len(turns), 2):
    if _question(turns[index].text) == "hit":
      return index
  return None


def answer(turns, hit="y"):
  """What to type next: `hit` at the first offer, and then finish the game."""
  if len(turns) > 2 * _MOST_ANSWERS:
    return None
  offer = _offer_at(turns)
  if offer == len(turns) - 1:
    return hit
  question = _question(turns[-1].text)
  if question in ("hit", "again"):
    return "n"
  if question not in (None, "yes or no"):
    return question
  dealt = offer is not None or any(
    _shows_cards(turn.text) for turn in turns[::2])
  return "n" if dealt else "y"


def stand(turns):
  """Like `answer`, but it takes no hit."""
  return answer(turns, hit="n")


@dataclass(frozen=True)
class Stretch:
  """What a program said before the offer of a hit, or after it."""

  cards: tuple = ()
  scores: tuple = ()  # numbers that might be the score, the likeliest first
  numbers: frozenset = frozenset()  # all of them, with or without a word
  claimed: frozenset = frozenset()  # rewards, and "bust", said for a fact
  mentioned: frozenset = frozenset()  # also those in a warning or a joke


@dataclass(frozen=True)
class Game:
  """One run of a program. `hand` is empty if it could not be read."""

  deal: Stretch
  rest: Stretch
  hand: tuple
  offered: bool

  @functools.cached_property
  def drawn(self):
    """The new cards after the offer. The hand may be shown again with them."""
    shown = Counter(self.rest.cards)
    new = tuple(card for card in shown if card not in self.hand)
    if new or not self.hand:
      return new
    first, second = self.hand
    if first == second:
      return (first,) if shown[first] not in (0, 2) else ()
    if shown[first] == shown[second]:
      return ()
    return (max(self.hand, key=lambda card: shown[card]),)


def _hand(cards):
  """Two cards, each of which may be shown more than once."""
  distinct = tuple(dict.fromkeys(cards))
  if len(distinct) == 1 and len(cards) >= 2:
    return distinct * 2
  return distinct if len(distinct) == 2 else ()


def _halves(turns):
  """What it said up to the offer of a hit, and afterwards."""
  offer = _offer_at(turns[:-1])
  said = [turn.text[:_MOST_TEXT] for turn in turns[::2]]
  cut = len(said) if offer is None else offer // 2 + 1
  return "\n".join(said[:cut]), "\n".join(said[cut:]), offer is not None


def _sentences(text, suit_first):
  """A label such as `Score:` is joined to a number on the next line."""
  text = re.sub(r"(?<=[a-zA-Z:=.]) *\n\W{0,8}(?=\d+[ .!*]*$)", " ",
                plain(text, suit_first), flags=re.M)
  text = re.sub(r"\.\.+ *(?=\d)", " ", text)
  return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


@functools.lru_cache(maxsize=20_000)
def _read_sentence(sentence, suit_first):
  """One sentence as a Stretch; its scores each come with a likelihood."""
  cards, rest = take_cards(sentence, suit_first)
  rest = rest.lower()
  numbers = [*map(int, _NUMBER.findall(_THE_GOAL.sub("", rest))
                  or _NUMBER.findall(rest))]
  scores = []
  if _SCORE_WORD.search(rest):
    likely = 2 * bool(re.search("score|total|hand", rest)) + (CARD not in rest)
    in_order = numbers[::-1] if "+" in rest else numbers
    scores = [(likely, number) for number in in_order]
  claimed, mentioned = set(), set()
  for word, talk in _TALK.items():
    for found in talk.finditer(rest):
      before = re.split(r"[,;:(]| - |\b(?:but|so)\b(?! close)",
                        rest[:found.start()])[-1]
      if _DENIED.search(before) or _DENIED_AFTER.match(rest, found.end()):
        continue
      mentioned.add(word)
      if not (_HEDGED.search(before) or re.search(r"\bif\b|\?$", rest)):
        claimed.add(word)
  return Stretch(cards, tuple(scores), frozenset(numbers), frozenset(claimed),
                 frozenset(mentioned))


def _is_rule(line, suit_first):
  """Whether a line looks like an explanation of the game."""
  said = [_read_sentence(each, suit_first)
          for each in _sentences(line, suit_first)]
  return (any(each.cards for each in said)
          and bool(any(each.mentioned for each in said)
                   or re.search(r"\b(if|example|e\.g|such as)\b", line, re.I)))


def _in_all(counters):
  """What every one of the counters has."""
  return functools.reduce(Counter.__and__, counters)


class Reader:
  """Reads one program, after learning its habits from some of its runs.

  A sentence that is in every run is chatter, whatever it seems to say.
  """

  def __init__(self, transcripts):
    """Take the way of reading that makes sense of the most runs."""
    halves = [_halves(turns) for turns in transcripts]
    best = None
    for suit_first in (False, True):
      for guess in (False, True):
        self._learn(halves, suit_first, guess)
        read = sum(bool(self._game(*each).hand) for each in halves)
        if best is None or read > best[0]:
          best = (read, suit_first, guess)
        if read == len(halves):
          return
    self._learn(halves, *best[1:])

  def read(self, turns):
    """The Game in a transcript."""
    return self._game(*_halves(turns))

  def always_says(self, word):
    """Whether a reward, or "bust", is part of the chatter."""
    return any(word in _read_sentence(each, self._suit_first).claimed
               for each in self._chatter[word == "bust"])

  def _learn(self, halves, suit_first, guess):
    """With `guess`, the cards themselves may be the same in every run."""
    self._suit_first, self._known = suit_first, {}
    deals = [Counter(_sentences(each[0], suit_first)) for each in halves]
    rests = [Counter(_sentences(each[1], suit_first)) for each in halves]
    hits = [rest for rest in rests if any(
      _read_sentence(each, suit_first).cards for each in rest)]
    varied = any(rest != hits[0] for rest in hits)
    self._chatter = [_in_all(deals), _in_all(hits) if varied else Counter()]
    if guess:
      self._chatter[0] &= self._before_the_deal(halves[0][0])

  def _before_the_deal(self, text):
    """The rules, and all else that comes before the first card."""
    chatter, dealt = Counter(), False
    for line in plain(text, self._suit_first).split("\n"):
      rule = _is_rule(line, self._suit_first)
      for sentence in _sentences(line, self._suit_first):
        dealt |= not rule and bool(take_cards(sentence, self._suit_first)[0])
        chatter[sentence] += not dealt
    return +chatter

  def _game(self, before, after, offered):
    """Read both halves of a run."""
    deal, rest = self._stretch(before, 0), self._stretch(after, 1)
    return Game(deal, rest, _hand(deal.cards), offered)

  def _stretch(self, text, half):
    """Read one half, leaving out its chatter."""
    if (text, half) not in self._known:
      chatter, said = dict(self._chatter[half]), []
      for sentence in _sentences(text, self._suit_first):
        if chatter.get(sentence):
          chatter[sentence] -= 1
        else:
          said.append(_read_sentence(sentence, self._suit_first))
      scores = sorted((score for each in said[::-1] for score in each.scores),
                      key=lambda score: -score[0])
      self._known[text, half] = Stretch(
        tuple(card for each in said for card in each.cards),
        tuple(number for _, number in scores),
        frozenset().union(*(each.numbers for each in said)),
        frozenset().union(*(each.claimed for each in said)),
        frozenset().union(*(each.mentioned for each in said)))
    return self._known[text, half]
