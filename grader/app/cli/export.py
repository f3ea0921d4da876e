"""Write a file for the course's platform.

formats:
  PLATFORM            grades, as that platform imports them
  PLATFORM-feedback   a zip of each student's feedback
  checks (or csv)     a row for each student and check
  gradescope          an autograder for the lab; needs no grades
  classroom           a template repository that runs the public checks
  docker              the folder from which this grader's image is built

The sheet that `grader grade --roster` was given is filled in, unless --sheet names another.
Work that has no final score is left out, with a notice.

examples:
  grader export canvas --lab thirty-one
  grader export moodle --sheet worksheet.csv --cap
  grader export canvas --all --sheet gradebook.csv
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.app.cli.changing import listed, open_course
from grader.core.errors import UsageError
from grader.core.text import printable

if TYPE_CHECKING:
    from grader.course.exports.base import Export

_FROM_THE_KIT = ("gradescope", "classroom", "docker")
_ALIASES = {
    "csv": "checks",
    "d2l": "brightspace",
    "github": "classroom",
    "github-classroom": "classroom",
}


def configure(parser: argparse.ArgumentParser) -> None:
    from grader.course.exports.making import formats

    names = [*formats(), *_FROM_THE_KIT]
    parser.add_argument("format", type=_format, choices=names, metavar="FORMAT", help="%(choices)s")
    options.add_kit(parser)
    options.add_out(parser)
    parser.add_argument("--to", type=Path, metavar="FILE", help="default: in grades/<lab>/exports/")
    grades = parser.add_argument_group("for grades")
    grades.add_argument(
        "--sheet", "--roster", type=Path, metavar="FILE", help="the platform's gradebook export"
    )
    grades.add_argument("--all", action="store_true", help="every lab at once")
    grades.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="TITLE",
        help="the assignment's column in the sheet; with --all, LAB=TITLE for any lab",
    )
    penalty = grades.add_mutually_exclusive_group()
    for flag, taken, text in (
        ("--penalty", True, "take late penalties here; it is kept for this platform"),
        ("--no-penalty", False, "leave lateness to the platform's own policy; kept too"),
    ):
        penalty.add_argument(flag, dest="penalty", action="store_const", const=taken, help=text)
    grades.add_argument("--scale", action="store_true", help="scale to the column's points")
    grades.add_argument("--cap", action="store_true", help="write no more than the maximum")
    gradescope = parser.add_argument_group("for gradescope")
    gradescope.add_argument(
        "--hidden",
        choices=("after_published", "after_due_date", "hidden", "visible"),
        default="after_published",
        metavar="WHEN",
        help="when students see hidden checks: %(choices)s (default: %(default)s)",
    )
    gradescope.add_argument(
        options.RISK_FLAG,
        action="store_true",
        help="grade there even if student code can't be kept from files or the network",
    )


def _format(word: str) -> str:
    name = word.lower().replace("_", "-")
    return _ALIASES.get(name, name)


def run(args: argparse.Namespace) -> int:
    from grader.course.exports import docker, making

    formats = making.formats()
    if args.all and (args.lab or args.format not in formats):
        raise UsageError(f"--all takes no --lab, and one of the formats {', '.join(formats)}.")
    if args.format == "docker":
        folder = args.to or args.out / "docker"
        print(printable(f"Wrote {folder}\nBuild the image with: {docker.write_context(folder)}"))
        return 0
    if args.format in formats:
        made, folder = _from_grades(args)
        how_to_upload = formats[args.format].how_to_upload
    else:
        made, folder, how_to_upload = _from_kit(args)
    lines = [f"Wrote {making.save(made, args.to, folder)}", how_to_upload]
    if made.notices:
        lines += ["", "Notices:", *listed(made.notices)]
    print(printable("\n".join(lines)))
    return 0


def _from_grades(args: argparse.Namespace) -> tuple[Export, Path]:
    from grader.course.changes.regrades import follow_term_rules
    from grader.course.exports import making
    from grader.course.exports.grades import Options
    from grader.course.grading.kits import graded_kit, term_kit
    from grader.course.intake.table import read_bytes

    sheet = None
    if args.sheet:
        sheet = making.check_sheet((str(args.sheet), read_bytes(args.sheet)), args.format)
    column = args.column[-1] if args.column and not args.all else None
    chosen = Options(sheet, column, args.scale, args.cap, args.penalty)
    with open_course(args.out) as course:
        book = course.book
        if args.all:
            kit, lab = term_kit(book, args.rubric), None
        else:
            kit, lab = graded_kit(book, args.lab, args.rubric)
        # Slip days depend on the other labs.
        course.follow(kit, None if kit.rubric.term.slip_days else lab)
        notices = [*course.notices, *follow_term_rules(book, kit)]
        if lab is None:
            made = making.export_all(book, kit, args.format, chosen, args.column)
        else:
            made = making.export_lab(book, kit, lab.id, args.format, chosen)
        if args.penalty is not None:
            making.settle_penalty(book, args.format, args.penalty)
    folder = args.out if lab is None else args.out / lab.id
    return made._replace(notices=[*notices, *made.notices]), folder


def _from_kit(args: argparse.Namespace) -> tuple[Export, Path, str]:
    from grader.course.platforms.gradescope import autograder as gradescope
    from grader.kit.load import open_kit

    kit = open_kit(args.rubric)
    lab = kit.lab(kit.lab_id(args.lab))
    if args.format == "classroom":
        from grader.authoring import handout

        return handout.template_repository(kit, lab), args.out / lab.id, handout.HOW_TO_UPLOAD
    made = gradescope.autograder(kit, lab, hidden=args.hidden, accept_risk=args.accept_risk)
    return made, args.out / lab.id, gradescope.HOW_TO_UPLOAD
