// Prints the winner of the hands on the command line.
#include "thirty_one.cpp"

#include <cstdio>

int main(int count, char** words) {
  std::vector<std::string> hands(words + 1, words + count);
  std::printf("%d\n", ThirtyOne().findWinner(hands));
}
