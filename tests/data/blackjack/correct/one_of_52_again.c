#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

struct card { int rank; char suit; };
struct blackjack { struct card first; struct card second; };

struct card from_number(int n) {
  struct card c = {n % 13 + 1, "cdhs"[n / 13]};
  return c;
}

void put(struct card c) { printf(" %c%c", "A23456789TJQK"[c.rank - 1], c.suit); }

int main() {
  struct timeval now;
  char name[40], go = 'y';
  gettimeofday(&now, NULL);
  srandom(now.tv_usec);
  printf("What's your name? ");
  scanf("%39s", name);
  while (go == 'y') {
    int a = random() % 52, b;
    do b = random() % 52; while (b == a);
    struct blackjack bj = {from_number(a), from_number(b)};
    struct card held[22] = {bj.first, bj.second};
    int count = 2;
    for (;;) {
      int sum = 0, soft = 0;
      printf("%s, your hand is as follows:", name);
      for (int i = 0; i < count; i++) {
        put(held[i]);
        sum += held[i].rank < 10 ? held[i].rank : 10;
        soft |= held[i].rank == 1;
      }
      if (soft && sum + 10 <= 21) sum += 10;
      printf("\nThat counts as %d points.\n", sum);
      if (count == 2) {
        if ((a == 26 && b == 25) || (a == 25 && b == 26)) puts("Have a free meal on us.");
        if ((a == 0 && b == 24) || (a == 24 && b == 0)) puts("Bad luck, out you go.");
        if ((a == 39 && b == 49) || (a == 49 && b == 39)) puts("Jackpot, 3x your win!");
      }
      if (sum > 21) { puts("Ah, bad luck: you are broke."); break; }
      printf("hit (y/n)? ");
      scanf(" %c", &go);
      if (go != 'y') break;
      held[count++] = from_number(random() % 52);
    }
    printf("Play again? (y/n) ");
    scanf(" %c", &go);
  }
}
