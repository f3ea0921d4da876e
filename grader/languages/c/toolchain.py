"""C, with GCC or Clang."""

from grader.languages.c.description import LANGUAGE
from grader.languages.c.harness import CHarness
from grader.languages.native.program import NativeToolchain


class C(NativeToolchain):
    language = LANGUAGE
    commands = ("gcc", "clang", "cc")
    dialect = "c"
    harness = CHarness()
    packages = ("build-essential", "gcc")


TOOLCHAIN = C()
