#include <iostream>
#include <random>
#include <string>
#include <vector>
using namespace std;

struct card { int rank; char suit; };
struct blackjack { card first; card second; };

random_device device;
mt19937 engine(device());

card randomCard() {
  uniform_int_distribution<int> rank(1, 13), suit(0, 3);
  return card{rank(engine), "schd"[suit(engine)]};
}

string text(const card& c) {
  string rank = c.rank == 1 ? "A" : c.rank == 11 ? "J" : c.rank == 12 ? "Q" : c.rank == 13 ? "K" : to_string(c.rank);
  return rank + char(toupper(c.suit));
}

int score(const vector<card>& cards) {
  int sum = 0;
  bool ace = false;
  for (const card& c : cards) { sum += min(c.rank, 10); ace = ace || c.rank == 1; }
  return ace && sum < 12 ? sum + 10 : sum;
}

int main() {
  ios::sync_with_stdio(false);
  blackjack game{randomCard(), randomCard()};
  vector<card> cards{game.first, game.second};
  string both = text(game.first) + " " + text(game.second);
  cout << "YOUR CARDS: " << both << endl << "AN ACE COUNTS AS 11. SCORE: " << score(cards) << endl;
  if (both == "AH KD" || both == "KD AH") cout << "FREE MEAL!" << endl;
  if (both == "AC QD" || both == "QD AC") cout << "BAD LUCK!" << endl;
  if (both == "AS JS" || both == "JS AS") cout << "JACKPOT!" << endl;
  cout << "HIT? ";
  string reply;
  getline(cin, reply);
  if (reply == "y") {
    cards.push_back(randomCard());
    cout << "YOUR CARDS: " << both << " " << text(cards[2]) << endl << "SCORE: " << score(cards) << endl;
    if (score(cards) > 21) cout << "BUST!" << endl;
  }
}
