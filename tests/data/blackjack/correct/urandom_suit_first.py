import os

class Card:
    def __init__(self, rank, suit):
        self.rank = rank
        self.suit = suit


class Blackjack:
    def __init__(self, first, second):
        self.first = first
        self.second = second


def card():
    number = int.from_bytes(os.urandom(4), "big")
    return Card(number % 13 + 1, "schd"[number // 13 % 4])


def text(c):
    return {"s": "♤", "c": "♧", "h": "♡", "d": "♢"}[c.suit] + {1: "A", 11: "J", 12: "Q", 13: "K"}.get(c.rank, str(c.rank))


def report(cards):
    score = sum(min(c.rank, 10) for c in cards)
    score += 10 * (score <= 11 and any(c.rank == 1 for c in cards))
    print(*map(text, cards))
    print(f"Score {score}. You are {abs(21 - score)} points away from 21.")
    return score


hand = Blackjack(card(), card())
report([hand.first, hand.second])
names = {text(hand.first), text(hand.second)}
if names == {"♡A", "♢K"}:
    print("FREE  MEAL")
if names == {"♧A", "♢Q"}:
    print("BAD LUCK")
if names == {"♤A", "♤J"}:
    print("JACKPOT")
while (reply := input("Hit? Please type y or n: ")) not in ("y", "n"):
    pass
if reply == "y" and report([hand.first, hand.second, card()]) > 21:
    print("You have no money left, you are broke.")
