"""This reads a Jupyter notebook as one script, and puts what was found in it back by cell.

Style, similarity and reports work on the script. It loses nothing that running the cells needs:
a line that only IPython understands becomes a comment, which `cells` turns back.
"""

from __future__ import annotations

import ast
import json
import re
import warnings
from bisect import bisect_right
from dataclasses import replace
from typing import Any, NamedTuple

from grader.core.model import Failure, Finding, Outcome, Source

ENDING = ".ipynb"
CELL = re.compile(r"(?m)^# %% cell (\d+)(?: \((.*)\))?$")  # with nbgrader's id, if it has one
_MAGIC = re.compile(
    r"(?m)^([ \t]*)(?=%[a-z]|![^=]|\?\w|[\w.]+\?\??$|\w+ *= *[!%]\w|(?:pip3?|conda) install )"
)
_SIGN = "# » "
_SIGNED = re.compile(rf"(?m)^([ \t]*)(?:pass  )?{_SIGN}")
_TRANSPARENT = re.compile(r"%%(?:time|timeit|capture)\b")  # what follows these is still Python
_BETWEEN_CELLS = ("E402", "E302", "E303", "E305", "W391")


class Cell(NamedTuple):
    above: int  # the line of the script that its code comes after
    grade_id: str
    code: str


def unpack(name: str, text: str) -> str:
    """Give a notebook's script, also where an editor has added `.txt` to its name."""
    is_notebook = name.lower().removesuffix(".txt").endswith(ENDING)
    return as_script(text) if is_notebook else text


def read(text: str) -> Any:
    """Give nbformat's notebook. Raises ValueError."""
    import nbformat

    try:
        return nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
    except Exception as error:  # of many kinds, for JSON of another shape
        raise ValueError(
            f"is not a notebook that Jupyter can open ({type(error).__name__})"
        ) from None


def as_script(text: str) -> str:
    """Number the cells from the top, text cells too. Raises ValueError if it is no notebook."""
    if text.lstrip().startswith("<"):
        raise ValueError("is a web page, and not the notebook itself. Download it as .ipynb")
    if not text.lstrip().startswith("{"):
        return text  # it was exported as a script
    pieces = []
    try:
        for number, cell in enumerate(read(text).cells, 1):
            source = cell.source.replace("\r\n", "\n")
            grade_id = " ".join(str(cell.metadata.get("nbgrader", {}).get("grade_id", "")).split())
            heading = f"# %% cell {number} ({grade_id})" if grade_id else f"# %% cell {number}"
            if source.strip() or grade_id:
                code = CELL.sub("#", as_python(cell.cell_type, source)).rstrip()
                pieces.append(f"{heading}\n{code}\n")
    except (AttributeError, TypeError):
        raise ValueError("is not a notebook that Jupyter can open") from None
    return "\n\n".join(pieces)


def cells(script: str) -> list[Cell]:
    """Give the cells as they were typed."""
    headings = list(CELL.finditer(script))
    if not headings:
        return [Cell(0, "", script)]
    ends = [*(each.start() for each in headings[1:]), len(script)]
    return [
        Cell(
            script.count("\n", 0, heading.start()) + 1,
            heading[2] or "",
            _SIGNED.sub(r"\1", script[heading.end() + 1 : end]).rstrip("\n") + "\n",
        )
        for heading, end in zip(headings, ends, strict=True)
    ]


