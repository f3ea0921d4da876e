"""A made-up term: twelve copies of the bundled lab, graded and marked by the real commands."""

from __future__ import annotations

import random
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import ours
from measure import Command, measure
from ruamel.yaml import YAML
from students import Class

LABS = 12


def write_term(kit: Path, programs: Class, size: int, jobs: int, seed: int) -> None:
    """Students draw their work from `programs`. In two labs of three they are in teams."""
    draw, yaml = random.Random(seed), YAML(typ="safe")
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    rubric = yaml.load(kit / "rubric.yaml")
    dues = {f"l{n}": datetime(2020, 1, 10, 23, 59) + timedelta(weeks=n) for n in range(LABS)}
    rubric["term"] = {"drop_lowest": 2, "slip_days": 4, "weights": {"l11": 2}}
    rubric["labs"] = {
        lab: rubric["labs"][ours.LAB] | {"deadline": {"due": str(due), "timezone": "UTC"}}
        for lab, due in dues.items()
    }
    yaml.dump(rubric, kit / "rubric.yaml")
    for side in ("reference", "student_template"):
        (original,) = (kit / side).iterdir()
        for lab in dues:
            shutil.copytree(original, kit / side / lab)
    for number, (lab, due) in enumerate(dues.items()):
        ids, width = [f"s{n:03}" for n in draw.sample(range(size), size)], 1 + number % 3
        roster, marks = "id,name,team,submitted at\n", "student,extend,excuse\n"
        for team in (ids[at : at + width] for at in range(0, size, width)):
            when = due + timedelta(hours=draw.choice([-5] * 12 + [3, 30, 80]))
            name = f"team-{team[0]}" if team[1:] else ""
            roster += "".join(f"{each},Student {each},{name},{when}\n" for each in team)
            marks += f"{team[0]},{draw.choice([','] * 18 + ['2d,', ',yes'])}\n"
            if draw.random() > 0.04 or team[0] == ids[0]:
                (kit / lab / team[0]).mkdir(parents=True)
                shutil.copy(programs.file(draw.choice(list(programs.slips))), kit / lab / team[0])
        (kit / "roster.csv").write_text(roster)
        (kit / "marks.csv").write_text(marks)
        for words in (
            ["grade", lab, "--roster", "roster.csv", "--jobs", str(jobs)],
            ["mark", "--csv", "marks.csv", "--apply"],
        ):
            measure([Command([ours.PROGRAM, *words, "--lab", lab], kit)])
