"""This runs a notebook's cells in IPython's own shell, as a Jupyter kernel would.

There are three differences. Shell lines do nothing, a failed import does not end its cell, and
Colab and the checkers that notebooks call have stand-ins.
"""

from __future__ import annotations

import ast
import builtins
import os
import sys
import tempfile
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from grader.sandbox.guest import asserts

from .observer import CELL_SIGN, NAME, Observer

INLINE = "module://matplotlib_inline.backend_inline"
Cell = tuple[int, str, str]  # the line above it in the notebook's script, its grading id, its code
_SHELL_LINES = ("pip", "conda", "mamba", "micromamba", "uv")
_SHELL_CELLS = ("bash", "sh", "script", "!", "system", "sx")
os.environ["MPLBACKEND"] = INLINE


class _Compiler(CachingCompiler):
    cell_name = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        name, self.cell_name = self.cell_name, ""  # a magic may run a cell of its own
        return name or f"<cell {number}>"


class _QuietResults(DisplayHook):
    def write_output_prompt(self) -> None:
        """Print nothing.

        Jupyter shows a cell's value beside what it prints, and not as part of that.
        """

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        """Show nothing, since nobody looks at the notebook."""


class _QuietDisplays(DisplayPublisher):
    def publish(self, *args: Any, **named: Any) -> None:
        """Show nothing, since nobody looks at the notebook."""

    def clear_output(self, wait: bool = False) -> None:
        """Do nothing, since there is nothing to clear."""


class _Shell(InteractiveShell):
    def system(self, cmd: str) -> None:
        """Do nothing. Shell lines install packages or fetch data, which the lab provides itself."""

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        return SList() if split else ""

    def enable_gui(self, gui: str | None = None) -> None:
        """Do nothing, since there is no screen."""

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        return super().enable_matplotlib("inline")  # type: ignore[no-untyped-call]

    def showtraceback(self, *args: Any, **named: Any) -> None:
        """Do nothing, since the observer reports errors."""

    def showsyntaxerror(self, *args: Any, **named: Any) -> None:
        """Do nothing, since the observer reports errors."""

    def ask_exit(self) -> None:
        """Do nothing. A cell's `exit()` would stop the kernel, and the tests with it."""


class _ForgivingImports(ast.NodeTransformer):
    """This lets a cell go on after a failed import.

    Students have packages at home that the lab has not, and often never use them.
    """

    def visit_Module(self, node: ast.Module) -> ast.Module:
        for index, statement in enumerate(node.body):
            is_import = isinstance(statement, ast.Import | ast.ImportFrom)
            if is_import and getattr(statement, "module", "") != "__future__":
                report = ast.Call(ast.Name(f"{NAME} notes", ast.Load()), [], [])
                handler = ast.ExceptHandler(
                    ast.Name("ImportError", ast.Load()), None, [ast.Expr(report)]
                )
                node.body[index] = ast.copy_location(
                    ast.Try([statement], [handler], [], []), statement
                )
        return node


class Notebook:
    def __init__(self, observer: Observer, name: str, module: ModuleType) -> None:
        self._observer, self.name = observer, name
        self.cells: list[Cell] = observer.orders["notebooks"][name]
        self.names = vars(module)
        module.__name__ = "__main__"
        _install_stand_ins(observer)
        self._shell = _new_shell(module)
        self._shell.ast_transformers.append(_ForgivingImports())
        self.names[f"{NAME} notes"] = self._note_import

    def run_all(self) -> None:
        for above, _, code in self.cells:
            self.run_step(above, code)
        self.finish()

    def finish(self) -> None:
        self._observer.ask("step", name="")

    def run_step(self, above: int, code: str) -> None:
        """Run one of the student's cells, unless it ended an earlier process."""
        place = {"file": self.name, "line": above + 1}
        if not self._observer.ask("step", name=f"{self.name}:{above}", **place):
            return
        blank = len(code) - len(code.lstrip("\n"))  # which IPython drops
        result = self._run(f"{self.name}{CELL_SIGN}{above + blank}", code.lstrip("\n"))
        if error := result.error_before_exec or result.error_in_exec:
            facts = self._observer.describe(error)
            facts["frames"] = facts["frames"] or [(self.name, above + 1, "")]
            self._observer.send("note", **facts)

    def run_test(self, name: str, code: str) -> ExecutionResult:
        """Run a cell of the staff's, whose assertions are observed."""
        transformers = self._shell.ast_transformers
        self._shell.ast_transformers = [asserts.Asserts()]
        try:
            return self._run(f"<test {name}>", code)
        finally:
            self._shell.ast_transformers = transformers

    def _run(self, name: str, code: str) -> ExecutionResult:
        self._shell.compile.cell_name = name
        result: ExecutionResult = self._shell.run_cell(code, store_history=True)
        return result

    def _note_import(self) -> None:
        error = sys.exc_info()[1]
        assert error is not None
        self._observer.send("note", **self._observer.describe(error))


def run_notebook(name: str, module: str) -> None:
    """Run a notebook's cells in the module that a test is importing."""
    Notebook(getattr(builtins, NAME), name, sys.modules[module]).run_all()


def _new_shell(module: ModuleType) -> Any:
    config = Config()
    config.HistoryManager.enabled = False
    _Shell.clear_instance()
    shell = _Shell.instance(
        config=config,
        user_module=module,
        ipython_dir=tempfile.mkdtemp(),
        compiler_class=_Compiler,
        displayhook_class=_QuietResults,
        display_pub_class=_QuietDisplays,
    )
    for name in _SHELL_LINES:
        shell.register_magic_function(lambda line: None, "line", name)
    for name in _SHELL_CELLS:
        shell.register_magic_function(lambda line, cell: None, "cell", name)
    if "matplotlib.pyplot" in sys.modules:  # it was imported before there was a shell
        shell.enable_matplotlib()
    return shell


def _install_stand_ins(observer: Observer) -> None:
    """Stand in for Colab, and for Otter and OK, whose checks are the suite's."""

    def check(question: str = "", *_: Any, **__: Any) -> None:
        observer.on_check(os.path.basename(str(question)).removesuffix(".py"))

    checker = MagicMock(check=check, grade=check)
    for name in ("google.colab", "otter", "client.api.notebook", "gofer.ok"):
        while name:
            if name != "google" or not _is_installed(name):
                stand_in = MagicMock(Notebook=lambda *_, **__: checker, check=check, __path__=[])
                sys.modules.setdefault(name, stand_in)
            name = name.rpartition(".")[0]


def _is_installed(name: str) -> bool:
    return any(os.path.isdir(os.path.join(folder, name)) for folder in sys.path)


def warm_up() -> None:
    """Import what a first cell would, so that no fork has to."""
    import IPython.core.magics  # noqa: F401
    import matplotlib_inline.backend_inline  # noqa: F401
