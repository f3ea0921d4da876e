// The slip: two aces score 22.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct card { int rank; char suit; } Card;
typedef struct blackjack { Card first; Card second; } Hand;

const char *RANKS[] = {"Ace", "Two", "Three", "Four", "Five", "Six", "Seven",
                       "Eight", "Nine", "Ten", "Jack", "Queen", "King"};

Card draw(void) {
  Card c;
  char suits[] = {'s', 'c', 'h', 'd'};
  c.rank = rand() % 13 + 1;
  c.suit = suits[rand() % 4];
  return c;
}

void print(Card c) {
  printf("%s of %s", RANKS[c.rank - 1], c.suit == 's' ? "Spades" : c.suit == 'c' ? "Clubs"
         : c.suit == 'h' ? "Hearts" : "Diamonds");
}

int points(Card c) { return c.rank == 1 ? 11 : c.rank > 10 ? 10 : c.rank; }

int is(Card c, int rank, char suit) { return c.rank == rank && c.suit == suit; }

int pair(Hand h, char ace, int rank, char suit) {
  return (is(h.first, 1, ace) && is(h.second, rank, suit)) || (is(h.second, 1, ace) && is(h.first, rank, suit));
}

int main(void) {
  Hand h;
  char reply;
  srand((unsigned)time(NULL));
  puts("Welcome to the CS 54 casino! Get as close to 21 points as you can, or go bust.");
  puts("Ace of Hearts + King of Diamonds: free meal");
  puts("Ace of Clubs + Queen of Diamonds: bad luck");
  puts("Ace of Spades + Jack of Spades: JACKPOT");
  puts("You may hit once.\n");
  h.first = draw();
  h.second = draw();
  printf("You were dealt the "); print(h.first); printf(" and the "); print(h.second); puts(".");
  int total = points(h.first) + points(h.second);
  int aces = (h.first.rank == 1) + (h.second.rank == 1);
  printf("Total: %d (get close to 21)\n", total);
  if (pair(h, 'h', 13, 'd')) puts("Enjoy a free meal at the cafeteria!");
  else if (pair(h, 'c', 12, 'd')) { puts("Bad luck! Leave the table."); return 0; }
  else if (pair(h, 's', 11, 's')) puts("You hit the jackpot!");
  else puts("No jackpot this time.");
  printf("Would you like to hit? Over 21 and you bust. [y/n]: ");
  scanf(" %c", &reply);
  if (reply == 'y' || reply == 'Y') {
    Card c = draw();
    printf("Your third card is the "); print(c); puts(".");
    total += points(c);
    aces += c.rank == 1;
    while (total > 21 && aces > 0) { total -= 10; aces--; }
    printf("Total: %d (get close to 21)\n", total);
    if (total > 21) puts("Ha! You went bust.");
    else puts("You did not bust.");
  }
  return 0;
}
