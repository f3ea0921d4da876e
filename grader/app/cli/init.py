"""Make a new kit, with the bundled labs and the sample class, or with nothing in it."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from grader.core.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to make it")
    parser.add_argument("--empty", action="store_true", help="leave out the bundled labs")


def run(args: argparse.Namespace) -> int:
    from grader.authoring.new import copy_bundled_kit, start_empty_kit

    folder = printable(str(args.folder))
    if args.empty:
        start_empty_kit(args.folder)
        print(f"Made an empty kit in {folder}. Add a lab:\n")
        print(f"  cd {shlex.quote(folder)}\n  grader new ID --from FOLDER-WITH-SOLUTION-AND-TESTS")
        return 0
    copy_bundled_kit(args.folder)
    print(f"Made a kit in {folder}. Try it:\n")
    print(f"  cd {shlex.quote(folder)}\n  grader grade examples/class\n")
    print("Then edit rubric.yaml, or start a lab of your own with `grader new ID`.")
    return 0
