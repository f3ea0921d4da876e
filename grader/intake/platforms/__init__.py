"""Recognising each platform's download by the names in it."""

from __future__ import annotations

from collections.abc import Sequence

from grader.intake.attempt import Layout
from grader.intake.entries import Entry


def recognise(entries: Sequence[Entry], main_files: Sequence[str]) -> Layout | None:
    return None
