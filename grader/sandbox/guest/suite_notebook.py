"""Running a notebook's cells without Jupyter."""

from __future__ import annotations
import __future__

import ast
import builtins
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any


def prepare(folder: str, cells: Sequence[str]) -> None:
    """Stand-ins for what tests import notebooks with, and for what Jupyter and Colab provide."""
    sys.modules.setdefault("import_ipynb", ModuleType("import_ipynb"))
    for name in ("ipynb", "ipynb.fs", "ipynb.fs.full", "ipynb.fs.defs"):
        vars(sys.modules.setdefault(name, ModuleType(name)))["__path__"] = [folder]
    vars(builtins).setdefault("display", lambda *values, **_: print(*values))
    if any("google.colab" in cell or "get_ipython" in cell for cell in cells):
        from unittest.mock import MagicMock

        vars(builtins)["get_ipython"] = MagicMock()
        for name in ("google", "google.colab"):
            sys.modules.setdefault(name, MagicMock())


def run_cell(file: str, cell: str, names: dict[str, Any]) -> Iterator[BaseException]:
    """Its errors. A failed import does not end it: students have packages that the lab has not."""
    future = __future__.annotations
    try:
        for statement in ast.parse(cell, file).body:
            flags = future.compiler_flag if names.get("annotations") is future else 0
            try:
                exec(compile(ast.Module([statement], []), file, "exec", flags, True), names)
            except ImportError as error:
                yield error
    except (Exception, SystemExit) as error:
        yield error
