"""Phrases that several messages share."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from grader.core.text import clip

_NAMES_SHOWN = 8
LONGEST_QUOTED = 80


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def quoted(given: str) -> str:
    """What someone typed, on one short line."""
    return f"`{clip(' '.join(given.split()), LONGEST_QUOTED)}`"


def short_digest(facts: object) -> str:
    """Stands for what a page showed, in a form that comes back."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]
