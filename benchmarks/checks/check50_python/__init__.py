"""One check for each case. Importing the work is check50's quickest way to call a function."""

import json
from pathlib import Path

import check50
import check50.py


@check50.check()
def compiles():
    """thirty_one.py compiles"""
    check50.py.compile("thirty_one.py")


def add_check(name, hands, winner):
    def check():
        found = check50.py.import_("thirty_one.py").ThirtyOne().findWinner(hands)
        if found != winner:
            raise check50.Mismatch(str(winner), str(found))

    check.__name__ = check.__doc__ = name
    globals()[name] = check50.check(compiles)(check)


for number, case in enumerate(json.loads(Path(__file__).with_name("cases.json").read_text())):
    add_check(f"case_{number:02d}", *case)
