"""A Jupyter notebook as one script, and what was found in that script, by cell."""

from __future__ import annotations

import ast
import re
import warnings
from bisect import bisect_right
from dataclasses import replace

from grader.core.model import Failure, Finding, Outcome, Source

ENDING = ".ipynb"
CELL = re.compile(r"(?m)^# %% cell (\d+)$")
_MAGIC = re.compile(
    r"(?m)^([ \t]*)(?=%[a-z]|![^=]|\?\w|[\w.]+\?\??$|\w+ *= *[!%]\w|(?:pip3?|conda) install )"
)
_TIMED = re.compile(r"(?m)^([ \t]*)%time +")
_TRANSPARENT = re.compile(r"%%(?:time|timeit|capture)\b")  # what follows these is still Python
_BETWEEN_CELLS = ("E402", "E302", "E303", "E305", "W391")


def unpack(name: str, text: str) -> str:
    return as_script(text) if name.lower().endswith(ENDING) else text


def as_script(text: str) -> str:
    """Cells are numbered from the top, text cells too. Raises ValueError if it is no notebook."""
    if not text.lstrip().startswith("{"):
        return text  # it was exported as a script
    import nbformat

    try:
        cells = nbformat.convert(nbformat.reader.reads(text), 4).cells  # type: ignore[no-untyped-call]
        sources = [(cell.cell_type, cell.source.replace("\r\n", "\n")) for cell in cells]
    except Exception as error:  # of many kinds, for JSON of another shape
        raise ValueError(
            f"is not a notebook that Jupyter can open ({type(error).__name__})"
        ) from None
    return "\n\n".join(
        f"# %% cell {number}\n{CELL.sub('#', _cell(kind, source)).rstrip()}\n"
        for number, (kind, source) in enumerate(sources, 1)
        if source.strip()
    )


def cells(script: str) -> list[str]:
    """Each after as many empty lines as keep its lines' numbers."""
    starts = [found.start() for found in CELL.finditer(script)] or [0]
    spans = zip(starts, [*starts[1:], len(script)], strict=True)
    return ["\n" * script.count("\n", 0, start) + script[start:end] for start, end in spans]


def as_notebook(script: str, original: str) -> str:
    """The `original` notebook with the code of `script` in its cells, and with no outputs."""
    import nbformat

    notebook = nbformat.convert(nbformat.reader.reads(original), 4)  # type: ignore[no-untyped-call]
    _, *pieces = CELL.split(script)
    code = dict(zip(map(int, pieces[::2]), pieces[1::2], strict=True))
    for number, cell in enumerate(notebook.cells, 1):
        if cell.cell_type == "code":
            cell.update(source=code.get(number, "").strip("\n"), outputs=[], execution_count=None)
    return str(nbformat.writes(notebook)) + "\n"  # type: ignore[no-untyped-call]


def _cell(kind: str, source: str) -> str:
    if kind != "code":
        return f"# {source.strip().lstrip('# ').partition(chr(10))[0][:70]}".rstrip()
    if source.startswith("%%"):
        if _TRANSPARENT.match(source):
            return _cell(kind, f"# {source}")
        return re.sub(r"(?m)^(?=.)", "# ", source)
    if _is_python(source):
        return source  # a line of a string may look like a magic
    source = _TIMED.sub(r"\1", source)
    return _MAGIC.sub(lambda found: f"{found[1]}pass  # " if found[1] else "# ", source)


def _is_python(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def by_cell(outcome: Outcome) -> Outcome:
    """Each cell becomes a file of its own, with its own line numbers."""
    for source in outcome.sources:
        if source.name.endswith(ENDING) and CELL.match(source.text):
            outcome = _Cells(source).applied_to(outcome)
    return outcome


class _Cells:
    def __init__(self, source: Source) -> None:
        self._name = source.name
        self._starts = [
            source.text.count("\n", 0, m.start()) + 1 for m in CELL.finditer(source.text)
        ]
        _, *pieces = CELL.split(source.text)
        self._cells = [
            Source(f"{source.name}, cell {number}", text[1:].rstrip("\n") + "\n")
            for number, text in zip(pieces[::2], pieces[1::2], strict=True)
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
