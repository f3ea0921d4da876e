"""A made-up class of Blackjack in C++, graded by this version and by an earlier one."""

from __future__ import annotations

import csv
import random
from collections.abc import Iterator
from pathlib import Path

import ours
from bench import Bench
from measure import BenchmarkError, Command, Cost, measure
from table import Line, Target, speed_up, times

_DRAW = """\
  dealt.rank = std::rand() % 13 + 1;
  dealt.suit = "schd"[std::rand() % 4];
"""
_ONE_OF_52 = """\
  int number = std::rand() % 52;
  dealt = {number % 13 + 1, "schd"[number / 13]};
"""
_TWISTER = """\
  static std::mt19937 engine(std::random_device{}());
  dealt.rank = std::uniform_int_distribution<int>(1, 13)(engine);
  dealt.suit = "schd"[std::uniform_int_distribution<int>(0, 3)(engine)];
"""
_SHUFFLE = """\
  static int deck[52], next = 0;
  for (int i = 0; i < 52 && !next; i++) deck[i] = i;
  for (int i = 51; i > 0 && !next; i--) std::swap(deck[i], deck[std::rand() % (i + 1)]);
  dealt = {deck[next] % 13 + 1, "schd"[deck[next] / 13]};
  next++;
"""
# One in ten can't be steered, so that its rare hands take thousands of plays.
_DEALS = [*[_DRAW] * 8, _ONE_OF_52, _TWISTER, *[_DRAW] * 8, _ONE_OF_52, _SHUFFLE]
_HEADERS = [[], ["string"], ["string"], ["string", "vector"], ["iomanip", "string"]]
_SLIPS = [
    ("if (total > LIMIT)", "if (total >= LIMIT)"),
    ("holds(hand, 11, 's')", "holds(hand, 11, 'c')"),
    ("dealt.rank > 10 ? 10", "dealt.rank > 11 ? 10"),
]


def blackjack(bench: Bench) -> Iterator[Line]:
    """50 Blackjack programs in C++; with --release, against that version on its own lab."""
    count, folder = bench.scaled(50), bench.folder("class")
    right = _write_class(folder, count, random.Random(bench.seed))
    kits = {each: bench.folder("kit") / "kit" for each in (ours.PROGRAM, bench.release) if each}
    costs: dict[Path, list[Cost]] = {program: [] for program in kits}
    for program, kit in kits.items():
        measure([Command([program, "init", kit], bench.work)])
    for _ in bench.rounds(2):
        for program, kit in kits.items():
            out = bench.folder("out")
            options = ["--lab", "blackjack", "--out", str(out), "--jobs", str(bench.jobs)]
            call = Command([program, "grade", folder, *options], kit)
            costs[program].append(measure([call]).each(count))
            for row in csv.DictReader((out / "blackjack/grades.csv").read_text().splitlines()):
                if row["status"] != "graded" or (row["correctness"] == "8.4") != right[row["id"]]:
                    raise BenchmarkError(f"{program} misjudged {row['id']}: {row}")
    title, own = f"{count:,} Blackjack in C++", costs[ours.PROGRAM]
    if bench.release:
        yield speed_up(title, own, "the release", costs[bench.release], Target(2))
    else:
        yield Line(title, times(own), "", [c.cpu for c in own], [c.wall for c in own], None, " s")


def _write_class(folder: Path, count: int, draw: random.Random) -> dict[str, bool]:
    """Variations on the reference. Gives whether each is right; about a third have a slip."""
    reference, right = (ours.CHECKOUT / "reference/blackjack/blackjack.cpp").read_text(), {}
    for number in range(count):
        name, deal = f"s{number:03}", _DEALS[number % len(_DEALS)]
        headers = ["iostream", *draw.choice(_HEADERS), *["random"] * (deal == _TWISTER)]
        text = reference.replace(_DRAW, deal).replace("Card: ", f"Card of {name}: ")
        text = text.replace("#include <iostream>", "\n".join(f"#include <{h}>" for h in headers))
        # Otherwise programs that deal alike would all find their rare hands at the same play.
        text = text.replace("time(nullptr))", f"time(nullptr) ^ {draw.getrandbits(30)})")
        text = text.replace("device{}())", f"device{{}}() ^ {draw.getrandbits(30)})")
        right[name] = draw.random() > 1 / 3
        (folder / name).mkdir()
        slip = ("", "") if right[name] else draw.choice(_SLIPS)
        (folder / name / "blackjack.cpp").write_text(text.replace(*slip))
    return right
