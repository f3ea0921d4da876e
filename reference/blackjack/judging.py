"""Steps that several of the hidden tests take."""

import pytest

import rules
from dealing import FIRST_LOOK, KINDS
from reading import stand
from rules import ACE, KING, score
from sentences import REWARDS

REPLAYS = 4


def ranks(cards):
  """The ranks of some cards."""
  return [card.rank for card in cards]


def real(deals):
  """Those whose cards all exist. Other checks speak of the rest."""
  return [deal for deal in deals
          if all(card.rank in rules.RANKS for card in deal.cards)]


def insist_on(table, deals, wanted, name):
  """A check passes only on deals that were seen."""
  if not deals:
    if reason := table.dealing.why_never(wanted):
      pytest.fail(f"{reason} So it can't deal {name}.")
    table.explorer.needs_review(
      table.everything[0].play,
      f"The grader could not make the program deal {name}.")


def no_flaw(table, name):
  """Fail on a flaw in the dealing that is beyond doubt."""
  example = (table.unread or table.deals)[0].play
  if name in table.dealing.flaws:
    table.explorer.fail(example, table.dealing.flaws[name])
  if name in table.dealing.doubts:
    table.explorer.needs_review(
      example, f"{table.dealing.doubts[name]} But not every run could be "
      "made or read.")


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


def judge_score(table, deal, start, stretch, right):
  """One score of one deal."""
  if right in stretch.scores:
    return
  if right in stretch.numbers:
    if as_a_rule(table, "scores"):
      if not stretch.scores:
        return  # as in "Bust with 25!"
    elif as_a_rule(table, "numbers"):
      table.explorer.needs_review(
        deal.play, f"{start}, your program printed {right}, but not on a line "
        "with score, value, total, worth or points.")
  if stretch.scores:
    table.explorer.fail(deal.play, f"{start}, your program gave the score as "
                        f"{stretch.scores[0]}. It should be {right}.")
  if deal.play.crashed:
    table.explorer.fail(deal.play, f"{start}, your program crashed or hung "
                        "before it printed the score.")
  table.explorer.fail(deal.play, f"{start}, your program printed no score. "
                      f"It should be {right}.")


def as_a_rule(table, where):
  """Whether the first score is mostly among the "scores", or "numbers"."""
  right = [score(deal.hand) in getattr(deal.game.deal, where)
           for deal in table.deals[:FIRST_LOOK]]
  return sum(right) > len(right) / 2


def scores_of(table, chosen, wanted, name):
  """Check the score of every hand whose ranks are `chosen`."""
  deals = [deal for deal in real(table.deals) if chosen(ranks(deal.hand))]
  # A player who must leave the table need not be told the score.
  deals = [deal for deal in deals if deal.game.deal.scores
           or not rules.reward(deal.hand)]
  insist_on(table, deals, wanted, name)
  for deal in deals:
    judge_score(table, deal, deal, deal.game.deal, score(deal.hand))


def announces(table, deal, word):
  """A reward may also come at the very end, or only to one who stands."""
  game = deal.game
  if game.offered and word not in game.deal.mentioned | game.rest.mentioned:
    game = table.replay(deal, stand).game
  others = (each for each in table.deals if rules.reward(each.hand) != word)
  return (word in game.deal.mentioned | game.rest.mentioned
          or only_here(word, game.deal.denials | game.rest.denials, others))


def only_here(word, denials, others):
  """What sounds like a denial is none if the other deals never hear it.

  "Why not enjoy a free meal" is an announcement.
  """
  said = {each for each in denials if each[0] == word}
  for other in others if said else ():
    said -= other.game.deal.denials | other.game.rest.denials
  return bool(said)


def rewards(table, word, hand):
  """Check the reward of one hand, in this order if the program keeps any."""
  if side := table.dealing.ace_side:
    hand = tuple(sorted(hand, reverse=side == 2))
  deals = [deal for deal in table.deals if deal.hand == hand]
  insist_on(table, deals, rules.facts(hand), "{} {}".format(*hand))
  for deal in deals:
    if not announces(table, deal, word):
      if table.reader.always_says(word):
        table.explorer.fail(
          deal.play, f"Your program says “{word}” for every hand, and "
          f"nothing more for {hand[0]} {hand[1]}. Announce a reward only for "
          "its own hand.")
      said = [each for each in REWARDS if each in deal.game.deal.claimed]
      instead = f"“{said[0]}”" if said else "no reward"
      table.explorer.fail(deal.play, f"{deal}, your program announced "
                          f"{instead}. It should say “{word}”.")


def looks_hit(deal):
  """Whether the score moved, as if by a card that could not be read."""
  return bool(set(deal.game.rest.scores) - set(deal.game.deal.scores))


def hits_of(table, chosen, wanted, name):
  """The hits whose three cards are `chosen`."""
  deals = [deal for deal in real(table.hits) if chosen(deal.cards)]
  insist_on(table, deals, wanted, name)
  return deals


def new_scores(table, deals):
  """Check the score after each hit."""
  for deal in deals:
    judge_score(table, deal, deal.after_hit(), deal.game.rest,
                score(deal.cards))


def never_third(hits):
  """Words for the ranks and suits that no third card had."""
  seen = {each for deal in hits for each in deal.cards[2]}
  return [name for _, value, name in KINDS if value not in seen]


def wordings(deals, word):
  """The sentences in which these deals claim a reward, or "bust"."""
  return {said for deal in deals
          for said in deal.game.deal.wording | deal.game.rest.wording
          if said[0] == word}


def early_claims(table, word, deserved):
  """The deals that open as those that deserve a reward do.

  This is for a program that announces it before the cards. A greeting may
  have the word too, so the rarest such sentence is taken.
  """
  if not deserved or wordings(deserved, word):
    return []
  shared = frozenset.intersection(*(each.game.deal.opening
                                    for each in deserved))
  return min(([deal for deal in table.deals if said in deal.game.deal.opening]
              for said in sorted(shared) if said[0] == word),
             key=len, default=[])


def claims(table, word):
  """The deals in which the program announces this reward."""
  deserved = [deal for deal in table.deals if rules.reward(deal.hand) == word]
  announcement = wordings(deserved, word)

  def teases(deal):
    """As in "Bust! There goes the jackpot" or "Bad luck" after a hit."""
    rest = deal.game.rest
    return word == "bad luck" or (
      "bust" in rest.mentioned and not announcement & rest.wording)

  return early_claims(table, word, deserved) or [
    deal for deal in table.deals if word in deal.game.deal.claimed
    or (word in deal.game.rest.claimed and not teases(deal))]


def no_false_claim(table, word, undeserved, deserved, message):
  """A claim is surely one if it is worded as for the deals that deserve it.

  Other words may be a joke, such as "You stayed clear of going broke".
  """
  announcement = wordings(deserved, word)
  for deal in undeserved:
    if not announcement or announcement & wordings([deal], word):
      table.explorer.fail(deal.play, message(deal))
  # What is said after most safe hits is a remark on being safe.
  remark = word == "bust" and len(undeserved) > len(table.hits) / 5
  if undeserved and not remark:
    table.explorer.needs_review(
      undeserved[0].play, f"{undeserved[0]}, your program spoke of “{word}”, "
      "and the grader can't tell whether it meant it.")
