"""How a long job tells whoever is watching how far it is."""

from __future__ import annotations


class Progress:
    """Shows nothing. A terminal or a page overrides these."""

    def begin(self, title: str, total: int) -> None:
        """A new stage starts, with `total` steps."""

    def advance(self, steps: int = 1) -> None:
        pass


QUIET = Progress()
