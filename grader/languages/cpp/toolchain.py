"""C++, with GCC or Clang."""

from grader.languages.cpp.description import LANGUAGE
from grader.languages.cpp.harness import CppHarness
from grader.languages.native.program import NativeToolchain


class Cpp(NativeToolchain):
    language = LANGUAGE
    commands = ("g++", "clang++", "c++")
    dialect = "c++"
    harness = CppHarness()
    packages = ("build-essential", "gcc-c++")


TOOLCHAIN = Cpp()
