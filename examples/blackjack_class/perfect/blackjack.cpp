// Blackjack with a reward plan: deal two cards, and offer a third.
#include <cstdlib>
#include <ctime>
#include <iostream>

const int LIMIT = 21;

struct card {
  int rank;
  char suit;
};

struct blackjack {
  card first;
  card second;
};

// Return a random card.
card deal() {
  card dealt;
  dealt.rank = std::rand() % 13 + 1;
  dealt.suit = "schd"[std::rand() % 4];
  return dealt;
}

// Print a card, such as 1h or 10s.
void show(card dealt) {
  std::cout << "Card: " << dealt.rank << dealt.suit << "\n";
}

// Return what a card is worth, with an ace as 1.
int value(card dealt) {
  return dealt.rank > 10 ? 10 : dealt.rank;
}

// Return the best score: one ace counts 11 if there is room.
int best(int total, bool has_ace) {
  return has_ace && total + 10 <= LIMIT ? total + 10 : total;
}

// Tell whether either card of the hand has this rank and suit.
bool holds(blackjack hand, int rank, char suit) {
  return (hand.first.rank == rank && hand.first.suit == suit) ||
         (hand.second.rank == rank && hand.second.suit == suit);
}

// Play one hand.
int main() {
  std::srand(std::time(nullptr));
  blackjack hand;
  hand.first = deal();
  hand.second = deal();
  show(hand.first);
  show(hand.second);
  int total = value(hand.first) + value(hand.second);
  bool has_ace = hand.first.rank == 1 || hand.second.rank == 1;
  std::cout << "Score: " << best(total, has_ace) << "\n";
  if (holds(hand, 1, 'h') && holds(hand, 13, 'd'))
    std::cout << "You win a free meal at the cafeteria!\n";
  if (holds(hand, 1, 'c') && holds(hand, 12, 'd'))
    std::cout << "Bad luck: you must leave the table.\n";
  if (holds(hand, 1, 's') && holds(hand, 11, 's'))
    std::cout << "Jackpot! You win three times the usual.\n";
  std::cout << "Hit? (y/n) ";
  if (std::cin.get() == 'y') {
    card third = deal();
    show(third);
    total = best(total + value(third), has_ace || third.rank == 1);
    std::cout << "Score: " << total << "\n";
    if (total > LIMIT)
      std::cout << "You went broke. The casino thanks you!\n";
  }
}
