// The slip: ranks run from 0 to 13.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct card { int rank; char suit; };
struct blackjack { struct card first, second; };

static int below(int n) { return (int)(rand() / (RAND_MAX + 1.0) * n); }

static void fill(struct card *c) {
  c->suit = "hdsc"[below(4)];
  c->rank = below(14);
}

static int hand_value(const int *ranks, int n) {
  int sum = 0, ace = 0;
  for (int i = 0; i < n; i++) {
    sum += ranks[i] >= 10 ? 10 : ranks[i];
    if (ranks[i] == 1) ace = 1;
  }
  if (ace && sum <= 11) sum += 10;
  return sum;
}

int main(void) {
  struct blackjack b;
  char line[16];
  srand(time(0) ^ getpid());
  printf("Shuffling");
  for (int i = 0; i < 3; i++) { putchar('.'); sleep(1); }
  fill(&b.first);
  fill(&b.second);
  printf("\nCard 1\n  Rank: %d\n  Suit: %c\n", b.first.rank, b.first.suit);
  printf("Card 2\n  Rank: %d\n  Suit: %c\n", b.second.rank, b.second.suit);
  int ranks[3] = {b.first.rank, b.second.rank};
  printf("Hand value:\n%d\n", hand_value(ranks, 2));
  struct card low = b.first, high = b.second;
  if (low.rank > high.rank) { low = b.second; high = b.first; }
  if (low.rank == 1) {
    if (low.suit == 'h' && high.rank == 13 && high.suit == 'd') puts("Reward: FREE MEAL");
    if (low.suit == 'c' && high.rank == 12 && high.suit == 'd') puts("Reward: BAD LUCK");
    if (low.suit == 's' && high.rank == 11 && high.suit == 's') puts("Reward: JACKPOT");
  }
  if (hand_value(ranks, 2) == 21) return 0;
  puts("Hit or stand?\n  y - hit\n  n - stand");
  printf("> ");
  if (fgets(line, sizeof line, stdin) && line[0] == 'y') {
    struct card c;
    fill(&c);
    ranks[2] = c.rank;
    printf("Card 3\n  Rank: %d\n  Suit: %c\n", c.rank, c.suit);
    printf("Hand value:\n%d\n", hand_value(ranks, 3));
    if (hand_value(ranks, 3) > 21) puts("BROKE!");
  }
  return 0;
}
