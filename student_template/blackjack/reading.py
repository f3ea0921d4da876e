"""How the tests answer a Blackjack program, and read what it printed.

You do not need to read or change this file.
"""

import functools
import re
from collections import Counter
from dataclasses import dataclass

from spellings import CARD, Habits, plain, take_cards

REWARDS = ("free meal", "bad luck", "jackpot")
_MOST_ANSWERS = 10
_MOST_TEXT = 8000
_MENU_LINES = 8
_USUALLY = 0.85  # the share of runs that a sentence of chatter is in
_FEW_RUNS = 12  # among fewer, even the score may be the same by chance
_ANY_HABITS = (Habits(False, True), Habits(True, True))

_SENTENCE_END = re.compile(r"(?<=[.!?]) +")
_OFFER = re.compile(
  r"\bhit(?:s|ting)?\b(?! +(?:(?:the|an?|any) )?\W?(?:enter|return|space|key|"
  r"jackpot|blackjack|21|[yn]\W? (?:to|for|if))\b)"
  r"|\Wh\Wit\b|\b(?:another|third|more|extra) card", re.I)
_NO_OFFER = re.compile(r"\b(?:no|not|cannot|can't) (?:\w+ ){0,2}hit", re.I)
_AGAIN = re.compile(r"again|replay|\b(?:another|new|next) (?:hand|round|game|"
                    r"deal)|(?:keep|continue) playing", re.I)
_PAUSE = re.compile(r"\b(?:press|hit|push|tap)\W+(?:the\W+)?(?:enter|return|"
                    r"any|a key)", re.I)
_YES_OR_NO = re.compile(r"\by(?:es)?\b.{1,20}\bno?\b", re.I)
_OTHER_QUESTIONS = (
  (re.compile(r"\bname\b|who are you|call you", re.I), "Sam"),
  (re.compile(r"how old|\bage\b", re.I), "30"),
  (re.compile(r"\bbet\b|wager|how much|\bstake", re.I), "10"),
  (re.compile(r"how many|choice|choose|select|option|menu|^\W*[12][.):\]] ?"
              r"(?:play|start|deal|quit|exit)", re.I), "1"),
)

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
_DOUBTED = re.compile(r"\bif\b|\?$|\bno (?:\w+ )?(?:reward|prize|bonus)")


@functools.lru_cache(maxsize=20_000)
def _question_in(line, dealt):
  """What a line asks for: "hit", "again", "y or n", a text, or None."""
  line = plain(line, Habits())
  if dealt and _OFFER.search(line) and not _NO_OFFER.search(line):
    return "hit"
  if _PAUSE.search(line) and not _YES_OR_NO.search(line):
    return ""
  if _AGAIN.search(line):
    return "again"
  if _YES_OR_NO.search(line):
    return "y or n"
  return next((text for asks, text in _OTHER_QUESTIONS if asks.search(line)),
              None)


def _question(said, dealt):
  """The last question counts. A menu or a bare `>` may stand below it."""
  lines = [line for line in said[-_MOST_TEXT:].split("\n") if line.strip()]
  asked = [question for line in lines[:-_MENU_LINES - 1:-1]
           if (question := _question_in(line, dealt)) is not None]
  if asked[:1] == ["y or n"] or (dealt and asked[:1] == ["1"]):
    return next((each for each in asked if each in ("hit", "again")), asked[0])
  if not asked and lines and "?" in lines[-1]:
    return "y or n"
  return asked[0] if asked else None


def _shows_cards(said):
  """Whether there is a card in it, leaving aside the list of rewards."""
  lines = [_read_sentence(line, habits) for habits in _ANY_HABITS
           for line in plain(said[:_MOST_TEXT], habits).split("\n")]
  listed = all(any(word in line.mentioned for line in lines)
               for word in REWARDS)
  return any(line.cards and not (listed and line.mentioned & {*REWARDS})
             for line in lines)


@functools.lru_cache(maxsize=20_000)
def _follow(said, dealt):
  """Whether there are cards on the table by now, and what is being asked."""
  dealt = dealt or _shows_cards(said)
  return dealt, _question(said, dealt)


def _questions(turns):
  """The question in each of the program's turns, and whether it has dealt."""
  dealt, questions = False, []
  for turn in turns[::2]:
    dealt, question = _follow(turn.text, dealt)
    questions.append(question)
  return questions, dealt


def answer(turns, hit="y"):
  """What to type next: `hit` at the first offer, and then finish the game."""
  if len(turns) > 2 * _MOST_ANSWERS:
    return None
  (*earlier, question), dealt = _questions(turns)
  if question == "hit" and "hit" not in earlier:
    return hit
  if question in ("hit", "again"):
    return "n"
  # A program that only pauses would take a letter for its next answer.
  if question is None and not (earlier and turns[-2].text == "\n"):
    return ""
  if question in (None, "y or n"):
    return "n" if dealt else "y"
  return question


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
  wording: frozenset = frozenset()  # each claim, with its sentence's words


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
  answered = _questions(turns[:-1])[0]
  said = [turn.text[:_MOST_TEXT] for turn in turns[::2]]
  cut = answered.index("hit") + 1 if "hit" in answered else len(said)
  return "\n".join(said[:cut]), "\n".join(said[cut:]), "hit" in answered


def _sentences(text, habits):
  """A label such as `Score:` is joined to a number on the next line."""
  text = re.sub(r"(?<=[a-zA-Z:=.]) {0,20}\n\W{0,8}(?=\d+[ .!*]*$)", " ",
                plain(text, habits), flags=re.M)
  return [each for line in text.split("\n") for each in _split(line, habits)]


