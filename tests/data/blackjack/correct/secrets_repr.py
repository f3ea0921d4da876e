import secrets
from typing import NamedTuple


class Card(NamedTuple):
    rank: int
    suit: str


class Blackjack(NamedTuple):
    first: Card
    second: Card


def new_card():
    return Card(secrets.randbelow(13) + 1, secrets.choice("schd"))


def value(*cards):
    options = {0}
    for card in cards:
        steps = (1, 11) if card.rank == 1 else (min(card.rank, 10),)
        options = {option + step for option in options for step in steps}
    return max((o for o in options if o <= 21), default=min(options))


PRIZES = {
    frozenset([(1, "h"), (13, "d")]): "Free meal",
    frozenset([(1, "c"), (12, "d")]): "Bad luck",
    frozenset([(1, "s"), (11, "s")]): "Jackpot",
}
hand = Blackjack(new_card(), new_card())
print(hand)
print("value =", value(*hand))
print("Prize:", PRIZES.get(frozenset(hand), "none"))
if input("hit [y/N] ") == "y":
    extra = new_card()
    print(extra)
    print("value =", value(*hand, extra))
    print("bust:", value(*hand, extra) > 21)
