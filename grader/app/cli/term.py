"""Add up every student's labs, and write grades/index.html and grades/term.csv.

The rubric's `term` sets drop_lowest, slip_days and weights.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from grader.app.cli import options
from grader.app.cli.changing import carry_out, listed, open_course
from grader.core.text import plural, printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_rubric(parser)
    options.add_out(parser)
    parser.add_argument(
        "--roster", type=Path, metavar="FILE", help="a class list with each student's several ids"
    )
    options.add_consent(parser)
    options.add_author(parser)


def run(args: argparse.Namespace) -> int:
    from grader.course.changes.plans import Change, Together
    from grader.course.changes.regrades import UseTermRules
    from grader.course.changes.rosters import ListStudents, StoredSheet, roster_of
    from grader.course.grading.kits import term_kit
    from grader.course.intake.table import read_bytes
    from grader.course.outputs import term as terms
    from grader.course.values.notices import some_of

    sheet = (args.roster.name, read_bytes(args.roster)) if args.roster else None
    if sheet:
        roster_of(sheet)
    with open_course(args.out) as course:
        book, kit = course.book, term_kit(course.book, args.rubric)
        terms.check_rules(kit)
        course.follow(kit)
        changes: list[Change] = [ListStudents(StoredSheet.of(book, sheet))] if sheet else []
        if not terms.rules_are_in_force(book, kit):
            changes.append(UseTermRules(kit))
        notices = course.notices
        if changes or args.preview:
            plan = carry_out(book, Together(tuple(changes)), args, about=(sheet, kit.content))
            if not plan.change:
                return 0
            notices = [*notices, *plan.notices]
        term = terms.work_out_term(book, kit)
        notices = [*notices, *terms.notices_on(book, term)]
        paths = terms.write_term(book, term, notices)
    lines = [f"{plural(len(term.rows), 'student')}, {plural(len(term.labs), 'lab')}"]
    if unsettled := [row.id for row in term.rows if row.score.provisional]:
        lines.append(f"Provisional, until all their labs are settled: {some_of(unsettled)}")
    if notices:
        lines += ["", "Notices:", *listed(notices), ""]
    print(printable("\n".join([*lines, *(f"Wrote {path}" for path in paths)])))
    return 0
