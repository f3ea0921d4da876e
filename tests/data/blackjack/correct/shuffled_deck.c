#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct card { int rank; char suit; };
struct blackjack { struct card first; struct card second; };

void show(const char *label, struct card c) {
  static const char *faces[] = {"", "A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"};
  printf("%s [%s%s]\n", label, faces[c.rank], c.suit == 's' ? "♠️" : c.suit == 'c' ? "♣️" : c.suit == 'h' ? "♥️" : "♦️");
}

int count(struct card *cards, int n) {
  int total = 0, aces = 0;
  for (int i = 0; i < n; i++) {
    if (cards[i].rank == 1) { total += 11; aces++; }
    else total += cards[i].rank > 10 ? 10 : cards[i].rank;
  }
  for (; total > 21 && aces; aces--) total -= 10;
  return total;
}

int has(struct blackjack *b, int rank, char suit) {
  return (b->first.rank == rank && b->first.suit == suit) || (b->second.rank == rank && b->second.suit == suit);
}

int main(void) {
  struct card deck[52];
  srand(time(NULL));
  for (int i = 0; i < 52; i++) deck[i] = (struct card){i / 4 + 1, "schd"[i % 4]};
  for (int i = 51; i > 0; i--) {
    int j = rand() % (i + 1);
    struct card kept = deck[i];
    deck[i] = deck[j];
    deck[j] = kept;
  }
  struct blackjack b = {deck[0], deck[1]};
  show("First card: ", b.first);
  show("Second card:", b.second);
  printf("Score = %d/21\n", count(deck, 2));
  printf("Free meal: %s\n", has(&b, 1, 'h') && has(&b, 13, 'd') ? "yes" : "no");
  printf("Bad luck: %s\n", has(&b, 1, 'c') && has(&b, 12, 'd') ? "yes" : "no");
  printf("Jackpot: %s\n", has(&b, 1, 's') && has(&b, 11, 's') ? "yes" : "no");
  printf("Do you want a hit? ");
  if (getchar() == 'y') {
    show("Third card: ", deck[2]);
    printf("Score = %d/21\n", count(deck, 3));
    if (count(deck, 3) > 21) printf("Oh no you busted\n");
  }
  return 0;
}
