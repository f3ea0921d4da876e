"""This describes Java."""

import re

from grader.languages.braces.syntax import brace_syntax
from grader.languages.description import Language, Notation

TYPES = {"int": "int", "long": "long", "float": "double", "bool": "boolean", "str": "String"}
_DOUBLE = """\
public class Twice {
  public static void main(String[] args) {
    System.out.println(2 * new java.util.Scanner(System.in).nextInt());
  }
}
"""


def _class_name(lab_id: str) -> str:
    name = "".join(word[:1].upper() + word[1:] for word in re.split(r"[_-]", lab_id))
    is_taken = name in ("Object", "Scanner", "String", "System")
    return f"Lab{name}" if name[:1].isdigit() or is_taken else name


SYNTAX = brace_syntax(
    "tree_sitter_java", f"{__package__}.style:GUIDE", f"{__package__}.outline:JavaReader"
)
LANGUAGE = Language(
    "java",
    "Java",
    __package__,
    endings=(".java",),
    signs=r"\bString\s*\[|\bSystem\.out\b",
    notation=Notation(
        "null",
        "new ",
        lambda each: f"new {TYPES[each.scalar]}{'[]' * each.depth} ",
        exceptions={
            "ValueError": "IllegalArgumentException",
            "IndexError": "IndexOutOfBoundsException",
            "ArithmeticError": "ArithmeticException",
            "ZeroDivisionError": "ArithmeticException",
            "RuntimeError": "IllegalStateException",
        },
    ),
    compiler="javac",
    suites=f"{__package__}.suites:SUITES",
    mender=f"{__package__}.mending:JavaMender",
    importer=f"{__package__}.importing:IMPORTER",
    self_test=("Twice.java", _DOUBLE),
    syntax=SYNTAX,
    highlighter="java",
    file_names_class=True,
    file_stem=_class_name,
)
