"""Answering a Blackjack program, by trying what its prompts offer."""

import functools
import re
from typing import NamedTuple

from checks.spellings import Habits, cards_in, plain

REWARDS = ("free meal", "bad luck", "jackpot")
SCORE_WORD = re.compile(r"score|value|total|worth|point|\bpts\b")
MOST_TEXT = 8000
_MOST_TRIES, _MOST_AFTER_THE_DEAL = 40, 6
_HIT = re.compile(r"\bhit|\Wh\Wit\b|\b(?:another|third|more|extra) card", re.I)
_YES_OR_NO = re.compile(r"\b(?<!\w')(?:y|yes|n)\b(?!'\w)", re.I)
_PAUSE = re.compile(r"(?:press|hit|push|tap)\W+(?:the\W+)?(?:enter|return|any|"
                    r"a key)", re.I)
_MENU_KEY = re.compile(r"^\W*(\w) ?[-.):\]=]", re.M)
_KEY = re.compile(r"""(?<![\w'])(?:
  (?<=[(\[<])(?P<initial>\w)(?=[)\]>]) | ['"](?P<quoted>\w+)['"]
  | (?P<digit>\d)\b(?=.*[?:>)\]])
  | (?:press|type|enter)\ (?P<word>\w+)(?=\ (?:to|for)\b))""", re.I | re.X)


@functools.lru_cache(maxsize=20_000)
def offered(said):
  """The answers that a prompt names, in its order. "" is the Enter key."""
  lines = re.findall(r".*[^\W_].*", plain(said[-MOST_TEXT:], Habits()))
  prompt = re.split(r"[.!] (?=.*\?)", "".join(lines[-1:]))[-1]
  if _YES_OR_NO.search(prompt):
    return ("y", "yes", "n")
  if _PAUSE.search(prompt):
    return ("",)
  if re.search(r"\bname\b", prompt, re.I):
    return ("Sam",)
  menu = _MENU_KEY.findall("\n".join(lines[-8:]))
  named = [key[key.lastgroup] for key in _KEY.finditer(prompt)]
  return tuple(dict.fromkeys(menu * (len(menu) > 1) + named))


@functools.lru_cache(maxsize=20_000)
def is_offer(said):
  """Whether a prompt after the deal offers a hit, and is no mere pause."""
  if offered(said) == ("",):  # unless it is "Hit? Press Enter to stay"
    said = _PAUSE.sub("", said[-MOST_TEXT:].strip().split("\n")[-1])
  return bool(_HIT.search(said[-MOST_TEXT:]))


class Player(NamedTuple):
  opening: tuple = ()  # the answers that lead to a deal

  def answer(self, turns, hit="y"):
    """What to type next: `hit` at the first offer, and then the way out."""
    if len(turns) // 2 < len(self.opening):
      return self.opening[len(turns) // 2]
    *earlier, said = [turn.text for turn in turns[2 * len(self.opening)::2]]
    if len(earlier) >= _MOST_AFTER_THE_DEAL:
      return None
    if is_offer(said):
      return "n" if any(map(is_offer, earlier)) else hit
    if keys := offered(said):
      return keys[-1]
    asks = said.rstrip().endswith(("?", ":", ">", "$"))
    return "1" if asks or (earlier and turns[-2].text == "\n") else ""

  def stand(self, turns):
    """Like `answer`, but it takes no hit."""
    return self.answer(turns, hit="n")


def without_rules(text):
  """The text less the lines that list the rewards, if it lists them."""
  listed = all(word in text.lower() for word in REWARDS)
  rule = rf"(?im)^.*(?:{'|'.join(REWARDS)}).*$"
  return re.sub(rule, "", text) if listed else text


class _Trial(NamedTuple):
  answers: tuple
  said: list
  ended: bool
  failure: str

  @property
  def text(self):
    """All that it said."""
    return "\n".join(each[:MOST_TEXT] for each in self.said)


def _try(student, answers, seed):
  """A crash here may be the answers' fault, so it fails nothing."""
  talk = student.start_dialogue(seed=seed, may_fail=True)
  for line in answers:
    if not talk.ended:
      talk.answer(line)
  said = [turn.text for turn in talk.transcript[::2]]
  trial = _Trial(answers, said, talk.ended, talk.failure)
  talk.close()
  return trial


def _deals(student, trial, enough, counted):
  """Whether enough of its cards change from run to run, as no rules do."""
  cards, varied = cards_in(trial.text), {}
  for seed in (1, 2) if len(cards) >= enough else ():
    other = cards_in(_try(student, trial.answers, seed).text)
    varied |= {at: card for at, card in enumerate(cards[:len(other)])
               if card != other[at]}
    if len(counted(varied.values())) >= enough:
      return True
  return False


def _past_questions(student, trial):
  """Add a yes where the game goes on only after one, as with `Continue?`."""
  said = trial.said[-1]
  if trial.ended or is_offer(said) or "y" not in offered(said):
    return trial.answers
  yes, no = (_try(student, (*trial.answers, key), 0) for key in "yn")
  gained, anyway = (is_offer(reply) + bool(SCORE_WORD.search(reply.lower()))
                    for reply in (yes.said[-1], no.said[-1]))
  goes_on = gained > anyway and cards_in(yes.text) == cards_in(trial.text)
  return yes.answers if goes_on else trial.answers


@functools.lru_cache(maxsize=1)
def find_player(student):
  """Try answers, depth first, until the program deals."""
  untried, trials, fixed = [()], [], []
  while untried and len(trials) < _MOST_TRIES:
    trials.append(trial := _try(student, untried.pop(), 0))
    *earlier, said = trial.said
    offers = is_offer(said.strip().split("\n")[-1])
    # After a hand that never changes, one card that does is the third.
    if trial.failure == "timeout":
      return Player(trial.answers)
    if _deals(student, trial, 1 if offers else 2, set if fixed else list):
      return Player(_past_questions(student, trial))
    # Numbers come before words, since a word would jam `cin >> bet` unseen.
    sums = re.findall(r"\d{2,4}", said)[-2:]  # such as the least bet
    keys = dict.fromkeys([*offered(said), "", "1", "25", *sums, "y", "Sam"])
    if cards_in(without_rules(trial.text))[1:]:
      fixed.append(trial)
      keys = ["y"] if offers else keys
    if not trial.ended and said not in earlier:
      untried += [(*trial.answers, key) for key in reversed(keys)]
  # The hand never changes, or else staff must read the fullest run.
  fullest = max(trials, key=lambda each: (each.ended, not each.failure,
                                          len(set(each.text.split()))))
  return Player([*fixed, fullest][0].answers)
