"""Write a file for the course's platform.

formats:
  canvas, moodle, blackboard, brightspace   grades, as that platform imports them
  canvas-feedback, moodle-feedback          a zip of each student's feedback
  checks (or csv)                           a row for each student and check
  gradescope                                an autograder for the lab; needs no grades
  classroom                                 a template repository that runs the public checks
  docker                                    the folder from which this grader's image is built

The sheet that `grader grade --roster` was given is filled in, unless --sheet names another.
Work that has no final score is left out, with a notice.

examples:
  grader export canvas --lab thirty-one
  grader export moodle --sheet worksheet.csv --cap
  grader export canvas --all --sheet gradebook.csv
"""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path

from grader.app.cli import options
from grader.core.errors import UsageError
from grader.core.text import printable

_FORMATS = (
    *("canvas", "moodle", "blackboard", "brightspace", "canvas-feedback", "moodle-feedback"),
    *("checks", "gradescope", "classroom", "docker"),
)
_ALIASES = {
    "csv": "checks",
    "d2l": "brightspace",
    "github": "classroom",
    "github-classroom": "classroom",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("format", type=_format, choices=_FORMATS, metavar="FORMAT")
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
    grades.add_argument(
        "--no-penalty", action="store_true", help="leave lateness to the platform's own policy"
    )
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
    from grader.course.exports import FORMATS, Options, course, docker, gradescope
    from grader.kit.load import open_kit

    if args.all and (args.lab or args.format not in FORMATS):
        raise UsageError(f"--all takes no --lab, and one of the formats {', '.join(FORMATS)}.")
    if args.format == "docker":
        folder = args.to or args.out / "docker"
        print(printable(f"Wrote {folder}\nBuild the image with: {docker.write_context(folder)}"))
        return 0
    if args.format in FORMATS:
        sheet = course.read_sheet(args.sheet, args.format) if args.sheet else None
        column = args.column[-1] if args.column and not args.all else None
        chosen = Options(sheet, column, args.scale, args.cap, args.no_penalty)
        how_to_upload = FORMATS[args.format].how_to_upload
        if args.all:
            made = course.export_all(args.format, args.out, args.rubric, chosen, args.column)
        else:
            lab, made = course.export_grades(args.format, args.out, args.lab, args.rubric, chosen)
    else:
        kit = open_kit(args.rubric)
        lab = kit.lab(kit.lab_id(args.lab))
        if args.format == "classroom":
            from grader.authoring import classroom

            made, how_to_upload = classroom.template(kit, lab), classroom.HOW_TO_UPLOAD
        else:
            made = gradescope.autograder(kit, lab, hidden=args.hidden, accept_risk=args.accept_risk)
            how_to_upload = gradescope.HOW_TO_UPLOAD
    path = course.save(made, args.to, args.out if args.all else args.out / lab.id)
    lines = [f"Wrote {path}", how_to_upload]
    if made.notices:
        lines += ["", "Notices:"]
        lines += [f"  - {textwrap.indent(each, ' ' * 6).lstrip()}" for each in made.notices]
    print(printable("\n".join(lines)))
    return 0
