// The slip: seeding again for each card deals one card twice.
/* Blackjack with a reward plan: deal two cards, and offer a third. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LIMIT 21

struct card {
  int rank;
  char suit;
};

struct blackjack {
  struct card first;
  struct card second;
};

/* Return a random card. */
struct card deal(void) {
  struct card card;
  srand(time(NULL));
  card.rank = rand() % 13 + 1;
  card.suit = "schd"[rand() % 4];
  return card;
}

/* Print a card, such as 1h or 10s. */
void show(struct card card) {
  printf("Card: %d%c\n", card.rank, card.suit);
}

/* Return what a card is worth, with an ace as 1. */
int value(struct card card) {
  return card.rank > 10 ? 10 : card.rank;
}

/* Return the best score: one ace counts 11 if there is room. */
int best(int total, int has_ace) {
  return has_ace && total + 10 <= LIMIT ? total + 10 : total;
}

/* Tell whether either card of the hand has this rank and suit. */
int holds(struct blackjack hand, int rank, char suit) {
  return (hand.first.rank == rank && hand.first.suit == suit) ||
         (hand.second.rank == rank && hand.second.suit == suit);
}

/* Play one hand. */
int main(void) {
  struct blackjack hand;
  hand.first = deal();
  hand.second = deal();
  show(hand.first);
  show(hand.second);
  int total = value(hand.first) + value(hand.second);
  int has_ace = hand.first.rank == 1 || hand.second.rank == 1;
  printf("Score: %d\n", best(total, has_ace));
  if (holds(hand, 1, 'h') && holds(hand, 13, 'd'))
    puts("You win a free meal at the cafeteria!");
  if (holds(hand, 1, 'c') && holds(hand, 12, 'd'))
    puts("Bad luck: you must leave the table.");
  if (holds(hand, 1, 's') && holds(hand, 11, 's'))
    puts("Jackpot! You win three times the usual.");
  printf("Hit? (y/n) ");
  if (getchar() == 'y') {
    struct card third = deal();
    show(third);
    total = best(total + value(third), has_ace || third.rank == 1);
    printf("Score: %d\n", total);
    if (total > LIMIT)
      puts("You went broke. The casino thanks you!");
  }
}
