import random

class Card:
    def __init__(self, rank, suit):
        self.rank = rank
        self.suit = suit


class Blackjack:
    def __init__(self, first, second):
        self.first = first
        self.second = second


deck = []
for suit in ["s", "c", "h", "d"]:
    for rank in range(1, 14):
        deck.append(Card(rank, suit))
for i in range(52):
    j = random.randint(0, 51)
    deck[i], deck[j] = deck[j], deck[i]
hand = Blackjack(deck[0], deck[1])


def show(n):
    print("Hand:", [(c.rank, c.suit) for c in deck[:n]])
    score = 0
    for c in deck[:n]:
        score += min(c.rank, 10)
    if score <= 11 and [c for c in deck[:n] if c.rank == 1]:
        score += 10
    print("Score:", score)
    if score > 21:
        print("You went broke")


show(2)
for x, y in [(hand.first, hand.second), (hand.second, hand.first)]:
    if (x.rank, x.suit, y.rank, y.suit) == (1, "h", 13, "d"):
        print("Free meal")
    if (x.rank, x.suit, y.rank, y.suit) == (1, "c", 12, "d"):
        print("Bad luck")
    if (x.rank, x.suit, y.rank, y.suit) == (1, "s", 11, "s"):
        print("Jackpot")
if input("Hit? ") == "y":
    show(3)
