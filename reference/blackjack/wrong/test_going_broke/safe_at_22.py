# The slip: 22 does not count as broke.
import random
from datetime import datetime

class Card:
    def __init__(self, rank, suit):
        self.rank = rank
        self.suit = suit


class Blackjack:
    def __init__(self, first, second):
        self.first = first
        self.second = second


WORDS = "ace two three four five six seven eight nine ten jack queen king".split()
SUITS = {"s": "spades", "c": "clubs", "h": "hearts", "d": "diamonds"}


def deal():
    return Card(int(random.random() * 13) + 1, random.choices(list(SUITS))[0])


def say(card):
    return WORDS[card.rank - 1] + " of " + SUITS[card.suit]


def tally(ranks):
    hard = sum(min(rank, 10) for rank in ranks)
    return hard + 10 if 1 in ranks and hard <= 11 else hard


def main():
    random.seed(datetime.now().timestamp())
    print(f"It is {datetime.now():%H:%M}. You have 100 points.")
    if input("Ready to play? (y/n) ") != "y":
        return
    bet = int(input("How much do you bet? "))
    hand = Blackjack(deal(), deal())
    ranks = [hand.first.rank, hand.second.rank]
    print("1. " + say(hand.first) + "\n2. " + say(hand.second))
    print("Your total is...", tally(ranks))
    both = {say(hand.first), say(hand.second)}
    if both == {"ace of hearts", "king of diamonds"}:
        print("That is worth a free meal.")
    elif both == {"ace of clubs", "queen of diamonds"}:
        print("Bad luck. You can't hit.")
        return
    elif both == {"ace of spades", "jack of spades"}:
        print("Jackpot! You win $" + str(3 * bet))
    if tally(ranks) > 16:
        print("Careful, you might go bust.")
    if input("Hit? ") == "y":
        third = deal()
        ranks.append(third.rank)
        print("3. " + say(third))
        print("Your total is...", tally(ranks))
        print("Bust!" if tally(ranks) > 22 else "You didn't go bust!")
    if input("Continue? (y/n) ") == "y":
        main()


main()
