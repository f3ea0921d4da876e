"""The ways of writing a card that the tests understand."""

import re
from typing import NamedTuple

SYMBOLS = dict(zip("schd", "♠♣♥♦", strict=True))
SUIT_NAMES = dict(zip("schd", ["spade", "club", "heart", "diamond"],
                      strict=True))
RANK_NAMES = ("zero ace two three four five six seven eight nine ten jack "
              "queen king").split()
RANKS = {name: rank for rank, name in enumerate(RANK_NAMES)}
RANKS |= {"one": 1, "deuce": 2, "knave": 11, "eleven": 11, "twelve": 12,
          "thirteen": 13, "a": 1, "t": 10, "j": 11, "q": 12, "k": 13}
# 0 and 14 are no ranks, but a program that is off by one prints them.
RANKS |= {f"{rank:{width}}": rank for rank in range(15)
          for width in ("d", "02d")}
SUITS = {spelling: suit for suit, name in SUIT_NAMES.items()
         for spelling in (suit, SYMBOLS[suit], name, name + "s")}
CARD = "\ue000"  # stands where a card has been taken out of a line


class Card(NamedTuple):
  rank: int
  suit: str

  def __str__(self):
    """Such as A♥."""
    letters = {1: "A", 11: "J", 12: "Q", 13: "K"}
    return f"{letters.get(self.rank, self.rank)}{SYMBOLS[self.suit]}"


class Habits(NamedTuple):
  """What must be known of a program to read its cards."""

  suit_first: bool = False  # ♥A
  # In a new place, `as` or `ah` is a card never (0), by its case, or always.
  eager: int = 1
  slots: frozenset = frozenset()  # where it has put cards that are no words


def _any_of(words):
  """A pattern for any of the words, the longest first."""
  return "|".join(sorted(words, key=lambda word: (-len(word), word)))


# Hollow suits, emoji, the control codes of DOS, and whole-card characters.
_PLAIN = dict(zip(map(ord, "♤♧♡♢❤\x06\x05\x03\x04\xa0\t"), "♠♣♥♦♥♠♣♥♦  ",
                  strict=True))
_PLAIN |= {ord("’"): "'", 0xFE0E: "", 0xFE0F: "", ord(CARD): "", 0: ""}
_PLAIN |= {0x1F0A0 + 16 * row + rank + (rank > 11): f" {Card(rank, suit)} "
           for row, suit in enumerate("shdc") for rank in range(1, 14)}
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[a-zA-Z]|c)")

_RANK = rf"(?<![^\W_])(?<!\d\.)(?P<rank>{_any_of(RANKS)})"
_SUIT = (rf"(?P<suit>[♠♣♥♦]|(?:{_any_of(s for s in SUITS if s.isalpha())})"
         r"(?![^\W_]|'\w))")
_GAP = r"""(?:[ \]\[()<>{}|_/*"-]|,\s?'?|'(?=[ ,])|(?<= )'){0,16}"""
_RANK_FIRST = re.compile(
  rf"{_RANK}(?: ?\(\d\d?\))?(?P<gap>{_GAP}(?:(?:of|in)\b_?{_GAP}|of_?)?|:)"
  rf"{_SUIT}", re.I)
_SUIT_FIRST = re.compile(
  rf"(?:(?<![\w'])|(?=[♠♣♥♦]))(?P<suit>{_any_of(SUITS)})(?P<gap>{_GAP}|: ?)"
  rf"(?P<rank>{_any_of(RANKS)})(?![^\W_]|'\w)", re.I)

_IS = r"(?:\W{1,6}(?:is|of|was)\b)?\W{0,8}"
_RANK_LABELS = ("rank", "face|number", "value", "card", "")  # surest first
_SUIT_LABEL = rf"\bsuite?{_IS}(?:suit\.)?{_SUIT}"
_BETWEEN = (r"(?: ?\(\w{1,5}\))?(?:\W{1,12}(?:and|with|of|its|the|a|your|has|"
            r"first|second|third|new|card|hand|s|[123](?:st|nd|rd)?|"
            r"(?:value|points)\W{1,4}\d\d?)\b){0,5}\W{0,24}")
_CARD_NUMBER = re.compile(r"\bcard ?#?[123](?= ?[:=.)]| ?-+[ >]| is\b| \w+:)",
                          re.I)

_BAR = re.compile("[|│║┃]")
_PICTURE_WORD = re.compile(r"[^\W_]+|[♠♣♥♦]")

_ALSO_A_WORD = re.compile(r"a[shd]|th|(a|one) (spade|club|heart|diamond)", re.I)
_TOKEN = re.compile(rf"[^\W\d_]+|\d|{CARD}")


