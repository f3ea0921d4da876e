"""Build and run a program in each language, and try each promise of the sandbox."""

from __future__ import annotations

import argparse
from collections.abc import Iterable

from grader import __version__
from grader.app.cli.options import RISK_FLAG
from grader.app.doctor import Diagnosis
from grader.core.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--portable", action="store_true", help="try the runner that macOS and Windows get"
    )


def run(args: argparse.Namespace) -> int:
    from grader.app.doctor.promises import try_promises
    from grader.app.doctor.toolchains import try_fixed_addresses, try_frameworks, try_languages
    from grader.sandbox import open_runner

    print(f"grader {__version__}\n\nLanguages")
    with open_runner(portable=args.portable) as runner:
        _show([*try_languages(runner), try_fixed_addresses()])
        print("\nFor a course's own suites")
        _show(try_frameworks())
        print(f"\nStudent code, under {runner.guards}")
        broken = _show(try_promises(runner, portable=not runner.can_fork))
        if runner.risks:
            print(f"\nHere {' and '.join(runner.risks)}.")
            print(f"`grader check` works. `grader grade` refuses unless you add {RISK_FLAG}.")
        elif broken:
            print("\nFiles and the network are safe here, but mind what is marked NO.")
        else:
            print("\nEvery promise holds here.")
    return 0


def _show(diagnoses: Iterable[Diagnosis]) -> int:
    broken = 0
    for each in diagnoses:
        detail = f": {each.detail}" if each.detail else ""
        verdict = "ok" if each.holds else "NO"
        print(printable(f"  {verdict}  {each.subject}{detail}"), flush=True)
        if not each.holds:
            broken += 1
    return broken
