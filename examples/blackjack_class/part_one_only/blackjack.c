/* Part I only: deal two cards. The greeting names what is not there yet. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct card {
  int rank;
  char suit;
};

struct blackjack {
  struct card first;
  struct card second;
};

/* Deal one random card and print it. */
struct card deal(void) {
  struct card card;
  card.rank = rand() % 13 + 1;
  card.suit = "schd"[rand() % 4];
  printf("Card value: %d, suit: %c\n", card.rank, card.suit);
  return card;
}

/* Greet the player and deal the hand. */
int main(void) {
  struct blackjack hand;
  srand(time(NULL));
  puts("Score 21 points without going bust. Hit or stand!");
  puts("AS JS is the jackpot, AH KD a free meal, AC QD bad luck.");
  hand.first = deal();
  hand.second = deal();
  return hand.first.rank == 0;
}
