"""This finds the Node.js on PATH."""

from __future__ import annotations

import functools
import shutil

from grader.languages.base import ToolchainMissing
from grader.languages.native.compilers import ask, install_advice
from grader.languages.other.toolchain import SuitesOnly


class Node(SuitesOnly):
    def version(self) -> str:
        return _version(shutil.which("node"))


@functools.cache
def _version(node: str | None) -> str:
    if node is None:
        advice = install_advice(
            apt="nodejs",
            dnf="nodejs",
            mac="brew install node",
            windows="winget install OpenJS.NodeJS",
        )
        raise ToolchainMissing(f"Node.js is not on PATH. {advice}")
    return f"Node.js {ask(node, '--version').strip()}"


TOOLCHAIN = Node()
