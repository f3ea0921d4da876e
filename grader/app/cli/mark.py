"""Give marks by hand. They outlive regrades, and the reports follow at once.

examples:
  grader mark ada --points -2 --comment "Name your constants." --line 14
  grader mark ada --check test_ties --pass
  grader mark ada --criterion design --points 6
  grader mark ada --extend 2d
  grader mark ada --late-days 1
  grader mark --group g3fa9c107e --comment "An ace may count 1 or 11."
  grader mark --csv marks.csv
  grader mark --list
  grader mark --undo 7
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.app.cli.changing import carry_out, open_course
from grader.core.errors import UsageError
from grader.core.text import printable

if TYPE_CHECKING:
    from grader.course.changes.decisions import Decision
    from grader.course.changes.plans import Change, Plan
    from grader.course.store import Gradebook
    from grader.course.store.grades import Filed
    from grader.kit.lab import Lab

_MOST_UNDONE = 200_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("student", nargs="?", metavar="STUDENT", help="an id, a name or a team")
    options.add_kit(parser)
    options.add_out(parser)
    options.add_author(parser)
    options.add_consent(parser)

    what = parser.add_argument_group("what to mark")
    for flag, value, text in (
        ("--points", "±N", "add or take points; with --criterion, the points earned"),
        ("--comment", "TEXT", "feedback; on lateness, --excuse or --reviewed, a note for staff"),
        ("--line", "[FILE:]N", "put the comment on a source line"),
        ("--criterion", "ID", "a criterion that the rubric has staff mark by hand"),
        ("--score", "N", "set the score, before adjustments and any late penalty"),
        ("--extend", "WHEN", "a new deadline: a date, or a span such as 2d or 12h"),
        ("--handed-in", "WHEN", "when the work came, in place of the platform's time or flag"),
        ("--late-days", "N", "charge this many days late; 0 waives the penalty"),
        ("--check", "NAME", "override a check, with --pass or --fail"),
    ):
        what.add_argument(flag, metavar=value, help=text, default="")
    verdict = what.add_mutually_exclusive_group()
    for flag, passed in (("--pass", True), ("--fail", False)):
        text = f"the check counts as {flag[2:]}ed"
        verdict.add_argument(flag, dest="passed", action="store_const", const=passed, help=text)
    what.add_argument("--reviewed", action="store_true", help="accept a score that needs review")
    what.add_argument("--excuse", action="store_true", help="the lab does not count for them")
    what.add_argument("--alone", action="store_true", help="for this member, not the whole team")

    other = parser.add_argument_group("instead of one student").add_mutually_exclusive_group()
    other.add_argument("--group", metavar="ID", help="all who fail alike; see the class page")
    other.add_argument("--csv", type=Path, metavar="FILE", help="import a sheet of marks")
    parser.add_argument(
        "--others", action="store_true", help="with --group: leave out whoever has been charged"
    )
    again = parser.add_argument_group("with --csv").add_mutually_exclusive_group()
    for flag, corrects, text in (
        ("--correct", True, "it takes the place of an earlier sheet of another name"),
        ("--add", False, "it counts as well as an earlier sheet that it resembles"),
    ):
        again.add_argument(flag, dest="corrects", action="store_const", const=corrects, help=text)
    other.add_argument("--list", action="store_true", help="show all marks, or STUDENT's")
    other.add_argument(
        "--undo", type=_numbers, metavar="N", help="undo marks by number, such as 7 or 7,9-12"
    )
    other.add_argument(
        "--confirm", type=_numbers, metavar="N", help="say that marks hold for the changed work too"
    )


def run(args: argparse.Namespace) -> int:
    from grader.course.changes.marks import list_marks
    from grader.course.outputs.lab import outdated
    from grader.course.students.lookup import find_student

    _check_call(args)
    with open_course(args.out) as course:
        book, lab = course.book, course.lab(args.lab, args.rubric)
        student = None
        if args.student is not None:
            student = find_student(book, lab.id, args.student, teams=not args.alone)
        if args.list:
            lines = [_listed(*each) for each in list_marks(book, lab, student)] or ["No marks."]
        else:
            change, about = _change(lab, student, args)
            plan = carry_out(book, change, args, course.workers, about)
            if not plan.change:
                return 0
            course.saved = "The marks are saved, so do not give them again."
            remarks = [*course.notices, *outdated(book, lab.id)]
            lines = [*receipt(book, lab, plan), *map(str, remarks)]
        print(printable("\n".join(lines)), flush=True)
    return 0


def _check_call(args: argparse.Namespace) -> None:
    from grader.course.changes.decisions import Decision

    is_about_marks = args.list or args.undo or args.confirm or args.csv
    if is_about_marks and _decision(args) != Decision(alone=bool(args.alone and args.undo)):
        raise UsageError(
            "--list, --undo, --confirm and --csv take no marks. Give those separately."
        )
    if args.student is not None and (args.csv or args.group is not None):
        raise UsageError("--group and --csv say who is marked, so leave out STUDENT.")
    if args.corrects is not None and not args.csv:
        raise UsageError("--correct and --add are about a sheet. Name one with --csv FILE.")
    if args.others and args.group is None:
        raise UsageError("--others is about a group. Name one with --group ID.")
    if args.student is None and args.group is None and not is_about_marks:
        raise UsageError("Who is to be marked? Give a STUDENT, --group ID or --csv FILE.")


def _decision(args: argparse.Namespace) -> Decision:
    from dataclasses import fields

    from grader.course.changes.decisions import Decision

    return Decision(**{each.name: getattr(args, each.name) for each in fields(Decision)})


def _change(lab: Lab, student: int | None, args: argparse.Namespace) -> tuple[Change, object]:
    """Give the change that was asked for, and what it rests on apart from the command's words."""
    from grader.course.changes import marks, sheets
    from grader.course.intake.table import read_bytes
    from grader.course.store.database import storable

    if args.undo:
        return marks.UndoMarks(lab.id, args.undo, student, args.alone), None
    if args.confirm:
        return marks.ConfirmMarks(lab.id, args.confirm, student), None
    if args.csv:
        content = read_bytes(args.csv)
        table, notes = sheets.read_marks(lab, (str(args.csv), content))
        origin = storable(str(args.csv.resolve()))
        return sheets.ImportSheet(lab.id, origin, table, notes, args.corrects), content
    if student is None:
        return marks.MarkGroup(lab.id, args.group, _decision(args), args.others), None
    return marks.GiveMarks(lab.id, student, _decision(args)), None


