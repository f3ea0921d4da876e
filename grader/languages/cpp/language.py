"""C++, with GCC or Clang."""

from grader.languages.cpp.harness import CppHarness
from grader.languages.native.program import NativeLanguage

_DOUBLE = """\
#include <iostream>
int main() {
  int n = 0;
  std::cin >> n;
  std::cout << 2 * n << "\\n";
}
"""


class Cpp(NativeLanguage):
    id = "cpp"
    title = "C++"
    self_test = ("double.cpp", _DOUBLE)
    commands = ("g++", "clang++", "c++")
    dialect = "c++"
    harness = CppHarness()
    packages = ("build-essential", "gcc-c++")


LANGUAGE = Cpp()
