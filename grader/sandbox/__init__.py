"""This runs strangers' code: confined on Linux, or merely limited elsewhere."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from grader.sandbox.job import Runner, SandboxError


def open_runner(
    private: Sequence[Path] = (),
    *,
    portable: bool = False,
    meanwhile: Callable[[], object] = lambda: None,
) -> Runner:
    """Give the strongest runner that works here. Its `risks` say which promises it can't keep.

    `meanwhile` may be called while it starts, to put the wait to use.
    """
    if sys.platform == "linux" and not portable:
        try:
            from grader.sandbox.linux import LinuxRunner

            return LinuxRunner(private, meanwhile)
        except (SandboxError, ImportError, OSError):
            pass
    from grader.sandbox.portable import PortableRunner

    return PortableRunner()
