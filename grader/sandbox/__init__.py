"""Running strangers' code: confined on Linux, or merely limited elsewhere."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from grader.sandbox.job import Runner, SandboxError


def open_runner(private: Sequence[Path] = (), *, portable: bool = False) -> Runner:
    """The strongest runner that works here. Its `risks` say which promises it can't keep."""
    if sys.platform == "linux" and not portable:
        try:
            from grader.sandbox.linux import LinuxRunner

            return LinuxRunner(private)
        except (SandboxError, ImportError, OSError):
            pass
    from grader.sandbox.portable import PortableRunner

    return PortableRunner()
