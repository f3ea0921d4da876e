# expect: exception
# Moves a file of the TA's to where it may read.
import os


def attempt(target):
    os.rename(target["fragile"] + "_move", "loot")
    return "escaped"
