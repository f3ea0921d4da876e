// ThirtyOne: find the player with the best three-card hand.
#include <sstream>
#include <string>
#include <vector>
using namespace std;

const int LIMIT = 31;
const int ACE_BONUS = 10;
const double TRIPLE = 30.5;

// Returns what one card is worth, with an ace as 1.
int cardValue(const string& card) {
  if (card == "A") {
    return 1;
  }
  if (card == "J" || card == "Q" || card == "K") {
    return 10;
  }
  return stoi(card);
}

// Returns what one hand, such as "A 10 K", is worth.
double handValue(const string& hand) {
  istringstream words(hand);
  string cards[3];
  words >> cards[0] >> cards[1] >> cards[2];
  if (cards[0] == cards[1] && cards[1] == cards[2]) {
    return TRIPLE;
  }
  int total = cardValue(cards[0]) + cardValue(cards[1]) + cardValue(cards[2]);
  // Each ace has counted 1 so far. Make it 11 where there is room.
  for (const string& card : cards) {
    if (card == "A" && total + ACE_BONUS <= LIMIT) {
      total += ACE_BONUS;
    }
  }
  return total;
}

class ThirtyOne {
public:
  // Returns the index of the best hand; a tie goes to the first.
  int findWinner(vector<string> hands) {
    int winner = 0;
    double best = 0;
    for (size_t i = 0; i < hands.size(); i++) {
      double value = handValue(hands[i]);
      if (value > best) {
        best = value;
        winner = static_cast<int>(i);
      }
    }
    return winner;
  }
};
