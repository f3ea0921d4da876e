"""Steps that several of the hidden tests take."""

import functools

import rules
from announcing import Announcements
from checks.playing import REWARDS
from dealing import FIRST_LOOK, KINDS
from rules import ACE, KING, LIMIT
from table import Deal

REPLAYS = 4
_DECK = frozenset(rules.DECK)


def ranks(cards):
  """The ranks of some cards."""
  return [card.rank for card in cards]


def real(deals):
  """Those whose cards all exist. Other checks speak of the rest."""
  return [deal for deal in deals if _DECK.issuperset(deal.cards)]


def insist_on(table, deals, wanted, name):
  """A check passes only on deals that were seen."""
  if not deals:
    if reason := table.dealing.why_never(wanted):
      # Word for word as Part I has it, so that the report gives the cause once.
      table.explorer.fail(table.deals[0].play, reason)
    table.explorer.needs_review(
      table.everything[0].play,
      f"The grader could not make the program deal {name}.")


def no_flaw(table, name):
  """Fail on a flaw in the dealing that is beyond doubt."""
  if name in table.dealing.flaws:
    table.explorer.fail(table.deals[0].play, table.dealing.flaws[name])
  if name in table.dealing.doubts:
    table.explorer.needs_review(
      (table.unread or table.deals)[0].play,
      f"{table.dealing.doubts[name]} But not every run could be made or read.")


def survives(table, deals, answer=None):
  """Play again any that crashed, and a few more, under the sanitizers."""
  chosen = [deal for deal in deals if deal.play.crashed][:REPLAYS]
  # One for each reward, and for each suit and extreme rank of the last card.
  kinds = {rules.reward(deal.hand): deal for deal in deals}
  if table.sanitizers:
    kinds |= {kind: deal for deal in deals for card in deal.cards[-1:]
              for kind in card if kind in (ACE, KING, *rules.SUITS)}
  for deal in dict.fromkeys([*chosen, *kinds.values()]):
    table.replay(deal, answer)


def judge_scores(table, deals, half):
  """The score of each deal: before the hit, for half 0, or after it."""
  scores, doubts = table.scores[half], []
  for deal in deals:
    start = deal.after_hit() if half else deal
    right, given = deal.scores[half], scores.given(deal)
    if right in given:
      if (last := scores.last_word(deal)) != right:
        doubts.append((deal.play, f"{start}, your program gave the score both "
                       f"as {right}, which is right, and then as {last}."))
      continue
    if right in scores.given(deal, labelled=False):
      if as_a_rule(table, True):
        if not given:
          continue  # as in "Bust with 25!"
      elif as_a_rule(table, False):
        table.explorer.needs_review(
          deal.play, f"{start}, your program printed {right}, but not on a "
          "line with score, value, total, worth or points.")
    if given:
      table.explorer.fail(deal.play, f"{start}, your program gave the score as "
                          f"{given[0]}. It should be {right}.")
    if deal.play.crashed:
      table.explorer.fail(deal.play, f"{start}, your program crashed or hung "
                          "before it printed the score.")
    table.explorer.fail(deal.play, f"{start}, your program printed no score. "
                        f"It should be {right}.")
  for doubt in doubts:
    table.explorer.needs_review(*doubt)


@functools.lru_cache(maxsize=2)
def as_a_rule(table, labelled):
  """Whether the first score is mostly there, with its word or without."""
  right = [deal.scores[0] in table.scores[0].given(deal, labelled)
           for deal in table.deals[:FIRST_LOOK]]
  return sum(right) > len(right) / 2


def scores_of(table, chosen, wanted, name):
  """Check the score of every hand whose ranks are `chosen`."""
  deals = [deal for deal in real(table.deals) if chosen(ranks(deal.hand))]
  # A player who must leave the table need not be told the score.
  deals = [deal for deal in deals if table.scores[0].given(deal)
           or not rules.reward(deal.hand)]
  insist_on(table, deals, wanted, name)
  judge_scores(table, deals, 0)


@functools.lru_cache(maxsize=len(REWARDS))
def talk_of(table, word):
  """How the program speaks of a reward."""
  own = [deal for deal in table.deals if rules.reward(deal.hand) == word]
  return Announcements(word, own, [deal for deal in table.deals
                                   if rules.reward(deal.hand) != word])


@functools.lru_cache(maxsize=1)
def talk_of_busts(table):
  """A wrong score is a slip of its own, so those deals are no evidence."""
  hits = real(table.hits)
  safe = [deal for deal in hits if deal.scores[1] <= LIMIT]
  scored = [deal for deal in safe if deal.scores[1]
            in table.scores[1].given(deal, labelled=False)
            or not table.scores[1].given(deal)]
  return Announcements(
    "bust", [deal for deal in hits if deal.scores[1] > LIMIT], scored)


def announces(table, deal, word):
  """A reward that waits for the end must reach a player who stands."""
  talk = talk_of(table, word)
  before_the_offer = deal.game._replace(said=(deal.game.said[0], ()))
  if talk.made_to(Deal(deal.play, before_the_offer)) or not deal.game.offered:
    return talk.made_to(deal)
  return talk.made_to(table.replay(deal, table.player.stand))


def rewards(table, word, hand):
  """Check the reward of one hand, in this order if the program keeps any."""
  if side := table.dealing.ace_side:
    hand = tuple(sorted(hand, reverse=side == 2))
  deals = [deal for deal in table.deals if deal.hand == hand]
  insist_on(table, deals, rules.facts(hand), "{} {}".format(*hand))
  for deal in deals:
    if announces(table, deal, word):
      continue
    if talk_of(table, word).is_mentioned(deal):
      table.explorer.fail(
        deal.play, f"{deal}, your program should announce “{word}”. It said "
        "nothing about that beyond what it says for other hands.")
    said = [each for each in REWARDS
            if deal in dict(talk_of(table, each).false())
            or talk_of(table, each).is_alone(deal)]
    instead = f"“{said[0]}”" if said else "no reward"
    table.explorer.fail(deal.play, f"{deal}, your program announced "
                        f"{instead}. It should say “{word}”.")


def looks_hit(deal):
  """Whether the score moved, as if by a card that could not be read."""
  before, after = ({number for line in lines for number in line.scores}
                   for lines in (deal.game.deal, deal.game.rest))
  return bool(after - before)


def hits_of(table, chosen, wanted, name):
  """The hits whose three cards are `chosen`."""
  deals = [deal for deal in real(table.hits) if chosen(deal.cards)]
  insist_on(table, deals, wanted, name)
  return deals


def never_third(hits):
  """Words for the ranks and suits that no third card had."""
  seen = {each for deal in hits for each in deal.cards[2]}
  return [name for _, value, name in KINDS if value not in seen]
