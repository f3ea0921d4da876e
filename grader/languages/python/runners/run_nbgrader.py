"""This runs a notebook as nbgrader does: with the staff's own cells in place of the locked ones."""

from __future__ import annotations

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .cells import Cell, Notebook
from .observer import Observer


def _run_staffs(observer: Observer, notebook: Notebook, cell: dict[str, Any]) -> None:
    name, points = cell["id"], cell["points"]
    if points is None:
        if observer.ask("step", name=name, file=notebook.name):
            notebook.run_test(name, cell["code"])
    elif observer.start(name, group=notebook.name, title=cell["title"], weight=points):
        result = notebook.run_test(name, cell["code"])
        value: Any = result.result
        if error := result.error_before_exec or result.error_in_exec:
            observer.end("failed", call=_failed_line(cell, error), **observer.describe(error))
        elif cell["is_scored"] and isinstance(value, int | float) and not isinstance(value, bool):
            observer.end("passed", score=min(max(float(value), 0), points))  # partial credit
        else:
            observer.end("passed")


def _failed_line(cell: dict[str, Any], error: BaseException) -> str:
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_code.co_filename != f"<test {cell['id']}>":
        trace = trace.tb_next
    lines = cell["code"].lstrip("\n").split("\n")
    return "".join(lines[trace.tb_lineno - 1 : trace.tb_lineno]).strip() if trace else ""


def _identified(notebook: Notebook, staffs: list[dict[str, Any]]) -> Iterator[Cell]:
    """Give each cell its id.

    A cell that has lost its id, or never had one, is still known by its code.
    """
    present = {grade_id for _, grade_id, _ in notebook.cells}
    absent = [cell for cell in staffs if cell["is_locked"] and cell["id"] not in present]
    for above, grade_id, code in notebook.cells:
        twin = next((each for each in absent if each["code"].split() == code.split()), None)
        if twin and not grade_id:
            absent.remove(twin)
        yield above, twin["id"] if twin and not grade_id else grade_id, code


def main() -> int:
    observer = Observer()
    name = observer.tests[0]
    observer.load(name)
    notebook = Notebook(observer, name, ModuleType("__main__"))
    waiting: list[dict[str, Any]] = list(observer.orders["staffs_cells"])
    locked = {cell["id"] for cell in waiting if cell["is_locked"]}
    cells = list(_identified(notebook, waiting))
    present = {grade_id for _, grade_id, _ in cells}
    for above, grade_id, code in cells:
        ids = [cell["id"] for cell in waiting]
        if grade_id in ids:
            # Cells of the staff's that the student has deleted run where they stood.
            earlier = waiting[: ids.index(grade_id) + 1]
            for cell in earlier:
                if cell["id"] == grade_id or cell["id"] not in present:
                    waiting.remove(cell)
                    if cell["is_locked"]:
                        _run_staffs(observer, notebook, cell)
        if grade_id not in locked:
            notebook.run_step(above, code)
    for cell in waiting:
        if cell["is_locked"]:
            _run_staffs(observer, notebook, cell)
    notebook.finish()
    observer.start(observer.planted)
    observer.end("passed" if notebook.run_test("planted", "assert 1 == 2").success else "failed")
    return observer.done()
