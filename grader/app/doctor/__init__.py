"""This package tries the toolchains and the sandbox's promises for real."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    holds: bool
    detail: str = ""
