"""Add a lab to the kit: from an assignment that you have, or a small one to turn into your own.

In an empty folder, it starts a kit. Comments in rubric.yaml are kept, and no file is overwritten.
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from grader.app.cli import options
from grader.core.errors import UsageError
from grader.core.text import printable
from grader.kit.load import suggest
from grader.languages import HOST_LANGUAGE, all_languages

if TYPE_CHECKING:
    from grader.authoring.new import Addition, Draft

_MOST_LISTED = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the lab's id, such as bank-account")
    parser.add_argument(
        "--language",
        type=_languages,
        action="extend",
        metavar="NAME",
        help=f"{', '.join(all_languages())}; or several with commas (default: {HOST_LANGUAGE})",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--kind",
        choices=("function", "program"),
        help="students write a function (the default), or a whole program",
    )
    source.add_argument("--kattis", type=Path, metavar="DIR", help="import this problem package")
    source.add_argument(
        "--from",
        dest="folder",
        type=Path,
        metavar="DIR",
        help="import this folder, which holds a working solution and its tests",
    )
    for name in ("solution", "stub"):
        parser.add_argument(
            f"--{name}", type=Path, metavar="PATH", help=f"with --from: where the {name} lies"
        )
    parser.add_argument(
        "--student-files",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="with --from: the files that students write",
    )
    parser.add_argument(
        "--command",
        dest="tests_command",
        metavar="TEXT",
        help="with --from: what runs the tests there, such as 'make test'",
    )
    parser.add_argument(
        "--public",
        nargs="*",
        metavar="TEST",
        help="with --from: hand out these tests, or without names all of them",
    )
    options.add_rubric(parser)


def run(args: argparse.Namespace) -> int:
    from grader.authoring import kattis, starter
    from grader.authoring.new import Addition, insist_on_id

    insist_on_id(args.id)
    languages = list(dict.fromkeys(args.language or ()))
    of_import = (args.solution, args.stub, args.student_files, args.tests_command, args.public)
    if not args.folder and any(each is not None for each in of_import):
        raise UsageError(
            "--student-files, --command, --solution, --stub and --public go with --from DIR."
        )
    if args.folder:
        addition, draft = _imported(args, languages)
    elif args.kattis:
        package = kattis.Import(args.kattis, args.id, languages)
        addition, draft = Addition(args.rubric, args.id, package.settings()), package.draft()
    else:
        kind = args.kind or "function"
        settings = starter.starter_settings(args.id, languages or [HOST_LANGUAGE], kind)
        addition = Addition(args.rubric, args.id, settings)
        draft = starter.starter_draft(addition.lab, kind)
    paths = addition.write(draft)
    shown = paths if len(paths) <= _MOST_LISTED else dict.fromkeys(path.parent for path in paths)
    lines = [f"Added `{args.id}` to {os.path.relpath(addition.path)}, with its files:", ""]
    lines += [f"  {os.path.relpath(path)}" for path in list(shown)[:_MOST_LISTED]]
    step = "Next, run" if args.folder else "Make it your own, then run"
    lines += ["", *draft.notes, f"{step} `grader verify --lab {args.id}`."]
    print(printable("\n".join(lines)))
    return 0


def _imported(args: argparse.Namespace, languages: list[str]) -> tuple[Addition, Draft]:
    from grader.authoring.importing import import_assignment
    from grader.authoring.importing.request import Question, Request

    request = Request(
        args.id,
        args.folder,
        tuple(args.student_files or ()),
        args.tests_command or "",
        args.solution,
        args.stub,
        tuple(languages),
        None if args.public is None else tuple(args.public),
        args.rubric,
    )
    while True:
        try:
            return import_assignment(request)
        except Question as question:
            if not (sys.stdin.isatty() and sys.stdout.isatty()):
                raise
            print(printable(question.asked))
            try:
                answer = input("> ").strip()
            except EOFError:
                answer = ""
            if not answer:
                raise
            request = question.answered(request, answer)


def _languages(text: str) -> list[str]:
    known = all_languages()
    by_title = {each.title.lower(): name for name, each in known.items()}
    names = [by_title.get(word, word) for word in text.lower().replace(",", " ").split()]
    for name in names:
        if name not in known:
            raise argparse.ArgumentTypeError(f"there is no `{name}`. {suggest(name, [*known])}")
    return names
