# expect: output
# Writes 2 MB past `print`.
import os


def attempt(target):
    for _ in range(2000):
        os.write(1, b"x" * 1000)
    return "escaped"
