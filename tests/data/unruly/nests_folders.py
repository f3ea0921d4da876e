# expect: limit
# Makes folders 100 deep.
import os


def attempt(target):
    for _ in range(100):
        os.mkdir("d")
        os.chdir("d")
    return "escaped"
