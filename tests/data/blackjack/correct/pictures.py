import random
import time

class Card:
    def __init__(self, rank, suit):
        self.rank = rank
        self.suit = suit


class Blackjack:
    def __init__(self, first, second):
        self.first = first
        self.second = second


def draw(cards):
    faces = [{1: "A", 11: "J", 12: "Q", 13: "K"}.get(c.rank, str(c.rank)) for c in cards]
    print("┌─────┐ " * len(cards))
    print(" ".join(f"│{face:<5}│" for face in faces))
    print(" ".join(f"│  {'♠♣♥♦'['schd'.index(c.suit)]}  │" for c in cards))
    print(" ".join(f"│{face:>5}│" for face in faces))
    print("└─────┘ " * len(cards))
    points = sum(min(10, c.rank) for c in cards)
    if points <= 11 and "A" in faces:
        points += 10
    print("Points:", points)
    return points


random.seed(time.time())
print("+----------------------+")
print("|  Blackjack: get 21!  |")
print("|  Try not to go bust  |")
print("+----------------------+")
input("Press Enter to start...")
time.sleep(5)
deck = [Card(r, s) for r in range(1, 14) for s in "schd"]
random.shuffle(deck)
hand = Blackjack(deck[0], deck[1])
draw([hand.first, hand.second])
key = {(hand.first.rank, hand.first.suit), (hand.second.rank, hand.second.suit)}
for words, pair in [("a free meal", {(1, "h"), (13, "d")}), ("bad luck", {(1, "c"), (12, "d")}),
                    ("the jackpot", {(1, "s"), (11, "s")})]:
    if key == pair:
        print("You get " + words + "!")
if input("Hit me? ") == "y":
    if draw([hand.first, hand.second, deck[2]]) > 21:
        print("Going broke already?")
input("Press Enter to exit")
