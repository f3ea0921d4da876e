"""This describes C++."""

from grader.languages.braces.syntax import brace_syntax
from grader.languages.description import Language, Notation

_NATIVE = "grader.languages.native"
_CLEARS_INPUT = (
    r"\b(?:fflush|rewind) *\( *stdin *\)|\bcin\.sync *\( *\)",
    "That clears typed input only with some Windows tools. Here the rest of the line stays, and "
    "the next read takes it. Skip it with `cin.ignore(10000, '\\n')`.",
)
_DOUBLE = """\
#include <iostream>
int main() {
  int n = 0;
  std::cin >> n;
  std::cout << 2 * n << "\\n";
}
"""


SYNTAX = brace_syntax("tree_sitter_cpp", f"{_NATIVE}.style:GUIDE", f"{_NATIVE}.outline:CppReader")
LANGUAGE = Language(
    "cpp",
    "C++",
    __package__,
    endings=(".cpp", ".cc", ".cxx", ".c++", ".C"),
    signs=r"#\s*include\s*<\w+>",
    header_endings=(".h", ".hh", ".hpp", ".hxx", ".tpp", ".ipp"),
    notation=Notation(
        "nullptr",
        exceptions={
            "ValueError": "std::invalid_argument",
            "IndexError": "std::out_of_range",
            "ArithmeticError": "std::overflow_error",
            "RuntimeError": "std::runtime_error",
        },
    ),
    compiler="g++",
    suites=f"{_NATIVE}.suites:CPP_SUITES",
    pitfalls=(_CLEARS_INPUT,),
    mender=f"{_NATIVE}.mending:CppMender",
    importer="grader.languages.native.importing:CPP_IMPORTER",
    self_test=("double.cpp", _DOUBLE),
    syntax=SYNTAX,
    highlighter="cpp",
    control=f"{_NATIVE}.control:NativeControl",
    has_sanitizers=True,
    standard_flag="-std=gnu++17",
    optimising_flags="-O2",
)
