"""Grade a class: a folder with an entry for each student, or a platform's download.

Work that has not changed is not run again, so it is safe and quick to repeat, and it
carries on where an interrupted run stopped. A further SOURCE adds to the class.

examples:
  grader grade submissions.zip --roster gradebook.csv
  grader grade repositories.txt --lab thirty-one --tag final
  grader grade late/ --lab thirty-one
  grader grade                    regrade, after a change to the tests or the rubric
  grader grade --preview          see first whose scores that would change
  grader grade --apply            regrade, though that moves released grades
"""

from __future__ import annotations

import argparse
import contextlib
import signal
import statistics
import sys
import textwrap
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.app.cli.changing import carry_out, listed
from grader.core.errors import UsageError
from grader.core.model import figure
from grader.core.text import clip, plural, printable

if TYPE_CHECKING:
    from grader.course.outputs.lab import Summary
    from grader.course.tasks.batch import Prepared, Request
    from grader.course.values.notices import Progress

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
    options.add_consent(parser)
    options.add_author(parser)
    parser.add_argument(
        "--history", action="store_true", help="list every change of a score, and stop"
    )


def run(args: argparse.Namespace) -> int:
    from grader.course.tasks.batch import prepare
    from grader.engine.workers.pool import NotIsolated

    if args.history:
        return _print_history(args)
    started = time.monotonic()
    try:
        with _stopping_gently(), contextlib.ExitStack() as stack:
            with _progress() as progress:
                prepared = stack.enter_context(prepare(_request(args), progress))
            return _finish(args, prepared, started)
    except NotIsolated as refusal:
        from grader.course.exports.docker import advice

        paths = [args.source, args.roster, args.rubric, args.out]
        raise NotIsolated(f"{refusal}\n{advice(args.words, paths, args.out)}") from None


def _request(args: argparse.Namespace) -> Request:
    from grader.authoring.leaks import refuse_given_solution
    from grader.course.tasks.batch import Request, Source

    source = None
    if args.source is not None:
        source = Source(
            args.source, args.roster, args.replace, args.tag, args.latest, args.working_tree
        )
    elif args.roster or args.replace:
        raise UsageError("--roster and --replace need a SOURCE: the folder or download to read.")
    elif args.tag or args.latest or args.working_tree:
        raise UsageError("--tag, --latest and --working-tree need a SOURCE: the repositories.")
    return Request(
        source=source,
        out_dir=args.out,
        lab_id=args.lab,
        rubric=args.rubric,
        jobs=args.jobs,
        cluster=args.cluster,
        cluster_toolchain=args.cluster_toolchain,
        accept_risk=args.accept_risk,
        rerun=args.rerun,
        preview=args.preview,
        vet=refuse_given_solution,
    )


def _finish(args: argparse.Namespace, prepared: Prepared, started: float) -> int:
    from grader.course.outputs.lab import draw, notices_for, summarise_class

    book, lab = prepared.book, prepared.lab
    plan = carry_out(book, prepared.change, args, prepared.workers, about=prepared.inputs)
    if not plan.change:
        return 0
    with _progress() as progress:
        for lab_id in plan.labs:
            draw(book, lab_id, prepared.workers, progress)
    lines = []
    if changes := book.history.announce(lab.id):
        lines = [
            f"{plural(len(changes), 'score')} changed:",
            *(f"  {each}" for each in changes),
            "",
        ]
    summary = summarise_class(book, lab.id)
    notices = [*prepared.notices, *plan.cautions, *plan.notices, *notices_for(book, lab.id)]
    lines += _closing_lines(prepared, summary, notices, time.monotonic() - started)
    print(printable("\n".join(lines)), flush=True)
    if summary.errors:
        print("\nNot graded, through a fault of the kit or the grader:", file=sys.stderr)
        print(printable("\n".join(_by_reason(summary.errors))), file=sys.stderr)
    return 1 if summary.errors else 0


def _print_history(args: argparse.Namespace) -> int:
    from grader.course.grading.kits import graded_lab_id
    from grader.course.store import Gradebook

    if args.source is not None or args.preview or args.apply:
        raise UsageError("--history grades nothing, so leave out SOURCE, --preview and --apply.")
    with Gradebook(args.out) as book:
        changes = book.history.latest(graded_lab_id(book, args.lab))[::-1]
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
        from grader.course.values.notices import QUIET

        yield QUIET


def _closing_lines(
    prepared: Prepared, summary: Summary, notices: Sequence[object], seconds: float
) -> Iterator[str]:
    lab, lab_dir = prepared.lab, prepared.book.lab_dir(prepared.lab.id)
    yield (
        f"{lab.title}: {plural(summary.statuses.total(), 'student')} in {seconds:.1f} s "
        f"({prepared.run:,} run, "
        f"{max(0, summary.with_work - prepared.run):,} unchanged or identical)"
    )
    for status in filter(summary.statuses.get, _STATUSES):
        line = f"  {summary.statuses[status]:>5,} {status}"
        if status == "graded":
            scores = sorted(summary.scores)
            line += (
                f": median {figure(statistics.median(scores))}, "
                f"mean {figure(statistics.mean(scores))}, "
                f"from {figure(scores[0])} to {figure(scores[-1])} "
                f"out of {figure(lab.out_of)}"
            )
        yield line
    if summary.reviews:
        yield "\nTo review, and settle with `grader mark`:"
        yield from _by_reason(summary.reviews)
    if summary.proposals:
        students = plural(summary.proposals, "student")
        yield f"\nA mend is proposed for {students}. See `grader mend --lab {lab.id}`."
    if notices:
        yield "\nNotices:"
        yield from _first_few(listed(notices))
    if summary.risks:
        yield f"\nGraded without the whole sandbox: {'; '.join(sorted(summary.risks))}"
    yield f"\nClass page: {lab_dir / 'index.html'}"
    yield f"Grades:     {lab_dir / 'grades.csv'}"


def _by_reason(students_by_reason: dict[str, list[str]]) -> list[str]:
    from grader.course.values.notices import some_of

    commonest = sorted(students_by_reason.items(), key=lambda item: -len(item[1]))
    return _first_few(
        [
            f"  {some_of(students)}:\n{textwrap.indent(clip(reason, _LONGEST_REASON), ' ' * 6)}"
            for reason, students in commonest
        ]
    )


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LISTED
    if more <= 0:
        return lines
    return [*lines[:_MOST_LISTED], f"  … and {more:,} more on the class page"]
