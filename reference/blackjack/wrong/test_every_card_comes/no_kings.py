# The slip: the deck has no kings.
from random import shuffle

class Card:
    def __init__(self, rank, suit):
        self.rank = rank
        self.suit = suit


class Blackjack:
    def __init__(self, first, second):
        self.first = first
        self.second = second


def describe(card):
    ranks = {1: "Ace", 11: "Jack", 12: "Queen", 13: "King"}
    suits = {"s": "Spades", "c": "Clubs", "h": "Hearts", "d": "Diamonds"}
    return f"{ranks.get(card.rank, card.rank)} of {suits[card.suit]}"


def total(cards):
    result = sum(11 if c.rank == 1 else min(c.rank, 10) for c in cards)
    for c in cards:
        if c.rank == 1 and result > 21:
            result -= 10
    return result


deck = [Card(rank, suit) for suit in "schd" for rank in range(1, 13)]
shuffle(deck)
player = input("Name: ")
game = Blackjack(deck.pop(), deck.pop())
cards = [game.first, game.second]
print(f"Hi {player}! You have a {describe(cards[0])} and a {describe(cards[1])}, for a total of {total(cards)}.")
names = sorted(describe(c) for c in cards)
if names == ["Ace of Hearts", "King of Diamonds"]:
    print("The Ace of Hearts and the King of Diamonds win a free meal.")
elif names == ["Ace of Clubs", "Queen of Diamonds"]:
    print("Bad luck! Please leave the table.")
    exit()
elif names == ["Ace of Spades", "Jack of Spades"]:
    print("Jackpot!")
else:
    print("Bad luck, no reward for this hand.")
while total(cards) < 21 and input("Do you want to hit? (yes/no) ").lower().startswith("y"):
    cards.append(deck.pop())
    print("You drew the", describe(cards[-1]))
    print("Your total is now", total(cards))
if total(cards) > 21:
    print("Busted! Hand over your wallet.")
