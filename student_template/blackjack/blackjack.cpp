// TODO: replace this line with a comment that says what the file is for.
#include <cstdlib>
#include <ctime>
#include <iostream>

// TODO: define struct card and struct blackjack.

// TODO: replace this line with a comment that says what the function does.
int main() {
  // TODO: deal two random cards and print them.
  return 0;
}
