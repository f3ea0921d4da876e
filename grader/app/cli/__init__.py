"""This package is the command line.

Each command is a module here with `configure(parser)` and `run(args)`.
"""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from grader import __version__
from grader.core.errors import GraderError
from grader.core.text import nearest, printable

COMMANDS = {
    "students": {
        "check": "run the public tests and the style checks on your work",
        "submit": "pack your work, or send it to the course's portal",
    },
    "TAs": {
        "grade": "grade a class: a folder, or a platform's download",
        "mark": "adjust points, comment, or grant an extension",
        "mend": "mend a slip in a student's code, for a few points",
        "match": "say whose work it is that matched no student, or several",
        "release": "show students their grades, and keep them from moving unseen",
        "export": "write gradebook files, feedback archives or a Gradescope autograder",
        "similar": "show which programs are unusually alike, side by side",
        "term": "add up every student's labs, with drops and slip days",
        "serve": "start the portal where students submit and staff review",
    },
    "authors": {
        "init": "make a new kit, with two labs and a sample class",
        "new": "add a small working lab to the kit",
        "verify": "prove a lab before students see it",
        "handout": "build the students' zip",
    },
    "anyone": {"doctor": "show the toolchains found and the isolation in force"},
}
_SUMMARIES = {name: text for group in COMMANDS.values() for name, text in group.items()}
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # Imports make many objects and no garbage; looking for some would slow start and exit.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or it searches every package
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(words)
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if "--debug" in words:
            raise
        print(printable(_describe(error)), file=sys.stderr)
        return error.exit_code if isinstance(error, GraderError) else 1


def _describe(error: Exception) -> str:
    if isinstance(error, GraderError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        subject = error.filename2 or error.filename or "grader"
        return f"{subject}: {error.strerror}. Put that right, then run the same command again."
    return (
        f"grader met a fault of its own ({type(error).__name__}: {error}). "
        "Run the command again with --debug to see where."
    )


def _dispatch(words: list[str]) -> int:
    name = next((word for word in words if not word.startswith("-")), None)
    if name not in _SUMMARIES:
        parser = _overview()
        if name is not None and name != "help":
            guess = nearest(name, _SUMMARIES)
            remedy = f"Did you mean `{guess}`?" if guess else "See `grader --help`."
            parser.error(f"there is no command `{printable(name)}`. {remedy}")
        parser.parse_args([word for word in words if word.startswith("-")])
        parser.print_help()
        return 0
    words = words.copy()
    words.remove(name)
    command = importlib.import_module(f"grader.app.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"grader {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation would break when a flag is added
    )
    command.configure(parser)
    _add_debug(parser)
    parser.set_defaults(words=[name, *words])
    exit_code: int = command.run(parser.parse_intermixed_args(_with_percentages_joined(words)))
    return exit_code


def _with_percentages_joined(words: list[str]) -> list[str]:
    """Join a percentage to --points. argparse takes `-5` for a value, but `-5%` for an option."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--points"] and word.endswith("%"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _overview() -> argparse.ArgumentParser:
    sections = [
        f"for {who}:\n" + "\n".join(f"  {name:<9} {text}" for name, text in group.items())
        for who, group in COMMANDS.items()
    ]
    parser = argparse.ArgumentParser(
        prog="grader",
        usage="grader COMMAND [options]",
        description="An autograder and teaching kit for programming courses.\n\n"
        + "\n\n".join(sections),
        epilog="`grader COMMAND --help` tells more.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"grader {__version__}")
    _add_debug(parser)
    return parser


def _add_debug(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--debug", action="store_true", help="show a traceback on an error")
