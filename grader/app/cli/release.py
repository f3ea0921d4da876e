"""Release a lab's grades.

Students with a link to the portal then see their full reports, and can hand in no more. From then
on, whatever would move a grade shows its plan and needs --apply, but for a mark on one student.
"""

from __future__ import annotations

import argparse

from grader.app.cli import options
from grader.app.cli.changing import carry_out, open_course
from grader.core.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_kit(parser)
    options.add_out(parser)
    parser.add_argument("--withhold", action="store_true", help="take the release back")
    options.add_consent(parser)
    options.add_author(parser)


def run(args: argparse.Namespace) -> int:
    from grader.course.changes.regrades import Release, Withhold, follow_term_rules
    from grader.course.grading.kits import graded_kit

    with open_course(args.out) as course:
        kit, lab = graded_kit(course.book, args.lab, args.rubric)
        course.follow(kit, lab)
        held = (*course.notices, *follow_term_rules(course.book, kit))
        change = Withhold(lab.id) if args.withhold else Release(lab.id, held)
        plan = carry_out(course.book, change, args)
    if plan.change:
        state = "withheld" if args.withhold else "released"
        done = f"The grades of {lab.title} are {state}."
        print(printable("\n".join([*map(str, plan.cautions), done])))
    return 0