def plain(text, habits):
  """The text with no colours, and with every card within one line."""
  text = _TERMINAL_CODE.sub("", text).translate(_PLAIN)
  if _BAR.search(text):
    text = _read_pictures(text, habits)
  if "suit" in text.lower():
    text = _read_labels(text, habits)
  return text


def _written(rank, suit, habits):
  """A card, in a spelling that can't be mistaken."""
  parts = [str(RANKS[rank.lower()]), SYMBOLS[SUITS[suit.lower()]]]
  return f" {''.join(parts[::-1] if habits.suit_first else parts)} "


def _read_labels(text, habits):
  """Join `Rank: 1` and `Suit: h`, in the order that the text starts with."""
  text = _CARD_NUMBER.sub("card", text)
  for label in _RANK_LABELS:
    rank = rf"\b(?:{label}){_IS}(?:rank\.|an? )?{_RANK}\b"
    orders = (rank + _BETWEEN + _SUIT_LABEL, _SUIT_LABEL + _BETWEEN + rank)
    found = filter(None, (re.search(order, text, re.I) for order in orders))
    if first := min(found, key=re.Match.start, default=None):
      return first.re.sub(
        lambda each: _written(each["rank"], each["suit"], habits), text)
  return text


def _read_pictures(text, habits):
  """Put a line of cards in place of cards that are drawn as boxes."""
  lines, rows = [], []
  for line in [*text.split("\n"), ""]:
    if len(_BAR.findall(line)) >= 2:
      rows.append(line)
    else:
      lines += [*_read_boxes(rows, habits), line]
      rows = []
  return "\n".join(lines[:-1])


def _read_boxes(rows, habits):
  """Each column between bars is a card if it holds one rank and one suit."""
  columns = {}
  for row in rows:
    for column, cell in enumerate(_BAR.split(row)[1:-1]):
      words = _PICTURE_WORD.findall(cell.lower())
      columns.setdefault(column, set()).update(set(words) - {"of"})
  cards = []
  for words in filter(None, columns.values()):
    ranks, suits = words & RANKS.keys(), words & SUITS.keys()
    if len(words) != 2 or not ranks or not suits:
      return rows
    cards.append(_written(ranks.pop(), suits.pop(), habits))
  return ["".join(cards)] if len(rows) > 1 and cards else rows


def with_slots(habits, lines):
  """Learn where a program puts its cards, to tell A♠ from the word `as`."""
  pattern = _SUIT_FIRST if habits.suit_first else _RANK_FIRST
  return habits._replace(slots=frozenset(
    _slot(found) for line in lines
    for found in pattern.finditer(_CARD_NUMBER.sub("card", line))
    if not _ALSO_A_WORD.fullmatch(found[0])))


def _slot(found):
  """A would-be card's spelling, with the word before it and the word after."""
  sides = found.string[:found.start()], found.string[found.end():]
  before, after = (
    _TOKEN.findall(re.sub(r"\d", "0", found.re.sub(CARD, side)))
    for side in sides)
  spelling = found["suit"].islower(), len(found["suit"]) > 1, found["gap"]
  return (spelling, *before[-1:], CARD, *after[:1])


def _card(found):
  """The card that a pattern has matched."""
  return Card(RANKS[found["rank"].lower()], SUITS[found["suit"].lower()])


def take_cards(line, habits):
  """The cards in a line, and the line with CARD in their places."""
  cards = []

  def take(found):
    """Note a card, unless it is a word in a place where no card has been."""
    if _ALSO_A_WORD.fullmatch(found[0]) and _slot(found) not in habits.slots:
      # No sentence has `AS` among small letters, nor `Ah` after a word.
      shouts = found[0].isupper() and not line.isupper()
      named = found[0].istitle() and re.search(r"\w\W*$(?<![.!?] )",
                                               found.string[:found.start()])
      if len(found[0]) > 2 or habits.eager + bool(shouts or named) < 2:
        return found[0]
    cards.append(_card(found))
    return f" {CARD} "

  pattern = _SUIT_FIRST if habits.suit_first else _RANK_FIRST
  rest = pattern.sub(take, _CARD_NUMBER.sub("card", line))
  return tuple(cards), rest


def cards_in(text):
  """All that might be a card, before anything is known of the program."""
  ways = ((_RANK_FIRST, Habits()), (_SUIT_FIRST, Habits(suit_first=True)))
  return max(([_card(found) for found in pattern.finditer(plain(text, habits))
               if found[0] != "as"] for pattern, habits in ways), key=len)
