"""Grade a class: a folder with an entry for each student, or a platform's download.

Work that has not changed is not run again, so it is safe and quick to repeat, and it
carries on where an interrupted run stopped. A further SOURCE adds to the class.

examples:
  grader grade submissions.zip --roster gradebook.csv
  grader grade repositories.txt --lab thirty-one --tag final
  grader grade late/ --lab thirty-one
  grader grade                    regrade, after a change to the tests or the rubric
  grader grade --preview          see first whose scores that would change
"""

from __future__ import annotations

import argparse
import contextlib
import signal
import statistics
import sys
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.core.errors import UsageError
from grader.core.model import figure
from grader.core.text import clip, plural, printable

if TYPE_CHECKING:
    from grader.course.grading import Report
    from grader.course.progress import Progress

_STATUSES = ("graded", "not-attempted", "missing", "excused", "needs-review", "error")
_MOST_LISTED = 12
_LONGEST_REASON = 600


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", type=Path, metavar="SOURCE", help="default: the work already stored"
    )
    options.add_kit(parser)
    parser.add_argument(
        "--roster", type=Path, metavar="FILE", help="a class list, or the platform's gradebook"
    )
    options.add_out(parser)
    options.add_workers(parser)
    parser.add_argument("--cluster", metavar="ADDRESS", help="grade on a Dask scheduler's workers")
    parser.add_argument(
        "--cluster-toolchain",
        action="store_true",
        help="let the workers' Python and compilers differ from this machine's",
    )
    parser.add_argument(
        "--replace", action="store_true", help="SOURCE is the whole class: set aside anyone else"
    )
    parser.add_argument("--rerun", action="store_true", help="run unchanged work again too")
    git = parser.add_argument_group("for git (default: the default branch at the deadline)")
    choice = git.add_mutually_exclusive_group()
    choice.add_argument("--tag", default="", metavar="NAME", help="grade the commit with this tag")
    choice.add_argument("--latest", action="store_true", help="the newest commit, even if late")
    choice.add_argument("--working-tree", action="store_true", help="a clone's files as they lie")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--preview", action="store_true", help="show what a regrade would change, and stop")
    instead("--history", action="store_true", help="list every change of a score, and stop")


def run(args: argparse.Namespace) -> int:
    from grader.course.grading import Request, grade_class
    from grader.engine.pool import NotIsolated

    if args.history:
        return _print_history(args)
    started = time.monotonic()
    request = Request(
        source=args.source,
        out_dir=args.out,
        lab_id=args.lab,
        rubric=args.rubric,
        roster=args.roster,
        jobs=args.jobs,
        cluster=args.cluster,
        cluster_toolchain=args.cluster_toolchain,
        accept_risk=args.accept_risk,
        replace=args.replace,
        rerun=args.rerun,
        tag=args.tag,
        latest=args.latest,
        working_tree=args.working_tree,
        preview=args.preview,
    )
    try:
        with _stopping_gently(), _progress() as progress:
            report = grade_class(request, progress)
    except NotIsolated as refusal:
        from grader.course.exports.docker import advice

        paths = [args.source, args.roster, args.rubric, args.out]
        raise NotIsolated(f"{refusal}\n{advice(args.words, paths, args.out)}") from None
    if args.preview:
        lines = [f"{plural(len(report.changes), 'score')} would change. Nothing was changed."]
        lines += [f"  {change}" for change in report.changes]
        print(printable("\n".join([*lines, "To regrade, run the same command without --preview."])))
        return 0
    for line in _closing_lines(report, time.monotonic() - started):
        print(printable(line))
    if report.summary.errors:
        sys.stdout.flush()
        print("\nNot graded, through a fault of the kit or the grader:", file=sys.stderr)
        print(printable("\n".join(_by_reason(report.summary.errors))), file=sys.stderr)
    return 1 if report.summary.errors else 0


def _print_history(args: argparse.Namespace) -> int:
    from grader.course.labs import graded_lab
    from grader.course.store import Gradebook

    if args.source is not None:
        raise UsageError("--history grades nothing, so leave out SOURCE.")
    with Gradebook(args.out) as book:
        changes = book.history.latest(graded_lab(book, args.lab, args.rubric).id)[::-1]
    lines = [f"{e.made_at.astimezone():%Y-%m-%d %H:%M}  {e}" for e in changes if e.made_at]
    print(printable("\n".join(lines) or "No score has changed."))
    return 0


@contextlib.contextmanager
def _stopping_gently() -> Iterator[None]:
    """Treat a polite kill like Ctrl-C, so that finished work is saved on the way out."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextlib.contextmanager
def _progress() -> Iterator[Progress]:
    if sys.stderr.isatty():
        from grader.app.cli.progress_bar import ProgressBar

        with contextlib.closing(ProgressBar()) as bar:
            yield bar
    else:
        from grader.course.progress import QUIET

        yield QUIET


def _closing_lines(report: Report, seconds: float) -> Iterator[str]:
    summary = report.summary
    if report.changes:
        yield f"{plural(len(report.changes), 'score')} changed:"
        yield from (f"  {change}" for change in report.changes)
        yield ""
    yield (
        f"{report.lab.title}: {plural(summary.statuses.total(), 'student')} in {seconds:.1f} s "
        f"({report.run:,} run, {report.reused:,} unchanged or identical)"
    )
    for status in filter(summary.statuses.get, _STATUSES):
        line = f"  {summary.statuses[status]:>5,} {status}"
        if status == "graded":
            scores = sorted(summary.scores)
            line += (
                f": median {figure(statistics.median(scores))}, "
                f"mean {figure(statistics.mean(scores))}, "
                f"from {figure(scores[0])} to {figure(scores[-1])} "
                f"out of {figure(report.lab.out_of)}"
            )
        yield line
    if summary.reviews:
        yield "\nTo review, and settle with `grader mark`:"
        yield from _by_reason(summary.reviews)
    if report.notices:
        yield "\nNotices:"
        yield from _first_few([f"  - {notice}" for notice in report.notices])
    if summary.risks:
        yield f"\nGraded without the whole sandbox: {'; '.join(sorted(summary.risks))}"
    yield f"\nClass page: {report.lab_dir / 'index.html'}"
    yield f"Grades:     {report.lab_dir / 'grades.csv'}"


def _by_reason(students_by_reason: dict[str, list[str]]) -> list[str]:
    from grader.course.wording import some_of

    commonest = sorted(students_by_reason.items(), key=lambda item: -len(item[1]))
    return _first_few(
        [
            f"  {some_of(students)}:\n{textwrap.indent(clip(reason, _LONGEST_REASON), ' ' * 6)}"
            for reason, students in commonest
        ]
    )


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LISTED
    return lines[:_MOST_LISTED] + ([f"  … and {more:,} more on the class page"] if more > 0 else [])
