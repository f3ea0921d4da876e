"""Run the public tests and the style checks on your work, and write a report.

Exits with 1 if there is something to fix.
"""

from __future__ import annotations

import argparse
import gc
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.core.text import printable

if TYPE_CHECKING:
    from grader.core.model import Files
    from grader.engine.pipeline import Grader

_PIPELINE = "grader.engine.pipeline"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", type=Path, default=Path(), help="your folder or file (default: here)"
    )
    options.add_kit(parser)
    options.add_out(parser)
    parser.add_argument("--watch", action="store_true", help="check again whenever you save")
    parser.add_argument(
        "--portable", action="store_true", help="run without the sandbox, as on macOS and Windows"
    )


def run(args: argparse.Namespace) -> int:
    if not args.watch:
        gc.disable()  # one check is over before a collection would pay
    from grader.sandbox import open_runner

    runner = open_runner(portable=args.portable, meanwhile=lambda: import_module(_PIPELINE))
    from grader.engine.pipeline import Grader
    from grader.engine.workers.background import BackgroundGrader

    if runner.can_fork and not args.watch and not args.debug:
        with BackgroundGrader(runner, meanwhile=_prepare_report) as grader:
            return check_once(grader, args)
    with Grader(portable=args.portable, runner=runner, proposes=True) as grader:
        if not args.watch:
            return check_once(grader, args)
        from grader.app.watching import watch
        from grader.kit.load import find_rubric

        rubric = args.rubric or find_rubric(args.path, Path.cwd())
        also = [rubric] if rubric else []
        watch(args.path, lambda: check_once(grader, args), skip=args.out, also=also)
    return 0


def _prepare_report(files: Files) -> None:
    """Load the report's template, and the highlighter of each language among the files."""
    from grader.languages import language_of
    from grader.reports.pages import environment, highlight

    environment().get_template("student.html")
    for name in {language_of(name): name for name in files if language_of(name)}.values():
        highlight(name, "")


def check_once(grader: Grader, args: argparse.Namespace) -> int:
    from grader.authoring.filling import as_handed_out
    from grader.course.tasks import checking
    from grader.reports.text import print_check

    work = as_handed_out(checking.open_work(args.path, args.rubric, args.lab, args.out))
    grade = checking.check(grader, work)
    print_check(work.lab, grade, checking.write_report(work.lab, grade, args.out))
    if grade.score.status == "error" or work.submission.problem:
        # On the student's own machine these are theirs to put right.
        print(printable("\n".join(grade.score.reasons)), file=sys.stderr)
    return 0 if checking.is_clean(grade) else 1
