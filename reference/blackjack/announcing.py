"""Which lines announce a reward or a bust, told by the hands they come with.

No line is understood. "No jackpot today" is no announcement because it comes
with ordinary hands, and "So close to the jackpot" because it does not come with
the jackpot's own.
"""

import functools
import re
from collections import Counter, defaultdict

from checks.playing import REWARDS
from checks.reading import USUALLY
from rules import LIMIT, reward

_TALK = {word: re.compile(word.replace(" ", " ?")) for word in REWARDS}
_TALK["bust"] = re.compile(r"\bbust|\bbroke\b")


@functools.lru_cache(maxsize=20_000)
def _words_in(shape):
  """Those of interest."""
  return {word for word, talk in _TALK.items() if talk.search(shape)}


def _talk(deal, word):
  """Its lines with the word, by their shape and how often that has come."""
  before, after = deal.game.said
  if word == "bust":
    before = ()
  elif deal.scores[1] > LIMIT:
    after = ()  # any word may be used to tease
  seen, found = [], {}
  for line in before + after:
    if word in _words_in(line.shape):
      seen.append(line.shape)
      found[line.shape, seen.count(line.shape)] = line.text
  return found


class Announcements:
  """How a program speaks of one word, to those who deserve it and to others."""

  def __init__(self, word, deserving, others):
    """Of a deserving deal's lines, the one that others hear least counts."""
    self._word = word
    self._others = {deal: _talk(deal, word) for deal in others}
    talks = [_talk(deal, word) for deal in deserving]
    self._heard = heard = Counter(
      key for talk in self._others.values() for key in talk)
    earned = Counter(key for talk in talks for key in talk)
    ordinary = [talk for deal, talk in self._others.items()
                if deal.scores[1] <= LIMIT] or [{}]
    rarest = {min(talk, key=lambda key: heard[key]) for talk in talks if talk}
    most = max((earned[key] for key in rarest), default=0)
    self._lines = {key for key in rarest if not heard[key] or (
      earned[key] >= most / 2 and not self._by_chance(key)
      and sum(key in talk for talk in ordinary) / len(ordinary)
      < USUALLY * earned[key] / len(talks))}

  def _by_chance(self, key):
    """Whether the same cards come with and without it, as a greeting may."""
    comes = defaultdict(set)
    for deal, talk in self._others.items():
      comes[deal.cards].add(key in talk)
    return any(len(each) == 2 for each in comes.values())

  def made_to(self, deal):
    """Whether this deserving deal has its announcement."""
    return any(key in self._lines or not self._heard[key]
               for key in _talk(deal, self._word))

  def is_made_in(self, deal):
    """Whether a deal that was not studied has an announcement's line."""
    return not self._lines.isdisjoint(_talk(deal, self._word))

  def is_mentioned(self, deal):
    """Whether the word comes at all."""
    return bool(_talk(deal, self._word))

  def is_alone(self, deal):
    """Whether this other deal has a line that no ordinary hand has."""
    talk = _talk(deal, self._word)
    return bool(talk) and all(
      reward(each.hand) for each, said in self._others.items()
      if said.keys() & talk.keys())

  def false(self):
    """Each other deal that has an announcement, with its text."""
    return [(deal, text) for deal, talk in self._others.items()
            for key, text in talk.items() if key in self._lines]

  def doubtful(self):
    """Likewise where a few other deals share just a sentence with one."""
    sentences = {each for shape, _ in self._lines for each in _split(shape)
                 if self._word in _words_in(each)}
    found = [(deal, text) for deal, talk in self._others.items()
             for (shape, _), text in talk.items() if sentences & _split(shape)]
    return found if len(dict(found)) < len(self._others) / 2 else []


def _split(shape):
  """Its sentences."""
  return {each.strip() for each in re.split("[.!?]", shape)}
