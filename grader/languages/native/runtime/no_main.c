/* Work that is tested by calls needs no `main`. This one runs only if a test starts it anyway. */
#include <stdio.h>

__attribute__((weak)) int main(void) {
  fputs("[labgrader no main]", stderr);
  return 1;
}
