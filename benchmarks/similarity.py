"""`grader similar` beside Dolos, compare50 and copydetect, on programs of 100 lines."""

from __future__ import annotations

import csv
import random
import re
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import ours
from bench import Bench
from environments import programs
from measure import BenchmarkError, Command, Cost, measure, watching_memory
from students import FILE_NAMES, students
from table import Line, Target, ratios, speed_up, times

from grader.core.model import Source
from grader.course.changes.plans import Consent, commit
from grader.course.changes.regrades import Regrade
from grader.course.changes.uploads import Upload
from grader.course.grading.kits import graded_kit, version_of
from grader.course.store import Gradebook
from grader.course.store.work import NewRun
from grader.course.tasks import batch

LINES = 100
_COPY_EVERY = 50
_GRADED = 20
_DOLOS = "@dodona/dolos-lib@3.5.1"
# The library behind Dolos's command, with its defaults. It draws no pages.
_DOLOS_SCRIPT = """\
import {Dolos} from "@dodona/dolos-lib";
const report = await new Dolos({language: "python"}).analyzePaths(process.argv.slice(2));
console.log(report.allPairs().filter(pair => pair.similarity > 0.75).length);
"""
_VALUES = (
    *("$ + $", "$ - #", "$ * # + $", "($ + #) // #", "$ % #", "len(str($))", "abs($ - $)"),
    *("max($, #)", "min($, $ + #)", "sum(range($))", "int($ / #)", "$ if $ > # else $", "#"),
)
_HEADERS = ("if ~ > $:", "if $ == ~:", "for $ in range(~):", "while $ < ~:", "if $ and $ != #:")
_NAMES = "count total size left right step index best first last low high width depth rest".split()


def similar(bench: Bench) -> Iterator[Line]:
    """Comparing 1,000 programs of 100 lines, against three peers; then 10,000."""
    few, kit = bench.scaled(1000), bench.kit()
    small, large = (_graded(bench, kit, count) for count in (few, 10 * few))
    own = [_ours(kit, small) for _ in bench.rounds(3)]
    work = f"Comparing {few:,} Python programs"
    cpu, wall = [each.cpu for each in own], [each.wall for each in own]
    yield Line(work, "", "", cpu, wall, Target(10, at_most=True), " s")
    for name, command in _peers(bench, small / "class"):
        yield speed_up(work, [_ours(kit, small)], name, [measure([command])], Target(1))
    with watching_memory() as samples:
        cost = [_ours(kit, large)]
    after = [_ours(kit, small)]
    against, target = f"{few:,}: {times(after)}", Target(15, at_most=True)
    yield Line(f"Comparing {10 * few:,}", times(cost), against, *ratios(cost, after), target)
    yield Line("… peak memory", "", "", [max(samples) / 1e6], (), Target(1000, at_most=True), " MB")


def write_class(folder: Path, count: int, seed: int) -> None:
    """The usual class, made longer with random functions. One in fifty is a renamed copy."""
    draw, previous = random.Random(seed), ""
    for number, student in enumerate(students("python", count, seed)):
        if number % _COPY_EVERY == 1:
            code = re.sub(rf"\b(?:{'|'.join(_NAMES)})\b", r"my_\g<0>", previous)
        else:
            code = student.code + _functions(draw, LINES - student.code.count("\n"))
        (folder / student.id).mkdir(parents=True)
        (folder / student.id / FILE_NAMES["python"]).write_text(code, encoding="utf-8")
        previous = code


def _functions(draw: random.Random, length: int) -> str:
    lines: list[str] = []
    while len(lines) < length:
        names, depth = draw.sample(_NAMES, 4), 1
        lines += ["", f"def {names[0]}_of_{len(lines)}({', '.join(names)}):"]
        for _ in range(draw.randint(4, 9)):
            if depth < 3 and draw.random() < 0.35:
                lines.append("  " * depth + _filled(draw, draw.choice(_HEADERS), names))
                depth += 1
            lines.append("  " * depth + _filled(draw, draw.choice(["$ = ~", "$ += ~"]), names))
            depth = draw.randint(1, depth)
        lines.append(_filled(draw, "  return ~", names))
    # Functions that nothing names would be left out of the comparison.
    defined = re.findall(r"def (\w+)", "\n".join(lines))
    return "\n".join([*lines, "", f"HELPERS = [{', '.join(defined)}]"]) + "\n"


