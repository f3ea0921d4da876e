"""Playing one submission many times, and keeping what it did."""

import rules
from checks.playing import find_player
from checks.reading import Reader
from dealing import FIRST_LOOK, Dealing
from scores import Scores

# A blind search misses a given hand in this many plays once in 10,000 times.
LONG_SEARCH = 25_000
SHORT_SEARCH = 3_000
GLANCE = 500


class Deal:
  """A play, and what was read in it."""

  def __init__(self, play, game):
    """`cards` has the third as well, if exactly one was drawn."""
    self.play, self.game, self.hand = play, game, game.hand
    self.cards = game.hand + game.drawn * (len(game.drawn) == 1)
    self.scores = rules.score(self.hand), rules.score(self.cards)  # by halves
    self.facts = rules.facts(self.cards)

  def __str__(self):
    """The start of a sentence about it."""
    return "Dealt {} {}".format(*self.hand)

  def after_hit(self):
    """The start of a sentence about its third card."""
    return f"{self} and then {self.cards[2]}"


class Table:
  """All the deals that a program was made to play."""

  def __init__(self, student):
    """Deal at random, then look for the hands that the checks need."""
    self.player = find_player(student)
    self.explorer = student.explore_chance(self.player.answer)
    self.sanitizers = student.language != "python"
    first = self.explorer.sample(FIRST_LOOK)
    whole = [play for play in first if not play.crashed]
    self.reader = Reader(self.player,
                         [play.transcript for play in whole or first])
    self._deals = {}
    # Where most runs make no sense, the rest were probably misread.
    hands = sum(bool(self.read(play).hand) for play in first)
    legible = hands > len(whole) / 2
    if legible:
      self.dealing = Dealing(self.sample)
      self._search()
    self.everything = list(dict.fromkeys(map(self.read, self.explorer.plays)))
    self.deals = [deal for deal in self.everything if deal.hand and legible]
    self.hits = [deal for deal in self.deals if len(deal.cards) == 3]
    self.scores = Scores(self.deals, 0), Scores(self.hits, 1)
    self.unread = [deal for deal in self.everything
                   if not deal.hand and not deal.play.crashed]

  def read(self, play):
    """A play as a Deal. Plays that look alike give the same one."""
    texts = tuple([turn.text for turn in play.transcript])
    if texts not in self._deals:
      self._deals[texts] = Deal(play, self.reader.read(play.transcript))
    return self._deals[texts]

  def replay(self, deal, answer=None):
    """The same deal again. A crash fails the check, and names the deal."""
    about = f"{deal}." if deal.hand else ""
    if deal.hand and len(deal.cards) == 3 and answer is None:
      about = f"{deal.after_hit()}."
    return self.read(self.explorer.replay(deal.play, answer, about=about))

  def sample(self, count):
    """So many deals that nothing has steered."""
    return [self.read(play) for play in self.explorer.sample(count)]

  def _search(self):
    """Later parts are searched only if the program shows signs of them."""
    games = [deal.game for deal in self.sample(FIRST_LOOK)]
    hits = any(len(game.drawn) == 1 for game in games)
    scores = any(line.numbers for game in games for line in game.deal)
    wanted = rules.NEEDED + rules.WANTED * scores + rules.WANTED_HITS * hits
    if self.dealing.doubts:
      self._seek(wanted, GLANCE)  # a person has to look anyway
    elif None in self._seek(wanted, SHORT_SEARCH):
      self._seek(rules.NEEDED, LONG_SEARCH - SHORT_SEARCH)

  def _seek(self, wanted, plays):
    """Look for those that the program might deal."""
    return self.explorer.seek(
      filter(self.dealing.might_show, wanted),
      lambda play: self.read(play).facts, plays)
