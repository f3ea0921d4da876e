"""What the sentences of a Blackjack program say.

You do not need to read or change this file.
"""

import functools
import re
from dataclasses import dataclass

from spellings import CARD, plain, take_cards

REWARDS = ("free meal", "bad luck", "jackpot")
END = re.compile(r"(?<=[.!?]) +")

_SCORE_WORD = re.compile(r"score|value|total|worth|point|\bpts\b")
_NUMBER = re.compile(r"(?<![\d$])(?<!\d\.)\d{1,9}"
                     r"(?!\d|st\b|nd\b|rd\b|%|\.\d*[1-9])")
_THE_GOAL = re.compile(
  r"(?:\b(?:(?:clos\w+|near\w*|next|get|up) to|(?:out|short|limit|goal|target)"
  r" of|over|under|above|below|from|than|max|goal|target|limit|exceeds?)\b:? ?"
  r"|/ ?)21\b")
_TALK = {word: re.compile(word.replace(" ", r"[\s-]*")) for word in REWARDS}
_TALK["bust"] = re.compile(r"\bbust(?:ed|s)?\b|\bbroke\b")
_DENIED = re.compile(r"(?:(?<!oh )\bno|\bnot|n't|\bnever|\bwithout)"
                     r"(?: (?!you)[\w']+){0,3} $")
_DENIED_AFTER = re.compile(r"\w* ?[:=-] *(?:no|none|false|0)\W*$")
_HEDGED = re.compile(r"\b(?:if|unless|no|not|nor|almost|nearly|close|miss\w*|"
                     r"avoid\w*|escap\w*|risk\w*|might|may|maybe|could|would|"
                     r"will|chance|hope|try|away|safe|before|careful|means|"
                     r"going over|or|can)\b|'ll|n't|^ *(?:over|above|more)")
_IMAGINED = re.compile(r"\b(?:if|would|could|might|need\w*|wish|away|"
                       r"almost|nearly|miss\w*)\b")
_DOUBTED = re.compile(r"\bif\b|\?$|\bno (?:\w+ )?(?:reward|prize|bonus)")


@dataclass(frozen=True)
class Stretch:
  """What a program said before the offer of a hit, or after it."""

  cards: tuple = ()
  held: tuple = ()  # without those that the player might have had
  scores: tuple = ()  # numbers that might be the score, the likeliest first
  numbers: frozenset = frozenset()  # all of them, with or without a word
  claimed: frozenset = frozenset()  # rewards, and "bust", said for a fact
  mentioned: frozenset = frozenset()  # also those in a warning or a joke
  wording: frozenset = frozenset()  # each claim, with its sentence's words
  opening: frozenset = frozenset()  # the same, for claims before any card
  denials: frozenset = frozenset()  # the same, for what follows a no or a not


def sentences_of(text, habits):
  """A label such as `Score:` is joined to a number on the next line."""
  text = re.sub(r"(?<=[a-zA-Z:=.]) {0,20}\n\W{0,80}(?=\d+[ .!*]*$)",
                " ", plain(text, habits), flags=re.M)
  return [each for line in text.split("\n") for each in _split(line, habits)]


@functools.lru_cache(maxsize=20_000)
def _split(line, habits):
  """A line stays whole if the score and its label would be parted."""
  parts = [each for each in END.split(line.strip()) if each]
  if len(parts) > 1 and read_sentence(line, habits).scores and not any(
      read_sentence(each, habits).scores for each in parts):
    return [line.strip()]
  return parts


@functools.lru_cache(maxsize=20_000)
def read_sentence(sentence, habits):
  """One sentence as a Stretch; its scores each come with a likelihood."""
  cards, rest = take_cards(sentence, habits)
  rest = rest.lower()
  numbers = [*map(int, _NUMBER.findall(_THE_GOAL.sub("", rest))
                  or _NUMBER.findall(rest))]
  scores = []
  if _SCORE_WORD.search(rest):
    likely = 2 * bool(re.search("score|total|hand", rest)) + (CARD not in rest)
    in_order = numbers[::-1] if "+" in rest else numbers
    scores = [(likely, number) for number in in_order]
  claimed, mentioned, denied = set(), set(), set()
  words = " ".join(re.findall("[a-z]+", rest))
  for word, talk in _TALK.items():
    for found in talk.finditer(rest):
      before = re.split(r"[,;:(]| - |\b(?:but|so)\b(?! close)",
                        rest[:found.start()])[-1]
      if _DENIED.search(before) or _DENIED_AFTER.match(rest, found.end()):
        denied.add(word)
        continue
      mentioned.add(word)
      if not (_HEDGED.search(before) or _DOUBTED.search(rest)):
        claimed.add(word)
  held = () if _IMAGINED.search(rest) else cards
  return Stretch(cards, held, tuple(scores), frozenset(numbers),
                 frozenset(claimed), frozenset(mentioned),
                 frozenset((word, words) for word in claimed),
                 denials=frozenset((word, words) for word in denied))


def joined(said, greets):
  """Sentences as one Stretch. A greeting may vary, yet claims nothing."""
  scores = sorted((score for each in said[::-1] for score in each.scores),
                  key=lambda score: -score[0])
  first = next((n for n, each in enumerate(said) if each.cards), 0) * greets
  return Stretch(
    tuple(card for each in said for card in each.cards),
    tuple(card for each in said for card in each.held),
    tuple(number for _, number in scores),
    frozenset().union(*(each.numbers for each in said)),
    frozenset().union(*(each.claimed for each in said[first:])),
    frozenset().union(*(each.mentioned for each in said)),
    frozenset().union(*(each.wording for each in said[first:])),
    frozenset().union(*(each.wording for each in said[:first])),
    frozenset().union(*(each.denials for each in said)))
