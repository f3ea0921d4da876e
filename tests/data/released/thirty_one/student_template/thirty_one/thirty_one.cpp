// TODO: replace this line with a comment that says what the file is for.
#include <string>
#include <vector>
using namespace std;

class ThirtyOne {
public:
  // TODO: replace this line with a comment that says what the method does.
  int findWinner(vector<string> hands) {
    // TODO: return the index of the best hand.
    return -1;
  }
};
