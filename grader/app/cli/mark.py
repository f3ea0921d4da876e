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
from grader.core.errors import UsageError
from grader.core.text import plural, printable

if TYPE_CHECKING:
    from grader.course.marking import Receipt
    from grader.course.store import Filed, Gradebook
    from grader.kit.lab import Lab

_MOST_UNDONE = 200_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("student", nargs="?", metavar="STUDENT", help="an id, a name or a team")
    options.add_kit(parser)
    options.add_out(parser)
    parser.add_argument("--by", metavar="NAME", help="who is marking (default: your login)")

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
    from grader.course.labs import graded_lab, outdated
    from grader.course.marking import list_marks
    from grader.course.store import Gradebook

    with Gradebook(args.out) as book:
        book.verify()
        lab = graded_lab(book, args.lab, args.rubric)
        receipt = _act(book, lab, args)
        if receipt is None:
            lines = [_listed(each) for each in list_marks(book, lab, args.student)] or ["No marks."]
        else:
            lines = [*_told(book, lab, receipt), *filter(None, [outdated(book, lab)])]
    print(printable("\n".join(lines)))
    return 0


def _act(book: Gradebook, lab: Lab, args: argparse.Namespace) -> Receipt | None:
    from dataclasses import fields

    from grader.course import marking
    from grader.course.decisions import Decision
    from grader.course.mark_sheet import import_marks

    decision = Decision(**{each.name: getattr(args, each.name) for each in fields(Decision)})
    author = args.by or options.login()
    if (args.list or args.undo or args.confirm or args.csv) and decision != Decision(
        alone=bool(args.alone and args.undo)
    ):
        raise UsageError(
            "--list, --undo, --confirm and --csv take no marks. Give those separately."
        )
    if args.student is not None and (args.csv or args.group is not None):
        raise UsageError("--group and --csv say who is marked, so leave out STUDENT.")
    if args.corrects is not None and not args.csv:
        raise UsageError("--correct and --add are about a sheet. Name one with --csv FILE.")
    if args.list:
        return None
    if args.undo:
        return marking.undo_marks(book, lab, args.undo, author, args.student, alone=args.alone)
    if args.confirm:
        return marking.confirm_marks(book, lab, args.confirm, author, args.student)
    if args.csv:
        return import_marks(book, lab, args.csv, author, args.corrects)
    if args.group is not None:
        return marking.mark_group(book, lab, args.group, decision, author)
    if args.student is None:
        raise UsageError("Who is to be marked? Give a STUDENT, --group ID or --csv FILE.")
    return marking.mark_student(book, lab, args.student, decision, author)


def _told(book: Gradebook, lab: Lab, receipt: Receipt) -> Iterator[str]:
    from grader.course.decisions import describe
    from grader.course.score_snapshot import announce_changes
    from grader.course.summary import still_open

    for verb, marks in (("Undid mark", receipt.undone), ("Mark", receipt.given)):
        yield from (f"{verb} {m.mark.id} for {m.student}: {describe(m.mark)}" for m in marks)
    yield from (f"{each.student} {each.text}" for each in receipt.cautions)
    yield from receipt.notes
    if receipt.repeats:
        yield f"Left out {plural(receipt.repeats, 'mark')} that had been imported before."
    elif not receipt.students:
        yield "The sheet holds no marks."
    changes = announce_changes(book, lab, set(receipt.students))
    yield from (f"{each.student}: {each.move}" for each in changes)
    yield from still_open(book, lab, set(receipt.students))


def _listed(filed: Filed) -> str:
    from grader.course.decisions import describe

    mark = filed.mark
    state = " [undone]" if filed.undone else " [work changed since]" if mark.stale else ""
    when = f"{mark.made_at.astimezone():%Y-%m-%d %H:%M}" if mark.made_at else ""
    return f"{mark.id:>4}  {filed.student}: {describe(mark)} ({mark.author}, {when}){state}"


def _numbers(text: str) -> set[int]:
    numbers: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"\s*#?([0-9]{1,12})(?:-([0-9]{1,12}))?\s*", part)
        found = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        if not found or len(found) + len(numbers) > _MOST_UNDONE:
            raise argparse.ArgumentTypeError("give the numbers that --list shows, like 7 or 7,9-12")
        numbers.update(found)
    return numbers