def as_json(script: str) -> str:
    """Give a notebook of the script's cells, for tests that read the file themselves."""
    blank: dict[str, Any] = {
        "cell_type": "code",
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    listed = [blank | {"source": each.code.splitlines(keepends=True)} for each in cells(script)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": kernel}}
    return json.dumps(notebook | {"cells": listed})


def without_outputs(notebook: Any) -> str:
    import nbformat

    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return str(nbformat.writes(notebook)) + "\n"  # type: ignore[no-untyped-call]


def with_script(text: str, script: str) -> str:
    """Give the notebook `text` with the code of `script`, which is its own script once changed."""
    notebook = read(text)
    numbers = (int(found[1]) for found in CELL.finditer(script))
    for number, cell in zip(numbers, cells(script), strict=False):
        if notebook.cells[number - 1].cell_type == "code":
            notebook.cells[number - 1].source = cell.code.strip("\n")
    return without_outputs(notebook)


def pack(name: str, text: str, script: str) -> str:
    is_notebook = name.lower().removesuffix(".txt").endswith(ENDING) and CELL.match(script)
    return with_script(text, script) if is_notebook else script


def typed_in(name: str, text: str) -> str:
    """Give every cell of a notebook, without its outputs. Raises ValueError."""
    if not name.lower().endswith(ENDING):
        return text
    return "\n".join(str(cell.get("source", "")) for cell in read(text).cells)


def as_python(kind: str, source: str) -> str:
    if kind != "code":
        first = source.strip().lstrip("# »").partition("\n")[0]
        return "#" if "SOLUTION" in first else f"# {first[:70]}".rstrip()
    if _TRANSPARENT.match(source.lstrip()):
        magic, _, rest = source.lstrip().partition("\n")
        return f"{_SIGN}{magic}\n{as_python(kind, rest)}"
    if source.lstrip().startswith("%%"):
        return re.sub(r"(?m)^(?=.)", _SIGN, source)
    if _is_python(source):
        return source  # a line of a string may look like a magic
    return _MAGIC.sub(lambda found: f"{found[1]}pass  {_SIGN}" if found[1] else _SIGN, source)


def _is_python(source: str) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def by_cell(outcome: Outcome) -> Outcome:
    """Make each cell a file of its own, with its own line numbers."""
    for source in outcome.sources:
        if source.name.endswith(ENDING) and CELL.match(source.text):
            outcome = _Cells(source).applied_to(outcome)
    return outcome


class _Cells:
    def __init__(self, source: Source) -> None:
        self._name = source.name
        numbers = [found[1] for found in CELL.finditer(source.text)]
        self._starts = [cell.above for cell in cells(source.text)]
        self._cells = [
            Source(f"{source.name}, cell {number}", cell.code)
            for number, cell in zip(numbers, cells(source.text), strict=True)
        ]

    def applied_to(self, outcome: Outcome) -> Outcome:
        return replace(
            outcome,
            sources=tuple(c for s in outcome.sources for c in self._pieces(s)),
            checks=tuple(
                replace(each, failure=each.failure and self._failure(each.failure))
                for each in outcome.checks
            ),
            findings=tuple(
                self._finding(each)
                for each in outcome.findings
                if each.file != self._name or each.code not in _BETWEEN_CELLS
            ),
            notes=tuple(map(self._text, outcome.notes)),
        )

    def _pieces(self, source: Source) -> list[Source]:
        return self._cells if source.name == self._name else [source]

    def _place(self, file: str, line: int) -> tuple[str, int]:
        if file != self._name:
            return file, line
        index = max(0, bisect_right(self._starts, line) - 1)
        return self._cells[index].name, max(1, line - self._starts[index])

    def _text(self, text: str) -> str:
        def placed(found: re.Match[str]) -> str:
            file, line = self._place(self._name, int(found[2]))
            return f"{found[1]} {line} of {file}"

        return re.sub(rf"([Ll]ine) (\d{{1,9}}) of {re.escape(self._name)}", placed, text)

    def _failure(self, failure: Failure) -> Failure:
        places = (self._place(each.file, each.line) for each in failure.frames)
        frames = (
            replace(f, file=p[0], line=p[1]) for f, p in zip(failure.frames, places, strict=True)
        )
        return replace(failure, message=self._text(failure.message), frames=tuple(frames))

    def _finding(self, finding: Finding) -> Finding:
        file, line = self._place(finding.file, finding.line)
        places = ((self._place(finding.file, row), text) for row, text in finding.mended)
        mended = tuple((row, text) for (cell, row), text in places if cell == file)
        return replace(finding, file=file, line=line, mended=mended)
