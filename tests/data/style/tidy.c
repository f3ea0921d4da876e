/* Deal cards, in every shape of statement that the guide allows.
       The inside of a comment is free. */
#include <stdio.h>
#define TWICE(x) \
        do { x; x; } while (0)

static const char *const NAMES[] = {
      "ace", "two // no comment",
};

typedef struct {
  int rank;
  char suit;
} card;

enum colour {
  RED,
  BLACK
};

// Return what one card is worth.
static int worth(card dealt,
                 int soft);

static int worth(card dealt,
                 int soft)
{
  if (dealt.rank == 1 &&
      soft) {
    return 11;
  } else if (dealt.rank > 10)
    return 10;
  else
  if (soft)
    {
      soft = 0;
    }
  else
  {
    for (int i = 0; i < 3; i++)
      while (soft)
        puts("this line is just eighty columns long, at two spaces a level...");
  }
  return dealt.rank;
}

int main(void) {
  // Show one card.
  card dealt = {1, 's'};
  switch (dealt.suit) {
  case 's':
  case 'c': {
    puts("black");
  } break;
  default:
    break;
  }
  switch (dealt.rank) {
    case 1: return 1;
    default:
      break;
  }
#ifdef DEBUG
  puts(NAMES[0]);
#endif
done:
  do {
    dealt.rank++;
  }
  while (dealt.rank < 3);
  if (dealt.rank) return worth(dealt, 0);
  return 0;
}
