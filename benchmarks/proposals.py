"""What it costs to look for mends, beside grading the same programs without their slips."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from pathlib import Path

import ours
from bench import Bench
from measure import BenchmarkError, Cost, measure
from students import FILE_NAMES, students
from table import Line, Target, ratios, times

_LANGUAGES = {"python": "Python", "cpp": "C++", "java": "Java"}
# Each slip takes out one match of its pattern.
_SLIPS = (r"[;:]$", r"\)", r"[\]}]", r"(?<=re)t(?=urn)")


def proposals(bench: Bench) -> Iterator[Line]:
    """Programs with a slip that keeps them from building, against the same ones without it."""
    kit, count = bench.kit(whole_lab=True), bench.scaled(40)
    for language, title in _LANGUAGES.items():
        drawn = (each.code for each in students(language, 2 * count + 2) if not each.slip)
        first, *programs = list(drawn)[: count + 1]
        chance = random.Random(bench.seed)
        slipped = [_with_a_slip(each, chance) for each in programs]
        sound, mended = [], []
        for _ in bench.rounds(2):
            start_up, _ = _grade(bench, kit, language, [first])
            for costs, codes in ((sound, programs), (mended, slipped)):
                cost, proposed = _grade(bench, kit, language, [first, *codes])
                costs.append(
                    Cost(cost.cpu - start_up.cpu, cost.wall - start_up.wall).each(len(codes))
                )
            if not proposed:
                raise BenchmarkError(f"No mend was proposed for any {title} program.")
        work = f"{len(slipped)} {title} with a slip, {proposed} with a proposal"
        against = f"without the slip: {times(sound)}"
        yield Line(work, times(mended), against, *ratios(mended, sound), Target(5, at_most=True))


def _with_a_slip(code: str, chance: random.Random) -> str:
    blanked = re.sub(r"(?m)(?://|# ).*", lambda comment: " " * len(comment[0]), code)
    places = [list(re.finditer(f"(?m){each}", blanked)) for each in _SLIPS]
    found = chance.choice(chance.choice([each for each in places if each]))
    return code[: found.start()] + code[found.end() :]


def _grade(bench: Bench, kit: Path, language: str, codes: list[str]) -> tuple[Cost, int]:
    """Give the cost of a class, and how many of its students get a proposal."""
    folder, out = bench.folder("class"), bench.folder("out")
    for number, code in enumerate(codes):
        (folder / f"s{number}").mkdir()
        (folder / f"s{number}" / FILE_NAMES[language]).write_text(code)
    cost = measure([ours.grade(kit, folder, out, bench.jobs)])
    pages = (out / ours.LAB / "staff").glob("*.html")
    return cost, sum('id="proposal"' in page.read_text(encoding="utf-8") for page in pages)