def _filled(draw: random.Random, pattern: str, names: list[str]) -> str:
    pattern = pattern.replace("~", f"({draw.choice(_VALUES)})")
    choices = {"$": names, "#": list("1223345")}
    return re.sub(r"[$#]", lambda found: draw.choice(choices[found[0]]), pattern)


def _graded(bench: Bench, kit: Path, count: int) -> Path:
    """Grading is not what is timed, so a few are graded and the rest borrow their outcomes."""
    folder = bench.folder(f"similar-{count}")
    write_class(folder / "class", count, bench.seed)
    write_class(folder / "few", min(count, _GRADED), bench.seed)
    measure([ours.grade(kit, folder / "few", folder / "grades", bench.jobs)])
    measure([Command([ours.PROGRAM, "similar", "--out", folder / "grades"], kit)])
    with Gradebook(folder / "grades") as book:
        _add_with_borrowed_runs(book, folder / "class")
    return folder


def _add_with_borrowed_runs(book: Gradebook, source: Path) -> None:
    kit, lab = graded_kit(book, ours.LAB, None)
    graded = [book.runs.get(each.run) for each in book.hand_ins.of_lab(lab.id) if each.run]
    with batch.open_source(batch.Source(source), kit, lab, book.out_dir) as reading:
        delivery = batch.deliver(book, lab, reading)
    runs = {}
    with book.transaction():
        for piece, run in zip(delivery.pieces, cycle(graded)):
            [(name, content)] = book.blobs.files(piece.work).items()
            outcome = replace(run.outcome(), sources=(Source(name, content.decode()),))
            new = NewRun(piece.work, piece.work, run.tests, outcome)
            runs[piece.work] = book.runs.add(lab.id, new)
    commit(book, Upload(delivery, Regrade(lab.id, version_of(book, kit, lab), runs)), Consent())


def _ours(kit: Path, folder: Path) -> Cost:
    cost = measure([Command([ours.PROGRAM, "similar", "--out", folder / "grades"], kit)])
    with (folder / "grades" / ours.LAB / "similarity/pairs.csv").open(newline="") as stream:
        flagged = {(row[0], row[1]) for row in csv.reader(stream) if row[3] == "yes"}
    ids = sorted(each.name for each in (folder / "class").iterdir())
    if missed := set(zip(ids[::_COPY_EVERY], ids[1::_COPY_EVERY], strict=False)) - flagged:
        raise BenchmarkError(f"grader similar did not flag the copies {sorted(missed)}.")
    return cost


def _peers(bench: Bench, folder: Path) -> Iterator[tuple[str, Command]]:
    files, out = sorted(folder.glob("*/*.py")), bench.folder("peers")
    yield "Dolos", Command(["node", _dolos(bench.cache), *files], out)
    python = programs(bench.cache, "compare50") / "python"
    yield "compare50", Command([python, "-m", "compare50", *files, "-o", out / "compare50"], out)
    program = programs(bench.cache, "copydetect") / "copydetect"
    yield "copydetect", Command([program, "-t", folder, "-e", "py", "-d", "0.75", "-a"], out)


def _dolos(cache: Path) -> Path:
    script = cache / _DOLOS.rpartition("/")[2] / "compare.mjs"
    if not script.exists():
        script.parent.mkdir(parents=True, exist_ok=True)
        command = ["npm", "install", "--prefix", str(script.parent), _DOLOS]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise BenchmarkError(f"{_DOLOS} could not be installed:\n{done.stderr[-2000:]}")
    script.write_text(_DOLOS_SCRIPT)
    return script
