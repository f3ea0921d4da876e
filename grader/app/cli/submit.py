"""Hand in your work.

With --to, it goes to your course's portal, and you get a receipt. That is safe to repeat: the
same files are never counted twice. Without --to, it is checked and packed into a zip, which you
upload to your course's site.

examples:
  grader submit
  grader submit --to https://labs.example.edu/s/3f9c...
"""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.core.errors import GraderError, UsageError
from grader.core.text import plural, printable

if TYPE_CHECKING:
    from grader.app.submitting import Offer, Receipt
    from grader.core.model import Files, Submission

_WAIT_SECONDS = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", type=Path, default=Path(), help="your folder or file (default: here)"
    )
    options.add_kit(parser)
    options.add_out(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--to", metavar="LINK", help="your private link to the course's portal")
    where.add_argument("--zip", type=Path, metavar="FILE", help="default: <lab>-submission.zip")
    parser.add_argument("--no-wait", action="store_true", help="with --to: skip the report")


def run(args: argparse.Namespace) -> int:
    if str(args.path).startswith(("http:", "https:")) and not args.path.exists():
        raise UsageError("Put --to before your link: grader submit --to LINK")
    return _pack(args) if args.to is None else _send(args)


def _pack(args: argparse.Namespace) -> int:
    from grader.app import submitting
    from grader.course.tasks import checking
    from grader.engine.pipeline import Grader
    from grader.reports.text import print_check

    work = checking.open_work(args.path, args.rubric, args.lab, args.out)
    found = work.submission
    files = submitting.own_files(work.kit, work.lab, found.files)
    _insist_on_work(files, found, args.path)
    with Grader() as grader:
        grade = checking.check(grader, replace(work, submission=replace(found, files=files)))
    print_check(work.lab, grade, checking.write_report(work.lab, grade, args.out))
    path = submitting.write_zip(work.lab, files, args.zip)
    advice = "" if checking.is_clean(grade) else " If you fix anything first, pack it again."
    _say(f"\nPacked {_listed(files)} into {path}")
    _say(f"It is not handed in yet: upload that file to your course's site.{advice}")
    return 0


def _send(args: argparse.Namespace) -> int:
    from grader.app import submitting
    from grader.app.submitting import Client, Unreachable
    from grader.course.intake.work import read_work
    from grader.course.tasks import checking

    client = Client(args.to)
    found = checking.without_outputs(read_work(args.path.resolve()), args.path, args.out)
    if client.is_exposed:
        print("Warning: this link is not https, so the network can read it.", file=sys.stderr)
    try:
        offer = client.offer()
    except Unreachable as error:
        raise GraderError(
            f"{error} Nothing was handed in. Check your network, and try again."
        ) from None
    names = [args.path.resolve().name, *found.files]
    lab_id = submitting.lab_on_offer(offer, args.lab, names, _labs_at_hand(args))
    files = _own_files(args, lab_id, found.files)
    _insist_on_work(files, found, args.path)
    try:
        receipt = submitting.send(client, offer, lab_id, files)
    except Unreachable as error:
        raise GraderError(
            f"{error} There is no receipt, so your work may not have arrived. Run the same "
            "command again: the same files are never counted twice."
        ) from None
    except UsageError as refusal:
        raise UsageError(f"Not handed in. {refusal}") from None
    _say("\n".join(_receipt_lines(offer, lab_id, files, receipt, found)))
    report = None
    if not args.no_wait:
        with contextlib.suppress(GraderError, KeyboardInterrupt):  # the receipt stands
            report = client.report(lab_id, receipt.attempt, _WAIT_SECONDS)
    _say(f"\n{report.rstrip()}" if report else "\nOpen your link in a browser for the report.")
    return 0


def _labs_at_hand(args: argparse.Namespace) -> list[str]:
    """List the labs of the handout in which the work lies, if it lies in one."""
    from grader.kit.load import open_kit

    try:
        return list(open_kit(args.rubric, args.path).rubric.labs)
    except GraderError:
        return []


def _own_files(args: argparse.Namespace, lab_id: str, files: Files) -> Files:
    """Pick the student's own files.

    Without the lab at hand nothing can be told apart, and the portal gets all.
    """
    from grader.app import submitting
    from grader.course.tasks import checking

    try:
        work = checking.open_work(args.path, args.rubric, lab_id, args.out)
    except UsageError:
        if args.rubric:
            raise
        return files
    return submitting.own_files(work.kit, work.lab, files)


def _insist_on_work(files: Files, found: Submission, path: Path) -> None:
    if found.problem:
        raise UsageError(
            f"Not all of {path.resolve()} can be read. {found.problem} "
            "Whatever is no part of your work, move out of the folder."
        )
    if not files:
        raise UsageError(
            f"There is nothing to hand in: {path.resolve()} holds no code, or only the starter "
            "code. Save your work, or give its folder."
        )


def _receipt_lines(
    offer: Offer, lab_id: str, files: Files, receipt: Receipt, found: Submission
) -> Iterator[str]:
    verb = "Already handed in" if receipt.repeat else "Handed in"
    yield f"{verb}: {offer.titles[lab_id]}, attempt {receipt.attempt}, for {offer.student}"
    yield f"  Received: {receipt.received_at.astimezone():%Y-%m-%d %H:%M:%S %Z}"
    yield f"  Files:    {_listed(files)}"
    yield f"  SHA-256:  {receipt.sha256} (matches your files)"
    if receipt.repeat:
        yield "These are the same files as before, so they were not counted again."
    yield from (*receipt.notes, *found.notes)
    if receipt.attempts_left is not None:
        yield f"You have {plural(receipt.attempts_left, 'attempt')} left."


def _listed(files: Files) -> str:
    from grader.course.values.notices import some_of

    return some_of(sorted(files))


def _say(text: str) -> None:
    print(printable(text), flush=True)
