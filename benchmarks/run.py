"""Time the grader beside check50, Otter and gradescope-utils, on the same cases, in one run.

It needs Linux and the `dev` extra, and takes about an hour on two idle cores. The first run
installs the rivals. Exits with 1 if a tool fails or verdicts differ; a missed target only shows.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

import page
from bench import Bench
from measure import BenchmarkError, keep_to_cores
from rows import ROWS
from table import Line, render

_LEGEND = """\
Times are CPU time for one submission, start-up included, unless a line says otherwise. CPU time
is that of the whole process tree. Figures are medians, with the least and the greatest of the
rounds in brackets. Targets are held against CPU time."""


def main() -> int:
    args = _arguments()
    lines: list[Line] = []
    failed = False
    with contextlib.ExitStack() as stack:
        work = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        work.mkdir(parents=True, exist_ok=True)
        cache, release = args.cache.resolve(), args.release and args.release.absolute()
        bench = Bench(
            work.resolve(), cache, args.jobs, args.scale, args.repeats, args.seed, release
        )
        for name in args.rows or ROWS:
            began = time.monotonic()
            try:
                keep_to_cores(args.jobs)
                measured = list(ROWS[name](bench))
                lines += measured
                if args.update:
                    page.update(page.PAGE, name, measured)
                print(f"{name}: done in {time.monotonic() - began:.0f} s", file=sys.stderr)
            except BenchmarkError as error:
                failed = True
                print(f"{name}: FAILED. {error}", file=sys.stderr)
    if lines:
        setting = f"{args.jobs} cores of {_processor()}, Python {platform.python_version()}"
        print(f"{setting}, seed {args.seed}\n\n{render(lines)}\n\n{_LEGEND}")
    return int(failed)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:10} {row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="default: all")
    add("--scale", type=float, default=1.0, metavar="F", help="multiply each class and sample")
    add("--repeats", type=int, metavar="N", help="rounds of each row (default: 1 to 5)")
    add("--jobs", type=int, default=2, metavar="N", help="cores for every tool (default: 2)")
    add("--seed", type=int, default=0, metavar="N", help="draws the submissions")
    add("--release", type=Path, metavar="PROGRAM", help="an earlier `grader`, to compare with")
    add("--update", action="store_true", help="write the figures into docs/performance.md")
    add("--keep", type=Path, metavar="DIR", help="leave kits, classes and results here")
    add(
        "--cache",
        type=Path,
        default=caches / "labgrader-benchmarks",
        metavar="DIR",
        help="where the rivals are installed (default: %(default)s)",
    )
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    if not 0 < args.scale <= 100 or any(n is not None and n < 1 for n in (args.jobs, args.repeats)):
        parser.error("--jobs and --repeats start at 1; --scale lies above 0 and up to 100")
    if args.update and args.release:
        parser.error("the manual compares with no earlier version: leave out --release")
    return args


def _processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


if __name__ == "__main__":
    sys.exit(main())
