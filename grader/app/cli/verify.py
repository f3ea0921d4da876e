"""Prove a lab before students see it; without --lab, every lab of the kit.

The references must get full marks again and again, the stubs must build and score 0, the
solutions in reference/<lab>/wrong/<check>/ must fail that check, and nothing hidden may lie in
the template. Exits with 1 if there are faults.
"""

from __future__ import annotations

import argparse

from grader.app.cli import options
from grader.core.registry import language_packages
from grader.core.text import plural, printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_kit(parser)
    parser.add_argument(
        "--mutate", action="store_true", help="also show small faults that no test catches"
    )
    parser.add_argument(
        "--write-stubs",
        action="store_true",
        help="first make the stubs afresh from the marked regions of the references",
    )
    parser.add_argument(
        "--language",
        choices=list(language_packages()),
        help="try only the programs in this language",
    )
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from grader.authoring.solutions import write_stubs
    from grader.authoring.verifying.reference_runs import Workers
    from grader.authoring.verifying.verify import labs_to_verify, verify
    from grader.engine.workers.pool import Pool
    from grader.kit.load import open_kit

    kit = open_kit(args.rubric)
    lab_ids = labs_to_verify(kit, args.lab, args.language)
    faults = 0
    with Pool(args.jobs, [kit.root]) as main, Pool(1, [kit.root]) as other:
        for lab_id in lab_ids:
            if args.write_stubs:
                for path in write_stubs(kit.root, kit.lab(lab_id)):
                    print(printable(f"Wrote {path}."))
            lab = kit.lab(lab_id)
            print(lab_id, flush=True)
            for diagnostic in verify(lab, Workers(main, other), args.language, args.mutate):
                print(diagnostic, flush=True)
                if diagnostic.level == "FAULT":
                    faults += 1
    print(f"\n{plural(faults, 'fault')} to mend." if faults else "\nNo faults.")
    return 1 if faults else 0
