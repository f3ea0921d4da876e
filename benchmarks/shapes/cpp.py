"""ThirtyOne in C++."""

_HEAD = [
    """
?file
#include <iostream>
#include <sstream>
#include <string>
#include <vector>
using namespace std;

const int $LIMIT = $limit;
const double $TRIPLE = $triple;
""",
    """
?file
#include <vector>
#include <string>
#include <sstream>

using namespace std;
?limit
constexpr int $LIMIT = $limit;
constexpr double $TRIPLE = $triple;
""",
    """
?file
#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <sstream>
#include <vector>
using namespace std;
#define $LIMIT $limit
#define $TRIPLE $triple
""",
]
_CARD = [
    """
?card
int $card_value(const string& $card) {
  if ($card == "A") {
    return 1;
  }
  if ($card == "J" || $card == "$queen" || $card == "K") {
    return $face;
  }
  return stoi($card$digits);
}
""",
    """
int $card_value(string $card) {
  ?card
  if (string("J${queen}K").find($card) != string::npos) return $face;
  return $card == "A" ? 1 : stoi($card$digits);
}
""",
]
_HAND = [
    """
?hand
double $hand_value(const string& $hand) {
  istringstream $reader($hand);
  string $cards[3];
  int $total = 0, $aces = 0;
  for (string& $card : $cards) {
    $reader >> $card;
    $total += $card_value($card);
    $aces += $card == "A";
  }
  ?ace
  while ($aces-- > 0 && $total + 10 $fits $LIMIT) {
    $total += 10;
  }
  return $cards[0] == $cards[1] && $cards[1] == $cards[$third] ? $TRIPLE : $total;
}
""",
    """
double $hand_value(string $hand) {
  ?hand
  stringstream $reader($hand);
  vector<string> $cards(3);
  $reader >> $cards[0] >> $cards[1] >> $cards[2];
  ?triple
  if ($cards[0] == $cards[1] && $cards[0] == $cards[$third]) {
    return $TRIPLE;
  }
  int $total = 0;
  for (const auto& $card : $cards) $total += $card_value($card);
  for (const auto& $card : $cards) {
    if ($card == "A" && $total + 10 $fits $LIMIT) $total += 10;
  }
  return $total;
}
""",
]
_WINNER = [
    """
class ThirtyOne {
public:
  ?winner
  int $method(vector<string> $hands) {
    int $best = 0;
    double $top = -1;
    for (size_t $seat = 0; $seat < $hands.size()$short; $seat++) {
      double $value = $hand_value($hands[$seat]);
      if ($value $beats $top) {
        $top = $value;
        $best = $seat;
      }
    }
    return $best$offset$unclosed;
  }
};
""",
    """
struct ThirtyOne {
  int $method(const vector<string>& $hands) {
    ?winner
    vector<double> $values;
    for (const string& $hand : $hands) $values.push_back($hand_value($hand));
    int $best = 0;
    for (int $seat = 1; $seat < (int)$values.size()$short; ++$seat) {
      ?tie
      if ($values[$seat] $beats $values[$best]) $best = $seat;
    }
    return $best$offset$unclosed;
  }
};
""",
]
STEPS = [_HEAD, _CARD, _HAND, _WINNER]
