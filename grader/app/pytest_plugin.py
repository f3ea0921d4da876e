"""This module lets plain pytest run a lab's tests.

Every pytest run loads it, so it does next to nothing.
"""

from __future__ import annotations

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("grader").addoption(
        "--submission", metavar="PATH", help="the student's work to run a lab's tests on"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "check: a lab's check, with its title, weight and hint")
    here = config.invocation_params.dir
    target = (here / (config.args[0] if config.args else "").partition("::")[0]).resolve()
    submission = config.getoption("submission")
    if submission or _is_in_a_lab(target):
        from grader.authoring.debugging import attach

        attach(config, target, here / submission if submission else None)


def _is_in_a_lab(target: Path) -> bool:
    for folder in (target, *target.parents):
        rubric = folder / "rubric.yaml"
        if rubric.is_file():
            steps = target.relative_to(folder).parts
            in_kit = len(steps) > 1 and steps[0] in ("reference", "student_template")
            return in_kit or (folder / ".stubs").is_dir()
    return False
