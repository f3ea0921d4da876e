"""This describes Python."""

import keyword
import re
import sys

from grader.languages.description import Language
from grader.languages.python import notebook
from grader.languages.python.syntax import SYNTAX


def _module_name(lab_id: str) -> str:
    """Give a module's name that nothing takes for a library or a test."""
    stem = lab_id.replace("-", "_").lower()
    taken = stem in (*sys.stdlib_module_names, "conftest", "grader", "pytest", *keyword.kwlist)
    stem = f"lab_{stem}" if taken or re.match(r"\d|test_", stem) else stem
    return f"{stem}_lab" if stem.endswith("_test") else stem


LANGUAGE = Language(
    "python",
    "Python",
    __package__,
    endings=(".py", ".pyw"),
    signs=r"(?m)^\s*(?:def|import|from|print)\b[^;{]*$",
    suites=f"{__package__}.suites:SUITES",
    mender=f"{__package__}.mending:PythonMender",
    slips_at_run_time=r"NameError|UnboundLocalError|ImportError|ModuleNotFound|has no attribute",
    importer=f"{__package__}.importing:IMPORTER",
    packed_endings=(notebook.ENDING,),
    unpack=notebook.unpack,
    pack=notebook.pack,
    typed_in=notebook.typed_in,
    repack=notebook.by_cell,
    self_test=("double.py", "print(2 * int(input()))\n"),
    syntax=SYNTAX,
    highlighter="python",
    control=f"{__package__}.control:PythonControl",
    file_stem=_module_name,
)
