"""Show which of a lab's programs are unusually alike, in grades/<lab>/similarity/.

It is evidence for staff to read. No score changes, and no student sees it.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from grader.app.cli import options
from grader.app.cli.changing import open_course
from grader.core.errors import UsageError
from grader.core.text import plural, printable


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_kit(parser)
    options.add_out(parser)
    parser.add_argument(
        "--also",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="SOURCE",
        help="compare with these too: an earlier term's class, or solutions found online",
    )
    parser.add_argument(
        "--show", type=int, metavar="N", help="flagged pairs that get a page (default: 100)"
    )
    deciding = parser.add_argument_group("on a pair or a group, without comparing again")
    verdicts = deciding.add_mutually_exclusive_group()
    for flag, text in (
        ("--dismiss", "there is nothing in it"),
        ("--keep", "it needs following up"),
        ("--reopen", "take back either"),
    ):
        verdicts.add_argument(flag, nargs="+", metavar="ID", help=text)
    deciding.add_argument("--note", metavar="TEXT", default="", help="why; for staff only")
    deciding.add_argument("--by", metavar="NAME", help="who decides (default: your login)")


def run(args: argparse.Namespace) -> int:
    from grader.course.grading.kits import graded_kit
    from grader.course.similarity import reviewing
    from grader.reports.pages import SIMILARITY_FOLDER
    from grader.reports.similarity import DISMISSED, KEPT, REOPENED

    ids = args.dismiss or args.keep or args.reopen
    if ids and (args.also or args.show is not None):
        raise UsageError("A decision compares nothing, so give --also and --show separately.")
    if not ids and (args.note or args.by):
        raise UsageError("--note and --by go with --dismiss, --keep or --reopen, and two ids.")
    if args.show is not None and args.show < 0:
        raise UsageError("--show takes a number of pairs, such as 300.")
    with open_course(args.out) as course:
        book = course.book
        kit, lab = graded_kit(book, args.lab, args.rubric)
        course.follow(kit, lab)
        if ids:
            if args.dismiss:
                verdict = DISMISSED
            elif args.keep:
                verdict = KEPT
            else:
                verdict = REOPENED
            count = reviewing.decide(book, lab, ids, verdict, args.note, args.by or options.login())
            lines = [f"{verdict.capitalize()} {plural(count, 'pair')}."]
        else:
            most = reviewing.MOST_SHOWN if args.show is None else args.show
            lines = list(reviewing.summary(book, lab, reviewing.run(book, lab, args.also, most)))
        folder = book.lab_dir(lab.id) / SIMILARITY_FOLDER
    lines += [f"Wrote {folder / name}" for name in ("index.html", "pairs.csv")]
    print(printable("\n".join(lines)))
    return 0