@functools.lru_cache(maxsize=20_000)
def _split(line, habits):
  """A line stays whole if the score and its label would be parted."""
  parts = [each for each in _SENTENCE_END.split(line.strip()) if each]
  if len(parts) > 1 and _read_sentence(line, habits).scores and not any(
      _read_sentence(each, habits).scores for each in parts):
    return [line.strip()]
  return parts


@functools.lru_cache(maxsize=20_000)
def _read_sentence(sentence, habits):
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
  claimed, mentioned = set(), set()
  words = " ".join(re.findall("[a-z]+", rest))
  for word, talk in _TALK.items():
    for found in talk.finditer(rest):
      before = re.split(r"[,;:(]| - |\b(?:but|so)\b(?! close)",
                        rest[:found.start()])[-1]
      if _DENIED.search(before) or _DENIED_AFTER.match(rest, found.end()):
        continue
      mentioned.add(word)
      if not (_HEDGED.search(before) or _DOUBTED.search(rest)):
        claimed.add(word)
  return Stretch(cards, tuple(scores), frozenset(numbers), frozenset(claimed),
                 frozenset(mentioned),
                 frozenset((word, words) for word in claimed))


@functools.lru_cache(maxsize=20_000)
def _is_rule(line, habits):
  """Whether a line with cards in it looks like an explanation of the game."""
  said = _read_sentence(line, habits)
  explains = re.search(r"\b(if|example|e\.g|such as)\b", line, re.I)
  asks = _OFFER.search(line) and len(said.cards) == 2
  return bool(said.cards and (said.mentioned or explains) and not asks)


def _usual(runs):
  """The sentences that nearly all runs have, as often as they have them."""
  counts = Counter((sentence, nth) for run in runs
                   for sentence, times in Counter(run).items()
                   for nth in range(times))
  return Counter(sentence for (sentence, _), count in counts.items()
                 if count >= _USUALLY * len(runs))


class Reader:
  """Reads one program, after learning its habits from some of its runs.

  A sentence that is in nearly every run is chatter, whatever it seems to say.
  """

  def __init__(self, transcripts):
    """Take the way of reading that makes sense of the most runs."""
    halves = [_halves(turns) for turns in transcripts]
    lower_case = any(re.search(r"\b(?:[jqk][schd]|ac)\b", before + after)
                     for before, after, _ in halves)
    few = len(halves) < _FEW_RUNS
    ways = [(Habits(suit_first, lower_case), alike)
            for suit_first in (False, True) for alike in (few, not few)]
    read = {}
    for way in ways:
      self._learn(halves, *way)
      read[way] = sum(bool(self._game(*each).hand) for each in halves)
      if read[way] == len(halves):
        return
    self._learn(halves, *max(read, key=read.get))

  def read(self, turns):
    """The Game in a transcript."""
    return self._game(*_halves(turns))

  def always_says(self, word):
    """Whether the chatter itself announces a reward, or "bust"."""
    said = [_read_sentence(each, self._habits)
            for each in self._chatter[word == "bust"]]
    return any(word in each.claimed and not each.cards for each in said)

  def _learn(self, halves, habits, alike):
    """Where runs may be `alike`, the cards themselves may be in them all."""
    self._habits, self._known = habits, {}
    deal = _usual([_sentences(before, habits) for before, _, _ in halves])
    hits = [_sentences(after, habits) for _, after, _ in halves]
    hits = [hit for hit in hits if any(map(self._deals, hit))]
    rest = Counter()
    if alike:
      deal &= self._before_the_deal(halves[0][0])
    elif len(hits) >= _FEW_RUNS:
      rest = Counter(each for each in _usual(hits).elements()
                     if not self._deals(each))
    # What stands beside the first offer may well stand beside the next.
    rest |= Counter(each for each in deal if not self._deals(each))
    self._chatter = [deal, rest]

  def _deals(self, sentence):
    """Whether it shows a card, other than to explain the game."""
    return (bool(take_cards(sentence, self._habits)[0])
            and not _is_rule(sentence, self._habits))

  def _before_the_deal(self, text):
    """The rules, and all else that comes before the first card."""
    chatter, dealt = Counter(), False
    for line in plain(text, self._habits).split("\n"):
      rule = _is_rule(line, self._habits)
      for sentence in _sentences(line, self._habits):
        dealt |= not rule and self._deals(sentence)
        chatter[sentence] += rule or not dealt
    return +chatter

  def _game(self, before, after, offered):
    """Read both halves of a run."""
    deal, rest = self._stretch(before, 0), self._stretch(after, 1)
    return Game(deal, rest, _hand(deal.cards), offered)

  def _stretch(self, text, half):
    """Read one half, leaving out its chatter."""
    if (text, half) not in self._known:
      chatter, said = dict(self._chatter[half]), []
      for sentence in _sentences(text, self._habits):
        if chatter.get(sentence):
          chatter[sentence] -= 1
        else:
          said.append(_read_sentence(sentence, self._habits))
      self._known[text, half] = _joined(said, greets=half == 0)
    return self._known[text, half]


def _joined(said, greets):
  """Sentences as one Stretch. A greeting may vary, yet claims nothing."""
  scores = sorted((score for each in said[::-1] for score in each.scores),
                  key=lambda score: -score[0])
  first = next((n for n, each in enumerate(said) if each.cards), 0) * greets
  return Stretch(
    tuple(card for each in said for card in each.cards),
    tuple(number for _, number in scores),
    frozenset().union(*(each.numbers for each in said)),
    frozenset().union(*(each.claimed for each in said[first:])),
    frozenset().union(*(each.mentioned for each in said)),
    frozenset().union(*(each.wording for each in said[first:])))
