"""How the tests answer a Blackjack program, and read what it printed.

You do not need to read or change this file.
"""

import functools
import re
from collections import Counter
from dataclasses import dataclass
from itertools import product

import sentences
from sentences import REWARDS, Stretch, read_sentence, sentences_of
from spellings import Habits, plain, take_cards, with_slots

_MOST_ANSWERS = 10
_MOST_TEXT = 8000
_MENU_LINES = 8
_USUALLY = 0.85  # the share of runs that a sentence of chatter is in
_FEW_RUNS = 12  # among fewer, even the score may be the same by chance
_ANY_HABITS = (Habits(False, True), Habits(True, True))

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


def _asks_about_a_hit(sentence):
  """However it is put, as in `Why not hit?` or `Hit (y for yes, n for no)`."""
  asks = "?" in sentence or _YES_OR_NO.search(sentence)
  return asks and re.search(r"\bhit\b", sentence, re.I)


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
  if dealt and any(map(_asks_about_a_hit, sentences.END.split(line))):
    return "hit"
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
  lines = [read_sentence(line, habits) for habits in _ANY_HABITS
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
class Game:
  """One run of a program. `hand` is empty if it could not be read."""

  deal: Stretch
  rest: Stretch
  hand: tuple
  offered: bool

  def cards_found(self):
    """Words for what was read where a hand was expected."""
    cards = " ".join(map(str, [*dict.fromkeys(self.deal.cards)][:8]))
    return f"found {cards or 'no card'} where it expected two cards"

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


@functools.lru_cache(maxsize=20_000)
def _is_rule(line, habits):
  """Whether a line with cards in it looks like an explanation of the game."""
  said = read_sentence(line, habits)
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


def _ways_to_spell(halves):
  """The habits that a program may have, the likeliest first."""
  texts = [text for before, after, _ in halves for text in (before, after)]
  lower_case = bool(re.search(r"\b(?:[jqk][schd]|ac)\b", "\n".join(texts)))
  for suit_first in (False, True):
    habits = Habits(suit_first, lower_case)
    yield with_slots(habits, [sentence for text in texts
                              for sentence in sentences_of(text, habits)])
    yield habits


class Reader:
  """Reads one program, after learning its habits from some of its runs.

  A sentence that is in nearly every run is chatter, whatever it seems to say.
  """

  def __init__(self, transcripts):
    """Take the way of reading that makes sense of the most runs."""
    halves = [_halves(turns) for turns in transcripts]
    few = len(halves) < _FEW_RUNS
    read = {}
    for way in product(_ways_to_spell(halves), (few, not few)):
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
    said = [read_sentence(each, self._habits)
            for each in self._chatter[word == "bust"]]
    return any(word in each.claimed and not each.cards for each in said)

  def _learn(self, halves, habits, alike):
    """Where runs may be `alike`, the cards themselves may be in them all."""
    self._habits, self._known = habits, {}
    deal = _usual([sentences_of(before, habits) for before, _, _ in halves])
    hits = [sentences_of(after, habits) for _, after, _ in halves]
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
      for sentence in sentences_of(line, self._habits):
        dealt |= not rule and self._deals(sentence)
        chatter[sentence] += rule or not dealt
    return +chatter

  def _game(self, before, after, offered):
    """Read both halves of a run."""
    deal, rest = self._stretch(before, 0), self._stretch(after, 1)
    return Game(deal, rest, _hand(deal.cards) or _hand(deal.held), offered)

  def _stretch(self, text, half):
    """Read one half, leaving out its chatter."""
    if (text, half) not in self._known:
      chatter, said = dict(self._chatter[half]), []
      for sentence in sentences_of(text, self._habits):
        if chatter.get(sentence):
          chatter[sentence] -= 1
        else:
          said.append(read_sentence(sentence, self._habits))
      self._known[text, half] = sentences.joined(said, greets=half == 0)
    return self._known[text, half]