def receipt(book: Gradebook, lab: Lab, plan: Plan) -> Iterator[str]:
    from grader.course.changes.decisions import describe
    from grader.course.outputs.lab import still_open

    for step in plan.marks:
        verb = "Undid mark" if step.undone else "Mark"
        yield f"{verb} {step.filed.mark.id} for {step.whom}: {describe(step.filed.mark)}"
    yield from map(str, [*plan.cautions, *plan.notices])
    yield from (f"{each.line.student}: {each.line.move}" for each in plan.moves)
    book.history.set_announced(lab.id, plan.change)
    yield from map(str, still_open(book, lab.id, plan.students))


def _listed(filed: Filed, whom: str) -> str:
    from grader.course.changes.decisions import describe

    mark = filed.mark
    when = f"{mark.made_at.astimezone():%Y-%m-%d %H:%M}" if mark.made_at else ""
    line = f"{mark.id:>4}  {whom}: {describe(mark)} ({mark.author}, {when})"
    if filed.undone_by is not None:
        return f"{line} [undone]"
    return f"{line} [work changed since]" if mark.stale else line


def _numbers(text: str) -> set[int]:
    numbers: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"\s*#?([0-9]{1,12})(?:-([0-9]{1,12}))?\s*", part)
        found = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        if not found or len(found) + len(numbers) > _MOST_UNDONE:
            raise argparse.ArgumentTypeError("give the numbers that --list shows, like 7 or 7,9-12")
        numbers.update(found)
    return numbers
