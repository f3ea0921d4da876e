"""This module opens the gradebook and shows plans, for the commands that change grades."""

from __future__ import annotations

import argparse
import contextlib
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.core.errors import GraderError, UsageError
from grader.core.text import plural, printable

if TYPE_CHECKING:
    from grader.course.changes.plans import Change, Plan
    from grader.course.store import Gradebook
    from grader.course.values.notices import Notice
    from grader.engine.workers.pool import Pool
    from grader.kit.lab import Lab
    from grader.kit.load import Kit


class Course:
    """This is an open gradebook, and what a command has to say of the kit."""

    def __init__(self, book: Gradebook, workers: Pool) -> None:
        self.book, self.workers = book, workers
        self.notices: list[Notice] = []
        self.saved = "What was changed is saved."  # in case its reports can't be written

    def lab(self, lab_id: str | None, rubric: Path | None) -> Lab:
        """Give the lab that is meant, as its grades go by it."""
        from grader.course.grading.kits import graded_kit, lab_in_force

        kit, lab = graded_kit(self.book, lab_id, rubric)
        self.follow(kit, lab)
        return lab_in_force(self.book, lab.id)

    def follow(self, kit: Kit, lab: Lab | None = None) -> None:
        """Bring edits of one lab into force, or of all, as far as they need no confirming."""
        from grader.course.changes.regrades import follow_kit

        known = [each for each in self.book.labs.ids() if each in kit.rubric.labs]
        labs = map(kit.lab, known) if lab is None else [lab]
        for each in labs:
            self.notices += follow_kit(self.book, kit, each, self.workers)


@contextlib.contextmanager
def open_course(out_dir: Path) -> Iterator[Course]:
    """Open the gradebook. At the end, the output files of each lab that changed are drawn again."""
    from grader.course.changes.regrades import finish_upgrade
    from grader.course.store import Gradebook
    from grader.engine.workers.pool import Pool

    with Gradebook(out_dir) as book, Pool() as workers:
        book.verify()
        course, before = Course(book, workers), _states(book)
        try:
            finish_upgrade(book)
            yield course
        except UsageError:
            _draw_changed(course, before)  # an edit of the kit may have come into force
            raise
        _draw_changed(course, before)


def carry_out(
    book: Gradebook,
    change: Change,
    args: argparse.Namespace,
    workers: Pool | None = None,
    about: object = None,
) -> Plan:
    """Commit a change, or show its plan. Only a plan that was committed has a number.

    If the same command, made from the same `about`, has shown a plan, --apply holds to that plan.
    """
    from grader.course.changes.plans import Consent, Unconfirmed, commit, plan_of
    from grader.course.values.notices import short_digest

    author = args.by or options.login()
    words = [each for each in args.words if each not in ("--apply", "--preview")]
    shown = f"plan shown to {short_digest((author, words, about))}"
    if args.preview:
        plan = plan_of(book, change, author, workers)
        book.settings.set(shown, plan.basis)
        needed = "with --apply in place of" if plan.cautions and not change.is_direct else "without"
        _show(plan, f"To go on, run the same command {needed} --preview.")
        return plan
    basis = book.settings.get(shown)
    consent = Consent(
        author, basis=basis if args.apply else "", unseen_too=args.apply or change.is_direct
    )
    try:
        plan = commit(book, change, consent, workers)
    except Unconfirmed as question:
        book.settings.set(shown, question.plan.basis)
        _show(question.plan)
        raise UsageError(_how_to_confirm(question.plan, question.has_changed, args)) from None
    if basis:
        book.settings.set(shown, "")
    return plan


def listed(notices: Iterable[object]) -> list[str]:
    return [f"  - {textwrap.indent(str(each), ' ' * 6).lstrip()}" for each in notices]


def _show(plan: Plan, last_line: str = "") -> None:
    scores = plural(len(plan.moves), "score") if plan.moves else "No score"
    lines = [f"{scores} would change. Nothing was changed."]
    for move in plan.moves:
        where = f"{move.lab_id}, " if len(plan.labs) > 1 else ""
        lines.append(f"  {where}{move.line}")
    if plan.cautions:
        lines += ["", "Cautions:", *listed(plan.cautions)]
    if plan.notices:
        lines += ["", "Notices:", *listed(plan.notices)]
    print(printable("\n".join([*lines, last_line])), flush=True)


def _how_to_confirm(plan: Plan, has_changed: bool, args: argparse.Namespace) -> str:
    if has_changed:
        return "That is not the plan that you were shown before. To go on, run the command again."
    advice = "To go on, run the same command with --apply."
    if getattr(args, "group", None) and any(each.charged_before for each in plan.cautions):
        advice += " To leave out those who have been charged, add --others instead."
    return advice


def _states(book: Gradebook) -> dict[str, object]:
    return {
        lab_id: (book.labs.version(lab_id), book.grades.last_change(lab_id))
        for lab_id in book.labs.ids()
    }


def _draw_changed(course: Course, before: dict[str, object]) -> None:
    from grader.course.outputs.lab import draw

    book = course.book
    for lab_id, state in _states(book).items():
        if state == before.get(lab_id) or book.labs.version(lab_id) is None:
            continue
        try:
            draw(book, lab_id, course.workers)
        except (OSError, GraderError) as error:
            raise GraderError(
                f"{course.saved} But the reports could not be written "
                f"({getattr(error, 'strerror', None) or error}). "
                f"Put that right, then run `grader grade --lab {lab_id}`."
            ) from error
