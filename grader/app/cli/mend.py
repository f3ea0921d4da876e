"""Mend a slip in a student's code, grade the result, and take a few points off for it.

The student's own files stay as they are. Their report shows the change as a diff.

examples:
  grader mend                        list the proposed mends
  grader mend ada --accept           take the one for Ada
  grader mend ada                    edit her code in $EDITOR
  grader mend ada --from fixed.py --points -10%
  grader mend ada --undo
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.app.cli.changing import Course, carry_out, open_course
from grader.core.errors import UsageError
from grader.core.text import decode, plural, printable

if TYPE_CHECKING:
    from grader.core.model import Files
    from grader.course.changes.plans import Plan
    from grader.course.store import Gradebook
    from grader.course.tasks.mending import Mendable
    from grader.kit.lab import Lab

_USUAL_EDITORS = ("sensible-editor", "nano", "vi", "notepad")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("student", nargs="?", metavar="STUDENT", help="an id, a name or a team")
    options.add_kit(parser)
    options.add_out(parser)
    options.add_author(parser)
    options.add_consent(parser)
    how = parser.add_argument_group("instead of the editor").add_mutually_exclusive_group()
    how.add_argument("--accept", action="store_true", help="take the proposed mend")
    how.add_argument(
        "--from", dest="source", type=Path, metavar="PATH", help="a changed file, folder or zip"
    )
    how.add_argument("--undo", action="store_true", help="take the mend back")
    parser.add_argument(
        "--points",
        default="",
        metavar="-N",
        help="its cost, as -5 or -10%% (default: the rubric's)",
    )
    parser.add_argument("--comment", default="", metavar="TEXT", help="shown beside the diff")
    parser.add_argument("--alone", action="store_true", help="for this member, not the whole team")
    options.add_risk(parser)


def run(args: argparse.Namespace) -> int:
    from grader.course.students.lookup import find_student

    has_terms = args.points or args.comment
    if args.student is None and (args.accept or args.source or args.undo or has_terms):
        raise UsageError("Whose work is to be mended? Give a STUDENT; `grader mend` lists them.")
    if args.undo and has_terms:
        raise UsageError("--undo takes no points and no comment.")
    with open_course(args.out) as course:
        lab = course.lab(args.lab, args.rubric)
        if args.student is None:
            lines = list(_listing(course.book, lab))
        else:
            student = find_student(course.book, lab.id, args.student, teams=not args.alone)
            act = _undo if args.undo else _mend
            lines = act(course, lab, student, args)
        if lines:
            print(printable("\n".join([*lines, *map(str, course.notices)])), flush=True)
    return 0


def _listing(book: Gradebook, lab: Lab) -> Iterator[str]:
    from grader.course.outputs.lab import outdated
    from grader.course.values.notices import some_of
    from grader.kit.schema import read_deduction
    from grader.reports.patch import patch_lines

    rows = book.grades.class_rows(lab.id)
    proposed = [(row, row["proposal"]) for row in rows if row["proposal"]]
    for row, proposal in proposed:
        who = f"{row['id']} ({row['name']})" if row["name"] not in ("", row["id"]) else row["id"]
        yield f"{who}: {proposal['before']} → {proposal['after']}. {proposal['summary']}"
        yield from (f"  {line}" for patch in proposal["patches"] for line in patch_lines(patch))
        yield ""
    if proposed:
        yield (
            f"{plural(len(proposed), 'proposed mend')}, each scored with "
            f"{read_deduction(lab.settings.mend.deduction)} off. Nothing was changed. "
            f"Take one with `grader mend STUDENT --lab {lab.id} --accept`."
        )
    else:
        yield "No mend is proposed."
    if unbuilt := [row["id"] for row in rows if row["unbuilt"] and not row["proposal"]]:
        yield (
            f"The work of {some_of(unbuilt)} does not build, and has no proposal. Edit it with "
            f"`grader mend STUDENT --lab {lab.id}`."
        )
    if mended := [row["id"] for row in rows if row["mend_deduction"]]:
        yield f"Mended already: {some_of(mended)}."
    yield from map(str, outdated(book, lab.id))


def _undo(course: Course, lab: Lab, student: int, args: argparse.Namespace) -> list[str]:
    from grader.course.changes.marks import UndoMarks

    entry = course.book.enrolments.entry(lab.id, student)
    numbers = [each.mark.id for each in (entry.marks if entry else ()) if each.mark.mend]
    if not numbers:
        raise UsageError("This student's work has no mend, so nothing was changed.")
    plan = carry_out(course.book, UndoMarks(lab.id, numbers, student, args.alone), args)
    return _receipt(course, lab, plan) if plan.change else []


def _mend(course: Course, lab: Lab, student: int, args: argparse.Namespace) -> list[str]:
    from grader.course.changes.marks import Terms
    from grader.course.grading.kits import graded_kit
    from grader.course.tasks import mending
    from grader.reports.patch import patch_lines, patches

    book, terms = course.book, Terms(args.points, args.comment, args.alone)
    terms.deduction(lab)
    work = mending.open_work(book, lab, student)
    if args.accept and work.proposal is None:
        return [_why_there_is_none(work)]
    kit, on_disk = graded_kit(book, lab.id, args.rubric)
    mending.require_same_tests(work, on_disk)
    run = functools.partial(mending.run_here, book, kit, on_disk, args.accept_risk)
    with _mended_files(on_disk, work, args) as files:
        change = mending.prepare(book, work, files, terms, run)
        is_as_before = files == work.current and not (args.points or args.comment)
        if change is None or is_as_before:
            way_back = " To take the mend back, add --undo." if work.in_force else ""
            return [f"The code of {work.id} is as it was, so nothing was changed.{way_back}"]
        diff = [line for patch in patches(change.mend.changes) for line in patch_lines(patch)]
        print(printable("\n".join([*diff, ""])), flush=True)
        plan = carry_out(book, change, args, course.workers, change.mend.work)
        if args.preview and not (args.accept or args.source):
            raise _OnlyShown
    return _receipt(course, lab, plan) if plan.change else []


def _why_there_is_none(work: Mendable) -> str:
    if work.in_force:
        return f"The work of {work.id} has been mended already, so nothing was changed."
    return (
        f"No mend is proposed for {work.id}, so nothing was changed. To edit the code yourself, "
        "leave out --accept."
    )


class _OnlyShown(Exception):
    """What was edited has not been stored, and is still wanted."""


@contextlib.contextmanager
def _mended_files(lab: Lab, work: Mendable, args: argparse.Namespace) -> Iterator[Files]:
    from grader.course.intake.work import read_work
    from grader.course.tasks.mending import as_proposed
    from grader.course.values.notices import some_of
    from grader.engine.mending.files import laid_over

    if args.accept:
        yield as_proposed(work)
    elif args.source:
        if not args.source.exists():
            raise UsageError(
                f"There is no {args.source}. Give the file or folder that you changed."
            )
        given = read_work(args.source.resolve())
        if given.problem or not given.files:
            raise UsageError(f"{args.source}: {given.problem or 'It holds no file.'}")
        files, left_out = laid_over(lab, work.current, given.files)
        if len(left_out) == len(given.files):
            raise UsageError(
                f"The work of {work.id} has no file like {some_of(left_out)}. Name yours after "
                f"one of: {some_of(list(work.own))}."
            )
        if left_out:
            print(printable(f"Left out, as the program does not use it: {some_of(left_out)}."))
        yield files
    else:
        with _edited(lab, work) as edited:
            yield edited


@contextlib.contextmanager
def _edited(lab: Lab, work: Mendable) -> Iterator[Files]:
    """Open the code in an editor. Unless the mend is then stored, what was typed is kept."""
    from grader.core.disk import write_tree
    from grader.engine.locate import can_be_written
    from grader.engine.mending.files import editable, with_code

    command, sources = _editor(), editable(lab, work.current)
    if not sources:
        raise UsageError("This work has no code that can be edited. Give a file with --from PATH.")
    folder = Path(tempfile.mkdtemp(prefix="grader-mend-"))
    # Only the code is laid out, so that no file of the student's can be an editor's settings.
    names = [e.name if can_be_written(e.name) else f"{n}.txt" for n, e in enumerate(sources)]
    copies = {
        name: each.text.encode(errors="replace") for name, each in zip(names, sources, strict=True)
    }
    write_tree(folder, copies)
    try:
        _run_editor([*command, *(str(folder / name) for name in names)])
        edited = [decode((folder / name).read_bytes()) for name in names]
        yield with_code(
            work.current, {e.name: text for e, text in zip(sources, edited, strict=True)}
        )
    except BaseException as error:
        paths = [folder / name for name in names]
        if [path.read_bytes() for path in paths if path.exists()] == list(copies.values()):
            shutil.rmtree(folder)
        else:
            again = f"grader mend {shlex.quote(work.id)} --lab {lab.id} --from {folder}"
            print(printable(f"Your edit is kept. To use it, run: {again}"), flush=True)
        if not isinstance(error, _OnlyShown):
            raise
    else:
        shutil.rmtree(folder)


def _editor() -> list[str]:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if named and named.strip():
        return shlex.split(named, posix=os.name != "nt")
    usual = next(filter(None, map(shutil.which, _USUAL_EDITORS)), None)
    if usual is None or not sys.stdin.isatty():
        raise UsageError(
            "There is no editor to open. Set EDITOR, or give the changed files with --from PATH, "
            "or take a proposed mend with --accept."
        )
    return [usual]


def _run_editor(command: list[str]) -> None:
    try:
        code = subprocess.run(command, check=False).returncode
    except OSError as error:
        raise UsageError(
            f"The editor {command[0]} did not start ({error.strerror}). Set EDITOR."
        ) from None
    if code:
        raise UsageError(f"The editor ended with the code {code}, so nothing was changed.")


def _receipt(course: Course, lab: Lab, plan: Plan) -> list[str]:
    from grader.app.cli.mark import receipt

    course.saved = "The mend is saved, so do not make it again."
    unmoved = [] if plan.moves else ["The score is as it was."]
    return [*receipt(course.book, lab, plan), *unmoved]
