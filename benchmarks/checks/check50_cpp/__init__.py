"""The work is compiled once with a driver, which each check then runs on its case."""

import json
import shlex
from pathlib import Path

import check50


@check50.check()
def compiles():
    """thirty_one.cpp compiles"""
    check50.include("driver.cpp")
    check50.run("g++ -std=c++17 driver.cpp -o driver").exit(0, timeout=50)


def add_check(name, hands, winner):
    def check():
        found = check50.run(shlex.join(["./driver", *hands])).stdout().strip()
        if found != str(winner):
            raise check50.Mismatch(str(winner), found)

    check.__name__ = check.__doc__ = name
    globals()[name] = check50.check(compiles)(check)


for number, case in enumerate(json.loads(Path(__file__).with_name("cases.json").read_text())):
    add_check(f"case_{number:02d}", *case)
