"""This module adds the options that several commands share."""

from __future__ import annotations

import argparse
import getpass
from pathlib import Path

RISK_FLAG = "--accept-risk"


def add_kit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lab", metavar="ID", help="which lab, where that is not evident")
    add_rubric(parser)


def add_rubric(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rubric", type=Path, metavar="FILE", help="default: the nearest rubric.yaml"
    )


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("grades"), metavar="DIR", help="default: grades/"
    )


def add_consent(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--preview", action="store_true", help="show what would change, and stop")
    choice("--apply", action="store_true", help="go on despite cautions, such as released grades")


def add_author(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", metavar="NAME", help="who is acting (default: your login)")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", "-j", type=_job_count, metavar="N", help="workers (default: one per core)"
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    add_jobs(parser)
    add_risk(parser)


def add_risk(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        RISK_FLAG,
        action="store_true",
        help="go on although this machine can't keep student code from files or the network",
    )


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "staff"


def _job_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 256:
        raise argparse.ArgumentTypeError("give a whole number from 1 to 256")
    return int(text)
