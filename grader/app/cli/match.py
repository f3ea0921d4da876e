"""Say whose work it is that matched no student, or several. It holds for the whole term.

WHO is an id or a name from the list that `grader match` prints by itself. It may also be a student
who has two rows in the term.

examples:
  grader match                    list what waits
  grader match "Jo Lee" s3        that is the work of s3
  grader match zed --new          a student whom no list has
  grader match --new              all who wait are students of their own
  grader match test --ignore      no student; leave it out
  grader match "Jo Lee" --undo
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.app.cli.changing import carry_out, open_course
from grader.core.errors import UsageError
from grader.core.text import printable

if TYPE_CHECKING:
    from grader.course.changes.plans import Change
    from grader.course.store import Gradebook


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("who", nargs="?", metavar="WHO", help="the work, or the second row")
    parser.add_argument("student", nargs="?", metavar="STUDENT", help="whose it is")
    instead = parser.add_argument_group("instead of STUDENT").add_mutually_exclusive_group()
    instead.add_argument("--new", action="store_true", help="it is a student of their own")
    instead.add_argument("--ignore", action="store_true", help="it is no student's")
    instead.add_argument("--undo", action="store_true", help="take back a match, or --ignore")
    options.add_out(parser)
    options.add_consent(parser)
    options.add_author(parser)


def run(args: argparse.Namespace) -> int:
    is_without_student = args.new or args.ignore or args.undo
    if args.who is not None and (args.student is None) != is_without_student:
        raise UsageError("Give WHO with one of these: a STUDENT, --new, --ignore or --undo.")
    if args.who is None and (args.ignore or args.undo):
        raise UsageError("Name the work that is meant. `grader match` lists what waits.")
    with open_course(args.out) as course:
        if args.who is None and not args.new:
            lines = list(_waiting(course.book)) or ["Nothing waits to be matched."]
        else:
            plan = carry_out(course.book, _change(course.book, args), args, course.workers)
            if not plan.change:
                return 0
            lines = [str(each) for each in (*plan.notices, *plan.cautions)]
            lines += [f"{each.lab_id}, {each.line}" for each in plan.moves]
            for lab_id in plan.labs:
                course.book.history.set_announced(lab_id, plan.change)
        print(printable("\n".join(lines)), flush=True)
    return 0


def _change(book: Gradebook, args: argparse.Namespace) -> Change:
    from grader.course.changes.rosters import Match, MatchNobody, Unmatch
    from grader.course.students import lookup

    if args.undo:
        return Unmatch(lookup.find_settled(book, args.who))
    if args.who is None:
        if not (waiting := lookup.strangers(book)):
            raise UsageError("Nothing waits to be matched.")
        return MatchNobody([each.student.key for each in waiting])
    stranger = lookup.find_record(book, args.who, waiting_first=True)
    if args.student is None:
        return MatchNobody([stranger], args.ignore)
    return Match(stranger, lookup.find_record(book, args.student))


def _waiting(book: Gradebook) -> Iterator[str]:
    from grader.course.students.lookup import strangers

    waiting = strangers(book)
    for each in waiting:
        labs = ", ".join(f"`{student_id}` in {lab_id}" for lab_id, student_id in each.ids.items())
        yield f"{each.student.id}: {each.known_as}; {labs or 'in no lab'}"
        if each.likely:
            yield f"    Could be: {'; '.join(student.label for student in each.likely)}"
    if waiting:
        yield "\nSettle each with `grader match WHO STUDENT`, `--new` or `--ignore`."
