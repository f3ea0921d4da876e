"""C, with GCC or Clang."""

from grader.languages.c.harness import CHarness
from grader.languages.native.program import NativeLanguage

_DOUBLE = """\
#include <stdio.h>
int main(void) {
  int n = 0;
  if (scanf("%d", &n) == 1) printf("%d\\n", 2 * n);
  return 0;
}
"""


class C(NativeLanguage):
    id = "c"
    title = "C"
    self_test = ("double.c", _DOUBLE)
    commands = ("gcc", "clang", "cc")
    dialect = "c"
    harness = CHarness()
    packages = ("build-essential", "gcc")


LANGUAGE = C()
