#include <algorithm>
#include <vector>
using namespace std;

// Deal cards, in every shape of statement that the guide allows.

extern "C" {
int puts(const char *text);
}

namespace casino {
constexpr int LIMIT = 21;

class Hand {
 public:
  // Start with one card.
  explicit Hand(int first)
      : cards{first} {
    cards.reserve(3);
  }

 private:
  vector<int> cards;
};

struct Card {
public:
  int rank;
};

namespace detail {
  // Put the best card first.
  template <typename T>
  void order(vector<T> &cards) {
    sort(cards.begin(), cards.end(),
         [](const T &a, const T &b) {
           return a > b;
         });
    auto show = [&](int card) {
      puts(R"(a raw
   string {)");
    };
    try {
      for (auto card : cards)
        show(card);
    }
    catch (...) {
      throw;
    }
  }
}
}  // namespace casino
