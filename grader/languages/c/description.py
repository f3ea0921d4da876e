"""This describes C."""

from grader.languages.braces.syntax import brace_syntax
from grader.languages.description import Language, Notation

_NATIVE = "grader.languages.native"
_CLEARS_INPUT = (
    r"\b(?:fflush|rewind) *\( *stdin *\)",
    "That clears typed input only with some Windows tools. Here the rest of the line stays, and "
    "the next read takes it. Skip it with "
    "`int c; while ((c = getchar()) != '\\n' && c != EOF) {}`.",
)
_TYPES = {"long": "long long", "float": "double", "str": "char *"}
_DOUBLE = """\
#include <stdio.h>
int main(void) {
  int n = 0;
  if (scanf("%d", &n) == 1) printf("%d\\n", 2 * n);
  return 0;
}
"""


SYNTAX = brace_syntax("tree_sitter_c", f"{_NATIVE}.style:GUIDE", f"{_NATIVE}.outline:CReader")
LANGUAGE = Language(
    "c",
    "C",
    __package__,
    endings=(".c",),
    signs=r"#\s*include\s*<\w+\.h>",
    notation=Notation(
        "NULL",
        array=lambda declared: (
            f"({_TYPES.get(declared.scalar, declared.scalar)}{'[]' * declared.depth})"
        ),
        passes_length=True,
        has_classes=False,
    ),
    compiler="gcc",
    suites=f"{_NATIVE}.suites:C_SUITES",
    pitfalls=(_CLEARS_INPUT,),
    mender=f"{_NATIVE}.mending:CMender",
    importer="grader.languages.native.importing:C_IMPORTER",
    self_test=("double.c", _DOUBLE),
    syntax=SYNTAX,
    highlighter="c",
    control=f"{_NATIVE}.control:NativeControl",
    has_sanitizers=True,
    standard_flag="-std=gnu17",
    optimising_flags="-O2",
)
