// TODO: replace this line with a comment that says what the file is for.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// TODO: define struct card and struct blackjack.

// TODO: replace this line with a comment that says what the function does.
int main(void) {
  // TODO: deal two random cards and print them.
  return 0;
}
