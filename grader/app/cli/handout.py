"""Build the students' zip: the handout, the stubs, the public tests and the public rubric.

`grader check` works in the unpacked folder alone. A lab whose template holds a solution or a
hidden test is refused.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from grader.app.cli import options
from grader.core.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_kit(parser)
    parser.add_argument("--zip", type=Path, metavar="FILE", help="default: <lab>.zip, here")


def run(args: argparse.Namespace) -> int:
    from grader.authoring.handout import write_handout
    from grader.kit.load import open_kit

    kit = open_kit(args.rubric)
    lab = kit.lab(kit.lab_id(args.lab, [Path.cwd().name]))
    path = write_handout(kit, lab, args.zip or Path(f"{lab.id}.zip"))
    print(printable(f"Wrote {path}. Students unpack it and open {lab.folder}/handout.html."))
    return 0
