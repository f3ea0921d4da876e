"""Writing fresh figures into docs/performance.md.

Each line of its tables ends in a comment that names the row of the benchmark that measured it.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from measure import BenchmarkError
from table import Line

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"


def update(page: Path, row: str, lines: Sequence[Line]) -> None:
    """Put these figures in place of those that the page has from the same row."""
    ending = f" <!-- {row} --> |"
    old = page.read_text(encoding="utf-8").splitlines()
    places = [at for at, text in enumerate(old) if text.endswith(ending)]
    if not places:
        raise BenchmarkError(f"{page.name} has no line that ends in `{ending.strip()}`. Add one.")
    fresh = [f"| {' | '.join(line.page_cells())}{ending}" for line in lines]
    others = [text for text in old if not text.endswith(ending)]
    new = others[: places[0]] + fresh + others[places[0] :]
    page.write_text("\n".join(new) + "\n", encoding="utf-8")
