"""Make a new kit, with the bundled labs and the sample class."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from grader.core.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to make it")


def run(args: argparse.Namespace) -> int:
    from grader.authoring.copying import copy_bundled_kit

    copy_bundled_kit(args.folder)
    folder = printable(str(args.folder))
    print(f"Made a kit in {folder}. Try it:\n")
    print(f"  cd {shlex.quote(folder)}\n  grader grade examples/class\n")
    print("Then edit rubric.yaml, or start a lab of your own with `grader new ID`.")
    return 0
