#include <assert.h>

#include "gcd.h"

int main(void) {
  assert(gcd(12, 18) == 6);
  assert(gcd(7, 0) == 7);
  assert(gcd(-4, 0) == 4);
  return 0;
}
