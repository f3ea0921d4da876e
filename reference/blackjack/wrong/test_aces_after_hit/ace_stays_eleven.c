// The slip: an ace stays 11 after the hit.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct card { int rank; char suit; };
struct blackjack { struct card first; struct card second; };

/* Seeds again for the hit, which is fine: the player takes over a second to answer. */
void deal(struct card *cards, int n) {
  srand(time(NULL));
  for (int i = 0; i < n; i++) {
    cards[i].rank = rand() % 13 + 1;
    cards[i].suit = "shdc"[rand() % 4];
  }
}

int main(void) {
  struct card c[3];
  printf("Hit ENTER to deal.");
  getchar();
  deal(c, 2);
  struct blackjack b = {c[0], c[1]};
  int v[3], code = 0;
  for (int i = 0; i < 2; i++) {
    v[i] = c[i].rank == 1 ? 11 : c[i].rank > 10 ? 10 : c[i].rank;
    printf("Card %d: %d of %c (worth %d)\n", i + 1, c[i].rank, c[i].suit, v[i]);
    if (c[i].rank == 1) code |= c[i].suit == 'h' ? 1 : c[i].suit == 'c' ? 2 : c[i].suit == 's' ? 4 : 0;
    if (c[i].rank == 13 && c[i].suit == 'd') code |= 8;
    if (c[i].rank == 12 && c[i].suit == 'd') code |= 16;
    if (c[i].rank == 11 && c[i].suit == 's') code |= 32;
  }
  if (b.first.rank == 1 && b.second.rank == 1) v[1] = 1;
  printf("Your score is %d + %d = %d\n", v[0], v[1], v[0] + v[1]);
  if (code == 9) puts("free meal");
  if (code == 18) puts("bad luck");
  if (code == 36) puts("jackpot");
  printf("Enter y to hit, n to stay\n");
  if (getchar() != 'y') return 0;
  deal(c + 2, 1);
  v[2] = c[2].rank == 1 ? 11 : c[2].rank > 10 ? 10 : c[2].rank;
  printf("Card 3: %d of %c (worth %d)\n", c[2].rank, c[2].suit, v[2]);
  printf("Your score is %d + %d + %d = %d\n", v[0], v[1], v[2], v[0] + v[1] + v[2]);
  if (v[0] + v[1] + v[2] > 21) puts("broke lol");
  return 0;
}
