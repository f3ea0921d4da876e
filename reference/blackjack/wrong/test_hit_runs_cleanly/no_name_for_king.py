# The slip: the third card is named from a list that has no king.
import random

class Card:
    def __init__(self, rank, suit):
        self.rank = rank
        self.suit = suit


class Blackjack:
    def __init__(self, first, second):
        self.first = first
        self.second = second


rng = random.Random()
a, b, c = [Card(n % 13 + 1, "hdcs"[n // 13]) for n in rng.sample(range(52), 3)]
bj = Blackjack(a, b)
short = lambda card: "a 2 3 4 5 6 7 8 9 10 j q k".split()[card.rank - 1] + card.suit
worth = lambda card: 10 if card.rank > 10 else card.rank
print("as always, a face card counts as 10 and an ace as 11")
print("cards:", short(bj.first), short(bj.second))
s = worth(a) + worth(b)
print("we count this as a score of", s + 10 if 1 in (a.rank, b.rank) else s)
pair = "".join(sorted([short(a), short(b)]))
reward = {"ahkd": "free meal", "acqd": "bad luck", "asjs": "jackpot"}.get(pair)
if input("wanna hit? ") == "y":
    s += worth(c)
    if s < 12 and 1 in (a.rank, b.rank, c.rank):
        s += 10
    print("you got", "a 2 3 4 5 6 7 8 9 10 j q".split()[c.rank - 1] + c.suit, "as your third card")
    print("score", s, "" if s <= 21 else "- ur broke")
if reward:
    print("btw:", reward)
