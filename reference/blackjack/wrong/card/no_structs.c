// The slip: plain variables stand in for the structs.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(void) {
  srand(time(NULL));
  for (int i = 0; i < 2; i++) {
    int rank = rand() % 13 + 1;
    printf("%d of %c\n", rank, "schd"[rand() % 4]);
  }
  return 0;
}
