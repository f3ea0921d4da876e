"""Add up every student's labs, and write grades/index.html and grades/term.csv.

The rubric's `term` sets drop_lowest, slip_days and weights.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from grader.app.cli import options
from grader.core.text import plural, printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_rubric(parser)
    options.add_out(parser)
    parser.add_argument(
        "--roster", type=Path, metavar="FILE", help="a class list with each student's several ids"
    )


def run(args: argparse.Namespace) -> int:
    from grader.course.intake.roster import read_roster
    from grader.course.store import Gradebook
    from grader.course.term import term_kit, work_out_term, write_term
    from grader.course.wording import some_of

    roster = read_roster(args.roster) if args.roster else None
    with Gradebook(args.out) as book:
        term = work_out_term(book, term_kit(book, args.rubric), roster)
        paths = write_term(book, term)
    lines = [f"{plural(len(term.rows), 'student')}, {plural(len(term.labs), 'lab')}"]
    if unsettled := [row.id for row in term.rows if row.score.provisional]:
        lines.append(f"Provisional, until all their labs are settled: {some_of(unsettled)}")
    if term.notices:
        lines += ["", "Notices:", *(f"  - {each}" for each in term.notices), ""]
    print(printable("\n".join([*lines, *(f"Wrote {path}" for path in paths)])))
    return 0
