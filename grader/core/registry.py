"""This gives the ids of the registered languages, which a rubric is checked against before any is
loaded.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path


@cache
def language_packages() -> dict[str, str]:
    from importlib.metadata import entry_points

    lines = (Path(__file__).parents[1] / "languages/registered.txt").read_text("utf-8").splitlines()
    own = dict(line.split(" = ") for line in lines if not line.startswith("#"))
    added = sorted((each.name, each.module) for each in entry_points(group="grader.languages"))
    return own | {name: package for name, package in added if name not in own}
